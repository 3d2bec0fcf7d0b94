//! A fault as the runtime saw it: typed facts, with none of a report's words.

use atomscope_atomics::{Atomic, Op, Order, Scope, Space, Target, Type};
use atomscope_checker::data_cache::Hazard;
use atomscope_checker::pipes::{Pipe, Touch};
use atomscope_checker::{Cause, Change, Mode};
use atomscope_image::{Manifest, Manner, SiteKind, ascend};
use serde::{Deserialize, Serialize};

pub use crate::failed_call::FailedCall;
pub use crate::racing_pair::{Pattern, RacingPair};
use crate::{Dialect, Frame, Place, WorkItem};

/// The first time that a site showed a fault. Its repeats are only counted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// Whose words the finding uses.
    pub dialect: Dialect,
    /// Where it was seen. For a race, the later of its commands that is a kernel.
    pub command: Command,
    pub fault: Fault,
    pub memory: Option<Memory>,
    /// The stale read that the fault came after, if any.
    pub stale: Option<Box<StaleRead>>,
    /// It was first seen in a trial: a run of the launch whose effects are thrown away.
    pub in_trial: bool,
}

/// A [`atomscope_checker::StaleRead`], with sites and commands in place of their numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StaleRead {
    /// The earlier is the write that the later, a load, missed.
    pub accesses: Race,
    pub mirror: Vec<SourceSite>,
}

/// Something that a stream runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Command {
    /// With its name.
    Kernel(String),
    Copy,
    Fill,
    /// The host reads or writes in place, as when OpenCL maps a buffer.
    HostAccess,
    /// No command, but the host's own code, as is the next.
    Host,
    /// A stream's callback.
    HostFunction,
    /// In stream order, as is the next.
    Allocation,
    Free,
    /// A free that does not wait for the memory's users.
    Release,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Fault {
    Race(Box<Race>),
    /// Between two pipes of one Ascend core, or two copies of one pipe.
    PipeRace {
        earlier: PipeAccess,
        later: PipeAccess,
    },
    /// Through the data cache of an Ascend core's scalar unit.
    CacheRace {
        hazard: Hazard,
        earlier: CacheAccess,
        later: CacheAccess,
    },
    /// What one site does wrong by itself.
    At {
        site: SourceSite,
        problem: Problem,
        related: Vec<(Relation, SourceSite)>,
    },
    Divergence {
        how: Divergence,
        waiting: Vec<Waiting>,
        group_items: u32,
    },
    /// `stuck` work-items can never go on.
    Hang {
        stuck: u64,
        cause: HangCause,
        polls: Vec<Poll>,
        waiting: Vec<Waiting>,
    },
}

impl Fault {
    pub(crate) fn sites_mut(&mut self) -> Vec<&mut SourceSite> {
        match self {
            Self::Race(race) => {
                let Race { earlier, later, repairs, others, circumstances, .. } = &mut **race;
                let pairs =
                    circumstances.pairs.iter_mut().flat_map(|pair| [&mut pair.first, &mut pair.second]);
                let repairs = repairs.iter_mut().map(|(site, _)| site);
                [&mut earlier.site, &mut later.site]
                    .into_iter()
                    .chain(repairs)
                    .chain(others)
                    .chain(pairs)
                    .chain(
                        [&mut earlier.node, &mut later.node].into_iter().flatten().map(|node| &mut node.site),
                    )
                    .collect()
            }
            Self::At { site, related, .. } => {
                related.iter_mut().map(|(_, site)| site).chain([site]).collect()
            }
            Self::Hang { polls, waiting, .. } => {
                let polls =
                    polls.iter_mut().flat_map(|poll| poll.last_write.iter_mut().chain([&mut poll.site]));
                polls.chain(waiting.iter_mut().map(|each| &mut each.site)).collect()
            }
            Self::CacheRace { earlier, later, .. } => vec![&mut earlier.site, &mut later.site],
            Self::PipeRace { earlier, later } => vec![&mut earlier.site, &mut later.site],
            Self::Divergence { waiting, .. } => waiting.iter_mut().map(|each| &mut each.site).collect(),
        }
    }

