//! What a user meets before any kernel runs: missing tools, completions, and colour.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::harness::{self, COULD_NOT, Outcome};
use crate::project::Project;

const KERNEL: (&str, &str) = ("k.cl", "kernel void k(global int *p) { atomic_inc(p); }");

#[test]
fn a_missing_or_wrong_clang_names_its_package() {
    let project = Project::with(&[KERNEL]);
    let explain = || Outcome::of(project.command("explain k.cl").env("PATH", project.path("bin")));
    explain().exits(COULD_NOT).says("clang-22 was not found: install the package clang-22");

    project.write("bin/clang-22", "#!/bin/sh\necho 'clang version 14.0.6'\nexit 1\n");
    fs::set_permissions(project.path("bin/clang-22"), Permissions::from_mode(0o755)).unwrap();
    explain().exits(COULD_NOT).says("(it says `clang version 14.0.6`): install the package clang-22");
}

#[test]
fn a_wrong_llvm_names_its_package() {
    let project = Project::with(&[KERNEL, ("lib/libLLVM.so.22.1", "")]);
    let outcome = Outcome::of(project.command("explain k.cl").env("LD_LIBRARY_PATH", project.path("lib")));
    outcome.exits(COULD_NOT).says("install the packages libllvm22");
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
