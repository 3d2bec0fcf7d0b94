//! What a user meets before any kernel runs: missing tools, completions, and colour.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use atomscope_image::llvm::Llvm;

use crate::harness::{self, COULD_NOT, Outcome};
use crate::project::Project;

const KERNEL: (&str, &str) = ("k.cl", "kernel void k(global int *p) { atomic_inc(p); }");

#[test]
fn a_missing_or_wrong_clang_names_its_package() {
    let project = Project::with(&[KERNEL]);
    let explain = || Outcome::of(project.command("explain k.cl").env("PATH", project.path("bin")));
    explain()
        .exits(COULD_NOT)
        .says("clang 22 was not found: install the package clang-22 (with conda, clangxx_impl_linux-64=22)");

    project.write("bin/clang-22", "#!/bin/sh\necho 'clang version 14.0.6'\nexit 1\n");
    fs::set_permissions(project.path("bin/clang-22"), Permissions::from_mode(0o755)).unwrap();
    explain()
        .exits(COULD_NOT)
        .says("bin/clang-22 says `clang version 14.0.6`): install the package clang-22");
}

#[test]
fn a_variable_that_names_no_clang_is_not_ignored() {
    let project = Project::with(&[KERNEL]);
    let outcome = Outcome::of(project.command("explain k.cl").env("ATOMSCOPE_CLANG", "/nowhere/clang"));
    outcome.exits(COULD_NOT).says("ATOMSCOPE_CLANG names \"/nowhere/clang\"");
}

/// Makes `NAME/bin` hold LLVM's tools under their usual names, with a clang that defines `ANSWER`.
fn install_llvm(project: &Project, name: &str, answer: u8) -> PathBuf {
    let llvm = Llvm::find().unwrap();
    let clang = format!("{name}/bin/clang");
    project
        .write(&clang, &format!("#!/bin/sh\nexec '{}' -DANSWER={answer} \"$@\"\n", llvm.clang().display()));
    fs::set_permissions(project.path(&clang), Permissions::from_mode(0o755)).unwrap();
    symlink(llvm.program("ld.lld").unwrap(), project.path(&format!("{name}/bin/ld.lld"))).unwrap();
    fs::create_dir_all(project.path(&format!("{name}/lib/clang/22"))).unwrap();
    project.path(&format!("{name}/bin"))
}

#[test]
fn the_cache_keeps_two_clangs_apart() {
    let project = Project::with(&[("a.c", "int main(void) { return ANSWER; }")]);
    let run = |path: &Path| Outcome::of(project.command("run --backend cpu a.c").env("PATH", path));
    run(&install_llvm(&project, "first", 3)).exits(3);
    run(&install_llvm(&project, "second", 4)).exits(4);
    run("/nowhere".as_ref()).exits(4);
}

#[test]
fn a_program_with_another_path_compiles_with_the_commands_clang() {
    let source = r#"#include <hip/hiprtc.h>
        #include <stdlib.h>
        int main() {
            clearenv(), setenv("PATH", "/nowhere", 1);
            hiprtcProgram program;
            hiprtcCreateProgram(&program, "static_assert(ANSWER == 3);", "a.hip", 0, 0, 0);
            return hiprtcCompileProgram(program, 0, 0);
        }"#;
    let project = Project::with(&[("a.cpp", source)]);
    let path = install_llvm(&project, "llvm", 3);
    Outcome::of(project.command("run --backend cpu a.cpp").env("PATH", path)).exits(0);
}

#[test]
fn a_wrong_llvm_names_its_package() {
    let project = Project::with(&[KERNEL, ("lib/libLLVM.so.22.1", "")]);
    let outcome = Outcome::of(project.command("explain k.cl").env("LD_LIBRARY_PATH", project.path("lib")));
    outcome.exits(COULD_NOT).says("install the package libllvm22");
}

#[test]
fn bash_completes_commands_and_targets() {
    let script = Project::with(&[]).atomscope("completions bash").exits(0).stdout;
    let complete = |words: &[&str]| {
        let call = r#"COMP_WORDS=(atomscope "$@"); COMP_CWORD=$#
            _atomscope atomscope "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo -n "${COMPREPLY[*]}""#;
        Outcome::of(Command::new("bash").args(["-c", &format!("{script}\n{call}"), "bash"]).args(words))
            .stdout
    };
    assert_eq!(complete(&["exp"]), "explain");
    assert_eq!(complete(&["check", "--target", "gfx1"]), "gfx1100 gfx1201");
}

#[test]
fn a_terminal_gets_color_unless_no_color_is_set() {
    let own = harness::atomscope();
    for arguments in
        ["targets sm_90", "--help", "explain cases/legacy_counter.cl", "check cases/plain_counter.cu"]
    {
        let is_colored = |no_color: &str| {
            // `script` gives the command a terminal.
            let line = format!("\"$ATOMSCOPE\" {arguments}");
            let mut script = Command::new("script");
            script.args(["--quiet", "--command", &line, "/dev/null"]).current_dir(harness::path(""));
            script.envs(own.get_envs().filter_map(|(name, value)| Some((name, value?))));
            script.env("ATOMSCOPE", own.get_program()).env("TERM", "xterm").env("NO_COLOR", no_color);
            Outcome::of(script.stdin(std::process::Stdio::null())).stdout.contains("\x1b[0m")
        };
        assert_eq!([is_colored(""), is_colored("1")], [true, false], "{arguments}");
    }
}
