//! The atomics that a chunk has made before its [turn](super::turns).
//!
//! Lists are applied one at a time, mostly by another thread, so they must be short. An atomic therefore *joins* the
//! latest one on its cell if that is of its own site: integer operands are folded into one, and of a float only
//! the operand is kept.

use atomscope_atomics::{Arithmetic, Op, Type};

use super::arithmetic::{is_ordinary_addend, on_integers};
use super::atomics::AtomicMarks;
use crate::Address;

/// A chunk that has the turn applies its list at each multiple of this length, while that is still in the cache.
const BATCH: usize = 1 << 11;
const SLOTS: usize = 1 << 14;

/// How an atomic can join an earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Joining {
    Never,
    /// An add or a subtraction of integers.
    ByAdding,
    /// The operation itself makes one operand of two.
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
            (Op::Add | Op::Sub, _) => Self::ByAdding,
            (Op::And | Op::Or | Op::Xor | Op::Min | Op::Max, _) => Self::ByFolding,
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
    /// How many addends have joined it. None of them follows it.
    pub addends: u32,
}

/// What is left to apply.
#[derive(Default)]
pub struct Pending<'a> {
    pub atomics: Vec<Deferred<'a>>,
    /// Those of the first atomic, then those of the second, and so on.
    pub addends: Vec<u64>,
}

impl Pending<'_> {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.atomics[..]) + size_of_val(&self.addends[..])
    }
}

pub struct List<'a> {
    /// It has no addends until [`Self::sort`].
    pub pending: Pending<'a>,
    /// As they came, each after the position of the atomic that it has joined.
    addends: Vec<(u32, u64)>,
    /// By a hash of an address, the position of the latest atomic with such an address.
    latest: Box<[u32; SLOTS]>,
}

impl Default for List<'_> {
    fn default() -> Self {
        let latest = vec![0; SLOTS].try_into().expect("it is so long");
        Self { pending: Pending::default(), addends: Vec::new(), latest }
    }
}

/// Allocations start at round addresses, so the higher bits move each to other slots.
#[inline(always)]
fn slot(address: Address) -> usize {
    (address / size_of::<u32>()).wrapping_add((address >> 16).wrapping_mul(0x9e37)) % SLOTS
}

impl<'a> List<'a> {
    #[inline(always)]
    fn joinable(&mut self, address: Address, site: u32) -> Option<&mut Deferred<'a>> {
        let position = self.latest[slot(address)] as usize;
        self.pending
            .atomics
            .get_mut(position)
            .filter(|earlier| earlier.address == address && earlier.marks.site == site)
    }

    /// For [`Joining::ByAdding`].
    #[inline(always)]
    pub fn try_add_integer(&mut self, address: Address, site: u32, operand: u64) -> Option<()> {
        self.joinable(address, site).map(|earlier| earlier.operand = earlier.operand.wrapping_add(operand))
    }

    /// For [`Joining::ByFolding`].
    #[inline(always)]
    pub fn try_fold(&mut self, address: Address, site: u32, bytes: usize, operand: u64) -> Option<()> {
        let earlier = self.joinable(address, site)?;
        earlier.operand = on_integers(earlier.arithmetic, bytes, earlier.operand, operand);
        Some(())
    }

    /// For [`Joining::AsAddend`]. An add that follows the listed one would take the place of its mark, so it joins only
    /// if it `is_unordered` with that.
    #[inline(always)]
    pub fn try_add_float(
        &mut self,
        address: Address,
        site: u32,
        (bytes, operand): (usize, u64),
        is_unordered: impl Fn(u32) -> bool,
    ) -> Option<()> {
        let has_room = !self.is_at_batch() && self.addends.len() != self.addends.capacity();
        let earlier =
            self.joinable(address, site).filter(|_| has_room && is_ordinary_addend(bytes, operand))?;
        is_unordered(earlier.marks.mark).then_some(())?;
        earlier.addends += 1;
        self.addends.push((self.latest[slot(address)], operand));
        Some(())
    }

    pub fn bytes(&self) -> usize {
        self.pending.bytes() + size_of_val(&self.addends[..])
    }

    /// Puts each cell's addends in a row, so that whoever applies them keeps the sum in a register.
    pub fn sort(&mut self) {
        let Pending { atomics, addends } = &mut self.pending;
        if self.addends.is_empty() {
            return;
        }
        let mut next: Vec<u32> =
            atomics.iter().scan(0, |start, it| Some(std::mem::replace(start, *start + it.addends))).collect();
        addends.resize(self.addends.len(), 0);
        for (position, addend) in self.addends.drain(..) {
            addends[next[position as usize] as usize] = addend;
            next[position as usize] += 1;
        }
    }

    /// For a guess: whether the same one is listed.
    #[inline(always)]
    pub fn has_guess(&mut self, address: Address, site: u32, found: u64) -> bool {
        self.joinable(address, site).is_some_and(|earlier| earlier.operand == found)
    }

    /// The quick way leaves the first atomic of each batch to the full one.
    #[inline(always)]
    pub fn is_at_batch(&self) -> bool {
        (self.pending.atomics.len() + self.addends.len()).is_multiple_of(BATCH)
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
            self.addends.reserve(BATCH);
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
        let atomics = &mut self.pending.atomics;
        let position = atomics.len();
        atomics.push(Deferred { address, operand, arithmetic, marks, addends: 0 });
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
