//! The simulated device: its parts, and the few operations that involve several of them.

use std::sync::Arc;

use atomscope_checker::Detector;
use atomscope_image::VariableKind;
use atomscope_report::{Gap, session};

use super::host_stack::HostStack;
use super::mailbox::{Mailbox, NewAllocation};
use super::memory::{DeviceMemory, Source};
use super::meter::Meter;
use super::recorder::Recorder;
use super::scheduler::Scheduler;
use super::sites::Sites;
use crate::cpu::kernel::Library;
use crate::{Address, CheckSettings, Grain, MemoryKind};

/// The status for "atomscope could not do the job".
const COULD_NOT: i32 = 125;

pub struct Machine {
    pub scheduler: Scheduler,
    pub memory: DeviceMemory,
    pub detector: Detector,
    pub recorder: Recorder,
    pub sites: Sites,
    pub meter: Meter,
    pub mailbox: &'static Mailbox,
}

impl Machine {
    /// `stack_top` lies just above the frames of the kernels that will run on this thread.
    pub fn new(mailbox: &'static Mailbox, settings: &CheckSettings, stack_top: Address) -> Self {
        Self {
            scheduler: Scheduler::new(settings.schedule),
            memory: DeviceMemory::new(stack_top),
            detector: if settings.fast_path { Detector::new() } else { Detector::without_fast_path() },
            recorder: Recorder::default(),
            sites: Sites::default(),
            meter: Meter::new(settings.memory_limit_bytes),
            mailbox,
        }
    }

    pub fn allocate(&mut self, NewAllocation { address, bytes, kind, grain, stack }: NewAllocation) {
        let made = Some(self.sites.host_call(&mut self.detector, stack));
        self.memory.allocations.add(&mut self.detector, address, bytes, Source::Host(kind), grain).made =
            made;
    }

    pub fn release(&mut self, address: Address, stack: HostStack) {
        let site = self.sites.host_call(&mut self.detector, stack);
        self.memory.free(&mut self.detector, address, site);
    }

    /// Takes on an allocation that the host has made since the running commands were submitted: it may have
    /// passed the address through memory. Returns whether there was one.
    pub fn catch_up_on_allocations(&mut self) -> bool {
        // Registered ranges can come round again, so they must wait for earlier releases.
        let is_fresh = |new: &NewAllocation| {
            new.kind != MemoryKind::Registered || self.memory.allocations.at(new.address).is_none()
        };
        self.mailbox.take_allocation(is_fresh).map(|new| self.allocate(new)).is_some()
    }

    pub fn load(&mut self, library: &Arc<Library>) {
        self.sites.load(&mut self.detector, library);
        let allocations = &mut self.memory.allocations;
        for (variable, address) in library.manifest.variables.iter().zip(&library.variables) {
            // Constants with equal contents may share an address.
            let Some(address) =
                address.filter(|address| variable.bytes > 0 && allocations.at(*address).is_none())
            else {
                continue;
            };
            let is_writable = variable.kind == VariableKind::Global;
            let source = Source::Variable { name: variable.name.as_str().into(), is_writable };
            allocations.add(&mut self.detector, address, variable.bytes as usize, source, Grain::Coarse);
        }
    }

    pub fn unload(&mut self, library: &Library) {
        self.sites.unload(library);
        for address in library.variables.iter().flatten() {
            self.memory.allocations.remove(&mut self.detector, *address, None);
        }
    }

    /// Cheap when there is nothing new.
    #[inline]
    pub fn record_new_races(&mut self) {
        if self.detector.has_new_races() {
            self.recorder.record_races(&mut self.detector, &self.sites, &self.memory);
        }
    }

    /// Brings every count up to date, as at the end of a command.
    pub fn record_everything(&mut self) {
        self.recorder.record_races(&mut self.detector, &self.sites, &self.memory);
        self.recorder.record_repeats_and_limits(&self.detector);
    }

    /// Ends the process if it has outgrown the memory limit. `work` is as for [`Meter::is_over_limit`].
    #[inline]
    pub fn enforce_memory_limit(&mut self, work: u64) {
        if self.meter.is_over_limit(work) {
            self.record_everything();
            session::stopped(Gap::MemoryLimit { bytes: self.meter.limit_bytes });
            // SAFETY: both can be called at any time. Exit handlers would wait for this very thread.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(COULD_NOT);
            }
        }
    }
}
