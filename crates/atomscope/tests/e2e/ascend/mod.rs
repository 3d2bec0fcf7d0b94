//! Ascend C's kernels. `cases` has the faulty programs with their repairs, and `acl` the host's API.

mod faults;
mod matrix;
mod stored;

use crate::harness::{COULD_NOT, Program};
use crate::project::Project;

fn program(name: &str) -> Program {
    Program::file(&format!("programs/ascend/{name}"))
}

#[test]
fn cores_compute_what_the_host_does() {
    program("cores.asc").args(["large"]).run().exits(0);
}

#[test]
fn simt_threads_compute_what_the_host_does() {
    program("simt.asc").run().exits(0);
}

#[test]
fn both_are_clean_in_every_kind_of_schedule() {
    for name in ["cores.asc", "simt.asc"] {
        program(name).flags(["--schedules", "3"]).check().clean();
    }
}

#[test]
fn an_operator_runs_from_its_tiling_data_and_key() {
    let tiling = ["--tiling", "programs/ascend/tiled/scale_tiling.h", "--target", "dav-2201"];
    let operator = program("tiled/kernel.cpp").flags(["programs/ascend/tiled/main.cpp"]).flags(tiling);
    for outcome in [operator.run().exits(0), operator.check().clean()] {
        assert_eq!(outcome.stdout, "architecture 2201\narchitecture 2201\n0 43 43 43 0 ");
    }
}

#[test]
fn what_a_source_needs_is_named() {
    let refused = |text: &str, flags: &[&str]| {
        let text = format!("#include \"kernel_operator.h\"\n{text}\nint main() {{}}");
        Program::text("refused.asc", &text).flags(["--backend", "cpu"]).flags(flags).run().exits(COULD_NOT)
    };
    refused("__global__ __aicore__ void k(GM_ADDR t) { GET_TILING_DATA(tiling, t); }", &[]).says("--tiling");
    refused("", &["--target", "sm_90"]).says("Ascend C needs a target such as dav-3510");
    refused("__global__ void k(half *p) { p[1] = asc_atomic_add(p, 1); }", &[])
        .says("refused.asc:2:37: error: the result of a SIMT atomic add on f16 may not be used");
}

#[test]
fn cc_builds_for_the_architecture_that_bisheng_is_given() {
    let source = "#include \"kernel_operator.h\"
        __global__ __aicore__ void k() { AscendC::SetAtomicMax<half>(), AscendC::printf(\"%d\", __NPU_ARCH__); }
        int main() { k<<<1, 0>>>(); }";
    let project = Project::with(&[("k.asc", source)]);
    project
        .atomscope("cc --npu-arch=dav-2002 -c k.asc")
        .exits(COULD_NOT)
        .says("dav-2201, dav-3101, dav-3510, dav-5102");
    project.atomscope("cc --npu-arch=dav-2201 --enable-simt k.asc -lascendcl -o k").exits(0);
    assert_eq!(project.atomscope("check -- ./k").says("error[dma-mode]").stdout, "2201");
}
