//! Gives instructions their lines: those of the source where `.loc` names them, and otherwise those of the PTX.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use atomscope_image::{SourceFile, paths, ptx, source_text};

use super::super::syntax::SourcePlace;
use super::parse::Unit;
use crate::ir::{Frame, Lines, Module, Position, Value};
use crate::sites::TOOLCHAIN_PATH;

/// Parts of the paths of the files that only spell a language's own operations, as our headers do. A finding names
/// the line that calls them. `cuda/pipeline` is not among them, because a review of libcu++ names its lines.
const LANGUAGE_FILES: [&str; 25] = [
    "/include/crt/",
    "/include/sm_",
    "/include/device_atomic_functions.",
    "/include/device_functions.",
    "/include/device_double_functions.",
    "/include/vector_functions.",
    "/include/cooperative_groups.h",
    "/include/cooperative_groups/",
    "/include/cuda_awbarrier",
    "/include/cuda_bf16.",
    "/include/cuda_fp16.",
    "/include/cuda_fp8.",
    "/include/cuda_pipeline",
    "/cuda/__barrier/",
    "/cuda/__memcpy_async/",
    "/cuda/__ptx/",
    "/cuda/std/__barrier/",
    "/triton/language/",
    "/triton/experimental/gluon/language/",
    "/numba/cpython/",
    "/numba/np/",
    "/numba/cuda/cpython/",
    "/numba/cuda/np/",
    "/numba/cuda/intrinsic",
    "/numba/cuda/cg.py",
];

pub struct Sources {
    lines: Lines,
    ptx: SourceFile,
    /// Numba gives every instruction column 1.
    has_columns: bool,
    /// The files that some position lies in.
    used: BTreeSet<String>,
}

impl Sources {
    pub fn new(module: Module, ptx: SourceFile, origin: Option<ptx::Origin>) -> Self {
        let has_columns = origin != Some(ptx::Origin::Numba);
        Self { lines: Lines::new(module), ptx, has_columns, used: BTreeSet::new() }
    }

    pub fn of<'a>(&'a mut self, unit: &'a Unit, function: Value) -> FunctionSources<'a> {
        FunctionSources { sources: self, unit, function, latest: HashMap::new() }
    }

    /// The texts that findings quote, and the files that they were read from.
    pub fn finish(self) -> (Vec<SourceFile>, Vec<PathBuf>) {
        self.lines.finish();
        let (mut files, mut read) = (vec![self.ptx], Vec::new());
        for path in self.used {
            // The PTX may name anything, such as a device that never ends.
            let here = PathBuf::from(paths::seen_from_here(&path));
            let is_source = |file: fs::Metadata| file.is_file() && file.len() <= ptx::MOST_BYTES as u64;
            let may_read = !path.starts_with('<') && fs::metadata(&here).map_or(true, is_source);
            let bytes = may_read.then(|| fs::read(&here).ok()).flatten();
            files.push(SourceFile { path, text: source_text(&bytes.unwrap_or_default()) });
            read.extend(may_read.then_some(here));
        }
        (files, read)
    }
}

pub struct FunctionSources<'a> {
    sources: &'a mut Sources,
    unit: &'a Unit,
    function: Value,
    /// `inlined_at` names only a place. Its own callers are those of the last `.loc` that had it.
    latest: HashMap<SourcePlace, (Position, u32)>,
}

/// Deeper chains of inlined calls lose their innermost frames.
const MOST_CALLERS: u32 = 200;

impl FunctionSources<'_> {
    /// `None` for line 0, which compilers give to an instruction that comes from several places.
    fn frame(&mut self, place: SourcePlace) -> Option<Frame> {
        let path = self.unit.files.get(&place.file).filter(|_| place.line > 0)?;
        let path = match LANGUAGE_FILES.iter().any(|part| path.contains(part)) {
            true => format!("{TOOLCHAIN_PATH}/{}", path.rsplit('/').next().unwrap_or_default()),
            false => paths::tidy(Path::new(path)).display().to_string(),
        };
        self.sources.used.insert(path.clone());
        Some(Frame {
            path,
            line: place.line,
            column: if self.sources.has_columns { place.column } else { 0 },
        })
    }

    fn frame_in_ptx(&self, line: u32) -> Frame {
        Frame { path: self.sources.ptx.path.clone(), line, column: 0 }
    }

    /// Places the function at the first of its places that is known, or else at its line in the PTX. Returns that
    /// position, and whether it is the source's.
    pub fn define(&mut self, mut places: impl Iterator<Item = SourcePlace>, line: u32) -> (Position, bool) {
        let found = places.find_map(|place| self.frame(place));
        let is_sources = found.is_some();
        let frame = found.unwrap_or_else(|| self.frame_in_ptx(line));
        self.sources.lines.define(self.function, &frame.path, frame.line);
        (self.sources.lines.position(self.function, &frame, None), is_sources)
    }

    pub fn in_ptx(&self, line: u32) -> Position {
        self.sources.lines.position(self.function, &self.frame_in_ptx(line), None)
    }

    pub fn in_source(&mut self, place: SourcePlace, inlined_at: Option<SourcePlace>) -> Option<Position> {
        let caller = inlined_at.and_then(|call| {
            let known = self.latest.get(&call).copied();
            known.or_else(|| self.in_source(call, None).map(|position| (position, 0)))
        });
        let frame = self.frame(place).filter(|_| caller.is_none_or(|(_, depth)| depth < MOST_CALLERS));
        let inner = frame.map(|frame| {
            let position = self.sources.lines.position(self.function, &frame, caller.map(|it| it.0));
            (position, caller.map_or(0, |(_, depth)| depth + 1))
        });
        let found = inner.or(caller)?;
        self.latest.insert(place, found);
        Some(found.0)
    }
}
