//! Hides the cache miss of a scattered atomic, which a locked instruction keeps the processor from
//! overlapping with the next. Work-items start by prefetching the cells of later ones of their group.

use std::collections::HashSet;
use std::mem::offset_of;

use atomscope_atomics::Space;
use atomscope_image::abi::{CheckHooks, EXPECTED_AT_ONCE};

use super::context::{call_site_hook, check_hook};
use super::instrument::UNCHECKED_PREFIX;
use crate::address_slice::AddressSlice;
use crate::analysis::pointers::space_of;
use crate::analysis::recomputable::Recomputable;
use crate::form::{AtomicCall, Marker, Query, atomics_in};
use crate::ir::{Builder, Opcode, Substitutes, Type, Value, address_space};

/// Enough work-items to cover a miss to memory.
const DISTANCE: u64 = 40;
const FOR_WRITING_DATA_TO_KEEP: [u32; 3] = [1, 3, 1];
/// They stand for the hooks of these names.
const PEEK: &str = "cpu.peek";
const EXPECT: &str = "cpu.expect";

/// A note on a prefetch, with the site of the atomic that it looks ahead to.
const SERVES: &str = "atomscope.serves";

pub fn insert(kernel: Value) {
    let Some((target, slice)) = scattered_atomic(kernel) else { return };
    look_ahead(&Builder::after_slots(kernel), &slice, |builder, values| {
        emit(builder, values.of(target.cell)).set_note(SERVES, &target.site.to_string());
    });
}

/// Fetches the cell of an atomic.
pub fn emit(builder: &Builder, cell: Value) -> Value {
    let arguments = [&[cell], &FOR_WRITING_DATA_TO_KEEP.map(Value::u32)[..]].concat();
    builder.intrinsic("llvm.prefetch", &[Type::pointer()], &arguments)
}

/// The same before instrumenting. The runtime makes the reads, which may be bad ones, and fetches the
/// cells' shadow too. One work-item does it for a whole batch, so that their walks of the page tables
/// overlap, and stops if it hears that this does not help.
pub fn insert_checked(kernel: Value) {
    let module = kernel.module();
    let is_word =
        |load: Value| matches!(load.ty().int_bits().or(load.ty().float_bits()), Some(8 | 16 | 32 | 64));
    let Some((target, slice)) = scattered_atomic(kernel).filter(|(_, slice)| slice.reads().all(is_word))
    else {
        return;
    };
    let (builder, original) =
        (&Builder::after_slots(kernel), kernel.instructions().into_iter().collect::<HashSet<Value>>());
    // A stack slot would be instrumented, so this stands in for one until `call_hooks`.
    let helps = module.add_private_variable(
        &format!("{UNCHECKED_PREFIX}_helps"),
        Value::u32(0),
        address_space::GENERIC,
    );
    let ([own, size], batch) = (position(builder), Value::u64(EXPECTED_AT_ONCE as u64));
    let expect = |builder: &Builder, cell| {
        builder.store(builder.call_named(Type::int(32), EXPECT, &[Value::u32(target.site), cell]), helps);
    };
    let starts_batch = builder.equal(builder.binary(Opcode::LLVMURem, own, batch), Value::u64(0));
    builder.when(builder.unlikely(starts_batch), |builder| {
        builder.store(Value::u32(1), helps);
        let end = builder.add(own, batch);
        let end = builder.select(builder.below(end, size), end, size);
        builder.repeat(own, |builder, later| {
            slice.emit(builder, (Query::LocalId, later), Substitutes::default(), |builder, values| {
                expect(builder, values.of(target.cell));
            });
            let (next, helped) = (builder.add(later, Value::u64(1)), builder.load(Type::int(32), helps));
            (next, builder.and(builder.below(next, end), builder.nonzero(helped)))
        });
        expect(builder, target.cell.ty().zero());
    });
    let is_repeated_read = |each: &Value| {
        !original.contains(each)
            && each.is_op(Opcode::LLVMLoad)
            && each.operand(0) != helps
            && space_of(each.operand(0)) == Space::Global
    };
    for load in kernel.instructions().into_iter().filter(is_repeated_read) {
        let (builder, bytes) = (&Builder::before(load), module.size_of(load.ty()) as u32);
        let arguments = [Value::u32(target.site), builder.generic(load.operand(0)), Value::u32(bytes)];
        let bits = builder.call_named(Type::int(64), PEEK, &arguments);
        load.replace_with(builder.reinterpret(builder.resize(bits, 8 * bytes), load.ty()));
    }
}

/// After instrumenting, which would take the reads of the hooks' table for the program's.
pub fn call_hooks(function: Value) {
    let answer = function.instructions().into_iter().find(|each| each.calls(EXPECT));
    if let Some(helps) = answer.and_then(|call| Some(call.users().first()?.operand(1))) {
        helps.replace_uses_with(Builder::at_entry(function).slot(Type::int(32)));
        helps.delete();
    }
    for call in function.instructions() {
        let hooks = [(PEEK, offset_of!(CheckHooks, peek)), (EXPECT, offset_of!(CheckHooks, expect))];
        if let Some((_, hook)) = hooks.into_iter().find(|(name, _)| call.calls(name)) {
            let (builder, arguments) = (&Builder::before(call), call.arguments());
            call.replace_with(call_site_hook(
                builder,
                check_hook(hook),
                call.ty(),
                arguments[0],
                &arguments[1..],
            ));
        }
    }
}

/// The kernel's first atomic in global memory, if its cell depends on data.
fn scattered_atomic(kernel: Value) -> Option<(AtomicCall, AddressSlice)> {
    let target = atomics_in(kernel).find(|call| space_of(call.cell) == Space::Global)?;
    let slice = AddressSlice::up_to(target.call)?;
    (slice.reads().next().is_some() && Recomputable::of(target.cell).is_none()).then_some((target, slice))
}

/// The work-item's id along x, and its group's size.
fn position(builder: &Builder) -> [Value; 2] {
    [Query::LocalId, Query::GroupSize].map(|query| Marker::Query { query, dimension: 0 }.emit(builder))
}

fn look_ahead(builder: &Builder, slice: &AddressSlice, arrive: impl FnOnce(&Builder, &Substitutes)) {
    let [own, size] = position(builder);
    // The first work-item also serves those that are too near for any other.
    let last = builder.add(own, Value::u64(DISTANCE));
    builder.repeat(builder.select(builder.nonzero(own), last, Value::u64(1)), |builder, later| {
        builder.when(builder.below(later, size), |builder| {
            slice.emit(builder, (Query::LocalId, later), Substitutes::default(), arrive);
        });
        (builder.add(later, Value::u64(1)), builder.below(later, last))
    });
}

/// Undoes [`insert`] in a copy of the kernel, if that combines the atomic. A table is in the cache already, and a list
/// looks ahead by itself.
pub fn remove(function: Value, is_combined: impl Fn(u32) -> bool) {
    let site_served = |call: Value| call.calls("llvm.prefetch").then(|| call.note(SERVES)?.parse().ok())?;
    let calls = function.instructions().into_iter();
    calls.filter(|&call| site_served(call).is_some_and(&is_combined)).for_each(Value::erase);
}
