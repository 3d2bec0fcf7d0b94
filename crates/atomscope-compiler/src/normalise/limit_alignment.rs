//! Makes the alignment that an access promises one that holds, where a GPU would let the program get away with less.

use crate::analysis::pointers::{accessed_ranges, origins};
use crate::ir::{Module, Opcode, Value};

const WIDEST_ACCESS_BYTES: u32 = 16;

pub fn run(module: Module) {
    for access in module.defined_functions().into_iter().flat_map(Value::instructions) {
        for (operand, _) in accessed_ranges(module, access) {
            // Libraries such as CUB put `__align__(32)` types in storage that is aligned to 16, which a CPU's wider
            // moves would fault on.
            if access.access_alignment(operand) > WIDEST_ACCESS_BYTES {
                access.set_access_alignment(operand, WIDEST_ACCESS_BYTES);
            }
            // Programs cast arrays to wider types without asking for their alignment.
            let promised = access.access_alignment(operand);
            for object in origins(access.operand(operand)) {
                let is_ours = object.is_variable() || object.is_op(Opcode::LLVMAlloca);
                if is_ours && (1..promised).contains(&object.alignment()) {
                    object.aligned(promised);
                }
            }
        }
    }
}
