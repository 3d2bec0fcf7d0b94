//! The driver's streams.

use std::any::Any;
use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{self, CUmemorytype, CUstream_flags};

use super::context::{Context, Handle, translate};
use super::event::{GpuEvent, Stamp};
use super::pool;
use super::program::Ptx;
use super::spill::Spill;
use crate::ascend::LARGEST_GRID_CELL_BYTES;
use crate::driver::Queue;
use crate::sync::lock;
use crate::{Address, Allocation, Command, Error, Event, Extent, Fill, Launch, Result, StreamKind, Strided};

type Callback = Box<dyn FnOnce(Result<()>) + Send>;

pub struct GpuQueue {
    context: Arc<Context>,
    /// Null for the legacy default stream.
    stream: Handle<sys::CUstream>,
    /// Its cooperative launches run one after another, so they share a cell.
    grid_cell: Mutex<Option<u64>>,
    spill: Spill,
}

impl GpuQueue {
    pub fn new(context: &Arc<Context>, kind: Option<StreamKind>) -> Result<Self> {
        let create = |flags: CUstream_flags| {
            // SAFETY: the output is valid.
            context.get(|stream| unsafe { sys::cuStreamCreate(stream, flags as u32) })
        };
        let stream = match kind {
            None => std::ptr::null_mut(),
            Some(StreamKind::Blocking) => create(CUstream_flags::CU_STREAM_DEFAULT)?,
            Some(StreamKind::NonBlocking | StreamKind::Unordered) => {
                create(CUstream_flags::CU_STREAM_NON_BLOCKING)?
            }
        };
        Ok(Self {
            context: context.clone(),
            stream: Handle(stream),
            grid_cell: Mutex::new(None),
            spill: Spill::default(),
        })
    }

    fn launch(&self, launch: &Launch) -> Result<()> {
        let program = (launch.kernel.program() as &dyn Any).downcast_ref::<Ptx>();
        let program = program.ok_or_else(|| Error::InvalidValue("not a GPU kernel".into()))?;
        if !launch.cooperative {
            return program.launch(launch, self.stream.0, 0);
        }
        // The lock keeps another thread's launch from coming between the clearing and this one.
        let mut slot = lock(&self.grid_cell);
        let cell = slot.map_or_else(|| self.allocate_grid_cell(), Ok)?;
        *slot = Some(cell);
        self.fill(&Fill::linear(cell as Address, launch.grid_cell_bytes(), &[0]))?;
        program.launch(launch, self.stream.0, cell)
    }

    /// It comes from the pool if there is one, so that freeing it does not make the stream's destruction wait.
    fn allocate_grid_cell(&self) -> Result<u64> {
        match pool::allocate(&self.context, self.stream.0, LARGEST_GRID_CELL_BYTES)? {
            Some(cell) => Ok(cell as u64),
            // SAFETY: the output is valid.
            None => self.context.get(|cell| unsafe { sys::cuMemAlloc_v2(cell, LARGEST_GRID_CELL_BYTES) }),
        }
    }

    /// The driver has read plain host memory by the time that this returns.
    fn copy_row(&self, to: Address, from: Address, bytes: usize) -> Result<()> {
        // SAFETY: the submitter vouches for both sides.
        self.context.call(|| unsafe { sys::cuMemcpyAsync(to as u64, from as u64, bytes, self.stream.0) })
    }

