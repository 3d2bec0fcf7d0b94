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
        program("groups.cu", language).check_allowing_failed_calls().clean();
    }
}

#[test]
fn tiles_of_several_warps_are_right_and_order_only_their_own_threads() {
    let tiles = || program("wide_tiles.cu", "cuda");
    tiles().run().exits(0);
    tiles().check().clean();
    assert!(tiles().args(["across"]).check().exits(FOUND_ERRORS).kinds().contains(&"data-race"));
}

#[test]
fn a_shuffle_from_an_exited_lane_gives_zero_which_only_amd_defines() {
    let source = "__managed__ int sum;
        __global__ void add(int count) {
            if (threadIdx.x >= count) return;
            int value = 1;
            for (int step = 16; step; step /= 2) {
                int other = __shfl_down_sync(~0u, value, step);
                if (threadIdx.x + step < LIMIT) value += other;
            }
            if (threadIdx.x == 0) sum = value;
        }
        int main() { add<<<1, 32>>>(20); cudaDeviceSynchronize(); return sum != 20; }";
    let cuda = |limit: &str| Program::text("exited.cu", source).flags([format!("-DLIMIT={limit}")]).check();
    assert_eq!(
        cuda("32").exits(FOUND_ERRORS).says("a lane that takes no part").kinds(),
        ["uninitialized-read"]
    );
    cuda("count").clean();
    let hip = source.replace("_sync(~0u, ", "(").replace("cuda", "hip");
    Program::text("exited.hip", &hip).flags(["-DLIMIT=32"]).check().clean();
}

#[test]
fn a_tile_copied_by_elements_arrives_by_the_wait() {
    let source = "#include <cooperative_groups/memcpy_async.h>
        __managed__ int values[4] = {1, 2, 3, 4}, sum;
        __global__ void add() {
            __shared__ int tile[3];
            auto block = cooperative_groups::this_thread_block();
            cooperative_groups::memcpy_async(block, tile, 3, values, 4);
            cooperative_groups::wait_prior<0>(block);
            atomicAdd(&sum, tile[threadIdx.x]);
        }
        int main() { add<<<1, 3>>>(); cudaDeviceSynchronize(); return sum != 6; }";
    Program::text("tile.cu", source).check().clean();
}

#[test]
fn a_grid_barrier_hides_no_race_after_it() {
    let outcome = program("groups.cu", "cuda").flags(["-DONE_GRID_BARRIER"]).check().exits(FOUND_ERRORS);
    assert_eq!(outcome.kinds(), ["data-race"]);
}

#[test]
fn opencls_builtins_keep_their_scope() {
    let source = r#"
        __global__ void lower(_Atomic int *cell) { __opencl_atomic_fetch_min(cell, -1, __ATOMIC_RELAXED, SCOPE); }
        int main() {
            int *cell;
            hipMallocManaged(&cell, 4);
            *cell = 1;
            lower<<<2, 2>>>((_Atomic int *)cell);
            return hipDeviceSynchronize() || *cell != -1;
        }
    "#;
    let at =
        |scope| Program::text("scope.hip", source).flags([format!("-DSCOPE=__OPENCL_MEMORY_SCOPE_{scope}")]);
    at("DEVICE").check().clean();
    assert_eq!(at("WORK_GROUP").check().exits(FOUND_ERRORS).kinds(), ["narrow-scope"]);
}

#[test]
fn a_structure_has_no_atomic_arithmetic() {
    let source = "__global__ void add(double2 *sum) { __nv_atomic_add(sum, *sum, 0); }\nint main() {}\n";
    Program::text("sum.cu", source).check().exits(COULD_NOT).says("no atomic arithmetic on this type");
}

