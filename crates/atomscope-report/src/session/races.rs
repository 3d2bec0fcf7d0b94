//! A process's races. They are folded before they are written, since a few hundred racing lines make tens of
//! thousands of pairs.

use std::collections::BTreeSet;

use super::{ObservationId, Record, next_id};
use crate::{Observation, fold};

#[derive(Default)]
pub struct Races {
    kept: Vec<Observation>,
    /// By position, as is the next.
    ids: Vec<ObservationId>,
    changed: BTreeSet<usize>,
}

impl Races {
    /// Returns the id under which the race is counted, which it may share with earlier ones.
    pub fn add(&mut self, race: Observation) -> ObservationId {
        let (position, has_changed) = fold::by_cause(&mut self.kept, race);
        self.ids.resize_with(self.kept.len(), || ObservationId(next_id()));
        self.changed.extend(has_changed.then_some(position));
        self.ids[position]
    }

    /// A record for each race that is new or has changed since the last call.
    pub fn take_records(&mut self) -> impl Iterator<Item = Record> {
        std::mem::take(&mut self.changed).into_iter().map(|position| Record::Observed {
            id: self.ids[position],
            observation: Box::new(self.kept[position].clone()),
        })
    }

    /// Writes those records to the session.
    pub fn write(&mut self) {
        self.take_records().for_each(|record| super::write(&record));
    }
}
