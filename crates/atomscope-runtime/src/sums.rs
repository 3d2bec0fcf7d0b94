//! Launches with exact float sums, under `--deterministic`: their order, and the size of their pool.

use std::sync::{Arc, Mutex, Weak};

use atomscope_image::sums::Pool;

use crate::driver::Queue;
use crate::sync::lock;
use crate::{Command, Device, DeviceId, Error, Event, Result, Settings, Stream};

/// One for each device that has had a launch with exact sums.
static LATEST: Mutex<Vec<Latest>> = Mutex::new(Vec::new());

struct Latest {
    device: DeviceId,
    queue: Weak<dyn Queue>,
    event: Event,
}

/// A launch's place among those with exact sums.
///
/// They run in the order of their submission, whatever their streams. Each rounds its cells once, so two that add to one
/// cell would otherwise give either of two results. It also lets all of a device's launches share one pool.
pub(crate) struct Turn<'a> {
    stream: &'a Stream,
    is_system_wide: bool,
}

impl<'a> Turn<'a> {
    /// `None` for any other command.
    pub fn of(command: &Command, stream: &'a Stream) -> Option<Self> {
        let Command::Launch(launch) = command else { return None };
        let twin = launch.kernel.twin().filter(|twin| twin.has_sums)?;
        Some(Self { stream, is_system_wide: twin.is_system_wide })
    }

    /// `submit` gets the events that the launch must follow, and returns its own.
    pub fn take(self, submit: impl FnOnce(Vec<Event>) -> Result<Event>) -> Result<Event> {
        let (device, queue) = (self.stream.device.id(), Arc::downgrade(&self.stream.queue));
        let mut latest = lock(&LATEST);
        // A GPU's streams are all in order, and a needless wait there takes as long as a short kernel.
        let is_ahead_anyway = |each: &Latest| self.stream.device.is_gpu() && each.queue.ptr_eq(&queue);
        let earlier = latest
            .iter()
            .filter(|each| (self.is_system_wide || each.device == device) && !is_ahead_anyway(each));
        let event = submit(earlier.map(|each| each.event.clone()).collect())?;
        let own = latest.iter().position(|each| each.device == device);
        let replaced = own.map(|index| latest.swap_remove(index));
        latest.push(Latest { device, queue, event: event.clone() });
        // The old event may be all that keeps a module loaded, and unloading may wait for the device.
        drop((latest, replaced));
        Ok(event)
    }
}

/// Gets a device the memory for its pool, and returns that with its size. Unless the user has named a size, it asks for
/// a `share`th of the device's memory, and then for less until there is room.
pub(crate) fn allocate_pool<T>(
    device: &Device,
    share: u64,
    allocate: impl Fn(u64) -> Result<T>,
) -> Result<(T, u64)> {
    let named = device.combining().sum_memory_bytes;
    let wanted = named.unwrap_or(device.properties().memory_bytes / share);
    let mut bytes = wanted.clamp(Pool::LEAST_BYTES, Pool::MOST_BYTES);
    loop {
        match allocate(bytes) {
            Err(Error::OutOfMemory) if named.is_none() && bytes / 2 >= Pool::LEAST_BYTES => bytes /= 2,
            Err(Error::OutOfMemory) => {
                let (name, size) = (&device.properties().name, bytes >> 20);
                let why = format!("{name} has no room for the {size} MiB of --deterministic's accumulators");
                return Err(Error::Refused(why));
            }
            outcome => return outcome.map(|memory| (memory, bytes)),
        }
    }
}

/// What the user is told when a launch finds its pool full.
pub(crate) fn exhaustion(bytes: u64) -> String {
    format!(
        "a launch's float sums need more than the {} MiB that --deterministic has for accumulators: set {} to more MiB",
        bytes >> 20,
        Settings::SUM_MEMORY
    )
}
