//! Merges the records of many processes and schedules as they arrive, and makes the report from them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use wildmatch::WildMatch;

use crate::baseline::{self, Fingerprint};
use crate::explored::Explored;
use crate::observation::{Fault, Observation};
use crate::session::{ObservationId, Record};
use crate::symbolize::Symbols;
use crate::wording::stale;
use crate::{
    Dialect, Filter, Finding, Found, Gap, Kind, Library, Report, Severity, Summary, Unseen, add_once,
    float_sums, fold, matches_kernel,
};

/// A checked launch that has not finished.
#[derive(Debug)]
pub struct RunningLaunch {
    pub kernel: String,
    pub dialect: Dialect,
    pub groups: u64,
    pub groups_done: u64,
    pub since: Instant,
    items: u64,
}

/// An observation gets its words only at the end, when the host's lines are known.
#[derive(Debug)]
struct Seen {
    observation: Observation,
    seed: u64,
    /// Tells apart the processes of all runs.
    process: usize,
    count: u64,
}

#[derive(Debug, Default)]
pub struct Collector {
    /// In the order in which they were first seen.
    seen: Vec<Seen>,
    /// Where this run's findings are, by process and that process's id for them, as is the next.
    positions: HashMap<(usize, ObservationId), usize>,
    /// The position of each process's first finding, which stands for the process.
    processes: HashMap<usize, usize>,
    /// The positions of the findings that only trials have shown, but for races.
    only_in_trials: BTreeSet<usize>,
    running: BTreeMap<(usize, u64), RunningLaunch>,
    unfinished_kernels: BTreeSet<String>,
    /// The schedules that have begun no checked launch.
    idle_seeds: BTreeSet<u64>,
    /// Those of this run, as are the kernels whose results depended on timing.
    stale_reads: Vec<String>,
    interleaved: BTreeSet<String>,
    /// Whether this run has the seed of the one before, and only keeps other outcomes.
    is_repeat: bool,
    /// The most that `--explore` has found for any launch under this seed.
    most_outcomes: u64,
    /// Those of `--kernel`.
    patterns: Vec<String>,
    summary: Summary,
}

impl Collector {
    /// The records that follow come from a new session.
    pub fn start_run(&mut self, seed: u64) {
        self.end_run();
        self.is_repeat = self.summary.seeds.last() == Some(&seed);
        if !self.is_repeat {
            self.summary.seeds.push(seed);
            self.idle_seeds.insert(seed);
            self.most_outcomes = 0;
        }
    }

    /// Before the first run.
    pub fn expect_exploration(&mut self) {
        self.summary.explored = Some(Explored::default());
    }

    /// Each pattern must match a kernel: one that is mistyped leaves out what the user meant to check.
    pub fn expect_kernels(&mut self, patterns: &[String]) {
        self.patterns = patterns.into();
    }

    /// `--launches`, for the summary.
    pub fn expect_launches(&mut self, limit: Option<u64>) {
        self.summary.launch_limit = limit;
    }

    pub fn most_outcomes(&self) -> u64 {
        self.most_outcomes
    }

    /// Under `--explore`, the program was run for only `shown` of a launch's outcomes.
    pub fn leave_outcomes(&mut self, shown: u64) {
        self.summary
            .explored
            .iter_mut()
            .for_each(|explored| explored.leave_outcomes(shown, self.most_outcomes));
    }

    /// The latest run has ended with a status other than 0.
    pub fn program_failed(&mut self) {
        self.summary.interleaved_before_failure.append(&mut self.interleaved);
        for read in std::mem::take(&mut self.stale_reads) {
            add_once(&mut self.summary.stale_reads_before_failure, read);
        }
    }

