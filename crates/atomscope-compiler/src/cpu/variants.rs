//! Chooses the forms of a kernel for unchecked CPU code: a sweep if it waits only at wave calls and at barriers
//! that its work-items reach in step, and variants that combine its atomics.

use atomscope_image::{Combined, Execution, Manifest, Remark};

use super::{defer, flatten, prefetch, private_bytes, sweep};
use crate::analysis::calls::CallGraph;
use crate::analysis::flow::is_consumed;
use crate::analysis::recomputable::Recomputable;
use crate::analysis::waits::{has_wait_loop, is_poll};
use crate::combine::{
    CALLS_UNINLINED, Candidate, Deferral, Guards, MAY_WAIT, Plan, USES_CLUSTER, Variant, barrier, flushes_in,
};
use crate::derive::Unit;
use crate::form::{Marker, involves_cluster};
use crate::ir::{Builder, Value};
use crate::normalise::is_library;
use crate::sites::Sites;

/// Each copies the code that follows it.
const MAX_GATHERED: usize = 4;
/// Each barrier or wave call starts a loop of the sweep, and the time to compile those grows with the square of their number.
const MAX_CUTS: usize = 128;
/// A wave call's loop takes about twice as long to compile as a barrier's.
const WAVE_CALL_WEIGHT: usize = 2;

#[derive(Default)]
pub struct KernelForms {
    /// It stands for the kernel, and combines nothing.
    sweep: Option<Value>,
    /// What a work-item of the sweep has.
    pub private_bytes: Option<u64>,
    pub variants: Vec<Variant>,
    pub remarks: Vec<Remark>,
}

impl KernelForms {
    pub fn sweeps(&self) -> impl Iterator<Item = Value> {
        let variants = self.variants.iter().filter(|each| each.described.execution == Execution::Group);
        self.sweep.into_iter().chain(variants.map(|variant| variant.function))
    }
}

/// Replaces each kernel that has a sweep by it.
pub fn build_all(unit: &mut Unit) -> Vec<KernelForms> {
    let graph = CallGraph::new(unit.module);
    let forms = |(index, kernel): (usize, &mut Result<Value, String>)| {
        let Ok(function) = kernel else { return KernelForms::default() };
        let forms = build(unit.manifest, index, &graph.reachable(*function), &mut unit.sites);
        forms.sweep.into_iter().for_each(|sweep| std::mem::replace(function, sweep).delete());
        forms
    };
    unit.kernels.iter_mut().enumerate().map(forms).collect()
}

/// `reached` is the kernel's function, then those that it can call.
fn build(manifest: &Manifest, index: usize, reached: &[Value], sites: &mut Sites) -> KernelForms {
    let kernel = reached[0];
    let calls_simt = manifest.kernels[index].ascend.is_some_and(|core| core.simt_threads > 0);
    let helpers_wait = calls_simt.then_some("the core's SIMT threads wait for its scalar code");
    prefetch::insert(kernel);
    let needs_scheduler =
        |reached: &[Value], sites: &Sites| helpers_wait.or_else(|| obstacle(reached, sites));
    let plain = needs_scheduler(reached, sites).is_none().then(|| sweep::build(kernel, &[], sites)).flatten();

    let mut plan = Plan::new(reached, sites);
    let uses_cluster = reached.iter().flat_map(|function| function.instructions()).any(involves_cluster);
    let obstacle = helpers_wait.or(uses_cluster.then_some(USES_CLUSTER));
    plan.defer(manifest, index, &sites.sites, obstacle.map_or(Ok(Guards::OutsideInnerLoops), Err));
    let may_sweep =
        plain.is_some() || plan.has_replaced_loops && needs_scheduler(&plan.reached, sites).is_none();
    let mut variants = Vec::new();
    for deferral in plan.deferrals().iter().filter(|_| obstacle.is_none()) {
        let swept = may_sweep.then(|| as_sweep(&mut plan, deferral, sites)).flatten();
        let variant = swept.or_else(|| plain.is_none().then(|| as_coroutine(&mut plan, deferral, sites))?);
        variant.iter().for_each(|variant| prefetch::remove(variant.function, |site| deferral.has(site)));
        variants.extend(variant);
    }
    // A worker that gives up its tables needs another sweep to go on with.
    if plain.is_none() && variants.iter().any(|each: &Variant| each.described.may_fall_back) {
        variants.extend(as_sweep(&mut plan, &Deferral::default(), sites));
    }
    let sweep = plain.map(|plain| plain.function);
    KernelForms {
        sweep,
        private_bytes: sweep.map(|_| private_bytes(kernel.module(), reached)),
        variants,
        remarks: plan.remarks(&sites.sites),
    }
}

