//! The programs that `run` and `check` build, kept in the cache.
//!
//! Keys hold contents, options and the toolchain's digest. Paths under the working directory are
//! relative, so a project and its cache can move together, and a hit needs neither clang nor LLVM.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use atomscope_atomics::Target;
use atomscope_image::protocol::{Dialect, ObjectRequest, ProgramRequest, Request, Variant};
use atomscope_image::{Image, Key};
use serde::{Deserialize, Serialize};

use super::{include_flag, is_vendor_library, object_path, objects};
use crate::failure::{Context, Result};
use crate::payload::Installation;

/// With these the linker drops what nothing uses, and asks for none of the symbols that it names. So a
/// small `main` can include a file of a large project.
const SEPARATE_SECTIONS: [&str; 2] = ["-ffunction-sections", "-fdata-sections"];

/// Clang reads these.
const SEARCH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// Everything that decides what a program is, but for the contents of its files.
#[derive(Clone, Debug, Serialize)]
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

pub struct Program {
    pub executable: PathBuf,
    pub images: Vec<Image>,
    /// The compiler's warnings.
    pub log: String,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    /// Each file that mattered, or that would if it existed, with its digest.
    inputs: BTreeMap<PathBuf, Option<Key>>,
    executable: Key,
    images: Vec<Image>,
    log: String,
}

impl Recipe {
    /// From the cache if nothing has changed.
    pub fn build(mut self, installation: &Installation) -> Result<Program> {
        let here = std::env::current_dir().or_cannot("find the working directory")?;
        let lists = [&mut self.include_directories, &mut self.objects, &mut self.library_directories];
        for path in self.sources.iter_mut().map(|source| &mut source.0).chain(lists.into_iter().flatten()) {
            *path = relative(path, &here);
        }
        let contents: Vec<_> = self.sources.iter().map(|source| digest(&source.0)).collect();
        let environment = SEARCH_VARIABLES.map(std::env::var_os);
        let key = Key::of_value(&("program", installation.toolchain.key(), &self, &contents, environment));

        let programs = installation.cache.root().join("programs");
        let executable = |entry: &Entry| programs.join(entry.executable.to_string());
        let is_current = |entry: &Entry| {
            entry.inputs.iter().all(|(path, known)| digest(path) == *known)
                && digest(&executable(entry)) == Some(entry.executable)
        };
        let entry = match installation.cache.get(key).filter(is_current) {
            Some(entry) => entry,
            None => {
                let started = std::time::SystemTime::now();
                let entry = self.compile(installation, &programs, &here)?;
                // A file saved while we compiled may have a digest that is newer than its code.
                let during = started..=std::time::SystemTime::now();
                let saved = |path| fs::metadata(path).and_then(|file| file.modified());
                if !entry.inputs.keys().any(|path| saved(path).is_ok_and(|time| during.contains(&time))) {
                    installation.cache.put(key, &entry).or_cannot("write to the cache")?;
                }
                entry
            }
        };
        Ok(Program { executable: executable(&entry), images: entry.images, log: entry.log })
    }

    fn compile(
        &self,
        Installation { toolchain, .. }: &Installation,
        programs: &Path,
        here: &Path,
    ) -> Result<Entry> {
        let scratch = fs::create_dir_all(programs).and_then(|()| tempfile::tempdir_in(programs));
        let scratch = scratch.or_cannot("write to the cache")?;
        let requests =
            self.sources.iter().enumerate().map(|(index, (source, dialect, target))| ObjectRequest {
                source: source.clone(),
                dialect: *dialect,
                flags: self.compile_flags(),
                variants: vec![Variant { target: *target, codes: Vec::new() }],
                output: object_path(scratch.path(), index),
            });
        let replies = objects(toolchain, requests.collect())?;

        let output = scratch.path().join("program");
        let arguments = self.link_arguments(scratch.path());
        let request = ProgramRequest { arguments, self_contained: false, output: output.clone() };
        let linked = toolchain.call(&Request::Program(request))?;
        let executable = Key::of(&fs::read(&output).or_cannot("read the linked program")?);
        fs::rename(output, programs.join(executable.to_string())).or_cannot("write to the cache")?;

        let read = replies.iter().flat_map(|reply| &reply.dependencies).map(|path| relative(path, here));
        let inputs =
            self.inputs(read.collect()).into_iter().map(|path| (path.clone(), digest(&path))).collect();
        let log = replies.iter().chain([&linked]).map(|reply| &*reply.log).collect();
        let images = replies
            .into_iter()
            .chain([linked])
            .flat_map(|reply| reply.bundles)
            .map(|bundle| bundle.image)
            .collect();
        Ok(Entry { inputs, executable, images, log })
    }

    fn compile_flags(&self) -> Vec<String> {
        let includes = self.include_directories.iter().filter_map(|directory| include_flag("-I", directory));
        includes.chain(SEPARATE_SECTIONS.map(String::from)).chain(self.flags.clone()).collect()
    }

    fn link_arguments(&self, scratch: &Path) -> Vec<String> {
        let compiled = (0..self.sources.len()).map(|index| object_path(scratch, index));
        let mut arguments: Vec<_> =
            compiled.chain(self.objects.clone()).map(|path| path.display().to_string()).collect();
        for directory in self.library_directories.iter().map(|directory| directory.display().to_string()) {
            // The program starts at once, so it should find a shared library where the linker did.
            arguments
                .extend(["-L", &directory, "-Xlinker", "-rpath", "-Xlinker", &directory].map(String::from));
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
        let mut inputs: BTreeSet<_> =
            self.sources.iter().map(|source| &source.0).chain(&self.objects).cloned().collect();
        for path in &read {
            let within =
                |directory: &&Path| path.strip_prefix(directory.strip_prefix(".").unwrap_or(directory)).ok();
            for name in search.iter().filter_map(within) {
                inputs.extend(search.iter().map(|directory| directory.join(name)));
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
        }
        inputs.extend(read);
        inputs
    }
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
