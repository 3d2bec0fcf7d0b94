//! Questions that the passes ask about a module. Nothing here changes one.

pub mod calls;
pub mod choices;
pub mod dominance;
pub mod float_sums;
pub mod flow;
pub mod interplay;
pub mod loops;
pub mod members;
pub mod offsets;
pub mod pointers;
pub mod recomputable;
pub mod seeds;
pub mod site_flow;
pub mod uniform;
pub mod usage;
pub mod waits;
pub mod whole_waves;
