//! Copies and fills. [`super::waits`] decides how each is ordered.

use atomscope_runtime::{Address, Command, Extent, Fill, Stream, Strided, Transfer};

use super::Api;
use super::entry::require;
use super::error::{Code, Result};
use super::graph::capture;
use super::graph::operation::Operation;
use super::memory::{Pitched, Triple};
use super::waits::{End, Form, Neighbours, Route, Wait, fill_waits};
use crate::common::handles::Handle;
use crate::common::memory::allocation_at;
use crate::common::{context, registry, stream};

/// Where a command goes, and how the program asked for it.
#[derive(Clone, Copy)]
pub struct Queue {
    stream: Handle,
    form: Form,
}

pub const BLOCKING: Queue = Queue { stream: stream::DEFAULT, form: Form::Blocking };
pub const PEER: Queue = Queue { stream: stream::DEFAULT, form: Form::Peer };

pub fn asynchronous(stream: Handle) -> Queue {
    Queue { stream, form: Form::Async }
}

/// Which ends a `MemcpyKind` says are on a device; `None` leaves it to the address.
#[derive(Clone, Copy)]
pub struct Direction {
    pub to_device: Option<bool>,
    pub from_device: Option<bool>,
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

    fn encode(self) -> u32 {
        self.to_device.zip(self.from_device).map_or(4, |(to, from)| u32::from(to) + 2 * u32::from(from))
    }
}

/// Where a copy's destination and its source lie.
fn ends(api: Api, transfer: &Transfer, direction: Direction) -> Result<(End, End)> {
    let end = |place: Strided, on_device: Option<bool>| -> Result<End> {
        let found = allocation_at(place.address)?;
        let is_misdirected = on_device == Some(true) && found.is_none();
        require(!(api.rules().checks_copy_direction && is_misdirected), Code::InvalidValue)?;
        Ok(End::of(found, on_device == Some(false)))
    };
    Ok((end(transfer.to, direction.to_device)?, end(transfer.from, direction.from_device)?))
}

pub fn copy(api: Api, transfer: Transfer, direction: Direction, queue: Queue) -> Result {
    if transfer.extent.contains(&0) {
        return Ok(stream::find(queue.stream)?.device().status()?);
    }
    let (to, from) = ends(api, &transfer, direction)?;
    let node = |_| Operation::copy(api, transfer, VolumeCopy::describing(&transfer, direction.encode()));
    if queue.form == Form::Async && capture::add(queue.stream, node)? {
        return Ok(());
    }
    let stream = stream::resolve(queue.stream)?;
    let route = Route { from, to, form: queue.form, device: stream.device().id().ordinal() };
    let (wait, Neighbours { before, after }) = (route.wait(api.rules()), route.neighbours(api.rules()));

    for other in other_default_streams(&before, &stream)? {
        stream.wait_event(&other.record()?)?;
    }
    submit_copy(&stream, transfer, route, wait)?;
    for other in other_default_streams(&after, &stream)? {
        other.wait_event(&stream.record()?)?;
    }
    if wait == Wait::Copy { Ok(stream.synchronize()?) } else { Ok(()) }
}

/// The default streams of these devices, but for `ours`.
fn other_default_streams(devices: &[usize], ours: &Stream) -> Result<Vec<Stream>> {
    let default_stream = |&ordinal: &usize| Ok(context::slot(ordinal as i32)?.device.default_stream()?);
    let mut streams = devices.iter().map(default_stream).collect::<Result<Vec<_>>>()?;
    streams.retain(|stream| stream != ours);
    Ok(streams)
}

/// Unless the caller goes on to wait for the copy, a pageable source has been read when this returns.
fn submit_copy(stream: &Stream, mut transfer: Transfer, route: Route, wait: Wait) -> Result {
    let is_gpu = stream.device().is_gpu();
    match wait {
        Wait::EarlierWork => {
            stream.synchronize()?;
            if !is_gpu {
                // On the CPU, staging the source would take as long as the copy itself.
                return Ok(stream::complete_unobserved(stream, Command::Copy(transfer))?);
            }
        }
        Wait::Nothing if is_gpu && (route.from, route.to) == (End::Pinned, End::Pinned) => {
            context::wait_at_exit();
            // SAFETY: both ends are the host's, and the API's rules make the program vouch for them.
            return Ok(unsafe { stream.submit_copy_by_host(transfer) }?);
        }
        Wait::Nothing | Wait::Copy => {}
    }
    transfer.stages_source = wait != Wait::Copy;
    Ok(stream::submit(stream, Command::Copy(transfer))?)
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
#[derive(Clone, Copy)]
#[repr(C)]
struct Volume {
    array: Address,
    corner: Triple,
    memory: Pitched,
}

/// `cudaMemcpy3DParms` and `hipMemcpy3DParms`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct VolumeCopy {
    from: Volume,
    to: Volume,
    extent: Triple,
    kind: u32,
}

