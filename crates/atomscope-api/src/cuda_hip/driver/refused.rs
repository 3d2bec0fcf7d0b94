//! The functions of our `cuda.h` that we lack. A library looks up many that it never calls, so each is found, and refuses when called.

use crate::cuda_hip::error::Error;

macro_rules! refused {
    ($($name:ident)*) => {
        entry_points! {$(
            $name() => |_| Err(Error::Refused(concat!("`", stringify!($name), "` (CUDA's driver API) is not supported").into()));
        )*}
    };
}

refused! {
    cuCtxFromGreenCtx cuGreenCtxCreate cuGreenCtxDestroy
    cuGraphAddKernelNode cuGraphKernelNodeSetAttribute
    cuMemAddressReserve cuMemAddressFree cuMemCreate cuMemRelease cuMemMap cuMemUnmap cuMemSetAccess
    cuMemGetAllocationGranularity
}
