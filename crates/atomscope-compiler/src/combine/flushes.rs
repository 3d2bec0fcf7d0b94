//! Where all that a group has deferred must go to memory: before anything by which others could learn that it is there.
//!
//! A flush is the work of the whole group, so it goes at a place that the group passes in step.

use std::collections::HashSet;

use atomscope_atomics::{Order, Scope};
use atomscope_image::Site;

use super::footprint::Footprint;
use super::retry_loops::IS_RARE;
use super::roots::Roots;
use crate::analysis::dominance::Dominance;
use crate::analysis::flow::{dependents, instructions_after};
use crate::analysis::loops::Loops;
use crate::analysis::pointers::constant_offset;
use crate::analysis::recomputable::Recomputable;
use crate::analysis::waits::may_wait;
use crate::form::{AtomicCall, Marker, reaches_device};
use crate::ir::{Builder, IntTest, Opcode, Value};
use crate::regions::{Barriers, Template};

/// Each copies the code for every accumulator.
const MAX_FLUSHES: usize = 4;
/// How many places are tried for one flush.
const MAX_TRIES: usize = 8;

/// A barrier that orders only the group's own accesses. Returns how many predicates hold.
pub fn barrier(builder: &Builder, predicate: Value) -> Value {
    let (spaces, scope) = (Value::u32(0), Value::u32(Scope::Group as u32));
    Marker::Barrier { site: 0, predicate, spaces, scope }.emit(builder)
}

/// Whether a relaxed atomic before or after it could carry a signal. Narrow fences count too: programs
/// get away with those on hardware.
pub fn orders(marker: Marker, sites: &[Site]) -> bool {
    match marker {
        Marker::Fence { .. } => true,
        Marker::Barrier { scope, .. } => reaches_device(scope),
        Marker::Atomic(call) => call.described(sites).sufficient_order() != Order::Relaxed,
        _ => false,
    }
}

/// An instruction that no flush could be put before, and what it is.
pub struct Unserved(pub Value, pub &'static str);

/// The instructions before which to flush, if these atomics are deferred. `pending` gives the instructions that may find
/// something deferred, in spite of some flushes.
pub fn place(
    roots: &Roots,
    sites: &[Site],
    deferred: &[AtomicCall],
    pending: impl Fn(&[Value]) -> HashSet<Value>,
) -> Result<Vec<Value>, Unserved> {
    let (function, mut flushes) = (roots.function, Vec::new());
    let need_of = |instruction: Value| match Marker::of(instruction) {
        Some(marker) if orders(marker, sites) => Some(
            "a fence or an ordered atomic follows it, and the group does not pass any place between them in step",
        ),
        Some(Marker::Atomic(call)) if is_ticket(roots, call, deferred) => Some(
            "an atomic that may count finished work follows it, and the group does not pass any place between them in step",
        ),
        _ => Footprint::all_of(roots, instruction)
            .is_none()
            .then_some("a call that may touch any memory follows it"),
    };
    let order = Loops::new(function).order;
    loop {
        let waiting = pending(&flushes);
        let mut later =
            order.iter().flat_map(|block| block.instructions()).filter(|each| waiting.contains(each));
        let Some((need, why)) = later.find_map(|each| Some((each, need_of(each)?))) else {
            return Ok(flushes);
        };
        let dominance = Dominance::new(function);
        let above =
            order.iter().rev().filter(|&&each| each != need.block() && dominance.holds(each, need.block()));
        let point = std::iter::once(need)
            .chain(above.map(|block| block.terminator()))
            .take(if flushes.len() < MAX_FLUSHES { MAX_TRIES } else { 0 })
            .take_while(|&point| !pending(&[&flushes[..], &[point]].concat()).contains(&need))
            .find(|&point| cannot_deadlock(point, sites) && is_in_step(point));
        flushes.push(point.ok_or(Unserved(need, why))?);
    }
}

/// Whether an atomic may tell a work-item that it is the last, after which that reads what the others have added. The
/// idiom needs a fence, but hardware mostly forgives a program that lacks one.
fn is_ticket(roots: &Roots, call: AtomicCall, deferred: &[AtomicCall]) -> bool {
    let (base, _) = constant_offset(roots.function.module(), call.cell);
    let is_counter = Recomputable::is_group_uniform(call.cell) || base.is_op(Opcode::LLVMLoad);
    let is_compared = || {
        let mut tests = dependents(call.call).values.into_iter().filter(|each| each.is_op(Opcode::LLVMICmp));
        tests.any(|test| matches!(test.int_test(), IntTest::LLVMIntEQ | IntTest::LLVMIntNE))
    };
    let totals = || deferred.iter().filter_map(|each| Footprint::all_of(roots, each.call)).flatten();
    let reads_total = |each: Value| {
        let footprints = Footprint::all_of(roots, each).unwrap_or_default();
        let mut reads = footprints.iter().filter(|footprint| footprint.is_read);
        each != call.call && reads.any(|read| totals().any(|total| total.may_meet_anyway(read)))
    };
    is_counter
        && !call.call.has_attribute(IS_RARE)
        && is_compared()
        && instructions_after([call.call], |_| false).into_iter().any(reads_total)
}

fn is_in_step(point: Value) -> bool {
    let trial = barrier(&Builder::before(point), Value::u32(0));
    let holds = Template::new(point.block().function(), Barriers::Kept, &[]).is_some();
    trial.erase();
    holds
}

/// A flush brings a barrier with it. That must not hold up a work-item for which another is still waiting.
fn cannot_deadlock(point: Value, sites: &[Site]) -> bool {
    let is_barrier = |each: Value| matches!(Marker::of(each), Some(Marker::Barrier { .. }));
    let mut next = std::iter::successors(Some(point), |each| each.next_instruction());
    let loops = Loops::new(point.block().function()).loops;
    let waits = loops.iter().filter(|each| may_wait(each, sites)).map(|each| each.header.first_instruction());
    let waits: HashSet<Value> = waits.collect();
    next.find(|&each| !matches!(Marker::of(each), Some(Marker::Fence { .. }))).is_some_and(is_barrier)
        || !instructions_after(waits, is_barrier).contains(&point)
}
