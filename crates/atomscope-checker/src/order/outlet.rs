//! The ways by which a group's accesses have become known to other groups.
//!
//! In a last-block reduction, every group releases once, into one counter. That counter's release sequence only
//! grows, so whoever learns of a group from it also learns of all the groups that had released there before. One
//! group's records can then [stand in for theirs](crate::shadow).

use atomscope_atomics::Scope;

use super::clock::{Clock, Joiner};
use super::domain::Domain;
use super::release_sequence::{ReleaseSequence, ScopeInstance};
use super::timeline::GroupIndex;

/// So many ended groups' outlets are kept. Without its outlet, a group's records only stand in for fewer others.
const KEPT: usize = 1 << 12;

#[derive(Default)]
pub enum Outlet {
    #[default]
    None,
    /// All its publications went into the sequence of this number, by atomics of this scope.
    One {
        sequence: u64,
        scope: Scope,
        /// What the sequence held of global memory after the first, for each instance that they can have reached.
        held: Vec<Clock>,
    },
    Several,
}

impl Outlet {
    /// `instances` are those beyond the group that an atomic of this scope reaches.
    pub fn after_publication(
        self,
        sequence: &ReleaseSequence,
        scope: Scope,
        instances: impl Iterator<Item = ScopeInstance>,
        joiner: &mut Joiner,
    ) -> Self {
        let held_for = |instance| {
            let mut clock = Clock::default();
            sequence.get(instance).inspect(|held| held[Domain::Main].add_to(&mut clock, joiner));
            clock
        };
        match self {
            Self::None => {
                Self::One { sequence: sequence.number, scope, held: instances.map(held_for).collect() }
            }
            Self::One { sequence: number, scope: first, .. }
                if (number, first) == (sequence.number, scope) =>
            {
                self
            }
            _ => Self::Several,
        }
    }
}

/// Those of the latest groups that ended with only one.
#[derive(Default)]
pub struct Outlets(Vec<Option<(GroupIndex, Vec<Clock>)>>);

impl Outlets {
    pub fn keep(&mut self, group: GroupIndex, outlet: Outlet) {
        let Outlet::One { held, .. } = outlet else { return };
        let place = group.number() as usize % KEPT;
        self.0.resize_with(self.0.len().max(place + 1), || None);
        self.0[place] = Some((group, held));
    }

    /// Whoever learns of an access of this ended group before its command's end learns all of one of these clocks.
    #[inline]
    pub fn of(&self, group: GroupIndex) -> Option<&[Clock]> {
        let (owner, held) = self.0.get(group.number() as usize % KEPT)?.as_ref()?;
        (*owner == group).then_some(held)
    }
}
