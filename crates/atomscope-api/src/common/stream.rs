//! Streams: the program's own, and the default ones.

use std::cell::Cell;
use std::collections::btree_map::Entry;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use atomscope_runtime::{Command, Device, Stream, StreamKind, host_code};

use super::Result;
use super::context::{self, IN_CALLBACK};
use super::handles::{self, Handle, Table};

/// The null stream, which is one of the next two.
pub const DEFAULT: Handle = 0;
/// The default stream that all threads share, which every blocking stream follows.
const LEGACY: Handle = 1;
/// The calling thread's own default stream.
const PER_THREAD: Handle = 2;

static STREAMS: Table<Created> = Table::new();
static DEFAULT_IS_PER_THREAD: AtomicBool = AtomicBool::new(false);
static USE_CHECK: OnceLock<fn(&Stream) -> Result> = OnceLock::new();

#[derive(Clone)]
struct Created {
    stream: Stream,
    kind: StreamKind,
}

/// Makes the null stream mean each thread's own from now on.
pub fn default_to_per_thread() {
    DEFAULT_IS_PER_THREAD.store(true, Ordering::Relaxed);
}

thread_local!(static DEFAULT_OF_CALL: Cell<Option<bool>> = const { Cell::new(None) });

/// Runs a call for which the null stream is the thread's own or the legacy one, whatever it is for others.
pub fn with_default<T>(is_per_thread: bool, call: impl FnOnce() -> T) -> T {
    let outer = DEFAULT_OF_CALL.replace(Some(is_per_thread));
    let outcome = call();
    DEFAULT_OF_CALL.set(outer);
    outcome
}

fn default_is_per_thread() -> bool {
    DEFAULT_OF_CALL.get().unwrap_or_else(|| DEFAULT_IS_PER_THREAD.load(Ordering::Relaxed))
}

/// From now on, [`resolve`] rejects the streams that this does. It is for an API that can capture streams.
pub fn check_each_use(check: fn(&Stream) -> Result) {
    USE_CHECK.get_or_init(|| check);
}

/// For a call that puts work in the stream, or waits for it.
pub fn resolve(handle: Handle) -> Result<Stream> {
    let stream = find(handle)?;
    USE_CHECK.get().map_or(Ok(()), |check| check(&stream)).and(Ok(stream))
}

/// For a call that only asks about the stream, which it may do during a capture too.
pub fn find(handle: Handle) -> Result<Stream> {
    match handle {
        DEFAULT if default_is_per_thread() => stream_of_this_thread(),
        DEFAULT | LEGACY => Ok(context::current()?.device.default_stream()?),
        PER_THREAD => stream_of_this_thread(),
        _ => Ok(STREAMS.get(handle)?.stream),
    }
}

/// A number that no other stream of the program has.
pub fn identity(handle: Handle) -> Result<u64> {
    let device = find(handle)?.device().id().ordinal() as u64;
    let on_device = match handle {
        DEFAULT if default_is_per_thread() => THREAD.get(),
        DEFAULT => LEGACY,
        PER_THREAD => THREAD.get(),
        _ => handle,
    };
    Ok(device << 48 | on_device as u64)
}

thread_local!(static THREAD: Cell<Handle> = Cell::new(handles::fresh()));

fn stream_of_this_thread() -> Result<Stream> {
    let slot = context::current()?;
    Ok(match slot.state().thread_streams.entry(THREAD.get()) {
        Entry::Occupied(entry) => entry.get().clone(),
        Entry::Vacant(entry) => entry.insert(slot.device.create_stream(StreamKind::Blocking)?).clone(),
    })
}

pub fn submit(stream: &Stream, command: Command) -> Result {
    context::wait_at_exit();
    if crate::python::has_tensors() && !context::IN_CALLBACK.get() {
        // As on a GPU, a kernel's fault shows only at the next call.
        // SAFETY: as below.
        _ = unsafe { stream.submit_after(command, &[]) }?.wait_unobserved();
        return Ok(());
    }
    // SAFETY: every command here comes from a C caller, which the API's rules make vouch for its memory
    // and its kernel until it completes.
    unsafe { stream.submit(command) }.map_err(Into::into)
}

/// Waits for a command to complete, without letting the checker count on that.
pub fn complete_unobserved(stream: &Stream, command: Command) -> Result {
    // SAFETY: as in `submit`.
    Ok(unsafe { stream.submit_after(command, &[]) }?.wait_unobserved()?)
}

/// Drops the streams of a device that has been reset.
pub(super) fn forget(device: &Device) {
    STREAMS.retain(|created| created.stream.device() != device);
}

pub fn create(kind: StreamKind) -> Result<Handle> {
    Ok(STREAMS.insert(Created { stream: context::healthy_device()?.create_stream(kind)?, kind }))
}

pub fn destroy(handle: Handle) -> Result {
    STREAMS.remove(handle)
}

/// Whether the program created the stream to be independent of the default one.
pub fn is_non_blocking(handle: Handle) -> Result<bool> {
    Ok(handle > PER_THREAD && STREAMS.get(handle)?.kind == StreamKind::NonBlocking)
}

/// Queues a call on the host, which is given the device's status once the stream reaches it, and calls the
/// program's `function`.
pub fn call_back(
    stream: Handle,
    function: *const (),
    callback: impl FnOnce(atomscope_runtime::Result<()>) + Send + 'static,
) -> Result {
    submit(&resolve(stream)?, host_command(function, callback))
}

/// The command that [`call_back`] queues.
pub fn host_command(
    function: *const (),
    callback: impl FnOnce(atomscope_runtime::Result<()>) + Send + 'static,
) -> Command {
    let function = function.expose_provenance();
    let run = move |status| {
        host_code::calling_back(function);
        IN_CALLBACK.set(true);
        callback(status);
        IN_CALLBACK.set(false);
    };
    Command::Host(Box::new(run))
}
