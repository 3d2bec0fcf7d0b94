//! Finds the compare-exchanges that claim a slot of a hash table for good.
//!
//! Once such a slot is taken, any copy of it is as good as the slot itself.

use atomscope_atomics::{Op, Scope, Space};
use atomscope_image::Site;

use super::footprint::Footprint;
use super::roots::Roots;
use crate::analysis::flow::is_consumed;
use crate::analysis::loops::Loops;
use crate::analysis::recomputable::Recomputable;
use crate::analysis::waits::probes;
use crate::form::{AtomicCall, Marker, atomics_in};
use crate::ir::{Opcode, Value};

/// Their sites, in a kernel that has no fence and only relaxed atomics.
pub fn find(roots: &Roots, sites: &[Site]) -> Vec<u32> {
    let is_claim = |call: &AtomicCall| {
        let atomic = call.described(sites);
        atomic.operation.op.is_cas()
            && matches!(atomic.space, Space::Global | Space::Generic)
            && matches!(atomic.operation.ty.bytes(), 4 | 8)
            && atomic.scope.is_some_and(|scope| scope <= Scope::Device)
            && Recomputable::of(call.expected) == Some(Recomputable::Launch)
    };
    let claims: Vec<AtomicCall> = atomics_in(roots.function).filter(is_claim).collect();
    if claims.is_empty() {
        return Vec::new();
    }
    // The table's payloads may lie among its keys, and be summed or stored plainly.
    let may_give_back = |claim: &AtomicCall, each: Value| match Marker::of(each) {
        Some(Marker::Atomic(call)) => match call.described(sites).operation.op {
            Op::Cas | Op::WeakCas => call.expected != claim.expected && call.call != claim.call,
            Op::Add | Op::Min | Op::Max | Op::Or => is_consumed(each) && !call.changes_nothing(Op::Add),
            op => op != Op::Load,
        },
        _ => each.is_op(Opcode::LLVMStore) && each.is_volatile(),
    };
    let footprints = |each| Footprint::all_of(roots, each).unwrap_or_default();
    let loops = Loops::new(roots.function).loops;
    let is_for_good = |claim: &&AtomicCall| {
        let slots = footprints(claim.call);
        let others = roots.function.instructions().into_iter().filter(|&each| may_give_back(claim, each));
        loops.iter().any(|each| each.body.contains(&claim.call.block()) && probes(each))
            && !others.flat_map(footprints).any(|other| slots.iter().any(|slot| slot.may_meet_anyway(&other)))
    };
    claims.iter().filter(is_for_good).map(|claim| claim.site).collect()
}
