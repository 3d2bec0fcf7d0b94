//! Gives a shuffle the chip's own mode for finding its source lane, where it has one.
//!
//! An image has only shuffles from a computed lane. After optimisation, that lane often depends on nothing but the
//! caller's own, and working it out for each of the 32 shows the mode.

use crate::ir::{Builder, Module, Opcode, Value};

const INDEXED: &str = "llvm.nvvm.shfl.sync.idx.i32";
const LANES: u32 = 32;
/// How deep the lane's computation is followed.
const DEPTH: u32 = 6;

/// Each mode's name, the lane at which it stops, and the source that it gives a lane for an operand.
type Mode = (&'static str, u32, fn(u32, u32) -> u32);
const MODES: [Mode; 3] = [
    ("bfly", LANES - 1, |lane, bits| lane ^ bits),
    ("down", LANES - 1, |lane, delta| if lane + delta < LANES { lane + delta } else { lane }),
    ("up", 0, |lane, delta| lane.checked_sub(delta).unwrap_or(lane)),
];

/// The computations that this leaves unused go when the code is emitted.
pub fn use_modes(module: Module) {
    for call in module.calls_of(INDEXED).into_iter().filter(|call| call.operand(3) == Value::u32(LANES - 1)) {
        let builder = &Builder::before(call);
        let source_of = |lane| Some(fold(builder, call.operand(2), lane, DEPTH)?.as_int()? as u32 % LANES);
        let Some(sources) = (0..LANES).map(source_of).collect::<Option<Vec<u32>>>() else { continue };
        let mut choices = MODES.into_iter().flat_map(|mode| (1..LANES).map(move |operand| (mode, operand)));
        let fits = |&((_, _, source), operand): &(Mode, u32)| {
            (0..).zip(&sources).all(|(lane, &found)| source(lane, operand) == found)
        };
        if let Some(((name, last, _), operand)) = choices.find(fits) {
            let arguments = [call.operand(0), call.operand(1), Value::u32(operand), Value::u32(last)];
            call.replace_with(builder.intrinsic(&format!("llvm.nvvm.shfl.sync.{name}.i32"), &[], &arguments));
        }
    }
}

/// The constant that a value has in one lane. A builder makes no instruction from constants.
fn fold(builder: &Builder, value: Value, lane: u32, depth: u32) -> Option<Value> {
    use Opcode::*;
    if value.as_int().is_some() {
        return Some(value);
    } else if value.calls("llvm.nvvm.read.ptx.sreg.laneid") {
        return Some(Value::u32(lane));
    }
    let operand = |index| fold(builder, value.operand(index), lane, depth.checked_sub(1)?);
    let folded = match value.opcode().filter(|_| value.is_instruction())? {
        opcode @ (LLVMAdd | LLVMSub | LLVMAnd | LLVMOr | LLVMXor) => {
            builder.binary(opcode, operand(0)?, operand(1)?)
        }
        opcode @ (LLVMZExt | LLVMSExt | LLVMTrunc) => builder.cast(opcode, operand(0)?, value.ty()),
        LLVMICmp => builder.compare(value.int_test(), operand(0)?, operand(1)?),
        LLVMSelect => operand(if operand(0)?.is_zero() { 2 } else { 1 })?,
        _ => return None,
    };
    folded.as_int().and(Some(folded))
}
