//! How much a kernel's behaviour can depend on timing. It tells `check` how hard to search, and never
//! decides a finding.

use serde::{Deserialize, Serialize};

/// What work-items can learn from each other besides at barriers, from the least to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Interplay {
    /// Nothing: no atomic's result is used, and nothing is a flag or a fence. All schedules are alike.
    #[default]
    None,
    /// They exchange within their groups, or take one step each, as when they draw tickets.
    Local,
    /// They send signals that only another launch could read.
    Signals,
    /// They can follow a protocol of several steps with other groups, such as a lock or a look-back.
    Protocol,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    pub interplay: Interplay,
    /// It has an atomic that only reads, and so could read a stale value, in global and in shared memory.
    pub loads_global: bool,
    pub loads_shared: bool,
    /// It has a release or an acquire besides `seq_cst` fences, which are all that classic CUDA and HIP have.
    pub has_orders: bool,
}
