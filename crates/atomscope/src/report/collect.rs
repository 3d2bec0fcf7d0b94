//! Merges records as they arrive.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Instant;

use atomscope_runtime::report::{Record, Severity};

use super::{Filter, Found, Report, Summary, Symbols, counted, fold};
use crate::failure::Failure;

/// A process's number in its session, and an id of that process.
type RecordKey = (usize, u64);

/// A checked launch that has not finished.
#[derive(Debug)]
pub struct Running {
    pub kernel: String,
    pub groups: u64,
    pub groups_done: u64,
    pub since: Instant,
    items: u64,
}

#[derive(Debug, Default)]
pub struct Collector {
    findings: Vec<Found>,
    /// Where this run's findings are, for their counts.
    positions: HashMap<RecordKey, usize>,
    running: BTreeMap<RecordKey, Running>,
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
        self.positions.clear();
        self.unfinished_kernels
            .extend(std::mem::take(&mut self.running).into_values().map(|launch| launch.kernel));
    }

    pub fn take(&mut self, process: usize, record: Record) {
        let summary = &mut self.summary;
        let seed = summary.seeds.last().copied().unwrap_or_default();
        match record {
            Record::Finding { id, finding } => {
                let found = Found { finding: *finding, seed };
                let position = *self.positions.entry((process, id)).or_insert(self.findings.len());
                match self.findings.get_mut(position) {
                    Some(revised) => *revised = found,
                    None => self.findings.push(found),
                }
            }
            Record::Recount { id, count } => {
                if let Some(position) = self.positions.get(&(process, id)) {
                    self.findings[*position].finding.count = count;
                }
            }
            Record::Refusal(message) | Record::Stopped(message) => add_once(&mut summary.refusals, message),
            Record::Limit(message) => add_once(&mut summary.limits, message),
            Record::Started { id, kernel, groups, items } => {
                summary.kernels.insert(kernel.clone());
                self.idle_seeds.remove(&seed);
                let launch = Running { kernel, groups, groups_done: 0, since: Instant::now(), items };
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

    pub fn oldest_running(&self) -> Option<&Running> {
        self.running.values().min_by_key(|launch| launch.since)
    }

    pub fn finished_launches(&self) -> u64 {
        self.summary.launches
    }

    pub fn into_report(mut self, filter: &Filter, checking: bool, failure: Option<&Failure>) -> Report {
        self.end_run();
        let Self { mut findings, mut summary, unfinished_kernels, idle_seeds, .. } = self;
        summary.checking = checking;
        summary.failure = failure.map(Failure::to_string);
        summary.limits.extend(
            unfinished_kernels.iter().map(|kernel| format!("a launch of `{kernel}` was not finished")),
        );
        if !idle_seeds.is_empty() && !summary.kernels.is_empty() {
            summary.limits.push(format!(
                "{} of {} launched no kernel; input from a pipe reaches only the first",
                idle_seeds.len(),
                counted(summary.seeds.len(), "schedule")
            ));
        }

        let symbols = Symbols::for_findings(&findings);
        findings.iter_mut().flat_map(|found| &mut found.finding.sites).for_each(|site| symbols.place(site));
        // Filtering comes first, so that an allowed finding never takes another with it.
        let (suppressed, kept) = findings.into_iter().partition(|found| filter.suppresses(&found.finding));
        summary.suppressed = fold::fold(suppressed).len();
        let mut findings = fold::fold(kept);
        for Found { finding, .. } in &mut findings {
            if filter.denies_warnings && finding.severity == Severity::Warning {
                finding.severity = Severity::Error;
                finding.notes.push("this warning is an error because of `--deny warnings`".into());
            }
        }
        Report { findings, summary, symbols }
    }
}

fn add_once(list: &mut Vec<String>, message: String) {
    if !list.contains(&message) {
        list.push(message);
    }
}
