//! Finds the float sums whose rounding depends on the schedule: those with two adds to one cell that nothing orders.
//!
//! That is no race, and this changes nothing else in the detector. One record for each cell is enough: if every add
//! follows the one before it, then all are in order.

use atomscope_atomics::{Op, Order};

use super::full::accessor;
use crate::detector::Detector;
use crate::event::{Access, Command, RegionId, SiteId, Transfer};
use crate::shadow::PAGE_BYTES;
use crate::shadow::access_kind::AccessKind;
use crate::shadow::accessor::{Accessor, Known};
use crate::shadow::record::Record;

/// How a site adds floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Summing {
    /// Each of its updates is an add or a subtraction.
    Directly,
    /// It is the compare-exchange of a loop.
    InLoop,
}

/// A site that has added to a cell in no fixed order with another add.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnorderedSum {
    pub site: SiteId,
    pub command: Command,
    /// The other add was another command's.
    pub spans_commands: bool,
}

#[derive(Clone, Copy, Default)]
struct SiteState {
    summing: Option<Summing>,
    /// By [`UnorderedSum::spans_commands`].
    is_reported: [bool; 2],
}

#[derive(Default)]
pub(crate) struct Sums {
    /// By site, up to the last that sums.
    sites: Vec<SiteState>,
    new: Vec<UnorderedSum>,
}

impl Sums {
    #[inline(always)]
    pub fn summing(&self, site: SiteId) -> Option<Summing> {
        self.sites.get(site.0 as usize)?.summing
    }

    #[inline(always)]
    fn is_reported(&self, site: SiteId, spans_commands: bool) -> bool {
        self.sites.get(site.0 as usize).is_some_and(|state| state.is_reported[usize::from(spans_commands)])
    }

    fn state(&mut self, site: SiteId) -> &mut SiteState {
        let index = site.0 as usize;
        if index >= self.sites.len() {
            self.sites.resize(index + 1, SiteState::default());
        }
        &mut self.sites[index]
    }

    #[inline(always)]
    pub fn note_unordered(&mut self, accessor: &Accessor, earlier: Record) {
        let spans_commands = !accessor.is_in_my_command(earlier);
        for add in [earlier, accessor.new] {
            let site = accessor.kinds.site_of(add);
            if !self.is_reported(site, spans_commands) {
                self.report(
                    site,
                    accessor.timeline.command_of(accessor.actor(add).group).info,
                    spans_commands,
                );
            }
        }
    }

    #[cold]
    pub fn report(&mut self, site: SiteId, command: Command, spans_commands: bool) {
        if !std::mem::replace(&mut self.state(site).is_reported[usize::from(spans_commands)], true) {
            self.new.push(UnorderedSum { site, command, spans_commands });
        }
    }
}

impl Detector {
    /// From now on, the site's updates and [`Transfer::Atomic`] copies count as adds of floats. A [`Transfer::Update`]
    /// says so itself. Cursors must be made anew.
    pub fn set_summing(&mut self, site: SiteId, summing: Summing) {
        self.sums.state(site).summing = Some(summing);
    }

    /// Where the next add of floats to this byte will look, if there has been one nearby. It is only to be prefetched.
    #[inline(always)]
    pub fn sum_shadow_of(&self, region: RegionId, offset: u64) -> Option<*const u8> {
        Some(std::ptr::from_ref(self.shadow.regions.get(region.0 as usize)?.addends.get(offset)?).cast())
    }

    /// Those found since the last call. A site is given at most once within a command, and once between two.
    pub fn take_unordered_sums(&mut self) -> Vec<UnorderedSum> {
        std::mem::take(&mut self.sums.new)
    }
}

/// These act on the selected group.
impl Detector {
    pub(crate) fn note_sum_in_copy(
        &mut self,
        item: u32,
        access: Access,
        kind: AccessKind,
        transfer: Transfer,
    ) {
        let adds_floats = match transfer {
            Transfer::Update(op, ty) => op == Op::Add && ty.is_float(),
            Transfer::Atomic => self.sums.summing(access.site).is_some(),
            Transfer::Read | Transfer::Write => false,
        };
        if adds_floats {
            self.note_sum(item, access, kind, Order::Relaxed);
        }
    }

    /// Call it before the add acquires: the order that adds give each other is only the one in which they came.
    #[inline(never)]
    pub(crate) fn note_sum(&mut self, item: u32, access: Access, kind: AccessKind, order: Order) {
        self.open_pages(access, item, kind);
        let region = &mut self.shadow.regions[access.region.0 as usize];
        let accessor = accessor(&self.timeline, &self.kinds, &self.groups.current, region.shared, item, kind);
        // Such a loop may have acquired from the add before it already, as it read the cell.
        let ignores_clocks = order.releases() && self.sums.summing(access.site) == Some(Summing::InLoop);
        let is_ordered = |earlier: Record| match accessor.follows(earlier) {
            Known::ToItem | Known::ToGroup if ignores_clocks => follows_in_group(&accessor, earlier),
            known => known != Known::No,
        };
        let (mut start, end) = (access.offset, access.offset + access.bytes);
        while start < end {
            let bytes = start..end.min((start + 1).next_multiple_of(PAGE_BYTES));
            start = bytes.end;
            for earlier in region.addends.cells(bytes) {
                if accessor.is_retired(*earlier) || is_ordered(*earlier) {
                    *earlier = accessor.new;
                } else {
                    // It stays, so that this work-item's adds at other sites meet it too.
                    self.sums.note_unordered(&accessor, *earlier);
                }
            }
        }
    }
}

/// Whether program order or a barrier puts the record first.
fn follows_in_group(accessor: &Accessor, record: Record) -> bool {
    let (earlier, me) = (accessor.actor(record), accessor.me());
    earlier == me
        || earlier.group == me.group && record.tick() < accessor.group.barrier_ordered_before(accessor.domain)
}
