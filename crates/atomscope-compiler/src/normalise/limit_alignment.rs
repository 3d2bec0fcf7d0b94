//! Lets no access promise more alignment than a GPU's widest one needs. Libraries such as CUB put
//! `__align__(32)` types in storage that is aligned to 16, which a CPU's wider moves would fault on.

use crate::analysis::pointers::accessed_ranges;
use crate::ir::{Module, Value};

const WIDEST_ACCESS_BYTES: u32 = 16;

pub fn run(module: Module) {
    for access in module.defined_functions().into_iter().flat_map(Value::instructions) {
        for (operand, _) in accessed_ranges(module, access) {
            if access.callee().is_none() {
                access.aligned(access.alignment().min(WIDEST_ACCESS_BYTES));
            } else if access.argument_alignment(operand) > WIDEST_ACCESS_BYTES {
                access.set_argument_alignment(operand, WIDEST_ACCESS_BYTES);
            }
        }
    }
}
