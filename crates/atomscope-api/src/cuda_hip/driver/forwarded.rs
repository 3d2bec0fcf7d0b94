//! The functions that are a runtime API's under another name.

use atomscope_runtime::Address;

use crate::common::handles::Handle;
use crate::cuda_hip::entry::{CALLED_AS, List, Out};
use crate::cuda_hip::error::Code;
use crate::cuda_hip::pool::{Access, Location, PoolProperties};
use crate::cuda_hip::stream::{Callback, HostFunction};
use crate::cuda_hip::{copy, device, event, free, launch, memory, pool, properties, stream};

const TO_DEVICE: u32 = 1;
const TO_HOST: u32 = 2;
const ON_DEVICE: u32 = 3;
const INFERRED: u32 = 4;

/// Exports each name as a call of another entry point, which then acts and reports under that name.
macro_rules! forward {
    ($($name:ident($($parameter:ident: $type:ty),*) => $call:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> Code {
            CALLED_AS.set(Some(stringify!($name)));
            // SAFETY: the two functions ask the same of their callers.
            unsafe { $call }
        }
    )*};
}

forward! {
    cuInit(flags: u32) => device::hipInit(flags);
    cuDriverGetVersion(out: Out<u32>) => device::cudaDriverGetVersion(out);
    cuDeviceGet(out: Out<i32>, ordinal: i32) => device::hipDeviceGet(out, ordinal);
    cuDeviceGetCount(out: Out<i32>) => device::cudaGetDeviceCount(out);
    cuDeviceGetName(name: Out<u8>, capacity: i32, device: i32) => properties::hipDeviceGetName(name, capacity, device);
    cuDeviceGetAttribute(out: Out<i32>, number: u32, device: i32) => properties::cudaDeviceGetAttribute(out, number, device);
    cuDeviceTotalMem(out: Out<usize>, device: i32) => properties::hipDeviceTotalMem(out, device);
    cuDeviceCanAccessPeer(out: Out<i32>, own: i32, peer: i32) => device::cudaDeviceCanAccessPeer(out, own, peer);
    cuCtxSynchronize() => device::cudaDeviceSynchronize();

    cuMemGetInfo(available: Out<usize>, total: Out<usize>) => memory::cudaMemGetInfo(available, total);
    cuMemAlloc(out: Out<Address>, bytes: usize) => memory::cudaMalloc(out, bytes);
    cuMemAllocPitch(out: Out<Address>, pitch: Out<usize>, width: usize, height: usize) =>
        memory::cudaMallocPitch(out, pitch, width, height);
    cuMemAllocAsync(out: Out<Address>, bytes: usize, stream: Handle) => pool::cudaMallocAsync(out, bytes, stream);
    cuMemAllocManaged(out: Out<Address>, bytes: usize, flags: u32) => memory::cudaMallocManaged(out, bytes, flags);
    cuMemAllocHost(out: Out<Address>, bytes: usize) => memory::cudaMallocHost(out, bytes);
    cuMemHostAlloc(out: Out<Address>, bytes: usize, flags: u32) => memory::cudaHostAlloc(out, bytes, flags);
    cuMemFree(address: Address) => free::cudaFree(address);
    cuMemFreeAsync(address: Address, stream: Handle) => free::cudaFreeAsync(address, stream);
    cuMemFreeHost(address: Address) => free::cudaFreeHost(address);

    cuMemPoolCreate(out: Out<Handle>, given: Option<&PoolProperties>) => pool::cudaMemPoolCreate(out, given);
    cuMemPoolDestroy(handle: Handle) => pool::cudaMemPoolDestroy(handle);
    cuMemPoolTrimTo(handle: Handle, bytes: usize) => pool::cudaMemPoolTrimTo(handle, bytes);
    cuMemPoolSetAttribute(handle: Handle, number: u32, value: *const u8) => pool::cudaMemPoolSetAttribute(handle, number, value);
    cuMemPoolGetAttribute(handle: Handle, number: u32, out: Out<u64>) => pool::cudaMemPoolGetAttribute(handle, number, out);
    cuMemPoolSetAccess(handle: Handle, list: List<Access>, count: usize) => pool::cudaMemPoolSetAccess(handle, list, count);
    cuMemPoolGetAccess(out: Out<u32>, handle: Handle, by: Option<&Location>) => pool::cudaMemPoolGetAccess(out, handle, by);
    cuMemAllocFromPoolAsync(out: Out<Address>, bytes: usize, handle: Handle, stream: Handle) =>
        pool::cudaMallocFromPoolAsync(out, bytes, handle, stream);
    cuDeviceGetDefaultMemPool(out: Out<Handle>, device: i32) => pool::cudaDeviceGetDefaultMemPool(out, device);

    cuMemcpy(to: Address, from: Address, bytes: usize) => copy::cudaMemcpy(to, from, bytes, INFERRED);
    cuMemcpyHtoD(to: Address, from: Address, bytes: usize) => copy::cudaMemcpy(to, from, bytes, TO_DEVICE);
    cuMemcpyDtoH(to: Address, from: Address, bytes: usize) => copy::cudaMemcpy(to, from, bytes, TO_HOST);
    cuMemcpyDtoD(to: Address, from: Address, bytes: usize) => copy::cudaMemcpy(to, from, bytes, ON_DEVICE);
    cuMemcpyAsync(to: Address, from: Address, bytes: usize, stream: Handle) =>
        copy::cudaMemcpyAsync(to, from, bytes, INFERRED, stream);
    cuMemcpyHtoDAsync(to: Address, from: Address, bytes: usize, stream: Handle) =>
        copy::cudaMemcpyAsync(to, from, bytes, TO_DEVICE, stream);
    cuMemcpyDtoHAsync(to: Address, from: Address, bytes: usize, stream: Handle) =>
        copy::cudaMemcpyAsync(to, from, bytes, TO_HOST, stream);
    cuMemcpyDtoDAsync(to: Address, from: Address, bytes: usize, stream: Handle) =>
        copy::cudaMemcpyAsync(to, from, bytes, ON_DEVICE, stream);
    cuMemsetD8(to: Address, value: u8, count: usize) => copy::cudaMemset(to, value.into(), count);
    cuMemsetD16(to: Address, value: u16, count: usize) => copy::hipMemsetD16(to, value, count);
    cuMemsetD32(to: Address, value: u32, count: usize) => copy::hipMemsetD32(to, value, count);
    cuMemsetD8Async(to: Address, value: u8, count: usize, stream: Handle) =>
        copy::cudaMemsetAsync(to, value.into(), count, stream);
    cuMemsetD16Async(to: Address, value: u16, count: usize, stream: Handle) =>
        copy::hipMemsetD16Async(to, value, count, stream);
    cuMemsetD32Async(to: Address, value: u32, count: usize, stream: Handle) =>
        copy::hipMemsetD32Async(to, value, count, stream);

    cuStreamCreate(out: Out<Handle>, flags: u32) => stream::cudaStreamCreateWithFlags(out, flags);
    cuStreamCreateWithPriority(out: Out<Handle>, flags: u32) => stream::cudaStreamCreateWithPriority(out, flags);
    cuStreamDestroy(handle: Handle) => stream::cudaStreamDestroy(handle);
    cuStreamSynchronize(handle: Handle) => stream::cudaStreamSynchronize(handle);
    cuStreamQuery(handle: Handle) => stream::cudaStreamQuery(handle);
    cuStreamGetFlags(handle: Handle, out: Out<u32>) => stream::cudaStreamGetFlags(handle, out);
    cuStreamGetPriority(handle: Handle, out: Out<i32>) => stream::cudaStreamGetPriority(handle, out);
    cuStreamAddCallback(handle: Handle, callback: Option<Callback>, data: Address, flags: u32) =>
        stream::cudaStreamAddCallback(handle, callback, data, flags);
    cuLaunchHostFunc(handle: Handle, function: Option<HostFunction>, data: Address) =>
        stream::cudaLaunchHostFunc(handle, function, data);

    cuEventCreate(out: Out<Handle>, flags: u32) => event::cudaEventCreateWithFlags(out, flags);
    cuEventDestroy(handle: Handle) => event::cudaEventDestroy(handle);
    cuEventRecord(handle: Handle, stream: Handle) => event::cudaEventRecord(handle, stream);
    cuEventQuery(handle: Handle) => event::cudaEventQuery(handle);
    cuEventSynchronize(handle: Handle) => event::cudaEventSynchronize(handle);
    cuEventElapsedTime(out: Out<f32>, start: Handle, end: Handle) => event::cudaEventElapsedTime(out, start, end);
    cuStreamWaitEvent(stream: Handle, handle: Handle, flags: u32) => event::cudaStreamWaitEvent(stream, handle, flags);

    cuFuncSetAttribute(function: Address, attribute: u32, value: i32) =>
        launch::cudaFuncSetAttribute(function, attribute, value);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(out: Out<u32>, function: Address, block_size: i32, bytes: usize) =>
        launch::cudaOccupancyMaxActiveBlocksPerMultiprocessor(out, function, block_size, bytes);
}
