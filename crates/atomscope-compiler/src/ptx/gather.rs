//! Aggregation by block. Threads take their turns on a total in shared memory, and one of them takes the
//! block's turn on the cell. Every thread comes to the barriers, whether or not it comes to the atomic.

use atomscope_atomics::Space;

use super::resident::{as_first_thread, barrier, shared_variable};
use crate::analysis::flow::reach;
use crate::analysis::loops::Loop;
use crate::analysis::recomputable::recompute;
use crate::combine::{Candidate, StandIn};
use crate::ir::{Builder, Substitutes, Type, Value};
use crate::regions::{CutKind, Template};
use crate::sites::Sites;

/// A block goes round a loop in step until this many iterations in a row bring fewer threads than this.
const QUIET_ITERATIONS: u32 = 2;
const FEW_THREADS: u32 = 3;

/// Where a thread is between regions.
#[derive(Clone, Copy)]
enum At {
    End,
    Atomic,
    BackEdge,
}

pub struct Gather<'a> {
    candidate: Candidate,
    template: &'a Template,
    /// For the template's values, and for the kernel's parameters.
    substitutes: Substitutes,
    parameters: Substitutes,
    in_block: StandIn,
    in_cell: StandIn,
    /// In shared memory.
    total: Value,
    old: Value,
    /// Slots: an [`At`], and what the operands before the thread's own come to.
    at: Value,
    earlier: Value,
}

impl<'a> Gather<'a> {
    /// Every thread passes the builder's place once, before any group.
    pub fn new(builder: &Builder, candidate: Candidate, template: &'a Template, sites: &mut Sites) -> Self {
        let (update, site) = (candidate.update, candidate.call.site);
        let [in_block, in_cell] =
            [Space::Shared, Space::Global].map(|space| StandIn::new(sites, site, update, space));
        let [total, old] = [(); 2].map(|()| shared_variable(builder, update.bits()));
        // Every thread stores the same, so none needs a branch.
        builder.store(update.identity(), total);
        barrier(builder, Value::u32(0));
        let substitutes = template.declare_locals(builder);
        let parameters =
            Substitutes::for_parameters(candidate.call.call.block().function(), builder.block().function());
        let (at, earlier) = (builder.slot(Type::int(32)), builder.slot(update.bits()));
        Self { candidate, template, substitutes, parameters, in_block, in_cell, total, old, at, earlier }
    }

    pub fn run_group(&self, builder: &Builder) {
        for slot in
            self.template.carried.iter().map(|each| self.substitutes.of(each.slot)).chain([self.earlier])
        {
            builder.store(slot.allocated_type().undefined(), slot);
        }
        self.run_to_next_cut(builder, 0);
        let Some(back_edge) = self.region_after(|kind| matches!(kind, CutKind::BackEdge)) else {
            self.meet(builder);
            return;
        };

        builder.repeat(Value::u32(0), |builder, quiet| {
            let is_quiet = builder.below(self.meet(builder), Value::u32(FEW_THREADS));
            let quiet = builder.select(is_quiet, builder.add(quiet, Value::u32(1)), Value::u32(0));
            let any_goes_on =
                builder.nonzero(barrier(builder, builder.resize(self.is_at(builder, At::BackEdge), 32)));
            let again = builder.and(any_goes_on, builder.below(quiet, Value::u32(QUIET_ITERATIONS)));
            builder.when(builder.and(again, self.is_at(builder, At::BackEdge)), |builder| {
                self.run_to_next_cut(builder, back_edge)
            });
            (quiet, again)
        });
        builder.when(self.is_at(builder, At::BackEdge), |builder| {
            builder.repeat(Value::u32(0), |builder, unused| {
                self.run_region(builder, back_edge, |builder, operand| {
                    self.resume(builder, self.in_cell.emit(builder, self.cell(builder), operand));
                });
                (unused, self.is_at(builder, At::BackEdge))
            });
        });
    }

    /// Serves the threads that are at the atomic, and returns how many they were.
    fn meet(&self, builder: &Builder) -> Value {
        let (update, arrived) = (self.candidate.update, self.is_at(builder, At::Atomic));
        let count = barrier(builder, builder.resize(arrived, 32));
        builder.when(builder.nonzero(count), |builder| {
            as_first_thread(builder, |builder| {
                let total = builder.load(update.bits(), self.total);
                builder.store(update.identity(), self.total);
                builder.store(self.in_cell.emit(builder, self.cell(builder), total), self.old);
            });
            barrier(builder, Value::u32(0));
            builder.when(arrived, |builder| {
                let [old, earlier] = [self.old, self.earlier].map(|place| builder.load(update.bits(), place));
                self.resume(builder, update.apply(builder, old, earlier));
            });
        });
        count
    }

    fn run_to_next_cut(&self, builder: &Builder, region: usize) {
        self.run_region(builder, region, |builder, operand| {
            builder.store(self.in_block.emit(builder, self.total, operand), self.earlier);
            builder.store(Value::u32(At::Atomic as u32), self.at);
        });
    }

    /// Goes on from the atomic, with this result. Only the back edge leads back to it.
    fn resume(&self, builder: &Builder, old: Value) {
        let Some(region) = self.region_after(|kind| matches!(kind, CutKind::Gather { .. })) else { return };
        if let Some(result) = self.template.cuts[region - 1].result {
            builder.store(builder.pair(old, Value::bool(false)), self.substitutes.of(result));
        }
        self.run_region(builder, region, |_, _| unreachable!("the atomic is in one loop at most"));
    }

    fn run_region(&self, builder: &Builder, region: usize, at_atomic: impl Fn(&Builder, Value)) {
        let Candidate { written, update, .. } = self.candidate;
        builder.store(Value::u32(At::End as u32), self.at);
        self.template.copy_region(region, builder, self.substitutes.clone(), |builder, cut| {
            let cut = &self.template.cuts[cut];
            if matches!(cut.kind, CutKind::BackEdge) {
                builder.store(Value::u32(At::BackEdge as u32), self.at);
            } else {
                let operand = builder.load(update.bits(), self.substitutes.of(cut.operand));
                at_atomic(builder, update.operand(builder, written, operand));
            }
        });
    }

    fn region_after(&self, is_it: impl Fn(CutKind) -> bool) -> Option<usize> {
        self.template.cuts.iter().position(|cut| is_it(cut.kind)).map(|cut| cut + 1)
    }

    fn is_at(&self, builder: &Builder, place: At) -> Value {
        builder.equal(builder.load(Type::int(32), self.at), Value::u32(place as u32))
    }

    fn cell(&self, builder: &Builder) -> Value {
        recompute(builder, self.candidate.call.cell, &self.parameters)
    }
}

/// A block waits for its slowest thread at the atomic, which costs little only if no loop follows. The
/// atomic may be in one loop, which the block then goes round in step.
pub fn suits(call: Value, loops: &[Loop]) -> bool {
    let later = reach(vec![call.block()], |_| false);
    let mut reached = loops.iter().filter(|each| later.contains(&each.header));
    match (reached.next(), reached.next()) {
        (None, _) => true,
        (Some(only), None) => only.body.contains(&call.block()) && only.back_edge().is_some(),
        _ => false,
    }
}
