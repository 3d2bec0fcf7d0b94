//! What hooks know of the launch and the group that call them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use atomscope_checker::{GroupId, RegionId, SiteId};
use atomscope_image::Interplay;
use atomscope_image::abi::Item;
use atomscope_report::Unseen;
use atomscope_report::observation::{Command, Fault, Memory, Observation, SourceSite};
use atomscope_report::{WorkItem, session};

use super::ascend::Core;
use super::cluster::Membership;
use super::copies::Copies;
use super::fast_path::MachineHandle;
use super::memory::{SharedLayout, SharedMemory};
use super::named_barriers::NamedBarriers;
use super::scheduler::GroupPace;
use super::sites::{Program, Sites};
use crate::cpu::kernel::{Dispatch, unflatten};

/// Which of a run's atomics may read stale values.
#[derive(Clone, Copy, Default)]
pub struct Weakness {
    /// In global memory, then in shared.
    pub in_space: [bool; 2],
    /// See [`atomscope_image::Timing::has_orders`]. Without any, the order of `seq_cst` fences makes visible all
    /// that an update could acquire.
    pub has_orders: bool,
}

/// What all the groups of a launch have in common.
#[derive(Clone)]
pub struct LaunchState {
    pub dispatch: Arc<Dispatch>,
    pub program: Rc<Program>,
    pub device: u32,
    pub shared_layout: SharedLayout,
    pub arguments: super::arguments::Arguments,
    /// The host's call that made the launch.
    pub call: Option<SiteId>,
    pub node: Option<super::graphs::GraphNode>,
    /// Otherwise the user has left it out, and its faults are not reported.
    pub is_checked: bool,
    /// Whether the scheduler may hold its work-items.
    pub is_paced: bool,
    pub weak: Weakness,
}

impl LaunchState {
    pub fn items(&self) -> u64 {
        self.dispatch.groups.saturating_mul(self.dispatch.group_items.into())
    }

    /// Tells the command that the launch is being checked.
    pub fn announce(&self) -> session::Launch {
        let has_small_stack = self.program.manifest.target.spec().max_private_bytes.is_some();
        if has_small_stack && self.dispatch.launch.kernel.signature().needs.stack {
            session::unseen(Unseen::RecursionStack);
        }
        session::Launch::start(
            self.dispatch.name(),
            self.dispatch.dialect(),
            self.dispatch.groups,
            self.items(),
        )
    }

    /// A launch that is left out may still pass order on, as from an earlier kernel to a host that polls. Then the
    /// detector hears of its barriers, fences, atomics and volatile accesses.
    pub fn needs_detector(&self) -> bool {
        self.is_checked || self.dispatch.timing().interplay >= Interplay::Signals
    }

    /// How many groups may be live at once.
    pub fn room(&self) -> u64 {
        self.dispatch.chip_capacity().min(self.dispatch.resident_groups())
    }

    pub fn observation(&self, fault: Fault, memory: Option<Memory>) -> Observation {
        let command = Command::Kernel(self.dispatch.name().into());
        let memory = memory.map(|memory| self.arguments.name(memory));
        Observation { dialect: self.dispatch.dialect(), command, fault, memory, stale: None, in_trial: false }
    }
}

/// A group and its shared memory, as the race detector names them.
#[derive(Clone, Copy)]
pub struct DetectorIds {
    pub group: GroupId,
    pub shared: RegionId,
}

/// One live group.
pub struct GroupState {
    pub machine: MachineHandle,
    pub launch: Rc<LaunchState>,
    /// `None` unless the launch [needs the detector](LaunchState::needs_detector).
    pub ids: Option<DetectorIds>,
    pub position: [u32; 3],
    /// A copy of [`Program::first_site`], which every hook needs.
    pub first_site: u32,
    pub shared: SharedMemory,
    /// If its cluster has other groups.
    pub cluster: Option<Box<Membership>>,
    pub items: *const Item,
    /// If the group is an Ascend core.
    pub core: Option<Box<Core>>,
    pub copies: RefCell<Copies>,
    pub named_barriers: RefCell<Option<Box<NamedBarriers>>>,
    /// Its waves have met a bare barrier at different places, so they are at different ones from then on.
    pub waves_are_staggered: Cell<bool>,
    pub pace: GroupPace,
    /// Whether the recorder has a stale read of one of its work-items.
    pub has_read_stale: bool,
    /// Its next turn starts with [`crate::cpu::group::Runner::probe_waits`].
    pub wants_probe: Cell<bool>,
}

impl GroupState {
    /// The id of the site that the group's code calls by this number.
    #[inline(always)]
    pub fn site(&self, number: u32) -> SiteId {
        SiteId(self.first_site + number)
    }

    /// A site, as reached by the work-item with this flat index.
    pub fn describe(&self, sites: &Sites, site: SiteId, item: u32) -> SourceSite {
        let LaunchState { dispatch, device, call, .. } = &*self.launch;
        let local = unflatten(item.into(), dispatch.launch.group_size);
        SourceSite { launched_from: sites.frames(*call), ..sites.describe(site) }.by(WorkItem {
            kernel: dispatch.name().into(),
            device: *device,
            group: self.position,
            local,
        })
    }
}
