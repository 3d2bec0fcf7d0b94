//! Hands faults to the session as soon as they are first seen, and counts their repeats. Their words, and
//! the rule for folding them, are `atomscope-report`'s.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use atomscope_atomics::Space;
use atomscope_checker::{self as checker, Cause, Detector, Limit, RaceId, SiteId, StaleReadId};
use atomscope_report::observation::{
    Circumstances, Command, Fault, Memory, Observation, Race, RacedAccess, SourceSite, StaleRead,
};
use atomscope_report::session::{self, ObservationId};
use atomscope_report::{Dialect, Frame, Gap, Verdict, WorkItem};
use indexmap::IndexSet;

use super::copies;
use super::hang_report::PolledSite;
use super::memory::{AllocationIndex, DeviceMemory, SharedLayout};
use super::sites::Sites;
use super::stale::StaleReads;
use super::{grain, racing_pair};
use crate::Address;

/// A fault at a site that has had one of this kind and severity is a repeat.
pub type RepeatKey = (SiteId, Verdict);

/// What a race's observation needs to know of a command, perhaps long after it has ended.
#[derive(PartialEq, Eq, Hash)]
pub struct CommandInfo {
    pub command: Command,
    pub dialect: Dialect,
    pub shared_layout: SharedLayout,
    pub arguments: super::arguments::Arguments,
    pub node: Option<super::graphs::GraphNode>,
    /// See [`SourceSite::launched_from`].
    pub launched_from: Vec<Frame>,
    /// A launch that the user chose not to check. The detector hears only of its synchronisation.
    pub is_left_out: bool,
}

/// What kind of run the faults come from.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Kept,
    /// A new fault is recorded, but repeats are not counted: a count is of what the program's run did.
    Trial,
    /// A trial that can no longer be trusted.
    GivenUp,
}

#[derive(Default)]
pub struct Recorder {
    pub mode: Mode,
    /// The kernels that have used an mbarrier or a named barrier.
    with_split_barriers: BTreeSet<String>,
    pub stale: StaleReads,
    /// By the tag that the detector hands back. Launches that are alike share one.
    commands: IndexSet<CommandInfo>,
    /// With how many repeats have not been written yet. A library's faults are kept apart by their launches' calls.
    faults: HashMap<(RepeatKey, Option<SiteId>), (ObservationId, u64)>,
    races: session::Races,
    /// The observation that each of the detector's races has been folded into.
    counted_in: HashMap<RaceId, ObservationId>,
    limits: BTreeSet<Limit>,
    /// How often each review has been met since the counts were last written.
    excused: BTreeMap<usize, u64>,
    /// Only while a hang is being confirmed: each site that reads memory, with its readers.
    pub polls: Option<BTreeMap<SiteId, PolledSite>>,
}

impl Recorder {
    /// The command's tag, for the detector.
    pub fn tag(&mut self, info: CommandInfo) -> u64 {
        self.commands.insert_full(info).0 as u64
    }

    pub fn command(&self, command: checker::Command) -> &Command {
        &self.commands[command.tag as usize].command
    }

    /// Whether the command is of the program's own run, and the user has not left it out.
    pub fn is_kept_and_checked(&self, command: checker::Command) -> bool {
        self.mode == Mode::Kept && !self.commands[command.tag as usize].is_left_out
    }

    /// Counts a fault that has been seen before, and returns whether it has. If not, [`Self::record`] it.
    pub fn count_repeat(&mut self, key: RepeatKey) -> bool {
        self.count_repeat_under(None, key)
    }

    /// The same among the launches that one call makes.
    pub fn count_repeat_under(&mut self, call: Option<SiteId>, key: RepeatKey) -> bool {
        let counts = u64::from(self.mode == Mode::Kept);
        self.mode == Mode::GivenUp
            || self.faults.get_mut(&(key, call)).map(|(_, repeats)| *repeats += counts).is_some()
    }

