//! `atomscope cc`: stands in for nvcc or hipcc in a build, and makes self-contained programs.

mod architectures;
mod flags;

use std::fs;
use std::path::{Path, PathBuf};

use atomscope_image::Language;
use atomscope_image::protocol::{ObjectRequest, ProgramRequest, Reply, Request};

use crate::compile::{self, Input};
use crate::failure::{Context, Failure, Result, say};
use crate::payload::Installation;
use flags::{Invocation, LinkItem};

const HELP: &str = "\
Stands in for nvcc or hipcc in a build; a link of either name to atomscope does the same.

Usage: atomscope cc [FLAGS] FILE...

  -c, -o FILE, -shared        what to make
  -arch=sm_90, -gencode ...   the target, as nvcc takes it
  --offload-arch=gfx942       the target, as hipcc takes it
  -x cuda|hip|c++|c           the language of the files that follow
  -I -D -U -O -std= -g -W -f -l -L -Xcompiler -Xlinker -MD -MF -MT

The program runs on the CPU or an NVIDIA GPU, and under `atomscope check -- PROGRAM`.";

pub fn cc(arguments: Vec<String>, called_as: Option<Language>) -> Result<u8> {
    let mut invocation = Invocation::parse(arguments)?;
    if invocation.prints_help || invocation.prints_version {
        let version = concat!("atomscope ", env!("CARGO_PKG_VERSION"));
        return crate::command::print(if invocation.prints_help { HELP } else { version });
    }
    let targets = architectures::targets(&invocation.architectures, &mut invocation.warnings)?;
    invocation.warnings.iter().for_each(|warning| say(format_args!("atomscope: warning: {warning}")));

    let inputs = invocation.items.iter().filter_map(|item| match item {
        LinkItem::Input(input) => Some(input),
        LinkItem::Flag(_) => None,
    });
    let (for_linker, sources): (Vec<&Input>, Vec<&Input>) = inputs.partition(|input| input.is_for_linker());
    if sources.is_empty() && (for_linker.is_empty() || invocation.compile_only) {
        return Err(Failure::Usage("no input files".into()));
    }
    if invocation.compile_only && invocation.output.is_some() && sources.len() > 1 {
        return Err(Failure::Usage("-o names one object, but -c has several sources".into()));
    }
    if let Some(output) = &invocation.output {
        compile::protect_sources(output, sources.iter().map(|source| &source.path))?;
    }
    let dialects = compile::dialects(&sources, called_as, &invocation.include_directories)?;

    let Installation { toolchain, .. } = Installation::open()?;
    let scratch = tempfile::tempdir().or_cannot("make a temporary directory")?;
    let requests = sources.iter().zip(dialects).enumerate().map(|(index, (source, dialect))| ObjectRequest {
        source: source.path.clone(),
        dialect,
        flags: invocation.compile_flags.clone(),
        variants: architectures::variants(&targets, compile::language_of(dialect)),
        output: compile::object_path(scratch.path(), index),
    });
    let replies = compile::objects(&toolchain, requests.collect())?;
    replies.iter().for_each(|reply| compile::show_warnings(&reply.log));
    compile::refuse_unsupported_atomics(
        replies.iter().flat_map(|reply| &reply.bundles).map(|bundle| &bundle.image),
    )?;

    if invocation.compile_only {
        for (index, source) in sources.iter().enumerate() {
            let beside_us = || Path::new(source.path.file_name().unwrap_or_default()).with_extension("o");
            let output = invocation.output.clone().unwrap_or_else(beside_us);
            let object = fs::read(compile::object_path(scratch.path(), index));
            object
                .and_then(|bytes| fs::write(&output, bytes))
                .or_cannot(format_args!("write {}", output.display()))?;
            write_dependencies(&invocation, &output, &sources[index..=index], &replies[index..=index])?;
        }
    } else {
        let output = invocation.output.clone().unwrap_or_else(|| "a.out".into());
        let arguments = link_arguments(&invocation.items, scratch.path());
        let request = ProgramRequest { arguments, self_contained: true, output: output.clone() };
        compile::show_warnings(&toolchain.call(&Request::Program(request))?.log);
        write_dependencies(&invocation, &output, &sources, &replies)?;
    }
    Ok(0)
}

fn link_arguments(items: &[LinkItem], scratch: &Path) -> Vec<String> {
    let mut compiled = 0;
    let argument = |item: &LinkItem| match item {
        LinkItem::Flag(flag) => flag.clone(),
        LinkItem::Input(input) if input.is_for_linker() => input.path.display().to_string(),
        LinkItem::Input(_) => {
            compiled += 1;
            compile::object_path(scratch, compiled - 1).display().to_string()
        }
    };
    items.iter().map(argument).collect()
}

/// A make rule for the output, and an empty one for each header, so that a header can be removed.
fn write_dependencies(
    invocation: &Invocation,
    output: &Path,
    sources: &[&Input],
    replies: &[Reply],
) -> Result<()> {
    if !invocation.writes_dependencies {
        return Ok(());
    }
    let escape =
        |path: &Path| path.to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#");
    let sources: Vec<&PathBuf> = sources.iter().map(|source| &source.path).collect();
    let read = replies.iter().flat_map(|reply| &reply.dependencies);
    let headers: Vec<_> = read.filter(|path| !sources.contains(path)).map(|path| escape(path)).collect();
    let target = invocation.dependency_target.clone().unwrap_or_else(|| escape(output));
    let all: Vec<_> = sources.iter().map(|path| escape(path)).chain(headers.iter().cloned()).collect();
    let empty_rules: String = headers.iter().map(|header| format!("{header}:\n")).collect();
    let path = invocation.dependency_file.clone().unwrap_or_else(|| output.with_extension("d"));
    let rules = format!("{target}: {}\n{empty_rules}", all.join(" "));
    fs::write(&path, rules).or_cannot(format_args!("write {}", path.display()))
}
