//! Deferral on the GPU: a resident block accumulates in its threads' registers and in tables in shared
//! memory, and flushes when it has run its last group.

use atomscope_atomics::{Op, Space, Type as Cell};

use super::resident::{Resident, as_first_thread, barrier, place_in_block, shared_variable};
use super::warp;
use crate::analysis::recomputable::recompute;
use crate::combine::{Candidate, Deferral, Place, StandIn, Tags, Update};
use crate::ir::{Builder, Type, Value};
use crate::sites::Sites;

/// For all of a kernel's tables. Eight blocks with this much each still leave a cache.
pub const TABLE_BYTES: u32 = 16 << 10;
const MAX_ENTRIES: u32 = 1024;

pub fn run(resident: &Resident, deferral: &Deferral, candidates: &[Candidate], sites: &mut Sites) {
    if deferral.accumulators.is_empty() {
        return;
    }
    let (start, end) = (&Builder::before(resident.start), &Builder::before(resident.end));
    let before_flush = &Builder::before(barrier(end, Value::u32(0)));
    let entry_bytes: u32 = deferral.tables().map(|each| 4 + each.update.ty.bytes()).sum();
    let length = MAX_ENTRIES.min(1 << (TABLE_BYTES / entry_bytes.max(1)).ilog2());

    for accumulator in &deferral.accumulators {
        let (update, site) = (accumulator.update, accumulator.sites[0]);
        let [in_block, direct] =
            [Space::Shared, Space::Global].map(|space| StandIn::new(sites, site, update, space));
        match accumulator.place {
            Place::Cell(cell) => {
                let (register, total) = (start.slot(update.bits()), shared_variable(start, update.bits()));
                [register, total].into_iter().for_each(|place| _ = start.store(update.identity(), place));
                let defer = |builder: &Builder, _, operand| update.accumulate(builder, register, operand);
                accumulator.replace_atomics(resident.function, candidates, defer);
                let own = before_flush.load(update.bits(), register);
                warp::reduce(before_flush, update, own, |builder, sum| {
                    _ = in_block.emit(builder, total, sum)
                });
                as_first_thread(end, |end| {
                    let total = end.load(update.bits(), total);
                    end.when(update.differs_from_identity(end, total), |end| {
                        _ = direct.emit(end, recompute(end, cell, &resident.launch), total)
                    });
                });
            }
            Place::Table(root) => {
                let [peek, claim] = [Op::Load, Op::Cas]
                    .map(|op| StandIn::new(sites, site, Update { op, ty: Cell::U32 }, Space::Shared));
                let table = BlockTable {
                    held: shared_variable(start, Type::int(32).array(length.into())),
                    values: shared_variable(start, update.bits().array(length.into())),
                    tags: Tags::new(start, root, &resident.launch, update),
                    length,
                    update,
                    peek,
                    claim,
                    in_block,
                    direct,
                };
                table.for_own_entries(start, |builder, tag, value| {
                    builder.store(Value::u32(0), tag);
                    builder.store(update.identity(), value);
                });
                let defer = |builder: &Builder, cell, operand| table.add(builder, cell, operand);
                accumulator.replace_atomics(resident.function, candidates, defer);
                table.flush(end);
            }
        }
    }
    barrier(start, Value::u32(0));
}

/// The first cell to ask for an entry keeps it. The others go straight to memory, so a full table
/// costs one read, and no cell's updates overtake each other.
struct BlockTable {
    held: Value,
    values: Value,
    tags: Tags,
    length: u32,
    update: Update,
    peek: StandIn,
    claim: StandIn,
    in_block: StandIn,
    direct: StandIn,
}

impl BlockTable {
    fn entry(&self, builder: &Builder, index: Value) -> (Value, Value) {
        (
            builder.index(Type::int(32), self.held, &[index]),
            builder.index(self.update.bits(), self.values, &[index]),
        )
    }

    fn add(&self, builder: &Builder, cell: Value, operand: Value) {
        let (number, tag, is_tagged) = self.tags.of(builder, cell);
        // Counters are often padded to a power of two.
        let number = builder.resize(number, 32);
        let mixed = builder.xor(number, builder.lshr(number, Value::u32(self.length.ilog2())));
        let (tag_place, value_place) = self.entry(builder, builder.and(mixed, Value::u32(self.length - 1)));
        let held = self.peek.emit(builder, tag_place, tag);
        let claim = |builder: &Builder| {
            let held = self.claim.exchange(builder, tag_place, Value::u32(0), tag);
            builder.select(builder.nonzero(held), held, tag)
        };
        let held =
            builder.choose(builder.and(is_tagged, builder.equal(held, Value::u32(0))), claim, |_| held);
        let send = |builder: &Builder, atomic: StandIn, place| {
            atomic.emit(builder, place, operand);
            operand
        };
        builder.choose(
            builder.and(is_tagged, builder.equal(held, tag)),
            |builder| send(builder, self.in_block, value_place),
            |builder| send(builder, self.direct, cell),
        );
    }

    /// Neighbouring threads take neighbouring entries, which are mostly neighbouring cells.
    fn for_own_entries(&self, builder: &Builder, body: impl FnOnce(&Builder, Value, Value)) {
        let (thread, threads) = place_in_block(builder);
        let length = Value::u32(self.length);
        builder.when(builder.below(thread, length), |builder| {
            builder.repeat(thread, |builder, index| {
                let (tag, value) = self.entry(builder, index);
                body(builder, tag, value);
                let next = builder.add(index, threads);
                (next, builder.below(next, length))
            });
        });
    }

    fn flush(&self, builder: &Builder) {
        self.for_own_entries(builder, |builder, tag, value| {
            let tag = builder.load(Type::int(32), tag);
            builder.when(builder.nonzero(tag), |builder| {
                self.direct.emit(
                    builder,
                    self.tags.cell(builder, tag),
                    builder.load(self.update.bits(), value),
                );
            });
        });
    }
}
