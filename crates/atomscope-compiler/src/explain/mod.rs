//! The compiler's part of `atomscope explain`.

mod ascend;
mod survey;
mod uncalled;

use atomscope_atomics::{Target, Vendor};
use atomscope_image::explain::Request;
use atomscope_image::protocol::{Dialect, ObjectRequest, Reply};
use atomscope_image::{Language, Toolchain};

use crate::clang::{self, CLANG};
use crate::{Error, from_ptx, object, opencl};

/// Makes clang emit inline and static functions that nothing calls, such as a header's.
const ALL_FUNCTIONS: &str = "-femit-all-decls";

pub fn serve(toolchain: &Toolchain, request: Request) -> Result<Reply, Error> {
    let mut reply = match request {
        Request::Device(request) => device_code(toolchain, request)?,
        Request::OpenCl(build) => opencl::build(toolchain, &build, uncalled::keep)?,
        Request::Ptx(build) => from_ptx::module::image_of(toolchain, &build, uncalled::keep)?,
        Request::Assemble { target, module } => {
            return Ok(Reply { assembly: assemble(target, &module)?, ..Reply::default() });
        }
    };
    let bundle = reply.bundles.pop().ok_or_else(|| Error::Internal("there is no image to survey".into()))?;
    Ok(Reply { survey: survey::run(bundle.image)?, ..reply })
}

fn device_code(toolchain: &Toolchain, mut request: ObjectRequest) -> Result<Reply, Error> {
    let is_ascend = request.dialect == Dialect::Device(Language::Ascend);
    let keep = if is_ascend { uncalled::keep_in_ascend } else { uncalled::keep };
    request.flags.push(ALL_FUNCTIONS.into());
    object::device_code(toolchain, &request, keep).or_else(|_| {
        // An inline function may hold what is an error only if device code calls it.
        request.flags.pop();
        object::device_code(toolchain, &request, keep)
    })
}

/// Runs no optimiser, so that the code is that of the instructions given.
fn assemble(target: Target, module: &str) -> Result<String, Error> {
    let mut command = CLANG.command();
    if target.vendor() == Some(Vendor::Amd) {
        command.args(["--target=amdgcn-amd-amdhsa", &format!("-mcpu={target}")]);
    } else {
        command.args(["--target=nvptx64-nvidia-cuda", &format!("-march={target}"), "--cuda-feature=+ptx87"]);
    }
    command.args(["-nogpulib", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-x", "ir", "-", "-o", "-"]);
    let output = CLANG.run(command.stdin(clang::input(module.as_bytes())?)).map_err(|error| match error {
        Error::Source(log) => Error::Internal(log),
        other => other,
    })?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
