//! The rows of the tables, and a way to hand them to a tool.

use std::io::{Seek, Write};
use std::process::{Command, Output};

use atomscope_atomics::lowering::{Fence, Occurrence, Primitive};
use atomscope_atomics::{Flavor, Op, Operation, Order, Scope, Space, Spaces, Target, Type, Vendor};

pub const SPACES: [Space; 3] = [Space::Global, Space::Shared, Space::Generic];

pub fn chips(vendor: Vendor) -> impl Iterator<Item = Target> {
    Target::ALL.iter().copied().filter(move |target| target.vendor() == Some(vendor))
}

/// Every operation on every type that it has a meaning for.
pub fn operations() -> impl Iterator<Item = Operation> {
    let on_each_type =
        |&op: &Op| Type::ALL.iter().map(move |&ty| Operation { op, ty, flavor: Flavor::Plain });
    Op::ALL.iter().flat_map(on_each_type).filter(|operation| operation.op.applies_to(operation.ty))
}

pub fn fences(spaces: Spaces) -> impl Iterator<Item = Occurrence> {
    Order::ALL.iter().flat_map(move |&order| {
        let fence = move |&scope: &Scope| Fence { order: Some(order), scope: Some(scope), spaces };
        Scope::ALL.iter().map(fence).map(Primitive::Fence).map(Occurrence::new)
    })
}

/// Runs a tool with this standard input.
pub fn feed(command: &mut Command, input: &str) -> Output {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input.as_bytes()).unwrap();
    file.rewind().unwrap();
    command.stdin(file).output().unwrap_or_else(|error| panic!("{command:?}: {error}"))
}

/// Shows the first few, and fails if there is any.
#[track_caller]
pub fn assert_none(disagreements: &[String]) {
    let shown = &disagreements[..disagreements.len().min(30)];
    assert!(shown.is_empty(), "{} rows disagree:\n{}", disagreements.len(), shown.join("\n"));
}
