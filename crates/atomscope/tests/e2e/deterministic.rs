//! `--deterministic` gives exact float sums, which the programs compare with a reference of their own.

use atomscope_runtime::Settings;

use crate::harness::{self, COULD_NOT, Outcome, Program};

const REFUSED: &str = "programs/deterministic/refused.cu";

fn exact(name: &str) -> Program {
    Program::file(&format!("programs/deterministic/{name}")).flags(["--deterministic"])
}

#[track_caller]
fn passes(program: &Program) {
    let outcome = program.run().exits(0);
    assert_eq!(outcome.stdout, "0 failures\n", "{outcome}");
}

#[track_caller]
fn passes_combined_or_not(program: Program) {
    passes(&program);
    passes(&program.flags(["--no-combine"]));
}

#[test]
fn every_type_gets_its_exact_sum() {
    passes_combined_or_not(exact("types.cu"));
}

#[test]
fn a_launch_sees_its_own_sums_and_follows_earlier_ones() {
    passes_combined_or_not(exact("observers.cu"));
}

#[test]
fn devices_take_turns_at_a_cell_of_system_scope() {
    assert_eq!(exact("devices.cu").flags(["--devices", "2"]).run().exits(0).stdout, "0 32 1\n");
}

#[test]
fn lanes_in_lockstep_see_each_others_addends() {
    passes(&exact("lanes.hip").flags(["--target", "gfx1100"]));
    passes(&exact("lanes.hip").flags(["--target", "gfx90a"]));
}

#[test]
fn opencl_sums_are_exact_even_as_loops() {
    passes(&exact("opencl.cpp").flags(["-lOpenCL"]));
}

#[test]
fn ascend_copies_and_atomics_are_exact() {
    passes(&exact("cores.asc").flags(["-DSIMT"]));
    passes(&exact("cores.asc").flags(["--target", "dav-2002"]));
}

#[test]
fn what_depends_on_order_is_refused_by_line() {
    let source = std::fs::read_to_string(harness::path(REFUSED)).unwrap();
    let marks = (1..).zip(source.lines()).filter_map(|(line, text)| {
        let (kernel, reason) = text.split_once("; // ")?.1.split_once(": ")?;
        Some((line, kernel, reason))
    });
    let marks: Vec<(u32, &str, &str)> = marks.collect();
    assert!(marks.len() >= 7);
    for (line, kernel, reason) in marks {
        let refused = exact("refused.cu").args([kernel]).run().exits(COULD_NOT);
        assert_eq!(refused.says(&format!("refused.cu:{line}:")).says(reason).stdout, "");
        assert_eq!(Program::file(REFUSED).args([kernel]).run().exits(0).stdout, "ran\n");
    }
    exact("refused.cu").flags(["--remarks"]).args(["sparse"]).run().says("this atomic is summed exactly");
    assert_eq!(exact("refused.cu").args(["accepted"]).run().exits(0).stdout, "ran\n");
}

#[test]
fn a_full_pool_fails_the_launch_and_names_its_variable() {
    let sparse = |size| exact("refused.cu").args(["sparse"]).variable(Settings::SUM_MEMORY, size).run();
    assert_eq!(sparse("8").exits(COULD_NOT).says("8 MiB").says(Settings::SUM_MEMORY).stdout, "failed\n");
    assert_eq!(sparse("32").exits(0).stdout, "ran\n");
}

#[test]
fn a_built_program_takes_the_variable() {
    let directory = tempfile::tempdir().unwrap();
    let built = directory.path().join("lanes");
    let source = "programs/deterministic/lanes.hip";
    Outcome::of(harness::atomscope().args(["cc", "--offload-arch=gfx1100", source, "-o"]).arg(&built))
        .exits(0);
    let run = |value| Outcome::of(std::process::Command::new(&built).env(Settings::DETERMINISTIC, value));
    assert_eq!(run("1").exits(0).stdout, "0 failures\n");
    assert!(run("0").exits(0).stdout.ends_with("2 failures\n"));
}

#[test]
fn it_is_never_accepted_and_ignored() {
    let usage = |arguments: &[&str], variable: &str| {
        Outcome::of(harness::atomscope().args(arguments).arg(REFUSED).env(variable, "1")).exits(2)
    };
    usage(&["check", "--deterministic"], Settings::REMARKS).says("--deterministic is for `run`");
    usage(&["check"], Settings::DETERMINISTIC).says("ATOMSCOPE_DETERMINISTIC is for `run`");
    usage(&["run", "--deterministic", "--fast-float-atomics"], Settings::REMARKS)
        .says("--fast-float-atomics");
    usage(&["run", "--deterministic"], Settings::FAST_FLOAT_ATOMICS).says("--fast-float-atomics");
}
