//! Decides what language each source is in: `-x`, then the name we were called by, then the
//! includes (HIP is often saved as `.cu` or `.cpp`), then the extension.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use atomscope_image::Language;
use atomscope_image::protocol::Dialect;

use super::conditions::{Conditions, directive};
use crate::failure::{Context, Failure, Result};

/// A file that includes one of these is Ascend C, even if it defines no kernel.
const ASCEND_KERNEL_HEADERS: [&str; 3] = ["kernel_operator.h", "tikicpulib.h", "cpu_debug_launch.h"];

/// Clang nests includes no deeper.
const MOST_LEVELS: usize = 200;

const CXX_EXTENSIONS: [&str; 5] = ["cpp", "cc", "cxx", "c++", "C"];

/// By its extension alone.
pub fn is_source(path: &Path) -> bool {
    let mut known = CXX_EXTENSIONS.iter().chain(&["c", "cu", "hip", "asc", "cl", "clcpp"]);
    path.extension().is_some_and(|extension| known.any(|name| extension == *name))
}

/// A value of `-x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Stated {
    #[value(alias = "cu")]
    Cuda,
    Hip,
    #[value(name = "asc", alias = "ascend", alias = "cce")]
    Ascend,
    #[value(name = "c++")]
    Cxx,
    C,
}

/// A source, object or library, with the `-x` that applies to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub path: PathBuf,
    pub stated: Option<Stated>,
}

impl Input {
    fn extension(&self) -> &str {
        self.path.extension().and_then(|extension| extension.to_str()).unwrap_or_default()
    }

    pub fn is_cxx(&self) -> bool {
        CXX_EXTENSIONS.contains(&self.extension())
    }

    pub fn is_for_linker(&self) -> bool {
        let versioned = self.path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so."));
        versioned || matches!(self.extension(), "o" | "obj" | "a" | "so")
    }
}

/// What a source and the headers of its project show, read without a preprocessor.
#[derive(Debug, Default)]
struct Evidence {
    includes: Option<Language>,
    has_device_code: bool,
}

/// The dialect of each source. `called_as` is the language of the compiler that we stand in for.
/// Of the `flags`, those that define macros count.
pub fn dialects(
    sources: &[&Input],
    called_as: Option<Language>,
    search: &[PathBuf],
    flags: &[String],
) -> Result<Vec<Dialect>> {
    let evidence = sources.iter().map(|source| survey(source, search, flags)).collect::<Result<Vec<_>>>()?;
    let own_language = |source: &Input, evidence: &Evidence| match source.stated {
        Some(Stated::Cuda) => Some(Language::Cuda),
        Some(Stated::Hip) => Some(Language::Hip),
        Some(Stated::Ascend) => Some(Language::Ascend),
        _ => called_as.or(evidence.includes).or(match source.extension() {
            "hip" => Some(Language::Hip),
            "asc" => Some(Language::Ascend),
            _ => None,
        }),
    };
    let pairs = || sources.iter().zip(&evidence);
    let shared =
        pairs().find_map(|(source, evidence)| own_language(source, evidence)).unwrap_or(Language::Cuda);
    let dialect = |(source, evidence): (&&Input, &Evidence)| {
        let language = own_language(source, evidence).unwrap_or(shared);
        let path = source.path.display();
        match (source.stated, source.extension()) {
            (Some(Stated::Cuda | Stated::Hip | Stated::Ascend), _) | (None, "cu" | "hip" | "asc") => {
                Ok(Dialect::Device(language))
            }
            (Some(Stated::C), _) | (None, "c") => Ok(Dialect::C(language)),
            (Some(Stated::Cxx), _) => Ok(Dialect::Cxx(language)),
            // hipcc takes every C++ file as HIP; nvcc takes none as CUDA.
            (None, _) if source.is_cxx() => {
                let is_device = match called_as {
                    Some(Language::Ascend) | None => evidence.has_device_code,
                    Some(name) => name == Language::Hip,
                };
                Ok(if is_device { Dialect::Device(language) } else { Dialect::Cxx(language) })
            }
            (None, "cl" | "clcpp") => Err(Failure::Usage(format!(
                "{path} is an OpenCL kernel: give its application instead, as in `atomscope check -- ./app`"
            ))),
            (None, "py") => Err(Failure::Usage(format!(
                "{path} is a Python program: start it after `--`, as in `atomscope check -- python {path}`"
            ))),
            (None, "ptx") => Err(Failure::Usage(format!(
                "{path} has no host code: give the program that loads it, after `--`, or use `atomscope explain`"
            ))),
            (None, _) => Err(Failure::Usage(format!(
                "cannot tell the language of {path}: give -x, or put `--` before a program that is already built"
            ))),
        }
    };
    pairs().map(dialect).collect()
}

