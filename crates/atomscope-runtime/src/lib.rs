//! Devices, memory and streams, on CPU threads and NVIDIA GPUs. It knows no vendor's API: the C
//! layers sit on top. Every handle is cheap to clone, and can be used from any thread.
//!
//! # Host synchronisation
//!
//! The checker takes a command to follow its stream, the events given with it, and whatever the
//! host had *synchronised with* when the command was submitted. These calls synchronise, so make
//! them only where the program itself waits or asks: `synchronize` on a [`Device`], [`Stream`] or
//! [`Event`], and a `query` that finds the work complete. Nothing else does: not the `_unobserved`
//! calls, or timestamps. They order the calling thread, and others as far as [`host_code`] shows or assumes.

mod ascend;
mod cluster;
mod combine;
mod command;
mod cpu;
mod device;
mod driver;
mod error;
mod event;
mod fork;
mod graph;
mod heap;
pub mod host_code;
mod lifetimes;
mod memory;
mod module;
mod nvidia;
mod properties;
mod runtime;
mod settings;
mod stderr;
mod stream;
mod sums;
mod sync;
mod tensor_map;

pub use ascend::AscendShape;
pub use cluster::{MAX_CLUSTER_GROUPS, PORTABLE_CLUSTER_GROUPS, groups_in_cluster};
pub use command::{
    BufferArgument, Command, Extent, Fill, Launch, Mapped, RangeEvent, RangeEventKind, Strided, Transfer,
};
pub use cpu::{HostStack, Script};
pub use device::Device;
pub use error::{Error, Result};
pub use event::{Event, now};
pub use fork::is_forked;
pub use graph::{Edge, GraphLaunch, NodeId, NodeOrigin};
pub use memory::{Address, Allocation, Budget, Declaration, DeviceId, Grain, MemoryKind};
pub use module::{Kernel, Module, Resources};
pub use properties::Properties;
pub use runtime::Runtime;
pub use settings::{Backend, CheckSettings, Combining, Schedule, Screening, Settings};
pub use stream::{Stream, StreamKind};
pub use tensor_map::{EncodedTensorMap, TensorMap};
