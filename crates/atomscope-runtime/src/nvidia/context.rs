//! A GPU's primary context, and the driver's status codes.

use std::ffi::CStr;
use std::sync::{Mutex, OnceLock};

use cudarc::driver::sys::{self, CUresult};

use super::sums::Accumulators;
use crate::sync::lock;
use crate::{Error, Result, now};

/// One of the driver's handles.
#[derive(Clone, Copy)]
pub struct Handle<T>(pub T);

// SAFETY: the driver API is thread-safe, and we never look behind its handles.
unsafe impl<T> Send for Handle<*mut T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Handle<*mut T> {}

/// Makes a call that fills in its first argument.
pub fn output<T>(call: impl FnOnce(*mut T) -> Result<()>) -> Result<T> {
    let mut value = std::mem::MaybeUninit::zeroed();
    call(value.as_mut_ptr())?;
    // SAFETY: it is used only for the driver's numbers, handles and byte arrays, for which zeros are valid.
    Ok(unsafe { value.assume_init() })
}

pub fn translate(status: CUresult) -> Result<()> {
    use CUresult::*;
    Err(match status {
        CUDA_SUCCESS => return Ok(()),
        CUDA_ERROR_NOT_READY => Error::NotReady,
        CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfMemory,
        CUDA_ERROR_INVALID_VALUE | CUDA_ERROR_INVALID_HANDLE => Error::InvalidValue(describe(status)),
        CUDA_ERROR_NO_DEVICE => Error::NoDevice(describe(status)),
        CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED => Error::AlreadyRegistered,
        CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED => Error::InvalidPointer,
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => Error::OutOfResources(describe(status)),
        CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE => Error::CooperativeLaunchTooLarge,
        CUDA_ERROR_INVALID_CLUSTER_SIZE => Error::InvalidClusterSize(describe(status)),
        CUDA_ERROR_ASSERT => Error::Assertion,
        CUDA_ERROR_ILLEGAL_ADDRESS | CUDA_ERROR_INVALID_ADDRESS_SPACE => Error::IllegalAddress,
        CUDA_ERROR_MISALIGNED_ADDRESS => Error::MisalignedAddress,
        CUDA_ERROR_LAUNCH_FAILED
        | CUDA_ERROR_LAUNCH_TIMEOUT
        | CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUDA_ERROR_INVALID_PC => Error::LaunchFailed(describe(status)),
        _ => Error::Driver(describe(status)),
    })
}

fn describe(status: CUresult) -> String {
    let mut text = std::ptr::null();
    // SAFETY: the driver gives a static string, or leaves the pointer null.
    let text = unsafe {
        sys::cuGetErrorString(status, &mut text);
        if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
    };
    format!("{} (code {})", text.to_string_lossy(), status as u32)
}

/// It is never released: the driver may be gone by the time that our objects are dropped.
pub struct Context {
    device: sys::CUdevice,
    /// Made at first use, since listing devices should not cost a context each.
    active: OnceLock<Result<Active>>,
    fault: OnceLock<Error>,
    /// Whether memory can be allocated and freed in the order of a stream.
    pub has_pools: bool,
    pub spare_events: Mutex<Vec<Handle<sys::CUevent>>>,
    /// From the first launch with exact sums on.
    pub sums: OnceLock<Result<Accumulators>>,
    /// Modules that are unloaded once their launches are known to have ended.
    retired: Mutex<Vec<Handle<sys::CUmodule>>>,
}

struct Active {
    handle: Handle<sys::CUcontext>,
    /// An event, and when it happened by [`now`].
    origin: (Handle<sys::CUevent>, u64),
}

impl Context {
    pub fn new(device: sys::CUdevice) -> Self {
        let (active, fault, spare_events, sums, retired) = Default::default();
        let attribute = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED;
        // SAFETY: the output is valid.
        let pools = output(|value| translate(unsafe { sys::cuDeviceGetAttribute(value, attribute, device) }));
        Self { device, active, fault, has_pools: pools == Ok(1), spare_events, sums, retired }
    }

    fn active(&self) -> Result<&Active> {
        // SAFETY: each call gets valid outputs, and handles that the calls before it made.
        let activate = || unsafe {
            let handle = output(|handle| translate(sys::cuDevicePrimaryCtxRetain(handle, self.device)))?;
            translate(sys::cuCtxSetCurrent(handle))?;
            let event = output(|event| translate(sys::cuEventCreate(event, 0)))?;
            translate(sys::cuEventRecord(event, std::ptr::null_mut()))?;
            translate(sys::cuEventSynchronize(event))?;
            Ok(Active { handle: Handle(handle), origin: (Handle(event), now()) })
        };
        self.active.get_or_init(activate).as_ref().map_err(Error::clone)
    }

    pub fn is_active(&self) -> bool {
        self.active.get().is_some()
    }

    /// Makes a call with the context current on this thread, and remembers a kernel's fault.
    pub fn call(&self, call: impl FnOnce() -> CUresult) -> Result<()> {
        // SAFETY: the context is retained for ever.
        translate(unsafe { sys::cuCtxSetCurrent(self.active()?.handle.0) })?;
        translate(call()).inspect_err(|error| {
            use Error::{Assertion, IllegalAddress, LaunchFailed, MisalignedAddress};
            if matches!(error, Assertion | IllegalAddress | MisalignedAddress | LaunchFailed(_)) {
                self.fault.get_or_init(|| error.clone());
                self.sums.get().into_iter().flatten().for_each(Accumulators::explain_fault);
            }
        })
    }

    /// [`Self::call`], for one that fills in its first argument.
    pub fn get<T>(&self, call: impl FnOnce(*mut T) -> CUresult) -> Result<T> {
        output(|value| self.call(|| call(value)))
    }

    pub fn origin(&self) -> Result<(sys::CUevent, u64)> {
        self.active().map(|active| (active.origin.0.0, active.origin.1))
    }

    pub fn status(&self) -> Result<()> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    /// Returns how many modules await unloading.
    pub fn retire(&self, module: Handle<sys::CUmodule>) -> usize {
        let mut retired = lock(&self.retired);
        retired.push(module);
        retired.len()
    }

    pub fn synchronize(&self) -> Result<()> {
        let retired = std::mem::take(&mut *lock(&self.retired));
        // SAFETY: no launch of a retired module's kernels is left once the context is idle.
        unsafe {
            self.call(|| sys::cuCtxSynchronize())?;
            retired.into_iter().try_for_each(|module| self.call(|| sys::cuModuleUnload(module.0)))
        }
    }
}
