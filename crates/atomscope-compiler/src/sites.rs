//! Source files and sites, found from debug locations.

use atomscope_image::{Location, Manner, Site, SiteKind, SourceFile, Usage, paths};

use crate::ir::{Frame, Module, Value};

/// Stands for the toolchain's directory in debug locations.
pub const TOOLCHAIN_PATH: &str = atomscope_image::Toolchain::SHOWN_AS;

pub struct Sites {
    pub files: Vec<SourceFile>,
    pub sites: Vec<Site>,
}

/// The C++ library, and the parts of CCCL's libcu++ that are, like our own, only spellings of atomics.
const LANGUAGE_HEADERS: [&str; 10] = [
    "/include/c++/",
    "/lib/clang/",
    "cuda/std/atomic",
    "cuda/std/__atomic/",
    "cuda/__atomic/",
    "cuda/std/__semaphore/",
    "cuda/__semaphore/",
    "cuda/std/__latch/",
    "cuda/__latch/",
    "cuda/std/__thread/",
];

/// Whether a frame lies in the user's own code, and in no header of ours or of the C++ library.
pub fn is_users(frame: &Frame) -> bool {
    frame.line != 0
        && !frame.path.starts_with(TOOLCHAIN_PATH)
        && !LANGUAGE_HEADERS.iter().any(|library| frame.path.contains(library))
}

/// An instruction's frames in the user's own code; failing that, any that it has.
fn user_frames(value: Value) -> Vec<Frame> {
    let (users, others): (Vec<Frame>, Vec<Frame>) = value.frames().into_iter().partition(is_users);
    if !users.is_empty() {
        users
    } else if value.is_instruction() {
        user_frames(value.block().function())
    } else {
        others
    }
}

impl Sites {
    /// Starts with every file that a site of this module could lie in. `in_memory` files are not read from disk.
    pub fn new(module: Module, in_memory: &[SourceFile]) -> Self {
        let mut files: Vec<SourceFile> = Vec::new();
        for function in
            module.defined_functions().into_iter().filter(|function| !function.frames().is_empty())
        {
            for Frame { path, .. } in
                function.instructions().into_iter().chain([function]).flat_map(user_frames)
            {
                if files.iter().all(|file| file.path != path) {
                    let known = in_memory.iter().find(|file| file.path == path).map(|file| file.text.clone());
                    let read = || {
                        atomscope_image::source_text(
                            &std::fs::read(paths::seen_from_here(&path)).unwrap_or_default(),
                        )
                    };
                    files.push(SourceFile { text: known.unwrap_or_else(read), path });
                }
            }
        }
        Self { files, sites: Vec::new() }
    }

    pub fn locations(&self, value: Value) -> Vec<Location> {
        let locate = |frame: Frame| {
            let file = self.files.iter().position(|file| file.path == frame.path)?;
            Some(Location { file: file as u32, line: frame.line, column: frame.column })
        };
        user_frames(value).into_iter().filter_map(locate).collect()
    }

    /// Of an instruction or a function.
    pub fn location(&self, value: Value) -> Location {
        self.locations(value).first().copied().unwrap_or_default()
    }

    /// Adds a site of another kind at the place of an existing one, and returns its index.
    pub fn add_like(&mut self, original: u32, kind: SiteKind) -> u32 {
        self.sites.push(Site { kind, ..self.sites[original as usize].clone() });
        self.sites.len() as u32 - 1
    }

    /// Adds a site at an instruction, and returns its index.
    pub fn add(&mut self, instruction: Value, kind: SiteKind) -> u32 {
        let mut locations = self.locations(instruction).into_iter();
        let location = locations.next().unwrap_or_default();
        let mut callers: Vec<Location> = locations.collect();
        callers.dedup_by_key(|caller| (caller.file, caller.line));
        self.sites.push(Site {
            is_in_own_shared: false,
            kind,
            location,
            callers,
            usage: Usage::default(),
            object: None,
            parameters: Vec::new(),
            in_lockstep: false,
            flow: None,
            manner: Manner::Ordinary,
            flags: Default::default(),
        });
        self.sites.len() as u32 - 1
    }
}

/// `path:line:column` of an instruction, for messages.
pub fn describe(instruction: Value) -> String {
    match user_frames(instruction).first() {
        Some(Frame { path, line, column }) => format!("{}:{line}:{column}", paths::seen_from_here(path)),
        None => "<unknown>".into(),
    }
}
