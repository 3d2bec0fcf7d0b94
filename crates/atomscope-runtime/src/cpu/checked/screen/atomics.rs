//! A work-item's atomics in a screen. Those in global memory are applied in their chunk's [turn](super::turns).

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use atomscope_atomics::{Arithmetic, Op, Order, Scope, Type};
use atomscope_checker::SiteId;
use atomscope_checker::screen::{GroupMarker, MarkFormat, Touch};
use atomscope_image::abi::{Loaded, Modes};

use super::Doubt;
use super::bindings::{AtomicBinding, Binding};
use super::job::Deed;
use super::pages::Plane;
use super::worker::Worker;
use crate::Address;
use crate::cpu::checked::hooks::scope_numbered;
use crate::cpu::checked::memory::raw::{low_bytes, read_bits, write_bits};

/// A chunk that has the turn applies its list at this length, while that is still in the cache.
const BATCH: usize = 1 << 11;
/// Any other waits for its turn at this length.
const LONGEST_LIST: usize = 1 << 17;
const SLOTS: usize = 1 << 12;
/// While a list is applied, the memory of the atomic that is so far ahead is fetched.
const FETCH_AHEAD: usize = 16;

/// An atomic in global memory that has been checked, but not yet applied.
#[derive(Clone, Copy)]
pub struct Deferred<'a> {
    address: Address,
    operand: u64,
    /// The first of its cells. An atomic always marks the same ones, so the others' marks follow this one's.
    cells: &'a [AtomicU32],
    mark: u32,
    since_barrier: u32,
    site: u32,
    arithmetic: Arithmetic,
    adds_floats: bool,
}

/// A chunk's deferred atomics. Integer operands for one cell are folded into one, so a histogram's list stays short.
pub struct List<'a> {
    pub atomics: Vec<Deferred<'a>>,
    /// By a hash of an address, the position of the latest atomic with such an address.
    latest: Box<[u32; SLOTS]>,
    /// The atomics from this position on all have so many bytes. Only those take further operands, since an atomic of
    /// another size could overlap them at another address.
    alike_from: usize,
    bytes: usize,
}

impl Default for List<'_> {
    fn default() -> Self {
        Self { atomics: Vec::new(), latest: Box::new([0; SLOTS]), alike_from: 0, bytes: 0 }
    }
}

impl<'a> List<'a> {
    #[inline(always)]
    fn slot(address: Address) -> usize {
        address / size_of::<u32>() % SLOTS
    }

    /// Returns whether an earlier atomic of the site has taken the operand.
    #[inline(always)]
    fn fold(&mut self, address: Address, site: u32, operand: u64) -> bool {
        let position = self.latest[Self::slot(address)] as usize;
        let is_alike = |earlier: &&mut Deferred| earlier.address == address && earlier.site == site;
        let Some(earlier) = self.atomics.get_mut(position).filter(is_alike) else { return false };
        let Arithmetic { op, ty, .. } = earlier.arithmetic;
        earlier.operand = match op {
            _ if ty.is_float() || position < self.alike_from => return false,
            Op::Add | Op::Sub => earlier.operand.wrapping_add(operand),
            Op::And | Op::Or | Op::Xor | Op::Min | Op::Max => {
                on_integers(earlier.arithmetic, earlier.operand, operand)
            }
            _ => return false,
        };
        true
    }

    #[inline(always)]
    fn push(&mut self, atomic: Deferred<'a>, bytes: usize) {
        if std::mem::replace(&mut self.bytes, bytes) != bytes || self.atomics.is_empty() {
            self.alike_from = self.atomics.len();
        }
        self.latest[Self::slot(atomic.address)] = self.atomics.len() as u32;
        self.atomics.push(atomic);
    }
}

/// What is known here spares the arithmetic its branches and its 128 bits.
#[inline(always)]
fn on_integers(arithmetic: Arithmetic, old: u64, operand: u64) -> u64 {
    let apply = |ty| Arithmetic::plain(arithmetic.op, ty).apply(old.into(), operand.into(), 0) as u64;
    match arithmetic.ty {
        Type::U32 => apply(Type::U32),
        Type::I32 => apply(Type::I32),
        ty => apply(ty),
    }
}

