//! What Python programs need beyond the driver API. The hooks in `atomscope/python` call the entry points here.

mod stack;
mod tensors;

use std::ffi::{CStr, c_char};

use atomscope_report::{Dialect, session};
pub use stack::with_callers;
pub use tensors::are_in_use as has_tensors;

use crate::common::refusal::refuse;

/// Says which package the program uses for its copies and streams, and so in whose words to speak of them.
///
/// # Safety
/// `package` is a string.
#[unsafe(no_mangle)]
unsafe extern "C" fn __atomscope_python_uses(package: *const c_char) {
    // SAFETY: the caller's promise.
    match unsafe { CStr::from_ptr(package) }.to_bytes() {
        b"torch" => session::note_python_package(Dialect::Triton),
        b"numba" => session::note_python_package(Dialect::Numba),
        b"pycuda" => session::note_python_package(Dialect::PyCuda),
        _ => {}
    }
}

/// Ends the program, as any refusal does. An exception could be caught, and the check then pass for complete.
///
/// # Safety
/// `reason` is a string.
#[unsafe(no_mangle)]
unsafe extern "C" fn __atomscope_python_refuse(reason: *const c_char) -> ! {
    // SAFETY: the caller's promise.
    refuse(&unsafe { CStr::from_ptr(reason) }.to_string_lossy())
}
