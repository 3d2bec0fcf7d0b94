//! `wgmma`, with its fence and its commit groups.

use atomscope_image::abi::CopyStep;
use atomscope_image::matrix::Element;
use atomscope_image::warpgroup::{FIRST_OF_A, FIRST_OF_B, Flag, Form, VERSION};

use super::matrix::{registers, whole_name};
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown, packed};
use crate::ir::{IntTest, Value};
use crate::matrix::warpgroup;

const WORD: PtxType = PtxType::bits(32);

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    (step.target.spec().takes_inline_ptx && step.target.version() == VERSION).then_some(()).ok_or(Unknown)?;
    let Some(name) = step.take_any(&["fence", "commit_group", "wait_group"]) else {
        return multiply(step, operands);
    };
    (step.take("sync") && step.take("aligned")).then_some(()).ok_or(Unknown)?;
    match (name, operands) {
        // It orders accesses to registers, and on the CPU a product is over when its instruction is.
        ("fence", []) => {}
        ("commit_group", []) => step.copy_step(CopyStep::CommitProducts, Value::u64(0)),
        ("wait_group", [left]) => step.copy_step(CopyStep::AwaitOlderProducts, step.word(left)?),
        _ => return Err(Unknown),
    }
    Ok(())
}

fn multiply(step: &Step, operands: &[Operand]) -> Result {
    let (builder, form) = (step.builder, Form::named(&whole_name(step)).ok_or(Unknown)?);
    let [d, a, b, accumulates, settings @ ..] = operands else { return Err(Unknown) };
    let (d, holds_a) = (registers(Some(d), form.sum_registers())?, matches!(a, Operand::Vector(_)));
    let words = |all: &[Operand]| all.iter().map(|each| step.read(each, WORD)).collect::<Result<Vec<_>>>();
    let descriptor = |operand| Ok(packed::split(builder, step.read(operand, PtxType::bits(64))?, 2));
    let mut a = if holds_a { words(registers(Some(a), FIRST_OF_B - FIRST_OF_A)?)? } else { descriptor(a)? };
    a.resize(FIRST_OF_B - FIRST_OF_A, Value::u32(0));

    let named: &[Flag] = match (form.a, holds_a) {
        (Element::S8 | Element::U8, _) => &[],
        (Element::F16 | Element::Bf16, true) => &[Flag::NegatesA, Flag::NegatesB, Flag::TransposesB],
        (Element::F16 | Element::Bf16, false) => {
            &[Flag::NegatesA, Flag::NegatesB, Flag::TransposesA, Flag::TransposesB]
        }
        _ => &[Flag::NegatesA, Flag::NegatesB],
    };
    (named.len() == settings.len()).then_some(()).ok_or(Unknown)?;
    let bit = |flag: Flag, holds| builder.shl(builder.resize(holds, 32), Value::u32(flag as u32));
    let accumulates = step.read(accumulates, PtxType::PREDICATE)?;
    let mut flags = builder.or(bit(Flag::HoldsA, Value::bool(holds_a)), bit(Flag::Accumulates, accumulates));
    for (&flag, setting) in named.iter().zip(words(settings)?) {
        // A scale is 1 or -1, and a transpose 0 or 1.
        let is_scale = matches!(flag, Flag::NegatesA | Flag::NegatesB);
        let test = if is_scale { IntTest::LLVMIntSLT } else { IntTest::LLVMIntNE };
        flags = builder.or(flags, bit(flag, builder.compare(test, setting, Value::u32(0))));
    }

    let results = warpgroup::emit(builder, form, &[words(d)?, a, descriptor(b)?, vec![flags]].concat());
    d.iter().zip(results).try_for_each(|(register, value)| step.write(register, WORD, value))
}
