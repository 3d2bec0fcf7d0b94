//! Sees that an atomic's cell is one of a few that follow a fixed address, as in `bins[key % 256]`.
//!
//! This only chooses a table's layout. A cell that turns out to lie elsewhere is not deferred.

use crate::analysis::recomputable::Recomputable;
use crate::form::{Marker, Query};
use crate::ir::{Module, Opcode, Value};

use super::footprint::is_safe_to_compute;

/// How deep an index is followed.
const DEPTH: u32 = 6;

#[derive(Clone, Copy)]
pub struct Window {
    /// A pointer in the kernel's code that is the same for the whole launch.
    pub start: Value,
    pub cells: u64,
}

impl Window {
    pub fn of(module: Module, cell: Value, cell_bytes: u32) -> Option<Self> {
        match (cell.opcode()?, cell.operands().as_slice()) {
            (Opcode::LLVMAddrSpaceCast, &[inner]) => Self::of(module, inner, cell_bytes),
            (Opcode::LLVMGetElementPtr, &[start, index]) => {
                let is_fixed = Recomputable::of(start) == Some(Recomputable::Launch)
                    && is_safe_to_compute(module, start);
                let is_array_of_cells = module.size_of(cell.indexed_type()) == u64::from(cell_bytes);
                (is_fixed && is_array_of_cells)
                    .then_some(Self { start, cells: largest(index, DEPTH)?.checked_add(1)? })
            }
            _ => None,
        }
    }
}

/// The most that an index can be, if its spelling shows that.
fn largest(index: Value, depth: u32) -> Option<u64> {
    use Opcode::*;
    let of = |operand| largest(index.operand(operand), depth.checked_sub(1)?);
    let all_ones = |value: Value| Some(u64::MAX >> 64u32.checked_sub(value.ty().int_bits()?)?);
    match index.opcode() {
        None => u64::try_from(index.as_int()?).ok(),
        Some(LLVMAnd) => of(1).or_else(|| of(0)),
        Some(LLVMURem) => of(1)?.checked_sub(1),
        Some(LLVMLShr) => of(0).or(all_ones(index))?.checked_shr(index.operand(1).as_int()? as u32),
        Some(LLVMZExt) => of(0).or(all_ones(index.operand(0))),
        Some(LLVMSExt | LLVMTrunc) => of(0),
        Some(LLVMAdd) => of(0)?.checked_add(of(1)?),
        Some(LLVMMul) => of(0)?.checked_mul(of(1)?),
        _ => matches!(Marker::of(index)?, Marker::Query { query: Query::LocalId, .. })
            .then_some(u64::from(atomscope_image::abi::MAX_GROUP_ITEMS) - 1),
    }
}
