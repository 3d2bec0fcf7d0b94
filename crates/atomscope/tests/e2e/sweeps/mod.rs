//! The CPU's vectorised path gives what work-items that take turns would. Checked code is the reference: it is always a
//! coroutine, and shares none of these passes.

mod generated;

use atomscope_image::{Bundle, CodeKind, Execution};

use crate::harness::Program;
use crate::project::Project;

const KERNELS: usize = 20;

/// The names of the kernels whose unchecked CPU code is no sweep.
pub fn coroutines(file: &str, source: &str, target: &str) -> Vec<String> {
    let project = Project::with(&[(file, source)]);
    project.atomscope(&format!("cc --offload-arch={target} -c {file} -o kernels.o")).exits(0);
    let object = std::fs::read(project.path("kernels.o")).unwrap();
    let bundle = (0..object.len()).find_map(|start| Bundle::decode(&object[start..]).ok()).unwrap().remove(0);
    let code = bundle.codes.iter().find(|code| matches!(code.kind, CodeKind::Cpu(_))).unwrap();
    let kernels = bundle.image.manifest.kernels.iter().zip(&code.kernels);
    let cut = kernels.filter(|(_, code)| code.as_ref().unwrap().execution != Execution::Group);
    cut.map(|(kernel, _)| kernel.name.clone()).collect()
}

fn seeds(first: u64) -> std::ops::Range<u64> {
    first..first + std::env::var("ATOMSCOPE_TEST_SEEDS").map_or(1, |count| count.parse().unwrap())
}

fn compare_generated_kernels(file: &str, target: &str, first_seed: u64) {
    for seed in seeds(first_seed) {
        let source = generated::program(seed, KERNELS);
        let program = Program::text(file, &source).flags(["--target", target]);
        let checked = program.check();
        assert!(checked.kinds().iter().all(|&kind| kind == "uninitialized-read"), "seed {seed}: {checked}");
        assert_eq!(checked.stdout.lines().count(), KERNELS, "seed {seed}: {checked}");
        let swept = program.flags(["--backend", "cpu"]).run().exits(0);
        similar_asserts::assert_eq!(swept.stdout, checked.stdout, "seed {seed}");
        if seed == first_seed {
            let others = coroutines(file, &source, target);
            assert!(others.len() <= KERNELS / 5, "{others:?}");
        }
    }
}

#[test]
fn indices_that_wrap_within_a_row() {
    for seed in seeds(2000) {
        let program = Program::text("wrapping.cu", &generated::wrapping_loads(seed, KERNELS));
        let swept = program.clone().flags(["--backend", "cpu"]).run().exits(0);
        similar_asserts::assert_eq!(swept.stdout, program.check().clean().stdout, "seed {seed}");
    }
}

#[test]
fn generated_wave_calls_of_32_lanes() {
    compare_generated_kernels("generated.cu", "sm_90", 0);
}

#[test]
fn generated_wave_calls_of_64_lanes() {
    compare_generated_kernels("generated.hip", "gfx942", 1000);
}

fn hazard(case: &str) -> Program {
    Program::file("programs/sweeps.cu").flags(["--remarks"]).args([case])
}

#[test]
fn results_of_cells_chosen_at_run_time() {
    hazard("ranks_are_given_once").run().exits(0);
    hazard("claims_have_one_winner").run().exits(0);
}

#[test]
fn the_cpu_aggregates_by_cell_until_that_merges_nothing() {
    hazard("ranks_are_given_once")
        .flags(["--backend", "cpu"])
        .run()
        .exits(0)
        .says("`take_ranges`, this atomic is aggregated by group")
        .says("`take_twice`, this atomic is aggregated by group")
        .says("its addresses are too spread out");
}

#[test]
fn an_atomic_that_is_skipped_touches_nothing() {
    hazard("skipped_atomics_touch_nothing").run().exits(0).says("deferred in a table");
}

#[test]
fn a_mask_that_is_never_met_fails_the_launch() {
    let line = include_str!("../../programs/sweeps.cu")
        .lines()
        .position(|line| line.contains("if (x < 48)"))
        .unwrap()
        + 1;
    let outcome =
        hazard("mask_never_met").flags(["--backend", "cpu"]).run().says(&format!("sweeps.cu:{line}:"));
    outcome.says("`cross_calls` is deadlocked: this call's mask names lanes that wait somewhere else");
}

#[test]
fn sub_groups_with_a_short_last_one() {
    let program = Program::file("cases/cl_host.cpp").flags(["-lOpenCL"]);
    let program = program.args(["waves/sub_groups.cl", "1", "150", "150", "-cl-std=CL3.0"]);
    program.run().exits(0);
    program.flags(["--target", "gfx942"]).run().exits(0);
}

#[test]
fn an_index_that_wraps_is_not_taken_for_a_consecutive_one() {
    Program::file("execution/narrow_indices.cu").run().exits(0);
}
