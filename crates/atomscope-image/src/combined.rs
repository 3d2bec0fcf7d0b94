//! Variants of a kernel that combine its atomics, and what a launch must be like to use one.

use atomscope_atomics::Operation;
use serde::{Deserialize, Serialize};

use crate::{Execution, Location};

/// Where a pointer that the kernel goes through comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Root {
    /// At this offset in the packed arguments.
    Argument(u32),
    /// The manifest's variable with this index.
    Variable(u32),
}

/// What a launch must show, for a variant that does not test whether its accesses meet its deferred atomics.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Separation {
    /// Each of these must lead into an allocation that none of them, and none of `others`, also does.
    pub deferred: Vec<Root>,
    pub others: Vec<Root>,
    pub displacements: Vec<Displacement>,
}

/// What one table of deferred atomics holds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableCells {
    pub operation: Operation,
    /// The operand that changes no cell.
    pub identity: u64,
}

/// An integer argument that goes into an offset from a root. It must not be the distance to another allocation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Displacement {
    pub root: Root,
    /// Its offset in the packed arguments, and its size.
    pub argument: u32,
    pub bytes: u32,
    /// How far each unit of it moves the pointer.
    pub bytes_each: f64,
    /// More than 32 of its bits count.
    pub is_wide: bool,
}

/// Its entry point is named [`crate::abi::variant_symbol`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Combined {
    pub execution: Execution,
    /// Float sums may round differently.
    pub reorders_floats: bool,
    pub separation: Option<Separation>,
    /// It stands in where the variant before it has a separation that does not hold.
    pub tests_addresses: bool,
    pub tables: Vec<TableCells>,
    /// On the CPU, it gains nothing if its cells turn out to be spread out.
    pub may_fall_back: bool,
    /// On a GPU, each block runs every group along x that is a whole grid after its own, up to
    /// [`crate::abi::LaunchExtras::looped_groups`].
    pub loops_over_groups: bool,
    /// The launch's groups must have a multiple of 32 work-items along x.
    pub needs_whole_waves: bool,
    /// It combines nothing, and only saves starting blocks.
    pub only_loops: bool,
    /// A work-item may wait for one of another group.
    pub may_wait: bool,
}

/// What became of the atomic at a site, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    pub location: Location,
    pub text: String,
}
