//! What an engine tells the [`Checker`](crate::Checker).

use std::sync::Arc;

use atomscope_atomics::{Order, Scope, Spaces};

/// The most work-items that a group may have.
pub const MAX_GROUP_ITEMS: u32 = 4096;

/// A registered [`Site`]. Ids count up from 0 in the order of registration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SiteId(pub u32);

/// A live allocation, or a live group's shared memory. Ids are reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegionId(pub(crate) u32);

/// A submitted launch, copy, fill or marker. They are numbered from 0, and an id stays valid for ever.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandId(pub u64);

/// A live group. Ids are reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct GroupId(pub(crate) u32);

/// Whoever makes accesses in program order: a work-item, a pipe of a core, or a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub group: GroupId,
    /// The flat index in the group, x fastest.
    pub index: u32,
}

/// A place in a program that accesses memory or synchronises.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// With `line`, what findings are folded by. A copy or fill may give its API's name and line 0.
    pub file: Arc<str>,
    pub line: u32,
    pub volatile: bool,
    pub usage: Usage,
}

/// What becomes of the value that a site reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Something depends on the value.
    pub used: bool,
    /// A branch depends on the value.
    pub decides_branch: bool,
    /// A plain read that only seeds this work-item's compare-exchange on the same cell.
    pub seeds_cas: bool,
    /// A plain read that only decides whether to try an atomic on the same cell.
    pub guards_atomic: bool,
}

/// Chooses the memory model, and the words and spellings of a finding's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    #[default]
    Cuda,
    Hip,
    /// Global and local memory are ordered separately.
    OpenCl,
    Ascend,
}

/// A command, as it begins. The default is one actor on device 0, which suits copies and markers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// The kernel's name, or what the command is (`"cudaMemcpyAsync"`).
    pub name: Arc<str>,
    /// The engine's own; it comes back in findings.
    pub tag: u64,
    pub device: u32,
    pub language: Language,
    /// `None` for anything but a kernel.
    pub launch: Option<Launch>,
}

impl Default for Command {
    fn default() -> Self {
        Self { name: "a command".into(), tag: 0, device: 0, language: Language::default(), launch: None }
    }
}

/// A kernel's shape, and two promises about its code that let the checker remember less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Launch {
    pub group_size: [u32; 3],
    pub wave_width: u32,
    /// No atomic or fence of the kernel (nor a barrier that is a fence too) has a narrower scope.
    /// `Scope::Thread` is always true, and slower.
    pub narrowest_scope: Scope,
    /// Whether the kernel has a wave operation that orders memory. `true` is always safe, and slower.
    pub syncs_waves: bool,
}

/// A byte range that lies inside its region.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub site: SiteId,
    pub region: RegionId,
    pub offset: u64,
    pub bytes: u64,
}

/// What an atomic did to its cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// A load, or a compare-exchange that failed (give its failure order).
    Load,
    Store,
    /// A read-modify-write.
    Update,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atomic {
    pub effect: Effect,
    pub order: Order,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fence {
    pub site: SiteId,
    pub order: Order,
    pub scope: Scope,
    /// Only OpenCL tells the spaces apart.
    pub spaces: Spaces,
}

/// A group's barrier or a wave's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Barrier {
    pub site: SiteId,
    /// A scope wider than those who meet makes the barrier a fence of that scope too.
    pub scope: Scope,
    /// Only OpenCL tells the spaces apart.
    pub spaces: Spaces,
}
