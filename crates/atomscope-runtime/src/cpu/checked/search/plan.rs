//! Which policies a batch is tried under, and how much work that may cost.

use crate::Schedule;
use crate::cpu::checked::batch::Batch;
use crate::cpu::checked::scheduler::random::Random;
use crate::cpu::checked::scheduler::{Delayed, Pace, Policy, Reads};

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
const RANDOM_TRIALS: u64 = 56;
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
            usual: Policy { order, pace: Pace::Abreast, reads, delayed: Delayed::InLaterGroups, seed, holds },
            // The kept run takes locks in the user's order, but only within each launch.
            required: if batch.has_protocol() { batch.launches.len().min(2) } else { 0 },
            allowance,
            least_work,
            preview: (launches == 1 && least_work <= preview_work)
                .then(|| (Policy::serial(order), preview_work)),
        }
    }

    fn policy(&self, order: Schedule, pace: Pace, reads: Reads) -> Policy {
        Policy { order, pace, reads, delayed: Delayed::Nowhere, ..self.usual.clone() }
    }

    fn opposite_order(&self) -> Schedule {
        if self.usual.order == Schedule::Reverse { Schedule::Forward } else { Schedule::Reverse }
    }

    /// The likeliest to find something come first. Those with stale reads come after their like without, so
    /// that a fault which needs none is not put down to one.
    pub fn first_trials(&self) -> impl Iterator<Item = Policy> {
        let (own, opposite) = (self.usual.order, self.opposite_order());
        let in_turn = move |reads| {
            [(opposite, Pace::Serial), (own, Pace::Serial), (own, Pace::Abreast), (opposite, Pace::Abreast)]
                .map(|(order, pace)| self.policy(order, pace, reads))
        };
        let stale = (self.usual.reads != Reads::Latest).then(|| in_turn(Reads::Stale));
        let delayed = Policy { delayed: Delayed::AtEachSite, ..self.usual.clone() };
        in_turn(Reads::Latest).into_iter().chain(stale.into_iter().flatten()).chain([delayed])
    }

    /// Each of these is tried with a delay at one site after another.
    pub fn trials_to_delay(&self) -> Vec<Policy> {
        let own = self.usual.order;
        let mut policies = vec![
            self.policy(own, Pace::Abreast, Reads::Latest),
            self.policy(own, Pace::Serial, Reads::Latest),
            self.policy(self.opposite_order(), Pace::Serial, Reads::Latest),
        ];
        policies.extend(
            (self.usual.reads != Reads::Latest).then(|| self.policy(own, Pace::Serial, Reads::Stale)),
        );
        policies
    }

    pub fn random_trials(&self) -> impl Iterator<Item = Policy> {
        (0..RANDOM_TRIALS).map(|number| {
            let is_stale = self.usual.reads != Reads::Latest && number % 4 != 0;
            let (seed, reads) = (
                self.usual.seed.wrapping_add(1 + number),
                if is_stale { Reads::Random } else { Reads::Latest },
            );
            Policy { seed, ..self.policy(Schedule::Shuffled(seed), Pace::Random, reads) }
        })
    }
}
