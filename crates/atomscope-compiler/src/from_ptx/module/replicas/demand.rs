//! Which threads of a program need each value: those in which it can change an address, a stored value, or whether
//! anything with an effect is done.

use std::collections::{BTreeSet, HashMap};
use std::ops::{BitAnd, BitOr};

use super::is_global_load;
use super::threads::{LANE_BITS, MOST_THREADS, PerThread, is_exchange};
use crate::analysis::flow::{is_pure, reverse_post_order};
use crate::ir::{Block, Opcode, Value};

/// How far a condition is taken apart.
const MOST_DEPTH: u32 = 8;
/// A branch with more blocks before its sides join counts for every thread.
const MOST_BLOCKS: usize = 2000;

#[derive(Clone, Copy, Default, PartialEq)]
struct Threads([u128; MOST_THREADS / 128]);

impl Threads {
    fn has(&self, thread: usize) -> bool {
        self.0[thread / 128] >> (thread % 128) & 1 != 0
    }
}

impl FromIterator<usize> for Threads {
    fn from_iter<T: IntoIterator<Item = usize>>(threads: T) -> Self {
        let mut set = Self::default();
        threads.into_iter().for_each(|thread| set.0[thread / 128] |= 1 << (thread % 128));
        set
    }
}

impl BitOr for Threads {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }
}

impl BitAnd for Threads {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }
}

/// A load whose address does not depend on some bits of the thread's index.
pub struct Replicated {
    pub load: Value,
    /// No thread that has one of these needs the value.
    pub idle_bits: u32,
    /// The others.
    pub busy_bits: u32,
}

pub struct Demand<'a> {
    values: &'a PerThread,
    all: Threads,
    /// In reverse post-order.
    blocks: Vec<Block>,
    order: HashMap<Block, usize>,
    /// Those that may get to each block.
    reaching: HashMap<Block, Threads>,
    /// Those that need each instruction's result.
    needing: HashMap<Value, Threads>,
    /// Those that need anything that a block does.
    busy: HashMap<Block, Threads>,
    has_changed: bool,
}

impl<'a> Demand<'a> {
    pub fn of(kernel: Value, values: &'a PerThread) -> Self {
        let (blocks, all) = (reverse_post_order(kernel), (0..values.count).collect());
        let order = blocks.iter().copied().zip(0..).collect();
        let (reaching, needing, busy) =
            ([(kernel.entry_block(), all)].into(), HashMap::new(), HashMap::new());
        let mut demand = Self { values, all, blocks, order, reaching, needing, busy, has_changed: true };
        demand.find_reaching(kernel.entry_block());
        while std::mem::take(&mut demand.has_changed) {
            for block in demand.blocks.clone().into_iter().rev() {
                block.instructions().into_iter().rev().for_each(|instruction| demand.visit(instruction));
            }
        }
        demand
    }

    pub fn replicated_loads(&self) -> Vec<Replicated> {
        let loads =
            self.blocks.iter().flat_map(|block| block.instructions()).filter(|&each| is_global_load(each));
        let describe = |load| {
            let idle_bits = self.idle_bits(load);
            Replicated { load, idle_bits, busy_bits: self.free_bits(load) & !idle_bits }
        };
        loads.filter(|&load| self.free_bits(load) != 0).map(describe).collect()
    }

    fn free_bits(&self, load: Value) -> u32 {
        (self.values.count.next_power_of_two() as u32 - 1) & !self.values.bits(load.operand(0))
    }

    /// The bits that change nothing in the address, and that no thread has which needs the value. A thread with one of
    /// them makes the same access as the thread without, so no fault of the access goes unseen.
    fn idle_bits(&self, load: Value) -> u32 {
        let free = self.free_bits(load);
        let (needing, reaching) = (self.needing(load), self.reaching(load.block()));
        let is_idle = |bit: &u32| {
            let mut with_bit = (0..self.values.count).filter(|thread| thread & *bit as usize != 0);
            with_bit.all(|it| !needing.has(it) && (!reaching.has(it) || reaching.has(it & !(*bit as usize))))
        };
        (0..32).map(|place| 1 << place).filter(|bit| free & bit != 0).filter(is_idle).sum()
    }

    fn those(&self, holds: impl Fn(usize) -> bool) -> Threads {
        (0..self.values.count).filter(|&thread| holds(thread)).collect()
    }

    fn reaching(&self, block: Block) -> Threads {
        self.reaching.get(&block).copied().unwrap_or_default()
    }

    fn needing(&self, value: Value) -> Threads {
        self.needing.get(&value).copied().unwrap_or_default()
    }

