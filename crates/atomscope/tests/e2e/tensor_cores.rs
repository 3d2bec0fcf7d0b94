//! What `check` sees of matrix instructions, and which are refused. `values` has their results.

use crate::harness::{COULD_NOT, FOUND_ERRORS, Program};
use crate::project::Project;
use crate::ptx::ptx_in;

fn kernel(name: &str) -> Program {
    Program::file("programs/ordering/matrices.cu").args([name])
}

#[test]
fn correct_kernels_are_right_and_clean() {
    for name in [
        "within_a_warp",
        "updated_in_place",
        "filled_by_another_warp<true>",
        "refilled_by_another_warp<true>",
        "read_by_another_warp<true>",
        "with_unwritten_rows<7>",
        "rows",
        "stored_rows<8>",
        "in_assembly",
        "reduced<32>",
    ] {
        kernel(name).run().exits(0);
        kernel(name).check_both_ways().clean();
    }
}

#[test]
fn each_fault_is_found_at_the_users_line() {
    const LOAD: &str = "load_matrix_sync(left";
    const PART: &str = "only a part of a warp reaches a matrix instruction";
    for (name, kind, words) in [
        ("filled_by_another_warp<false>", "data-race", LOAD),
        ("refilled_by_another_warp<false>", "data-race", "load_matrix_sync("),
        ("read_by_another_warp<false>", "data-race", "store_matrix_sync(product"),
        ("loaded_with_no_barrier", "data-race", "__syncwarp()"),
        ("read_with_no_barrier", "data-race", "__syncwarp()"),
        ("product_orders_nothing", "data-race", "out[lane() ^ 1]"),
        ("stored_rows<4>", "data-race", "stmatrix"),
        ("past_the_array", "out-of-bounds", LOAD),
        ("past_the_allocation", "out-of-bounds", "store_matrix_sync((float *)out"),
        ("rows_past_the_end", "out-of-bounds", "ldmatrix"),
        ("odd_stride", "misaligned", LOAD),
        ("odd_address", "misaligned", LOAD),
        ("odd_rows", "misaligned", "ldmatrix"),
        ("with_unwritten_rows<8>", "uninitialized-read", LOAD),
        ("sum_not_cleared", "uninitialized-read", "private variable `sum`"),
        ("reduced<31>", "uninitialized-read", "__reduce_add_sync"),
        ("address_by_lane", "barrier-divergence", "different addresses or strides"),
        ("half_has_exited", "barrier-divergence", PART),
        ("half_waits_elsewhere", "barrier-divergence", PART),
        ("halves_at_two_places", "barrier-divergence", PART),
    ] {
        let outcome = kernel(name).check_both_ways().exits(FOUND_ERRORS).says(words);
        assert!(outcome.kinds().iter().all(|&found| found == kind), "{name}\n{outcome}");
    }
}

#[test]
fn what_atomscope_or_the_target_lacks_is_refused_by_name() {
    let refuses = |program: Program, words| _ = program.check().exits(COULD_NOT).says(words);
    refuses(kernel("doubles"), "`load_matrix_sync` with this shape and type is not supported");
    refuses(kernel("small_integers"), "mma.sync.aligned.m16n8k64.row.col.s32.s4.s4.s32");
    let on_ampere = |name| kernel(name).flags(["--target", "sm_80"]);
    refuses(on_ampere("stored_rows<8>"), "`stmatrix.sync.aligned.m8n8.x1.b16` (from sm_90 on) on sm_80");
    on_ampere("rows").check().clean();
}

fn warpgroup(name: &str) -> Program {
    Program::file("programs/ordering/warpgroups.cu").args([name])
}

#[test]
fn correct_warpgroups_are_right_and_clean() {
    for name in [
        "filled",
        "pipelined",
        "released_by_one_thread<true>",
        "two_warpgroups<true>",
        "with_unwritten_rows<1>",
        "sum_not_cleared<0>",
    ] {
        warpgroup(name).flags(["--backend", "cpu"]).run().exits(0);
        warpgroup(name).check_both_ways().clean();
    }
}

#[test]
fn each_fault_of_a_warpgroup_is_found() {
    const WAIT: &str = "wait for that first with `wgmma.wait_group`";
    for (name, kind, words) in [
        ("with_no_fence", "data-race", "`wgmma` reads through the async proxy"),
        ("with_no_barrier", "data-race", "`wgmma`"),
        ("leaves_two_groups", "data-race", WAIT),
        ("never_commits", "data-race", WAIT),
        ("released_by_one_thread<false>", "data-race", WAIT),
        ("two_warpgroups<false>", "data-race", WAIT),
        ("with_unwritten_rows<2>", "uninitialized-read", "`tiles`"),
        ("sum_not_cleared<1>", "uninitialized-read", "private variable `d`"),
        ("past_the_array", "out-of-bounds", "`tiles`"),
        ("described_by_warp", "barrier-divergence", "different descriptors"),
        ("three_warps", "barrier-divergence", "only a part of a warpgroup"),
    ] {
        let outcome = warpgroup(name).check_both_ways().exits(FOUND_ERRORS).says(words);
        assert!(outcome.kinds().iter().all(|&found| found == kind), "{name}\n{outcome}");
    }
}

#[test]
fn only_one_target_has_warpgroups() {
    warpgroup("filled")
        .flags(["--target", "sm_100"])
        .check()
        .exits(COULD_NOT)
        .says("inline assembly (`wgmma.");
}

#[test]
fn a_gpu_gets_a_version_that_has_its_products_and_nothing_for_one_chip_only() {
    let source = r#"
        __global__ void bytes(int *x) {
            asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.e4m3.e4m3.f16 {%0,%0}, {%0,%0}, {%0}, {%0,%0};" : "+r"(*x));
        }
        __global__ void product(int *x, long y) {
            asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {%0,%0}, %1, %1, 1, 1, 1, 0, 0;" : "+r"(*x) : "l"(y));
        }
        __global__ void map(int *x) { asm volatile("tensormap.replace.tile.rank.global.b1024.b32 [%0], 1;" ::"l"(x)); }
    "#;
    let project = Project::with(&[("kernels.cu", source)]);
    project.atomscope("cc -c kernels.cu").exits(0);
    let ptx = ptx_in(&project.path("kernels.o"));
    assert!(ptx.contains(".version 8.7\n.target sm_90") && ptx.contains(".e4m3.e4m3."), "{ptx}");
    assert_eq!(ptx.matches(".entry").count(), 1, "{ptx}");
}
