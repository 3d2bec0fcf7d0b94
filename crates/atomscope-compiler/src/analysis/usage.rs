//! What becomes of a value read from memory. The checker excuses or softens a race on a plain read
//! that only serves an atomic on the same cell, so where in doubt this claims neither.

use std::collections::HashSet;

use atomscope_atomics::Space;
use atomscope_image::{Site, Usage};

use super::flow::{Dependents, dependents, is_pure, reach};
use super::pointers::{space_of, spelled_alike};
use crate::form::{AtomicCall, Marker, is_meeting};
use crate::ir::{Block, Module, Opcode, Value};

pub fn of_value(read: Value) -> Usage {
    summarise(&dependents(read))
}

fn summarise(flow: &Dependents) -> Usage {
    let decides = |consumer: &Value| {
        consumer.condition().is_some()
            || matches!(Marker::of(*consumer), Some(Marker::Barrier { .. } | Marker::Wave(_)))
    };
    Usage {
        used: !flow.consumers.is_empty(),
        decides_branch: flow.consumers.iter().any(decides),
        ..Usage::default()
    }
}

/// `atomics` are those of the load's function.
pub fn of_load(module: Module, load: Value, atomics: &[AtomicCall], sites: &[Site]) -> Usage {
    let flow = dependents(load);
    let mut usage = summarise(&flow);
    for atomic in atomics.iter().filter(|atomic| spelled_alike(module, atomic.cell, load.operand(0))) {
        let op = atomic.described(sites).operation.op;
        let pair = ReadAndAtomic { load, flow: &flow, atomic };
        // Its result tells the work-item whether the seed was stale, so later uses of the seed are sound.
        let validates = op.is_cas() && flow.values.contains(&atomic.expected);
        match pair.role(validates, validates && of_value(atomic.call).used) {
            Some(Role::Seed) => return Usage { seeds_cas: true, guards_atomic: None, ..usage },
            Some(Role::Guard) if op.writes() => {
                usage.guards_atomic = usage.guards_atomic.or(Some(atomic.site))
            }
            _ => {}
        }
    }
    usage
}

enum Role {
    Seed,
    Guard,
}

struct ReadAndAtomic<'a> {
    load: Value,
    flow: &'a Dependents,
    atomic: &'a AtomicCall,
}

impl ReadAndAtomic<'_> {
    fn role(&self, seeds: bool, later_uses_are_sound: bool) -> Option<Role> {
        let (start, goal) = (self.load.block(), self.atomic.call.block());
        let before_atomic = if start == goal && precedes(self.load, self.atomic.call) {
            HashSet::from([goal])
        } else {
            reach(start.successors(), |block| block == goal)
        };
        if !before_atomic.contains(&goal) {
            return None;
        }
        let mut guards = false;
        for &consumer in &self.flow.consumers {
            let block = consumer.block();
            let after_atomic = if block == goal {
                precedes(self.atomic.call, consumer)
            } else {
                block != start && !before_atomic.contains(&block)
            };
            if consumer == self.atomic.call && seeds || after_atomic && later_uses_are_sound {
                continue;
            }
            consumer.condition()?;
            guards |= self.can_skip_atomic(block)?;
        }
        if guards { Some(Role::Guard) } else { seeds.then_some(Role::Seed) }
    }

    /// For a branch on the value: whether one side avoids the atomic. `None` if it decides anything else.
    fn can_skip_atomic(&self, branching: Block) -> Option<bool> {
        let goal = self.atomic.call.block();
        let after_atomic = reach(goal.successors(), |block| block == branching);
        let leads_in_quietly =
            goal.instructions().into_iter().take_while(|&each| each != self.atomic.call).all(is_quiet);
        let (mut reaches, mut skips) = (false, false);
        for block in reach(branching.successors(), |block| {
            block == goal || block == self.load.block() || !is_quiet_block(block)
        }) {
            if block == goal {
                reaches = true;
            } else if block == self.load.block() || block.successors().is_empty() && is_quiet_block(block) {
                skips = true;
            } else if !is_quiet_block(block) {
                // Effects are fine where the two sides have met again.
                after_atomic.contains(&block).then_some(())?;
                skips = true;
            }
        }
        (reaches && leads_in_quietly).then_some(skips)
    }
}

fn precedes(first: Value, second: Value) -> bool {
    std::iter::successors(first.next_instruction(), |each| each.next_instruction()).any(|each| each == second)
}

fn is_quiet_block(block: Block) -> bool {
    block.instructions().into_iter().all(is_quiet)
}

/// Whether no other work-item can tell that the instruction ran.
fn is_quiet(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMStore) => space_of(instruction.operand(1)) == Space::Private,
        Some(Opcode::LLVMCall) => {
            is_pure(instruction)
                || instruction.calls("llvm.lifetime")
                || is_meeting(instruction)
                || matches!(Marker::of(instruction), Some(Marker::Query { .. } | Marker::Sleep(_)))
        }
        _ => true,
    }
}
