//! Allocating, registering and describing memory.

use atomscope_runtime::{Address, Allocation, Declaration, Device, Extent, Grain, MemoryKind};

use super::Api;
use super::entry::{Out, require, require_flags};
use super::error::{Code, Result};
use super::pool::{Location, ON_DEVICE};
use crate::common::handles::Handle;
use crate::common::memory::{allocation_at, device_pointer};
use crate::common::{context, registry, stream};

/// Portable, mapped and write-combined: none changes anything in one address space.
const HOST_FLAGS: u32 = 0x7;
const MAPPED: u32 = 0x2;
const HIP_NUMA_USER: u32 = 0x2000_0000;
const HIP_COHERENT: u32 = 0x4000_0000;
const HIP_NON_COHERENT: u32 = 0x8000_0000;
const HIP_SET_COARSE_GRAIN: u32 = 100;
const HIP_UNSET_COARSE_GRAIN: u32 = 101;

const HOST_ORDINAL: i32 = -1;
const INVALID_ORDINAL: i32 = -2;

#[repr(C)]
pub struct Whereabouts {
    memory_type: u32,
    device: i32,
    on_device: Address,
    on_host: Address,
}

#[repr(C)]
pub struct PointerAttributes {
    pub place: Whereabouts,
    is_managed: i32,
}

/// `cudaPitchedPtr` and `hipPitchedPtr`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pitched {
    pub address: Address,
    pub pitch: usize,
    pub width: usize,
    pub height: usize,
}

/// An extent or a position: bytes, rows and slices.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Triple(pub Extent);

/// Null for no bytes.
fn address_of_new(device: &Device, bytes: usize, kind: MemoryKind, grain: Grain) -> Result<Address> {
    Ok(if bytes == 0 { 0 } else { device.allocate(bytes, kind, grain)?.address })
}

/// The address is null after a failure.
fn allocate(out: Out<Address>, bytes: usize, kind: MemoryKind, grain: Grain) -> Result {
    out.set(0)?;
    out.set(address_of_new(context::healthy_device()?, bytes, kind, grain)?)
}

fn pitch_for(width: usize) -> Result<usize> {
    Ok(width.checked_next_multiple_of(Allocation::ALIGNMENT).ok_or(Code::OutOfMemory)?)
}

fn allocate_volume([width, height, depth]: Extent) -> Result<Pitched> {
    let pitch = pitch_for(width)?;
    let bytes = pitch.saturating_mul(height).saturating_mul(depth);
    let address = address_of_new(context::healthy_device()?, bytes, MemoryKind::Device, Grain::Coarse)?;
    Ok(Pitched { address, pitch, width, height })
}

fn allocate_pinned(api: Api, out: Out<Address>, bytes: usize, flags: u32) -> Result {
    let coherence = HIP_COHERENT | HIP_NON_COHERENT;
    require_flags(flags, HOST_FLAGS | api.rules().extra_pinned_flags)?;
    require(flags & coherence != coherence, Code::InvalidValue)?;
    allocate(out, bytes, MemoryKind::Pinned, grain_of_pinned(api, flags))
}

/// AMD's runtime leaves it to the environment if there are flags, and none of them implies coherence.
fn grain_of_pinned(api: Api, flags: u32) -> Grain {
    let is_asked_for = || std::env::var_os("HIP_HOST_COHERENT").is_some_and(|value| value == "1");
    let is_implied = flags == 0 || flags & (HIP_COHERENT | MAPPED | HIP_NUMA_USER) != 0;
    let is_coherent = flags & HIP_NON_COHERENT == 0 && (is_implied || is_asked_for());
    if is_coherent || !api.rules().lets_program_choose_grain { Grain::Fine } else { Grain::Coarse }
}

pub fn describe(address: Address) -> Result<PointerAttributes> {
    let Some(found) = allocation_at(address)? else {
        let place = Whereabouts { memory_type: 0, device: INVALID_ORDINAL, on_device: 0, on_host: address };
        return Ok(PointerAttributes { place, is_managed: 0 });
    };
    let (memory_type, on_host) = match found.kind {
        MemoryKind::Pinned | MemoryKind::Registered => (1, address),
        MemoryKind::Managed => (3, address),
        _ => (2, 0),
    };
    let on_device = found.device_address + (address - found.address);
    let place = Whereabouts { memory_type, device: found.device.ordinal() as i32, on_device, on_host };
    Ok(PointerAttributes { place, is_managed: (found.kind == MemoryKind::Managed).into() })
}

/// Advice on where managed memory should lie changes no result, so it is only checked.
fn check_hint(address: Address, bytes: usize, ordinal: i32) -> Result {
    if ordinal != HOST_ORDINAL {
        context::slot(ordinal)?;
    }
    let valid = match allocation_at(address)? {
        Some(found) => found.contains(address, bytes),
        None => address != 0 && context::current()?.device.properties().pageable_access,
    };
    require(valid, Code::InvalidValue)
}

/// A hint moves nothing, but takes its place in the stream. So it orders the default stream with blocking ones.
fn hint_in_stream(stream: Handle, address: Address, bytes: usize, ordinal: i32) -> Result {
    let stream = stream::resolve(stream)?;
    check_hint(address, bytes, ordinal)?;
    Ok(stream.record().map(drop)?)
}

