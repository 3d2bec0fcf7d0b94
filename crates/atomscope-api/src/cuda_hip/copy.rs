//! Copies and fills.
//!
//! The host waits exactly where CUDA promises that it does, since a wait also orders later work for the
//! checker. A call without `Async` waits unless it touches device memory alone, or is an upload that
//! a GPU has staged. One with `Async` waits only when it writes pageable memory.

use atomscope_runtime::{Address, Command, Extent, Fill, MemoryKind, Stream, Strided, Transfer};

use super::Api;
use super::entry::require;
use super::error::{Code, Result};
use super::memory::{Pitched, Triple};
use crate::common::handles::Handle;
use crate::common::memory::allocation_at;
use crate::common::{context, registry, stream};

/// Where a command goes, and whether the host should wait for it.
#[derive(Clone, Copy)]
struct Queue {
    stream: Handle,
    blocking: bool,
}

const BLOCKING: Queue = Queue { stream: stream::DEFAULT, blocking: true };

fn asynchronous(stream: Handle) -> Queue {
    Queue { stream, blocking: false }
}

/// Which ends a `MemcpyKind` says are on a device; `None` leaves it to the address.
#[derive(Clone, Copy)]
struct Direction {
    to_device: Option<bool>,
    from_device: Option<bool>,
}

impl Direction {
    const INFERRED: Self = Self { to_device: None, from_device: None };

    fn decode(kind: u32) -> Result<Self> {
        match kind {
            0..4 => Ok(Self { to_device: Some(kind & 1 != 0), from_device: Some(kind & 2 != 0) }),
            4 => Ok(Self::INFERRED),
            _ => Err(Code::InvalidMemcpyDirection.into()),
        }
    }
}

fn kind_at(address: Address) -> Result<Option<MemoryKind>> {
    Ok(allocation_at(address)?.map(|found| found.kind))
}

fn is_device_memory(kind: Option<MemoryKind>) -> bool {
    matches!(kind, Some(MemoryKind::Device | MemoryKind::Variable))
}

fn copy(api: Api, mut transfer: Transfer, direction: Direction, queue: Queue) -> Result {
    let stream = stream::resolve(queue.stream)?;
    if transfer.extent.contains(&0) {
        return Ok(stream.device().status()?);
    }
    let (to, from) = (kind_at(transfer.to.address)?, kind_at(transfer.from.address)?);
    let rules = api.rules();
    let misdirected = (direction.to_device, to) == (Some(true), None)
        || (direction.from_device, from) == (Some(true), None);
    require(!(rules.checks_copy_direction && misdirected), Code::InvalidValue)?;
    let mut waits = to.is_none() || queue.blocking && !(is_device_memory(to) && is_device_memory(from));
    // CUDA returns from an upload of pageable memory once that is staged, so the next launch overlaps
    // the transfer. So do we, as long as nothing could overtake it.
    let is_upload = from.is_none() && is_device_memory(to);
    let may_return_early = is_upload && rules.returns_when_upload_is_staged;
    if waits && may_return_early && stream.device().is_gpu() && stream::all_follow_the_default()? {
        stream.synchronize()?;
        waits = false;
    }
    transfer.stages_source = !waits;
    let owner = match (is_device_memory(to), is_device_memory(from)) {
        (true, false) if rules.copies_in_owners_stream => allocation_at(transfer.to.address)?,
        (false, true) if rules.copies_in_owners_stream => allocation_at(transfer.from.address)?,
        _ => None,
    };
    let other = owner.map(|found| found.device).filter(|&device| device != stream.device().id());
    let other = other.map(|device| device.ordinal() as i32);
    in_step_with(other.as_slice(), &stream, || Ok(stream::submit(&stream, Command::Copy(transfer))?))?;
    if waits { Ok(stream.synchronize()?) } else { Ok(()) }
}

fn copy_linear(api: Api, to: Address, from: Address, bytes: usize, kind: u32, queue: Queue) -> Result {
    copy(api, Transfer::linear(to, from, bytes), Direction::decode(kind)?, queue)
}

/// The rows of a two-dimensional region.
fn rows(address: Address, row_pitch: usize, width: usize) -> Result<Strided> {
    require(width <= row_pitch, Code::InvalidPitchValue)?;
    Ok(Strided { address, row_pitch, slice_pitch: 0 })
}

fn copy_rows(
    api: Api,
    to: (Address, usize),
    from: (Address, usize),
    extent: Extent,
    kind: u32,
    queue: Queue,
) -> Result {
    let transfer = Transfer::strided(rows(to.0, to.1, extent[0])?, rows(from.0, from.1, extent[0])?, extent);
    copy(api, transfer, Direction::decode(kind)?, queue)
}

/// One end of a three-dimensional copy.
#[repr(C)]
struct Volume {
    array: Address,
    corner: Triple,
    memory: Pitched,
}

/// `cudaMemcpy3DParms` and `hipMemcpy3DParms`.
#[repr(C)]
struct VolumeCopy {
    from: Volume,
    to: Volume,
    extent: Triple,
    kind: u32,
}

