//! Which loops a wave must wait for, and which of those its own lanes could end.

use std::collections::HashSet;

use atomscope_image::Site;

use super::events::Object;
use super::places::Places;
use crate::analysis::calls::calls_program_code;
use crate::analysis::flow::{dependents, reach};
use crate::analysis::loops::Loop;
use crate::analysis::pointers::accesses;
use crate::analysis::waits::{is_poll, may_wait, probes};
use crate::form::Marker;
use crate::ir::{Block, Value};

/// Whether lanes must wait for each other before and after the loop. A search of a hash table polls too, as does a
/// retried compare-exchange, but those soon end by themselves and are common in kernels that need no lockstep.
pub fn holds_wave(looped: &Loop, sites: &[Site]) -> bool {
    may_wait(looped, sites) && (!probes(looped) && !retries(looped, sites) || own_wave_may_end(looped))
}

/// Whether the loop has a compare-exchange that expects what the loop has read. One that takes a lock expects a constant.
fn retries(looped: &Loop, sites: &[Site]) -> bool {
    looped.instructions().filter(|&each| is_poll(each)).map(dependents).any(|flow| {
        flow.consumers.iter().any(|&each| {
            matches!(Marker::of(each), Some(Marker::Atomic(call))
                if call.described(sites).operation.op.is_cas() && flow.values.contains(&call.expected))
                && looped.body.contains(&each.block())
        })
    })
}

/// Whether a lane that has left the loop, or passed it by, may write what the loop reads before it meets a barrier.
/// The runtime lets lanes go ahead of such a loop to see whether it hangs on them, which spoils the run if it does not.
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
