//! What a pointer points into.

use std::collections::HashSet;

use atomscope_atomics::Space;

use crate::combine::is_placeholder;
use crate::form::Marker;
use crate::ir::{Module, Opcode, Type, Value, address_space};
use crate::normalise::is_library;
use crate::unwritten::Mark;

/// The values that a pointer may be derived from, through offsets, casts, selects and phis.
pub fn origins(pointer: Value) -> Vec<Value> {
    let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![pointer]);
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        match value.opcode() {
            Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) => pending.push(value.operand(0)),
            Some(Opcode::LLVMSelect) => pending.extend([value.operand(1), value.operand(2)]),
            Some(Opcode::LLVMPHI) => {
                pending.extend(value.operands().into_iter().filter(|&each| Mark::of(each).is_none()))
            }
            _ => match Marker::of(value) {
                Some(Marker::Opaque(pointer)) => pending.push(pointer),
                _ => found.push(value),
            },
        }
    }
    found
}

/// `Generic` unless every origin lies in one known space.
pub fn space_of(pointer: Value) -> Space {
    let mut spaces =
        origins(pointer).into_iter().filter(|origin| !origin.is_undefined()).map(space_of_origin);
    let first = spaces.next().unwrap_or(Space::Generic);
    if spaces.all(|space| space == first) { first } else { Space::Generic }
}

fn space_of_origin(origin: Value) -> Space {
    match origin.ty().space() {
        address_space::SHARED => Space::Shared,
        address_space::GLOBAL | address_space::CONSTANT => Space::Global,
        _ if origin.calls(crate::ascend::BUFFER) => Space::Shared,
        _ if origin.is_op(Opcode::LLVMAlloca) => Space::Private,
        _ if by_value_type(origin).is_some() => Space::Private,
        _ if origin.is_argument() && origin.argument_owner().is_kernel() => Space::Global,
        _ => Space::Generic,
    }
}

/// The indices of the kernel's parameters that a pointer is derived from, or none if it may have another origin.
pub fn kernel_parameters(pointer: Value) -> Vec<u32> {
    let index = |origin: Value| {
        let kernel = origin.is_argument().then(|| origin.argument_owner())?;
        // A kernel that is also called as a function gets its caller's pointers, and not its launch's.
        let is_called = kernel.users().into_iter().any(|user| user.is_op(Opcode::LLVMCall));
        let index = kernel.parameters().iter().position(|&parameter| parameter == origin)?;
        (kernel.is_kernel() && !is_called).then_some(index as u32)
    };
    let reachable = origins(pointer).into_iter().filter(|origin| !origin.is_undefined());
    reachable.map(index).collect::<Option<_>>().unwrap_or_default()
}

/// What a parameter that is passed in memory holds.
fn by_value_type(pointer: Value) -> Option<Type> {
    let function = pointer.is_argument().then(|| pointer.argument_owner())?;
    let index = function.parameters().iter().position(|&parameter| parameter == pointer)?;
    Some(function.by_value_parameter(index)?.0)
}

/// Whether the value is a structure passed by value that is only ever read.
pub fn is_read_only_parameter(pointer: Value) -> bool {
    fn is_only_read(pointer: Value) -> bool {
        pointer.users().into_iter().all(|user| match user.opcode() {
            Some(Opcode::LLVMLoad) => true,
            Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast) => is_only_read(user),
            _ => user.calls("llvm.memcpy") && user.operand(0) != pointer,
        })
    }
    by_value_type(pointer).is_some() && is_only_read(pointer)
}

/// Whether an origin is a variable, a stack slot or a parameter, rather than a pointer from anywhere.
fn is_named_object(origin: Value) -> bool {
    origin.is_variable() || origin.is_argument() || origin.is_op(Opcode::LLVMAlloca)
}

pub struct Access {
    pub pointer: Value,
    pub writes: bool,
}

/// Through which pointers an instruction may touch memory. `None` if it may touch any.
pub fn accesses(instruction: Value) -> Option<Vec<Access>> {
    let access = |index, writes| Access { pointer: instruction.operand(index), writes };
    Some(match (instruction.opcode(), Marker::of(instruction)) {
        (_, Some(Marker::Atomic(atomic))) => vec![Access { pointer: atomic.cell, writes: true }],
        (_, Some(_)) => Vec::new(),
        _ if instruction.calls("llvm.prefetch") || is_placeholder(instruction) => Vec::new(),
        (Some(Opcode::LLVMLoad), _) => vec![access(0, false)],
        (Some(Opcode::LLVMStore), _) => vec![access(1, true)],
        (Some(Opcode::LLVMCall), _) => {
            let callee = instruction.callee().filter(|callee| callee.is_function())?;
            let name = callee.name();
            let is_plain = name.starts_with("llvm.") && !name.starts_with("llvm.nvvm.") || is_library(callee);
            let is_source =
                |index| index == 1 && (name.starts_with("llvm.memcpy") || name.starts_with("llvm.memmove"));
            let pointers = (0..)
                .zip(is_plain.then(|| instruction.arguments())?)
                .filter(|(_, each)| each.ty().is_pointer());
            pointers.map(|(index, _)| access(index, !is_source(index))).collect()
        }
        _ => Vec::new(),
    })
}

