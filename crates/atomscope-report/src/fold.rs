//! The rule for when two findings are one, so that one mistake is reported once.
//!
//! Two findings fold if they are on the same lines, whatever their kind, process or schedule. Two races of
//! one run of one process also fold if
//!
//! - the lines of one are all among those of another that is at least as grave, or
//! - they are of one kind and need a repair on the same line, or
//! - they are of one kind, need no repair, are in one allocation and share a line.
//!
//! An error speaks for a warning. Of two races of one run, the first speaks for the other, unless only the
//! first could be cured by a stronger order: that diagnosis has then turned out wrong. Otherwise the kind
//! that is listed first in [`Kind`] speaks, and a note names the other.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::mem::discriminant;

use atomscope_atomics::Space;

use crate::observation::{Fault, Observation, Race, SourceSite};
use crate::symbolize::Symbols;
use crate::{Finding, Kind, Severity, Site};

/// One run of one process. Allocations and diagnoses can be compared only within one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Run {
    pub schedule: usize,
    pub process: usize,
}

/// One or more observations that have been folded.
pub struct Folded {
    /// The one that speaks for the rest.
    pub observation: Observation,
    pub finding: Finding,
    pub run: Run,
    /// Whether it may still fold as a race of its run.
    is_open: bool,
    /// The numbers of all its observations.
    pub members: Vec<usize>,
    /// The other kinds of its severity that its lines show.
    other_kinds: BTreeSet<Kind>,
    /// The lines of the accesses, and the lines of every site: what is blamed can vary with the schedule.
    lines: [Lines; 2],
}

/// File, line and text: kernels built from different strings can share a name and a line number.
type Lines = BTreeSet<(String, u32, String)>;

/// How a new finding folds with a kept one. If it could fold with several, the first of these wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Match {
    Outranks,
    SameRace,
    SameLines,
}

/// Folds findings in the order given.
pub fn fold(findings: impl IntoIterator<Item = Folded>, symbols: &Symbols) -> Vec<Folded> {
    let mut kept: Vec<Folded> = Vec::new();
    for mut new in findings {
        let matches = kept.iter().enumerate().filter_map(|(index, old)| Some((old.matches(&new)?, index)));
        let Some((how, index)) = matches.min() else {
            kept.push(new);
            continue;
        };
        let old = &mut kept[index];
        if how == Match::Outranks || how == Match::SameLines && new.precedence() < old.precedence() {
            std::mem::swap(old, &mut new);
        }
        old.absorb(new, how, symbols);
    }
    kept
}

impl Folded {
    pub fn new(number: usize, run: Run, observation: Observation, symbols: &Symbols) -> Self {
        let finding = symbols.locate(observation.finding());
        let (lines, members, other_kinds) = (lines_of(&finding), vec![number], BTreeSet::new());
        Self { observation, finding, run, is_open: true, members, other_kinds, lines }
    }

    /// Its run's races have all been folded, so from now on only its lines count.
    pub fn close(self) -> Self {
        Self { is_open: false, ..self }
    }

    /// Errors first, then by file and line.
    pub fn sort(all: &mut [Self]) {
        all.sort_by(|a, b| (b.finding.severity, &a.lines).cmp(&(a.finding.severity, &b.lines)));
    }

    pub fn into_finding(self) -> Finding {
        let mut finding = self.finding;
        finding
            .notes
            .extend(self.other_kinds.iter().map(|kind| format!("the same lines also show `{kind}`")));
        finding
    }

    fn precedence(&self) -> (Reverse<Severity>, Kind) {
        (Reverse(self.finding.severity), self.finding.kind)
    }

    fn open_race(&self) -> Option<&Race> {
        match &self.observation.fault {
            Fault::Race(race) if self.is_open => Some(race),
            _ => None,
        }
    }

