//! The kernels of `faults.asc`, each with the finding that its comments name.

use std::collections::BTreeMap;

use super::program;
use crate::harness::{self, COULD_NOT, Program};
use crate::snapshot::{assert_snapshot, transcript};

/// What the program exits with when a launch has failed.
const LAUNCH_FAILED: i32 = 3;

#[derive(Default)]
struct Fault {
    lines: Vec<u64>,
    /// The kind, and then `ends` or `warning` if they apply.
    words: Vec<String>,
}

fn faults() -> BTreeMap<String, Fault> {
    let text = std::fs::read_to_string(harness::path("programs/ascend/faults.asc")).unwrap();
    let mut faults: BTreeMap<String, Fault> = BTreeMap::new();
    for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| text.starts_with(' ')) {
        if let Some((name, words)) = text.split_once("// ").and_then(|(_, comment)| comment.split_once(": "))
        {
            let fault = faults.entry(name.into()).or_default();
            fault.lines.push(line);
            fault.words = words.split(' ').map(String::from).collect();
        }
    }
    assert!(faults.len() > 20);
    faults
}

fn launch(name: &str) -> Program {
    program("faults.asc").args([name])
}

#[test]
fn each_fault_is_one_finding_on_its_lines() {
    let mut reports = String::new();
    for (name, Fault { lines, words }) in faults() {
        let outcome = launch(&name).check();
        reports += &transcript(&name, &outcome);
        assert_eq!(outcome.kinds(), [&words[0]], "{name}\n{outcome}");
        let finding = &outcome.findings()[0];
        assert_eq!(finding["severity"] == "warning", words.contains(&"warning".into()), "{name}\n{outcome}");
        let named =
            |line: &u64| finding["sites"].as_array().unwrap().iter().any(|site| site["line"] == *line);
        assert!(lines.iter().all(named), "{name} should name {lines:?}\n{outcome}");
    }
    assert_snapshot("ascend-faults", &reports);
}

#[test]
fn misuse_ends_an_unchecked_launch_with_its_line() {
    for (name, fault) in faults().iter().filter(|(_, fault)| fault.words.contains(&"ends".into())) {
        launch(name).run().exits(LAUNCH_FAILED).says(&format!("faults.asc:{}:", fault.lines[0]));
    }
}

#[test]
fn what_cannot_be_launched_is_refused_with_its_line() {
    for (name, reason) in [
        ("matrix_memory", "the matrix unit's memory"),
        ("matrix_product", "`Mmad`, which needs the matrix unit, is not supported"),
        ("too_many_cores", "cannot complete"),
        ("no_cores", "is launched with 0 blocks"),
        ("stale_stream", "a stream that does not exist"),
        ("threads_for_cores", "its launch is <<<cores, bytes, stream>>>"),
    ] {
        launch(name).run().exits(COULD_NOT).says("faults.asc:").says(reason);
    }
}
