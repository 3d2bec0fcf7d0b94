//! The parts of a loop that does nothing but retry a compare-exchange.

use std::collections::HashSet;

use atomscope_atomics::Order;
use atomscope_image::Site;

use crate::analysis::flow::{dependents, is_consumed, is_pure, predecessors};
use crate::analysis::loops::Loop;
use crate::form::{AtomicCall, Marker};
use crate::ir::{Block, Builder, Opcode, Value};

/// How deep two addresses are compared, and an operand is followed.
const DEPTH: u32 = 12;

pub struct RetryLoop<'a> {
    pub looped: &'a Loop,
    pub exchange: AtomicCall,
    /// What an attempt expects: a phi of the header, or a read of the cell inside the loop.
    pub guess: Value,
    /// The jump into the loop.
    pub entry: Value,
    /// The loop's instructions, and those before it since the last that may write.
    quiet: HashSet<Value>,
}

/// Looks through conversions between a float and its bits.
pub fn uncast(value: Value) -> Value {
    let is_scalar = |each: Value| each.ty().vector_length().is_none();
    let keeps_bits = value.is_op(Opcode::LLVMBitCast) && is_scalar(value) && is_scalar(value.operand(0));
    if keeps_bits || value.is_op(Opcode::LLVMFreeze) { uncast(value.operand(0)) } else { value }
}

fn is_fixed_query(instruction: Value) -> bool {
    matches!(Marker::of(instruction), Some(Marker::Query { query, .. }) if query.is_fixed())
}

fn only_reads(instruction: Value, sites: &[Site]) -> bool {
    use Opcode::*;
    match Marker::of(instruction) {
        Some(Marker::Atomic(call)) => {
            let atomic = call.described(sites);
            call.changes_nothing(atomic.operation.op) && atomic.sufficient_order() == Order::Relaxed
        }
        _ => {
            is_pure(instruction)
                || is_fixed_query(instruction)
                || matches!(instruction.opcode(), Some(LLVMLoad | LLVMBr | LLVMSwitch))
        }
    }
}

impl<'a> RetryLoop<'a> {
    pub fn of(looped: &'a Loop, exchange: AtomicCall, sites: &[Site]) -> Option<Self> {
        let before = predecessors(&looped.header.function().blocks()).remove(&looped.header)?;
        let outside: Vec<_> = before.into_iter().filter(|block| !looped.body.contains(block)).collect();
        let &[preheader] = outside.as_slice() else { return None };
        let entry = preheader.terminator();
        let mut found = Self {
            looped,
            exchange,
            guess: uncast(exchange.expected),
            entry,
            quiet: looped.instructions().collect(),
        };
        let earlier = |each: &Value| each.previous_instruction().or_else(|| each.block().only_way_in());
        let lead_in = std::iter::successors(Some(entry), earlier).take_while(|&each| only_reads(each, sites));
        found.quiet.extend(lead_in.take(256).collect::<Vec<_>>());

        let is_allowed = |each: Value| {
            let is_poll = matches!(Marker::of(each), Some(Marker::Atomic(_)))
                || each.is_op(Opcode::LLVMLoad) && each.is_volatile();
            each == exchange.call
                || only_reads(each, sites) && (!is_poll || found.read_of_cell(each).is_some())
        };
        // Anything else that one attempt hands to the next could count the attempts.
        let mut carried = looped.header.phis();
        let has_guess = found.carries_guess() || found.is_inside(found.guess) && found.is_read(found.guess);
        let fits = preheader.successors().len() == 1
            && matches!(exchange.operand.ty().int_bits(), Some(32 | 64))
            && has_guess
            && carried.all(|each| each == found.guess || !is_consumed(each))
            && looped.instructions().all(is_allowed)
            && found.is_invariant(exchange.cell);
        fits.then_some(found)
    }

    pub fn is_inside(&self, value: Value) -> bool {
        value.is_instruction() && self.looped.body.contains(&value.block())
    }

    /// Whether each attempt leaves the guess for the next.
    pub fn carries_guess(&self) -> bool {
        self.guess.is_op(Opcode::LLVMPHI) && self.guess.block() == self.looped.header
    }

    /// Whether the value is all of the cell, as it was read in the loop or just before.
    pub fn is_read(&self, value: Value) -> bool {
        self.read_of_cell(value).is_some()
    }

    /// The load or the atomic that gives such a value.
    fn read_of_cell(&self, value: Value) -> Option<Value> {
        let is_result = value.is_op(Opcode::LLVMExtractValue) && value.field_path() == [0];
        let read = if is_result { value.operand(0) } else { value };
        let (address, ty) = match Marker::of(read) {
            _ if !self.quiet.contains(&read) || read == self.exchange.call => return None,
            Some(Marker::Atomic(call)) => (call.cell, call.operand.ty()),
            _ => read.is_op(Opcode::LLVMLoad).then(|| (read.operand(0), read.ty()))?,
        };
        let has_width = ty.int_bits().or(ty.float_bits()) == self.exchange.operand.ty().int_bits();
        (has_width && self.are_equal(address, self.exchange.cell, DEPTH)).then_some(read)
    }

