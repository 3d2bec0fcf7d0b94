//! Which wait loops the lanes of their own wave could end.
//!
//! The runtime lets lanes go ahead of such a loop to see whether it is hanging on them, which spoils the run if it is
//! not. So this looks for a write that those lanes could really make.

use std::collections::HashSet;

use super::events::Object;
use super::places::Places;
use crate::analysis::calls::calls_program_code;
use crate::analysis::flow::reach;
use crate::analysis::loops::Loop;
use crate::analysis::pointers::accesses;
use crate::analysis::waits::is_poll;
use crate::form::Marker;
use crate::ir::{Block, Value};

/// Whether a lane that has left the loop, or passed it by, may write what the loop reads before it meets a barrier.
pub fn own_wave_may_end(looped: &Loop) -> bool {
    let function = looped.header.function();
    if looped.instructions().any(is_barrier) {
        return false;
    } else if !function.is_kernel() {
        return true;
    }
    // A loop with a fence may wait on a plain read.
    let has_polls = looped.instructions().any(is_poll);
    let reads = looped.instructions().filter(|&each| !has_polls || is_poll(each));
    let polled: Vec<Object> = reads.flat_map(|each| objects(each, false)).collect();
    let ends_wait = |instruction: Value| {
        let is_polled = |written: &Object| polled.iter().any(|each| each.may_be(written, false));
        calls_program_code(instruction) || objects(instruction, true).iter().any(is_polled)
    };

    let places = Places::new(function);
    let has_barrier = |block: Block| block.instructions().into_iter().any(is_barrier);
    let ahead: HashSet<Block> =
        reach(Vec::from_iter(places.ways_round(looped.header, has_barrier)), has_barrier);
    let of_others =
        |block: &Block| !looped.body.contains(block) && !places.one_item_runs([looped.header, *block]);
    let before_barrier =
        |block: Block| block.instructions().into_iter().take_while(|&each| !is_barrier(each));
    ahead.into_iter().filter(of_others).flat_map(before_barrier).any(ends_wait)
}

fn is_barrier(instruction: Value) -> bool {
    matches!(Marker::of(instruction), Some(Marker::Barrier { .. }))
}

fn objects(instruction: Value, only_written: bool) -> Vec<Object> {
    let wanted = accesses(instruction).into_iter().flatten().filter(|access| access.writes || !only_written);
    wanted.flat_map(|access| Object::all_of(access.pointer)).collect()
}
