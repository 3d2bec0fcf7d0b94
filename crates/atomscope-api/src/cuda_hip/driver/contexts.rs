//! Contexts. All those of a device share its memory and streams, so a context is little more than a choice of device.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use atomscope_runtime::Address;

use crate::common::context::{self, Context};
use crate::common::device::{current_ordinal, set_peer_access};
use crate::common::handles::{Handle, Table};
use crate::common::stream;
use crate::cuda_hip::device;
use crate::cuda_hip::entry::{Out, require, require_flags};
use crate::cuda_hip::error::{Code, Error, Result};
use crate::stand_in;

/// The handle of device 0's primary context. No other kind of handle is so low.
const FIRST: Handle = 0x100;
/// They say how the host waits and where local memory lies, which changes no result.
const FLAGS: u32 = 0x7f;
/// The flag by which every blocking copy and fill waits.
const SYNCHRONOUS_COPIES: u32 = 0x80;
const API_VERSION: u32 = 3020;

#[derive(Clone, Copy)]
struct Created {
    ordinal: i32,
    flags: u32,
    users: u32,
}

/// `CUctxCreateParams`
#[repr(C)]
struct CreationParameters {
    affinities: Address,
    affinity_count: i32,
    graphics: Address,
}

static CREATED: Table<Created> = Table::new();
static IS_PRIMARY_IN_USE: AtomicBool = AtomicBool::new(false);

thread_local! {
    static STACK: RefCell<ManuallyDrop<Vec<Handle>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
    /// The device that the runtime API had chosen when the stack was last empty.
    static COVERED: Cell<i32> = const { Cell::new(0) };
    static USES_RUNTIME_API: Cell<bool> = const { Cell::new(false) };
}

/// A call of the runtime API gives a thread with no context its device's primary one.
pub fn note_runtime_call() {
    if !USES_RUNTIME_API.replace(true) {
        IS_PRIMARY_IN_USE.store(true, Relaxed);
    }
}

fn primary(ordinal: i32) -> Result<Handle> {
    context::slot(ordinal)?;
    Ok(FIRST + ordinal as Handle)
}

pub fn ordinal_of(context: Handle) -> Result<i32> {
    let of_primary = context.checked_sub(FIRST).and_then(|ordinal| i32::try_from(ordinal).ok());
    let ordinal = CREATED.get(context).ok().map(|created| created.ordinal).or(of_primary);
    Ok(ordinal.filter(|&ordinal| context::slot(ordinal).is_ok()).ok_or(Code::InvalidContext)?)
}

/// The context that the device's streams and memory count as belonging to.
pub fn context_of(ordinal: i32) -> Result<Handle> {
    let top = STACK.with_borrow(|stack| stack.last().copied());
    top.filter(|&top| ordinal_of(top).is_ok_and(|own| own == ordinal)).map_or_else(|| primary(ordinal), Ok)
}

/// A program that we built always has one, since it has the runtime API.
fn current() -> Result<Option<Handle>> {
    let has_one = stand_in::version().is_none()
        || USES_RUNTIME_API.get()
        || STACK.with_borrow(|stack| !stack.is_empty());
    has_one.then(|| context_of(current_ordinal()?)).transpose()
}

/// Null stands for the current context.
fn given_or_current(context: Handle) -> Result<Handle> {
    if context == 0 {
        Ok(current()?.ok_or(Code::InvalidContext)?)
    } else {
        ordinal_of(context).and(Ok(context))
    }
}

fn push(context: Handle) -> Result {
    let (ordinal, covered) = (ordinal_of(context)?, current_ordinal()?);
    // `cudaSetDevice` may have replaced the top since it was pushed.
    let top = context_of(covered)?;
    STACK.with_borrow_mut(|stack| {
        match stack.last_mut() {
            Some(last) => *last = top,
            None => COVERED.set(covered),
        }
        stack.push(context);
    });
    Ok(Context::get()?.select(ordinal)?)
}

/// Returns the context that was current. Under the last one lies the runtime API's choice of a device, which stays
/// although its context may be popped too.
fn pop() -> Result<Handle> {
    let popped = given_or_current(0)?;
    let uncovered = STACK.with_borrow_mut(|stack| {
        stack.pop()?;
        // Nothing else would free the stack when its thread ends.
        stack.shrink_to_fit();
        Some(stack.last().and_then(|&top| ordinal_of(top).ok()).unwrap_or(COVERED.get()))
    });
    if let Some(ordinal) = uncovered {
        Context::get()?.select(ordinal)?;
    } else {
        USES_RUNTIME_API.set(false);
    }
    Ok(popped)
}

fn replace_top(context: Handle) -> Result {
    if context != 0 {
        ordinal_of(context)?;
    }
    if current()?.is_some() {
        pop()?;
    }
    if context == 0 { Ok(()) } else { push(context) }
}

fn check_flags(flags: u32) -> Result {
    if flags & SYNCHRONOUS_COPIES != 0 {
        return Err(Error::Refused("`CU_CTX_SYNC_MEMOPS` is not supported".into()));
    }
    require_flags(flags, FLAGS)
}

fn create(flags: u32, ordinal: i32) -> Result<Handle> {
    check_flags(flags).and(primary(ordinal))?;
    let context = CREATED.insert(Created { ordinal, flags, users: 1 });
    push(context).and(Ok(context))
}

fn refuse_parameters(has_any: bool) -> Result {
    let what = "a context with an execution affinity, or one that is shared with graphics, is not supported";
    if has_any { Err(Error::Refused(what.into())) } else { Ok(()) }
}

