//! A function's loops, and an order of its blocks that keeps each loop together.

use std::collections::{HashMap, HashSet};

use super::flow::{is_pure, predecessors, reach, reverse_post_order, reverse_post_order_by};
use crate::form::Marker;
use crate::ir::{Block, Opcode, Value};

pub struct Loop {
    pub header: Block,
    /// The blocks that jump back to the header.
    pub latches: Vec<Block>,
    pub body: HashSet<Block>,
}

pub struct Loops {
    /// Outer loops come before those inside them.
    pub loops: Vec<Loop>,
    /// The reachable blocks in the order that the source runs them: a loop's exits follow its whole body.
    pub order: Vec<Block>,
}

impl Loops {
    pub fn new(function: Value) -> Self {
        Self::in_order(reverse_post_order(function))
    }

    /// With the sides of each branch the other way round, which a compiler is as free to choose.
    pub fn mirrored(function: Value) -> Self {
        Self::in_order(reverse_post_order_by(function, |block| {
            block.successors().into_iter().rev().collect()
        }))
    }

    /// Those with no other inside them.
    pub fn innermost(&self) -> impl Iterator<Item = &Loop> {
        self.loops
            .iter()
            .filter(|each| self.loops.iter().filter(|other| each.body.contains(&other.header)).count() == 1)
    }

    fn in_order(mut order: Vec<Block>) -> Self {
        let position: HashMap<Block, usize> = order.iter().copied().zip(0..).collect();
        let predecessors = predecessors(&order);
        let predecessors_of = |block| predecessors.get(&block).into_iter().flatten().copied();
        let mut loops = Vec::new();
        for &header in &order {
            let latches: Vec<Block> =
                predecessors_of(header).filter(|from| position[from] >= position[&header]).collect();
            if latches.is_empty() {
                continue;
            }
            // A `goto` can enter a loop from the side; what leads there is not part of it.
            let downstream = reach(vec![header], |_| false);
            let (mut body, mut pending) = (HashSet::from([header]), latches.clone());
            while let Some(block) = pending.pop() {
                if downstream.contains(&block) && body.insert(block) {
                    pending.extend(predecessors_of(block));
                }
            }
            loops.push(Loop { header, latches, body });
        }
        order.sort_by_cached_key(|block| {
            let enclosing = loops.iter().filter(|each| each.body.contains(block));
            enclosing.map(|each| position[&each.header]).chain([position[block]]).collect::<Vec<_>>()
        });
        Self { loops, order }
    }
}

impl Loop {
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.body.iter().flat_map(|block| block.instructions())
    }

    /// The one jump that starts each further iteration, if it does nothing else.
    pub fn back_edge(&self) -> Option<Value> {
        let &[latch] = self.latches.as_slice() else { return None };
        (latch.successors() == [self.header]).then(|| latch.terminator())
    }

    pub fn has_atomic(&self) -> bool {
        self.instructions().any(|each| matches!(Marker::of(each), Some(Marker::Atomic(_))))
    }

    /// Whether every iteration that goes round again passes through the block.
    pub fn always_runs(&self, block: Block) -> bool {
        let without = reach(vec![self.header], |each| each == block || !self.body.contains(&each));
        !without.iter().any(|each| *each != block && self.latches.contains(each))
    }

    /// Whether the number of iterations is fixed on entry: every exit tests only counters and
    /// values from outside. Such a loop cannot be waiting for another work-item.
    pub fn is_counted(&self) -> bool {
        self.is_counted_by(&|_| false)
    }

    /// The same, where the exits may also test what these loads read.
    pub fn is_counted_by(&self, is_steady_load: &dyn Fn(Value) -> bool) -> bool {
        self.is_counted_but_for(Block::is_never_reached, is_steady_load)
    }

    /// The same, where it does not matter how the loop leaves for some blocks.
    pub fn is_counted_but_for(
        &self,
        is_ignored: fn(Block) -> bool,
        is_steady_load: &dyn Fn(Value) -> bool,
    ) -> bool {
        let leaves = |block: &&Block| {
            block
                .successors()
                .iter()
                .any(|successor| !self.body.contains(successor) && !is_ignored(*successor))
        };
        let exits: Vec<Block> = self.body.iter().filter(leaves).copied().collect();
        let mut seen = HashSet::new();
        self.latches.len() == 1
            && !exits.is_empty()
            && exits.iter().all(|exit| {
                self.always_runs(*exit)
                    && exit
                        .terminator()
                        .condition()
                        .is_some_and(|test| self.follows_from_counters(test, is_steady_load, &mut seen))
            })
            && seen.iter().any(|value| value.is_op(Opcode::LLVMPHI))
    }

    /// Whether it is counted by constants alone, so that the optimiser may unroll it.
    pub fn has_constant_count(&self) -> bool {
        let exits =
            self.body.iter().filter(|block| block.successors().iter().any(|next| !self.body.contains(next)));
        let (mut pending, mut seen): (Vec<Value>, _) =
            (exits.filter_map(|exit| exit.terminator().condition()).collect(), HashSet::new());
        while let Some(value) = pending.pop() {
            if value.is_constant() || !seen.insert(value) {
                continue;
            } else if !value.is_instruction() || !is_pure(value) {
                return false;
            }
            pending.extend(value.operands());
        }
        self.is_counted()
    }

    /// Whether the value follows from the loop's counters and from values outside it.
    fn follows_from_counters(
        &self,
        value: Value,
        is_steady_load: &dyn Fn(Value) -> bool,
        seen: &mut HashSet<Value>,
    ) -> bool {
        if !value.is_instruction() || !self.body.contains(&value.block()) || !seen.insert(value) {
            return true;
        }
        // A phi inside the body also depends on whichever branch led to it.
        let merges = value.is_op(Opcode::LLVMPHI) && value.block() != self.header;
        matches!(Marker::of(value), Some(Marker::Query { query, .. }) if query.is_fixed())
            || (is_pure(value) || is_steady_load(value))
                && !merges
                && value
                    .operands()
                    .into_iter()
                    .all(|operand| self.follows_from_counters(operand, is_steady_load, seen))
    }
}
