//! Turns a twin's sums, and the accesses that may see them, into calls of `support/sums`.

use atomscope_atomics::{Op, Space, Target};
use atomscope_image::Site;

use super::library::call;
use super::sum::{Sum, atomic_call, elements};
use super::workspace::{Workspace, when_in};
use super::{TWIN, visits};
use crate::ir::{Builder, Opcode, Type, Value};

/// What each thread of the largest block can have.
const MOST_REGISTERS: u32 = 64;
/// Enough for a kernel of so many instructions that only adds, and few enough for all the blocks whose tables fit.
const FEW_REGISTERS: u32 = 40;
const SHORT_KERNEL: usize = 120;

/// It leaves [`Marker`](crate::form::Marker)s for the back end to lower.
pub fn lower(function: Value, target: Target, sites: &[Site], on_gpu: bool) {
    let sums = if function.has_attribute(TWIN) { Sum::all_in(function, sites) } else { Vec::new() };
    if sums.is_empty() {
        return;
    }
    let instructions = function.instructions();
    let observers: Vec<Value> =
        instructions.iter().copied().filter(|&each| visits::is_observer(each)).collect();
    if on_gpu {
        let is_simple = instructions.len() <= SHORT_KERNEL && observers.is_empty();
        limit_registers(function, if is_simple { FEW_REGISTERS } else { MOST_REGISTERS });
    }
    let workspace = Workspace::new(function, &sums, target, on_gpu);
    let may_discard = Value::u32(observers.iter().any(|each| !each.is_op(Opcode::LLVMLoad)).into());
    let own = visits::insert(function, &observers, &workspace, sites);

    for sum in sums {
        let (atomic, builder) = (atomic_call(sum.call.call), &Builder::before(sum.call.call));
        let (operation, format) = (sum.atomic.operation, sum.format(target).number());
        let sign = if operation.op == Op::Sub { 1 << (operation.ty.element().bits() - 1) } else { 0 };
        let add_in = |builder: &Builder, space| {
            own.filter(|_| space == Space::Global)
                .into_iter()
                .for_each(|own| own.extend(builder, atomic.cell));
            let [tags, entries] = workspace.table_for(space);
            for (cell, bits) in elements(builder, atomic, operation.ty) {
                let addend = builder.xor(builder.resize(bits, 64), Value::u64(sign));
                let place = workspace.place(builder, cell, space);
                call(
                    builder,
                    Type::void(),
                    "add",
                    &[cell, place, format, addend, tags, entries, may_discard],
                );
            }
        };
        workspace.with_lanes_together(builder, || {
            for space in [Space::Global, Space::Shared] {
                when_in(builder, atomic.cell, sum.atomic.space, space, |builder| add_in(builder, space));
            }
        });
        atomic.call.replace_with(atomic.call.ty().undefined());
    }
}

/// The assembler would give the library's slow paths as many registers as they can use. A large block could then not
/// be launched, and few small ones would be resident.
fn limit_registers(function: Value, most: u32) {
    if !["nvvm.maxntid", "nvvm.maxnreg"].iter().any(|name| function.has_attribute(name)) {
        function.set_attribute_text("nvvm.maxnreg", &most.to_string());
    }
}
