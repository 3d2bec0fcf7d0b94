//! Places in the source where something happens that the runtime or a report cares about.

use atomscope_atomics::lowering::{Flags, Lowering, Occurrence, Primitive, SiteFlags};
use atomscope_atomics::{Atomic, Order, Scope, Space, Target};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Location {
    /// An index into the manifest's files.
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub kind: SiteKind,
    /// The innermost place in the user's own code, never one of our headers.
    pub location: Location,
    /// The calls that led there, innermost first.
    pub callers: Vec<Location>,
    /// What becomes of the value read. Only checked code fills it in.
    #[serde(default)]
    pub usage: Usage,
    /// The variable accessed, where checked code knows it.
    #[serde(default)]
    pub object: Option<Object>,
    /// The kernel's parameters that the accessed address is derived from, by index. It is empty if the address can
    /// come from anywhere else. Only checked code fills it in.
    #[serde(default)]
    pub parameters: Vec<u32>,
    /// The access uses an instruction that reaches only its own group's shared memory. Only checked code sets it.
    #[serde(default)]
    pub is_in_own_shared: bool,
    /// An atomic that a [`WaveOp::Together`] may order with its wave's volatile accesses. Only checked code sets it.
    #[serde(default)]
    pub in_lockstep: bool,
    /// Only checked code fills it in, for accesses, fences and barriers.
    #[serde(default)]
    pub flow: Option<Flow>,
    /// A barrier's is in the image. Only checked code fills in the others.
    #[serde(default)]
    pub manner: Manner,
    /// Only for an atomic.
    #[serde(default)]
    pub flags: SiteFlags,
}

impl Site {
    /// What the vendor's compiler makes of an atomic for a cell in this space, or `None` for any other site.
    pub fn lowering(&self, target: Target, space: Space, result_used: bool) -> Option<Lowering> {
        let SiteKind::Atomic(atomic) = self.kind else { return None };
        // Some instructions are used only where the compiler can see that the pointer is global.
        let space =
            if (atomic.space, space) == (Space::Generic, Space::Global) { atomic.space } else { space };
        let occurrence = Occurrence::new(Primitive::Atomic(Atomic { space, ..atomic }));
        Some(self.flags.lower(target, &Occurrence { result_used, ..occurrence }, Flags::default()))
    }
}

/// How a barrier, a fence or an access differs from the ordinary one of its kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Manner {
    #[default]
    Ordinary,
    /// A barrier that work-items may meet at different places, as PTX's `barrier.sync`.
    Unaligned,
    /// AMD's `s_barrier`, which only waits. Whole waves may meet it at different places.
    Bare,
    /// A fence that may leave out a space.
    OneSpace,
    /// A load through NVIDIA's read-only cache, as `__ldg` makes.
    ReadOnly,
    /// A load through a `restrict` parameter that its kernel only reads. Compilers make it a read-only one.
    Restricted,
    /// An access of a group's copy, which goes on until the work-item waits for it.
    Async,
    /// The same for a work-item's own copy, as `cp.async` makes.
    OwnCopy,
    /// The same for a bulk copy. It goes through the *async proxy*, which sees other writes only after a proxy fence.
    BulkCopy,
    /// The same for `st.async` and `red.async`.
    AsyncStore,
    /// An operation on an mbarrier.
    Mbarrier,
    /// One half of the barrier for a cluster of groups.
    Cluster(ClusterStep),
    /// What `wgmma` reads, through the async proxy, until a work-item of its warpgroup waits for it.
    MatrixRead,
}

impl Manner {
    /// Whether an asynchronous actor makes the access.
    #[inline(always)]
    pub fn is_copy(self) -> bool {
        matches!(self, Self::Async | Self::OwnCopy | Self::BulkCopy | Self::AsyncStore | Self::MatrixRead)
    }
}

/// What a work-item does at its cluster's barrier. Images store these numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClusterStep {
    /// It arrives, and releases its earlier accesses to the cluster.
    Arrive = 0,
    /// It arrives, and passes on only what a fence has released.
    ArriveRelaxed = 1,
    /// It waits until all have arrived or exited, and acquires what they passed on.
    Wait = 2,
}

impl ClusterStep {
    pub const ALL: [Self; 3] = [Self::Arrive, Self::ArriveRelaxed, Self::Wait];
}

