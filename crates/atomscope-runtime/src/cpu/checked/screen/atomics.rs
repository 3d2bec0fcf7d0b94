//! A work-item's atomics in a screen. Those in global memory are applied in their chunk's [turn](super::turns).

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::sync::atomic::AtomicU32;

use atomscope_atomics::{Arithmetic, Op, Order, Scope, Type};
use atomscope_checker::SiteId;
use atomscope_checker::screen::{GroupMarker, MarkFormat, Touch};
use atomscope_image::abi::{Loaded, Modes};

use super::Doubt;
use super::bindings::AtomicBinding;
use super::job::Deed;
use super::pages::Use;
use super::worker::Worker;
use crate::Address;
use crate::cpu::checked::hooks::scope_numbered;
use crate::cpu::checked::memory::raw::{low_bytes, read_bits, write_bits};

/// A chunk whose list is this long waits for its turn.
const LONGEST_LIST: usize = 1 << 17;
/// While a list is applied, the memory of the atomic that is so far ahead is fetched.
const FETCH_AHEAD: usize = 16;

/// What an atomic in global memory leaves in its cells.
#[derive(Clone, Copy)]
pub struct AtomicMarks<'a> {
    pub cells: &'a [AtomicU32],
    pub mark: u32,
    pub since_barrier: u32,
    pub site: u32,
    pub adds_floats: bool,
}

/// Such an atomic that has been checked, but not yet applied.
#[derive(Clone, Copy)]
pub struct Deferred<'a> {
    pub address: Address,
    pub operand: u64,
    pub arithmetic: Arithmetic,
    pub marks: AtomicMarks<'a>,
}

/// For 4 or 8 bytes. What is known here spares the arithmetic its branches and its 128 bits.
#[inline(always)]
pub fn on_integers(Arithmetic { op, ty, .. }: Arithmetic, bytes: usize, old: u64, operand: u64) -> u64 {
    let (old, operand) = (old.into(), operand.into());
    (match (bytes, ty.is_signed()) {
        (4, false) => Arithmetic::plain(op, Type::U32).apply(old, operand, 0),
        (4, true) => Arithmetic::plain(op, Type::I32).apply(old, operand, 0),
        (_, false) => Arithmetic::plain(op, Type::U64).apply(old, operand, 0),
        (_, true) => Arithmetic::plain(op, Type::I64).apply(old, operand, 0),
    }) as u64
}

/// What an atomic writes, if it does. `None` if that takes the reference arithmetic.
#[inline(always)]
pub fn outcome_of(
    arithmetic: Arithmetic,
    bytes: usize,
    old: u64,
    [operand, expected]: [u64; 2],
) -> Option<Option<u64>> {
    Some(match (arithmetic.op, arithmetic.ty) {
        (Op::Load, _) => None,
        (Op::Cas | Op::WeakCas, _) => (old == low_bytes(expected, bytes)).then_some(operand),
        (Op::Add, Type::U32 | Type::I32 | Type::U64 | Type::I64) => Some(old.wrapping_add(operand)),
        (Op::Add, Type::F32) => {
            let (left, right) = (f32::from_bits(old as u32), f32::from_bits(operand as u32));
            // Zero wraps round, so that one comparison finds a denormal.
            let is_denormal =
                |value: f32| value.abs().to_bits().wrapping_sub(1) < f32::MIN_POSITIVE.to_bits() - 1;
            let sum = left + right;
            (!(is_denormal(left) | is_denormal(right) | is_denormal(sum) | sum.is_nan())).then_some(())?;
            Some(sum.to_bits().into())
        }
        (_, Type::U32 | Type::I32 | Type::U64 | Type::I64) => {
            Some(on_integers(arithmetic, bytes, old, operand))
        }
        _ => return None,
    })
}

/// The same for any atomic.
#[inline(never)]
fn reference_outcome(
    arithmetic: Arithmetic,
    old: u64,
    [operand, expected]: [u64; 2],
) -> Result<Option<u64>, Doubt> {
    if arithmetic.loses_denormal(old.into(), operand.into()) {
        return Err(Doubt::Kernel("flushes a denormal"));
    }
    let fails = arithmetic.op.is_cas() && old != low_bytes(expected, arithmetic.ty.bytes() as usize);
    Ok((arithmetic.op.writes() && !fails)
        .then(|| arithmetic.apply(old.into(), operand.into(), expected.into()) as u64))
}

