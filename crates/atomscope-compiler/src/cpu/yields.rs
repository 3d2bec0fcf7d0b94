//! Where a work-item gives way in a loop, and in which order unmasked wave calls go.

use std::collections::HashMap;
use std::mem::offset_of;

use atomscope_atomics::Target;
use atomscope_image::abi::{Item, Wait};
use atomscope_image::{Site, SiteKind, WaveOp};

use super::context;
use crate::analysis::calls::calls_program_code;
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::waits::{forces_rereading, is_poll, only_retries, probes, terminates_in_isolation};
use crate::form::{Marker, WaveCall};
use crate::ir::{Block, Builder, Opcode, Type, Value};
use crate::lockstep::own_wave_may_end;
use crate::sites::Sites;

/// Checked code gives way after this many iterations, in case a plain read is what it spins on.
const ITERATIONS_BEFORE_PREEMPTION: u32 = 1024;

/// A loop that polls another cell each time is mostly a search, which soon ends by itself.
const PROBES_BEFORE_WAITING: u32 = 32;

/// In checked code, such a loop or one that retries a compare-exchange would be resumed at once at first.
const CHECKED_TRIES_BEFORE_WAITING: u32 = 4;

/// A called function's wave calls go before its caller's.
const KERNEL_RANK: u64 = 1 << 31;

const RECONVERGENCE: SiteKind = SiteKind::Wave { op: WaveOp::Reconverge, masked: false };

struct Jump {
    terminator: Value,
    /// The value of a two-way branch's condition that takes the edge.
    taken_if: Option<bool>,
}

impl Jump {
    fn new(from: Block, to: Block) -> Self {
        let (terminator, sides) = (from.terminator(), from.successors());
        let is_two_way = terminator.is_op(Opcode::LLVMBr) && sides.len() == 2 && sides[0] != sides[1];
        Self { terminator, taken_if: is_two_way.then(|| sides[0] == to) }
    }

    fn precede_with(&self, code: impl FnOnce(&Builder)) {
        let builder = Builder::before(self.terminator);
        match self.taken_if.zip(self.terminator.condition()) {
            Some((taken_if, condition)) => {
                builder.when(builder.equal(condition, Value::bool(taken_if)), code)
            }
            None => code(&builder),
        }
    }
}

struct BackEdge {
    jump: Jump,
    /// Why the work-item gives way, and after how many iterations.
    wait: Option<(Wait, u32)>,
    /// Where lanes meet before the next iteration, if any of these sites is unmasked.
    rank: u64,
    wave_sites: Vec<u32>,
    /// On a lockstep target, what [`Wait::Poll`] tells the scheduler.
    poll_mask: Option<u64>,
}

/// The places of a function's wave calls, and of its loops' ends, in the order of its code. Each half of a rank
/// is for one order of the blocks.
#[derive(Default)]
struct Ranks {
    /// By site.
    calls: HashMap<u32, u64>,
    /// By header.
    loop_ends: HashMap<Block, u64>,
}

impl Ranks {
    fn add(&mut self, function: Value, Loops { loops, order }: &Loops, shift: u32) {
        let first = if function.is_kernel() { KERNEL_RANK } else { 1 };
        let (mut next_rank, mut loop_ends) = ((first..).map(|rank| rank << shift), HashMap::new());
        for block in order {
            for (site, rank) in block.instructions().into_iter().filter_map(wave_site).zip(&mut next_rank) {
                *self.calls.entry(site).or_default() |= rank;
            }
            // Each loop keeps the rank that follows its last block; inner loops end first.
            let enclosing = loops.iter().rev().filter(|each| each.body.contains(block));
            loop_ends.extend(enclosing.map(|each| each.header).zip(&mut next_rank));
        }
        loop_ends.into_iter().for_each(|(header, rank)| *self.loop_ends.entry(header).or_default() |= rank);
    }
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

fn wave_site(instruction: Value) -> Option<u32> {
    match Marker::of(instruction)? {
        Marker::Wave(WaveCall { site, .. }) => Some(site),
        _ => None,
    }
}

fn is_unmasked(site: u32, sites: &Sites) -> bool {
    matches!(sites.sites[site as usize].kind, SiteKind::Wave { masked: false, .. })
}

/// The wave calls that a lane may make more or less than once in an iteration. It can get an iteration ahead only by
/// making fewer calls than another.
fn varying_sites(looped: &Loop, all: &[Loop]) -> Vec<u32> {
    let is_inner = |other: &&Loop| other.header != looped.header && looped.body.contains(&other.header);
    let may_vary = |block: Block| {
        !looped.always_runs(block) || all.iter().filter(is_inner).any(|inner| inner.body.contains(&block))
    };
    looped.instructions().filter_map(|call| wave_site(call).filter(|_| may_vary(call.block()))).collect()
}

/// For a kernel that is to become a sweep, and so never gives way. Puts what its [`Plan`] would say into wave calls:
/// each unmasked one gets its rank as its mask, and further ones bring lanes together at the ends of iterations.
pub fn spell_out_ranks(kernel: Value, sites: &mut Sites) {
    let (as_written, mut ranks) = (Loops::new(kernel), Ranks::default());
    ranks.add(kernel, &as_written, 0);
    for (call, marker) in Marker::all_in(kernel) {
        match marker {
            Marker::Wave(wave) if is_unmasked(wave.site, sites) => {
                let mask = Value::u64(ranks.calls.get(&wave.site).copied().unwrap_or_default());
                call.replace_with(Marker::Wave(WaveCall { mask, ..wave }).emit(&Builder::before(call)));
            }
            _ => {}
        }
    }
    let mut ends = Vec::new();
    for each in as_written.loops.iter().rev() {
        if varying_sites(each, &as_written.loops).into_iter().any(|site| is_unmasked(site, sites)) {
            let rank = ranks.loop_ends[&each.header];
            ends.extend(each.latches.iter().map(|&latch| (Jump::new(latch, each.header), rank)));
        }
    }
    for (jump, rank) in ends {
        let site = sites.add(jump.terminator, RECONVERGENCE);
        let call = WaveCall { site, mask: Value::u64(rank), value: Value::u64(0), lane: Value::u32(0) };
        jump.precede_with(|builder| _ = Marker::Wave(call).emit(builder));
    }
}

impl Plan {
    pub fn never(function: Value) -> Self {
        Self { function, edges: Vec::new(), ranks: HashMap::new() }
    }

