//! Which loops may be waiting for another work-item.

use atomscope_atomics::{Order, Space};
use atomscope_image::Site;

use super::flow::{dependents, is_consumed};
use super::loops::{Loop, Loops};
use super::pointers::{Written, space_of};
use super::recomputable::Recomputable;
use crate::form::{AtomicCall, Marker, is_meeting};
use crate::ir::{Block, IntTest, Opcode, Value};

/// Whether the instruction can tell a work-item that another has made progress.
pub fn is_poll(instruction: Value) -> bool {
    let can_change = match Marker::of(instruction) {
        Some(marker) => matches!(marker, Marker::Atomic(_)),
        None => {
            instruction.is_op(Opcode::LLVMLoad)
                && instruction.is_volatile()
                && space_of(instruction.operand(0)) != Space::Private
        }
    };
    can_change && is_consumed(instruction)
}

/// A plain read in a loop with a fence or a sleep is repeated on hardware, so programs wait that way too.
pub fn forces_rereading(instruction: Value) -> bool {
    matches!(Marker::of(instruction), Some(Marker::Fence { .. } | Marker::Sleep(_)))
        || instruction.callee().is_some_and(Value::is_inline_assembly)
}

/// Whether any of the function's own loops may wait.
pub fn has_wait_loop(function: Value, sites: &[Site]) -> bool {
    Loops::new(function).loops.iter().any(|each| may_wait(each, sites))
}

pub fn may_wait(looped: &Loop, sites: &[Site]) -> bool {
    looped.instructions().any(|each| is_poll(each) || forces_rereading(each))
        && !terminates_in_isolation(looped, sites)
}

/// Whether a race-free work-item gets through the loop even if no other runs meanwhile.
pub fn terminates_in_isolation(looped: &Loop, sites: &[Site]) -> bool {
    // Without synchronisation in the loop, only the work-item itself may change what it reads plainly.
    let synchronises = |each: Value| {
        forces_rereading(each)
            || match Marker::of(each) {
                Some(Marker::Atomic(call)) => call.described(sites).sufficient_order() != Order::Relaxed,
                Some(Marker::Barrier { .. } | Marker::Wave(_)) => !is_meeting(each),
                _ => false,
            }
    };
    let is_steady = |load: Value| {
        let is_plain = load.is_op(Opcode::LLVMLoad) && !load.is_volatile();
        let leaves_unwritten = |written: Written| written.leaves_unwritten(load.operand(0));
        is_plain
            && (Recomputable::of(load).is_some()
                || !looped.instructions().any(synchronises)
                    && leaves_unwritten(Written::by(&looped.instructions().collect::<Vec<_>>())))
    };
    looped.is_counted_by(&is_steady) || only_retries(looped, sites)
}

/// Whether the loop ends with the first compare-exchange that succeeds, and otherwise expects what
/// that found. It goes round again only when the cell has changed, so it needs no other to run.
pub fn only_retries(looped: &Loop, sites: &[Site]) -> bool {
    let retries = |instruction: Value| {
        let Some(Marker::Atomic(cas)) = Marker::of(instruction) else { return false };
        let (retry, expected) = (Retry(cas), uncast(cas.expected));
        let is_inside = |value: Value| value.is_instruction() && looped.body.contains(&value.block());
        let leaves_on_success = |&block: &Block| {
            retry.side_of_success(block.terminator()).is_some_and(|side| !looped.body.contains(&side))
                && looped.always_runs(block)
        };
        cas.described(sites).operation.op.is_cas()
            && is_same_each_time(cas.cell, &is_inside)
            && expected.is_op(Opcode::LLVMPHI)
            && expected.block() == looped.header
            && looped.body.iter().any(leaves_on_success)
            && expected
                .incoming()
                .iter()
                .all(|(next, from)| !looped.body.contains(from) || retry.found(*next))
    };
    looped.instructions().any(retries)
}

/// Whether the loop has an atomic poll of a cell whose address follows one of its counters.
pub fn probes(looped: &Loop) -> bool {
    let counters = looped.header.phis();
    counters.map(dependents).any(|flow| {
        flow.consumers.iter().any(|&each| {
            matches!(Marker::of(each), Some(Marker::Atomic(call)) if flow.values.contains(&call.cell))
                && looped.body.contains(&each.block())
                && is_poll(each)
        })
    })
}

