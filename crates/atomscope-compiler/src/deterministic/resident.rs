//! What a twin gains from a GPU's resident blocks: a table in shared memory, and a form for launches in which nothing
//! can see its sums.

use atomscope_atomics::Space;
use atomscope_image::{Combined, Root, Separation, Site};

use super::TWIN;
use super::accesses::ranges;
use super::observers::{GROUPS_APART, Sees};
use super::sum::Sum;
use super::workspace::allow_table;
use crate::combine::{Roots, Variant};
use crate::ir::Value;

/// On a function whose launches have shown that no access of theirs can reach a sum in global memory.
pub const UNOBSERVED: &str = "atomscope-unobserved";

/// Whether the kernel is a twin that would gain from resident blocks.
pub fn suits_table(kernel: Value, sites: &[Site]) -> bool {
    let is_apart = |sum: &Sum| kernel.has_attribute(GROUPS_APART) || sum.may_be_in(Space::Shared);
    kernel.has_attribute(TWIN) && Sum::all_in(kernel, sites).iter().any(is_apart)
}

/// Gives a twin's resident variants their tables. A copy of the best goes first, for launches that keep the sums in
/// allocations of their own: looking for addends costs a GPU more registers than all the rest.
pub fn add_tables(variants: &mut Vec<Variant>, roots: &Roots, sites: &[Site]) {
    if !suits_table(roots.function, sites) {
        return;
    }
    let resident = variants.iter().filter(|each| each.described.loops_over_groups);
    resident.for_each(|each| allow_table(each.function));
    let Some(best) = variants.first().filter(|each| each.described.loops_over_groups) else { return };
    let Some(separation) = separation(roots, sites, best.described.separation.clone()) else { return };
    let function = best.function.clone_function();
    function.add_attribute(UNOBSERVED);
    let described = Combined { separation: Some(separation), ..best.described.clone() };
    variants.iter_mut().for_each(|each| each.described.tests_addresses = true);
    variants.insert(0, Variant { function, described });
}

/// What a launch must show, besides what it `already` has to. `None` if none can, or none needs to.
fn separation(roots: &Roots, sites: &[Site], already: Option<Separation>) -> Option<Separation> {
    let roots_of = |pointers: Vec<Value>| -> Option<Vec<Root>> {
        Some(pointers.into_iter().map(|each| roots.of(each)).collect::<Option<Vec<_>>>()?.concat())
    };
    let mut deferred =
        roots_of(Sum::all_in(roots.function, sites).iter().map(|sum| sum.call.cell).collect())?;
    let observers =
        roots.function.instructions().into_iter().filter(|&it| Sees::of(it, Space::Global).is_some());
    let mut others = roots_of(observers.flat_map(|each| ranges(each, sites)).map(|it| it.start).collect())?;
    if others.is_empty() || others.iter().any(|root| deferred.contains(root)) {
        return None;
    }
    if let Some(already) = already {
        deferred.extend(already.deferred);
        others.extend(already.others);
    }
    for roots in [&mut deferred, &mut others] {
        roots.sort();
        roots.dedup();
    }
    others.retain(|root| !deferred.contains(root));
    Some(Separation { deferred, others, displacements: roots.displacements()? })
}
