//! The address map of global memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use atomscope_checker::{Checker, RegionId, SiteId};

use super::bits::Written;
use crate::{Address, Declaration, Grain, MemoryKind};

/// How far outside a region a stray access is still put down to it.
pub const NEARBY_BYTES: usize = 128 << 20;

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

pub struct Region {
    pub start: Address,
    /// How many bytes a kernel may read, and write: none once it is freed.
    pub reach: [usize; 2],
    /// The host promised that kernels would only read it, or only write it. Devices do not enforce that.
    pub is_one_way: bool,
    pub id: RegionId,
    pub written: Written,
    grain: Grain,
    /// Parts whose grain the host has changed, the latest last.
    regrained: Vec<(Range<Address>, Grain)>,
    /// The host may be running atomics of its own on it.
    pub is_host_visible: bool,
    pub bytes: usize,
    pub source: Source,
    pub made: Option<SiteId>,
    pub freed: Option<SiteId>,
}

impl Region {
    /// To follow "of".
    pub fn name(&self) -> String {
        match &self.source {
            Source::Host(MemoryKind::Pinned) => "pinned host memory".into(),
            Source::Host(MemoryKind::Managed) => "managed memory".into(),
            Source::Host(MemoryKind::Registered) => "registered host memory".into(),
            Source::Host(_) => "device memory".into(),
            Source::Heap => "memory allocated by a kernel".into(),
            Source::Variable { name, .. } => format!("variable `{name}`"),
            Source::GridCell => "the grid barrier's cell".into(),
        }
    }

    pub fn is_fine_grained_at(&self, address: Address) -> bool {
        let changed = self.regrained.iter().rev().find(|(range, _)| range.contains(&address));
        changed.map_or(self.grain, |&(_, grain)| grain) == Grain::Fine
    }

    pub fn holds(&self, address: Address) -> bool {
        address.wrapping_sub(self.start) < self.bytes
    }

    fn distance(&self, address: Address) -> usize {
        self.start.saturating_sub(address).max((address + 1).saturating_sub(self.start + self.bytes))
    }
}

/// A region keeps its index for ever, since findings refer to it.
#[derive(Default)]
pub struct Regions {
    pub all: Vec<Region>,
    /// Freed regions stay here if their addresses will never be used again.
    by_start: BTreeMap<Address, usize>,
}

impl Regions {
    pub fn add(
        &mut self,
        checker: &mut Checker,
        start: Address,
        bytes: usize,
        source: Source,
        grain: Grain,
    ) -> &mut Region {
        let is_host_visible = matches!(source, Source::Host(kind) if kind != MemoryKind::Device);
        let starts_written = !matches!(source, Source::Host(_) | Source::Heap);
        let is_writable = !matches!(source, Source::Variable { is_writable: false, .. });
        let index = self.all.len();
        self.by_start.insert(start, index);
        self.all.push(Region {
            start,
            reach: [bytes, if is_writable { bytes } else { 0 }],
            is_one_way: false,
            id: checker.create_region(bytes as u64, index as u64),
            written: if is_host_visible {
                Written::always()
            } else {
                Written::initially(bytes, starts_written)
            },
            grain,
            regrained: Vec::new(),
            is_host_visible,
            bytes,
            source,
            made: None,
            freed: None,
        });
        &mut self.all[index]
    }

    pub fn declare(&mut self, range: Range<Address>, declaration: Declaration) {
        let Some(index) = self.at(range.start) else { return };
        let region = &mut self.all[index];
        match declaration {
            Declaration::Grain(grain) => {
                region.regrained.retain(|(earlier, _)| *earlier != range);
                region.regrained.push((range, grain));
            }
            Declaration::ReadOnly | Declaration::WriteOnly => {
                region.reach[usize::from(declaration == Declaration::ReadOnly)] = 0;
                region.is_one_way = true;
            }
        }
    }

    /// Ends the live region that starts here, if there is one.
    pub fn remove(&mut self, checker: &mut Checker, start: Address, by: Option<SiteId>) -> Option<&Region> {
        let region = &mut self.all[*self.by_start.get(&start)?];
        if region.freed.is_some() {
            return None;
        }
        checker.free_region(region.id);
        (region.reach, region.written, region.freed) = ([0; 2], Written::always(), by);
        if !matches!(
            region.source,
            Source::Heap | Source::Host(MemoryKind::Device | MemoryKind::Pinned | MemoryKind::Managed)
        ) {
            self.by_start.remove(&start);
        }
        Some(region)
    }

    /// The region, live or freed, that holds an address.
    pub fn at(&self, address: Address) -> Option<usize> {
        let (_, &index) = self.by_start.range(..=address).next_back()?;
        self.all[index].holds(address).then_some(index)
    }

    /// The closest region, with its distance.
    pub fn nearest(&self, address: Address) -> Option<(usize, usize)> {
        let address = address.min(usize::MAX - 1);
        let around = [self.by_start.range(..=address).next_back(), self.by_start.range(address..).next()];
        let distances =
            around.into_iter().flatten().map(|(_, &index)| (index, self.all[index].distance(address)));
        distances.min_by_key(|(_, distance)| *distance)
    }
}