    /// The threads in which a condition may have this outcome.
    fn may_be(&self, condition: Value, outcome: bool, depth: u32) -> Threads {
        if let Some(known) = self.values.known(condition) {
            return self.those(|thread| (known[thread] != 0) == outcome);
        }
        let of = |index, outcome| self.may_be(condition.operand(index), outcome, depth + 1);
        match (condition.opcode().filter(|_| depth < MOST_DEPTH), outcome) {
            (Some(Opcode::LLVMAnd), true) | (Some(Opcode::LLVMOr), false) => of(0, outcome) & of(1, outcome),
            (Some(Opcode::LLVMXor), _) if condition.operand(1) == Value::bool(true) => of(0, !outcome),
            _ => self.all,
        }
    }

    fn find_reaching(&mut self, entry: Block) {
        let mut pending = BTreeSet::from([self.order[&entry]]);
        while let Some(index) = pending.pop_first() {
            let block = self.blocks[index];
            let condition =
                block.terminator().condition().filter(|_| block.terminator().is_op(Opcode::LLVMBr));
            for (side, next) in block.successors().into_iter().enumerate() {
                let going =
                    self.reaching(block) & condition.map_or(self.all, |it| self.may_be(it, side == 0, 0));
                let merged = self.reaching(next) | going;
                if self.reaching.insert(next, merged) != Some(merged) {
                    pending.insert(self.order[&next]);
                }
            }
        }
    }

    fn need(&mut self, value: Value, threads: Threads) {
        if value.is_instruction() {
            let merged = self.needing(value) | threads;
            self.has_changed |= self.needing.insert(value, merged) != Some(merged);
        }
    }

    fn visit(&mut self, instruction: Value) {
        use Opcode::*;
        let (block, needing) = (instruction.block(), self.needing(instruction));
        let operand = |index| instruction.operand(index);
        let doing = match instruction.opcode() {
            Some(LLVMBr | LLVMSwitch) => {
                let threads = self.reaching(block) & self.depending_on_branch(block).unwrap_or(self.all);
                return instruction.operands().into_iter().for_each(|each| self.need(each, threads));
            }
            Some(LLVMRet) => return,
            Some(opcode @ (LLVMAnd | LLVMOr)) if instruction.ty().int_bits() == Some(1) => {
                for (own, other) in [(0, 1), (1, 0)] {
                    self.need(operand(own), needing & self.may_be(operand(other), opcode == LLVMAnd, 0));
                }
                return;
            }
            Some(LLVMSelect) if operand(0).ty().int_bits() == Some(1) => {
                self.need(operand(0), needing);
                self.need(operand(1), needing & self.may_be(operand(0), true, 0));
                return self.need(operand(2), needing & self.may_be(operand(0), false, 0));
            }
            _ if is_exchange(instruction) => return self.visit_exchange(instruction),
            // An idle replica that does load must still have the right address.
            _ if is_global_load(instruction) => {
                let idle = self.idle_bits(instruction) as usize;
                self.reaching(block)
                    & if idle == 0 { self.all } else { self.those(|thread| thread & idle == 0) }
            }
            Some(LLVMPHI) => needing,
            _ if is_pure(instruction) || instruction.calls("__atomscope_query") => needing,
            _ => self.reaching(block),
        };
        instruction.operands().into_iter().for_each(|each| self.need(each, doing));
        self.note_busy(block, doing);
    }

    fn visit_exchange(&mut self, call: Value) {
        let (block, needing) = (call.block(), self.needing(call));
        let read = match self.values.sources(call) {
            Some(sources) => {
                (0..self.values.count).filter(|&it| needing.has(it)).map(|it| sources[it]).collect()
            }
            None => {
                let lanes = LANE_BITS as usize;
                self.those(|thread| (thread & !lanes..=thread | lanes).any(|other| needing.has(other)))
            }
        };
        self.need(call.operand(3), read);
        // All the lanes must come, and name lanes that have.
        [2, 4].into_iter().for_each(|index| self.need(call.operand(index), self.reaching(block)));
        self.note_busy(block, self.reaching(block));
    }

    fn note_busy(&mut self, block: Block, threads: Threads) {
        let busy = self.busy.entry(block).or_default();
        self.has_changed |= *busy != *busy | threads;
        *busy = *busy | threads;
    }

    /// Those that need something on a side of the block's branch, or a phi where the sides join. `None` if the branch
    /// belongs to a loop or leads to one: a thread that has skipped a load might then never finish.
    fn depending_on_branch(&self, block: Block) -> Option<Threads> {
        let mut frontier = BTreeSet::from([self.order[&block]]);
        let mut threads = Threads::default();
        for visited in 0..MOST_BLOCKS {
            let index = frontier.pop_first()?;
            let here = self.blocks[index];
            if visited > 0 && frontier.is_empty() {
                return Some(here.phis().fold(threads, |threads, phi| threads | self.needing(phi)));
            } else if visited > 0 {
                threads = threads | self.busy.get(&here).copied().unwrap_or_default();
            }
            for next in here.successors() {
                frontier.insert(Some(self.order[&next]).filter(|&next| next > index)?);
            }
        }
        None
    }
}