    fn copy(&self, to: Strided, from: Strided, [width, rows, slices]: Extent) -> Result<()> {
        let starts = [width, 1, slices];
        for (to_slice, from_slice) in to.rows(starts).zip(from.rows(starts)) {
            if rows == 1 || (to.row_pitch == width && from.row_pitch == width) {
                self.copy_row(to_slice, from_slice, width * rows)?;
                continue;
            }
            let plane = sys::CUDA_MEMCPY2D {
                srcXInBytes: 0,
                srcY: 0,
                srcMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
                srcHost: std::ptr::null(),
                srcDevice: from_slice as u64,
                srcArray: std::ptr::null_mut(),
                srcPitch: from.row_pitch,
                dstXInBytes: 0,
                dstY: 0,
                dstMemoryType: CUmemorytype::CU_MEMORYTYPE_UNIFIED,
                dstHost: std::ptr::null_mut(),
                dstDevice: to_slice as u64,
                dstArray: std::ptr::null_mut(),
                dstPitch: to.row_pitch,
                WidthInBytes: width,
                Height: rows,
            };
            // SAFETY: the submitter vouches for both sides.
            match self.context.call(|| unsafe { sys::cuMemcpy2DAsync_v2(&plane, self.stream.0) }) {
                // The driver may refuse pitches that it did not choose.
                Err(Error::InvalidValue(_)) => (0..rows).try_for_each(|row| {
                    self.copy_row(to_slice + row * to.row_pitch, from_slice + row * from.row_pitch, width)
                })?,
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn fill(&self, Fill { to, extent, pattern }: &Fill) -> Result<()> {
        let ([width, rows, slices], stream) = (*extent, self.stream.0);
        if pattern.iter().all(|byte| *byte == pattern[0]) {
            return to.rows([width, 1, slices]).try_for_each(|slice| {
                // SAFETY: the box lies in an allocation.
                self.context.call(|| unsafe {
                    match rows {
                        1 => sys::cuMemsetD8Async(slice as u64, pattern[0], width, stream),
                        _ => sys::cuMemsetD2D8Async(
                            slice as u64,
                            to.row_pitch,
                            pattern[0],
                            width,
                            rows,
                            stream,
                        ),
                    }
                })
            });
        }
        match <[u8; 4]>::try_from(&pattern[..]).map(u32::from_ne_bytes) {
            Ok(word) if to.address.is_multiple_of(4) => {
                // SAFETY: the row lies in an allocation, and is aligned.
                let set = || unsafe { sys::cuMemsetD32Async(to.address as u64, word, width / 4, stream) };
                self.context.call(set)?;
            }
            _ => {
                self.copy_row(to.address, pattern.as_ptr() as Address, pattern.len())?;
                let mut done = pattern.len();
                while done < width {
                    let step = done.min(width - done);
                    self.copy_row(to.address + done, to.address, step)?;
                    done += step;
                }
            }
        }
        to.rows(*extent).skip(1).try_for_each(|row| self.copy_row(row, to.address, width))
    }

    /// Unlike a host function, a stream callback is also called after a fault.
    fn call_back(&self, callback: Callback) -> Result<()> {
        unsafe extern "C" fn run(_: sys::CUstream, status: sys::CUresult, callback: *mut c_void) {
            // SAFETY: this is the box leaked below, and the driver calls us once.
            let callback = unsafe { Box::from_raw(callback.cast::<Callback>()) };
            callback(translate(status));
        }
        let callback = Box::into_raw(Box::new(callback));
        // SAFETY: `run` takes the box over, unless the driver refuses it.
        unsafe {
            let added =
                self.context.call(|| sys::cuStreamAddCallback(self.stream.0, Some(run), callback.cast(), 0));
            added.inspect_err(|_| drop(Box::from_raw(callback)))
        }
    }
}

impl Queue for GpuQueue {
    fn submit(&self, command: Command) -> Result<()> {
        match command {
            Command::Launch(launch) => {
                self.spill.provide(&self.context, self.stream.0, launch, |launch| self.launch(launch))
            }
            Command::Copy(copy) if !copy.extent.contains(&0) => self.copy(copy.to, copy.from, copy.extent),
            Command::Fill(fill) if !fill.extent.contains(&0) => self.fill(&fill),
            Command::Host(callback) => self.call_back(callback),
            Command::Copy(_) | Command::Fill(_) | Command::RangeEvent(_) | Command::Marker => Ok(()),
        }
    }

    fn submit_after(&self, command: Command, after: &[Event]) -> Result<Event> {
        after.iter().try_for_each(|event| self.wait_event(event))?;
        let start = Some(Stamp::record(&self.context, self.stream.0)?);
        self.submit(command)?;
        Ok(Event(Arc::new(GpuEvent { start, end: Stamp::record(&self.context, self.stream.0)? })))
    }

    fn submit_untimed_after(&self, command: Command, after: &[Event]) -> Result<Event> {
        after.iter().try_for_each(|event| self.wait_event(event))?;
        self.submit(command)?;
        Ok(Event(Arc::new(GpuEvent {
            start: None,
            end: Stamp::record_untimed(&self.context, self.stream.0)?,
        })))
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Address>> {
        pool::allocate(&self.context, self.stream.0, bytes)
    }

    fn release(&self, allocation: &Allocation) -> Result<()> {
        // SAFETY: the allocation has just left the table, and whoever frees it vouches for its uses.
        unsafe { pool::free(&self.context, self.stream.0, allocation.address as u64) }
    }

    fn record(&self) -> Result<Event> {
        Ok(Event(Arc::new(GpuEvent { start: None, end: Stamp::record(&self.context, self.stream.0)? })))
    }

    fn wait_event(&self, event: &Event) -> Result<()> {
        if let Some(own) = (&*event.0 as &dyn Any).downcast_ref::<GpuEvent>() {
            // SAFETY: the stream and the event are live; the event may be another context's.
            return self
                .context
                .call(|| unsafe { sys::cuStreamWaitEvent(self.stream.0, own.end.handle.0, 0) });
        }
        if event.query_unobserved() != Err(Error::NotReady) {
            return Ok(());
        }
        let event = event.clone();
        self.call_back(Box::new(move |_| _ = event.wait_unobserved()))
    }

    fn query(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.context.call(|| unsafe { sys::cuStreamQuery(self.stream.0) })
    }

    fn synchronize(&self) -> Result<()> {
        // SAFETY: the stream is live.
        self.context.call(|| unsafe { sys::cuStreamSynchronize(self.stream.0) })
    }
}

impl Drop for GpuQueue {
    fn drop(&mut self) {
        _ = self.spill.release(&self.context, self.stream.0);
        // SAFETY: only this stream's launches use the cell, and the driver keeps a destroyed
        // stream until its work is done. Nothing can be done about a failure here.
        unsafe {
            if let Some(cell) = *lock(&self.grid_cell) {
                _ = pool::free(&self.context, self.stream.0, cell);
            }
            if !self.stream.0.is_null() {
                _ = self.context.call(|| sys::cuStreamDestroy_v2(self.stream.0));
            }
        }
    }
}
