//! A second look at races that no order or scope would cure, once their commands have ended.
//!
//! A race is found at its later access, when the log may still lack what the program meant to order it by: the
//! release that a reader did not wait for, or the unlock that shows a lock to be one. So a few races of each
//! pair of sites are kept as samples, and explained from the whole log.

use std::collections::BTreeMap;

use atomscope_atomics::Scope;

use super::flow::Purpose;
use super::log::CellKey;
use super::run::{Run, Side};
use super::{missing_barrier, protocols};
use crate::event::SiteId;
use crate::order::domain::Domain;
use crate::order::timeline::{CommandIndex, Timeline};
use crate::race::{Race, Repair};

/// Reviews may read this many log entries, and this many more for each entry logged.
const INITIAL_BUDGET: u64 = 1 << 18;
const BUDGET_PER_ENTRY: u64 = 2;

pub struct Sample {
    pub race: Race,
    /// The earlier, then the later.
    pub sides: [Side; 2],
    pub domain: Domain,
    pub cell: CellKey,
}

impl Sample {
    fn commands(&self, timeline: &Timeline) -> [CommandIndex; 2] {
        self.sides.map(|side| timeline.group(side.actor.group).command)
    }
}

/// By their two sites, and whether they are in one command. The sites are sorted, since the schedule decides
/// which access comes first.
type Samples = BTreeMap<([SiteId; 2], bool), Vec<Sample>>;

#[derive(Default)]
pub struct Review {
    samples: Samples,
    /// How much of the budget is gone.
    spent: u64,
}

impl Review {
    pub fn add(&mut self, sample: Sample) {
        let mut sites = sample.sides.map(|side| side.site);
        sites.sort();
        self.samples.entry((sites, sample.race.same_command)).or_default().push(sample);
    }

    /// The races that are explained better, now that this command has ended.
    pub fn conclude(&mut self, ended: CommandIndex, run: Run) -> Vec<Race> {
        let (mut races, mut communicate) = (Vec::new(), BTreeMap::new());
        for samples in self.samples.values() {
            let is_due = |sample: &&Sample| {
                let commands = sample.commands(run.timeline);
                commands.contains(&ended) && commands.iter().all(|&command| has_ended(run.timeline, command))
            };
            let due: Vec<&Sample> = samples.iter().filter(is_due).collect();
            // The first of the most distant speaks for the rest.
            let Some(widest) = due.iter().rev().max_by_key(|sample| sample.race.distance) else { continue };
            let commands = widest.commands(run.timeline);
            let commands_communicate = !widest.race.same_command
                && *communicate.entry(commands).or_insert_with(|| {
                    race_on_a_flag(&self.samples, run, commands) || protocols::communicate(run, commands)
                });
            let mut race = Race { commands_communicate, ..widest.race.clone() };
            if race.repairs.is_empty() {
                let mut budget = Budget { spent: &mut self.spent, run };
                race.repairs =
                    barriers(&due, &mut budget).or_else(|| flaw(&due, &mut budget)).unwrap_or_default();
            }
            races.extend((race != widest.race).then_some(race));
        }
        races
    }

    /// Drops the samples whose commands have all ended.
    pub fn forget(&mut self, timeline: &Timeline) {
        self.samples.retain(|_, samples| {
            samples.retain(|sample| {
                !sample.commands(timeline).iter().all(|&command| has_ended(timeline, command))
            });
            !samples.is_empty()
        });
    }
}

/// Whether the commands race on a cell that one of them polls. The log does not show a poll by a plain read.
fn race_on_a_flag(samples: &Samples, run: Run, [first, second]: [CommandIndex; 2]) -> bool {
    samples.values().flatten().any(|sample| {
        [[first, second], [second, first]].contains(&sample.commands(run.timeline))
            && sample.sides.iter().any(|side| run.flows.of(side.site).purpose == Purpose::Poll)
    })
}

fn has_ended(timeline: &Timeline, command: CommandIndex) -> bool {
    let command = timeline.command(command);
    command.is_known_to(&command.passed_on)
}

struct Budget<'a> {
    spent: &'a mut u64,
    run: Run<'a>,
}

impl Budget<'_> {
    /// Pays for a search about the sample, if the log still has all that it would read.
    fn affords(&mut self, sample: &Sample) -> bool {
        let (log, start) = (self.run.log, self.run.start(sample.sides));
        let total = *self.spent + (log.end() - start);
        let affordable = start >= log.start() && total <= INITIAL_BUDGET + BUDGET_PER_ENTRY * log.end();
        if affordable {
            *self.spent = total;
        }
        affordable
    }
}

/// The barriers, with any other repairs, that order all the samples that span groups. A barrier that would
/// order only some of them is not what the program lacks.
fn barriers(samples: &[&Sample], budget: &mut Budget) -> Option<Vec<Repair>> {
    let (run, mut repairs) = (budget.run, Vec::new());
    let spanning = samples.iter().filter(|sample| sample.race.distance > Scope::Group);
    for sample in spanning.filter(|sample| budget.affords(sample)) {
        let [earlier, later] = sample.sides;
        let search = |sides| missing_barrier::search(run, sides, sample.domain, sample.cell);
        let path = search([earlier, later]).or_else(|| search([later, earlier]))?;
        path.repairs().iter().for_each(|repair| _ = repair.add_to(&mut repairs));
    }
    repairs.iter().any(|repair| repair.change.adds_barrier()).then_some(repairs)
}

fn flaw(samples: &[&Sample], budget: &mut Budget) -> Option<Vec<Repair>> {
    let run = budget.run;
    let mut affordable = samples.iter().filter(|sample| budget.affords(sample));
    affordable.find_map(|sample| protocols::flaw(run, sample.sides, sample.cell)).map(|repair| vec![repair])
}
