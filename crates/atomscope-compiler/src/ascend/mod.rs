//! Ascend C. A core is a group whose first work-item runs the scalar code.
//!
//! An image keeps the device library's markers (`include/atomscope/ascend/core.h`), because they mean
//! something else on each back end. [`lower`] turns them into the ordinary form first of all.

mod annotations;
mod atomics;
mod flags;
mod jobs;
mod lower;
mod read;
mod regions;
mod threads;

pub use flags::flags;
pub use lower::lower;
pub use read::{before_inlining, describe_kernels, read_markers};

/// The marker that returns a pointer into a core's local memory.
pub const LOCAL: &str = "__atomscope_core_local";
/// Returns its pointer, through which checked code need not watch accesses.
pub const UNWATCHED: &str = "atomscope.unwatched";
/// Takes a site, an [`Event`](atomscope_image::ascend::Event) and six words, for the CPU's runtime.
pub const EVENT: &str = "atomscope.core_event";

/// The attribute of a kernel that runs on cores.
const CORE: &str = "atomscope-core";
const SYNCS_CORES: &str = "__atomscope_core_syncs";
/// The array that stands for dynamic shared memory, and so for a core's local memory.
const LOCAL_MEMORY: &str = "__atomscope_local_memory";

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use atomscope_image::ascend::{Backend, Event, Extra, Fault, Switch};

    #[test]
    fn the_header_numbers_everything_as_the_image_does() {
        let header = include_str!("../../include/atomscope/ascend/core.h");
        fn constants<T: Debug>(family: &str, all: &[T]) -> Vec<String> {
            all.iter().zip(0..).map(|(each, number)| format!("__AS_{family}_{each:?} = {number},")).collect()
        }
        let expected = [
            constants("BACKEND", Backend::ALL),
            constants("EVENT", Event::ALL),
            constants("FAULT", Fault::ALL),
            constants("SWITCH", Switch::ALL),
            constants("EXTRA", Extra::ALL),
        ];
        for constant in expected.concat() {
            assert!(header.contains(&constant.to_uppercase()), "core.h lacks {constant}");
        }
    }
}
