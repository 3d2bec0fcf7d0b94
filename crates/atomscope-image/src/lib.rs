//! What the compiler and the runtime agree on: images, the code derived from them, the launch ABI,
//! the cache, and how to call the compiler.

#![forbid(unsafe_code)]

pub mod abi;
pub mod ascend;
pub mod asynchronous;
mod bundle;
mod cache;
mod code;
mod combined;
pub mod environment;
pub mod explain;
pub mod float_flags;
pub mod host;
mod lack;
mod language;
pub mod launcher;
pub mod llvm;
mod manifest;
pub mod matrix;
pub mod opencl;
pub mod paths;
pub mod protocol;
pub mod ptx;
pub mod relocatable;
pub mod rtc;
mod site;
mod source_text;
pub mod sums;
mod timing;
mod toolchain;
pub mod warpgroup;
pub mod wave_calls;

pub use bundle::{Bundle, FormatError, Image};
pub use cache::{Cache, Inputs, Key, Pin, Shelf};
pub use code::{Code, CodeKind, CpuLevel, Execution, KernelCode, SharedVariable};
pub use combined::{Combined, Displacement, Remark, Root, Separation, TableCells};
pub use lack::Lack;
pub use language::{Language, LanguageRules, PeerAccess, PrintfResult};
pub use manifest::{
    ClusterRules, Kernel, Manifest, Needs, Parameter, ParameterKind, SourceFile, Variable, VariableKind,
};
pub use site::{
    Access, ClusterStep, EnclosingLoop, Flow, Location, Manner, Object, Reduction, Role, Site, SiteKind,
    Usage, WaveOp,
};
pub use source_text::{GivenFile, source_text};
pub use timing::{Interplay, Timing};
pub use toolchain::{CompileError, Toolchain};
