//! A file that holds what we lack still builds, and only the launch or the call is refused.

use crate::harness::{COULD_NOT, Program};

fn refuses(program: &Program, cases: &[(&str, &str)]) {
    program.clone().args(["supported"]).run().exits(0);
    program.clone().args(["supported"]).check().clean();
    for (case, message) in cases {
        program.clone().args([case]).run().exits(COULD_NOT).says(message);
    }
    program.clone().args([cases[0].0]).check().exits(COULD_NOT).says(cases[0].1);
}

#[test]
fn nvidias_libraries_and_hardware_are_refused_where_they_are_used() {
    let cases = [
        ("multiplies", "nvidia.cu:23:5: `mma_sync` with this shape and type is not supported"),
        ("fetches", "`tex2D` (textures and surfaces)"),
        ("widens", "a conversion from `__nv_fp8_e4m3`"),
        ("draws", "`curand_uniform` (cuRAND)"),
        ("blas", "`cublasSscal` (cuBLAS)"),
        ("driver", "`cuGreenCtxDestroy` (CUDA's driver API)"),
        ("narrows", "a conversion to `__nv_fp8_e5m2`"),
    ];
    refuses(&Program::file("programs/lacking/nvidia.cu").flags(["-lcublas", "-lcuda"]), &cases);
}

#[test]
fn amds_libraries_assembly_and_builtins_are_refused_where_they_are_used() {
    let cases = [
        ("assembles", "amd.hip:24:41: AMD assembly is not supported"),
        ("waits", "s_dcache_wb"),
        ("multiplies", "`__builtin_amdgcn_mfma_f32_16x16x4f32` is not supported"),
        ("interpolates", "`__builtin_amdgcn_cubema` is not supported"),
        ("blas", "`rocblas_sscal` (rocBLAS)"),
    ];
    refuses(&Program::file("programs/lacking/amd.hip").flags(["--target", "gfx1100"]), &cases);
}
