//! The kind and severity that each fault gets.

use atomscope_checker::Cause;
use atomscope_checker::pipes::Touch;
use atomscope_image::ascend;

use crate::observation::{AsyncMisuse, BadAccess, CoreProblem, Fault, Problem, Race, Sprung};
use crate::{Kind, Severity};

pub type Verdict = (Kind, Severity);

impl Fault {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Race(race) => race.verdict(),
            Self::PipeRace { earlier, later } => pipe_race_verdict(earlier.touch, later.touch),
            Self::CacheRace { .. } => verdict_of(Kind::DataRace),
            Self::At { problem, .. } => problem.verdict(),
            Self::Divergence { .. } => verdict_of(Kind::BarrierDivergence),
            Self::Hang { .. } => verdict_of(Kind::Hang),
        }
    }
}

impl Race {
    pub fn verdict(&self) -> Verdict {
        if self.use_and_release().is_some() {
            return verdict_of(Kind::UseAfterFree);
        }
        let kind = match self.cause {
            Cause::Unordered | Cause::ReadOnlyLoad | Cause::CopyNotAwaited | Cause::MissingProxyFence => {
                Kind::DataRace
            }
            Cause::BeforeDependencyWait | Cause::ReadOnlyAfterDependencyWait => Kind::DataRace,
            Cause::NarrowScope => Kind::NarrowScope,
            Cause::MissingRelease => Kind::MissingRelease,
            Cause::MissingAcquire | Cause::MissingAcquireUncached => Kind::MissingAcquire,
            Cause::SameValue => Kind::SameValueWrite,
            Cause::GuardRead => Kind::GuardRead,
            Cause::VolatileFlag => Kind::VolatileSync,
            Cause::MixedCopyModes => Kind::DmaMode,
        };
        (kind, if self.cause.is_benign() { Severity::Warning } else { Severity::Error })
    }
}

impl Problem {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Access(_, BadAccess::Padding | BadAccess::AgainstFlags { .. }) => {
                (Kind::OutOfBounds, Severity::Warning)
            }
            Self::UsesMapped { is_beside: true, .. } => (Kind::DataRace, Severity::Warning),
            Self::UsesMapped { .. }
            | Self::Access(_, BadAccess::PeerMayNotHaveStarted)
            | Self::ChangedInReadMapping
            | Self::ChangedWithoutMapping(_)
            | Self::ChangedDuringCopy(_) => verdict_of(Kind::DataRace),
            Self::AbsentLane | Self::UnwrittenVariable(_) => verdict_of(Kind::UninitializedRead),
            Self::Access(_, BadAccess::Freed | BadAccess::PeerMayHaveExited)
            | Self::DoubleFree
            | Self::CommandUsesFreed
            | Self::UnmappedDuringCopy(_) => verdict_of(Kind::UseAfterFree),
            Self::Access(
                _,
                BadAccess::ReadOnly
                | BadAccess::Outside
                | BadAccess::Null
                | BadAccess::OnDevice
                | BadAccess::OutsideVariable
                | BadAccess::PeerByOwnAddress
                | BadAccess::NoSuchRank { .. }
                | BadAccess::NoPeerAccess { .. },
            )
            | Self::ForeignFree => verdict_of(Kind::OutOfBounds),
            Self::Access(_, BadAccess::Misaligned { .. }) => verdict_of(Kind::Misaligned),
            Self::Access(_, BadAccess::Uninitialized) => verdict_of(Kind::UninitializedRead),
            Self::UnsupportedAtomic { .. } => verdict_of(Kind::UnsupportedAtomic),
            Self::Trap { trap, .. } => match trap {
                Sprung::FineGrained { .. } => verdict_of(Kind::UnsupportedAtomic),
                Sprung::RemoteMemory | Sprung::Saturated | Sprung::UnspecifiedNan => {
                    (Kind::UnsupportedAtomic, Severity::Warning)
                }
                Sprung::FlushedDenormal => verdict_of(Kind::FlushedDenormal),
            },
            Self::CopyArgumentsDiffer => verdict_of(Kind::BarrierDivergence),
            Self::ExitedDuringCopy(_) | Self::RepeatedAddress => verdict_of(Kind::DataRace),
            Self::Async(misuse) => verdict_of(match misuse {
                AsyncMisuse::NoMbarrier => Kind::UninitializedRead,
                AsyncMisuse::CountOutOfRange | AsyncMisuse::TooManyArrivals => Kind::BarrierDivergence,
                AsyncMisuse::Misaligned(_) => Kind::Misaligned,
                AsyncMisuse::NegativeCoordinate | AsyncMisuse::NoSuchGroup => Kind::OutOfBounds,
                AsyncMisuse::NoTensorMap | AsyncMisuse::NoSuchReduction => Kind::FailedCall,
            }),
            Self::FailedCall(_) => verdict_of(Kind::FailedCall),
            Self::Core(problem) => verdict_of(problem.kind()),
        }
    }
}

impl CoreProblem {
    fn kind(&self) -> Kind {
        match self {
            Self::Lacking { .. } => Kind::UnsupportedAtomic,
            Self::CopyOfOtherType { .. } | Self::ModeLeftOn { .. } => Kind::DmaMode,
            Self::ShortCopy { .. } => Kind::ShortCopy,
            Self::UninitializedPattern => Kind::UninitializedRead,
            Self::FlagSetTwice | Self::FlagLeftSet => Kind::Hang,
            Self::UnclearedSyncWorkspace => Kind::UninitializedRead,
            Self::Misuse { fault, .. } => match fault {
                ascend::Fault::Misaligned => Kind::Misaligned,
                ascend::Fault::OutOfBounds => Kind::OutOfBounds,
                ascend::Fault::Stalls => Kind::Hang,
                ascend::Fault::NotHeld => Kind::UseAfterFree,
                ascend::Fault::Mode => Kind::DmaMode,
            },
        }
    }
}

pub fn pipe_race_verdict(earlier: Touch, later: Touch) -> Verdict {
    let are_modes = matches!((earlier, later), (Touch::AtomicCopy(..), Touch::AtomicCopy(..)));
    verdict_of(if are_modes { Kind::DmaMode } else { Kind::DataRace })
}

/// With the severity that findings of this kind have unless their fault is a mild one.
fn verdict_of(kind: Kind) -> Verdict {
    (kind, kind.severity())
}
