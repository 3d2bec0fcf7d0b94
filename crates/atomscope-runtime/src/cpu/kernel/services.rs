//! The hooks that are the same under both engines: `printf`, traps and stack overflows.

use std::ffi::{CStr, c_char};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::Ordering::Relaxed;

use atomscope_image::abi::Group;
use atomscope_image::{Execution, PrintfResult};

use super::{Dispatch, printf, unflatten};
use crate::Error;
use crate::stderr::print_to_stderr;

const MAX_TRAP_MESSAGES: u32 = 16;

/// [`atomscope_image::abi::Hooks::print`].
pub unsafe extern "C" fn print(group: *const Group, format: *const c_char, arguments: *const u8) -> i32 {
    if format.is_null() {
        return -1;
    }
    // SAFETY: derived code passes its group, a string, and the values that the string asks for.
    let (dispatch, printed) =
        unsafe { (Dispatch::of(group), printf::format(CStr::from_ptr(format), arguments)) };
    if let Some(unprinted) = &dispatch.unprinted {
        unprinted.fetch_add(BuildHasherDefault::<DefaultHasher>::new().hash_one(&printed.text), Relaxed);
    } else {
        dispatch.printed.store(true, Relaxed);
        printf::write(&printed.text);
    }
    match dispatch.language().rules().printf_returns {
        PrintfResult::ArgumentCount => printed.arguments as i32,
        PrintfResult::ByteCount => printed.text.len() as i32,
        PrintfResult::Zero => 0,
    }
}

/// [`atomscope_image::abi::Hooks::overflow`].
pub unsafe extern "C" fn overflow(group: *const Group, _item: u32, site: u32) {
    // SAFETY: derived code passes its group.
    let dispatch = unsafe { Dispatch::of(group) };
    let (place, name, bytes) = (dispatch.describe(site), dispatch.name(), dispatch.recursion_bytes());
    let limit = match dispatch.execution {
        Execution::Stack => format!("{} KiB, since its calls can wait or trap", bytes >> 10),
        _ => format!("{} MiB", bytes >> 20),
    };
    let item = dispatch.words().item;
    dispatch.refuse(Error::Refused(format!(
        "{place}: kernel `{name}` recurses too deeply: a {item}'s stack is limited to {limit}"
    )));
}

/// [`atomscope_image::abi::Hooks::trap`].
pub unsafe extern "C" fn trap(group: *const Group, item: u32, site: u32, assertion: *const c_char) {
    // SAFETY: derived code passes its group, and a string or null.
    let (dispatch, group, assertion) =
        unsafe { (Dispatch::of(group), &*group, (!assertion.is_null()).then(|| CStr::from_ptr(assertion))) };
    let (place, name) = (dispatch.describe(site), dispatch.name());
    let what =
        assertion.map_or("Trap.".into(), |text| format!("Assertion `{}` failed.", text.to_string_lossy()));
    dispatch.fail(
        assertion.map_or_else(|| Error::LaunchFailed(format!("a trap at {place}")), |_| Error::Assertion),
    );
    if !dispatch.is_trial() && dispatch.traps.fetch_add(1, Relaxed) < MAX_TRAP_MESSAGES {
        let triple = |[x, y, z]: [u32; 3]| format!("[{x},{y},{z}]");
        let (block, thread) = (triple(group.id), triple(unflatten(item.into(), group.size)));
        print_to_stderr(&format!("{place}: {name}: block: {block}, thread: {thread} {what}"));
    }
}
