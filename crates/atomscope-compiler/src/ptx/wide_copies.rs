//! Copies small aligned structures, such as `float4`, 16 bytes at a time. LLVM's own lowering stops at 8.

use crate::analysis::pointers::is_copy;
use crate::ir::{Builder, Module, Type, Value};

const WIDEST_BYTES: u32 = 16;
/// From here on, LLVM makes a loop of a copy.
const LOOP_BYTES: i64 = 128;

/// After optimisation, which has by then dissolved the copies of variables that fit in registers.
pub fn run(module: Module) {
    for copy in module.defined_functions().into_iter().flat_map(Value::instructions) {
        let Some(bytes) = suitable_length(copy) else { continue };
        let builder = Builder::before(copy);
        let piece = |side, offset| builder.offset(copy.operand(side), offset);
        let offsets = || (0..bytes).step_by(WIDEST_BYTES as usize);
        let load = |offset| builder.load(Type::int(32).vector(4), piece(1, offset)).aligned(WIDEST_BYTES);
        // All the loads come first, so that they are in flight together.
        for (offset, value) in offsets().zip(offsets().map(load).collect::<Vec<_>>()) {
            builder.store(value, piece(0, offset)).aligned(WIDEST_BYTES);
        }
        copy.erase();
    }
}

fn suitable_length(copy: Value) -> Option<usize> {
    let bytes = is_copy(copy).then(|| copy.operand(2).as_int())??;
    let is_volatile = !copy.operand(3).is_zero();
    let is_aligned = [0, 1].into_iter().all(|side| copy.argument_alignment(side) >= WIDEST_BYTES);
    let is_short = (1..LOOP_BYTES).contains(&bytes) && bytes % i64::from(WIDEST_BYTES) == 0;
    (is_aligned && is_short && !is_volatile).then_some(bytes as usize)
}