    /// Those that its sites name, the likeliest to be at fault first.
    pub fn work_items(&self) -> Vec<WorkItem> {
        self.actors().into_iter().filter_map(|site| site.item.clone()).collect()
    }

    /// The sites that may have a work-item, in the same order.
    pub(crate) fn actors(&self) -> Vec<&SourceSite> {
        match self {
            Self::Race(race) => vec![&race.later.site, &race.earlier.site],
            Self::PipeRace { later, .. } => vec![&later.site],
            Self::CacheRace { earlier, later, .. } => vec![&later.site, &earlier.site],
            Self::At { site, .. } => vec![site],
            Self::Divergence { waiting, .. } => waiting.iter().map(|each| &each.site).collect(),
            Self::Hang { polls, .. } => polls.iter().map(|poll| &poll.site).collect(),
        }
    }
}

/// A place in a kernel with the work-item that got there, or a call or access by the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceSite {
    pub place: Place,
    /// Programs that are built from strings share a file name. This counts the earlier texts that had it.
    pub file_version: u32,
    /// The calls that led here, innermost first.
    pub callers: Vec<Place>,
    pub item: Option<WorkItem>,
    /// Only for an atomic.
    pub order: Option<Order>,
    pub manner: Manner,
    pub is_on_host: bool,
    /// The host's calls that led here, until `place` has been found from them.
    pub host_frames: Vec<Frame>,
    /// The host's calls that launched the work-item's kernel.
    pub launched_from: Vec<Frame>,
    /// The user's lines among those calls, once they have been found.
    pub launch: Vec<Place>,
    /// The frames in libraries that `place` leads to, innermost first.
    pub inside: Vec<Place>,
    /// No line of the user's leads there within the kernel. `place` is the library's until `launch` is known.
    pub is_wholly_in_library: bool,
}

impl SourceSite {
    pub fn in_kernel(manifest: &Manifest, site: &atomscope_image::Site, file_version: u32) -> Self {
        let callers = site.callers.iter().map(|caller| Place::new(manifest, *caller)).collect();
        let order =
            if let SiteKind::Atomic(atomic) = site.kind { Some(atomic.sufficient_order()) } else { None };
        let place = Place::new(manifest, site.location);
        Self { place, file_version, callers, order, manner: site.manner, ..Self::default() }.at_users_frame()
    }

    pub fn on_host(host_frames: Vec<Frame>) -> Self {
        Self { is_on_host: true, host_frames, ..Self::default() }
    }

    pub fn by(self, item: WorkItem) -> Self {
        Self { item: Some(item), ..self }
    }

    pub(crate) fn is_in_file_of(&self, other: &Self) -> bool {
        (&self.place.file, self.file_version, &self.host_frames)
            == (&other.place.file, other.file_version, &other.host_frames)
    }

    pub(crate) fn is_on_line_of(&self, other: &Self) -> bool {
        // A library's kernel is on the line that launched it.
        let is_other_call = self.is_wholly_in_library
            && !self.launched_from.is_empty()
            && !other.launched_from.is_empty()
            && self.launched_from != other.launched_from;
        self.place.line == other.place.line && self.is_in_file_of(other) && !is_other_call
    }
}

/// The memory that a fault is in, or most likely strayed from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub what: MemoryName,
    /// Tells a process's allocations in global memory apart. `None` for other memory.
    pub allocation: Option<usize>,
    pub bytes: u64,
    /// Where the access starts, which may be outside.
    pub offset: i64,
    /// The host's calls that allocated and freed it.
    pub made: Vec<Frame>,
    pub freed: Vec<Frame>,
}

