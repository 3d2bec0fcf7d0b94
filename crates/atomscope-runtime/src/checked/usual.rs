//! The usual access, which needs no call: it is valid, initialised and quick for the checker. Each of
//! these does all that its namesake in [`super::access`] would, or gives up having done nothing.

use atomscope_atomics::{Arithmetic, Op, Order, Type};
use atomscope_checker::{Access, Atomic, Effect, Item};
use atomscope_image::abi::Modes;

use super::access::{Memory, Probe, read_bits, scope, write_bits};
use super::sites::Hot;
use crate::Address;

/// Bytes that may be accessed, and what the checker is to be told of them.
struct Target {
    memory: Memory,
    item: Item,
    access: Access,
    is_written: bool,
}

impl Probe<'_> {
    #[inline(always)]
    fn target(&self, hot: &Hot, address: Address, writes: bool) -> Option<Target> {
        let (group, shared) = self.live.ids?;
        if address & hot.misaligned as usize != 0 || self.machine.watched.is_some() {
            return None;
        }
        let (bytes, offset) = (hot.bytes as usize, address.wrapping_sub(self.live.shared_start));
        let (memory, region, offset, is_written) = if offset < self.live.shared_bytes {
            // Only a variable's bytes are ever written.
            let is_written = self.live.shared_written.all_of_word(offset, bytes);
            let is_valid = is_written || writes && self.live.plan.shared_variables.all_of_word(offset, bytes);
            if !is_valid || offset + bytes > self.live.shared_bytes {
                return None;
            }
            (Memory::Shared, shared, offset, is_written)
        } else {
            let place = self.in_region(hot.region, address, bytes, writes)?;
            let region = self.machine.regions.all.get(hot.region)?;
            (place.memory, region.id, place.offset, region.written.all_of_word(place.offset, bytes))
        };
        let access = Access { site: self.site, region, offset: offset as u64, bytes: bytes as u64 };
        Some(Target { memory, item: Item { group, index: self.item }, access, is_written })
    }

    #[inline(always)]
    pub fn try_load(&mut self, address: Address) -> Option<u64> {
        let target = self.target(self.machine.sites.hot.get(self.site.0 as usize)?, address, false)?;
        if !target.is_written || !self.machine.checker.try_read(target.item, target.access) {
            return None;
        }
        self.machine.accesses += 1;
        // SAFETY: `target` vouches for the bytes.
        Some(unsafe { read_bits(address, target.access.bytes as usize) })
    }

    /// For bits that are initialised.
    #[inline(always)]
    pub fn try_store(&mut self, address: Address, bits: u64) -> Option<()> {
        let target = self.target(self.machine.sites.hot.get(self.site.0 as usize)?, address, true)?;
        if !self.machine.checker.try_write(target.item, target.access) {
            return None;
        }
        let (offset, bytes) = (target.access.offset as usize, target.access.bytes as usize);
        if !target.is_written
            && let Some(written) = self.written(target.memory)
        {
            written.mark_word(offset, bytes);
        }
        // SAFETY: `target` vouches for the bytes.
        let old = unsafe { read_bits(address, bytes) };
        self.machine.changes += u64::from((old ^ bits) << (64 - 8 * bytes) != 0);
        self.machine.accesses += 1;
        // SAFETY: as above.
        unsafe { write_bits(address, bytes, bits) };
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
    ) -> Option<(u32, bool)> {
        let hot = self.machine.sites.hot.get(self.site.0 as usize)?;
        let facts = hot.atomic.as_ref().filter(|facts| facts.is_usual)?;
        let target = self.target(hot, address, true)?;
        let arithmetic = match target.memory {
            Memory::Global(index) if self.machine.regions.all.get(index)?.is_host_visible => return None,
            memory => facts.arithmetic[usize::from(memory == Memory::Shared)],
        };
        if !target.is_written || modes.order | modes.failure_order != Order::Relaxed as u8 {
            return None;
        }
        // The cell and its shadow may both miss the cache; so ask for the second before waiting for the first.
        self.machine.checker.expect(target.access);
        // SAFETY: `target` vouches for the cell, which is aligned, and the host cannot reach it.
        let old = unsafe { (address as *const u32).read() };
        let exchanged = arithmetic.op == Op::Cas && old == expected;
        let (order, scope) = (Order::Relaxed, scope(modes.scope.into()));
        let effect = match arithmetic.op {
            Op::Load => Effect::Load,
            Op::Cas if !exchanged => Effect::Load,
            Op::Store => Effect::Store,
            _ => Effect::Update,
        };
        if !self.machine.checker.try_atomic(target.item, target.access, Atomic { effect, order, scope }) {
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
        self.machine.changes += u64::from(new != old);
        self.machine.accesses += 1;
        Some((old, exchanged))
    }
}
