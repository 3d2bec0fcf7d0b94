//! What a capture makes of events, and of the calls that name no stream of its own.

use super::capture::{Capture, GLOBAL, Member, RELAXED, THREAD_MODE, captures, has_begun, this_thread};
use super::parameters::{recording, waiting};
use crate::common::handles::Handle;
use crate::common::{event, stream};
use crate::cuda_hip::error::{Code, Result};

/// Those of [`forbid_unsafe_call`] that have no other reason to fail first, without their prefixes.
#[rustfmt::skip]
const UNSAFE_CALLS: &[&str] = &[
    "Malloc", "MallocPitch", "Malloc3D", "MallocManaged", "MallocHost", "ExtMallocWithFlags", "HostAlloc",
    "HostRegister", "HostUnregister", "Free", "FreeHost",
    "MemAlloc", "MemAllocManaged", "MemAllocHost", "MemHostAlloc", "MemFree", "MemFreeHost",
    "MemAllocPitch", "MemHostRegister", "MemHostUnregister",
];

/// Rejects a call that an unfinished capture forbids by its name alone.
pub fn check_call(name: &str) -> Result {
    match name.trim_start_matches(char::is_lowercase) {
        _ if !has_begun() => Ok(()),
        "DeviceSynchronize" | "ThreadSynchronize" | "CtxSynchronize" => {
            invalidate(Capture::is_on_current_device)
        }
        name if UNSAFE_CALLS.contains(&name) => forbid_unsafe_call(),
        _ => Ok(()),
    }
}

/// For a call that allocates, frees or waits outside any capture. A graph would not repeat that, so a capture forbids
/// it, unless its mode or the thread's says otherwise.
pub fn forbid_unsafe_call() -> Result {
    let (mode, thread) = (THREAD_MODE.get(), this_thread());
    invalidate(|capture| match capture.thread == thread {
        true => mode != RELAXED && capture.mode != RELAXED,
        false => mode == GLOBAL && capture.mode == GLOBAL,
    })
}

/// Fails if the test holds for any capture.
fn invalidate(test: impl Fn(&Capture) -> bool) -> Result {
    let Some(mut captures) = captures() else { return Ok(()) };
    let mut outcome = Ok(());
    for capture in captures.active.iter_mut().filter(|capture| test(capture)) {
        outcome = capture.fail(Code::StreamCaptureUnsupported);
    }
    outcome
}

/// For a call that asks the host about an event.
pub fn check_event(event: Handle) -> Result {
    let Some(mut captures) = captures() else { return Ok(()) };
    let Some(&(id, _)) = captures.events.get(&event) else { return Ok(()) };
    let capture = captures.active.iter_mut().find(|capture| capture.id == id);
    capture.map_or(Err(Code::InvalidValue.into()), |capture| capture.fail(Code::CapturedEvent))
}

/// Returns whether a capture has taken the call. An event that `is_external` gets a node. Any other only stands for
/// the stream's latest nodes.
pub fn record_event(event: Handle, stream: Handle, is_external: bool) -> Result<bool> {
    let Some(mut captures) = captures() else { return Ok(false) };
    let operation = recording(event)?;
    let Some((capture, member)) = captures.find(&stream::find(stream)?) else {
        captures.events.remove(&event);
        return Ok(false);
    };
    let capture = &mut captures.active[capture];
    capture.check_valid()?;
    if is_external {
        capture.add(member, |_| Ok(operation))?;
    } else {
        let recorded = (capture.id, capture.members[member].frontier.clone());
        captures.events.insert(event, recorded);
    }
    Ok(true)
}

/// The same for a wait. A stream that waits for a captured event joins its capture.
pub fn wait_for_event(handle: Handle, event: Handle, is_external: bool) -> Result<bool> {
    let Some(mut captures) = captures() else { return Ok(false) };
    let own = captures.find(&stream::find(handle)?);
    if let (Some((capture, member)), true) = (own, is_external) {
        return captures.active[capture].add(member, |_| waiting(event)).and(Ok(true));
    }
    let Some((id, nodes)) = captures.events.get(&event).cloned() else {
        return match own {
            Some((capture, _)) if event::latest(event)?.is_some() => {
                captures.active[capture].fail(Code::StreamCaptureIsolation)
            }
            _ => Ok(own.is_some()),
        };
    };
    let source = captures.active.iter().position(|capture| capture.id == id).ok_or(Code::InvalidValue)?;
    captures.active[source].check_valid()?;
    match own {
        Some((capture, member)) if capture == source => {
            captures.active[source].members[member].follow(&nodes)
        }
        Some((capture, _)) => {
            captures.active[source].is_invalid = true;
            return captures.active[capture].fail(Code::StreamCaptureMerge);
        }
        None => match Member::new(handle, nodes) {
            Ok(member) => captures.active[source].members.push(member),
            Err(_) => return captures.active[source].fail(Code::StreamCaptureImplicit),
        },
    }
    Ok(true)
}
