//! Which functions that were not inlined, such as recursive and virtual ones, may pass values between lanes.

use std::collections::HashSet;

use atomscope_atomics::Space;
use atomscope_image::Site;

use super::events::{Access, Events, is_volatile, lets_shared_address_escape};
use crate::ir::Value;

/// Those of a module's functions, but for its kernels, that have a volatile access to memory which lanes may share.
pub fn exchanging(functions: &[Value], only_shared: bool, sites: &[Site]) -> HashSet<Value> {
    let has = |function: Value, test: fn(Value) -> bool| function.instructions().into_iter().any(test);
    let callees: Vec<Value> =
        functions.iter().copied().filter(|&each| !each.is_kernel() && has(each, is_volatile)).collect();
    // A function that waits has little stack for recursion, so its callers' own variables should not make it wait.
    let any_pointer_counts = !callees.is_empty()
        && (!only_shared || functions.iter().any(|&each| has(each, lets_shared_address_escape)));
    let counts = |access: &Access| {
        access.is_volatile()
            && (any_pointer_counts || access.objects.iter().any(|object| object.space == Space::Shared))
    };
    callees
        .into_iter()
        .filter(|&each| Events::new(each, sites).accesses().any(|(_, access)| counts(access)))
        .collect()
}
