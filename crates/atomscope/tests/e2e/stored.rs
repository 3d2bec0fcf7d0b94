//! Files that an earlier release stored still open and work. `tests/stored/README.md` says how each was made.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::Value;

use crate::harness::{self, FOUND_ERRORS, Outcome, Program};
use crate::project::Project;

/// A directory with a copy of these stored files.
fn project_with(names: &[&str]) -> Project {
    let project = Project::with(&[]);
    for name in names {
        fs::copy(harness::path(&format!("stored/v1/{name}")), project.path(name)).unwrap();
    }
    project
}

/// The program loads the files. It is right when it runs, and with one more argument it has a race.
fn runs_and_is_checked(program: Program, files: &[&str], printed: &str) {
    let files: Vec<_> = files.iter().map(|name| format!("stored/v1/{name}")).collect();
    // The programs would make a file that is missing.
    assert!(files.iter().all(|file| harness::path(file).exists()));
    let program = program.args(files);
    assert_eq!(program.clone().flags(["--backend", "cpu"]).run().exits(0).stdout, printed);
    assert_eq!(program.check().clean().stdout, printed);
    assert_eq!(program.args(["racy"]).check().says("if (racy) *total += 1;").kinds(), ["data-race"]);
}

#[test]
fn opencl_program_binaries_run_and_are_checked() {
    let program = Program::file("stored/v1/opencl_binaries.cpp").flags(["-lOpenCL"]);
    runs_and_is_checked(program, &["opencl_executable.bin", "opencl_object.bin"], "64\n64\n");
}

#[test]
fn hiprtc_code_runs_and_is_checked() {
    runs_and_is_checked(Program::file("stored/v1/hiprtc_module.cpp"), &["hiprtc_module.co"], "64\n");
}

#[test]
fn a_program_built_by_cc_runs_and_is_checked() {
    let project = project_with(&["count.gz"]);
    Outcome::of(Command::new("gunzip").arg(project.path("count.gz"))).exits(0);
    fs::set_permissions(project.path("count"), fs::Permissions::from_mode(0o755)).unwrap();
    assert_eq!(project.atomscope("run --backend cpu -- ./count").exits(0).stdout, "64\n");
    project.atomscope("check -- ./count").exits(0).says("0 errors, 0 warnings\n").says("2 launches");
    let racy = project.atomscope("check -- ./count racy").exits(FOUND_ERRORS);
    racy.says("error[data-race]").says("if (racy) *total += part;").says("error[narrow-scope]");
}

#[test]
fn a_suppression_file_drops_what_it_did() {
    let program = Program::file("stored/v1/count.cu").flags(["--suppressions", "stored/v1/count.supp"]);
    assert_eq!(program.args(["racy"]).check().says("1 suppressed").kinds(), ["narrow-scope"]);
}

/// A script that read the stored document finds all of it in the new one. Fields may have been added, and
/// `prose` names those whose words may have changed.
#[track_caller]
fn assert_extends(new: &Value, stored: &Value, path: &str, prose: &[&str]) {
    let is_prose = prose.iter().any(|name| path.ends_with(&format!(".{name}")));
    match (new, stored) {
        (Value::String(_), Value::String(_)) if is_prose => {}
        (Value::Array(new), Value::Array(_)) if is_prose => {
            assert!(new.iter().all(Value::is_string), "{path}")
        }
        (Value::Array(new), Value::Array(stored)) => {
            assert_eq!(new.len(), stored.len(), "{path}");
            for (index, (new, stored)) in new.iter().zip(stored).enumerate() {
                assert_extends(new, stored, &format!("{path}[{index}]"), prose);
            }
        }
        (Value::Object(new), Value::Object(stored)) => {
            for (name, stored) in stored {
                let new = new.get(name).unwrap_or_else(|| panic!("{path}.{name} is gone"));
                assert_extends(new, stored, &format!("{path}.{name}"), prose);
            }
        }
        _ => assert_eq!(new, stored, "{path}"),
    }
}

fn stored_json(name: &str) -> Value {
    serde_json::from_reader(File::open(harness::path(&format!("stored/v1/{name}"))).unwrap()).unwrap()
}

#[test]
fn a_report_still_has_all_that_it_had() {
    let project = project_with(&["count.cu"]);
    project.atomscope("check --report new.json count.cu -- racy").exits(FOUND_ERRORS);
    let prose = ["message", "notes", "help", "label", "never_checked"];
    assert_extends(&project.json("new.json"), &stored_json("report.json"), "report", &prose);
}

#[test]
fn an_explanation_still_has_all_that_it_had() {
    let project = project_with(&["count.cu"]);
    project.atomscope("explain --format json --target sm_90 --target gfx942 count.cu -o new.json").exits(0);
    let prose = ["basis", "message", "notes", "remarks"];
    assert_extends(&project.json("new.json"), &stored_json("explain.json"), "explanation", &prose);
}
