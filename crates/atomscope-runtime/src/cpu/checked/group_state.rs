//! What hooks know of the launch and the group that call them.

use std::rc::Rc;
use std::sync::Arc;

use atomscope_checker::{GroupId, RegionId, SiteId};
use atomscope_image::abi::Item;
use atomscope_report::WorkItem;
use atomscope_report::observation::{Command, Fault, Memory, Observation, SourceSite};

use super::ascend::Core;
use super::fast_path::MachineHandle;
use super::memory::{SharedLayout, SharedMemory};
use super::sites::{Program, Sites};
use crate::cpu::kernel::{Dispatch, unflatten};

/// What all the groups of a launch have in common.
pub struct LaunchState {
    pub dispatch: Arc<Dispatch>,
    pub program: Rc<Program>,
    pub device: u32,
    pub shared_layout: SharedLayout,
}

impl LaunchState {
    pub fn observation(&self, fault: Fault, memory: Option<Memory>) -> Observation {
        let command = Command::Kernel(self.dispatch.name().into());
        Observation { dialect: self.dispatch.dialect(), command, fault, memory }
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
    /// `None` in a kernel that the user left out, whose faults are not reported.
    pub ids: Option<DetectorIds>,
    pub position: [u32; 3],
    /// A copy of [`Program::first_site`], which every hook needs.
    pub first_site: u32,
    pub shared: SharedMemory,
    pub items: *const Item,
    /// If the group is an Ascend core.
    pub core: Option<Box<Core>>,
}

impl GroupState {
    /// The id of the site that the group's code calls by this number.
    #[inline(always)]
    pub fn site(&self, number: u32) -> SiteId {
        SiteId(self.first_site + number)
    }

    /// A site, as reached by the work-item with this flat index.
    pub fn describe(&self, sites: &Sites, site: SiteId, item: u32) -> SourceSite {
        let LaunchState { dispatch, device, .. } = &*self.launch;
        let local = unflatten(item.into(), dispatch.launch.group_size);
        sites.describe(site).by(WorkItem {
            kernel: dispatch.name().into(),
            device: *device,
            group: self.position,
            local,
        })
    }
}
