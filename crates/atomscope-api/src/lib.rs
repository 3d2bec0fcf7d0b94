//! The C entry points, one module for each vendor API.

mod acl;
mod cuda_hip;
mod launcher;
mod opencl;

use std::sync::{Mutex, MutexGuard, PoisonError};

use atomscope_image::opencl::PREBUILD_VARIABLE;
use atomscope_runtime::{Device, report};

/// Ignores poisoning: a panic in one call must not fail every later one.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Few programs test a launch's status, so a kernel that never ran would pass for a clean one. A device's
/// fault, which rejects every later launch, has been reported already.
fn report_rejected_launch(device: &Device, kernel: Option<&str>, why: &str) {
    if device.is_checked() && device.status().is_ok() {
        let kernel = kernel.map_or("an invalid kernel".into(), |name| format!("`{name}`"));
        report::limit(format!("a launch of {kernel} was rejected, and so not checked: {why}"));
    }
}

/// The same for the copies, fills and frees of CUDA, HIP and ACL, which is how an overlong copy or a
/// second free shows.
fn report_rejected_call(name: &str, why: &str) {
    if ["Memcpy", "Memset", "Free"].iter().any(|word| name.contains(word))
        && cuda_hip::context::current()
            .is_ok_and(|slot| slot.device.is_checked() && slot.device.status().is_ok())
    {
        report::limit(format!("a call of `{name}` was rejected, and so not checked: {why}"));
    }
}

/// Whether a build at run time should also leave PTX in the cache, for a machine with no compiler.
fn prebuilds_ptx() -> bool {
    std::env::var_os(PREBUILD_VARIABLE).is_some_and(|backend| backend == "nvidia")
}
