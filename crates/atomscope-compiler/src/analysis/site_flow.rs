//! Where each access, fence and barrier lies among its function's loops, and the part that it plays.
//!
//! A report's advice depends on these facts: `x += 1` needs an atomic, a polled flag needs an acquire, and a
//! race that spans two iterations needs a barrier at the end of the loop. They are guesses from the shape of
//! the code, so nothing that decides whether two accesses race may use them.

use std::collections::{HashMap, HashSet};

use atomscope_atomics::{Op, Space};
use atomscope_image::{EnclosingLoop, Flow, Role, SiteKind, WaveOp};

use super::flow::{dependents, is_pure};
use super::loops::{Loop, Loops};
use super::pointers::{space_of, spelled_alike};
use crate::form::{AtomicCall, Marker, WaveCall};
use crate::ir::{Opcode, Value};
use crate::sites::Sites;

/// How many instructions are followed back from a store's value, or from a poll's address.
const MOST_OPERANDS: usize = 64;

/// By instruction. Call it before the function is instrumented.
pub fn of_function(function: Value, sites: &Sites) -> HashMap<Value, Flow> {
    let Loops { loops, order } = Loops::new(function);
    let describe = |(index, each): (u32, &Loop)| EnclosingLoop {
        index,
        // Clang puts the jump that repeats a loop on the loop's own line.
        location: sites.location(each.latches[each.latches.len() - 1].terminator()),
        has_barrier: each.instructions().any(|instruction| is_barrier(instruction, sites)),
    };
    let described: Vec<EnclosingLoop> = (0..).zip(&loops).map(describe).collect();
    // A function goes by the number of a site of its own: a marker's, or the first that it is about to get.
    let first_marked = function.instructions().into_iter().find_map(marked_site);
    let id = first_marked.unwrap_or(sites.sites.len() as u32);

    let mut flows: HashMap<Value, Flow> = HashMap::new();
    for block in order {
        let around: Vec<EnclosingLoop> = described
            .iter()
            .copied()
            .filter(|each| loops[each.index as usize].body.contains(&block))
            .collect();
        // A loop with a barrier in it works in rounds. It does not wait for a value.
        let spin = around.last().filter(|each| !each.has_barrier).map(|each| &loops[each.index as usize]);
        let rounds = around.last().filter(|each| each.has_barrier).map(|each| &loops[each.index as usize]);
        for instruction in block.instructions().into_iter().filter(|&each| may_have_site(each)) {
            let step = flows.len() as u32;
            let mut flow = Flow { function: id, step, loops: around.clone(), ..Flow::default() };
            if let Some(Marker::Atomic(atomic)) = Marker::of(instruction) {
                let op = atomic.described(&sites.sites).operation.op;
                (flow.role, flow.changes_nothing) =
                    (role_of_atomic(atomic, op, spin), atomic.changes_nothing(op));
                if rounds.is_some_and(|each| polls_for_group(each, atomic, op)) {
                    flow.role = Role::Poll;
                }
            } else if instruction.is_op(Opcode::LLVMLoad) {
                if spin.is_some_and(|each| waits_on(each, instruction, instruction.operand(0))) {
                    flow.role = Role::Poll;
                }
            } else if instruction.is_op(Opcode::LLVMStore) {
                match load_updated_by(instruction).and_then(|load| flows.get_mut(&load)) {
                    Some(load) if load.role != Role::Poll => {
                        (load.role, flow.role) = (Role::Update(step), Role::Update(step))
                    }
                    _ if instruction.operand(0).is_zero() => flow.role = Role::Clear,
                    _ => {}
                }
            }
            flows.insert(instruction, flow);
        }
    }
    flows
}

/// The site that an atomic, a fence, a barrier or a wave call already has.
pub fn marked_site(instruction: Value) -> Option<u32> {
    match Marker::of(instruction)? {
        Marker::Atomic(AtomicCall { site, .. })
        | Marker::Fence { site, .. }
        | Marker::Barrier { site, .. }
        | Marker::Wave(WaveCall { site, .. }) => Some(site),
        _ => None,
    }
}

fn may_have_site(instruction: Value) -> bool {
    instruction.is_op(Opcode::LLVMLoad)
        || instruction.is_op(Opcode::LLVMStore)
        || instruction.calls("llvm.mem")
        || marked_site(instruction).is_some()
}

fn is_barrier(instruction: Value, sites: &Sites) -> bool {
    marked_site(instruction).is_some_and(|site| {
        matches!(
            sites.sites[site as usize].kind,
            SiteKind::Barrier | SiteKind::Wave { op: WaveOp::Sync | WaveOp::NamedBarrier, .. }
        )
    })
}

