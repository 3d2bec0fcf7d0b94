//! Whether a group's work-items go through its meeting points in step, and which values they then
//! have in common. Where in doubt, a value varies.

use std::collections::{HashMap, HashSet};

use petgraph::algo::dominators;
use petgraph::graph::{DiGraph, NodeIndex};

use super::flow::{is_pure, predecessors, reach, reverse_post_order};
use super::pointers::Written;
use super::recomputable::Recomputable;
use super::whole_waves::is_common_to_wave;
use crate::form::Marker;
use crate::ir::{Block, Opcode, Value};

pub struct Uniformity {
    varying: HashSet<Value>,
    /// Whether some work-items may end while others still have a meeting ahead.
    pub some_leave_early: bool,
}

impl Uniformity {
    /// `None` unless all the work-items that go on arrive at the same meeting next. Each meeting is a
    /// block that holds only its call.
    pub fn new(function: Value, meetings: &HashSet<Block>) -> Option<Self> {
        Self::among(function, meetings, |_| false)
    }

    /// The same for the lanes of each wave, if the group's rows are whole waves.
    pub fn of_waves(function: Value, meetings: &HashSet<Block>) -> Option<Self> {
        Self::among(function, meetings, is_common_to_wave)
    }

    fn among(function: Value, meetings: &HashSet<Block>, is_shared: fn(Value) -> bool) -> Option<Self> {
        let flow = Flow::new(function, meetings);
        let instructions = function.instructions();
        let written = Written::by(&instructions);
        let mut pending: Vec<Value> =
            instructions.into_iter().filter(|&each| varies_by_itself(each, &written)).collect();
        let (mut varying, mut parted) = (HashSet::new(), HashSet::new());
        while let Some(value) = pending.pop() {
            if is_shared(value) || !varying.insert(value) {
                continue;
            }
            let is_common = |user: &Value| matches!(Marker::of(*user), Some(Marker::Barrier { .. }));
            pending.extend(value.users().into_iter().filter(|user| !is_common(user)));
            if value.condition().is_none() || !flow.ahead.contains(&value.block()) {
                continue;
            }
            let fork = value.block();
            parted.insert(fork);
            if flow.next(fork).len() > 1 {
                let join = flow.join_of(fork)?;
                pending.extend(join.phis());
                let between = reach(flow.next(fork), |block| block == join || !flow.ahead.contains(&block));
                for block in between.into_iter().filter(|block| *block != join && flow.ahead.contains(block))
                {
                    pending.extend(
                        block
                            .instructions()
                            .into_iter()
                            .filter(|&each| !Recomputable::is_group_uniform(each)),
                    );
                    parted.insert(block);
                }
            }
        }
        let can_leave = |block: &Block| {
            block.successors().iter().any(|next| !flow.ahead.contains(next) && !next.is_never_reached())
        };
        Some(Self { varying, some_leave_early: parted.iter().any(can_leave) })
    }

    /// For a value that lives across a meeting.
    pub fn varies(&self, value: Value) -> bool {
        self.varying.contains(&value)
    }
}

/// The control flow that leads to meetings, and ends at them.
struct Flow {
    /// The blocks from which a meeting can be reached.
    ahead: HashSet<Block>,
    joins: HashMap<Block, Block>,
}

impl Flow {
    fn new(function: Value, meetings: &HashSet<Block>) -> Self {
        let before = predecessors(&reverse_post_order(function));
        let mut backwards = DiGraph::<Option<Block>, ()>::new();
        let end = backwards.add_node(None);
        let mut nodes: HashMap<Block, NodeIndex> = HashMap::new();
        let mut pending: Vec<(NodeIndex, Block)> = meetings.iter().map(|&meeting| (end, meeting)).collect();
        while let Some((next, block)) = pending.pop() {
            let node = *nodes.entry(block).or_insert_with(|| {
                let node = backwards.add_node(Some(block));
                let earlier = before.get(&block).into_iter().flatten();
                pending.extend(earlier.filter(|each| !meetings.contains(each)).map(|&each| (node, each)));
                node
            });
            backwards.add_edge(next, node, ());
        }
        let tree = dominators::simple_fast(&backwards, end);
        let join = |(&block, &node)| Some((block, backwards[tree.immediate_dominator(node)?]?));
        Self { joins: nodes.iter().filter_map(join).collect(), ahead: nodes.into_keys().collect() }
    }

    fn next(&self, block: Block) -> Vec<Block> {
        block.successors().into_iter().filter(|next| self.ahead.contains(next)).collect()
    }

    /// Where all the ways from a block to a meeting come together, at that meeting at the latest.
    fn join_of(&self, fork: Block) -> Option<Block> {
        self.joins.get(&fork).copied()
    }
}

fn varies_by_itself(instruction: Value, written: &Written) -> bool {
    match instruction.opcode() {
        Some(Opcode::LLVMAlloca) => true,
        Some(Opcode::LLVMLoad) => {
            let is_steady = !instruction.is_volatile() && written.leaves_unwritten(instruction.operand(0));
            !is_steady && Recomputable::of(instruction).is_none()
        }
        Some(Opcode::LLVMCall) => match Marker::of(instruction) {
            Some(Marker::Query { .. }) => !Recomputable::is_group_uniform(instruction),
            Some(Marker::Barrier { .. }) => false,
            _ => !is_pure(instruction),
        },
        _ => false,
    }
}
