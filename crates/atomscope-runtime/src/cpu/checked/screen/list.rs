//! The atomics that a chunk has made before its [turn](super::turns).
//!
//! Lists are applied one at a time, mostly by another thread, so they must be short. An atomic therefore *joins* the
//! latest one on its cell if that is of its own site: integer operands are folded into one, and a float operand takes
//! only sixteen bytes.

use atomscope_atomics::{Arithmetic, Op, Type};

use super::Doubt;
use super::arithmetic::{is_denormal, is_ordinary_addend, on_integers, prefetch};
use super::atomics::AtomicMarks;
use crate::Address;

/// A chunk that has the turn applies its list at each multiple of this length, while that is still in the cache.
const BATCH: usize = 1 << 11;
const SLOTS: usize = 1 << 14;
/// Marks the address of an addend that is a `double`.
const DOUBLE: Address = 1;
const FETCH_AHEAD_BYTES: usize = 2 << 10;

/// How an atomic can join an earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Joining {
    Never,
    ByFolding,
    /// Floats must be added one by one, since each sum rounds.
    AsAddend,
}

impl Joining {
    /// For an atomic whose result is unused.
    pub fn of(Arithmetic { op, ty, .. }: Arithmetic) -> Self {
        match (op, ty) {
            (Op::Add, Type::F32 | Type::F64) => Self::AsAddend,
            _ if ty.is_float() || ty.bytes() < 4 => Self::Never,
            (Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::Min | Op::Max, _) => Self::ByFolding,
            _ => Self::Never,
        }
    }
}

/// An atomic in global memory that has been checked, but not yet applied. A compare-exchange here is a *guess*: the
/// work-item has gone on as if it had failed and found its `operand`.
#[derive(Clone, Copy)]
pub struct Deferred<'a> {
    pub address: Address,
    pub operand: u64,
    pub arithmetic: Arithmetic,
    pub marks: AtomicMarks<'a>,
    /// So many addends come before it.
    pub addends_before: u32,
    /// It has been joined by addends, which do not follow it.
    pub is_unordered: bool,
}

/// What is left to apply.
#[derive(Default)]
pub struct Pending<'a> {
    pub atomics: Vec<Deferred<'a>>,
    /// Each after the address of its cell.
    pub addends: Vec<(Address, u64)>,
}

impl Pending<'_> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.atomics.len() + self.addends.len()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.atomics[..]) + size_of_val(&self.addends[..])
    }

    pub fn clear(&mut self) {
        self.atomics.clear();
        self.addends.clear();
    }
}

pub struct List<'a> {
    pub pending: Pending<'a>,
    /// By a hash of an address, the position of the latest atomic with such an address.
    latest: Box<[u32; SLOTS]>,
}

impl Default for List<'_> {
    fn default() -> Self {
        Self { pending: Pending::default(), latest: vec![0; SLOTS].try_into().expect("it is so long") }
    }
}

/// Allocations start at round addresses, so the higher bits move each to other slots.
#[inline(always)]
fn slot(address: Address) -> usize {
    (address / size_of::<u32>()).wrapping_add((address >> 16).wrapping_mul(0x9e37)) % SLOTS
}

