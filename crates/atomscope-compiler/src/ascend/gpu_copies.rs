//! A core's copy on a GPU, which all the threads of its block share.
//!
//! A copy of one row, the commonest kind, has fast paths in which each thread loads a batch of words before
//! it uses the first, so that the loads overlap. Any other copy goes a word at a time. A plain copy's loads
//! are volatile: that takes them past the GPU's first-level cache, as a core's copies go past its data cache.

use atomscope_atomics::Type as Cell;

use super::atomics::UPDATE;
use super::copies::CopyRows;
use super::regions::{BEGIN_SPREAD, END};
use super::threads::query;
use crate::arithmetic::is_unaffected_by_denormals;
use crate::form::Query;
use crate::ir::{Builder, Opcode, Type, Value};

/// How many words a thread loads before it uses the first.
const BATCH: u32 = 4;
/// The widest load or store of a GPU.
const WIDE_BYTES: u32 = 16;

pub fn build(builder: &Builder, copy: &CopyRows) {
    let is_one_row = builder.equal(copy.rows, Value::u32(1));
    let atomic = |builder: &Builder| {
        let is_fast =
            builder.and(is_one_row, builder.equal(copy.mode_bytes, Value::u32(copy.element_alignment)));
        builder.if_else(is_fast, |builder| update_row(builder, copy), |builder| update_rows(builder, copy));
    };
    let plain = |builder: &Builder| {
        let is_fast = builder.and(is_one_row, is_in_wide_words(builder, copy));
        builder.if_else(is_fast, |builder| move_row(builder, copy), |builder| move_rows(builder, copy));
    };
    builder.if_else(builder.nonzero(copy.mode), atomic, plain);
}

fn is_in_wide_words(builder: &Builder, copy: &CopyRows) -> Value {
    let others =
        [builder.address(copy.from), builder.resize(copy.row_bytes, 64), copy.to_pitch, copy.from_pitch];
    let boundaries = others.into_iter().fold(builder.address(copy.to), |all, each| builder.or(all, each));
    builder.equal(builder.and(boundaries, Value::u64((WIDE_BYTES - 1).into())), Value::u64(0))
}

/// The widest integer that every address and length of the copy is aligned for.
fn word_type(copy: &CopyRows) -> Type {
    Type::int(8 * copy.element_alignment)
}

fn divide(builder: &Builder, dividend: Value, divisor: Value) -> Value {
    builder.binary(Opcode::LLVMUDiv, dividend, divisor)
}

fn element_at(builder: &Builder, ty: Type, start: Value, index: Value) -> Value {
    builder.index(ty, start, &[builder.resize(index, 64)])
}

fn load_volatile(builder: &Builder, ty: Type, pointer: Value) -> Value {
    let load = builder.load(ty, pointer);
    load.set_volatile(true);
    load
}

fn update(builder: &Builder, copy: &CopyRows, known_bytes: u32, cell: Value, operand: Value) {
    let arguments = [copy.mode, Value::u32(known_bytes), cell, builder.resize(operand, 32)];
    builder.call_named(Type::void(), UPDATE, &arguments);
}

/// Builds a region for all the block's threads. `body` gets a thread's index and how many there are.
fn on_all_threads(builder: &Builder, body: impl FnOnce(Value, Value)) {
    builder.call_named(Type::void(), BEGIN_SPREAD, &[]);
    let threads = query(builder, Query::GroupSize);
    body(query(builder, Query::LocalId), threads);
    builder.call_named(Type::void(), END, &[]);
}

/// So many times the number of threads, which is the distance between the words of one thread's batch.
fn strides(builder: &Builder, count: u32, threads: Value) -> Value {
    builder.mul(Value::u32(count), threads)
}

/// A plain copy of one row, in wide words.
fn move_row(builder: &Builder, copy: &CopyRows) {
    let wide = Type::int(32).vector(WIDE_BYTES / 4);
    let count = divide(builder, copy.row_bytes, Value::u32(WIDE_BYTES));
    on_all_threads(builder, |thread, threads| {
        builder.loop_from(thread, |builder, batches, first| {
            batches.forbid_unrolling();
            batches.break_unless(builder.below(first, count));
            let load = |nth| {
                let index = builder.add(first, strides(builder, nth, threads));
                let word = builder.choose(
                    builder.below(index, count),
                    |builder| load_volatile(builder, wide, element_at(builder, wide, copy.from, index)),
                    |_| wide.undefined(),
                );
                (index, word)
            };
            let batch: Vec<(Value, Value)> = (0..BATCH).map(load).collect();
            for (index, word) in batch {
                builder.when(builder.below(index, count), |builder| {
                    builder.store(word, element_at(builder, wide, copy.to, index));
                });
            }
            builder.add(first, strides(builder, BATCH, threads))
        });
    });
}

