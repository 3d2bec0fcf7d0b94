//! `atomscope toolkit DIR`: a directory that builds take for CUDA's and ROCm's.
//!
//! It holds a copy of this executable, so that its compilers, headers and libraries stay of one build,
//! and no absolute path of its own but in `env.sh`, so that it can move.

mod cccl;
mod packages;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use atomscope_image::llvm::{CLANG_LINK, Llvm};
use atomscope_image::protocol::{ProgramRequest, Request};
use atomscope_image::{Language, Toolchain};

use crate::compile::{self, OTHER_LIBRARIES, RUNTIMES};
use crate::failure::{Context, Failure, Result};
use crate::payload::{self, Installation};

/// The versions that our headers claim.
pub const CUDA_VERSION: &str = "12.9.0";
pub const HIP_VERSION: &str = "6.4.0";

/// Tells a toolkit from any other directory. It is written first, so that a failed attempt can be repeated.
const STAMP: &str = "atomscope-toolkit.txt";

/// Only ROCm's own name for clang is in `bin`, where it would hide the system's.
const LINKS: &[(&str, &str)] = &[
    ("bin/nvcc", "atomscope"),
    ("bin/hipcc", "atomscope"),
    ("bin/bisheng", "atomscope"),
    ("bin/amdclang++", "atomscope"),
    ("llvm/bin/clang++", "../../bin/atomscope"),
    ("lib/llvm", "../llvm"),
    ("lib64", "lib"),
];

/// The toolkit that this executable is part of.
pub fn around_us() -> Option<PathBuf> {
    let root = std::env::current_exe().ok()?.parent()?.parent()?.to_owned();
    root.join(STAMP).is_file().then_some(root)
}

pub fn toolkit(directory: &Path) -> Result<u8> {
    let is_occupied = fs::read_dir(directory).is_ok_and(|mut entries| entries.next().is_some());
    if is_occupied && !directory.join(STAMP).is_file() {
        return Err(Failure::Usage(format!(
            "{} is neither empty nor a toolkit of ours",
            directory.display()
        )));
    }
    let loader = loader(&Installation::open()?.toolchain)?;
    let cccl = cccl::read(&compile::cccl::installed()?).or_cannot("read CCCL")?;
    let root = fs::create_dir_all(directory).and_then(|()| directory.canonicalize());
    let root = root.and_then(|root| Directory(&root).fill(&loader, &cccl).map(|()| root));
    let root = root.or_cannot(format_args!("write the toolkit to {}", directory.display()))?;
    let with = if cccl.is_empty() { "without" } else { "with" };
    crate::command::print(&format!(
        "Wrote a toolkit for CUDA {CUDA_VERSION} {with} CCCL, HIP {HIP_VERSION} and Ascend C. To build with it:\n\n    . {}",
        quoted(&root.join("env.sh"))
    ))
}

/// An archive with the API's jump table and the runtime library, as `cc` puts them in a program.
fn loader(toolchain: &Toolchain) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().or_cannot("make a temporary directory")?;
    let (object, archive) = (scratch.path().join("loader.o"), scratch.path().join("loader.a"));
    let arguments = vec!["-r".into(), "-nostdlib".into()];
    toolchain.call(&Request::Program(ProgramRequest {
        arguments,
        self_contained: true,
        output: object.clone(),
    }))?;
    compile::archive(&archive, [object])?;
    fs::read(archive).or_cannot("read the loader")
}

fn quoted(path: &Path) -> String {
    shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned()
}

struct Directory<'a>(&'a Path);

impl Directory<'_> {
    fn fill(&self, loader: &[u8], cccl: &[(String, Vec<u8>)]) -> io::Result<()> {
        self.file(STAMP, concat!("atomscope ", env!("CARGO_PKG_VERSION"), "\n"))?;
        self.write("bin/atomscope", &fs::read("/proc/self/exe")?, 0o755)?;
        LINKS.iter().try_for_each(|(name, target)| self.link(name, target))?;
        // The copy is not beside clang, which need not be on the `PATH`. Where the link leads nowhere, it is ignored.
        Llvm::find().into_iter().try_for_each(|llvm| self.link(CLANG_LINK, llvm.clang()))?;
        self.write("bin/hipconfig", self.expand(include_str!("files/hipconfig")).as_bytes(), 0o755)?;
        let enumerator = self.expand(include_str!("files/rocm_agent_enumerator"));
        self.write("bin/rocm_agent_enumerator", enumerator.as_bytes(), 0o755)?;
        self.file("env.sh", self.expand(include_str!("files/env.sh")))?;
        self.file("version.txt", format!("CUDA Version {CUDA_VERSION}\n"))?;
        self.file(".info/version", format!("{HIP_VERSION}-0\n"))?;
        self.file("nvvm/libdevice/README", "CMake knows a CUDA toolkit by this directory.\n")?;
        self.remove_cccl()?;
        for (name, bytes) in
            payload::files().filter(|(name, _)| Path::new(name).starts_with(Toolchain::INCLUDE))
        {
            self.file(name, bytes)?;
        }
        if !cccl.is_empty() {
            self.add_cccl(cccl)?;
        }
        self.libraries(loader)?;
        packages::files().into_iter().try_for_each(|(name, text)| self.file(&name, self.expand(&text)))
    }

    /// Each `.so` is a linker script, so that a program needs no library of the toolkit's when it runs.
    fn libraries(&self, loader: &[u8]) -> io::Result<()> {
        self.file("lib/libatomscope_loader.a", loader)?;
        for name in RUNTIMES.split(' ').chain(OTHER_LIBRARIES.split(' ')) {
            // Like a shared library, it serves wherever it stands on the command line.
            self.file(
                &format!("lib/lib{name}.so"),
                "EXTERN(__atomscope_table)\nINPUT(libatomscope_loader.a -ldl)\n",
            )?;
            self.link(&format!("lib/lib{name}_static.a"), "libatomscope_loader.a")?;
        }
        // When g++ links with `-fopenmp`, our objects need clang's OpenMP runtime, which has GCC's functions too.
        if let Some(openmp) = Llvm::find().and_then(|llvm| llvm.library("libomp.so")) {
            self.link("lib/libgomp.so", openmp)?;
        }
        self.link("lib/libcudadevrt.a", "libatomscope_loader.a")?;
        self.link("lib/libculibos.a", "libatomscope_loader.a")
    }

    fn expand(&self, template: &str) -> String {
        let targets = [false, true].map(|on_nvidia| Language::Hip.default_target(on_nvidia).name());
        template
            .replace("@HIP_VERSION@", HIP_VERSION)
            .replace("@AMD_TARGETS@", &targets.join(" "))
            .replace("@ROOT@", &quoted(self.0))
    }

    fn file(&self, name: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
        self.write(name, content.as_ref(), 0o644)
    }

    fn write(&self, name: &str, bytes: &[u8], mode: u32) -> io::Result<()> {
        File::options().write(true).create_new(true).mode(mode).open(self.vacate(name)?)?.write_all(bytes)
    }

    fn link(&self, name: &str, target: impl AsRef<Path>) -> io::Result<()> {
        symlink(target, self.vacate(name)?)
    }

    /// An older file is unlinked, not overwritten: it may be running.
    fn vacate(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.0.join(name);
        fs::create_dir_all(path.parent().unwrap_or(self.0))?;
        match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(path),
        }
    }
}
