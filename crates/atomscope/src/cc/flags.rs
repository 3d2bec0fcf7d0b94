//! Reads nvcc's and hipcc's command lines.

use std::path::PathBuf;

use clap::ValueEnum;

use crate::compile::{Input, Stated, is_vendor_runtime};
use crate::failure::{Failure, Result};

/// What goes to the linker, in order.
#[derive(Debug, PartialEq)]
pub enum LinkItem {
    Input(Input),
    Flag(String),
}

#[derive(Debug, Default, PartialEq)]
pub struct Invocation {
    pub items: Vec<LinkItem>,
    pub compile_flags: Vec<String>,
    pub include_directories: Vec<PathBuf>,
    pub architectures: Vec<String>,
    pub output: Option<PathBuf>,
    pub compile_only: bool,
    pub writes_dependencies: bool,
    pub dependency_file: Option<PathBuf>,
    pub dependency_target: Option<String>,
    pub prints_version: bool,
    pub prints_help: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// `-c`
    Bare,
    /// `-arch sm_90` or `-arch=sm_90`
    Valued,
    /// As `Valued`, or `-Idirectory`
    Joined,
    /// Any flag that starts so, whole.
    Prefix,
}

#[derive(Clone, Copy)]
enum Action {
    /// For the compiler, with the value after this spelling.
    Compile(&'static str),
    /// For the compiler, as it is.
    CompileAsIs,
    LinkAsIs,
    BothAsIs,
    Include,
    Library,
    LibraryDirectory,
    Output,
    Language,
    Architecture,
    CompileOnly,
    HostFlags,
    LinkerFlags,
    Dependencies,
    DependencyFile,
    DependencyTarget,
    DefaultStream,
    Relocatable,
    Version,
    Help,
    /// What we do anyway, or what makes no difference to the program.
    Nothing,
    /// Dropped with a warning that gives this reason.
    Ignored(&'static str),
}

const PRECISE: Action = Action::Ignored("device arithmetic keeps its default precision");
const TUNING: Action = Action::Ignored("it tunes the vendor's own code generator");

/// The first row that matches wins. As in nvcc, a long name may have one dash or two.
const FLAGS: &[(Form, Action, &str)] = {
    use {Action::*, Form::*};
    &[
        (Bare, CompileOnly, "c compile"),
        (Bare, Version, "version V"),
        (Bare, Help, "help h"),
        (
            Bare,
            Dependencies,
            "MD MMD generate-dependencies-with-compile generate-nonsystem-dependencies-with-compile",
        ),
        (Joined, DependencyFile, "MF dependency-output"),
        (Joined, DependencyTarget, "MT MQ dependency-target-name"),
        (
            Valued,
            Architecture,
            "arch gpu-architecture gencode generate-code offload-arch amdgpu-target cuda-gpu-arch",
        ),
        (Valued, HostFlags, "Xcompiler compiler-options Xarch_host"),
        (Valued, LinkerFlags, "Xlinker linker-options"),
        (Valued, DefaultStream, "default-stream fgpu-default-stream"),
        (Bare, Relocatable, "dc device-c fgpu-rdc"),
        (Valued, Relocatable, "rdc relocatable-device-code"),
        (
            Bare,
            Nothing,
            "MP m64 v verbose G device-debug lineinfo generate-line-info hip-link fno-gpu-rdc pipe",
        ),
        (Bare, Nothing, "expt-relaxed-constexpr expt-extended-lambda extended-lambda restrict"),
        (
            Bare,
            Nothing,
            "Wno-deprecated-gpu-targets forward-unknown-to-host-compiler allow-unsupported-compiler",
        ),
        (Bare, Nothing, "Wext-lambda-captures-this forward-unknown-to-host-linker mno-unsafe-fp-atomics"),
        (Valued, Nothing, "code gpu-code cudart threads t machine rocm-path hip-path cuda-path Xfatbin"),
        (Valued, Nothing, "Xcudafe diag-suppress"),
        (Bare, PRECISE, "use_fast_math ffast-math fgpu-flush-denormals-to-zero"),
        (Valued, PRECISE, "ftz prec-div prec-sqrt fmad"),
        (Valued, TUNING, "maxrregcount Xptxas ptxas-options Xnvlink mllvm"),
        (Bare, TUNING, "res-usage resource-usage extra-device-vectorization"),
        (Bare, Ignored("only the unsafeAtomic functions get the unsafe instructions"), "munsafe-fp-atomics"),
        (Bare, Ignored("the target sets the wave width"), "mwavefrontsize64 mno-wavefrontsize64"),
        (Valued, Ignored("host code is compiled by clang 22"), "ccbin compiler-bindir"),
        (Bare, Ignored("intermediate files are not kept"), "keep save-temps"),
        (Valued, Compile("-std="), "std"),
        (Joined, Compile("-isystem"), "isystem system-include"),
        (Valued, Include, "include-path iquote"),
        (Valued, Compile("--include="), "include pre-include"),
        (Valued, Compile("-D"), "define-macro"),
        (Valued, Compile("-O"), "optimize"),
        (Valued, Output, "output-file"),
        (Valued, LibraryDirectory, "library-path"),
        (Valued, Library, "library"),
        (Bare, BothAsIs, "pthread fopenmp"),
        (Bare, LinkAsIs, "shared rdynamic pie no-pie s static-libstdc++ static-libgcc"),
        (Bare, CompileAsIs, "w pedantic pedantic-errors g g0 g1 g2 g3 Werror"),
        (Prefix, LinkAsIs, "Wl,"),
        (Prefix, BothAsIs, "fsanitize"),
        (Prefix, CompileAsIs, "O W f m ggdb gdwarf gline-tables-only"),
        (Joined, Include, "I"),
        (Joined, Compile("-D"), "D"),
        (Joined, Compile("-U"), "U"),
        (Joined, LibraryDirectory, "L"),
        (Joined, Library, "l"),
        (Joined, Language, "x"),
        (Valued, Output, "o"),
    ]
};

/// Flags that ask for another kind of output, and that rows above would take for something else.
const REFUSED: &[&str] = &["fatbin", "lib", "link", "ltoir", "fsyntax-only", "m32"];

/// The action for a flag, and the value that is part of it. `None` means that the next argument is.
fn look_up(flag: &str) -> Option<(Action, Option<&str>)> {
    let short = flag.strip_prefix('-')?;
    let long = short.strip_prefix('-').unwrap_or(short);
    if REFUSED.contains(&long) {
        return None;
    }
    let rows = FLAGS
        .iter()
        .flat_map(|(form, action, names)| names.split(' ').map(move |name| (*form, *action, name)));
    rows.into_iter().find_map(|(form, action, name)| {
        let rest = if name.len() > 1 { long } else { short }.strip_prefix(name)?;
        match (form, rest) {
            (Form::Bare, "") | (Form::Prefix, _) => Some((action, Some(""))),
            (Form::Bare, _) => None,
            (_, "") => Some((action, None)),
            (Form::Valued, _) => Some((action, Some(rest.strip_prefix('=')?))),
            (Form::Joined, _) => Some((action, Some(rest.strip_prefix('=').unwrap_or(rest)))),
        }
    })
}

impl Invocation {
    pub fn parse(arguments: Vec<String>) -> Result<Self> {
        let mut invocation = Self::default();
        let mut stated = None;
        let mut arguments = std::collections::VecDeque::from(arguments);
        while let Some(flag) = arguments.pop_front() {
            if !flag.starts_with('-') {
                invocation.items.push(LinkItem::Input(Input { path: flag.into(), stated }));
                continue;
            }
            // nvcc's -Werror takes a list of its own warnings; the host compiler's takes nothing.
            let is_nvcc_list = |next: &String| next.split(',').all(|name| NVCC_WARNINGS.contains(&name));
            if flag.trim_start_matches('-') == "Werror" && arguments.front().is_some_and(is_nvcc_list) {
                arguments.pop_front();
                invocation.warnings.push(format!("ignoring {flag}: it names nvcc's own warnings"));
                continue;
            }
            let (action, value) = look_up(&flag).ok_or_else(|| unsupported(&flag))?;
            let value = value.map(String::from).or_else(|| arguments.pop_front());
            let value = value.ok_or_else(|| Failure::Usage(format!("{flag} needs a value")))?;
            match action {
                Action::Language if value == "none" => stated = None,
                Action::Language => {
                    stated = Some(
                        Stated::from_str(&value, false).map_err(|_| unsupported(&format!("-x {value}")))?,
                    );
                }
                Action::HostFlags => {
                    // The commas of -Wl, are its own.
                    let is_separator = |c| c == ' ' || c == ',' && !value.starts_with("-Wl,");
                    let parts = value.trim_matches('"').rsplit(is_separator).filter(|part| !part.is_empty());
                    parts.for_each(|part| arguments.push_front(part.into()));
                }
                _ => invocation.apply(action, flag, value)?,
            }
        }
        // nvcc's -x applies to the files before it too.
        for item in &mut invocation.items {
            if let LinkItem::Input(input) = item {
                input.stated = input.stated.or(stated.filter(|stated| *stated == Stated::Cuda));
            }
        }
        Ok(invocation)
    }

    fn apply(&mut self, action: Action, flag: String, value: String) -> Result<()> {
        let one_dash = || format!("-{}", flag.trim_start_matches('-'));
        match action {
            Action::Compile(spelling) => self.compile_flags.push(format!("{spelling}{value}")),
            Action::CompileAsIs => self.compile_flags.push(one_dash()),
            Action::LinkAsIs => self.items.push(LinkItem::Flag(one_dash())),
            Action::BothAsIs => {
                self.compile_flags.push(one_dash());
                self.items.push(LinkItem::Flag(one_dash()));
            }
            Action::Include => {
                self.compile_flags.push(format!("-I{value}"));
                self.include_directories.push(value.into());
            }
            Action::Library => {
                let libraries = value.split(',').filter(|library| !is_vendor_runtime(library));
                self.items.extend(libraries.map(|library| LinkItem::Flag(format!("-l{library}"))));
            }
            Action::LibraryDirectory => self.items.push(LinkItem::Flag(format!("-L{value}"))),
            Action::LinkerFlags => self.items.push(LinkItem::Flag(format!("-Wl,{value}"))),
            Action::Output => self.output = Some(value.into()),
            Action::Architecture => self.architectures.push(value),
            Action::CompileOnly => self.compile_only = true,
            Action::Dependencies => self.writes_dependencies = true,
            Action::DependencyFile => self.dependency_file = Some(value.into()),
            Action::DependencyTarget => self.dependency_target = Some(value),
            Action::DefaultStream if matches!(&*value, "legacy" | "null") => {}
            Action::DefaultStream if value == "per-thread" => {
                self.compile_flags.push("-DCUDA_API_PER_THREAD_DEFAULT_STREAM".into());
            }
            Action::DefaultStream => return Err(unsupported(&format!("--default-stream {value}"))),
            Action::Relocatable if value == "false" => {}
            Action::Relocatable => {
                self.compile_only |= matches!(&*one_dash(), "-dc" | "-device-c");
                self.warnings
                    .push(format!("ignoring {flag}: a kernel can use only the device code of its own file"));
            }
            Action::Version => self.prints_version = true,
            Action::Help => self.prints_help = true,
            Action::Ignored(reason) => self.warnings.push(format!("ignoring {flag}: {reason}")),
            Action::Nothing | Action::Language | Action::HostFlags => {}
        }
        Ok(())
    }
}

const NVCC_WARNINGS: &[&str] = &[
    "all-warnings",
    "cross-execution-space-call",
    "reorder",
    "default-stream-launch",
    "missing-launch-bounds",
    "ext-lambda-captures-this",
    "deprecated-declarations",
];

fn unsupported(flag: &str) -> Failure {
    Failure::CouldNot(format!("the flag {flag} is not supported"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Invocation> {
        Invocation::parse(line.split(' ').map(String::from).collect())
    }

    #[test]
    fn an_everyday_nvcc_line_is_sorted_into_compiler_and_linker_flags() {
        let line = "-O3 --std c++17 -Xcompiler -Wall,-fPIC -arch=sm_80 -I inc -DN=4 -lineinfo -m64 a.cpp -x cu \
                    -L lib -lcudart -lm -Xlinker -rpath,lib --shared -o out";
        let invocation = parse(line).unwrap();
        assert_eq!(invocation.compile_flags, ["-O3", "-std=c++17", "-Wall", "-fPIC", "-Iinc", "-DN=4"]);
        assert_eq!(invocation.architectures, ["sm_80"]);
        assert_eq!(invocation.output, Some("out".into()));
        assert_eq!(
            invocation.items[0],
            LinkItem::Input(Input { path: "a.cpp".into(), stated: Some(Stated::Cuda) })
        );
        let flags = ["-Llib", "-lm", "-Wl,-rpath,lib", "-shared"].map(|flag| LinkItem::Flag(flag.into()));
        assert_eq!(invocation.items[1..], flags);
        assert!(invocation.warnings.is_empty());
    }

    #[test]
    fn what_cannot_be_honoured_is_named() {
        let warnings = parse("--use_fast_math -maxrregcount 32 -Werror all-warnings a.cu").unwrap().warnings;
        assert_eq!(warnings.len(), 3);
        assert!(warnings[0].contains("--use_fast_math") && warnings[1].contains("-maxrregcount"));
        for flag in ["-ptx", "-fatbin", "-lib", "-dlink", "--frobnicate", "-E"] {
            assert!(parse(flag).unwrap_err().to_string().contains(flag), "{flag}");
        }
        assert!(matches!(parse("a.cu -o"), Err(Failure::Usage(_))));
    }
}
