//! The address map of global memory.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut, Range};
use std::rc::Rc;
use std::sync::Arc;

use atomscope_atomics::Space;
use atomscope_checker::{Detector, RegionId, SiteId};
use atomscope_report::observation::MemoryName;

use super::arena::GUARD_BYTES;
use super::bits::Written;
use super::device_copy::DeviceCopy;
use super::mirror::Mirror;
use super::restrictions::Restrictions;
use super::traces::Trace;
use super::{Memory, Place};
use crate::cpu::checked::host;
use crate::heap::Heap;
use crate::{Address, Declaration, Grain, MemoryKind};

/// An allocation keeps its index for ever, since findings refer to it. It is its region's tag in the detector.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct AllocationIndex(pub usize);

/// That of no allocation, so that a site's first access to each one is looked up in full.
impl Default for AllocationIndex {
    fn default() -> Self {
        Self(usize::MAX)
    }
}

#[derive(Clone)]
pub enum Source {
    Host(MemoryKind),
    /// A kernel's `malloc` or `new`.
    Heap,
    Variable {
        name: Rc<str>,
        is_writable: bool,
    },
    GridCell,
}

pub struct Allocation {
    pub start: Address,
    /// How many bytes a kernel may read, and write: none once it is freed.
    reach: [usize; 2],
    /// The host promised that kernels would only read it, or only write it. Devices do not enforce that.
    pub is_one_way: bool,
    /// With any, lying inside is not enough for an access.
    pub restrictions: Option<Box<Restrictions>>,
    pub region: RegionId,
    pub written: Written,
    grain: Grain,
    /// Parts whose grain the host has changed, the latest last.
    regrained: Vec<(Range<Address>, Grain)>,
    /// A kernel for which coarse grain limits coherence has used it, and so may the host or another device.
    pub grain_matters: bool,
    /// The host may be running atomics of its own on it.
    pub is_host_visible: bool,
    /// Whether any kernel has tried to write it, even in a trial.
    pub is_written_by_kernels: bool,
    pub bytes: usize,
    pub source: Source,
    /// For a block that counts against a heap's limit.
    pub heap: Option<Arc<Heap>>,
    pub made: Option<SiteId>,
    pub freed: Option<SiteId>,
    /// It is allocated anew by each launch of a graph, and counts as freed in between.
    pub is_of_graph: bool,
    /// See [`Declaration::Tensor`].
    pub is_tensor: bool,
    /// It is a tensor, and there has been no [`Declaration::AddressKnown`].
    pub is_anonymous: bool,
    /// During trials that touch it. `region` and `written` are then the mirror's.
    pub mirror: Option<Box<Mirror>>,
}

impl Allocation {
    /// How many of its bytes a kernel may access in this direction.
    #[inline(always)]
    pub fn reach(&self, writes: bool) -> usize {
        self.reach[usize::from(writes)]
    }

    pub fn range(&self) -> Range<Address> {
        self.start..self.start + self.bytes
    }

    /// Begins one lifetime of a graph's memory.
    pub fn activate(&mut self) {
        (self.reach, self.written, self.freed) =
            ([self.bytes; 2], Written::initially(self.bytes, false), None);
    }

    pub fn deactivate(&mut self, by: Option<SiteId>) {
        (self.reach, self.written, self.freed) = ([0; 2], Written::always(), by);
    }

    pub fn device_copy(&mut self) -> Option<&mut DeviceCopy> {
        self.restrictions.as_mut()?.device_copy.as_mut()
    }

    pub fn name(&self) -> MemoryName {
        match &self.source {
            _ if self.is_tensor => MemoryName::Tensor,
            Source::Host(MemoryKind::Pinned) => MemoryName::Pinned,
            Source::Host(MemoryKind::Managed) => MemoryName::Managed,
            Source::Host(MemoryKind::Registered) => MemoryName::Registered,
            Source::Host(_) if self.is_of_graph => MemoryName::OfGraph,
            Source::Host(_) => MemoryName::Device,
            Source::Heap => MemoryName::KernelHeap,
            Source::Variable { name, .. } => {
                MemoryName::Variable { space: Space::Global, name: name.to_string() }
            }
            Source::GridCell => MemoryName::GridBarrierCell,
        }
    }

