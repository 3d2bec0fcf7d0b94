//! Whole modules of PTX to an image.
//!
//! [`parse`] reads the text, [`symbols`] declares and links what it names, and [`body`] translates each function.
//! [`pointers`] then makes the result look like clang's, and the rest is as for any language.

mod body;
mod description;
mod parse;
mod pointers;
mod proxy_fences;
mod replicas;
mod sources;
mod symbols;

use atomscope_image::protocol::Reply;
use atomscope_image::ptx::{Build, Origin};
use atomscope_image::{Bundle, Language, Toolchain, source_text};

use self::description::Description;
use self::parse::Unit;
use self::sources::Sources;
use super::addresses::PENDING_POINTER;
use super::parse::{Parsed, SyntaxError};
use crate::Error;
use crate::ir::{Module, Type};
use crate::normalise::{Options, normalise};

/// What clang gives for the triple of every front end.
const EMPTY_MODULE: &str = r#"
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
"#;

/// The functions of NVIDIA's device runtime library that we have.
const DEVICE_RUNTIME: &str = include_str!("device_runtime.ptx");

pub fn build(toolchain: &Toolchain, build: &Build) -> Result<Reply, Error> {
    image_of(toolchain, build, |_| {})
}

/// `adjust` sees the module while it still has the functions that nothing calls.
pub fn image_of(toolchain: &Toolchain, build: &Build, adjust: impl FnOnce(Module)) -> Result<Reply, Error> {
    let given = build.source.shown();
    let located =
        |SyntaxError { line, problem }| Error::Source(format!("{}:{line}: error: {problem}\n", given.path));
    let mut units = parse::units(&source_text(&build.source.bytes)).map_err(located)?;
    units.extend(parse::units(DEVICE_RUNTIME).map_err(located)?);
    if Description::of(&units).origin == Some(Origin::Triton) {
        proxy_fences::add(&mut units);
    }
    let description = Description::of(&units);

    let module = Module::parse(EMPTY_MODULE.as_bytes())?;
    let mut sources = Sources::new(module, given.clone(), description.origin);
    translate(module, &units, &mut sources, build).map_err(located)?;
    let (files, dependencies) = sources.finish();
    module.verify("translated")?;
    adjust(module);
    pointers::recover(module)?;
    if description.origin.is_some_and(Origin::has_blocks) {
        replicas::run(module);
    }

    let options = Options {
        toolchain,
        language: Language::Cuda,
        target: build.target,
        libraries: &[],
        in_memory: &files,
    };
    let mut image = normalise(module, &options)?;
    description.apply(&mut image.manifest);
    Ok(Reply { bundles: vec![Bundle { image, codes: Vec::new() }], dependencies, ..Reply::default() })
}

fn translate(module: Module, units: &[Unit], sources: &mut Sources, build: &Build) -> Parsed {
    module.add_function(PENDING_POINTER, Type::pointer().function(&[Type::int(64), Type::int(32)]));
    for (unit, linked) in units.iter().zip(symbols::link(module, units)?) {
        for &(function, definition) in &linked.definitions {
            body::translate(
                function,
                definition,
                linked.symbols.clone(),
                sources.of(unit, function),
                build.target,
            )?;
        }
    }
    Ok(())
}
