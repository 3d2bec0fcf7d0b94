//! A *pause* is a cut at which a work-item waits for nobody. It only ends one of the sweep's loops and starts another.
//!
//! It is written as a wave call whose site is [`PAUSE`] and a number. The call returns its value, and work-items go on
//! together only if they gave the same one.

use std::collections::HashSet;

use atomscope_image::wave_calls::PAUSE;

use crate::analysis::flow::{is_pure, reach};
use crate::analysis::loops::Loops;
use crate::form::{Marker, WaveCall};
use crate::ir::{Block, Builder, Value};

/// Computing this many instructions for nothing costs less than a pause.
const CHEAP_TAIL: usize = 24;

pub fn is_pause(site: u32) -> bool {
    site & PAUSE != 0
}

/// Numbers the pauses of one function.
#[derive(Default)]
pub struct Pauses(u32);

impl Pauses {
    pub fn emit(&mut self, builder: &Builder, value: Value) -> Value {
        self.0 += 1;
        Marker::Wave(WaveCall { site: PAUSE | self.0, mask: Value::u64(0), value, lane: Value::u32(0) })
            .emit(builder)
    }

    /// What follows a loop with wave calls would be part of the region that ends each iteration. Vector code would then
    /// run it every time, under a mask, and what cannot be vectorised in it would hold back the whole loop.
    pub fn insert_after_loops(&mut self, function: Value) {
        let has = |block: Block, wanted: fn(Marker) -> bool| {
            block.instructions().into_iter().filter_map(Marker::of).any(wanted)
        };
        let Loops { loops, order } = Loops::new(function);
        let mut exits = HashSet::new();
        for looped in loops {
            let body_has = |wanted| looped.body.iter().any(|&block| has(block, wanted));
            if body_has(|marker| matches!(marker, Marker::Wave(_)))
                && !body_has(|marker| matches!(marker, Marker::Barrier { .. }))
            {
                let next = looped.body.iter().flat_map(|block| block.successors());
                exits.extend(next.filter(|block| !looped.body.contains(block)));
            }
        }
        // An earlier pause does not need what a later one has cut off.
        for &exit in order.iter().rev().filter(|block| exits.contains(block)) {
            if !is_cheap_from(exit) {
                self.emit(&Builder::after_phis(exit), Value::u64(0));
            }
        }
    }
}

/// Whether there is only a little arithmetic from here to the next cuts.
fn is_cheap_from(start: Block) -> bool {
    let is_cut = |each: &Value| matches!(Marker::of(*each), Some(Marker::Wave(_) | Marker::Barrier { .. }));
    let blocks = reach(vec![start], |block| block.instructions().iter().any(is_cut));
    let before_cut = |block: Block| {
        block.instructions().into_iter().take_while(move |each| !is_cut(each) && *each != block.terminator())
    };
    let tail: Vec<Value> = blocks.into_iter().flat_map(before_cut).collect();
    tail.len() <= CHEAP_TAIL
        && tail
            .into_iter()
            .all(|each| is_pure(each) || matches!(Marker::of(each), Some(Marker::Query { .. })))
}
