//! Runs the iterations of a loop in step over the group, if its stride is a grid, a group or a wave.
//!
//! Left alone, a work-item runs all its iterations before the next starts. Each access then takes one element of a cache
//! line, and the line is long gone when the next work-item wants it. With a pause at the start of each iteration, the
//! innermost loop is over the work-items again: it goes through memory in order, and can be vectorised.

use std::collections::HashSet;

use atomscope_atomics::Space;

use super::pauses::Pauses;
use super::stretches::global_pointer;
use crate::analysis::dominance::Dominance;
use crate::analysis::flow::predecessors;
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::pointers::{accesses, space_of};
use crate::analysis::recomputable::{Recomputable, recompute};
use crate::form::{Marker, Query};
use crate::ir::{Block, Builder, Opcode, Substitutes, Use, Value, replace_uses};

/// No target has shorter waves.
const LEAST_STRIDE: i64 = 32;
/// A group with fewer work-items along x does not repay a pause, and runs the loop as it was written.
const LEAST_ITEMS: u64 = 32;
/// A loop with an atomic is not vectorised, so it gains only in the cache, and only if it is at least this long.
const LEAST_ITERATIONS_WITH_ATOMIC: u64 = 12;
/// Each loop is compiled twice.
const MOST_LOOPS: usize = 4;
const MOST_INSTRUCTIONS: usize = 600;

/// A loop with a counter that starts one higher for each work-item along x, and that all of them advance alike.
struct StridedLoop {
    looped: Loop,
    counter: Value,
    start: Value,
    stride: Value,
    /// The jump into it.
    entry: Value,
    /// If it has an atomic, the test of the counter by which it goes on.
    long_if: Option<Value>,
}

pub fn has_any(function: Value) -> bool {
    !find(function).is_empty()
}

pub fn put_in_step(function: Value, pauses: &mut Pauses) {
    // Afterwards, whatever leaves a loop does so through a phi, so a copy of the loop can feed that too.
    if function.run_passes("lcssa").is_err() {
        return;
    }
    for strided in find(function) {
        strided.keep_plain_copy();
        strided.insert_pause(pauses);
    }
}

/// No loop that it returns lies inside another.
fn find(function: Value) -> Vec<StridedLoop> {
    // Without cuts, work-items share one copy of a private array, which LLVM can often keep in registers.
    if function.instructions().into_iter().any(|each| each.is_op(Opcode::LLVMAlloca)) {
        return Vec::new();
    }
    let Loops { loops, order } = Loops::new(function);
    let (before, mut found) = (predecessors(&order), Vec::<StridedLoop>::new());
    for looped in loops.into_iter().rev().filter(gains_from_order) {
        let is_inside = |block: &Block| looped.body.contains(block);
        let mut others = looped.body.iter().filter(|&&block| block != looped.header);
        if found.len() < MOST_LOOPS
            && others.all(|block| before[block].iter().all(is_inside))
            && !found.iter().any(|inner| is_inside(&inner.looped.header))
        {
            found.extend(StridedLoop::of(looped));
        }
    }
    found
}

/// Whether the loop touches global memory, and has no cut, fence or unknown call.
fn gains_from_order(looped: &Loop) -> bool {
    let is_plain = |each: Value| {
        matches!(Marker::of(each), None | Some(Marker::Query { .. } | Marker::Atomic(_)))
            && accesses(each).is_some()
    };
    let pointers = || looped.instructions().filter_map(accesses).flatten().map(|access| access.pointer);
    looped.instructions().count() <= MOST_INSTRUCTIONS
        && looped.instructions().all(is_plain)
        && pointers().any(|pointer| matches!(space_of(pointer), Space::Global | Space::Generic))
}

impl StridedLoop {
    fn of(looped: Loop) -> Option<Self> {
        let (counter, (start, stride, entry)) =
            looped.header.phis().find_map(|phi| Some((phi, striding(&looped, phi)?)))?;
        // Only a grid's stride is so hard on the cache that the order pays even without vector loads.
        if !uses(stride, &|query| matches!(query, Query::GroupCount))
            && !has_plain_addresses(&looped, counter)
        {
            return None;
        }
        let long_if = if looped.has_atomic() { Some(bound_test(&looped, counter)?) } else { None };
        Some(Self { looped, counter, start, stride, entry, long_if })
    }

    /// For where pauses would not repay their cost.
    fn keep_plain_copy(&self) {
        let (Loop { header, body, .. }, from) = (&self.looped, self.entry.block());
        let function = header.function();
        let (all, mut substitutes) = (function.blocks(), Substitutes::default());
        let blocks: Vec<Block> = all.iter().copied().filter(|block| body.contains(block)).collect();
        let copies = substitutes.copy_blocks(&blocks, function);
        let copy_of = |block: Block| blocks.iter().position(|&each| each == block).map(|index| copies[index]);
        let exits: HashSet<Block> = blocks.iter().flat_map(|block| block.successors()).collect();
        for block in
            all.into_iter().filter(|block| block == header || exits.contains(block) && !body.contains(block))
        {
            for phi in block.phis() {
                for (value, source) in phi.incoming() {
                    match copy_of(source) {
                        None if block == *header => substitutes.of(phi).add_incoming(value, source),
                        Some(copy) if block != *header => phi.add_incoming(substitutes.of(value), copy),
                        _ => {}
                    }
                }
            }
        }
        self.entry.erase();
        let builder = Builder::at_end(from);
        let size = Marker::Query { query: Query::GroupSize, dimension: 0 }.emit(&builder);
        let plain = copy_of(*header).expect("a loop's body has its header");
        let mut is_repaid = builder.not(builder.below(size, Value::u64(LEAST_ITEMS)));
        if let Some(test) = self.long_if {
            let (ty, mut later) = (self.counter.ty(), Substitutes::default());
            let stride =
                builder.resize(recompute(&builder, self.stride, &later), ty.int_bits().unwrap_or(64));
            let distance = builder.mul(stride, ty.constant(LEAST_ITERATIONS_WITH_ATOMIC));
            later.set(self.counter, builder.add(self.start, distance));
            is_repaid = builder.and(is_repaid, builder.freeze(recompute(&builder, test, &later)));
        }
        builder.branch(is_repaid, *header, plain);
    }

