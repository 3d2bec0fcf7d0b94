//! Every choice that a checked run makes where a chip could have chosen otherwise.
//!
//! | Choice | Method |
//! |---|---|
//! | which cluster starts next, and the order of its groups | [`LaunchSchedule::next_cluster`], [`Scheduler::order_in_cluster`] |
//! | the order of a group's waves and lanes | [`Scheduler::begin_group`] |
//! | how many groups are live at once | [`Scheduler::window`], [`LaunchSchedule::relieve_stall`] |
//! | whether a work-item is held before a step, and for how long | [`Scheduler::holds`], [`Scheduler::due`] |
//! | which value a load reads | [`Scheduler::age_of_read`] |
//! | whether a weak compare-exchange fails spuriously | [`Scheduler::fails_spuriously`] |
//!
//! A choice depends only on the [`Policy`] and on what the program has done, never on time, so a run repeats.

mod changes;
mod contention;
mod delays;
pub mod exhaustive;
mod pacing;
mod policy;
pub mod random;
mod staleness;
mod stall;
mod start_order;

use atomscope_image::abi::Step;

pub use changes::Changes;
pub use delays::Delayed;
pub use policy::{Pace, Policy, Reads};
pub use stall::{LaunchSchedule, Round};

use crate::cpu::group::Order;
use crate::{Address, Schedule};
use delays::Delays;
use exhaustive::Exhaustive;
use pacing::{ItemPace, Pacer};
use random::Random;
use staleness::Staleness;
use start_order::StartOrder;

/// One weak compare-exchange in this many fails although it could succeed.
const SPURIOUS_FAILURE_ODDS: u64 = 4;

/// While work-items are held, groups start until so many work-items run side by side, within these numbers of
/// groups. They are fewer if the policy's holds would not last them eight steps each.
const WINDOW_ITEMS: u64 = 1 << 10;
const WINDOW_GROUPS: (u64, u64) = (3, 32);

/// Numbers the groups of all launches as they start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupSerial(u64);

/// A live work-item.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Who {
    pub group: GroupSerial,
    pub item: u32,
}

/// A step that a work-item is about to take.
#[derive(Clone, Copy)]
pub struct StepAhead {
    pub who: Who,
    pub site: u32,
    pub address: Address,
    /// Those of [`Step`].
    pub bits: u32,
    /// See [`Pacer::admits_group`].
    pub is_admitted: bool,
}

/// A live group's part of the scheduler's state.
#[derive(Default)]
pub struct GroupPace {
    pub serial: GroupSerial,
    pub is_admitted: bool,
    /// By work-item, with whether it has made an atomic. It grows as they take their first steps.
    items: Vec<(ItemPace, bool)>,
}

impl GroupPace {
    fn item(&mut self, item: u32) -> &mut (ItemPace, bool) {
        if item as usize >= self.items.len() {
            self.items.resize(item as usize + 1, Default::default());
        }
        &mut self.items[item as usize]
    }

    /// Returns whether it is the work-item's first.
    pub fn note_atomic(&mut self, item: u32) -> bool {
        !std::mem::replace(&mut self.item(item).1, true)
    }
}

/// Some groups of a launch, in the order in which they start.
#[derive(Clone)]
pub struct ComingGroups {
    pub count: u64,
    groups: StartOrder,
    order: Schedule,
    random: Random,
}

impl ComingGroups {
    /// A group's flat index in its launch, and the order of its work-items.
    #[inline]
    pub fn get(&self, place: u64) -> (u64, Order) {
        let mut random = self.random.clone();
        random.skip(place);
        (self.groups.ahead(place), order_of_items(self.order, &mut random))
    }
}

/// A shuffle draws one number.
#[inline]
fn order_of_items(schedule: Schedule, random: &mut Random) -> Order {
    match schedule {
        Schedule::Forward => Order::default(),
        Schedule::Reverse => Order { reversed: true, ..Order::default() },
        Schedule::Shuffled(_) => {
            let [reversed, wave, lane, ..] = random.below(1 << 24).to_le_bytes().map(u32::from);
            Order { reversed: reversed % 2 == 1, first_wave: wave, first_lane: lane % 64 }
        }
    }
}

