//! The atomics tests of Debian's `piglit` package.

use std::fs;
use std::path::Path;

use crate::harness::{Outcome, atomscope};

const PIGLIT: &str = "/usr/lib/x86_64-linux-gnu/piglit";

#[test]
fn all_atomics_files_pass() {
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
