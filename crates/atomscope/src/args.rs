//! The command line. `cc` has its own, in nvcc's and hipcc's style.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use atomscope_atomics::Target;
use atomscope_atomics::lowering::SiteFlags;
use atomscope_image::float_flags::FloatFlags;
use atomscope_report::Kind;
use atomscope_runtime::Settings;
use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};

use crate::compile::Stated;
use crate::explain::args::{ChipFlags, ExplainArgs, TargetsArgs};
use crate::help;

/// Runs and checks unmodified CUDA, HIP, OpenCL and Ascend C programs, with no vendor SDK.
#[derive(Debug, Parser)]
#[command(name = "atomscope", version, after_help = help::OVERVIEW)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Compile and run, on an NVIDIA GPU or on CPU threads
    #[command(after_help = help::RUN, override_usage = usage("run"))]
    Run(ProgramArgs),
    /// Compile and run on the CPU, and report races, too-narrow scopes and memory errors
    #[command(after_help = help::CHECK, override_usage = usage("check"))]
    Check {
        #[command(flatten)]
        program: ProgramArgs,
        #[command(flatten)]
        check: Box<CheckArgs>,
    },
    /// Stand in for nvcc, hipcc or bisheng in a build
    #[command(disable_help_flag = true, override_help = crate::cc::HELP)]
    Cc {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<String>,
    },
    /// Write a directory that CMake and other builds take for the CUDA and ROCm toolkits
    #[command(after_help = help::TOOLKIT)]
    Toolkit {
        /// New, empty, or an earlier toolkit to bring up to date
        #[arg(value_name = "DIR")]
        directory: PathBuf,
    },
    /// Say what each atomic and fence becomes on each chip
    #[command(after_help = help::EXPLAIN)]
    Explain(ExplainArgs),
    /// Show which atomics each chip has
    #[command(after_help = help::TARGETS)]
    Targets(TargetsArgs),
    /// List what this machine can run on
    Devices,
    /// Print a shell's completion script
    #[command(after_help = help::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
}

fn usage(command: &str) -> String {
    format!(
        "atomscope {command} [OPTIONS] SOURCE... [-- ARGS]\n       atomscope {command} [OPTIONS] -- PROGRAM [ARGS]"
    )
}

#[derive(Debug, Args)]
pub struct ProgramArgs {
    /// CUDA, HIP, Ascend C, C++ and C files, objects and libraries
    #[arg(value_name = "SOURCE")]
    pub sources: Vec<PathBuf>,
    /// The program's arguments; with no source, a program that is already built, or Python, and its arguments
    #[arg(last = true, value_name = "ARGS", required_unless_present = "sources")]
    pub arguments: Vec<OsString>,

    /// Where kernels execute [default: auto, which takes an NVIDIA GPU if there is one]
    #[arg(long, value_enum)]
    pub backend: Option<BackendArg>,
    /// The chip whose behaviour the program sees [default: sm_90; for HIP gfx942, or gfx1100 on an NVIDIA GPU; for Ascend C dav-3510]
    #[arg(long, value_parser = TargetParser, hide_possible_values = true)]
    pub target: Option<Target>,
    /// Run on this many CPU devices
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..=Settings::MAX_DEVICES as u64))]
    pub devices: Option<u64>,
    /// How many multiprocessors a CPU device reports, and so how many groups it holds at once [default: it reports 13, and a launch that is not sized by that must fit the target's largest chip]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(Settings::MAX_MULTIPROCESSORS)))]
    pub multiprocessors: Option<u32>,
    /// How many CPU threads run or check kernels [default: one for each core]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(Settings::MAX_THREADS)))]
    pub threads: Option<u32>,
    /// Write the findings as JSON
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    /// Make every atomic as it is written
    #[arg(long)]
    pub no_combine: bool,
    /// Combine float sums too, which changes how they round
    #[arg(long, conflicts_with = "no_combine")]
    pub fast_float_atomics: bool,
    /// Make float atomic sums exact, so that every run gives the same bits on any back end (`run` only)
    #[arg(long, conflicts_with = "fast_float_atomics")]
    pub deterministic: bool,
    /// Say which atomics are combined, or under `check` which launches use all threads, and why the others do not
    #[arg(long)]
    pub remarks: bool,

    #[command(flatten, next_help_heading = "Compiling")]
    pub compile: CompileArgs,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum BackendArg {
    Auto,
    Cpu,
    Nvidia,
}