impl Memory {
    /// Memory that nobody allocates: a variable, or a part of shared memory.
    pub fn declared(what: MemoryName, bytes: u64, offset: i64) -> Self {
        Self { what, allocation: None, bytes, offset, made: Vec::new(), freed: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum MemoryName {
    Device,
    Pinned,
    Managed,
    Registered,
    /// From a graph's allocation node.
    OfGraph,
    /// From a kernel's `malloc` or `new`.
    KernelHeap,
    GridBarrierCell,
    /// The name is empty if the compiler made the variable.
    Variable {
        space: Space,
        name: String,
    },
    /// An array in a structure, by the member's name.
    MemberArray(String),
    /// An OpenCL `local` argument.
    SharedArgument(String),
    /// An OpenCL buffer, by the name of its parameter. It may be only a part of its allocation.
    BufferArgument {
        parameter: String,
        is_part: bool,
    },
    DynamicShared,
    /// A PyTorch tensor's storage.
    Tensor,
    /// What a Python program has passed as these arguments of a kernel.
    Arguments {
        names: Vec<String>,
        is_tensor: bool,
    },
    /// The slice that a Rust program passed as one of these arguments.
    OneOf(Vec<String>),
}

/// A [`atomscope_checker::Race`], with sites and commands in place of their numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Race {
    pub cause: Cause,
    pub earlier: RacedAccess,
    pub later: RacedAccess,
    /// The narrowest scope that holds both accesses' work-items.
    pub distance: Scope,
    pub same_command: bool,
    pub space: Space,
    pub repairs: Vec<(SourceSite, Change)>,
    /// Accesses on other lines that have been folded into this race.
    pub others: Vec<SourceSite>,
    pub circumstances: Circumstances,
}

impl Race {
    /// If one side is a free that does not wait: the use, and that free.
    pub(crate) fn use_and_release(&self) -> Option<[&RacedAccess; 2]> {
        let either_way = [[&self.earlier, &self.later], [&self.later, &self.earlier]];
        either_way.into_iter().find(|[_, free]| free.command == Command::Release)
    }
}

/// What the advice for a race depends on, besides its cause and its repairs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Circumstances {
    /// The race's own lines, and those that have been folded into it.
    pub pairs: Vec<RacingPair>,
    /// See [`atomscope_checker::Race`] for this and the next.
    pub signals_across_spaces: bool,
    pub commands_communicate: bool,
    /// Different threads of the host made the accesses, or submitted their commands.
    pub spans_host_threads: bool,
    /// The kernel uses mbarriers or named barriers, so not all its work-items may be able to reach one barrier.
    pub has_split_barriers: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RacedAccess {
    /// It has a work-item if the command is a kernel.
    pub site: SourceSite,
    pub writes: bool,
    pub mode: Mode,
    pub command: Command,
    pub device: u32,
    pub node: Option<Box<GraphNode>>,
}

/// The node of a launched graph that a command is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GraphNode {
    /// Tells a process's executable graphs apart.
    pub graph: u64,
    /// The host's call that made it.
    pub site: SourceSite,
    pub is_captured: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PipeAccess {
    pub site: SourceSite,
    pub pipe: Pipe,
    pub touch: Touch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CacheAccess {
    pub site: SourceSite,
    pub writes: bool,
    /// Otherwise it goes past the cache, as copies and atomics do.
    pub is_cached: bool,
}

/// What an access tried to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub operation: Operation,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    Read,
    Write,
    Atomic(Op),
    /// By an Ascend core's pipe, as is the next.
    CopyRead,
    CopyWrite,
}

/// What one site does wrong. It is cheap to make, so the runtime makes one even for a repeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Problem {
    Access(Access, BadAccess),
    /// The result of a shuffle from a lane that took no part in it is used.
    AbsentLane,
    /// The same for what was read from the private variable of this name, where nothing had written it.
    UnwrittenVariable(String),
    /// The work-items of a group give one asynchronous copy different arguments.
    CopyArgumentsDiffer,
    /// A group finishes without having waited for this copy.
    ExitedDuringCopy(Manner),
    /// Two elements of one `tl.store` have the same address.
    RepeatedAddress,
    Async(AsyncMisuse),
    DoubleFree,
    /// A kernel frees what no kernel allocated.
    ForeignFree,
    /// A copy, fill or other command of the host touches freed memory.
    CommandUsesFreed,
    /// A kernel's `access`, or else a copy or a fill, uses a buffer that the host has mapped.
    UsesMapped {
        access: Option<Access>,
        is_for_writing: bool,
        /// It misses the mapped range itself.
        is_beside: bool,
    },
    /// The host has changed a range that it had mapped only for reading.
    ChangedInReadMapping,
    /// A kernel's access, or else a copy, reads what the host has stored in a buffer's memory without mapping it.
    ChangedWithoutMapping(Option<Access>),
    /// The values at this end of an asynchronous copy changed before the host knew it to have ended.
    ChangedDuringCopy(CopyEnd),
    /// The same, but the memory was given back to the system.
    UnmappedDuringCopy(CopyEnd),
    UnsupportedAtomic {
        target: Target,
        atomic: Atomic,
    },
    /// The target has the atomic, but one of the traps that `explain` warns of has sprung.
    Trap {
        target: Target,
        atomic: Atomic,
        trap: Sprung,
    },
    Core(CoreProblem),
    FailedCall(FailedCall),
}

/// A breach of the rules for an mbarrier or a bulk copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AsyncMisuse {
    /// The memory is no mbarrier, or is one no longer.
    NoMbarrier,
    /// A count of arrivals or bytes is outside what an mbarrier can hold.
    CountOutOfRange,
    /// More arrivals than the phase still expects.
    TooManyArrivals,
    /// A bulk copy's length, or an address, is no multiple of this.
    Misaligned(u32),
    /// The memory is no tensor map, or one of another rank.
    NoTensorMap,
    /// A box that is stored starts before its tensor.
    NegativeCoordinate,
    /// The tensor's elements have no such reduction.
    NoSuchReduction,
    /// A multicast names a group that the cluster lacks.
    NoSuchGroup,
}

