//! Locks over the address space, so that whole vectors can be updated with plain instructions.
//!
//! The widest compare-exchange covers 16 bytes and costs as much as tens of vector adds, so no
//! lock-free scheme comes close. A thread holds one lock at a time and never blocks while it does.

use std::sync::atomic::{AtomicBool, Ordering};

/// One lock covers this many aligned bytes: enough to hide its cost, and few enough that threads
/// which update the same tile can follow each other through it.
pub const BYTES: usize = 2048;

const SPINS_BEFORE_YIELDING: u32 = 256;

#[repr(align(64))]
struct Lock(AtomicBool);

/// A prime number of them, so that buffers a power of two apart do not share locks.
static LOCKS: [Lock; 1021] = [const { Lock(AtomicBool::new(false)) }; 1021];

pub struct Guard(&'static AtomicBool);

/// Locks the stripe that holds the address.
#[inline]
pub fn lock(address: usize) -> Guard {
    let held = &LOCKS[address / BYTES % LOCKS.len()].0;
    while held.swap(true, Ordering::Acquire) {
        wait(held);
    }
    Guard(held)
}

#[cold]
fn wait(held: &AtomicBool) {
    let mut spins = 0;
    while held.load(Ordering::Relaxed) {
        if spins < SPINS_BEFORE_YIELDING {
            spins += 1;
            std::hint::spin_loop();
        } else {
            // The holder has probably lost its processor.
            std::thread::yield_now();
        }
    }
}

impl Drop for Guard {
    #[inline]
    fn drop(&mut self) {
        self.0.store(false, Ordering::Release);
    }
}
