//! What `atomscope explain` asks of the compiler helper.

use atomscope_atomics::Target;
use atomscope_atomics::lowering::{Occurrence, SiteFlags};
use serde::{Deserialize, Serialize};

use crate::protocol::ObjectRequest;
use crate::{Location, SourceFile, opencl};

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// The reply has a survey of the first variant's device code. No output is written.
    Device(ObjectRequest),
    /// The reply has a survey.
    OpenCl(opencl::Build),
    /// The reply has a survey.
    Ptx(crate::ptx::Build),
    /// The reply has the PTX or the AMD assembly for a module of textual IR.
    Assemble { target: Target, module: String },
}

/// The atomics and fences of a source file, those of functions that no kernel calls included.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    pub files: Vec<SourceFile>,
    /// Once for each chain of calls that leads to one.
    pub found: Vec<Found>,
    /// What may well be an atomic or a fence, but is nothing that the model knows.
    pub unknown: Vec<(Location, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    pub occurrence: Occurrence,
    pub flags: SiteFlags,
    pub location: Location,
    /// Innermost first.
    pub callers: Vec<Location>,
    /// The kernel, or the function that nothing calls.
    pub function: String,
}
