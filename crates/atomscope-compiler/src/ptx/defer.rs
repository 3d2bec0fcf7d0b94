//! Deferral on the GPU: a resident block accumulates in its threads' registers and in tables in shared
//! memory, and flushes when it has run its last group.

use atomscope_atomics::{Op, Order, Scope, Space, Type as Cell};
use atomscope_image::SiteKind;

use super::directory::{Column, Directory, TAG_BYTES};
use super::resident::{Resident, as_first_thread, barrier, shared_variable};
use super::warp;
use crate::analysis::loops::Loops;
use crate::analysis::recomputable::recompute;
use crate::analysis::waits::may_wait;
use crate::combine::{Accumulator, Deferral, Guard, Place, StandIn, Update, flushes_in};
use crate::form::Marker;
use crate::ir::{Builder, Opcode, Substitutes, Type, Value};
use crate::sites::Sites;

const MAX_ENTRIES: u32 = 1024;
/// A table with fewer is not worth having.
const FEWEST_ENTRIES: u32 = 64;
/// A thread that has gone round loops that may wait this often flushes the tables by itself, and again each time after.
const PATIENCE: u32 = 1 << 14;
const LONG_WAIT: &str = "ptx.long_wait";

/// How many entries each table gets out of so much shared memory, if that is enough.
pub fn table_length(deferral: &Deferral, room: u32) -> Option<u32> {
    let tables = deferral.accumulators.iter().filter(|each| matches!(each.place, Place::Table));
    let entry_bytes: u32 = tables.map(|each| TAG_BYTES + each.update.ty.bytes()).sum();
    let entries = room / entry_bytes.max(1);
    (entries >= FEWEST_ENTRIES).then(|| MAX_ENTRIES.min(1 << entries.ilog2()))
}

/// Before the kernel is made resident, marks where a thread may be waiting for what its block has deferred.
pub fn mark_waits(kernel: Value, sites: &Sites) {
    for each in Loops::new(kernel).loops.iter().filter(|each| may_wait(each, &sites.sites)) {
        let first = each.header.instructions().into_iter().find(|it| !it.is_op(Opcode::LLVMPHI));
        first
            .into_iter()
            .for_each(|first| _ = Builder::before(first).call_named(Type::void(), LONG_WAIT, &[]));
    }
}

pub fn run(resident: &Resident, kernel: Value, deferral: &Deferral, length: u32, sites: &mut Sites) {
    if deferral.accumulators.is_empty() {
        return;
    }
    let (function, start) = (resident.function, &Builder::before(resident.start));
    let waits: Vec<Value> =
        function.instructions().into_iter().filter(|each| each.calls(LONG_WAIT)).collect();
    let launch = resident.launch_values(kernel);
    let new = |accumulator| Store::new(start, accumulator, length, !waits.is_empty(), &launch, sites);
    let stores: Vec<Store> = deferral.accumulators.iter().map(new).collect();
    let rounds = start.slot(Type::int(32));
    start.store(Value::u32(0), rounds);
    barrier(start, Value::u32(0));

    Guard::replace_all(function, |builder, guard| stores[guard.accumulator].guard(builder, guard));
    for (accumulator, store) in deferral.accumulators.iter().zip(&stores) {
        accumulator.replace_atomics(function, &sites.sites, |builder, cell, operand| {
            store.add(builder, cell, operand)
        });
    }
    for wait in waits {
        let builder = &Builder::before(wait);
        let count = builder.add(builder.load(Type::int(32), rounds), Value::u32(1));
        builder.store(count, rounds);
        let is_due = builder.equal(builder.and(count, Value::u32(PATIENCE - 1)), Value::u32(0));
        builder.when(is_due, |builder| stores.iter().for_each(|store| store.flush_alone(builder)));
        wait.erase();
    }
    let flush = |builder: &Builder| {
        stores.iter().for_each(|store| store.hand_in(builder));
        barrier(builder, Value::u32(0));
        stores.iter().for_each(|store| store.flush(builder));
    };
    for call in flushes_in(function) {
        let builder = &Builder::before(call);
        flush(builder);
        barrier(builder, Value::u32(0));
        call.erase();
    }
    flush(&Builder::before(resident.end));
}

/// One accumulator's state.
struct Store {
    update: Update,
    in_block: StandIn,
    direct: StandIn,
    fence_site: u32,
    kind: Kind,
}

enum Kind {
    /// Each thread's own part, and the block's total.
    Register { cell: Value, own: Value, total: Value },
    /// It has locks if threads may take values out of it while others go on.
    Table { directory: Directory, values: Column, locks: Option<Locks> },
}

/// A bit for each entry. It is held while the entry's value is on its way to memory, so that a second thread which
/// needs that value there does not take the empty entry for a sign that it has arrived.
struct Locks {
    words: Column,
    take: StandIn,
    give_back: StandIn,
    empty_entry: StandIn,
}

