//! Where values and control flow go.

use std::collections::{HashMap, HashSet};

use crate::ir::{Block, Opcode, Value};
use crate::normalise::is_library;

/// Whether an instruction only computes a value from its operands.
pub fn is_pure(instruction: Value) -> bool {
    use Opcode::*;
    match instruction.opcode() {
        Some(LLVMCall) => instruction.callee().is_some_and(|callee| {
            let takes_pointer = instruction.arguments().iter().any(|argument| argument.ty().is_pointer());
            // LLVM may speculate a read of a register such as `%tid`, but each work-item has its own.
            callee.is_function()
                && !takes_pointer
                && !instruction.calls("llvm.nvvm.read.")
                && (is_library(callee)
                    || callee.name().starts_with("llvm.") && callee.has_attribute("speculatable"))
        }),
        Some(
            LLVMLoad | LLVMStore | LLVMAlloca | LLVMVAArg | LLVMBr | LLVMSwitch | LLVMRet | LLVMUnreachable,
        ) => false,
        _ => true,
    }
}

/// A value with everything computed from it, and the instructions that finally consume those.
pub struct Dependents {
    pub values: HashSet<Value>,
    pub consumers: Vec<Value>,
}

pub fn dependents(source: Value) -> Dependents {
    let mut found = Dependents { values: HashSet::from([source]), consumers: Vec::new() };
    let mut pending = vec![source];
    while let Some(value) = pending.pop() {
        for user in value.users() {
            if !is_pure(user) {
                found.consumers.push(user);
            } else if found.values.insert(user) {
                pending.push(user);
            }
        }
    }
    found
}

/// Whether anything but dead arithmetic depends on a value.
pub fn is_consumed(value: Value) -> bool {
    !dependents(value).consumers.is_empty()
}

/// The blocks reachable from `starts`, going no further than those for which `stop` holds.
pub fn reach(starts: Vec<Block>, stop: impl Fn(Block) -> bool) -> HashSet<Block> {
    let (mut seen, mut pending) = (HashSet::new(), starts);
    while let Some(block) = pending.pop() {
        if seen.insert(block) && !stop(block) {
            pending.extend(block.successors());
        }
    }
    seen
}

/// The instructions that can run after one of `starts`, short of those for which `stop` holds.
pub fn instructions_after(
    starts: impl IntoIterator<Item = Value>,
    stop: impl Fn(Value) -> bool,
) -> HashSet<Value> {
    let next = |each: Value| match each.next_instruction() {
        Some(next) => vec![next],
        None => each.block().successors().into_iter().map(Block::first_instruction).collect(),
    };
    let (mut found, mut pending) = (HashSet::new(), starts.into_iter().flat_map(next).collect::<Vec<_>>());
    while let Some(instruction) = pending.pop() {
        if !stop(instruction) && found.insert(instruction) {
            pending.extend(next(instruction));
        }
    }
    found
}

/// The reachable blocks, each before its successors except along back-edges.
pub fn reverse_post_order(function: Value) -> Vec<Block> {
    reverse_post_order_by(function, Block::successors)
}

/// The same, with the sides of each branch in the order in which `successors` gives them.
pub fn reverse_post_order_by(function: Value, successors: fn(Block) -> Vec<Block>) -> Vec<Block> {
    let entry = function.entry_block();
    let (mut order, mut seen) = (Vec::new(), HashSet::from([entry]));
    let mut path = vec![(entry, successors(entry))];
    while let Some((block, unvisited)) = path.last_mut() {
        match unvisited.pop() {
            Some(next) if seen.insert(next) => path.push((next, successors(next))),
            Some(_) => {}
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Which of the given blocks lead to each block.
pub fn predecessors(blocks: &[Block]) -> HashMap<Block, Vec<Block>> {
    let mut predecessors: HashMap<Block, Vec<Block>> = HashMap::new();
    for &block in blocks {
        for successor in block.successors() {
            let list = predecessors.entry(successor).or_default();
            if list.last() != Some(&block) {
                list.push(block);
            }
        }
    }
    predecessors
}
