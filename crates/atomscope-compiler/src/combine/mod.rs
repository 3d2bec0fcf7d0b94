//! Decides which atomics can be combined, and why the others cannot. The back ends do the combining,
//! in variants of the kernel that a launch chooses from.
//!
//! *Aggregation* makes one atomic for the work-items that arrive together, and gives each the result
//! that it would have had in its turn. *Deferral* accumulates operands privately and flushes them
//! when the worker or resident block ends, so nothing in the kernel may be able to notice.

mod cells;
mod deferral;
pub mod retry_loops;
mod roots;
mod update;

use std::collections::{BTreeMap, HashSet};

use atomscope_atomics::{Atomic, Flavor, Op, Order, Scope, Space};
use atomscope_image::{Combined, Manifest, Remark, Site};

pub use cells::Tags;
pub use deferral::{Accumulator, Deferral, Place};
pub use update::{StandIn, Update};

use crate::analysis::flow::is_consumed;
use crate::analysis::pointers::origins;
use crate::analysis::recomputable::Recomputable;
use crate::analysis::waits::has_wait_loop;
use crate::form::{AtomicCall, Marker, atomics_in, reaches_device};
use crate::ir::{Opcode, Value};
use crate::normalise::is_library;
use roots::Roots;

/// An atomic that its operation, order and scope allow to be combined.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub call: AtomicCall,
    pub written: Op,
    pub update: Update,
}

/// A kernel's function with atomics combined, and when a launch may use it.
pub struct Variant {
    pub function: Value,
    pub described: Combined,
}

pub struct Plan {
    pub candidates: Vec<Candidate>,
    deferral: Deferral,
    /// By site: what was done, and why no more was.
    outcomes: BTreeMap<u32, (Option<&'static str>, Option<&'static str>)>,
}

impl Plan {
    /// `reached` is the kernel's function, then those that it can call. `obstacle` says why the back end
    /// cannot defer in this kernel.
    pub fn new(manifest: &Manifest, index: usize, reached: &[Value], obstacle: Option<&'static str>) -> Self {
        let (function, sites) = (reached[0], &manifest.sites);
        let mut plan =
            Self { candidates: Vec::new(), deferral: Deferral::default(), outcomes: BTreeMap::new() };
        let synchronises =
            reached.iter().flat_map(|&each| Marker::all_in(each)).any(|(_, each)| orders(each, sites));
        let mut seen = HashSet::new();
        let calls: Vec<AtomicCall> = reached.iter().flat_map(|&each| atomics_in(each)).collect();
        let repeated: HashSet<u32> =
            calls.iter().map(|call| call.site).filter(|&site| !seen.insert(site)).collect();
        for call in calls {
            let atomic = call.described(sites);
            match eligible(call, atomic) {
                _ if atomic.operation.flavor == Flavor::Internal => {}
                Err(why) => plan.refuse(call.site, why),
                Ok(_) if synchronises => {
                    plan.refuse(call.site, "the kernel has a fence, or an atomic that is not relaxed")
                }
                Ok(_) if call.call.block().function() != function || repeated.contains(&call.site) => {
                    plan.refuse(call.site, "it is in a function that was not inlined");
                }
                Ok(update) => plan.candidates.push(Candidate { call, written: atomic.operation.op, update }),
            }
        }
        if plan.candidates.is_empty() {
            return plan;
        }
        let obstacle = common_obstacle(reached, sites).or(obstacle);
        let mut unused = Vec::new();
        for candidate in plan.candidates.clone() {
            let is_used = is_consumed(candidate.call.call);
            match obstacle.or(is_used.then_some("its result is used")) {
                Some(why) => plan.refuse(candidate.call.site, why),
                None => unused.push(candidate),
            }
        }
        let roots = Roots { function, kernel: &manifest.kernels[index], manifest };
        plan.deferral = Deferral::new(&roots, &unused, |site, why| plan.refuse(site, why));
        plan
    }

    fn refuse(&mut self, site: u32, why: &'static str) {
        self.outcomes.entry(site).or_default().1 = Some(why);
    }

    /// Records how a back end aggregates a site.
    pub fn note_aggregated(&mut self, site: u32, how: &'static str) {
        self.outcomes.entry(site).or_default().0 = Some(how);
    }

