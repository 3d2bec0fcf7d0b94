//! Where a work-item gives way in a loop, and in which order unmasked wave calls go.

use std::collections::HashMap;

use atomscope_image::abi::Wait;
use atomscope_image::{Site, SiteKind, WaveOp};

use super::context;
use crate::analysis::calls::is_indirect_call;
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::waits::{forces_rereading, is_poll, probes, terminates_in_isolation};
use crate::form::{Marker, WaveCall};
use crate::ir::{Block, Builder, Opcode, Type, Value};
use crate::normalise::is_library;
use crate::sites::Sites;

/// Checked code gives way after this many iterations, in case a plain read is what it spins on.
const ITERATIONS_BEFORE_PREEMPTION: u32 = 1024;

/// A loop that polls another cell each time is mostly a search, which soon ends by itself.
const PROBES_BEFORE_WAITING: u32 = 32;

/// A called function's wave calls go before its caller's.
const KERNEL_RANK: u64 = 1 << 32;

struct BackEdge {
    terminator: Value,
    /// The value of a two-way branch's condition that takes the edge.
    taken_if: Option<bool>,
    /// Why the work-item gives way, and after how many iterations.
    wait: Option<(Wait, u32)>,
    /// Where lanes meet before the next iteration, if any of these sites is unmasked.
    rank: u64,
    wave_sites: Vec<u32>,
}

/// Made before any pass changes the function's blocks.
pub struct Plan {
    function: Value,
    edges: Vec<BackEdge>,
    ranks: HashMap<u32, u64>,
}

pub fn polls(function: Value) -> bool {
    function.instructions().into_iter().any(is_poll)
}

fn calls_program_code(instruction: Value) -> bool {
    is_indirect_call(instruction)
        || instruction
            .callee()
            .is_some_and(|callee| callee.is_function() && !callee.is_declaration() && !is_library(callee))
}

fn wave_site(instruction: Value) -> Option<u32> {
    match Marker::of(instruction)? {
        Marker::Wave(WaveCall { site, .. }) => Some(site),
        _ => None,
    }
}

impl Plan {
    pub fn never(function: Value) -> Self {
        Self { function, edges: Vec::new(), ranks: HashMap::new() }
    }

    pub fn new(function: Value, checked: bool, callees_poll: bool, sites: &[Site]) -> Self {
        let Loops { loops, order } = Loops::new(function);
        let mut next_rank = if function.is_kernel() { KERNEL_RANK } else { 0 }..;
        let (mut ranks, mut loop_ranks) = (HashMap::new(), vec![0; loops.len()]);
        for block in order {
            ranks.extend(block.instructions().into_iter().filter_map(wave_site).zip(&mut next_rank));
            // Each loop keeps the rank that follows its last block; inner loops end first.
            let enclosing = (0..loops.len()).rev().filter(|&index| loops[index].body.contains(&block));
            enclosing.zip(&mut next_rank).for_each(|(index, rank)| loop_ranks[index] = rank);
        }

        let may_wait =
            |each: Value| is_poll(each) || forces_rereading(each) || callees_poll && calls_program_code(each);
        let wait_in = |each: &Loop| match each {
            // Under `check`, a weak compare-exchange fails spuriously, and schedules matter.
            _ if each.is_counted() || !checked && terminates_in_isolation(each, sites) => None,
            _ if !checked && probes(each) => Some((Wait::Poll, PROBES_BEFORE_WAITING)),
            _ if each.instructions().any(may_wait) => Some((Wait::Poll, 1)),
            _ => (checked && function.is_kernel()).then_some((Wait::Preempted, ITERATIONS_BEFORE_PREEMPTION)),
        };
        let mut edges = Vec::new();
        for (each, rank) in loops.iter().zip(loop_ranks).rev() {
            // A lane can get an iteration ahead only by making fewer calls than another.
            let is_inner = |other: &&Loop| other.header != each.header && each.body.contains(&other.header);
            let may_vary = |block: Block| {
                !each.always_runs(block)
                    || loops.iter().filter(is_inner).any(|inner| inner.body.contains(&block))
            };
            let varying_site = |call: Value| wave_site(call).filter(|_| may_vary(call.block()));
            let (wait, wave_sites) =
                (wait_in(each), each.instructions().filter_map(varying_site).collect::<Vec<_>>());
            for latch in &each.latches {
                let (terminator, sides) = (latch.terminator(), latch.successors());
                let is_two_way = terminator.is_op(Opcode::LLVMBr) && sides.len() == 2 && sides[0] != sides[1];
                let taken_if = is_two_way.then(|| sides[0] == each.header);
                edges.push(BackEdge { terminator, taken_if, wait, rank, wave_sites: wave_sites.clone() });
            }
        }
        Self { function, edges, ranks }
    }

    pub fn rank_of(&self, wave_site: u32) -> u64 {
        self.ranks.get(&wave_site).copied().unwrap_or_default()
    }

    pub fn insert(&self, sites: &mut Sites) {
        let mut countdown = None;
        for edge in &self.edges {
            let is_unmasked =
                |&site: &u32| matches!(sites.sites[site as usize].kind, SiteKind::Wave { masked: false, .. });
            let reconverges = edge.wave_sites.iter().any(is_unmasked);
            if edge.wait.is_none() && !reconverges {
                continue;
            }
            let mut give_way = |builder: &Builder| {
                if let Some((wait, period)) = edge.wait {
                    let site = sites.add(edge.terminator, SiteKind::Loop);
                    if period == 1 {
                        context::wait(builder, wait, site);
                    } else {
                        let countdown =
                            *countdown.get_or_insert_with(|| new_countdown(self.function, period));
                        wait_periodically(builder, countdown, period, (wait, site));
                    }
                }
                if reconverges {
                    let site =
                        sites.add(edge.terminator, SiteKind::Wave { op: WaveOp::Reconverge, masked: false });
                    context::exchange(
                        builder,
                        Wait::Wave,
                        site,
                        Value::u64(edge.rank),
                        Value::u64(0),
                        Value::u32(0),
                    );
                }
            };
            let builder = Builder::before(edge.terminator);
            match edge.taken_if.zip(edge.terminator.condition()) {
                Some((taken_if, condition)) => {
                    builder.when(builder.equal(condition, Value::bool(taken_if)), give_way)
                }
                None => give_way(&builder),
            }
        }
    }
}

fn new_countdown(function: Value, period: u32) -> Value {
    let builder = Builder::at_entry(function);
    let slot = builder.slot(Type::int(32));
    builder.store(Value::u32(period), slot);
    slot
}

fn wait_periodically(builder: &Builder, countdown: Value, period: u32, (wait, site): (Wait, u32)) {
    let left = builder.sub(builder.load(Type::int(32), countdown), Value::u32(1));
    builder.store(left, countdown);
    builder.when(builder.equal(left, Value::u32(0)), |builder| {
        context::wait(builder, wait, site);
        builder.store(Value::u32(period), countdown);
    });
}
