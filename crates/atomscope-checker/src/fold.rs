//! One cause gives one finding.

use atomscope_atomics::Space;

use crate::finding::{Finding, Kind, Place, Severity};

#[derive(Default)]
pub struct Findings {
    all: Vec<Finding>,
    /// For each finding, whether it has changed since it was last taken.
    changed: Vec<bool>,
    has_news: bool,
}

impl Place {
    pub(crate) fn is_on_line_of(&self, other: &Self) -> bool {
        self.line == other.line && self.file == other.file
    }
}

impl Finding {
    fn accesses(&self) -> impl Iterator<Item = &Place> {
        [&self.earlier.place, &self.later.place].into_iter().chain(&self.folded)
    }

    fn has_line(&self, place: &Place) -> bool {
        self.accesses().any(|own| own.is_on_line_of(place))
    }

    fn has_lines_of(&self, other: &Self) -> bool {
        other.accesses().all(|place| self.has_line(place))
    }

    /// An error outranks a warning. A race that no stronger order would cure outranks one that it would.
    fn rank(&self) -> (Severity, bool) {
        (self.severity, !matches!(self.kind, Kind::MissingRelease | Kind::MissingAcquire))
    }

    fn has_cause_of(&self, other: &Self) -> bool {
        if (self.kind, self.severity) != (other.kind, other.severity) {
            return false;
        }
        if !self.repairs.is_empty() || !other.repairs.is_empty() {
            return self
                .repairs
                .iter()
                .any(|own| other.repairs.iter().any(|r| r.place.is_on_line_of(&own.place)));
        }
        let same_memory = self.space == other.space
            && self.region_tag == other.region_tag
            && (self.space != Space::Shared || self.later.command.name == other.later.command.name);
        same_memory && other.accesses().any(|place| self.has_line(place))
    }

    fn absorb(&mut self, other: Self) {
        for place in other.accesses() {
            if !self.has_line(place) {
                self.folded.push(place.clone());
            }
        }
        for repair in other.repairs.into_iter().filter(|_| self.kind == other.kind) {
            let is_same = |own: &crate::Repair| {
                own.place.is_on_line_of(&repair.place)
                    && std::mem::discriminant(&own.change) == std::mem::discriminant(&repair.change)
            };
            match self.repairs.iter_mut().find(|own| is_same(own)) {
                Some(own) if own.change.needs() < repair.change.needs() => *own = repair,
                Some(_) => {}
                None => self.repairs.push(repair),
            }
        }
    }
}

impl Findings {
    /// Returns the id of the finding that now holds the new one, which has not been counted yet.
    pub fn add(&mut self, new: Finding) -> usize {
        let outranked = |old: &Finding| {
            old.rank() < new.rank()
                && (old.kind, new.severity) != (Kind::MissingAcquire, Severity::Warning)
                && new.has_lines_of(old)
        };
        let absorbs =
            |old: &Finding| old.severity >= new.severity && old.has_lines_of(&new) || old.has_cause_of(&new);
        let id = if let Some(id) = self.all.iter().position(outranked) {
            self.all[id] = Finding { id, count: self.all[id].count, ..new };
            id
        } else if let Some(id) = self.all.iter().position(absorbs) {
            self.all[id].absorb(new);
            id
        } else {
            self.all.push(Finding { id: self.all.len(), ..new });
            self.changed.push(true);
            self.all.len() - 1
        };
        self.has_news = true;
        id
    }

    pub fn count(&mut self, id: usize) {
        self.all[id].count += 1;
        self.changed[id] = true;
    }

    pub fn has_news(&self) -> bool {
        self.has_news
    }

    pub fn take(&mut self) -> Vec<Finding> {
        self.has_news = false;
        let all = self.all.iter().zip(&mut self.changed);
        all.filter_map(|(finding, changed)| std::mem::take(changed).then(|| finding.clone())).collect()
    }
}