    fn end_run(&mut self) {
        self.positions.clear();
        self.processes.clear();
        // A launch that has not finished has failed, whatever the program made of that.
        if !self.running.is_empty() {
            self.program_failed();
        }
        for read in std::mem::take(&mut self.stale_reads) {
            add_once(&mut self.summary.other_stale_reads, read);
        }
        self.interleaved.clear();
        self.unfinished_kernels
            .extend(std::mem::take(&mut self.running).into_values().map(|launch| launch.kernel));
    }

    pub fn take(&mut self, process: usize, record: Record) {
        let summary = &mut self.summary;
        let seed = summary.seeds.last().copied().unwrap_or_default();
        match record {
            Record::Observed { id, observation } => {
                let position = *self.positions.entry((process, id)).or_insert(self.seen.len());
                let process = *self.processes.entry(process).or_insert(position);
                let is_race = matches!(observation.fault, Fault::Race(_));
                self.only_in_trials.extend((observation.in_trial && !is_race).then_some(position));
                match self.seen.get_mut(position) {
                    Some(earlier) => earlier.observation = *observation,
                    None => self.seen.push(Seen { observation: *observation, seed, process, count: 0 }),
                }
            }
            Record::Counted(counts) => {
                for (id, more) in counts {
                    let Some(&position) = self.positions.get(&(process, id)) else { continue };
                    self.only_in_trials.remove(&position);
                    let count = &mut self.seen[position].count;
                    *count = count.saturating_add(more);
                }
            }
            Record::Refusal(message) | Record::Stopped(message) => add_once(&mut summary.refusals, message),
            Record::Unseen(what) => drop(summary.unseen.insert(what)),
            Record::Incomplete(message) => add_once(&mut summary.limits, message),
            Record::Started { id, kernel, dialect, groups, items } => {
                summary.kernels.insert(kernel.clone());
                add_once(&mut summary.dialects, dialect);
                self.idle_seeds.remove(&seed);
                let launch =
                    RunningLaunch { kernel, dialect, groups, groups_done: 0, since: Instant::now(), items };
                self.running.insert((process, id), launch);
            }
            Record::Progress { id, groups_done } => {
                self.running.entry((process, id)).and_modify(|launch| launch.groups_done = groups_done);
            }
            Record::Finished { id, accesses, trials } => {
                if let Some(launch) = self.running.remove(&(process, id)) {
                    summary.launches += 1;
                    summary.work_items = summary.work_items.saturating_add(launch.items);
                    summary.accesses += accesses;
                    summary.trials += trials;
                }
            }
            Record::Stale { dialect, read } => {
                add_once(&mut self.stale_reads, stale::summary(dialect.words(), &read))
            }
            Record::DependsOnTiming { kernel } => drop(self.interleaved.insert(kernel)),
            Record::UnorderedSum(sum) => float_sums::add(&mut summary.unordered_float_sums, sum),
            Record::Explored(exploration) => {
                self.most_outcomes = self.most_outcomes.max(exploration.outcomes);
                if let Some(explored) = summary.explored.as_mut() {
                    explored.add(exploration, self.is_repeat);
                }
            }
            Record::Excused(counts) => {
                counts
                    .into_iter()
                    .for_each(|(review, more)| *summary.excused.entry(review).or_default() += more);
            }
            Record::SystemDirectories(directories) => _ = Library::add_system_directories(&directories),
            Record::PastLaunchLimit => summary.skipped_launches += 1,
            Record::Unchecked { kernel } => drop(summary.skipped_kernels.insert(kernel)),
            // The launches that had begun are named by themselves.
            Record::Abandoned { commands } => match commands.saturating_sub(self.running.len() as u64) {
                0 => {}
                queued => add_once(&mut summary.limits, Gap::AbandonedCommands(queued).to_string()),
            },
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
        let Self { mut seen, mut summary, unfinished_kernels, idle_seeds, only_in_trials, patterns, .. } =
            self;
        (summary.checking, summary.failure) = (checking, failure);
        summary
            .limits
            .extend(unfinished_kernels.iter().map(|kernel| Gap::UnfinishedLaunch { kernel }.to_string()));
        if !idle_seeds.is_empty() && !summary.kernels.is_empty() {
            summary.limits.push(
                Gap::IdleSchedules { idle: idle_seeds.len(), schedules: summary.seeds.len() }.to_string(),
            );
        }
        if !summary.kernels.is_empty() {
            let is_unmatched = |pattern: &&String| {
                let pattern = WildMatch::new(pattern);
                !summary.kernels.iter().any(|kernel| matches_kernel(&pattern, kernel))
            };
            let unmatched = patterns.iter().filter(is_unmatched);
            summary.limits.extend(unmatched.map(|pattern| Gap::UnmatchedPattern(pattern).to_string()));
        }

        let tests = Vec::from_iter(seen.iter_mut().map(|each| Symbols::test_of(&mut each.observation)));
        let symbols =
            Symbols::find_lines(&mut Vec::from_iter(seen.iter_mut().map(|each| &mut each.observation)));
        let is_of_pipes: Vec<bool> =
            seen.iter().map(|each| matches!(each.observation.fault, Fault::PipeRace { .. })).collect();
        let findings =
            seen.into_iter().zip(tests).map(|(Seen { observation, seed, process, count }, test)| {
                // A process can die between writing a finding and writing its count.
                let mut finding = Finding { count: count.max(1), test, ..observation.finding() };
                let launches = observation.fault.actors().into_iter().rev().filter_map(Symbols::launch_of);
                launches.for_each(|launch| add_once(&mut finding.sites, launch));
                finding.sites.iter_mut().for_each(|site| symbols.add_address(site));
                Found {
                    fingerprints: Fingerprint::all_of(&observation, &finding),
                    finding,
                    seed,
                    dialect: observation.dialect,
                    subject: fold::Subject::of(&observation, process, &symbols),
                }
            });
        let (mut suppressed, mut kept, mut of_trials) = (Vec::new(), Vec::new(), Vec::new());
        let mut of_pipes = Vec::new();
        for (position, found) in findings.enumerate() {
            match () {
                _ if filter.suppresses(&found.finding) => suppressed.push(found),
                _ if only_in_trials.contains(&position) => of_trials.push(found),
                _ if is_of_pipes[position] => of_pipes.push(found),
                _ => kept.push(found),
            }
        }
        fold::pipe_races(&mut kept, of_pipes);
        fold::side_effects(&mut kept, of_trials);
        let is_failed_call = |found: &Found| found.finding.kind == Kind::FailedCall;
        let has_failed_call = kept.iter().any(is_failed_call);
        fold::traps(&mut kept);
        fold::symptoms(&mut kept);
        fold::early_reads(&mut kept);
        let mut findings = fold::by_lines(kept, &symbols);
        let (baselined, matched) = filter.baseline.clone().map(|it| it.take_from(&mut findings)).unzip();
        let mut baselined = baselined.unwrap_or_default();
        summary.baseline = matched;
        // A call that the baseline has is as good as allowed.
        if has_failed_call && (findings.iter().any(is_failed_call) || !baselined.iter().any(is_failed_call)) {
            summary.limits.push(Gap::FailedCall.to_string());
        }
        let is_race = |found: &Found| found.finding.kind.is_race();
        let has_error = findings.iter().any(|found| found.finding.severity == Severity::Error);
        if !has_error && findings.iter().chain(&suppressed).chain(&baselined).any(is_race) {
            summary.unseen.insert(Unseen::FurtherRaces);
        }
        summary.suppressed = fold::by_lines(suppressed, &symbols).len();
        for Found { finding, .. } in findings.iter_mut().chain(&mut baselined) {
            finding.add_launches();
            if filter.denies_warnings && finding.severity == Severity::Warning {
                finding.severity = Severity::Error;
                finding.notes.push(baseline::DENIED.into());
            }
        }
        Report { findings, baselined, summary, symbols }
    }
}
