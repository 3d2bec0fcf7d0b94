//! Status codes. The two APIs agree on the numbers, but not on every name.

use std::ffi::{CStr, c_char};

use atomscope_runtime::{Error as RuntimeError, is_forked};

use super::Api;
use super::entry::LAST_ERROR;
use crate::common::{self, context::Context};
use crate::stand_in;

pub type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Debug)]
pub enum Error {
    Code(Code),
    /// atomscope cannot do the job, so the program ends.
    Refused(String),
}

macro_rules! codes {
    ($($code:ident = $number:literal $cuda:literal $hip:literal $message:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(i32)]
        pub enum Code {
            $($code = $number,)*
        }

        /// Each code with its CUDA name, its HIP name and its message.
        const TEXTS: &[(Code, &CStr, &CStr, &CStr)] = &[$((Code::$code, $cuda, $hip, $message),)*];
    };
}

codes! {
    Success = 0 c"cudaSuccess" c"hipSuccess" c"no error",
    InvalidValue = 1 c"cudaErrorInvalidValue" c"hipErrorInvalidValue" c"invalid argument",
    OutOfMemory = 2 c"cudaErrorMemoryAllocation" c"hipErrorOutOfMemory" c"out of memory",
    NotInitialized = 3 c"cudaErrorInitializationError" c"hipErrorNotInitialized" c"initialization error",
    Deinitialized = 4 c"cudaErrorCudartUnloading" c"hipErrorDeinitialized" c"driver shutting down",
    InvalidConfiguration = 9 c"cudaErrorInvalidConfiguration" c"hipErrorInvalidConfiguration"
        c"invalid configuration argument",
    InvalidPitchValue = 12 c"cudaErrorInvalidPitchValue" c"hipErrorInvalidPitchValue"
        c"invalid pitch argument",
    InvalidSymbol = 13 c"cudaErrorInvalidSymbol" c"hipErrorInvalidSymbol" c"invalid device symbol",
    InvalidDevicePointer = 17 c"cudaErrorInvalidDevicePointer" c"hipErrorInvalidDevicePointer"
        c"invalid device pointer",
    InvalidMemcpyDirection = 21 c"cudaErrorInvalidMemcpyDirection" c"hipErrorInvalidMemcpyDirection"
        c"invalid copy direction for memcpy",
    InsufficientDriver = 35 c"cudaErrorInsufficientDriver" c"hipErrorInsufficientDriver"
        c"the driver is too old",
    MissingConfiguration = 52 c"cudaErrorMissingConfiguration" c"hipErrorMissingConfiguration"
        c"the launch has no configuration",
    InvalidDeviceFunction = 98 c"cudaErrorInvalidDeviceFunction" c"hipErrorInvalidDeviceFunction"
        c"invalid device function",
    NoDevice = 100 c"cudaErrorNoDevice" c"hipErrorNoDevice" c"no device is detected",
    InvalidDevice = 101 c"cudaErrorInvalidDevice" c"hipErrorInvalidDevice" c"invalid device ordinal",
    InvalidImage = 200 c"cudaErrorInvalidKernelImage" c"hipErrorInvalidImage" c"device kernel image is invalid",
    InvalidContext = 201 c"cudaErrorDeviceUninitialized" c"hipErrorInvalidContext" c"invalid device context",
    NoBinaryForGpu = 209 c"cudaErrorNoKernelImageForDevice" c"hipErrorNoBinaryForGpu"
        c"no kernel image is available for execution on the device",
    UnsupportedLimit = 215 c"cudaErrorUnsupportedLimit" c"hipErrorUnsupportedLimit" c"unsupported limit",
    PeerAccessUnsupported = 217 c"cudaErrorPeerAccessUnsupported" c"hipErrorPeerAccessUnsupported"
        c"peer access is not supported between these devices",
    FileNotFound = 301 c"cudaErrorFileNotFound" c"hipErrorFileNotFound" c"file not found",
    InvalidHandle = 400 c"cudaErrorInvalidResourceHandle" c"hipErrorInvalidHandle"
        c"invalid resource handle",
    NotFound = 500 c"cudaErrorSymbolNotFound" c"hipErrorNotFound" c"named symbol not found",
    NotReady = 600 c"cudaErrorNotReady" c"hipErrorNotReady" c"device not ready",
    IllegalAddress = 700 c"cudaErrorIllegalAddress" c"hipErrorIllegalAddress"
        c"an illegal memory access was encountered",
    LaunchOutOfResources = 701 c"cudaErrorLaunchOutOfResources" c"hipErrorLaunchOutOfResources"
        c"too many resources requested for launch",
    LaunchTimeOut = 702 c"cudaErrorLaunchTimeout" c"hipErrorLaunchTimeOut" c"the launch timed out",
    PeerAccessAlreadyEnabled = 704 c"cudaErrorPeerAccessAlreadyEnabled" c"hipErrorPeerAccessAlreadyEnabled"
        c"peer access is already enabled",
    PeerAccessNotEnabled = 705 c"cudaErrorPeerAccessNotEnabled" c"hipErrorPeerAccessNotEnabled"
        c"peer access has not been enabled",
    SetOnActiveProcess = 708 c"cudaErrorSetOnActiveProcess" c"hipErrorSetOnActiveProcess"
        c"the device is already in use",
    Assert = 710 c"cudaErrorAssert" c"hipErrorAssert" c"device-side assert triggered",
    HostMemoryAlreadyRegistered = 712 c"cudaErrorHostMemoryAlreadyRegistered"
        c"hipErrorHostMemoryAlreadyRegistered" c"the memory range is already mapped",
    HostMemoryNotRegistered = 713 c"cudaErrorHostMemoryNotRegistered" c"hipErrorHostMemoryNotRegistered"
        c"the memory is not registered",
    MisalignedAddress = 716 c"cudaErrorMisalignedAddress" c"hipErrorUnknown" c"misaligned address",
    LaunchFailure = 719 c"cudaErrorLaunchFailure" c"hipErrorLaunchFailure" c"unspecified launch failure",
    CooperativeLaunchTooLarge = 720 c"cudaErrorCooperativeLaunchTooLarge" c"hipErrorCooperativeLaunchTooLarge"
        c"too many blocks in cooperative launch",
    NotPermitted = 800 c"cudaErrorNotPermitted" c"hipErrorUnknown" c"operation not permitted",
    NotSupported = 801 c"cudaErrorNotSupported" c"hipErrorNotSupported" c"operation not supported",
    OperatingSystem = 304 c"cudaErrorOperatingSystem" c"hipErrorOperatingSystem"
        c"a call of the operating system failed",
    IllegalState = 401 c"cudaErrorIllegalState" c"hipErrorIllegalState"
        c"the operation cannot be performed in the present state",
    LossyQuery = 402 c"cudaErrorLossyQuery" c"hipErrorUnknown"
        c"the answer would leave out the data of an edge",
    StreamCaptureUnsupported = 900 c"cudaErrorStreamCaptureUnsupported" c"hipErrorStreamCaptureUnsupported"
        c"operation not permitted when stream is capturing",
    StreamCaptureInvalidated = 901 c"cudaErrorStreamCaptureInvalidated" c"hipErrorStreamCaptureInvalidated"
        c"operation failed due to a previous error during capture",
    StreamCaptureMerge = 902 c"cudaErrorStreamCaptureMerge" c"hipErrorStreamCaptureMerge"
        c"it would merge two captures",
    StreamCaptureUnmatched = 903 c"cudaErrorStreamCaptureUnmatched" c"hipErrorStreamCaptureUnmatched"
        c"the capture began in another stream",
    StreamCaptureUnjoined = 904 c"cudaErrorStreamCaptureUnjoined" c"hipErrorStreamCaptureUnjoined"
        c"capturing stream has unjoined work",
    StreamCaptureIsolation = 905 c"cudaErrorStreamCaptureIsolation" c"hipErrorStreamCaptureIsolation"
        c"a captured stream would wait for work outside its capture",
    StreamCaptureImplicit = 906 c"cudaErrorStreamCaptureImplicit" c"hipErrorStreamCaptureImplicit"
        c"the legacy default stream would wait for a blocking stream that is being captured",
    CapturedEvent = 907 c"cudaErrorCapturedEvent" c"hipErrorCapturedEvent"
        c"the event was last recorded in a stream that is being captured",
    StreamCaptureWrongThread = 908 c"cudaErrorStreamCaptureWrongThread" c"hipErrorStreamCaptureWrongThread"
        c"the capture began in another thread",
    GraphExecUpdateFailure = 910 c"cudaErrorGraphExecUpdateFailure" c"hipErrorGraphExecUpdateFailure"
        c"the graph differs from the executable graph in more than an update may change",
    InvalidClusterSize = 912 c"cudaErrorInvalidClusterSize" c"hipErrorUnknown"
        c"a kernel launch error has occurred due to cluster misconfiguration",
    Unknown = 999 c"cudaErrorUnknown" c"hipErrorUnknown" c"unknown error",
}

