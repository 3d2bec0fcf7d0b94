//! The host's side of a check. `tests/host/scenarios.h` says how its programs are written.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::harness::{self, Outcome, Program, atomscope};

const UNSEEN_ACCESSES: &str = "loads and stores by host code that atomscope did not compile";
const UNSEEN_ORDER: &str = "orders its threads";

fn lines_named(outcome: &Outcome, path: &str) -> BTreeSet<u64> {
    let sites = outcome.findings().iter().flat_map(|finding| finding["sites"].as_array().unwrap());
    sites.filter(|site| site["file"] == path).map(|site| site["line"].as_u64().unwrap()).collect()
}

/// Returns the scenarios whose repaired forms' summaries say that something of the host went unseen.
fn check_scenarios(name: &str, flags: &[&str]) -> Vec<String> {
    check_scenarios_at(format!("host/{name}"), flags)
}

pub fn check_scenarios_at(path: String, flags: &[&str]) -> Vec<String> {
    let (text, program) =
        (fs::read_to_string(harness::path(&path)).unwrap(), Program::file(&path).flags(flags));
    let heads =
        text.lines().filter_map(|line| line.strip_prefix("SCENARIO(").or(line.strip_prefix("CORRECT(")));
    let heads: Vec<&str> = heads.map(|rest| rest.split(')').next().unwrap()).collect();
    assert!(!heads.is_empty());
    let mut unseen = Vec::new();
    for head in heads {
        let (scenario, kind) = head.split_once(", ").unwrap_or((head, ""));
        println!("{scenario}");
        let repaired = program.clone().args([scenario, "fixed"]).check().clean();
        if [UNSEEN_ACCESSES, UNSEEN_ORDER].iter().any(|words| repaired.stderr.contains(words)) {
            unseen.push(scenario.to_owned());
        }
        if kind.is_empty() {
            continue;
        }
        let faulty = program.clone().args([scenario]).check();
        assert_eq!(faulty.kinds(), [kind], "{faulty}");
        let is_marked = |line: &str| {
            line.split_once("// <- ").is_some_and(|(_, names)| names.split(' ').any(|name| name == scenario))
        };
        let marked = (1..).zip(text.lines()).filter(|(_, line)| is_marked(line)).map(|(number, _)| number);
        assert_eq!(lines_named(&faulty, &path), marked.collect(), "{faulty}");
    }
    unseen
}

#[test]
fn accesses_race_with_kernels_and_copies_to_the_byte() {
    assert_eq!(
        check_scenarios("accesses.cu", &[]),
        ["zeros_from_libraries", "zeros_through_stored_pointers"]
    );
}

#[test]
fn accesses_are_seen_alike_in_unoptimised_hip() {
    check_scenarios("accesses.cu", &["-x", "hip", "-O0"]);
}

#[test]
fn system_scope_signals_order_the_host_and_kernels() {
    assert_eq!(check_scenarios("signals.cu", &[]), [""; 0]);
}

#[test]
fn each_thread_and_callback_is_an_actor() {
    assert_eq!(check_scenarios("threads.cu", &[]), ["at_thread_exit", "through_pipe"]);
}

#[test]
fn twins_compute_what_their_functions_do() {
    for level in ["-O0", "-O3"] {
        assert_eq!(check_scenarios("language.cu", &[level]), ["labels"]);
        for scenario in ["calls", "jumps", "labels"] {
            Program::file("host/language.cu")
                .flags([level, "--backend", "cpu"])
                .args([scenario, "fixed"])
                .run()
                .exits(0);
        }
    }
}

#[test]
fn unseen_code_is_assumed_to_write_and_to_order() {
    let directory = tempfile::tempdir().unwrap();
    let library = directory.path().join("libunseen.so");
    let mut compiler = Command::new("c++");
    compiler.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(harness::path("host/unseen_library.cpp"));
    Outcome::of(&mut compiler).exits(0);
    assert_eq!(check_scenarios("unseen.cu", &[library.to_str().unwrap()]).len(), 5);
}

#[test]
fn a_built_program_is_watched_only_under_check() {
    let directory = tempfile::tempdir().unwrap();
    let program = directory.path().join("program");
    for flags in [&["-g", "-O0"][..], &["-O3", "-no-pie", "-fno-pic", "-static-libstdc++"]] {
        Outcome::of(atomscope().args(["cc", "host/accesses.cu", "-o"]).arg(&program).args(flags)).exits(0);
        let check =
            |arguments: &[&str]| Outcome::of(atomscope().args(["check", "--"]).arg(&program).args(arguments));
        check(&["wrong_stream"]).exits(harness::FOUND_ERRORS).says("sink = *cell;");
        check(&["double_buffers", "fixed"]).exits(0);
        let alone =
            Outcome::of(Command::new(&program).arg("wrong_stream").env("ATOMSCOPE_BACKEND", "cpu")).exits(0);
        assert_eq!(alone.stderr, "");
    }
}

#[test]
fn twins_get_along_with_clangs_own_instrumentation() {
    let directory = tempfile::tempdir().unwrap();
    for flag in ["-fsanitize=address,undefined", "--coverage"] {
        let mut compile = atomscope();
        compile.current_dir(&directory).args(["cc", flag, "-c", "-o", "a.o"]);
        Outcome::of(compile.arg(harness::path("host/language.cu"))).exits(0);
    }
    assert!(!directory.path().join("-.gcno").exists());
}

#[test]
fn acl_programs_are_watched_too() {
    let program = Program::file("host/staging.asc");
    program.clone().args(["fixed"]).check().clean();
    let faulty = program.check().says("aclrtSynchronizeStream");
    assert_eq!(faulty.kinds(), ["data-race"], "{faulty}");
    assert_eq!(lines_named(&faulty, "host/staging.asc"), BTreeSet::from([16, 18]));
}
