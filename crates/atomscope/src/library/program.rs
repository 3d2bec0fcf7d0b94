//! Compiled kernels.

use std::sync::OnceLock;

use atomscope_atomics::Target;
use atomscope_image::opencl::PREBUILD_VARIABLE;
use atomscope_image::protocol::Dialect;
use atomscope_image::{Bundle, CodeKind, Language, launcher};

use super::source::Compiled;
use super::{Error, Extent, Launch, Result, Source};
use crate::compile::{Executable, Recipe};
use crate::payload::Installation;

/// The kernels of one [`Source`]. Threads can share it, and launch at the same time.
pub struct Program {
    source: Source,
    compiled: Compiled,
    /// HIP's default target has waves too wide for an NVIDIA GPU, which then needs an image of its own.
    for_nvidia: OnceLock<Result<Compiled>>,
    pub(super) installation: Installation,
    pub(super) launcher: Executable,
}

impl Program {
    pub(super) fn new(source: Source, installation: Installation) -> Result<Self> {
        let compiled = source.image(&installation, false)?;
        let main =
            (installation.toolchain.root().join(launcher::SOURCE), Dialect::C(Language::Cuda), Target::Sm90);
        let launcher = Recipe { sources: vec![main], ..Recipe::default() }.build(&installation)?.executable;
        let program = Self { source, compiled, for_nvidia: OnceLock::new(), installation, launcher };
        if std::env::var_os(PREBUILD_VARIABLE).is_some_and(|backend| backend == "nvidia") {
            // If this fails, so will the launch that needs it.
            _ = program.bundle(CodeKind::Ptx);
        }
        Ok(program)
    }

    /// Starts to describe a launch of `groups` blocks or work-groups, each of `items` threads or
    /// work-items. `kernel` is one of [`Self::kernels`], or a mangled name.
    pub fn launch<'a>(&'a self, kernel: &str, groups: impl Extent, items: impl Extent) -> Launch<'a> {
        Launch::new(self, kernel, groups, items)
    }

    /// The kernels' names. A template has one for each instantiation in the source.
    pub fn kernels(&self) -> impl Iterator<Item = &str> {
        self.compiled.image.manifest.kernels.iter().map(|kernel| &*kernel.name)
    }

    /// What the compiler had to say.
    pub fn warnings(&self) -> &str {
        &self.compiled.warnings
    }

    /// The target that was chosen, if one was.
    pub(super) fn stated_target(&self) -> Option<Target> {
        self.source.has_target().then_some(self.compiled.image.manifest.target)
    }

    fn compiled_for(&self, kind: CodeKind) -> Result<&Compiled> {
        let fits = kind != CodeKind::Ptx || self.compiled.image.manifest.target.wave_width() == 32;
        if fits || self.source.has_target() {
            return Ok(&self.compiled);
        }
        self.for_nvidia
            .get_or_init(|| self.source.image(&self.installation, true))
            .as_ref()
            .map_err(Error::clone)
    }

    pub(super) fn bundle(&self, kind: CodeKind) -> Result<Bundle> {
        let Compiled { image, saved_as, .. } = self.compiled_for(kind)?;
        let rename = |text: &str| self.source.with_own_name(saved_as, text);
        let lacking = image.manifest.unsupported_atomics();
        if !lacking.is_empty() && !matches!(kind, CodeKind::Checked(_)) {
            return Err(Error::Compile(rename(&lacking.join("\n"))));
        }
        // Host code gives such a variable its storage.
        if image.manifest.variables.iter().any(|variable| variable.symbol.contains(".managed")) {
            return Err(Error::Unsupported("the library does not support `__managed__` variables".into()));
        }
        let mut code = self.installation.toolchain.derive(&self.installation.cache, image, kind)?;
        let mut image = image.clone();
        let paths = image.manifest.files.iter_mut().map(|file| &mut file.path);
        for text in paths.chain(code.kernels.iter_mut().filter_map(|kernel| kernel.as_mut().err())) {
            *text = rename(text);
        }
        Ok(Bundle { image, codes: vec![code] })
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let kernels: Vec<_> = self.kernels().collect();
        formatter.debug_struct("Program").field("kernels", &kernels).finish_non_exhaustive()
    }
}
