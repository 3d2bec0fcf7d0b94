//! Hides the cache miss of a scattered atomic, which a locked instruction keeps the processor from
//! overlapping with the next. Each work-item starts by prefetching the cell of a later one of its group.

use atomscope_atomics::Space;

use crate::analysis::pointers::space_of;
use crate::analysis::settled::Settled;
use crate::combine::atomics_in;
use crate::form::{Marker, Query};
use crate::ir::{Builder, Substitutes, Type, Value};
use crate::rehearsal::Rehearsal;

/// Enough work-items to cover a miss to memory.
const DISTANCE: u64 = 40;
const FOR_WRITING_DATA_TO_KEEP: [u32; 3] = [1, 3, 1];

/// Returns the site of the atomic that it serves.
pub fn insert(kernel: Value) -> Option<u32> {
    let target = atomics_in(kernel).find(|call| space_of(call.cell) == Space::Global)?;
    let is_scattered = |rehearsal: &Rehearsal| rehearsal.reads_memory() && Settled::of(target.cell).is_none();
    let rehearsal = Rehearsal::up_to(target.call).filter(is_scattered)?;
    let prefetch = |builder: &Builder, values: &Substitutes| {
        let arguments = [&[values.of(target.cell)], &FOR_WRITING_DATA_TO_KEEP.map(Value::u32)[..]].concat();
        builder.intrinsic("llvm.prefetch", &[Type::pointer()], &arguments);
    };
    let builder = Builder::at_entry(kernel);
    let [own, size] =
        [Query::LocalId, Query::GroupSize].map(|query| Marker::Query { query, dimension: 0 }.emit(&builder));
    // The first work-item also serves those that are too near for any other.
    let last = builder.add(own, Value::u64(DISTANCE));
    builder.repeat(builder.select(builder.nonzero(own), last, Value::u64(1)), |builder, later| {
        builder.when(builder.below(later, size), |builder| {
            rehearsal.perform(builder, (Query::LocalId, later), Substitutes::default(), prefetch);
        });
        (builder.add(later, Value::u64(1)), builder.below(later, last))
    });
    Some(target.site)
}

pub fn remove(function: Value) {
    function.instructions().into_iter().filter(|each| each.calls("llvm.prefetch")).for_each(Value::erase);
}
