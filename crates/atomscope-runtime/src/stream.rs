//! Queues of commands.

use std::sync::Arc;

use crate::driver::Queue;
use crate::sums::Turn;
use crate::{Command, Device, Error, Event, Extent, Result, Strided, Transfer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StreamKind {
    /// In order, and ordered both ways against [`Device::default_stream`]: CUDA's legacy rule.
    Blocking,
    /// In order, and independent of other streams: also OpenCL's in-order queue.
    NonBlocking,
    /// A command follows only the events given with it or to an earlier [`Stream::wait_event`]:
    /// OpenCL's out-of-order queue. A GPU runs the commands in order, which is one legal order.
    Unordered,
}

/// Commands are asynchronous. Dropping a stream neither waits for them nor cancels them.
#[derive(Clone)]
pub struct Stream {
    pub(crate) device: Device,
    pub(crate) queue: Arc<dyn Queue>,
}

impl PartialEq for Stream {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.queue, &other.queue)
    }
}

impl Stream {
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Refuses a bad launch configuration, and a copy or fill that starts in an allocation and
    /// leaves it.
    ///
    /// # Safety
    /// The memory that the command touches stays valid until it completes, and a launch's kernel is
    /// sound for its arguments.
    pub unsafe fn submit(&self, command: Command) -> Result<()> {
        let command = self.prepare(command)?;
        match Turn::of(&command, self) {
            None => self.queue.submit(command),
            Some(turn) => turn.take(|earlier| self.queue.submit_untimed_after(command, &earlier)).map(drop),
        }
    }

    /// Submits a command that also follows `after`, which may be of any stream or device. The event
    /// is that command's own, with its start and end times.
    ///
    /// # Safety
    /// As for [`Self::submit`].
    pub unsafe fn submit_after(&self, command: Command, after: &[Event]) -> Result<Event> {
        let command = self.prepare(command)?;
        match Turn::of(&command, self) {
            None => self.queue.submit_after(command, after),
            Some(turn) => turn.take(|earlier| self.queue.submit_after(command, &[after, &earlier].concat())),
        }
    }

    /// Submits a copy that a thread of the host performs. A GPU's driver would make the caller wait for a copy
    /// between two places on the host. The checker does not see this one.
    ///
    /// # Safety
    /// The host can reach both sides, which stay valid until the copy completes.
    pub unsafe fn submit_copy_by_host(&self, copy: Transfer) -> Result<()> {
        self.validate(&Command::Copy(copy))?;
        self.queue.submit(Command::Host(Box::new(move |status| {
            let rows = copy.to.rows(copy.extent).zip(copy.from.rows(copy.extent));
            for (to, from) in rows.take_while(|_| status.is_ok()) {
                // SAFETY: the submitter vouches for both sides.
                unsafe { (to as *mut u8).copy_from(from as *const u8, copy.extent[0]) };
            }
        })))
    }

    /// An event that follows every command submitted so far.
    pub fn record(&self) -> Result<Event> {
        self.queue.record()
    }

    /// The same, where its time will not be asked for. A [dependent launch](crate::Launch::is_dependent) can overtake it.
    pub fn record_untimed(&self) -> Result<Event> {
        self.queue.record_untimed()
    }

    /// Makes every later command follow the event.
    pub fn wait_event(&self, event: &Event) -> Result<()> {
        self.queue.wait_event(event)
    }

    /// [`Error::NotReady`] while commands remain; otherwise it is host synchronisation.
    pub fn query(&self) -> Result<()> {
        self.queue.query()
    }

    /// Waits for every command submitted so far. This is host synchronisation.
    pub fn synchronize(&self) -> Result<()> {
        self.queue.synchronize()
    }

    pub(crate) fn prepare(&self, mut command: Command) -> Result<Command> {
        self.validate(&command)?;
        if let Command::Copy(copy) = &mut command {
            copy.stages_source = copy.stages_source && self.device.allocation_at(copy.from.address).is_none();
        }
        if let Command::Launch(launch) = &mut command {
            launch.peers = self.device.peers();
            launch.is_dependent &= launch.kernel.module().manifest().target.spec().has_dependent_launch;
            // The pool is in use until the launch ahead has been rounded.
            launch.is_dependent &= !launch.kernel.has_exact_sums();
            if launch.kernel.module().manifest().target.spec().has_fixed_heap {
                let heap = launch.heap.insert(self.device.heap());
                if launch.kernel.signature().needs.heap {
                    heap.fix_size();
                }
            }
        }
        Ok(command)
    }

    /// Rejects what [`Self::submit`] would.
    pub fn validate(&self, command: &Command) -> Result<()> {
        match command {
            Command::Launch(launch) => launch.kernel.validate(launch, &self.device),
            Command::Copy(copy) => {
                self.validate_box(copy.to, copy.extent, false)?;
                self.validate_box(copy.from, copy.extent, false)
            }
            Command::Fill(fill) => {
                fill.validate().and_then(|()| self.validate_box(fill.to, fill.extent, true))
            }
            Command::Host(_) | Command::RangeEvent(_) | Command::Marker => Ok(()),
        }
    }

    fn validate_box(&self, place: Strided, extent: Extent, needs_allocation: bool) -> Result<()> {
        let span = place.span(extent).filter(|span| place.address.checked_add(*span).is_some());
        let fits = |span| match self.device.allocation_at(place.address) {
            // Registered memory may be part of a larger buffer of the host's.
            Some(found) => found.kind == crate::MemoryKind::Registered || found.contains(place.address, span),
            None => !needs_allocation && place.address != 0 && !self.device.driver().reserves(place.address),
        };
        if span.is_some_and(|span| span == 0 || fits(span)) {
            return Ok(());
        }
        Err(Error::InvalidValue(format!("the bytes at {:#x} do not lie in one allocation", place.address)))
    }
}
