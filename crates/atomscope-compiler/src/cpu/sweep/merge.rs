//! Makes the atomics of a list whose work-items each bring their own cell: one for each distinct cell.
//!
//! Finding those costs about as much as an atomic that hits the cache. So when it has merged little, it is left out for a
//! while, and each entry gets an atomic of its own.

use std::mem::offset_of;

use atomscope_image::abi::{Group, MAX_GROUP_ITEMS, Sweep};

use super::items::PerItem;
use crate::combine::{StandIn, Update};
use crate::cpu::context::group_field;
use crate::cpu::prefetch;
use crate::ir::{Builder, Type, Value};

/// Few of a list's cells share a place in a hash table of this size.
const HASH_BITS: u64 = 12;
/// After merging has failed, this many times as many entries go without.
const BACKOFF: u32 = 32;
/// The known cells are forgotten when a list uses fewer than one in this many.
const STALE: u32 = 4;
/// How many atomics ahead a cell is fetched.
const LOOK_AHEAD: u32 = 24;

pub struct Merger {
    update: Update,
    stand_in: StandIn,
    /// Slots: the running work-item's cell, and how many more entries go without merging.
    cell: Value,
    unmerged: Value,
    /// For each entry, its cell and that cell's index among the known ones.
    cells: PerItem,
    merged_into: PerItem,
    known: Known,
}

/// The cells of recent lists. They are kept because a hot cell is then always found, and that branch is predicted.
struct Known {
    /// A slot.
    count: Value,
    /// By a cell's hash, its index. It is never cleared, because an index is tested before it is trusted.
    table: Value,
    /// By index: the cell; whether the list has it, and with which total; and what its atomic returned.
    cells: PerItem,
    is_used: PerItem,
    totals: PerItem,
    results: PerItem,
    /// The indices of those that the list has.
    used: PerItem,
}

impl Merger {
    pub fn new(builder: &Builder, update: Update, stand_in: StandIn, cell: Value) -> Self {
        let (int32, each) = (Type::int(32), |ty| PerItem::new(builder, ty, 1));
        let known = Known {
            count: counter(builder),
            table: builder.slot(Type::int(16).array(1 << HASH_BITS)),
            cells: each(cell.allocated_type()),
            is_used: each(int32),
            totals: each(update.bits()),
            results: each(update.bits()),
            used: each(int32),
        };
        let (cells, merged_into) = (each(cell.allocated_type()), each(int32));
        Self { update, stand_in, cell, unmerged: counter(builder), cells, merged_into, known }
    }

    /// Before a work-item that may arrive runs.
    pub fn expect(&self, builder: &Builder) {
        builder.store(self.cell.allocated_type().undefined(), self.cell);
    }

    pub fn note_cell(&self, builder: &Builder, entry: Value) {
        builder.store(builder.load(self.cell.allocated_type(), self.cell), self.cells.at(builder, entry));
    }

    /// Replaces each entry's operand by its result.
    pub fn serve(&self, builder: &Builder, length: Value, numbers: &PerItem) {
        report(builder, offset_of!(Sweep, aggregated), length);
        let unmerged = builder.load(Type::int(32), self.unmerged);
        builder.if_else(
            builder.below(length, unmerged),
            |builder| {
                builder.store(builder.sub(unmerged, length), self.unmerged);
                report(builder, offset_of!(Sweep, atomics), length);
                let cell_of = |builder: &Builder, entry| self.cells.load(builder, entry);
                for_each_cell(builder, length, cell_of, |builder, entry, cell| {
                    let old = self.stand_in.emit(builder, cell, numbers.load(builder, entry));
                    builder.store(old, numbers.at(builder, entry));
                });
            },
            |builder| self.serve_merged(builder, length, numbers),
        );
    }