/// Whether a loop that may wait seldom does: it probes, or counts up to a bound that it reads plainly.
pub fn mostly_searches(looped: &Loop) -> bool {
    let is_plain_load = |each: Value| each.is_op(Opcode::LLVMLoad) && !each.is_volatile();
    let ends_work_item =
        |block: Block| block.successors().is_empty() && block.terminator().is_op(Opcode::LLVMUnreachable);
    !looped.instructions().any(forces_rereading)
        && (probes(looped) || looped.is_counted_but_for(ends_work_item, &is_plain_load))
}

fn is_same_each_time(pointer: Value, is_inside: &impl Fn(Value) -> bool) -> bool {
    use Opcode::*;
    !is_inside(pointer)
        || matches!(pointer.opcode(), Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMZExt | LLVMSExt))
            && pointer.operands().into_iter().all(|operand| is_same_each_time(operand, is_inside))
}

/// Looks through conversions that keep every bit.
fn uncast(value: Value) -> Value {
    use Opcode::*;
    match value.opcode() {
        Some(LLVMBitCast | LLVMPtrToInt | LLVMIntToPtr | LLVMZExt | LLVMSExt) => uncast(value.operand(0)),
        Some(LLVMTrunc) => {
            let source = uncast(value.operand(0));
            let bits = |each: Value| each.ty().int_bits().or_else(|| each.ty().float_bits());
            if bits(source).is_some() && bits(source) <= bits(value) { source } else { value }
        }
        _ => value,
    }
}

struct Retry(AtomicCall);

impl Retry {
    fn is_field(&self, value: Value, is_flag: bool) -> bool {
        value.is_op(Opcode::LLVMExtractValue)
            && value.operand(0) == self.0.call
            && (value.ty().int_bits() == Some(1)) == is_flag
    }

    /// Whether the value is what the compare-exchange found, whenever that failed.
    fn found(&self, value: Value) -> bool {
        let value = uncast(value);
        let is_old = |each: Value| self.is_field(uncast(each), false);
        match value.opcode() {
            Some(Opcode::LLVMPHI) => value.incoming().into_iter().all(|(arm, from)| {
                is_old(arm) || self.side_of_success(from.terminator()) == Some(value.block())
            }),
            Some(Opcode::LLVMSelect) => self
                .on_success(value.operand(0))
                .is_some_and(|holds| is_old(value.operand(1 + u32::from(holds)))),
            _ => is_old(value),
        }
    }

    /// For a branch that tests exactly whether the compare-exchange succeeded.
    fn side_of_success(&self, branch: Value) -> Option<Block> {
        let holds = self.on_success(branch.condition().filter(|_| branch.is_op(Opcode::LLVMBr))?)?;
        let sides = branch.block().successors();
        (sides[0] != sides[1]).then(|| sides[usize::from(!holds)])
    }

    /// A test's value on success, if it has the other on failure.
    fn on_success(&self, test: Value) -> Option<bool> {
        let test = uncast(test);
        match (test.opcode()?, test.operands().as_slice()) {
            _ if self.is_field(test, true) => Some(true),
            (Opcode::LLVMXor, &[inner, ones]) if ones == Value::bool(true) => {
                self.on_success(inner).map(|holds| !holds)
            }
            (Opcode::LLVMICmp, &[left, right]) => {
                let equal = match test.int_test() {
                    IntTest::LLVMIntEQ => true,
                    IntTest::LLVMIntNE => false,
                    _ => return None,
                };
                let compares = |old: Value, expected: Value| {
                    self.is_field(uncast(old), false) && uncast(expected) == uncast(self.0.expected)
                };
                // One side sign-extended and the other not would differ even on success.
                let is_exact = left.ty() == self.0.expected.ty();
                if is_exact && (compares(left, right) || compares(right, left)) {
                    Some(equal)
                } else {
                    self.on_success(left).filter(|_| right.is_zero()).map(|holds| holds != equal)
                }
            }
            _ => None,
        }
    }
}
