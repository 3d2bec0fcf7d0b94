//! Combined atomics give only what the kernel as written could.

mod generated;
mod pooled;

use crate::harness::{Outcome, Program, path};

fn hazard(case: &str, flags: &[&str]) -> Outcome {
    Program::file("programs/combine/hazards.cu").flags(["--remarks"]).flags(flags).args([case]).run().exits(0)
}

fn order(case: &str) -> Outcome {
    Program::file("programs/combine/orders.cu").flags(["--remarks"]).args([case]).run().exits(0)
}

#[test]
fn arguments_that_alias_have_their_addresses_tested() {
    let tests = "a launch tests addresses as it runs, as two pointers lead into one allocation";
    hazard("aliased_arguments", &[])
        .says("hazards.cu:23:5: remark: in `add_then_read`, this atomic is deferred in a table")
        .says(&format!("`add_then_read`, {tests}"))
        .says(&format!("`add_then_read_back`, {tests}"))
        .says(&format!("`add_then_cap`, {tests}"));
}

#[test]
fn pointers_in_structures_variables_and_memory_count_too() {
    hazard("hidden_pointers", &[])
        .says("`through_structure`, a launch tests addresses")
        .says("`through_variable`, a launch tests addresses")
        .says("`through_memory`, this atomic is deferred in a table");
    order("stored_shared_pointer").says("its address may not be in global memory");
    Program::file("programs/combine/orders.cu").args(["stored_shared_pointer"]).check().clean();
}

#[test]
fn a_read_after_a_meeting_finds_the_whole_groups_atomics() {
    order("read_after_meeting")
        .says("`all_read_back`, a launch tests addresses")
        .says("`own_bit`, a launch tests addresses");
}

#[test]
fn the_last_block_finds_every_other_blocks_atomics() {
    order("last_block")
        .says("`fenced_by_all`, this atomic is deferred in a table")
        .says("`never_fenced`, this atomic is deferred in a table")
        .says("`some_have_left`, this atomic is not combined: a fence or an ordered atomic follows it");
}

#[test]
fn a_slot_that_is_given_back_is_free_for_the_next_group() {
    order("borrowed_slots").says("it follows a fence").says("the kernel also polls the same array");
}

#[test]
fn warps_may_leave_before_a_wave_call() {
    order("warps_that_leave").says("`warp_for_each_row`, this atomic is deferred in a");
}

#[test]
fn a_search_that_turns_into_a_wait_holds_nothing_back() {
    order("full_table").says("`count_then_insert`, this atomic is deferred in a table");
}

#[test]
fn a_retry_loop_is_replaced_only_by_the_same_operation() {
    const SOURCE: &str = "programs/combine/retry_loops.cu";
    let program = Program::file(SOURCE);
    let outcome = program.clone().flags(["--remarks"]).run().exits(0);
    assert_eq!(outcome.stdout, program.flags(["--no-combine"]).run().exits(0).stdout);
    let source = std::fs::read_to_string(path(SOURCE)).unwrap();
    let (replaced, rest) = source.split_once("// These go round again").unwrap();
    let (if_unused, others) = rest.split_once("// These are something else").unwrap();
    let expected =
        [(replaced, true, true), (if_unused, false, true), (if_unused, true, false), (others, true, false)];
    for (part, uses_result, is_replaced) in expected {
        for name in part.lines().filter_map(|line| line.strip_prefix("LOOP(")?.split(')').next()) {
            let kernel = format!("<&{name}(unsigned int*, unsigned int), {uses_result}>`, this atomic");
            let remark = outcome.stderr.lines().find(|line| line.contains(&kernel)).unwrap();
            assert_eq!(remark.contains("replaced, with its loop"), is_replaced, "{remark}");
        }
    }
    let host = Program::file("cases/cl_host.cpp").flags(["-lOpenCL", "--remarks"]);
    let outcome =
        host.args(["programs/combine/retry_loops.cl", "1", "64", "63", "-cl-std=CL2.0"]).run().exits(0);
    outcome.says("by one atomic add").says("by one atomic max").says("by one atomic sub");
}

