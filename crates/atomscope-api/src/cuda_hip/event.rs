//! Events. Each holds the point at which it was last recorded; one that never was counts as complete.

use atomscope_runtime::{Device, Event};

use super::entry::{Out, require, require_flags};
use super::error::{Code, Result};
use super::handles::{Handle, Table};
use super::{Api, context, stream};

const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;
/// HIP's hints on how far a record releases.
const HIP_RELEASE_FLAGS: u32 = 0xe000_0000;

static EVENTS: Table<Created> = Table::new();

#[derive(Clone)]
struct Created {
    device: Device,
    timed: bool,
    recorded: Option<Event>,
}

/// Drops the events of a device that has been reset.
pub fn forget(device: &Device) {
    EVENTS.retain(|created| created.device != *device);
}

pub fn create(api: Api, flags: u32) -> Result<Handle> {
    require_flags(
        flags,
        BLOCKING_SYNC | DISABLE_TIMING | if api == Api::Hip { HIP_RELEASE_FLAGS } else { 0 },
    )?;
    let device = context::healthy_device()?.clone();
    Ok(EVENTS.insert(Created { device, timed: flags & DISABLE_TIMING == 0, recorded: None }))
}

pub fn destroy(event: Handle) -> Result {
    EVENTS.remove(event)
}

pub fn record(event: Handle, stream: Handle) -> Result {
    let stream = stream::resolve(stream)?;
    require(EVENTS.get(event)?.device == *stream.device(), Code::InvalidHandle)?;
    let recorded = stream.record()?;
    EVENTS.update(event, |created| created.recorded = Some(recorded))
}

pub fn if_recorded(event: Handle, action: impl FnOnce(&Event) -> atomscope_runtime::Result<()>) -> Result {
    Ok(EVENTS.get(event)?.recorded.as_ref().map_or(Ok(()), action)?)
}

pub fn milliseconds(start: Handle, end: Handle) -> Result<f32> {
    let (start, end) = (EVENTS.get(start)?, EVENTS.get(end)?);
    require(start.timed && end.timed && start.device == end.device, Code::InvalidHandle)?;
    let (start, end) = start.recorded.zip(end.recorded).ok_or(Code::InvalidHandle)?;
    // A program that gets a time has learnt that both are complete.
    start.query().and_then(|()| end.query())?;
    Ok((end.seconds_since(&start)? * 1e3) as f32)
}

entry_points! {
    cudaEventCreate | hipEventCreate(out: Out<Handle>) => |api| out.fill(|| create(api, 0));
    cudaEventCreateWithFlags | hipEventCreateWithFlags(out: Out<Handle>, flags: u32) =>
        |api| out.fill(|| create(api, flags));
    cudaEventDestroy | hipEventDestroy(event: Handle) => |_| destroy(event);
    cudaEventRecord | hipEventRecord(event: Handle, stream: Handle) => |_| record(event, stream);
    cudaEventQuery | hipEventQuery(event: Handle) => |_| if_recorded(event, Event::query);
    cudaEventSynchronize | hipEventSynchronize(event: Handle) => |_| if_recorded(event, Event::synchronize);
    cudaEventElapsedTime | hipEventElapsedTime(out: Out<f32>, start: Handle, end: Handle) =>
        |_| out.fill(|| milliseconds(start, end));
    cudaStreamWaitEvent | hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32) => |_| {
        require_flags(flags, 0)?;
        let stream = stream::resolve(stream)?;
        if_recorded(event, |recorded| stream.wait_event(recorded))
    };
}
