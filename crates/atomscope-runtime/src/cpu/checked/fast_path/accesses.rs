//! The accesses of the fast path: valid, initialised, and plainly free of races. Each does all that its
//! namesake in the full hooks would, or gives up having done nothing.

use std::ptr::NonNull;

use atomscope_atomics::{Arithmetic, Op, Order, Scope, Type};
use atomscope_checker::{Atomic, Effect, FastAccess, ShadowCursor};
use atomscope_image::abi::{Loaded, Modes, WordAtomic};
use atomscope_report::reviewed::ACQUIRES;

use super::site_cache::SiteCache;
use super::{CachedMachine, FastContext};
use crate::Address;
use crate::cpu::checked::hooks::scope_numbered;
use crate::cpu::checked::machine::Machine;
use crate::cpu::checked::memory::mirror::Mirror;
use crate::cpu::checked::memory::raw::{low_bytes, read_bits, write_bits};

/// How much a hook takes on. With less, it keeps everything in registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tier {
    /// Accesses that hit the site's cache, and of atomics those at device scope.
    Cached,
    /// Any other too, for which it refills the cache and has the detector look further.
    Refilling,
    /// The same two in a trial, on the pages that a mirror has copied.
    CachedMirrored,
    Mirrored,
    /// As `Refilling`, in a launch that is left out. Only bounds and written bytes count.
    Unchecked,
}

impl Tier {
    #[inline(always)]
    fn only_hits(self) -> bool {
        matches!(self, Self::Cached | Self::CachedMirrored)
    }

    #[inline(always)]
    fn is_in_trial(self) -> bool {
        matches!(self, Self::CachedMirrored | Self::Mirrored)
    }
}

const RELAXED_IN_DEVICE: Modes = Modes {
    order: Order::Relaxed as u8,
    failure_order: Order::Relaxed as u8,
    scope: Scope::Device as u8,
    spaces: 0,
};

#[inline(always)]
fn access(cursor: &mut ShadowCursor, offset: usize, bytes: usize, item: u32, tier: Tier) -> FastAccess<'_> {
    FastAccess { cursor, offset: offset as u64, bytes: bytes as u64, item, is_thorough: !tier.only_hits() }
}

