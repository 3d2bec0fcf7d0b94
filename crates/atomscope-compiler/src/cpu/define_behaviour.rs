//! Makes operations that C leaves undefined act as on a GPU, where programs come to rely on them:
//! division never traps, conversions to integers saturate, and a long shift does what the chip does.
//! Also flushes denormal results where a kernel was compiled to.

use atomscope_image::Manifest;

use crate::ir::{Builder, Opcode, Type, Value};

const F32_DENORMALS: &str = "denormal-fp-math-f32";

pub fn run(function: Value, manifest: &Manifest) {
    let shifts_clamp = manifest.target.spec().clamps_shifts && !manifest.language.rules().masks_shift_amounts;
    let flushes =
        function.attribute_text(F32_DENORMALS).is_some_and(|mode| mode.starts_with("preserve-sign"));
    // LLVM would take the attribute for a promise about the processor's mode.
    function.remove_attribute(F32_DENORMALS);
    for instruction in function.instructions() {
        let builder = || Builder::before(instruction);
        match instruction.opcode() {
            Some(Opcode::LLVMUDiv | Opcode::LLVMURem) => avoid_trap(&builder(), instruction, false),
            Some(Opcode::LLVMSDiv | Opcode::LLVMSRem) => avoid_trap(&builder(), instruction, true),
            Some(Opcode::LLVMFPToSI) => saturate(&builder(), instruction, "llvm.fptosi.sat"),
            Some(Opcode::LLVMFPToUI) => saturate(&builder(), instruction, "llvm.fptoui.sat"),
            Some(opcode @ (Opcode::LLVMShl | Opcode::LLVMLShr | Opcode::LLVMAShr)) => {
                define_shift(&builder(), instruction, opcode, shifts_clamp);
            }
            Some(Opcode::LLVMFAdd | Opcode::LLVMFSub | Opcode::LLVMFMul | Opcode::LLVMFDiv) if flushes => {
                flush(instruction)
            }
            Some(Opcode::LLVMCall) if flushes && instruction.calls("llvm.fmuladd") => flush(instruction),
            _ => {}
        }
    }
}

fn width(ty: Type) -> u32 {
    ty.scalar().int_bits().unwrap_or(64)
}

fn avoid_trap(builder: &Builder, division: Value, signed: bool) {
    let (dividend, divisor) = (builder.freeze(division.operand(0)), builder.freeze(division.operand(1)));
    let ty = divisor.ty();
    let mut traps = builder.equal(divisor, ty.zero());
    if signed {
        let lowest = builder.shl(ty.constant(1), ty.constant(u64::from(width(ty)) - 1));
        traps = builder
            .or(traps, builder.and(builder.equal(dividend, lowest), builder.equal(divisor, ty.all_ones())));
    }
    division.set_operand(0, dividend);
    division.set_operand(1, builder.select(traps, ty.constant(1), divisor));
}

fn flush(result: Value) {
    let ty = result.ty();
    let Some(next) = result.next_instruction().filter(|_| ty.scalar() == Type::float(32)) else { return };
    let builder = Builder::before(next);
    let integers = ty.vector_length().map_or(Type::int(32), |length| Type::int(32).vector(length));
    let bits = builder.cast(Opcode::LLVMBitCast, result, integers);
    let masked = |mask| builder.and(bits, integers.constant(mask));
    let flushed =
        builder.select(builder.equal(masked(0x7f80_0000), integers.zero()), masked(0x8000_0000), bits);
    result.replace_uses_with(builder.cast(Opcode::LLVMBitCast, flushed, ty));
    bits.set_operand(0, result);
}

fn saturate(builder: &Builder, conversion: Value, intrinsic: &str) {
    let (source, ty) = (conversion.operand(0), conversion.ty());
    if width(ty) >= 32 {
        conversion.replace_with(builder.intrinsic(intrinsic, &[ty, source.ty()], &[source]));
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
        builder.select(builder.below(amount, ty.constant(bits)), shifted, all_out)
    } else {
        shifted
    });
}
