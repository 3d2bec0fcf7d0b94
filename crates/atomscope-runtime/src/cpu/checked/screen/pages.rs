//! A screen's marks for global memory, and the bytes that it must put back after a doubt. Both appear page by page, as
//! some thread first needs them.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use atomscope_checker::screen::GroupMarker;

use super::Doubt;
use super::arena::{Arena, Supply};
use crate::Address;
use crate::cpu::checked::memory::{Allocation, AllocationIndex, Allocations};

pub const PAGE_BYTES: usize = atomscope_checker::PAGE_BYTES as usize;
/// Left between planes. A kernel often works at one offset in several pages, and their marks would all compete for the
/// same few lines of the processor's cache.
const STAGGER_BYTES: usize = 3 * 64;

/// A page has a mark for each cell in each of these that it needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plane {
    Plain,
    /// See [`atomscope_checker::screen::Found::OwnWrite`].
    ReadsSinceWrite,
    Updates,
    Sums,
    AtomicLoads,
}

/// A page is *ready* for one of these once such an access needs only its marks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    Write,
    Update,
    Sum,
    AtomicLoad,
}

impl Use {
    const COUNT: usize = 5;

    pub fn plane(self) -> Plane {
        match self {
            Self::Read | Self::Write => Plane::Plain,
            Self::Update => Plane::Updates,
            Self::Sum => Plane::Sums,
            Self::AtomicLoad => Plane::AtomicLoads,
        }
    }
}

/// An allocation that the screen has touched.
pub struct Tracked {
    index: AllocationIndex,
    /// A cell is `1 << shift` bytes wide.
    pub shift: u32,
    pages: usize,
    /// First a [`ReadyPages`] for each use, and then its [`Page`]s. As plain zeros, the tables of a vast allocation take
    /// no memory until they are used.
    tables: Box<[AtomicPtr<()>]>,
}

impl Tracked {
    pub fn new(index: AllocationIndex, allocation: &Allocation, shift: u32) -> Self {
        let pages = allocation.bytes.div_ceil(PAGE_BYTES);
        let zeros = Box::into_raw(vec![0usize; (Use::COUNT + 1) * pages].into_boxed_slice());
        // SAFETY: an atomic pointer has the layout of a `usize`, and zero is null.
        Self { index, shift, pages, tables: unsafe { Box::from_raw(zeros as *mut [AtomicPtr<()>]) } }
    }

    pub fn ready_for(&self, what: Use) -> ReadyPages {
        ReadyPages(NonNull::from(&self.tables[what as usize * self.pages..]).cast())
    }

    /// After an access that has done all that later ones may then leave out.
    pub fn make_ready(&self, page: &Page, what: Use) {
        let slot = self.ready_slot(page, what);
        let marks = page.plane(what.plane()).filter(|_| page.is_initialised || what == Use::Write);
        if let Some(marks) = marks.filter(|_| slot.load(Ordering::Relaxed).is_null()) {
            slot.store(marks.as_ptr().cast_mut().cast(), Ordering::Release);
        }
    }

    /// If groups below `lowest` have left the page's marks so that no further read changes any, readers need not look at
    /// them any more. They get a stand-in that stays in the cache. Returns whether they have.
    pub fn settle(&self, page: &Page, lowest: &GroupMarker) -> bool {
        static SETTLED: [AtomicU32; PAGE_BYTES] =
            [const { AtomicU32::new(GroupMarker::SETTLED) }; PAGE_BYTES];
        let cells = page.plane(Plane::Plain).filter(|_| page.is_initialised).map(|all| &all[..page.cells()]);
        let is_settled = cells
            .is_some_and(|cells| cells.iter().all(|cell| lowest.is_settled(cell.load(Ordering::Relaxed))));
        if is_settled {
            self.ready_slot(page, Use::Read).store(SETTLED.as_ptr().cast_mut().cast(), Ordering::Release);
        }
        is_settled
    }

    /// The one that holds this offset, if some thread has made it.
    #[inline(always)]
    pub fn page_at<'a>(&self, offset: usize) -> Option<&'a Page<'a>> {
        let page = self.tables.get(self.page_index(offset))?;
        // SAFETY: this table holds only pages in the arena.
        unsafe { page.load(Ordering::Acquire).cast::<Page>().as_ref() }
    }

    fn ready_slot(&self, page: &Page, what: Use) -> &AtomicPtr<()> {
        &self.tables[what as usize * self.pages + page.offset / PAGE_BYTES]
    }

    #[inline(always)]
    fn page_index(&self, offset: usize) -> usize {
        Use::COUNT * self.pages + offset / PAGE_BYTES
    }
}

/// By page of an allocation, its marks for one [`Use`] if it is ready for that.
#[derive(Clone, Copy)]
pub struct ReadyPages(NonNull<AtomicPtr<AtomicU32>>);

