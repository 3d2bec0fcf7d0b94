//! How the threads of a block that have come to one atomic take their turns, with one atomic in memory for each cell.

use atomscope_atomics::Space;

use super::directory::{Column, Directory, TAG_BYTES};
use super::resident::{as_first_thread, barrier, shared_variable};
use crate::combine::{Candidate, StandIn, Update};
use crate::ir::{Builder, Type, Value};
use crate::sites::Sites;

const ENTRIES: u32 = 512;
/// A block stops meeting after this many meetings in a row at which under one thread in [`HIT_SHARE`] found its cell in
/// the table. The cells are then too many to be contended.
const POOR_MEETINGS: u32 = 3;
const HIT_SHARE: u32 = 8;

pub struct Turns {
    update: Update,
    in_block: StandIn,
    in_cell: StandIn,
    cells: Cells,
}

/// In shared memory: what the operands come to, and what the block's atomic found.
enum Cells {
    One { total: Value, old: Value },
    Many(Table),
}

struct Table {
    directory: Directory,
    totals: Column,
    olds: Column,
    /// A total may come to nothing, and its threads still need their results.
    wanted: Column,
    /// A slot, which holds the same in every thread.
    poor_meetings: Value,
}

/// The shared memory that a table takes.
pub fn table_bytes(update: Update) -> u32 {
    ENTRIES * (TAG_BYTES + 2 * update.ty.bytes() + 1)
}

impl Turns {
    /// Every thread passes the builder's place once, and a barrier follows.
    pub fn new(builder: &Builder, candidate: Candidate, cells_vary: bool, sites: &mut Sites) -> Self {
        let (update, site) = (candidate.update, candidate.call.site);
        let [in_block, in_cell] =
            [Space::Shared, Space::Global].map(|space| StandIn::new(sites, site, update, space));
        let cells = if cells_vary {
            let (directory, poor_meetings) =
                (Directory::new(builder, ENTRIES, update, site, sites), builder.slot(Type::int(32)));
            let [totals, olds, wanted] = [update.identity(), update.identity(), Type::int(8).zero()]
                .map(|each| directory.column(builder, each));
            builder.store(Value::u32(0), poor_meetings);
            Cells::Many(Table { directory, totals, olds, wanted, poor_meetings })
        } else {
            let [total, old] = [(); 2].map(|()| shared_variable(builder, update.bits()));
            // Every thread stores the same, so none needs a branch.
            builder.store(update.identity(), total);
            Cells::One { total, old }
        };
        Self { update, in_block, in_cell, cells }
    }

    /// The same in every thread.
    pub fn are_worth_taking(&self, builder: &Builder) -> Value {
        match &self.cells {
            Cells::One { .. } => Value::bool(true),
            Cells::Many(table) => {
                builder.below(builder.load(Type::int(32), table.poor_meetings), Value::u32(POOR_MEETINGS))
            }
        }
    }

    /// Every thread comes here. Those that have `arrived` run `resume` with their results. Returns how many they are.
    pub fn take(
        &self,
        builder: &Builder,
        arrived: Value,
        cell: impl Fn(&Builder) -> Value,
        operand: Value,
        resume: impl FnOnce(&Builder, Value),
    ) -> Value {
        let update = self.update;
        let (earlier, entry, is_hit) =
            (builder.slot(update.bits()), builder.slot(Type::int(32)), builder.slot(Type::int(32)));
        [earlier, entry]
            .into_iter()
            .for_each(|slot| _ = builder.store(slot.allocated_type().undefined(), slot));
        builder.store(Value::u32(0), is_hit);
        builder.when(arrived, |builder| match &self.cells {
            Cells::One { total, .. } => {
                _ = builder.store(self.in_block.emit(builder, *total, operand), earlier)
            }
            Cells::Many(table) => {
                let cell = cell(builder);
                let found = table.directory.enter(builder, cell);
                let in_table = |builder: &Builder| {
                    builder.store(Type::int(8).constant(1), table.wanted.at(builder, found.index));
                    self.in_block.emit(builder, table.totals.at(builder, found.index), operand)
                };
                // A cell with no entry gets its final result at once.
                let direct = |builder: &Builder| self.in_cell.emit(builder, cell, operand);
                builder.store(builder.choose(found.is_own, in_table, direct), earlier);
                builder.store(builder.select(found.is_own, found.index, Value::u32(ENTRIES)), entry);
                builder.store(builder.resize(found.was_own, 32), is_hit);
            }
        });
        let count = barrier(builder, builder.resize(arrived, 32));
        builder.when(builder.nonzero(count), |builder| {
            self.serve(builder, &cell);
            let hits = barrier(builder, builder.load(Type::int(32), is_hit));
            if let Cells::Many(Table { poor_meetings, .. }) = self.cells {
                let is_poor = builder.below(builder.mul(hits, Value::u32(HIT_SHARE)), count);
                let more = builder.add(builder.load(Type::int(32), poor_meetings), Value::u32(1));
                builder.store(builder.select(is_poor, more, Value::u32(0)), poor_meetings);
            }
            builder.when(arrived, |builder| {
                let earlier = builder.load(update.bits(), earlier);
                let after =
                    |builder: &Builder, old| update.apply(builder, builder.load(update.bits(), old), earlier);
                let own = match &self.cells {
                    Cells::One { old, .. } => after(builder, *old),
                    Cells::Many(table) => {
                        let index = builder.load(Type::int(32), entry);
                        let has_entry = builder.below(index, Value::u32(ENTRIES));
                        builder.choose(
                            has_entry,
                            |builder| after(builder, table.olds.at(builder, index)),
                            |_| earlier,
                        )
                    }
                };
                resume(builder, own);
            });
        });
        count
    }

    /// Between two barriers, makes the block's atomics.
    fn serve(&self, builder: &Builder, cell: impl Fn(&Builder) -> Value) {
        let perform = |builder: &Builder, cell, total, old| {
            let operand = builder.load(self.update.bits(), total);
            builder.store(self.update.identity(), total);
            builder.store(self.in_cell.emit(builder, cell, operand), old);
        };
        match &self.cells {
            &Cells::One { total, old } => {
                as_first_thread(builder, |builder| perform(builder, cell(builder), total, old))
            }
            Cells::Many(table) => table.directory.for_own_entries(builder, |builder, index| {
                builder.when(builder.nonzero(table.wanted.load(builder, index)), |builder| {
                    builder.store(Type::int(8).zero(), table.wanted.at(builder, index));
                    let [total, old] = [table.totals, table.olds].map(|column| column.at(builder, index));
                    perform(builder, table.directory.cell_at(builder, index), total, old);
                });
            }),
        }
    }
}