impl Code {
    /// The nearest code that the API has.
    pub fn as_in(self, api: Api) -> Self {
        if self == Self::MisalignedAddress { api.rules().misaligned_address } else { self }
    }

    pub fn message(self) -> &'static str {
        let texts = TEXTS.iter().find(|texts| texts.0 == self);
        texts.and_then(|texts| texts.3.to_str().ok()).unwrap_or_default()
    }

    /// Whether it tells of a kernel that has failed, and not of the call that returns it.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Assert | Self::IllegalAddress | Self::MisalignedAddress | Self::LaunchFailure)
    }

    /// Whether it tells of an earlier failure, which has been reported.
    pub fn is_consequence(self) -> bool {
        self.is_fault() || self == Self::StreamCaptureInvalidated
    }

    pub fn breaks_capture(self) -> bool {
        (Self::StreamCaptureUnsupported as i32..=Self::StreamCaptureWrongThread as i32)
            .contains(&(self as i32))
    }

    /// A refusal has no code of its own.
    pub fn of(status: atomscope_runtime::Result<()>) -> Self {
        match status.map_err(Error::from) {
            Ok(()) => Self::Success,
            Err(Error::Code(code)) => code,
            Err(Error::Refused(_)) => Self::Unknown,
        }
    }
}

impl From<Code> for Error {
    fn from(code: Code) -> Self {
        Self::Code(code)
    }
}

