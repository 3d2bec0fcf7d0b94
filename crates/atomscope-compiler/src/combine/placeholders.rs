//! The calls that stand for flushes and guards until a back end has made its copies of the kernel.

use crate::ir::{Builder, Type, Value};

const PREFIX: &str = "combine.";
const FLUSH: &str = "combine.flush";
const GUARD: &str = "combine.guard";

/// To other passes they touch no memory: what they write, the program has written already.
pub fn is_placeholder(instruction: Value) -> bool {
    instruction.calls(PREFIX)
}

/// The whole group comes to it in step, and everything that the group has deferred goes to memory.
pub fn emit_flush(builder: &Builder) {
    builder.call_named(Type::void(), FLUSH, &[]);
}

pub fn flushes_in(function: Value) -> Vec<Value> {
    function.instructions().into_iter().filter(|each| each.calls(FLUSH)).collect()
}

/// What one accumulator holds for the cells in a range of bytes goes to memory.
#[derive(Clone, Copy)]
pub struct Guard {
    pub accumulator: usize,
    /// Both have 64 bits.
    pub address: Value,
    pub bytes: Value,
    alignment: u64,
}

impl Guard {
    pub fn emit(builder: &Builder, accumulator: usize, pointer: Value, bytes: Value, alignment: u32) {
        let [accumulator, alignment] = [accumulator as u32, alignment].map(Value::u32);
        let arguments = [accumulator, builder.generic(pointer), builder.resize(bytes, 64), alignment];
        builder.call_named(Type::void(), GUARD, &arguments);
    }

    /// Replaces each of a function's guards.
    pub fn replace_all(function: Value, mut make: impl FnMut(&Builder, Self)) {
        for call in function.instructions().into_iter().filter(|each| each.calls(GUARD)) {
            let (builder, number) =
                (Builder::before(call), |index| call.operand(index).as_int().unwrap_or(0));
            let (address, bytes) = (builder.address(call.operand(1)), call.operand(2));
            make(
                &builder,
                Self { accumulator: number(0) as usize, address, bytes, alignment: number(3) as u64 },
            );
            call.erase();
        }
    }

    /// Whether the range overlaps a cell.
    pub fn meets(self, builder: &Builder, cell: Value, cell_bytes: u32) -> Value {
        let before_cell = Value::u64(u64::from(cell_bytes) - 1);
        let distance = builder.sub(builder.add(builder.address(cell), before_cell), self.address);
        builder.below(distance, builder.add(self.bytes, before_cell))
    }

    /// Whether the range always lies in one aligned piece of so many bytes.
    pub fn is_within(self, step: u64) -> bool {
        self.bytes.as_int().is_some_and(|bytes| bytes as u64 <= self.alignment.min(step))
    }

    /// Runs `body` with the address of each aligned piece of `step` bytes that the range may overlap.
    pub fn for_each_piece(self, builder: &Builder, step: u64, body: impl FnOnce(&Builder, Value)) {
        let first = builder.and(self.address, Value::u64(!(step - 1)));
        if self.is_within(step) {
            return body(builder, first);
        }
        let end = builder.add(self.address, self.bytes);
        builder.repeat(first, |builder, piece| {
            body(builder, piece);
            let next = builder.add(piece, Value::u64(step));
            (next, builder.below(next, end))
        });
    }
}
