//! The float atomics that cannot be made reproducible, and what the user is told.

use std::collections::HashSet;

use atomscope_atomics::{Atomic, Op, Space, Type as Cell};
use atomscope_image::asynchronous::{AsyncCall, AsyncOp};

use super::accesses::assembly;
use super::depends_on_order;
use super::rivals::{self, sources};
use super::sum::{Sum, computes_on_floats};
use super::workspace::{LEASE_BYTES, spare_shared_bytes};
use crate::analysis::flow::{is_consumed, is_pure};
use crate::analysis::pointers::{is_copy, space_of};
use crate::analysis::recomputable::Recomputable;
use crate::combine::Roots;
use crate::form::{ASYNC_CALL, AtomicCall, Marker, atomics_in};
use crate::ir::{Opcode, Type, Value};
use crate::sites::{Sites, describe};

pub struct Refusal(String);

impl Refusal {
    fn new(instruction: Value, what: &str, why: &str) -> Self {
        Self(format!("{}: --deterministic cannot make {what} reproducible: {why}", describe(instruction)))
    }

    pub fn hidden_access(access: Value, sum: &Sum) -> Self {
        let why = format!(
            "the call, copy or assembly at {} may reach its cell before the launch ends, and would miss the addends",
            describe(access)
        );
        Self::new(sum.call.call, "this float sum", &why)
    }

    pub fn signal_to_host(signal: Value, sum: &Sum) -> Self {
        let why = format!(
            "{} has system scope, so the host may read the cell before the launch ends and its sum is rounded",
            describe(signal)
        );
        Self::new(sum.call.call, "this float sum", &why)
    }

    pub fn into_message(self) -> String {
        self.0
    }
}

pub fn check_atomics(twin: Value, sites: &Sites) -> Result<(), Refusal> {
    for call in atomics_in(twin) {
        let atomic = call.described(&sites.sites);
        let op = atomic.operation.op;
        if computes_on_floats(atomic) && is_consumed(call.call) && !call.changes_nothing(op) {
            let why = "its result is used, and that depends on which atomics came before it";
            return Err(Refusal::new(call.call, &format!("this float atomic {op}"), why));
        }
        if exchanges_computed_float(call, atomic) {
            let why = "it stores a float that is computed from the cell's old value, and is no loop that atomscope \
                       knows for a sum, a minimum or a maximum";
            return Err(Refusal::new(call.call, &format!("this {op}"), why));
        }
        if exchanges_rival_floats(call, atomic) {
            let why =
                "work-items may bring different values to one cell, and their order decides which stays";
            return Err(Refusal::new(call.call, &format!("this float {op}"), why));
        }
    }
    match twin.instructions().into_iter().find(|&each| reduces_floats_in_hardware(each)) {
        Some(each) => Err(Refusal::new(each, "this reduction", "the hardware may add floats in any order")),
        None => Ok(()),
    }
}

/// Kernels and their twins share the functions that were not inlined.
pub fn check_callees(callees: &[Value], sites: &Sites) -> Result<(), Refusal> {
    match callees.iter().flat_map(|callee| callee.instructions()).find(|&each| depends_on_order(each, sites))
    {
        Some(each) => Err(Refusal::new(each, "this float atomic", "it is in a recursive or indirect call")),
        None => Ok(()),
    }
}

/// The assembler would refuse the whole module, and so the program's other kernels too.
pub fn check_room_for_lease(twin: Value, sums: &[Sum]) -> Result<(), Refusal> {
    match sums.iter().find(|sum| sum.may_be_in(Space::Shared)) {
        Some(sum) if spare_shared_bytes(twin) < LEASE_BYTES => {
            let why =
                format!("that takes {LEASE_BYTES} bytes of static shared memory, and the kernel leaves none");
            Err(Refusal::new(sum.call.call, "this float sum", &why))
        }
        _ => Ok(()),
    }
}