/// A box in pitched memory.
pub fn box_in(memory: Pitched, [x, y, z]: Extent, [width, height, depth]: Extent) -> Result<Strided> {
    require(x.saturating_add(width) <= memory.pitch, Code::InvalidPitchValue)?;
    require(z == 0 && depth <= 1 || y.saturating_add(height) <= memory.height, Code::InvalidValue)?;
    let slice_pitch = memory.pitch.saturating_mul(memory.height);
    let offsets = [x, y.saturating_mul(memory.pitch), z.saturating_mul(slice_pitch)];
    let address =
        offsets.into_iter().try_fold(memory.address, usize::checked_add).ok_or(Code::InvalidValue)?;
    Ok(Strided { address, row_pitch: memory.pitch, slice_pitch })
}

impl VolumeCopy {
    fn describing(transfer: &Transfer, kind: u32) -> Self {
        let [width, rows, _] = transfer.extent;
        let volume = |Strided { address, row_pitch, slice_pitch }| {
            let pitch = row_pitch.max(width);
            let memory = Pitched { address, pitch, width, height: rows.max(slice_pitch / pitch.max(1)) };
            Volume { array: 0, corner: Triple([0; 3]), memory }
        };
        Self { from: volume(transfer.from), to: volume(transfer.to), extent: Triple(transfer.extent), kind }
    }

    pub fn linear(to: Address, from: Address, bytes: usize, kind: u32) -> Self {
        Self::describing(&Transfer::linear(to, from, bytes), kind)
    }

    /// The symbol comes with an offset in it, as for the next.
    pub fn to_symbol(symbol: (Address, usize), from: Address, bytes: usize, kind: u32) -> Result<Self> {
        Ok(Self::linear(
            in_symbol(symbol.0, symbol.1, bytes, Direction::decode(kind)?.to_device)?,
            from,
            bytes,
            kind,
        ))
    }

    pub fn from_symbol(to: Address, symbol: (Address, usize), bytes: usize, kind: u32) -> Result<Self> {
        Ok(Self::linear(
            to,
            in_symbol(symbol.0, symbol.1, bytes, Direction::decode(kind)?.from_device)?,
            bytes,
            kind,
        ))
    }

    fn transfer(&self) -> Result<Transfer> {
        let Self { from, to, extent, .. } = self;
        require(from.array == 0 && to.array == 0, Code::InvalidValue)?;
        let place = |end: &Volume| box_in(end.memory, end.corner.0, extent.0);
        Ok(Transfer::strided(place(to)?, place(from)?, extent.0))
    }

    /// For a graph's node, which must copy something.
    pub fn checked_transfer(&self, api: Api) -> Result<Transfer> {
        let transfer = self.transfer()?;
        require(!transfer.extent.contains(&0), Code::InvalidValue)?;
        ends(api, &transfer, Direction::decode(self.kind)?).and(Ok(transfer))
    }
}

fn copy_volume(api: Api, parameters: Option<&VolumeCopy>, queue: Queue) -> Result {
    let parameters = parameters.ok_or(Code::InvalidValue)?;
    copy(api, parameters.transfer()?, Direction::decode(parameters.kind)?, queue)
}

pub fn copy_between(
    api: Api,
    to: (Address, i32),
    from: (Address, i32),
    bytes: usize,
    queue: Queue,
) -> Result {
    context::slot(to.1).and(context::slot(from.1))?;
    copy(api, Transfer::linear(to.0, from.0, bytes), Direction::INFERRED, queue)
}

/// The address of a range in a variable. `on_device` is what the copy's kind says of that end.
fn in_symbol(symbol: Address, offset: usize, bytes: usize, on_device: Option<bool>) -> Result<Address> {
    require(on_device != Some(false), Code::InvalidMemcpyDirection)?;
    let variable = registry::variable(symbol, context::healthy_device()?)?;
    let address = variable.address.saturating_add(offset);
    require(variable.contains(address, bytes), Code::InvalidValue).and(Ok(address))
}

pub fn fill(api: Api, fill: Fill, queue: Queue) -> Result {
    if fill.extent.contains(&0) {
        return Ok(stream::find(queue.stream)?.device().status()?);
    } else if queue.form == Form::Async && capture::add(queue.stream, |_| Operation::fill(fill.clone()))? {
        return Ok(());
    }
    let stream = stream::resolve(queue.stream)?;
    let found = allocation_at(fill.to.address)?.ok_or(Code::InvalidValue)?;
    let waits = fill_waits(api.rules(), queue.form, fill.to.address, &found);
    stream::submit(&stream, Command::Fill(fill))?;
    if waits { Ok(stream.synchronize()?) } else { Ok(()) }
}

fn repeat(api: Api, to: Address, pattern: &[u8], count: usize, queue: Queue) -> Result {
    fill(api, Fill::linear(to, count.checked_mul(pattern.len()).ok_or(Code::InvalidValue)?, pattern), queue)
}

