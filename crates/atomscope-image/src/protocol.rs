//! What the compiler helper is asked, on its standard input, and answers, on its standard output.
//! Both ends come from one build. Paths are relative to the working directory, which they share.

use std::io::{self, Read, Write};
use std::path::PathBuf;

use atomscope_atomics::Target;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Bundle, CodeKind, CompileError, Image, Language, opencl, rtc};

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Object(ObjectRequest),
    Program(ProgramRequest),
    /// Writes the host pass's text to the output. The reply has the dependencies of every pass.
    Preprocess(ObjectRequest),
    /// Writes an object that completes the [`crate::relocatable`] code among a linker's arguments.
    /// [`Self::Program`] does so by itself.
    DeviceLink {
        arguments: Vec<String>,
        output: PathBuf,
    },
    /// The reply's log is what clang prints for flags such as `--version`.
    Ask(Vec<String>),
    /// The reply has one bundle, with the code.
    Derive {
        image: Image,
        kind: CodeKind,
    },
    /// The reply has one bundle, or an object.
    OpenCl(opencl::Build),
    Explain(crate::explain::Request),
    Rtc(rtc::Build),
    /// The reply has one bundle.
    Ptx(crate::ptx::Build),
}

/// Compiles one source file to a host object file with its device code embedded.
#[derive(Debug, Serialize, Deserialize)]
pub struct ObjectRequest {
    pub source: PathBuf,
    pub dialect: Dialect,
    /// `-I`, `-D`, `-O`, `-std=` and the like, as clang takes them.
    pub flags: Vec<String>,
    /// The images to embed. The first also sets the host pass's macros.
    pub variants: Vec<Variant>,
    pub output: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dialect {
    /// CUDA or HIP, with kernels.
    Device(Language),
    /// Host code that may include the runtime's headers, in a program of this language.
    Cxx(Language),
    C(Language),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub target: Target,
    /// Code to embed as well. The runtime derives what it lacks, if it has the toolchain.
    pub codes: Vec<CodeKind>,
}

/// Links objects into an executable (or, with `-shared`, a library) that loads the runtime.
#[derive(Debug, Serialize, Deserialize)]
pub struct ProgramRequest {
    /// Objects, libraries and linker flags, in order.
    pub arguments: Vec<String>,
    /// Whether the program carries a copy of the runtime library, for when it is started without
    /// [`crate::Toolchain::VARIABLE`].
    pub self_contained: bool,
    pub output: PathBuf,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Reply {
    /// Warnings, as clang wrote them.
    pub log: String,
    pub bundles: Vec<Bundle>,
    pub object: Option<opencl::Object>,
    /// The files read, apart from our own headers.
    #[serde(with = "crate::paths::all_as_bytes")]
    pub dependencies: Vec<PathBuf>,
    /// What the name expressions of an [`rtc::Build`] stand for.
    pub symbols: Vec<String>,
    pub survey: crate::explain::Survey,
    pub assembly: String,
}

pub type Outcome = Result<Reply, CompileError>;

pub fn send(mut pipe: impl Write, message: &impl Serialize) -> io::Result<()> {
    pipe.write_all(&postcard::to_stdvec(message).map_err(io::Error::other)?)?;
    pipe.flush()
}

pub fn receive<T: DeserializeOwned>(mut pipe: impl Read) -> io::Result<T> {
    let mut bytes = Vec::new();
    pipe.read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
