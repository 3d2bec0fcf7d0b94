//! Makes `vector.x = value` write one element. Clang loads the whole vector and stores it back, which
//! would lose, and appear to race with, another work-item's write to `vector.y`.

use crate::ir::{Builder, Module, Opcode, Value};

pub fn run(module: Module) {
    for store in module.defined_functions().into_iter().flat_map(Value::instructions) {
        if store.is_op(Opcode::LLVMStore) && is_element_assignment(store) {
            let (insertion, pointer) = (store.operand(0), store.operand(1));
            let (element, index) = (insertion.operand(1), insertion.operand(2));
            let builder = Builder::before(store);
            let alignment = store.alignment().min(module.alignment_of(element.ty()));
            builder.store(element, builder.index(element.ty(), pointer, &[index])).aligned(alignment);
            store.erase();
        }
    }
}

fn is_element_assignment(store: Value) -> bool {
    let insertion = store.operand(0);
    insertion.is_instruction() && insertion.is_op(Opcode::LLVMInsertElement) && !store.is_volatile() && {
        let load = insertion.operand(0);
        load.is_op(Opcode::LLVMLoad)
            && load.operand(0) == store.operand(1)
            && load.next_instruction() == Some(insertion)
            && insertion.next_instruction() == Some(store)
            && insertion.operand(1).ty().int_bits() != Some(1)
    }
}
