//! What PyCUDA's hook runs in the place of `nvcc --cubin`. It reads a [`Request`] as JSON from standard input, and
//! writes a module for `cuModuleLoadData` to standard output.

use std::path::{Path, PathBuf};

use atomscope_atomics::Target;
use atomscope_image::protocol::Dialect;
use atomscope_image::{Bundle, Image, Language, source_text};
use serde::Deserialize;

use super::flags::Invocation;
use super::table::Goal;
use super::{Persona, architectures, arguments};
use crate::compile::{self, Recipe, SavedText};
use crate::embedded::{self, Piece};
use crate::failure::{Context, Failure, Result};
use crate::payload::Installation;

/// Gives the hook the command's path.
pub const VARIABLE: &str = "ATOMSCOPE_COMMAND";
/// The hook starts the command under this name.
pub const NAME: &str = "atomscope-pycuda";

/// PyCUDA's own name for the source.
const FILE_NAME: &str = "kernel.cu";

#[derive(Deserialize)]
struct Request {
    source: String,
    /// For nvcc.
    options: Vec<String>,
    /// The directory of PyCUDA's own headers, which the options name too.
    headers: PathBuf,
    /// What the source may have been made of, the likeliest first.
    pieces: Vec<Piece>,
}

pub fn serve() -> Result<u8> {
    let request: Request = serde_json::from_reader(std::io::stdin().lock()).or_cannot("read the request")?;
    let (recipe, target) = read_options(&request)?;
    let installation = Installation::open()?;
    let build = |file: &SavedText| {
        let sources = vec![(file.path().into(), Dialect::Device(Language::Cuda), target)];
        Recipe { sources, ..recipe.clone() }.images(&installation)
    };
    let save = |text| SavedText::new(&installation.cache, FILE_NAME.as_ref(), text);

    let plain = save(&request.source)?;
    let marked = embedded::with_lines(&request.source, &plain.path().to_string_lossy(), &request.pieces);
    // What only nvcc takes is repaired at the places that clang names, and those must be in the file that it compiles.
    let (images, log) = build(&save(&marked)?).or_else(|error| build(&plain).or(Err(error)))?;
    compile::show_warnings(&log);
    compile::refuse_unsupported_atomics(&images)?;
    let bundles: Vec<_> = images.into_iter().map(|image| bundle(image, &request.pieces)).collect();
    crate::command::write_out(&Bundle::encode(&bundles)).map(|()| 0)
}

/// The recipe has no source yet.
fn read_options(request: &Request) -> Result<(Recipe, Target)> {
    // Given so, those headers give no warnings, and ours can still be precompiled.
    let own_headers = format!("-I{}", request.headers.display());
    let options = request.options.iter().filter(|option| **option != own_headers).cloned().collect();
    let invocation = Invocation::parse(arguments::complete(options, Persona::Nvcc)?, Persona::Nvcc)?;
    let refused = if let Some(input) = invocation.inputs().next() {
        Some(input.path.display().to_string())
    } else if invocation.relocatable {
        Some("-rdc=true".into())
    } else {
        (invocation.goal != Goal::Program).then(|| request.options.join(" "))
    };
    if let Some(option) = refused {
        return Err(Failure::Usage(format!("`{option}` is not supported for a module of PyCUDA's")));
    }
    // A real nvcc says nothing about an option that only tunes its code, and PyCUDA makes a warning of any output.
    let targets = architectures::targets(&invocation.architectures, &mut Vec::new())?;
    let mut flags = vec!["-Wno-unknown-warning-option".to_owned()];
    flags.extend(invocation.compile_flags);
    flags.push(format!("-cxx-isystem{}", request.headers.display()));
    let recipe = Recipe { include_directories: invocation.include_directories, flags, ..Recipe::default() };
    Ok((recipe, targets.first().copied().unwrap_or(Language::Cuda.default_target(false))))
}

/// An image from the cache quotes the Python files as they were when it was compiled.
fn bundle(mut image: Image, pieces: &[Piece]) -> Bundle {
    for file in &mut image.manifest.files {
        if pieces.iter().any(|piece| piece.path == file.path) {
            file.text = source_text(&std::fs::read(Path::new(&file.path)).unwrap_or_default());
        }
    }
    Bundle { image, codes: Vec::new() }
}
