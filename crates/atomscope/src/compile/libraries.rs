//! The vendors' libraries, whose place ours takes.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use atomscope_image::llvm::Llvm;

use crate::failure::{Context, Failure, Result};

/// Our runtime library does their work.
pub const RUNTIMES: &str = "cudart cuda amdhip64 hip_hcc hiprtc ascendcl acl_rt";

/// Our headers refuse their functions, or need nothing from them.
pub const OTHER_LIBRARIES: &str = "cudadevrt culibos cublas cublasLt cusparse cufft curand cusolver \
    nvrtc nvJitLink nvToolsExt hipblas hipblaslt rocblas hipsparse hipfft hiprand rocrand hipsolver rccl roctx64 \
    tiling_api ascendc_runtime ascendalog";

/// The same, but no part of a vendor's toolkit: a build that found them in ours would turn on features
/// that it can do without.
const SEPARATE_LIBRARIES: &str = "cudnn nccl";

pub fn is_vendor_library(library: &str) -> bool {
    let name = library.strip_suffix("_static").unwrap_or(library);
    [RUNTIMES, OTHER_LIBRARIES, SEPARATE_LIBRARIES]
        .iter()
        .flat_map(|list| list.split(' '))
        .any(|known| known == name)
}

/// As `libcudart.so.12` or `libcudart_static.a`, in any directory.
pub fn is_vendor_library_file(path: &Path) -> bool {
    let parts = path.file_name().and_then(|name| name.to_str()?.strip_prefix("lib")?.split_once('.'));
    parts.is_some_and(|(name, rest)| {
        matches!(rest.split('.').next(), Some("a" | "so")) && is_vendor_library(name)
    })
}

/// Writes a new static library.
pub fn archive(output: &Path, members: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<()> {
    let scratch = tempfile::tempdir().or_cannot("make a temporary directory")?;
    let fresh = scratch.path().join("library.a");
    let program = Llvm::find().and_then(|llvm| llvm.program("llvm-ar")).unwrap_or("ar".into());
    let ar = Command::new(program).arg("qcsD").arg(&fresh).args(members).output();
    let ar = ar.or_cannot("run llvm-ar, or ar of the package binutils")?;
    if !ar.status.success() {
        return Err(Failure::Rejected(String::from_utf8_lossy(&ar.stderr).into_owned()));
    }
    std::fs::copy(fresh, output).map(drop).or_cannot(format_args!("write {}", output.display()))
}
