//! What a twin's function sets up before its own code and gives back after it: a table, and on a GPU a window.

use std::collections::BTreeSet;

use atomscope_atomics::{Space, Target};

use super::TWIN;
use super::library::{SUMMARY_BYTES, call};
use super::observers::GROUPS_APART;
use super::sum::{Format, Sum};
use crate::analysis::calls::{CallGraph, variables_used_by};
use crate::form::{Marker, involves_cluster};
use crate::ir::{Builder, Opcode, Type, Value, address_space};
use crate::shared_layout::is_shared;

const MAY_HAVE_TABLE: &str = "atomscope-sum-table";

pub const LEASE_BYTES: u64 = 16;
const ENTRY_BYTES: u64 = 16;
const MAX_STATIC_SHARED_BYTES: u64 = 48 << 10;
/// A larger table would leave room for too few blocks.
const GPU_TABLE_SIZES: [u32; 3] = [2048, 1024, 512];
const CPU_TABLE_SIZE: u32 = 4096;

/// For a function that runs many groups, and then returns on all its threads: a resident block, or a sweep.
pub fn allow_table(function: Value) {
    if function.has_attribute(TWIN) {
        function.add_attribute(MAY_HAVE_TABLE);
    }
}

/// The static shared memory that a GPU's kernel could still have, whatever the order of its variables.
pub fn spare_shared_bytes(kernel: Value) -> u64 {
    let module = kernel.module();
    let variables = variables_used_by(&CallGraph::new(module).reachable(kernel));
    let padded = |variable: Value| {
        let alignment = u64::from(variable.alignment().max(16));
        module.size_of(variable.content_type()).next_multiple_of(16) + alignment - 16
    };
    let taken = variables.into_iter().filter(|&each| is_shared(each)).map(padded).sum();
    MAX_STATIC_SHARED_BYTES.saturating_sub(taken)
}

pub struct Workspace {
    pub on_gpu: bool,
    pub formats: BTreeSet<Format>,
    /// Its memory and its number of entries.
    table: Option<[Value; 2]>,
    table_takes_global_sums: bool,
    /// The shared variable that holds the block's window.
    lease: Option<Value>,
    uses_cluster: bool,
    counts_on_lanes: bool,
}

impl Workspace {
    pub fn new(function: Value, sums: &[Sum], target: Target, on_gpu: bool) -> Self {
        let (instructions, start) = (function.instructions(), &Builder::after_slots(function));
        let formats: BTreeSet<Format> = sums.iter().map(|sum| sum.format(target)).collect();
        let needs_lease = on_gpu && sums.iter().any(|sum| sum.may_be_in(Space::Shared));
        let lease = needs_lease.then(|| shared_variable(start, LEASE_BYTES));
        lease.into_iter().for_each(|lease| _ = call(start, Type::void(), "take_window", &[lease]));
        let table = function.has_attribute(MAY_HAVE_TABLE).then(|| make_table(start, on_gpu)).flatten();

        for &end in instructions.iter().filter(|each| each.is_op(Opcode::LLVMRet)) {
            let end = &Builder::before(end);
            if let Some([tags, entries]) = table {
                for format in &formats {
                    call(end, Type::void(), "flush_table", &[tags, entries, format.number()]);
                }
            }
            lease.into_iter().for_each(|lease| _ = call(end, Type::void(), "leave_window", &[lease]));
        }
        let counts_on_lanes = |&each: &Value| {
            matches!(Marker::of(each), Some(Marker::Wave(_)))
                || each.is_op(Opcode::LLVMLoad) && each.is_volatile()
        };
        Self {
            on_gpu,
            formats,
            table,
            table_takes_global_sums: function.has_attribute(GROUPS_APART),
            lease,
            uses_cluster: instructions.iter().copied().any(involves_cluster),
            counts_on_lanes: on_gpu && instructions.iter().any(counts_on_lanes),
        }
    }

    /// The arguments that tell the library of the table. With no entries there is none.
    pub fn table_for(&self, space: Space) -> [Value; 2] {
        let nowhere =
            Type::pointer_in(if self.on_gpu { address_space::SHARED } else { address_space::GENERIC });
        let table = self.table.filter(|_| space == Space::Shared || self.table_takes_global_sums);
        table.unwrap_or([nowhere.zero(), Value::u32(0)])
    }

    /// What the accumulators know a byte by.
    pub fn place(&self, builder: &Builder, pointer: Value, space: Space) -> Value {
        if space == Space::Global {
            return builder.address(pointer);
        }
        let owners_lease = |lease| match self.uses_cluster {
            true => {
                let rank = Marker::RankOf(pointer).emit(builder);
                Marker::MapToRank { pointer: builder.generic(lease), rank }.emit(builder)
            }
            false => builder.generic(lease),
        };
        let arguments: Vec<Value> = [pointer].into_iter().chain(self.lease.map(owners_lease)).collect();
        call(builder, Type::int(64), "shared_place", &arguments)
    }

    /// The kernel may count on a warp's lanes staying together, which the branches of `body` must then not spoil.
    pub fn with_lanes_together(&self, builder: &Builder, body: impl FnOnce()) {
        let lanes = self.counts_on_lanes.then(|| builder.intrinsic("llvm.nvvm.activemask", &[], &[]));
        body();
        lanes.into_iter().for_each(|lanes| _ = builder.intrinsic("llvm.nvvm.bar.warp.sync", &[], &[lanes]));
    }
}

/// `None` if a GPU's kernel leaves no room for one.
fn make_table(start: &Builder, on_gpu: bool) -> Option<[Value; 2]> {
    let bytes = |entries: u32| u64::from(entries) * ENTRY_BYTES + SUMMARY_BYTES;
    let (memory, entries) = if on_gpu {
        let spare = spare_shared_bytes(start.block().function());
        let entries = GPU_TABLE_SIZES.into_iter().find(|&entries| bytes(entries) <= spare)?;
        (shared_variable(start, bytes(entries)), entries)
    } else {
        (start.slot(Type::int(8).array(bytes(CPU_TABLE_SIZE))).aligned(16), CPU_TABLE_SIZE)
    };
    let table = [memory, Value::u32(entries)];
    call(start, Type::void(), "clear_table", &table);
    Some(table)
}

fn shared_variable(builder: &Builder, bytes: u64) -> Value {
    let content = Type::int(8).array(bytes).undefined();
    builder.module().add_private_variable("sums", content, address_space::SHARED).aligned(16)
}

/// Builds `body` for the case that a pointer, whose space may be known, lies in `space`.
pub fn when_in(builder: &Builder, pointer: Value, known: Space, space: Space, body: impl FnOnce(&Builder)) {
    if known == space {
        body(builder);
    } else if known == Space::Generic {
        let found = Marker::SpaceOf(pointer).emit(builder);
        let is = |space: Space| builder.equal(found, Value::u32(space as u32));
        // That is what the shared memory of a cluster's other groups counts as.
        let lies_there =
            if space == Space::Shared { builder.or(is(space), is(Space::Generic)) } else { is(space) };
        builder.when(lies_there, body);
    }
}