/// HIP's advice on grain decides which atomics work. All other advice is a hint.
fn advise(api: Api, address: Address, bytes: usize, advice: u32, ordinal: i32) -> Result {
    check_hint(address, bytes, ordinal)?;
    let grain = match advice {
        _ if !api.rules().lets_program_choose_grain => return Ok(()),
        HIP_SET_COARSE_GRAIN => Grain::Coarse,
        HIP_UNSET_COARSE_GRAIN => Grain::Fine,
        _ => return Ok(()),
    };
    context::current()?.device.declare(address, bytes, Declaration::Grain(grain));
    Ok(())
}

fn ordinal_of(Location { kind, id }: Location) -> Result<i32> {
    match kind {
        ON_DEVICE if id >= 0 => Ok(id),
        // The host, or one of its NUMA nodes. Some advice takes no place, and leaves the kind 0.
        0 | 2..=4 => Ok(HOST_ORDINAL),
        _ => Err(Code::InvalidValue.into()),
    }
}

entry_points! {
    cudaMemGetInfo | hipMemGetInfo(available: Out<usize>, total: Out<usize>) => |_| {
        let device = context::healthy_device()?;
        available.offer(device.free_bytes()? as usize);
        total.offer(device.properties().memory_bytes as usize);
        Ok(())
    };
    cudaMalloc | hipMalloc(out: Out<Address>, bytes: usize) =>
        |_| allocate(out, bytes, MemoryKind::Device, Grain::Coarse);
    hipExtMallocWithFlags(out: Out<Address>, bytes: usize, flags: u32) => |_| {
        require_flags(flags, 0x3)?;
        // Uncached memory and a signal's are fine-grained too.
        let grain = if flags == 0 { Grain::Coarse } else { Grain::Fine };
        allocate(out, bytes, MemoryKind::Device, grain)
    };
    cudaMallocPitch | hipMallocPitch(
        out: Out<Address>, pitch: Out<usize>, width: usize, height: usize
    ) => |_| {
        pitch.set(pitch_for(width)?)?;
        out.fill(|| Ok(allocate_volume([width, height, 1])?.address))
    };
    cudaMalloc3D | hipMalloc3D(out: Out<Pitched>, extent: Triple) =>
        |_| out.fill(|| allocate_volume(extent.0));
    cudaMallocManaged | hipMallocManaged(out: Out<Address>, bytes: usize, attach: u32) => |_| {
        require(matches!(attach, 1 | 2), Code::InvalidValue)?;
        allocate(out, bytes, MemoryKind::Managed, Grain::Fine)
    };
    cudaMallocHost | hipMallocHost(out: Out<Address>, bytes: usize) =>
        |api| allocate_pinned(api, out, bytes, 0);
    cudaHostAlloc | hipHostAlloc(out: Out<Address>, bytes: usize, flags: u32) =>
        |api| allocate_pinned(api, out, bytes, flags);

    cudaHostRegister | hipHostRegister(address: Address, bytes: usize, flags: u32) => |_| {
        require_flags(flags, 0xb)?;
        // SAFETY: the API's rule is that the memory stays valid until it is unregistered.
        unsafe { context::healthy_device()?.register(address, bytes, Grain::Fine)? };
        Ok(())
    };
    cudaHostGetDevicePointer | hipHostGetDevicePointer(out: Out<Address>, on_host: Address, flags: u32) =>
        |_| require_flags(flags, 0).and_then(|()| out.set(device_pointer(on_host)?));
    cudaPointerGetAttributes | hipPointerGetAttributes(out: Out<PointerAttributes>, address: Address) =>
        |_| out.set(describe(address)?);

    cudaGetSymbolAddress | hipGetSymbolAddress(out: Out<Address>, symbol: Address) =>
        |_| out.set(registry::variable(symbol, context::healthy_device()?)?.device_address);
    cudaGetSymbolSize | hipGetSymbolSize(out: Out<usize>, symbol: Address) =>
        |_| out.set(registry::variable(symbol, context::healthy_device()?)?.bytes);

    cudaMemPrefetchAsync | hipMemPrefetchAsync(
        address: Address, bytes: usize, ordinal: i32, stream: Handle
    ) => |_| hint_in_stream(stream, address, bytes, ordinal);
    cudaMemAdvise | hipMemAdvise(address: Address, bytes: usize, advice: u32, ordinal: i32) =>
        |api| advise(api, address, bytes, advice, ordinal);
    cudaMemPrefetchAsync_v2(address: Address, bytes: usize, to: Location, flags: u32, stream: Handle) =>
        |_| require_flags(flags, 0).and_then(|()| hint_in_stream(stream, address, bytes, ordinal_of(to)?));
    cudaMemAdvise_v2(address: Address, bytes: usize, advice: u32, place: Location) =>
        |api| advise(api, address, bytes, advice, ordinal_of(place)?);
    cudaStreamAttachMemAsync | hipStreamAttachMemAsync(stream: Handle, address: Address, bytes: usize) =>
        |_| hint_in_stream(stream, address, bytes, HOST_ORDINAL);
}
