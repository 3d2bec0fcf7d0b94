//! Reads the markers of `mma.h`.

use atomscope_atomics::Target;
use atomscope_image::matrix::{Element, Fragment, Instruction, Product, Role, Shape, Unit};

use crate::ir::{Builder, Module, Value};

/// Runs after inlining, when the fragments' descriptions are constants.
pub fn read_markers(module: Module, target: Target) {
    for call in module.calls_of("__atomscope_matrix_move") {
        let &[stores, described, registers, pointer, stride] = &call.arguments()[..] else { continue };
        let stores = !stores.is_zero();
        let instruction = fragment(described).map(|fragment| Instruction::Whole { stores, fragment });
        let name = if stores { "store_matrix_sync" } else { "load_matrix_sync" };
        replace(call, target, name, instruction, &[pointer, stride], &[registers]);
    }
    for call in module.calls_of("__atomscope_matrix_multiply") {
        let &[saturates, d, a, b, c, ref operands @ ..] = &call.arguments()[..] else { continue };
        let product = || {
            let (d, a, b, c) = (fragment(d)?, fragment(a)?, fragment(b)?, fragment(c)?);
            Some(Instruction::Multiply(Product {
                unit: Unit::Wmma,
                d,
                a,
                b,
                c,
                saturates: !saturates.is_zero(),
            }))
        };
        replace(call, target, "mma_sync", product(), &[], operands);
    }
}

/// A byte each for the shape's three numbers, the role, the element and the layout.
fn fragment(described: Value) -> Option<Fragment> {
    let [m, n, k, role, element, layout, ..] = described.as_int()?.to_le_bytes().map(usize::from);
    Some(Fragment {
        shape: Shape { m, n, k },
        role: *[Role::A, Role::B, Role::Sum].get(role)?,
        element: *Element::ALL.get(element)?,
        is_column_major: layout != 0,
    })
}

/// The marker's operands and its result are vectors of eight registers, of which a fragment may use fewer.
fn replace(
    call: Value,
    target: Target,
    name: &str,
    instruction: Option<Instruction>,
    place: &[Value],
    operands: &[Value],
) {
    let builder = &Builder::before(call);
    let Some(instruction) = instruction.filter(|each| Instruction::all().contains(each)) else {
        super::refuse(builder, &format!("`{name}` with this shape and type"));
        return call.replace_with(call.ty().zero());
    };
    let mut arguments = place.to_vec();
    for (&operand, count) in operands.iter().zip(instruction.registers().1) {
        arguments.extend((0..count as u32).map(|index| builder.extract_element(operand, index)));
    }
    let results = (0..).zip(super::emit(builder, target, instruction, &arguments));
    call.replace_with(
        results.fold(call.ty().zero(), |all, (index, each)| builder.insert_element(all, index, each)),
    );
}
