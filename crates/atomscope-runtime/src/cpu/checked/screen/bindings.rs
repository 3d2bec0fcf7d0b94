//! A site mostly goes on accessing the memory that it accessed last. Its *binding* keeps what was looked up, and making
//! one is where a screen tests all that it does not test at each access.

use std::ops::Range;

use atomscope_atomics::lowering::TrapKind;
use atomscope_atomics::{Arithmetic, Op, Type};
use atomscope_checker::screen::Touch;
use atomscope_checker::{Excuse, SiteId};
use atomscope_image::abi::Modes;
use atomscope_image::{Manner, Site};

use super::Doubt;
use super::arithmetic::prefetch;
use super::job::{Deed, View};
use super::list::Joining;
use super::pages::{PAGE_BYTES, ReadyPages, Tracked, Use};
use super::worker::Worker;
use crate::Address;
use crate::cpu::checked::memory::restrictions::has_rival_buffers;
use crate::cpu::checked::memory::{Allocation, Source};
use crate::cpu::checked::sites::{AtomicSite, SiteInfo};
use crate::cpu::checked::sums;

/// The default one holds no address.
#[derive(Clone, Default)]
#[repr(C, align(128))]
pub struct Binding {
    /// The site may access these bytes.
    pub range: Range<Address>,
    /// An access of the site's size that starts fewer than so many bytes into them may take the [quick](super::quick)
    /// way, unless its address has one of the `misaligned` bits.
    starts: usize,
    /// Where the allocation or the shared memory starts.
    pub base: Address,
    /// For the site's [`Use`], and for an atomic's that does not write. `None` in shared memory, as is `tracked`.
    pub ready: [Option<ReadyPages>; 2],
    misaligned: u32,
    /// The site's latest visit, if it has had one.
    pub visit: u32,
    pub atomic: AtomicBinding,
    tracked: Option<*const Tracked>,
    /// A load that may miss a write of its own launch, however they are ordered.
    pub is_read_only: bool,
    /// A load that only seeds a compare-exchange, which is checked in its place.
    pub is_seed: bool,
    pub is_host_visible: bool,
}

#[derive(Clone, Copy)]
pub struct AtomicBinding {
    /// Those that it has been found to be right for. At first they are none that code can pass.
    pub modes: Modes,
    pub arithmetic: Arithmetic,
    pub adds_floats: bool,
    /// In global memory, the work-item can go on before it is applied.
    pub may_wait: bool,
    pub joining: Joining,
}

impl Default for AtomicBinding {
    fn default() -> Self {
        let modes = Modes { order: 0, failure_order: 0, scope: 0, spaces: u8::MAX };
        Self {
            modes,
            arithmetic: Arithmetic::plain(Op::Load, Type::U32),
            adds_floats: false,
            may_wait: false,
            joining: Joining::Never,
        }
    }
}

impl AtomicBinding {
    #[inline(always)]
    pub fn is_for(&self, modes: Modes) -> bool {
        // SAFETY: modes are four plain bytes. Otherwise the compiler would compare them one by one.
        let word = |modes| unsafe { std::mem::transmute::<Modes, u32>(modes) };
        word(self.modes) == word(modes)
    }

    /// In shared memory. Only a write may find its cell unwritten.
    #[inline(always)]
    pub fn touch(self) -> Touch {
        if self.arithmetic.op == Op::Store { Touch::Write } else { Touch::Atomic }
    }

    pub fn use_when(self, writes: bool) -> Use {
        match writes {
            true if self.adds_floats => Use::Sum,
            true => Use::Update,
            false => Use::AtomicLoad,
        }
    }
}

/// The width of the cells that the quick way expects for an access of this size.
#[inline(always)]
pub fn cell_bytes(bytes: usize) -> usize {
    bytes.min(size_of::<u32>())
}

impl Binding {
    #[inline(always)]
    pub fn tracked<'a>(&self) -> Option<&'a Tracked> {
        // SAFETY: a worker holds every allocation that its sites are bound to, and empties their bindings as it ends.
        self.tracked.map(|tracked| unsafe { &*tracked })
    }

    #[inline(always)]
    pub fn is_in_shared(&self) -> bool {
        self.ready[0].is_none()
    }

    /// Those of an atomic's cell, at an address that it holds.
    #[inline(always)]
    pub fn prefetch_marks(&self, address: Address) {
        let offset = address - self.base;
        for ready in self.ready {
            // SAFETY: the binding is this screen's, and holds the address.
            if let Some(marks) = ready.and_then(|ready| unsafe { ready.get(offset) }) {
                // A cell is mostly as wide as its mark.
                prefetch(marks.addr().get() + offset % PAGE_BYTES);
            }
        }
    }

    #[inline(always)]
    pub fn holds(&self, address: Address, bytes: usize) -> bool {
        self.range.contains(&address) && bytes <= self.range.end - address
    }

    #[inline(always)]
    pub fn is_quick_at(&self, address: Address) -> bool {
        address.wrapping_sub(self.range.start) < self.starts && address as u32 & self.misaligned == 0
    }
}

