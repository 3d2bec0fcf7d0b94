//! Ascend C. A core is a group whose first work-item runs the scalar code.
//!
//! An image keeps the device library's markers (`include/atomscope/ascend/core.h`), because they mean
//! something else on each back end. [`lower`] turns them into the ordinary form first of all.

mod annotations;
mod atomics;
mod copies;
mod events;
mod expand;
mod flags;
mod float_updates;
mod gpu_copies;
mod jobs;
mod launch_headers;
mod local_memory;
mod lower;
mod matrix_branch;
mod migrate;
mod read;
mod regions;
mod task;
mod threads;

use atomscope_image::ascend::Extra;
pub use events::{EVENT, EventCall};
pub use flags::flags;
pub use float_updates::{may_update_floats, spell_out_float_updates};
pub use launch_headers::with_launch_headers;
pub use local_memory::BUFFER;
pub use lower::lower;
pub use matrix_branch::{MATRIX_PASS_FLAG, may_be_mixed, refuse_matrix_work};
pub use read::{before_inlining, describe_kernels, read_markers};

use crate::form::{Marker, Query};
use crate::ir::{Builder, Value};

/// Returns its pointer, through which checked code need not watch accesses.
pub const UNWATCHED: &str = "atomscope.unwatched";

/// The attribute of a kernel that runs on cores.
const CORE: &str = "atomscope-core";
const SYNCS_CORES: &str = "__atomscope_core_syncs";
const USES_CROSS_FLAGS: &str = "__atomscope_core_uses_cross_flags";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Backend {
    Cpu,
    Checked,
    Gpu,
}

/// Reads one of the 64-bit words that the runtime gives an Ascend launch.
fn extra(builder: &Builder, word: Extra) -> Value {
    Marker::Query { query: Query::Ascend, dimension: word as u32 }.emit(builder)
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use atomscope_image::ascend::{Fault, Flow, Pipe, Switch};

    #[test]
    fn the_headers_number_everything_as_the_image_does() {
        let headers = concat!(
            include_str!("../../include/atomscope/ascend/core.h"),
            include_str!("../../include/atomscope/ascend/events.h")
        );
        fn constants<T: Debug>(family: &str, all: &[T]) -> Vec<String> {
            all.iter().zip(0..).map(|(each, number)| format!("__AS_{family}_{each:?} = {number},")).collect()
        }
        for constant in
            [constants("FAULT", Fault::ALL), constants("SWITCH", Switch::ALL), constants("FLOW", Flow::ALL)]
                .concat()
        {
            assert!(headers.contains(&constant.to_uppercase()), "the headers lack {constant}");
        }
        assert!(headers.contains("{ PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL,"));
        assert_eq!(Pipe::ALL, [Pipe::Scalar, Pipe::Vector, Pipe::CopyIn, Pipe::CopyOut]);
    }
}
