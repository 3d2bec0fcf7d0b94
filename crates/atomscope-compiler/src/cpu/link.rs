//! Makes an object loadable, so that the runtime needs nothing but `dlopen`.

use std::path::Path;

use crate::clang::LLD;
use crate::ir::Module;
use crate::{Error, conda};

/// The code generator calls into these for what the instruction set lacks.
const SYSTEM_LIBRARIES: [&str; 3] = ["libm.so.6", "libgcc_s.so.1", "libc.so.6"];
const SYSTEM_DIRECTORIES: [&str; 4] =
    ["/lib/x86_64-linux-gnu", "/usr/lib/x86_64-linux-gnu", "/usr/lib64", "/usr/lib"];

/// Rounding to bfloat16, which libgcc has only from version 13. A double first rounds to odd, so
/// that rounding twice is exact.
const BFLOAT_ROUNDING: &str = r"
define hidden bfloat @__truncsfbf2(float %value) {
  %bits = bitcast float %value to i32
  %high = lshr i32 %bits, 16
  %odd = and i32 %high, 1
  %bias = add i32 %odd, 32767
  %biased = add i32 %bits, %bias
  %rounded = lshr i32 %biased, 16
  %nan = fcmp uno float %value, 0.0
  %quiet = or i32 %high, 64
  %chosen = select i1 %nan, i32 %quiet, i32 %rounded
  %narrow = trunc i32 %chosen to i16
  %result = bitcast i16 %narrow to bfloat
  ret bfloat %result
}

define hidden bfloat @__truncdfbf2(double %value) {
  %near = fptrunc double %value to float
  %back = fpext float %near to double
  %inexact = fcmp one double %back, %value
  %back.size = call double @llvm.fabs.f64(double %back)
  %value.size = call double @llvm.fabs.f64(double %value)
  %overshot = fcmp ogt double %back.size, %value.size
  %bits = bitcast float %near to i32
  %step = zext i1 %overshot to i32
  %truncated = sub i32 %bits, %step
  %sticky = zext i1 %inexact to i32
  %odd = or i32 %truncated, %sticky
  %single = bitcast i32 %odd to float
  %result = call bfloat @__truncsfbf2(float %single)
  ret bfloat %result
}
";

/// The function that gives the time since 1970.
pub const NANOSECONDS: &str = "__atomscope_nanoseconds";
const REAL_TIME: &str = r"
declare i32 @clock_gettime(i32, ptr)

define hidden i64 @__atomscope_nanoseconds() {
  %time = alloca [2 x i64]
  call i32 @clock_gettime(i32 0, ptr %time)
  %seconds = load i64, ptr %time
  %second.field = getelementptr i64, ptr %time, i64 1
  %fraction = load i64, ptr %second.field
  %whole = mul i64 %seconds, 1000000000
  %sum = add i64 %whole, %fraction
  ret i64 %sum
}
";

pub fn add_runtime_functions(module: Module) -> Result<(), Error> {
    if module.function(NANOSECONDS).is_some() {
        module.link(Module::parse(REAL_TIME.as_bytes())?)?;
    }
    let is_bfloat = |value: crate::ir::Value| value.ty().scalar() == crate::ir::Type::bfloat();
    if module.defined_functions().into_iter().flat_map(|function| function.instructions()).any(is_bfloat) {
        module.link(Module::parse(BFLOAT_ROUNDING.as_bytes())?)?;
    }
    Ok(())
}

pub fn shared_object(object: &[u8]) -> Result<Vec<u8>, Error> {
    let scratch = tempfile::tempdir()?;
    let (input, output) = (scratch.path().join("kernels.o"), scratch.path().join("kernels.so"));
    std::fs::write(&input, object)?;
    let find = |name| {
        SYSTEM_DIRECTORIES.iter().map(|directory| Path::new(directory).join(name)).find(|path| path.exists())
    };
    let mut command = LLD.command();
    command.args(["-shared", "-Bsymbolic", "--threads=1", "--as-needed", "-o"]).args([&output, &input]);
    LLD.run(command.args(conda::libgcc()).args(SYSTEM_LIBRARIES.into_iter().filter_map(find)))?;
    Ok(std::fs::read(output)?)
}
