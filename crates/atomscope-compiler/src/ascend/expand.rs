//! Replaces a marker with code that may branch and loop.

use super::regions::walk;
use crate::ir::{Builder, Value};

/// Erases a call that has no value, and has `build` put code in its place. All of that code gets the call's
/// source location, from which later passes take the lines of sites and refusals.
pub fn expand(call: Value, build: impl FnOnce(&Builder)) {
    let builder = Builder::before(call);
    // This does nothing but mark where the new code starts.
    let start = builder.freeze(Value::bool(false));
    build(&builder);
    for instruction in walk(start, |each| each == call).0 {
        instruction.copy_location_from(call);
    }
    start.erase();
    call.erase();
}
