//! Every atomic that the installed clang's `opencl-c.h` declares links, runs and gives its value.

use std::fs;
use std::process::Command;

use atomscope_atomics::Target;
use atomscope_image::opencl::{EXTENSIONS, features};

use super::{kernels_at, on_this_machine};
use crate::harness::{Outcome, Program};

struct Declaration {
    result: String,
    name: String,
    parameters: Vec<String>,
}

fn declarations(standard: &str) -> Vec<Declaration> {
    let offered = EXTENSIONS.iter().map(|name| name.to_string()).chain(features(Target::Generic));
    let offered: String = offered.map(|name| format!(",+{name}")).collect();
    let mut clang = Command::new("clang-22");
    clang.args(["-E", "-P", "-x", "cl", "--target=nvptx64-nvidia-cuda", "-nogpulib", "-cl-no-stdinc"]);
    clang.args([&format!("-cl-std={standard}"), "-Xclang", &format!("-cl-ext=-all{offered}")]);
    let header = Outcome::of(clang.args(["-include", "opencl-c.h", "/dev/null"])).exits(0).stdout;
    let parse = |statement: &str| {
        let (result, rest) = statement.split_once("__attribute__((overloadable))")?;
        let (name, parameters) = rest.trim().strip_suffix(')')?.split_once('(')?;
        let parameters = parameters.split(',').map(|parameter| parameter.trim().to_owned()).collect();
        let result = result.split_whitespace().last()?.into();
        name.starts_with("atom").then(|| Declaration { result, name: name.into(), parameters })
    };
    let found: Vec<Declaration> = header.split(';').filter_map(parse).collect();
    assert_eq!(found.len(), header.matches(") atom").count(), "a declaration was not understood");
    found
}

impl Declaration {
    fn has(&self, word: &str) -> bool {
        self.name.split('_').any(|part| part == word)
    }

    /// What a cell of 12 holds afterwards, with an operand of 10.
    fn final_value(&self) -> i32 {
        let changes = [("add", 22), ("sub", 2), ("and", 8), ("or", 14), ("xor", 6), ("inc", 13), ("dec", 11)];
        let others = [("max", 12), ("load", 12), ("clear", 0), ("set", 1)];
        let table = if self.has("flag") { &others[..] } else { &[&changes[..], &others].concat() };
        table.iter().find(|row| self.has(row.0)).map_or(10, |row| row.1)
    }

    /// One line that calls exactly this overload.
    fn test(&self) -> String {
        if self.has("fence") {
            return format!(
                "{}(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);",
                self.name
            );
        }
        let place = |pointer: &str, slot: usize| {
            let words = pointer.trim_end_matches('*').replace("unsigned ", "u");
            let ty =
                words.split_whitespace().last().unwrap().replace("atomic_flag", "int").replace("atomic_", "");
            let spaces = [("__local", "shared"), ("__private", "own")];
            let (space, memory) =
                spaces.into_iter().find(|space| pointer.contains(space.0)).unwrap_or(("__global", "cells"));
            format!("(({space} {ty} *)&{memory}[{slot}])")
        };
        let cell = place(&self.parameters[0], 0);
        let mut setup = format!("*{cell} = {};", if self.has("flag") { 1 } else { 12 });
        let mut argument = |(index, ty): (usize, &String)| match ty.as_str() {
            "memory_order" => "memory_order_seq_cst".into(),
            "memory_scope" => "memory_scope_work_group".into(),
            _ if index == 0 => format!("({ty}){cell}"),
            _ if ty.ends_with('*') => {
                setup += &format!(" *{} = 12;", place(ty, 1));
                format!("({ty}){}", place(ty, 1))
            }
            _ => format!("({ty}){}", if self.has("cmpxchg") && index == 1 { 12 } else { 10 }),
        };
        let arguments: Vec<String> = self.parameters.iter().enumerate().map(&mut argument).collect();
        let call = format!("{}({})", self.name, arguments.join(", "));
        let returned = match self.result.as_str() {
            "void" => format!("({call}, true)"),
            "bool" => call,
            _ => format!("{call} == 12"),
        };
        format!("{setup} if (!({returned} && *{cell} == {})) *failed = __LINE__;", self.final_value())
    }
}

fn source_calling(declarations: &[&Declaration], preamble: &str) -> String {
    let mut source = format!("{preamble}\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    source += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
    // The optimiser's time grows faster than a kernel's length.
    for (index, part) in declarations.chunks(64).enumerate() {
        source += &format!("TEST(part{index}, 1, 1, 1) {{\n");
        source += "local ulong shared[2]; ulong own[2]; global ulong *cells = (global ulong *)data;\n";
        source.extend(part.iter().map(|declaration| declaration.test() + "\n"));
        source += "}\n";
    }
    source
}

/// The directory stays while the program is in use.
fn program(source: &str, options: &str) -> (Program, tempfile::TempDir) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("generated.cl");
    fs::write(&path, source).unwrap();
    (on_this_machine(kernels_at(&path, 1, options)), directory)
}

#[test]
fn every_declared_atomic_links_and_runs() {
    for standard in ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++1.0", "CLC++2021"] {
        let declared = declarations(standard);
        assert!(declared.len() >= 88, "{standard} declares only {}", declared.len());
        let source = source_calling(&declared.iter().collect::<Vec<_>>(), "");
        program(&source, &format!("-cl-std={standard}")).0.run().exits(0);
    }
}

/// The extension that an `atom_` function belongs to.
fn extension_of(declaration: &Declaration) -> String {
    let cell = &declaration.parameters[0];
    let cells = match (cell.contains("long"), cell.contains("__local")) {
        (true, _) => "int64",
        (false, true) => "local_int32",
        (false, false) => "global_int32",
    };
    let extended = ["min", "max", "and", "or", "xor"].iter().any(|word| declaration.has(word));
    format!("cl_khr_{cells}_{}_atomics", if extended { "extended" } else { "base" })
}

#[test]
fn each_extension_gates_exactly_its_own_functions() {
    let declared = declarations("CL1.2");
    let all: Vec<_> = declared.iter().collect();
    for extension in EXTENSIONS.iter().filter(|name| name.starts_with("cl_khr") && name.ends_with("atomics"))
    {
        let is_gated =
            |declaration: &Declaration| declaration.has("atom") && extension_of(declaration) == *extension;
        let pragma = format!("#pragma OPENCL EXTENSION {extension} : disable");
        for (preamble, options) in [("", format!("-cl-ext=-{extension}")), (&pragma, String::new())] {
            let source = source_calling(&all, preamble);
            let log = program(&source, &options).0.run().exits(1).stderr;
            for declaration in &all {
                let line = source.lines().position(|line| line == declaration.test()).unwrap() + 1;
                let refused = log
                    .lines()
                    .any(|said| said.starts_with(&format!("generated.cl:{line}:")) && said.contains("error"));
                assert_eq!(
                    refused,
                    is_gated(declaration),
                    "{} without {extension}\n{log}",
                    declaration.test()
                );
            }
        }
    }
}
