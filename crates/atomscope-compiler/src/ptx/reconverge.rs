//! Brings lanes back together before a wave call that has no mask.
//!
//! Such a call takes the lanes that are active, and NVIDIA's hardware does not promise that lanes
//! which parted at a branch are together again afterwards; after a loop with an atomic they often
//! are not. So where all the lanes that passed an earlier point must arrive, we note them there and
//! wait for them here: before the call, and before each iteration of a loop around it. Waiting any
//! sooner could stop a lane while it holds a lock.

use std::collections::HashMap;

use atomscope_image::{Manifest, SiteKind};

use crate::analysis::flow::reach;
use crate::analysis::loops::Loops;
use crate::form::Marker;
use crate::ir::{Block, Builder, Value};

pub fn run(function: Value, manifest: &Manifest) {
    // A program for NVIDIA expects no more of `__activemask` than the hardware gives.
    if manifest.target.spec().schedules_lanes_independently {
        return;
    }
    let mut first_calls: HashMap<Block, Value> = HashMap::new();
    for (call, marker) in Marker::all_in(function) {
        let Marker::Wave(wave) = marker else { continue };
        if matches!(manifest.sites[wave.site as usize].kind, SiteKind::Wave { masked: false, .. }) {
            first_calls.entry(call.block()).or_insert(call);
        }
    }
    if first_calls.is_empty() {
        return;
    }
    let Loops { loops, order } = Loops::new(function);
    let starts_iteration = |block: Block| {
        let mut calling =
            loops.iter().filter(|each| first_calls.keys().any(|caller| each.body.contains(caller)));
        calling.any(|each| block.successors() == [each.header] || each.latches.contains(&block))
    };
    for (position, &meeting) in order.iter().enumerate() {
        let point =
            first_calls.get(&meeting).copied().or(starts_iteration(meeting).then(|| meeting.terminator()));
        let Some(point) = point else { continue };
        let same_loops = |other: &&Block| {
            loops.iter().all(|each| each.body.contains(other) == each.body.contains(&meeting))
        };
        let mut earlier = order[..position].iter().filter(same_loops);
        if let Some(parting) = earlier.find(|&&parting| reconverges_at(function, parting, meeting)) {
            let lanes = Builder::before(parting.terminator()).intrinsic("llvm.nvvm.activemask", &[], &[]);
            Builder::before(point).intrinsic("llvm.nvvm.bar.warp.sync", &[], &[lanes]);
        }
    }
}

/// Whether `meeting` is reached only through `parting`, by more than one path, and each lane there
/// either reaches it or leaves the kernel without waiting for another. The hardware does not wait for
/// lanes that have left.
fn reconverges_at(function: Value, parting: Block, meeting: Block) -> bool {
    if reach(vec![function.entry_block()], |block| block == parting).contains(&meeting) {
        return false;
    }
    let between = reach(parting.successors(), |block| block == meeting || block == parting);
    let leads_to_meeting = |block: &Block| reach(vec![*block], |each| each == parting).contains(&meeting);
    let (on_the_way, astray): (Vec<Block>, Vec<Block>) = between.iter().copied().partition(leads_to_meeting);
    let forks = |block: &Block| {
        *block != meeting && block.successors().iter().filter(|next| on_the_way.contains(next)).count() > 1
    };
    let leaves_quietly = |block: Block| {
        let waits = |each| matches!(Marker::of(each), Some(Marker::Barrier { .. } | Marker::Wave(_)));
        function.is_kernel() && !block.instructions().into_iter().any(waits)
    };
    !between.contains(&parting)
        && on_the_way.iter().chain([&parting]).any(forks)
        && astray.into_iter().all(leaves_quietly)
}
