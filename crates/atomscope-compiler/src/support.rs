//! Compiles the device code in the toolchain's `support` directory.

use atomscope_image::{Cache, Key, Shelf, Toolchain};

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
    once(toolchain, Key::of_value(&(file, flags)), || compile(toolchain, file, flags, passes))
}

/// For what clang makes of the toolchain's own files: takes it from the cache, or makes it. `name` tells it from the rest.
pub fn once(
    toolchain: &Toolchain,
    name: Key,
    make: impl FnOnce() -> Result<Vec<u8>, Error>,
) -> Result<Vec<u8>, Error> {
    let (cache, key) =
        (Cache::holding(toolchain.root()), Key::of_value(&(name, toolchain.key(), clang::key())));
    if let Some(bytes) = cache.as_ref().and_then(|cache| cache.get_bytes(Shelf::Entries, key)) {
        return Ok(bytes);
    }
    let bytes = make()?;
    // A cache that cannot be written only costs time.
    cache.inspect(|cache| _ = cache.put_bytes(Shelf::Entries, key, &bytes));
    Ok(bytes)
}

fn compile(
    toolchain: &Toolchain,
    file: &str,
    flags: &[&str],
    passes: Option<&str>,
) -> Result<Vec<u8>, Error> {
    let mut command = CLANG.command();
    command.args(["--target=nvptx64-nvidia-cuda", "-nogpulib", "-O2", "-emit-llvm", "-c", "-o", "-"]);
    command.args(flags).arg(toolchain.root().join(Toolchain::SUPPORT).join(file));
    let module = Module::parse(&CLANG.run(&mut command)?.stdout)?;
    module.clear_name();
    if let Some(passes) = passes {
        module.run_passes(passes)?;
    }
    Ok(module.bitcode())
}
