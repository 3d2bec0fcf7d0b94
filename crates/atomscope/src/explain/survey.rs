//! Has the compiler list each source's atomics and fences, for each chip that would see other code.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use atomscope_atomics::Target;
use atomscope_image::explain::{self, Survey};
use atomscope_image::protocol::{Dialect, ObjectRequest, Reply, Request, Variant};
use atomscope_image::{
    CompileError, GivenFile, Language, SourceFile, Toolchain, opencl, paths, ptx, source_text,
};

use super::args::{ExplainArgs, SourceLanguage};
use crate::compile::{self, Input, Stated};
use crate::failure::{Context, Failure, Result};

/// Source that names one of these may differ from chip to chip.
const CHIP_MACROS: [&str; 7] = [
    "__CUDA_ARCH",
    "__gfx",
    "__GFX",
    "__amdgcn_processor",
    "__AMDGCN_WAVEFRONT",
    "__NPU_ARCH",
    "__CCE_AICORE",
];

const CXX_EXTENSIONS: [&str; 14] =
    ["cu", "hip", "asc", "cpp", "cc", "cxx", "c++", "C", "cuh", "h", "hh", "hpp", "hxx", "inl"];

pub struct Source {
    pub file: SourceFile,
    pub language: Language,
    /// One, which then stands for every chip, or one for each chosen chip of the language's own vendor.
    /// A failure is the first error that the compiler gave for that chip.
    pub surveys: Vec<(Target, std::result::Result<Survey, String>)>,
}

impl Source {
    pub fn compiled(&self) -> impl Iterator<Item = (Target, &Survey)> {
        self.surveys.iter().filter_map(|(target, survey)| Some((*target, survey.as_ref().ok()?)))
    }
}

/// A failure has the logs of all the sources that failed.
pub fn all(toolchain: &Toolchain, args: &ExplainArgs, targets: &[Target]) -> Result<Vec<Source>> {
    let paths = args.sources.iter().collect();
    compile::all_or_logs(compile::in_parallel(paths, |path| one(toolchain, args, path, targets)))
}

fn one(toolchain: &Toolchain, args: &ExplainArgs, path: &Path, targets: &[Target]) -> Result<Source> {
    let is_ptx =
        args.language.map_or(path.extension().is_some_and(|it| it == "ptx"), |it| it == SourceLanguage::Ptx);
    if is_ptx {
        return of_ptx(toolchain, path);
    }
    let bytes = fs::read(path).or_cannot(format_args!("read {}", path.display()))?;
    let given = GivenFile { path: path.into(), bytes };
    let file = given.shown();
    let language = language(args, path)?;
    let default = language.default_target(false);
    let mut own: Vec<Target> =
        targets.iter().copied().filter(|target| target.vendor() == default.vendor()).collect();
    own.sort_by_key(|&target| target != default);
    let first = own.first().copied().unwrap_or(default);

    let ask = |request| toolchain.call(&Request::Explain(request));
    let cccl = compile::cccl::flags(Dialect::Device(language), &common_flags(args))?;
    let for_chip = |target| ask(device_request(args, &cccl, path, language, target));
    let Reply { survey, log, dependencies, .. } =
        if language == Language::OpenCl { ask(opencl_request(args, &given)?) } else { for_chip(first) }?;
    compile::show_warnings(&log);
    let mut surveys = vec![(first, Ok(survey))];

    let names_a_chip = |text: &str| CHIP_MACROS.iter().any(|name| text.contains(name));
    let header_does = |path: &PathBuf| {
        !paths::is_system_file(path) && fs::read(path).is_ok_and(|bytes| names_a_chip(&source_text(&bytes)))
    };
    if own.len() > 1 && (names_a_chip(&file.text) || dependencies.iter().any(header_does)) {
        for (target, outcome) in compile::in_parallel(own.split_off(1), |target| (target, for_chip(target))) {
            surveys.push(match outcome {
                Ok(reply) => (target, Ok(reply.survey)),
                Err(CompileError::Rejected(log)) => {
                    (target, Err(log.lines().find(|line| line.contains("error")).unwrap_or(&log).into()))
                }
                Err(other) => return Err(other.into()),
            });
        }
    }
    Ok(Source { file, language, surveys })
}