pub struct Scheduler {
    /// The user's. Launches that cannot depend on timing follow it, whatever the policy.
    pub schedule: Schedule,
    /// That of the latest batch.
    policy: Policy,
    random: Random,
    /// What has been written so far. It tells work-items that wait from those that work.
    pub changes: Changes,
    groups_started: u64,
    /// Whether this run only finds out which cells are contended.
    is_surveying: bool,
    pacer: Pacer,
    pub delays: Delays,
    staleness: Staleness,
    pub exhaustive: Option<Exhaustive>,
}

impl Scheduler {
    pub fn new(schedule: Schedule) -> Self {
        Self {
            schedule,
            policy: Policy::serial(schedule),
            random: Random::new(schedule.seed()),
            changes: Changes::default(),
            groups_started: 0,
            is_surveying: false,
            pacer: Pacer::default(),
            delays: Delays::default(),
            staleness: Staleness::default(),
            exhaustive: None,
        }
    }

    /// Before a batch's first run. If that is serial, it shows which cells are contended.
    pub fn begin_batch(&mut self) {
        (self.pacer, self.is_surveying) = (Pacer::default(), true);
    }

    /// Nobody may be held. `room` is how many of the batch's groups fit at once.
    pub fn begin_run(&mut self, policy: Policy, room: u64) {
        self.is_surveying &= policy.pace == Pace::Serial && self.pacer.contention.is_empty();
        self.pacer.begin_run(room);
        self.delays = Delays::new(room);
        (self.random, self.staleness) = (Random::new(policy.seed), Staleness::default());
        self.exhaustive = match &policy.pace {
            Pace::Exhaustive(choices) => Some(Exhaustive::new(choices.clone())),
            _ => None,
        };
        self.policy = policy;
    }

    pub fn begin_launch(&mut self, groups: u64, order: Schedule) -> LaunchSchedule {
        LaunchSchedule::new(order, StartOrder::new(groups, order, &mut self.random))
    }

    /// Starts a group. Returns the order of its work-items.
    pub fn begin_group(&mut self, launch: &LaunchSchedule, pace: &mut GroupPace) -> Order {
        self.groups_started += 1;
        pace.serial = GroupSerial(self.groups_started);
        pace.is_admitted = self.pacer.admits_group(&self.policy);
        pace.items.clear();
        self.changes.other(true);
        order_of_items(launch.order, &mut self.random)
    }

    /// Whether anybody is held, or a work-item of a paced group that started now could be.
    pub fn may_hold_next_group(&self) -> bool {
        let next = GroupPace { is_admitted: self.pacer.admits_group(&self.policy), ..GroupPace::default() };
        self.holds_any() || self.steps_wanted(&next) != 0
    }

    /// What [`Self::begin_group`] would choose for the launch's next groups. `None` if that depends on how they fare.
    pub fn coming_groups(&self, launch: &LaunchSchedule, count: u64) -> Option<ComingGroups> {
        let (groups, random) = (launch.groups.clone(), self.random.clone());
        groups.is_in_sequence.then_some(ComingGroups { count, groups, order: launch.order, random })
    }

    /// Those groups have run.
    pub fn skip_groups(&mut self, launch: &mut LaunchSchedule, count: u64) {
        launch.groups.skip(count);
        self.groups_started += count;
        self.changes.other(true);
        if matches!(launch.order, Schedule::Shuffled(_)) {
            self.random.skip(count);
        }
    }

    /// By rank, the places of a cluster's groups in the order in which they start.
    pub fn order_in_cluster(&mut self, launch: &LaunchSchedule, groups: u64) -> Vec<u64> {
        let mut places = StartOrder::new(groups, launch.order, &mut self.random);
        (0..groups).map(|_| places.next()).collect()
    }

    /// How many groups of this size should run side by side now, besides those that are parked.
    pub fn window(&self, group_items: u32) -> u64 {
        match self.exhaustive {
            Some(_) => u64::MAX,
            None if self.pacer.holds_any() => (WINDOW_ITEMS.min(self.policy.holds / 8)
                / u64::from(group_items))
            .clamp(WINDOW_GROUPS.0, WINDOW_GROUPS.1),
            None => 1,
        }
    }

