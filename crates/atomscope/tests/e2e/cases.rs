//! The faulty programs in `tests/cases`, each with its repaired form under `-DFIXED`.
//!
//! A case's header gives `// expect: KIND...`, optional `// flags:` and, for OpenCL, `// launch:` with
//! `cl_host`'s arguments. The faulty form must give findings of those kinds alone (of all, if `&` joins them), and name every line marked
//! `// <-`; its report must have the word after `// says:`. With `expect: fails` the program's own test must
//! fail instead, and with `expect: clean` there is no faulty form. Both forms' whole reports are pinned in
//! `tests/snapshots/cases`, and must be the same without the checker's fast path, and alike with the screen always on.

use std::collections::BTreeSet;
use std::fs;

use atomscope_runtime::Settings;
use serde_json::Value;

use crate::harness::{self, FOUND_ERRORS, Outcome, Program};
use crate::screen::comparison::assert_alike;
use crate::snapshot::{assert_snapshot, transcript};

const WARNINGS: [&str; 4] = ["same-value-write", "volatile-sync", "guard-read", "flushed-denormal"];

struct Case {
    path: String,
    text: String,
}

impl Case {
    fn header(&self, key: &str) -> Vec<&str> {
        let value = self.text.lines().find_map(|line| line.strip_prefix(&format!("// {key}: ")));
        value.unwrap_or_default().split_whitespace().collect()
    }

    fn check(&self, definitions: &[&str]) -> Outcome {
        let program = if self.path.ends_with(".cl") {
            let launch = self.header("launch");
            let options = [&launch[3..], definitions].concat().join(" ");
            Program::file("cases/cl_host.cpp")
                .flags(["-lOpenCL"])
                .args([&self.path])
                .args(&launch[..3])
                .args([options])
        } else {
            Program::file(&self.path).flags(definitions)
        };
        let program = program.flags(self.header("flags"));
        let outcome = program.check_both_ways();
        assert_alike(&outcome, &program.variable(Settings::SCREEN, "always").check());
        outcome
    }

    fn lines_named(&self, finding: &Value) -> BTreeSet<u64> {
        let sites = finding["sites"].as_array().unwrap().iter();
        let own = sites.filter(|site| site["file"].as_str().is_some_and(|file| file.ends_with(&self.path)));
        own.map(|site| site["line"].as_u64().unwrap()).collect()
    }
}

/// All the text in a part of a report, but for the source that it quotes.
fn words(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(words).collect(),
        Value::Object(fields) => {
            fields.iter().filter(|(key, _)| *key != "text").map(|(_, field)| words(field)).collect()
        }
        _ => String::new(),
    }
}

fn score(name: &str) {
    let path = format!("cases/{name}");
    let case = Case { text: fs::read_to_string(harness::path(&path)).unwrap(), path };
    let repaired = transcript("repaired", &case.check(&["-DFIXED"]).clean());
    let expected = case.header("expect");
    if expected == ["clean"] {
        return assert_snapshot(&case.path, &repaired);
    }

    let outcome = case.check(&[]);
    let said = [&outcome.report["findings"], &outcome.report["summary"]["stale_reads"]].map(words).concat();
    assert!(case.header("says").iter().all(|word| said.contains(word)), "{outcome}");
    if expected == ["fails"] {
        assert!(outcome.findings().is_empty(), "{outcome}");
        return assert_snapshot(&case.path, &(transcript("faulty", &outcome.exits(1)) + &repaired));
    }
    let (findings, kinds) = (outcome.findings(), outcome.kinds());
    assert!(!kinds.is_empty() && kinds.iter().all(|kind| expected.contains(kind)), "{outcome}");
    if expected.contains(&"&") {
        assert!(expected.iter().all(|kind| *kind == "&" || kinds.contains(kind)), "{outcome}");
    }
    for (finding, kind) in findings.iter().zip(&kinds) {
        assert_eq!(
            finding["severity"],
            if WARNINGS.contains(kind) { "warning" } else { "error" },
            "{outcome}"
        );
        assert!(finding["message"] != "" && finding["help"] != "", "{outcome}");
    }
    let causes: BTreeSet<_> =
        kinds.iter().zip(findings).map(|(kind, finding)| (kind, case.lines_named(finding))).collect();
    assert_eq!(causes.len(), findings.len(), "one cause is reported twice\n{outcome}");

    let marked: BTreeSet<u64> = (1..)
        .zip(case.text.lines())
        .filter(|(_, line)| line.ends_with("// <-"))
        .map(|(number, _)| number)
        .collect();
    let named: BTreeSet<u64> = causes.into_iter().flat_map(|(_, lines)| lines).collect();
    assert!(named.is_superset(&marked), "lines {marked:?} should be named\n{outcome}");
    assert!(findings.len() <= 3 && named.difference(&marked).count() <= 6, "a flood\n{outcome}");
    let status = if kinds.iter().all(|kind| WARNINGS.contains(kind)) { 0 } else { FOUND_ERRORS };
    assert_snapshot(&case.path, &(transcript("faulty", &outcome.exits(status)) + &repaired));
}