/// Its instructions are taken for what they mean, so one survey stands for every chip.
fn of_ptx(toolchain: &Toolchain, path: &Path) -> Result<Source> {
    let mut bytes = Vec::new();
    let read =
        File::open(path).and_then(|file| file.take(ptx::MOST_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.or_cannot(format_args!("read {}", path.display()))?;
    let (source, language) = (GivenFile { path: path.into(), bytes }, Language::Cuda);
    let build = ptx::Build { source, target: language.default_target(false) };
    build.check_size()?;
    // Its text has none of the calls that a source's is searched for.
    let (file, target) = (SourceFile { path: path.display().to_string(), text: String::new() }, build.target);
    let survey = toolchain.call(&Request::Explain(explain::Request::Ptx(build)))?.survey;
    Ok(Source { file, language, surveys: vec![(target, Ok(survey))] })
}

/// Headers and C++ files are device code here, so only their language is in question.
fn language(args: &ExplainArgs, path: &Path) -> Result<Language> {
    let stated = match (args.language, path.extension().and_then(|extension| extension.to_str())) {
        (Some(SourceLanguage::OpenCl), _) | (None, Some("cl" | "clcpp" | "ocl")) => {
            return Ok(Language::OpenCl);
        }
        (Some(SourceLanguage::Other(stated)), _) => stated,
        (None, Some(extension)) if CXX_EXTENSIONS.contains(&extension) => Stated::Cxx,
        (Some(SourceLanguage::Ptx) | None, _) => {
            return Err(Failure::Usage(format!("cannot tell the language of {}: give -x", path.display())));
        }
    };
    let input = Input { path: path.into(), stated: Some(stated) };
    Ok(compile::language_of(
        compile::dialects(&[&input], None, &args.include_directories, &common_flags(args))?[0],
    ))
}

/// `-I` and `-D`, which every language takes alike.
fn common_flags(args: &ExplainArgs) -> Vec<String> {
    let directories = args.include_directories.iter().map(|directory| format!("-I{}", directory.display()));
    directories.chain(args.definitions.iter().map(|definition| format!("-D{definition}"))).collect()
}

fn is_opencl_standard(standard: &str) -> bool {
    standard.to_uppercase().starts_with("CL")
}

fn device_request(
    args: &ExplainArgs,
    cccl: &[String],
    path: &Path,
    language: Language,
    target: Target,
) -> explain::Request {
    let mut flags = common_flags(args);
    flags.push("-Wno-pragma-once-outside-header".into());
    flags.extend(args.standards.iter().filter(|it| !is_opencl_standard(it)).map(|it| format!("-std={it}")));
    flags.extend(args.includes.iter().map(|header| format!("--include={}", header.display())));
    flags.extend_from_slice(cccl);
    explain::Request::Device(ObjectRequest {
        source: path.into(),
        dialect: Dialect::Device(language),
        flags,
        variants: vec![Variant { target, codes: Vec::new() }],
        output: Default::default(),
    })
}

fn opencl_request(args: &ExplainArgs, file: &GivenFile) -> Result<explain::Request> {
    let default = if file.path.extension().is_some_and(|it| it == "clcpp") { "CLC++2021" } else { "CL3.0" };
    let standard = args.standards.iter().rfind(|it| is_opencl_standard(it)).map_or(default, String::as_str);
    let words = common_flags(args).into_iter().chain([format!("-cl-std={standard}")]);
    let mut options = opencl::Options::from_words(words)
        .map_err(|_| Failure::Usage(format!("`{standard}` is not a version of OpenCL C")))?;
    options.flags.extend(args.includes.iter().flat_map(|header| ["-include".into(), header.into()]));
    options.flags.push("-femit-all-decls".into());
    Ok(explain::Request::OpenCl(opencl::Build {
        units: vec![opencl::Unit::Source(opencl::Source {
            file: file.clone(),
            options,
            headers: Vec::new(),
        })],
        target: Target::Generic,
        product: opencl::Product::Executable(Vec::new()),
    }))
}
