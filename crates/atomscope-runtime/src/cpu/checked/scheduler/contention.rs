//! Which cells several groups use. A first run of a batch finds them out, so that in later runs a work-item can
//! wait on such a cell for the next group to come, however many groups lie between the two.

use foldhash::HashMap;

use super::{GroupSerial, Who};
use crate::Address;

/// The cells of a larger launch are a sample.
const MOST_CELLS: usize = 1 << 18;
/// A cell with this many visits, such as a counter or a lock, is taken to be visited for ever.
const MANY_VISITS: u8 = 8;

struct Cell {
    /// How many times a group used it after another had.
    visits: u8,
    /// The same, of those that are still to come in this run.
    visits_left: u8,
    last_group: Option<GroupSerial>,
    waiter: Option<Who>,
}

#[derive(Default)]
pub struct Contention {
    cells: HashMap<Address, Cell>,
}

impl Contention {
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    pub fn has(&self, address: Address) -> bool {
        self.cells.contains_key(&address)
    }

    /// In the first run.
    pub fn note(&mut self, address: Address, group: GroupSerial) {
        let has_room = self.cells.len() < MOST_CELLS;
        if let Some(cell) = self.cells.get_mut(&address) {
            let is_new = cell.last_group.replace(group) != Some(group);
            cell.visits = (cell.visits + u8::from(is_new)).min(MANY_VISITS);
        } else if has_room {
            self.cells
                .insert(address, Cell { visits: 0, visits_left: 0, last_group: Some(group), waiter: None });
        }
    }

    /// Before each later run.
    pub fn rewind(&mut self) {
        self.cells.retain(|_, cell| {
            (cell.visits_left, cell.last_group, cell.waiter) = (cell.visits, None, None);
            cell.visits > 0
        });
    }

    /// A work-item is about to use the cell. Returns `None` if it is not contended, and otherwise the work-item of
    /// another group that waited for that, if any. `is_first` says that this is no further step of a meeting, and so counts as a visit.
    pub fn visit(&mut self, address: Address, group: GroupSerial, is_first: bool) -> Option<Option<Who>> {
        let cell = self.cells.get_mut(&address)?;
        let follows_another = cell.last_group.replace(group).is_some_and(|last| last != group);
        if follows_another && is_first && cell.visits < MANY_VISITS {
            cell.visits_left = cell.visits_left.saturating_sub(1);
        }
        Some(cell.waiter.take_if(|waiter| waiter.group != group))
    }

    /// Makes the work-item the cell's waiter, if another group is still to come and nobody waits for it yet.
    pub fn wait(&mut self, address: Address, who: Who) -> bool {
        let cell = self.cells.get_mut(&address).filter(|cell| cell.visits_left > 0 && cell.waiter.is_none());
        cell.map(|cell| cell.waiter = Some(who)).is_some()
    }

    pub fn stop_waiting(&mut self, address: Address) {
        self.cells.get_mut(&address).into_iter().for_each(|cell| cell.waiter = None);
    }
}
