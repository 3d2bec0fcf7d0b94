//! The NVIDIA back end: PTX for the driver to compile.

mod atomics;
mod claims;
mod cluster;
mod defer;
mod directory;
mod entry;
mod gather;
mod look_ahead;
mod lower;
mod narrow_stores;
mod reconverge;
mod resident;
mod shuffles;
mod turns;
mod variants;
mod warp;
mod wide_copies;

use atomscope_image::{
    Code, CodeKind, Combined, Execution, KernelCode, Language, Manifest, SiteKind, VariableKind, WaveOp, abi,
};

use crate::analysis::calls::CallGraph;
use crate::combine::Variant;
use crate::derive::Unit;
use crate::ir::{Machine, Module, Value, Vectorisers, Wrapping};
use crate::{Error, deterministic, floats, matrix, shared_layout};

/// The oldest chips and drivers that have the memory model's instructions, and those that have
/// 128-bit and bfloat16 atomics. PTX runs on every later chip, so we ask for no more than we use.
const VOLTA: (&str, &str) = ("sm_70", "+ptx70");
const AMPERE: (&str, &str) = ("sm_80", "+ptx78");
const HOPPER: (&str, &str) = ("sm_90", WITH_B128);
const WITH_B128: &str = "+ptx84";
const WITH_RECENT_FORMS: &str = "+ptx87";

/// Whether it has a form of an instruction for `sm_90` that came after [`WITH_B128`].
fn is_recent_assembly(call: Value) -> bool {
    let text = call.callee().filter(|callee| callee.is_inline_assembly()).map(Value::assembly_text);
    text.unwrap_or_default().split_whitespace().any(|word| {
        let has = |parts: [&str; 2]| parts.iter().all(|part| word.contains(part));
        let is_recent_product =
            |factor| has([".m16n8k16.", factor]) || has(["mma.", &format!(".f16{factor}")]);
        [["cp.async.bulk", ".shared::cta.global"], ["mbarrier.", ".relaxed"], ["fence.", "sync_restrict"]]
            .into_iter()
            .any(has)
            || [".e4m3", ".e5m2"].into_iter().any(is_recent_product)
    })
}

pub fn compile(mut unit: Unit) -> Result<Code, Error> {
    let (module, manifest) = (unit.module, unit.manifest);
    let layouts = shared_layout::plan(module, 0);
    // What the program wrote for NVIDIA's own assembler may need anything that its target has.
    let has_instructions = |callee: Value| callee.is_inline_assembly() && !callee.assembly_text().is_empty();
    let is_hand_written =
        |each: Value| each.callee().is_some_and(has_instructions) || each.calls("llvm.nvvm.");
    let instructions = || module.defined_functions().into_iter().flat_map(Value::instructions);
    let has_assembly = instructions().any(is_hand_written);
    let reduces =
        manifest.sites.iter().any(|site| matches!(site.kind, SiteKind::Wave { op: WaveOp::Reduce, .. }));
    let oldest_for_matrices = matrix::ptx::lower(module);
    let uses_clusters = cluster::is_used(module, manifest);
    let needs_hopper = uses_clusters
        || oldest_for_matrices > (8, 0)
        || atomics::needs_hopper(manifest)
        || has_assembly && manifest.target.version() >= (9, 0);

    let graph = CallGraph::new(module);
    let describe = |(index, kernel): (usize, &Result<Value, String>)| {
        let (function, sites) = (kernel.clone()?, &mut unit.sites);
        let shared = layouts[&function].variables.clone();
        let shared_bytes = layouts[&function].dynamic_offset.into();
        let (variants, remarks) =
            variants::build(manifest, index, &graph.reachable(function), shared_bytes, sites);
        Ok((function, shared, variants, remarks))
    };
    let prepared: Vec<Result<_, String>> = unit.kernels.iter().enumerate().map(describe).collect();

    let with_stand_ins = &mut Manifest { sites: unit.sites.sites.clone(), ..manifest.clone() };
    if !uses_clusters {
        cluster::widen_scopes(with_stand_ins);
    }
    for function in module.defined_functions() {
        reconverge::run(function, with_stand_ins);
        deterministic::lower(function, manifest.target, &with_stand_ins.sites, true);
        lower::run(function, with_stand_ins, uses_clusters);
        floats::denormals::prepare_for_gpu(function, manifest.target);
        floats::approximate::use_instructions(function);
        floats::convert_by_way_of_words(function);
    }
    module.strip_debug_info();
    unit.export_variables(|kind| kind != VariableKind::ReadOnly);
    let entries = entry::Entries::new(module);
    let finish = |(index, prepared): (usize, Result<(Value, _, Vec<Variant>, _), String>)| {
        let ((function, shared, variants, remarks), described) = (prepared?, &manifest.kernels[index]);
        let build = |function, symbol: String| entries.build(function, described, &symbol);
        let variant = |(number, Variant { function, described: combined })| Combined {
            execution: Execution::Gpu {
                takes_extras: build(function, abi::variant_symbol(index, &described.name, number)),
            },
            ..combined
        };
        Ok(KernelCode {
            timing: Default::default(),
            execution: Execution::Gpu {
                takes_extras: build(function, abi::entry_symbol(index, &described.name)),
            },
            shared,
            dynamic_shared_offset: 0,
            private_bytes: 0,
            variants: variants.into_iter().enumerate().map(variant).collect(),
            remarks,
        })
    };
    let kernels = prepared.into_iter().enumerate().map(finish).collect();
    entries.bind_callees();

    let (chip, features) = match manifest.target.version() {
        _ if needs_hopper => HOPPER,
        (8, _) if has_assembly => AMPERE,
        _ if reduces || oldest_for_matrices > (7, 0) => AMPERE,
        _ => VOLTA,
    };
    let features = match () {
        _ if needs_hopper && instructions().any(is_recent_assembly) => WITH_RECENT_FORMS,
        _ if atomics::moves_16_bytes(manifest) => WITH_B128,
        _ => features,
    };
    deterministic::link(module, true)?;
    let machine = Machine::ptx(chip, features)?;
    module.verify("ptx-lowered")?;
    machine.optimise(module, "default<O3>", Vectorisers::All, Wrapping::Proved)?;
    shuffles::use_modes(module);
    wide_copies::run(module);
    let without_twins = deterministic::without_twins(module)?;
    let emit = |module| machine.emit(module).map(narrow_stores::run);
    let bytes = emit(without_twins.unwrap_or(module))?;
    let bytes_with_twins = without_twins.map(|_| emit(module)).transpose()?;
    Ok(Code {
        kind: CodeKind::Ptx,
        kernels,
        twins: Vec::new(),
        sites: unit.sites.sites,
        bytes,
        bytes_with_twins,
    })
}

/// OpenCL's `constant` pointers may point into any buffer, so that space must become global memory.
/// LLVM cannot change a value's type, but it can read the module again with another number.
pub fn adjust_address_spaces(module: Module, language: Language) -> Result<Module, Error> {
    if !language.rules().constant_pointers_reach_any_buffer {
        return Ok(module);
    }
    let text = module.text();
    if !text.contains("addrspace(4)") {
        return Ok(module);
    }
    // Quotes never nest in IR, so every other piece is code.
    let pieces = text.split('"').enumerate().map(|(index, piece)| match index % 2 {
        0 => piece.replace("addrspace(4)", "addrspace(1)"),
        _ => piece.to_owned(),
    });
    Module::parse(pieces.collect::<Vec<_>>().join("\"").as_bytes())
}