#[test]
fn the_host_api_works_from_c_threads_and_static_objects() {
    for source in ["programs/cuda_hip/host.cu", "programs/cuda_hip/host.hip"] {
        let host = Program::file(source).flags(["programs/cuda_hip/host.c"]);
        assert_eq!(host.run().exits(0).stdout, "done\n");
        host.check_allowing_failed_calls().clean();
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
fn hip_launches_and_copies_follow_another_devices_stream_and_memory() {
    let source = r#"
        #include <hip/hip_runtime.h>
        __global__ void add(int *cell) { *cell += 1; }
        int main() {
            int *cell, value = 4;
            hipStream_t stream;
            hipStreamCreate(&stream);
            hipMalloc(&cell, 4);
            hipSetDevice(1);
            hipMemcpy(cell, &value, 4, hipMemcpyHostToDevice);
            add<<<1, 1, 0, stream>>>(cell);
            hipMemcpy(&value, cell, 4, hipMemcpyDeviceToHost);
            return hipGetLastError() != hipSuccess || value != 5;
        }
    "#;
    Program::text("other_device.hip", source).flags(["--devices", "2"]).check().clean();
}

#[test]
fn a_memset_does_not_order_a_non_blocking_stream() {
    assert_eq!(ending("memset").check().exits(FOUND_ERRORS).kinds(), ["data-race"]);
}

#[test]
fn an_api_that_we_lack_is_named_where_it_is_called() {
    let source = "cudaIpcMemHandle_t handle;\nint main() {\n    cudaIpcGetMemHandle(&handle, 0);\n}\n";
    let outcome = Program::text("shares.cu", source).check().exits(COULD_NOT);
    outcome.says("`cudaIpcGetMemHandle` (sharing between processes) is not supported");
}

#[test]
fn inline_ptx_gives_the_right_values() {
    let program = Program::file("programs/cuda_hip/assembly.cu");
    program.run().exits(0);
    program.check().clean();
}

#[test]
fn the_checker_sees_the_accesses_orders_and_scopes_of_inline_ptx() {
    let outcome =
        Program::file("programs/cuda_hip/assembly.cu").flags(["-DFAULTY"]).check().exits(FOUND_ERRORS);
    let mut kinds = outcome.kinds();
    kinds.retain(|&kind| kind != "uninitialized-read");
    kinds.sort();
    assert_eq!(kinds, ["data-race", "missing-release", "narrow-scope"], "{outcome}");
}

#[test]
fn assembly_that_is_not_translated_is_refused_by_name() {
    let source = r#"
        __global__ void video(int *x) { asm("{ mov.u32 %0, 1; vmax4.u32.u32.u32 %0, %0, %0, %0; }" : "=r"(*x)); }
        __global__ void carries(int *x) {
            asm("add.cc.u32 %0, %0, 1;" : "+r"(x[0]));
            asm("addc.u32 %0, %0, 0;" : "+r"(x[1]));
        }
        int main(int count, char **) { count > 1 ? carries<<<1, 1>>>(nullptr) : video<<<1, 1>>>(nullptr); }
    "#;
    let program = Program::text("left.cu", source);
    program.check().exits(COULD_NOT).says("left.cu:2:").says("inline assembly (`vmax4.u32.u32.u32`)");
    program.args(["carries"]).check().exits(COULD_NOT).says("left.cu:4:");
}

#[test]
fn amd_moves_between_lanes_take_the_right_lane() {
    for target in ["gfx942", "gfx1100"] {
        Program::file("programs/cuda_hip/amd_lanes.hip").flags(["--target", target]).run().exits(0);
    }
}

fn rtc(mode: &str) -> Program {
    Program::file("programs/cuda_hip/rtc.cpp").flags(["--target", "gfx1100"]).args([mode])
}

#[test]
fn code_from_hiprtc_runs_and_is_checked() {
    rtc("good").run().exits(0);
    rtc("good").check_allowing_failed_calls().clean();
    rtc("racy").check().exits(FOUND_ERRORS).says("adder.hip:5:").says("*total += STEP * factor;");
}

#[test]
fn hiprtc_and_modules_report_bad_input() {
    rtc("errors").flags(["--allow", "incomplete"]).check().exits(0);
}

#[test]
fn what_only_nvcc_takes_means_what_it_does_there() {
    program("nvcc_dialect.cu", "cuda").run().exits(0);
    program("nvcc_dialect.cu", "cuda").check().clean();
}

#[test]
fn a_shared_object_is_not_constructed_and_keeps_its_name_and_columns() {
    let source = "struct Cell { int value = 0; };
__global__ void count() { __shared__ Cell cell; cell.value = threadIdx.x; }
int main() { count<<<1, 64>>>(); }";
    let outcome = Program::text("cell.cu", source).check().exits(FOUND_ERRORS);
    outcome.says("cell.cu:2:60").says("variable `cell`");
    let with_initialiser = source.replace("Cell cell;", "Cell cell{1};");
    Program::text("cell.cu", &with_initialiser)
        .check()
        .exits(COULD_NOT)
        .says("initialization is not supported");
}

#[test]
fn the_driver_api_shares_the_runtimes_devices_and_refuses_the_rest_by_name() {
    let driver = || program("driver.cu", "cuda");
    driver().run().exits(0);
    driver().flags(["--devices", "2"]).check().clean();
    driver()
        .args(["cuMemCreate"])
        .run()
        .exits(COULD_NOT)
        .says("`cuMemCreate` (CUDA's driver API) is not supported");
}
