//! Remembers which loads returned stale values, so that a fault which follows one can say so.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use atomscope_checker::{SiteId, StaleReadId};
use atomscope_report::observation::{Observation, StaleRead};
use atomscope_report::{Dialect, WorkItem, session};

use crate::Address;

/// A group that reads more stale values keeps the latest of them.
const MOST_PER_GROUP: usize = 8;

/// A kernel's name, its device and a group's position.
pub type GroupName = (String, u32, [u32; 3]);

struct Taken {
    local: [u32; 3],
    site: SiteId,
    address: Address,
    read: Rc<StaleRead>,
    /// Its work-item has since read atomically at another site, so it was not just spinning.
    has_gone_on: bool,
}

#[derive(Default)]
pub struct StaleReads {
    /// By whether a trial's detector gave the id.
    pub described: HashMap<(bool, StaleReadId), Rc<StaleRead>>,
    /// In the present run. A read is dropped once its work-item reads the cell again, as a spin loop does.
    taken: BTreeMap<GroupName, Vec<Taken>>,
    /// By kernel, the different reads that have been dropped after their work-item had gone on.
    dropped: HashMap<String, Vec<Rc<StaleRead>>>,
    /// The addresses of those descriptions that the summary has.
    summarised: HashSet<*const StaleRead>,
}

impl StaleReads {
    pub fn begin_run(&mut self) {
        self.taken.clear();
        self.dropped.clear();
    }

    /// The work-item has read the cell, and got a stale value if `read` says so. Returns whether its group still
    /// has any.
    pub fn note(
        &mut self,
        group: GroupName,
        local: [u32; 3],
        (site, address): (SiteId, Address),
        read: Option<Rc<StaleRead>>,
    ) -> bool {
        let dropped = self.dropped.entry(group.0.clone()).or_default();
        let taken = self.taken.entry(group).or_default();
        taken.iter_mut().for_each(|each| each.has_gone_on |= each.local == local && each.site != site);
        for Taken { read, has_gone_on, .. } in
            taken.extract_if(.., |each| (each.local, each.address) == (local, address))
        {
            if has_gone_on && !dropped.iter().any(|other| Rc::ptr_eq(other, &read)) {
                dropped.push(read);
            }
        }
        taken.extend(read.map(|read| Taken { local, site, address, read, has_gone_on: false }));
        taken.drain(..taken.len().saturating_sub(MOST_PER_GROUP));
        !taken.is_empty()
    }

    /// Gives the observation the latest stale read of one of its work-items, or else of one of their groups.
    pub fn attach(&self, observation: &mut Observation) {
        if self.taken.is_empty() {
            return;
        }
        let of_group = |item: &WorkItem| self.taken.get(&(item.kernel.clone(), item.device, item.group));
        let items = observation.fault.work_items();
        let own = items.iter().find_map(|item| of_group(item)?.iter().rfind(|each| each.local == item.local));
        let found = own.or_else(|| items.iter().find_map(|item| of_group(item)?.last()));
        observation.stale = found.map(|taken| Box::new(StaleRead::clone(&taken.read)));
    }

    /// At the end of a kept run: the program may yet fail because of these.
    pub fn write_summary(&mut self, kernel: &str, dialect: Dialect) {
        let (own, others): (BTreeMap<_, _>, _) =
            std::mem::take(&mut self.taken).into_iter().partition(|((name, ..), _)| name == kernel);
        self.taken = others;
        let taken = own.into_values().flatten();
        // A read that was repeated is the less likely cause, but its first value may have been used meanwhile.
        for read in taken.map(|taken| taken.read).chain(self.dropped.remove(kernel).into_iter().flatten()) {
            if self.summarised.insert(Rc::as_ptr(&read)) {
                session::stale_read(dialect, StaleRead::clone(&read));
            }
        }
    }
}