    /// The pause returns how far the counter has come. That is one value for all who go on together, so LLVM sees that
    /// their counters are consecutive. It comes after the loop's test, so that the body needs no mask.
    fn insert_pause(&self, pauses: &mut Pauses) {
        let (Loop { header, body, .. }, counter) = (&self.looped, self.counter);
        let inside: Vec<Block> = header.successors().into_iter().filter(|next| body.contains(next)).collect();
        let block = match inside[..] {
            [next] if next != *header && next.only_way_in().is_some() => next,
            _ => *header,
        };
        let dominance = Dominance::new(header.function());
        let follows = |each: &Use| dominance.holds(block, each.point.block());
        let later: Vec<Use> = Use::of(counter).into_iter().filter(follows).collect();
        let builder = Builder::after_phis(block);
        let distance = pauses.emit(&builder, builder.resize(builder.sub(counter, self.start), 64));
        let same = builder.add(self.start, builder.cast(Opcode::LLVMTrunc, distance, counter.ty()));
        replace_uses(later, |_, _| same);
    }
}

/// If the phi is such a counter: its start, its stride, and the jump into the loop.
fn striding(looped: &Loop, counter: Value) -> Option<(Value, Value, Value)> {
    let [first, second] = <[_; 2]>::try_from(counter.incoming()).ok()?;
    let ((start, from), (next, _)) =
        if looped.body.contains(&first.1) { (second, first) } else { (first, second) };
    let stride = other_addend(without_casts(next), |own| without_casts(own) == counter)?;
    let holds = from.successors() == [looped.header]
        && !looped.body.contains(&from)
        && matches!(counter.ty().int_bits(), Some(32 | 64))
        && Recomputable::is_group_uniform(stride)
        && stride.as_int().is_none_or(|stride| stride >= LEAST_STRIDE)
        && Recomputable::of(start).is_some()
        && follows_x(start);
    holds.then_some((start, stride, from.terminator()))
}

/// Whether the loop's addresses in global memory need nothing from before it that work-items would have to carry. LLVM
/// could not tell that those are the same for neighbours.
fn has_plain_addresses(looped: &Loop, counter: Value) -> bool {
    let (mut seen, mut pending) = (HashSet::from([counter]), Vec::new());
    pending.extend(looped.instructions().filter_map(global_pointer));
    while let Some(value) = pending.pop() {
        if Recomputable::of(value).is_some() || !seen.insert(value) {
            continue;
        } else if !looped.body.contains(&value.block()) {
            return false;
        }
        pending.extend(value.operands());
    }
    true
}

fn without_casts(value: Value) -> Value {
    match value.opcode() {
        Some(Opcode::LLVMZExt | Opcode::LLVMSExt | Opcode::LLVMTrunc) => without_casts(value.operand(0)),
        _ => value,
    }
}

/// If the value is a sum, and one addend is as wanted.
fn other_addend(sum: Value, is_wanted: impl Fn(Value) -> bool) -> Option<Value> {
    let wanted = (0..2).find(|&index| sum.is_op(Opcode::LLVMAdd) && is_wanted(sum.operand(index)))?;
    Some(sum.operand(1 - wanted))
}

/// The `i < n` at the top of the loop, if it can be computed before the loop for any `i`.
fn bound_test(looped: &Loop, counter: Value) -> Option<Value> {
    let test = looped.header.terminator().condition().filter(|test| test.is_op(Opcode::LLVMICmp))?;
    let is_bound = without_casts(test.operand(0)) == counter && Recomputable::of(test.operand(1)).is_some();
    (is_bound && looped.body.contains(&looped.header.successors()[0])).then_some(test)
}

/// Whether a recomputable value is computed from such a query along x.
fn uses(value: Value, is_wanted: &impl Fn(Query) -> bool) -> bool {
    match Marker::of(value) {
        Some(marker) => matches!(marker, Marker::Query { query, dimension: 0 } if is_wanted(query)),
        None => {
            value.is_instruction() && value.operands().into_iter().any(|operand| uses(operand, is_wanted))
        }
    }
}

/// Whether a recomputable value is the id along x or the lane, plus something that is the same along a row.
fn follows_x(value: Value) -> bool {
    let (value, is_own) = (without_casts(value), |query| matches!(query, Query::LocalId | Query::Lane));
    let is_width = |more: i64| {
        value.operand(1).as_int().is_some_and(|number| matches!(number.wrapping_add(more), 32 | 64))
    };
    match (value.opcode(), Marker::of(value)) {
        (_, Some(_)) => uses(value, &is_own),
        (Some(Opcode::LLVMURem | Opcode::LLVMSRem), _) => is_width(0) && follows_x(value.operand(0)),
        (Some(Opcode::LLVMAnd), _) => is_width(1) && follows_x(value.operand(0)),
        _ => other_addend(value, follows_x).is_some_and(|other| !uses(other, &is_own)),
    }
}
