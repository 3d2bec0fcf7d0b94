//! One call of the compiler for an OpenCL program, and its cache.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use atomscope_atomics::Target;
use serde::{Deserialize, Serialize};

use super::{Object, Options};
use crate::paths::is_system_file;
use crate::protocol::{Reply, Request};
use crate::source_text::is_changeable;
use crate::{Bundle, Cache, Code, CodeKind, CompileError, GivenFile, Inputs, Key, Toolchain};

/// Compiles the units that are source, and links them all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub units: Vec<Unit>,
    pub target: Target,
    pub product: Product,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Unit {
    Source(Source),
    Object(Object),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub file: GivenFile,
    pub options: Options,
    /// Found by `#include` before any file is.
    pub headers: Vec<GivenFile>,
}

impl Source {
    /// Source that has no file. Its name comes from its text, so that reports tell programs apart.
    pub fn unnamed(bytes: Vec<u8>, options: Options, headers: Vec<GivenFile>) -> Self {
        let path = format!("program-{:.8}.cl", Key::of(&bytes).to_string()).into();
        Self { file: GivenFile { path, bytes }, options, headers }
    }

    /// Where `#include` looks for files, in order.
    pub fn search_path(&self) -> Vec<PathBuf> {
        let beside = self.file.path.parent().filter(|parent| *parent != Path::new(""));
        let given = self.options.include_directories.iter().cloned();
        beside.map(Into::into).into_iter().chain(given).chain([".".into()]).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Product {
    Object,
    Library,
    /// An image, with this code derived from it.
    Executable(Vec<CodeKind>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Built {
    Object(Object),
    Executable(Bundle),
}

impl Build {
    /// Returns the product and the compiler's warnings. The image is cached apart from its code, so
    /// that one image serves every back end.
    pub fn run(&self, toolchain: &Toolchain, cache: &Cache) -> Result<(Built, String), CompileError> {
        let (product, kinds) = match &self.product {
            Product::Executable(kinds) => (Product::Executable(Vec::new()), kinds.clone()),
            other => (other.clone(), Vec::new()),
        };
        let environment = Toolchain::SEARCH_VARIABLES.map(std::env::var_os);
        let key = Key::of_value(&("opencl", toolchain.key(), &self.units, self.target, product, environment));
        let (mut reply, mut codes) = match cache.get_current(key) {
            Some(reply) => (reply, Vec::new()),
            None => self.compile(toolchain, cache, key)?,
        };
        let built = match (reply.object, reply.bundles.pop()) {
            (Some(object), _) => Built::Object(object),
            (None, Some(Bundle { image, .. })) => {
                if codes.is_empty() {
                    codes = kinds
                        .iter()
                        .map(|kind| toolchain.derive(cache, &image, *kind))
                        .collect::<Result<_, _>>()?;
                }
                Built::Executable(Bundle { image, codes })
            }
            (None, None) => return Err(CompileError::Helper("it returned no program".into())),
        };
        Ok((built, reply.log))
    }

    fn compile(
        &self,
        toolchain: &Toolchain,
        cache: &Cache,
        key: Key,
    ) -> Result<(Reply, Vec<Code>), CompileError> {
        let started = SystemTime::now();
        let mut reply = toolchain.call(&Request::OpenCl(self.clone()))?;
        let mut codes = Vec::new();
        // A cache that cannot be written only costs time.
        for bundle in &mut reply.bundles {
            for code in std::mem::take(&mut bundle.codes) {
                let _ = cache.put(toolchain.code_key(&bundle.image, code.kind), &code);
                codes.push(code);
            }
        }
        let (system, own): (Vec<_>, Vec<_>) =
            reply.dependencies.drain(..).partition(|path| is_system_file(path));
        if self.is_repeatable(&own)
            && let Some(inputs) = Inputs::of(self.files_that_matter(&own).into_iter().chain(system), started)
        {
            let _ = cache.put(key, &(inputs, &reply));
        }
        Ok((reply, codes))
    }

    fn sources(&self) -> impl Iterator<Item = &Source> {
        self.units.iter().filter_map(|unit| match unit {
            Unit::Source(source) => Some(source),
            Unit::Object(_) => None,
        })
    }

    /// The files that were included, and those that would be found in their place if they appeared.
    fn files_that_matter(&self, included: &[PathBuf]) -> BTreeSet<PathBuf> {
        let directories: Vec<PathBuf> = self.sources().flat_map(Source::search_path).collect();
        // A quoted name is looked for first beside the header that includes it.
        let beside_headers = included.iter().filter_map(|path| path.parent());
        let places: BTreeSet<&Path> =
            directories.iter().map(PathBuf::as_path).chain(beside_headers).collect();
        let mut paths: BTreeSet<PathBuf> = included.iter().cloned().collect();
        for path in included {
            let spellings = directories.iter().filter_map(|directory| path.strip_prefix(directory).ok());
            for spelling in spellings.chain([path.as_path()]) {
                paths.extend(places.iter().map(|place| place.join(spelling)));
            }
        }
        paths
    }

    /// Whether the result depends only on the request and on the files that were included.
    fn is_repeatable(&self, included: &[PathBuf]) -> bool {
        let files = self.sources().flat_map(|source| source.headers.iter().chain([&source.file]));
        let flags = self.sources().flat_map(|source| &source.options.flags);
        !files.map(|file| &file.bytes[..]).chain(flags.map(|flag| flag.as_encoded_bytes())).any(is_changeable)
            && !included.iter().any(|path| fs::read(path).is_ok_and(|bytes| is_changeable(&bytes)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_that_is_given_the_time_is_not_kept() {
        let is_repeatable = |options: &str| {
            let source = Source::unnamed(Vec::new(), Options::parse(options).unwrap(), Vec::new());
            Build { units: vec![Unit::Source(source)], target: Target::Generic, product: Product::Object }
                .is_repeatable(&[])
        };
        assert_eq!(["-DSTAMP=1", "-DSTAMP=__TIME__"].map(is_repeatable), [true, false]);
    }
}
