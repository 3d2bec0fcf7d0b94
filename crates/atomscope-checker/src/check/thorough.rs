//! The fast path's second try, for a caller that can afford a call.
//!
//! It also takes a plain access to two cells, order that only clocks show, and a history of any length that the access
//! only adds to. It follows the full check's own rules, but like the first try it finds no race, and leaves cursors valid.

use super::fast_path::{FastAccess, ShadowCursor};
use crate::detector::Detector;
use crate::order::group::Group;
use crate::order::timeline::Timeline;
use crate::shadow::PAGE_BYTES;
use crate::shadow::access_kind::{AccessKind, AccessKinds, Class, Operation};
use crate::shadow::accessor::Accessor;
use crate::shadow::arena::Cell;
use crate::shadow::history::add_inline;
use crate::shadow::record::Record;

#[inline(always)]
pub(super) fn full_accessor<'a>(
    timeline: &'a Timeline,
    kinds: &'a AccessKinds,
    group: &'a Group,
    cursor: &ShadowCursor,
    new: Record,
    class: Class,
) -> Accessor<'a> {
    let ShadowCursor { domain, retired_before, key, .. } = *cursor;
    // Only the full check is told the memory's grain. The coarse one orders less.
    Accessor {
        timeline,
        kinds,
        group,
        domain,
        is_shared: key.is_shared(),
        retired_before,
        new,
        class,
        is_coarse: true,
    }
}

impl Detector {
    /// For an access that covers two cells. If only the first takes it, the full check finds it there, which does no harm.
    #[inline(always)]
    pub(super) fn try_halves(&mut self, access: &mut FastAccess, operation: Operation) -> Option<AccessKind> {
        let FastAccess { offset, bytes, .. } = *access;
        let region = self.shadow.regions.get(access.cursor.region.0 as usize)?;
        let page = region.pages.get((offset / PAGE_BYTES) as usize)?;
        let width = 1 << page.shift;
        let fits = page.has_cell(offset, width) && bytes == 2 * width && offset.is_multiple_of(bytes);
        if !fits || page.whole_tick >= self.groups.current.stream_ordered_before {
            return None;
        }
        let first = page.cell_at(offset);
        self.try_cell(first, access, operation)?;
        let second = FastAccess { cursor: access.cursor, offset: offset + width, ..*access };
        self.try_cell(first + 1, &second, operation)
    }

    /// What the full check does with an access that has no race, short of a store to a spilled cell.
    #[inline(never)]
    pub(super) fn try_adding(
        &mut self,
        index: usize,
        cursor: &ShadowCursor,
        offset: u64,
        new: Record,
        class: Class,
    ) -> bool {
        let accessor = full_accessor(&self.timeline, &self.kinds, &self.groups.current, cursor, new, class);
        let (Some(stored), spills) = (self.shadow.arena.cell(index), &mut self.shadow.spills) else {
            return false;
        };
        let mut cell = Cell::load(stored);
        let was_inline = cell.spill().is_none();
        if was_inline && add_inline(&mut cell.0, &accessor) {
            cell.store(stored);
            return true;
        } else if class.is_store() {
            return false;
        }
        let history = spills.open(&mut cell);
        let is_clear = history.is_clear_for(&accessor);
        if is_clear {
            history.add(&accessor);
        }
        spills.close(&mut cell);
        cell.store(stored);
        if was_inline && cell.spill().is_some() && !accessor.is_shared {
            self.groups.current.spilled.push((cursor.region, offset));
        }
        is_clear
    }
}
