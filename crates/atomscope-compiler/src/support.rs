//! Compiles the device code in the toolchain's `support` directory.

use atomscope_image::{Cache, Key, Toolchain};

use crate::Error;
use crate::clang::{self, CLANG};
use crate::ir::Module;

/// One of its files as bitcode, after LLVM's `passes` if there are any. It is compiled once for each cache.
pub fn bitcode(
    toolchain: &Toolchain,
    file: &str,
    flags: &[&str],
    passes: Option<&str>,
) -> Result<Vec<u8>, Error> {
    let (cache, key) =
        (Cache::holding(toolchain.root()), Key::of_value(&(file, flags, toolchain.key(), clang::key())));
    if let Some(bitcode) = cache.as_ref().and_then(|cache| cache.get(key)) {
        return Ok(bitcode);
    }
    let mut command = CLANG.command();
    command.args(["--target=nvptx64-nvidia-cuda", "-nogpulib", "-O2", "-emit-llvm", "-c", "-o", "-"]);
    command.args(flags).arg(toolchain.root().join(Toolchain::SUPPORT).join(file));
    let module = Module::parse(&CLANG.run(&mut command)?.stdout)?;
    module.clear_name();
    if let Some(passes) = passes {
        module.run_passes(passes)?;
    }
    let bitcode = module.bitcode();
    // A cache that cannot be written only costs time.
    cache.inspect(|cache| _ = cache.put(key, &bitcode));
    Ok(bitcode)
}