    /// Before which steps work-items must ask [`Self::holds`].
    pub fn steps_wanted(&self, group: &GroupPace) -> u32 {
        match self.policy.pace {
            _ if self.delays.wants_steps(self.policy.delayed) => Step::ACCESS,
            Pace::Serial if self.is_surveying => Step::PROTOCOL,
            Pace::Serial => 0,
            Pace::Abreast | Pace::Random => self.pacer.steps_wanted(&self.policy, group.is_admitted),
            Pace::Exhaustive(_) => Step::ACCESS | Step::SEQ_CST,
        }
    }

    /// `state` gives a digest of all that the work-item holds privately.
    pub fn holds(
        &mut self,
        step: StepAhead,
        is_shared: bool,
        pace: &mut GroupPace,
        state: impl FnOnce() -> u64,
    ) -> bool {
        if let Some(exhaustive) = &mut self.exhaustive {
            exhaustive.holds(step, state())
        } else if self.delays.holds(&step, self.policy.delayed) {
            true
        } else if self.policy.pace == Pace::Serial {
            // One group's shared memory lies where an earlier group's did, but is not contended for that.
            if self.is_surveying && !is_shared {
                self.pacer.contention.note(step.address, step.who.group);
            }
            false
        } else {
            self.pacer.holds(&step, &mut pace.item(step.who.item).0, &self.policy, &mut self.random)
        }
    }

    /// The work-items whose holds end as a round begins, in order.
    pub fn due(&mut self) -> Vec<Who> {
        let mut due = match &mut self.exhaustive {
            Some(exhaustive) => exhaustive.due(self.changes),
            None => self.pacer.due(),
        };
        due.extend(self.delays.end_for_aba());
        due.sort_unstable();
        due
    }

    pub fn holds_any(&self) -> bool {
        self.has_timed_holds() || self.pacer.has_parked() || self.delays.holds_any()
    }

    /// Whether some hold will end by itself.
    pub fn has_timed_holds(&self) -> bool {
        self.pacer.has_timed() || self.exhaustive.as_ref().is_some_and(Exhaustive::holds_any)
    }

    /// For a group that can do nothing until a hold ends: whether that will take another group's coming.
    pub fn is_parked(&self, group: GroupSerial) -> bool {
        self.exhaustive.is_none() && !self.pacer.has_timed_in(group)
    }

    /// When nobody else can go on, ends the parkings or a delay. Returns whether there was any.
    pub fn end_long_holds(&mut self, is_stalled: bool) -> bool {
        // Those who poll mostly wait for a parked work-item. If none polls, a delayed one may yet meet the parked.
        let has_parked = self.pacer.has_parked();
        if !(is_stalled && has_parked)
            && let Some(delayed) = self.delays.end_one()
        {
            self.pacer.let_go(delayed);
            return true;
        }
        self.pacer.unpark_all();
        has_parked
    }

    /// In the latest run.
    pub fn has_read_stale(&self) -> bool {
        self.staleness.has_read_stale
    }

    /// A turn has made so many accesses, which pay for more holds and stale reads.
    pub fn earn(&mut self, accesses: u64) {
        self.pacer.earn(accesses);
        self.staleness.earn(accesses);
    }

    /// Whether a write should leave its cell's older value readable.
    pub fn keeps_older_values(&mut self, address: Address) -> bool {
        self.pacer.contention.has(address) || self.staleness.keeps_older_values()
    }

    /// How many writes back a load goes, of at most `oldest`. `is_first` is from [`GroupPace::note_atomic`].
    pub fn age_of_read(&mut self, site: u32, oldest: usize, is_first: bool) -> usize {
        let age = match &mut self.exhaustive {
            Some(exhaustive) => exhaustive.choose(oldest + 1),
            None => self.staleness.age(self.policy.reads, site, oldest, is_first, &mut self.random),
        };
        self.staleness.has_read_stale |= age > 0;
        age
    }

    /// An exhaustive search leaves these failures out, since a retry loop could fail for ever.
    pub fn fails_spuriously(&mut self) -> bool {
        self.exhaustive.is_none() && self.random.below(SPURIOUS_FAILURE_ODDS) == 0
    }
}
