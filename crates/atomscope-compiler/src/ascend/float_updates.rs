//! On the CPU the runtime makes a core's atomics and atomic copies. `--deterministic` needs those on floats back in the
//! code, as ordinary atomics.

use atomscope_atomics::{Atomic, Flavor, Order, Scope};
use atomscope_image::ascend::{EventKind, Mode};
use atomscope_image::{Site, SiteKind};

use super::atomics::relaxed;
use super::events::EventCall;
use crate::form::{AtomicCall, Marker};
use crate::ir::{Builder, Type, Value};
use crate::sites::Sites;

fn atomic_at(site: &Site) -> Option<Atomic> {
    if let SiteKind::Atomic(atomic) = site.kind { Some(atomic) } else { None }
}

/// The float modes that a copy may have: any operation that the file sets, with any type that it sets.
fn float_modes(copy: EventCall, sites: &[Site]) -> Vec<Mode> {
    let set =
        || sites.iter().filter_map(atomic_at).map(|it| it.operation).filter(|it| it.flavor == Flavor::Dma);
    let mut modes: Vec<Mode> =
        set().flat_map(|one| set().map(move |other| Mode { op: one.op, ty: other.ty })).collect();
    let word = copy.field("mode").as_int();
    modes.retain(|mode| mode.ty.is_float() && word.is_none_or(|word| word as u64 == mode.word()));
    modes.sort();
    modes.dedup();
    modes
}

/// Whether the instruction has the runtime update floats.
pub fn may_update_floats(instruction: Value, sites: &[Site]) -> bool {
    EventCall::of(instruction).is_some_and(|event| match event.kind {
        EventKind::Copy => !float_modes(event, sites).is_empty(),
        EventKind::Atomic => atomic_at(&sites[event.site as usize])
            .is_some_and(|Atomic { operation, .. }| operation.ty.is_float() || operation.op.moves_bits()),
        _ => false,
    })
}

/// Exchanges come back too, as they may be part of a loop on a float.
pub fn spell_out_float_updates(function: Value, sites: &mut Sites) {
    let mut updates = function.instructions();
    updates.retain(|&each| may_update_floats(each, &sites.sites));
    for event in updates.into_iter().filter_map(EventCall::of) {
        let builder = &Builder::before(event.call);
        if event.kind == EventKind::Copy {
            float_modes(event, &sites.sites).into_iter().for_each(|mode| spell_out_copy(event, mode, sites));
        } else if let Some(atomic) = atomic_at(&sites.sites[event.site as usize]) {
            let cell = builder.reinterpret(event.field("cell"), Type::pointer());
            let [operand, expected] = ["operand", "expected"]
                .map(|name| builder.resize(event.field(name), atomic.operation.ty.bits()));
            let result = emit(builder, event.site, cell, operand, expected).located_at(event.call);
            event.call.replace_with(builder.resize(builder.extract(result, 0), 64));
        }
    }
}

/// Makes the copy element by element if it has this mode.
fn spell_out_copy(copy: EventCall, mode: Mode, sites: &mut Sites) {
    let (builder, site) =
        (&Builder::before(copy.call), sites.add_like(copy.site, SiteKind::Atomic(relaxed(mode))));
    let by_elements = |builder: &Builder| {
        builder.loop_from(Value::u64(0), |builder, elements, offset| {
            elements.break_unless(builder.below(offset, copy.field("bytes")));
            let [to, from] = ["to", "from"]
                .map(|name| builder.reinterpret(builder.add(copy.field(name), offset), Type::pointer()));
            let operand = builder.load(Type::int(mode.ty.bits()), from);
            emit(builder, site, to, operand, operand).located_at(copy.call);
            builder.add(offset, Value::u64(mode.ty.bytes().into()))
        });
    };
    // The branch goes after the call, which then moves into one of its sides.
    let has_mode = builder.equal(copy.field("mode"), Value::u64(mode.word()));
    Builder::after(copy.call)
        .if_else(has_mode, by_elements, |builder| copy.call.move_before(builder.block().terminator()));
}

/// A back end takes the order and the scope from the site.
fn emit(builder: &Builder, site: u32, cell: Value, operand: Value, expected: Value) -> Value {
    let (order, scope) = (Value::u32(Order::Relaxed.number()), Value::u32(Scope::Device.number()));
    let call = AtomicCall { call: cell, site, cell, operand, expected, order, failure_order: order, scope };
    Marker::Atomic(call).emit(builder)
}
