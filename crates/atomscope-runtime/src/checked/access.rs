//! A work-item's accesses: where each one lands, what the checker is told, and the access itself.
//! A bad access is reported and skipped, and reads as zeros.

use std::ops::Range;

use atomscope_atomics::{Op, Order, Scope, Spaces, host};
use atomscope_checker::pipes::Touch;
use atomscope_checker::{self as checker, Access, Effect, SiteId};
use atomscope_image::Execution;
use atomscope_image::abi::{Group, Loaded, Modes};

use super::arena;
use super::bits::Written;
use super::machine::{HEAP_GAP_BYTES, Live, Machine};
use super::regions::Source;
use crate::{Address, Grain, group};

/// One weak compare-exchange in this many fails although it could succeed.
const SPURIOUS_FAILURE_ODDS: u64 = 4;
/// The most that one `malloc` in a kernel gets.
const LARGEST_HEAP_BLOCK: usize = 1 << 30;

/// One call of a hook.
pub struct Probe<'a> {
    pub machine: &'a mut Machine,
    pub live: &'a mut Live,
    pub group: *const Group,
    pub item: u32,
    pub site: SiteId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    Private,
    Shared,
    /// With the region's index.
    Global(usize),
}

/// Bytes that may be accessed. There are fewer than were asked for if the rest are padding.
#[derive(Clone, Copy)]
pub struct Place {
    pub memory: Memory,
    pub offset: usize,
    pub bytes: usize,
}

/// # Safety
/// The bytes, of which there are 1, 2, 4 or 8, are readable.
#[inline]
pub unsafe fn read_bits(address: Address, bytes: usize) -> u64 {
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        match bytes {
            4 => (address as *const u32).read_unaligned().into(),
            8 => (address as *const u64).read_unaligned(),
            2 => (address as *const u16).read_unaligned().into(),
            _ => (address as *const u8).read().into(),
        }
    }
}

/// What [`read_bits`] gives after [`write_bits`] of these.
#[inline]
pub fn low_bytes(bits: u64, bytes: usize) -> u64 {
    bits & u64::MAX >> (64 - 8 * bytes)
}

/// # Safety
/// The bytes, of which there are 1, 2, 4 or 8, are writable.
#[inline]
pub unsafe fn write_bits(address: Address, bytes: usize, bits: u64) {
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        match bytes {
            4 => (address as *mut u32).write_unaligned(bits as u32),
            8 => (address as *mut u64).write_unaligned(bits),
            2 => (address as *mut u16).write_unaligned(bits as u16),
            _ => (address as *mut u8).write(bits as u8),
        }
    }
}

/// # Safety
/// The bytes are readable, and not written while the result lives.
pub unsafe fn bytes_at<'a>(address: Address, range: Range<u64>) -> &'a [u8] {
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        std::slice::from_raw_parts(
            (address + range.start as usize) as *const u8,
            (range.end - range.start) as usize,
        )
    }
}

fn order(number: u8) -> Order {
    Order::from_c(number.into()).unwrap_or(Order::SeqCst)
}

pub fn scope(number: u32) -> Scope {
    Scope::from_number(number).unwrap_or(Scope::System)
}