    fn matches(&self, new: &Self) -> Option<Match> {
        if let (Some(old_race), Some(new_race), true) =
            (self.open_race(), new.open_race(), self.run == new.run)
        {
            if new_race.outranks(old_race) && new_race.has_lines_of(old_race) {
                return Some(Match::Outranks);
            }
            let is_as_grave = self.finding.severity >= new.finding.severity;
            if is_as_grave && old_race.has_lines_of(new_race)
                || old_race.has_cause_of(new_race, self.has_memory_of(new, new_race.space))
            {
                return Some(Match::SameRace);
            }
        }
        self.lines.iter().any(|lines| new.lines.contains(lines)).then_some(Match::SameLines)
    }

    /// All of a kernel's shared memory counts as one allocation.
    fn has_memory_of(&self, other: &Self, space: Space) -> bool {
        let allocation = |each: &Self| each.observation.memory.as_ref().and_then(|memory| memory.allocation);
        allocation(self) == allocation(other)
            && (space != Space::Shared || self.observation.command == other.observation.command)
    }

    fn absorb(&mut self, other: Self, how: Match, symbols: &Symbols) {
        self.members.extend(other.members);
        if other.finding.severity == self.finding.severity {
            self.other_kinds.extend(other.other_kinds);
            self.other_kinds.extend((how == Match::SameLines).then_some(other.finding.kind));
            self.other_kinds.remove(&self.finding.kind);
        }
        if let (Match::SameRace, Fault::Race(own), Fault::Race(other)) =
            (how, &mut self.observation.fault, other.observation.fault)
        {
            own.absorb(*other);
            self.finding = symbols.locate(self.observation.finding());
            self.lines = lines_of(&self.finding);
        }
    }
}

impl Race {
    fn accesses(&self) -> impl Iterator<Item = &SourceSite> {
        [&self.earlier.site, &self.later.site].into_iter().chain(&self.others)
    }

    fn has_line(&self, site: &SourceSite) -> bool {
        self.accesses().any(|own| own.is_on_line_of(site))
    }

    fn has_lines_of(&self, other: &Self) -> bool {
        other.accesses().all(|site| self.has_line(site))
    }

    fn outranks(&self, old: &Self) -> bool {
        let rank = |race: &Self| (!race.cause.is_benign(), !race.cause.is_missing_order());
        !self.cause.is_benign() && rank(self) > rank(old)
    }

    fn has_cause_of(&self, other: &Self, is_same_memory: bool) -> bool {
        if self.cause != other.cause {
            return false;
        }
        if self.repairs.is_empty() && other.repairs.is_empty() {
            return is_same_memory && other.accesses().any(|site| self.has_line(site));
        }
        self.repairs.iter().any(|(own, _)| other.repairs.iter().any(|(site, _)| site.is_on_line_of(own)))
    }

    /// Takes on the other's lines, and its repairs if it is of the same kind.
    fn absorb(&mut self, other: Self) {
        for site in other.accesses() {
            if !self.has_line(site) {
                self.others.push(SourceSite { item: None, ..site.clone() });
            }
        }
        if self.verdict().0 != other.verdict().0 {
            return;
        }
        for (site, change) in other.repairs {
            let mut repairs = self.repairs.iter_mut();
            match repairs
                .find(|(at, own)| at.is_on_line_of(&site) && discriminant(own) == discriminant(&change))
            {
                Some(own) if own.1.needs() < change.needs() => *own = (site, change),
                Some(_) => {}
                None => self.repairs.push((site, change)),
            }
        }
    }
}

fn lines_of(finding: &Finding) -> [Lines; 2] {
    let line = |Site { place, label, .. }: &Site| match place.line {
        0 => (finding.kernel.clone(), 0, label.clone()),
        line => (place.file.clone(), line, place.text.trim().into()),
    };
    let lines = |sites: &[Site]| {
        let nowhere = sites.is_empty().then(|| (finding.kernel.clone(), 0, finding.message.clone()));
        sites.iter().map(line).chain(nowhere).collect()
    };
    let accesses = match finding.kind {
        Kind::BarrierDivergence | Kind::Hang => &finding.sites[..],
        _ => finding.sites.get(..2).unwrap_or(&finding.sites),
    };
    [lines(accesses), lines(&finding.sites)]
}
