//! `atomscope cc`: stands in for nvcc, hipcc or bisheng in a build, and makes self-contained programs.

mod architectures;
mod arguments;
mod build;
mod dependencies;
mod flags;
mod persona;
pub mod pycuda;
mod table;

use atomscope_atomics::{Target, Vendor};
use atomscope_image::Language;
use atomscope_image::protocol::Request;
use atomscope_runtime::Settings;

use crate::failure::{Result, say};
use crate::payload::Installation;
use crate::toolkit;
use flags::Invocation;
pub use persona::Persona;

pub const HELP: &str = "\
Stands in for nvcc, hipcc or bisheng in a build; a link of such a name to atomscope does the same.
For CMake, `atomscope toolkit DIR` writes the rest of a toolkit.

Usage: atomscope cc [FLAGS] FILE...

  -c, -E, -M, -shared, -lib   what to make; -o FILE names it
  --emit-static-lib, --genco  a static library, or a module for hipModuleLoad, as hipcc makes them
  -arch=sm_90, -gencode ...   the target, as nvcc takes it
  --offload-arch=gfx942       the target, as hipcc takes it
  --npu-arch=dav-2201         the target, as bisheng takes it
  -rdc=true, -dc, -fgpu-rdc   link device code across files; -dlink does so for another linker
  -x cuda|hip|asc|c++|c       the language of the files that follow
  -I -D -U -O -std= -g -W -f -l -L -Xcompiler -Xlinker -MD -MF -MT @FILE

The program runs on the CPU or an NVIDIA GPU, and under `atomscope check -- PROGRAM`.";

pub fn cc(arguments: Vec<String>, persona: Persona) -> Result<u8> {
    let mut invocation = Invocation::parse(arguments::complete(arguments, persona)?, persona)?;
    let variable = std::env::var(Settings::TARGET).ok().filter(|name| !name.is_empty());
    if let Some(toolkit) = toolkit::around_us().filter(|_| invocation.verbose && persona != Persona::Bisheng)
    {
        let named = variable.as_deref().and_then(Target::from_name);
        let nvidia = named.filter(|target| target.vendor() == Some(Vendor::Nvidia));
        let default = nvidia.unwrap_or(Language::Cuda.default_target(false));
        say(persona.layout(&toolkit, invocation.host_compiler.as_deref(), default));
    }
    if let Some(answer) = answer(&invocation)? {
        return crate::command::print(answer.trim_end());
    }
    if invocation.architectures.is_empty() {
        invocation.architectures.extend(variable);
    }
    let targets = architectures::targets(&invocation.architectures, &mut invocation.warnings)?;
    invocation.warnings.iter().for_each(|warning| say(format_args!("atomscope: warning: {warning}")));
    build::build(&invocation, &targets).map(|()| 0)
}

/// For a command line that only asks.
fn answer(invocation: &Invocation) -> Result<Option<String>> {
    let ask = |questions: Vec<String>| -> Result<String> {
        Ok(Installation::open()?.toolchain.call(&Request::Ask(questions))?.log)
    };
    Ok(if invocation.prints_help {
        Some(HELP.into())
    } else if !invocation.questions.is_empty() {
        Some(ask(invocation.questions.clone())?)
    } else if invocation.prints_version || invocation.verbose && invocation.inputs().next().is_none() {
        let clangs =
            if invocation.persona.is_clang() { ask(vec!["--version".into()])? } else { String::new() };
        Some(format!("{}\n{clangs}", invocation.persona.version()))
    } else {
        None
    })
}
