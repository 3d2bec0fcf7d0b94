//! Makes operations that C leaves undefined act as on a GPU, where programs come to rely on them:
//! division never traps, conversions to integers saturate, and a long shift does what the chip does.

use atomscope_atomics::Vendor;
use atomscope_image::{Language, Manifest};

use crate::ir::{Builder, Opcode, Type, Value};

pub fn run(function: Value, manifest: &Manifest) {
    // OpenCL C masks the amount itself.
    let shifts_clamp =
        manifest.target.vendor() == Some(Vendor::Nvidia) && manifest.language != Language::OpenCl;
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
