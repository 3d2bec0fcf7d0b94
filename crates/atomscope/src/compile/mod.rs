//! From sources to objects and programs, through the compiler helper.

mod cached;
pub mod cccl;
mod conditions;
mod headers;
mod language;
mod libraries;
mod saved_text;

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use atomscope_image::protocol::{Dialect, ObjectRequest, Reply, Request};
use atomscope_image::{Image, Language, Toolchain};

pub use cached::{Executable, Recipe};
pub use headers::include_flag;
pub use language::{Input, Stated, dialects, is_source};
pub use libraries::{OTHER_LIBRARIES, RUNTIMES, archive, is_vendor_library, is_vendor_library_file};
pub use saved_text::SavedText;

use crate::failure::{Failure, Result, say};

pub fn language_of(dialect: Dialect) -> Language {
    let (Dialect::Device(language) | Dialect::Cxx(language) | Dialect::C(language)) = dialect;
    language
}

/// Refuses an output that would overwrite a source.
pub fn protect_sources<'a>(output: &Path, sources: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let Ok(existing) = output.canonicalize() else { return Ok(()) };
    if sources.into_iter().any(|source| source.canonicalize().is_ok_and(|source| source == existing)) {
        return Err(Failure::Usage(format!("the output {} is one of the sources", output.display())));
    }
    Ok(())
}

pub fn show_warnings(log: &str) {
    if !log.trim().is_empty() {
        say(log.trim_end());
    }
}

/// Compiles in parallel. A failure has the logs of all the sources that failed.
pub fn objects(toolchain: &Toolchain, requests: Vec<ObjectRequest>) -> Result<Vec<Reply>> {
    requests.iter().try_for_each(refuse_wide_cuda)?;
    all_or_logs(in_parallel(requests, |request| {
        let (source, dialect, flags) = (request.source.clone(), request.dialect, request.flags.clone());
        toolchain.call(&Request::Object(request)).map_err(|error| match error.into() {
            Failure::Rejected(log) => Failure::Rejected(with_language_note(
                cccl::with_advice(log, dialect, &flags),
                &source,
                dialect,
            )),
            other => other,
        })
    }))
}

/// Every value, or the logs of all that the compiler rejected.
pub fn all_or_logs<T>(outcomes: Vec<Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut logs) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        match outcome {
            Ok(value) => values.push(value),
            Err(Failure::Rejected(log)) => logs.push(log),
            Err(other) => return Err(other),
        }
    }
    if logs.is_empty() { Ok(values) } else { Err(Failure::Rejected(logs.join("\n"))) }
}

fn refuse_wide_cuda(request: &ObjectRequest) -> Result<()> {
    let mut targets = request.variants.iter().map(|variant| variant.target);
    match targets.find(|target| target.wave_width() > 32) {
        Some(target) if request.dialect == Dialect::Device(Language::Cuda) => {
            Err(Failure::Rejected(format!(
                "error: {} is CUDA, whose warps have 32 lanes, and {target} has 64: use a target such as sm_90 or gfx1100",
                request.source.display()
            )))
        }
        _ => Ok(()),
    }
}

/// One of HIP's headers makes a file HIP, although its code may be CUDA.
fn with_language_note(log: String, source: &Path, dialect: Dialect) -> String {
    if language_of(dialect) != Language::Hip || !log.contains("undeclared identifier 'cuda") {
        return log;
    }
    format!(
        "{}\natomscope: note: {} was compiled as HIP; `-x cuda` makes it CUDA",
        log.trim_end(),
        source.display()
    )
}

pub fn refuse_unsupported_atomics<'a>(images: impl IntoIterator<Item = &'a Image>) -> Result<()> {
    let errors: Vec<_> = images.into_iter().flat_map(|image| image.manifest.unsupported_atomics()).collect();
    if errors.is_empty() { Ok(()) } else { Err(Failure::Rejected(errors.join("\n"))) }
}

/// Where the object of the source with this number goes.
pub fn object_path(scratch: &Path, index: usize) -> PathBuf {
    scratch.join(format!("{index}.o"))
}

/// Maps on one thread a core, keeping the order.
pub fn in_parallel<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.into_iter().zip(&mut results));
    let next = || queue.lock().ok()?.next();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                while let Some((item, result)) = next() {
                    *result = Some(work(item));
                }
            });
        }
    });
    results.into_iter().flatten().collect()
}
