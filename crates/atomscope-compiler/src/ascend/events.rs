//! A core's [events](atomscope_image::ascend::Event) in the IR.
//!
//! The headers' marker for an event is `__atomscope_event_NAME`, and has a C type for each field. In an
//! image it has become `atomscope.event.NAME`, which takes a 32-bit site and then each field in 64 bits,
//! and returns the hook's 64 bits. That form is a stable format.

use atomscope_image::ascend::{EncodedEvent, EventKind};

use crate::ir::{Builder, Type, Value};

/// How the name of an event's call starts in an image.
pub const EVENT: &str = "atomscope.event.";
const MARKER: &str = "__atomscope_event_";

fn called_with_prefix(call: Value, prefix: &str) -> Option<EventKind> {
    let callee = call.callee_name()?;
    let name = callee.strip_prefix(prefix)?;
    EventKind::ALL.iter().copied().find(|kind| kind.name() == name)
}

/// The event, if the instruction calls one of the headers' markers.
pub fn of_marker(instruction: Value) -> Option<EventKind> {
    called_with_prefix(instruction, MARKER)
}

/// Emits an event. Its fields are integers or pointers, each with its name, in the event's own order.
pub fn emit(builder: &Builder, kind: EventKind, site: u32, fields: &[(&str, Value)]) -> Value {
    assert!(fields.iter().map(|(name, _)| name).eq(kind.fields()), "{kind:?} takes {:?}", kind.fields());
    let widen = |&(_, value): &(&str, Value)| match value.ty().is_pointer() {
        true => builder.address(value),
        false => builder.resize(value, 64),
    };
    let arguments: Vec<Value> = [Value::u32(site)].into_iter().chain(fields.iter().map(widen)).collect();
    builder.call_named(Type::int(64), &format!("{EVENT}{}", kind.name()), &arguments)
}

/// Replaces a call with an event, whose fields are the first of `values`.
pub fn replace_call(call: Value, kind: EventKind, site: u32, values: &[Value]) {
    let builder = Builder::before(call);
    let fields: Vec<(&str, Value)> = kind.fields().iter().copied().zip(values.iter().copied()).collect();
    let result = emit(&builder, kind, site, &fields);
    call.replace_with(builder.resize(result, call.ty().int_bits().unwrap_or(64)));
}

/// An event's call in an image.
#[derive(Clone, Copy)]
pub struct EventCall {
    pub call: Value,
    pub kind: EventKind,
    pub site: u32,
}

impl EventCall {
    pub fn of(call: Value) -> Option<Self> {
        let kind = called_with_prefix(call, EVENT)?;
        Some(Self { call, kind, site: call.operand(0).as_int()? as u32 })
    }

    /// Its 64 bits for one of [`EventKind::fields`].
    pub fn field(self, name: &str) -> Value {
        let index = self.kind.fields().iter().position(|&each| each == name);
        self.call.operand(1 + index.expect("the event has the field") as u32)
    }

    /// A type with the size and alignment of an [`EncodedEvent`].
    pub fn encoded_type() -> Type {
        Type::int(64).array((size_of::<EncodedEvent>() / size_of::<u64>()) as u64)
    }

    /// Writes the event as an [`EncodedEvent`] at this address.
    pub fn encode(self, builder: &Builder, encoded: Value) {
        builder.store(Value::u64(self.kind as u64), builder.offset(encoded, EncodedEvent::KIND_OFFSET));
        let fields = self.call.arguments().into_iter().skip(1).chain(std::iter::repeat(Value::u64(0)));
        for (field, offset) in fields.zip(EncodedEvent::field_offsets()) {
            builder.store(field, builder.offset(encoded, offset));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_declares_each_event_with_its_fields_in_order() {
        let header = include_str!("../../include/atomscope/ascend/events.h");
        let declared: Vec<Vec<&str>> = (header.split(MARKER).skip(1))
            .map(|rest| {
                let parts = rest.split(')').next().unwrap().split(',');
                parts.map(|part| part.rsplit([' ', '*']).next().unwrap()).collect()
            })
            .collect();
        // The compiler alone makes these, from other markers.
        let has_marker =
            |kind: &&EventKind| !matches!(kind, EventKind::Copy | EventKind::Atomic | EventKind::Setter);
        let expected: Vec<Vec<&str>> = EventKind::ALL
            .iter()
            .filter(has_marker)
            .map(|kind| [&[kind.name()], kind.fields()].concat())
            .collect();
        assert_eq!(declared, expected);
    }
}
