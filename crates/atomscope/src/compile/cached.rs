//! The programs that `run` and `check` build, kept in the cache.
//!
//! Keys hold contents, options and the toolchain's digest. Paths under the working directory are
//! relative, so a project and its cache can move together, and a hit needs neither clang nor LLVM.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

use atomscope_atomics::Target;
use atomscope_image::llvm::Llvm;
use atomscope_image::paths::{SYSTEM_HEADERS, SYSTEM_LIBRARIES, is_system_file};
use atomscope_image::protocol::{Dialect, ObjectRequest, ProgramRequest, Reply, Request, Variant};
use atomscope_image::{Cache, Image, Inputs, Key, Language, Pin, Shelf, Toolchain, source_text};
use serde::{Deserialize, Serialize};

use super::headers::mentioned_headers;
use super::{cccl, include_flag, is_vendor_library, object_path, objects};
use crate::failure::{Context, Failure, Result};
use crate::payload::Installation;

/// With these the linker drops what nothing uses, and asks for none of the symbols that it names. So a
/// small `main` can include a file of a large project.
const SEPARATE_SECTIONS: [&str; 2] = ["-ffunction-sections", "-fdata-sections"];

/// Everything that decides what a program is, but for the contents of its files.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Recipe {
    pub sources: Vec<(PathBuf, Dialect, Target)>,
    pub include_directories: Vec<PathBuf>,
    /// `-D`, `-O` and `-std=`.
    pub flags: Vec<String>,
    /// Objects and libraries given by path.
    pub objects: Vec<PathBuf>,
    pub library_directories: Vec<PathBuf>,
    pub libraries: Vec<String>,
}

/// A linked program, which stays in the cache while this value lives.
pub struct Executable {
    path: PathBuf,
    _pin: Pin,
}

impl Executable {
    pub fn path(&self) -> &Path {
        &self.path
    }
}

pub struct Program {
    pub executable: Executable,
    pub images: Vec<Image>,
    /// The compiler's warnings.
    pub log: String,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    executable: Option<Key>,
    images: Vec<Image>,
    log: String,
    /// The flags that found CCCL, if the program asks for any of it. Any other program can move to a machine with another.
    cccl: Option<Vec<String>>,
}

type Built = (Entry, Option<Executable>);

impl Recipe {
    /// From the cache if nothing has changed.
    pub fn build(self, installation: &Installation) -> Result<Program> {
        let (entry, executable) = self.obtain(installation, true)?;
        Ok(Program { executable: executable.expect("it was linked"), images: entry.images, log: entry.log })
    }

    /// The device code and the warnings alone, so the sources need no `main`.
    pub fn images(self, installation: &Installation) -> Result<(Vec<Image>, String)> {
        self.obtain(installation, false).map(|(entry, _)| (entry.images, entry.log))
    }

    fn obtain(mut self, installation: &Installation, links: bool) -> Result<Built> {
        let here = std::env::current_dir().or_cannot("find the working directory")?;
        let lists = [&mut self.include_directories, &mut self.objects, &mut self.library_directories];
        for path in self.sources.iter_mut().map(|source| &mut source.0).chain(lists.into_iter().flatten()) {
            *path = relative(path, &here);
            if path.to_str().is_none() {
                return Err(Failure::Usage(format!("the path {path:?} is not UTF-8")));
            }
        }
        let contents: Vec<_> = self.sources.iter().map(|source| digest(&source.0)).collect();
        let environment = Toolchain::SEARCH_VARIABLES.map(std::env::var_os);
        let key =
            Key::of_value(&("program", links, installation.toolchain.key(), &self, &contents, environment));

        let cache = &installation.cache;
        let cccl = cccl::flags(Dialect::Device(Language::Cuda), &self.compile_flags())?;
        let is_current = |(inputs, entry): &(Inputs, Entry)| {
            entry.cccl.as_ref().is_none_or(|used| *used == cccl) && inputs.are_current()
        };
        if let Some((_, entry)) = cache.get(key).filter(is_current) {
            let path = entry.executable.map(|key| cache.shelf(Shelf::Programs).join(key.to_string()));
            let executable = path.map(|path| Executable { _pin: Pin::new(&path), path });
            if executable.as_ref().and_then(|executable| digest(&executable.path)) == entry.executable {
                return Ok((entry, executable));
            }
        }
        let started = std::time::SystemTime::now();
        let ((mut entry, executable), read) = self.compile(installation, links, &here)?;
        entry.cccl = read.iter().any(|path| mentions_cccl(path)).then_some(cccl);
        if let Some(inputs) = Inputs::of(self.inputs(read), started) {
            cache.put(key, &(inputs, &entry)).or_cannot("write to the cache")?;
        }
        Ok((entry, executable))
    }

