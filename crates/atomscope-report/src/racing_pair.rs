//! Two lines that race, and how they stand to each other in the code. A finding keeps one for each pair of lines
//! that is folded into it, so that its advice covers them all.

use std::mem::discriminant;

use atomscope_atomics::Scope;
use serde::{Deserialize, Serialize};

use crate::observation::SourceSite;

/// A few hundred racing lines make tens of thousands of pairs, and advice can name only a few.
const MOST_PAIRS: usize = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RacingPair {
    /// The pattern says which access is which. Neither has a work-item.
    pub first: SourceSite,
    pub second: SourceSite,
    pub writes: [bool; 2],
    pub pattern: Pattern,
    /// The widest at which they raced.
    pub distance: Scope,
    pub same_command: bool,
    /// The race's repairs would order them.
    pub is_repaired: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    /// They are in different functions or commands.
    Unknown,
    /// Both are parts of one update, such as `x += 1`.
    Update,
    /// The first is a part of such an update, and the second is another update.
    TwoUpdates { second_is_atomic: bool },
    /// Both are one store.
    OneStore,
    /// The first writes a cell that the second polls.
    Flag,
    /// The first stands before the second. `open_loop` is the loop around both, if it has no barrier at all.
    Sequence { open_loop: Option<Box<SourceSite>> },
    /// The second stands before the first in the loop `repeated`, with `barrier` between them. But the first
    /// raced with the second of a later iteration.
    NextIteration { barrier: Box<SourceSite>, repeated: Box<SourceSite> },
    /// The same in a loop that a vendor's compiler has unrolled, so that only the lines show it.
    Unrolled { barrier: Box<SourceSite> },
}

impl RacingPair {
    /// Whether both are on the same two lines, and both within a command or both between commands.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        let are_on = |first: &SourceSite, second| {
            self.first.is_reached_like(first) && self.second.is_reached_like(second)
        };
        self.same_command == other.same_command
            && (are_on(&other.first, &other.second) || are_on(&other.second, &other.first))
    }

    /// Returns whether it adds anything to the others.
    pub(crate) fn add_to(self, pairs: &mut Vec<Self>) -> bool {
        let is_alike = |old: &Self| {
            old.is_beside(&self)
                && old.is_repaired == self.is_repaired
                && discriminant(&old.pattern) == discriminant(&self.pattern)
        };
        // Past the limit, a pair is still needed if it changes what is said of the others.
        let is_needed = pairs.len() < MOST_PAIRS
            || pairs.iter().all(|old| old.distance < self.distance || old.same_command != self.same_command)
            || self.is_repaired && pairs.iter().any(|old| old.is_beside(&self));
        match pairs.iter_mut().find(|old| is_alike(old)) {
            Some(old) if old.distance < self.distance => *old = self,
            None if is_needed => pairs.push(self),
            _ => return false,
        }
        true
    }
}

impl SourceSite {
    /// Whether both are on one line, and called from the same lines.
    pub(crate) fn is_reached_like(&self, other: &Self) -> bool {
        let lines = |site: &Self| site.callers.iter().map(|caller| caller.line).collect::<Vec<_>>();
        self.is_on_line_of(other) && lines(self) == lines(other)
    }

    /// Where the calls that lead to two sites part. A barrier between the sites goes between these places.
    pub(crate) fn where_calls_part(&self, other: &Self) -> [Self; 2] {
        let places = |site: &'_ Self| {
            let callers = site.callers.iter().rev().filter(|caller| caller.library().is_none());
            callers.chain([&site.place]).cloned().collect::<Vec<_>>()
        };
        let mut both = places(self).into_iter().zip(places(other));
        let parting = both.find(|(one, other)| (&one.file, one.line) != (&other.file, other.line));
        let at = |site: &Self, place| Self { place, callers: Vec::new(), ..site.clone() };
        match parting {
            Some((one, another)) => [at(self, one), at(other, another)],
            None => [self.clone(), other.clone()],
        }
    }
}
