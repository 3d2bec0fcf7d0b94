//! The model's reference arithmetic as IR, for the atomics that a back end builds from loops or from
//! plain accesses. It follows [`Arithmetic::apply`] case by case.

use atomscope_atomics::{Arithmetic, Op, Type as Cell};

use crate::form::AtomicCall;
use crate::ir::{Builder, FloatTest, IntTest, Opcode, Type, Value};

/// The LLVM type that holds a cell's value rather than its bits.
pub fn value_type(cell: Cell) -> Type {
    let element = match cell.element() {
        Cell::Bf16 => Type::bfloat(),
        element if element.is_float() => Type::float(element.bits()),
        element => Type::int(element.bits()),
    };
    if cell.elements() > 1 { element.vector(cell.elements()) } else { element }
}

/// The cell's new bits.
pub fn apply(
    builder: &Builder,
    arithmetic: Arithmetic,
    old: Value,
    operand: Value,
    expected: Value,
) -> Value {
    let ty = old.ty();
    let signed = arithmetic.ty.is_signed();
    let extreme = |name: &str| {
        builder.intrinsic(&format!("llvm.{}{name}", if signed { "s" } else { "u" }), &[ty], &[old, operand])
    };
    match arithmetic.op {
        Op::Load => old,
        Op::Store | Op::Exchange => operand,
        Op::Cas | Op::WeakCas => builder.select(builder.equal(old, expected), operand, old),
        _ if arithmetic.ty.is_float() => on_floats(builder, arithmetic, old, operand),
        Op::Add => builder.add(old, operand),
        Op::Sub => builder.sub(old, operand),
        Op::And => builder.and(old, operand),
        Op::Or => builder.or(old, operand),
        Op::Xor => builder.xor(old, operand),
        Op::Nand => builder.not(builder.and(old, operand)),
        Op::Min => extreme("min"),
        Op::Max => extreme("max"),
        Op::Inc => builder.select(builder.below(old, operand), builder.add(old, ty.constant(1)), ty.zero()),
        Op::Dec => {
            let wraps = builder.or(builder.equal(old, ty.zero()), builder.below(operand, old));
            builder.select(wraps, operand, builder.sub(old, ty.constant(1)))
        }
    }
}

fn on_floats(builder: &Builder, arithmetic: Arithmetic, old: Value, operand: Value) -> Value {
    let (cell, element) = (arithmetic.ty, arithmetic.ty.element());
    let lanes = Type::int(element.bits()).vector(cell.elements());
    let (old_lanes, operand_lanes) = (builder.reinterpret(old, lanes), builder.reinterpret(operand, lanes));
    let packed = (0..cell.elements()).fold(old_lanes, |packed, index| {
        let (old, operand) =
            (builder.extract_element(old_lanes, index), builder.extract_element(operand_lanes, index));
        builder.insert_element(packed, index, on_float(builder, arithmetic, old, operand))
    });
    builder.reinterpret(packed, old.ty())
}

fn on_float(builder: &Builder, arithmetic: Arithmetic, old: Value, operand: Value) -> Value {
    let float = value_type(arithmetic.ty.element());
    let flush = |bits| if arithmetic.flushes_denormals { flush_f32(builder, bits) } else { bits };
    let (held, offered) =
        (builder.reinterpret(flush(old), float), builder.reinterpret(flush(operand), float));
    let sum = |opcode| flush(builder.reinterpret(builder.binary(opcode, held, offered), old.ty()));
    let test = match arithmetic.op {
        Op::Add if arithmetic.saturates => return saturate_f16(builder, sum(Opcode::LLVMFAdd)),
        Op::Add => return sum(Opcode::LLVMFAdd),
        Op::Sub => return sum(Opcode::LLVMFSub),
        Op::Min => FloatTest::LLVMRealOLT,
        _ => FloatTest::LLVMRealOGT,
    };
    let mut offered_wins = builder.compare_floats(test, offered, held);
    if !arithmetic.nan_stays {
        let held_is_nan = builder.is_nan(held);
        let offered_is_number = builder.compare_floats(FloatTest::LLVMRealORD, offered, offered);
        offered_wins = builder.or(offered_wins, builder.and(held_is_nan, offered_is_number));
    }
    builder.select(offered_wins, operand, old)
}

fn saturate_f16(builder: &Builder, bits: Value) -> Value {
    let ty = bits.ty();
    let (magnitude, infinity) = (builder.and(bits, ty.constant(0x7fff)), ty.constant(0x7c00));
    let finite = builder.select(builder.equal(magnitude, infinity), builder.sub(bits, ty.constant(1)), bits);
    builder.select(builder.below(infinity, magnitude), ty.zero(), finite)
}

const F32_SIGN: u32 = 1 << 31;
const F32_EXPONENT: u32 = 0xff << 23;

/// The bits of an f32, with a denormal turned into the zero of its sign.
pub fn flush_f32(builder: &Builder, bits: Value) -> Value {
    let is_normal = builder.nonzero(builder.and(bits, Value::u32(F32_EXPONENT)));
    builder.select(is_normal, bits, builder.and(bits, Value::u32(F32_SIGN)))
}

/// Whether adding this f32 gives the same result whether or not denormals are flushed. From 2^-100
/// up, a denormal is under half its last place, and no sum with it is denormal.
pub fn is_unaffected_by_denormals(builder: &Builder, bits: Value) -> Value {
    const TWO_TO_MINUS_100: u32 = (127 - 100) << 23;
    builder.compare(
        IntTest::LLVMIntUGE,
        builder.and(bits, Value::u32(F32_EXPONENT)),
        Value::u32(TWO_TO_MINUS_100),
    )
}

/// A compare-exchange loop that starts from `seed`. `exchange(expected, new)` returns the bits that it
/// found, and so does the loop.
pub fn retry_loop(
    builder: &Builder,
    seed: Value,
    update: impl FnOnce(&Builder, Value) -> Value,
    exchange: impl FnOnce(&Builder, Value, Value) -> Value,
) -> Value {
    builder.repeat(seed, |builder, expected| {
        let new = update(builder, expected);
        let found = exchange(builder, expected, new);
        (found, builder.compare(IntTest::LLVMIntNE, found, expected))
    })
}

/// Whether a relaxed atomic with this operation often leaves its cell as it is. It is then as good as a load.
pub fn seldom_writes(op: Op) -> bool {
    matches!(op, Op::Min | Op::Max)
}

/// An attempt of [`retry_loop`] that counts as a success, and is not made, if it would store what it expects.
pub fn unless_unchanged(
    builder: &Builder,
    expected: Value,
    new: Value,
    exchange: impl FnOnce(&Builder) -> Value,
) -> Value {
    builder.choose(builder.equal(expected, new), |_| expected, exchange)
}

/// The operation on a cell that nothing else can touch meanwhile. Returns the old bits.
pub fn plain_update(builder: &Builder, arithmetic: Arithmetic, call: AtomicCall) -> Value {
    let old = builder.load(call.operand.ty(), call.cell);
    if arithmetic.op.writes() {
        builder.store(apply(builder, arithmetic, old, call.operand, call.expected), call.cell);
    }
    old
}
