//! What was and was not checked. What was not checked is never passed off as clean.

use std::collections::{BTreeMap, BTreeSet};

use crate::explored::Explored;
use crate::reviewed::{LIST_VERSION, REVIEWS, Review};
use crate::{Dialect, FloatSum, Matched, Unseen, counted, short_name};

#[derive(Debug, Default)]
pub struct Summary {
    /// False under `run`.
    pub checking: bool,
    pub seeds: Vec<u64>,
    pub kernels: BTreeSet<String>,
    /// Those of the checked kernels.
    pub dialects: Vec<Dialect>,
    /// Those that `--kernel` left out.
    pub skipped_kernels: BTreeSet<String>,
    /// What `--launches` says, and how many launches it left out.
    pub launch_limit: Option<u64>,
    pub skipped_launches: u64,
    /// Finished ones. So are the work-items and accesses.
    pub launches: u64,
    pub work_items: u64,
    pub accesses: u64,
    /// Runs of single launches under other schedules, whose effects were thrown away.
    pub trials: u64,
    /// Only under `--explore`.
    pub explored: Option<Explored>,
    /// A sentence for each load that returned a stale value in a run that then failed, and in any other run.
    pub stale_reads_before_failure: Vec<String>,
    pub other_stale_reads: Vec<String>,
    /// The kernels whose results depended on timing in a run that then failed.
    pub interleaved_before_failure: BTreeSet<String>,
    /// Those that depend on the order of their adds, by file and line.
    pub unordered_float_sums: Vec<FloatSum>,
    pub unseen: BTreeSet<Unseen>,
    pub suppressed: usize,
    /// How often each of [`REVIEWS`] was met, by its position.
    pub excused: BTreeMap<usize, u64>,
    /// Only under `--baseline`.
    pub baseline: Option<Matched>,
    /// What the runtime could not do.
    pub refusals: Vec<String>,
    /// Bounds reached, and work that was cut short.
    pub limits: Vec<String>,
    /// Why the command itself gave up.
    pub failure: Option<String>,
}

impl Summary {
    /// Whether there were launches, and every one that the user chose was checked to its end.
    pub fn is_complete(&self) -> bool {
        self.launches > 0 && self.refusals.is_empty() && self.limits.is_empty() && self.failure.is_none()
    }

    /// Why a program that ran under `check` had no kernel checked, if so.
    pub fn why_nothing_was_checked(&self) -> Option<&'static str> {
        let reason = if !self.skipped_kernels.is_empty() {
            "no kernel that ran matches --kernel"
        } else if !self.refusals.is_empty() {
            "no kernel could be launched"
        } else if !self.limits.is_empty() {
            "no launch began"
        } else {
            "the program launched no kernel through atomscope. If it has kernels, give a CUDA or HIP program as \
             source or build it with `atomscope cc`; an OpenCL one must use the ICD loader, and a Python one must \
             keep PYTHONPATH and LD_LIBRARY_PATH"
        };
        (self.checking && self.failure.is_none() && self.kernels.is_empty()).then_some(reason)
    }

    /// If the kernels' dialects disagree, it is the widest of their words: a core is a thread, and a thread is
    /// a work-item.
    fn word_for_item(&self) -> &'static str {
        let words =
            [Dialect::OpenCl, Dialect::Cuda, Dialect::AscendCores].map(|dialect| dialect.words().item);
        let is_used = |word: &&str| self.dialects.iter().any(|dialect| dialect.words().item == *word);
        words.into_iter().find(is_used).unwrap_or(words[0])
    }

    pub fn checked(&self) -> String {
        let seeds = match self.seeds[..] {
            [seed] => format!("the schedule of seed {seed}"),
            [first, .., last] => {
                format!("{} (seeds {first} to {last})", counted(self.seeds.len(), "schedule"))
            }
            [] => "no schedule".into(),
        };
        let trials = match self.trials {
            0 => String::new(),
            count => format!(", and in {}", counted(count, "trial")),
        };
        format!(
            "{} of {} ({}, {}) under {seeds}{trials}",
            counted(self.launches, "launch"),
            counted(self.kernels.len(), "kernel"),
            counted(self.work_items, self.word_for_item()),
            counted(self.accesses, "access"),
        )
    }

    pub(crate) fn reviews(&self) -> impl Iterator<Item = (&'static Review, u64)> {
        self.excused.iter().filter_map(|(&position, &count)| Some((REVIEWS.get(position)?, count)))
    }

    /// What was found inside libraries and is known to be harmless, if anything.
    pub(crate) fn reviewed(&self) -> Option<String> {
        let met: Vec<_> = self
            .reviews()
            .map(|(review, count)| format!("{} {}", review.name, counted(count, "time")))
            .collect();
        let findings = counted(met.len(), "known finding");
        (!met.is_empty()).then(|| {
            format!("{findings} inside libraries, harmless by list {LIST_VERSION} ({})", met.join(", "))
        })
    }

    /// What no run of this program can show.
    pub fn never_checked(&self) -> Vec<String> {
        self.unseen
            .iter()
            .map(Unseen::to_string)
            .chain(["reordered stores and loads of later stores".into()])
            .collect()
    }

    pub(crate) fn past_launch_limit(&self) -> Option<String> {
        let (limit, skipped) = (self.launch_limit?, counted(self.skipped_launches, "launch"));
        Some(format!("{skipped} after each kernel's first {limit} (--launches {limit})"))
    }

    pub fn not_checked(&self) -> String {
        const NAMED: usize = 5;
        let mut parts = Vec::new();
        if !self.skipped_kernels.is_empty() {
            let mut names: Vec<_> = self
                .skipped_kernels
                .iter()
                .take(NAMED)
                .map(|name| format!("`{}`", short_name(name)))
                .collect();
            names.extend((self.skipped_kernels.len() > NAMED).then(|| "...".into()));
            parts.push(format!(
                "{} outside --kernel ({})",
                counted(self.skipped_kernels.len(), "kernel"),
                names.join(", ")
            ));
        }
        parts.extend(self.past_launch_limit());
        parts.extend(self.never_checked());
        parts.push(match &self.explored {
            Some(explored) if explored.is_finished() => "other inputs".into(),
            Some(_) => "other inputs and schedules (--schedules N)".into(),
            None => "other inputs and schedules (--schedules N, --explore)".into(),
        });
        parts.join("; ")
    }
}
