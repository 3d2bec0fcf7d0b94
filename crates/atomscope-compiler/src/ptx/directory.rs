//! Gives cells of global memory their entries in a block's table in shared memory.
//!
//! The first cell to ask for an entry keeps it. The others get none, so a full table costs one read, and no cell's
//! updates overtake each other. Where the cells are known to be a few neighbours, each simply has its own.

use atomscope_atomics::{Op, Space, Type as Cell};

use super::resident::{place_in_block, shared_variable};
use crate::combine::{StandIn, Update};
use crate::ir::{Builder, Type, Value};
use crate::sites::Sites;

pub const TAG_BYTES: u32 = 8;

pub struct Directory {
    length: u32,
    cell_bytes: u32,
    keys: Keys,
}

#[derive(Clone, Copy)]
enum Keys {
    /// Each tag is the complement of a cell's address, or 0.
    Tagged { tags: Value, peek: StandIn, claim: StandIn },
    /// The address of the first entry's cell.
    From(Value),
}

/// What a cell finds at its index.
pub struct Lookup {
    pub index: Value,
    /// Whether the entry is the cell's now, and whether it was before.
    pub is_own: Value,
    pub was_own: Value,
}

impl Directory {
    /// Every thread passes the builder's place once, and a barrier follows. `length` is a power of two.
    pub fn new(builder: &Builder, length: u32, update: Update, site: u32, sites: &mut Sites) -> Self {
        let [peek, claim] = [Op::Load, Op::Cas]
            .map(|op| StandIn::new(sites, site, Update { op, ty: Cell::U64 }, Space::Shared));
        let tags = shared_variable(builder, Type::int(64).array(length.into()));
        let directory =
            Self { length, cell_bytes: update.ty.bytes(), keys: Keys::Tagged { tags, peek, claim } };
        directory.fill(builder, tags, Value::u64(0));
        directory
    }

    /// For so many cells from `start` on.
    pub fn for_neighbours(builder: &Builder, start: Value, length: u32, update: Update) -> Self {
        Self { length, cell_bytes: update.ty.bytes(), keys: Keys::From(builder.address(start)) }
    }

    /// Declares an array with an element for each entry, under the same terms.
    pub fn column(&self, builder: &Builder, initial: Value) -> Column {
        let start = shared_variable(builder, initial.ty().array(self.length.into()));
        self.fill(builder, start, initial);
        Column { start, ty: initial.ty() }
    }

    /// The same with a bit for each entry, in 32-bit words that start as zeros.
    pub fn bits(&self, builder: &Builder) -> Column {
        let ty = Type::int(32);
        let words = Column { start: shared_variable(builder, ty.array(self.length.div_ceil(32).into())), ty };
        self.for_own_entries(builder, |builder, index| {
            builder.store(Value::u32(0), words.at(builder, builder.lshr(index, Value::u32(5))));
        });
        words
    }

    fn fill(&self, builder: &Builder, start: Value, initial: Value) {
        self.for_own_entries(builder, |builder, index| {
            builder.store(initial, builder.index(initial.ty(), start, &[index]));
        });
    }

    /// The place of an address's tag, and its index. Neighbouring cells get neighbouring entries. Counters are often padded
    /// to a power of two, so higher bits count too.
    fn tag_for(&self, builder: &Builder, tags: Value, address: Value) -> (Value, Value) {
        let number = builder.lshr(builder.resize(address, 32), Value::u32(self.cell_bytes.ilog2()));
        let mixed = builder.add(number, builder.lshr(number, Value::u32(self.length.ilog2())));
        let index = builder.and(mixed, Value::u32(self.length - 1));
        (builder.index(Type::int(64), tags, &[index]), index)
    }

    /// The index for an address, and whether the entry there is its own.
    pub fn find(&self, builder: &Builder, address: Value) -> (Value, Value) {
        match self.keys {
            Keys::Tagged { tags, peek, .. } => {
                let ((place, index), tag) = (self.tag_for(builder, tags, address), builder.not(address));
                (index, builder.equal(peek.emit(builder, place, tag), tag))
            }
            Keys::From(start) => {
                let (offset, bytes) = (builder.sub(address, start), u64::from(self.length * self.cell_bytes));
                let index = builder.lshr(builder.resize(offset, 32), Value::u32(self.cell_bytes.ilog2()));
                (index, builder.below(offset, Value::u64(bytes)))
            }
        }
    }

    /// Takes the cell's entry, if that is free.
    pub fn enter(&self, builder: &Builder, cell: Value) -> Lookup {
        let address = builder.address(cell);
        let Keys::Tagged { tags, peek, claim } = self.keys else {
            let (index, is_own) = self.find(builder, address);
            return Lookup { index, is_own, was_own: is_own };
        };
        let ((place, index), tag) = (self.tag_for(builder, tags, address), builder.not(address));
        let held = peek.emit(builder, place, tag);
        let claim = |builder: &Builder| {
            let held = claim.exchange(builder, place, Value::u64(0), tag);
            builder.select(builder.nonzero(held), held, tag)
        };
        let owner = builder.choose(builder.nonzero(held), |_| held, claim);
        Lookup { index, is_own: builder.equal(owner, tag), was_own: builder.equal(held, tag) }
    }

    /// Of an entry that has been taken.
    pub fn cell_at(&self, builder: &Builder, index: Value) -> Value {
        let address = match self.keys {
            Keys::Tagged { tags, peek, .. } => {
                builder.not(peek.emit(builder, builder.index(Type::int(64), tags, &[index]), Value::u64(0)))
            }
            Keys::From(start) => {
                builder.add(start, builder.resize(builder.mul(index, Value::u32(self.cell_bytes)), 64))
            }
        };
        builder.reinterpret(address, Type::pointer())
    }

    pub fn length(&self) -> u32 {
        self.length
    }

    /// Shares out the indices among the block's threads. A warp's are neighbours, so its atomics mostly share a line.
    pub fn for_own_entries(&self, builder: &Builder, body: impl FnOnce(&Builder, Value)) {
        let (thread, threads) = place_in_block(builder);
        let length = Value::u32(self.length);
        builder.when(builder.below(thread, length), |builder| {
            builder.repeat(thread, |builder, index| {
                body(builder, index);
                let next = builder.add(index, threads);
                (next, builder.below(next, length))
            });
        });
    }
}

#[derive(Clone, Copy)]
pub struct Column {
    start: Value,
    ty: Type,
}

impl Column {
    pub fn at(self, builder: &Builder, index: Value) -> Value {
        builder.index(self.ty, self.start, &[index])
    }

    pub fn load(self, builder: &Builder, index: Value) -> Value {
        builder.load(self.ty, self.at(builder, index))
    }
}
