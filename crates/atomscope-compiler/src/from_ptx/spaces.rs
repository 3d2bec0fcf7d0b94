//! `isspacep`, and the instructions that only advise a cache.

use atomscope_atomics::Space;

use super::cluster::require_clusters;
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown};
use crate::ir::{Type, Value};

/// The policy that treats lines as usual. It must be a real one, for assembly that reaches a GPU as it was written.
const NORMAL_POLICY: u64 = 1 << 60;

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    match (step.name, operands) {
        ("isspacep", [to, address]) => step.write(to, PtxType::PREDICATE, lies_in_space(step, address)?),
        ("createpolicy", [to, ..]) => {
            skip_hints(step);
            step.write(to, step.take_type()?, Value::u64(NORMAL_POLICY))
        }
        ("applypriority", [_, _]) => {
            skip_hints(step);
            Ok(())
        }
        _ => Err(Unknown),
    }
}

fn skip_hints(step: &Step) {
    let is_hint =
        |word: &str| word.starts_with("L2") || matches!(word, "global" | "fractional" | "range" | "cvt");
    while step.take_with(|word| is_hint(word).then_some(())).is_some() {}
}

fn lies_in_space(step: &Step, address: &Operand) -> Result<Value> {
    let (builder, Operand::Name(name)) = (step.builder, address) else { return Err(Unknown) };
    let pointer = builder.generic(step.content(name)?);
    let ask = |marker| builder.nonzero(step.marker(Type::int(32), marker, &[pointer]));
    let is = |space: Space| {
        builder.equal(
            step.marker(Type::int(32), "space_of", &[builder.address(pointer)]),
            Value::u32(space as u32),
        )
    };
    if step.take("shared::cluster") {
        require_clusters(step);
        return Ok(builder.or(is(Space::Shared), is(Space::Generic)));
    }
    Ok(
        match step.take_any(&["global", "const", "local", "param", "shared", "shared::cta"]).ok_or(Unknown)? {
            "global" => builder.and(is(Space::Global), builder.not(ask("is_constant"))),
            "const" => ask("is_constant"),
            "local" => builder.and(is(Space::Private), builder.not(ask("is_grid_constant"))),
            "param" => ask("is_grid_constant"),
            _ => is(Space::Shared),
        },
    )
}