    fn serve_merged(&self, builder: &Builder, length: Value, numbers: &PerItem) {
        let (known, identity) = (&self.known, self.update.identity());
        known.forget_if(builder, |count| {
            builder.below(Value::u32(MAX_GROUP_ITEMS), builder.add(count, length))
        });
        // Each operand gives way to the total of those before it on the same cell.
        builder.count_up(length, |builder, entry| {
            let index = known.find_or_add(builder, self.cells.load(builder, entry), identity);
            let earlier = known.totals.load(builder, index);
            let total = self.update.apply(builder, earlier, numbers.load(builder, entry));
            builder.store(total, known.totals.at(builder, index));
            builder.store(Value::u32(1), known.is_used.at(builder, index));
            builder.store(earlier, numbers.at(builder, entry));
            builder.store(index, self.merged_into.at(builder, entry));
        });
        let used = known.list_used(builder);
        report(builder, offset_of!(Sweep, atomics), used);
        let cell_of = |builder: &Builder, place| known.cells.load(builder, known.used.load(builder, place));
        for_each_cell(builder, used, cell_of, |builder, place, cell| {
            let index = known.used.load(builder, place);
            let old = self.stand_in.emit(builder, cell, known.totals.load(builder, index));
            builder.store(old, known.results.at(builder, index));
            builder.store(identity, known.totals.at(builder, index));
        });
        builder.count_up(length, |builder, entry| {
            let old = known.results.load(builder, self.merged_into.load(builder, entry));
            builder.store(
                self.update.apply(builder, old, numbers.load(builder, entry)),
                numbers.at(builder, entry),
            );
        });

        known.forget_if(builder, |count| builder.below(builder.mul(used, Value::u32(STALE)), count));
        let saves_a_quarter = builder.below(used, builder.sub(length, builder.lshr(length, Value::u32(2))));
        let backoff = builder.mul(length, Value::u32(BACKOFF));
        builder.store(builder.select(saves_a_quarter, Value::u32(0), backoff), self.unmerged);
    }
}

impl Known {
    /// `test` gets their number.
    fn forget_if(&self, builder: &Builder, test: impl FnOnce(Value) -> Value) {
        let count = builder.load(Type::int(32), self.count);
        builder.store(builder.select(test(count), Value::u32(0), count), self.count);
    }

    /// A cell that another has pushed out of the table is added again, which only costs an atomic.
    fn find_or_add(&self, builder: &Builder, cell: Value, identity: Value) -> Value {
        let (int16, count) = (Type::int(16), builder.load(Type::int(32), self.count));
        let scrambled = builder.mul(builder.address(cell), Value::u64(0x9e37_79b9_7f4a_7c15));
        let place = builder.index(int16, self.table, &[builder.lshr(scrambled, Value::u64(64 - HASH_BITS))]);
        let listed = builder.resize(builder.freeze(builder.load(int16, place)), 32);
        let is_known = builder.choose(
            builder.below(listed, count),
            |builder| builder.equal(self.cells.load(builder, listed), cell),
            |_| Value::bool(false),
        );
        let add = |builder: &Builder| {
            builder.store(builder.resize(count, 16), place);
            builder.store(cell, self.cells.at(builder, count));
            builder.store(identity, self.totals.at(builder, count));
            builder.store(builder.add(count, Value::u32(1)), self.count);
            count
        };
        builder.choose(is_known, |_| listed, add)
    }

    /// Moves what `is_used` says into `used`, and returns how many those are.
    fn list_used(&self, builder: &Builder) -> Value {
        let (int32, length) = (Type::int(32), counter(builder));
        builder.count_up(builder.load(int32, self.count), |builder, index| {
            let end = builder.load(int32, length);
            builder.store(index, self.used.at(builder, end));
            builder.store(builder.add(end, self.is_used.load(builder, index)), length);
            builder.store(Value::u32(0), self.is_used.at(builder, index));
        });
        builder.load(int32, length)
    }
}

/// Adds to one of the counts by which the runtime judges whether the launch should go on without lists.
fn report(builder: &Builder, field: usize, count: Value) {
    let place = builder.offset(group_field(builder, Type::pointer(), offset_of!(Group, sweep)), field);
    builder.store(builder.add(builder.load(Type::int(64), place), builder.resize(count, 64)), place);
}

/// A slot that starts from zero here.
fn counter(builder: &Builder) -> Value {
    let slot = builder.slot(Type::int(32));
    builder.store(Value::u32(0), slot);
    slot
}

/// Gives `visit` each index below `count` with its cell, which has been fetched by then.
fn for_each_cell(
    builder: &Builder,
    count: Value,
    cell_of: impl Fn(&Builder, Value) -> Value,
    visit: impl FnOnce(&Builder, Value, Value),
) {
    let fetch = |builder: &Builder, index| _ = prefetch::emit(builder, cell_of(builder, index));
    builder
        .count_up(builder.intrinsic("llvm.umin", &[Type::int(32)], &[count, Value::u32(LOOK_AHEAD)]), fetch);
    builder.count_up(count, |builder, index| {
        let later = builder.add(index, Value::u32(LOOK_AHEAD));
        builder.when(builder.below(later, count), |builder| fetch(builder, later));
        visit(builder, index, cell_of(builder, index));
    });
}