    /// One for each variant to build, best first. The last defers no float, and perhaps nothing.
    pub fn deferrals(&self) -> Vec<Deferral> {
        let with_floats = self.deferral.has_floats().then(|| self.deferral.clone());
        with_floats.into_iter().chain([self.deferral.exact()]).collect()
    }

    /// The integer candidates that a deferral leaves.
    pub fn left_by<'a>(&'a self, deferral: &'a Deferral) -> impl Iterator<Item = Candidate> + 'a {
        self.candidates
            .iter()
            .copied()
            .filter(|each| each.update.ty.is_integer() && !deferral.has(each.call.site))
    }

    pub fn remarks(&self) -> Vec<Remark> {
        let mut texts: BTreeMap<u32, String> = BTreeMap::new();
        for (&site, outcome) in &self.outcomes {
            texts.insert(
                site,
                match *outcome {
                    (Some(how), Some(why)) => format!("aggregated {how}; not deferred, as {why}"),
                    (Some(how), None) => format!("aggregated {how}"),
                    (None, why) => format!("not combined: {}", why.unwrap_or_default()),
                },
            );
        }
        let exact = self.deferral.exact();
        for accumulator in &self.deferral.accumulators {
            let place = if matches!(accumulator.place, Place::Cell(_)) { "a register" } else { "a table" };
            for &site in &accumulator.sites {
                let condition = if exact.has(site) { "" } else { ", but only with --fast-float-atomics" };
                texts.insert(site, format!("deferred in {place}{condition}"));
            }
        }
        texts.into_iter().map(|(site, text)| Remark { site, text }).collect()
    }
}

impl Variant {
    pub fn new(function: Value, deferral: &Deferral) -> Self {
        let (deferred, others) = deferral.conditions();
        let displacements = if deferred.is_empty() { Vec::new() } else { deferral.displacements.clone() };
        let reorders_floats = deferral.has_floats();
        let described = Combined { reorders_floats, deferred, others, displacements, ..Combined::default() };
        Self { function, described }
    }
}

pub const CALLS_UNINLINED: &str = "the kernel has a recursive or indirect call";
pub const MAY_WAIT: &str = "the kernel has a loop that may wait for another work-item";
pub const USES_CLUSTER: &str = "the kernel works with the other blocks of its cluster";

/// Why no back end can defer in a kernel, if none can.
pub fn common_obstacle(reached: &[Value], sites: &[Site]) -> Option<&'static str> {
    if reached[1..].iter().any(|&callee| !is_library(callee)) {
        Some(CALLS_UNINLINED)
    } else {
        has_wait_loop(reached[0], sites).then_some(MAY_WAIT)
    }
}

fn is_relaxed(atomic: Atomic) -> bool {
    atomic.sufficient_order() == Order::Relaxed
}

/// Whether a relaxed atomic before or after it could carry a signal. Narrow fences count too: programs
/// get away with those on hardware.
fn orders(marker: Marker, sites: &[Site]) -> bool {
    match marker {
        Marker::Fence { .. } => true,
        Marker::Barrier { scope, .. } => reaches_device(scope),
        Marker::Atomic(call) => !is_relaxed(call.described(sites)),
        _ => false,
    }
}

/// A pointer in a structure that is passed by value can only lead to global memory.
fn is_from_host(origin: Value) -> bool {
    origin.is_op(Opcode::LLVMLoad) && Recomputable::of(origin).is_some()
}

fn eligible(call: AtomicCall, atomic: Atomic) -> Result<Update, &'static str> {
    match atomic {
        Atomic { space: Space::Shared | Space::Private, .. } => Err("it is not in global memory"),
        Atomic { space: Space::Generic, .. } if !origins(call.cell).into_iter().all(is_from_host) => {
            Err("its address may not be in global memory")
        }
        _ if atomic.operation.flavor == Flavor::Dma => Err("it is part of a copy"),
        _ if !is_relaxed(atomic) => Err("it is not relaxed"),
        Atomic { scope: None | Some(Scope::System), .. } => Err("it may have system scope"),
        _ => Update::of(call, atomic.operation)
            .ok_or("the operands of this operation and type cannot be folded"),
    }
}