/// A box in pitched memory.
fn box_in(memory: Pitched, [x, y, z]: Extent, [width, height, depth]: Extent) -> Result<Strided> {
    require(x.saturating_add(width) <= memory.pitch, Code::InvalidPitchValue)?;
    require(z == 0 && depth <= 1 || y.saturating_add(height) <= memory.height, Code::InvalidValue)?;
    let slice_pitch = memory.pitch.saturating_mul(memory.height);
    let offsets = [x, y.saturating_mul(memory.pitch), z.saturating_mul(slice_pitch)];
    let address =
        offsets.into_iter().try_fold(memory.address, usize::checked_add).ok_or(Code::InvalidValue)?;
    Ok(Strided { address, row_pitch: memory.pitch, slice_pitch })
}

fn copy_volume(api: Api, parameters: Option<&VolumeCopy>, queue: Queue) -> Result {
    let VolumeCopy { from, to, extent, kind } = parameters.ok_or(Code::InvalidValue)?;
    require(from.array == 0 && to.array == 0, Code::InvalidValue)?;
    let place = |end: &Volume| box_in(end.memory, end.corner.0, extent.0);
    copy(api, Transfer::strided(place(to)?, place(from)?, extent.0), Direction::decode(*kind)?, queue)
}

fn copy_between(api: Api, to: (Address, i32), from: (Address, i32), bytes: usize, queue: Queue) -> Result {
    context::slot(to.1).and(context::slot(from.1))?;
    let transfer = Transfer::linear(to.0, from.0, bytes);
    if !queue.blocking {
        return copy(api, transfer, Direction::INFERRED, queue);
    }
    in_step_with(&[to.1, from.1], &stream::resolve(queue.stream)?, || {
        copy(api, transfer, Direction::INFERRED, queue)
    })
}

/// What `submit` puts in `ours` follows the devices' earlier work, and precedes their later work.
fn in_step_with(devices: &[i32], ours: &Stream, submit: impl FnOnce() -> Result) -> Result {
    let default_stream = |&ordinal: &i32| Ok(context::slot(ordinal)?.device.default_stream()?);
    let others = devices.iter().map(default_stream).collect::<Result<Vec<_>>>()?;
    others.iter().try_for_each(|other| ours.wait_event(&other.record()?))?;
    submit()?;
    Ok(others.iter().try_for_each(|other| other.wait_event(&ours.record()?))?)
}

/// The address of a range in a variable. `on_device` is what the copy's kind says of that end.
fn in_symbol(symbol: Address, offset: usize, bytes: usize, on_device: Option<bool>) -> Result<Address> {
    require(on_device != Some(false), Code::InvalidMemcpyDirection)?;
    let variable = registry::variable(symbol, context::healthy_device()?)?;
    let address = variable.address.saturating_add(offset);
    require(variable.contains(address, bytes), Code::InvalidValue).and(Ok(address))
}

fn copy_to_symbol(
    api: Api,
    symbol: (Address, usize),
    from: Address,
    bytes: usize,
    kind: u32,
    queue: Queue,
) -> Result {
    let to = in_symbol(symbol.0, symbol.1, bytes, Direction::decode(kind)?.to_device)?;
    copy_linear(api, to, from, bytes, kind, queue)
}

fn copy_from_symbol(
    api: Api,
    to: Address,
    symbol: (Address, usize),
    bytes: usize,
    kind: u32,
    queue: Queue,
) -> Result {
    let from = in_symbol(symbol.0, symbol.1, bytes, Direction::decode(kind)?.from_device)?;
    copy_linear(api, to, from, bytes, kind, queue)
}

fn fill(fill: Fill, queue: Queue) -> Result {
    let stream = stream::resolve(queue.stream)?;
    if fill.extent.contains(&0) {
        return Ok(stream.device().status()?);
    }
    let waits = queue.blocking && !is_device_memory(kind_at(fill.to.address)?);
    stream::submit(&stream, Command::Fill(fill))?;
    if waits { Ok(stream.synchronize()?) } else { Ok(()) }
}

fn repeat(to: Address, pattern: &[u8], count: usize, queue: Queue) -> Result {
    fill(Fill::linear(to, count.checked_mul(pattern.len()).ok_or(Code::InvalidValue)?, pattern), queue)
}

fn fill_rows(to: Address, pitch: usize, byte: i32, extent: Extent, queue: Queue) -> Result {
    fill(Fill::strided(rows(to, pitch, extent[0]).or(Err(Code::InvalidValue))?, extent, &[byte as u8]), queue)
}

fn fill_volume(to: Pitched, byte: i32, Triple(extent): Triple, queue: Queue) -> Result {
    fill(Fill::strided(box_in(to, [0; 3], extent).or(Err(Code::InvalidValue))?, extent, &[byte as u8]), queue)
}

