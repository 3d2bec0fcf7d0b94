//! The usual access, which needs no call: it is valid, initialised and quick for the checker. Each of
//! these does all that its namesake in [`super::access`] would, or gives up having done nothing.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use atomscope_atomics::{Arithmetic, Op, Order, Scope, Type};
use atomscope_checker::{Access, Atomic, Effect, Glimpse, Window};
use atomscope_image::abi::Modes;

use super::access::{Memory, Probe, read_bits, scope, write_bits};
use super::lens::Lens;
use super::machine::Machine;
use crate::Address;

/// Which usual accesses a hook takes on. With fewer, it keeps everything in registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    /// Those in the site's lens, and of atomics those at device scope.
    Commonest,
    Any,
}

impl Probe<'_> {
    /// The offset of an access in the site's lens, which then holds.
    #[inline(always)]
    fn focus(&mut self, address: Address, writes: bool, case: Case) -> Option<usize> {
        let hot = self.machine.sites.hot.get(self.site.0 as usize)?;
        if address & (hot.misaligned | hot.bytes.wrapping_sub(1)) as usize != 0 {
            return None;
        }
        match &hot.lens {
            Some(lens)
                if lens.epoch == self.machine.epoch && address.wrapping_sub(lens.start) < lens.starts =>
            {
                Some(address - lens.start)
            }
            _ if case == Case::Commonest => None,
            _ => self.refocus(address, writes),
        }
    }

    #[inline(always)]
    fn refocus(&mut self, address: Address, writes: bool) -> Option<usize> {
        let ((group, shared), hot) = (self.live.ids?, self.machine.sites.hot.get(self.site.0 as usize)?);
        let (bytes, offset) = (hot.bytes as usize, address.wrapping_sub(self.live.shared_start));
        let (memory, region, offset, reach) = if offset < self.live.shared_bytes {
            (Memory::Shared, shared, offset, self.live.shared_bytes)
        } else {
            let region = self.machine.regions.all.get(hot.region)?;
            if hot.atomic.is_some() && region.is_host_visible {
                return None;
            }
            (
                Memory::Global(hot.region),
                region.id,
                address.wrapping_sub(region.start),
                region.reach[usize::from(writes)],
            )
        };
        if offset >= reach || bytes > reach - offset || self.machine.watched.is_some() {
            return None;
        }
        let access = Access { site: self.site, region, offset: offset as u64, bytes: bytes as u64 };
        let window = self.machine.checker.window(group, access)?;
        let (page, is_shared) = (window.start as usize, memory == Memory::Shared);
        let lens = Lens {
            epoch: self.machine.epoch,
            start: address - (offset - page),
            starts: (reach - page).min(Window::BYTES as usize) - (bytes - 1),
            window,
            is_shared,
            written: self.written(memory)?.bits_from(page),
            valid: is_shared.then(|| self.live.plan.shared_variables.byte_at(page)),
        };
        self.machine.sites.hot.get_mut(self.site.0 as usize)?.lens = Some(lens);
        Some(offset - page)
    }

    #[inline(always)]
    pub fn try_load(&mut self, address: Address, case: Case) -> Option<u64> {
        let (offset, site, lane) = (self.focus(address, false, case)?, self.site, self.item);
        let Machine { sites, checker, accesses, .. } = &mut *self.machine;
        let hot = sites.hot.get(site.0 as usize)?;
        let (lens, bytes) = (hot.lens.as_ref()?, hot.bytes as usize);
        // SAFETY: `focus` vouches for the lens and the bytes. Only a variable's bytes are ever written.
        unsafe {
            if !Lens::all(lens.written, offset, bytes)
                || !checker.try_read(Glimpse { window: &lens.window, offset, site, lane })
            {
                return None;
            }
            *accesses += 1;
            Some(read_bits(address, bytes))
        }
    }

    /// For bits that are initialised.
    #[inline(always)]
    pub fn try_store(&mut self, address: Address, bits: u64, case: Case) -> Option<()> {
        let (offset, site, lane) = (self.focus(address, true, case)?, self.site, self.item);
        let Machine { sites, checker, accesses, changes, .. } = &mut *self.machine;
        let hot = sites.hot.get(site.0 as usize)?;
        let (lens, bytes) = (hot.lens.as_ref()?, hot.bytes as usize);
        // SAFETY: `focus` vouches for the lens and the bytes.
        unsafe {
            if !Lens::all(lens.valid, offset, bytes)
                || !checker.try_write(Glimpse { window: &lens.window, offset, site, lane })
            {
                return None;
            }
            lens.mark_written(offset, bytes);
            *changes += u64::from((read_bits(address, bytes) ^ bits) << (64 - 8 * bytes) != 0);
            *accesses += 1;
            write_bits(address, bytes, bits);
        }
        Some(())
    }

    /// For a relaxed atomic of four bytes. Returns the old value, and whether a compare-exchange succeeded.
    #[inline(always)]
    pub fn try_atomic(
        &mut self,
        address: Address,
        operand: u32,
        expected: u32,
        modes: Modes,
        case: Case,
    ) -> Option<(u32, bool)> {
        let (site, lane) = (self.site, self.item);
        let is_usual = self.machine.sites.hot.get(site.0 as usize)?.atomic.as_ref()?.is_usual;
        let scope = match case {
            Case::Commonest => (modes.scope == Scope::Device as u8).then_some(Scope::Device)?,
            Case::Any => scope(modes.scope.into()),
        };
        if !is_usual || modes.order | modes.failure_order != Order::Relaxed as u8 {
            return None;
        }
        let offset = self.focus(address, true, case)?;
        let Machine { sites, checker, accesses, changes, .. } = &mut *self.machine;
        let hot = sites.hot.get(site.0 as usize)?;
        let lens = hot.lens.as_ref()?;
        let arithmetic = hot.atomic.as_ref()?.arithmetic[usize::from(lens.is_shared)];
        // SAFETY: `focus` vouches for the lens and the cell, which is aligned and out of the host's reach.
        let old = unsafe { Lens::all(lens.written, offset, 4).then(|| (address as *const u32).read())? };
        let exchanged = arithmetic.op == Op::Cas && old == expected;
        let order = Order::Relaxed;
        let glimpse = Glimpse { window: &lens.window, offset, site, lane };
        // An effect that is known at each call leaves only its own branches there.
        let is_done = match arithmetic.op {
            Op::Load | Op::Cas if !exchanged => {
                checker.try_atomic(glimpse, Atomic { effect: Effect::Load, order, scope })
            }
            Op::Store => checker.try_atomic(glimpse, Atomic { effect: Effect::Store, order, scope }),
            _ => checker.try_atomic(glimpse, Atomic { effect: Effect::Update, order, scope }),
        };
        if !is_done {
            return None;
        }
        // A type that is known here spares the arithmetic its 128 bits.
        let apply =
            |ty| Arithmetic { ty, ..arithmetic }.apply(old.into(), operand.into(), expected.into()) as u32;
        let new = match arithmetic.ty {
            Type::U32 => apply(Type::U32),
            Type::I32 => apply(Type::I32),
            other => apply(other),
        };
        // SAFETY: as above.
        unsafe { (address as *mut u32).write(new) };
        *changes += u64::from(new != old);
        *accesses += 1;
        Some((old, exchanged))
    }

    /// What global memory holds, or zero where it may not be read. The checker is told nothing.
    #[inline(always)]
    pub fn peek(&mut self, address: Address, bytes: usize) -> u64 {
        let hot = &self.machine.sites.hot[self.site.0 as usize];
        if self.in_region(hot.peeked_region, address, bytes, false).is_none() {
            let index = self
                .machine
                .regions
                .at(address)
                .filter(|&index| self.in_region(index, address, bytes, false).is_some());
            let Some(index) = index else { return 0 };
            self.machine.sites.hot[self.site.0 as usize].peeked_region = index;
        }
        // SAFETY: the bytes lie in a live region.
        unsafe { read_bits(address, bytes) }
    }

    /// Fetches what an atomic of this site will soon need. Returns whether that is worth doing.
    #[inline(always)]
    pub fn expect(&mut self, address: Address) -> bool {
        let Machine { sites, regions, checker, .. } = &mut *self.machine;
        let Some(region) = regions.all.get(sites.hot[self.site.0 as usize].region) else { return false };
        let Some(shadow) = checker.shadow_of(region.id, address.wrapping_sub(region.start) as u64) else {
            return false;
        };
        // SAFETY: a prefetch never faults, and changes nothing.
        [shadow, address as *const u8]
            .into_iter()
            .for_each(|line| unsafe { _mm_prefetch::<_MM_HINT_T0>(line.cast()) });
        true
    }
}
