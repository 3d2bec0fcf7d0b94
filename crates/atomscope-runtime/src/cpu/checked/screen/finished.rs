//! A page once a screen's groups have run: its marks become layers, and its changes are kept or undone.

use std::ops::Range;
use std::sync::OnceLock;

use atomscope_checker::screen::MarkFormat;
use atomscope_checker::{Layer, PageLayers, Role};

use super::Doubt;
use super::job::Job;
use super::pages::{Page, Plane};
use crate::Address;
use crate::cpu::checked::memory::{AllocationIndex, Allocations};
use crate::cpu::checked::sites::Program;

const ATOMIC_PLANES: [(Plane, Role); 3] =
    [(Plane::Updates, Role::Update), (Plane::Sums, Role::Sum), (Plane::AtomicLoads, Role::AtomicLoad)];

impl Page<'_> {
    /// Packs its marks, and has a doubt if a cell has had both an atomic and a plain access.
    pub fn finish(&self, job: &Job) -> FinishedPage {
        let cells = self.cells();
        let marks = |plane| {
            // SAFETY: the types have the same layout, and nothing writes marks any more.
            self.plane(plane)
                .map(|marks| unsafe { std::slice::from_raw_parts(marks.as_ptr().cast::<u32>(), cells) })
        };
        let claimed =
            marks(Plane::Plain).map_or(0, |plain| plain.iter().map(|&mark| u32::from(mark != 0)).sum());
        let mut layers = Vec::new();
        if let Some(plain) = marks(Plane::Plain) {
            let mut reads = only(plain, MarkFormat::unless_written);
            let later = marks(Plane::ReadsSinceWrite).unwrap_or_default();
            reads.iter_mut().zip(later).for_each(|(read, &later)| *read |= MarkFormat::unless_written(later));
            layers.extend(
                self.is_saved()
                    .then(|| Layer::new(Role::Write, self.shift, &only(plain, MarkFormat::if_written)))
                    .flatten(),
            );
            layers.extend(Layer::new(Role::Read, self.shift, &reads));
        }
        for (plane, role) in ATOMIC_PLANES {
            let Some(atomics) = marks(plane) else { continue };
            let plain = marks(Plane::Plain).unwrap_or_default();
            if plain
                .iter()
                .zip(atomics)
                .fold(false, |any, (&plain, &atomic)| any | (plain != 0) & (atomic != 0))
            {
                job.give_up(Doubt::Kernel("makes atomic and plain accesses to one address"));
            }
            layers.extend(Layer::new(role, self.shift, &only(atomics, MarkFormat::unless_written)));
        }
        if layers.iter().any(Layer::is_unpacked) {
            for marks in self.planes.iter().filter_map(OnceLock::get).map(|marks| marks.as_ptr_range()) {
                // SAFETY: the layers have taken the marks' place.
                unsafe { job.arena.discard(marks.start.addr()..marks.end.addr()) };
            }
        }
        let Self { allocation, is_initialised, .. } = *self;
        FinishedPage {
            layers: PageLayers {
                region: job.view.allocations[allocation].region,
                offset: self.offset as u64,
                layers,
            },
            allocation,
            start: self.bytes.start,
            is_initialised,
            cells: cells as u32,
            claimed,
            saved: self.saved.get().map(|saved| saved.as_ptr().addr()),
        }
    }
}

#[inline(always)]
fn only(marks: &[u32], part: impl Fn(u32) -> u32) -> Vec<u32> {
    marks.iter().copied().map(part).collect()
}

pub struct FinishedPage {
    pub layers: PageLayers,
    pub cells: u32,
    /// How many of them have a plain access's mark.
    pub claimed: u32,
    pub start: Address,
    allocation: AllocationIndex,
    is_initialised: bool,
    saved: Option<Address>,
}

impl FinishedPage {
    /// Visits the ranges of the page that the screen may have changed. Where claims `have_collided`, a read's mark may
    /// have taken the place of a write's.
    fn for_each_change(&self, have_collided: bool, mut visit: impl FnMut(Range<usize>)) {
        let writes =
            |layer: &&Layer| have_collided || matches!(layer.role, Role::Write | Role::Update | Role::Sum);
        self.layers.layers.iter().filter(writes).for_each(|layer| layer.for_each_span(&mut visit));
    }

    /// Notes in the allocation what the serial checker's hooks would have.
    pub fn keep(&self, allocations: &mut Allocations, program: &Program) {
        let allocation = &mut allocations[self.allocation];
        allocation.grain_matters |= program.grain_matters && allocation.is_reachable_by_others();
        allocation.is_written_by_kernels |= self.saved.is_some();
        if !self.is_initialised {
            let offset = self.layers.offset as usize;
            self.for_each_change(false, |bytes| {
                allocation.written.fill(offset + bytes.start, bytes.len(), true)
            });
        }
    }

    /// # Safety
    /// The allocation is live, and the arena has not been reset.
    pub unsafe fn undo(&self, have_collided: bool) {
        let Some(saved) = self.saved else { return };
        // SAFETY: the caller vouches for both sides.
        self.for_each_change(have_collided, |bytes| unsafe {
            ((self.start + bytes.start) as *mut u8)
                .copy_from_nonoverlapping((saved + bytes.start) as *const u8, bytes.len());
        });
    }
}
