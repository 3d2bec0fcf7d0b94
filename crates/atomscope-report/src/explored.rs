//! How far `--explore` got, over all the launches of a check.

use std::collections::BTreeSet;
use std::fmt;

use crate::counted;
use crate::session::{Exploration, ExplorationEnd};

#[derive(Debug, Default)]
pub struct Explored {
    /// Only those whose result can depend on their schedule.
    pub launches: u64,
    pub schedules: u64,
    /// The most that any launch has.
    pub outcomes: u64,
    /// Why it is not finished.
    pub bounds: BTreeSet<String>,
}

impl Explored {
    /// A repeat of the program's run explores the same launches again, and they count once.
    pub(crate) fn add(
        &mut self,
        Exploration { kernels, schedules, outcomes, end }: Exploration,
        is_repeat: bool,
    ) {
        if !is_repeat {
            self.launches += kernels.len() as u64;
            self.schedules += schedules;
        }
        self.outcomes = self.outcomes.max(outcomes);
        let kernels = kernels
            .iter()
            .map(|name| format!("`{}`", name.escape_debug()))
            .collect::<Vec<_>>()
            .join(" with ");
        self.bounds.extend(match end {
            ExplorationEnd::Finished => None,
            ExplorationEnd::Bound { schedules } => Some(format!("{kernels} reached the bound of {schedules} schedules")),
            ExplorationEnd::TooLong { most_choices } => {
                Some(format!("{kernels} has a schedule that passes the bound of {most_choices} choices, or waits for the host"))
            }
            ExplorationEnd::TooLarge { most_items } => {
                Some(format!("{kernels} is larger than the bound of {most_items} work-items"))
            }
        });
    }

    pub(crate) fn leave_outcomes(&mut self, shown: u64, found: u64) {
        self.bounds.insert(format!("the program was run for only {shown} of a launch's {found} outcomes"));
    }

    pub fn is_finished(&self) -> bool {
        self.bounds.is_empty()
    }
}

impl fmt::Display for Explored {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if self.launches == 0 {
            return write!(formatter, "finished: no launch depends on its schedule");
        }
        let (schedules, launches) = (counted(self.schedules, "schedule"), counted(self.launches, "launch"));
        let most = if self.launches > 1 { "at most " } else { "" };
        let done = format!("{schedules} of {launches}, with {most}{}", counted(self.outcomes, "outcome"));
        match Vec::from_iter(self.bounds.iter().map(String::as_str)).join("; ") {
            bounds if bounds.is_empty() => write!(formatter, "finished: {done}"),
            bounds => write!(formatter, "NOT FINISHED: {done}; {bounds}"),
        }
    }
}
