//! From an Ascend image to the ordinary form, for one back end.

use std::collections::BTreeSet;

use atomscope_atomics::Space;
use atomscope_image::ascend::{Backend, Event, Extra, USUAL_THREADS};
use atomscope_image::{CodeKind, Kernel, Manifest, SiteKind};

use super::jobs::Jobs;
use super::regions::{BEGIN, BEGIN_SIMT, END, Region, regions};
use super::{EVENT, LOCAL, SYNCS_CORES, UNWATCHED, atomics, threads};
use crate::Error;
use crate::analysis::calls::CallGraph;
use crate::form::{Marker, Query};
use crate::ir::{Builder, Module, Opcode, Type, Value};
use crate::sites::Sites;

/// Returns the manifest with the sites that the lowered code names.
pub fn lower(module: Module, manifest: &Manifest, kind: CodeKind) -> Result<Manifest, Error> {
    let backend = match kind {
        CodeKind::Cpu(_) => Backend::Cpu,
        CodeKind::Checked(_) => Backend::Checked,
        CodeKind::Ptx => Backend::Gpu,
    };
    let mut sites = Sites { files: manifest.files.clone(), sites: manifest.sites.clone() };
    for call in module.calls_of("__atomscope_core_backend") {
        call.replace_with(Value::u32(backend as u32));
    }
    module.run_passes("function(sccp,unreachableblockelim,instsimplify,dce)")?;
    if backend == Backend::Gpu {
        prepare_gpu_atomics(module, manifest, &mut sites);
    }
    lower_markers(module, backend, &sites);

    let mut posted = Vec::new();
    for function in module.defined_functions() {
        if backend != Backend::Gpu {
            regions(function).into_iter().filter(|region| region.shape().is_none()).for_each(run_alone);
        }
        let described = manifest.kernels.iter().find(|kernel| kernel.symbol == function.name());
        match described.zip(described.and_then(|kernel| kernel.ascend)) {
            Some((_, core)) if core.is_core => {
                posted.extend(share_out(function, backend == Backend::Gpu, &mut sites));
                function.set_attribute_text("nvvm.maxntid", &core.core_threads(true).to_string());
            }
            Some((kernel, _)) if backend == Backend::Gpu => fit_block_to_gpu(function, kernel, &mut sites),
            Some(_) => {}
            None => keep_out_of_callee(function, backend),
        }
    }
    if !posted.is_empty() {
        module.run_passes("function(reg2mem)")?;
        posted.into_iter().for_each(|jobs| jobs.connect(&mut sites));
    }
    module.run_passes("function(mem2reg,instsimplify,dce),globaldce")?;
    module.verify("ascend-lowered")?;
    Ok(Manifest { sites: sites.sites, ..manifest.clone() })
}

fn prepare_gpu_atomics(module: Module, manifest: &Manifest, sites: &mut Sites) {
    // Local memory may have spilled to global memory.
    if !module.calls_of(LOCAL).is_empty() {
        for site in &mut sites.sites {
            if let SiteKind::Atomic(atomic) = &mut site.kind
                && atomic.space == Space::Shared
            {
                atomic.space = Space::Generic;
            }
        }
    }
    let graph = CallGraph::new(module);
    for function in module.defined_functions() {
        let updates: Vec<Value> = function
            .instructions()
            .into_iter()
            .filter(|each| each.calls("__atomscope_core_update"))
            .collect();
        // A callee's copy is refused anyway.
        let modes = match updates.is_empty() {
            true => BTreeSet::new(),
            false => atomics::modes_set_in(&graph.reachable(function), sites, manifest.target),
        };
        updates.into_iter().for_each(|call| atomics::expand_update(call, &modes, sites));
    }
}

fn extra(builder: &Builder, word: u32) -> Value {
    Marker::Query { query: Query::Ascend, dimension: word }.emit(builder)
}

fn lower_markers(module: Module, backend: Backend, sites: &Sites) {
    for call in module.defined_functions().into_iter().flat_map(Value::instructions) {
        let builder = &Builder::before(call);
        let is_copy = || call.operand(1).as_int() == Some(Event::Copy as i64);
        match call.callee_name().as_deref() {
            Some(EVENT) if backend == Backend::Checked || backend == Backend::Cpu && is_copy() => {}
            Some(EVENT | SYNCS_CORES) => call.replace_with(Value::u64(0)),
            Some("__atomscope_core_extra") => {
                call.replace_with(extra(builder, call.operand(0).as_int().unwrap_or_default() as u32));
            }
            Some("__atomscope_core_unwatched") if backend == Backend::Checked => {
                call.replace_with(builder.call_named(call.ty(), UNWATCHED, &call.arguments()));
            }
            Some("__atomscope_core_unwatched" | LOCAL) => call.replace_with(call.operand(0)),
            _ => match Marker::of(call) {
                Some(Marker::Atomic(atomic)) if backend == Backend::Cpu => {
                    atomics::leave_to_runtime(atomic, sites)
                }
                _ => {}
            },
        }
    }
}