/// How an atomic that the target has went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sprung {
    /// It does nothing on fine-grained memory. `is_by_flag` if it would work without `-munsafe-fp-atomics`.
    FineGrained {
        is_by_flag: bool,
    },
    /// The memory may lie across PCIe, which lacks the operation.
    RemoteMemory,
    FlushedDenormal,
    Saturated,
    /// A minimum or maximum met a NaN, and the vendor does not say what it gives.
    UnspecifiedNan,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CopyEnd {
    Source,
    Destination,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BadAccess {
    Freed,
    /// A write to constant memory.
    ReadOnly,
    /// It starts inside its allocation, and passes the end only into padding that chips always have.
    Padding,
    /// Outside the observation's memory, or if that has none, outside every allocation.
    Outside,
    Null,
    /// The host accesses memory that only devices can reach.
    OnDevice,
    /// Outside the variable that the code names.
    OutsideVariable,
    Misaligned {
        alignment: u32,
    },
    /// The host promised that kernels would only read the buffer, or only write it.
    AgainstFlags {
        writes: bool,
    },
    Uninitialized,
    /// The kernel runs on `device`, and the memory is `owner`'s. Peer access would not help if it `is_pooled`.
    NoPeerAccess {
        device: u32,
        owner: u32,
        is_pooled: bool,
    },
    /// This and the next two are in the shared memory of another group of the cluster.
    PeerMayNotHaveStarted,
    PeerMayHaveExited,
    /// By an instruction that reaches only its own group's.
    PeerByOwnAddress,
    /// Its pointer was mapped to a rank that a cluster of so many groups lacks.
    NoSuchRank {
        groups: u32,
    },
}

/// What only an Ascend core can do wrong.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum CoreProblem {
    /// The target lacks what the site needs: see [`atomscope_image::Lack`].
    Lacking {
        target: Target,
        site: SiteKind,
    },
    /// The DMA mode is an atomic `op` on `ty`, and a copy is of another type.
    CopyOfOtherType {
        op: Op,
        ty: Type,
        copied: Type,
    },
    ModeLeftOn {
        op: Op,
        ty: Type,
    },
    ShortCopy {
        bytes: u64,
    },
    FlagSetTwice,
    FlagLeftSet,
    /// The workspace of a software `SyncAll` is not known to hold zeros.
    UnclearedSyncWorkspace,
    /// An uninitialised bit of a pattern decides what is gathered.
    UninitializedPattern,
    /// A call broke a rule of the device library, which words the rule as an assertion.
    Misuse {
        fault: ascend::Fault,
        rule: String,
    },
}

