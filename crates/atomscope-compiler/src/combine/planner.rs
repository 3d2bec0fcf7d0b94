//! Chooses which atomics to defer, and gives each its accumulator and its guards.
//!
//! Short of a fence, an access is ordered after an atomic only in the same work-item, or after a barrier or a wave call of
//! the same group. Either way the kernel's control flow leads from the one to the other, and only such accesses need a
//! guard. Any other races with the atomic, and may as well come first.

use std::collections::HashSet;

use atomscope_atomics::Flavor;
use atomscope_image::abi::MAX_TABLES;
use atomscope_image::{Root, Separation, Site};

use super::flushes::{self, Unserved, orders};
use super::footprint::Footprint;
use super::roots::Roots;
use super::{Accumulator, Candidate, Deferral, Place};
use crate::analysis::flow::instructions_after;
use crate::analysis::loops::Loops;
use crate::analysis::waits::{has_wait_loop, is_poll};
use crate::form::{AtomicCall, Marker};
use crate::ir::{Opcode, Value};
use crate::regions::{Barriers, Template};

/// The most cells that are kept in registers.
const MAX_CELLS: usize = 16;
/// With more, testing addresses would take too much code and time.
const MAX_GUARDS: usize = 64;

/// Where a back end can afford guards.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guards {
    Anywhere,
    /// Not in loops that lie deeper than the atomics, and have none of their own. It would vectorise those.
    OutsideInnerLoops,
}