/// The objects that some instructions may change; `None` if they may change any.
pub struct Written(Option<HashSet<Value>>);

impl Written {
    pub fn by(instructions: &[Value]) -> Self {
        let mut objects = HashSet::new();
        for &instruction in instructions {
            let Some(accesses) = accesses(instruction) else { return Self(None) };
            for Access { pointer, .. } in accesses.into_iter().filter(|access| access.writes) {
                objects.extend(origins(pointer));
            }
        }
        Self(objects.iter().all(|&object| is_named_object(object)).then_some(objects))
    }

    /// Shared arrays of unknown size all start at one address, so none counts as unwritten.
    pub fn leaves_unwritten(&self, pointer: Value) -> bool {
        let is_unwritten = |objects: &HashSet<Value>| {
            origins(pointer).iter().all(|&origin| is_named_object(origin) && !objects.contains(&origin))
        };
        space_of(pointer) == Space::Global && self.0.as_ref().is_some_and(is_unwritten)
    }
}

/// The type of a variable, a stack slot or a parameter in memory, if its size is fixed.
fn object_type(object: Value) -> Option<Type> {
    if object.is_op(Opcode::LLVMAlloca) {
        let (ty, count) = (object.allocated_type(), object.operand(0).as_int()?);
        Some(if count == 1 { ty } else { ty.array(count as u64) })
    } else if object.is_variable() {
        (!object.is_declaration()).then(|| object.content_type())
    } else {
        by_value_type(object)
    }
}

pub fn object_size(module: Module, object: Value) -> Option<u64> {
    object_type(object).map(|ty| module.size_of(ty))
}

/// If a pointer subscripts an array that is a member of a known structure variable: the variable, the
/// array's start and its size.
pub fn member_array(module: Module, pointer: Value) -> Option<(Value, Value, u64)> {
    if !matches!(pointer.opcode(), Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast)) {
        return None;
    }
    let start = pointer.operand(0);
    let subscripted = || {
        let array = pointer
            .is_op(Opcode::LLVMGetElementPtr)
            .then(|| pointer.indexed_type())
            .filter(|ty| ty.is_array())?;
        let (variable, offset) = constant_offset(module, start);
        let (mut ty, mut offset) = (object_type(variable)?, u64::try_from(offset).ok()?);
        let is_part = module.size_of(array) < module.size_of(ty);
        while let Some((field, start)) = ty.field_at(module, offset) {
            (ty, offset) = (field, offset - start);
        }
        (is_part && ty == array && offset == 0).then(|| (variable, start, module.size_of(array)))
    };
    subscripted().or_else(|| member_array(module, start))
}

/// Splits a pointer into a base and as many constant bytes as can be peeled from it.
pub fn constant_offset(module: Module, pointer: Value) -> (Value, i64) {
    let step = match pointer.opcode() {
        Some(Opcode::LLVMAddrSpaceCast) => Some(0),
        Some(Opcode::LLVMGetElementPtr) => indexed_bytes(module, pointer),
        _ => None,
    };
    step.map_or((pointer, 0), |bytes| {
        let (base, offset) = constant_offset(module, pointer.operand(0));
        (base, offset.wrapping_add(bytes))
    })
}

/// Splits a pointer into a base, constant bytes, and a number that divides all its other offsets. That is 0 if it has none.
pub fn strided_offset(module: Module, pointer: Value) -> (Value, i64, u64) {
    let (inner, bytes) = constant_offset(module, pointer);
    match inner.is_op(Opcode::LLVMGetElementPtr).then(|| inner.operands()).as_deref() {
        Some(&[array, index]) => {
            let (base, more, stride) = strided_offset(module, array);
            let ((multiple, rest), element) = (low_bits(index, 4), module.size_of(inner.indexed_type()));
            let bytes = bytes.wrapping_add(more).wrapping_add((rest * element) as i64);
            (base, bytes, gcd(stride, multiple * element))
        }
        _ => (inner, bytes, 0),
    }
}