#[test]
fn an_offset_may_lead_from_a_null_or_foreign_base() {
    let program = Program::file("programs/combine/bases.cu").flags(["--remarks"]);
    let outcome = program.run().exits(0).says("an argument may be the distance between two allocations");
    assert_eq!(outcome.stdout, "1024\n".repeat(9), "{outcome}");
    // A GPU does not combine a launch of this size, whatever its offsets.
    let is_of_pitched = |line: &&str| line.contains("`pitched`") && !line.ends_with("as it is small");
    let of_pitched: Vec<_> = outcome.stderr.lines().filter(is_of_pitched).collect();
    assert!(matches!(of_pitched[..], [only] if only.ends_with("deferred in a table")), "{outcome}");
}

#[test]
fn a_polled_counter_is_not_held_back() {
    hazard("polled_counters", &[])
        .says("`arrive`, this atomic is deferred in a register")
        .says("`arrive_and_wait`, this atomic is not combined: the kernel has a loop that may wait");
}

#[test]
fn a_release_still_follows_what_was_deferred_before_it() {
    hazard("releases", &[]).says("`add_then_release`, this atomic is deferred in a register");
}

#[test]
fn early_returns_overflow_and_full_tables_lose_nothing() {
    hazard("early_returns", &[]).says("deferred in a register").says("aggregated by");
    hazard("tickets_are_given_once", &[]).says("aggregated by");
    hazard("overflows", &[]).says("deferred in a register").says("cannot be folded");
    hazard("full_tables", &[]).says("deferred in a table");
}

#[test]
fn addresses_and_guards_keep_their_meaning() {
    hazard("the_grid_is_the_launchs", &[]).says("`after_the_groups`, this atomic is deferred in a register");
    hazard("tests_for_zero", &[]).says("`other_cell`, this atomic is deferred in a table");
}

#[test]
fn float_sums_combine_only_on_request() {
    assert_eq!(
        hazard("float_sums", &[]).says("only with --fast-float-atomics").stdout,
        "gained 0 thousand\n"
    );
    assert_ne!(hazard("float_sums", &["--fast-float-atomics"]).stdout, "gained 0 thousand\n");
    hazard("overflows", &["--no-combine"]).says("not combined: --no-combine is given");
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("ATOMSCOPE_TEST_SEEDS").map_or(1, |count| count.parse().unwrap())
}

/// Checked code shares none of the passes, so it is the reference at a size that it can run. Returns the remarks.
fn gives_the_same_combined_or_not(program: Program, launches: usize, groups: u32, seed: u64) -> Outcome {
    let small = program.clone().args([9]);
    let expected = small.check().clean().stdout;
    assert_eq!(expected.lines().count(), launches);
    assert_eq!(small.run().exits(0).stdout, expected, "seed {seed}");

    let large = program.args([groups]);
    let combined = large.clone().flags(["--remarks"]).run().exits(0);
    similar_asserts::assert_eq!(
        combined.stdout,
        large.flags(["--no-combine"]).run().exits(0).stdout,
        "seed {seed}"
    );
    combined
        .says("deferred in a table")
        .says("deferred in a register")
        .says("aggregated by")
        .says("tests addresses")
}

#[test]
fn generated_kernels_give_the_same_optimised_or_not() {
    const KERNELS: usize = 24;
    for seed in seeds() {
        let program = Program::text("generated.cu", &generated::program(seed, KERNELS)).flags(["-O1"]);
        gives_the_same_combined_or_not(program, 2 * KERNELS, 9000, seed);
    }
}

#[test]
fn generated_library_kernels_give_the_same_in_a_pool_and_with_aliases() {
    const KERNELS: usize = 36;
    for seed in seeds() {
        let program = Program::text("pooled.cu", &pooled::program(seed, KERNELS)).flags(["-O1"]);
        gives_the_same_combined_or_not(program, 3 * KERNELS, 4500, seed).says("replaced, with its loop");
    }
}
