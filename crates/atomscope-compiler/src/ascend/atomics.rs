//! Atomic copies on a GPU, and what keeps other atomics whole against them on the CPU.

use std::collections::BTreeSet;

use atomscope_atomics::{Atomic, Flavor, Op, Order, Scope, Space, Target};
use atomscope_image::SiteKind;
use atomscope_image::ascend::{EventKind, Mode, Switch};

use super::events::{self, EventCall};
use crate::form::{AtomicCall, Marker};
use crate::ir::{Builder, Value};
use crate::sites::Sites;

/// One element of an atomic copy on a GPU. It takes the mode's word, the mode's width in bytes if that is
/// known and otherwise 0, the cell, and a 32-bit operand.
pub const UPDATE: &str = "atomscope.dma_update";

/// The modes that a function's own setters can make. `SetAtomicType` keeps any of their operations.
pub fn modes_set_in(functions: &[Value], sites: &Sites, target: Target) -> BTreeSet<Mode> {
    let events = functions.iter().flat_map(|function| function.instructions()).filter_map(EventCall::of);
    let kinds: Vec<&SiteKind> = events.map(|event| &sites.sites[event.site as usize].kind).collect();
    let mode = |kind: &&SiteKind| match kind {
        SiteKind::Atomic(Atomic { operation, .. }) => Some(Mode { op: operation.op, ty: operation.ty }),
        _ => None,
    };
    let mut modes: BTreeSet<Mode> = kinds.iter().filter_map(mode).collect();
    if kinds.contains(&&SiteKind::DmaSwitch(Switch::Type)) {
        modes = modes
            .iter()
            .flat_map(|one| modes.iter().map(|other| Mode { op: one.op, ty: other.ty }))
            .collect();
    }
    modes.retain(|mode| target.has(&relaxed(*mode)));
    modes
}

pub fn relaxed(mode: Mode) -> Atomic {
    let (order, scope) = (Some(Order::Relaxed), Some(Scope::Device));
    Atomic { operation: mode.operation(), space: Space::Global, order, failure_order: order, scope }
}

/// Replaces a call of [`UPDATE`] with an atomic for each mode that it can have.
pub fn expand_update(call: Value, modes: &BTreeSet<Mode>, sites: &mut Sites) {
    let [word, width, cell, bits] = [0, 1, 2, 3].map(|index| call.operand(index));
    let fits = |mode: &&Mode| width.is_zero() || width.as_int() == Some(mode.ty.bytes().into());
    let modes: Vec<Mode> = modes.iter().filter(fits).copied().collect();
    for &mode in &modes {
        let site = sites.add(call, SiteKind::Atomic(relaxed(mode)));
        let update = |builder: &Builder| {
            let operand = builder.resize(bits, mode.ty.bits());
            let (order, scope) = (Value::u32(Order::Relaxed.number()), Value::u32(Scope::Device.number()));
            let atomic = AtomicCall {
                call,
                site,
                cell,
                operand,
                expected: operand,
                order,
                failure_order: order,
                scope,
            };
            Marker::Atomic(atomic).emit(builder);
        };
        let builder = Builder::before(call);
        if modes.len() == 1 {
            update(&builder);
        } else {
            builder.when(builder.equal(word, Value::u32(mode.word() as u32)), update);
        }
    }
    call.erase();
}

/// The CPU's atomic copies hold a lock and use plain vector stores, so the runtime must do the rest too.
pub fn leave_to_runtime(atomic: AtomicCall, sites: &Sites) {
    let Atomic { operation, space, .. } = atomic.described(&sites.sites);
    if operation.flavor == Flavor::Internal
        || operation.op == Op::Load
        || matches!(space, Space::Shared | Space::Private)
    {
        return;
    }
    let builder = Builder::before(atomic.call);
    let fields = [("cell", atomic.cell), ("operand", atomic.operand), ("expected", atomic.expected)];
    let old = events::emit(&builder, EventKind::Atomic, atomic.site, &fields);
    if atomic.call.is_used() {
        // Whoever uses the value may be waiting for it to change, and a sleep makes its loop give way.
        Marker::Sleep(Value::u32(0)).emit(&builder);
    }
    atomic.call.replace_with(atomic.result(&builder, builder.resize(old, operation.ty.bits())));
}