/// The core's one thread does all the work.
fn run_alone(region: Region) {
    for instruction in region.instructions() {
        match Marker::of(instruction) {
            Some(Marker::Query { query: Query::LocalId, .. }) => instruction.replace_with(Value::u64(0)),
            Some(Marker::Query { query: Query::GroupSize, .. }) => instruction.replace_with(Value::u64(1)),
            _ => {}
        }
    }
    region.erase_markers();
}

/// Has every launch that can reach the instruction refused.
fn refuse(instruction: Value, what: &str) {
    let builder = Builder::before(instruction);
    Marker::Unsupported(builder.text(what)).emit(&builder);
}

fn concerns_threads(instruction: Value) -> bool {
    matches!(
        Marker::of(instruction),
        Some(
            Marker::Barrier { .. }
                | Marker::Wave(_)
                | Marker::Query { query: Query::LocalId | Query::GroupSize, .. }
        )
    )
}

fn share_out(kernel: Value, on_gpu: bool, sites: &mut Sites) -> Option<Jobs> {
    let all = regions(kernel);
    let threaded: std::collections::HashSet<Value> = all.iter().flat_map(Region::instructions).collect();
    let stray =
        kernel.instructions().into_iter().find(|each| concerns_threads(*each) && !threaded.contains(each));
    stray
        .into_iter()
        .for_each(|each| refuse(each, "a SIMT index, barrier or warp call outside `asc_vf_call`"));
    if let Some(&nested) =
        threaded.iter().find(|each| each.calls(BEGIN) || each.calls(EVENT) && !on_gpu && uses_a_pipe(**each))
    {
        refuse(nested, "a copy, vector operation or `asc_vf_call` inside a SIMT function");
        kernel
            .instructions()
            .into_iter()
            .filter(|each| each.calls(BEGIN) || each.calls(END))
            .for_each(Value::erase);
        return None;
    }
    for region in &all {
        region.shape().into_iter().for_each(|shape| threads::run(*region, shape, on_gpu, sites));
    }
    (on_gpu || !all.is_empty()).then(|| Jobs::post(kernel, on_gpu, sites))
}

/// Whether it is an event of the pipes, which SIMT threads do not have.
fn uses_a_pipe(event: Value) -> bool {
    let kind = event.operand(1).as_int().and_then(|number| Event::from_number(number as u64));
    matches!(kind, Some(Event::Copy | Event::Write))
}

/// A SIMT kernel that may have more threads than a GPU's block becomes one region.
fn fit_block_to_gpu(function: Value, kernel: &Kernel, sites: &mut Sites) {
    let bound = kernel.max_group_size.unwrap_or(USUAL_THREADS);
    function.set_attribute_text("nvvm.maxntid", &bound.min(USUAL_THREADS).to_string());
    let instructions = function.instructions();
    let first = instructions.iter().find(|each| !each.is_op(Opcode::LLVMAlloca));
    let Some(&first) = first.filter(|_| bound > USUAL_THREADS) else { return };
    let builder = Builder::before(first);
    let shape = [Extra::ThreadsX, Extra::ThreadsY, Extra::ThreadsZ]
        .map(|word| builder.resize(extra(&builder, word as u32), 32));
    let begin = builder.call_named(Type::void(), BEGIN_SIMT, &shape);
    let last = function.append_block();
    let end = Builder::before(Builder::at_end(last).return_void()).call_named(Type::void(), END, &[]);
    for exit in instructions.into_iter().filter(|each| each.is_op(Opcode::LLVMRet)) {
        Builder::before(exit).jump(last);
        exit.erase();
    }
    let region = Region { begin, end: Some(end) };
    threads::run(region, shape, true, sites);
    region.erase_markers();
}

/// A function that was not inlined cannot tell whose thread it runs on.
fn keep_out_of_callee(function: Value, backend: Backend) {
    let what = match backend {
        Backend::Gpu => "a copy, vector operation or SIMT call in a recursive or indirect call",
        Backend::Cpu | Backend::Checked => "a SIMT call, index or barrier in a recursive or indirect call",
    };
    for instruction in function.instructions() {
        if instruction.calls(BEGIN) || concerns_threads(instruction) {
            refuse(instruction, what);
        }
        if instruction.calls(BEGIN) || instruction.calls(END) {
            instruction.erase();
        }
    }
}