/// An atomic copy of one row, whose words are as wide as the mode's elements.
fn update_row(builder: &Builder, copy: &CopyRows) {
    let (word, word_bytes) = (word_type(copy), copy.element_alignment);
    let count = divide(builder, copy.row_bytes, Value::u32(word_bytes));
    on_all_threads(builder, |thread, threads| {
        let rest = builder.loop_from(thread, |builder, batches, first| {
            batches.forbid_unrolling();
            let index = |nth| builder.add(first, strides(builder, nth, threads));
            batches.break_unless(builder.below(index(BATCH - 1), count));
            let load = |nth| builder.load(word, element_at(builder, word, copy.from, index(nth)));
            let operands: Vec<Value> = (0..BATCH).map(load).collect();
            // Each float add tests whether denormals could matter. The same test here, for the whole
            // batch, lets LLVM drop those. A batch that fails it is left to the second loop.
            if copy.element == Cell::F32 {
                let tests = operands.iter().map(|&operand| is_unaffected_by_denormals(builder, operand));
                batches.break_unless(tests.fold(Value::bool(true), |all, each| builder.and(all, each)));
            }
            let cells = element_at(builder, word, copy.to, first);
            for (nth, operand) in (0..).zip(operands) {
                let cell = element_at(builder, word, cells, strides(builder, nth, threads));
                update(builder, copy, word_bytes, cell, operand);
            }
            index(BATCH)
        });
        builder.loop_from(rest, |builder, words, index| {
            words.forbid_unrolling();
            words.break_unless(builder.below(index, count));
            let [to, from] = [copy.to, copy.from].map(|start| element_at(builder, word, start, index));
            update(builder, copy, word_bytes, to, builder.load(word, from));
            builder.add(index, threads)
        });
    });
}

/// Any plain copy.
fn move_rows(builder: &Builder, copy: &CopyRows) {
    for_each_unit(builder, copy, Value::u32(copy.element_alignment), |builder, to, from| {
        builder.store(load_volatile(builder, word_type(copy), from), to);
    });
}

/// Any atomic copy. A mode's elements have 4, 2 or 1 bytes.
fn update_rows(builder: &Builder, copy: &CopyRows) {
    for_each_unit(builder, copy, copy.mode_bytes, |builder, to, from| {
        let is = |builder: &Builder, bytes| builder.equal(copy.mode_bytes, Value::u32(bytes));
        let load = |bytes: u32| {
            move |builder: &Builder| builder.resize(builder.load(Type::int(8 * bytes), from), 32)
        };
        let operand = builder
            .choose(is(builder, 4), load(4), |builder| builder.choose(is(builder, 2), load(2), load(1)));
        update(builder, copy, 0, to, operand);
    });
}

/// Shares out the copy in pieces of `unit` bytes. `body` gets a piece's destination and source.
fn for_each_unit(builder: &Builder, copy: &CopyRows, unit: Value, body: impl FnOnce(&Builder, Value, Value)) {
    let per_row = divide(builder, copy.row_bytes, unit);
    let count = builder.mul(copy.rows, per_row);
    on_all_threads(builder, |thread, threads| {
        builder.loop_from(thread, |builder, units, index| {
            units.break_unless(builder.below(index, count));
            // A GPU divides slowly, and one row needs no division.
            let row = builder.choose(
                builder.equal(copy.rows, Value::u32(1)),
                |_| Value::u32(0),
                |builder| divide(builder, index, per_row),
            );
            let offset = builder.mul(builder.sub(index, builder.mul(row, per_row)), unit);
            let [to, from] =
                copy.row_starts(builder, row).map(|start| element_at(builder, Type::int(8), start, offset));
            body(builder, to, from);
            builder.add(index, threads)
        });
    });
}