/// What a context owns is not told from what the device's others do, so it is all freed with the last.
fn destroy(context: Handle) -> Result {
    let Created { ordinal, .. } = CREATED.get(context).or(Err(Code::InvalidContext))?;
    if current()? == Some(context) {
        pop()?;
    }
    CREATED.remove(context)?;
    let slot = context::slot(ordinal)?;
    if IS_PRIMARY_IN_USE.load(Relaxed) || CREATED.values().iter().any(|other| other.ordinal == ordinal) {
        // A fault is for the other contexts to find.
        _ = slot.device.synchronize();
        return Ok(());
    }
    // SAFETY: the API's rule is that nothing uses a context's memory once it is destroyed.
    unsafe { device::reset(slot) }
}

fn detach(context: Handle) -> Result {
    let leave = |created: &mut Created| {
        created.users -= 1;
        created.users
    };
    match CREATED.update(context, leave) {
        Ok(0) => destroy(context),
        _ => ordinal_of(context).map(drop),
    }
}

fn device_of(stream: Handle) -> Result<i32> {
    Ok(stream::find(stream)?.device().id().ordinal() as i32)
}

entry_points! {
    cuDevicePrimaryCtxRetain(out: Out<Handle>, device: i32) => |_| {
        IS_PRIMARY_IN_USE.store(true, Relaxed);
        out.set(primary(device)?)
    };
    // The runtime API holds every primary context, so a release never ends one.
    cuDevicePrimaryCtxRelease(device: i32) => |_| primary(device).map(drop);
    // SAFETY: the API's rule is that nothing uses the device's memory after a reset.
    cuDevicePrimaryCtxReset(device: i32) => |_| unsafe { device::reset(context::slot(device)?) };
    cuDevicePrimaryCtxGetState(device: i32, flags: Out<u32>, is_active: Out<i32>) =>
        |_| flags.set(context::slot(device)?.state().flags).and(is_active.set(1));
    cuDevicePrimaryCtxSetFlags(device: i32, flags: u32) => |_| {
        check_flags(flags)?;
        context::slot(device)?.state().flags = flags;
        Ok(())
    };

    cuCtxCreate(out: Out<Handle>, flags: u32, device: i32) => |_| out.fill(|| create(flags, device));
    cuCtxCreate_v3(out: Out<Handle>, _affinities: Address, count: i32, flags: u32, device: i32) =>
        |_| refuse_parameters(count != 0).and_then(|()| out.fill(|| create(flags, device)));
    cuCtxCreate_v4(out: Out<Handle>, parameters: Option<&CreationParameters>, flags: u32, device: i32) => |_| {
        refuse_parameters(parameters.is_some_and(|given| given.affinity_count != 0 || given.graphics != 0))?;
        out.fill(|| create(flags, device))
    };
    cuCtxDestroy(context: Handle) => |_| destroy(context);
    cuCtxAttach(out: Out<Handle>, flags: u32) => |_| out.fill(|| {
        let context = require_flags(flags, 0).and(given_or_current(0))?;
        // A primary context is not counted.
        _ = CREATED.update(context, |created| created.users += 1);
        Ok(context)
    });
    cuCtxDetach(context: Handle) => |_| detach(context);

    cuCtxGetCurrent(out: Out<Handle>) => |_| out.set(current()?.unwrap_or(0));
    cuCtxSetCurrent(context: Handle) => |_| replace_top(context);
    cuCtxPushCurrent(context: Handle) => |_| push(context);
    cuCtxPopCurrent(out: Out<Handle>) => |_| pop().map(|context| out.offer(context));

    cuCtxGetDevice(out: Out<i32>) => |_| out.set(ordinal_of(given_or_current(0)?)?);
    cuCtxGetDevice_v2(out: Out<i32>, context: Handle) => |_| out.set(ordinal_of(given_or_current(context)?)?);
    cuCtxGetId(context: Handle, out: Out<u64>) => |_| out.set(given_or_current(context)? as u64);
    cuCtxGetApiVersion(context: Handle, out: Out<u32>) => |_| given_or_current(context).and_then(|_| out.set(API_VERSION));
    cuCtxGetFlags(out: Out<u32>) => |_| {
        let of_primary = context::current()?.state().flags;
        out.set(CREATED.get(given_or_current(0)?).map_or(of_primary, |created| created.flags))
    };
    cuCtxSynchronize_v2(context: Handle) =>
        |_| Ok(context::slot(ordinal_of(given_or_current(context)?)?)?.device.synchronize()?);
    cuCtxEnablePeerAccess(peer: Handle, flags: u32) =>
        |_| require(flags == 0, Code::InvalidValue).and_then(|()| Ok(set_peer_access(ordinal_of(peer)?, true)?));
    cuCtxDisablePeerAccess(peer: Handle) => |_| Ok(set_peer_access(ordinal_of(peer)?, false)?);

    cuStreamGetDevice | cudaStreamGetDevice | hipStreamGetDevice(stream: Handle, out: Out<i32>) =>
        |_| out.set(device_of(stream)?);
    cuStreamGetCtx(stream: Handle, out: Out<Handle>) => |_| out.set(context_of(device_of(stream)?)?);
    cuStreamGetCtx_v2(stream: Handle, out: Out<Handle>, green: Out<Handle>) => |_| {
        green.offer(0);
        out.set(context_of(device_of(stream)?)?)
    };
    cuStreamGetGreenCtx(stream: Handle, out: Out<Handle>) => |_| device_of(stream).and_then(|_| out.set(0));
    cuStreamGetId | cudaStreamGetId(stream: Handle, out: Out<u64>) => |_| out.set(stream::identity(stream)?);
}
