//! The global memory that an access may touch, and whether two accesses may meet there.

use std::ops::Range;

use atomscope_image::Root;

use super::retry_loops::IS_RARE;
use super::roots::Roots;
use crate::analysis::flow::is_consumed;
use crate::analysis::pointers::{
    accessed_ranges, accesses, constant_offset, gcd, spelled_alike, strided_offset,
};
use crate::analysis::recomputable::Recomputable;
use crate::form::Marker;
use crate::ir::{Module, Opcode, Value};

/// Of one instruction, through one of its pointers.
#[derive(Clone)]
pub struct Footprint {
    pub instruction: Value,
    pub pointer: Value,
    pub bytes: Value,
    pub alignment: u32,
    /// Whether the kernel looks at what it finds there.
    pub is_read: bool,
    /// `None` if the pointer may lead anywhere.
    pub roots: Option<Vec<Root>>,
    /// A base, and the bytes from there, if those are the same every time.
    fixed: Option<(Base, Range<i64>)>,
    member: Option<Member>,
}

/// Bytes that recur at a fixed distance from a base, as one member does in an array of structures.
#[derive(Clone, Copy)]
struct Member {
    base: Base,
    /// Its start, give or take a multiple of `stride`. That is 0 if it occurs once.
    start: i64,
    stride: u64,
    bytes: u64,
}

impl Member {
    fn of(roots: &Roots, pointer: Value, bytes: u64) -> Self {
        let (base, start, stride) = strided_offset(roots.function.module(), pointer);
        Self { base: roots.of_origin(base).map_or(Base::Other(base), Base::Root), start, stride, bytes }
    }

    /// Whether the two never overlap, if their bases are one address.
    fn interleaves(self, other: Self) -> bool {
        let stride = gcd(self.stride, other.stride);
        let distance = (i128::from(other.start) - i128::from(self.start)).checked_rem_euclid(stride.into());
        distance
            .is_some_and(|distance| self.bytes <= distance as u64 && other.bytes <= stride - distance as u64)
    }
}

/// A structure's member is loaded anew for each use, so a root stands for all its loads.
#[derive(Clone, Copy, PartialEq)]
enum Base {
    Root(Root),
    Other(Value),
}

impl Footprint {
    /// `None` if the instruction may touch anything.
    pub fn all_of(roots: &Roots, instruction: Value) -> Option<Vec<Self>> {
        let module = roots.function.module();
        let ranges: Vec<(Value, Value, u32, bool)> = match Marker::of(instruction) {
            Some(Marker::Atomic(call)) => {
                let bytes = module.size_of(call.operand.ty());
                vec![(call.cell, Value::u64(bytes), bytes as u32, is_consumed(call.call))]
            }
            _ => {
                let is_call = instruction.is_op(Opcode::LLVMCall);
                let range = |(operand, bytes): (u32, Value)| {
                    let alignment = if is_call {
                        instruction.argument_alignment(operand)
                    } else {
                        instruction.alignment()
                    };
                    let is_read = instruction.is_op(Opcode::LLVMLoad) || is_call && operand == 1;
                    (instruction.operand(operand), bytes, alignment, is_read)
                };
                accessed_ranges(module, instruction).into_iter().map(range).collect()
            }
        };
        let is_global = |pointer| roots.of(pointer).is_none_or(|found| !found.is_empty());
        // A library function may be given a pointer, and no length.
        if ranges.is_empty() && accesses(instruction)?.iter().any(|each| is_global(each.pointer)) {
            return None;
        }
        let footprint = |(pointer, bytes, alignment, is_read): (Value, Value, u32, bool)| {
            let (base, start) = constant_offset(module, pointer);
            let end = bytes.as_int().and_then(|bytes| start.checked_add(bytes));
            let is_fixed = Recomputable::of(pointer) == Some(Recomputable::Launch)
                && is_safe_to_compute(module, pointer);
            let base = is_fixed.then(|| roots.of_origin(base).map_or(Base::Other(base), Base::Root));
            let fixed = base.zip(end.map(|end| start..end));
            let member = bytes.as_int().map(|bytes| Member::of(roots, pointer, bytes as u64));
            Self { instruction, pointer, bytes, alignment, is_read, roots: roots.of(pointer), fixed, member }
        };
        Some(ranges.into_iter().filter(|range| is_global(range.0)).map(footprint).collect())
    }

    /// Whether both are the one cell that the launch fixes.
    pub fn is_fixed_as(&self, other: &Self) -> bool {
        self.fixed.is_some() && self.fixed == other.fixed
    }

    pub fn is_fixed(&self) -> bool {
        self.fixed.is_some()
    }

    pub fn is_apart_from(&self, other: &Self) -> bool {
        let are_other_cells = self.fixed.as_ref().zip(other.fixed.as_ref()).is_some_and(
            |((base, own), (other_base, other))| {
                base == other_base && (own.end <= other.start || other.end <= own.start)
            },
        );
        // Any other base may have another value each time.
        let are_other_members = self.member.zip(other.member).is_some_and(|(own, other)| {
            matches!(own.base, Base::Root(_)) && own.base == other.base && own.interleaves(other)
        });
        are_other_cells || are_other_members
    }

    /// Whether the program seems to mean the same cells by both: one member of one array, with any indices. This is a
    /// guess, so it may only be a reason to leave an atomic as it is.
    pub fn is_in_same_array(&self, other: &Self) -> bool {
        let module = self.instruction.block().function().module();
        let array = |pointer| {
            let (element, _) = constant_offset(module, pointer);
            element.is_op(Opcode::LLVMGetElementPtr).then(|| element.operand(0))
        };
        array(self.pointer)
            .zip(array(other.pointer))
            .is_some_and(|(own, other)| spelled_alike(module, own, other))
            && !self.member.zip(other.member).is_some_and(|(own, other)| own.interleaves(other))
    }

    /// Whether they may overlap even in a launch whose pointers all lead into different allocations.
    pub fn may_meet_anyway(&self, other: &Self) -> bool {
        let roots = self.roots.as_ref().zip(other.roots.as_ref());
        !self.is_apart_from(other)
            && roots.is_none_or(|(own, other)| own.iter().any(|root| other.contains(root)))
    }

    /// See [`IS_RARE`].
    pub fn is_rare(&self) -> bool {
        self.instruction.is_op(Opcode::LLVMCall) && self.instruction.has_attribute(IS_RARE)
    }

    /// Whether it looks at the very cell of an atomic, so that deferring that would only make it slower.
    pub fn watches(&self, atomic: &Self) -> bool {
        let module = self.instruction.block().function().module();
        self.is_read
            && !self.is_rare()
            && (self.is_fixed_as(atomic) || spelled_alike(module, self.pointer, atomic.pointer))
    }
}

/// Whether a recomputable value can be computed where the kernel would not have come to it. An index into a
/// parameter may then be out of bounds.
pub fn is_safe_to_compute(module: Module, value: Value) -> bool {
    match value.opcode() {
        _ if !value.is_instruction() => true,
        Some(Opcode::LLVMLoad) => constant_offset(module, value.operand(0)).0.is_argument(),
        _ => value.operands().into_iter().all(|operand| is_safe_to_compute(module, operand)),
    }
}
