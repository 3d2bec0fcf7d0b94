//! The memory that an instruction touches, as far as a sum that is not yet in its cell cares.

use atomscope_atomics::{Op, Space};
use atomscope_image::Site;
use atomscope_image::ascend::EventKind;
use atomscope_image::asynchronous::AsyncOp;

use crate::analysis::pointers::{accessed_ranges, is_copy, origins, space_of};
use crate::ascend::EventCall;
use crate::form::{ASYNC_CALL, Marker};
use crate::ir::{Opcode, Value};

/// What an access does with a cell. `sums.c` has the same numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visit {
    Read = 0,
    Overwrite = 1,
    Update = 2,
}

/// Bytes that ordinary code reads or writes.
#[derive(Clone, Copy)]
pub struct Range {
    pub visit: Visit,
    /// A pointer, or a global address as an integer.
    pub start: Value,
    pub bytes: Value,
}

pub fn ranges(instruction: Value, sites: &[Site]) -> Vec<Range> {
    let update = |start, bytes| vec![Range { visit: Visit::Update, start, bytes }];
    match (Marker::of(instruction), EventCall::of(instruction)) {
        (Some(Marker::Atomic(call)), _) => {
            let operation = call.described(sites).operation;
            let visit = match operation.op {
                op if call.changes_nothing(op) => Visit::Read,
                Op::Store => Visit::Overwrite,
                _ => Visit::Update,
            };
            return vec![Range { visit, start: call.cell, bytes: Value::u64(operation.ty.bytes().into()) }];
        }
        // The cell's first byte is enough to find a float that is as wide.
        (_, Some(event)) if event.kind == EventKind::Atomic => {
            return update(event.field("cell"), Value::u64(1));
        }
        (_, Some(event)) if event.kind == EventKind::Copy => {
            return update(event.field("to"), event.field("bytes"));
        }
        _ => {}
    }
    let range = |(operand, bytes)| {
        let visit = match operand {
            _ if instruction.is_op(Opcode::LLVMLoad) => Visit::Read,
            1 if is_copy(instruction) => Visit::Read,
            // Its source may be among the cells that it overwrites.
            _ if instruction.calls("llvm.memmove") => Visit::Update,
            _ => Visit::Overwrite,
        };
        Range { visit, start: instruction.operand(operand), bytes }
    };
    accessed_ranges(instruction.block().function().module(), instruction).into_iter().map(range).collect()
}

/// Where an instruction may touch memory in a way that [`ranges`] does not describe.
#[derive(Clone, Copy)]
pub enum Hidden {
    Through(Value),
    AnywhereIn(Space),
}

/// These take pointers, but leave the program's floats alone.
const HARMLESS: [&str; 6] =
    ["llvm.lifetime", "llvm.prefetch", "llvm.objectsize", "llvm.ptrmask", "llvm.nvvm.isspacep", "vprintf"];

/// For anything but a call of the program's own code.
pub fn hidden(instruction: Value, sites: &[Site]) -> Vec<Hidden> {
    let anywhere = [Space::Global, Space::Shared].map(Hidden::AnywhereIn);
    if let Some(text) = assembly(instruction) {
        let is_harmless =
            |line: &&str| ["mbarrier.", "prefetch", "fence"].iter().any(|it| line.starts_with(it));
        let lines = text.split([';', '{']).map(str::trim).filter(|line| line.contains('['));
        let spaces = |line: &str| match (line.contains(".global"), line.contains(".shared")) {
            (true, false) => anywhere[..1].to_vec(),
            (false, true) => anywhere[1..].to_vec(),
            _ => anywhere.to_vec(),
        };
        lines.filter(|line| !is_harmless(line)).flat_map(spaces).collect()
    } else if instruction.calls(ASYNC_CALL) {
        let copies = [AsyncOp::BulkCopy, AsyncOp::TensorLoad, AsyncOp::TensorStore, AsyncOp::Store];
        let is_copy = copies.iter().any(|&op| instruction.operand(0).as_int() == Some(op as i64));
        if is_copy { anywhere.to_vec() } else { Vec::new() }
    } else if instruction.callee().is_none()
        || Marker::of(instruction).is_some()
        || !ranges(instruction, sites).is_empty()
        || HARMLESS.iter().any(|name| instruction.calls(name))
    {
        Vec::new()
    } else {
        let pointers = instruction.arguments().into_iter().filter(|each| each.ty().is_pointer());
        pointers.map(Hidden::Through).collect()
    }
}

/// The text of the inline assembly that an instruction runs, unless that is empty.
pub fn assembly(instruction: Value) -> Option<String> {
    let text = instruction.callee().filter(|callee| callee.is_inline_assembly())?.assembly_text();
    (!text.trim().is_empty()).then_some(text)
}

/// Whether `start` may lead to the same bytes of this space as `cell`.
pub fn may_meet(start: Value, cell: Value, space: Space) -> bool {
    if !start.ty().is_pointer() {
        return space == Space::Global;
    }
    let is_named = |origin: Value| origin.is_variable() && !origin.is_declaration();
    let is_dynamic_shared = |origin: Value| space_of(origin) == Space::Shared && !is_named(origin);
    let meets = |own: Value, summed: Value| match () {
        _ if is_named(own) && is_named(summed) => own == summed,
        _ if is_named(own) => !is_dynamic_shared(summed) && !own.is_read_only(),
        _ => !(is_dynamic_shared(own) && is_named(summed)),
    };
    let in_space = |pointer| {
        let origins = origins(pointer).into_iter().filter(|origin| !origin.is_undefined());
        origins.filter(|&origin| [space, Space::Generic].contains(&space_of(origin))).collect::<Vec<_>>()
    };
    let summed = in_space(cell);
    in_space(start).into_iter().any(|own| summed.iter().any(|&summed| meets(own, summed)))
}
