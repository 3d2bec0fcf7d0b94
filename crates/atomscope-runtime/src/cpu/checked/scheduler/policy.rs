//! How one run of a batch makes its choices. The same policy, on the same memory, gives the same run.

use super::Delayed;
use crate::Schedule;

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// In which groups, waves and lanes take turns.
    pub order: Schedule,
    pub pace: Pace,
    pub reads: Reads,
    pub delayed: Delayed,
    /// For whatever it leaves to chance.
    pub seed: u64,
    /// How many times work-items may be held with no sign that another is about to use their cell.
    pub holds: u64,
}

/// When a work-item gives way before a step.
#[derive(Clone, Debug, PartialEq)]
pub enum Pace {
    /// Never: it runs until it waits.
    Serial,
    /// Always, until each of the others has taken a step too.
    Abreast,
    /// Sometimes, for a short or a long while.
    Random,
    /// One takes a step at a time. This lists the first choices of [`super::exhaustive`].
    Exhaustive(Vec<u32>),
}

/// Which value a load takes, when the memory model allows several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reads {
    Latest,
    /// Mostly the oldest. An exhaustive pace makes this choice itself.
    Stale,
    Random,
}

impl Policy {
    pub fn serial(order: Schedule) -> Self {
        Self {
            order,
            pace: Pace::Serial,
            reads: Reads::Latest,
            delayed: Delayed::Nowhere,
            seed: order.seed(),
            holds: 0,
        }
    }
}
