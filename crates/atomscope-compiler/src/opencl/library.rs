//! Our part of the built-in library, in `support/opencl`. Each file is compiled into the cache when a
//! program first needs it.

use std::fs;
use std::path::{Path, PathBuf};

use atomscope_atomics::Target;
use atomscope_image::opencl::Options;
use atomscope_image::{Cache, Key, Toolchain};

use super::{compile, split_mangled};
use crate::Error;
use crate::clang::{self, CLANG, RAW_BITCODE};
use crate::ir::Module;

/// Whether a file may define a function, given its name and parameter codes.
type Defines = fn(&str, &str) -> bool;

fn is_collective(name: &str, _: &str) -> bool {
    (name.starts_with("sub_group_") || name.starts_with("work_group_")) && name != "work_group_barrier"
}

fn takes_or_gives_half(name: &str, parameters: &str) -> bool {
    // libclc has `vload_half` and its like.
    name.starts_with("convert_half") || name == "nan" || parameters.contains("Dh") && !name.contains("_half")
}

/// A file calls only those below it, and libclc.
const FILES: [(&str, Defines); 10] = [
    ("half.cl", takes_or_gives_half),
    ("native_math.cl", |name, _| name.starts_with("native_")),
    ("async_copies.cl", |name, _| {
        name.starts_with("async_") || ["wait_group_events", "prefetch"].contains(&name)
    }),
    ("collectives.cl", is_collective),
    ("scratch.ll", is_collective),
    ("generic_atomics.cl", |_, parameters| parameters.starts_with("PVU7_Atomic")),
    ("global_atomics.cl", |_, parameters| parameters.starts_with("PU3AS1VU7_Atomic")),
    ("local_atomics.cl", |_, parameters| parameters.starts_with("PU3AS3VU7_Atomic")),
    ("legacy_atomics.cl", |name, parameters| name.starts_with("atom") && !parameters.contains("_Atomic")),
    ("work_items.cl", |_, _| true),
];

/// Bitcode files, in `directory`, that hold the built-in functions which a module calls.
pub fn needed_by(
    module: Module,
    toolchain: &Toolchain,
    target: Target,
    directory: &Path,
) -> Result<Vec<PathBuf>, Error> {
    let undefined = module.functions().into_iter().filter(|function| function.is_declaration());
    let symbols: Vec<String> = undefined.map(|function| function.name()).collect();
    let called: Vec<_> = symbols.iter().map(|symbol| split_mangled(symbol).unwrap_or((symbol, ""))).collect();
    let cache = Cache::open()?;
    let mut paths = Vec::new();
    for (file, _) in
        FILES.iter().filter(|(_, defines)| called.iter().any(|(name, parameters)| defines(name, parameters)))
    {
        let key =
            Key::of_value(&("opencl library", toolchain.key(), clang::key(), file, target.wave_width()));
        let bitcode = match cache.get(key) {
            Some(bitcode) => bitcode,
            // A cache that cannot be written only costs time.
            None => compile_file(toolchain, file, target).inspect(|bitcode| _ = cache.put(key, bitcode))?,
        };
        paths.push(directory.join(file));
        fs::write(directory.join(file), bitcode)?;
    }
    Ok(paths)
}

/// It has no line information, so that its code takes the lines of its callers.
fn compile_file(toolchain: &Toolchain, file: &str, target: Target) -> Result<Vec<u8>, Error> {
    let path = compile::support_file(toolchain, file);
    let module = if file.ends_with(".ll") {
        Module::parse(&fs::read(path)?)?
    } else {
        let options = Options::parse("-cl-std=CL3.0").map_err(|error| Error::Internal(error.to_string()))?;
        let mut command = compile::command(toolchain, &options, Target::Generic);
        command.arg(format!("-DWAVE_WIDTH={}", target.wave_width())).args(RAW_BITCODE);
        Module::parse(&CLANG.run(command.args(["-g0", "-o", "-"]).arg(path))?.stdout)?
    };
    module.clear_name();
    module.run_passes("function(mem2reg)")?;
    Ok(module.bitcode())
}
