//! Global memory for the part of Ascend cores' local memory that shared memory cannot hold.

use std::sync::Mutex;

use atomscope_image::ascend::Extra;
use cudarc::driver::sys;

use super::context::Context;
use crate::sync::lock;
use crate::{Launch, Result};

/// Room for the locks of more slots than any GPU has resident blocks. Kernels leave them all open.
const LOCK_BYTES: usize = 64 << 10;

/// A stream's launches run one after another, so they share one pool: its address and size.
#[derive(Default)]
pub struct Spill(Mutex<Option<(u64, usize)>>);

impl Spill {
    /// Gives the launch its pool, if it needs one, and starts it.
    pub fn provide(
        &self,
        context: &Context,
        stream: sys::CUstream,
        mut launch: Launch,
        start: impl FnOnce(&Launch) -> Result<()>,
    ) -> Result<()> {
        let slots = launch.extra(Extra::SpillSlots) as usize;
        let Some(chip) = launch.kernel.module().manifest().target.ascend().filter(|_| slots > 0) else {
            return start(&launch);
        };
        let (bytes, mut pool) = (LOCK_BYTES + slots * chip.unified_buffer_bytes as usize, lock(&self.0));
        let address = match *pool {
            Some((address, size)) if size >= bytes => address,
            _ => {
                free(context, stream, pool.take())?;
                // SAFETY: the output is valid.
                let address = context.get(|address| unsafe { sys::cuMemAlloc_v2(address, bytes) })?;
                *pool = Some((address, bytes));
                // SAFETY: the locks lie in the new allocation, and the stream is live.
                context.call(|| unsafe { sys::cuMemsetD8Async(address, 0, LOCK_BYTES, stream) })?;
                address
            }
        };
        launch.set_extra(Extra::Spill, address + LOCK_BYTES as u64);
        start(&launch)
    }

    pub fn release(&self, context: &Context, stream: sys::CUstream) -> Result<()> {
        free(context, stream, lock(&self.0).take())
    }
}

fn free(context: &Context, stream: sys::CUstream, pool: Option<(u64, usize)>) -> Result<()> {
    let Some((address, _)) = pool else { return Ok(()) };
    // SAFETY: the stream is live.
    context.call(|| unsafe { sys::cuStreamSynchronize(stream) })?;
    // SAFETY: only this stream's launches used the pool, and they have ended.
    context.call(|| unsafe { sys::cuMemFree_v2(address) })
}