/// Where a site lies in its function, and the part that it plays there. It shapes the advice in a
/// finding, and never decides whether there is one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flow {
    /// Tells the program's functions apart. Most code is inlined, so this is mostly a kernel.
    pub function: u32,
    /// Rises in the order in which the function runs, but for the jumps that repeat a loop.
    pub step: u32,
    /// The loops around the site, outermost first.
    pub loops: Vec<EnclosingLoop>,
    pub role: Role,
    /// It is an atomic that leaves its cell as it is, such as a load or an add of 0.
    pub changes_nothing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EnclosingLoop {
    /// Tells the function's loops apart.
    pub index: u32,
    pub location: Location,
    /// Whether its body has a barrier for the group or for a wave.
    pub has_barrier: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    #[default]
    Other,
    /// The plain load or the plain store of an update such as `x += 1`, with the store's step.
    Update(u32),
    /// A read that a loop repeats until the cell's value changes.
    Poll,
    /// An atomic whose value only goes into stores, as in `out[atomicAdd(count, 1)] = x`.
    FeedsStores,
    /// A plain store of zero.
    Clear,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SiteKind {
    Atomic(Atomic),
    /// An order or scope is `None` when it is a run-time value.
    Fence {
        order: Option<Order>,
        scope: Option<Scope>,
    },
    Barrier,
    /// An unmasked call gathers whichever lanes reach it.
    Wave {
        op: WaveOp,
        masked: bool,
    },
    Load(Access),
    Store(Access),
    /// Where a work-item may yield: a loop's back-edge, or in checked code the place before a step.
    Loop,
    /// A trap, a failed assertion, a call of `malloc` or `free` or one that may recurse, or an event of an Ascend core.
    Call,
    /// A setter of Ascend's DMA mode. Those that name an operation are atomics.
    DmaSwitch(crate::ascend::Switch),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    /// Zero when the length is a run-time value.
    pub bytes: u32,
    /// The alignment that the source promises.
    pub align: u32,
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// Something depends on the value.
    pub used: bool,
    /// A branch depends on the value.
    pub decides_branch: bool,
    /// A plain read that only seeds this work-item's compare-exchange on the same cell.
    pub seeds_cas: bool,
    /// A plain read that only decides whether to try the atomic at this site, on the same cell.
    pub guards_atomic: Option<u32>,
    /// A load that may take nothing but a structure's padding.
    #[serde(default)]
    pub may_read_padding: bool,
    /// A compare-exchange that stores the value that it expects, plus or minus a float.
    #[serde(default)]
    pub adds_floats: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Object {
    pub name: String,
    pub space: Space,
    pub bytes: u64,
    /// It is an array in a structure that may lie anywhere.
    #[serde(default)]
    pub is_member: bool,
}

/// The collective operations that every vendor's wave functions are made of. Lanes that have
/// exited, or that the group lacks, take no part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WaveOp {
    /// Orders the lanes' memory accesses. The operand holds the flags of the spaces that it leaves unordered.
    Sync = 0,
    /// The value of the lane that the operand names, or one's own if that lane takes no part.
    Shuffle = 1,
    /// The mask of lanes whose value is not zero.
    Ballot = 2,
    /// The mask of lanes whose value equals one's own.
    Match = 3,
    /// Does nothing. The compiler puts it, like the next two, where lanes must be together.
    Reconverge = 4,
    /// In lockstep: orders the lanes' earlier volatile accesses before their later ones.
    Together = 5,
    /// In lockstep: a [`Self::Sync`] of the whole wave, including the lanes that wait at other calls.
    Fence = 6,
    /// The wave arrives at the barrier that the operand names, as [`crate::asynchronous::NamedBarrier`] says. The
    /// result is how many of those who met there had their predicate hold. Only CPU code has it.
    NamedBarrier = 7,
    /// The lanes' 32-bit values, combined by the [`Reduction`] that the operand numbers.
    Reduce = 8,
    /// Only in CPU code: a matrix instruction, which all lanes must meet at one site. The value is the address of the lane's
    /// [`Exchange`](crate::matrix::Exchange), or 0 if they only meet.
    Matrix = 9,
    /// The same for `wgmma`, at which four waves meet with their [`Exchange`](crate::warpgroup::Exchange)s. The next site
    /// is that of its reads.
    Warpgroup = 10,
}

impl WaveOp {
    /// Those that a marker can number.
    pub const ALL: [Self; 9] = [
        Self::Sync,
        Self::Shuffle,
        Self::Ballot,
        Self::Match,
        Self::Reconverge,
        Self::Together,
        Self::Fence,
        Self::NamedBarrier,
        Self::Reduce,
    ];
}

/// The operations of PTX's `redux`. `model.h` has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Add,
    Min,
    Max,
    UnsignedMin,
    UnsignedMax,
    And,
    Or,
    Xor,
}

impl Reduction {
    pub const ALL: [Self; 8] = [
        Self::Add,
        Self::Min,
        Self::Max,
        Self::UnsignedMin,
        Self::UnsignedMax,
        Self::And,
        Self::Or,
        Self::Xor,
    ];
    /// The version of the first chip that has the instruction.
    pub const SINCE: (u32, u32) = (8, 0);

    /// In PTX.
    pub fn name(self) -> &'static str {
        ["add.s32", "min.s32", "max.s32", "min.u32", "max.u32", "and.b32", "or.b32", "xor.b32"][self as usize]
    }

    pub fn apply(self, left: u32, right: u32) -> u32 {
        match self {
            Self::Add => left.wrapping_add(right),
            Self::Min => left.cast_signed().min(right.cast_signed()).cast_unsigned(),
            Self::Max => left.cast_signed().max(right.cast_signed()).cast_unsigned(),
            Self::UnsignedMin => left.min(right),
            Self::UnsignedMax => left.max(right),
            Self::And => left & right,
            Self::Or => left | right,
            Self::Xor => left ^ right,
        }
    }
}
