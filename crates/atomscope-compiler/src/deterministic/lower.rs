//! Turns a twin's sums, and the accesses that may see them, into calls of `support/sums`.

use std::collections::BTreeSet;

use atomscope_atomics::{Op, Space, Target};
use atomscope_image::Site;

use super::TWIN;
use super::accesses::{Range, Visit, ranges};
use super::library::{PREFIX, SUMMARY_BYTES};
use super::observers::{GROUPS_APART, Sees};
use super::resident::UNOBSERVED;
use super::sum::{Format, Sum, atomic_call, elements};
use crate::analysis::calls::{CallGraph, variables_used_by};
use crate::analysis::pointers::{is_copy, space_of};
use crate::form::{Marker, involves_cluster};
use crate::ir::{Builder, Opcode, Type, Value, address_space};
use crate::shared_layout::is_shared;

const MAY_HAVE_TABLE: &str = "atomscope-sum-table";

pub const LEASE_BYTES: u64 = 16;
const ENTRY_BYTES: u64 = 16;
const MAX_STATIC_SHARED_BYTES: u64 = 48 << 10;
/// A larger table leaves room for fewer blocks.
const GPU_TABLE_SIZES: [u32; 3] = [2048, 1024, 512];
const CPU_TABLE_SIZE: u32 = 4096;
/// What each thread of the largest block can have.
const MOST_REGISTERS: u32 = 64;
/// Enough for a kernel of so many instructions that only adds, and few enough for all the blocks whose tables fit.
const FEW_REGISTERS: u32 = 40;
const SHORT_KERNEL: usize = 120;
/// An access of at most this size lies within one granule, if it is aligned.
const GRANULE_BYTES: u32 = 16;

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

/// It leaves [`Marker`]s for the back end to lower.
pub fn lower(function: Value, target: Target, sites: &[Site], on_gpu: bool) {
    let sums = if function.has_attribute(TWIN) { Sum::all_in(function, sites) } else { Vec::new() };
    if sums.is_empty() {
        return;
    }
    let instructions = function.instructions();
    if on_gpu {
        limit_registers(function, &instructions);
    }
    let lowering = Lowering::new(function, &sums, target, on_gpu);
    for &instruction in &instructions {
        let [global, shared] = [Space::Global, Space::Shared].map(|space| sees(instruction, space));
        if global.or(shared).is_some() {
            let ranges = ranges(instruction, sites).into_iter();
            ranges.for_each(|range| lowering.observe(instruction, range, global, shared.is_some()));
        }
    }
    sums.iter().for_each(|sum| lowering.add(sum, target));
}

fn sees(instruction: Value, space: Space) -> Option<Sees> {
    let is_ruled_out = space == Space::Global && instruction.block().function().has_attribute(UNOBSERVED);
    Sees::of(instruction, space).filter(|_| !is_ruled_out)
}

fn is_observer(instruction: Value) -> bool {
    sees(instruction, Space::Global).or(sees(instruction, Space::Shared)).is_some()
}

/// The assembler would give the library's slow paths as many registers as they can use. A large block could then not
/// be launched, and few small ones would be resident.
fn limit_registers(function: Value, instructions: &[Value]) {
    let is_simple = instructions.len() <= SHORT_KERNEL && !instructions.iter().copied().any(is_observer);
    let most = if is_simple { FEW_REGISTERS } else { MOST_REGISTERS };
    if !["nvvm.maxntid", "nvvm.maxnreg"].iter().any(|name| function.has_attribute(name)) {
        function.set_attribute_text("nvvm.maxnreg", &most.to_string());
    }
}

fn call(builder: &Builder, result: Type, name: &str, arguments: &[Value]) -> Value {
    builder.call_named(result, &format!("{PREFIX}{name}"), arguments)
}

struct Lowering {
    formats: BTreeSet<Format>,
    on_gpu: bool,
    /// The table's memory and its number of entries, which is 0 if there is none.
    table: [Value; 2],
    table_takes_global_sums: bool,
    /// Whether a write may end a sum before the launch does.
    may_discard: Value,
    /// On a GPU, the shared variable that holds the block's window.
    lease: Option<Value>,
    uses_cluster: bool,
    /// The lowest and the highest granule that the thread has added to. Addresses are cut to 32 bits, which can only
    /// make an access look further than it need.
    own_granules: Option<[Value; 2]>,
    /// The kernel may count on a warp's lanes staying together, which our branches must then not spoil.
    keeps_lanes_together: bool,
}