impl ReadyPages {
    /// # Safety
    /// The screen is running, and the offset lies in the allocation.
    #[inline(always)]
    pub unsafe fn get(self, offset: usize) -> Option<NonNull<AtomicU32>> {
        // SAFETY: the table covers the allocation.
        NonNull::new(unsafe { self.0.add(offset / PAGE_BYTES).as_ref() }.load(Ordering::Acquire))
    }
}

#[repr(C, align(64))]
pub struct Page<'a> {
    /// All its bytes were written before the screen began.
    pub is_initialised: bool,
    pub shift: u32,
    /// Its bytes from before the screen's first write.
    pub saved: OnceLock<&'a [u8]>,
    pub planes: [OnceLock<&'a [AtomicU32]>; 5],
    pub allocation: AllocationIndex,
    pub offset: usize,
    pub bytes: Range<Address>,
}

/// One thread's means to make pages.
pub struct PageMaker<'a> {
    arena: &'a Arena,
    supply: Supply,
    pub made: Vec<&'a Page<'a>>,
}

impl<'a> PageMaker<'a> {
    pub fn new(arena: &'a Arena) -> Self {
        Self { arena, supply: Supply::default(), made: Vec::new() }
    }

    /// The one that holds this offset.
    #[inline]
    pub fn page(
        &mut self,
        tracked: &Tracked,
        allocations: &Allocations,
        offset: usize,
    ) -> Result<&'a Page<'a>, Doubt> {
        let make = || self.make_page(tracked, &allocations[tracked.index], offset - offset % PAGE_BYTES);
        tracked.page_at(offset).map_or_else(make, Ok)
    }

    #[cold]
    fn make_page(
        &mut self,
        tracked: &Tracked,
        allocation: &Allocation,
        offset: usize,
    ) -> Result<&'a Page<'a>, Doubt> {
        let (start, bytes) = (allocation.start + offset, PAGE_BYTES.min(allocation.bytes - offset));
        let new = self.supply.take(self.arena, size_of::<Page>())?.cast::<Page>();
        let page = Page {
            is_initialised: allocation.written.all(offset, bytes),
            shift: tracked.shift,
            saved: OnceLock::new(),
            planes: Default::default(),
            allocation: tracked.index,
            offset,
            bytes: start..start + bytes,
        };
        // SAFETY: the room is ours and aligned. A page owns nothing, so it need not be dropped.
        unsafe { new.write(page) };
        let slot = &tracked.tables[tracked.page_index(offset)];
        let is_first = slot
            .compare_exchange(std::ptr::null_mut(), new.cast(), Ordering::Release, Ordering::Relaxed)
            .is_ok();
        let page = tracked.page_at(offset).expect("this thread or another has made it");
        self.made.extend(is_first.then_some(page));
        Ok(page)
    }

    /// The page's cells of this plane that hold so many bytes from an offset in the allocation.
    #[inline]
    pub fn cells(
        &mut self,
        page: &Page<'a>,
        plane: Plane,
        offset: usize,
        bytes: usize,
    ) -> Result<&'a [AtomicU32], Doubt> {
        let all = match page.plane(plane) {
            Some(all) => all,
            None => self.make_plane(page, plane)?,
        };
        Ok(&all[(offset % PAGE_BYTES) >> page.shift..][..bytes >> page.shift])
    }

    #[cold]
    fn make_plane(&mut self, page: &Page<'a>, plane: Plane) -> Result<&'a [AtomicU32], Doubt> {
        let cells = PAGE_BYTES >> page.shift;
        let room =
            self.supply.take(self.arena, cells * size_of::<u32>() + STAGGER_BYTES)?.cast::<AtomicU32>();
        // SAFETY: the room is ours, aligned and long enough.
        let new = unsafe {
            room.write_bytes(0, cells);
            std::slice::from_raw_parts(room, cells)
        };
        Ok(page.planes[plane as usize].get_or_init(|| new))
    }

    /// Before any mark of a write. Other threads that would write meanwhile wait until the copy is whole.
    #[inline]
    pub fn save(&mut self, page: &Page<'a>) -> Result<(), Doubt> {
        if !page.is_saved() {
            let room = self.supply.take(self.arena, PAGE_BYTES)?;
            // SAFETY: the room is ours, and the page's bytes lie in a live allocation. The host may write some of them
            // meanwhile, but only those that a work-item writes are ever put back.
            page.saved.get_or_init(|| unsafe {
                room.copy_from_nonoverlapping(page.bytes.start as *const u8, page.bytes.len());
                std::slice::from_raw_parts(room, page.bytes.len())
            });
        }
        Ok(())
    }
}

impl<'a> Page<'a> {
    #[inline(always)]
    pub fn plane(&self, plane: Plane) -> Option<&'a [AtomicU32]> {
        self.planes[plane as usize].get().copied()
    }

    pub fn cells(&self) -> usize {
        self.bytes.len().div_ceil(1 << self.shift)
    }

    #[inline(always)]
    pub fn is_saved(&self) -> bool {
        self.saved.get().is_some()
    }
}