    /// Before a command reads these bytes: counts as written those that the host may have written unseen. The
    /// memory started as zeros.
    pub fn allow_for_unseen_writes(&mut self, offset: usize, bytes: usize) {
        if !self.may_be_written_unseen() || self.written.all(offset, bytes) {
            return;
        } else if self.is_tensor {
            return self.allow_for_overwritten_words(offset..offset + bytes);
        } else if !host::sees_every_write() {
            return self.written = Written::always();
        }
        for offset in offset..offset + bytes {
            if self.written.trace(offset) != Trace::UNTOUCHED {
                continue;
            }
            // SAFETY: the byte lies in the allocation, which is live, since a freed one counts as written.
            if unsafe { ((self.start + offset) as *const u8).read_volatile() } != 0 {
                self.written.fill(offset, 1, true);
            }
        }
    }

    fn allow_for_overwritten_words(&mut self, range: Range<usize>) {
        const WORD: usize = size_of::<u32>();
        for offset in (range.start / WORD * WORD..range.end.min(self.bytes / WORD * WORD)).step_by(WORD) {
            // SAFETY: the word lies in the allocation, which is live, since a freed one counts as written.
            let word = unsafe { ((self.start + offset) as *const u32).read_unaligned() };
            // A kernel may have written some of its bytes.
            for ((offset, now), mark) in
                (offset..).zip(word.to_ne_bytes()).zip(Declaration::UNWRITTEN_WORD.to_ne_bytes())
            {
                if now != mark && !self.written.all(offset, 1) {
                    self.written.fill(offset / WORD * WORD, WORD, true);
                }
            }
        }
    }

    /// Whether the host can write it without a command.
    #[inline(always)]
    pub fn may_be_written_unseen(&self) -> bool {
        self.is_host_visible || self.is_tensor
    }

    pub fn is_fine_grained_at(&self, address: Address) -> bool {
        let changed = self.regrained.iter().rev().find(|(range, _)| range.contains(&address));
        changed.map_or(self.grain, |&(_, grain)| grain) == Grain::Fine
    }

    /// Whether some part of it may be fine-grained.
    pub fn may_be_fine_grained(&self) -> bool {
        self.grain == Grain::Fine || !self.regrained.is_empty()
    }

    /// The ordinal of its device, where there are several.
    pub fn owner(&self) -> Option<usize> {
        self.restrictions.as_ref()?.owner
    }

    /// Whether kernels of one device are not the only ones that can use it.
    #[inline(always)]
    pub fn is_reachable_by_others(&self) -> bool {
        self.is_host_visible || self.owner().is_some()
    }

    /// Whether its coherence ends at the device of a kernel that uses this address.
    pub fn is_incoherent_at(&self, address: Address) -> bool {
        self.grain_matters && !self.is_fine_grained_at(address)
    }

    fn holds(&self, address: Address) -> bool {
        address.wrapping_sub(self.start) < self.bytes
    }

    fn distance(&self, address: Address) -> usize {
        self.start.saturating_sub(address).max((address + 1).saturating_sub(self.start + self.bytes))
    }

    /// Whether an access at this distance probably strayed from it.
    fn is_near(&self, distance: usize) -> bool {
        match self.source {
            // These lie among the host's own variables, where an address can be close by chance.
            Source::Host(MemoryKind::Registered) | Source::Variable { .. } => distance <= self.bytes.max(64),
            Source::GridCell => distance == 0,
            Source::Host(_) | Source::Heap => distance < GUARD_BYTES,
        }
    }
}

#[derive(Default)]
pub struct Allocations {
    all: Vec<Allocation>,
    /// Freed allocations stay here if their addresses will never be used again.
    by_start: BTreeMap<Address, AllocationIndex>,
    /// During a trial, how many allocations there were before it. Those that it makes are its own, and need no
    /// mirror.
    before_trial: Option<usize>,
    mirrored: Vec<AllocationIndex>,
}