impl From<RuntimeError> for Error {
    fn from(error: RuntimeError) -> Self {
        Self::Code(match error {
            RuntimeError::InvalidValue(_) | RuntimeError::InvalidPointer => Code::InvalidValue,
            RuntimeError::InvalidConfiguration(_) => Code::InvalidConfiguration,
            RuntimeError::OutOfResources(_) => Code::LaunchOutOfResources,
            RuntimeError::CooperativeLaunchTooLarge => Code::CooperativeLaunchTooLarge,
            RuntimeError::InvalidClusterSize(_) => Code::InvalidClusterSize,
            RuntimeError::OutOfMemory => Code::OutOfMemory,
            RuntimeError::AlreadyRegistered => Code::HostMemoryAlreadyRegistered,
            RuntimeError::NotReady => Code::NotReady,
            RuntimeError::Assertion => Code::Assert,
            RuntimeError::IllegalAddress => Code::IllegalAddress,
            RuntimeError::MisalignedAddress => Code::MisalignedAddress,
            RuntimeError::LaunchFailed(_) => Code::LaunchFailure,
            other => return Self::Refused(other.to_string()),
        })
    }
}

impl From<common::Error> for Error {
    fn from(error: common::Error) -> Self {
        Self::Code(match error {
            common::Error::Runtime(error) => return error.into(),
            common::Error::InvalidHandle => Code::InvalidHandle,
            common::Error::InvalidDevice => Code::InvalidDevice,
            common::Error::UnknownKernel => Code::InvalidDeviceFunction,
            common::Error::UnknownVariable => Code::InvalidSymbol,
            common::Error::UnknownName => Code::NotFound,
            common::Error::EmptyBinary => Code::NoBinaryForGpu,
            common::Error::PeerUnreachable => Code::PeerAccessUnsupported,
            common::Error::PeerAlreadyEnabled => Code::PeerAccessAlreadyEnabled,
            common::Error::PeerNotEnabled => Code::PeerAccessNotEnabled,
            common::Error::Capturing => Code::StreamCaptureUnsupported,
            common::Error::BlockedByCapture => Code::StreamCaptureImplicit,
        })
    }
}

/// The thread's last error, or else its device's fault, which no call clears.
fn last_error(api: Api, code: Code) -> Code {
    stand_in::take_arrival();
    if is_forked() {
        return Code::NotInitialized;
    }
    let fault =
        || Context::started().map_or(Code::Success, |context| Code::of(context.current().device.status()));
    if code == Code::Success { fault() } else { code }.as_in(api)
}

fn text(
    number: i32,
    pick: fn(&(Code, &'static CStr, &'static CStr, &'static CStr)) -> &'static CStr,
) -> *const c_char {
    stand_in::take_arrival();
    TEXTS.iter().find(|texts| texts.0 as i32 == number).map_or(c"unrecognized error code", pick).as_ptr()
}

/// These leave the last error alone, so they do not go through [`super::entry::enter`].
macro_rules! error_queries {
    ($api:expr, $get:ident, $peek:ident, $name:ident, $string:ident, $name_column:tt) => {
        #[unsafe(no_mangle)]
        extern "C" fn $get() -> Code {
            last_error($api, LAST_ERROR.replace(Code::Success))
        }

        #[unsafe(no_mangle)]
        extern "C" fn $peek() -> Code {
            last_error($api, LAST_ERROR.get())
        }

        #[unsafe(no_mangle)]
        extern "C" fn $name(number: i32) -> *const c_char {
            text(number, |texts| texts.$name_column)
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $string(number: i32) -> *const c_char {
            text(number, |texts| texts.3)
        }
    };
}

error_queries!(Api::Cuda, cudaGetLastError, cudaPeekAtLastError, cudaGetErrorName, cudaGetErrorString, 1);
error_queries!(Api::Hip, hipGetLastError, hipPeekAtLastError, hipGetErrorName, hipGetErrorString, 2);
