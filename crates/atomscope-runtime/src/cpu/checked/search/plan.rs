//! Which policies a batch is tried under, and how much work that may cost.

use crate::Schedule;
use crate::cpu::checked::batch::Batch;
use crate::cpu::checked::scheduler::random::Random;
use crate::cpu::checked::scheduler::{Pace, Policy, Reads};

/// The work that trials of a kernel's first launch may cost, if its groups can follow a protocol and if not.
/// Its Nth launch gets an Nth of that, so that a loop of small launches is not slowed down many times over.
const PROTOCOL_ALLOWANCE: u64 = 1 << 20;
const LOCAL_ALLOWANCE: u64 = 1 << 16;
/// A work-item costs about this much, with its accesses, in the simplest kernels that have steps.
const WORK_PER_ITEM: u64 = 4;
/// A run may hold work-items once for each so much of the allowance, or so often for each work-item of a group
/// if that is more, and at least so many times.
const WORK_PER_HOLD: u64 = 32;
const HOLDS_PER_GROUP_ITEM: u64 = 18;
const FEWEST_HOLDS: u64 = 1 << 8;
/// With the preview, that makes 64.
const MOST_TRIALS: usize = 63;
/// The preview may cost this part of the allowance.
const PREVIEWS_PER_ALLOWANCE: u64 = 8;

pub struct Plan {
    /// For the kept run, unless a trial gives reason for another.
    pub usual: Policy,
    /// So many of the trials are run whatever they cost.
    pub required: usize,
    pub allowance: u64,
    /// A guess at what a trial costs, before any has run.
    pub least_work: u64,
    /// A run in the user's order that comes before the trials, and what it may cost. With it, the report of a fault
    /// that every schedule shows names the first work-items, not the last.
    pub preview: Option<(Policy, u64)>,
}

impl Plan {
    /// `launches` counts this one and the earlier ones of its kernel.
    pub fn new(batch: &Batch, order: Schedule, launches: u64) -> Self {
        let allowance = if batch.has_protocol() { PROTOCOL_ALLOWANCE } else { LOCAL_ALLOWANCE } / launches;
        let group_items =
            batch.states().map(|state| u64::from(state.dispatch.group_items)).max().unwrap_or(0);
        let holds =
            (allowance / WORK_PER_HOLD).max(HOLDS_PER_GROUP_ITEM * group_items / launches).max(FEWEST_HOLDS);
        // Each launch of a kernel makes other random choices, so that a loop of them tries ever more.
        let seed = Random::new(order.seed()).next().wrapping_add(launches << 32);
        let reads = if batch.has_loads() { Reads::Stale } else { Reads::Latest };
        let (least_work, preview_work) =
            (batch.items().saturating_mul(WORK_PER_ITEM), allowance / PREVIEWS_PER_ALLOWANCE);
        Self {
            usual: Policy { order, pace: Pace::Abreast, reads, seed, holds },
            // The kept run takes locks in the user's order, but only within each launch.
            required: if batch.has_protocol() { batch.launches.len().min(2) } else { 0 },
            allowance,
            least_work,
            preview: (launches == 1 && least_work <= preview_work)
                .then(|| (Policy::serial(order), preview_work)),
        }
    }

    /// The likeliest to find something come first. Those with stale reads come after their like without, so
    /// that a fault which needs none is not put down to one.
    pub fn trials(&self) -> impl Iterator<Item = Policy> {
        let (own, seed) = (self.usual.order, self.usual.seed);
        let has_loads = self.usual.reads != Reads::Latest;
        let opposite = if own == Schedule::Reverse { Schedule::Forward } else { Schedule::Reverse };
        let policy = move |order, pace, reads| Policy { order, pace, reads, ..self.usual.clone() };
        let in_turn = move |reads| {
            [(opposite, Pace::Serial), (own, Pace::Serial), (own, Pace::Abreast), (opposite, Pace::Abreast)]
                .map(|(order, pace)| policy(order, pace, reads))
        };
        let random = move |number: u64| {
            let reads = if has_loads && number % 4 != 0 { Reads::Random } else { Reads::Latest };
            let seed = seed.wrapping_add(1 + number);
            Policy { seed, ..policy(Schedule::Shuffled(seed), Pace::Random, reads) }
        };
        let stale = has_loads.then(|| in_turn(Reads::Stale)).into_iter().flatten();
        in_turn(Reads::Latest).into_iter().chain(stale).chain((0..).map(random)).take(MOST_TRIALS)
    }
}