    /// Whether two values are one expression, as when a program writes `in[i]` twice.
    pub fn are_same(&self, left: Value, right: Value) -> bool {
        self.are_equal(left, right, DEPTH)
    }

    /// Loads of one address are equal only where nothing is written between them.
    fn are_equal(&self, left: Value, right: Value, depth: u32) -> bool {
        if let Some(cast) = [left, right].into_iter().find(|each| each.is_op(Opcode::LLVMAddrSpaceCast)) {
            return self.are_equal(cast.operand(0), if cast == left { right } else { left }, depth);
        }
        let is_repeatable = |each: Value| match each.opcode() {
            Some(Opcode::LLVMLoad) => self.quiet.contains(&each) && !each.is_volatile(),
            Some(Opcode::LLVMPHI | Opcode::LLVMFreeze) => false,
            _ => is_pure(each) || is_fixed_query(each),
        };
        let is_instruction = left.is_instruction() && right.is_instruction();
        left == right
            || is_instruction
                && depth > 0
                && left.is_same_operation(right)
                && is_repeatable(left)
                && is_repeatable(right)
                && (left.operands().into_iter().zip(right.operands()))
                    .all(|(left, right)| self.are_equal(left, right, depth - 1))
    }

    /// Whether every attempt gets the same for it.
    pub fn is_invariant(&self, value: Value) -> bool {
        self.slice_of(value).is_some()
    }

    /// The loop's instructions that an invariant value needs.
    pub fn slice_of(&self, value: Value) -> Option<Vec<Value>> {
        let (mut slice, mut pending) = (Vec::new(), vec![value]);
        while let Some(each) = pending.pop() {
            if !self.is_inside(each) {
                continue;
            }
            let is_steady = match each.opcode()? {
                Opcode::LLVMPHI => false,
                Opcode::LLVMLoad => !each.is_volatile() && !self.is_read(each),
                _ => is_pure(each) || is_fixed_query(each),
            };
            if !is_steady || slice.len() > 4 * DEPTH as usize {
                return None;
            }
            slice.push(each);
            pending.extend(each.operands());
        }
        Some(slice)
    }

    /// Computes an invariant value before the loop.
    pub fn hoist(&self, builder: &Builder, value: Value) -> Value {
        if !self.is_inside(value) {
            return value;
        }
        let operands: Vec<Value> =
            value.operands().into_iter().map(|each| self.hoist(builder, each)).collect();
        let copy = builder.copy_of(value);
        (0..).zip(operands).for_each(|(index, operand)| copy.set_operand(index, operand));
        copy
    }

    /// The block in which all the ways out meet, if nothing from there on can tell what the loop did.
    pub fn quiet_exit(&self) -> Option<Block> {
        let is_quiet = |block: &Block| !block.phis().any(is_consumed);
        let next = |block: &Block| {
            let only_jumps = block.instructions().len() == block.phis().count() + 1;
            <[Block; 1]>::try_from(block.successors()).ok().filter(|_| only_jumps).map(|[next]| next)
        };
        let way_from = |exit| {
            std::iter::successors(Some(exit), next).take(DEPTH as usize).take_while(is_quiet).collect()
        };
        let exits = self.looped.body.iter().flat_map(|block| block.successors());
        let exits = exits.filter(|block| !self.looped.body.contains(block) && !block.is_never_reached());
        let ways: Vec<Vec<Block>> = exits.map(way_from).collect();
        let hands_on = |each: Value| dependents(each).consumers.into_iter().any(|it| !self.is_inside(it));
        let meeting = ways.first()?.iter().copied().find(|block| ways.iter().all(|way| way.contains(block)));
        meeting.filter(|_| !self.looped.instructions().any(hands_on))
    }

    /// The read that gives the first attempt its guess, if that is all that it does.
    pub fn first_read(&self) -> Option<Value> {
        if !self.carries_guess() {
            return self.read_of_cell(self.guess);
        }
        let (seed, _) = self.guess.incoming().into_iter().find(|(_, from)| *from == self.entry.block())?;
        let read = self.read_of_cell(uncast(seed))?;
        let mut chain = std::iter::successors(Some(seed), |&each| (each != read).then(|| each.operand(0)));
        chain.all(|each| each.users().len() == 1).then_some(read)
    }

    /// Once the guess is unused. The optimiser would keep a volatile or atomic read.
    pub fn erase_first_read(&self) {
        self.first_read().into_iter().for_each(|read| read.replace_with(read.ty().undefined()));
    }
}
