//! Decides which atomics can be combined, and why the others cannot. The back ends do the combining,
//! in variants of the kernel that a launch chooses from.
//!
//! *Aggregation* makes one atomic for the work-items that arrive together, and gives each the result
//! that it would have had in its turn. *Deferral* accumulates operands privately, and applies them before
//! anything could notice: at a *flush* for all cells, and at a *guard* for those that one access touches.

mod candidates;
mod claims;
mod deferral;
mod flushes;
mod footprint;
mod placeholders;
mod planner;
mod remarks;
pub mod retry_loops;
mod roots;
mod spaces;
mod update;
mod window;

use atomscope_image::{Combined, Manifest, Remark, Site};

pub use candidates::Candidate;
pub use deferral::{Accumulator, Deferral, Place};
pub use flushes::barrier;
pub use footprint::Footprint;
pub use placeholders::{Guard, flushes_in, is_placeholder};
pub use planner::Guards;
pub use roots::Roots;
pub use spaces::Spaces;
pub use update::{StandIn, Update};

use self::remarks::Outcomes;
use self::retry_loops::LOOKS_FIRST;
use crate::analysis::flow::is_consumed;
use crate::analysis::loops::Loops;
use crate::analysis::waits::{may_wait, mostly_searches};
use crate::form::{Marker, atomics_in};
use crate::ir::Value;
use crate::normalise::is_library;
use crate::sites::Sites;

/// A kernel's function with atomics combined, and when a launch may use it.
pub struct Variant {
    pub function: Value,
    pub described: Combined,
}

pub struct Plan {
    /// The kernel with its retry loops replaced, then the functions that it can call.
    pub reached: Vec<Value>,
    /// Whether there were any, so that the first function is the plan's own.
    pub has_replaced_loops: bool,
    pub candidates: Vec<Candidate>,
    /// Whether the kernel has a fence, or an atomic that is not relaxed.
    synchronises: bool,
    deferrals: Vec<Deferral>,
    outcomes: Outcomes,
}

impl Drop for Plan {
    fn drop(&mut self) {
        if self.has_replaced_loops {
            self.kernel().delete();
        }
    }
}

impl Plan {
    /// `reached` is the kernel's function, then those that it can call. Nothing is deferred yet.
    pub fn new(reached: &[Value], sites: &mut Sites) -> Self {
        let (mut reached, mut outcomes) = (reached.to_vec(), Outcomes::default());
        let mut has_replaced_loops = false;
        if atomics_in(reached[0]).any(|call| call.described(&sites.sites).operation.op.is_cas()) {
            let copy = reached[0].clone_function();
            for site in retry_loops::recognise(copy, sites) {
                outcomes.note_replaced(site);
                has_replaced_loops = true;
            }
            if has_replaced_loops { reached[0] = copy } else { copy.delete() }
        }
        let mut markers = reached.iter().flat_map(|&each| Marker::all_in(each));
        let synchronises = markers.any(|(_, each)| flushes::orders(each, &sites.sites));
        let candidates = candidates::find(&reached, &sites.sites, |site, why| outcomes.refuse(site, why));
        let deferrals = vec![Deferral::default()];
        Self { reached, has_replaced_loops, candidates, synchronises, deferrals, outcomes }
    }

    pub fn kernel(&self) -> Value {
        self.reached[0]
    }

    /// Plans to defer what can be. `ability` says which guards the back end can afford, or why it cannot defer in
    /// this kernel.
    pub fn defer(
        &mut self,
        manifest: &Manifest,
        index: usize,
        sites: &[Site],
        ability: Result<Guards, &'static str>,
    ) {
        if self.candidates.is_empty() {
            return;
        }
        let obstacle = common_obstacle(&self.reached, sites).or(ability.err());
        let affordable = ability.unwrap_or(Guards::Anywhere);
        let mut unused = Vec::new();
        for &candidate in &self.candidates {
            let is_used = is_consumed(candidate.call.call);
            match is_used.then_some("its result is used").or(obstacle) {
                Some(why) => self.outcomes.refuse(candidate.call.site, why),
                None => unused.push(candidate),
            }
        }
        let roots = Roots { function: self.kernel(), kernel: &manifest.kernels[index], manifest };
        let exact: Vec<Candidate> = unused.iter().copied().filter(|each| !each.update.rounds()).collect();
        let mut forms = |candidates| {
            planner::forms(&roots, sites, candidates, affordable, |site, why| self.outcomes.refuse(site, why))
        };
        let with_floats = if exact.len() < unused.len() { forms(unused) } else { Vec::new() };
        let with_floats = with_floats.into_iter().filter(Deferral::rounds);
        self.deferrals = with_floats.chain(forms(exact)).collect();
    }

    /// One for each variant to build, best first. The last suits every launch, and may defer nothing.
    pub fn deferrals(&self) -> Vec<Deferral> {
        self.deferrals.clone()
    }

    /// The candidates that a deferral leaves, and that can be aggregated.
    pub fn left_by<'a>(&'a self, deferral: &'a Deferral) -> impl Iterator<Item = Candidate> + 'a {
        // One that looks first seldom writes.
        self.candidates.iter().copied().filter(|each| {
            each.update.ty.is_integer()
                && !self.synchronises
                && !each.call.call.has_attribute(LOOKS_FIRST)
                && !deferral.has(each.call.site)
        })
    }

    /// The sites of the compare-exchanges that claim a slot which nothing in the kernel gives back.
    pub fn claims(&self, manifest: &Manifest, index: usize, sites: &[Site]) -> Vec<u32> {
        let roots = Roots { function: self.kernel(), kernel: &manifest.kernels[index], manifest };
        if self.synchronises { Vec::new() } else { claims::find(&roots, sites) }
    }

    /// Records how a back end aggregates a site.
    pub fn note_aggregated(&mut self, site: u32, how: &'static str) {
        self.outcomes.note_aggregated(site, how);
    }

    /// Records that a back end has built a variant with this deferral.
    pub fn note_deferred(&mut self, deferral: &Deferral) {
        deferral.accumulators.iter().for_each(|each| self.outcomes.note_deferred(each, deferral.rounds()));
    }

    pub fn remarks(&self, sites: &[Site]) -> Vec<Remark> {
        self.outcomes.remarks(sites)
    }
}

pub const CALLS_UNINLINED: &str = "the kernel has a recursive or indirect call";
pub const MAY_WAIT: &str = "the kernel has a loop that may wait for another work-item";
pub const USES_CLUSTER: &str = "the kernel works with the other blocks of its cluster";

/// Why no back end can defer in a kernel, if none can. A search may be a wait too, as in a hash table that is full,
/// but that is rare enough to be met with a flush.
pub fn common_obstacle(reached: &[Value], sites: &[Site]) -> Option<&'static str> {
    if reached[1..].iter().any(|&callee| !is_library(callee)) {
        Some(CALLS_UNINLINED)
    } else {
        let loops = Loops::new(reached[0]).loops;
        loops.iter().any(|each| may_wait(each, sites) && !mostly_searches(each)).then_some(MAY_WAIT)
    }
}
