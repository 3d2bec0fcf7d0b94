//! The `atomscope` command.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use atomscope_report::printable;

use crate::args::{self, Command};
use crate::cc::Persona;
use crate::failure::{Context, Failure, Result, say};
use crate::{cc, devices, explain, help, run, toolkit};

pub fn main() -> ExitCode {
    ExitCode::from(dispatch().unwrap_or_else(|failure| {
        say(&failure);
        failure.status()
    }))
}

fn dispatch() -> Result<u8> {
    if std::env::args_os().next().is_some_and(|name| name == cc::pycuda::NAME) {
        return cc::pycuda::serve();
    }
    if let Some(persona) = std::env::args_os().next().and_then(|name| Persona::named(Path::new(&name))) {
        let arguments = std::env::args_os().skip(1).map(|argument| argument.into_string());
        let not_text = |argument| Failure::Usage(format!("the argument {argument:?} is not UTF-8"));
        return cc::cc(arguments.collect::<std::result::Result<_, _>>().map_err(not_text)?, persona);
    }
    match args::try_parse(std::env::args_os()).unwrap_or_else(|error| exit_with(error)).command {
        Command::Run(program) => run::run(&program, None),
        Command::Check { program, check } => run::run(&program, Some(&check)),
        Command::Cc { arguments } => cc::cc(arguments, Persona::Own),
        Command::Toolkit { directory } => toolkit::toolkit(&directory),
        Command::Explain(args) => explain::explain(&args),
        Command::Targets(args) => print(&explain::targets::describe(&args)),
        Command::Completions { shell } => print(help::completions(shell).trim_end()),
        Command::Devices => print(&devices::describe()?),
    }
}

/// Clap quotes a bad argument as it is, among its own colours.
fn exit_with(error: clap::Error) -> ! {
    let is_plain = |argument: &str| printable(argument) == argument;
    if !error.use_stderr() || std::env::args_os().all(|argument| is_plain(&argument.to_string_lossy())) {
        error.exit()
    }
    say(error.render().to_string().trim_end());
    std::process::exit(error.exit_code())
}

/// Ends a command whose whole job is to print something.
pub fn print(text: &str) -> Result<u8> {
    write_out(format!("{text}\n").as_bytes()).map(|()| 0)
}

/// A reader that has seen enough, as `head` does, is no failure.
pub fn write_out(bytes: &[u8]) -> Result<()> {
    match io::stdout().write_all(bytes) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.or_cannot("write to standard output"),
    }
}