/// The nearest level of includes that names a vendor's header decides, unless it names both.
fn survey(source: &Input, search: &[PathBuf], flags: &[String]) -> Result<Evidence> {
    let bytes = fs::read(&source.path).or_cannot(format_args!("read {}", source.path.display()))?;
    let mut survey = Survey { search, conditions: Conditions::new(flags), ..Survey::default() };
    survey.read(&source.path, &bytes, 0);
    // An include that may be left out is a better guess than none, but no better than an extension.
    let has_own_language = matches!(source.extension(), "cu" | "hip" | "asc");
    survey.found.retain(|found| found.is_certain || !has_own_language);
    let rank = |found: &VendorHeader| (!found.is_certain, found.level);
    let nearest = survey.found.iter().map(rank).min();
    let mut languages =
        survey.found.iter().filter(|found| Some(rank(found)) == nearest).map(|found| found.language);
    let includes = languages.next().filter(|first| languages.all(|other| other == *first));
    Ok(Evidence { includes, has_device_code: survey.has_device_code })
}

#[derive(Default)]
struct Survey<'a> {
    search: &'a [PathBuf],
    conditions: Conditions,
    seen: HashSet<PathBuf>,
    found: Vec<VendorHeader>,
    has_device_code: bool,
}

struct VendorHeader {
    language: Language,
    /// How many includes lie between it and the source.
    level: usize,
    is_certain: bool,
}

impl Survey<'_> {
    fn read(&mut self, path: &Path, bytes: &[u8], level: usize) {
        let text = atomscope_image::source_text(bytes);
        self.has_device_code |= text.lines().any(is_device_code);
        let mut directives = text.lines().filter_map(directive).peekable();
        while let Some(each) = directives.next() {
            self.conditions.follow(each, directives.peek().copied());
            if let Some(name) = included_name(each).filter(|_| self.conditions.hold() != Some(false)) {
                self.include(name, path, level);
            }
        }
    }

    fn include(&mut self, name: &str, from: &Path, level: usize) {
        if let Some(language) = vendor_of(name) {
            self.found.push(VendorHeader { language, level, is_certain: self.conditions.hold().is_some() });
            self.has_device_code |= ASCEND_KERNEL_HEADERS.contains(&name);
            return;
        }
        // HIP has libcu++'s headers too, so what they include tells nothing.
        if name.starts_with("cuda/") {
            return self.found.push(VendorHeader { language: Language::Cuda, level, is_certain: false });
        }
        let mut directories = from.parent().into_iter().chain(self.search.iter().map(PathBuf::as_path));
        let Some(header) = directories.find_map(|directory| directory.join(name).canonicalize().ok()) else {
            return;
        };
        if level < MOST_LEVELS
            && header.is_file()
            && self.seen.insert(header.clone())
            && let Ok(bytes) = fs::read(&header)
        {
            self.read(&header, &bytes, level + 1);
        }
    }
}

fn included_name<'a>((name, operand): (&str, &'a str)) -> Option<&'a str> {
    operand.strip_prefix(['<', '"']).filter(|_| name == "include")?.split(['>', '"']).next()
}