/// Whether an exchange or a compare-exchange stores float arithmetic on what it found, or on what it expects.
pub fn exchanges_computed_float(call: AtomicCall, atomic: Atomic) -> bool {
    let op = atomic.operation.op;
    if atomic.space == Space::Private || !(op.is_cas() || op == Op::Exchange) {
        return false;
    }
    // A loop may read the cell anew each time, and then expects what it has read.
    let is_read = |each: &Value| {
        let is_shared_load = each.is_op(Opcode::LLVMLoad) && space_of(each.operand(0)) != Space::Private;
        is_shared_load || is_copy(*each) || matches!(Marker::of(*each), Some(Marker::Atomic(_)))
    };
    let guesses = if op.is_cas() { sources(call.expected) } else { HashSet::new() };
    let olds: HashSet<Value> = guesses.into_iter().filter(is_read).chain([call.call]).collect();
    let mut computed = sources(call.operand).into_iter().filter(|&each| is_float_arithmetic(each));
    computed.any(|each| !sources(each).is_disjoint(&olds))
}

/// Whether it is an exchange or a compare-exchange of floats in which work-items may compete. They do not if all bring
/// the same value, as when one takes a total and leaves a zero, or if each publishes its own value in a cell of its own.
pub fn exchanges_rival_floats(call: AtomicCall, Atomic { operation, space, .. }: Atomic) -> bool {
    operation.ty.is_float()
        && (operation.op.is_cas() || operation.op == Op::Exchange)
        && space != Space::Private
        && !call.changes_nothing(operation.op)
        && Recomputable::of(call.operand) != Some(Recomputable::Launch)
        && (is_consumed(call.call) || !rivals::bring_one_value(call, space))
}

/// A float atomic that is no sum, among the addends of its own cell, finds whichever of them have arrived.
pub fn check_neighbours(roots: &Roots, sums: &[Sum], sites: &Sites) -> Result<(), Refusal> {
    for call in atomics_in(roots.function).filter(|call| sums.iter().all(|sum| sum.call.call != call.call)) {
        let Atomic { operation, space, .. } = call.described(&sites.sites);
        let is_idle = operation.op == Op::Load && !is_consumed(call.call);
        let rival = || sums.iter().find(|sum| rivals::may_overlap(roots, call, space, sum.call));
        if let Some(sum) =
            (operation.ty.is_float() && space != Space::Private && !is_idle).then(rival).flatten()
        {
            let why = format!(
                "nothing orders it with the sum at {}, which has the same cell",
                describe(sum.call.call)
            );
            return Err(Refusal::new(call.call, &format!("this float atomic {}", operation.op), &why));
        }
    }
    Ok(())
}

fn is_float_arithmetic(value: Value) -> bool {
    use Opcode::*;
    let ty = value.ty().scalar();
    (ty.float_bits().is_some() || ty == Type::bfloat())
        && matches!(value.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem | LLVMCall))
        && is_pure(value)
}

/// A bulk or asynchronous reduction, or assembly that has no translation. A tensor's type is known only at run time.
pub fn reduces_floats_in_hardware(instruction: Value) -> bool {
    if instruction.calls(ASYNC_CALL) {
        let word = |offset: usize| instruction.operand((offset / size_of::<u64>()) as u32).as_int();
        let reduction = word(std::mem::offset_of!(AsyncCall, reduction)).unwrap_or_default() as u32;
        let is_float = Cell::from_number(reduction >> 8).is_some_and(Cell::is_float);
        return reduction != 0 && (is_float || word(0) == Some(AsyncOp::TensorStore as i64));
    }
    assembly(instruction).unwrap_or_default().split([' ', '\t', '\n', ';', '{']).any(|word| {
        ["red.", "atom.", "cp.reduce.", "multimem.red."].iter().any(|start| word.starts_with(start))
            && ["f16", "f32", "f64", ".tensor"].iter().any(|part| word.contains(part))
    })
}