fn fill_rows(api: Api, to: Address, pitch: usize, byte: i32, extent: Extent, queue: Queue) -> Result {
    fill(
        api,
        Fill::strided(rows(to, pitch, extent[0]).or(Err(Code::InvalidValue))?, extent, &[byte as u8]),
        queue,
    )
}

fn fill_volume(api: Api, to: Pitched, byte: i32, Triple(extent): Triple, queue: Queue) -> Result {
    fill(
        api,
        Fill::strided(box_in(to, [0; 3], extent).or(Err(Code::InvalidValue))?, extent, &[byte as u8]),
        queue,
    )
}

entry_points! {
    cudaMemcpy | hipMemcpy(to: Address, from: Address, bytes: usize, kind: u32) =>
        |api| copy_linear(api, to, from, bytes, kind, BLOCKING);
    cudaMemcpyAsync | hipMemcpyAsync(to: Address, from: Address, bytes: usize, kind: u32, stream: Handle) =>
        |api| copy_linear(api, to, from, bytes, kind, asynchronous(stream));
    hipMemcpyWithStream(to: Address, from: Address, bytes: usize, kind: u32, stream: Handle) =>
        |api| copy_linear(api, to, from, bytes, kind, Queue { stream, form: Form::Awaited });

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
    ) => |api| copy_between(api, (to, to_device), (from, from_device), bytes, PEER);
    cudaMemcpyPeerAsync | hipMemcpyPeerAsync(
        to: Address, to_device: i32, from: Address, from_device: i32, bytes: usize, stream: Handle
    ) => |api| copy_between(api, (to, to_device), (from, from_device), bytes, asynchronous(stream));

    cudaMemcpyToSymbol | hipMemcpyToSymbol(
        symbol: Address, from: Address, bytes: usize, offset: usize, kind: u32
    ) =>
        |api| copy_volume(api, Some(&VolumeCopy::to_symbol((symbol, offset), from, bytes, kind)?), BLOCKING);
    cudaMemcpyToSymbolAsync | hipMemcpyToSymbolAsync(
        symbol: Address, from: Address, bytes: usize, offset: usize, kind: u32, stream: Handle
    ) =>
        |api| copy_volume(api, Some(&VolumeCopy::to_symbol((symbol, offset), from, bytes, kind)?), asynchronous(stream));
    cudaMemcpyFromSymbol | hipMemcpyFromSymbol(
        to: Address, symbol: Address, bytes: usize, offset: usize, kind: u32
    ) =>
        |api| copy_volume(api, Some(&VolumeCopy::from_symbol(to, (symbol, offset), bytes, kind)?), BLOCKING);
    cudaMemcpyFromSymbolAsync | hipMemcpyFromSymbolAsync(
        to: Address, symbol: Address, bytes: usize, offset: usize, kind: u32, stream: Handle
    ) =>
        |api| copy_volume(api, Some(&VolumeCopy::from_symbol(to, (symbol, offset), bytes, kind)?), asynchronous(stream));

    cudaMemset | hipMemset(to: Address, byte: i32, bytes: usize) =>
        |api| repeat(api, to, &[byte as u8], bytes, BLOCKING);
    cudaMemsetAsync | hipMemsetAsync(to: Address, byte: i32, bytes: usize, stream: Handle) =>
        |api| repeat(api, to, &[byte as u8], bytes, asynchronous(stream));
    cudaMemset2D | hipMemset2D(to: Address, pitch: usize, byte: i32, width: usize, height: usize) =>
        |api| fill_rows(api, to, pitch, byte, [width, height, 1], BLOCKING);
    cudaMemset2DAsync | hipMemset2DAsync(
        to: Address, pitch: usize, byte: i32, width: usize, height: usize, stream: Handle
    ) => |api| fill_rows(api, to, pitch, byte, [width, height, 1], asynchronous(stream));
    cudaMemset3D | hipMemset3D(to: Pitched, byte: i32, extent: Triple) =>
        |api| fill_volume(api, to, byte, extent, BLOCKING);
    cudaMemset3DAsync | hipMemset3DAsync(to: Pitched, byte: i32, extent: Triple, stream: Handle) =>
        |api| fill_volume(api, to, byte, extent, asynchronous(stream));
    hipMemsetD16(to: Address, value: u16, count: usize) =>
        |api| repeat(api, to, &value.to_ne_bytes(), count, BLOCKING);
    hipMemsetD32(to: Address, value: u32, count: usize) =>
        |api| repeat(api, to, &value.to_ne_bytes(), count, BLOCKING);
    hipMemsetD16Async(to: Address, value: u16, count: usize, stream: Handle) =>
        |api| repeat(api, to, &value.to_ne_bytes(), count, asynchronous(stream));
    hipMemsetD32Async(to: Address, value: u32, count: usize, stream: Handle) =>
        |api| repeat(api, to, &value.to_ne_bytes(), count, asynchronous(stream));
}
