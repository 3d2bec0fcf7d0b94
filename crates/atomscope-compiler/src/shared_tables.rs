//! Fills a private array of pointers to shared variables where it is declared.
//!
//! Clang takes such addresses for constants, and copies `float *both[] = {a, b}` from a table in global memory. But a
//! shared variable has no address until a group runs.

use crate::analysis::calls::variables_in;
use crate::ir::{Builder, Module, Opcode, Value};
use crate::shared_layout::names_shared_variable;

pub fn make_private(module: Module) {
    for table in module.variables().into_iter().filter(|each| each.is_read_only()) {
        let Some(content) = table.initializer().filter(|&content| names_shared_variable(content)) else {
            continue;
        };
        for user in instructions_using(table) {
            // A phi's operand would have to be made in another block, and clang has none of such a table.
            if user.is_op(Opcode::LLVMPHI) {
                continue;
            }
            let builder = &Builder::before(user);
            let copy = builder.slot(content.ty()).aligned(table.alignment());
            store_parts(builder, content, copy);
            for (index, operand) in (0..).zip(user.operands()).filter(|&(_, operand)| operand.is_constant()) {
                user.set_operand(index, rebuild(builder, operand, table, copy));
            }
        }
        if instructions_using(table).is_empty() {
            table.set_initializer(content.ty().zero());
        }
    }
}

fn instructions_using(constant: Value) -> Vec<Value> {
    let users = constant.users().into_iter().filter(|user| !user.is_variable());
    users.flat_map(|user| if user.is_instruction() { vec![user] } else { instructions_using(user) }).collect()
}

fn store_parts(builder: &Builder, content: Value, place: Value) {
    let ty = content.ty();
    if !(ty.is_array() || ty.is_struct()) || !names_shared_variable(content) {
        builder.store(content, place);
        return;
    }
    for (index, part) in (0..).zip(content.operands()) {
        store_parts(builder, part, builder.index(ty, place, &[Value::u32(0), Value::u32(index)]));
    }
}

/// A constant address in the table, as one in its copy.
fn rebuild(builder: &Builder, constant: Value, table: Value, copy: Value) -> Value {
    let mut variables = Vec::new();
    variables_in(constant, &mut variables);
    match constant.opcode() {
        _ if !variables.contains(&table) => constant,
        Some(Opcode::LLVMGetElementPtr) => {
            let base = rebuild(builder, constant.operand(0), table, copy);
            builder.index(constant.indexed_type(), base, &constant.operands()[1..])
        }
        Some(_) => builder.reinterpret(rebuild(builder, constant.operand(0), table, copy), constant.ty()),
        None => builder.reinterpret(copy, constant.ty()),
    }
}
