//! Triton, Numba and PyTorch, in programs that know nothing of atomscope.
//!
//! A faulty line of a program ends in `# <- KIND WORDS`. A finding of that kind must name the line and say the words,
//! and there must be no other finding. With `FIXED` in the environment there must be none.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::harness::{COULD_NOT, FOUND_ERRORS, Outcome, atomscope, path};

/// `scripts/test-pytorch` names a Python that has PyTorch and PyCUDA too.
const OTHER_PYTHON: &str = "ATOMSCOPE_TEST_PYTHON";

const PYTEST: [&str; 5] = ["-m", "pytest", "-q", "-p", "no:cacheprovider"];

fn python() -> PathBuf {
    std::env::var_os(OTHER_PYTHON).map_or_else(|| path("unpacked/python/bin/python"), PathBuf::from)
}

fn start(subcommand: &str, variables: &[(&str, &str)], arguments: &[&str]) -> Outcome {
    let report = tempfile::NamedTempFile::new().unwrap();
    let mut command = atomscope();
    command.arg(subcommand).arg("--report").arg(report.path()).arg("--").arg(python()).args(arguments);
    command.env("ATOMSCOPE_BACKEND", "cpu").env("PYTHONDONTWRITEBYTECODE", "1");
    command.env("TRITON_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("triton"));
    let outcome = Outcome::of(command.envs(variables.iter().copied()));
    Outcome { report: serde_json::from_slice(&fs::read(report.path()).unwrap()).unwrap(), ..outcome }
}

fn check(arguments: &[&str]) -> Outcome {
    start("check", &[], arguments)
}

/// The last argument is the program.
#[track_caller]
fn assert_finds_the_marked_faults(arguments: &[&str]) -> Outcome {
    let file = arguments[arguments.len() - 1];
    let (text, outcome) = (fs::read_to_string(path(file)).unwrap(), check(arguments).exits(FOUND_ERRORS));
    let marks =
        (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, line.split_once("# <- ")?.1)));
    let marks = Vec::from_iter(marks);
    for (line, mark) in &marks {
        let (kind, words) = mark.split_once(' ').unwrap();
        let is_it = |finding: &&Value| {
            let mut sites = finding["sites"].as_array().unwrap().iter();
            finding["kind"] == kind && sites.any(|site| site["file"] == file && site["line"] == *line)
        };
        let finding =
            outcome.findings().iter().find(is_it).unwrap_or_else(|| panic!("line {line}\n{outcome}"));
        let said = ["message", "help", "test"].map(|field| finding[field].as_str().unwrap_or_default());
        assert!(said.concat().contains(words), "line {line} should say {words}\n{outcome}");
    }
    assert_eq!(outcome.findings().len(), marks.len(), "{outcome}");
    start("check", &[("FIXED", "1")], arguments).clean();
    outcome
}

#[test]
fn tritons_faults_are_found_in_its_own_words() {
    assert_finds_the_marked_faults(&["python/triton/faults.py"])
        .says("by thread 0 of program 1 races with")
        .says("|     ^^^^^^^^^^^^^\n")
        .says("launched at python/triton/faults.py:")
        .says("python/triton/faults.py:21 is reached from python/triton/faults.py:30");
}

#[test]
fn tritons_lowering_is_no_finding_and_gives_the_right_values() {
    check(&["python/triton/values.py"]).clean();
    start("run", &[], &["python/triton/values.py"]).exits(0);
}

#[test]
fn numbas_faults_are_found_in_its_own_words() {
    assert_finds_the_marked_faults(&["python/numba/faults.py"])
        .says("; allocated at python/numba/faults.py:");
}

#[test]
fn under_pytest_a_finding_names_its_test() {
    assert_finds_the_marked_faults(&[&PYTEST[..], &["python/numba/test_values.py"]].concat())
        .says("test_values.py::test_marks[16]`");
}

