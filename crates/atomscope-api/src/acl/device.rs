//! Starting up, and choosing devices and contexts. The contexts of a device share all that it has.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{CStr, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Mutex;

use atomscope_runtime::{Device, Stream, StreamKind};

use super::entry::{Out, fill, require};
use super::status::{Error, Result, Status};
use crate::common::context::{self, Context};
use crate::common::device::{self, can_access, set_peer_access};
use crate::common::handles::{Handle, Table};
use crate::common::lock;

const RUNS_ON_HOST: u32 = 1;
const NO_CONTEXT: Error =
    Error::Failed(Status::RtContextNull, "the thread has no context: call aclrtSetDevice first");

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Fresh,
    Initialized,
    Finalized,
}

static PHASE: Mutex<Phase> = Mutex::new(Phase::Fresh);
/// The device of each context.
static CONTEXTS: Table<i32> = Table::new();
static DEVICES: Mutex<BTreeMap<i32, State>> = Mutex::new(BTreeMap::new());

thread_local!(static CURRENT: Cell<Handle> = const { Cell::new(0) });

#[derive(Default)]
struct State {
    /// Calls of `aclrtSetDevice` that no reset has matched.
    users: u32,
    default_context: Option<Handle>,
    immediate: Option<Stream>,
}

fn with_state<R>(ordinal: i32, change: impl FnOnce(&mut State) -> R) -> R {
    change(lock(&DEVICES).entry(ordinal).or_default())
}

/// The device of the thread's context.
pub fn current() -> Result<&'static Device> {
    Ok(&context::slot(CONTEXTS.get(CURRENT.get()).or(Err(NO_CONTEXT))?)?.device)
}

/// A stream that follows no other, for the calls that act at once.
pub fn immediate_stream() -> Result<Stream> {
    let device = &context::current()?.device;
    with_state(device.id().ordinal() as i32, |state| match &state.immediate {
        Some(stream) => Ok(stream.clone()),
        None => Ok(state.immediate.insert(device.create_stream(StreamKind::NonBlocking)?).clone()),
    })
}

fn make_current(context: Handle) -> Result<Handle> {
    Context::get()?.select(CONTEXTS.get(context).or(Err(NO_CONTEXT))?)?;
    CURRENT.set(context);
    Ok(context)
}

fn set_device(ordinal: i32) -> Result {
    context::slot(ordinal)?;
    let context = with_state(ordinal, |state| {
        state.users += 1;
        *state.default_context.get_or_insert_with(|| CONTEXTS.insert(ordinal))
    });
    make_current(context).map(drop)
}

/// The last user's reset frees what the device holds.
fn reset(ordinal: i32, forced: bool) -> Result {
    let slot = context::slot(ordinal)?;
    let is_last = with_state(ordinal, |state| {
        state.users = state.users.saturating_sub(1);
        forced || state.users == 0
    });
    if !is_last {
        return Ok(());
    }
    lock(&DEVICES).remove(&ordinal);
    CONTEXTS.retain(|&device| device != ordinal);
    // SAFETY: the API's rule is that nothing uses the device's memory after its last reset.
    Ok(unsafe { device::reset(slot) }?)
}

fn destroy_context(context: Handle) -> Result {
    let ordinal = CONTEXTS.get(context).or(Err(NO_CONTEXT))?;
    let is_default = with_state(ordinal, |state| state.default_context == Some(context));
    require(!is_default, Status::RtParamInvalid, "only aclrtResetDevice destroys a default context")?;
    Ok(CONTEXTS.remove(context)?)
}

/// The configuration's settings are for dumps and profiles, so it only has to exist.
fn initialize(configuration: Option<&CStr>) -> Result {
    let path = Path::new(OsStr::from_bytes(configuration.unwrap_or_default().to_bytes()));
    require(
        path.as_os_str().is_empty() || path.is_file(),
        Status::InvalidFile,
        "no such configuration file",
    )?;
    Context::get()?;
    let earlier = std::mem::replace(&mut *lock(&PHASE), Phase::Initialized);
    require(earlier != Phase::Initialized, Status::RepeatInitialize, "ACL is already initialised")
}

fn finalize() -> Result {
    let earlier = std::mem::replace(&mut *lock(&PHASE), Phase::Finalized);
    require(earlier != Phase::Finalized, Status::RepeatFinalize, "ACL is already finalised")
}

acl_entry_points! {
    // SAFETY: the caller passes null or a string.
    aclInit(path: *const c_char) => initialize((!path.is_null()).then(|| unsafe { CStr::from_ptr(path) }));
    aclFinalize() => finalize();
    aclrtGetRunMode(mode: Out<u32>) => fill(mode, || Ok(RUNS_ON_HOST));

    aclrtGetDeviceCount(count: Out<u32>) => fill(count, || Ok(Context::get()?.slots.len() as u32));
    aclrtSetDevice(ordinal: i32) => set_device(ordinal);
    aclrtGetDevice(ordinal: Out<i32>) => fill(ordinal, || Ok(current()?.id().ordinal() as i32));
    aclrtResetDevice(ordinal: i32) => reset(ordinal, false);
    aclrtResetDeviceForce(ordinal: i32) => reset(ordinal, true);
    aclrtSynchronizeDevice() => Ok(context::current()?.device.synchronize()?);

    aclrtCreateContext(out: Out<Handle>, ordinal: i32) => fill(out, || {
        context::slot(ordinal)?;
        make_current(CONTEXTS.insert(ordinal))
    });
    aclrtDestroyContext(context: Handle) => destroy_context(context);
    aclrtSetCurrentContext(context: Handle) => make_current(context).map(drop);
    aclrtGetCurrentContext(out: Out<Handle>) => fill(out, || current().and(Ok(CURRENT.get())));

    aclrtDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) =>
        fill(can, || Ok(can_access(device, peer)?.into()));
    aclrtDeviceEnablePeerAccess(peer: i32, flags: u32) => {
        require(flags == 0, Status::RtFeatureNotSupport, "the flags are reserved")?;
        Ok(set_peer_access(peer, true)?)
    };
    aclrtDeviceDisablePeerAccess(peer: i32) => Ok(set_peer_access(peer, false)?);
}
