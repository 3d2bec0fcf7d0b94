//! The CUDA and HIP headers and host API. Each program checks itself, in both languages.

use crate::harness::{COULD_NOT, FOUND_ERRORS, Program};

const LANGUAGES: [&str; 2] = ["cuda", "hip"];

fn program(name: &str, language: &str) -> Program {
    // A program's own macros must not reach into our headers.
    let macros =
        ["ADD", "MAX", "STORE", "PLAIN", "UNSAFE", "T", "N", "Type"].map(|name| format!("-D{name}=1"));
    Program::file(&format!("programs/cuda_hip/{name}")).flags(["-x", language]).flags(macros)
}

#[test]
fn numeric_functions_give_the_right_values() {
    for language in LANGUAGES {
        program("numbers.cu", language).run().exits(0);
    }
    program("numbers.cu", "cuda").check().clean();
}

#[test]
fn wave_functions_and_groups_are_right_and_free_of_races() {
    for language in LANGUAGES {
        program("groups.cu", language).run().exits(0);
        program("groups.cu", language).check().clean();
    }
}

#[test]
fn a_grid_barrier_hides_no_race_after_it() {
    let outcome = program("groups.cu", "cuda").flags(["-DONE_GRID_BARRIER"]).check().exits(FOUND_ERRORS);
    assert_eq!(outcome.kinds(), ["data-race"]);
}

#[test]
fn the_host_api_works_from_c_threads_and_static_objects() {
    for source in ["programs/cuda_hip/host.cu", "programs/cuda_hip/host.hip"] {
        let host = Program::file(source).flags(["programs/cuda_hip/host.c"]);
        assert_eq!(host.run().exits(0).stdout, "done\n");
        host.check().clean();
    }
}

fn ending(name: &str) -> Program {
    program("endings.cu", "cuda").args([name])
}

#[test]
fn work_still_queued_at_exit_finishes() {
    assert_eq!(ending("unsynchronised").run().exits(0).stdout, "lane 0 says hello\n");
}

#[test]
fn a_failed_assertion_is_a_sticky_error() {
    ending("assertion").run().exits(0).says("value == 1");
}

#[test]
fn peer_copies_follow_both_devices() {
    ending("peers").flags(["--devices", "2"]).check().clean();
}

#[test]
fn a_memset_does_not_order_a_non_blocking_stream() {
    assert_eq!(ending("memset").check().exits(FOUND_ERRORS).kinds(), ["data-race"]);
}

#[test]
fn an_api_that_we_lack_is_named_where_it_is_called() {
    let source = "cudaGraph_t graph;\nint main() {\n    cudaGraphCreate(&graph, 0);\n}\n";
    let outcome = Program::text("graph.cu", source).check().exits(COULD_NOT);
    outcome.says("graph.cu:3:").says("'cudaGraphCreate' is unavailable: atomscope does not support graphs");
}
