//! The driver's events, which the GPU itself stamps with the time.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use cudarc::driver::sys;

use super::context::{Context, Handle};
use crate::driver::Completion;
use crate::sync::lock;
use crate::{Error, Result};

/// A recorded event. They are reused, to keep their making and destruction off the launch path.
pub struct Stamp {
    context: Arc<Context>,
    pub handle: Handle<sys::CUevent>,
    is_timed: bool,
}

impl Stamp {
    pub fn record(context: &Arc<Context>, stream: sys::CUstream) -> Result<Self> {
        let spare = lock(&context.spare_events).pop();
        // SAFETY: the output is valid.
        let create = || context.get(|event| unsafe { sys::cuEventCreate(event, 0) }).map(Handle);
        Self { context: context.clone(), handle: spare.map_or_else(create, Ok)?, is_timed: true }
            .recorded(stream)
    }

    /// One that only orders commands, which holds the stream up less.
    pub fn record_untimed(context: &Arc<Context>, stream: sys::CUstream) -> Result<Self> {
        let flags = sys::CUevent_flags::CU_EVENT_DISABLE_TIMING as u32;
        // SAFETY: the output is valid.
        let handle = Handle(context.get(|event| unsafe { sys::cuEventCreate(event, flags) })?);
        Self { context: context.clone(), handle, is_timed: false }.recorded(stream)
    }

    fn recorded(self, stream: sys::CUstream) -> Result<Self> {
        // SAFETY: the event and the stream are this context's.
        self.context.call(|| unsafe { sys::cuEventRecord(self.handle.0, stream) })?;
        Ok(self)
    }

    fn seconds_since(&self, earlier: sys::CUevent) -> Result<f64> {
        // SAFETY: both events are live, and the output is valid.
        let time =
            self.context.get(|time| unsafe { sys::cuEventElapsedTime(time, earlier, self.handle.0) })?;
        Ok(f64::from(time) / 1e3)
    }
}

impl Drop for Stamp {
    fn drop(&mut self) {
        if self.is_timed {
            lock(&self.context.spare_events).push(self.handle);
        } else {
            // SAFETY: the event is live, and the driver keeps it for as long as a stream waits for it.
            _ = self.context.call(|| unsafe { sys::cuEventDestroy_v2(self.handle.0) });
        }
    }
}

pub struct GpuEvent {
    pub start: Option<Stamp>,
    pub end: Stamp,
}

impl Completion for GpuEvent {
    fn status(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.end.context.call(|| unsafe { sys::cuEventQuery(self.end.handle.0) })
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        self.end.context.call(|| unsafe { sys::cuEventSynchronize(self.end.handle.0) })
    }

    /// The driver gives 24 bits of any interval, so the duration is measured by itself.
    fn times(&self) -> Result<Range<u64>> {
        let (origin, at) = self.end.context.origin()?;
        let first = self.start.as_ref().unwrap_or(&self.end);
        let start = at + (first.seconds_since(origin)? * 1e9) as u64;
        Ok(start..start + (self.end.seconds_since(first.handle.0)? * 1e9) as u64)
    }

    fn seconds_since(&self, earlier: &dyn Completion) -> Result<f64> {
        let earlier = (earlier as &dyn Any).downcast_ref::<Self>();
        let earlier =
            earlier.ok_or_else(|| Error::InvalidValue("the events are of different devices".into()))?;
        self.end.seconds_since(earlier.end.handle.0)
    }
}