impl<'a> Worker<'a> {
    /// Binds the site with this number to the shared variable or the allocation that holds the bytes.
    #[cold]
    pub fn bind(&mut self, number: u32, bytes: Range<Address>, touch: Touch) -> Result<(), Doubt> {
        let View { launch, sites, .. } = self.job.view;
        let id = self.site(number);
        let (info, site) = (&sites[id], sites.in_code(id).expect("code has called the hook"));
        if info.manner.is_copy() || info.manner == Manner::Mbarrier {
            return Err(Doubt::Kernel("has asynchronous copies"));
        }
        let in_shared = bytes
            .start
            .checked_sub(self.shared_start)
            .filter(|&offset| offset < launch.dispatch.shared_bytes);
        let (mut binding, allocation) = match in_shared {
            Some(offset) => {
                let part = launch.shared_layout.part_at(offset).ok_or(Doubt::BAD_ACCESS)?;
                let range = self.shared_start + part.start..self.shared_start + part.end;
                (Binding { range, base: self.shared_start, ..Binding::default() }, None)
            }
            None => self
                .bind_in_global((id, info, site), &bytes, touch)
                .map(|(binding, it)| (binding, Some(it)))?,
        };
        binding.is_seed = site.usage.seeds_cas;
        if !binding.holds(bytes.start, bytes.len()) {
            return Err(Doubt::BAD_ACCESS);
        }
        let mut uses = [if touch == Touch::Write { Use::Write } else { Use::Read }; 2];
        if let Some(facts) = &info.atomic {
            binding.atomic = self.bind_atomic((id, site), facts, allocation)?;
            uses = [true, false].map(|writes| binding.atomic.use_when(writes));
        }
        let (size, tracked) = (info.bytes as usize, binding.tracked());
        let has_usual_cells = tracked.is_none_or(|tracked| 1 << tracked.shift == cell_bytes(size));
        binding.ready = uses.map(|what| tracked.map(|tracked| tracked.ready_for(what)));
        if size.is_power_of_two() && has_usual_cells && binding.base.is_multiple_of(size) && !binding.is_seed
        {
            binding.starts = (binding.range.len() + 1).saturating_sub(size);
            binding.misaligned = info.misaligned | (info.bytes - 1);
        }
        let old = &mut self.bindings[number as usize];
        self.bound.extend(old.range.is_empty().then_some(number));
        *old = Binding { visit: old.visit, ..binding };
        Ok(())
    }

    fn bind_in_global(
        &mut self,
        (id, info, site): (SiteId, &SiteInfo, &Site),
        bytes: &Range<Address>,
        touch: Touch,
    ) -> Result<(Binding, &'a Allocation), Doubt> {
        let View { launch, allocations, sites, watch } = self.job.view;
        let index = allocations.at(bytes.start).ok_or(Doubt::BAD_ACCESS)?;
        let allocation = &allocations[index];
        let writes = info.atomic.map_or(touch == Touch::Write, |facts| facts.arithmetic[0].op.writes());
        let mut range = allocation.start..allocation.start + allocation.reach(writes);
        if let Some(restrictions) = &allocation.restrictions {
            let (whole, parameters) = (allocation.range(), sites.parameters(id));
            // The serial checker keeps notes on each access to these.
            if !restrictions.mappings.is_empty()
                || restrictions.device_copy.is_some()
                || has_rival_buffers(&launch.dispatch.launch.buffer_arguments, parameters, &whole)
            {
                return Err(Doubt::Kernel("uses a buffer that is mapped, or that shares its memory"));
            }
            let allowed = restrictions
                .judge(launch, parameters, whole, bytes.clone(), writes)
                .map_err(|_| Doubt::BAD_ACCESS)?;
            range = range.start.max(allowed.start)..range.end.min(allowed.end);
        }
        // A race with one of these is judged mildly, so its mark could not stand in for an ordinary access.
        if info.excuse != Excuse::default() || site.usage.guards_atomic.is_some() {
            return Err(Doubt::RACE);
        } else if info.is_volatile && (site.usage.decides_branch || allocation.is_host_visible) {
            return Err(Doubt::Kernel("may use a volatile flag"));
        } else if touch == Touch::Write {
            self.job.note(Deed::Store)?;
            info.is_volatile.then(|| self.job.note(Deed::VolatileStore)).transpose()?;
        }
        if writes && matches!(allocation.source, Source::Host(_)) && !allocation.is_written_by_kernels {
            watch.kernel_writes(allocation.range());
        }
        let shift = ((bytes.start - allocation.start) | bytes.len()).trailing_zeros();
        let tracked = self.tracked.entry(index).or_insert_with(|| self.job.track(index, shift));
        let binding = Binding {
            range,
            base: allocation.start,
            is_read_only: matches!(info.manner, Manner::ReadOnly | Manner::Restricted),
            is_host_visible: allocation.is_host_visible,
            tracked: Some(&**tracked),
            ..Binding::default()
        };
        Ok((binding, allocation))
    }

    /// With no allocation, for shared memory.
    fn bind_atomic(
        &mut self,
        (id, site): (SiteId, &Site),
        facts: &AtomicSite,
        allocation: Option<&Allocation>,
    ) -> Result<AtomicBinding, Doubt> {
        let (launch, space) = (self.job.view.launch, usize::from(allocation.is_none()));
        let arithmetic = facts.arithmetic[space];
        let (op, bytes) = (arithmetic.op, arithmetic.ty.bytes() as usize);
        let fails_spuriously =
            op == Op::WeakCas && launch.dispatch.language().rules().weak_cas_fails_spuriously;
        if !facts.is_plain_in(allocation, &launch.program) || facts.traps[space].has(TrapKind::Saturates) {
            return Err(Doubt::Kernel("has an atomic that its chip may get wrong"));
        } else if bytes > size_of::<u64>() || fails_spuriously || op == Op::Store && allocation.is_some() {
            return Err(Doubt::Kernel(
                "has an atomic store, a weak compare-exchange or an atomic of 16 bytes",
            ));
        }
        let adds_floats = sums::summing(site).is_some();
        if adds_floats && allocation.is_some() {
            self.sums.add_site(id);
        }
        let may_wait = allocation.is_some() && !facts.result_is_used && op.writes() && !op.is_cas();
        let joining = if may_wait { Joining::of(arithmetic) } else { Joining::Never };
        Ok(AtomicBinding { arithmetic, adds_floats, may_wait, joining, ..AtomicBinding::default() })
    }
}
