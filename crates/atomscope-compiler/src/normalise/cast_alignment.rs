//! Gives an access through a cast the alignment of the type that it is cast to, as nvcc does.
//!
//! For `*(float4 *)&tile[i]`, clang keeps the alignment of the array's elements. nvcc makes one 16-byte access, which is
//! faster, and which faults if the address is misaligned. Only clang's aliasing tags tell such an access from a
//! `memcpy` or from a member of a packed structure, so we ask for the tags, read them and remove them.

use std::collections::HashMap;

use atomscope_atomics::Space;

use crate::analysis::pointers::{accessed_ranges, is_copy, space_of};
use crate::ir::{Module, Opcode, Type, Value};

/// In the newer format, a copy of a structure is tagged with the structure's type.
pub const CLANG_FLAGS: [&str; 3] = ["-fstrict-aliasing", "-Xclang", "-new-struct-path-tbaa"];

const TAG: &str = "tbaa";
/// An assignment of a structure has one, and a call of `memcpy` has none.
const FIELDS_TAG: &str = "tbaa.struct";
/// The alignment that each of an instruction's first two operands should have.
const NOTES: [&str; 2] = ["atomscope.cast.0", "atomscope.cast.1"];
/// The type in the tag of an access that may alias anything.
const ANY_TYPE: &str = "omnipotent char";
#[rustfmt::skip]
const VECTOR_ELEMENTS: [&str; 14] = [
    "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "longlong", "ulonglong", "float", "double",
    "__half", "__nv_bfloat16",
];

/// For clang's own output. It leaves no tag for an optimisation to trust.
pub fn read_tags(module: Module) {
    let instructions: Vec<_> = module.defined_functions().into_iter().flat_map(Value::instructions).collect();
    let structures = structure_alignments(&instructions);
    for access in instructions {
        for (operand, bytes) in accessed_ranges(module, access) {
            let Some(bytes) = bytes.as_int().map(|bytes| bytes as u64) else { continue };
            let wanted = match whole_type(access) {
                Some(ty) if is_copy(access) && !is_vector(&name_of(ty)) => structures.get(&ty).copied(),
                Some(_) => Some(bytes as u32),
                None => copies_vector_member(module, access, bytes).then_some(bytes as u32),
            };
            let is_greater = |&wanted: &u32| wanted > access.access_alignment(operand);
            let fits = |&wanted: &u32| wanted.is_power_of_two() && bytes.is_multiple_of(wanted.into());
            let is_member = selected_type(access.operand(operand))
                .is_some_and(|member| !member.is_array() && module.size_of(member) == bytes);
            if let Some(wanted) = wanted.filter(is_greater).filter(fits).filter(|_| !is_member) {
                access.set_note(NOTES[operand as usize], &wanted.to_string());
            }
        }
        [TAG, FIELDS_TAG].into_iter().for_each(|kind| access.remove_metadata(kind));
    }
}

/// Once inlining has shown what is private. nvcc keeps that in registers where it can, and they have no alignment.
pub fn apply(module: Module) {
    for access in module.defined_functions().into_iter().flat_map(Value::instructions) {
        for (operand, note) in (0..).zip(NOTES) {
            let Some(wanted) = access.note(note).and_then(|text| text.parse().ok()) else { continue };
            if space_of(access.operand(operand)) != Space::Private {
                access.set_access_alignment(operand, wanted);
            }
            access.remove_metadata(note);
        }
    }
}

/// The type in an access's tag, unless the access is to a member of something else.
fn whole_type(access: Value) -> Option<Value> {
    let tag = access.metadata(TAG)?;
    Some(tag.operand(1)).filter(|&ty| ty == tag.operand(0) && name_of(ty) != ANY_TYPE)
}

fn name_of(ty: Value) -> String {
    ty.operand(2).metadata_text()
}

/// Whether the name, a tag's or LLVM's, is that of a vector type of CUDA's that is aligned to its size.
fn is_vector(name: &str) -> bool {
    let name = name.trim_start_matches("struct.").trim_start_matches("_ZTS");
    let element = name.trim_start_matches(|each: char| each.is_ascii_digit()).strip_suffix(['2', '4']);
    element.is_some_and(|element| VECTOR_ELEMENTS.contains(&element))
}

/// A copy to or from a member of a structure or a union has no type in its tag, but the member shows it.
fn copies_vector_member(module: Module, access: Value, bytes: u64) -> bool {
    let member = |pointer: Value| {
        let variable = pointer.is_op(Opcode::LLVMAlloca).then(|| pointer.allocated_type());
        let ty = variable.or_else(|| selected_type(pointer))?;
        if ty.name().starts_with("union.") { ty.field(0) } else { Some(ty) }
    };
    let is_it = |ty: Type| is_vector(&ty.name()) && module.size_of(ty) == bytes;
    access.metadata(FIELDS_TAG).is_some()
        && [0, 1].into_iter().any(|side| member(access.operand(side)).is_some_and(is_it))
}

/// A tag lacks its type's alignment, but a copy through an ordinary pointer to the type has it.
fn structure_alignments(instructions: &[Value]) -> HashMap<Value, u32> {
    let mut alignments = HashMap::new();
    let copies = instructions.iter().filter(|&&each| is_copy(each));
    for (copy, ty) in copies.filter_map(|&copy| Some((copy, whole_type(copy)?))) {
        for side in [0, 1].into_iter().filter(|&side| is_ordinary_pointer(copy.operand(side))) {
            let found = copy.access_alignment(side);
            alignments.entry(ty).and_modify(|least: &mut u32| *least = found.min(*least)).or_insert(found);
        }
    }
    alignments
}

/// Whether it is the value of a variable or a call, perhaps with an index added.
fn is_ordinary_pointer(pointer: Value) -> bool {
    match pointer.opcode() {
        Some(Opcode::LLVMGetElementPtr) => {
            selected_type(pointer).is_none() && is_ordinary_pointer(pointer.operand(0))
        }
        opcode => matches!(opcode, Some(Opcode::LLVMLoad | Opcode::LLVMCall)),
    }
}

/// The type of the member or array element whose address this is.
fn selected_type(pointer: Value) -> Option<Type> {
    let operands = pointer.is_op(Opcode::LLVMGetElementPtr).then(|| pointer.operands())?;
    let path = operands.get(2..).filter(|path| !path.is_empty())?;
    path.iter().try_fold(pointer.indexed_type(), |ty, index| match ty.is_struct() {
        true => ty.field(index.as_int()? as u32),
        false => Some(ty.element()),
    })
}