/// Applies an atomic, and gives the old value and whether it wrote. `mark` hears of that first, and may refuse.
///
/// # Safety
/// The cell is valid, and no other thread applies an atomic to it.
#[inline(always)]
unsafe fn perform(
    arithmetic: Arithmetic,
    address: Address,
    [operand, expected]: [u64; 2],
    mark: impl FnOnce(bool) -> Result<(), Doubt>,
) -> Result<Loaded, Doubt> {
    let (Arithmetic { op, ty, .. }, bytes) = (arithmetic, arithmetic.ty.bytes() as usize);
    // SAFETY: the caller vouches for the cell.
    let old = unsafe { read_bits(address, bytes) };
    let [left, right] = [old, operand].map(|bits| f32::from_bits(bits as u32));
    let new = match (op, ty) {
        (Op::Load, _) => None,
        (Op::Cas | Op::WeakCas, _) => (old == low_bytes(expected, bytes)).then_some(operand),
        (Op::Add, Type::F32)
            if ![left, right, left + right].iter().any(|each| each.is_subnormal() || each.is_nan()) =>
        {
            Some((left + right).to_bits().into())
        }
        _ if !ty.is_float() => Some(on_integers(arithmetic, old, operand)),
        _ => Some(on_floats(arithmetic, old, operand)?),
    };
    mark(new.is_some())?;
    // SAFETY: as above.
    new.inspect(|&new| unsafe { write_bits(address, bytes, new) });
    Ok(Loaded { bits: old, flag: (op.is_cas() && new.is_some()).into() })
}

#[inline(never)]
fn on_floats(arithmetic: Arithmetic, old: u64, operand: u64) -> Result<u64, Doubt> {
    if arithmetic.loses_denormal(old.into(), operand.into()) {
        return Err(Doubt::Kernel("flushes a denormal"));
    }
    Ok(arithmetic.apply(old.into(), operand.into(), 0) as u64)
}

#[inline(always)]
pub fn prefetch(address: Address) {
    // SAFETY: a prefetch never faults, and changes nothing.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address as *const i8) };
}

impl<'a> Worker<'a> {
    /// Does what [`Self::atomic`] does, if the atomic only joins one that is listed.
    #[inline(always)]
    pub fn try_fold(&mut self, site: u32, address: Address, operand: u64, modes: Modes) -> Option<()> {
        let is_ready = self.bindings.get(site as usize)?.atomic?.modes == Some(modes);
        (is_ready && self.list.fold(address, site, operand)).then(|| self.accesses += 1)
    }

    /// `values` are the operand and the expected value. The result is zero if nothing uses it.
    #[inline(always)]
    pub fn atomic(
        &mut self,
        item: u32,
        site: u32,
        address: Address,
        values: [u64; 2],
        modes: Modes,
    ) -> Result<Loaded, Doubt> {
        let binding = &self.bindings[site as usize];
        let atomic = match binding.atomic {
            Some(atomic) if binding.is_quick_at(address) && atomic.modes == Some(modes) => atomic,
            _ => self.bind_for_modes(item, site, address, modes)?,
        };
        let AtomicBinding { arithmetic, bytes, adds_floats, may_wait, .. } = atomic;
        let Binding { base, table, .. } = self.bindings[site as usize];
        let offset = address - base;
        self.accesses += 1;
        if table.is_none() {
            return self.shared_atomic(item, site, offset, values, atomic);
        }
        let page = self.page_of(site, offset, bytes)?;
        self.require_initialised(page, offset, bytes)?;
        let (mark, since_barrier) = (GroupMarker::mark(self.visit(site)?, item), self.marker.since_barrier);
        let prepare = |worker: &mut Self, writes: bool| {
            writes.then(|| worker.pages.save(page)).transpose()?;
            let plane = match writes {
                true if adds_floats => Plane::Sums,
                true => Plane::Updates,
                false => Plane::AtomicLoads,
            };
            let (cells, adds_floats) =
                (worker.pages.cells(page, plane, offset, bytes)?, plane == Plane::Sums);
            Ok(Deferred {
                address,
                operand: values[0],
                cells,
                mark,
                since_barrier,
                site,
                arithmetic,
                adds_floats,
            })
        };
        if may_wait {
            let atomic = prepare(self, true)?;
            self.list.push(atomic, bytes);
            if self.list.atomics.len().is_multiple_of(BATCH) {
                self.shorten_list()?;
            }
            return Ok(Loaded { bits: 0, flag: 0 });
        }
        self.take_turn_for_result()?;
        // SAFETY: the binding holds the cell, and this chunk has the turn.
        unsafe {
            perform(arithmetic, address, values, |writes| {
                prepare(self, writes).map(|it| self.mark_atomic(&it))
            })
        }
    }

