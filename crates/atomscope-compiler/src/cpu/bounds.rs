//! Bounds checks in the code itself, for pointers whose variable is known. They catch an index that
//! lands in a neighbour, which its address alone would not show.

use std::mem::offset_of;

use atomscope_image::abi::CheckHooks;
use atomscope_image::{Object, Site};

use super::context::call_check_hook;
use crate::analysis::pointers::{constant_offset, fits, member_array, object_size, origins, space_of};
use crate::ir::{Builder, IntTest, Module, Type, Value};
use crate::names;

/// An access that may fall outside its variable.
#[derive(Clone, Copy)]
pub struct Bounds {
    object: Value,
    /// The object itself, or a member array of it.
    start: Value,
    size: u64,
    pointer: Value,
    bytes: Value,
}

impl Bounds {
    /// `None` if the variable is unknown, or the access surely inside it.
    pub fn of(module: Module, pointer: Value, bytes: Value) -> Option<Self> {
        let &[object] = origins(pointer).as_slice() else { return None };
        let size = object_size(module, object)?;
        let (base, offset) = constant_offset(module, pointer);
        let surely_fits = base == object && bytes.as_int().is_some_and(|bytes| fits(offset, bytes, size));
        (!surely_fits).then_some(Self { object, start: object, size, pointer, bytes })
    }

    /// The bounds of a structure's member array, if the pointer subscripts one.
    pub fn of_member(module: Module, pointer: Value, bytes: Value) -> Option<Self> {
        member_array(module, pointer).map(|(object, start, size)| Self {
            object,
            start,
            size,
            pointer,
            bytes,
        })
    }

    pub fn describe_at(self, module: Module, site: &mut Site) {
        let name = self.object.name();
        let name = if self.object.is_variable() { names::variable(&name) } else { names::local(&name) };
        let is_member = object_size(module, self.object) != Some(self.size);
        let name = if is_member { format!("{name}.{}", self.member_name()) } else { name };
        site.object = Some(Object { name, space: space_of(self.object), bytes: self.size });
    }

    /// Clang names a member's address after it, unless that is a constant or the structure's own.
    fn member_name(self) -> String {
        let name = self.start.name();
        if self.start == self.object || name.is_empty() { "(an array)".into() } else { names::local(&name) }
    }
}

/// An access's site, and its bounds if they need checking.
#[derive(Clone, Copy)]
pub struct Guard {
    pub site: u32,
    pub bounds: Option<Bounds>,
}

impl Guard {
    /// Runs `access` if it is inside the bounds; otherwise reports it and gives `skipped`.
    pub fn value(self, builder: &Builder, skipped: Value, access: impl FnOnce(&Builder) -> Value) -> Value {
        let Some(Bounds { start, size, pointer, bytes, .. }) = self.bounds else { return access(builder) };
        let offset = builder.freeze(builder.sub(builder.address(pointer), builder.address(start)));
        let at_most = |left, right| builder.compare(IntTest::LLVMIntULE, left, right);
        let size = Value::u64(size);
        let inside = builder.and(at_most(bytes, size), at_most(offset, builder.sub(size, bytes)));
        builder.choose(builder.or(inside, builder.equal(bytes, Value::u64(0))), access, |builder| {
            call_check_hook(
                builder,
                offset_of!(CheckHooks, out_of_object),
                Type::void(),
                self.site,
                &[offset, bytes],
            );
            skipped
        })
    }

    /// The same, for an access with no result.
    pub fn run(self, builder: &Builder, access: impl FnOnce(&Builder)) {
        self.value(builder, Value::bool(false), |builder| {
            access(builder);
            Value::bool(false)
        });
    }
}
