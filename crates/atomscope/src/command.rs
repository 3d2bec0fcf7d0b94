//! The `atomscope` command.

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use atomscope_image::Language;

use crate::args::{self, Command};
use crate::failure::{Context, Failure, Result, say};
use crate::{cc, devices, run};

pub fn main() -> ExitCode {
    ExitCode::from(dispatch().unwrap_or_else(|failure| {
        say(&failure);
        failure.status()
    }))
}

fn dispatch() -> Result<u8> {
    if let Some(language) = called_as() {
        let arguments = std::env::args_os().skip(1).map(|argument| argument.into_string());
        let not_text = |argument| Failure::Usage(format!("the argument {argument:?} is not UTF-8"));
        return cc::cc(arguments.collect::<std::result::Result<_, _>>().map_err(not_text)?, Some(language));
    }
    match args::parse(std::env::args_os()).command {
        Command::Run(program) => run::run(&program, None),
        Command::Check { program, check } => run::run(&program, Some(&check)),
        Command::Cc { arguments } => cc::cc(arguments, None),
        Command::Devices => print(&devices::describe()?),
    }
}

/// The language of the compiler whose name we were started by.
fn called_as() -> Option<Language> {
    match Path::new(&std::env::args_os().next()?).file_name()?.to_str()? {
        "nvcc" => Some(Language::Cuda),
        "hipcc" => Some(Language::Hip),
        _ => None,
    }
}

/// Ends a command whose whole job is to print something.
pub fn print(text: &str) -> Result<u8> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(0),
        written => written.map(|()| 0).or_cannot("write to standard output"),
    }
}
