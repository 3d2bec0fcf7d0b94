//! Copies and fills of rows and volumes, and copies between contexts.

use atomscope_runtime::{Address, Extent, Fill, Strided, Transfer};

use super::contexts::ordinal_of;
use crate::common::handles::Handle;
use crate::cuda_hip::Api;
use crate::cuda_hip::copy::{self, BLOCKING, Direction, PEER, Queue, asynchronous};
use crate::cuda_hip::entry::require;
use crate::cuda_hip::error::{Code, Error, Result};
use crate::cuda_hip::memory::Pitched;

/// Numbers in `CUmemorytype`.
const HOST: u32 = 1;
const DEVICE: u32 = 2;
const ARRAY: u32 = 3;
const UNIFIED: u32 = 4;

/// Where one end of a copy lies. Its type says which field counts.
#[repr(C)]
struct Place {
    memory_type: u32,
    on_host: Address,
    on_device: Address,
    array: Address,
}

#[repr(C)]
struct Rows {
    corner: [usize; 2],
    place: Place,
    pitch: usize,
}

/// `CUDA_MEMCPY2D`
#[repr(C)]
struct RowCopy {
    from: Rows,
    to: Rows,
    extent: [usize; 2],
}

#[repr(C)]
struct Volume {
    corner: Extent,
    mipmap_level: usize,
    place: Place,
    /// Only a copy between peers has one.
    context: Handle,
    pitch: usize,
    height: usize,
}

/// `CUDA_MEMCPY3D` and `CUDA_MEMCPY3D_PEER`.
#[repr(C)]
struct VolumeCopy {
    from: Volume,
    to: Volume,
    extent: Extent,
}

/// One end of a copy, and whether the program says that it is on a device.
type End = (Strided, Option<bool>);

impl Place {
    fn end(&self, corner: Extent, pitch: usize, height: usize, extent: Extent) -> Result<End> {
        let (address, is_on_device) = match self.memory_type {
            HOST => (self.on_host, Some(false)),
            DEVICE => (self.on_device, Some(true)),
            UNIFIED => (self.on_device, None),
            ARRAY => return Err(Error::Refused("a copy to or from a CUDA array is not supported".into())),
            _ => return Err(Code::InvalidValue.into()),
        };
        // Rows with no pitch lie end to end, and so do slices with no height.
        let or_packed = |given, axis: usize| if given == 0 { extent[axis] } else { given };
        let memory =
            Pitched { address, pitch: or_packed(pitch, 0), width: extent[0], height: or_packed(height, 1) };
        Ok((copy::box_in(memory, corner, extent)?, is_on_device))
    }
}

fn submit(api: Api, (to, to_device): End, (from, from_device): End, extent: Extent, queue: Queue) -> Result {
    copy::copy(api, Transfer::strided(to, from, extent), Direction { to_device, from_device }, queue)
}

fn copy_rows(api: Api, given: Option<&RowCopy>, queue: Queue) -> Result {
    let RowCopy { from, to, extent: [width, height] } = given.ok_or(Code::InvalidValue)?;
    let extent = [*width, *height, 1];
    let end = |Rows { corner: [x, y], place, pitch }: &Rows| place.end([*x, *y, 0], *pitch, 0, extent);
    submit(api, end(to)?, end(from)?, extent, queue)
}

fn copy_volume(api: Api, given: Option<&VolumeCopy>, queue: Queue) -> Result {
    let VolumeCopy { from, to, extent } = given.ok_or(Code::InvalidValue)?;
    let end = |volume: &Volume| {
        require(volume.mipmap_level == 0, Code::InvalidValue)?;
        volume.place.end(volume.corner, volume.pitch, volume.height, *extent)
    };
    submit(api, end(to)?, end(from)?, *extent, queue)
}

fn copy_between(
    api: Api,
    to: (Address, Handle),
    from: (Address, Handle),
    bytes: usize,
    queue: Queue,
) -> Result {
    copy::copy_between(api, (to.0, ordinal_of(to.1)?), (from.0, ordinal_of(from.1)?), bytes, queue)
}

/// The width counts elements.
fn fill_rows(
    api: Api,
    to: Address,
    pitch: usize,
    value: &[u8],
    [width, height]: [usize; 2],
    queue: Queue,
) -> Result {
    let width = width.checked_mul(value.len()).ok_or(Code::InvalidValue)?;
    let row_pitch = if height > 1 { pitch } else { width };
    let is_aligned = to.is_multiple_of(value.len()) && row_pitch.is_multiple_of(value.len());
    require(is_aligned && width <= row_pitch, Code::InvalidValue)?;
    let rows = Strided { address: to, row_pitch, slice_pitch: 0 };
    copy::fill(api, Fill::strided(rows, [width, height, 1], value), queue)
}

macro_rules! row_fills {
    ($($blocking:ident $asynchronous:ident $type:ty;)*) => {
        entry_points! {$(
            $blocking(to: Address, pitch: usize, value: $type, width: usize, height: usize) =>
                |api| fill_rows(api, to, pitch, &value.to_ne_bytes(), [width, height], BLOCKING);
            $asynchronous(to: Address, pitch: usize, value: $type, width: usize, height: usize, stream: Handle) =>
                |api| fill_rows(api, to, pitch, &value.to_ne_bytes(), [width, height], asynchronous(stream));
        )*}
    };
}

row_fills! {
    cuMemsetD2D8 cuMemsetD2D8Async u8;
    cuMemsetD2D16 cuMemsetD2D16Async u16;
    cuMemsetD2D32 cuMemsetD2D32Async u32;
}

entry_points! {
    cuMemcpy2D(given: Option<&RowCopy>) => |api| copy_rows(api, given, BLOCKING);
    cuMemcpy2DAsync(given: Option<&RowCopy>, stream: Handle) => |api| copy_rows(api, given, asynchronous(stream));
    cuMemcpy3D(given: Option<&VolumeCopy>) => |api| copy_volume(api, given, BLOCKING);
    cuMemcpy3DPeer(given: Option<&VolumeCopy>) => |api| copy_volume(api, given, PEER);
    cuMemcpy3DAsync | cuMemcpy3DPeerAsync(given: Option<&VolumeCopy>, stream: Handle) =>
        |api| copy_volume(api, given, asynchronous(stream));
    cuMemcpyPeer(to: Address, to_context: Handle, from: Address, from_context: Handle, bytes: usize) =>
        |api| copy_between(api, (to, to_context), (from, from_context), bytes, PEER);
    cuMemcpyPeerAsync(
        to: Address, to_context: Handle, from: Address, from_context: Handle, bytes: usize, stream: Handle
    ) => |api| copy_between(api, (to, to_context), (from, from_context), bytes, asynchronous(stream));
}
