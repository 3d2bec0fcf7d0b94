//! Error codes, and each thread's most recent one.

use std::cell::{Cell, RefCell};
use std::ffi::c_char;
use std::io::Write;

use crate::cuda_hip::context::Context;
use crate::cuda_hip::entry::LAST_ERROR;
use crate::cuda_hip::error::{self as shared, Code};

pub type Result<T = ()> = std::result::Result<T, Error>;

pub enum Error {
    Failed(Status, &'static str),
    /// atomscope cannot do the job, so the program ends.
    Refused(String),
}

/// `aclError`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Status {
    Success = 0,
    InvalidParam = 100_000,
    RepeatInitialize = 100_002,
    InvalidFile = 100_003,
    RepeatFinalize = 100_037,
    RtParamInvalid = 107_000,
    RtInvalidDeviceId = 107_001,
    RtContextNull = 107_002,
    RtEventTimestampInvalid = 107_006,
    RtInvalidHandle = 107_017,
    RtFeatureNotSupport = 207_000,
    RtMemoryAllocation = 207_001,
    RtAicoreException = 507_015,
}

fn translate(code: Code) -> (Status, &'static str) {
    match code {
        Code::Success => (Status::Success, "no error"),
        Code::OutOfMemory => (Status::RtMemoryAllocation, "out of memory"),
        Code::InvalidDevice => (Status::RtInvalidDeviceId, "no such device"),
        Code::InvalidHandle => (Status::RtInvalidHandle, "the handle is stale, or of another kind or device"),
        Code::NotReady => (Status::RtEventTimestampInvalid, "an event is not complete"),
        Code::NotSupported | Code::PeerAccessUnsupported => (Status::RtFeatureNotSupport, "not supported"),
        Code::InvalidConfiguration | Code::LaunchOutOfResources | Code::CooperativeLaunchTooLarge => {
            (Status::RtParamInvalid, "the launch is empty, or past the device's limits")
        }
        Code::Assert | Code::IllegalAddress | Code::MisalignedAddress | Code::LaunchFailure => {
            (Status::RtAicoreException, "a kernel has failed on the device")
        }
        _ => (Status::RtParamInvalid, "an argument is invalid, or a range leaves its allocation"),
    }
}

impl From<shared::Error> for Error {
    fn from(error: shared::Error) -> Self {
        match error {
            shared::Error::Code(code) => {
                let (status, why) = translate(code);
                Self::Failed(status, why)
            }
            shared::Error::Refused(reason) => Self::Refused(reason),
        }
    }
}

impl From<atomscope_runtime::Error> for Error {
    fn from(error: atomscope_runtime::Error) -> Self {
        shared::Error::from(error).into()
    }
}

const MESSAGE_BYTES: usize = 256;
const THREAD_LEVEL: u32 = 0;

thread_local! {
    // None has a destructor: static destructors run after those, and may still call us.
    static LAST: Cell<Status> = const { Cell::new(Status::Success) };
    static MESSAGE: RefCell<[u8; MESSAGE_BYTES]> = const { RefCell::new([0; MESSAGE_BYTES]) };
    static IS_UNREAD: Cell<bool> = const { Cell::new(false) };
}

pub fn record(call: &str, status: Status, why: &str) -> Status {
    MESSAGE.with_borrow_mut(|message| {
        message.fill(0);
        _ = write!(&mut message[..MESSAGE_BYTES - 1], "{call} failed with {}: {why}", status as i32);
    });
    IS_UNREAD.set(true);
    LAST.set(status);
    status
}

/// A launch leaves its error with the layer that made it.
fn adopt_launch_error() {
    let (status, why) = translate(LAST_ERROR.replace(Code::Success));
    if status != Status::Success {
        record("a kernel launch", status, why);
    }
}

/// The thread's last error, or else its device's fault, which only a reset clears.
#[unsafe(no_mangle)]
extern "C" fn aclrtPeekAtLastError(level: u32) -> Status {
    adopt_launch_error();
    match (level, LAST.get(), Context::started()) {
        (THREAD_LEVEL, Status::Success, Some(context)) => {
            translate(Code::of(context.current().device.status())).0
        }
        (THREAD_LEVEL, last, _) => last,
        _ => Status::RtParamInvalid,
    }
}

#[unsafe(no_mangle)]
extern "C" fn aclrtGetLastError(level: u32) -> Status {
    let status = aclrtPeekAtLastError(level);
    if level == THREAD_LEVEL {
        LAST.set(Status::Success);
    }
    status
}

/// Null if nothing has failed since the last call.
#[unsafe(no_mangle)]
extern "C" fn aclGetRecentErrMsg() -> *const c_char {
    adopt_launch_error();
    if IS_UNREAD.replace(false) { MESSAGE.with(|message| message.as_ptr().cast()) } else { std::ptr::null() }
}