    #[inline(always)]
    fn shared_atomic(
        &mut self,
        item: u32,
        site: u32,
        offset: usize,
        values: [u64; 2],
        AtomicBinding { arithmetic, bytes, adds_floats, .. }: AtomicBinding,
    ) -> Result<Loaded, Doubt> {
        // Only a write may find its cell unwritten.
        self.touch_shared(
            offset,
            bytes,
            item,
            if arithmetic.op == Op::Store { Touch::Write } else { Touch::Atomic },
        )?;
        let (address, site) = (self.shared_start + offset, self.site(site));
        let note_sum = |writes: bool| {
            if let Some(earlier) =
                (writes && adds_floats).then(|| self.shared.add_floats(offset, item, site)).flatten()
            {
                [earlier, site].into_iter().for_each(|site| self.note_unordered_sum(site));
            }
            Ok(())
        };
        // SAFETY: the binding holds the cell, and only this thread runs the group.
        unsafe { perform(arithmetic, address, values, note_sum) }
    }

    #[cold]
    fn bind_for_modes(
        &mut self,
        item: u32,
        site: u32,
        address: Address,
        modes: Modes,
    ) -> Result<AtomicBinding, Doubt> {
        let bytes = self.job.view.sites[self.site(site)].bytes as usize;
        if !self.locate(item, site, address, bytes, Touch::Atomic)? {
            return Err(Doubt::Kernel("has an atomic in private memory"));
        }
        let (binding, scope) = (&mut self.bindings[site as usize], scope_numbered(modes.scope.into()));
        // To overlook the order that an atomic gives within its group can only add doubts.
        let is_plain = match binding.table {
            None => scope >= Scope::Group,
            Some(_) if modes.order | modes.failure_order != Order::Relaxed as u8 => false,
            Some(_) => scope == Scope::Device || scope == Scope::System && !binding.is_host_visible,
        };
        if !is_plain || !(address - binding.base).is_multiple_of(bytes) {
            return Err(Doubt::Kernel("has an atomic with an order, or with a scope that matters"));
        } else if binding.table.is_some() {
            self.job.note(if scope == Scope::Device { Deed::DeviceAtomic } else { Deed::SystemAtomic })?;
        }
        let atomic = binding.atomic.as_mut().expect("the site is an atomic");
        atomic.modes = Some(modes);
        Ok(*atomic)
    }

    #[inline(always)]
    fn mark_atomic(&mut self, &Deferred { cells, mark, since_barrier, site, adds_floats, .. }: &Deferred) {
        for cell in cells {
            if !adds_floats {
                MarkFormat::mark_atomic(cell, mark);
            } else if !self.job.format.mark_sum(cell, mark, since_barrier) {
                self.note_unordered_sum(self.site(site));
            }
        }
    }

    #[inline(always)]
    fn note_unordered_sum(&mut self, site: SiteId) {
        if !self.unordered_sums.contains(&site) {
            self.unordered_sums.push(site);
        }
    }

    /// Afterwards memory holds what it would in the serial checker, as far as atomics have changed it.
    #[inline(always)]
    pub fn take_turn_for_result(&mut self) -> Result<(), Doubt> {
        if self.has_turn && self.list.atomics.is_empty() {
            return Ok(());
        }
        self.job.is_sequential.store(true, Relaxed);
        self.take_turn()
    }

    #[cold]
    fn shorten_list(&mut self) -> Result<(), Doubt> {
        let is_due = self.job.turns.is_turn_of(self.chunk) || self.list.atomics.len() >= LONGEST_LIST;
        if is_due { self.take_turn() } else { Ok(()) }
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
        for (position, atomic) in list.iter().enumerate() {
            if let Some(later) = list.get(position + FETCH_AHEAD) {
                [later.address, later.cells.as_ptr().addr()].into_iter().for_each(prefetch);
            }
            self.mark_atomic(atomic);
            // SAFETY: a binding held the cell, and nothing is freed during a screen.
            unsafe { perform(atomic.arithmetic, atomic.address, [atomic.operand, 0], |_| Ok(())) }?;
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
