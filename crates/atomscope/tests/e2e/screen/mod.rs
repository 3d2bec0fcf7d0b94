//! The screen, which checks a launch's groups on all threads, must change no result and no verdict of the serial checker.

mod commands;
pub mod comparison;
mod kernels;
mod scenes;

use atomscope_runtime::Settings;

use crate::harness::{FOUND_ERRORS, Program};
use comparison::{compare, passes_screen};

#[test]
fn generated_kernels_with_planted_faults() {
    scenes::try_programs(44, kernels::scene);
}

#[test]
fn generated_kernels_that_use_their_atomics_results() {
    scenes::try_programs(6, kernels::scene_with_claim);
}

#[test]
fn generated_commands_with_planted_races() {
    scenes::try_programs(30, commands::scene);
}

#[test]
fn a_barrier_orders_only_the_spaces_that_it_names() {
    for (memory, flags, is_ordered) in [
        ("local", "CLK_LOCAL_MEM_FENCE", true),
        ("local", "CLK_GLOBAL_MEM_FENCE", false),
        ("global", "CLK_GLOBAL_MEM_FENCE", true),
        ("global", "CLK_LOCAL_MEM_FENCE", false),
        ("global", "0", false),
    ] {
        let options = format!("-DMEMORY=in_{memory} -DFLAGS={flags}");
        let host = Program::file("cases/cl_host.cpp").flags(["-lOpenCL"]);
        let outcome = compare(&host.args(["screen/one_space.cl", "20", "48", "0", &options]));
        assert_eq!(
            outcome.kinds(),
            if is_ordered { &[][..] } else { &["data-race"] },
            "{options}\n{outcome}"
        );
        assert_eq!(passes_screen(&outcome, "test"), is_ordered, "{options}\n{outcome}");
    }
}

#[test]
fn lockstep_orders_only_what_it_does_on_one_thread() {
    for (kernel, kinds) in [
        ("barrier", &[][..]),
        ("wave_sync", &[]),
        ("volatile_in_wave", &[]),
        ("plain_in_wave", &["data-race"]),
        ("wave_sync_between_waves", &["data-race"]),
    ] {
        let outcome = compare(&Program::file("screen/lockstep.hip").args([kernel]));
        assert_eq!(outcome.kinds(), kinds, "{kernel}\n{outcome}");
        assert!(kernel != "barrier" || passes_screen(&outcome, kernel), "{outcome}");
    }
}

#[test]
fn float_sums_have_the_same_bits_and_notes() {
    for (scene, sites) in [("sum_across_wave_sync", 0), ("sum_across_barrier", 1), ("sum_of_nans", 2)] {
        let outcome = compare(&Program::file("screen/corners.cu").args([scene])).clean();
        let notes = outcome.report["summary"]["unordered_float_sums"].as_array().map_or(0, Vec::len);
        assert_eq!(notes, sites, "{scene}\n{outcome}");
    }
}

#[test]
fn races_that_only_a_stand_in_shows() {
    for (scene, kernel) in [
        ("read_by_all", "read_by_all"),
        ("many_barriers", "many_barriers"),
        ("accumulate_words", "accumulate<unsigned int>"),
        ("accumulate_doubles", "accumulate<double>"),
        ("half_of_a_double", "write_wide"),
        ("after_other_tickets", "count"),
        ("after_many_commands", "count"),
    ] {
        let program = Program::file("screen/corners.cu").args([scene]);
        let right = compare(&program).clean();
        assert!(passes_screen(&right, kernel), "{scene}\n{right}");
        let faulty = compare(&program.args(["faulty"]));
        assert_eq!(faulty.kinds(), ["data-race"], "{scene}\n{faulty}");
    }
}

fn large(scene: &str) -> Program {
    Program::file("screen/large.cu").flags(["--remarks"]).args([scene])
}

#[test]
fn one_race_among_four_million_work_items() {
    let right = large("words").check().clean();
    assert!(passes_screen(&right, "write_words"), "{right}");
    let faulty =
        large("words").args(["faulty"]).check().exits(FOUND_ERRORS).says("are checked on one thread");
    assert_eq!(faulty.kinds(), ["data-race"], "{faulty}");
    assert_eq!(faulty.findings()[0]["allocation"]["offset"], 4 * 12_345, "{faulty}");
}

#[test]
fn a_launch_is_screened_in_parts_only_if_each_has_its_own_pages() {
    for (scene, parts) in [("words", 4), ("scattered_words", 2)] {
        let outcome = large(scene).check().clean();
        assert_eq!(outcome.stderr.matches("pass the screen").count(), parts, "{scene}\n{outcome}");
        let faulty = large(scene).args(["faulty"]).check().exits(FOUND_ERRORS);
        assert_eq!(faulty.kinds(), ["data-race"], "{scene}\n{faulty}");
    }
}

#[test]
fn a_race_with_a_packed_page() {
    let program = large("bytes").variable(Settings::SCREEN, "never");
    program.check().clean();
    let faulty = program.args(["faulty"]).check().exits(FOUND_ERRORS);
    assert_eq!(faulty.kinds(), ["data-race"], "{faulty}");
    // Byte 12,345 is that work-item's.
    faulty.says("races with the write at line 15 by thread 57 of block 48");
}
