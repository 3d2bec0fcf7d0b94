//! The compiler helper: reads one [`Request`] from standard input and writes its outcome to standard
//! output. It alone links LLVM and calls clang.

#![deny(unsafe_code)]

mod address_slice;
mod amd_only;
mod analysis;
mod arithmetic;
mod ascend;
mod atomic_flags;
mod clang;
mod combine;
mod conda;
mod cpu;
mod dependent_launch;
mod derive;
mod deterministic;
mod device_link;
mod explain;
mod floats;
mod form;
mod from_ptx;
mod host;
#[allow(unsafe_code, reason = "the binding to LLVM")]
mod ir;
mod lenient;
mod lockstep;
mod matrix;
mod names;
mod normalise;
mod object;
mod opencl;
mod precompiled;
mod program;
mod ptx;
mod regions;
mod rtc;
mod shared_layout;
mod shared_tables;
mod sites;
mod support;
mod unwritten;

use std::ffi::OsString;
use std::io;

use atomscope_image::llvm::{Llvm, Package};
use atomscope_image::protocol::{self, Outcome, Reply, Request};
use atomscope_image::{Bundle, CompileError, Toolchain};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user's program is wrong, and this is the log that says so.
    #[error("{0}")]
    Source(String),
    #[error("{what} was not found: {package}")]
    Missing { what: &'static str, package: Package },
    #[error("{what} does not belong to LLVM 22 ({found}): {package}")]
    Mismatched { what: &'static str, found: String, package: Package },
    #[error("{variable} names {0:?}, which is not the path of a program", variable = Llvm::VARIABLE)]
    MisnamedClang(OsString),
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("internal error: {0}")]
    Internal(String),
}

fn serve(request: Request) -> Result<Reply, Error> {
    let toolchain = Toolchain::from_environment();
    let toolchain =
        toolchain.ok_or_else(|| Error::Internal(format!("{} is not set", Toolchain::VARIABLE)))?;
    match request {
        Request::Object(request) => object::compile(&toolchain, &request),
        Request::Program(request) => program::link(&toolchain, &request),
        Request::Preprocess(request) => object::preprocess(&toolchain, &request),
        Request::DeviceLink { arguments, output } => {
            device_link::Pending::find(&toolchain, &arguments)?.link(&output)
        }
        Request::Ask(arguments) => clang::ask(&arguments).map(|log| Reply { log, ..Reply::default() }),
        Request::OpenCl(build) => opencl::build(&toolchain, &build, |_| {}),
        Request::Explain(request) => explain::serve(&toolchain, request),
        Request::Rtc(build) => rtc::build(&toolchain, &build),
        Request::Ptx(build) => from_ptx::module::build(&toolchain, &build),
        Request::Derive { image, kind } => {
            let codes = vec![derive::derive(&image, kind)?];
            Ok(Reply { bundles: vec![Bundle { image, codes }], ..Reply::default() })
        }
    }
}

pub fn main() -> io::Result<()> {
    let request = protocol::receive(io::stdin().lock())?;
    let outcome: Outcome = serve(request).map_err(|error| match clang::wrong_version().unwrap_or(error) {
        Error::Source(log) => CompileError::Rejected(log),
        ours => CompileError::Helper(ours.to_string()),
    });
    protocol::send(io::stdout().lock(), &outcome)
}
