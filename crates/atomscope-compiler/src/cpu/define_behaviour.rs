//! Makes operations that C leaves undefined or open act as on a GPU, where programs come to rely on them:
//! division never traps, conversions to integers saturate, a long shift does what the chip does, and the
//! lesser of two zeros is the negative one.

use atomscope_atomics::ChipSpec;
use atomscope_image::Manifest;

use crate::floats::{self, approximate, contract, denormals, nans};
use crate::ir::{Builder, FloatTest, Opcode, Type, Value};

pub fn run(function: Value, manifest: &Manifest) {
    let chip = manifest.target.spec();
    contract::run(function);
    approximate::limit_divisors(function);
    if chip.has_one_nan {
        nans::run(function);
    }
    denormals::flush_in_code(function, manifest.target);
    contract::expand_for_halves(function);
    floats::convert_by_way_of_words(function);

    let shifts_clamp = chip.clamps_shifts && !manifest.language.rules().masks_shift_amounts;
    for instruction in function.instructions() {
        let builder = || Builder::before(instruction);
        match instruction.opcode() {
            Some(Opcode::LLVMUDiv | Opcode::LLVMURem) => {
                define_division(&builder(), instruction, false, chip)
            }
            Some(Opcode::LLVMSDiv | Opcode::LLVMSRem) => define_division(&builder(), instruction, true, chip),
            Some(Opcode::LLVMFPToSI | Opcode::LLVMFPToUI) => {
                saturate(instruction, chip.converts_nan_to_top_bit)
            }
            Some(opcode @ (Opcode::LLVMShl | Opcode::LLVMLShr | Opcode::LLVMAShr)) => {
                define_shift(&builder(), instruction, opcode, shifts_clamp);
            }
            Some(Opcode::LLVMCall) => order_zeros(instruction),
            _ => {}
        }
    }
}

/// The math library indexes tables with what it makes of a NaN, and relies on the GPU's zero.
pub fn run_on_library(function: Value) {
    let converts = |each: &Value| each.is_op(Opcode::LLVMFPToSI) || each.is_op(Opcode::LLVMFPToUI);
    function.instructions().into_iter().filter(converts).for_each(|each| saturate(each, false));
}

fn width(ty: Type) -> u32 {
    ty.scalar().int_bits().unwrap_or(64)
}

fn define_division(builder: &Builder, division: Value, signed: bool, chip: &ChipSpec) {
    let (dividend, divisor) = (builder.freeze(division.operand(0)), builder.freeze(division.operand(1)));
    let ty = divisor.ty();
    let is_by_zero = builder.equal(divisor, ty.zero());
    let mut traps = is_by_zero;
    if signed {
        let lowest = builder.shl(ty.constant(1), ty.constant(u64::from(width(ty)) - 1));
        traps = builder
            .or(traps, builder.and(builder.equal(dividend, lowest), builder.equal(divisor, ty.all_ones())));
    }
    division.set_operand(0, dividend);
    division.set_operand(1, builder.select(traps, ty.constant(1), divisor));
    if chip.divides_by_zero_to_ones {
        let mut ones = ty.all_ones();
        if width(ty) == 64 {
            // Operands that fit in 32 bits are divided as such.
            let word = ty.constant(u32::MAX.into());
            ones = builder.select(builder.below(word, dividend), ones, word);
        }
        floats::adjust_result(division, |builder, result| builder.select(is_by_zero, ones, result));
    }
}

fn saturate(conversion: Value, nan_sets_top_bit: bool) {
    let (builder, source, ty) = (Builder::before(conversion), conversion.operand(0), conversion.ty());
    let signed = conversion.is_op(Opcode::LLVMFPToSI);
    let mut result = match (ty.int_bits(), source.ty().float_bits()) {
        (Some(32), Some(32 | 64)) => saturate_to_word(&builder, source, signed),
        _ => builder.intrinsic(
            if signed { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" },
            &[ty, source.ty()],
            &[source],
        ),
    };
    if nan_sets_top_bit && (width(ty) == 64 || width(ty) == 32 && source.ty().scalar() == Type::float(64)) {
        let is_nan = builder.is_nan(source);
        result = builder.select(is_nan, ty.constant(1 << (width(ty) - 1)), result);
    }
    conversion.replace_with(result);
}

/// Gives what LLVM's saturating intrinsics do. For x86, LLVM converts a vector with those one element at a time.
fn saturate_to_word(builder: &Builder, source: Value, signed: bool) -> Value {
    let (opcode, least, most) = match signed {
        true => (Opcode::LLVMFPToSI, i64::from(i32::MIN), i64::from(i32::MAX)),
        false => (Opcode::LLVMFPToUI, 0, i64::from(u32::MAX)),
    };
    let test = |test, bound: i64| builder.compare_floats(test, source, source.ty().real(bound as f64));
    let limits = [
        (test(FloatTest::LLVMRealOLE, least), least),
        (test(FloatTest::LLVMRealOGE, most + 1), most),
        (test(FloatTest::LLVMRealUNO, 0), 0),
    ];
    let limit = |result, (holds, word): (Value, i64)| builder.select(holds, Value::u32(word as u32), result);
    limits.into_iter().fold(builder.cast(opcode, source, Type::int(32)), limit)
}

fn order_zeros(call: Value) {
    for (loose, exact) in [("llvm.minnum.", "llvm.minimumnum"), ("llvm.maxnum.", "llvm.maximumnum")] {
        if call.calls(loose) {
            return call.replace_with(Builder::before(call).intrinsic(
                exact,
                &[call.ty()],
                &call.arguments(),
            ));
        }
    }
}

fn define_shift(builder: &Builder, shift: Value, opcode: Opcode, clamps: bool) {
    let (value, amount, ty) = (shift.operand(0), shift.operand(1), shift.ty());
    let bits = u64::from(width(ty));
    if !bits.is_power_of_two() || amount.as_int().is_some_and(|amount| (amount as u64) < bits) {
        return;
    }
    let shifted = builder.binary(opcode, value, builder.and(amount, ty.constant(bits - 1)));
    shift.replace_with(if clamps {
        let all_out = if opcode == Opcode::LLVMAShr {
            builder.binary(opcode, value, ty.constant(bits - 1))
        } else {
            ty.zero()
        };
        // The instruction takes a 32-bit amount.
        let amount = if bits == 64 { builder.and(amount, ty.constant(u32::MAX.into())) } else { amount };
        builder.select(builder.below(amount, ty.constant(bits)), shifted, all_out)
    } else {
        shifted
    });
}
