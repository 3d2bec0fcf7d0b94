//! `run` and `devices`: usage, exit statuses, compile errors and the cache.

use std::fs;
use std::process::Command;

use crate::harness::{COULD_NOT, FOUND_ERRORS, Outcome, Program};
use crate::project::Project;

#[test]
fn bad_usage_is_named_and_gives_status_2() {
    let project =
        Project::with(&[("a.cu", ""), ("a.cl", ""), ("a.txt", ""), ("bad.supp", "version 1\nkind=race")]);
    for (line, reason) in [
        ("", "Usage"),
        ("run", "required"),
        ("run --frobnicate a.cu", "--frobnicate"),
        ("run --target sm_1 a.cu", "gfx942"),
        ("run --devices 0 a.cu", "--devices"),
        ("run --devices 2 --backend nvidia a.cu", "--devices"),
        ("check --threads 0 a.cu", "1..=1024"),
        ("check --threads all a.cu", "--threads"),
        ("run --threads 2 --backend nvidia a.cu", "--threads is for the CPU"),
        ("run -DX -- true", "SOURCE"),
        ("run a.txt", "give -x"),
        ("check a.cl", "-- ./app"),
        ("check --backend nvidia a.cu", "on the CPU"),
        ("check --allow race a.cu", "data-race"),
        ("check --memory-limit 3T a.cu", "512M"),
        ("check --seed 3 --schedule reverse a.cu", "cannot be used with"),
        ("check --suppressions bad.supp a.cu", "bad.supp:2"),
        ("check --report a.cu a.cu", "one of the sources"),
        ("check --report a.cl a.cu", "would overwrite the source a.cl"),
        ("check --report r --sarif r a.cu", "different files"),
        ("check --target h100 a.cu", "did you mean sm_90?"),
        ("targets MI300X", "did you mean gfx942?"),
        ("run -arch=sm_80 a.cu", "`--target` chooses the chip"),
        ("run -Wall a.cu", "'-Wall'"),
        ("cc", "no input files"),
        ("cc a.cu -o a.cu", "one of the sources"),
    ] {
        project.atomscope(line).exits(2).says(reason);
    }
    Outcome::of(project.command("run a.cu").env("ATOMSCOPE_BACKEND", "amd"))
        .exits(2)
        .says("ATOMSCOPE_BACKEND");
}

#[test]
fn what_cannot_be_done_is_named_and_gives_status_125() {
    let project = Project::with(&[("a.hip", ""), ("a.cu", ""), ("file", "")]);
    for (line, reason) in [
        ("run missing.cu", "missing.cu"),
        ("run -- ./missing", "./missing"),
        ("run a.hip 1000", "go after `--`"),
        ("run -- a.hip", "a source goes before `--`"),
        ("run --target gfx90a a.cu", "warps have 32 lanes"),
        ("check --report missing/report.json a.hip", "missing/report.json"),
        ("run --backend nvidia --target gfx90a a.hip", "64 lanes"),
        ("cc -ptx a.hip", "-ptx"),
        ("cc --offload-arch=gfx1 a.hip", "gfx1"),
    ] {
        project.atomscope(line).exits(COULD_NOT).says(reason);
    }
    Outcome::of(project.command("run a.hip").env("ATOMSCOPE_CACHE", "file/cache"))
        .exits(COULD_NOT)
        .says("ATOMSCOPE_CACHE");
    let mut without_gpu = project.command("run --backend nvidia a.hip");
    Outcome::of(without_gpu.env("CUDA_VISIBLE_DEVICES", "")).exits(COULD_NOT).says("NVIDIA");
}

#[test]
fn the_program_keeps_its_arguments_output_and_status() {
    let project = Project::with(&[("echo.sh", "echo \"$@\"; exit 7"), ("crash.sh", "kill -SEGV $$")]);
    let outcome = project.atomscope("run -- sh echo.sh -std=c++17 -- --help").exits(7);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("-std=c++17 -- --help\n", ""));
    project.atomscope("run -- sh crash.sh").exits(128 + libc::SIGSEGV).says("Segmentation fault");
}

#[test]
fn devices_lists_the_cpu_and_says_what_became_of_nvidia() {
    let listing = Project::with(&[]).atomscope("devices").exits(0).stdout;
    assert!(listing.starts_with("cpu:0 ") && listing.contains("\nnvidia"), "{listing}");
}

#[test]
fn a_compile_error_has_the_users_line_and_leaves_an_incomplete_report() {
    let program = Program::text("broken.cu", "\n__global__ void k() { undeclared(); }\nint main() {}\n");
    let outcome = program.check().exits(COULD_NOT).says("broken.cu:2:23").says("undeclared");
    assert!(outcome.findings().is_empty() && outcome.report["summary"]["complete"] == false, "{outcome}");
    Program::text("unlinked.c", "void nowhere(void); int main() { nowhere(); }")
        .check()
        .exits(COULD_NOT)
        .says("nowhere");
}