/// A power of two, and what is left of an index when it is divided by that. An index that wraps keeps both.
fn low_bits(index: Value, depth: u32) -> (u64, u64) {
    use Opcode::*;
    const MOST: u64 = 64;
    let of = |operand| if depth == 0 { (1, 0) } else { low_bits(index.operand(operand), depth - 1) };
    let times = |factor: u64| {
        let (multiple, rest) = of(0);
        ((multiple << factor.trailing_zeros().min(MOST.ilog2())).min(MOST), rest.wrapping_mul(factor))
    };
    let constant = || index.operand(1).as_int().map(|number| number as u64);
    let (multiple, rest) = match index.opcode().filter(|_| index.ty().int_bits() >= Some(8)) {
        Some(LLVMZExt | LLVMSExt | LLVMTrunc) => of(0),
        Some(LLVMAdd) => (of(0).0.min(of(1).0), of(0).1 + of(1).1),
        Some(LLVMMul) if index.operand(0).as_int().is_some() && constant().is_none() => {
            let factor = index.operand(0).as_int().unwrap_or(1) as u64;
            (1 << factor.trailing_zeros().min(MOST.ilog2()), 0)
        }
        Some(LLVMMul) => constant().map_or((1, 0), times),
        Some(LLVMShl) => constant().and_then(|shift| 1u64.checked_shl(shift as u32)).map_or((1, 0), times),
        _ => index.as_int().map_or((1, 0), |number| (MOST, number as u64)),
    };
    (multiple, rest % multiple)
}

pub fn gcd(left: u64, right: u64) -> u64 {
    if right == 0 { left } else { gcd(right, left % right) }
}

fn indexed_bytes(module: Module, indexing: Value) -> Option<i64> {
    let mut ty = indexing.indexed_type().array(0);
    let mut bytes = 0i64;
    for index in &indexing.operands()[1..] {
        let index = index.as_int()?;
        if ty.is_struct() {
            bytes = bytes.wrapping_add(module.field_offset(ty, index as u32) as i64);
            ty = ty.field(index as u32)?;
        } else {
            ty = ty.element();
            bytes = bytes.wrapping_add(index.wrapping_mul(module.size_of(ty) as i64));
        }
    }
    Some(bytes)
}

/// Whether two addresses are the same expression. Loads of the same address count as equal, so this
/// is a guess about the programmer's meaning and must not drive an optimisation.
pub fn spelled_alike(module: Module, left: Value, right: Value) -> bool {
    let ((left, left_offset), (right, right_offset)) =
        (constant_offset(module, left), constant_offset(module, right));
    left_offset == right_offset && alike(left, right, 12)
}

fn alike(left: Value, right: Value, depth: u32) -> bool {
    if left == right {
        return true;
    }
    let repeatable = match left.opcode() {
        None | Some(Opcode::LLVMPHI | Opcode::LLVMAlloca) => false,
        Some(Opcode::LLVMCall) => {
            super::flow::is_pure(left) || matches!(Marker::of(left), Some(Marker::Query { .. }))
        }
        Some(Opcode::LLVMGetElementPtr) => {
            right.is_op(Opcode::LLVMGetElementPtr) && left.indexed_type() == right.indexed_type()
        }
        Some(_) => true,
    };
    let (left_operands, right_operands) = (left.operands(), right.operands());
    repeatable
        && depth > 0
        && left.opcode() == right.opcode()
        && left_operands.len() == right_operands.len()
        && left_operands.into_iter().zip(right_operands).all(|(left, right)| alike(left, right, depth - 1))
}

/// Whether the instruction is a `memcpy` or a `memmove`.
pub fn is_copy(instruction: Value) -> bool {
    instruction.calls("llvm.memcpy") || instruction.calls("llvm.memmove")
}

/// The pointers through which a load, store, `memcpy`, `memmove` or `memset` goes: each as its
/// operand's index, with the number of bytes.
pub fn accessed_ranges(module: Module, instruction: Value) -> Vec<(u32, Value)> {
    let bytes_of = |value: Value| Value::u64(module.stored_size_of(value.ty()));
    match instruction.opcode() {
        Some(Opcode::LLVMLoad) => vec![(0, bytes_of(instruction))],
        Some(Opcode::LLVMStore) => vec![(1, bytes_of(instruction.operand(0)))],
        _ if is_copy(instruction) => {
            vec![(0, instruction.operand(2)), (1, instruction.operand(2))]
        }
        _ if instruction.calls("llvm.memset") => vec![(0, instruction.operand(2))],
        _ => Vec::new(),
    }
}

/// Whether `bytes` at `offset` lie inside an object of `size` bytes.
pub fn fits(offset: i64, bytes: i64, size: u64) -> bool {
    offset >= 0 && bytes >= 0 && offset as u64 + bytes as u64 <= size
}