    /// Also gives the files that were read.
    fn compile(
        &self,
        installation: &Installation,
        links: bool,
        here: &Path,
    ) -> Result<(Built, BTreeSet<PathBuf>)> {
        let Installation { cache, toolchain } = installation;
        let scratch = tempfile::tempdir_in(cache.shelf(Shelf::Programs))
            .or_cannot(format_args!("write to the cache ({} moves it)", Cache::VARIABLE))?;
        let requests = self.sources.iter().enumerate().map(|(index, (source, dialect, target))| {
            Ok(ObjectRequest {
                source: source.clone(),
                dialect: *dialect,
                flags: [self.compile_flags(), cccl::flags(*dialect, &self.compile_flags())?].concat(),
                variants: vec![Variant { target: *target, codes: Vec::new() }],
                output: object_path(scratch.path(), index),
            })
        });
        let replies = objects(toolchain, requests.collect::<Result<_>>()?)?;

        let output = scratch.path().join("program");
        let arguments = self.link_arguments(scratch.path());
        let request = ProgramRequest { arguments, self_contained: false, output: output.clone() };
        let linked = if links { toolchain.call(&Request::Program(request))? } else { Reply::default() };
        let (executable, kept) = links.then(|| keep(cache, &output)).transpose()?.unzip();

        let portable =
            |path: &PathBuf| if is_system_file(path) { path.clone() } else { relative(path, here) };
        let read = replies.iter().flat_map(|reply| &reply.dependencies).map(portable).collect();
        let log = replies.iter().chain([&linked]).map(|reply| &*reply.log).collect();
        let images = replies
            .into_iter()
            .chain([linked])
            .flat_map(|reply| reply.bundles)
            .map(|bundle| bundle.image)
            .collect();
        Ok(((Entry { executable, images, log, cccl: None }, kept), read))
    }

    fn compile_flags(&self) -> Vec<String> {
        let includes = self.include_directories.iter().filter_map(|directory| include_flag("-I", directory));
        includes.chain(SEPARATE_SECTIONS.map(String::from)).chain(self.flags.clone()).collect()
    }

    fn link_arguments(&self, scratch: &Path) -> Vec<String> {
        let compiled = (0..self.sources.len()).map(|index| object_path(scratch, index));
        let mut arguments: Vec<_> =
            compiled.chain(self.objects.clone()).map(|path| path.display().to_string()).collect();
        arguments
            .extend(self.library_directories.iter().map(|directory| format!("-L{}", directory.display())));
        // The program starts at once, so it should find a shared library where the linker did.
        let is_shared =
            |path: &&PathBuf| path.extension().is_none_or(|it| it != "o" && it != "obj" && it != "a");
        let beside =
            self.objects.iter().filter(is_shared).map(|path| Path::new(".").join(path.with_file_name("")));
        for directory in self.library_directories.iter().cloned().chain(beside) {
            arguments
                .extend(["-Xlinker", "-rpath", "-Xlinker", &directory.to_string_lossy()].map(String::from));
        }
        let libraries = self.libraries.iter().filter(|library| !is_vendor_library(library));
        arguments.extend(libraries.map(|library| format!("-l{library}")));
        arguments.push("-Wl,--gc-sections".into());
        arguments
    }

