//! The CPU back end, plain and checked. A group runs on one thread, and its work-items take turns.

mod async_calls;
mod atomics;
mod bare_barriers;
mod bases;
mod bounds;
mod cluster;
mod context;
mod coroutine;
mod defer;
mod define_behaviour;
mod entry;
mod flatten;
mod guard_stack;
mod instrument;
mod link;
mod lower;
mod manners;
mod narrow_indices;
mod optimise;
mod place_shared;
mod prefetch;
mod scatters;
mod steps;
mod sweep;
mod taint;
mod variants;
mod yields;

use std::collections::HashSet;

use atomscope_image::ptx::Origin;
use atomscope_image::{Code, CodeKind, Combined, CpuLevel, KernelCode, abi};

pub use self::async_calls::has_private_map;
use crate::analysis::calls::CallGraph;
use crate::analysis::pointers::object_size;
use crate::combine::Variant;
use crate::derive::Unit;
use crate::ir::{Machine, Module, Opcode, Type, Value};
use crate::normalise::is_library;
use crate::{Error, deterministic, matrix, shared_layout};

/// The unused bytes around checked variables, where a stray pointer lands instead of in a neighbour.
const GUARD_BYTES: u32 = 256;

pub fn compile(mut unit: Unit, kind: CodeKind, level: CpuLevel) -> Result<Code, Error> {
    let (module, target) = (unit.module, unit.manifest.target);
    let checked = matches!(kind, CodeKind::Checked(_));
    let has_blocks = unit.manifest.origin.is_some_and(Origin::has_blocks);
    matrix::cpu::expand(module, checked, &mut unit.sites);
    let mut forms = if checked { Vec::new() } else { variants::build_all(&mut unit) };
    let sweeps: HashSet<Value> = forms.iter().flat_map(variants::KernelForms::sweeps).collect();
    forms.resize_with(unit.kernels.len(), Default::default);

    if checked {
        let functions = module.defined_functions().into_iter();
        functions.for_each(|function| bare_barriers::run(function, target, &unit.sites.sites));
    }
    let mut steps = if checked { steps::Steps::find(&unit) } else { Default::default() };
    if checked {
        unit.kernels.iter().flatten().for_each(|&kernel| prefetch::insert_checked(kernel));
    }
    let layouts = shared_layout::plan(module, if checked { GUARD_BYTES } else { 0 });
    let functions: Vec<Value> =
        module.defined_functions().into_iter().filter(|&each| !is_library(each)).collect();
    let polling: HashSet<Value> = functions
        .iter()
        .copied()
        .filter(|&function| !function.is_kernel() && yields::polls(function))
        .collect();
    let graph = CallGraph::new(module);

    for &function in &functions {
        let plan = if sweeps.contains(&function) {
            yields::Plan::never(function)
        } else {
            let callees_poll = graph.reachable(function).iter().any(|each| polling.contains(each));
            yields::Plan::new(function, target, checked, callees_poll, &unit.sites.sites)
        };
        if checked {
            instrument::run(function, target, has_blocks, &mut steps, &mut unit.sites);
            prefetch::call_hooks(function);
        }
        plan.insert(&mut unit.sites);
        if sweeps.contains(&function) {
            deterministic::allow_table(function);
        }
        deterministic::lower(function, target, &unit.sites.sites, false);
        lower::run(function, target, &plan, &layouts[&function], &mut unit.sites);
        matrix::exchange::place(function);
        place_shared::run(function, &layouts[&function]);
        define_behaviour::run(function, unit.manifest);
    }
    module
        .defined_functions()
        .into_iter()
        .filter(|&each| is_library(each))
        .for_each(define_behaviour::run_on_library);
    let variants = forms.iter().flat_map(|each| &each.variants).map(|variant| variant.function);
    let entries = unit.kernels.iter().flatten().copied().chain(variants).collect();
    guard_stack::run(module, &entries, &mut unit.sites);
    module
        .variables()
        .into_iter()
        .filter(|&variable| shared_layout::is_shared(variable))
        .for_each(Value::delete);
    let variables = unit.export_variables(|_| true);
    if checked {
        variables.into_iter().for_each(|variable| add_guard(module, variable));
    }

    module.strip_debug_info();
    let graph = CallGraph::new(module);
    let mut kernels = Vec::new();
    for (index, (kernel, forms)) in unit.kernels.iter().zip(forms).enumerate() {
        let described = &unit.manifest.kernels[index];
        let build = |function: Value, symbol: String| {
            let (reached, is_sweep) = (&graph.reachable(function), sweeps.contains(&function));
            entry::Kernel { described, reached, is_sweep }.build(&symbol, layouts[&function].dynamic_offset)
        };
        kernels.push(kernel.clone().map(|function| {
            let private_bytes =
                forms.private_bytes.unwrap_or_else(|| private_bytes(module, &graph.reachable(function)));
            let variant = |(number, Variant { function, described: combined })| Combined {
                execution: build(function, abi::variant_symbol(index, &described.name, number)),
                ..combined
            };
            let variants = forms.variants.into_iter().enumerate().map(variant).collect();
            KernelCode {
                execution: build(function, abi::entry_symbol(index, &described.name)),
                shared: layouts[&function].variables.clone(),
                dynamic_shared_offset: layouts[&function].dynamic_offset,
                private_bytes,
                variants,
                remarks: forms.remarks,
                timing: steps.timing(index),
            }
        }));
    }
    context::bind_callees(module);

    deterministic::link(module, false)?;
    let machine = Machine::cpu(level)?;
    machine.adopt(module);
    module.verify("cpu-lowered")?;
    optimise::run(&machine, module, checked)?;
    entry::finish_coroutines(module, unit.manifest, &mut kernels);
    link::add_runtime_functions(module)?;
    module.verify("cpu-optimised")?;
    Ok(Code {
        kind,
        kernels,
        twins: Vec::new(),
        bytes_with_twins: None,
        sites: unit.sites.sites,
        bytes: link::shared_object(&machine.emit(module)?)?,
    })
}

fn private_bytes(module: Module, functions: &[Value]) -> u64 {
    let slots = functions
        .iter()
        .flat_map(|function| function.instructions())
        .filter(|each| each.is_op(Opcode::LLVMAlloca));
    slots.filter_map(|slot| object_size(module, slot)).sum()
}

fn add_guard(module: Module, variable: Value) {
    let (Some(content), name) = (variable.initializer(), variable.name()) else { return };
    let padded = Value::structure(&[content, Type::int(8).array(GUARD_BYTES.into()).zero()]);
    variable.set_name("");
    let guarded = module.add_private_variable(&name, padded, variable.ty().space());
    guarded.aligned(variable.alignment().max(module.alignment_of(content.ty()))).export();
    variable.replace_uses_with(guarded);
    variable.delete();
}