impl Allocations {
    pub fn add(
        &mut self,
        detector: &mut Detector,
        start: Address,
        bytes: usize,
        source: Source,
        grain: Grain,
    ) -> &mut Allocation {
        let is_host_visible = matches!(source, Source::Host(kind) if kind != MemoryKind::Device);
        let host_writes_are_seen =
            host::sees_every_write() && !matches!(source, Source::Host(MemoryKind::Registered));
        let starts_written = !matches!(source, Source::Host(_) | Source::Heap);
        let is_writable = !matches!(source, Source::Variable { is_writable: false, .. });
        let index = AllocationIndex(self.all.len());
        self.by_start.insert(start, index);
        self.all.push(Allocation {
            start,
            reach: [bytes, if is_writable { bytes } else { 0 }],
            is_one_way: false,
            restrictions: None,
            region: detector.create_region(bytes as u64, index.0 as u64),
            written: if is_host_visible && !host_writes_are_seen {
                Written::always()
            } else {
                Written::initially(bytes, starts_written)
            },
            grain,
            regrained: Vec::new(),
            grain_matters: false,
            is_host_visible,
            is_written_by_kernels: false,
            bytes,
            source,
            heap: None,
            made: None,
            freed: None,
            is_of_graph: false,
            is_tensor: false,
            is_anonymous: false,
            mirror: None,
        });
        &mut self[index]
    }

    pub fn declare(&mut self, range: Range<Address>, declaration: Declaration) {
        let Some(index) = self.at(range.start) else { return };
        let allocation = &mut self[index];
        match declaration {
            Declaration::Grain(grain) => {
                allocation.regrained.retain(|(earlier, _)| *earlier != range);
                allocation.regrained.push((range, grain));
            }
            Declaration::ReadOnly | Declaration::WriteOnly => {
                allocation.reach[usize::from(declaration == Declaration::ReadOnly)] = 0;
                allocation.is_one_way = true;
            }
            // The rules for its parts come with each launch.
            Declaration::Divided => _ = allocation.restrictions.get_or_insert_default(),
            Declaration::OfGraph => {
                allocation.is_of_graph = true;
                allocation.deactivate(allocation.made);
            }
            Declaration::Tensor => {
                (allocation.is_tensor, allocation.is_anonymous, allocation.is_host_visible) =
                    (true, true, false);
                allocation.written = Written::initially(allocation.bytes, true);
            }
            Declaration::AddressKnown => allocation.is_anonymous = false,
            Declaration::Unwritten => {
                allocation.written.fill(range.start - allocation.start, range.len(), false)
            }
            Declaration::SharedWith { device, reads, writes } => {
                allocation.restrictions.get_or_insert_default().grants.insert(device, [reads, writes]);
            }
            Declaration::OwnedBy(owner) => {
                allocation.restrictions.get_or_insert_default().owner = Some(owner)
            }
        }
    }

    /// Ends the live allocation that starts here, if there is one.
    pub fn remove(
        &mut self,
        detector: &mut Detector,
        start: Address,
        by: Option<SiteId>,
    ) -> Option<&Allocation> {
        let allocation = &mut self.all[self.by_start.get(&start)?.0];
        if allocation.freed.is_some() {
            return None;
        }
        detector.free_region(allocation.region);
        allocation.deactivate(by);
        allocation.restrictions = None;
        if !matches!(
            allocation.source,
            Source::Heap | Source::Host(MemoryKind::Device | MemoryKind::Pinned | MemoryKind::Managed)
        ) {
            self.by_start.remove(&start);
        }
        Some(allocation)
    }

    #[inline(always)]
    pub fn get(&self, index: AllocationIndex) -> Option<&Allocation> {
        self.all.get(index.0)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: AllocationIndex) -> Option<&mut Allocation> {
        self.all.get_mut(index.0)
    }

    /// The allocation, live or freed, that holds an address.
    pub fn at(&self, address: Address) -> Option<AllocationIndex> {
        let (_, &index) = self.by_start.range(..=address).next_back()?;
        self[index].holds(address).then_some(index)
    }

    /// The same, or else the first that lies above the address.
    pub fn at_or_after(&self, address: Address) -> Option<AllocationIndex> {
        self.at(address).or_else(|| self.by_start.range(address..).next().map(|(_, &index)| index))
    }

