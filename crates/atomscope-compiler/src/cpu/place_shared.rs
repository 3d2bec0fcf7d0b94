//! Replaces shared variables, which would be one for the whole process, with places in the group's memory.

use std::collections::HashMap;

use super::context;
use crate::ir::{Builder, Opcode, Value};
use crate::shared_layout::{Layout, names_shared_variable};

pub fn run(function: Value, layout: &Layout) {
    let instructions = function.instructions();
    let mut placer = Placer { builder: Builder::at_entry(function), layout, placed: HashMap::new() };
    for instruction in instructions {
        for (index, operand) in (0..).zip(instruction.operands()) {
            if names_shared_variable(operand) {
                instruction.set_operand(index, placer.place(operand));
            }
        }
    }
}

/// Rebuilds constants as instructions at the function's start.
struct Placer<'a> {
    builder: Builder,
    layout: &'a Layout,
    placed: HashMap<Value, Value>,
}

impl Placer<'_> {
    fn place(&mut self, constant: Value) -> Value {
        if let Some(&placed) = self.placed.get(&constant) {
            return placed;
        }
        if !names_shared_variable(constant) {
            return constant;
        }
        let operands: Vec<Value> =
            constant.operands().into_iter().map(|operand| self.place(operand)).collect();
        let (builder, ty) = (&self.builder, constant.ty());
        let placed = match (constant.opcode(), operands.as_slice()) {
            _ if constant.is_variable() => {
                let offset = self.layout.offset_of(constant) as usize;
                builder.reinterpret(builder.offset(context::shared_memory(builder), offset), ty)
            }
            (Some(Opcode::LLVMGetElementPtr), [base, indices @ ..]) => {
                builder.index(constant.indexed_type(), *base, indices)
            }
            (Some(opcode), &[value]) => builder.cast(opcode, value, ty),
            (Some(opcode), &[left, right]) => builder.binary(opcode, left, right),
            _ => (0..).zip(operands).fold(ty.undefined(), |whole, (index, part)| match ty.vector_length() {
                Some(_) => builder.insert_element(whole, index, part),
                None => builder.insert(whole, index, part),
            }),
        };
        self.placed.insert(constant, placed);
        placed
    }
}
