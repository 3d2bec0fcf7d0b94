//! Branches that only choose a value, as those of `a < b ? a : b` do. In unoptimised code, that is how a `select` looks.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::flow::{is_pure, predecessors, reverse_post_order};
use crate::form::Marker;
use crate::ir::{Block, Opcode, Value};

/// Bounds the search from each branch.
const MOST_BLOCKS: usize = 256;

/// Code with one way in, one way out, no loop and no effect.
pub struct Choice {
    /// The first leads to all the others.
    pub branches: Vec<Value>,
    /// The phis where the sides meet, which are all that the branches decide.
    pub results: Vec<Value>,
}

/// The choices that start at a branch which `may_start` accepts. None lies inside another.
pub fn choices(function: Value, may_start: impl Fn(Value) -> bool) -> Vec<Choice> {
    let order = reverse_post_order(function);
    let graph = Graph {
        predecessors: predecessors(&order),
        positions: order.iter().copied().zip(0..).collect(),
        order,
    };
    let (mut found, mut taken) = (Vec::new(), HashSet::new());
    for &head in &graph.order {
        let branch = head.terminator();
        if branch.condition().is_some()
            && !taken.contains(&branch)
            && may_start(branch)
            && let Some(choice) = graph.choice_from(head)
        {
            taken.extend(choice.branches.iter().copied());
            found.push(choice);
        }
    }
    found
}

struct Graph {
    /// In reverse post-order.
    order: Vec<Block>,
    positions: HashMap<Block, usize>,
    predecessors: HashMap<Block, Vec<Block>>,
}

impl Graph {
    fn choice_from(&self, head: Block) -> Option<Choice> {
        let (mut inside, mut ahead, mut block) = (Vec::new(), BTreeSet::new(), head);
        while inside.len() < MOST_BLOCKS {
            let next: Vec<usize> = block.successors().iter().map(|each| self.positions[each]).collect();
            if next.is_empty() || next.iter().any(|&position| position <= self.positions[&block]) {
                return None;
            }
            inside.push(block);
            ahead.extend(next);
            block = self.order[ahead.pop_first()?];
            if !self.predecessors[&block].iter().all(|each| inside.contains(each)) {
                return None;
            } else if ahead.is_empty() {
                let branches =
                    inside.into_iter().map(Block::terminator).filter(|each| each.condition().is_some());
                return Some(Choice { branches: branches.collect(), results: block.phis().collect() });
            } else if !block.instructions().into_iter().all(has_no_effect) {
                return None;
            }
        }
        None
    }
}

fn has_no_effect(instruction: Value) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMBr | Opcode::LLVMSwitch) => true,
        Some(Opcode::LLVMLoad) => !instruction.is_volatile(),
        _ => {
            is_pure(instruction)
                || instruction.calls("llvm.lifetime")
                || matches!(Marker::of(instruction), Some(Marker::Query { .. }))
        }
    }
}