/// A deferred atomic that has to be made as written after all.
struct Refusal(Vec<u32>, &'static str);

/// The ways to defer these candidates, best first. The last suits every launch. Tells `refuse` why each candidate
/// that is left out is.
pub fn forms(
    roots: &Roots,
    sites: &[Site],
    mut candidates: Vec<Candidate>,
    affordable: Guards,
    mut refuse: impl FnMut(u32, &'static str),
) -> Vec<Deferral> {
    while !candidates.is_empty() {
        match forms_with_all(roots, sites, &candidates, affordable) {
            Ok(forms) => return forms,
            Err(Refusal(refused, why)) => {
                candidates.retain(|each| !refused.contains(&each.call.site));
                refused.into_iter().for_each(|site| refuse(site, why));
            }
        }
    }
    vec![Deferral::default()]
}

fn forms_with_all(
    roots: &Roots,
    sites: &[Site],
    candidates: &[Candidate],
    affordable: Guards,
) -> Result<Vec<Deferral>, Refusal> {
    let calls: Vec<AtomicCall> = candidates.iter().map(|each| each.call).collect();
    let mut planner = Planner::new(roots, sites, candidates);
    let pending = |starts: &[AtomicCall], flushes: &[Value]| {
        planner.pending_after(starts.iter().map(|each| each.call), flushes)
    };
    planner.flushes = flushes::place(roots, sites, &calls, |flushes| pending(&calls, flushes)).map_err(
        |Unserved(need, why)| {
            let before = calls.iter().filter(|&&each| pending(&[each], &[]).contains(&need));
            Refusal(before.map(|each| each.site).collect(), why)
        },
    )?;
    let (guarded, unguarded) = (planner.plan(true)?, planner.plan(false)?);
    let loops = Loops::new(roots.function).loops;
    let around =
        |instruction: Value| loops.iter().filter(move |each| each.body.contains(&instruction.block()));
    let deepest = calls.iter().map(|each| around(each.call).count()).max().unwrap_or_default();
    let is_in_inner_loop = |access: &Footprint| {
        around(access.instruction).skip(deepest).last().is_some_and(|innermost| !innermost.has_atomic())
    };
    let cost = |each: &Accumulator| {
        let is_too_deep =
            affordable == Guards::OutsideInnerLoops && each.guarded.iter().any(is_in_inner_loop);
        each.guarded.len() + if is_too_deep { MAX_GUARDS } else { 0 }
    };
    let [with_all, with_few] =
        [&guarded, &unguarded].map(|form| form.accumulators.iter().map(cost).sum::<usize>());
    match planner.separation(&guarded).filter(|_| with_few < with_all) {
        None if with_all <= MAX_GUARDS => Ok(vec![guarded]),
        separation @ Some(_) if with_few <= MAX_GUARDS => {
            let otherwise = (with_all <= MAX_GUARDS).then_some(Deferral { stands_in: true, ..guarded });
            Ok(vec![Deferral { separation, ..unguarded }, otherwise.unwrap_or_default()])
        }
        _ => {
            let dearest = guarded.accumulators.into_iter().max_by_key(cost);
            let why = "too many of the kernel's accesses may reach the same cells";
            Err(Refusal(dearest.map(|each| each.sites).unwrap_or_default(), why))
        }
    }
}

struct Planner<'a> {
    roots: &'a Roots<'a>,
    sites: &'a [Site],
    candidates: &'a [Candidate],
    flushes: Vec<Value>,
    /// Of the whole kernel, in order.
    footprints: Vec<Footprint>,
    /// Its barriers and wave calls, and whether the group passes those in step.
    meetings: HashSet<Value>,
    meets_in_step: bool,
    fences: HashSet<Value>,
    may_wait: bool,
}

impl<'a> Planner<'a> {
    fn new(roots: &'a Roots, sites: &'a [Site], candidates: &'a [Candidate]) -> Self {
        let function = roots.function;
        let calls_of = |is_wanted: &dyn Fn(Marker) -> bool| -> HashSet<Value> {
            Marker::all_in(function).filter(|&(_, marker)| is_wanted(marker)).map(|(call, _)| call).collect()
        };
        let meetings = calls_of(&|marker| matches!(marker, Marker::Barrier { .. } | Marker::Wave(_)));
        let footprints =
            function.instructions().into_iter().filter_map(|each| Footprint::all_of(roots, each));
        Self {
            footprints: footprints.flatten().collect(),
            meets_in_step: meetings.is_empty() || Template::new(function, Barriers::Kept, &[]).is_some(),
            fences: calls_of(&|marker| orders(marker, sites)),
            may_wait: has_wait_loop(function, sites),
            meetings,
            roots,
            sites,
            candidates,
            flushes: Vec::new(),
        }
    }

    /// The instructions that may run after one of these, and before the next flush.
    fn pending_after(&self, starts: impl IntoIterator<Item = Value>, flushes: &[Value]) -> HashSet<Value> {
        if !self.meets_in_step {
            // A meeting may then join any two places in the code.
            return self.roots.function.instructions().into_iter().collect();
        }
        instructions_after(starts, |each| flushes.contains(&each))
    }

    fn flavor_of(&self, candidate: &Candidate) -> Flavor {
        let written = candidate.call.described(self.sites).operation.flavor;
        if candidate.update.ty.is_float() { written } else { Flavor::Plain }
    }

    /// Two deferred atomics of one kind give the same in either order.
    fn commutes(&self, candidate: &Candidate, access: &Footprint) -> bool {
        let kind = |each: &Candidate| (each.update, self.flavor_of(each));
        self.candidates
            .iter()
            .any(|other| other.call.call == access.instruction && kind(other) == kind(candidate))
    }

    /// `may_alias` if the launch's pointers may lead into the same allocations.
    fn plan(&self, may_alias: bool) -> Result<Deferral, Refusal> {
        let mut accumulators: Vec<Accumulator> = Vec::new();
        for candidate in self.candidates {
            let own = self.accumulator_for(candidate, may_alias)?;
            let count = |is_table| {
                accumulators.iter().filter(|each| matches!(each.place, Place::Table) == is_table).count()
            };
            let (cells, tables) = (count(false), count(true));
            let position = |is_partner: &dyn Fn(&Accumulator) -> bool| {
                let is_alike = |each: &Accumulator| (each.update, each.flavor) == (own.update, own.flavor);
                accumulators.iter().position(|each| is_alike(each) && is_partner(each))
            };
            let is_table = |each: &Accumulator| matches!(each.place, Place::Table);
            let register = position(&|each| !is_table(each) && each.cells[0].is_fixed_as(&own.cells[0]));
            let own_table = position(&|each| is_table(each) && each.cells[0].roots == own.cells[0].roots);
            let (partner, place) = match own.place {
                Place::Cell(_) if register.is_some() || cells < MAX_CELLS => (register, own.place),
                _ if own_table.is_some() || tables < MAX_TABLES => (own_table, Place::Table),
                _ => match position(&is_table) {
                    None => return Err(Refusal(own.sites, "the kernel has as many tables as it may")),
                    any_table => (any_table, Place::Table),
                },
            };
            match partner {
                Some(index) => accumulators[index].absorb(own),
                None => accumulators.push(Accumulator { place, ..own }),
            }
        }
        Ok(Deferral { accumulators, flushes: self.flushes.clone(), ..Deferral::default() })
    }

    fn accumulator_for(&self, candidate: &Candidate, may_alias: bool) -> Result<Accumulator, Refusal> {
        let (call, refusal) = (candidate.call.call, |why| Refusal(vec![candidate.call.site], why));
        let cell = self.footprints.iter().find(|each| each.instruction == call);
        let cell = cell.ok_or_else(|| refusal("it is not in global memory"))?;
        let pending = self.pending_after([call], &self.flushes);
        let is_in_the_way = |read: &&Footprint| {
            pending.contains(&read.instruction)
                || instructions_after([read.instruction], |_| false).contains(&call)
        };
        if self.footprints.iter().filter(|each| each.watches(cell)).any(|read| is_in_the_way(&read)) {
            return Err(refusal("the kernel also reads the same cell"));
        }
        // A group's atomics are done when it ends, and only so many groups run at once. Programs count on both, as when a
        // group gives back a slot for a later one to take.
        if instructions_after(self.fences.iter().copied(), |_| false).contains(&call) {
            return Err(refusal("it follows a fence, and so may be a signal"));
        }
        let polls_array =
            |each: &Footprint| is_poll(each.instruction) && !each.is_rare() && each.is_in_same_array(cell);
        if pending.iter().any(|each| each.is_op(Opcode::LLVMRet)) && self.footprints.iter().any(polls_array) {
            return Err(refusal("the kernel also polls the same array"));
        }
        let needs_guard = |access: &&Footprint| {
            pending.contains(&access.instruction)
                && !self.commutes(candidate, access)
                && if may_alias { !cell.is_apart_from(access) } else { cell.may_meet_anyway(access) }
        };
        let guarded: Vec<Footprint> = self.footprints.iter().filter(needs_guard).cloned().collect();
        // A work-item cannot reach another's register, at a guard or when it flushes in a long wait.
        let after_meetings = self.pending_after(self.meetings.intersection(&pending).copied(), &self.flushes);
        let is_private =
            !self.may_wait && guarded.iter().all(|each| !after_meetings.contains(&each.instruction));
        Ok(Accumulator {
            place: if cell.is_fixed() && is_private { Place::Cell(cell.pointer) } else { Place::Table },
            update: candidate.update,
            sites: vec![candidate.call.site],
            flavor: self.flavor_of(candidate),
            cells: vec![cell.clone()],
            guarded,
        })
    }

    /// What a launch must show to do without the guards between different roots. `None` if none can.
    fn separation(&self, guarded: &Deferral) -> Option<Separation> {
        let roots_of = |footprints: Vec<&Footprint>| {
            let mut roots: Vec<Root> =
                footprints.into_iter().flat_map(|each| each.roots.clone()).flatten().collect();
            roots.sort();
            roots.dedup();
            roots
        };
        let with_guards = || guarded.accumulators.iter().filter(|each| each.is_guarded());
        let deferred = roots_of(with_guards().flat_map(|each| &each.cells).collect());
        let mut others = roots_of(with_guards().flat_map(|each| &each.guarded).collect());
        others.retain(|root| !deferred.contains(root));
        Some(Separation { deferred, others, displacements: self.roots.displacements()? })
    }
}
