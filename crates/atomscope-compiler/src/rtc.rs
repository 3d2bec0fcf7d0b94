//! CUDA or HIP source text to an image, with no host code.

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use atomscope_image::protocol::{Dialect, ObjectRequest, Reply};
use atomscope_image::rtc::Build;
use atomscope_image::{Bundle, GivenFile, Language, SourceFile, Toolchain};

use crate::analysis::pointers::constant_offset;
use crate::clang::{self, CLANG};
use crate::ir::Module;
use crate::normalise::{Options, normalise};
use crate::{Error, atomic_flags, object};

/// With a number, a variable that points to what a name expression names.
const NAME_PREFIX: &str = "__atomscope_name_";

pub fn build(toolchain: &Toolchain, build: &Build) -> Result<Reply, Error> {
    let scratch = tempfile::tempdir()?;
    let directory = scratch.path().join("given");
    let placed = |file: &GivenFile| GivenFile { path: inside(&file.path), ..file.clone() };
    let mut files: Vec<GivenFile> = build.headers.iter().chain([&build.source]).map(placed).collect();
    let main = files.len() - 1;
    for (index, expression) in build.name_expressions.iter().enumerate() {
        let start = format!("\n__device__ const void *{NAME_PREFIX}{index} = (const void *)(");
        files[main].bytes.extend([start.as_bytes(), expression.as_encoded_bytes(), b");"].concat());
    }
    for file in &files {
        let path = directory.join(&file.path);
        fs::create_dir_all(path.parent().unwrap_or(&directory))?;
        fs::write(path, &file.bytes)?;
    }

    let prefix = format!("{}/", directory.display());
    let is_hiprtc = build.language == Language::Hip;
    let mut own_flags = vec![format!("-I{prefix}"), format!("-ffile-prefix-map={prefix}=")];
    own_flags.extend(is_hiprtc.then(|| "-D__HIPCC_RTC__".into()));
    // The request's flags also say how to compile. Macros and paths only pass through, and may hold any bytes.
    let how = |flag: &OsString| {
        flag.to_str()
            .filter(|flag| ["-f", "-m", "--"].iter().any(|start| flag.starts_with(start)))
            .map(String::from)
    };
    let request = ObjectRequest {
        source: directory.join(&files[main].path),
        dialect: Dialect::Device(build.language),
        flags: own_flags.into_iter().chain(build.flags.iter().filter_map(how)).collect(),
        variants: Vec::new(),
        output: PathBuf::new(),
    };
    let pass = || {
        let mut command = object::device_command(toolchain, &request, build.target)?;
        command.args(build.flags.iter().filter(|flag| how(flag).is_none()));
        Ok::<_, Error>(command)
    };
    let mut command = pass()?;
    let list = scratch.path().join("device.d");
    clang::list_dependencies(&mut command, &list);
    if is_hiprtc {
        command.args(["-include", "hip/hip_fp16.h"]);
    }
    command.args(["-o", "-"]).arg(&request.source);
    let tidy = |log: &str| object::without_triple(log).replace(&prefix, "");
    let output = CLANG.run(&mut command).map_err(|error| match error {
        Error::Source(log) => Error::Source(tidy(&log)),
        other => other,
    })?;

    let module = Module::parse(&output.stdout)?;
    let mut dependencies = clang::read_dependencies(toolchain, &list)?;
    let mut blocks = atomic_flags::blocks(pass()?, &request.source, &dependencies)?;
    blocks.iter_mut().for_each(|block| block.path = block.path.replace(&prefix, ""));
    atomic_flags::mark(module, &request.flags, &blocks);
    let symbols = take_symbols(module, &build.name_expressions)?;
    let files: Vec<SourceFile> = files.iter().map(GivenFile::shown).collect();
    let options = Options {
        toolchain,
        language: build.language,
        target: build.target,
        libraries: &[],
        in_memory: &files,
    };
    let bundles = vec![Bundle { image: normalise(module, &options)?, codes: Vec::new() }];
    dependencies.retain(|path| !path.starts_with(&directory));
    Ok(Reply { log: tidy(&output.log), bundles, dependencies, symbols, ..Reply::default() })
}

/// A name as a path that cannot leave its directory.
fn inside(name: &Path) -> PathBuf {
    name.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

fn take_symbols(module: Module, expressions: &[OsString]) -> Result<Vec<String>, Error> {
    let take = |(index, expression): (usize, &OsString)| {
        let expression = expression.display();
        let pointer = module.variable(&format!("{NAME_PREFIX}{index}"));
        let named =
            pointer.and_then(|pointer| pointer.initializer()).map(|value| constant_offset(module, value));
        match pointer.zip(named) {
            Some((pointer, (named, 0))) if named.is_function() || named.is_variable() => {
                pointer.delete();
                named.export();
                Ok(named.name())
            }
            _ => Err(Error::Source(format!(
                "error: `{expression}` names no kernel and no variable's address\n"
            ))),
        }
    };
    expressions.iter().enumerate().map(take).collect()
}
