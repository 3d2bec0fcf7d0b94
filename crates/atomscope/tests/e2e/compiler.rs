//! What the compiler must get right beyond atomics.

use std::fs;

use crate::harness::{self, COULD_NOT, FOUND_ERRORS, Program};

#[test]
fn the_language_works_in_kernels() {
    let program = Program::file("programs/compiler/language.cu");
    program.run().exits(0);
    program.check().clean();
}

#[test]
fn each_marked_fault_is_found_and_nothing_else() {
    let path = "programs/compiler/faults.cu";
    let source = fs::read_to_string(harness::path(path)).unwrap();
    let marks: Vec<(&str, usize)> = source
        .lines()
        .zip(1..)
        .filter_map(|(text, line)| Some((text.split_once("// <- ")?.1, line)))
        .collect();
    let outcome = Program::file(path).check().exits(FOUND_ERRORS);
    for &(kind, line) in &marks {
        let names_line = |finding: &serde_json::Value| {
            finding["kind"] == kind
                && finding["sites"].as_array().unwrap().iter().any(|site| site["line"] == line)
        };
        assert!(outcome.findings().iter().any(names_line), "no {kind} on line {line}\n{outcome}");
    }
    assert_eq!(outcome.findings().len(), marks.len(), "{outcome}");
}

#[test]
fn only_the_launch_of_an_unsupported_kernel_is_refused() {
    let launch = |kernel| {
        Program::file("programs/compiler/refusals.cu").flags(["--backend", "cpu"]).args([kernel]).run()
    };
    launch(0).exits(0);
    launch(1).exits(COULD_NOT).says("refusals.cu:6:").says("device function `elsewhere`");
    launch(2).exits(COULD_NOT).says("refusals.cu:7:").says("device variable `absent`");
    launch(3).exits(COULD_NOT).says("refusals.cu:8:").says("inline assembly (`mov.u32");
}

#[test]
fn a_long_computation_that_all_work_items_share_compiles() {
    let source = r#"__managed__ unsigned cells[65];
        __host__ __device__ unsigned hash(unsigned x) {
            _Pragma("unroll") for (int round = 0; round < 64; round++) x = (x ^ x >> 15) * 0x2c1b3c6d;
            return x;
        }
        __global__ void fill(unsigned *out, const unsigned *seed) { out[threadIdx.x] = hash(*seed) + threadIdx.x; }
        __global__ void most(unsigned *out, const unsigned *seed) { atomicMax(out, hash(*seed) + 1); }
        int main() {
            cells[64] = 7;
            fill<<<1, 64>>>(cells, cells + 64);
            most<<<4, 64>>>(cells, cells + 64);
            for (unsigned lane : {0, 63})
                if (cudaDeviceSynchronize() || cells[lane] != hash(7) + max(lane, 1u)) return 1;
        }"#;
    Program::text("hash.cu", source).run().exits(0);
}

#[test]
fn lanes_meet_again_after_a_lock() {
    let program = Program::file("programs/compiler/lanes.hip").flags(["--target", "gfx1100"]);
    program.run().exits(0);
    program.check().clean();
}
