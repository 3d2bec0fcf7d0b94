//! The usual access, which needs no call: it is valid, initialised and quick for the checker. Each of
//! these does all that its namesake in [`super::access`] would, or gives up having done nothing.

use atomscope_atomics::{Arithmetic, Op, Order, Scope, Type};
use atomscope_checker::{Atomic, Effect, Glimpse, Window};
use atomscope_image::abi::{Loaded, Modes, WordAtomic};

use super::access::{Memory, Probe, low_bytes, read_bits, scope, write_bits};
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

const RELAXED_IN_DEVICE: Modes = Modes {
    order: Order::Relaxed as u8,
    failure_order: Order::Relaxed as u8,
    scope: Scope::Device as u8,
    spaces: 0,
};

#[inline(always)]
fn glimpse(window: &mut Window, offset: usize, bytes: usize, lane: u32) -> Glimpse<'_> {
    Glimpse { window, offset: offset as u64, bytes: bytes as u64, lane }
}

impl Probe<'_> {
    /// The offset of an access of the site's size in its lens, which then holds.
    #[inline(always)]
    fn focus(&mut self, address: Address, bytes: usize, writes: bool, case: Case) -> Option<usize> {
        let inside = |machine: &Machine| {
            let lens = machine.sites.lenses.get(self.site.0 as usize)?;
            let offset = address.wrapping_sub(lens.start);
            (offset < lens.starts && lens.epoch == machine.epoch && address as u32 & lens.misaligned == 0)
                .then_some(offset)
        };
        if case == Case::Commonest {
            return inside(self.machine);
        }
        inside(self.machine).or_else(|| self.refocus(address, bytes, writes))
    }

    #[inline(always)]
    fn refocus(&mut self, address: Address, bytes: usize, writes: bool) -> Option<usize> {
        let ((group, shared), hot) = (self.live.ids?, self.machine.sites.hot.get(self.site.0 as usize)?);
        let is_shared = address.wrapping_sub(self.live.shared_start) < self.live.shared_bytes;
        let (memory, region, start, reach) = if is_shared {
            (Memory::Shared, shared, self.live.shared_start, self.live.shared_bytes)
        } else {
            let region = self.machine.regions.all.get(hot.region)?;
            if hot.atomic.is_some() && region.is_host_visible {
                return None;
            }
            (Memory::Global(hot.region), region.id, region.start, region.reach[usize::from(writes)])
        };
        let (offset, starts) = (address.wrapping_sub(start), reach.checked_sub(bytes - 1)?);
        let misaligned = hot.misaligned | (bytes as u32 - 1);
        if offset >= starts
            || address as u32 & misaligned != 0
            || !start.is_multiple_of(bytes)
            || self.machine.watched.is_some()
        {
            return None;
        }
        let atomic = hot.atomic.as_ref().filter(|atomic| atomic.always_works());
        let lens = Lens {
            epoch: self.machine.epoch,
            start,
            starts,
            misaligned,
            window: self.machine.checker.window(group, self.site, region)?,
            arithmetic: atomic.map(|atomic| atomic.arithmetic[usize::from(is_shared)]),
            written: self.written(memory)?.first_byte(),
            valid: is_shared.then(|| self.live.plan.shared_variables.first_byte()),
        };
        *self.machine.sites.lenses.get_mut(self.site.0 as usize)? = lens;
        Some(offset)
    }

    #[inline(always)]
    pub fn try_load(&mut self, address: Address, bytes: usize, case: Case) -> Option<u64> {
        let (offset, lane) = (self.focus(address, bytes, false, case)?, self.item);
        let Machine { sites, checker, accesses, .. } = &mut *self.machine;
        let lens = sites.lenses.get_mut(self.site.0 as usize)?;
        // SAFETY: `focus` vouches for the lens and the bytes. Only a variable's bytes are ever written.
        unsafe {
            if !Lens::all(lens.written, offset, bytes)
                || !checker.try_read(glimpse(&mut lens.window, offset, bytes, lane))
            {
                return None;
            }
            *accesses += 1;
            Some(read_bits(address, bytes))
        }
    }

    /// For bits that are initialised.
    #[inline(always)]
    pub fn try_store(&mut self, address: Address, bytes: usize, bits: u64, case: Case) -> Option<()> {
        let (offset, lane) = (self.focus(address, bytes, true, case)?, self.item);
        let Machine { sites, checker, accesses, changes, .. } = &mut *self.machine;
        let lens = sites.lenses.get_mut(self.site.0 as usize)?;
        // SAFETY: `focus` vouches for the lens and the bytes.
        unsafe {
            if !Lens::all(lens.valid, offset, bytes)
                || !checker.try_write(glimpse(&mut lens.window, offset, bytes, lane))
            {
                return None;
            }
            lens.mark_written(offset, bytes);
            changes.word(address, read_bits(address, bytes), low_bytes(bits, bytes));
            *accesses += 1;
            write_bits(address, bytes, bits);
        }
        Some(())
    }

    /// For a relaxed atomic. Returns the old value, and whether a compare-exchange succeeded.
    #[inline(always)]
    pub fn try_atomic(
        &mut self,
        kind: WordAtomic,
        address: Address,
        [operand, expected]: [u32; 2],
        modes: Modes,
        case: Case,
    ) -> Option<Loaded> {
        let scope = match case {
            Case::Commonest => (modes == RELAXED_IN_DEVICE).then_some(Scope::Device)?,
            Case::Any => (modes.order | modes.failure_order == Order::Relaxed as u8)
                .then(|| scope(modes.scope.into()))?,
        };
        let (offset, lane) = (self.focus(address, 4, true, case)?, self.item);
        let Machine { sites, checker, accesses, changes, .. } = &mut *self.machine;
        let lens = sites.lenses.get_mut(self.site.0 as usize)?;
        let arithmetic = lens.arithmetic.as_ref()?;
        // SAFETY: `focus` vouches for the lens and the cell, which is aligned and out of the host's reach.
        let read = || unsafe { (address as *const u32).read() };
        // SAFETY: as above.
        if !unsafe { Lens::all(lens.written, offset, 4) } {
            return None;
        }
        let exchanged = kind == WordAtomic::Cas && read() == expected;
        let (order, glimpse) = (Order::Relaxed, glimpse(&mut lens.window, offset, 4, lane));
        // An effect that is known at each call leaves only its own branches there.
        let is_done = match kind {
            WordAtomic::Load | WordAtomic::Cas if !exchanged => {
                checker.try_atomic(glimpse, Atomic { effect: Effect::Load, order, scope })
            }
            WordAtomic::Store => checker.try_atomic(glimpse, Atomic { effect: Effect::Store, order, scope }),
            _ => checker.try_atomic(glimpse, Atomic { effect: Effect::Update, order, scope }),
        };
        if !is_done {
            return None;
        }
        let old = read();
        // What is known here spares the arithmetic its branches and its 128 bits.
        let apply = |known: Arithmetic| known.apply(old.into(), operand.into(), expected.into()) as u32;
        let new = match (kind, arithmetic.ty) {
            (WordAtomic::Load, _) => old,
            (WordAtomic::Store, _) => operand,
            (WordAtomic::Cas, _) => apply(Arithmetic::plain(Op::Cas, Type::U32)),
            (_, Type::U32) => apply(Arithmetic::plain(arithmetic.op, Type::U32)),
            (_, Type::I32) => apply(Arithmetic::plain(arithmetic.op, Type::I32)),
            _ => apply(*arithmetic),
        };
        // SAFETY: as above.
        unsafe { (address as *mut u32).write(new) };
        changes.word(address, old.into(), new.into());
        *accesses += 1;
        Some(Loaded { bits: old.into(), flag: exchanged.into() })
    }
}
