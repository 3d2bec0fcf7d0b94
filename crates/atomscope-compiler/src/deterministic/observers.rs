//! Finds the accesses of a twin that could see a sum before the launch ends.
//!
//! In a program without races, an access sees its own work-item's earlier addends, and those of work-items that have
//! since signalled to it. Any other access is left as it is.

use std::collections::HashSet;

use atomscope_atomics::{Order, Scope, Space};
use atomscope_image::Site;
use atomscope_image::ascend::EventKind;

use super::accesses::{Hidden, Range, Visit, assembly, hidden, may_meet, ranges};
use super::refusals::Refusal;
use super::sum::Sum;
use crate::analysis::calls::calls_program_code;
use crate::analysis::flow::{instructions_after, is_consumed};
use crate::analysis::pointers::space_of;
use crate::ascend::EventCall;
use crate::form::{ASYNC_CALL, Marker, involves_cluster};
use crate::ir::{Opcode, Value};
use crate::sites::Sites;

/// On a twin whose addends in global memory no other group can see before the launch ends.
pub const GROUPS_APART: &str = "atomscope-groups-apart";

/// Whose addends an access may have to see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sees {
    Own,
    Anyones,
}

impl Sees {
    fn mark(self, space: Space) -> String {
        format!("atomscope.sees.{}.{space}", if self == Self::Own { "own" } else { "anyones" })
    }

    pub fn of(instruction: Value, space: Space) -> Option<Self> {
        [Self::Own, Self::Anyones].into_iter().find(|sees| instruction.is_marked(&sees.mark(space)))
    }
}

/// The parts that an instruction can play in passing a signal.
#[derive(Clone, Copy, Default)]
struct Roles {
    /// It sends or receives within a group, as a barrier does.
    meets: bool,
    /// These are for signals through global memory.
    sends: bool,
    receives: bool,
}

impl Roles {
    const ALL: Self = Self { meets: true, sends: true, receives: true };

    fn of(instruction: Value, sites: &[Site]) -> Self {
        let through = |space: Space, sends: bool, receives: bool| {
            let in_group = matches!(space, Space::Shared | Space::Generic) && (sends || receives);
            let is_global = matches!(space, Space::Global | Space::Generic);
            Self { meets: in_group, sends: is_global && sends, receives: is_global && receives }
        };
        let meeting = Self { meets: true, ..Self::default() };
        match (Marker::of(instruction), instruction.opcode()) {
            _ if involves_cluster(instruction) || calls_program_code(instruction) => Self::ALL,
            (Some(Marker::Barrier { .. } | Marker::Wave(_)), _) => meeting,
            (Some(Marker::Fence { .. }), _) => Self::ALL,
            (Some(Marker::Atomic(call)), _) => {
                let atomic = call.described(sites);
                through(atomic.space, !call.changes_nothing(atomic.operation.op), is_consumed(instruction))
            }
            (_, Some(Opcode::LLVMLoad)) => {
                through(space_of(instruction.operand(0)), false, instruction.is_volatile())
            }
            (_, Some(Opcode::LLVMStore)) => {
                through(space_of(instruction.operand(1)), instruction.is_volatile(), false)
            }
            _ if EventCall::of(instruction).is_some_and(|event| event.kind == EventKind::Atomic) => {
                through(Space::Global, true, is_consumed(instruction))
            }
            _ if instruction.calls(ASYNC_CALL) || instruction.calls("llvm.nvvm.") => meeting,
            _ => match assembly(instruction) {
                Some(text) if ["[", "fence", "membar"].iter().any(|it| text.contains(it)) => Self::ALL,
                Some(text) if text.contains("bar") || text.contains("sync") => meeting,
                _ => Self::default(),
            },
        }
    }
}

fn after(points: impl IntoIterator<Item = Value>) -> HashSet<Value> {
    instructions_after(points, |_| false)
}

/// How far the addends in one space can get.
struct Spread {
    /// What their own work-items do afterwards.
    own: HashSet<Value>,
    /// What other work-items do once they have had a signal.
    others: HashSet<Value>,
    leaves_group: bool,
}