impl Lowering {
    /// Also builds what the function does first and last.
    fn new(function: Value, sums: &[Sum], target: Target, on_gpu: bool) -> Self {
        let (instructions, module) = (function.instructions(), function.module());
        let start = &Builder::after_slots(function);
        let returns = instructions.iter().filter(|each| each.is_op(Opcode::LLVMRet));
        let ends: Vec<Builder> = returns.map(|&each| Builder::before(each)).collect();
        let formats: BTreeSet<Format> = sums.iter().map(|sum| sum.format(target)).collect();
        let shared_variable = |bytes| {
            let content = Type::int(8).array(bytes).undefined();
            module.add_private_variable("sums", content, address_space::SHARED).aligned(16)
        };

        let has_shared_sums = sums.iter().any(|sum| sum.may_be_in(Space::Shared));
        let lease = (on_gpu && has_shared_sums).then(|| shared_variable(LEASE_BYTES));
        if let Some(lease) = lease {
            call(start, Type::void(), "take_window", &[lease]);
        }
        let table_bytes = |entries: u32| u64::from(entries) * ENTRY_BYTES + SUMMARY_BYTES;
        let entries = match function.has_attribute(MAY_HAVE_TABLE) {
            true if on_gpu => {
                let spare = spare_shared_bytes(function);
                GPU_TABLE_SIZES.into_iter().find(|&entries| table_bytes(entries) <= spare)
            }
            may_have_table => may_have_table.then_some(CPU_TABLE_SIZE),
        };
        let table = match entries {
            Some(entries) => {
                let bytes = table_bytes(entries);
                let memory = if on_gpu {
                    shared_variable(bytes)
                } else {
                    start.slot(Type::int(8).array(bytes)).aligned(16)
                };
                let table = [memory, Value::u32(entries)];
                call(start, Type::void(), "clear_table", &table);
                for end in &ends {
                    for &format in &formats {
                        call(
                            end,
                            Type::void(),
                            "flush_table",
                            &[table[0], table[1], Value::u32(format as u32)],
                        );
                    }
                }
                table
            }
            None => no_table(on_gpu),
        };
        if let Some(lease) = lease {
            ends.iter().for_each(|end| _ = call(end, Type::void(), "leave_window", &[lease]));
        }

        let has_own_observer = instructions.iter().any(|&each| sees(each, Space::Global) == Some(Sees::Own));
        let own_granules = has_own_observer.then(|| {
            [u32::MAX, 0].map(|first| {
                let slot = start.slot(Type::int(32));
                start.store(Value::u32(first), slot);
                slot
            })
        });
        let discards = |&each: &Value| is_observer(each) && !each.is_op(Opcode::LLVMLoad);
        let counts_on_lanes = |&each: &Value| {
            matches!(Marker::of(each), Some(Marker::Wave(_)))
                || each.is_op(Opcode::LLVMLoad) && each.is_volatile()
        };
        Self {
            formats,
            on_gpu,
            table,
            table_takes_global_sums: function.has_attribute(GROUPS_APART),
            may_discard: Value::u32(instructions.iter().any(discards).into()),
            lease,
            uses_cluster: instructions.iter().copied().any(involves_cluster),
            own_granules,
            keeps_lanes_together: on_gpu && instructions.iter().any(counts_on_lanes),
        }
    }

    fn table_for(&self, space: Space) -> [Value; 2] {
        if space == Space::Shared || self.table_takes_global_sums {
            self.table
        } else {
            no_table(self.on_gpu)
        }
    }

    fn with_lanes_together(&self, builder: &Builder, body: impl FnOnce()) {
        let lanes = self.keeps_lanes_together.then(|| builder.intrinsic("llvm.nvvm.activemask", &[], &[]));
        body();
        lanes.into_iter().for_each(|lanes| _ = builder.intrinsic("llvm.nvvm.bar.warp.sync", &[], &[lanes]));
    }