    /// `None` unless a kernel may access all the bytes in that allocation.
    #[inline(always)]
    pub fn place(
        &self,
        index: AllocationIndex,
        address: Address,
        bytes: usize,
        writes: bool,
    ) -> Option<Place> {
        let allocation = self.get(index)?;
        let (offset, reach) = (address.wrapping_sub(allocation.start), allocation.reach(writes));
        (offset < reach && bytes <= reach - offset).then_some(Place {
            memory: Memory::Global(index),
            offset,
            bytes,
            address,
        })
    }

    /// The allocation that an address is in or most likely strayed from, with its distance.
    pub fn near(&self, address: Address) -> Option<(AllocationIndex, usize)> {
        self.nearest(address).filter(|&(index, distance)| self[index].is_near(distance))
    }

    /// The same, however far away it is.
    pub fn nearest(&self, address: Address) -> Option<(AllocationIndex, usize)> {
        let address = address.min(usize::MAX - 1);
        let around = [self.by_start.range(..=address).next_back(), self.by_start.range(address..).next()];
        let distances =
            around.into_iter().flatten().map(|(_, &index)| (index, self[index].distance(address)));
        distances.min_by_key(|(_, distance)| *distance)
    }
}

/// Trials.
impl Allocations {
    pub fn begin_trial(&mut self) {
        self.before_trial = Some(self.all.len());
        for index in &self.mirrored {
            self.all[index.0].mirror.iter_mut().for_each(|mirror| mirror.rewind());
        }
    }

    /// Whether a trial is running that must leave the allocation as it is.
    #[inline(always)]
    pub fn needs_mirror(&self, index: AllocationIndex) -> bool {
        self.before_trial.is_some_and(|count| index.0 < count)
    }

    /// The same place in the allocation's mirror. The detector is the trial's.
    pub fn mirror(&mut self, detector: &mut Detector, index: AllocationIndex, place: Place) -> Place {
        let may_be_written_unseen = self[index].may_be_written_unseen();
        let Allocation { start, bytes, region, written, mirror, .. } = &mut self.all[index.0];
        let mirror = mirror.get_or_insert_with(|| {
            self.mirrored.push(index);
            let own_region = std::mem::replace(region, detector.create_region(*bytes as u64, index.0 as u64));
            // A trial does not hear of the host's latest writes.
            let bits = if may_be_written_unseen { Written::always() } else { written.for_copy() };
            let own_bits = std::mem::replace(written, bits);
            Box::new(Mirror::new(*start, *bytes, own_region, own_bits))
        });
        // SAFETY: a place lies in a live allocation.
        Place { address: unsafe { mirror.copy_of(place.offset, place.bytes, written) }, ..place }
    }

    /// What the latest trial has changed.
    pub fn changed_words(&self) -> BTreeMap<Address, u32> {
        let mirrors = self.mirrored.iter().filter_map(|index| self[*index].mirror.as_ref());
        // SAFETY: nothing that has a mirror is freed until the trials have ended.
        mirrors.flat_map(|mirror| unsafe { mirror.changed_words() }).collect()
    }

    /// The live blocks that the latest trial allocated, each with the site that did.
    pub(super) fn take_trial_blocks(&mut self) -> Vec<(Address, SiteId)> {
        let own = &self.all[self.before_trial.take().unwrap_or(self.all.len())..];
        own.iter()
            .filter(|block| block.freed.is_none())
            .filter_map(|block| Some((block.start, block.made?)))
            .collect()
    }

    /// The detector is the trials'.
    pub fn drop_mirrors(&mut self, detector: &mut Detector) {
        for index in std::mem::take(&mut self.mirrored) {
            let allocation = &mut self[index];
            let Some(mirror) = allocation.mirror.take() else { continue };
            detector.free_region(std::mem::replace(&mut allocation.region, mirror.region));
            allocation.written = mirror.written;
        }
    }
}

impl Index<AllocationIndex> for Allocations {
    type Output = Allocation;

    #[inline(always)]
    fn index(&self, index: AllocationIndex) -> &Allocation {
        &self.all[index.0]
    }
}

impl IndexMut<AllocationIndex> for Allocations {
    #[inline(always)]
    fn index_mut(&mut self, index: AllocationIndex) -> &mut Allocation {
        &mut self.all[index.0]
    }
}