macro_rules! cases {
    ($($name:ident . $extension:ident)*) => {
        const LISTED: &[&str] = &[$(concat!(stringify!($name), ".", stringify!($extension))),*];
        $(
            #[test]
            fn $name() {
                score(concat!(stringify!($name), ".", stringify!($extension)));
            }
        )*
    };
}

cases! {
    advised_coarse_grain.hip
    arrival_before_block_is_done.cu
    bare_hardware_barrier.hip
    barrier_counter_reset_early.cu
    barrier_reused_too_soon.cu
    bin_past_the_end.cu
    block_scope_counter.cu
    cluster_store_before_entry.cu
    block_scope_lock.cu
    block_semaphore.cu
    bulk_store_without_proxy_fence.cu
    cas_loop_idiom.cu
    changed_flag.cu
    classic_payload_unfenced.cu
    clear_overtakes_add.asc
    copy_between_devices.cu
    copy_by_one.cl
    copy_not_awaited.cl
    cores_overwrite.asc
    cores_share_a_cache_line.asc
    cores_try_lock_once.asc
    correct_idioms.cu
    counter_hides_race.cu
    cp_async_barrier_without_wait.cu
    crossed_locks.cu
    cuda_values.cu
    denormal_atomic_add.cu
    device_scope_meets_host.cu
    devices_store_buffering.hip
    divergent_barrier.cu
    double_on_managed.hip
    early_return.cu
    event_too_early.cu
    fence_for_local_only.hip
    fine_grained_float.hip
    flag_not_tested.cu
    flag_without_release.cu
    foreign_scope_constant.hip
    four_full_blocks_each.cu
    free_async_early.cu
    free_only_enqueues.cu
    freed_by_last_owner.cu
    freed_under_kernel.asc
    full_mask_in_partial_warp.cu
    graph_free_misses_edge.cu
    grid_barrier_too_large.cu
    guarded_maximum.cu
    hidden_by_lock_order.cu
    highest_block_is_not_last.cu
    hip_values.hip
    host_function_signals.cu
    host_reads_device_memory.cu
    index_into_neighbour.cu
    int32_add_on_310p.asc
    laid_out_for_32_lanes.hip
    last_block_sum.cu
    last_of_many_reads_stale_sum.cu
    legacy_counter.cl
    local_barrier_global_data.cl
    local_flag_global_data.cl
    lock_never_waits.cu
    lock_with_block_fence.cu
    look_back_scan.cu
    lost_atomic_update.cu
    managed_read_without_wait.cu
    mask_without_caller.cu
    mbarrier_mailbox_overwritten.cu
    mem_fence_between_groups.cl
    mode_left_on.asc
    mode_of_another_type.asc
    named_barrier_arrives_twice.cu
    nan_retry_loop.cu
    next_round_overwrites.cu
    no_peer_access.cu
    odd_address.cu
    one_block_never_waits.cu
    one_race_in_a_million.cu
    pageable_upload_then_nonblocking.cu
    pdl_load_before_wait.cu
    peterson_lock.cl
    pinned_refilled_during_copy.cu
    plain_counter.cu
    plain_free_of_pool_memory.cu
    queue_lock_leaves_successor.cu
    read_only_load_of_new_data.cu
    rejected_launch.cu
    relaxed_poll.hip
    repair_reaches_every_reader.cl
    ring_buffer.cu
    roles_meet_at_two_syncs.cu
    sequence_lock_reader.cu
    shared_counter_init.cu
    shared_lock_in_two_steps.cu
    shared_without_barrier.cu
    shuffled_garbage.cu
    spin_lock_in_one_wave.hip
    stack_pops_stale_link.cu
    stale_atomic_payload.cu
    store_buffering.cu
    streams_share_a_lock.cu
    sum_in_lockstep.hip
    sum_read_by_adding_zero.cl
    system_scope_on_coarse_grain.hip
    tensor_core_split_k.cu
    test_then_set_lock.cu
    threads_apart_by_a_sleep.cu
    ticket_drawn_in_two_steps.cl
    ticket_lock_volatile.cu
    top_of_stack_comes_back.cu
    two_devices.hip
    two_faults_on_one_line.cu
    two_of_thousands.cu
    two_seeded_loops.cu
    two_streams.cu
    unfenced_aggregate.cu
    unused_padding.cu
    updates_in_place_of_seq_cst.cu
    used_before_allocated.cu
    volatile_flag.cu
    warp_lockstep.cu
    wavefront_scope.hip
    work_group_scope.cl
}

#[test]
fn every_case_is_listed() {
    for entry in fs::read_dir(harness::path("cases")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(name.ends_with(".h") || name.ends_with(".cpp") || LISTED.contains(&&*name), "{name}");
    }
}