    /// For any fault but the detector's races. It is counted under this site.
    pub fn record(&mut self, site: SiteId, observation: Observation) {
        self.record_under(None, site, observation);
    }

    pub fn record_under(&mut self, call: Option<SiteId>, site: SiteId, mut observation: Observation) {
        let key = ((site, observation.fault.verdict()), call);
        self.stale.attach(&mut observation);
        observation.in_trial = self.mode != Mode::Kept;
        self.faults.insert(key, (session::observe(observation), (self.mode == Mode::Kept).into()));
    }

    pub fn note_split_barrier(&mut self, kernel: &str) {
        if !self.with_split_barriers.contains(kernel) {
            self.with_split_barriers.insert(kernel.into());
        }
    }

    /// Records the detector's new races, and how often races have been met since the last call.
    pub fn record_races(&mut self, detector: &mut Detector, sites: &Sites, memory: &DeviceMemory) {
        for race in detector.take_races() {
            let is_left_out =
                |access: &checker::RacedAccess| self.commands[access.command.tag as usize].is_left_out;
            if self.is_unmap_before_release(&race)
                || self.is_of_lowering(&race)
                || is_left_out(&race.earlier)
                || is_left_out(&race.later)
            {
                continue;
            }
            let mut observation = self.describe_race(&race, sites, memory);
            self.stale.attach(&mut observation);
            match self.mode {
                Mode::Kept => _ = self.counted_in.insert(race.id, self.races.add(observation)),
                Mode::Trial => _ = self.races.add(Observation { in_trial: true, ..observation }),
                Mode::GivenUp => {}
            }
        }
        self.races.write();
        if self.mode != Mode::Kept {
            return drop(detector.take_sightings());
        }
        let mut counts = BTreeMap::new();
        for sighting in detector.take_sightings() {
            // An access counts once in a finding, however many of its races it met.
            let met: BTreeSet<ObservationId> =
                sighting.races.iter().filter_map(|race| self.counted_in.get(race).copied()).collect();
            met.into_iter().for_each(|id| *counts.entry(id).or_default() += sighting.accesses);
        }
        session::count(counts.into_iter().collect());
    }

    /// Programs, and pyopencl for them, free memory as soon as they have enqueued its unmapping. That loses nothing.
    fn is_unmap_before_release(&self, race: &checker::Race) -> bool {
        let command = |access: &checker::RacedAccess| &self.commands[access.command.tag as usize].command;
        (command(&race.earlier), command(&race.later)) == (&Command::HostAccess, &Command::Release)
    }

    /// Whether only a compiler's own code has the race, which is harmless, and about which its users can do nothing.
    fn is_of_lowering(&self, race: &checker::Race) -> bool {
        match (self.commands[race.later.command.tag as usize].dialect, race.cause) {
            // All the threads that hold an element store it.
            (Dialect::Triton, Cause::SameValue) => race.space == Space::Shared,
            // A minimum or maximum of floats starts with a volatile read, which Numba has no way to spell.
            (Dialect::Numba, Cause::GuardRead) => {
                [&race.earlier, &race.later].iter().any(|it| it.mode == checker::Mode::Volatile)
            }
            _ => false,
        }
    }

    /// Counts what [a review](atomscope_report::reviewed) has found harmless.
    pub fn excuse(&mut self, review: usize, count: u64) {
        if self.mode == Mode::Kept {
            *self.excused.entry(review).or_default() += count;
        }
    }

    pub fn record_repeats_and_limits(&mut self, detector: &mut Detector) {
        detector.take_excused().into_iter().for_each(|(review, count)| self.excuse(review, count));
        session::excused(std::mem::take(&mut self.excused).into_iter().collect());
        let repeated = self.faults.values_mut().filter(|(_, repeats)| *repeats > 0);
        session::count(repeated.map(|(id, repeats)| (*id, std::mem::take(repeats))).collect());
        for limit in detector.limits() {
            if self.limits.insert(limit) {
                session::incomplete(Gap::Detector(limit));
            }
        }
    }

