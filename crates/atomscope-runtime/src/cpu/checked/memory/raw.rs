//! Reads and writes at addresses that have been found valid.

use std::ops::Range;

use crate::Address;

/// # Safety
/// The bytes, of which there are 1, 2, 4 or 8, are readable.
#[inline]
pub unsafe fn read_bits(address: Address, bytes: usize) -> u64 {
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        match bytes {
            4 => (address as *const u32).read_unaligned().into(),
            8 => (address as *const u64).read_unaligned(),
            2 => (address as *const u16).read_unaligned().into(),
            _ => (address as *const u8).read().into(),
        }
    }
}

/// What [`read_bits`] gives after [`write_bits`] of these.
#[inline]
pub fn low_bytes(bits: u64, bytes: usize) -> u64 {
    bits & u64::MAX >> (64 - 8 * bytes)
}

/// # Safety
/// The bytes, of which there are 1, 2, 4 or 8, are writable.
#[inline]
pub unsafe fn write_bits(address: Address, bytes: usize, bits: u64) {
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        match bytes {
            4 => (address as *mut u32).write_unaligned(bits as u32),
            8 => (address as *mut u64).write_unaligned(bits),
            2 => (address as *mut u16).write_unaligned(bits as u16),
            _ => (address as *mut u8).write(bits as u8),
        }
    }
}

/// # Safety
/// The bytes are readable, and not written while the result lives.
pub unsafe fn bytes_at<'a>(address: Address, range: Range<u64>) -> &'a [u8] {
    // SAFETY: the caller vouches for the bytes.
    unsafe {
        std::slice::from_raw_parts(
            (address + range.start as usize) as *const u8,
            (range.end - range.start) as usize,
        )
    }
}
