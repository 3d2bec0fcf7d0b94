//! Deferral on the CPU: a worker accumulates in registers and in its own tables for as long as the
//! runtime gives it groups, and then flushes.

use std::mem::offset_of;

use atomscope_atomics::Space;
use atomscope_image::abi::{Group, Sweep, Table};

use super::context::group_field;
use super::sweep::SweepFunction;
use crate::analysis::recomputable::recompute;
use crate::combine::{Candidate, Deferral, Place, StandIn, Tags, Update};
use crate::ir::{Builder, Substitutes, Type, Value};
use crate::sites::Sites;

pub fn run(
    sweep: &SweepFunction,
    kernel: Value,
    deferral: &Deferral,
    candidates: &[Candidate],
    sites: &mut Sites,
) {
    let parameters = Substitutes::for_parameters(kernel, sweep.function);
    let (start, end) = (&Builder::at_entry(sweep.function), &Builder::before(sweep.end));
    let [uses, evictions] = [1, 2].map(|operand| {
        let counter = start.slot(Type::int(64));
        start.store(Value::u64(0), counter);
        sweep.request.set_operand(operand, Builder::before(sweep.request).load(Type::int(64), counter));
        counter
    });
    let mut tables = 0..;
    for accumulator in &deferral.accumulators {
        let update = accumulator.update;
        let direct = StandIn::new(sites, accumulator.sites[0], update, Space::Global);
        match accumulator.place {
            Place::Cell(cell) => {
                let register = start.slot(update.bits());
                start.store(update.identity(), register);
                let defer = |builder: &Builder, _, operand| update.accumulate(builder, register, operand);
                accumulator.replace_atomics(sweep.function, candidates, defer);
                let total = end.load(update.bits(), register);
                end.when(update.differs_from_identity(end, total), |end| {
                    _ = direct.emit(end, recompute(end, cell, &parameters), total)
                });
            }
            Place::Table(root) => {
                let state = group_field(start, Type::pointer(), offset_of!(Group, sweep));
                let table = offset_of!(Sweep, tables) + tables.next().unwrap_or(0) * size_of::<Table>();
                let field = |ty, offset| start.load(ty, start.offset(state, table + offset));
                let table = WorkerTable {
                    entries: field(Type::pointer(), offset_of!(Table, entries)),
                    mask: field(Type::int(64), offset_of!(Table, mask)),
                    tags: Tags::new(start, root, &parameters, update),
                    update,
                    direct,
                    evictions,
                };
                accumulator.replace_atomics(sweep.function, candidates, |builder, cell, operand| {
                    count(builder, uses);
                    table.add(builder, cell, operand);
                });
                table.flush(end);
            }
        }
    }
}

fn count(builder: &Builder, counter: Value) {
    builder.store(builder.add(builder.load(Type::int(64), counter), Value::u64(1)), counter);
}

/// A direct-mapped table, laid out as [`Table`] says.
struct WorkerTable {
    entries: Value,
    mask: Value,
    tags: Tags,
    update: Update,
    direct: StandIn,
    evictions: Value,
}

impl WorkerTable {
    /// The places of a tag and of its value.
    fn entry(&self, builder: &Builder, index: Value) -> (Value, Value) {
        let tag = builder.index(self.update.bits().array(2), self.entries, &[index]);
        (tag, builder.offset(tag, self.update.ty.bytes() as usize))
    }

    fn add(&self, builder: &Builder, cell: Value, operand: Value) {
        let (number, tag, is_tagged) = self.tags.of(builder, cell);
        let (tag_place, value_place) = self.entry(builder, builder.and(number, self.mask));
        let in_table = |builder: &Builder| {
            let held = builder.load(Type::int(32), tag_place);
            let misses = builder.not(builder.equal(held, tag));
            builder.when(
                builder.intrinsic("llvm.expect", &[Type::int(1)], &[misses, Value::bool(false)]),
                |builder| {
                    builder.when(builder.nonzero(held), |builder| {
                        count(builder, self.evictions);
                        self.write_back(builder, held, value_place);
                    });
                    builder.store(tag, tag_place);
                    builder.store(self.update.identity(), value_place);
                },
            );
            self.update.accumulate(builder, value_place, operand);
            operand
        };
        let untagged = |builder: &Builder| {
            self.send(builder, cell, operand);
            operand
        };
        builder.choose(is_tagged, in_table, untagged);
    }

    fn send(&self, builder: &Builder, cell: Value, operand: Value) {
        builder.when(self.update.differs_from_identity(builder, operand), |builder| {
            _ = self.direct.emit(builder, cell, operand)
        });
    }

    fn write_back(&self, builder: &Builder, tag: Value, value_place: Value) {
        self.send(builder, self.tags.cell(builder, tag), builder.load(self.update.bits(), value_place));
    }

    fn flush(&self, builder: &Builder) {
        builder.count_up(builder.add(builder.resize(self.mask, 32), Value::u32(1)), |builder, index| {
            let (tag_place, value_place) = self.entry(builder, builder.resize(index, 64));
            let tag = builder.load(Type::int(32), tag_place);
            builder.when(builder.nonzero(tag), |builder| {
                self.write_back(builder, tag, value_place);
                builder.store(Value::u32(0), tag_place);
                builder.store(self.update.bits().zero(), value_place);
            });
        });
    }
}