    /// What the accumulators know a byte by.
    fn place(&self, builder: &Builder, pointer: Value, space: Space) -> Value {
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

    fn add(&self, sum: &Sum, target: Target) {
        let (atomic, builder) = (atomic_call(sum.call.call), &Builder::before(sum.call.call));
        let (operation, format) = (sum.atomic.operation, Value::u32(sum.format(target) as u32));
        let sign = if operation.op == Op::Sub { 1 << (operation.ty.element().bits() - 1) } else { 0 };
        let add_in = |builder: &Builder, space| {
            if let Some(slots) = self.own_granules.filter(|_| space == Space::Global) {
                for (slot, extreme) in slots.into_iter().zip(["llvm.umin", "llvm.umax"]) {
                    let both = [builder.load(Type::int(32), slot), granule(builder, atomic.cell)];
                    builder.store(builder.intrinsic(extreme, &[Type::int(32)], &both), slot);
                }
            }
            let [tags, entries] = self.table_for(space);
            for (cell, bits) in elements(builder, atomic, operation.ty) {
                let addend = builder.xor(builder.resize(bits, 64), Value::u64(sign));
                let place = self.place(builder, cell, space);
                call(
                    builder,
                    Type::void(),
                    "add",
                    &[cell, place, format, addend, tags, entries, self.may_discard],
                );
            }
        };
        self.with_lanes_together(builder, || {
            for space in [Space::Global, Space::Shared] {
                when_in(builder, atomic.cell, sum.atomic.space, space, |builder| add_in(builder, space));
            }
        });
        atomic.call.replace_with(atomic.call.ty().undefined());
    }

    fn observe(&self, access: Value, range: Range, in_global: Option<Sees>, in_shared: bool) {
        let builder =
            &if range.visit == Visit::Read { Builder::after(access) } else { Builder::before(access) };
        // What a load got goes through memory only if it has to be corrected. That leaves a choice of two values.
        let loaded = (range.visit == Visit::Read && !is_copy(access)).then(|| {
            let (users, slot) = (access.users(), builder.slot(access.ty()));
            builder.store(access, slot);
            (users, slot)
        });
        let start = match range.start.ty().is_pointer() {
            true => builder.generic(range.start),
            false => builder.reinterpret(range.start, Type::pointer()),
        };
        let known = if range.start.ty().is_pointer() { space_of(range.start) } else { Space::Global };
        let bytes = builder.resize(range.bytes, 64);

        let visit = |builder: &Builder, space, is_likely: bool| {
            let (place, [tags, entries]) = (self.place(builder, start, space), self.table_for(space));
            for format in self.formats.iter().map(|&format| Value::u32(format as u32)) {
                let may_cover = match is_likely {
                    true => Value::bool(true),
                    false => call(builder, Type::int(1), "may_cover", &[place, bytes, format, tags, entries]),
                };
                builder.when(may_cover, |builder| {
                    let visit = |copy| {
                        let arguments = [
                            Value::u32(range.visit as u32),
                            start,
                            place,
                            bytes,
                            format,
                            copy,
                            tags,
                            entries,
                        ];
                        call(builder, Type::void(), "visit", &arguments);
                    };
                    match loaded {
                        Some((_, value)) => {
                            let copy = builder.slot(access.ty());
                            builder.store(builder.load(access.ty(), value), copy);
                            visit(copy);
                            builder.store(builder.load(access.ty(), copy), value);
                        }
                        None if range.visit == Visit::Read => visit(builder.generic(access.operand(0))),
                        None => visit(Type::pointer().zero()),
                    }
                });
            }
        };
        let visit_global = |builder: &Builder| match self.own_granules {
            Some(slots) if in_global == Some(Sees::Own) && lies_in_one_granule(access, range) => {
                let ([lowest, highest], own) =
                    (slots.map(|slot| builder.load(Type::int(32), slot)), granule(builder, start));
                let is_outside = builder.or(builder.below(own, lowest), builder.below(highest, own));
                let is_inside = [builder.not(is_outside), Value::bool(false)];
                let is_inside = builder.intrinsic("llvm.expect", &[Type::int(1)], &is_inside);
                builder.when(is_inside, |builder| visit(builder, Space::Global, true));
            }
            _ => visit(builder, Space::Global, false),
        };
        self.with_lanes_together(builder, || {
            if in_global.is_some() {
                when_in(builder, start, known, Space::Global, visit_global);
            }
            if in_shared {
                when_in(builder, start, known, Space::Shared, |builder| visit(builder, Space::Shared, false));
            }
        });
        if let Some((users, slot)) = loaded {
            let corrected = builder.load(access.ty(), slot);
            for user in users {
                let uses = (0..).zip(user.operands()).filter(|&(_, operand)| operand == access);
                uses.for_each(|(index, _)| user.set_operand(index, corrected));
            }
        }
    }
}

fn no_table(on_gpu: bool) -> [Value; 2] {
    let space = if on_gpu { address_space::SHARED } else { address_space::GENERIC };
    [Type::pointer_in(space).zero(), Value::u32(0)]
}

/// Builds `body` for the case that a pointer, whose space may be known, lies in `space`.
fn when_in(builder: &Builder, pointer: Value, known: Space, space: Space, body: impl FnOnce(&Builder)) {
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

fn granule(builder: &Builder, pointer: Value) -> Value {
    builder.and(builder.resize(builder.address(pointer), 32), Value::u32(!(GRANULE_BYTES - 1)))
}

fn lies_in_one_granule(access: Value, range: Range) -> bool {
    let alignment = match access.opcode() {
        Some(Opcode::LLVMLoad | Opcode::LLVMStore) => access.alignment(),
        _ if matches!(Marker::of(access), Some(Marker::Atomic(_))) => GRANULE_BYTES,
        _ if is_copy(access) => access.argument_alignment(u32::from(range.visit == Visit::Read)),
        _ => 1,
    };
    range.bytes.as_int().is_some_and(|bytes| bytes <= alignment.min(GRANULE_BYTES).into())
}
