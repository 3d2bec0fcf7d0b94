//! `CUresult`, whose numbers are the runtime API's, but which lacks some of them.

use std::ffi::{CStr, c_char};

use crate::cuda_hip::entry::Out;
use crate::cuda_hip::error::{Code, Result, cudaGetErrorString};

const NAMES: &[(Code, &CStr)] = &[
    (Code::Success, c"CUDA_SUCCESS"),
    (Code::InvalidValue, c"CUDA_ERROR_INVALID_VALUE"),
    (Code::OutOfMemory, c"CUDA_ERROR_OUT_OF_MEMORY"),
    (Code::NotInitialized, c"CUDA_ERROR_NOT_INITIALIZED"),
    (Code::Deinitialized, c"CUDA_ERROR_DEINITIALIZED"),
    (Code::NoDevice, c"CUDA_ERROR_NO_DEVICE"),
    (Code::InvalidDevice, c"CUDA_ERROR_INVALID_DEVICE"),
    (Code::InvalidContext, c"CUDA_ERROR_INVALID_CONTEXT"),
    (Code::NoBinaryForGpu, c"CUDA_ERROR_NO_BINARY_FOR_GPU"),
    (Code::InvalidHandle, c"CUDA_ERROR_INVALID_HANDLE"),
    (Code::NotFound, c"CUDA_ERROR_NOT_FOUND"),
    (Code::NotReady, c"CUDA_ERROR_NOT_READY"),
    (Code::IllegalAddress, c"CUDA_ERROR_ILLEGAL_ADDRESS"),
    (Code::LaunchOutOfResources, c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES"),
    (Code::Assert, c"CUDA_ERROR_ASSERT"),
    (Code::MisalignedAddress, c"CUDA_ERROR_MISALIGNED_ADDRESS"),
    (Code::LaunchFailure, c"CUDA_ERROR_LAUNCH_FAILED"),
    (Code::CooperativeLaunchTooLarge, c"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE"),
    (Code::NotPermitted, c"CUDA_ERROR_NOT_PERMITTED"),
    (Code::NotSupported, c"CUDA_ERROR_NOT_SUPPORTED"),
    (Code::StreamCaptureUnsupported, c"CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED"),
    (Code::StreamCaptureInvalidated, c"CUDA_ERROR_STREAM_CAPTURE_INVALIDATED"),
    (Code::StreamCaptureMerge, c"CUDA_ERROR_STREAM_CAPTURE_MERGE"),
    (Code::StreamCaptureIsolation, c"CUDA_ERROR_STREAM_CAPTURE_ISOLATION"),
    (Code::StreamCaptureImplicit, c"CUDA_ERROR_STREAM_CAPTURE_IMPLICIT"),
    (Code::CapturedEvent, c"CUDA_ERROR_CAPTURED_EVENT"),
    (Code::InvalidImage, c"CUDA_ERROR_INVALID_IMAGE"),
    (Code::UnsupportedLimit, c"CUDA_ERROR_UNSUPPORTED_LIMIT"),
    (Code::PeerAccessUnsupported, c"CUDA_ERROR_PEER_ACCESS_UNSUPPORTED"),
    (Code::FileNotFound, c"CUDA_ERROR_FILE_NOT_FOUND"),
    (Code::OperatingSystem, c"CUDA_ERROR_OPERATING_SYSTEM"),
    (Code::IllegalState, c"CUDA_ERROR_ILLEGAL_STATE"),
    (Code::LossyQuery, c"CUDA_ERROR_LOSSY_QUERY"),
    (Code::PeerAccessAlreadyEnabled, c"CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED"),
    (Code::PeerAccessNotEnabled, c"CUDA_ERROR_PEER_ACCESS_NOT_ENABLED"),
    (Code::HostMemoryAlreadyRegistered, c"CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED"),
    (Code::HostMemoryNotRegistered, c"CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED"),
    (Code::StreamCaptureUnmatched, c"CUDA_ERROR_STREAM_CAPTURE_UNMATCHED"),
    (Code::StreamCaptureUnjoined, c"CUDA_ERROR_STREAM_CAPTURE_UNJOINED"),
    (Code::StreamCaptureWrongThread, c"CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD"),
    (Code::InvalidClusterSize, c"CUDA_ERROR_INVALID_CLUSTER_SIZE"),
    (Code::Unknown, c"CUDA_ERROR_UNKNOWN"),
];

/// What the driver API says where the runtime API says `code`.
pub fn nearest_code(code: Code) -> Code {
    match code {
        Code::InvalidConfiguration
        | Code::InvalidPitchValue
        | Code::InvalidDevicePointer
        | Code::InvalidMemcpyDirection => Code::InvalidValue,
        Code::InvalidDeviceFunction => Code::InvalidHandle,
        other => other,
    }
}

/// The text is null for a number that is no code.
fn describe(number: i32, out: Out<*const c_char>, text: impl Fn(&'static CStr) -> *const c_char) -> Result {
    out.set(std::ptr::null())?;
    out.set(text(NAMES.iter().find(|(code, _)| *code as i32 == number).ok_or(Code::InvalidValue)?.1))
}

entry_points! {
    cuGetErrorName(number: i32, out: Out<*const c_char>) => |_| describe(number, out, CStr::as_ptr);
    cuGetErrorString(number: i32, out: Out<*const c_char>) => |_| describe(number, out, |_| cudaGetErrorString(number));
}
