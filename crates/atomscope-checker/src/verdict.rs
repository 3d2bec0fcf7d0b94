//! Names a race: which kind it is, and what would repair it.

use atomscope_atomics::Scope;

use crate::event::SiteId;
use crate::finding::{Change, Kind, Severity};
use crate::hypothesis::{Hypothesis, Question};

pub struct Verdict {
    pub kind: Kind,
    pub severity: Severity,
    pub repairs: Vec<(SiteId, Change)>,
}

const fn hypothesis(widen: bool, acquire: bool, release: bool, name_space: bool) -> Hypothesis {
    Hypothesis { widen, acquire, release, name_space }
}

const ACQUIRE: Hypothesis = hypothesis(false, true, false, false);
const ANYTHING: Hypothesis = hypothesis(true, true, true, true);

/// Wider scopes first, then stronger orders, then the flags of barriers.
const IN_TURN: [Hypothesis; 8] = [
    hypothesis(true, false, false, false),
    ACQUIRE,
    hypothesis(true, true, false, false),
    hypothesis(false, false, true, false),
    hypothesis(true, false, true, false),
    hypothesis(false, true, true, false),
    hypothesis(true, true, true, false),
    hypothesis(false, false, false, true),
];

impl Verdict {
    pub fn warning(kind: Kind) -> Self {
        Self { kind, severity: Severity::Warning, repairs: Vec::new() }
    }

    pub fn error(kind: Kind, repairs: Vec<(SiteId, Change)>) -> Self {
        Self { kind, severity: Severity::Error, repairs }
    }

    /// For accesses that are not both atomic.
    pub fn of_race(question: &Question, later_is_volatile: bool) -> Self {
        let Some(widest) = question.search(ANYTHING) else { return Self::error(Kind::DataRace, Vec::new()) };
        let path = IN_TURN.iter().find_map(|&hypothesis| question.search(hypothesis)).unwrap_or(widest);
        let repairs = path.repairs().to_vec();
        let any = |is: fn(&Change) -> bool| repairs.iter().any(|(_, change)| is(change));
        let widens = any(|change| matches!(change, Change::WidenAtomic { .. } | Change::WidenFence { .. }));
        let acquires = any(|change| matches!(change, Change::Acquire { .. }));
        if repairs.is_empty() || any(|change| matches!(change, Change::NameSpace)) {
            Self::error(Kind::DataRace, repairs)
        } else if any(|change| matches!(change, Change::Release { .. })) {
            Self::error(Kind::MissingRelease, repairs)
        } else if acquires && !later_is_volatile {
            Self::error(Kind::MissingAcquire, repairs)
        } else if widens {
            Self::error(Kind::NarrowScope, repairs)
        } else {
            Self { repairs, ..Self::warning(Kind::MissingAcquire) }
        }
    }

    /// For two atomics, each given by its site and scope, that do not reach each other.
    pub fn of_scopes(question: &Question, atomics: [(SiteId, Scope); 2]) -> Self {
        // The scopes were meant to be narrow, with a signal between; an atomic is as good as volatile.
        if let Some(path) = question.search(ACQUIRE).filter(|path| !path.repairs().is_empty()) {
            return Self { repairs: path.repairs().to_vec(), ..Self::warning(Kind::MissingAcquire) };
        }
        let needs = question.timeline.distance(question.earlier, question.later);
        let narrow = atomics.into_iter().filter(|&(_, has)| has < needs);
        let mut repairs: Vec<_> =
            narrow.map(|(site, has)| (site, Change::WidenAtomic { has, needs })).collect();
        repairs.dedup();
        Self::error(Kind::NarrowScope, repairs)
    }
}
