//! What every hook does first: find where an address lands, and put the access in the detector's terms.

use atomscope_atomics::Scope;
use atomscope_checker::{self as checker, Access, SiteId};

use crate::Address;
use crate::cpu::checked::group_state::GroupState;
use crate::cpu::checked::host::bus::Bus;
use crate::cpu::checked::machine::Machine;
use crate::cpu::checked::memory::bits::Written;
use crate::cpu::checked::memory::{Memory, Place, Source};
use crate::cpu::checked::private;

/// One call of a hook.
pub struct HookContext<'a> {
    pub machine: &'a mut Machine,
    pub group: &'a mut GroupState,
    /// The calling work-item's flat index in its group.
    pub item: u32,
    pub site: SiteId,
}

impl HookContext<'_> {
    /// The calling work-item as the detector knows it. `None` in a kernel that the user left out.
    pub fn checked_item(&self) -> Option<checker::Item> {
        Some(checker::Item { group: self.group.ids?.group, index: self.item })
    }

    /// Whatever this returns is valid for the access. With `None`, the access has been reported.
    #[inline(always)]
    pub(super) fn locate(&mut self, address: Address, bytes: usize, writes: bool) -> Option<Place> {
        let place = self.locate_original(address, bytes, writes)?;
        if self.group.cluster.is_some() {
            self.note_in_cluster(place, writes);
        }
        Some(self.in_this_run(place))
    }

    /// For a cell that the site has just accessed, so that any fault has been reported.
    pub(super) fn locate_again(&mut self, address: Address, bytes: usize) -> Option<Place> {
        if self.is_private(address, bytes) {
            return Some(Place { memory: Memory::Private, offset: 0, bytes, address });
        }
        let allocations = &self.machine.memory.allocations;
        let in_global = || allocations.place(allocations.at(address)?, address, bytes, true);
        let in_peer = || self.group.place_in_peer(address, bytes);
        let place = self.group.shared.place(address, bytes).or_else(in_peer).or_else(in_global)?;
        Some(self.in_this_run(place))
    }

    /// For an atomic or a volatile access, which may pass order to or from the host. The result is held until the
    /// access has been made and checked.
    #[inline(always)]
    pub(super) fn meet_host(
        &mut self,
        place: Place,
        scope: Scope,
        [reads, writes]: [bool; 2],
    ) -> Option<Bus> {
        let Memory::Global(index) = place.memory else { return None };
        let allocation = &self.machine.memory.allocations[index];
        if allocation.mirror.is_some() || !allocation.is_host_visible {
            return None;
        }
        let bus = Bus::take();
        self.machine.catch_up_with_host();
        if scope == Scope::System {
            self.machine.meet_unseen_host((index, place.offset), self.site, [reads, writes]);
        }
        if writes {
            bus.note_write();
        }
        Some(bus)
    }

    /// In a trial, the same place in a mirror of its memory.
    #[inline(always)]
    pub fn in_this_run(&mut self, place: Place) -> Place {
        let Machine { memory, detector, .. } = &mut *self.machine;
        match place.memory {
            Memory::Global(index) if memory.allocations.needs_mirror(index) => {
                memory.allocations.mirror(detector, index, place)
            }
            Memory::Global(index) if memory.allocations[index].may_be_written_unseen() => {
                memory.allocations[index].allow_for_unseen_writes(place.offset, place.bytes);
                place
            }
            _ => place,
        }
    }

    #[inline(always)]
    fn locate_original(&mut self, address: Address, bytes: usize, writes: bool) -> Option<Place> {
        let info = &self.machine.sites[self.site];
        if address & info.misaligned as usize == 0 {
            if let Some(place) = self.group.shared.place(address, bytes) {
                return Some(place);
            }
            if let Some(place) =
                self.machine.memory.allocations.place(info.last_allocation, address, bytes, writes)
            {
                return self.admit(place, writes);
            }
        }
        self.locate_slowly(address, bytes, writes)
    }

    #[inline(never)]
    fn locate_slowly(&mut self, address: Address, bytes: usize, writes: bool) -> Option<Place> {
        let place = if self.is_private(address, bytes) {
            Place { memory: Memory::Private, offset: 0, bytes, address }
        } else if let Some(place) = self.in_shared_or_global(address, bytes, writes) {
            self.admit(place, writes)?
        } else {
            return self.report_stray(address, bytes, writes);
        };
        if address & self.machine.sites[self.site].misaligned as usize != 0 {
            self.report_misaligned(address, bytes);
        }
        Some(place)
    }

    /// The caller must still [`Self::admit`] the access.
    pub fn in_shared_or_global(&mut self, address: Address, bytes: usize, writes: bool) -> Option<Place> {
        if let Some(place) =
            self.group.shared.place(address, bytes).or_else(|| self.group.place_in_peer(address, bytes))
        {
            return Some(place);
        }
        let index = loop {
            match self.machine.memory.allocations.at(address) {
                Some(index) => break index,
                None if self.machine.catch_up_on_allocations() => {}
                None => return None,
            }
        };
        self.machine.sites[self.site].last_allocation = index;
        let allocation = &mut self.machine.memory.allocations[index];
        let is_hosts = matches!(allocation.source, Source::Host(_));
        if writes && is_hosts && !std::mem::replace(&mut allocation.is_written_by_kernels, true) {
            self.machine.mailbox.watch.kernel_writes(allocation.range());
        }
        let allocations = &self.machine.memory.allocations;
        if let Some(place) = allocations.place(index, address, bytes, writes) {
            return Some(place);
        }
        // Devices do not enforce a buffer's flags, so an access against them goes ahead.
        let place =
            allocations.place(index, address, bytes, !writes).filter(|_| allocations[index].is_one_way)?;
        self.report_against_flags(address, bytes, writes);
        Some(place)
    }

    /// Whether the bytes are in the work-item's own frame or stack, or the launch's arguments.
    pub(super) fn is_private(&self, address: Address, bytes: usize) -> bool {
        let (dispatch, item) =
            (&self.group.launch.dispatch, self.group.items.wrapping_add(self.item as usize));
        // SAFETY: the runner has an item of this index, which is running.
        unsafe { private::holds(dispatch, item, self.machine.memory.stack_top, address, bytes) }
    }

    /// Which of this memory's bytes have been written. Private memory has shadows of its own.
    #[inline(always)]
    pub fn written(&mut self, memory: Memory) -> Option<&mut Written> {
        match memory {
            Memory::Private => None,
            Memory::Shared => Some(&mut self.group.shared.written),
            Memory::Peer(rank) => Some(&mut self.group.peer_mut(rank)?.shared.written),
            Memory::Global(index) => Some(&mut self.machine.memory.allocations[index].written),
        }
    }

    /// Counts the access, and gives it in the detector's terms, unless the detector has no use for it.
    #[inline(always)]
    pub fn for_detector(&mut self, place: Place) -> Option<(checker::Item, Access)> {
        let ids = self.group.ids?;
        if !self.group.launch.is_checked && !self.machine.sites[self.site].may_pass_order_on() {
            return None;
        }
        self.tell_grain(place);
        let region = match place.memory {
            Memory::Private => return None,
            Memory::Shared => ids.shared,
            Memory::Peer(rank) => self.group.peer(rank)?.ids?.shared,
            Memory::Global(index) => self.machine.memory.allocations[index].region,
        };
        self.machine.meter.accesses += 1;
        let access =
            Access { site: self.site, region, offset: place.offset as u64, bytes: place.bytes as u64 };
        Some((checker::Item { group: ids.group, index: self.item }, access))
    }
}