/// What another site has to do with a [`Problem`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relation {
    Freed,
    Allocated,
    Mapped,
    SetDmaMode,
    SetFlag,
    /// An uninitialised value mattered there.
    Mattered(Sink),
}

/// How an uninitialised value came to matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sink {
    Branch,
    Address,
    Print,
    Comparison,
    Operand,
    CopiedToHost,
    Mapped,
    ReadByHost,
    /// A kernel stored it in memory that the host can read unseen.
    StoredForHost,
    /// The same in a tensor, which PyTorch's own operations read unseen.
    StoredInTensor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Divergence {
    DifferentBarriers,
    /// Some work-items have finished, in a language that forbids it.
    ExitedBeforeBarrier,
    /// A wave call waits for lanes that wait somewhere else.
    LanesElsewhere,
    /// A lane makes a wave call whose mask leaves it out.
    LeftOutOfMask,
    /// Some lanes of a wave have exited, do not exist or wait elsewhere, while the others are at a matrix instruction.
    PartOfWaveAtMatrix,
    /// The lanes give a matrix load or store different addresses or strides.
    MatrixArgumentsDiffer,
    /// Not all the work-items of a warpgroup reach a `wgmma`.
    PartOfWarpgroup,
    /// They give it different descriptors or scales.
    DescriptorsDiffer,
    /// A wave's lanes are at different steps of their cluster's barrier, one of which is aligned.
    WaveApartAtCluster,
    /// A work-item arrives at its cluster's barrier again, with no wait in between.
    ArrivesTwice,
    /// A named barrier waits for work-items that never come.
    NamedUnfilled,
    /// An arrival at a named barrier may come before the barrier's last use is over, and count for that.
    NamedOvertaken,
    /// Those who meet at a named barrier disagree on its number or its count, or these are invalid.
    NamedMismatch,
}

/// A place where `count` work-items wait. The site has the first of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waiting {
    pub site: SourceSite,
    pub count: u64,
}

/// A read that a work-item repeats for ever.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Poll {
    pub site: SourceSite,
    pub access: Access,
    pub memory: Option<Memory>,
    /// The write that left the cell as it is, if this launch or a concurrent one made it.
    pub last_write: Option<SourceSite>,
}

/// Why work-items wait for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HangCause {
    /// Nothing is known beyond the polls and their last writes.
    Unknown,
    /// A work-item polls a lock that it has taken itself.
    OwnLock,
    /// A work-item has taken the polled lock, and finished.
    AbandonedLock,
    /// Each of some work-items polls a cell that the next of them wrote last.
    Cycle,
    /// The target runs a wave in lockstep. Lanes poll a cell that a lane of their wave wrote last, and that
    /// lane cannot go on until they do.
    OwnWave,
    /// The target runs a wave in lockstep, and lanes that poll hold up others of their wave. Whether they wait
    /// for those lanes is not known.
    PerhapsOwnWave,
    /// A cluster's barrier waits for work-items that wait somewhere else, or that wait there without having arrived.
    ClusterBarrier,
    /// The launch has `groups` groups, and the target holds at most `capacity` of them at once. Those that it
    /// holds wait for the others.
    Residency { groups: u64, capacity: u64 },
}
