//! Merges the records of many processes and schedules as they arrive, and makes the report from them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use atomscope_image::Language;

use crate::fold::{Folded, Run, fold};
use crate::observation::Fault;
use crate::session::{ObservationId, Record};
use crate::symbolize::Symbols;
use crate::{Filter, Found, Gap, Observation, Report, Severity, Summary};

/// A checked launch that has not finished.
#[derive(Debug)]
pub struct RunningLaunch {
    pub kernel: String,
    pub language: Language,
    pub groups: u64,
    pub groups_done: u64,
    pub since: Instant,
    items: u64,
}

#[derive(Debug, Default)]
pub struct Collector {
    /// An observation's number is its place here.
    observations: Vec<(Run, Observation)>,
    numbers: HashMap<(Run, ObservationId), usize>,
    /// How many accesses met each set of observations.
    counts: HashMap<Vec<usize>, u64>,
    /// By process, and that process's id for the launch.
    running: BTreeMap<(usize, u64), RunningLaunch>,
    unfinished_kernels: BTreeSet<String>,
    /// The schedules that have begun no checked launch.
    idle_seeds: BTreeSet<u64>,
    summary: Summary,
}

impl Collector {
    /// The records that follow come from a new session.
    pub fn start_run(&mut self, seed: u64) {
        self.end_run();
        self.summary.seeds.push(seed);
        self.idle_seeds.insert(seed);
    }

    fn end_run(&mut self) {
        self.unfinished_kernels
            .extend(std::mem::take(&mut self.running).into_values().map(|launch| launch.kernel));
    }

    pub fn take(&mut self, process: usize, record: Record) {
        let summary = &mut self.summary;
        let run = Run { schedule: summary.seeds.len().saturating_sub(1), process };
        match record {
            Record::Observed { id, observation } => {
                self.numbers.insert((run, id), self.observations.len());
                self.observations.push((run, *observation));
            }
            Record::Counted(counts) => {
                for (ids, count) in counts {
                    let numbers = ids.into_iter().filter_map(|id| self.numbers.get(&(run, id)).copied());
                    let total = self.counts.entry(numbers.collect()).or_default();
                    *total = total.saturating_add(count);
                }
            }
            Record::Refusal(message) | Record::Stopped(message) => add_once(&mut summary.refusals, message),
            Record::Incomplete(message) => add_once(&mut summary.limits, message),
            Record::Started { id, kernel, language, groups, items } => {
                summary.kernels.insert(kernel.clone());
                add_once(&mut summary.languages, language);
                self.idle_seeds.retain(|seed| Some(seed) != summary.seeds.last());
                let launch =
                    RunningLaunch { kernel, language, groups, groups_done: 0, since: Instant::now(), items };
                self.running.insert((process, id), launch);
            }
            Record::Progress { id, groups_done } => {
                self.running.entry((process, id)).and_modify(|launch| launch.groups_done = groups_done);
            }
            Record::Finished { id, accesses } => {
                if let Some(launch) = self.running.remove(&(process, id)) {
                    summary.launches += 1;
                    summary.work_items = summary.work_items.saturating_add(launch.items);
                    summary.accesses += accesses;
                }
            }
            Record::Unchecked { kernel } => drop(summary.skipped_kernels.insert(kernel)),
        }
    }

    /// The program did not run to its end, or not as often as asked.
    pub fn cut_short(&mut self, reason: String) {
        add_once(&mut self.summary.limits, reason);
    }

    pub fn has_refusals(&self) -> bool {
        !self.summary.refusals.is_empty()
    }

    pub fn oldest_running(&self) -> Option<&RunningLaunch> {
        self.running.values().min_by_key(|launch| launch.since)
    }

    pub fn finished_launches(&self) -> u64 {
        self.summary.launches
    }

    /// `failure` says why the command itself gave up, if it did.
    pub fn into_report(mut self, filter: &Filter, checking: bool, failure: Option<String>) -> Report {
        self.end_run();
        let Self { observations, counts, mut summary, unfinished_kernels, idle_seeds, .. } = self;
        (summary.checking, summary.failure) = (checking, failure);
        summary
            .limits
            .extend(unfinished_kernels.iter().map(|kernel| Gap::UnfinishedLaunch { kernel }.to_string()));
        if !idle_seeds.is_empty() && !summary.kernels.is_empty() {
            summary.limits.push(
                Gap::IdleSchedules { idle: idle_seeds.len(), schedules: summary.seeds.len() }.to_string(),
            );
        }

        let symbols =
            Symbols::for_findings(observations.iter().map(|(_, observation)| observation.finding()));
        let (suppressed, kept): (Vec<_>, Vec<_>) = fold_each_runs_races(observations, &symbols)
            .into_iter()
            .partition(|each| filter.suppresses(&each.finding));
        summary.suppressed = fold(suppressed, &symbols).len();
        let mut kept = fold(kept, &symbols);
        Folded::sort(&mut kept);
        count_accesses(&mut kept, &counts);

        let found = |folded: Folded| {
            let seed = summary.seeds.get(folded.run.schedule).copied().unwrap_or_default();
            let (language, mut finding) = (folded.observation.language, folded.into_finding());
            if filter.denies_warnings && finding.severity == Severity::Warning {
                finding.severity = Severity::Error;
                finding.notes.push("this warning is an error because of `--deny warnings`".into());
            }
            Found { finding, seed, language }
        };
        Report { findings: kept.into_iter().map(found).collect(), summary, symbols }
    }
}

/// What the user's filter is applied to. A run's races fold first, so that allowing one line of a finding
/// drops all of it. Nothing else does, so that an allowed finding never takes another fault with it.
fn fold_each_runs_races(observations: Vec<(Run, Observation)>, symbols: &Symbols) -> Vec<Folded> {
    let (mut races, mut all) = (BTreeMap::<Run, Vec<Folded>>::new(), Vec::new());
    for (number, (run, observation)) in observations.into_iter().enumerate() {
        let list = if matches!(observation.fault, Fault::Race(_)) {
            races.entry(run).or_default()
        } else {
            &mut all
        };
        list.push(Folded::new(number, run, observation, symbols));
    }
    all.extend(races.into_values().flat_map(|races| fold(races, symbols)).map(Folded::close));
    // The first schedule to show a fault speaks for the rest.
    all.sort_by_key(|each| each.members.iter().copied().min());
    all
}

/// An access that met several observations of one finding counts once.
fn count_accesses(findings: &mut [Folded], counts: &HashMap<Vec<usize>, u64>) {
    let members = findings
        .iter()
        .enumerate()
        .flat_map(|(index, each)| each.members.iter().map(move |&number| (number, index)));
    let (finding_of, mut totals): (HashMap<usize, usize>, _) =
        (members.collect(), vec![0u64; findings.len()]);
    for (numbers, &count) in counts {
        let met: BTreeSet<usize> =
            numbers.iter().filter_map(|number| finding_of.get(number).copied()).collect();
        met.into_iter().for_each(|index| totals[index] = totals[index].saturating_add(count));
    }
    // A process that crashes leaves its latest counts unwritten.
    findings.iter_mut().zip(totals).for_each(|(each, total)| each.finding.count = total.max(1));
}

fn add_once<T: PartialEq>(list: &mut Vec<T>, new: T) {
    if !list.contains(&new) {
        list.push(new);
    }
}
