//! Aggregation on the CPU. Work-items that reach an atomic join a list. One atomic for each cell then serves
//! them all, and they go on from there.

use super::items::{Item, Items, PerItem};
use super::merge::Merger;
use crate::combine::Candidate;
use crate::ir::{Builder, Type, Value};

/// Makes the atomic with the list's operand, and returns the old bits.
type Perform = Box<dyn Fn(&Builder, Value) -> Value>;

pub enum Cells {
    /// The group has one.
    Common(Perform),
    Each(Box<Merger>),
}

pub struct List {
    candidate: Candidate,
    cells: Cells,
    /// Slots: the running work-item's operand and whether it has arrived; the list's length and total.
    operand: Value,
    arrived: Value,
    length: Value,
    total: Value,
    items: PerItem,
    /// For a common cell, what the operands before each entry's own come to. Otherwise, its operand.
    numbers: PerItem,
    /// Each slot that lives across the atomic, and the waiting work-items' values of it.
    carried: Vec<(Value, PerItem)>,
}

impl List {
    pub fn new(
        builder: &Builder,
        candidate: Candidate,
        operand: Value,
        slots: Vec<Value>,
        cells: Cells,
    ) -> Self {
        let (int32, bits) = (Type::int(32), candidate.update.bits());
        let list = Self {
            candidate,
            cells,
            operand,
            arrived: builder.slot(Type::int(1)),
            length: builder.slot(int32),
            total: builder.slot(bits),
            items: PerItem::new(builder, int32, 1),
            numbers: PerItem::new(builder, bits, 1),
            carried: slots
                .into_iter()
                .map(|slot| (slot, PerItem::new(builder, slot.allocated_type(), 1)))
                .collect(),
        };
        list.clear(builder);
        list
    }

    fn clear(&self, builder: &Builder) {
        builder.store(Value::u32(0), self.length);
        builder.store(self.candidate.update.identity(), self.total);
    }

    pub fn is_occupied(&self, builder: &Builder) -> Value {
        builder.nonzero(read(builder, self.length))
    }

    /// Before a work-item that may arrive runs.
    pub fn expect(&self, builder: &Builder) {
        builder.store(Value::bool(false), self.arrived);
        builder.store(self.candidate.update.identity(), self.operand);
        if let Cells::Each(merger) = &self.cells {
            merger.expect(builder);
        }
    }

    pub fn arrive(&self, builder: &Builder) {
        let Candidate { update, written, .. } = self.candidate;
        builder.store(Value::bool(true), self.arrived);
        builder.store(update.operand(builder, written, read(builder, self.operand)), self.operand);
    }

    /// Writes the entry either way: whether a work-item arrives is often as hard to predict as a coin.
    pub fn append_if_arrived(&self, builder: &Builder, item: Item) {
        let (end, operand) = (read(builder, self.length), read(builder, self.operand));
        builder.store(item.packed(builder), self.items.at(builder, end));
        for (slot, values) in &self.carried {
            builder.store(read(builder, *slot), values.at(builder, end));
        }
        match &self.cells {
            Cells::Common(_) => {
                builder.store(read(builder, self.total), self.numbers.at(builder, end));
                self.candidate.update.accumulate(builder, self.total, operand);
            }
            Cells::Each(merger) => {
                builder.store(operand, self.numbers.at(builder, end));
                merger.note_cell(builder, end);
            }
        }
        builder.store(builder.add(end, builder.resize(read(builder, self.arrived), 32)), self.length);
    }

    /// Makes the atomics, and resumes each work-item with its result. One that comes back to the same
    /// atomic takes an entry that has been read.
    pub fn drain(&self, builder: &Builder, items: &Items, resume: impl FnOnce(&Builder, Item, Value)) {
        let length = read(builder, self.length);
        let old = match &self.cells {
            Cells::Common(perform) => Some(perform(builder, read(builder, self.total))),
            Cells::Each(merger) => {
                merger.serve(builder, length, &self.numbers);
                None
            }
        };
        self.clear(builder);
        builder.count_up(length, |builder, entry| {
            for (slot, values) in &self.carried {
                builder.store(values.load(builder, entry), *slot);
            }
            let number = self.numbers.load(builder, entry);
            let own = old.map_or(number, |old| self.candidate.update.apply(builder, old, number));
            resume(builder, items.unpack(builder, self.items.load(builder, entry)), own);
        });
    }
}

fn read(builder: &Builder, slot: Value) -> Value {
    builder.load(slot.allocated_type(), slot)
}