entry_points! {
    cudaMemcpy | hipMemcpy(to: Address, from: Address, bytes: usize, kind: u32) =>
        |api| copy_linear(api, to, from, bytes, kind, BLOCKING);
    cudaMemcpyAsync | hipMemcpyAsync(to: Address, from: Address, bytes: usize, kind: u32, stream: Handle) =>
        |api| copy_linear(api, to, from, bytes, kind, asynchronous(stream));
    hipMemcpyWithStream(to: Address, from: Address, bytes: usize, kind: u32, stream: Handle) =>
        |api| copy_linear(api, to, from, bytes, kind, Queue { stream, blocking: true });

    cudaMemcpy2D | hipMemcpy2D(
        to: Address, to_pitch: usize, from: Address, from_pitch: usize, width: usize, height: usize, kind: u32
    ) => |api| copy_rows(api, (to, to_pitch), (from, from_pitch), [width, height, 1], kind, BLOCKING);
    cudaMemcpy2DAsync | hipMemcpy2DAsync(
        to: Address, to_pitch: usize, from: Address, from_pitch: usize, width: usize, height: usize,
        kind: u32, stream: Handle
    ) => |api| {
        let queue = asynchronous(stream);
        copy_rows(api, (to, to_pitch), (from, from_pitch), [width, height, 1], kind, queue)
    };

    cudaMemcpy3D | hipMemcpy3D(parameters: Option<&VolumeCopy>) =>
        |api| copy_volume(api, parameters, BLOCKING);
    cudaMemcpy3DAsync | hipMemcpy3DAsync(parameters: Option<&VolumeCopy>, stream: Handle) =>
        |api| copy_volume(api, parameters, asynchronous(stream));

    cudaMemcpyPeer | hipMemcpyPeer(
        to: Address, to_device: i32, from: Address, from_device: i32, bytes: usize
    ) => |api| copy_between(api, (to, to_device), (from, from_device), bytes, BLOCKING);
    cudaMemcpyPeerAsync | hipMemcpyPeerAsync(
        to: Address, to_device: i32, from: Address, from_device: i32, bytes: usize, stream: Handle
    ) => |api| copy_between(api, (to, to_device), (from, from_device), bytes, asynchronous(stream));

    cudaMemcpyToSymbol | hipMemcpyToSymbol(
        symbol: Address, from: Address, bytes: usize, offset: usize, kind: u32
    ) => |api| copy_to_symbol(api, (symbol, offset), from, bytes, kind, BLOCKING);
    cudaMemcpyToSymbolAsync | hipMemcpyToSymbolAsync(
        symbol: Address, from: Address, bytes: usize, offset: usize, kind: u32, stream: Handle
    ) => |api| copy_to_symbol(api, (symbol, offset), from, bytes, kind, asynchronous(stream));
    cudaMemcpyFromSymbol | hipMemcpyFromSymbol(
        to: Address, symbol: Address, bytes: usize, offset: usize, kind: u32
    ) => |api| copy_from_symbol(api, to, (symbol, offset), bytes, kind, BLOCKING);
    cudaMemcpyFromSymbolAsync | hipMemcpyFromSymbolAsync(
        to: Address, symbol: Address, bytes: usize, offset: usize, kind: u32, stream: Handle
    ) => |api| copy_from_symbol(api, to, (symbol, offset), bytes, kind, asynchronous(stream));

    cudaMemset | hipMemset(to: Address, byte: i32, bytes: usize) =>
        |_| repeat(to, &[byte as u8], bytes, BLOCKING);
    cudaMemsetAsync | hipMemsetAsync(to: Address, byte: i32, bytes: usize, stream: Handle) =>
        |_| repeat(to, &[byte as u8], bytes, asynchronous(stream));
    cudaMemset2D | hipMemset2D(to: Address, pitch: usize, byte: i32, width: usize, height: usize) =>
        |_| fill_rows(to, pitch, byte, [width, height, 1], BLOCKING);
    cudaMemset2DAsync | hipMemset2DAsync(
        to: Address, pitch: usize, byte: i32, width: usize, height: usize, stream: Handle
    ) => |_| fill_rows(to, pitch, byte, [width, height, 1], asynchronous(stream));
    cudaMemset3D | hipMemset3D(to: Pitched, byte: i32, extent: Triple) =>
        |_| fill_volume(to, byte, extent, BLOCKING);
    cudaMemset3DAsync | hipMemset3DAsync(to: Pitched, byte: i32, extent: Triple, stream: Handle) =>
        |_| fill_volume(to, byte, extent, asynchronous(stream));
    hipMemsetD16(to: Address, value: u16, count: usize) =>
        |_| repeat(to, &value.to_ne_bytes(), count, BLOCKING);
    hipMemsetD32(to: Address, value: u32, count: usize) =>
        |_| repeat(to, &value.to_ne_bytes(), count, BLOCKING);
    hipMemsetD16Async(to: Address, value: u16, count: usize, stream: Handle) =>
        |_| repeat(to, &value.to_ne_bytes(), count, asynchronous(stream));
    hipMemsetD32Async(to: Address, value: u32, count: usize, stream: Handle) =>
        |_| repeat(to, &value.to_ne_bytes(), count, asynchronous(stream));
}
