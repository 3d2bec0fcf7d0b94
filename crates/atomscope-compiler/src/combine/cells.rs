//! What the back ends' deferral has in common: finding the sites, and numbering an allocation's cells.

use super::{Accumulator, Candidate, Update};
use crate::analysis::recomputable::recompute;
use crate::form::atomics_in;
use crate::ir::{Builder, Substitutes, Type, Value};

impl Accumulator {
    /// Replaces each copy of its atomics in a function by `defer(cell, operand)`.
    pub fn replace_atomics(
        &self,
        function: Value,
        candidates: &[Candidate],
        defer: impl Fn(&Builder, Value, Value),
    ) {
        for call in atomics_in(function).filter(|call| self.sites.contains(&call.site)) {
            let Some(candidate) = candidates.iter().find(|each| each.call.site == call.site) else {
                continue;
            };
            let builder = Builder::before(call.call);
            defer(&builder, call.cell, self.update.operand(&builder, candidate.written, call.operand));
            call.call.replace_with(call.call.ty().undefined());
        }
    }
}

/// Tags the cells from a root pointer onwards with 32-bit numbers. No cell has the tag 0.
#[derive(Clone, Copy)]
pub struct Tags {
    first: Value,
    shift: Value,
}

impl Tags {
    pub fn new(builder: &Builder, root: Value, parameters: &Substitutes, update: Update) -> Self {
        let bytes = u64::from(update.ty.bytes());
        let first =
            builder.and(builder.address(recompute(builder, root, parameters)), Value::u64(!(bytes - 1)));
        Self { first, shift: Value::u64(bytes.ilog2().into()) }
    }

    /// The cell's number, its tag, and whether the tag is good. A cell before the root, too far after
    /// it or misaligned has none.
    pub fn of(self, builder: &Builder, cell: Value) -> (Value, Value, Value) {
        let offset = builder.sub(builder.address(cell), self.first);
        let number = builder.intrinsic("llvm.fshr", &[Type::int(64)], &[offset, offset, self.shift]);
        let tag = builder.add(builder.resize(number, 32), Value::u32(1));
        (number, tag, builder.below(number, Value::u64(u32::MAX.into())))
    }

    pub fn cell(self, builder: &Builder, tag: Value) -> Value {
        let number = builder.resize(builder.sub(tag, Value::u32(1)), 64);
        builder.reinterpret(builder.add(self.first, builder.shl(number, self.shift)), Type::pointer())
    }
}
