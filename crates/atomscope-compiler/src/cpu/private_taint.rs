//! Keeps a [`super::taint`] for each byte of the private arrays whose every access is in plain sight.

use std::collections::HashMap;

use crate::analysis::pointers::{object_size, origins};
use crate::form::Marker;
use crate::ir::{Builder, Opcode, Type, Value};

/// Taints take four times their array's size in every work-item.
const LARGEST_ARRAY: u64 = 1024;

/// Fills the taints of bytes that nothing has written. No site has so high a number.
const UNWRITTEN_BYTE: u8 = 0x7f;
const UNWRITTEN: u32 = u32::from_ne_bytes([UNWRITTEN_BYTE; 4]);

/// From each array to its taints.
pub struct PrivateTaints(HashMap<Value, Value>);

/// Whether the pointer is only offset and accessed. If so, `starts` takes the points where its life begins.
fn never_escapes(pointer: Value, starts: &mut Vec<Value>) -> bool {
    pointer.users().into_iter().all(|user| match user.opcode() {
        Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) => never_escapes(user, starts),
        Some(Opcode::LLVMLoad) => true,
        Some(Opcode::LLVMStore) => user.operand(0) != pointer,
        _ if matches!(Marker::of(user), Some(Marker::Opaque(_))) => never_escapes(user, starts),
        _ if user.calls("llvm.lifetime.start") => {
            starts.push(user);
            true
        }
        _ => user.calls("llvm.lifetime.end") || user.calls("llvm.mem"),
    })
}

fn fill(builder: &Builder, taints: Value, byte: u8, count: Value) {
    let arguments =
        [taints, Type::int(8).constant(byte.into()), builder.mul(count, Value::u64(4)), Value::bool(false)];
    builder.intrinsic("llvm.memset", &[Type::pointer(), Type::int(64)], &arguments);
}

impl PrivateTaints {
    pub fn new(function: Value) -> Self {
        let track = |array: Value| {
            let size = object_size(function.module(), array).filter(|&size| size <= LARGEST_ARRAY)?;
            let mut starts = vec![array];
            never_escapes(array, &mut starts).then(|| {
                let taints = Builder::before(array).slot(Type::int(32).array(size));
                for start in starts {
                    fill(&Builder::before(start), taints, UNWRITTEN_BYTE, Value::u64(size));
                }
                (array, taints)
            })
        };
        let slots = function.instructions().into_iter().filter(|each| each.is_op(Opcode::LLVMAlloca));
        Self(slots.filter_map(track).collect())
    }

    fn array_of(&self, pointer: Value) -> Option<(Value, Value)> {
        let &[array] = origins(pointer).as_slice() else { return None };
        Some((array, *self.0.get(&array)?))
    }

    pub fn covers(&self, pointer: Value) -> bool {
        self.array_of(pointer).is_some()
    }

    /// The pointer must be inside its array.
    fn taints_at(&self, builder: &Builder, pointer: Value) -> Option<Value> {
        let (array, taints) = self.array_of(pointer)?;
        Some(builder.index(
            Type::int(32),
            taints,
            &[builder.sub(builder.address(pointer), builder.address(array))],
        ))
    }

    /// The taint of a load, which is clear if either end is. Unwritten bytes give `own`.
    pub fn read(&self, builder: &Builder, pointer: Value, bytes: u64, own: Value) -> Value {
        let Some(taints) = self.taints_at(builder, pointer) else { return Value::u32(0) };
        let [first, last] =
            [0, bytes as usize - 1].map(|byte| builder.load(Type::int(32), builder.offset(taints, 4 * byte)));
        let taint = builder.select(builder.nonzero(last), first, last);
        builder.select(builder.equal(taint, Value::u32(UNWRITTEN)), own, taint)
    }

    pub fn write(&self, builder: &Builder, pointer: Value, bytes: u64, taint: Value) {
        let Some(taints) = self.taints_at(builder, pointer) else { return };
        for byte in 0..bytes as usize {
            builder.store(taint, builder.offset(taints, 4 * byte));
        }
    }

    /// For a `memset`, or a copy, whose source is not followed.
    pub fn clear(&self, builder: &Builder, pointer: Value, bytes: Value) {
        if let Some(taints) = self.taints_at(builder, pointer) {
            fill(builder, taints, 0, bytes);
        }
    }
}
