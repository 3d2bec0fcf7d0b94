//! The calls by which nvcc's start-up code fills the [`registry`]. A library such as PyTorch registers thousands of fat
//! binaries that are never used, so nothing is read from one until it is.

use std::ffi::CStr;

use atomscope_image::Bundle;
use atomscope_report::session;
use atomscope_runtime::{Address, Error as RuntimeError};

use crate::common::handles::Handle;
use crate::common::{self, context, registry};
use crate::cuda_hip::device_code::DeviceCode;
use crate::cuda_hip::entry::{Out, Text, enter};
use crate::cuda_hip::error::{Code, Result};

/// The name of the program or library that holds the address.
fn file_of(address: Address) -> String {
    // SAFETY: zeros are a valid `Dl_info`, and the name that it gets is null or a string.
    unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const _, &mut found);
        let path = if found.dli_fname.is_null() { c"" } else { CStr::from_ptr(found.dli_fname) };
        path.to_string_lossy().rsplit('/').next().unwrap_or_default().into()
    }
}

/// # Safety
/// As for [`DeviceCode::at`].
unsafe fn compile(wrapper: Address) -> common::Result<Vec<Bundle>> {
    let file = file_of(wrapper);
    // SAFETY: the caller's promise.
    let ptx =
        unsafe { DeviceCode::at(wrapper as *const u8) }.and_then(|code| code.ptx()).map_err(|error| {
            match error {
                common::Error::Runtime(RuntimeError::Refused(reason)) => {
                    common::Error::refused(format!("{file}: {reason}"))
                }
                other => other,
            }
        })?;
    DeviceCode::Ptx(&ptx).compile(format!("{file}.ptx").as_ref())
}

fn name(symbol: Text) -> Result<String> {
    Ok(symbol.read().ok_or(Code::InvalidValue)?)
}

#[unsafe(no_mangle)]
extern "C" fn __cudaRegisterFatBinary(wrapper: Address) -> Handle {
    let mut handle = 0;
    enter("__cudaRegisterFatBinary", |_| {
        // As for our own binaries, the program has not yet had the chance to give up its rights.
        _ = session::join();
        // SAFETY: nvcc embedded the wrapper, in the file whose kernels and variables are all that lead to it.
        handle = registry::register_deferred(Box::new(move || unsafe { compile(wrapper) }));
        Ok(())
    });
    handle
}

/// Called before the host's first use of a `__managed__` variable. Returns whether it has worked.
#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule(binary: Handle) -> bool {
    enter("__cudaInitModule", |_| Ok(registry::module(binary, &context::current()?.device).map(drop)?))
        == Code::Success
}

entry_points! {
    __cudaRegisterFatBinaryEnd() => |_| Ok(());
    __cudaRegisterFunction(binary: Handle, address: Address, _device_address: Address, symbol: Text) =>
        |_| Ok(registry::register_kernel(binary, address, &name(symbol)?)?);
    __cudaRegisterVar(binary: Handle, address: Address, _device_address: Address, symbol: Text) =>
        |_| Ok(registry::register_variable(binary, address, &name(symbol)?)?);
    __cudaRegisterManagedVar(binary: Handle, pointer: Address, _device_address: Address, symbol: Text) =>
        // SAFETY: nvcc passes the pointer through which host code reaches the variable.
        |_| Ok(unsafe { registry::register_host_pointer(binary, pointer, &name(symbol)?) }?);
    // A kernel's handle is its address on the host.
    cudaGetKernel(out: Out<Address>, kernel: Address) => |_| {
        registry::check_kernel(kernel)?;
        out.set(kernel)
    };
}
