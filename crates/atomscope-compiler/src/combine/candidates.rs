//! The atomics that their operation, space, order and scope allow to be combined.

use std::collections::HashSet;

use atomscope_atomics::{Atomic, Flavor, Op, Order, Scope, Space};
use atomscope_image::Site;

use super::retry_loops::IS_RARE;
use super::spaces::Spaces;
use super::update::Update;
use crate::form::{AtomicCall, atomics_in};
use crate::ir::Value;

#[derive(Clone, Copy)]
pub struct Candidate {
    pub call: AtomicCall,
    pub written: Op,
    pub update: Update,
}

impl Candidate {
    /// The same atomic in a copy of its function.
    pub fn in_copy(self, copy: Value) -> Option<Self> {
        Some(Self { call: atomics_in(copy).find(|call| call.site == self.call.site)?, ..self })
    }
}

/// `reached` is the kernel's function, then those that it can call. Tells `refuse` why each other atomic is left out.
pub fn find(reached: &[Value], sites: &[Site], mut refuse: impl FnMut(u32, &'static str)) -> Vec<Candidate> {
    let calls: Vec<AtomicCall> = reached.iter().flat_map(|&each| atomics_in(each)).collect();
    let mut seen = HashSet::new();
    let repeated: HashSet<u32> =
        calls.iter().map(|call| call.site).filter(|&site| !seen.insert(site)).collect();
    let (spaces, mut found) = (Spaces::of(reached), Vec::new());
    for call in calls.into_iter().filter(|each| !each.call.has_attribute(IS_RARE)) {
        let atomic = call.described(sites);
        match eligible(call, atomic, &spaces) {
            _ if atomic.operation.flavor == Flavor::Internal => {}
            Err(why) => refuse(call.site, why),
            Ok(_) if call.call.block().function() != reached[0] || repeated.contains(&call.site) => {
                refuse(call.site, "it is in a function that was not inlined");
            }
            Ok(update) => found.push(Candidate { call, written: atomic.operation.op, update }),
        }
    }
    found
}

fn eligible(call: AtomicCall, atomic: Atomic, spaces: &Spaces) -> Result<Update, &'static str> {
    match atomic {
        Atomic { space: Space::Shared | Space::Private, .. } => Err("it is not in global memory"),
        Atomic { space: Space::Generic, .. } if !spaces.is_global(call.cell) => {
            Err("its address may not be in global memory")
        }
        _ if atomic.operation.flavor == Flavor::Dma => Err("it is part of a copy"),
        _ if atomic.sufficient_order() != Order::Relaxed => Err("it is not relaxed"),
        Atomic { scope: None | Some(Scope::System), .. } => Err("it may have system scope"),
        _ => Update::of(call, atomic.operation)
            .ok_or("the operands of this operation and type cannot be folded"),
    }
}
