//! From source to an image.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use atomscope_atomics::Target;
use atomscope_image::opencl::{self, Build, Built, Options, Product, Unit};
use atomscope_image::protocol::Dialect;
use atomscope_image::{Cache, GivenFile, Image, Language};

use super::{Error, Program, Result};
use crate::compile::{self, Input, Recipe, SavedText};
use crate::failure::{Context, Failure};
use crate::payload::Installation;

/// One file of kernels in any of the languages, and how to compile it. Host code in it never runs.
///
/// The language comes from the includes and then the extension, as for the command; `.cl` is OpenCL C.
#[derive(Clone, Debug)]
#[must_use]
pub struct Source {
    path: PathBuf,
    text: Option<String>,
    target: Option<Target>,
    include_directories: Vec<PathBuf>,
    flags: Vec<String>,
    cache: Option<PathBuf>,
}

pub(super) struct Compiled {
    pub image: Image,
    pub warnings: String,
    /// Where a text was saved for the compiler. The bitcode knows it by that path.
    pub saved_as: Option<String>,
}

impl Source {
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let (text, target, include_directories, flags, cache) = Default::default();
        Self { path: path.into(), text, target, include_directories, flags, cache }
    }

    /// Source that is in no file. Errors and findings call it `name`, such as `"count.cu"`.
    pub fn text(name: &str, text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..Self::file(name) }
    }

    /// The chip whose behaviour the kernels see. The defaults are the command's.
    pub fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    /// Defines a macro.
    pub fn define(self, name: &str, value: impl Display) -> Self {
        self.flag(format!("-D{name}={value}"))
    }

    pub fn include_directory(mut self, directory: impl Into<PathBuf>) -> Self {
        self.include_directories.push(directory.into());
        self
    }

    /// Any other option of the language's compiler, such as `-std=c++20` or `-cl-std=CL3.0`.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Uses this directory in place of the command's cache.
    pub fn cache(self, directory: impl Into<PathBuf>) -> Self {
        Self { cache: Some(directory.into()), ..self }
    }

    /// Compiles, unless the cache has the result.
    pub fn compile(self) -> Result<Program> {
        let installation = match &self.cache {
            Some(root) => Installation::in_cache(Cache::at(root).or_cannot("open the cache")?)?,
            None => Installation::open()?,
        };
        Program::new(self, installation)
    }

    pub(super) fn has_target(&self) -> bool {
        self.target.is_some()
    }

    pub(super) fn image(&self, installation: &Installation, on_nvidia: bool) -> Result<Compiled> {
        if self.path.extension().is_some_and(|extension| extension == "cl" || extension == "clcpp") {
            return self.opencl_image(installation);
        }
        let Some(text) = &self.text else { return self.image_of(&self.path, installation, on_nvidia) };
        let name =
            self.path.file_name().ok_or_else(|| Error::Usage("the source needs a file name".into()))?;
        let saved = SavedText::new(&installation.cache, name, text)?;
        let path = saved.path();

        // The compiler is given paths under the working directory as relative ones.
        let path = path.strip_prefix(std::env::current_dir().unwrap_or_default()).unwrap_or(path);
        let saved_as = Some(path.to_string_lossy().into_owned());
        let for_asserts = format!("-fmacro-prefix-map={}={}", path.display(), self.path.display());
        match self.clone().flag(for_asserts).image_of(path, installation, on_nvidia) {
            Ok(Compiled { image, warnings, .. }) => {
                Ok(Compiled { image, warnings: self.with_own_name(&saved_as, &warnings), saved_as })
            }
            Err(Error::Compile(log)) => Err(Error::Compile(self.with_own_name(&saved_as, &log))),
            Err(other) => Err(other),
        }
    }

    /// The message, with the name that the user gave in place of the saved text's path.
    pub(super) fn with_own_name(&self, saved_as: &Option<String>, message: &str) -> String {
        saved_as.as_ref().map_or(message.into(), |saved| message.replace(saved, &self.path.to_string_lossy()))
    }

    fn image_of(&self, path: &Path, installation: &Installation, on_nvidia: bool) -> Result<Compiled> {
        let input = Input { path: path.into(), stated: None };
        let unknown = || {
            Error::Usage(format!(
                "cannot tell the language of {}: give it a kernel's extension",
                self.path.display()
            ))
        };
        let dialect = match compile::dialects(&[&input], None, &self.include_directories, &self.flags) {
            Ok(dialects) => dialects.into_iter().find(|dialect| matches!(dialect, Dialect::Device(_))),
            Err(Failure::Usage(_)) => None,
            Err(other) => return Err(other.into()),
        };
        let dialect = dialect.ok_or_else(unknown)?;
        let target = self.target.unwrap_or(compile::language_of(dialect).default_target(on_nvidia));
        let recipe = Recipe {
            sources: vec![(input.path, dialect, target)],
            include_directories: self.include_directories.clone(),
            flags: self.flags.clone(),
            ..Recipe::default()
        };
        let (mut images, warnings) = recipe.images(installation)?;
        Ok(Compiled { image: images.pop().ok_or_else(unknown)?, warnings, saved_as: None })
    }

    fn opencl_image(&self, installation: &Installation) -> Result<Compiled> {
        let path = self.path.clone();
        let bytes = match &self.text {
            Some(text) => text.clone().into_bytes(),
            None => fs::read(&path).or_cannot(format_args!("read {}", path.display()))?,
        };
        let standard =
            path.extension().is_some_and(|extension| extension == "clcpp").then(|| "-cl-std=CLC++".into());
        let words = standard.into_iter().chain(self.flags.clone());
        let mut options = Options::from_words(words).map_err(|bad| Error::Compile(bad.to_string()))?;
        options.include_directories.extend(self.include_directories.clone());
        let build = Build {
            units: vec![Unit::Source(opencl::Source {
                file: GivenFile { path, bytes },
                options,
                headers: Vec::new(),
            })],
            target: self.target.unwrap_or(Language::OpenCl.default_target(false)),
            product: Product::Executable(Vec::new()),
        };
        match build.run(&installation.toolchain, &installation.cache)? {
            (Built::Executable(bundle), warnings) => {
                Ok(Compiled { image: bundle.image, warnings, saved_as: None })
            }
            (Built::Object(_), _) => Err(Error::Unsupported("the compiler returned no program".into())),
        }
    }
}