impl Probe<'_> {
    /// Whatever this returns is valid for the access.
    #[inline(always)]
    fn locate(&mut self, address: Address, bytes: usize, writes: bool) -> Option<Place> {
        let hot = &self.machine.sites.hot[self.site.0 as usize];
        if address & hot.misaligned as usize == 0 {
            if let Some(place) = self.in_shared(address, bytes) {
                return Some(place);
            }
            if let Some(place) = self.in_region(hot.region, address, bytes, writes) {
                return Some(place);
            }
        }
        self.locate_slowly(address, bytes, writes)
    }

    #[inline(always)]
    pub fn in_shared(&self, address: Address, bytes: usize) -> Option<Place> {
        let (offset, size) = (address.wrapping_sub(self.live.shared_start), self.live.shared_bytes);
        let fits =
            offset < size && bytes <= size - offset && self.live.plan.shared_variables.all(offset, bytes);
        fits.then_some(Place { memory: Memory::Shared, offset, bytes })
    }

    #[inline(always)]
    pub fn in_region(&self, index: usize, address: Address, bytes: usize, writes: bool) -> Option<Place> {
        let region = self.machine.regions.all.get(index)?;
        let (offset, reach) = (address.wrapping_sub(region.start), region.reach[usize::from(writes)]);
        (offset < reach && bytes <= reach - offset).then_some(Place {
            memory: Memory::Global(index),
            offset,
            bytes,
        })
    }

    #[inline(never)]
    fn locate_slowly(&mut self, address: Address, bytes: usize, writes: bool) -> Option<Place> {
        let place = if self.is_private(address, bytes) {
            Place { memory: Memory::Private, offset: 0, bytes }
        } else if let Some(place) =
            self.in_shared(address, bytes).or_else(|| self.in_global(address, bytes, writes))
        {
            place
        } else {
            return self.report_stray(address, bytes, writes);
        };
        if address & self.machine.sites.hot[self.site.0 as usize].misaligned as usize != 0 {
            self.report_misaligned(address, bytes);
        }
        Some(place)
    }

    pub fn in_global(&mut self, address: Address, bytes: usize, writes: bool) -> Option<Place> {
        let index = loop {
            match self.machine.regions.at(address) {
                Some(index) => break index,
                None if self.machine.catch_up_on_allocations() => {}
                None => return None,
            }
        };
        self.machine.sites.hot[self.site.0 as usize].region = index;
        self.in_region(index, address, bytes, writes).or_else(|| {
            let is_one_way = self.machine.regions.all[index].is_one_way;
            let place = self.in_region(index, address, bytes, !writes).filter(|_| is_one_way)?;
            self.report_wrong_way(address, bytes, writes);
            Some(place)
        })
    }

    /// Whether the bytes are in the work-item's own frame or stack, or the launch's arguments.
    fn is_private(&self, address: Address, bytes: usize) -> bool {
        let dispatch = &self.live.plan.dispatch;
        // SAFETY: the runner has an item of this index, which is running.
        let (frame, top) = unsafe {
            let item = &*self.live.items.add(self.item as usize);
            let has_stack = dispatch.execution == Execution::Stack;
            (item.frame as Address, if has_stack { group::stack_top(item) } else { self.machine.stack_top })
        };
        let arguments = dispatch.launch.arguments.as_ptr_range();
        let ranges = [
            &raw const top as Address..top,
            frame..frame + dispatch.frame_bytes(),
            arguments.start as Address..arguments.end as Address,
        ];
        ranges.iter().any(|range| range.contains(&address) && bytes <= range.end - address)
    }

    #[inline(always)]
    pub fn written(&mut self, memory: Memory) -> Option<&mut Written> {
        match memory {
            Memory::Private => None,
            Memory::Shared => Some(&mut self.live.shared_written),
            Memory::Global(index) => Some(&mut self.machine.regions.all[index].written),
        }
    }

    /// The access in the checker's terms, unless the checker has no use for it.
    #[inline(always)]
    pub fn event(&mut self, place: Place) -> Option<(checker::Item, Access)> {
        let (group, shared) = self.live.ids?;
        let region = match place.memory {
            Memory::Private => return None,
            Memory::Shared => shared,
            Memory::Global(index) => self.machine.regions.all[index].id,
        };
        self.machine.accesses += 1;
        let access =
            Access { site: self.site, region, offset: place.offset as u64, bytes: place.bytes as u64 };
        Some((checker::Item { group, index: self.item }, access))
    }

    #[inline(always)]
    fn note_read(&mut self, place: Place, address: Address) {
        self.note_in_core(place, Touch::Read);
        if let Some((item, access)) = self.event(place) {
            self.machine.checker.read(item, access);
        }
        if self.machine.watched.is_some() {
            self.watch(place, address);
        }
    }

    #[inline(always)]
    fn note_write(&mut self, place: Place, unchanged: impl Fn(Range<u64>) -> bool) {
        self.note_in_core(place, Touch::Write);
        if let Some((item, access)) = self.event(place) {
            self.machine.checker.write(item, access, unchanged);
        }
    }

    #[inline(always)]
    fn note_change(&mut self, place: Place, changed: bool) {
        self.machine.changes.other(changed && place.memory != Memory::Private);
    }

    #[inline(always)]
    fn note_word_change(&mut self, place: Place, address: Address, old: u64, new: u64) {
        if place.memory != Memory::Private {
            self.machine.changes.word(address, old, new);
        }
    }

    #[inline(always)]
    pub fn load(&mut self, address: Address) -> Loaded {
        let bytes = self.machine.sites.hot[self.site.0 as usize].bytes as usize;
        let Some(place) = self.locate(address, bytes, false) else { return Loaded { bits: 0, flag: 0 } };
        self.note_read(place, address);
        let is_unwritten =
            self.written(place.memory).is_some_and(|written| written.none(place.offset, place.bytes));
        if is_unwritten {
            self.remember_unwritten(address);
        }
        // SAFETY: `locate` vouches for the bytes.
        Loaded { bits: unsafe { read_bits(address, bytes) }, flag: is_unwritten.into() }
    }

    #[cold]
    fn remember_unwritten(&mut self, address: Address) {
        self.machine.unwritten_reads.insert(self.site, address);
    }

    #[inline(always)]
    pub fn store(&mut self, address: Address, bits: u64, is_initialized: bool) {
        let bytes = self.machine.sites.hot[self.site.0 as usize].bytes as usize;
        let Some(place) = self.locate(address, bytes, true) else { return };
        // SAFETY: `locate` vouches for the bytes.
        let (old, new) = (unsafe { read_bits(address, bytes) }, low_bytes(bits, bytes));
        let is_same = |byte: u64| (old ^ new) >> (8 * byte) & 0xff == 0;
        self.note_write(place, |mut range| range.all(is_same));
        self.note_word_change(place, address, old, new);
        if let Some(written) = self.written(place.memory) {
            written.fill(place.offset, bytes, is_initialized);
        }
        // SAFETY: as above.
        unsafe { write_bits(address, bytes, bits) };
    }

    pub fn copy(&mut self, store_site: SiteId, to: Address, from: Address, bytes: usize) {
        if bytes == 0 {
            return;
        }
        let source = self.locate(from, bytes, false).filter(|source| source.bytes == bytes);
        let state = source.and_then(|source| {
            self.note_read(source, from);
            self.written(source.memory)?.extract(source.offset, bytes)
        });
        self.site = store_site;
        if source.is_none() {
            return self.fill(to, 0, bytes);
        }
        let Some(place) = self.locate(to, bytes, true) else { return };
        // SAFETY: `locate` vouches for both sides.
        let unchanged = |range: Range<u64>| unsafe { bytes_at(to, range.clone()) == bytes_at(from, range) };
        self.note_write(place, unchanged);
        self.note_change(place, !unchanged(0..bytes as u64));
        if let Some(written) = self.written(place.memory) {
            written.paste(place.offset, bytes, state);
        }
        // SAFETY: as above.
        unsafe { (to as *mut u8).copy_from(from as *const u8, bytes) };
    }

    pub fn fill(&mut self, to: Address, byte: u8, bytes: usize) {
        let Some(place) = (bytes > 0).then(|| self.locate(to, bytes, true)).flatten() else { return };
        // SAFETY: `locate` vouches for the bytes.
        let unchanged = |range: Range<u64>| unsafe { bytes_at(to, range) }.iter().all(|old| *old == byte);
        self.note_write(place, unchanged);
        self.note_change(place, !unchanged(0..bytes as u64));
        if let Some(written) = self.written(place.memory) {
            written.fill(place.offset, bytes, true);
        }
        // SAFETY: as above.
        unsafe { (to as *mut u8).write_bytes(byte, bytes) };
    }

    /// Returns the old value, and whether a compare-exchange succeeded.
    #[inline(always)]
    pub fn atomic(&mut self, address: Address, operand: u128, expected: u128, modes: Modes) -> (u128, bool) {
        let hot = &self.machine.sites.hot[self.site.0 as usize];
        let Some(facts) = hot.atomic else { return (0, true) };
        let (op, bytes) = (facts.arithmetic[0].op, hot.bytes as usize);
        // A skipped compare-exchange succeeds, so that its retry loop ends.
        let skipped = (if op.is_cas() { expected } else { 0 }, true);
        let Some(place) = self.locate(address, bytes, op.writes()) else { return skipped };
        let region =
            if let Memory::Global(index) = place.memory { self.machine.regions.all.get(index) } else { None };
        let is_host_visible = region.is_some_and(|region| region.is_host_visible);
        let is_fine = || region.is_some_and(|region| region.is_fine_grained_at(address));
        let space = usize::from(place.memory == Memory::Shared);
        if facts.is_lacking[space] || facts.fails_on_fine_grain && is_fine() {
            self.report_unsupported(address, place.memory, facts.is_lacking[space]);
        }

        let mut arithmetic = facts.arithmetic[space];
        let fails_spuriously = op == Op::WeakCas && self.may_fail_spuriously();
        if fails_spuriously {
            arithmetic.op = Op::Load;
        }
        // SAFETY: `locate` vouches for the cell, and only the host can be using it too.
        let (old, new) = unsafe {
            let cell = address as *mut u128;
            if is_host_visible && address.is_multiple_of(bytes) {
                let old = host::perform(arithmetic, cell.cast(), operand, expected);
                (old, arithmetic.apply(old, operand, expected))
            } else {
                let old = if bytes == 16 { cell.read_unaligned() } else { read_bits(address, bytes).into() };
                let new = arithmetic.apply(old, operand, expected);
                match bytes {
                    _ if new == old => {}
                    16 => cell.write_unaligned(new),
                    _ => write_bits(address, bytes, new as u64),
                }
                (old, new)
            }
        };
        let matched = op.is_cas() && old == expected & u128::MAX >> (128 - 8 * bytes);
        let exchanged = matched && !fails_spuriously;
        self.note_word_change(place, address, old as u64, new as u64);
        self.note_change(place, (old ^ new) >> 64 != 0 || matched && fails_spuriously);

        let (effect, order) = match op {
            Op::Load => (Effect::Load, order(modes.order).for_read()),
            Op::Store => (Effect::Store, order(modes.order).for_write()),
            Op::Cas | Op::WeakCas if !exchanged => (Effect::Load, order(modes.failure_order).for_read()),
            _ => (Effect::Update, order(modes.order)),
        };
        self.note_in_core(place, Touch::Atomic);
        if let Some((item, access)) = self.event(place) {
            let atomic = checker::Atomic { effect, order, scope: scope(modes.scope.into()) };
            self.machine.checker.atomic(item, access, atomic);
        }
        if let Some(written) = self.written(place.memory) {
            let was_unwritten = written.none(place.offset, place.bytes);
            if effect != Effect::Load {
                written.fill(place.offset, place.bytes, true);
            }
            if was_unwritten && op.reads() && (facts.result_is_used || !matches!(op, Op::Load | Op::Exchange))
            {
                self.report_uninitialized(Some(address));
            }
        }
        if self.machine.watched.is_some() && op.reads() {
            self.watch(place, address);
        }
        (old, exchanged)
    }

    fn may_fail_spuriously(&mut self) -> bool {
        self.live.ids.is_some()
            && self.live.plan.dispatch.language().rules().weak_cas_fails_spuriously
            && self.machine.random.next().is_multiple_of(SPURIOUS_FAILURE_ODDS)
    }

    pub fn fence(&mut self, modes: Modes) {
        let Some((group, _)) = self.live.ids else { return };
        let (scope, spaces) = (scope(modes.scope.into()), Spaces::from_flags(modes.spaces.into()));
        let fence = checker::Fence { site: self.site, order: order(modes.order), scope, spaces };
        self.machine.checker.fence(checker::Item { group, index: self.item }, fence);
    }

    pub fn allocate(&mut self, bytes: usize) -> Option<Address> {
        let machine = &mut *self.machine;
        let address = (1..=LARGEST_HEAP_BLOCK).contains(&bytes).then(|| machine.heap.allocate(bytes))??;
        machine.regions.add(&mut machine.checker, address, bytes, Source::Heap, Grain::Coarse).made =
            Some(self.site);
        Some(address)
    }

    pub fn free(&mut self, address: Address) {
        let regions = &self.machine.regions;
        let is_block = |index: &usize| {
            let region = &regions.all[*index];
            matches!(region.source, Source::Heap) && region.start == address && region.freed.is_none()
        };
        let Some(index) = regions.at(address).filter(is_block) else {
            if address != 0 {
                self.report_bad_free(address);
            }
            return;
        };
        // Every use must be ordered before the block's end, as before a write.
        let bytes = regions.all[index].bytes;
        self.note_write(Place { memory: Memory::Global(index), offset: 0, bytes }, |_| false);
        self.machine.record_new_races();
        self.machine.regions.remove(&mut self.machine.checker, address, Some(self.site));
        // SAFETY: the heap's arena made it.
        unsafe { arena::discard(address, bytes, HEAP_GAP_BYTES) };
    }
}
