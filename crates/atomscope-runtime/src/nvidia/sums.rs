//! A GPU's pool for exact sums, and the kernel that rounds them after each launch.

use std::sync::Once;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use atomscope_image::sums::{PAGE_CELLS, POOL_SYMBOL, Pool, ROUND_SYMBOL, ROUNDING_BLOCKS};
use atomscope_report::session;
use cudarc::driver::sys;

use super::context::{Context, Handle};
use super::program::c_name;
use crate::{Device, Error, Result, sums};

/// The pool takes this share of the GPU's memory.
const SHARE: u64 = 16;

/// Like its context, it is never freed.
pub struct Accumulators {
    pool: Pool,
    bytes: u64,
    reported: Once,
}

impl Accumulators {
    fn new(context: &Context, device: &Device) -> Result<Self> {
        // SAFETY: the output is valid.
        let allocate = |bytes| context.get(|start| unsafe { sys::cuMemAlloc_v2(start, bytes as usize) });
        let (start, bytes) = sums::allocate_pool(device, SHARE, allocate)?;
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: the output is valid, and each write stays in memory that has just been allocated.
        unsafe {
            let exhausted = context.get(|word| sys::cuMemHostAlloc(word, size_of::<u32>(), flags))?;
            exhausted.cast::<u32>().write(0);
            at_once(context, |stream| sys::cuMemsetD8Async(start, 0, bytes as usize, stream))?;
            Ok(Self { pool: Pool::new(start, bytes, exhausted as u64), bytes, reported: Once::new() })
        }
    }

    /// A kernel that finds the pool full traps. This tells the user if that is what a fault was.
    pub fn explain_fault(&self) {
        // SAFETY: the word is the host's, aligned, and never freed.
        if unsafe { AtomicU32::from_ptr(self.pool.exhausted as *mut u32) }.load(Relaxed) != 0 {
            self.reported.call_once(|| session::refusal(sums::exhaustion(self.bytes)));
        }
    }
}

/// Runs a command to its end in a stream of its own, so that it waits for none of the program's.
fn at_once(context: &Context, command: impl FnOnce(sys::CUstream) -> sys::CUresult) -> Result<()> {
    let flags = sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
    // SAFETY: the output is valid, and the stream is live until the last call.
    unsafe {
        let stream = context.get(|stream| sys::cuStreamCreate(stream, flags))?;
        let done =
            context.call(|| command(stream)).and_then(|()| context.call(|| sys::cuStreamSynchronize(stream)));
        done.and(context.call(|| sys::cuStreamDestroy_v2(stream)))
    }
}

/// A module's kernel that rounds.
pub struct Rounding {
    function: Handle<sys::CUfunction>,
    blocks: u32,
}

impl Rounding {
    /// Also gives the module its device's pool.
    pub fn new(context: &Context, module: Handle<sys::CUmodule>, device: &Device) -> Result<Self> {
        let accumulators = context.sums.get_or_init(|| Accumulators::new(context, device));
        let pool = &raw const accumulators.as_ref().map_err(Error::clone)?.pool;
        let [variable, kernel] = [POOL_SYMBOL, ROUND_SYMBOL].map(|name| c_name(name.into()));
        // SAFETY: the module is loaded, the names are terminated, the outputs are valid, and the variable is a pool.
        let function = unsafe {
            let to =
                context.get(|found| sys::cuModuleGetGlobal_v2(found, &mut 0, module.0, variable.as_ptr()))?;
            at_once(context, |stream| sys::cuMemcpyHtoDAsync_v2(to, pool.cast(), size_of::<Pool>(), stream))?;
            context.get(|found| sys::cuModuleGetFunction(found, module.0, kernel.as_ptr()))?
        };
        let blocks = device.properties().multiprocessors * ROUNDING_BLOCKS;
        Ok(Self { function: Handle(function), blocks })
    }

    pub fn launch(&self, context: &Context, stream: sys::CUstream) -> Result<()> {
        let none = std::ptr::null_mut();
        // SAFETY: the kernel takes no parameters, and touches only cells that the launch before it has added to.
        context.call(|| unsafe {
            sys::cuLaunchKernel(self.function.0, self.blocks, 1, 1, PAGE_CELLS, 1, 1, 0, stream, none, none)
        })
    }
}
