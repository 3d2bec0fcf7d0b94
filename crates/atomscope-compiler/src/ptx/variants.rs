//! Builds the variants of a kernel for the GPU.

use atomscope_atomics::{Op, Order, Space};
use atomscope_image::{Combined, Manifest, Remark};

use super::atomics::REDUCES;
use super::{claims, defer, gather, look_ahead, resident, turns, warp};
use crate::analysis::flow::is_consumed;
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::recomputable::{Recomputable, is_for_one_item};
use crate::analysis::waits::has_wait_loop;
use crate::combine::{
    Candidate, Deferral, Guards, Plan, Roots, StandIn, USES_CLUSTER, Variant, common_obstacle,
};
use crate::deterministic;
use crate::form::{Marker, Query, atomics_in, involves_cluster};
use crate::ir::Value;
use crate::regions::{Barriers, Template, cooperates};
use crate::sites::Sites;

/// The assembler refuses a whole module for one kernel with more.
const MAX_STATIC_SHARED_BYTES: u64 = 48 << 10;
/// For all of a kernel's tables. Eight blocks with this much each still fit on a multiprocessor.
const TABLE_BYTES: u64 = 24 << 10;
const FEWEST_TABLE_BYTES: u64 = 4 << 10;
/// For totals, locks and padding.
const SPARE_BYTES: u64 = 2 << 10;
/// Up to this many instructions, starting a block takes a good part of its time.
const SHORT_KERNEL: usize = 200;

/// `reached` is the kernel's function, then those that it can call.
pub fn build(
    manifest: &Manifest,
    index: usize,
    reached: &[Value],
    shared_bytes: u64,
    sites: &mut Sites,
) -> (Vec<Variant>, Vec<Remark>) {
    let mut plan = Plan::new(reached, sites);
    let room = MAX_STATIC_SHARED_BYTES.saturating_sub(shared_bytes + SPARE_BYTES).min(TABLE_BYTES);
    let residency = residency(&plan.reached, room, sites);
    plan.defer(manifest, index, &sites.sites, residency.map(|_| Guards::Anywhere));
    let claims = plan.claims(manifest, index, &sites.sites);
    let may_wait = plan.reached.iter().any(|&function| has_wait_loop(function, &sites.sites));
    let kernel = Kernel { resident: residency.ok(), claims, may_wait, room: room as u32 };
    let mut variants =
        plan.deferrals().iter().filter_map(|each| kernel.variant(&mut plan, each, sites)).collect();
    let roots = Roots { function: plan.kernel(), kernel: &manifest.kernels[index], manifest };
    deterministic::add_tables(&mut variants, &roots, &sites.sites);
    (variants, plan.remarks(&sites.sites))
}

/// What all the variants of a kernel have in common.
struct Kernel {
    /// The terms on which a block can run several groups, if it can.
    resident: Option<Barriers>,
    /// The sites of [`claims`].
    claims: Vec<u32>,
    may_wait: bool,
    /// The shared memory that tables may take.
    room: u32,
}

impl Kernel {
    /// `None` if it would be no better than the kernel.
    fn variant(&self, plan: &mut Plan, deferral: &Deferral, sites: &mut Sites) -> Option<Variant> {
        let (kernel, defers) = (plan.kernel(), !deferral.accumulators.is_empty());
        let gathered = self.gathered(plan, deferral);
        let by_warp: Vec<Candidate> = plan.left_by(deferral).filter(|each| self.suits_warp(each)).collect();
        let has_sums = deterministic::suits_table(kernel, &sites.sites);
        let has_table = defers || has_sums;
        let is_worth_it = is_short(kernel) || gathered.is_some() || has_table;
        let barriers = self.resident.filter(|_| is_worth_it);
        let function = if let Some(barriers) = barriers {
            let length = defer::table_length(deferral, self.room - gathered.map_or(0, table_bytes))?;
            let prepared = deferral.prepare(kernel);
            if defers {
                defer::mark_waits(prepared, sites);
            }
            let resident =
                resident::build(prepared, barriers, gathered.and_then(|each| each.in_copy(prepared)), sites);
            prepared.delete();
            let resident = resident?;
            if has_sums {
                look_ahead::run(resident.function);
            }
            claims::look_first(&resident, &self.claims, sites);
            defer::run(&resident, kernel, deferral, length, sites);
            resident.function
        } else if plan.has_replaced_loops || !by_warp.is_empty() {
            kernel.clone_function()
        } else {
            return None;
        };
        for candidate in &by_warp {
            let (site, update) = (candidate.call.site, candidate.update);
            let stand_in = StandIn::new(sites, site, update, Space::Global);
            let copies = atomics_in(function).filter(|call| call.site == site);
            copies.for_each(|call| warp::aggregate(call, *candidate, stand_in));
            plan.note_aggregated(site, "by warp");
        }
        gathered.into_iter().for_each(|each| plan.note_aggregated(each.call.site, "by block"));
        plan.note_deferred(deferral);
        if !plan.candidates.is_empty() {
            let relaxed = atomics_in(function)
                .filter(|each| each.described(&sites.sites).sufficient_order() == Order::Relaxed);
            relaxed.filter(|each| !is_consumed(each.call)).for_each(|each| each.call.add_attribute(REDUCES));
        }
        let only_loops = !(has_table || plan.has_replaced_loops) && gathered.is_none() && by_warp.is_empty();
        let described = Combined {
            loops_over_groups: barriers.is_some(),
            needs_whole_waves: barriers == Some(Barriers::KeptInWholeWaves),
            only_loops,
            may_wait: self.may_wait,
            ..deferral.describe()
        };
        Some(Variant { function, described })
    }