    pub fn new(function: Value, target: Target, checked: bool, callees_poll: bool, sites: &[Site]) -> Self {
        let (as_written, in_lockstep) = (Loops::new(function), target.spec().runs_lanes_in_lockstep);
        let mut ranks = Ranks::default();
        ranks.add(function, &as_written, 0);
        // Which side of a branch a lockstep wave runs first is its compiler's choice, so the scheduler may try both.
        ranks.add(
            function,
            in_lockstep.then(|| Loops::mirrored(function)).as_ref().unwrap_or(&as_written),
            32,
        );
        let loops = &as_written.loops;

        let may_wait =
            |each: Value| is_poll(each) || forces_rereading(each) || callees_poll && calls_program_code(each);
        let wait_in = |each: &Loop| match each {
            // Under `check`, a weak compare-exchange fails spuriously, and schedules matter.
            _ if each.is_counted() || !checked && terminates_in_isolation(each, sites) => None,
            _ if !checked && probes(each) => Some((Wait::Poll, PROBES_BEFORE_WAITING)),
            _ if each.instructions().any(may_wait) => {
                // A look-back also goes from cell to cell, but waits at each in an inner loop.
                let is_innermost = as_written.innermost().any(|inner| inner.header == each.header);
                let soon_ends = checked && is_innermost && (only_retries(each, sites) || probes(each));
                Some((Wait::Poll, if soon_ends { CHECKED_TRIES_BEFORE_WAITING } else { 1 }))
            }
            _ => (checked && function.is_kernel()).then_some((Wait::Preempted, ITERATIONS_BEFORE_PREEMPTION)),
        };
        let mut edges = Vec::new();
        for each in loops.iter().rev() {
            let (wait, wave_sites) = (wait_in(each), varying_sites(each, loops));
            let rank = ranks.loop_ends.get(&each.header).copied().unwrap_or_default();
            let poll_mask = (in_lockstep && matches!(wait, Some((Wait::Poll, _))))
                .then(|| if own_wave_may_end(each) { rank } else { 0 });
            for latch in &each.latches {
                edges.push(BackEdge {
                    jump: Jump::new(*latch, each.header),
                    wait,
                    rank,
                    wave_sites: wave_sites.clone(),
                    poll_mask,
                });
            }
        }
        Self { function, edges, ranks: ranks.calls }
    }

    pub fn rank_of(&self, wave_site: u32) -> u64 {
        self.ranks.get(&wave_site).copied().unwrap_or_default()
    }

    pub fn insert(&self, sites: &mut Sites) {
        let mut countdowns = HashMap::new();
        for edge in &self.edges {
            let reconverges = edge.wave_sites.iter().any(|&site| is_unmasked(site, sites));
            if edge.wait.is_none() && !reconverges {
                continue;
            }
            edge.jump.precede_with(|builder| {
                if let Some((wait, period)) = edge.wait {
                    let site = sites.add(edge.jump.terminator, SiteKind::Loop);
                    if let Some(mask) = edge.poll_mask {
                        context::set_item_field(builder, offset_of!(Item, mask), Value::u64(mask));
                    }
                    if period == 1 {
                        context::wait(builder, wait, site);
                    } else {
                        let countdown =
                            *countdowns.entry(period).or_insert_with(|| new_countdown(self.function, period));
                        wait_periodically(builder, countdown, period, (wait, site));
                    }
                }
                if reconverges {
                    let site = sites.add(edge.jump.terminator, RECONVERGENCE);
                    context::exchange(
                        builder,
                        Wait::Wave,
                        site,
                        Value::u64(edge.rank),
                        Value::u64(0),
                        Value::u32(0),
                    );
                }
            });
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