    /// The files read, the libraries, and the places where a new file would take the place of one.
    fn inputs(&self, read: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        let beside_sources = self.sources.iter().filter_map(|source| source.0.parent());
        let search: BTreeSet<_> =
            beside_sources.chain(self.include_directories.iter().map(PathBuf::as_path)).collect();
        // The compilers of a conda environment take that for the system.
        let conda = Llvm::find().filter(|llvm| llvm.conda_sysroot().is_some()).map(Llvm::prefix);
        let system = |usual: &[&str], in_conda| match conda {
            Some(prefix) => vec![prefix.join(in_conda)],
            None => usual.iter().map(PathBuf::from).collect(),
        };
        let (system_headers, system_libraries) =
            (system(&SYSTEM_HEADERS, "include"), system(&SYSTEM_LIBRARIES, "lib"));
        let mut inputs: BTreeSet<_> =
            self.sources.iter().map(|source| &source.0).chain(&self.objects).cloned().collect();
        for path in read.iter().filter(|path| !is_system_file(path)) {
            let within =
                |directory: &&Path| path.strip_prefix(directory.strip_prefix(".").unwrap_or(directory)).ok();
            for name in search.iter().filter_map(within) {
                inputs.extend(search.iter().map(|directory| directory.join(name)));
            }
            let text = source_text(&fs::read(path).unwrap_or_default());
            for name in mentioned_headers(&text) {
                let directories = search
                    .iter()
                    .copied()
                    .chain(path.parent())
                    .chain(system_headers.iter().map(PathBuf::as_path));
                let places = directories.map(|directory| directory.join(name));
                inputs.extend(places.filter(|place| !place.exists()));
            }
        }
        for library in &self.libraries {
            let names = match library.strip_prefix(':') {
                Some(name) => vec![name.to_owned()],
                None => vec![format!("lib{library}.a"), format!("lib{library}.so")],
            };
            for directory in &self.library_directories {
                inputs.extend(names.iter().map(|name| directory.join(name)));
            }
            // The system's shared libraries are loaded as they are when the program starts.
            inputs.extend(system_libraries.iter().map(|directory| directory.join(&names[0])));
        }
        inputs.extend(read);
        inputs
    }
}

fn mentions_cccl(path: &Path) -> bool {
    !is_system_file(path)
        && mentioned_headers(&source_text(&fs::read(path).unwrap_or_default())).any(cccl::is_header)
}

/// Moves a new program to its place in the cache.
fn keep(cache: &Cache, linked: &Path) -> Result<(Key, Executable)> {
    let bytes = fs::read(linked).or_cannot("read the linked program")?;
    let key = Key::of(&bytes);
    let path = cache.shelf(Shelf::Programs).join(key.to_string());
    // Replacing an equal file would take it from under another process's pin.
    let mut pin = Pin::new(&path);
    if digest(&path) != Some(key) {
        pin = Pin::new(linked);
        fs::rename(linked, &path).or_cannot("write to the cache")?;
        cache.has_grown(bytes.len() as u64);
    }
    Ok((key, Executable { path, _pin: pin }))
}

fn digest(path: &Path) -> Option<Key> {
    fs::read(path).ok().map(|bytes| Key::of(&bytes))
}

/// One spelling for every path under the working directory.
fn relative(path: &Path, here: &Path) -> PathBuf {
    let components = path.strip_prefix(here).unwrap_or(path).components();
    let plain: PathBuf = components.filter(|component| *component != Component::CurDir).collect();
    let looks_like_flag = plain.as_os_str().as_encoded_bytes().starts_with(b"-");
    if plain.as_os_str().is_empty() || looks_like_flag { Path::new(".").join(plain) } else { plain }
}