/// # Safety
/// The cell is valid, and no other thread applies an atomic to it.
#[inline(always)]
unsafe fn update(arithmetic: Arithmetic, address: Address, bytes: usize, operand: u64) -> Result<(), Doubt> {
    // SAFETY: the caller vouches for the cell.
    unsafe {
        let (old, values) = (read_bits(address, bytes), [operand, 0]);
        let new = outcome_of(arithmetic, bytes, old, values)
            .map_or_else(|| reference_outcome(arithmetic, old, values), Ok)?;
        write_bits(address, bytes, new.unwrap_or(old));
    }
    Ok(())
}

#[inline(always)]
pub fn prefetch(address: Address) {
    // SAFETY: a prefetch never faults, and changes nothing.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) };
}

impl<'a> Worker<'a> {
    /// `values` are the operand and the expected value. The result is zero if nothing uses it.
    pub fn atomic(
        &mut self,
        item: u32,
        site: u32,
        address: Address,
        values: [u64; 2],
        modes: Modes,
    ) -> Result<Loaded, Doubt> {
        let bytes = self.job.view.sites[self.site(site)].bytes as usize;
        if !self.locate(item, site, address, bytes, Touch::Atomic)? {
            return Err(Doubt::Kernel("has an atomic in private memory"));
        }
        let AtomicBinding { arithmetic, adds_floats, may_wait, .. } = self.bind_modes(site, modes)?;
        let binding = &self.bindings[site as usize];
        let (offset, tracked) = (address - binding.base, binding.tracked());
        self.accesses += 1;
        if may_wait && !self.needs_results {
            self.shorten_list()?;
            let marks = self.marks_for(item, site, (offset, bytes), true)?;
            self.list.push(Deferred { address, operand: values[0], arithmetic, marks }, bytes);
            return Ok(Loaded { bits: 0, flag: 0 });
        } else if tracked.is_some() {
            self.take_turn_for_result()?;
        } else {
            // Only a write may find its cell unwritten.
            self.touch_shared(
                offset,
                bytes,
                item,
                if arithmetic.op == Op::Store { Touch::Write } else { Touch::Atomic },
            )?;
        }
        // SAFETY: the binding holds the cell, which is the group's own unless this chunk has the turn.
        let old = unsafe { read_bits(address, bytes) };
        let new = reference_outcome(arithmetic, old, values)?;
        if tracked.is_some() {
            let marks = self.marks_for(item, site, (offset, bytes), new.is_some())?;
            self.mark_atomic(&marks);
        } else if new.is_some()
            && adds_floats
            && let Some(earlier) = self.shared.add_floats(offset, item, self.site(site))
        {
            [earlier, self.site(site)].into_iter().for_each(|site| self.note_unordered_sum(site));
        }
        // SAFETY: as above.
        new.inspect(|&new| unsafe { write_bits(address, bytes, new) });
        Ok(Loaded { bits: old, flag: (arithmetic.op.is_cas() && new.is_some()).into() })
    }

