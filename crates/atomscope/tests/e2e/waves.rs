//! Lockstep on AMD's targets, and what `run` keeps of it on NVIDIA's. The programs are in `tests/waves`.

use crate::harness::{FOUND_ERRORS, Outcome, Program, path};
use crate::sweeps::coroutines;

const WIDE: &str = "gfx942";
const NARROW: &str = "gfx1100";
const WAITS: &str = "waves/waits.hip";

fn hip(file: &str, target: &str) -> Program {
    let width = if target == WIDE { "-DW=64" } else { "-DW=32" };
    Program::file(file).flags(["--target", target, width])
}

fn opencl(file: &str, [items, expected]: [u32; 2], options: &str) -> Program {
    let program = Program::file("cases/cl_host.cpp").flags(["-lOpenCL"]);
    program.args([file, "1", &items.to_string(), &expected.to_string(), options])
}

fn kernel_cases(file: &str) -> Vec<String> {
    let source = std::fs::read_to_string(path(file)).unwrap();
    let names = source.lines().filter_map(|line| line.strip_prefix("KERNEL_CASE(")?.split(')').next());
    let names: Vec<String> = names.map(String::from).collect();
    assert!(!names.is_empty());
    names
}

#[track_caller]
fn assert_finds(outcome: Outcome, kind: &str) -> Outcome {
    assert!(!outcome.kinds().is_empty() && outcome.kinds().iter().all(|each| *each == kind), "{outcome}");
    outcome.exits(FOUND_ERRORS)
}

/// The line of `waits.hip` that is marked with the case's name.
fn line_of(case: &str) -> usize {
    let source = std::fs::read_to_string(path(WAITS)).unwrap();
    source.lines().position(|line| line.ends_with(&format!("// <- {case}"))).unwrap() + 1
}

#[track_caller]
fn assert_check_finds_hang(program: Program, case: &str) {
    let outcome = assert_finds(program.args([case]).check(), "hang");
    let sites = outcome.findings()[0]["sites"].as_array().unwrap();
    assert!(sites.iter().any(|site| site["line"] == line_of(case)), "{outcome}");
}

#[test]
fn exchanges_among_32_lanes_give_the_chips_values() {
    hip("waves/exchanges.hip", NARROW).run().exits(0);
    hip("waves/half_ordered.hip", NARROW).flags(["-DFIXED"]).run().exits(0);
    hip("waves/unfenced_sum.hip", NARROW).run().exits(0);
}

#[test]
fn exchanges_among_64_lanes_give_the_chips_values() {
    hip("waves/exchanges.hip", WIDE).run().exits(0);
    hip("waves/half_ordered.hip", WIDE).flags(["-DFIXED"]).run().exits(0);
    hip("waves/unfenced_sum.hip", WIDE).run().exits(0);
}

#[test]
fn volatile_and_fenced_exchanges_are_clean() {
    for target in [WIDE, NARROW] {
        hip("waves/exchanges.hip", target).flags(["--schedules", "3"]).check_both_ways().clean();
    }
    hip("waves/half_ordered.hip", WIDE).flags(["-DFIXED", "--schedules", "3"]).check_both_ways().clean();
}

#[test]
fn each_races_without_its_fences() {
    for case in kernel_cases("waves/exchanges.hip") {
        assert_finds(
            hip("waves/exchanges.hip", WIDE).flags(["-DUNFENCED"]).args([case]).check(),
            "data-race",
        );
    }
}

#[test]
fn lockstep_excuses_no_more_than_the_chip_and_its_compiler_promise() {
    for case in kernel_cases("waves/half_ordered.hip") {
        assert_finds(hip("waves/half_ordered.hip", WIDE).args([case]).check_both_ways(), "data-race");
    }
}

#[test]
fn an_unfenced_sum_is_right_but_races() {
    assert_eq!(assert_finds(hip("waves/unfenced_sum.hip", WIDE).check(), "data-race").stdout, "");
}

#[test]
fn waits_for_other_waves_end_and_are_clean() {
    for target in [WIDE, NARROW] {
        // On a GPU, a kernel that waits does not run in lockstep.
        hip(WAITS, target).flags(["--backend", "cpu"]).run().exits(0);
        hip(WAITS, target).flags(["--schedules", "3"]).check_both_ways().clean();
    }
}

#[test]
fn a_slow_host_is_waited_for() {
    let program = hip(WAITS, WIDE).args(["a_lane_waits_for_a_slow_host"]);
    assert_eq!(program.run().exits(0).stderr, "");
    program.check().clean();
}

#[test]
fn a_lane_that_waits_for_its_own_wave_hangs() {
    for case in
        ["spin_lock", "spin_lock_that_counts", "versioned_lock", "the_signal_comes_last", "lanes_take_turns"]
    {
        assert_check_finds_hang(hip(WAITS, WIDE), case);
    }
    assert_check_finds_hang(hip(WAITS, NARROW), "spin_lock");
}

#[test]
fn either_side_of_a_branch_may_go_first() {
    assert_check_finds_hang(hip(WAITS, WIDE).flags(["--schedules", "2"]), "the_signal_is_on_the_other_side");
}

#[test]
fn run_fails_a_launch_that_waits_for_its_own_wave() {
    for case in ["spin_lock", "lanes_take_turns"] {
        let outcome = hip(WAITS, WIDE).args([case]).run().exits(1);
        outcome.says(&format!("{WAITS}:{}:", line_of(case))).says("waits for other lanes of its wavefront");
    }
}

#[test]
fn opencl_follows_its_target() {
    let sum = |flags: &str| opencl("waves/sum.cl", [32, 496], &format!("-DFLAGS={flags}"));
    sum("CLK_LOCAL_MEM_FENCE").flags(["--target", WIDE]).run().exits(0);
    for target in [WIDE, NARROW] {
        sum("CLK_LOCAL_MEM_FENCE").flags(["--target", target]).check().clean();
    }
    assert_finds(sum("CLK_GLOBAL_MEM_FENCE").flags(["--target", WIDE]).check(), "data-race");
    assert!(sum("CLK_LOCAL_MEM_FENCE").check().kinds().contains(&"data-race"));

    let lock = |options| opencl("waves/lock.cl", [128, 128], options);
    assert_finds(lock("").flags(["--target", WIDE]).check(), "hang");
    lock("-DFIXED").flags(["--target", WIDE]).check().clean();
    lock("").check().clean();
}

#[test]
fn nvidias_lanes_stay_together_at_volatile_shared_accesses_and_still_make_progress() {
    Program::file("waves/volatile_warp.cu").run().exits(0);
}

#[test]
fn on_nvidia_that_is_a_race() {
    let program = Program::file("waves/volatile_warp.cu").args(["last_warp_sums"]);
    assert_finds(program.check(), "data-race");
    program.flags(["-DFIXED"]).check().clean();
}

#[test]
fn ordinary_kernels_keep_their_sweep() {
    let source = std::fs::read_to_string(path("waves/ordinary.hip")).unwrap();
    assert_eq!(coroutines("kernels.hip", &source, WIDE), [""; 0]);
}