    /// The atomic that is aggregated by block.
    fn gathered(&self, plan: &Plan, deferral: &Deferral) -> Option<Candidate> {
        if self.resident.is_none() || self.may_wait || deferral.has_flushes() {
            return None;
        }
        let loops = Loops::new(plan.kernel()).loops;
        let fits = |each: &Candidate| {
            self.room
                .checked_sub(table_bytes(*each))
                .and_then(|room| defer::table_length(deferral, room))
                .is_some()
        };
        // A cell that follows from the thread's own place is seldom shared by a block's threads.
        let may_be_hot = |each: &Candidate| {
            Recomputable::is_group_uniform(each.call.cell)
                || Recomputable::of(each.call.cell).is_none() && is_consumed(each.call.call)
        };
        plan.left_by(deferral)
            .find(|each| may_be_hot(each) && fits(each) && gather::suits(each.call.call, &loops))
    }

    /// NVIDIA's assembler does this by itself for a common cell. It takes the active lanes for a
    /// fixed set, which they need not be once a wait loop has let some run ahead.
    fn suits_warp(&self, candidate: &Candidate) -> bool {
        // The threads of a resident block may be running different groups.
        let has_common_operand = matches!(candidate.written, Op::Inc | Op::Dec)
            || Recomputable::of(candidate.call.operand) == Some(Recomputable::Launch);
        candidate.update.op == Op::Add
            && has_common_operand
            && !Recomputable::is_group_uniform(candidate.call.cell)
            && !self.may_wait
    }
}

fn table_bytes(gathered: Candidate) -> u32 {
    if Recomputable::is_group_uniform(gathered.call.cell) { 0 } else { turns::table_bytes(gathered.update) }
}

/// Each further barrier holds a block up for as long as starting it would.
fn is_short(kernel: Value) -> bool {
    let is_barrier = |each: &Value| matches!(Marker::of(*each), Some(Marker::Barrier { .. }));
    let is_brief = |each: &Loop| each.has_constant_count() && !each.instructions().any(|it| is_barrier(&it));
    let instructions = kernel.instructions();
    instructions.len() <= SHORT_KERNEL
        && atomics_in(kernel).next().is_none()
        && instructions.into_iter().filter(is_barrier).count() <= 1
        && Loops::new(kernel).loops.iter().all(is_brief)
}

/// On which terms a block can run several groups, or why it cannot.
fn residency(reached: &[Value], room: u64, sites: &Sites) -> Result<Barriers, &'static str> {
    let kernel = reached[0];
    let knows_its_block = |each: Value| {
        each.callee().is_some_and(Value::is_inline_assembly) && !each.is_compiler_barrier()
            || each.calls("llvm.nvvm.")
            || matches!(Marker::of(each), Some(Marker::Query { query: Query::GridCell, .. }))
    };
    let atomics: Vec<Value> = atomics_in(kernel).map(|each| each.call).collect();
    if let Some(why) = common_obstacle(reached, &sites.sites) {
        Err(why)
    } else if kernel.instructions().into_iter().any(involves_cluster) {
        Err(USES_CLUSTER)
    } else if kernel.instructions().into_iter().any(knows_its_block) {
        Err("the kernel has inline assembly or a grid barrier")
    } else if room < FEWEST_TABLE_BYTES {
        Err("the kernel leaves too little shared memory")
    } else if cooperates(kernel) && !atomics.is_empty() && atomics.into_iter().all(is_for_one_item) {
        // The program has then done the combining itself.
        Err("only one thread of each block makes it")
    } else {
        let holds = |&terms: &Barriers| !cooperates(kernel) || Template::new(kernel, terms, &[]).is_some();
        let terms = [Barriers::Kept, Barriers::KeptInWholeWaves].into_iter().find(holds);
        terms.ok_or("some work-items may skip a barrier or a wave call")
    }
}
