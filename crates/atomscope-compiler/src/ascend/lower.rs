//! From an Ascend image to the ordinary form, for one back end.

use std::collections::BTreeSet;

use atomscope_atomics::{Order, Scope};
use atomscope_image::ascend::{EventKind, Extra, USUAL_THREADS};
use atomscope_image::{CodeKind, Kernel, Manifest, SiteKind};

use super::jobs::Jobs;
use super::regions::{BEGIN, BEGIN_SIMT, END, Region, regions};
use super::{
    Backend, EventCall, SYNCS_CORES, UNWATCHED, USES_CROSS_FLAGS, atomics, copies, extra, local_memory,
    migrate, threads,
};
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
    migrate::run(module, backend, &mut sites)?;
    local_memory::lower(module, backend, manifest.target, &mut sites)?;
    copies::lower(module, backend, &mut sites)?;
    // A copy's constant arguments rule out most of the ways to make it, and each that stays costs a job.
    module.run_passes("function(sccp,unreachableblockelim,instsimplify,dce)")?;
    if backend == Backend::Gpu {
        expand_gpu_updates(module, manifest, &mut sites);
    }
    lower_markers(module, backend, &mut sites);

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

fn expand_gpu_updates(module: Module, manifest: &Manifest, sites: &mut Sites) {
    let graph = CallGraph::new(module);
    for function in module.defined_functions() {
        let updates: Vec<Value> =
            function.instructions().into_iter().filter(|each| each.calls(atomics::UPDATE)).collect();
        // A callee's copy is refused anyway.
        let modes = match updates.is_empty() {
            true => BTreeSet::new(),
            false => atomics::modes_set_in(&graph.reachable(function), sites, manifest.target),
        };
        updates.into_iter().for_each(|call| atomics::expand_update(call, &modes, sites));
    }
}

fn lower_markers(module: Module, backend: Backend, sites: &mut Sites) {
    for call in module.defined_functions().into_iter().flat_map(Value::instructions) {
        let builder = &Builder::before(call);
        match call.callee_name().as_deref() {
            Some(SYNCS_CORES | USES_CROSS_FLAGS) => call.erase(),
            Some("__atomscope_core_tiling_key") => call.replace_with(extra(builder, Extra::TilingKey)),
            Some("__atomscope_core_internal_fence") => {
                // Checked code makes its accesses in order anyway, and the checker would take a fence
                // for synchronisation of the program's.
                if backend != Backend::Checked {
                    acquire_fence(call, sites);
                }
                call.erase();
            }
            Some("__atomscope_core_unwatched") if backend == Backend::Checked => {
                call.replace_with(builder.call_named(call.ty(), UNWATCHED, &call.arguments()));
            }
            Some("__atomscope_core_unwatched") => call.replace_with(call.operand(0)),
            _ => match (EventCall::of(call), Marker::of(call)) {
                (Some(event), _) if !needs_event(backend, event.kind) => call.replace_with(Value::u64(0)),
                (_, Some(Marker::Atomic(atomic))) if backend == Backend::Cpu => {
                    atomics::leave_to_runtime(atomic, sites)
                }
                _ => {}
            },
        }
    }
}

/// A loop that only sends events, as for a vector operation's masked lanes, is left empty without them,
/// and the back end's optimiser deletes it.
fn needs_event(backend: Backend, event: EventKind) -> bool {
    match backend {
        Backend::Checked => true,
        Backend::Cpu => matches!(event, EventKind::Copy | EventKind::Atomic),
        Backend::Gpu => false,
    }
}

fn acquire_fence(before: Value, sites: &mut Sites) {
    let (order, scope) = (Order::Acquire, Scope::Device);
    let site = sites.add(before, SiteKind::Fence { order: Some(order), scope: Some(scope) });
    Marker::fence(site, order, scope).emit(&Builder::before(before));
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
pub fn refuse(instruction: Value, what: &str) {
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
    if let Some(&nested) = threaded.iter().find(|each| each.calls(BEGIN) || uses_a_pipe(**each)) {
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
fn uses_a_pipe(instruction: Value) -> bool {
    EventCall::of(instruction).is_some_and(|event| matches!(event.kind, EventKind::Copy | EventKind::Write))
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
        .map(|word| builder.resize(extra(&builder, word), 32));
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
