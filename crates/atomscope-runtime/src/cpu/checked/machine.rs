//! The simulated device: its parts, and the few operations that involve several of them.

use std::rc::Rc;
use std::sync::Arc;

use atomscope_checker::{Detector, StaleReadId};
use atomscope_image::VariableKind;
use atomscope_report::observation::StaleRead;
use atomscope_report::{Gap, Unseen, session};

use super::host;
use super::host::replay::Replayed;
use super::host_stack::HostStack;
use super::mailbox::{Mailbox, NewAllocation};
use super::mbarriers::Mbarriers;
use super::memory::{DeviceMemory, Source};
use super::meter::Meter;
use super::recorder::{Mode, Recorder};
use super::scheduler::Scheduler;
use super::screen::Screens;
use super::sites::Sites;
use super::uninitialised::Origins;
use crate::cpu::kernel::Library;
use crate::{Address, CheckSettings, Grain, MemoryKind, Screening};

/// The status for "atomscope could not do the job".
const COULD_NOT: i32 = 125;

/// After trials that cost more than this each, their shadow's memory is given back.
const MOST_WORK_TO_KEEP_SHADOW: u64 = 1 << 16;

pub struct Machine {
    pub scheduler: Scheduler,
    pub memory: DeviceMemory,
    /// During trials it is theirs, which knows nothing of other commands.
    pub detector: Detector,
    /// Whichever of the two is not in use.
    other_detector: Detector,
    pub recorder: Recorder,
    pub origins: Origins,
    pub mbarriers: Mbarriers,
    pub sites: Sites,
    pub meter: Meter,
    pub host: Replayed,
    pub mailbox: &'static Mailbox,
    /// How many threads may work on a launch, this one included.
    pub threads: usize,
    pub screening: Screening,
    pub screens: Screens,
}

impl Machine {
    /// `stack_top` lies just above the frames of the kernels that will run on this thread.
    pub fn new(
        mailbox: &'static Mailbox,
        settings: &CheckSettings,
        threads: usize,
        stack_top: Address,
    ) -> Self {
        let detector = || if settings.fast_path { Detector::new() } else { Detector::without_fast_path() };
        Self {
            scheduler: Scheduler::new(settings.schedule),
            mbarriers: Mbarriers::default(),
            memory: DeviceMemory::new(stack_top),
            detector: detector(),
            other_detector: detector(),
            recorder: Recorder::default(),
            origins: Origins::default(),
            sites: Sites::default(),
            meter: Meter::new(settings.memory_limit_bytes),
            host: Replayed::default(),
            mailbox,
            threads,
            screening: settings.screening,
            screens: Screens::default(),
        }
    }

    pub fn allocate(&mut self, NewAllocation { address, bytes, kind, grain, stack }: NewAllocation) {
        // Otherwise the summary says that none of the host's stores are known.
        if kind == MemoryKind::Registered && host::sees_every_write() {
            session::unseen(Unseen::RegisteredContents);
        }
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
        if self.recorder.mode != Mode::Kept {
            if self.mailbox.has_allocation() {
                self.give_up_trial();
            }
            return false;
        }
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
        self.screens.history.forget(library.id);
        for address in library.variables.iter().flatten() {
            self.memory.allocations.remove(&mut self.detector, *address, None);
        }
    }

    /// From here on, kernels work on mirrors of memory, until [`Self::end_trials`].
    pub fn begin_trial(&mut self) {
        if std::mem::replace(&mut self.recorder.mode, Mode::Trial) == Mode::Kept {
            self.other_detector.copy_sites_from(&self.detector);
            std::mem::swap(&mut self.detector, &mut self.other_detector);
        }
        self.memory.free_trial_blocks(&mut self.detector);
        self.memory.allocations.begin_trial();
    }

    /// The trial has done something that only a kept run can do. Nothing more that it finds counts.
    pub fn give_up_trial(&mut self) {
        self.recorder.mode = Mode::GivenUp;
    }

    pub fn has_given_up_trial(&self) -> bool {
        self.recorder.mode == Mode::GivenUp
    }

    /// `work` is what one of them cost.
    pub fn end_trials(&mut self, work: u64) {
        if std::mem::take(&mut self.recorder.mode) == Mode::Kept {
            return;
        }
        self.memory.free_trial_blocks(&mut self.detector);
        self.memory.allocations.drop_mirrors(&mut self.detector);
        if work > MOST_WORK_TO_KEEP_SHADOW {
            self.detector.release_shadow();
        }
        std::mem::swap(&mut self.detector, &mut self.other_detector);
    }

    pub fn describe_stale_read(&mut self, id: StaleReadId) -> Rc<StaleRead> {
        self.recorder.describe_stale_read(id, &self.detector, &self.sites, &self.memory)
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
        self.recorder.record_repeats_and_limits(&mut self.detector);
        self.record_unordered_sums();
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
