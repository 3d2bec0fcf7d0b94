//! Bounds checks in the code itself, for pointers whose variable is known. They catch an index that
//! lands in a neighbour, which its address alone would not show.

use std::mem::offset_of;

use atomscope_image::Object;
use atomscope_image::abi::CheckHooks;

use super::bases::Based;
use super::context::call_check_hook;
use crate::analysis::members::{Subscript, subscripts};
use crate::analysis::pointers::{constant_offset, fits, member_array, object_size, origins, space_of};
use crate::ir::{Builder, IntTest, Module, Type, Value};
use crate::names;

/// An access that may fall outside its variable or its member array.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// `None` for a member of a structure that is no known variable.
    object: Option<Value>,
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
        (!surely_fits).then_some(Self { object: Some(object), start: object, size, pointer, bytes })
    }

    /// The bounds of the member arrays that the pointer subscripts, each with its description.
    pub fn of_members(module: Module, pointer: Value, bytes: Value) -> Vec<(Self, Object)> {
        if let Some((object, start, size)) = member_array(module, pointer) {
            let bounds = Self { object: Some(object), start, size, pointer, bytes };
            return Vec::from_iter(bounds.variable(module).map(|described| (bounds, described)));
        }
        let may_leave = |&Subscript { start, bytes, selected, .. }: &Subscript| {
            let (base, offset) = constant_offset(module, selected);
            let (array_base, array_offset) = constant_offset(module, start);
            array_base != base || !fits(offset.wrapping_sub(array_offset), 1, bytes)
        };
        let bounds = |Subscript { member, start, bytes: size, selected }| {
            let described = Object { name: member, space: space_of(pointer), bytes: size, is_member: true };
            (Self { object: None, start, size, pointer: selected, bytes }, described)
        };
        subscripts(module, pointer).into_iter().filter(may_leave).map(bounds).collect()
    }

    pub fn variable(self, module: Module) -> Option<Object> {
        let object = self.object?;
        let name = object.name();
        let is_named_slot = !object.is_variable() && !name.is_empty();
        let name = if is_named_slot { names::local(&name) } else { names::variable(&name) };
        let is_part = object_size(module, object) != Some(self.size);
        let name = if is_part { format!("{name}.{}", self.member_name()) } else { name };
        Some(Object { name, space: space_of(object), bytes: self.size, is_member: false })
    }

    /// Clang names a member's address after it, unless that is a constant or the structure's own.
    fn member_name(self) -> String {
        let name = self.start.name();
        if Some(self.start) == self.object || name.is_empty() {
            "(an array)".into()
        } else {
            names::local(&name)
        }
    }
}

/// An access's site, and its bounds if they need checking.
#[derive(Clone, Copy)]
pub struct Guard {
    pub site: u32,
    pub bounds: Option<Bounds>,
    /// With the access's length. Only for an access that has no `bounds`.
    pub based: Option<(Based, Value)>,
}

impl Guard {
    /// Runs `access` if it is inside the bounds; otherwise reports it and gives `skipped`.
    pub fn value(self, builder: &Builder, skipped: Value, access: impl FnOnce(&Builder) -> Value) -> Value {
        if let Some((based, bytes)) = self.based {
            return builder.choose(based.is_allowed(builder, self.site, bytes), access, |_| skipped);
        }
        let Some(Bounds { object, start, size, pointer, bytes }) = self.bounds else {
            return access(builder);
        };
        let offset = builder.freeze(builder.sub(builder.address(pointer), builder.address(start)));
        let at_most = |left, right| builder.compare(IntTest::LLVMIntULE, left, right);
        let size = Value::u64(size);
        let inside = match object {
            Some(_) => builder.and(at_most(bytes, size), at_most(offset, builder.sub(size, bytes))),
            // Programs read a member and those after it as one vector.
            None => builder.below(offset, size),
        };
        builder.choose(builder.or(inside, builder.equal(bytes, Value::u64(0))), access, |builder| {
            call_check_hook(
                builder,
                offset_of!(CheckHooks, out_of_object),
                Type::void(),
                self.site,
                &[offset, bytes],
            )
            .add_attribute("cold");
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
