//! Deferral on the CPU: a worker accumulates in registers and in its own tables for as long as the
//! runtime gives it groups. The code finds a cell's place in a table, and leaves all else to the runtime.

use std::mem::offset_of;

use atomscope_image::abi::{Group, Table, Tables};

use super::context::{call_hook, group_field};
use crate::analysis::recomputable::recompute;
use crate::combine::{Accumulator, Deferral, Guard, Place, StandIn, Update, flushes_in};
use crate::ir::{Builder, Substitutes, Type, Value};
use crate::sites::Sites;

/// `function` is made from `kernel`. If it is a sweep, it returns at `end`; otherwise it has only tables.
pub fn run(function: Value, end: Option<Value>, kernel: Value, deferral: &Deferral, sites: &mut Sites) {
    let (parameters, mut tables) = (Substitutes::for_parameters(kernel, function), 0..);
    let start = &Builder::at_entry(function);
    let store = |accumulator: &Accumulator| {
        let (update, own) = (accumulator.update, |initial: Value| {
            let slot = start.slot(initial.ty());
            start.store(initial, slot);
            slot
        });
        match accumulator.place {
            Place::Cell(cell) => Store::Register(Register {
                update,
                cell: recompute(start, cell, &parameters),
                total: own(update.identity()),
                direct: accumulator.direct(sites),
            }),
            Place::Table => Store::Table(WorkerTable {
                update,
                index: tables.next().unwrap_or_default(),
                uses: end.map(|_| own(Value::u64(0))),
            }),
        }
    };
    let stores: Vec<Store> = deferral.accumulators.iter().map(store).collect();
    Guard::replace_all(function, |builder, guard| match &stores[guard.accumulator] {
        Store::Register(register) => {
            let meets = guard.meets(builder, register.cell, register.update.ty.bytes());
            builder.when(builder.unlikely(meets), |builder| register.flush(builder));
        }
        Store::Table(table) => table.guard(builder, guard),
    });
    for (accumulator, store) in deferral.accumulators.iter().zip(&stores) {
        accumulator.replace_atomics(function, &sites.sites, |builder, cell, operand| match store {
            Store::Register(register) => register.update.accumulate(builder, register.total, operand),
            Store::Table(table) => table.add(builder, cell, operand),
        });
    }
    for call in flushes_in(function) {
        let builder = &Builder::before(call);
        stores.iter().for_each(|store| match store {
            Store::Register(register) => register.flush(builder),
            Store::Table(table) => table.flush(builder),
        });
        call.erase();
    }
    // The runtime flushes the tables.
    for (store, end) in stores.iter().zip(end.into_iter().cycle()) {
        if let Store::Register(register) = store {
            register.flush(&Builder::before(end));
        }
    }
}

enum Store {
    Register(Register),
    Table(WorkerTable),
}

struct Register {
    update: Update,
    cell: Value,
    total: Value,
    direct: StandIn,
}

impl Register {
    fn flush(&self, builder: &Builder) {
        let total = builder.load(self.update.bits(), self.total);
        builder.when(self.update.differs_from_identity(builder, total), |builder| {
            self.direct.emit(builder, self.cell, total);
            builder.store(self.update.identity(), self.total);
        });
    }
}

/// One of the worker's [`Tables`].
struct WorkerTable {
    update: Update,
    index: usize,
    /// A sweep counts in a slot of its own, which is faster than [`Table::uses`].
    uses: Option<Value>,
}

impl WorkerTable {
    fn table(&self, builder: &Builder) -> Value {
        let tables = group_field(builder, Type::pointer(), offset_of!(Group, tables));
        let place = builder.offset(tables, offset_of!(Tables, tables) + self.index * size_of::<*mut Table>());
        builder.load(Type::pointer(), place).invariant()
    }

    /// Where an address's value would be, and whether its line is in the table.
    fn find(&self, builder: &Builder, address: Value) -> (Value, Value) {
        let table = self.table(builder);
        let mask = builder.load(Type::int(64), builder.offset(table, offset_of!(Table, mask)));
        let offset = builder.and(address, mask);
        let line = builder.lshr(offset, Value::u64(Table::LINE_BYTES.ilog2().into()));
        let held = builder.load(
            Type::int(64),
            builder.index(Type::int(64), builder.offset(table, offset_of!(Table, tags)), &[line]),
        );
        let within_line = Table::LINE_BYTES as u64 - u64::from(self.update.ty.bytes());
        let tag = builder.or(builder.not(address), Value::u64(within_line));
        let values = builder.offset(table, offset_of!(Table, values));
        (builder.index(Type::int(8), values, &[offset]), builder.equal(held, tag))
    }

    fn call(&self, builder: &Builder, hook: usize, arguments: &[Value]) {
        let arguments = [&[self.table(builder)], arguments].concat();
        call_hook(builder, (offset_of!(Group, tables), hook), Type::void(), &arguments).add_attribute("cold");
    }

    fn add(&self, builder: &Builder, cell: Value, operand: Value) {
        let counter =
            self.uses.unwrap_or_else(|| builder.offset(self.table(builder), offset_of!(Table, uses)));
        let uses = builder.add(builder.load(Type::int(64), counter), Value::u64(1));
        builder.store(uses, counter);
        let address = builder.address(cell);
        let (value, is_held) = self.find(builder, address);
        builder.if_else(
            builder.unlikely(builder.not(is_held)),
            |builder| {
                // An integer identity may come from `flatten.rs`, with a cell that does not exist. It is no hit either.
                let is_float = Value::bool(self.update.ty.is_float());
                let arguments = [address, builder.resize(operand, 64), uses];
                builder.if_else(
                    builder.or(is_float, self.update.differs_from_identity(builder, operand)),
                    |builder| self.call(builder, offset_of!(Tables, miss), &arguments),
                    |builder| _ = builder.store(builder.sub(uses, Value::u64(1)), counter),
                )
            },
            |builder| self.update.accumulate(builder, value, operand),
        );
    }

    fn guard(&self, builder: &Builder, guard: Guard) {
        let settle = |builder: &Builder, line| {
            self.call(builder, offset_of!(Tables, settle), &[line, guard.address, guard.bytes])
        };
        let cell_bytes = u64::from(self.update.ty.bytes());
        if !guard.is_within(cell_bytes) {
            return guard.for_each_piece(builder, Table::LINE_BYTES as u64, |builder, line| {
                builder.when(builder.unlikely(self.find(builder, line).1), |builder| settle(builder, line));
            });
        }
        // Other data often shares a line with the cells, and then has the identity in the table.
        guard.for_each_piece(builder, cell_bytes, |builder, cell| {
            let (value, is_held) = self.find(builder, cell);
            builder.when(builder.unlikely(is_held), |builder| {
                let is_pending =
                    self.update.differs_from_identity(builder, builder.load(self.update.bits(), value));
                let line = builder.and(cell, Value::u64(!(Table::LINE_BYTES as u64 - 1)));
                builder.when(builder.unlikely(is_pending), |builder| settle(builder, line));
            });
        });
    }

    /// The first of a group's work-items to come here finds all the work.
    fn flush(&self, builder: &Builder) {
        let lines =
            builder.load(Type::int(64), builder.offset(self.table(builder), offset_of!(Table, lines)));
        builder.when(builder.nonzero(lines), |builder| self.call(builder, offset_of!(Tables, flush), &[]));
    }
}
