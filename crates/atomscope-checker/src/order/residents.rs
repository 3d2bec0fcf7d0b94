//! The live groups. The one that is running lies in the detector itself, where it is quick to reach.

use super::group::Group;
use crate::event::GroupId;

pub struct Residents {
    pub current: Group,
    selected: GroupId,
    /// By id. The selected group's place holds a blank; an ended group's keeps its allocations.
    all: Vec<Group>,
    free: Vec<GroupId>,
}

impl Default for Residents {
    fn default() -> Self {
        Self {
            current: Group::blank(),
            selected: GroupId(0),
            all: vec![Group::blank()],
            free: vec![GroupId(0)],
        }
    }
}

impl Residents {
    #[inline]
    pub fn selected(&self) -> GroupId {
        self.selected
    }

    #[inline]
    pub fn select(&mut self, id: GroupId) -> &mut Group {
        if id != self.selected {
            self.switch_to(id);
        }
        &mut self.current
    }

    #[cold]
    fn switch_to(&mut self, id: GroupId) {
        std::mem::swap(&mut self.current, &mut self.all[self.selected.0 as usize]);
        std::mem::swap(&mut self.current, &mut self.all[id.0 as usize]);
        self.selected = id;
    }

    pub fn get(&self, id: GroupId) -> &Group {
        if id == self.selected { &self.current } else { &self.all[id.0 as usize] }
    }

    pub fn allocate(&mut self) -> GroupId {
        self.free.pop().unwrap_or_else(|| {
            self.all.push(Group::blank());
            GroupId(self.all.len() as u32 - 1)
        })
    }

    pub fn release(&mut self, id: GroupId) {
        self.free.push(id);
    }
}