/// The kernel with the deferral's placeholders. A flush is worth having only once the whole group has come to it.
fn prepare(plan: &Plan, deferral: &Deferral) -> Value {
    let prepared = deferral.prepare(plan.kernel());
    flushes_in(prepared).into_iter().for_each(|flush| _ = barrier(&Builder::before(flush), Value::u32(0)));
    prepared
}

fn as_sweep(plan: &mut Plan, deferral: &Deferral, sites: &mut Sites) -> Option<Variant> {
    let prepared = prepare(plan, deferral);
    flatten::run(prepared, deferral, sites);
    // An atomic that has its own cell and no result is left only where a table would not serve either.
    let has_one_cell = |each: &Candidate| Recomputable::is_group_uniform(each.call.cell);
    let may_merge = |each: &Candidate| has_one_cell(each) || is_consumed(each.call.call);
    let gathered = plan.left_by(deferral).filter(may_merge).take(MAX_GATHERED);
    let mut gathered: Vec<Candidate> = gathered.filter_map(|each| each.in_copy(prepared)).collect();
    let mut built = (!gathered.is_empty()).then(|| sweep::build(prepared, &gathered, sites)).flatten();
    if built.is_none() && (plan.has_replaced_loops || !deferral.accumulators.is_empty()) {
        gathered.clear();
        built = sweep::build(prepared, &[], sites);
    }
    let only_merges = deferral.accumulators.is_empty() && !gathered.iter().any(has_one_cell);
    prepared.delete();
    let sweep::SweepFunction { function, end } = built?;
    prefetch::remove(function, |site| gathered.iter().any(|each| each.call.site == site));
    defer::run(function, Some(end), plan.kernel(), deferral, sites);
    gathered.iter().for_each(|each| plan.note_aggregated(each.call.site, "by group"));
    plan.note_deferred(deferral);
    let described = deferral.describe();
    let only_tables = gathered.is_empty() && described.tables.len() == deferral.accumulators.len();
    let may_fall_back = only_tables || only_merges;
    Some(Variant {
        function,
        described: Combined { execution: Execution::Group, may_fall_back, ..described },
    })
}

/// Its work-items have no registers in common.
fn as_coroutine(plan: &mut Plan, deferral: &Deferral, sites: &mut Sites) -> Option<Variant> {
    let deferral = deferral
        .with_tables_only()
        .filter(|each| plan.has_replaced_loops || !each.accumulators.is_empty())?;
    let function = prepare(plan, &deferral);
    defer::run(function, None, plan.kernel(), &deferral, sites);
    plan.note_deferred(&deferral);
    let execution = Execution::Coroutine { frame_bytes: 0 };
    Some(Variant { function, described: Combined { execution, ..deferral.describe() } })
}

/// Why work-items need a scheduler, if they do.
fn obstacle(reached: &[Value], sites: &Sites) -> Option<&'static str> {
    let stops = |each: Value| {
        is_poll(each)
            || matches!(
                Marker::of(each),
                Some(Marker::Barrier { .. } | Marker::Wave(_) | Marker::Trap { .. })
            )
    };
    let may_stop = |&callee: &Value| {
        !is_library(callee)
            && (callee.instructions().into_iter().any(stops) || has_wait_loop(callee, &sites.sites))
    };
    let weight = |(_, marker): (Value, Marker)| match marker {
        Marker::Barrier { .. } => 1,
        Marker::Wave(_) => WAVE_CALL_WEIGHT,
        _ => 0,
    };
    if reached.iter().flat_map(|function| function.instructions()).any(involves_cluster) {
        Some(USES_CLUSTER)
    } else if reached[1..].iter().any(may_stop) {
        Some(CALLS_UNINLINED)
    } else if has_wait_loop(reached[0], &sites.sites) {
        Some(MAY_WAIT)
    } else if Marker::all_in(reached[0]).map(weight).sum::<usize>() > MAX_CUTS {
        Some("the kernel has too many barriers and wave calls")
    } else {
        (!sweep::can_serve_wave_calls(reached[0], sites))
            .then_some("the kernel has matrix instructions or named barriers")
    }
}