impl<'a> List<'a> {
    #[inline(always)]
    fn to_join(&mut self, address: Address, site: u32) -> Option<&mut Deferred<'a>> {
        let position = self.latest[slot(address)] as usize;
        self.pending
            .atomics
            .get_mut(position)
            .filter(|earlier| earlier.address == address && earlier.marks.site == site)
    }

    /// For [`Joining::ByFolding`].
    #[inline(always)]
    pub fn try_fold(&mut self, address: Address, site: u32, bytes: usize, operand: u64) -> Option<()> {
        let earlier = self.to_join(address, site)?;
        earlier.operand = match earlier.arithmetic.op {
            Op::Add | Op::Sub => earlier.operand.wrapping_add(operand),
            _ => on_integers(earlier.arithmetic, bytes, earlier.operand, operand),
        };
        Some(())
    }

    /// For [`Joining::AsAddend`]. An add that follows the listed one would take the place of its mark, so it joins only
    /// if it `is_unordered` with that.
    #[inline(always)]
    pub fn try_add(
        &mut self,
        address: Address,
        site: u32,
        (bytes, operand): (usize, u64),
        is_unordered: impl Fn(u32) -> bool,
    ) -> Option<()> {
        let has_room = !self.is_at_batch() && self.pending.addends.len() != self.pending.addends.capacity();
        let earlier =
            self.to_join(address, site).filter(|_| has_room && is_ordinary_addend(bytes, operand))?;
        is_unordered(earlier.marks.mark).then_some(())?;
        earlier.is_unordered = true;
        self.pending.addends.push((address | if bytes == size_of::<f64>() { DOUBLE } else { 0 }, operand));
        Some(())
    }

    /// For a guess: whether the same one is listed.
    #[inline(always)]
    pub fn has_guess(&mut self, address: Address, site: u32, found: u64) -> bool {
        self.to_join(address, site).is_some_and(|earlier| earlier.operand == found)
    }

    /// The quick way leaves the first atomic of each batch to the full one.
    #[inline(always)]
    pub fn is_at_batch(&self) -> bool {
        self.pending.len().is_multiple_of(BATCH)
    }

    #[inline(always)]
    pub fn try_push(
        &mut self,
        address: Address,
        operand: u64,
        arithmetic: Arithmetic,
        marks: AtomicMarks<'a>,
    ) -> Option<()> {
        let has_room = !self.is_at_batch() && self.pending.atomics.len() != self.pending.atomics.capacity();
        has_room.then(|| self.push_into_room(address, operand, arithmetic, marks))
    }

    pub fn push(&mut self, address: Address, operand: u64, arithmetic: Arithmetic, marks: AtomicMarks<'a>) {
        if Joining::of(arithmetic) == Joining::AsAddend {
            self.pending.addends.reserve(BATCH);
        }
        self.push_into_room(address, operand, arithmetic, marks);
    }

    #[inline(always)]
    fn push_into_room(
        &mut self,
        address: Address,
        operand: u64,
        arithmetic: Arithmetic,
        marks: AtomicMarks<'a>,
    ) {
        let Pending { atomics, addends } = &mut self.pending;
        let position = atomics.len();
        atomics.push(Deferred {
            address,
            operand,
            arithmetic,
            marks,
            addends_before: addends.len() as u32,
            is_unordered: false,
        });
        self.latest[slot(address)] = position as u32;
        // Nothing may join an earlier atomic of another size that overlaps this one, in the other half of its 8 bytes.
        let (other, is_long) =
            (&mut self.latest[slot(address ^ 4)], |arithmetic: Arithmetic| arithmetic.ty.bytes() == 8);
        if is_long(arithmetic)
            || atomics
                .get(*other as usize)
                .is_some_and(|it| it.address == address & !7 && is_long(it.arithmetic))
        {
            *other = position as u32;
        }
    }
}

/// Applies some of [`Pending::addends`].
///
/// # Safety
/// Their cells are valid, and no other thread applies an atomic to them.
#[inline]
pub unsafe fn add_all(addends: &[(Address, u64)]) -> Result<(), Doubt> {
    let mut has_denormal = false;
    for entry @ &(cell, addend) in addends {
        // The list is mostly in another core's cache.
        prefetch(std::ptr::from_ref(entry).addr() + FETCH_AHEAD_BYTES);
        // SAFETY: the caller vouches for the cell.
        unsafe {
            if cell & DOUBLE != 0 {
                *((cell - DOUBLE) as *mut f64) += f64::from_bits(addend);
                continue;
            }
            let old = (cell as *const f32).read();
            let new = old + f32::from_bits(addend as u32);
            has_denormal |= [old, new]
                .iter()
                .fold(false, |any, value| any | is_denormal(size_of::<f32>(), value.to_bits().into()));
            (cell as *mut f32).write(new);
        }
    }
    if has_denormal { Err(Doubt::DENORMAL) } else { Ok(()) }
}
