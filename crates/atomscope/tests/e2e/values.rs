//! Our CUDA headers and float flags give what nvcc's did on a GPU, and our HIP headers what ROCm's say.

use std::fs;

use crate::harness::{COULD_NOT, Outcome, Program, path};
use crate::project::Project;

/// Runs and checks one line of `values/builds.txt`, and compares each row's digest with nvcc's.
fn matches_nvcc(name: &str) {
    let builds = fs::read_to_string(path("values/builds.txt")).unwrap();
    let build = builds.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')).unwrap();
    let (source, flags) = build.split_once(' ').unwrap_or((build, ""));
    let program = || Program::file(&format!("values/{source}")).flags(flags.split_whitespace());
    // A GPU does not get the instructions that only one chip has.
    let unchecked = if matches!(name, "warpgroups" | "device-maps") {
        program().flags(["--backend", "cpu"])
    } else {
        program()
    };
    let expected = fs::read_to_string(path(&format!("values/nvcc/{name}.txt"))).unwrap();
    for outcome in [unchecked.run().exits(0), program().check().clean()] {
        similar_asserts::assert_eq!(nvcc: expected, atomscope: outcome.stdout);
    }
}

macro_rules! builds {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            matches_nvcc(&stringify!($name).replace('_', "-"));
        }
    )*};
}

builds! {
    half bfloat16 integers floats doubles waves assembly matrices copies words instructions warpgroups device_maps
    floats_ftz floats_unfused floats_fast half_fast bfloat16_fast assembly_ftz
}

#[test]
fn hip_headers_follow_rocm() {
    for target in ["gfx942", "gfx1100"] {
        let program = Program::file("programs/cuda_hip/rocm_values.hip").flags(["--target", target]);
        program.run().exits(0);
        program.check().clean();
    }
}

#[test]
fn a_dpp_pattern_of_another_chip_is_refused() {
    let run = |target: &str, control: &str| -> Outcome {
        let text = "#include <hip/hip_runtime.h>
            __global__ void shift(int *out) { *out = __builtin_amdgcn_update_dpp(0, 1, CONTROL, 15, 15, false); }
            int main() { int *out; hipMalloc(&out, 4); shift<<<1, 1>>>(out); return hipDeviceSynchronize(); }";
        Program::text("dpp.hip", text).flags(["--target", target, &format!("-DCONTROL={control}")]).run()
    };
    for (target, lacked) in
        [("gfx908", "0x151"), ("gfx942", "0x161"), ("gfx1100", "0x142"), ("gfx1201", "0x130")]
    {
        run(target, lacked).exits(COULD_NOT).says("a DPP control that the target chip lacks");
    }
    run("gfx90a", "0x151").exits(0);
}

#[test]
fn hipccs_float_flags_change_kernels() {
    for (flag, expected) in [
        ("-O2", "denormal 1, fused 1, reassociated 0\n"),
        ("-fgpu-flush-denormals-to-zero", "denormal 0, fused 1, reassociated 0\n"),
        ("-ffp-contract=off", "denormal 1, fused 0, reassociated 0\n"),
        ("-fgpu-approx-transcendentals", "denormal 1, fused 1, reassociated 0\n"),
        ("-ffast-math", "denormal 1, fused 1, reassociated 1\n"),
    ] {
        let compiled = Program::file("programs/cuda_hip/float_flags.hip").flags(["--target", "gfx1100"]);
        let at_run_time = Program::file("programs/cuda_hip/float_flags.hip").flags(["--target", "gfx1100"]);
        for program in [compiled.flags([flag]), at_run_time.args([flag])] {
            assert_eq!(program.run().exits(0).stdout, expected, "{flag}");
            assert_eq!(program.check().clean().stdout, expected, "{flag}");
        }
    }
}

#[test]
fn nvcc_splits_definitions_and_keeps_the_host_compilers_flags_from_kernels() {
    let project = Project::with(&[("flags.cu", include_str!("../programs/cuda_hip/host_flags.cu"))]);
    project.atomscope("cc -DA=1,B=2 -Xcompiler -ffast-math flags.cu -o app").exits(0);
    for mode in ["run --backend cpu", "check"] {
        let outcome = project.atomscope(&format!("{mode} -- ./app")).exits(0);
        assert_eq!(outcome.stdout, "A=1 B=2, fast host 1\nisnan 1, (big + 1) - big = 0, denormal 1\n");
    }
}

#[test]
fn files_that_are_linked_together_each_keep_their_own_denormals() {
    let main = "__device__ float flushed(float), kept(float);
        __global__ void both(float tiny, int *out) { *out = !__float_as_int(flushed(tiny)) + 2 * !__float_as_int(kept(tiny)); }
        int main() { int *out; cudaMallocManaged(&out, 4); both<<<1, 1>>>(1e-40f, out); cudaDeviceSynchronize(); return *out; }";
    let twice = |name| format!("__device__ float {name}(float x) {{ return x + x; }}");
    let project =
        Project::with(&[("main.cu", main), ("flushed.cu", &twice("flushed")), ("kept.cu", &twice("kept"))]);
    project.atomscope("cc -dc -ftz=true main.cu flushed.cu").exits(0);
    project.atomscope("cc -rdc=true main.o flushed.o kept.cu -o app").exits(0);
    project.atomscope("run --backend cpu -- ./app").exits(1);
}
