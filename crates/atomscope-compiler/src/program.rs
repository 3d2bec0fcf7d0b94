//! Links a program. It names no library of ours: each API function is a jump through a table that
//! `support/loader.c` fills at start-up, so the program can move between machines and caches.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use atomscope_image::protocol::{ProgramRequest, Reply};
use atomscope_image::{Key, Toolchain};
use object::{Object, ObjectSymbol, SymbolKind};

use crate::clang::{self, CLANG, LLD};
use crate::device_link::Pending;
use crate::{Error, conda, support};

pub fn link(toolchain: &Toolchain, request: &ProgramRequest) -> Result<Reply, Error> {
    let mut command = CLANG.command();
    command.args([
        "--driver-mode=g++",
        "-fuse-ld=lld",
        "-fPIC",
        "-pthread",
        "-Wno-unused-command-line-argument",
    ]);
    let mut linker = OsString::from("--ld-path=");
    linker.push(LLD.path()?);
    command.arg(linker).args(&request.arguments).args(conda::link_flags());

    let scratch = tempfile::tempdir()?;
    let (pending, mut reply) = (Pending::find(toolchain, &request.arguments)?, Reply::default());
    if pending.is_awaited() {
        let object = scratch.path().join("device.o");
        reply = pending.link(&object)?;
        command.arg(object);
    }
    let (table, loader) = (scratch.path().join("table.o"), scratch.path().join("loader.o"));
    match request.self_contained {
        true => compile_table(toolchain, true, &table)?,
        false => once(toolchain, &table, || compile_table(toolchain, false, &table))?,
    }
    once(toolchain, &loader, || compile_loader(toolchain, &loader))?;
    command.args([table, loader]).arg("-o").arg(&request.output);
    // A partial link would take the static libdl, which works only with the static C library.
    if !request.arguments.iter().any(|argument| argument == "-r") {
        // The checker must tell an old glibc's start-up code, which lies in the program, from code that it cannot see.
        command.args(["-ldl", "-Wl,--export-dynamic-symbol=__libc_csu_init"]);
    }
    let output = CLANG.run(&mut command)?;
    Ok(Reply { log: output.log, ..reply })
}

/// Writes an object that is the same in every program. Its file's name tells it from the others.
fn once(toolchain: &Toolchain, object: &Path, make: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
    let made = || make().and_then(|()| Ok(fs::read(object)?));
    Ok(fs::write(object, support::once(toolchain, Key::of_value(&object.file_name()), made)?)?)
}

fn compile_table(toolchain: &Toolchain, carries_library: bool, output: &Path) -> Result<(), Error> {
    let library = toolchain.root().join(Toolchain::LIBRARY);
    let stubs = stubs(&exported_functions(&fs::read(&library)?)?, carries_library.then_some(&library));
    clang::assemble(&stubs, &[], output)
}

fn compile_loader(toolchain: &Toolchain, output: &Path) -> Result<(), Error> {
    let mut command = CLANG.command();
    command.args(["-fPIC", "-c"]).arg(toolchain.root().join(Toolchain::SUPPORT).join("loader.c"));
    command.arg(format!("-DTOOLCHAIN_VARIABLE=\"{}\"", Toolchain::VARIABLE));
    command.arg(format!("-DLIBRARY=\"{}\"", Toolchain::LIBRARY));
    CLANG.run(command.arg("-o").arg(output)).map(drop)
}

/// OpenCL's entry points are left to the system's loader.
fn exported_functions(library: &[u8]) -> Result<Vec<String>, Error> {
    let library = object::File::parse(library).map_err(|error| Error::Internal(error.to_string()))?;
    let functions = library
        .dynamic_symbols()
        .filter(|symbol| symbol.is_definition() && symbol.kind() == SymbolKind::Text);
    Ok(functions
        .filter_map(|symbol| symbol.name().ok())
        .filter(|name| !name.starts_with("cl"))
        .map(String::from)
        .collect())
}

fn stubs(functions: &[String], carried: Option<&Path>) -> String {
    let label = |name: &str| format!(".weak {name}\n.hidden {name}\n{name}:");
    let mut text = String::from(".text\n");
    for (index, name) in functions.iter().enumerate() {
        let _ = writeln!(
            text,
            ".type {name},@function\n{} jmp *__atomscope_table+{}(%rip)",
            label(name),
            index * 8
        );
    }
    let _ = writeln!(text, ".bss\n.balign 8\n{} .zero {}", label("__atomscope_table"), functions.len() * 8);
    let _ = writeln!(
        text,
        ".section .rodata\n{} .asciz \"{}\\0\"",
        label("__atomscope_names"),
        functions.join("\\0")
    );
    let _ = writeln!(text, "{}", label("__atomscope_carried"));
    if let Some(library) = carried {
        let _ = writeln!(text, "{}", clang::include_bytes(library));
    }
    text + &label("__atomscope_carried_end")
}
