//! What the chip that the program was built for can do.

use std::ffi::{CString, c_char};
use std::sync::OnceLock;

use atomscope_atomics::Target;
use atomscope_atomics::acl::{Link, Operation};
use atomscope_atomics::ascend::Chip;
use atomscope_image::Language;

use super::entry::{Out, fill, require};
use super::status::{Error, Result, Status};
use crate::common::context::{self, Context};

/// `aclrtDevAttr`.
mod attribute {
    pub const AI_CORES: u32 = 101;
    pub const CUBE_CORES: u32 = 102;
    pub const VECTOR_CORES: u32 = 201;
    pub const WARP_SIZE: u32 = 202;
    pub const THREADS_PER_CORE: u32 = 203;
    pub const BUFFER_BYTES: u32 = 204;
    pub const MEMORY_BYTES: u32 = 301;
    pub const CACHE_BYTES: u32 = 302;
    /// By `aclDeviceInfo`.
    pub const OLDER_NUMBERS: [u32; 3] = [AI_CORES, VECTOR_CORES, CACHE_BYTES];
}

const SIMT_THREADS: u64 = 2048;
const UNKNOWN_ATTRIBUTE: Error = Error::Failed(Status::RtParamInvalid, "the chip has no such attribute");

/// A program whose kernels are for a GPU, or that has none, sees Ascend's default chip.
fn target() -> Result<Target> {
    let target = Context::get()?.target(Language::Ascend);
    Ok(if target.is_ascend() { target } else { Language::Ascend.default_target(false) })
}

fn chip() -> Result<Chip> {
    Ok(target()?.ascend().expect("the target is an Ascend chip"))
}

fn describe(ordinal: i32, which: u32) -> Result<i64> {
    let (properties, chip) = (context::slot(ordinal)?.device.properties(), chip()?);
    let value: u64 = match which {
        attribute::AI_CORES | attribute::CUBE_CORES => chip.ai_cores.into(),
        attribute::VECTOR_CORES => chip.vector_cores.into(),
        attribute::WARP_SIZE if chip.has_simt => target()?.wave_width().into(),
        attribute::THREADS_PER_CORE if chip.has_simt => SIMT_THREADS,
        attribute::BUFFER_BYTES => chip.unified_buffer_bytes.into(),
        attribute::MEMORY_BYTES => properties.memory_bytes,
        attribute::CACHE_BYTES => properties.cache_bytes,
        _ => return Err(UNKNOWN_ATTRIBUTE),
    };
    Ok(value as i64)
}

/// Answers as if the link were of the kind that carries atomics. The order of the tests is ACL's.
///
/// # Safety
/// Each pointer is null or has `count` elements.
unsafe fn answer(
    masks: *mut u32,
    operations: *const u32,
    count: u32,
    device: i32,
    peer: Option<i32>,
) -> Result {
    let has_room = !masks.is_null() && !operations.is_null() && count != 0;
    require(has_room, Status::RtParamInvalid, "a pointer is null, or the count is zero")?;
    require(peer != Some(device), Status::RtInvalidDeviceId, "a device is not its own peer")?;
    [device].into_iter().chain(peer).try_for_each(|ordinal| context::slot(ordinal).map(drop))?;
    // SAFETY: the caller vouches for the count. A copy lets the two arrays be one.
    let operations = unsafe { std::slice::from_raw_parts(operations, count as usize) }.to_vec();
    let in_range = operations.iter().all(|&number| number <= Operation::ScalarExchange.number());
    require(in_range, Status::RtParamInvalid, "an operation is out of range")?;

    let (target, link) = (target()?, if peer.is_some() { Link::Peer } else { Link::Host });
    for (index, number) in operations.into_iter().enumerate() {
        let mask =
            Operation::from_number(number).map_or(0, |named| target.acl_capabilities(named, link).bits());
        // SAFETY: the caller vouches for the count.
        unsafe { masks.add(index).write(mask) };
    }
    Ok(())
}

acl_entry_points! {
    aclrtDeviceGetHostAtomicCapabilities(masks: *mut u32, operations: *const u32, count: u32, device: i32) =>
        // SAFETY: the API's rule is that both arrays have `count` elements.
        unsafe { answer(masks, operations, count, device, None) };
    aclrtDeviceGetP2PAtomicCapabilities(
        masks: *mut u32, operations: *const u32, count: u32, device: i32, peer: i32
    ) =>
        // SAFETY: the API's rule is that both arrays have `count` elements.
        unsafe { answer(masks, operations, count, device, Some(peer)) };

    aclrtGetDeviceInfo(ordinal: i32, which: u32, value: Out<i64>) => fill(value, || describe(ordinal, which));
    aclGetDeviceCapability(ordinal: i32, which: u32, value: Out<i64>) => fill(value, || {
        describe(ordinal, *attribute::OLDER_NUMBERS.get(which as usize).ok_or(UNKNOWN_ATTRIBUTE)?)
    });
}

#[unsafe(no_mangle)]
extern "C" fn aclrtGetSocName() -> *const c_char {
    static NAME: OnceLock<Option<CString>> = OnceLock::new();
    let name = NAME.get_or_init(|| CString::new(chip().ok()?.model).ok());
    name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr())
}
