//! Why the thread's most recent failed launch failed.
//!
//! A launch with `<<<...>>>` gives the source no status, and clang spells it with HIP's calls whatever the
//! language. So its error waits here, for an API that took no part in the launch to find it.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use super::Error;

thread_local! {
    // This has no destructor, because static destructors run after those and may still launch kernels.
    static KEPT: Cell<ManuallyDrop<Option<Error>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

pub fn keep(error: &Error) {
    drop(replace(Some(error.clone())));
}

pub fn take() -> Option<Error> {
    replace(None)
}

fn replace(error: Option<Error>) -> Option<Error> {
    ManuallyDrop::into_inner(KEPT.replace(ManuallyDrop::new(error)))
}
