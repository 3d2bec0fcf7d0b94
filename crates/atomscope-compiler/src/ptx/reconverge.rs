//! Brings lanes back together before a wave call that has no mask.
//!
//! Such a call takes the lanes that are active, and NVIDIA's hardware does not promise that lanes
//! which parted at a branch are together again afterwards; after a loop with an atomic they often
//! are not. So where all the lanes that passed an earlier point must arrive, we note them there and
//! wait for them here: before the call, and before each iteration of a loop around it.

use std::collections::HashSet;

use atomscope_image::{Site, SiteKind};

use crate::analysis::flow::reach;
use crate::analysis::loops::Loops;
use crate::form::Marker;
use crate::ir::{Block, Builder, Opcode, Value};

pub fn run(function: Value, sites: &[Site]) {
    let is_unmasked = |marker| matches!(marker, Marker::Wave(call) if matches!(sites[call.site as usize].kind, SiteKind::Wave { masked: false, .. }));
    let callers: HashSet<Block> = Marker::all_in(function)
        .filter(|&(_, marker)| is_unmasked(marker))
        .map(|(call, _)| call.block())
        .collect();
    if callers.is_empty() {
        return;
    }
    let loops = Loops::new(function);
    let starts_iteration = |block: &Block| {
        let mut calling = loops.loops.iter().filter(|each| !each.body.is_disjoint(&callers));
        calling.any(|each| block.successors() == [each.header] || each.latches.contains(block))
    };
    for (position, &meeting) in loops.order.iter().enumerate() {
        if !callers.contains(&meeting) && !starts_iteration(&meeting) {
            continue;
        }
        let same_loops = |other: &Block| {
            loops.loops.iter().all(|each| each.body.contains(other) == each.body.contains(&meeting))
        };
        let mut earlier = loops.order[..position].iter().copied().filter(same_loops);
        if let Some(parting) = earlier.find(|&parting| all_lanes_arrive(function, parting, meeting)) {
            let lanes = at_start(parting).intrinsic("llvm.nvvm.activemask", &[], &[]);
            at_start(meeting).intrinsic("llvm.nvvm.bar.warp.sync", &[], &[lanes]);
        }
    }
}

/// After the block's phis, stack slots and meeting.
fn at_start(block: Block) -> Builder {
    let is_leading = |each: &Value| {
        each.is_op(Opcode::LLVMPHI) || each.is_op(Opcode::LLVMAlloca) || each.calls("llvm.nvvm.bar.warp.sync")
    };
    Builder::before(
        block.instructions().into_iter().find(|each| !is_leading(each)).unwrap_or(block.terminator()),
    )
}

/// Whether `meeting` is reached only through `parting`, and each lane there either reaches `meeting`
/// or leaves the kernel without waiting for another. The hardware does not wait for lanes that have left.
fn all_lanes_arrive(function: Value, parting: Block, meeting: Block) -> bool {
    if reach(vec![function.entry_block()], |block| block == parting).contains(&meeting) {
        return false;
    }
    let between = reach(parting.successors(), |block| block == meeting || block == parting);
    let misses_meeting = |block: &Block| !reach(vec![*block], |each| each == parting).contains(&meeting);
    let leaves_quietly = |block: Block| {
        let waits = |each| matches!(Marker::of(each), Some(Marker::Barrier { .. } | Marker::Wave(_)));
        function.is_kernel() && !block.instructions().into_iter().any(waits)
    };
    !between.contains(&parting) && between.into_iter().filter(misses_meeting).all(leaves_quietly)
}