#[test]
fn an_atomic_that_the_target_lacks_fails_to_compile_under_run_and_is_a_finding_under_check() {
    let text = "__global__ void add(float4 *p) {\n atomicAdd(p, float4{1, 2, 3, 4}); }
        int main() { float4 *p; cudaMalloc(&p, 16); cudaMemset(p, 0, 16); add<<<1, 1>>>(p); return cudaDeviceSynchronize(); }";
    let project = Project::with(&[("add.cu", text)]);
    project.atomscope("run --target sm_80 add.cu").exits(COULD_NOT).says("add.cu:2:").says("sm_90");
    project.atomscope("check --target sm_80 add.cu").exits(FOUND_ERRORS).says("unsupported-atomic");
    project.atomscope("cc -arch=sm_80 -c add.cu").exits(COULD_NOT).says("add.cu:2:");
    assert!(!project.path("add.o").exists());
}

/// Exits with what its kernel computes: ten times VALUE, and the wave width.
pub const MIXED: [(&str, &str); 4] = [
    ("main.cpp", "int compute(); int main() { return compute(); }"),
    ("scale.c", "int scale(void) { int class = 10; return class; }"),
    ("include/value.h", "#define VALUE 1"),
    (
        "kernel.cu",
        "#include <hip/hip_runtime.h>\n#include \"value.h\"
        extern \"C\" int scale(void);
        __global__ void k(int *p, int scale) { *p = VALUE * scale + warpSize; }
        int compute() {
            int *p, result = 0;
            if (hipMalloc(&p, 4)) return 255;
            k<<<1, 1>>>(p, scale());
            return hipMemcpy(&result, p, 4, hipMemcpyDeviceToHost) ? 255 : result;
        }",
    ),
];

#[test]
fn a_project_and_its_cache_run_elsewhere_without_a_compiler() {
    let run = |project: &Project, flags: &str| {
        let mut command = project.command(&format!("run {flags} -std=c++17 -Iinclude main.cpp scale.c"));
        Outcome::of(command.arg(project.path("kernel.cu")).env("ATOMSCOPE_CACHE", "cache"))
    };
    let (here, there) = (Project::with(&MIXED), Project::with(&MIXED));
    assert_eq!(run(&here, "--build-only").exits(0).stderr, "");
    fs::rename(here.path("cache"), there.path("cache")).unwrap();
    drop(here);
    let toolchain = fs::read_dir(there.path("cache/toolchains")).unwrap().next().unwrap().unwrap().path();
    let helper = toolchain.join(atomscope_image::Toolchain::HELPER);
    fs::set_permissions(helper, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();

    run(&there, "--backend cpu").exits(10 + 64);
    run(&there, "--backend nvidia --build-only").exits(0);
    there.write("include/value.h", "#define VALUE 2");
    run(&there, "--backend cpu").exits(COULD_NOT).says("the compiler could not");
}

#[test]
fn the_cache_notices_each_kind_of_change() {
    let project = Project::with(&[
        ("main.c", "#include \"value.h\"\nint part(void); int main() { return VALUE + MORE + part(); }"),
        ("include/value.h", "#define VALUE 1"),
    ]);
    let archive = |value: u32| {
        project.write("part.c", &format!("int part(void) {{ return {value}; }}"));
        let script = "cc -c part.c && ar rc libpart.a part.o";
        Outcome::of(Command::new("sh").args(["-c", script]).current_dir(project.path(""))).exits(0);
    };
    let run = |more: u32| project.atomscope(&format!("run -I include -DMORE={more} -L. -lpart main.c"));
    archive(0);
    run(0).exits(1);
    run(10).exits(11);
    project.write("include/value.h", "#define VALUE 2");
    run(10).exits(12);
    project.write("value.h", "#define VALUE 3");
    run(10).exits(13);
    archive(100);
    run(10).exits(113);
}

#[test]
fn the_cache_notices_a_header_that_appears() {
    let project = Project::with(&[
        ("main.c", "#include \"inner/outer.h\"\nint main() { return VALUE + MORE; }"),
        (
            "inner/outer.h",
            "#include \"value.h\"\n#if __has_include(<more.h>)\n#define MORE 10\n#else\n#define MORE 0\n#endif",
        ),
        ("include/value.h", "#define VALUE 1"),
    ]);
    let run = || project.atomscope("run -I include main.c");
    run().exits(1);
    project.write("inner/value.h", "#define VALUE 2");
    run().exits(2);
    project.write("include/more.h", "");
    run().exits(12);
}

#[test]
fn a_shared_library_given_by_path_is_found_when_the_program_starts() {
    let project = Project::with(&[
        ("main.c", "int part(void); int main() { return part(); }"),
        ("part.c", "int part(void) { return 7; }"),
    ]);
    let script = "cc -shared -fPIC part.c -o libpart.so";
    Outcome::of(Command::new("sh").args(["-c", script]).current_dir(project.path(""))).exits(0);
    project.atomscope("run main.c ./libpart.so").exits(7);
}

#[test]
fn cuda_that_was_taken_for_hip_is_told_how_to_say_so() {
    let source = "#include <hip/hip_runtime.h>\nint main() { return cudaFree(0); }";
    let program = Program::text("ported.cu", source).flags(["--backend", "cpu"]);
    program.run().exits(COULD_NOT).says("`-x cuda` makes it CUDA");
    program.flags(["-x", "cuda"]).run().exits(0);
}