impl Spread {
    fn new(twin: Value, sums: &[Sum], roles: &[(Value, Roles)]) -> Self {
        let playing = |role: fn(Roles) -> bool| roles.iter().filter(move |it| role(it.1)).map(|it| it.0);
        let own = after(sums.iter().map(|sum| sum.call.call));
        // A barrier may meet another in the code, but not if every addend is still to come.
        let entry = twin.entry_block().first_instruction();
        let precedes_sums = |&meeting: &Value| {
            let can_be_skipped = || {
                let without = instructions_after([entry], |each| each == meeting);
                sums.iter().any(|sum| without.contains(&sum.call.call))
            };
            !own.contains(&meeting) && (meeting == entry || !can_be_skipped())
        };
        let mut others = HashSet::new();
        if playing(|it| it.meets).any(|each| own.contains(&each)) {
            others = after(playing(|it| it.meets).filter(|each| !precedes_sums(each)));
        }
        let is_sent = sums.iter().any(|sum| sum.atomic.sufficient_order() != Order::Relaxed)
            || playing(|it| it.sends).any(|each| own.contains(&each) || others.contains(&each));
        let leaves_group = is_sent && playing(|it| it.receives).next().is_some();
        if leaves_group {
            others = after(playing(|it| it.receives || it.meets));
        }
        Self { own, others, leaves_group }
    }

    fn reaches(&self, instruction: Value) -> bool {
        self.own.contains(&instruction) || self.others.contains(&instruction)
    }
}

/// Marks the accesses that must look for addends.
pub fn mark(twin: Value, callees: &[Value], all: &[Sum], sites: &Sites) -> Result<(), Refusal> {
    let sites = &sites.sites;
    let mut instructions = twin.instructions();
    instructions.retain(|&each| all.iter().all(|sum| sum.call.call != each));
    let roles: Vec<(Value, Roles)> =
        instructions.iter().map(|&each| (each, Roles::of(each, sites))).collect();
    twin.add_attribute(GROUPS_APART);
    for space in [Space::Global, Space::Shared] {
        let sums: Vec<Sum> = all.iter().copied().filter(|sum| sum.may_be_in(space)).collect();
        if sums.is_empty() {
            continue;
        }
        let spread = Spread::new(twin, &sums, &roles);
        if space == Space::Global && spread.leaves_group {
            twin.remove_attribute(GROUPS_APART);
        }
        let meets_sum = |start| sums.iter().any(|sum| may_meet(start, sum.call.cell, space));
        let is_hidden = |instruction| {
            hidden(instruction, sites).into_iter().any(|access| match access {
                Hidden::Through(pointer) => meets_sum(pointer),
                Hidden::AnywhereIn(own) => own == space,
            })
        };
        let callees_meet_sum = callees.iter().flat_map(|callee| callee.instructions()).any(|each| {
            ranges(each, sites).iter().any(|range| meets_sum(range.start))
                || !calls_program_code(each) && is_hidden(each)
        });
        for &(instruction, roles) in &roles {
            let met: Vec<Range> =
                ranges(instruction, sites).into_iter().filter(|range| meets_sum(range.start)).collect();
            // Shared memory may still have the limbs of an earlier group, which only a write discards.
            let is_exposed = spread.reaches(instruction) || space == Space::Shared;
            if is_exposed
                && if calls_program_code(instruction) { callees_meet_sum } else { is_hidden(instruction) }
            {
                return Err(Refusal::hidden_access(instruction, &sums[0]));
            }
            if space == Space::Global && spread.reaches(instruction) && signals_host(instruction, sites) {
                return Err(Refusal::signal_to_host(instruction, &sums[0]));
            }
            let polls = roles.receives || roles.meets;
            let writes = met.iter().any(|range| range.visit != Visit::Read);
            let sees = match space {
                _ if met.is_empty() => continue,
                _ if polls || spread.others.contains(&instruction) => Sees::Anyones,
                Space::Shared if writes || spread.own.contains(&instruction) => Sees::Anyones,
                Space::Global if spread.own.contains(&instruction) => Sees::Own,
                _ => continue,
            };
            instruction.mark(&sees.mark(space));
        }
    }
    Ok(())
}

/// Whether it is what a kernel does to hand its results to the host, or to another device, while it still runs.
fn signals_host(instruction: Value, sites: &[Site]) -> bool {
    match Marker::of(instruction) {
        Some(Marker::Fence { scope, order, .. }) => {
            scope.as_int() == Some(Scope::System as i64) && order.as_int() != Some(Order::Acquire as i64)
        }
        Some(Marker::Atomic(call)) => {
            let atomic = call.described(sites);
            atomic.scope == Some(Scope::System)
                && atomic.space != Space::Shared
                && atomic.sufficient_order().releases()
                && !atomic.operation.op.reads()
        }
        _ => false,
    }
}
