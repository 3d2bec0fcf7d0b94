//! Choosing, configuring and resetting devices.

use atomscope_runtime::Budget;

use super::entry::{Out, require, require_flags};
use super::error::{Code, Result};
use super::{graph, pool};
use crate::common::context::{self, Context, Slot};
use crate::common::device::{self, can_access, current_ordinal, set_peer_access};

/// Each limit by its number, with its first value in bytes.
const LIMITS: [(Budget, usize); 3] =
    [(Budget::Stack, 1 << 10), (Budget::Output, 1 << 20), (Budget::Heap, Budget::DEFAULT_HEAP_BYTES)];

/// A hint. No L2 cache can be set aside, and the API's rule is to clamp a request.
const PERSISTING_CACHE_LIMIT: u32 = 6;

fn limit(which: u32) -> Result<usize> {
    if which == PERSISTING_CACHE_LIMIT {
        return Ok(0);
    }
    let (_, default) = *LIMITS.get(which as usize).ok_or(Code::UnsupportedLimit)?;
    Ok(context::current()?.state().limits.get(&which).copied().unwrap_or(default))
}

fn set_limit(which: u32, bytes: usize) -> Result {
    if which == PERSISTING_CACHE_LIMIT {
        return Ok(());
    }
    let (budget, _) = *LIMITS.get(which as usize).ok_or(Code::UnsupportedLimit)?;
    context::healthy_device()?.reserve(budget, bytes)?;
    context::current()?.state().limits.insert(which, bytes);
    Ok(())
}

fn peer_attribute(attribute: u32, device: i32, peer: i32) -> Result<i32> {
    require(device != peer, Code::InvalidDevice)?;
    let accessible = can_access(device, peer)?;
    match attribute {
        1 => Ok(0),
        2 | 3 => Ok(accessible.into()),
        _ => Err(Code::InvalidValue.into()),
    }
}

/// # Safety
/// Nothing uses the device's memory afterwards.
pub unsafe fn reset(slot: &Slot) -> Result {
    pool::forget(&slot.device);
    graph::memory::forget(&slot.device);
    // SAFETY: the caller's promise.
    Ok(unsafe { device::reset(slot) }?)
}

entry_points! {
    cudaDriverGetVersion | cudaRuntimeGetVersion | hipDriverGetVersion | hipRuntimeGetVersion(
        version: Out<u32>
    ) => |api| version.set(api.version());
    hipInit(flags: u32) => |_| require_flags(flags, 0).and(Context::get().map(drop).map_err(Into::into));
    cudaGetDeviceCount | hipGetDeviceCount(count: Out<i32>) =>
        |_| count.set(Context::get()?.slots.len() as i32);
    hipDeviceGet(device: Out<i32>, ordinal: i32) => |_| device.set(context::slot(ordinal).and(Ok(ordinal))?);
    cudaGetDevice | hipGetDevice(ordinal: Out<i32>) => |_| ordinal.fill(|| Ok(current_ordinal()?));
    cudaSetDevice | hipSetDevice(ordinal: i32) => |_| Ok(Context::get()?.select(ordinal)?);
    cudaDeviceSynchronize | hipDeviceSynchronize() => |_| Ok(context::current()?.device.synchronize()?);
    // SAFETY: the API's rule is that nothing uses the device's memory after a reset.
    cudaDeviceReset | hipDeviceReset() => |_| unsafe { reset(context::current()?) };

    cudaSetDeviceFlags | hipSetDeviceFlags(flags: u32) => |_| {
        require_flags(flags, 0x1f)?;
        context::current()?.state().flags = flags;
        Ok(())
    };
    cudaGetDeviceFlags | hipGetDeviceFlags(flags: Out<u32>) =>
        |_| flags.set(context::current()?.state().flags);
    cudaDeviceSetLimit | hipDeviceSetLimit(which: u32, bytes: usize) => |_| set_limit(which, bytes);
    cudaDeviceGetLimit | hipDeviceGetLimit(bytes: Out<usize>, which: u32) => |_| bytes.set(limit(which)?);

    cudaDeviceCanAccessPeer | hipDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) =>
        |_| can.set(can_access(device, peer)?.into());
    cudaDeviceGetP2PAttribute | hipDeviceGetP2PAttribute(
        value: Out<i32>, attribute: u32, device: i32, peer: i32
    ) => |_| value.set(peer_attribute(attribute, device, peer)?);
    cudaDeviceEnablePeerAccess | hipDeviceEnablePeerAccess(peer: i32, flags: u32) =>
        |_| require_flags(flags, 0).and_then(|()| Ok(set_peer_access(peer, true)?));
    cudaDeviceDisablePeerAccess | hipDeviceDisablePeerAccess(peer: i32) =>
        |_| Ok(set_peer_access(peer, false)?);

    // Hints about speed, which change no result.
    cudaDeviceSetCacheConfig | hipDeviceSetCacheConfig(preference: u32) => |_| {
        require(preference <= 3, Code::InvalidValue)?;
        context::current()?.state().cache_preference = preference;
        Ok(())
    };
    cudaDeviceGetCacheConfig(out: Out<u32>) => |_| out.set(context::current()?.state().cache_preference);
    cudaDeviceSetSharedMemConfig | hipDeviceSetSharedMemConfig(banks: u32) =>
        |_| require(banks <= 2, Code::InvalidValue);
    // Every chip since Maxwell has banks of four bytes, whatever is asked for.
    cudaDeviceGetSharedMemConfig(out: Out<u32>) => |_| out.set(1);
    cudaCtxResetPersistingL2Cache | cuCtxResetPersistingL2Cache() => |_| Ok(());
    cudaProfilerStart | cudaProfilerStop | hipProfilerStart | hipProfilerStop() => |_| Ok(());
}
