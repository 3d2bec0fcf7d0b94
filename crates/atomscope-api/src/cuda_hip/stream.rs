//! Streams: the program's own, and the default ones.

use std::cell::Cell;
use std::collections::btree_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering};

use atomscope_runtime::{Address, Command, Device, Stream, StreamKind};

use super::context::{self, IN_CALLBACK};
use super::entry::{Out, require_flags};
use super::error::{Code, Result};
use super::handles::{self, Handle, Table};

/// The null stream, which is one of the next two.
pub const DEFAULT: Handle = 0;
const LEGACY: Handle = 1;
const PER_THREAD: Handle = 2;

pub const NON_BLOCKING: u32 = 1;

static STREAMS: Table<Created> = Table::new();
static DEFAULT_IS_PER_THREAD: AtomicBool = AtomicBool::new(false);

#[derive(Clone)]
struct Created {
    stream: Stream,
    flags: u32,
}

pub fn resolve(handle: Handle) -> Result<Stream> {
    match handle {
        DEFAULT if DEFAULT_IS_PER_THREAD.load(Ordering::Relaxed) => this_threads(),
        DEFAULT | LEGACY => Ok(context::current()?.device.default_stream()?),
        PER_THREAD => this_threads(),
        _ => Ok(STREAMS.get(handle)?.stream),
    }
}

/// Whether every stream that there is waits for the default one.
pub fn all_follow_the_default() -> Result<bool> {
    Ok(context::Context::get()?.slots.len() == 1
        && !DEFAULT_IS_PER_THREAD.load(Ordering::Relaxed)
        && STREAMS.values().iter().all(|created| created.flags != NON_BLOCKING))
}

fn this_threads() -> Result<Stream> {
    thread_local!(static THREAD: Cell<Handle> = Cell::new(handles::fresh()));
    let slot = context::current()?;
    Ok(match slot.state().thread_streams.entry(THREAD.get()) {
        Entry::Occupied(entry) => entry.get().clone(),
        Entry::Vacant(entry) => entry.insert(slot.device.create_stream(StreamKind::Blocking)?).clone(),
    })
}

pub fn submit(stream: &Stream, command: Command) -> Result {
    context::wait_at_exit();
    // SAFETY: every command here comes from a C caller, which the API's rules make vouch for its memory
    // and its kernel until it completes.
    unsafe { stream.submit(command) }.map_err(Into::into)
}

/// Drops the streams of a device that has been reset.
pub fn forget(device: &Device) {
    STREAMS.retain(|created| created.stream.device() != device);
}

pub fn create(flags: u32) -> Result<Handle> {
    require_flags(flags, NON_BLOCKING)?;
    let kind = if flags == NON_BLOCKING { StreamKind::NonBlocking } else { StreamKind::Blocking };
    Ok(STREAMS.insert(Created { stream: context::healthy_device()?.create_stream(kind)?, flags }))
}

pub fn destroy(handle: Handle) -> Result {
    STREAMS.remove(handle)
}

fn flags_of(handle: Handle) -> Result<u32> {
    if handle <= PER_THREAD { Ok(0) } else { Ok(STREAMS.get(handle)?.flags) }
}

pub fn call_back(stream: Handle, callback: impl FnOnce(Code) + Send + 'static) -> Result {
    let run = move |status| {
        IN_CALLBACK.set(true);
        callback(Code::of(status));
        IN_CALLBACK.set(false);
    };
    submit(&resolve(stream)?, Command::Host(Box::new(run)))
}

type Callback = extern "C" fn(Handle, Code, Address);
type HostFunction = extern "C" fn(Address);

entry_points! {
    __atomscope_default_to_per_thread_streams() => |_| {
        DEFAULT_IS_PER_THREAD.store(true, Ordering::Relaxed);
        Ok(())
    };
    cudaStreamCreate | hipStreamCreate(out: Out<Handle>) => |_| out.fill(|| create(0));
    // There is one priority, and the API's rule is to clamp any other to it.
    cudaStreamCreateWithFlags | hipStreamCreateWithFlags
    | cudaStreamCreateWithPriority | hipStreamCreateWithPriority(
        out: Out<Handle>, flags: u32
    ) => |_| out.fill(|| create(flags));
    cudaDeviceGetStreamPriorityRange | hipDeviceGetStreamPriorityRange(
        least: Out<i32>, greatest: Out<i32>
    ) => |_| {
        least.offer(0);
        greatest.offer(0);
        Ok(())
    };
    cudaStreamGetPriority | hipStreamGetPriority(stream: Handle, out: Out<i32>) =>
        |_| flags_of(stream).and_then(|_| out.set(0));
    cudaStreamGetFlags | hipStreamGetFlags(stream: Handle, out: Out<u32>) => |_| out.set(flags_of(stream)?);
    cudaStreamDestroy | hipStreamDestroy(stream: Handle) => |_| destroy(stream);
    cudaStreamSynchronize | hipStreamSynchronize(stream: Handle) => |_| Ok(resolve(stream)?.synchronize()?);
    cudaStreamQuery | hipStreamQuery(stream: Handle) => |_| Ok(resolve(stream)?.query()?);

    cudaStreamAddCallback | hipStreamAddCallback(
        stream: Handle, callback: Option<Callback>, data: Address, flags: u32
    ) => |api| {
        require_flags(flags, 0)?;
        let callback = callback.ok_or(Code::InvalidValue)?;
        call_back(stream, move |status| callback(stream, status.as_in(api), data))
    };
    cudaLaunchHostFunc | hipLaunchHostFunc(
        stream: Handle, function: Option<HostFunction>, data: Address
    ) => |_| {
        let function = function.ok_or(Code::InvalidValue)?;
        call_back(stream, move |status| if status == Code::Success { function(data) })
    };
}