#[test]
fn the_hooks_leave_other_programs_and_their_own_sitecustomize_alone() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("sitecustomize.py"), "own = True").unwrap();
    let script = "import sys, sitecustomize; assert sitecustomize.own and 'ctypes' not in sys.modules; \
                  assert not any('toolchains' in entry for entry in sys.path)";
    start("run", &[("PYTHONPATH", directory.path().to_str().unwrap())], &["-c", script]).exits(0);
}

#[test]
fn a_script_that_is_given_as_a_source_is_told_how_to_start() {
    Outcome::of(atomscope().args(["check", "python/numba/faults.py"]))
        .exits(2)
        .says("check -- python python/numba/faults.py");
}

#[test]
fn a_python_that_ignores_the_hooks_is_not_called_clean() {
    check(&["-E", "python/numba/histogram.py"]).exits(COULD_NOT);
}

mod pytorch {
    use super::*;

    #[test]
    #[ignore = "scripts/test-pytorch installs PyTorch and runs this"]
    fn faults_in_tensors_are_found() {
        for file in ["faults", "relaxed_lock", "split_k"] {
            assert_finds_the_marked_faults(&[&format!("python/pytorch/{file}.py")]);
        }
        assert_finds_the_marked_faults(&["python/numba/histogram.py"]);
    }

    #[test]
    #[ignore = "scripts/test-pytorch installs PyTorch and runs this"]
    fn tensors_behave_as_on_a_gpu() {
        let arguments = [&PYTEST[..], &["python/pytorch/test_tensors.py"]].concat();
        check(&arguments).clean();
        start("run", &[], &arguments).exits(0);
    }

    #[test]
    #[ignore = "scripts/test-pytorch installs PyTorch and runs this"]
    fn graphs_are_refused_by_name() {
        check(&["-c", "import torch; torch.cuda.CUDAGraph()"])
            .exits(COULD_NOT)
            .says("CUDA graphs are not supported");
    }
}

mod pycuda {
    use super::*;

    #[test]
    #[ignore = "scripts/test-pytorch installs PyCUDA and runs this"]
    fn faults_are_found_on_the_lines_of_their_strings() {
        assert_finds_the_marked_faults(&["python/pycuda/faults.py"]);
    }

    #[test]
    #[ignore = "scripts/test-pytorch installs PyCUDA and runs this"]
    fn a_race_between_streams_names_the_file_that_was_read() {
        let outcome = check(&["python/pycuda/streams.py"]).exits(FOUND_ERRORS);
        assert_eq!(outcome.kinds(), ["data-race"], "{outcome}");
        outcome.says("python/pycuda/stages.cu:3:").says("Stream.wait_for_event");
        start("check", &[("FIXED", "1")], &["python/pycuda/streams.py"]).clean();
    }

    #[test]
    #[ignore = "scripts/test-pytorch installs PyCUDA and runs this"]
    fn its_own_kernels_are_right_and_clean() {
        let arguments = [&PYTEST[..], &["python/pycuda/test_values.py"]].concat();
        check(&arguments).clean();
        start("run", &[], &arguments).exits(0);
    }

    #[test]
    #[ignore = "scripts/test-pytorch installs PyCUDA and runs this"]
    fn a_double_for_a_float_is_rejected_as_on_a_gpu() {
        let script = "import numpy, pycuda.autoinit, pycuda.compiler; \
                      module = pycuda.compiler.SourceModule('__global__ void take(float value) {}'); \
                      module.get_function('take')(numpy.float64(1), block=(1, 1, 1))";
        check(&["-c", script]).exits(FOUND_ERRORS).says("too many resources");
    }

    #[test]
    #[ignore = "scripts/test-pytorch installs PyCUDA and runs this"]
    fn linking_is_refused_by_name() {
        let script = "import pycuda.autoinit, pycuda.compiler; pycuda.compiler.DynamicSourceModule('')";
        check(&["-c", script]).exits(COULD_NOT).says("DynamicSourceModule are not supported");
    }
}
