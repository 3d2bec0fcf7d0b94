//! Where in a function lanes part and join, and which of its blocks only one work-item runs.

use std::collections::{HashMap, HashSet};

use petgraph::algo::dominators::{self, Dominators};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::analysis::flow::{predecessors, reach};
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::recomputable::is_local_x;
use crate::form::{Marker, Query};
use crate::ir::{Block, IntTest, Opcode, Value};

pub struct Places {
    /// Whether the function tells apart work-items that have the same x.
    pub has_rows: bool,
    loops: Loops,
    predecessors: HashMap<Block, Vec<Block>>,
    /// By their position in `loops.order`.
    nodes: HashMap<Block, NodeIndex>,
    dominators: Dominators<NodeIndex>,
    /// The blocks under a test such as `threadIdx.x == 0`, with that x.
    only_for: HashMap<Block, i64>,
}

impl Places {
    pub fn new(function: Value) -> Self {
        let (loops, mut graph) = (Loops::new(function), DiGraph::<(), ()>::new());
        let nodes: HashMap<Block, NodeIndex> =
            loops.order.iter().map(|&block| (block, graph.add_node(()))).collect();
        for block in &loops.order {
            block.successors().iter().for_each(|next| _ = graph.add_edge(nodes[block], nodes[next], ()));
        }
        let dominators = dominators::simple_fast(&graph, nodes[&function.entry_block()]);
        let has_rows = Marker::all_in(function)
            .any(|(_, marker)| matches!(marker, Marker::Query { query: Query::LocalId, dimension: 1.. }));
        let mut only_for = HashMap::new();
        for &block in loops.order.iter().filter(|_| !has_rows) {
            let parent = dominators.immediate_dominator(nodes[&block]).map(|node| loops.order[node.index()]);
            let inherited = parent.and_then(|parent| only_for.get(&parent).copied());
            only_for.extend(inherited.or_else(|| only_x_that_enters(block)).map(|x| (block, x)));
        }
        Self { has_rows, predecessors: predecessors(&loops.order), loops, nodes, dominators, only_for }
    }

    pub fn loops(&self) -> &[Loop] {
        &self.loops.loops
    }

    /// From the outermost in.
    pub fn loops_around(&self, block: Block) -> impl Iterator<Item = &Loop> {
        self.loops().iter().filter(move |each| each.body.contains(&block))
    }

    fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.predecessors.get(&block).into_iter().flatten().copied()
    }

    /// The blocks outside a loop that lead to its header.
    pub fn entries(&self, looped: &Loop) -> impl Iterator<Item = Block> {
        self.predecessors(looped.header).filter(|from| !looped.body.contains(from))
    }

    /// Where lanes go that leave a loop around the block.
    fn exits_around(&self, block: Block) -> impl Iterator<Item = Block> {
        self.loops_around(block).flat_map(|each| {
            each.body.iter().flat_map(|inside| inside.successors()).filter(|next| !each.body.contains(next))
        })
    }

    /// Whether every way to the second block leads through the first.
    pub fn dominates(&self, first: Block, second: Block) -> bool {
        let mut above = self.dominators.dominators(self.nodes[&second]).into_iter().flatten();
        above.any(|node| node == self.nodes[&first])
    }

    /// Whether one and the same work-item of a group runs both blocks, and no other does.
    pub fn one_item_runs(&self, [first, second]: [Block; 2]) -> bool {
        self.only_for.get(&first).is_some_and(|x| self.only_for.get(&second) == Some(x))
    }

    /// Whether each lane of a kernel runs the block exactly once.
    pub fn every_lane_runs(&self, block: Block) -> bool {
        let without = reach(vec![block.function().entry_block()], |each| each == block);
        block.function().is_kernel()
            && self.loops_around(block).next().is_none()
            && without.iter().all(|each| *each == block || !each.terminator().is_op(Opcode::LLVMRet))
    }

    /// The blocks at which the lanes that ran this one may be joined by lanes that did not, or that ran it
    /// another number of times.
    pub fn joins_after(&self, block: Block) -> HashSet<Block> {
        let mut joins: HashSet<Block> = self.exits_around(block).collect();
        let mut pending: Vec<Block> = joins.iter().copied().chain([block]).collect();
        while let Some(top) = pending.pop() {
            let is_beyond = |each: Block| each == top || !self.dominates(top, each);
            let frontier = reach(top.successors(), is_beyond).into_iter().filter(|&each| is_beyond(each));
            pending.extend(frontier.filter(|&each| joins.insert(each)));
        }
        joins
    }

    /// The first block of each way that passes this block by, or leaves a loop around it. Branches before a barrier
    /// do not count, since lanes are together again there.
    pub fn ways_round(&self, block: Block, has_barrier: impl Fn(Block) -> bool) -> HashSet<Block> {
        let enclosing: Vec<&Loop> = self.loops_around(block).collect();
        let is_next_iteration = |from: Block, to: Block| {
            enclosing.iter().any(|each| each.header == to && each.body.contains(&from))
        };
        let leading_here = |stops: &dyn Fn(Block) -> bool| {
            let (mut found, mut pending) = (HashSet::from([block]), vec![block]);
            while let Some(to) = pending.pop() {
                let earlier =
                    self.predecessors(to).filter(|&from| !stops(to) && !is_next_iteration(from, to));
                pending.extend(earlier.filter(|&from| found.insert(from)));
            }
            found
        };
        let (on_the_way, since_barrier) = (leading_here(&|_| false), leading_here(&has_barrier));
        let sides = since_barrier.iter().filter(|&&each| each != block).flat_map(|each| each.successors());
        sides.filter(|side| !on_the_way.contains(side)).chain(self.exits_around(block)).collect()
    }
}

/// If the only way into the block is that the work-item's x equals a constant, that constant.
fn only_x_that_enters(block: Block) -> Option<i64> {
    let branch = block.only_way_in().filter(|branch| branch.is_op(Opcode::LLVMBr))?;
    let test =
        branch.condition().filter(|test| test.is_op(Opcode::LLVMICmp) && is_local_x(test.operand(0)))?;
    let side = match test.int_test() {
        IntTest::LLVMIntEQ => 0,
        IntTest::LLVMIntNE => 1,
        _ => return None,
    };
    test.operand(1).as_int().filter(|_| branch.block().successors()[side] == block)
}
