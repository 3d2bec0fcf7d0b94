//! The command lines of `explain` and `targets`.

use std::path::PathBuf;

use atomscope_atomics::Target;
use atomscope_atomics::lowering::{Flags, SiteFlags};
use clap::{Args, ValueEnum};

use crate::args::TargetParser;
use crate::compile::Stated;
use crate::help::CHIP_FLAGS;

#[derive(Debug, Args)]
pub struct ExplainArgs {
    /// CUDA, HIP, OpenCL C, Ascend C or PTX files. They need no kernel and no `main`
    #[arg(value_name = "SOURCE", required = true)]
    pub sources: Vec<PathBuf>,
    /// A chip to answer for; `atomscope targets` lists them [default: all]
    #[arg(long = "target", alias = "offload-arch", value_name = "TARGET", value_delimiter = ',')]
    #[arg(value_parser = TargetParser, hide_possible_values = true)]
    pub targets: Vec<Target>,
    /// `html` is one page that needs no other file
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    /// Show each site's code as well: clang's IR for AMD, PTX, or AMD's instructions
    #[arg(long, value_enum, value_name = "CODE", value_delimiter = ',')]
    pub emit: Vec<Emit>,
    /// Write here, and not to standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// Search here for headers
    #[arg(short = 'I', value_name = "DIR", help_heading = "Compiling")]
    pub include_directories: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "Compiling")]
    pub definitions: Vec<String>,
    /// Include this header first
    #[arg(long = "include", alias = "tiling", value_name = "FILE", help_heading = "Compiling")]
    pub includes: Vec<PathBuf>,
    /// The language standard; -std=c++20 and -cl-std=CL2.0 work too [default: c++17, or CL3.0]
    #[arg(long = "std", alias = "cl-std", value_name = "STANDARD", help_heading = "Compiling")]
    pub standards: Vec<String>,
    /// The language of the sources: cuda, hip, cl, asc or ptx
    #[arg(short = 'x', value_parser = language, help_heading = "Compiling")]
    pub language: Option<SourceLanguage>,
    /// Sites are read before the optimiser runs, so the level changes nothing.
    #[arg(short = 'O', hide = true)]
    pub _optimization: Vec<String>,
    /// Each file is explained by itself, so linking changes nothing.
    #[arg(long = "rdc", hide = true)]
    pub _relocatable: bool,
    #[command(flatten)]
    pub chip_flags: ChipFlags,
}

#[derive(Debug, Args)]
pub struct TargetsArgs {
    /// Show this chip's table of operations and types [default: compare all chips]
    #[arg(value_parser = TargetParser, hide_possible_values = true)]
    pub target: Option<Target>,
    /// How to write the tables
    #[arg(long, value_enum, default_value_t)]
    pub format: TargetsFormat,
    #[command(flatten)]
    pub chip_flags: ChipFlags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    #[value(alias = "text")]
    Table,
    Json,
    Html,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum TargetsFormat {
    #[default]
    #[value(alias = "text")]
    Table,
    Json,
    Markdown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Emit {
    Llvm,
    Ptx,
    Amdgcn,
}

impl Emit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Llvm => "llvm",
            Self::Ptx => "ptx",
            Self::Amdgcn => "amdgcn",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceLanguage {
    OpenCl,
    Ptx,
    Other(Stated),
}

fn language(name: &str) -> Result<SourceLanguage, String> {
    match name {
        "cl" | "opencl" => Ok(SourceLanguage::OpenCl),
        "ptx" => Ok(SourceLanguage::Ptx),
        _ => Stated::from_str(name, false)
            .map(SourceLanguage::Other)
            .map_err(|_| "expected cuda, hip, cl, asc or ptx".into()),
    }
}

/// Clang's flags have one dash, so [`crate::args::try_parse`] passes each as the value of this option.
#[derive(Debug, Args)]
pub struct ChipFlags {
    #[arg(long = "chip-flag", hide = true, value_parser = chip_flag)]
    pub given: Vec<String>,
}

impl ChipFlags {
    pub const PREFIXES: [&str; 3] = ["-m", "-f", "-cl-"];

    pub fn resolve(&self) -> Flags {
        let mut flags = Flags::default();
        self.given.iter().for_each(|flag| _ = apply(flag, &mut flags));
        flags
    }
}

fn chip_flag(flag: &str) -> Result<String, String> {
    apply(flag, &mut Flags::default())
        .map(|()| flag.into())
        .ok_or_else(|| format!("unknown flag\n\n{CHIP_FLAGS}"))
}

fn apply(flag: &str, flags: &mut Flags) -> Option<()> {
    let mut own = SiteFlags::default();
    match flag {
        "-mwavefrontsize64" => flags.wave64 = true,
        "-mno-wavefrontsize64" => flags.wave64 = false,
        _ => *flags = own.read(flag).then(|| own.over(*flags))?,
    }
    Some(())
}
