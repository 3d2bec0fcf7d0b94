//! The host's side of `include/atomscope/refusals.h`.

use std::ffi::{CStr, c_char};

use super::error::Error;

entry_points! {
    __atomscope_unsupported(what: *const c_char) => |_| {
        // SAFETY: our headers pass a string literal.
        let what = unsafe { CStr::from_ptr(what) }.to_string_lossy();
        Err(Error::Refused(format!("{what} is not supported")))
    };
}
