//! Events and wait lists.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;

use super::context::Context;
use super::handle::{self, Handle, Object, Pin};
use super::info::{Info, info};
use super::pointers::{Input, Output};
use super::progress::Progress;
use super::queue::Queue;
use super::{Result, require};

pub struct Event {
    kind: cl_command_type,
    progress: Arc<Progress>,
    /// A user event has none.
    queue: Option<Arc<Queue>>,
    context: Arc<Context>,
    handle: Handle,
}

impl Object for Event {
    const INVALID: cl_int = CL_INVALID_EVENT;

    fn handle(&self) -> &Handle {
        &self.handle
    }

    fn parents(&self) -> Vec<&Handle> {
        vec![self.queue.as_ref().map_or(self.context.handle(), |queue| queue.handle())]
    }
}

impl Event {
    pub fn of_command(queue: Arc<Queue>, kind: cl_command_type, progress: Arc<Progress>) -> Self {
        Self { kind, progress, context: queue.context.clone(), queue: Some(queue), handle: Handle::new() }
    }
}

/// An enqueuing call's wait list, and the place for its own event.
pub struct Events {
    awaited: Vec<Arc<Event>>,
    result: Option<Output<cl_event>>,
}

impl Events {
    pub fn new(count: u32, list: Input<cl_event>, result: Output<cl_event>) -> Result<Self> {
        let awaited =
            list.optional_list(count).and_then(handle::find_all).map_err(|_| CL_INVALID_EVENT_WAIT_LIST)?;
        Ok(Self::of(awaited, Some(result)))
    }

    pub fn of(awaited: Vec<Arc<Event>>, result: Option<Output<cl_event>>) -> Self {
        Self { awaited, result: result.filter(|result| !result.is_null()) }
    }

    pub fn awaited(&self, context: &Context) -> Result<Vec<Arc<Progress>>> {
        self.awaited
            .iter()
            .map(|event| event.context.require_same(context).map(|()| event.progress.clone()))
            .collect()
    }

    pub fn deliver(self, event: impl FnOnce() -> Event) {
        if let Some(result) = self.result {
            result.set(handle::publish(event()) as cl_event);
        }
    }
}

pub fn create_user_event(context: Arc<Context>) -> Result<usize> {
    let progress = Progress::new(CL_SUBMITTED, Vec::new(), None);
    Ok(handle::publish(Event {
        kind: CL_COMMAND_USER,
        progress,
        queue: None,
        context,
        handle: Handle::new(),
    }))
}

pub fn set_user_status(event: Arc<Event>, status: cl_int) -> Result<()> {
    require(event.queue.is_none(), CL_INVALID_EVENT)?;
    require(status <= CL_COMPLETE, CL_INVALID_VALUE)?;
    event.context.backlog.end_user_event(&event.progress, status)
}

pub fn wait(count: u32, list: Input<cl_event>) -> Result<()> {
    let events: Vec<Arc<Event>> = handle::find_all(list.list(count)?)?;
    events.iter().try_for_each(|event| event.context.require_same(&events[0].context))?;
    let failures = events.iter().filter(|event| event.progress.wait() != CL_COMPLETE).count();
    require(failures == 0, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
}

pub fn add_callback(
    event: Arc<Event>,
    awaited: cl_int,
    function: Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    user_data: usize,
) -> Result<()> {
    let function = function.ok_or(CL_INVALID_VALUE)?;
    require(matches!(awaited, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE), CL_INVALID_VALUE)?;
    let (address, pin) = (event.handle.address(), Pin::new(&event.handle));
    let callback = move |status| {
        // SAFETY: the application gave this function for this purpose, with this user data.
        unsafe { function(address as cl_event, status, user_data as _) };
        drop(pin);
    };
    event.progress.add_callback(awaited, Box::new(callback));
    Ok(())
}

pub fn event_info(event: Arc<Event>, name: cl_event_info) -> Result<Info> {
    Ok(match name {
        CL_EVENT_COMMAND_QUEUE => info(event.queue.as_ref().map(|queue| queue.handle())),
        CL_EVENT_CONTEXT => info(event.context.handle()),
        CL_EVENT_COMMAND_TYPE => info(event.kind),
        CL_EVENT_COMMAND_EXECUTION_STATUS => info(event.progress.status()),
        CL_EVENT_REFERENCE_COUNT => info(event.handle.references()),
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub fn profiling_info(event: Arc<Event>, name: cl_profiling_info) -> Result<Info> {
    let profiled = event.queue.as_ref().is_some_and(|queue| queue.is_profiled());
    let times = profiled.then(|| event.progress.times()).flatten();
    let (submitted, ran) = times.ok_or(CL_PROFILING_INFO_NOT_AVAILABLE)?;
    Ok(info(match name {
        CL_PROFILING_COMMAND_QUEUED => event.progress.queued_at,
        CL_PROFILING_COMMAND_SUBMIT => submitted,
        CL_PROFILING_COMMAND_START => ran.start,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => ran.end,
        _ => return Err(CL_INVALID_VALUE),
    }))
}