#[derive(Debug, Args)]
#[group(requires = "sources")]
pub struct CompileArgs {
    /// Search here for headers
    #[arg(short = 'I', value_name = "DIR")]
    pub include_directories: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub definitions: Vec<String>,
    /// Optimise host code at this level [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z", "g"], hide_possible_values = true)]
    pub optimization: Vec<String>,
    /// The language standard; -std=c++20 works too
    #[arg(long = "std", value_name = "STANDARD")]
    pub standards: Vec<String>,
    /// The language of the sources
    #[arg(short = 'x', value_enum)]
    pub language: Option<Stated>,
    /// Link device code across the sources, as nvcc's -rdc=true does
    #[arg(long)]
    pub rdc: bool,
    /// The header that defines an Ascend C kernel's tiling data, for GET_TILING_DATA
    #[arg(long, value_name = "HEADER")]
    pub tiling: Vec<PathBuf>,
    /// How AMD's atomics are compiled; give it as clang takes it: -munsafe-fp-atomics, -fatomic-fine-grained-memory, -fatomic-remote-memory, or their -mno- and -fno- forms
    #[arg(long = "atomic-flag", value_name = "FLAG", value_parser = atomic_flag)]
    pub atomic_flags: Vec<String>,
    /// How kernels round; give it as the vendor's compiler takes it: --use_fast_math, -ftz=true, -prec-div=false, -prec-sqrt=false, -fmad=false, -ffast-math, -ffp-contract=off, -fgpu-flush-denormals-to-zero, -fgpu-approx-transcendentals
    #[arg(long = "float-flag", value_name = "FLAG", value_parser = float_flag)]
    pub float_flags: Vec<String>,
    /// Link with this library
    #[arg(short = 'l', value_name = "NAME")]
    pub libraries: Vec<String>,
    /// Search here for libraries
    #[arg(short = 'L', value_name = "DIR")]
    pub library_directories: Vec<PathBuf>,
    /// Fill the cache and do not run; under `--backend auto`, for every back end
    #[arg(long)]
    pub build_only: bool,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Checking")]
pub struct CheckArgs {
    /// Check only kernels that match; `*` and `?` are wildcards, and each pattern must match a kernel that runs
    #[arg(long = "kernel", value_name = "PATTERN")]
    pub kernels: Vec<String>,
    /// Check only each kernel's first N launches; the later ones still run
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub launches: Option<u64>,
    /// The order in which work-items take turns: the same as seed 0 or 1
    #[arg(long, value_enum, conflicts_with = "seed")]
    pub schedule: Option<ScheduleArg>,
    /// The schedule, by number: 0 is forward, 1 is reverse, and others are shuffles [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Run the program N times, with consecutive seeds, and merge the findings; side by side if it writes no file and reads no input
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub schedules: Option<u64>,
    /// Try every schedule and stale read of each small launch, up to a bound, and run the program once for each outcome
    #[arg(long)]
    pub explore: bool,
    /// Stop when checking needs more than this: MiB, or a number with M or G [default: 8G]
    #[arg(long, value_name = "SIZE", value_parser = mebibytes)]
    pub memory_limit: Option<u64>,
    /// Do not report this kind of finding; `incomplete` accepts a check that is incomplete, or checked nothing
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = allowance)]
    pub allow: Vec<Allowance>,
    /// Treat warnings as errors
    #[arg(long, value_name = "WHAT", value_parser = ["warnings"])]
    pub deny: Option<String>,
    /// Do not report what this file lists, by kind, kernel and path
    #[arg(long, value_name = "FILE")]
    pub suppressions: Vec<PathBuf>,
    /// Fail only on findings that this earlier JSON report lacks
    #[arg(long, value_name = "REPORT")]
    pub baseline: Option<PathBuf>,
    /// Write the findings as SARIF 2.1.0
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Allowance {
    Kind(Kind),
    Incomplete,
}

fn is_atomic_flag(flag: &str) -> bool {
    flag.contains("atomic") && SiteFlags::default().read(flag)
}

fn atomic_flag(flag: &str) -> Result<String, &'static str> {
    is_atomic_flag(flag).then(|| flag.into()).ok_or("it is none of clang's flags for atomics")
}

fn float_flag(flag: &str) -> Result<String, &'static str> {
    FloatFlags::spelling(flag)
        .map(|_| flag.into())
        .ok_or("it is none of the vendors' flags for float arithmetic")
}

