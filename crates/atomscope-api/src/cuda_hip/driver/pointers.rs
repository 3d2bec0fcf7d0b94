//! What the driver API says of an address.

use atomscope_runtime::{Address, Allocation, MemoryKind};

use super::contexts::context_of;
use crate::common::memory::allocation_at;
use crate::cuda_hip::entry::{Out, require};
use crate::cuda_hip::error::{Code, Error, Result};

const INVALID_ORDINAL: i32 = -2;

/// Writes one attribute, by its number in `CUpointer_attribute`. With no allocation, each has a null value.
fn describe(out: Out<()>, attribute: u32, address: Address, found: Option<&Allocation>) -> Result {
    let is = |kinds: &[MemoryKind]| found.is_some_and(|found| kinds.contains(&found.kind));
    let (is_hosts, is_managed) =
        (is(&[MemoryKind::Pinned, MemoryKind::Registered]), is(&[MemoryKind::Managed]));
    let ordinal = found.map(|found| found.device.ordinal() as i32);
    match attribute {
        1 => out.cast().set(ordinal.map_or(Ok(0), context_of)?),
        2 => out.cast().set(found.map_or(0u32, |_| if is_hosts { 1 } else { 2 })),
        3 => out.cast().set(found.map_or(0, |found| found.device_address + (address - found.address))),
        4 => out.cast().set(if is_hosts || is_managed { address } else { 0 }),
        // Copies are not made synchronous, and no memory can be shared with another process or device.
        6 | 10 | 15 => out.cast().set(0u32),
        14 => out.cast().set(0u64),
        8 => out.cast().set(u32::from(is_managed)),
        9 => out.cast().set(ordinal.unwrap_or(INVALID_ORDINAL)),
        11 => out.cast().set(found.map_or(0, |found| found.address)),
        12 => out.cast().set(found.map_or(0, |found| found.bytes)),
        13 => out.cast().set(found.is_some()),
        _ => Err(Error::Refused(format!(
            "the pointer attribute {attribute} (CUDA's driver API) is not supported"
        ))),
    }
}

entry_points! {
    cuMemGetAddressRange(base: Out<Address>, bytes: Out<usize>, address: Address) => |_| {
        let found = allocation_at(address)?.ok_or(Code::NotFound)?;
        base.offer(found.device_address);
        bytes.offer(found.bytes);
        Ok(())
    };
    cuPointerGetAttribute(out: Out<()>, attribute: u32, address: Address) =>
        |_| describe(out, attribute, address, Some(&allocation_at(address)?.ok_or(Code::InvalidValue)?));
    cuPointerGetAttributes(count: u32, attributes: *const u32, outs: *const Out<()>, address: Address) => |_| {
        require(!attributes.is_null() && !outs.is_null(), Code::InvalidValue)?;
        let found = allocation_at(address)?;
        (0..count as usize).try_for_each(|index| {
            // SAFETY: the API's rule is that both arrays have `count` elements.
            let (out, attribute) = unsafe { (outs.add(index).read(), attributes.add(index).read()) };
            describe(out, attribute, address, found.as_ref())
        })
    };
}
