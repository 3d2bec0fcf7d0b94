//! Has short math functions inlined into a sweep, since a call keeps a loop from being vectorised. LLVM by itself
//! inlines such a function only if the whole file calls it once.

use std::collections::HashMap;

use crate::analysis::loops::Loops;
use crate::ir::Value;
use crate::normalise::is_library;

/// In instructions, with those of what it calls.
const LONGEST_FUNCTION: usize = 160;
/// The most that a kernel may grow. One that would grow more keeps all its calls.
const BUDGET: usize = 1200;

pub fn inline_calls(kernel: Value) {
    let mut sizes = HashMap::new();
    let sized = library_calls(kernel).filter_map(|(call, callee)| {
        Some((
            call,
            callee,
            (*sizes.entry(callee).or_insert_with(|| inlined_size(callee, LONGEST_FUNCTION)))?,
        ))
    });
    let sized: Vec<(Value, Value, usize)> = sized.collect();
    if sized.iter().map(|&(_, _, size)| size).sum::<usize>() <= BUDGET {
        sized.into_iter().for_each(|(call, callee, _)| inline(call, callee));
    }
}

fn inline(call: Value, callee: Value) {
    call.add_attribute("alwaysinline");
    library_calls(callee).for_each(|(call, callee)| inline(call, callee));
}

fn library_calls(function: Value) -> impl Iterator<Item = (Value, Value)> {
    let callee = |call: Value| {
        Some((call, call.callee().filter(|&callee| callee.is_function() && is_library(callee))?))
    };
    function.instructions().into_iter().filter_map(callee)
}

/// `None` if it is over the limit, or has a loop.
fn inlined_size(function: Value, limit: usize) -> Option<usize> {
    let own = function.instructions().len();
    let fits = own <= limit && Loops::new(function).loops.is_empty();
    library_calls(function)
        .fold(fits.then_some(own), |size, (_, callee)| Some(size? + inlined_size(callee, limit - size?)?))
}