fn vendor_of(header: &str) -> Option<Language> {
    match header {
        _ if header.starts_with("hip/") => Some(Language::Hip),
        _ if ASCEND_KERNEL_HEADERS.contains(&header) => Some(Language::Ascend),
        _ if header.starts_with("acl/") || header.starts_with("simt_api/") => Some(Language::Ascend),
        _ if header.starts_with("aclrtlaunch_") => Some(Language::Ascend),
        "cuda.h" | "cuda_runtime.h" | "cuda_runtime_api.h" | "cuda_fp16.h" | "cuda_bf16.h" => {
            Some(Language::Cuda)
        }
        _ => None,
    }
}

fn is_device_code(line: &str) -> bool {
    let code = line.split("//").next().unwrap_or_default();
    code.contains("__global__")
        || code.contains("hipLaunchKernelGGL")
        || code.contains("<<<") && code.contains(">>>")
}

#[cfg(test)]
mod tests {
    use super::*;
    use Language::{Cuda, Hip};

    /// The dialects of the files that are not headers.
    fn detect(files: &[(&str, &str)], called_as: Option<Language>, stated: Option<Stated>) -> Vec<Dialect> {
        let directory = tempfile::tempdir().unwrap();
        let mut inputs = Vec::new();
        for (name, text) in files {
            let path = directory.path().join(name);
            fs::write(&path, text).unwrap();
            inputs.extend((!name.ends_with(".h")).then_some(Input { path, stated }));
        }
        dialects(&inputs.iter().collect::<Vec<_>>(), called_as, &[], &[]).unwrap()
    }

    const HIP: &str = " # include <hip/hip_runtime.h>\n";

    #[test]
    fn the_flag_beats_our_name_which_beats_includes_which_beat_the_extension() {
        assert_eq!(detect(&[("a.cu", "")], None, None), [Dialect::Device(Cuda)]);
        assert_eq!(detect(&[("a.cu", HIP)], None, None), [Dialect::Device(Hip)]);
        assert_eq!(detect(&[("a.cu", HIP)], Some(Cuda), None), [Dialect::Device(Cuda)]);
        assert_eq!(detect(&[("a.txt", "")], Some(Cuda), Some(Stated::Hip)), [Dialect::Device(Hip)]);
    }

    #[test]
    fn project_headers_count_unless_they_name_both_vendors() {
        let cyclic = format!("#include \"gpu.h\"\n{HIP}");
        let portable = format!("{HIP}#include <cuda_runtime.h>");
        let with = |name, header| detect(&[(name, "#include \"gpu.h\""), ("gpu.h", header)], None, None);
        assert_eq!(with("a.cu", &cyclic), [Dialect::Device(Hip)]);
        assert_eq!(with("a.cu", &portable), [Dialect::Device(Cuda)]);
        assert_eq!(with("a.hip", &portable), [Dialect::Device(Hip)]);
    }

    #[test]
    fn only_an_include_that_is_compiled_overrules_the_extension() {
        let of = |name, text: &str| detect(&[(name, text), ("on.h", "#define USE_HIP")], None, None)[0];
        let chosen = format!("#ifdef USE_HIP\n{HIP}#endif\n");
        assert_eq!(of("a.cu", &chosen), Dialect::Device(Cuda));
        assert_eq!(of("a.cu", &format!("#include \"on.h\"\n{chosen}")), Dialect::Device(Hip));
        assert_eq!(of("a.cu", &format!("#ifdef __HIPCC__\n{HIP}#endif")), Dialect::Device(Cuda));
        assert_eq!(of("a.cpp", &format!("#ifdef __linux__\n{HIP}#endif")), Dialect::Cxx(Hip));
        assert_eq!(of("a.hip", "#include <cuda/semaphore>"), Dialect::Device(Hip));
    }

    #[test]
    fn host_files_follow_the_program_and_kernels_make_a_device_file() {
        let files = [
            ("a.cpp", "// __global__"),
            ("b.c", ""),
            ("c.cu", ""),
            ("d.cpp", &format!("{HIP}k<<<1, 1>>>();")),
        ];
        let expected = [Dialect::Cxx(Hip), Dialect::C(Hip), Dialect::Device(Hip), Dialect::Device(Hip)];
        assert_eq!(detect(&files, None, None), expected);
    }
}
