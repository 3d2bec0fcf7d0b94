//! Stops a work-item before a step for as long as the others can go on without it.
//!
//! Some faults need one work-item to fall far behind: it has read a stack's top while others pop and push, or has
//! joined a queue and not yet linked itself in, or is the last to arrive although its group started early. No short
//! hold shows those. Delaying the first work-item that comes to a site does, and a kernel has few sites.

use std::collections::VecDeque;

use super::{StepAhead, Who};
use crate::Address;

/// Later sites of a kernel delay nobody.
const MOST_SITES: usize = 24;

/// Where a run delays the first work-item that comes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delayed {
    Nowhere,
    /// At the site that is reached after this many others.
    AtSite(usize),
    /// At each site.
    AtEachSite,
    /// The same, once a group, among the groups that are not [admitted](super::pacing::Pacer::admits_group), which only a large
    /// launch has. A delay would keep the others from going abreast.
    InLaterGroups,
}

/// A delayed work-item, and the cell of its step.
struct Watched {
    who: Who,
    cell: Address,
    /// The cell's value when the delay began. It is known once another work-item has changed it.
    first_value: Option<u128>,
    is_back: bool,
}

#[derive(Default)]
pub struct Delays {
    /// Those that have had their first work-item.
    sites: Vec<u32>,
    /// In the order in which they came.
    waiting: VecDeque<Who>,
    /// How many more may be delayed: their groups must leave room for others to start.
    room: u64,
    pub has_delayed_any: bool,
    /// Under [`Delayed::AtSite`], until the delayed work-item takes its step.
    watched: Option<Watched>,
    /// That step was a compare-exchange which succeeded, since the cell's value had left and come back.
    pub has_aba: bool,
}

impl Delays {
    /// `room` is how many groups fit at once.
    pub fn new(room: u64) -> Self {
        Self { room: room / 2, ..Self::default() }
    }

    /// Whether it must hear of every step. [`Delayed::InLaterGroups`] makes do with those that the pacer hears of.
    pub fn wants_steps(&self, delayed: Delayed) -> bool {
        match delayed {
            Delayed::Nowhere | Delayed::InLaterGroups => false,
            Delayed::AtSite(_) => !self.has_delayed_any,
            Delayed::AtEachSite => true,
        }
    }

    pub fn holds(&mut self, step: &StepAhead, delayed: Delayed) -> bool {
        let is_candidate = match delayed {
            Delayed::Nowhere => false,
            Delayed::InLaterGroups => !step.is_admitted,
            Delayed::AtSite(_) | Delayed::AtEachSite => true,
        };
        if !is_candidate
            || self.sites.contains(&step.site)
            || self.sites.len() == MOST_SITES
            || self.room == 0
            || self.waiting.iter().any(|who| who.group == step.who.group) && delayed == Delayed::InLaterGroups
        {
            return false;
        }
        self.sites.push(step.site);
        if matches!(delayed, Delayed::AtSite(others) if others + 1 != self.sites.len()) {
            return false;
        }
        (self.room, self.has_delayed_any) = (self.room - 1, true);
        self.waiting.push_back(step.who);
        self.watched = matches!(delayed, Delayed::AtSite(_)).then_some(Watched {
            who: step.who,
            cell: step.address,
            first_value: None,
            is_back: false,
        });
        true
    }

    /// Whether it must hear of every atomic, through [`Self::note_atomic`].
    #[inline]
    pub fn is_watching(&self) -> bool {
        self.watched.is_some()
    }

    /// An atomic has been performed. `has_exchanged` says that it was a compare-exchange, and succeeded.
    pub fn note_atomic(&mut self, who: Who, address: Address, [old, new]: [u128; 2], has_exchanged: bool) {
        if let Some(watched) = self.watched.take_if(|watched| watched.who == who) {
            self.has_aba = has_exchanged && watched.is_back;
        } else if let Some(watched) =
            self.watched.as_mut().filter(|watched| watched.cell == address && old != new)
        {
            // Zero comes back to every lock.
            watched.is_back = new == *watched.first_value.get_or_insert(old) && new != 0;
        }
    }

    /// Ends the delay early while its cell's value is back, which may not last.
    pub fn end_for_aba(&mut self) -> Option<Who> {
        self.watched.as_ref().filter(|watched| watched.is_back)?;
        self.end_one()
    }

    pub fn holds_any(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Ends the longest delay.
    pub fn end_one(&mut self) -> Option<Who> {
        self.waiting.pop_front()
    }
}
