//! The NVIDIA back end: PTX for the driver to compile.

mod atomics;
mod entry;
mod lower;
mod reconverge;

use atomscope_image::{Code, CodeKind, Execution, KernelCode, Language, VariableKind};

use crate::derive::Unit;
use crate::ir::{Machine, Module, Value};
use crate::{Error, shared_layout};

/// The oldest chips and drivers that have the memory model's instructions, and those that have
/// 128-bit and bfloat16 atomics. PTX runs on every later chip, so we ask for no more than we use.
const VOLTA: (&str, &str) = ("sm_70", "+ptx70");
const HOPPER: (&str, &str) = ("sm_90", "+ptx84");

pub fn compile(unit: Unit) -> Result<Code, Error> {
    let (module, manifest) = (unit.module, unit.manifest);
    let mut layouts = shared_layout::plan(module, 0);
    // What the program wrote for NVIDIA's own assembler may need anything that its target has.
    let is_hand_written =
        |each: Value| each.callee().is_some_and(Value::is_inline_assembly) || each.calls("llvm.nvvm.");
    let has_assembly =
        module.defined_functions().into_iter().flat_map(Value::instructions).any(is_hand_written);
    let needs_hopper = atomics::needs_hopper(manifest) || has_assembly && manifest.target.version() >= (9, 0);

    for function in module.defined_functions() {
        reconverge::run(function, manifest);
        lower::run(function, manifest);
    }
    module.strip_debug_info();
    unit.export_variables(|kind| kind != VariableKind::ReadOnly);
    let entries = entry::build_all(&unit);
    let describe = |(kernel, takes_extras): (&Result<Value, String>, bool)| {
        let shared = layouts.remove(kernel.as_ref().map_err(String::clone)?).unwrap_or_default().variables;
        Ok(KernelCode {
            execution: Execution::Gpu { takes_extras },
            shared,
            dynamic_shared_offset: 0,
            private_bytes: 0,
        })
    };
    let kernels = unit.kernels.iter().zip(entries).map(describe).collect();

    let (chip, features) = if needs_hopper { HOPPER } else { VOLTA };
    let machine = Machine::ptx(chip, features)?;
    module.verify("ptx-lowered")?;
    machine.optimise(module, "default<O3>")?;
    Ok(Code { kind: CodeKind::Ptx, kernels, sites: unit.sites.sites, bytes: machine.emit(module)? })
}

/// OpenCL's `constant` pointers may point into any buffer, so that space must become global memory.
/// LLVM cannot change a value's type, but it can read the module again with another number.
pub fn adjust_address_spaces(module: Module, language: Language) -> Result<Module, Error> {
    if language != Language::OpenCl {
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
