//! Why a part of a run went unchecked, in words.

use std::fmt;

use atomscope_atomics::Target;
use atomscope_checker::Limit;

/// Something that leaves a check incomplete. The summary has a sentence for each.
#[derive(Clone, Copy, Debug)]
pub enum Gap<'a> {
    Detector(Limit),
    MemoryLimit {
        bytes: u64,
    },
    /// A thread of the runtime has panicked.
    Bug,
    /// The kernel is `None` if the launch named none that exists.
    RejectedLaunch {
        kernel: Option<&'a str>,
        why: &'a str,
    },
    /// A copy, fill or free.
    RejectedCall {
        function: &'a str,
        why: &'a str,
    },
    /// The user named a target that the program was not built for.
    OtherTarget {
        built_for: Target,
        named: Target,
    },
    /// Lanes were let go ahead of their wave, to see whether it was waiting for them, and it was not.
    BrokenLockstep {
        kernel: &'a str,
    },
    UnfinishedLaunch {
        kernel: &'a str,
    },
    /// Of several schedules, `idle` launched no kernel.
    IdleSchedules {
        idle: usize,
        schedules: usize,
    },
}

impl fmt::Display for Gap<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&match *self {
            Self::Detector(Limit::History) => "a race reached back beyond the synchronisation that is remembered, \
                 so a missing fence or narrow scope may be reported as a plain data race"
                .into(),
            Self::Detector(Limit::Repeats) => "some repeats of a missing-acquire warning were counted but not examined".into(),
            Self::Detector(Limit::Capacity) => {
                "the race checker ran out of timestamps or sites, and some accesses were not checked".into()
            }
            Self::MemoryLimit { bytes } => format!(
                "checking stopped at the memory limit of {} MiB; raise it with --memory-limit, or check a smaller input",
                bytes >> 20
            ),
            Self::Bug => "the runtime has failed; this is a bug in atomscope".into(),
            Self::RejectedLaunch { kernel, why } => {
                let kernel = kernel.map_or("an invalid kernel".into(), |name| format!("`{name}`"));
                format!("a launch of {kernel} was rejected, and so not checked: {why}")
            }
            Self::RejectedCall { function, why } => format!("a call of `{function}` was rejected, and so not checked: {why}"),
            Self::OtherTarget { built_for, named } => format!("a program built for {built_for} does not run as {named}: build it for that chip"),
            Self::BrokenLockstep { kernel } => format!(
                "after a long wait in `{kernel}`, some lanes went ahead of others that they run in lockstep with, \
                 so a hang may have been missed"
            ),
            Self::UnfinishedLaunch { kernel } => format!("a launch of `{kernel}` was not finished"),
            Self::IdleSchedules { idle, schedules } => format!(
                "{idle} of {} launched no kernel; input from a pipe reaches only the first",
                super::counted(schedules, "schedule")
            ),
        })
    }
}
