//! What the code around a site says of it. It chooses among repairs, and never decides whether there is a race.

use crate::event::SiteId;

/// Where a site lies in its function, and what it is there for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SiteFlow {
    /// Tells the functions of all programs apart.
    pub function: u64,
    /// Rises in the order in which the function runs, but for the jumps that repeat a loop.
    pub step: u32,
    pub is_in_loop: bool,
    pub purpose: Purpose,
    /// It is an exchange or a compare-exchange, and so may take a lock.
    pub exchanges: bool,
    /// It is an atomic that leaves its cell as it is, such as a load or an add of 0.
    pub changes_nothing: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Other,
    /// The plain load or the plain store of an update such as `x += 1`, with the store's step.
    Update(u32),
    /// A read that a loop repeats until the cell's value changes.
    Poll,
    /// An atomic whose value only goes into stores, as in `out[atomicAdd(count, 1)] = x`.
    FeedsStores,
}

/// By site. The host's calls have none.
#[derive(Default)]
pub struct Flows(Vec<Option<SiteFlow>>);

impl Flows {
    pub fn set(&mut self, site: SiteId, flow: SiteFlow) {
        let index = site.0 as usize;
        self.0.resize(self.0.len().max(index + 1), None);
        self.0[index] = Some(flow);
    }

    pub fn get(&self, site: SiteId) -> Option<SiteFlow> {
        *self.0.get(site.0 as usize)?
    }

    /// With nothing special about a site that has no flow.
    pub fn of(&self, site: SiteId) -> SiteFlow {
        self.get(site).unwrap_or_default()
    }

    /// Whether both are in one function, and `first` comes first there.
    pub fn precedes(&self, first: SiteId, second: SiteId) -> bool {
        let both = self.get(first).zip(self.get(second));
        both.is_some_and(|(first, second)| first.function == second.function && first.step < second.step)
    }

    /// Whether both accesses belong to one update in the code, such as `*sum += x`.
    pub fn are_one_update(&self, accesses: [SiteId; 2]) -> bool {
        let [first, second] = accesses.map(|site| self.of(site));
        matches!(first.purpose, Purpose::Update(_))
            && (first.function, first.purpose) == (second.function, second.purpose)
    }

    /// Whether the atomic at `read` could be what keeps the later of two accesses back until the earlier is over.
    ///
    /// In one run, any atomic that two work-items share may seem to carry a signal: a counter of tasks, say.
    /// A release and an acquire there would order these two accesses, and the next two would race as before.
    pub fn may_guard(&self, read: SiteId, accesses: [SiteId; 2], later_writes: bool) -> bool {
        let read = self.of(read);
        match read.purpose {
            Purpose::Poll => true,
            // All make that update, so only a lock or a look at whose turn it is can keep them apart.
            _ if self.are_one_update(accesses) => read.exchanges || read.changes_nothing,
            Purpose::FeedsStores => later_writes,
            _ => true,
        }
    }
}
