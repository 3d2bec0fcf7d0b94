//! The checker sees the order that OpenCL guarantees, no more and no less.

use super::{application, kernels, on_this_machine};
use crate::harness::FOUND_ERRORS;

#[test]
fn commands_are_ordered_by_queues_events_and_the_host() {
    for order in ["in-order", "event", "barrier", "finish", "poll"] {
        application("order").args([order]).check().clean();
    }
}

#[test]
fn nothing_else_orders_commands() {
    for order in ["two-queues", "out-of-order", "marker", "one-user-event", "sleep", "map"] {
        assert_eq!(
            application("order").args([order]).check().exits(FOUND_ERRORS).kinds(),
            ["data-race"],
            "{order}"
        );
    }
}

#[test]
fn source_from_a_string_is_quoted_and_line_directives_count() {
    let outcome = application("order")
        .args(["two-queues"])
        .check()
        .says("a[0] = 1;")
        .says("generated.cl:41")
        .says("a[1] = a[0];");
    assert!(!outcome.stderr.contains("reached from"), "{outcome}");
}

#[test]
fn only_a_barrier_that_names_the_space_orders_it() {
    let check = |space: &str, between: &str| {
        let cells = if space == "local" { "shared" } else { "data" };
        kernels(
            "unordered.cl",
            1,
            &format!("-cl-std=CL3.0 -DSPACE={space} -DCELLS={cells} -DBETWEEN={between}"),
        )
        .check()
    };
    check("global", "sub_group_barrier(CLK_GLOBAL_MEM_FENCE)").clean();
    for (space, between) in [
        ("local", "work_group_reduce_add(lane)+work_group_any(lane)+work_group_broadcast(lane,0)"),
        ("global", "sub_group_barrier(CLK_LOCAL_MEM_FENCE)"),
    ] {
        assert_eq!(check(space, between).kinds(), ["data-race"], "{between}");
    }
}

#[test]
fn a_binary_saved_under_run_is_checked() {
    let directory = tempfile::tempdir().unwrap();
    let program = application("saved_binary").args([directory.path().join("binary").display()]);
    on_this_machine(program.clone()).run().exits(0);
    assert_eq!(program.check().says("*total += 1;").kinds(), ["data-race"]);
}

#[test]
fn a_local_argument_cannot_overrun_into_the_next() {
    let outcome = application("local_overrun").check().exits(FOUND_ERRORS).says("local argument `first`");
    assert_eq!(outcome.kinds(), ["out-of-bounds"]);
}

#[test]
fn clangs_own_atomic_builtins_keep_their_scopes() {
    for standard in ["CL1.2", "CL3.0", "CLC++"] {
        // Options may define any name that is not reserved.
        let options = format!("-cl-std={standard} -Werror -Dcell=1 -Dscope=2");
        let check = |more: &str| kernels("builtin_scope.cl", 2, &format!("{options} {more}")).check();
        check("").clean();
        let families = if standard == "CL1.2" { 2 } else { 3 };
        assert_eq!(check("-DNARROW").kinds(), ["narrow-scope"].repeat(families), "{standard}");
    }
}

#[test]
fn using_a_buffer_against_its_flags_is_a_warning() {
    application("one_way").check().clean();
    let outcome = application("one_way").args(["reversed"]).check().exits(0);
    assert_eq!(outcome.says("`CL_MEM_READ_ONLY`").says("`CL_MEM_WRITE_ONLY`").kinds(), ["out-of-bounds"; 2]);
}