impl Store {
    fn new(
        builder: &Builder,
        accumulator: &Accumulator,
        length: u32,
        may_wait: bool,
        launch: &Substitutes,
        sites: &mut Sites,
    ) -> Self {
        let (update, site) = (accumulator.update, accumulator.sites[0]);
        let kind = match accumulator.place {
            Place::Cell(cell) => {
                let (own, total) = (builder.slot(update.bits()), shared_variable(builder, update.bits()));
                [own, total].into_iter().for_each(|place| _ = builder.store(update.identity(), place));
                Kind::Register { cell: recompute(builder, cell, launch), own, total }
            }
            Place::Table => {
                // Without tags, more cells fit in the same memory.
                let most = length * (TAG_BYTES + update.ty.bytes()) / update.ty.bytes();
                let directory = match accumulator.window().filter(|window| window.cells <= most.into()) {
                    Some(window) => {
                        let start = recompute(builder, window.start, launch);
                        Directory::for_neighbours(builder, start, window.cells as u32, update)
                    }
                    None => Directory::new(builder, length, update, site, sites),
                };
                let mut shared = |op, ty| StandIn::new(sites, site, Update { op, ty }, Space::Shared);
                let locks = (accumulator.is_guarded() || may_wait).then(|| Locks {
                    words: directory.bits(builder),
                    take: shared(Op::Or, Cell::U32),
                    give_back: shared(Op::And, Cell::U32),
                    empty_entry: shared(Op::Exchange, update.ty),
                });
                Kind::Table { values: directory.column(builder, update.identity()), directory, locks }
            }
        };
        Self {
            update,
            in_block: StandIn::new(sites, site, update, Space::Shared),
            direct: accumulator.direct(sites),
            fence_site: sites
                .add_like(site, SiteKind::Fence { order: Some(Order::AcqRel), scope: Some(Scope::Group) }),
            kind,
        }
    }

    fn add(&self, builder: &Builder, cell: Value, operand: Value) {
        match &self.kind {
            Kind::Register { own, .. } => self.update.accumulate(builder, *own, operand),
            Kind::Table { directory, values, .. } => {
                let entry = directory.enter(builder, cell);
                builder.if_else(
                    entry.is_own,
                    |builder| _ = self.in_block.emit(builder, values.at(builder, entry.index), operand),
                    |builder| _ = self.direct.emit(builder, cell, operand),
                );
            }
        }
    }

    /// Orders the block's own accesses.
    fn fence(&self, builder: &Builder) {
        Marker::fence(self.fence_site, Order::AcqRel, Scope::Group).emit(builder);
    }

    /// Applies a value to a cell, unless that would change nothing.
    fn send(&self, builder: &Builder, value: Value, cell: impl FnOnce(&Builder) -> Value) {
        builder.when(self.update.differs_from_identity(builder, value), |builder| {
            self.direct.emit(builder, cell(builder), value);
        });
    }

    /// Returns what a place held, which no other thread is using.
    fn take(&self, builder: &Builder, place: Value) -> Value {
        let value = builder.load(self.update.bits(), place);
        builder.store(self.update.identity(), place);
        value
    }

    /// The part of a flush that comes before its barrier.
    fn hand_in(&self, builder: &Builder) {
        if let Kind::Register { own, total, .. } = self.kind {
            let own = self.take(builder, own);
            warp::reduce(builder, self.update, own, |builder, sum| {
                _ = self.in_block.emit(builder, total, sum)
            });
        }
    }

    fn flush(&self, builder: &Builder) {
        match &self.kind {
            &Kind::Register { cell, total, .. } => {
                as_first_thread(builder, |builder| self.send(builder, self.take(builder, total), |_| cell))
            }
            Kind::Table { directory, values, .. } => directory.for_own_entries(builder, |builder, index| {
                let value = self.take(builder, values.at(builder, index));
                self.send(builder, value, |builder| directory.cell_at(builder, index));
            }),
        }
    }

    fn guard(&self, builder: &Builder, guard: Guard) {
        let cell_bytes = self.update.ty.bytes();
        match &self.kind {
            &Kind::Register { cell, own, .. } => {
                builder.when(builder.unlikely(guard.meets(builder, cell, cell_bytes)), |builder| {
                    self.send(builder, self.take(builder, own), |_| cell);
                    // Another lane may make the guarded atomic on this one's behalf.
                    self.fence(builder);
                })
            }
            Kind::Table { directory, .. } => {
                guard.for_each_piece(builder, cell_bytes.into(), |builder, address| {
                    let (index, is_own) = directory.find(builder, address);
                    builder.when(builder.unlikely(is_own), |builder| self.settle(builder, index));
                })
            }
        }
    }

    /// A flush by one thread, while the others go on.
    fn flush_alone(&self, builder: &Builder) {
        let Kind::Table { directory, .. } = &self.kind else {
            unreachable!("a kernel that may wait has only tables")
        };
        builder.count_up(Value::u32(directory.length()), |builder, index| self.settle(builder, index));
    }

    /// Returns once all that the entry has held so far is in memory.
    fn settle(&self, builder: &Builder, index: Value) {
        let Kind::Table { directory, values, locks: Some(locks) } = &self.kind else {
            unreachable!("a table that is settled has locks")
        };
        let word = locks.words.at(builder, builder.lshr(index, Value::u32(5)));
        let bit = builder.shl(Value::u32(1), builder.and(index, Value::u32(31)));
        // The holder works inside the loop, so it never waits for lanes that are still spinning.
        builder.repeat(Value::u32(0), |builder, unused| {
            let is_held = builder.nonzero(builder.and(locks.take.emit(builder, word, bit), bit));
            builder.when(builder.not(is_held), |builder| {
                self.fence(builder);
                let value =
                    locks.empty_entry.emit(builder, values.at(builder, index), self.update.identity());
                self.send(builder, value, |builder| directory.cell_at(builder, index));
                self.fence(builder);
                locks.give_back.emit(builder, word, builder.not(bit));
            });
            (unused, is_held)
        });
    }
}