impl FastContext<'_> {
    /// The offset of an access of the site's size in the site's cache, which is then valid, and where its bytes are.
    #[inline(always)]
    fn lookup(
        &mut self,
        address: Address,
        bytes: usize,
        writes: bool,
        tier: Tier,
    ) -> Option<(usize, Address)> {
        let hit = |cached: &CachedMachine| {
            let cache = cached.caches.get(self.site.0 as usize)?;
            let offset = address.wrapping_sub(cache.start);
            let is_aligned = address as u32 & cache.misaligned == 0;
            (offset < cache.starts && cache.generation == cached.generation && is_aligned).then_some(offset)
        };
        if tier == Tier::Cached {
            return Some((hit(self.cached)?, address));
        }
        let offset = match hit(self.cached) {
            None if !tier.only_hits() => self.refill(address, bytes, writes, tier)?,
            offset => offset?,
        };
        match self.cached.caches.get(self.site.0 as usize)?.mirror.filter(|_| tier.is_in_trial()) {
            // SAFETY: only a borrow of the machine moves, changes or drops a mirror.
            Some(mirror) => Some((offset, unsafe { mirror.as_ref() }.copied_at(offset)?)),
            None => Some((offset, address)),
        }
    }

    /// Fills the cache for the group's shared memory, or for the allocation that the site last accessed.
    #[inline(never)]
    fn refill(&mut self, address: Address, bytes: usize, writes: bool, tier: Tier) -> Option<usize> {
        let CachedMachine { machine, caches, generation, .. } = &mut *self.cached;
        let (ids, info, shared) = (self.group.ids, machine.sites.get(self.site)?, &mut self.group.shared);
        if tier == Tier::Unchecked && ids.is_some() && info.may_pass_order_on() {
            return None;
        }
        let is_shared = shared.holds(address);
        if info.manner.is_copy()
            || info.atomic.is_some() && self.group.launch.weak.in_space[usize::from(is_shared)]
        {
            return None;
        }
        // The full hooks note the signals that a group of a cluster tests in its own memory.
        if is_shared
            && self.group.cluster.is_some()
            && (info.is_volatile || info.atomic.is_some_and(|atomic| atomic.result_is_used))
        {
            return None;
        }
        let (mut mirror, mut is_reusable) = (None, true);
        let atomic = info.atomic.as_ref().filter(|atomic| {
            let allocation = machine.memory.allocations.get(info.last_allocation).filter(|_| !is_shared);
            atomic.is_plain_in(allocation, &self.group.launch.program) && !info.excuse.is_of(ACQUIRES)
        });
        let (region, start, reach, written) = if is_shared {
            (ids.map(|ids| ids.shared).unwrap_or_default(), shared.start, shared.bytes, &mut shared.written)
        } else {
            let needs_mirror = machine.memory.allocations.needs_mirror(info.last_allocation);
            let allocation = machine.memory.allocations.get_mut(info.last_allocation)?;
            if needs_mirror {
                mirror = Some(NonNull::<Mirror>::from(allocation.mirror.as_deref()?));
            }
            // The host may be using the cell too, which takes the processor's own atomics.
            if info.atomic.is_some() && allocation.is_host_visible {
                return None;
            }
            let mut reach = allocation.reach(writes);
            if let Some(restrictions) = &allocation.restrictions {
                let (whole, parameters) = (allocation.range(), machine.sites.parameters(self.site));
                let accessed = whole.contains(&address).then(|| address..address + bytes)?;
                let allowed =
                    restrictions.judge(&self.group.launch, parameters, whole, accessed, writes).ok()?;
                reach = reach.min(allowed.end - allocation.start);
                // A cache has no room for a lower bound, so such a site refills it for each access.
                is_reusable = allowed.start == allocation.start;
            }
            (allocation.region, allocation.start, reach, &mut allocation.written)
        };
        let (offset, starts) = (address.wrapping_sub(start), reach.checked_sub(bytes - 1)?);
        let misaligned = info.misaligned | (bytes as u32 - 1);
        let is_valid = offset < starts && address as u32 & misaligned == 0 && start.is_multiple_of(bytes);
        // While a hang is being confirmed, the full hooks note every read.
        if !is_valid || machine.recorder.polls.is_some() {
            return None;
        }
        *caches.get_mut(self.site.0 as usize)? = SiteCache {
            generation: *generation,
            start,
            starts: if is_reusable { starts } else { 0 },
            misaligned,
            cursor: match tier {
                Tier::Unchecked => ShadowCursor::default(),
                _ => machine.detector.cursor(ids?.group, self.site, region)?,
            },
            arithmetic: atomic.map(|atomic| atomic.arithmetic[usize::from(is_shared)]),
            written: written.first_byte(),
            mirror,
            valid: is_shared.then(|| shared.valid.first_byte()),
        };
        Some(offset)
    }

    #[inline(always)]
    pub fn try_load(&mut self, address: Address, bytes: usize, tier: Tier) -> Option<Loaded> {
        let ((offset, at), item) = (self.lookup(address, bytes, false, tier)?, self.item);
        let CachedMachine { machine: Machine { detector, meter, .. }, caches, .. } = &mut *self.cached;
        let cache = caches.get_mut(self.site.0 as usize)?;
        // SAFETY: `lookup` vouches for the cache and the bytes. Only a variable's bytes are ever written.
        unsafe {
            if !SiteCache::all(cache.written, offset, bytes)
                || tier != Tier::Unchecked
                    && !detector.try_read(access(&mut cache.cursor, offset, bytes, item, tier))
            {
                return None;
            }
            meter.accesses += 1;
            Some(Loaded { bits: read_bits(at, bytes), flag: 0 })
        }
    }

    /// For bits that are initialised.
    #[inline(always)]
    pub fn try_store(&mut self, address: Address, bytes: usize, bits: u64, tier: Tier) -> Option<()> {
        let ((offset, at), item) = (self.lookup(address, bytes, true, tier)?, self.item);
        let CachedMachine { machine: Machine { detector, meter, scheduler, .. }, caches, .. } =
            &mut *self.cached;
        let cache = caches.get_mut(self.site.0 as usize)?;
        // SAFETY: `lookup` vouches for the cache and the bytes.
        unsafe {
            if !SiteCache::all(cache.valid, offset, bytes)
                || tier != Tier::Unchecked
                    && !detector.try_write(access(&mut cache.cursor, offset, bytes, item, tier))
            {
                return None;
            }
            cache.mark_written(offset, bytes);
            scheduler.changes.word(address, read_bits(at, bytes), low_bytes(bits, bytes));
            meter.accesses += 1;
            write_bits(at, bytes, bits);
        }
        Some(())
    }

    /// The same as [`Self::try_atomic`], if the site's has eight bytes.
    #[inline(always)]
    pub fn try_wide_atomic(
        &mut self,
        address: Address,
        values: [u128; 2],
        modes: Modes,
        tier: Tier,
    ) -> Option<Loaded> {
        let info = self.cached.machine.sites.get(self.site).filter(|info| info.bytes == 8)?;
        let kind = WordAtomic::of(info.atomic.as_ref()?.arithmetic[0].op)?;
        self.try_atomic(kind, address, 8, values.map(|value| value as u64), modes, tier)
    }

    /// For a relaxed atomic. Returns the old value, and whether a compare-exchange succeeded.
    #[inline(always)]
    pub fn try_atomic(
        &mut self,
        kind: WordAtomic,
        address: Address,
        bytes: usize,
        [operand, expected]: [u64; 2],
        modes: Modes,
        tier: Tier,
    ) -> Option<Loaded> {
        let scope = match tier {
            Tier::Cached | Tier::CachedMirrored => (modes == RELAXED_IN_DEVICE).then_some(Scope::Device)?,
            Tier::Refilling | Tier::Mirrored | Tier::Unchecked => (modes.order | modes.failure_order
                == Order::Relaxed as u8)
                .then(|| scope_numbered(modes.scope.into()))?,
        };
        let ((offset, at), item) = (self.lookup(address, bytes, true, tier)?, self.item);
        let CachedMachine { machine: Machine { detector, meter, scheduler, .. }, caches, .. } =
            &mut *self.cached;
        if tier.is_in_trial() && scheduler.delays.is_watching() {
            return None;
        }
        let cache = caches.get_mut(self.site.0 as usize)?;
        let arithmetic = cache.arithmetic.as_ref()?;
        // SAFETY: `lookup` vouches for the cache and the cell, which is aligned and out of the host's reach.
        let read = || unsafe { read_bits(at, bytes) };
        // SAFETY: as above.
        if !unsafe { SiteCache::all(cache.written, offset, bytes) } {
            return None;
        }
        if kind == WordAtomic::Update && arithmetic.loses_denormal(read().into(), operand.into()) {
            return None;
        }
        let exchanged = kind == WordAtomic::Cas && read() == expected;
        let (order, access) = (Order::Relaxed, access(&mut cache.cursor, offset, bytes, item, tier));
        // An effect that is known at each call leaves only its own branches there.
        let is_done = match kind {
            _ if tier == Tier::Unchecked => true,
            WordAtomic::Load | WordAtomic::Cas if !exchanged => {
                detector.try_atomic(access, Atomic { effect: Effect::Load, order, scope })
            }
            WordAtomic::Store => detector.try_atomic(access, Atomic { effect: Effect::Store, order, scope }),
            _ => detector.try_atomic(access, Atomic { effect: Effect::Update, order, scope }),
        };
        if !is_done {
            return None;
        }
        let old = read();
        // What is known here spares the arithmetic its branches and its 128 bits.
        let apply = |known: Arithmetic| known.apply(old.into(), operand.into(), expected.into()) as u64;
        let new = match (kind, arithmetic.ty) {
            (WordAtomic::Load, _) => old,
            (WordAtomic::Store, _) => operand,
            (WordAtomic::Cas, _) => apply(Arithmetic::plain(Op::Cas, Type::U64)),
            (_, Type::U32) => apply(Arithmetic::plain(arithmetic.op, Type::U32)),
            (_, Type::I32) => apply(Arithmetic::plain(arithmetic.op, Type::I32)),
            _ => apply(*arithmetic),
        };
        // SAFETY: as above.
        unsafe { write_bits(at, bytes, new) };
        scheduler.changes.word(address, old, new);
        meter.accesses += 1;
        Some(Loaded { bits: old, flag: exchanged.into() })
    }
}
