//! A group's work-items as loop counters, and storage with an element for each.

use std::mem::offset_of;

use atomscope_image::abi::{self, Group, MAX_GROUP_ITEMS};

use crate::cpu::context::{group_field, set_item_field};
use crate::ir::{Builder, ParallelAccesses, Type, Value};

const AXIS_BITS: u32 = MAX_GROUP_ITEMS.ilog2();

/// All 32-bit.
#[derive(Clone, Copy)]
pub struct Item {
    id: [Value; 3],
    pub index: Value,
}

impl Item {
    /// The masks change nothing, but show LLVM that ids and indices do not wrap.
    pub fn new(builder: &Builder, id: [Value; 3], index: Value) -> Self {
        let bounded = |number| builder.and(number, Value::u32(MAX_GROUP_ITEMS - 1));
        Self { id: id.map(bounded), index: bounded(index) }
    }

    /// The work-item so many further along x.
    pub fn after(self, builder: &Builder, step: Value) -> Self {
        let [x, y, z] = self.id;
        Self { id: [builder.add(x, step), y, z], index: builder.add(self.index, step) }
    }

    /// For queries, hooks and functions that were not inlined. LLVM drops what nothing reads.
    pub fn publish(self, builder: &Builder) {
        set_item_field(builder, offset_of!(abi::Item, index), self.index);
        for (axis, id) in self.id.into_iter().enumerate() {
            set_item_field(builder, offset_of!(abi::Item, id) + 4 * axis, id);
        }
    }

    pub fn packed(self, builder: &Builder) -> Value {
        let [x, y, z] = self.id;
        let shift = Value::u32(AXIS_BITS);
        builder.or(x, builder.shl(builder.or(y, builder.shl(z, shift)), shift))
    }
}

pub struct Items {
    size: [Value; 3],
}

impl Items {
    pub fn new(builder: &Builder) -> Self {
        // The bound changes nothing, but shows LLVM that indices do not wrap.
        let size = [0, 1, 2].map(|axis| {
            let size = group_field(builder, Type::int(32), offset_of!(Group, size) + 4 * axis);
            builder.intrinsic("llvm.umin", &[Type::int(32)], &[size, Value::u32(MAX_GROUP_ITEMS)])
        });
        Self { size }
    }

    fn at(&self, builder: &Builder, id @ [x, y, z]: [Value; 3]) -> Item {
        let row = builder.mul(builder.add(builder.mul(z, self.size[1]), y), self.size[0]);
        Item { id, index: builder.add(builder.and(row, Value::u32(MAX_GROUP_ITEMS - 1)), x) }
    }

    pub fn unpack(&self, builder: &Builder, packed: Value) -> Item {
        let along = |axis| {
            builder.and(builder.lshr(packed, Value::u32(axis * AXIS_BITS)), Value::u32(MAX_GROUP_ITEMS - 1))
        };
        self.at(builder, [0, 1, 2].map(along))
    }

    pub fn last_of_row(&self, builder: &Builder) -> Item {
        self.at(builder, [builder.sub(self.size[0], Value::u32(1)), Value::u32(0), Value::u32(0)])
    }

    /// Gives `body` each row's first work-item and its length, or `count` if that is less.
    pub fn for_each_row(
        &self,
        builder: &Builder,
        count: Option<Value>,
        parallel: ParallelAccesses,
        body: impl FnOnce(&Builder, Item, Value),
    ) {
        let fewer = |count| builder.intrinsic("llvm.umin", &[Type::int(32)], &[self.size[0], count]);
        let count = count.map_or(self.size[0], fewer);
        builder.count_up(self.size[2], |builder, z| {
            builder.count_up(self.size[1], |builder, y| {
                body(builder, self.at(builder, [Value::u32(0), y, z]), count);
                parallel.mark_outer_loop(builder.block().terminator());
            });
            parallel.mark_outer_loop(builder.block().terminator());
        });
    }
}

pub struct PerItem {
    start: Value,
    ty: Type,
    /// The element with its padding.
    step: Type,
}

impl PerItem {
    pub fn new(builder: &Builder, ty: Type, alignment: u32) -> Self {
        // A list writes one past its end, and arrays a multiple of 4 KiB apart would share cache sets.
        const LENGTH: u64 = MAX_GROUP_ITEMS as u64 + 16;
        let module = builder.module();
        let alignment = alignment.max(module.alignment_of(ty));
        let step = Type::int(8).array(module.size_of(ty).next_multiple_of(alignment.into()));
        Self { start: builder.slot(step.array(LENGTH)).aligned(alignment.max(32)), ty, step }
    }

    pub fn at(&self, builder: &Builder, index: Value) -> Value {
        builder.index(self.step, self.start, &[builder.resize(index, 64)])
    }

    pub fn load(&self, builder: &Builder, index: Value) -> Value {
        builder.load(self.ty, self.at(builder, index))
    }
}
