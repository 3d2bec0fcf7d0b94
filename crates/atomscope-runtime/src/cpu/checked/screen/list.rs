//! The atomics that a chunk has made before its [turn](super::turns). Integer operands for one cell are folded into one,
//! so a histogram's list stays short.

use atomscope_atomics::{Arithmetic, Op};

use super::atomics::{Deferred, on_integers};
use crate::Address;

/// A chunk that has the turn applies its list at each multiple of this length, while that is still in the cache.
const BATCH: usize = 1 << 11;
const SLOTS: usize = 1 << 12;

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

/// Whether two such atomics do what one does with both their operands.
pub fn can_fold(Arithmetic { op, ty, .. }: Arithmetic) -> bool {
    ty.bytes() >= 4
        && !ty.is_float()
        && matches!(op, Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor | Op::Min | Op::Max)
}

#[inline(always)]
fn slot(address: Address) -> usize {
    address / size_of::<u32>() % SLOTS
}

impl<'a> List<'a> {
    /// For a site that [can fold](can_fold). Returns whether an earlier atomic of its own has taken the operand.
    #[inline(always)]
    pub fn fold(&mut self, address: Address, site: u32, bytes: usize, operand: u64) -> bool {
        let position = self.latest[slot(address)] as usize;
        let is_alike = |earlier: &&mut Deferred| earlier.address == address && earlier.marks.site == site;
        let Some(earlier) = self.atomics.get_mut(position).filter(is_alike) else { return false };
        earlier.operand = match earlier.arithmetic.op {
            _ if position < self.alike_from => return false,
            Op::Add | Op::Sub => earlier.operand.wrapping_add(operand),
            _ => on_integers(earlier.arithmetic, bytes, earlier.operand, operand),
        };
        true
    }

    /// The quick way leaves the first atomic of each batch to the full one.
    #[inline(always)]
    pub fn is_at_batch(&self) -> bool {
        self.atomics.len().is_multiple_of(BATCH)
    }

    #[inline(always)]
    pub fn try_push(&mut self, atomic: Deferred<'a>, bytes: usize) -> Option<()> {
        (!self.is_at_batch() && self.atomics.len() != self.atomics.capacity())
            .then(|| self.push(atomic, bytes))
    }

    #[inline(always)]
    pub fn push(&mut self, atomic: Deferred<'a>, bytes: usize) {
        let position = self.atomics.len();
        self.atomics.push(atomic);
        self.latest[slot(atomic.address)] = position as u32;
        if std::mem::replace(&mut self.bytes, bytes) != bytes || position == 0 {
            self.alike_from = position;
        }
    }
}
