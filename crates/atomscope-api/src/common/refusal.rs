//! Ends the program when atomscope cannot do what a call asks.

use std::panic::{AssertUnwindSafe, catch_unwind};

use atomscope_report::session;

/// atomscope could not do the job.
const EXIT_REFUSED: i32 = 125;

/// Ends the process. Few programs test a launch's status, so an error code would pass for a result.
pub fn refuse(reason: &str) -> ! {
    session::refusal(reason);
    // SAFETY: flushes every C stream, and then exits without running handlers that could call us again.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(EXIT_REFUSED)
    }
}

/// Runs the body of the named call. A panic is our own bug, and must not unwind into C.
pub fn refuse_on_panic<T>(call: &str, body: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(body))
        .unwrap_or_else(|_| refuse(&format!("{call} failed because of a bug in atomscope")))
}
