//! A work-item's loads, stores, copies and fills in a screen. Each is marked before it is made, so of two threads whose
//! accesses race, the second has a doubt before it touches the bytes.

use std::sync::atomic::AtomicU32;

use atomscope_checker::screen::{Found, GroupMarker, Touch};

use super::Doubt;
use super::pages::{PAGE_BYTES, Page, Plane, Tracked, Use};
use super::worker::Worker;
use crate::Address;
use crate::cpu::checked::private::{self, PrivatePart};

impl<'a> Worker<'a> {
    /// Checks a plain access of any length. If it returns, the bytes are valid, and for a read initialised.
    pub fn access(
        &mut self,
        item: u32,
        site: u32,
        address: Address,
        bytes: usize,
        touch: Touch,
    ) -> Result<(), Doubt> {
        if !self.locate(item, site, address, bytes, touch)? {
            return self.access_private(item, address, bytes, touch);
        }
        self.accesses += 1;
        let binding = &self.bindings[site as usize];
        let mut offset = address - binding.base;
        let is_seed = binding.is_seed && touch == Touch::Read;
        let Some(tracked) = binding.tracked() else {
            return self.touch_shared(offset, bytes, item, if is_seed { Touch::Atomic } else { touch });
        };
        if is_seed {
            self.take_turn_for_result(false)?;
            let page = self.page_of(tracked, offset, bytes)?;
            return self.require_initialised(page, offset, bytes);
        }
        let (end, mark) = (offset + bytes, GroupMarker::mark(self.visit(site)?, item));
        while offset < end {
            let length = end.min((offset + 1).next_multiple_of(PAGE_BYTES)) - offset;
            let page = self.page_of(tracked, offset, length)?;
            match touch {
                Touch::Write => self.mark_write(page, offset, length, mark)?,
                _ => self.mark_read(site, page, offset, length, mark)?,
            }
            tracked.make_ready(page, if touch == Touch::Write { Use::Write } else { Use::Read });
            offset += length;
        }
        Ok(())
    }

    /// Binds the site to the bytes. Returns false if they are the work-item's own.
    #[inline]
    pub fn locate(
        &mut self,
        item: u32,
        site: u32,
        address: Address,
        bytes: usize,
        touch: Touch,
    ) -> Result<bool, Doubt> {
        if address as u32 & self.job.view.sites[self.site(site)].misaligned != 0 {
            return Err(Doubt::BAD_ACCESS);
        } else if self.bindings[site as usize].holds(address, bytes) {
            return Ok(true);
        }
        // SAFETY: the work-item is running.
        if unsafe {
            private::holds(&self.job.view.launch.dispatch, self.item(item), self.stack_top, address, bytes)
        } {
            return Ok(false);
        }
        self.bind(site, address..address.checked_add(bytes).ok_or(Doubt::BAD_ACCESS)?, touch).map(|()| true)
    }

    fn access_private(
        &mut self,
        item: u32,
        address: Address,
        bytes: usize,
        touch: Touch,
    ) -> Result<(), Doubt> {
        // SAFETY: the work-item is running.
        match unsafe { PrivatePart::find(self.item(item), address, bytes) } {
            Some(part) if touch == Touch::Write => part.initialise(),
            Some(part) if !part.is_initialised() => return Err(Doubt::UNINITIALISED),
            _ => {}
        }
        Ok(())
    }

    #[inline]
    pub fn touch_shared(
        &mut self,
        offset: usize,
        bytes: usize,
        item: u32,
        touch: Touch,
    ) -> Result<(), Doubt> {
        let doubt = Doubt::Kernel("may have a race in shared memory, or read it unwritten");
        self.shared.touch(offset, bytes, item, touch).then_some(()).ok_or(doubt)
    }

    /// The site's present one.
    #[inline]
    pub fn visit(&mut self, site: u32) -> Result<u32, Doubt> {
        let id = self.site(site);
        let visit = &mut self.bindings[site as usize].visit;
        if !self.marker.is_current(*visit) {
            *visit = self.marker.new_visit().ok_or(Doubt::OutOfVisits)?;
            self.visits.sites.push(id);
        }
        Ok(*visit)
    }

    /// For bytes that must be whole cells.
    #[inline]
    pub fn page_of(&mut self, tracked: &Tracked, offset: usize, bytes: usize) -> Result<&'a Page<'a>, Doubt> {
        let shift = (offset | bytes).trailing_zeros();
        if shift < tracked.shift {
            return Err(Doubt::CellsTooWide { shift });
        }
        self.pages.page(tracked, self.job.view.allocations, offset)
    }

    /// For bytes that no group of the screen has written.
    #[inline]
    pub fn require_initialised(&self, page: &Page, offset: usize, bytes: usize) -> Result<(), Doubt> {
        let is_initialised = page.is_initialised && offset % PAGE_BYTES + bytes <= PAGE_BYTES
            || self.job.view.allocations[page.allocation].written.all(offset, bytes);
        is_initialised.then_some(()).ok_or(Doubt::UNINITIALISED)
    }

    fn mark_read(
        &mut self,
        site: u32,
        page: &Page<'a>,
        offset: usize,
        bytes: usize,
        mark: u32,
    ) -> Result<(), Doubt> {
        let (is_read_only, width) = (self.bindings[site as usize].is_read_only, 1 << page.shift);
        for (cell, offset) in
            self.pages.cells(page, Plane::Plain, offset, bytes)?.iter().zip((offset..).step_by(width))
        {
            match self.marker.read(cell, mark) {
                Found::NoWrite => self.require_initialised(page, offset, width)?,
                Found::OwnWrite if !is_read_only => {
                    self.marker.read_after_write(
                        &self.pages.cells(page, Plane::ReadsSinceWrite, offset, width)?[0],
                        mark,
                    );
                }
                Found::OwnWrite | Found::Doubt => return Err(Doubt::RACE),
            }
        }
        Ok(())
    }

    fn mark_write(&mut self, page: &Page<'a>, offset: usize, bytes: usize, mark: u32) -> Result<(), Doubt> {
        self.pages.save(page)?;
        let cells = self.pages.cells(page, Plane::Plain, offset, bytes)?;
        let first = (offset % PAGE_BYTES) >> page.shift;
        let later = page.plane(Plane::ReadsSinceWrite);
        let is_ordered = |(cell, index): (&AtomicU32, usize)| match self.marker.write(cell, mark) {
            Found::NoWrite => true,
            Found::OwnWrite => later.is_none_or(|later| self.marker.clear(&later[index], mark)),
            Found::Doubt => false,
        };
        cells.iter().zip(first..).all(is_ordered).then_some(()).ok_or(Doubt::RACE)
    }
}
