//! Aggregation by block. Threads take their turns on a total in shared memory, and one of them takes the
//! block's turn on the cell. Every thread comes to the barriers, whether or not it comes to the atomic.

use super::resident::barrier;
use super::turns::Turns;
use crate::analysis::dominance::Dominance;
use crate::analysis::flow::{instructions_after, reach};
use crate::analysis::loops::Loop;
use crate::analysis::recomputable::recompute;
use crate::combine::Candidate;
use crate::form::{AtomicCall, Marker};
use crate::ir::{Builder, Substitutes, Type, Value};
use crate::regions::{Cut, CutKind, Template};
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
    turns: Turns,
    /// The slot for an [`At`].
    at: Value,
}

impl<'a> Gather<'a> {
    /// Every thread passes the builder's place once, before any group.
    pub fn new(builder: &Builder, candidate: Candidate, template: &'a Template, sites: &mut Sites) -> Self {
        let cells_vary = template.cuts.iter().any(|cut| cut.cell.is_some());
        let turns = Turns::new(builder, candidate, cells_vary, sites);
        barrier(builder, Value::u32(0));
        let substitutes = template.declare_locals(builder);
        let parameters =
            Substitutes::for_parameters(candidate.call.call.block().function(), builder.block().function());
        Self { candidate, template, substitutes, parameters, turns, at: builder.slot(Type::int(32)) }
    }

    pub fn run_group(&self, builder: &Builder) {
        let (_, cut) = self.atomic();
        let carried = self.template.carried.iter().map(|each| each.slot);
        for slot in carried.chain([cut.operand]).chain(cut.cell).map(|slot| self.substitutes.of(slot)) {
            builder.store(slot.allocated_type().undefined(), slot);
        }
        self.run_region(builder, 0);
        let is_in_loop = self.back_edge().is_some();
        builder.when(self.turns.are_worth_taking(builder), |builder| {
            if !is_in_loop {
                self.meet(builder);
                return;
            }
            builder.repeat(Value::u32(0), |builder, quiet| {
                let is_quiet = builder.below(self.meet(builder), Value::u32(FEW_THREADS));
                let quiet = builder.select(is_quiet, builder.add(quiet, Value::u32(1)), Value::u32(0));
                let goes_on = builder.resize(builder.not(self.is_at(builder, At::End)), 32);
                let is_lively = builder.below(quiet, Value::u32(QUIET_ITERATIONS));
                let is_wanted = builder.and(is_lively, self.turns.are_worth_taking(builder));
                let again = builder.and(builder.nonzero(barrier(builder, goes_on)), is_wanted);
                builder.when(again, |builder| self.go_round(builder));
                (quiet, again)
            });
        });
        if is_in_loop || cut.cell.is_some() {
            self.finish_alone(builder);
        }
    }

    /// Serves the threads that are at the atomic, and returns how many they were.
    fn meet(&self, builder: &Builder) -> Value {
        let (arrived, Candidate { written, update, .. }) = (self.is_at(builder, At::Atomic), self.candidate);
        let operand = update.operand(builder, written, self.operand(builder));
        self.turns.take(
            builder,
            arrived,
            |builder| self.cell(builder),
            operand,
            |builder, old| self.resume(builder, old),
        )
    }

    /// The thread makes the rest of its atomics as they were written.
    fn finish_alone(&self, builder: &Builder) {
        builder.loop_from(Value::u32(0), |builder, looped, unused| {
            looped.break_unless(builder.not(self.is_at(builder, At::End)));
            self.go_round(builder);
            builder.when(self.is_at(builder, At::Atomic), |builder| {
                let (cell, operand) = (self.cell(builder), self.operand(builder));
                let call =
                    Marker::Atomic(AtomicCall { cell, operand, expected: operand, ..self.candidate.call });
                self.resume(builder, builder.extract(call.emit(builder), 0));
            });
            unused
        });
    }

    fn go_round(&self, builder: &Builder) {
        if let Some(region) = self.back_edge() {
            builder.when(self.is_at(builder, At::BackEdge), |builder| self.run_region(builder, region));
        }
    }

    /// Goes on from the atomic, with this result.
    fn resume(&self, builder: &Builder, old: Value) {
        let (region, cut) = self.atomic();
        if let Some(result) = cut.result {
            builder.store(builder.pair(old, Value::bool(false)), self.substitutes.of(result));
        }
        self.run_region(builder, region);
    }

    fn run_region(&self, builder: &Builder, region: usize) {
        builder.store(Value::u32(At::End as u32), self.at);
        self.template.copy_region(region, builder, self.substitutes.clone(), |builder, cut| {
            let is_back_edge = matches!(self.template.cuts[cut].kind, CutKind::BackEdge);
            builder.store(Value::u32(if is_back_edge { At::BackEdge } else { At::Atomic } as u32), self.at);
        });
    }

    /// The region after the atomic, and its cut.
    fn atomic(&self) -> (usize, &Cut) {
        let found =
            (1..).zip(&self.template.cuts).find(|(_, cut)| matches!(cut.kind, CutKind::Gather { .. }));
        found.expect("the template is cut at the atomic")
    }

    /// The region after the back edge of the outermost loop around the atomic.
    fn back_edge(&self) -> Option<usize> {
        self.template.cuts.iter().position(|cut| matches!(cut.kind, CutKind::BackEdge)).map(|cut| cut + 1)
    }

    fn is_at(&self, builder: &Builder, place: At) -> Value {
        builder.equal(builder.load(Type::int(32), self.at), Value::u32(place as u32))
    }

    fn operand(&self, builder: &Builder) -> Value {
        builder.load(self.candidate.update.bits(), self.substitutes.of(self.atomic().1.operand))
    }

    fn cell(&self, builder: &Builder) -> Value {
        match self.atomic().1.cell {
            Some(slot) => builder.load(Type::pointer(), self.substitutes.of(slot)),
            None => recompute(builder, self.candidate.call.cell, &self.parameters),
        }
    }
}

/// A block waits for its slowest thread at the atomic. That costs little unless threads which skip the atomic run a
/// loop meanwhile. The atomic may itself be in loops, and the block then goes round the outermost in step.
pub fn suits(call: Value, loops: &[Loop]) -> bool {
    let around = loops.iter().find(|each| each.body.contains(&call.block()));
    let later = reach(call.block().successors(), |block| around.is_some_and(|each| each.header == block));
    let exits = around.into_iter().flat_map(|each| &each.body).flat_map(|block| block.successors());
    let after =
        reach(exits.filter(|block| around.is_some_and(|each| !each.body.contains(block))).collect(), |_| {
            false
        });
    let dominance = Dominance::new(call.block().function());
    let is_harmless = |each: &Loop| {
        each.body.contains(&call.block())
            || dominance.holds(call.block(), each.header)
            || !later.contains(&each.header) && !after.contains(&each.header)
    };
    // Threads that skip the atomic would come to a later barrier or wave call while the others wait at ours.
    let waits = |each| matches!(Marker::of(each), Some(Marker::Barrier { .. } | Marker::Wave(_)));
    !instructions_after([call], |_| false).into_iter().any(waits)
        && around.is_none_or(|each| each.back_edge().is_some())
        && loops.iter().all(is_harmless)
}
