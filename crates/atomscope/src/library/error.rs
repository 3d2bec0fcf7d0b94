//! Why a kernel could not be compiled, or gave no result.

use std::time::Duration;

use atomscope_image::CompileError;

use crate::failure::Failure;

pub type Result<T> = std::result::Result<T, Error>;

/// A race or a bad access that [`Launch::check`](crate::Launch::check) finds is no error, but a finding.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The compiler's log: the source is wrong, or has an atomic that the target lacks.
    #[error("{}", .0.trim_end())]
    Compile(String),
    /// There is no such kernel, or the arguments or the shape do not fit it.
    #[error("{0}")]
    Usage(String),
    /// The kernel failed an assertion, trapped or crashed.
    #[error("{0}")]
    Kernel(String),
    /// The launch outlasted its [`timeout`](crate::Launch::timeout).
    #[error("the launch was not finished after {0:?}")]
    TimedOut(Duration),
    /// atomscope cannot do the job: it lacks a construct, a device, clang, or a usable cache.
    #[error("{0}")]
    Unsupported(String),
}

/// A test that fails prints this, and a compiler's log must keep its lines.
impl std::fmt::Debug for Error {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, formatter)
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Usage(message) => Self::Usage(message),
            Failure::CouldNot(message) => Self::Unsupported(message),
            Failure::Rejected(log) => Self::Compile(log),
        }
    }
}

impl From<CompileError> for Error {
    fn from(error: CompileError) -> Self {
        Failure::from(error).into()
    }
}
