//! Other people's OpenCL programs, from Debian's `piglit` and `python3-pyopencl` packages.

use std::fs;
use std::path::Path;

use crate::harness::{FOUND_ERRORS, Outcome, atomscope};

const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit";

#[test]
fn piglits_atomics_files_pass() {
    let directory = Path::new(PIGLIT).join("tests/cl/program/execute/builtin/atomic");
    let files: Vec<_> = fs::read_dir(directory).expect("the package piglit is installed").flatten().collect();
    assert!(files.len() >= 99);
    for file in files {
        let mut command = atomscope();
        command.args(["run", "--backend", "cpu", "--"]).arg(Path::new(PIGLIT).join("bin/cl-program-tester"));
        let outcome = Outcome::of(command.arg(file.path()));
        assert!(
            outcome.stdout.contains(r#"PIGLIT: {"result": "pass" }"#),
            "{:?}: {outcome}",
            file.file_name()
        );
    }
}

#[test]
fn pyopencl_is_checked_from_the_binaries_that_it_cached_under_run() {
    let own_cache = tempfile::tempdir().unwrap();
    let python = |mode: &str| {
        let mut command = atomscope();
        command.args([mode, "--backend", "cpu", "--", "/usr/bin/python3", "opencl/algorithms.py"]);
        Outcome::of(command.env("XDG_CACHE_HOME", own_cache.path()))
    };
    python("run").exits(0).says("binary cache miss");

    // Its scan reads another work-item's global write after a barrier that names only local memory.
    let outcome =
        python("check").exits(FOUND_ERRORS).says("binary cache hit").says("psc_partial_scan_buffer[");
    let count = |text: &str| outcome.stderr.matches(text).count();
    assert_eq!(count("error[") + count("warning["), count("add `CLK_GLOBAL_MEM_FENCE`"), "{outcome}");
    assert_eq!(count("binary cache miss") + count("Traceback"), 0, "{outcome}");
}