fn allowance(name: &str) -> Result<Allowance, String> {
    match name {
        "incomplete" => Ok(Allowance::Incomplete),
        _ => {
            name.parse().map(Allowance::Kind).map_err(|why| format!("{why}; `incomplete` can be allowed too"))
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum ScheduleArg {
    Forward,
    Reverse,
}

/// Compilers spell long options with one dash, which clap does not allow.
pub fn try_parse(arguments: impl Iterator<Item = OsString>) -> Result<Cli, clap::Error> {
    let (mut verbatim, mut explains) = (false, false);
    let arguments = arguments.enumerate().map(|(index, argument)| {
        verbatim |= argument == "--" || index == 1 && argument == "cc";
        explains |= index == 1 && (argument == "explain" || argument == "targets");
        match argument.to_str().filter(|_| !verbatim) {
            Some(flag) if flag.starts_with("-std=") || flag.starts_with("-cl-std=") => {
                format!("-{flag}").into()
            }
            Some("-rdc=true" | "-fgpu-rdc") => "--rdc".into(),
            Some("-include") if explains => "--include".into(),
            Some(flag) if explains && ChipFlags::PREFIXES.iter().any(|prefix| flag.starts_with(prefix)) => {
                format!("--chip-flag={flag}").into()
            }
            Some(flag) if is_atomic_flag(flag) => format!("--atomic-flag={flag}").into(),
            Some(flag) if FloatFlags::spelling(flag).is_some() => format!("--float-flag={flag}").into(),
            _ => argument,
        }
    });
    let arguments: Vec<OsString> = arguments.collect();
    Cli::try_parse_from(&arguments).map_err(|error| with_advice(error, &arguments))
}

/// Clap takes a compiler's `-arch=sm_80` for the letter `-a`, and advises passing that as a value.
fn with_advice(mut error: clap::Error, arguments: &[OsString]) -> clap::Error {
    const CHIP_FLAGS: [&str; 4] = ["-arch", "-gencode", "--offload-arch", "--npu-arch"];
    let (ErrorKind::UnknownArgument, Some(ContextValue::String(start))) =
        (error.kind(), error.get(ContextKind::InvalidArg))
    else {
        return error;
    };
    let mut given = arguments.iter().filter_map(|argument| argument.to_str());
    let Some(flag) = given.find(|argument| argument.starts_with(start)) else { return error };
    let runs = arguments.get(1).is_some_and(|command| command == "run" || command == "check");
    let tips: &[&str] = match flag {
        _ if CHIP_FLAGS.iter().any(|name| flag.starts_with(name)) => &["`--target` chooses the chip"],
        _ if runs && !flag.starts_with("--") => &[
            "the program's own arguments go after `--`",
            "for a compiler's other flags, build with `atomscope cc` and then give `-- PROGRAM`",
        ],
        _ => return error,
    };
    error.insert(ContextKind::InvalidArg, ContextValue::String(flag.into()));
    error.insert(
        ContextKind::Suggested,
        ContextValue::StyledStrs(tips.iter().map(|&tip| tip.into()).collect()),
    );
    error
}

/// Suggests the nearest name for an unknown one, and lists the names for shell completions.
#[derive(Clone)]
pub struct TargetParser;

impl TypedValueParser for TargetParser {
    type Value = Target;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Target, clap::Error> {
        StringValueParser::new().try_map(|name| target(&name)).parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Target::ALL.iter().map(|target| PossibleValue::new(target.name()))))
    }
}

pub fn target(name: &str) -> Result<Target, String> {
    Target::from_name(name).ok_or_else(|| {
        let names: Vec<_> = Target::ALL.iter().map(|target| target.name()).collect();
        let nearest: Vec<_> =
            meant_by(&name.to_lowercase()).iter().take(3).map(|target| target.name()).collect();
        let guess = if nearest.is_empty() {
            String::new()
        } else {
            format!("; did you mean {}?", nearest.join(" or "))
        };
        format!("`{name}` is not a target{guess}\nthe targets are {}", names.join(", "))
    })
}

/// The targets of a product such as `h100` or `mi300x`, or else those whose names are a slip away.
fn meant_by(name: &str) -> Vec<Target> {
    const MOST_EDITS: usize = 2;
    let all = || Target::ALL.iter().copied();
    for model in [name, name.trim_end_matches(char::is_alphabetic)] {
        let is_model = |word: &str| !word.is_empty() && word.eq_ignore_ascii_case(model);
        let found: Vec<_> =
            all().filter(|&target| target.spec().products.split([' ', ',']).any(is_model)).collect();
        if !found.is_empty() {
            return found;
        }
    }
    let edits = |target: Target| strsim::levenshtein(name, target.name());
    let fewest = all().map(edits).fold(MOST_EDITS, usize::min);
    all().filter(|&target| edits(target) == fewest).collect()
}

fn mebibytes(size: &str) -> Result<u64, String> {
    let size = size.to_ascii_uppercase();
    let digits = size.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let scale = match &size[digits.len()..] {
        "" | "M" | "MB" | "MIB" => 1,
        "G" | "GB" | "GIB" => 1024,
        _ => 0,
    };
    let mebibytes = digits.parse::<u64>().ok().and_then(|number| number.checked_mul(scale));
    mebibytes.filter(|size| *size > 0).ok_or_else(|| "expected a size such as 512M or 16G".into())
}
