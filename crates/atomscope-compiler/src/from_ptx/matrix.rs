//! Matrix instructions, and `redux`.

use atomscope_image::matrix::Instruction;
use atomscope_image::{Reduction, WaveOp};

use super::addresses::{Window, pointer, shared_address, shared_pointer};
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown, packed};
use crate::ir::{Type, Value};
use crate::matrix;

const WORD: PtxType = PtxType::bits(32);

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    let (builder, window) = (step.builder, Window::take(step));
    // Only doubles have a rounding, and this is the one that they have by default.
    step.take("rn");
    let instruction = Instruction::named(&whole_name(step)).ok_or(Unknown)?;
    let ((results, counts), mut operands) = (instruction.registers(), operands.iter());
    let words = if instruction.has_doubles() { 2 } else { 1 };
    let ty = PtxType::bits(32 * words as u32);
    let to = if results > 0 { registers(operands.next(), results / words)? } else { &[] };

    let mut arguments = Vec::new();
    if let Some(tile) = instruction.tile() {
        let mut address = pointer(step, operands.next().ok_or(Unknown)?, window)?;
        if tile.strided.is_none() && window == Window::Generic {
            // These reach only shared memory, whatever the address is.
            address = shared_pointer(step, shared_address(builder, address, Window::Shared), Window::Shared);
        }
        arguments.push(address);
    }
    for count in counts {
        for register in registers(operands.next(), count / words)? {
            arguments.extend(packed::split(builder, step.read(register, ty)?, words as u32));
        }
    }
    if let Some((tile, (element, per_line))) = instruction.tile().and_then(|tile| Some((tile, tile.strided?)))
    {
        let packed = Value::u32((per_line * tile.piece_bytes / element.bytes()) as u32);
        arguments.insert(1, operands.next().map_or(Ok(packed), |stride| step.read(stride, WORD))?);
    }
    if operands.next().is_some() || window == Window::Cluster {
        return Err(Unknown);
    }
    let results = matrix::emit(builder, step.target, instruction, &arguments);
    to.iter()
        .zip(results.chunks(words))
        .try_for_each(|(register, parts)| step.write(register, ty, packed::join(builder, parts)))
}

/// Takes all the modifiers that are left.
pub fn whole_name(step: &Step) -> String {
    let modifiers = std::iter::from_fn(|| step.take_with(Some));
    std::iter::once(step.name).chain(modifiers).collect::<Vec<_>>().join(".")
}

/// A single one needs no braces.
pub fn registers(operand: Option<&Operand>, count: usize) -> Result<&[Operand]> {
    let all = match operand.ok_or(Unknown)? {
        Operand::Vector(all) => all,
        single => std::slice::from_ref(single),
    };
    (all.len() == count).then_some(all).ok_or(Unknown)
}

pub fn reduce(step: &Step, operands: &[Operand]) -> Result {
    let (builder, [to, value, mask], true) = (step.builder, operands, step.take("sync")) else {
        return Err(Unknown);
    };
    let operation = step.take_any(&["add", "min", "max", "and", "or", "xor"]).ok_or(Unknown)?;
    let name = match (operation, step.take_any(&["s32", "u32", "b32"]).ok_or(Unknown)?) {
        // A sum has the same bits with and without a sign.
        ("add", "u32") => "add.s32".into(),
        (_, ty) => format!("{operation}.{ty}"),
    };
    let reduction = Reduction::ALL.into_iter().find(|each| each.name() == name).ok_or(Unknown)?;
    matrix::require(builder, step.target, "redux.sync", Reduction::SINCE);
    let [mask, value] =
        [step.read(mask, WORD)?, step.read(value, WORD)?].map(|word| builder.resize(word, 64));
    let arguments =
        [Value::u32(WaveOp::Reduce as u32), Value::u32(1), mask, value, Value::u32(reduction as u32)];
    step.write(to, WORD, builder.resize(step.marker(Type::int(64), "wave", &arguments), 32))
}
