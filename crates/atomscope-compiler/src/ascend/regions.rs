//! The parts of a core's kernel that more threads than its first may run: from a `begin` marker to its `end`.

use std::collections::HashSet;

use crate::ir::{Builder, Value};

pub const BEGIN: &str = "__atomscope_core_begin_";
pub const BEGIN_SPREAD: &str = "__atomscope_core_begin_spread";
pub const BEGIN_SIMT: &str = "__atomscope_core_begin_simt";
pub const END: &str = "__atomscope_core_end";

#[derive(Clone, Copy)]
pub struct Region {
    pub begin: Value,
    /// `None` if the code never gets there.
    pub end: Option<Value>,
}

pub fn regions(function: Value) -> Vec<Region> {
    let begins = function.instructions().into_iter().filter(|each| each.calls(BEGIN));
    begins.map(|begin| Region { begin, end: walk(begin, is_end).1 }).collect()
}

fn is_end(instruction: Value) -> bool {
    instruction.calls(END)
}

/// The instructions that can follow `begin`, up to one that `is_end`, and that one.
pub fn walk(begin: Value, is_end: impl Fn(Value) -> bool) -> (Vec<Value>, Option<Value>) {
    let (mut found, mut end, mut seen) = (Vec::new(), None, HashSet::new());
    let mut pending = Vec::from_iter(begin.next_instruction());
    while let Some(instruction) = pending.pop() {
        if is_end(instruction) {
            end = Some(instruction);
            continue;
        }
        found.push(instruction);
        match instruction.next_instruction() {
            Some(next) => pending.push(next),
            None => {
                let successors =
                    instruction.block().successors().into_iter().filter(|block| seen.insert(*block));
                pending.extend(successors.map(|block| block.first_instruction()));
            }
        }
    }
    (found, end)
}

impl Region {
    /// Without the markers.
    pub fn instructions(&self) -> Vec<Value> {
        walk(self.begin, is_end).0
    }

    /// The threads of a SIMT call, along each axis.
    pub fn shape(&self) -> Option<[Value; 3]> {
        self.begin.calls(BEGIN_SIMT).then(|| [0, 1, 2].map(|axis| self.begin.operand(axis)))
    }

    pub fn erase_markers(self) {
        self.end.into_iter().chain([self.begin]).for_each(Value::erase);
    }
}

/// Makes the instruction the first of its block, and returns the jump to it.
pub fn start_block_at(instruction: Value) -> Value {
    let (head, rest) = Builder::before(instruction).split();
    head.jump(rest)
}
