//! Finds the compare-exchanges that claim a slot of a hash table for good.
//!
//! Once such a slot is taken, any copy of it is as good as the slot itself.

use atomscope_atomics::{Op, Scope, Space};
use atomscope_image::Site;

use super::footprint::Footprint;
use super::roots::Roots;
use crate::analysis::loops::Loops;
use crate::analysis::recomputable::Recomputable;
use crate::analysis::waits::probes;
use crate::form::{AtomicCall, Marker, atomics_in};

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
    let footprints = |each| Footprint::all_of(roots, each).unwrap_or_default();
    let may_give_back =
        |claim: &AtomicCall, slot: &Footprint, other: &Footprint| match Marker::of(other.instruction) {
            Some(Marker::Atomic(call)) => match call.described(sites).operation.op {
                Op::Cas | Op::WeakCas if call.call == claim.call || call.expected == claim.expected => false,
                op if call.changes_nothing(op) => false,
                // Sums and stores through other pointers are the table's payloads.
                Op::Add | Op::Min | Op::Max | Op::Or => slot.is_in_same_array(other),
                _ => slot.may_meet_anyway(other),
            },
            _ => !other.is_read && slot.is_in_same_array(other),
        };
    let others: Vec<Footprint> = roots.function.instructions().into_iter().flat_map(footprints).collect();
    let loops = Loops::new(roots.function).loops;
    let is_for_good = |claim: &&AtomicCall| {
        loops.iter().any(|each| each.body.contains(&claim.call.block()) && probes(each))
            && !footprints(claim.call)
                .iter()
                .any(|slot| others.iter().any(|other| may_give_back(claim, slot, other)))
    };
    claims.iter().filter(is_for_good).map(|claim| claim.site).collect()
}
