//! Creating, recording and waiting for events.

use atomscope_runtime::Event;

use super::Api;
use super::entry::{Out, require_flags};
use super::error::Result;
use crate::common::event::{self, Timing, if_recorded};
use crate::common::handles::Handle;

const BLOCKING_SYNC: u32 = 1;
const DISABLE_TIMING: u32 = 2;

fn create(api: Api, flags: u32) -> Result<Handle> {
    require_flags(flags, BLOCKING_SYNC | DISABLE_TIMING | api.rules().extra_event_flags)?;
    Ok(event::create(if flags & DISABLE_TIMING == 0 { Timing::Enabled } else { Timing::Disabled })?)
}

entry_points! {
    cudaEventCreate | hipEventCreate(out: Out<Handle>) => |api| out.fill(|| create(api, 0));
    cudaEventCreateWithFlags | hipEventCreateWithFlags(out: Out<Handle>, flags: u32) =>
        |api| out.fill(|| create(api, flags));
    cudaEventDestroy | hipEventDestroy(event: Handle) => |_| Ok(event::destroy(event)?);
    cudaEventRecord | hipEventRecord(event: Handle, stream: Handle) => |_| Ok(event::record(event, stream)?);
    cudaEventQuery | hipEventQuery(event: Handle) => |_| Ok(if_recorded(event, Event::query)?);
    cudaEventSynchronize | hipEventSynchronize(event: Handle) =>
        |_| Ok(if_recorded(event, Event::synchronize)?);
    cudaEventElapsedTime | hipEventElapsedTime(out: Out<f32>, start: Handle, end: Handle) =>
        |_| out.fill(|| Ok(event::milliseconds(start, end)?));
    cudaStreamWaitEvent | hipStreamWaitEvent(stream: Handle, event: Handle, flags: u32) => |_| {
        require_flags(flags, 0)?;
        Ok(event::make_stream_wait(stream, event)?)
    };
}