fn role_of_atomic(atomic: AtomicCall, op: Op, spin: Option<&Loop>) -> Role {
    let polls_in = |each: &Loop| {
        // Neither a retry loop, whose expected value changes, nor a loop that draws tasks from a counter waits.
        let retries = op.is_cas() && !is_fixed_in(each, atomic.expected);
        let draws = matches!(op, Op::Add | Op::Sub) && !atomic.operand.is_zero();
        let works = || each.instructions().any(|instruction| stored_space(instruction).is_some());
        !(retries || draws && works()) && waits_on(each, atomic.call, atomic.cell)
    };
    if spin.is_some_and(polls_in) {
        return Role::Poll;
    }
    // A value that is stored in shared memory may decide a branch of the whole group after a barrier.
    let flow = dependents(atomic.call);
    let ends_there = |&consumer: &Value| {
        stored_space(consumer)
            .is_some_and(|space| space == Space::Global || !flow.values.contains(&consumer.operand(0)))
    };
    if !flow.consumers.is_empty() && flow.consumers.iter().all(ends_there) {
        Role::FeedsStores
    } else {
        Role::Other
    }
}

/// Whether the loop does nothing but hand the atomic's result to the group through shared memory. Every loop of
/// Triton's that waits for a lock or a flag has this shape.
fn polls_for_group(each: &Loop, atomic: AtomicCall, op: Op) -> bool {
    let retries = op.is_cas() && !is_fixed_in(each, atomic.expected);
    let draws = matches!(op, Op::Add | Op::Sub) && !atomic.operand.is_zero();
    let result = dependents(atomic.call).values;
    let hands_over = |store: Value| {
        stored_space(store) == Some(Space::Shared)
            && (store.operand(0) == atomic.call || result.contains(&store.operand(0)))
    };
    let works = |other: Value| match Marker::of(other) {
        Some(Marker::Atomic(_)) => other != atomic.call,
        _ => stored_space(other).is_some() && !hands_over(other),
    };
    !(retries || draws)
        && is_fixed_in(each, atomic.cell)
        && each.instructions().any(hands_over)
        && !each.instructions().any(works)
}

/// For a store that other work-items can see.
fn stored_space(instruction: Value) -> Option<Space> {
    let space = instruction.is_op(Opcode::LLVMStore).then(|| space_of(instruction.operand(1)));
    space.filter(|&space| space != Space::Private)
}

/// Whether the loop reads one cell each time, and the value decides whether it ends.
fn waits_on(each: &Loop, read: Value, cell: Value) -> bool {
    let ends_loop = |consumer: &Value| {
        consumer.condition().is_some()
            && each.body.contains(&consumer.block())
            && consumer.block().successors().iter().any(|next| !each.body.contains(next))
    };
    // A counted loop whose bound lies in memory reads one cell each time too.
    let is_bound =
        || read.is_op(Opcode::LLVMLoad) && !read.is_volatile() && each.is_counted_by(&|load| load == read);
    is_fixed_in(each, cell) && dependents(read).consumers.iter().any(ends_loop) && !is_bound()
}

/// Whether the value is the same in every iteration.
fn is_fixed_in(each: &Loop, value: Value) -> bool {
    let is_inside = |value: Value| value.is_instruction() && each.body.contains(&value.block());
    let is_steady = |value: Value| {
        is_pure(value) && !value.is_op(Opcode::LLVMPHI)
            || matches!(Marker::of(value), Some(Marker::Query { query, .. }) if query.is_fixed())
    };
    sources(vec![value], |value| is_inside(value) && is_steady(value))
        .into_iter()
        .all(|source| !is_inside(source))
}

/// The load of the same cell that the store's value comes from, or that decides whether it stores.
fn load_updated_by(store: Value) -> Option<Value> {
    let (module, cell) = (store.block().function().module(), store.operand(1));
    let test = store.block().only_way_in().and_then(Value::condition);
    let starts = [store.operand(0)].into_iter().chain(test).collect();
    sources(starts, |value| value.is_instruction() && is_pure(value))
        .into_iter()
        .find(|source| source.is_op(Opcode::LLVMLoad) && spelled_alike(module, source.operand(0), cell))
}

/// The values that `starts` are computed from, going back through the instructions that `passes` accepts.
fn sources(mut pending: Vec<Value>, passes: impl Fn(Value) -> bool) -> Vec<Value> {
    let (mut seen, mut sources) = (HashSet::new(), Vec::new());
    while let Some(value) = pending.pop() {
        if !seen.insert(value) {
            continue;
        }
        if seen.len() < MOST_OPERANDS && passes(value) {
            pending.extend(value.operands());
        } else {
            sources.push(value);
        }
    }
    sources
}
