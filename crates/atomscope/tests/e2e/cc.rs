//! `cc` in a build.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::command::MIXED;
use crate::harness::Outcome;
use crate::project::Project;

#[test]
fn separate_objects_link_into_a_program_that_needs_nothing_else() {
    let project = Project::with(&MIXED);
    let compile = "cc -c -O3 --use_fast_math -Xcompiler -Wall,-fPIC -I include -MMD kernel.cu scale.c";
    project.atomscope(compile).exits(0).says("ignoring --use_fast_math");
    assert_eq!(
        fs::read_to_string(project.path("kernel.d")).unwrap(),
        "kernel.o: kernel.cu include/value.h\ninclude/value.h:\n"
    );
    project.atomscope("cc main.cpp kernel.o scale.o -lamdhip64 -o app").exits(0);

    let mut alone = Command::new(project.path("app"));
    Outcome::of(alone.env_clear().env("ATOMSCOPE_BACKEND", "cpu")).exits(10 + 64);
    project.atomscope("check -- ./app").exits(10 + 64).says("1 launch of 1 kernel");
}

#[test]
fn called_as_hipcc_it_takes_cxx_as_hip_for_the_named_target() {
    let text = "__global__ void k(int *p) { *p = warpSize; }
        int main() { int *p; if (hipMallocManaged(&p, 4)) return 1; k<<<1, 1>>>(p); return hipDeviceSynchronize() + *p; }";
    let project = Project::with(&[("main.cpp", text)]);
    Outcome::of(project.command("--offload-arch=gfx1100 main.cpp").arg0("bin/hipcc")).exits(0);
    project.atomscope("run -- ./a.out").exits(32);
}