    /// For a site that is bound to global memory. It also makes the page ready for the atomic.
    fn marks_for(
        &mut self,
        item: u32,
        site: u32,
        (offset, bytes): (usize, usize),
        writes: bool,
    ) -> Result<AtomicMarks<'a>, Doubt> {
        let binding = &self.bindings[site as usize];
        let (tracked, what) =
            (binding.tracked().expect("it is in global memory"), binding.atomic.use_when(writes));
        // In an allocation that is itself misaligned, it could lie in two pages.
        if !offset.is_multiple_of(bytes) {
            return Err(Doubt::BAD_ACCESS);
        }
        let page = self.page_of(tracked, offset, bytes)?;
        self.require_initialised(page, offset, bytes)?;
        writes.then(|| self.pages.save(page)).transpose()?;
        let (cells, mark) = (
            self.pages.cells(page, what.plane(), offset, bytes)?,
            GroupMarker::mark(self.visit(site)?, item),
        );
        tracked.make_ready(page, what);
        Ok(AtomicMarks {
            cells,
            mark,
            since_barrier: self.marker.since_barrier,
            site,
            adds_floats: what == Use::Sum,
        })
    }

    fn bind_modes(&mut self, site: u32, modes: Modes) -> Result<AtomicBinding, Doubt> {
        let (binding, scope) = (&mut self.bindings[site as usize], scope_numbered(modes.scope.into()));
        // To overlook the order that an atomic gives within its group can only add doubts.
        let is_plain = match binding.tracked() {
            None => scope >= Scope::Group,
            Some(_) if modes.order | modes.failure_order != Order::Relaxed as u8 => false,
            Some(_) => scope == Scope::Device || scope == Scope::System && !binding.is_host_visible,
        };
        if !is_plain {
            return Err(Doubt::Kernel("has an atomic with an order, or with a scope that matters"));
        } else if binding.tracked().is_some() {
            self.job.note(if scope == Scope::Device { Deed::DeviceAtomic } else { Deed::SystemAtomic })?;
        }
        binding.atomic.modes = modes;
        Ok(binding.atomic)
    }

    #[inline(always)]
    pub fn mark_atomic(
        &mut self,
        &AtomicMarks { cells, mark, since_barrier, site, adds_floats }: &AtomicMarks,
    ) {
        for cell in cells {
            if !adds_floats {
                MarkFormat::mark_atomic(cell, mark);
            } else if !self.job.format.mark_sum(cell, mark, since_barrier)
                && self.unordered_sums.last() != Some(&self.site(site))
            {
                self.note_unordered_sum(self.site(site));
            }
        }
    }

    #[inline(never)]
    fn note_unordered_sum(&mut self, site: SiteId) {
        if !self.unordered_sums.contains(&site) {
            self.unordered_sums.push(site);
        }
    }

    /// Whether memory holds what it would in the serial checker, as far as atomics have changed it.
    #[inline(always)]
    pub fn is_up_to_date(&self) -> bool {
        self.has_turn && self.list.atomics.is_empty()
    }

    pub fn take_turn_for_result(&mut self) -> Result<(), Doubt> {
        if self.is_up_to_date() {
            return Ok(());
        }
        self.needs_results = true;
        self.job.make_sequential();
        self.take_turn()
    }

    fn shorten_list(&mut self) -> Result<(), Doubt> {
        let is_due = self.job.turns.is_turn_of(self.chunk) || self.list.atomics.len() >= LONGEST_LIST;
        if self.list.is_at_batch() && is_due { self.take_turn() } else { Ok(()) }
    }

    #[inline(never)]
    fn take_turn(&mut self) -> Result<(), Doubt> {
        if !self.has_turn && !self.job.turns.wait_for(self.chunk) {
            return Err(Doubt::RACE);
        }
        self.has_turn = true;
        let mut list = std::mem::take(&mut self.list.atomics);
        let applied = self.apply(&list);
        list.clear();
        self.list.atomics = list;
        applied
    }

    /// The caller has the list's turn.
    fn apply(&mut self, list: &[Deferred]) -> Result<(), Doubt> {
        for (position, &Deferred { address, operand, arithmetic, ref marks }) in list.iter().enumerate() {
            if let Some(later) = list.get(position + FETCH_AHEAD) {
                prefetch(later.address);
                prefetch(later.marks.cells.as_ptr().addr());
            }
            self.mark_atomic(marks);
            // SAFETY: a binding held the cell, and nothing is freed during a screen.
            unsafe {
                match arithmetic.ty {
                    Type::U32 | Type::I32 | Type::F32 => update(arithmetic, address, 4, operand),
                    ty => update(arithmetic, address, ty.bytes() as usize, operand),
                }?;
            }
        }
        Ok(())
    }

    /// Once the chunk's groups are done.
    pub fn end_turn(&mut self) -> Result<(), Doubt> {
        let turns = &self.job.turns;
        if !turns.leave_behind(self.chunk, &mut self.list.atomics) {
            self.take_turn()?;
            while let Some(list) = turns.pass_on() {
                self.apply(&list)?;
            }
        }
        self.has_turn = false;
        Ok(())
    }
}