    pub fn describe_stale_read(
        &mut self,
        id: StaleReadId,
        detector: &Detector,
        sites: &Sites,
        memory: &DeviceMemory,
    ) -> Rc<StaleRead> {
        let key = (self.mode != Mode::Kept, id);
        if let Some(described) = self.stale.described.get(&key) {
            return described.clone();
        }
        let read = detector.stale_read(id);
        let Fault::Race(accesses) = self.describe_race(&read.accesses, sites, memory).fault else {
            unreachable!("a race is described as one")
        };
        let mirror = read.mirror.iter().map(|site| sites.describe(*site)).collect();
        self.stale.described.entry(key).or_insert(Rc::new(StaleRead { accesses: *accesses, mirror })).clone()
    }

    /// The site with the work-item that got there, if the command is a kernel.
    pub fn describe_actor(
        &self,
        site: SourceSite,
        command: checker::Command,
        group: [u32; 3],
        local: [u32; 3],
    ) -> SourceSite {
        let info = &self.commands[command.tag as usize];
        match &info.command {
            Command::Kernel(name) => SourceSite { launched_from: info.launched_from.clone(), ..site }
                .by(WorkItem { kernel: name.clone(), device: command.device, group, local }),
            _ => site,
        }
    }

    fn describe_race(&self, race: &checker::Race, sites: &Sites, memory: &DeviceMemory) -> Observation {
        let info = |access: &checker::RacedAccess| &self.commands[access.command.tag as usize];
        let describe = |access: &checker::RacedAccess| {
            let item = copies::issuer(sites, access).unwrap_or(access.item);
            let site = self.describe_actor(sites.describe(access.site), access.command, access.group, item);
            let (command, device) = (info(access).command.clone(), access.command.device);
            let node = info(access).node.map(|node| node.describe(sites));
            RacedAccess { site, writes: access.writes, mode: access.mode, command, device, node }
        };
        let memory = if race.space == Space::Shared {
            info(&race.later).shared_layout.describe(race.offset as i64)
        } else {
            let index = AllocationIndex(race.region_tag as usize);
            Some(describe_allocation(
                memory,
                sites,
                index,
                memory.allocations[index].start + race.offset as usize,
            ))
        };
        let fault = Fault::Race(Box::new(Race {
            cause: race.cause,
            earlier: describe(&race.earlier),
            later: describe(&race.later),
            distance: race.distance,
            same_command: race.same_command,
            space: race.space,
            repairs: grain::repairs(race, sites)
                .into_iter()
                .map(|(site, change)| (sites.describe(site), change))
                .collect(),
            others: Vec::new(),
            circumstances: Circumstances {
                pairs: vec![racing_pair::describe(race, sites)],
                signals_across_spaces: race.signals_across_spaces,
                commands_communicate: race.commands_communicate,
                spans_host_threads: !race.same_host_thread,
                has_split_barriers: matches!(&info(&race.later).command, Command::Kernel(name) if self.with_split_barriers.contains(name)),
            },
        }));
        let CommandInfo { command, dialect, arguments, .. } =
            info(if race.later.command.launch.is_some() { &race.later } else { &race.earlier });
        Observation {
            dialect: *dialect,
            command: command.clone(),
            fault,
            memory: memory.map(|memory| arguments.name(memory)),
            stale: None,
            in_trial: false,
        }
    }
}

/// An allocation, and where an address lies against it.
pub fn describe_allocation(
    memory: &DeviceMemory,
    sites: &Sites,
    index: AllocationIndex,
    address: Address,
) -> Memory {
    let allocation = &memory.allocations[index];
    Memory {
        what: allocation.name(),
        allocation: Some(index.0),
        bytes: allocation.bytes as u64,
        offset: address.wrapping_sub(allocation.start) as i64,
        made: sites.frames(allocation.made),
        freed: sites.frames(allocation.freed.filter(|_| allocation.freed != allocation.made)),
    }
}
