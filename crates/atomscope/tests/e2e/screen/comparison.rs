//! What must be the same with the screen and without it.

use std::collections::BTreeSet;

use atomscope_runtime::Settings;
use serde_json::{Value, json};

use crate::harness::{Outcome, Program};

/// Checks without the screen, and with it on several numbers of threads. Returns one of the latter, with remarks.
#[track_caller]
pub fn compare(program: &Program) -> Outcome {
    let check = |screen, threads| {
        program.clone().variable(Settings::SCREEN, screen).flags(["--remarks", "--threads", threads]).check()
    };
    let screened = check("always", "1");
    for threads in ["2", "5"] {
        let other = check("always", threads);
        similar_asserts::assert_eq!(screened.stdout, other.stdout, "{threads} threads");
        similar_asserts::assert_eq!(pretty(&screened.report), pretty(&other.report), "{threads} threads");
        assert_eq!(screened.status, other.status, "{threads} threads");
    }
    assert_alike(&check("never", "1"), &screened);
    screened
}

#[track_caller]
pub fn assert_alike(serial: &Outcome, screened: &Outcome) {
    similar_asserts::assert_eq!(serial: serial.stdout, screened: screened.stdout);
    similar_asserts::assert_eq!(serial: pretty(&essence(serial)), screened: pretty(&essence(screened)));
}

fn pretty(value: &Value) -> String {
    format!("{value:#}")
}

/// Of a race between two commands, another access of the earlier may stand in for the one that the serial checker names.
fn essence(outcome: &Outcome) -> Value {
    let (between, within): (Vec<_>, Vec<_>) =
        outcome.findings().iter().partition(|&finding| spans_commands(finding));
    let outline = |finding: &Value| {
        json!([finding["kind"], finding["severity"], finding["allocation"]["made"]]).to_string()
    };
    let mut summary = outcome.report["summary"].clone();
    if !between.is_empty() {
        (summary["errors"], summary["warnings"]) = (Value::Null, Value::Null);
    }
    let between: BTreeSet<String> = between.into_iter().map(outline).collect();
    json!({ "status": outcome.status, "summary": summary, "within": within, "between": between })
}

fn spans_commands(finding: &Value) -> bool {
    let sites = finding["sites"].as_array().unwrap();
    let command = |site: &Value| json!([site["launch"], site["work_item"]["kernel"]]);
    sites.windows(2).any(|pair| command(&pair[0]) != command(&pair[1]))
}

/// By the remarks: the kernel has run, and none of its groups was left to the serial checker. The one reason that
/// a generated kernel cannot avoid is let pass: its float sums may happen to meet only across a wave sync.
pub fn passes_screen(outcome: &Outcome, kernel: &str) -> bool {
    let start = format!("atomscope: remark: `{kernel}`: ");
    let remarks: Vec<&str> = outcome.stderr.lines().filter(|line| line.starts_with(&start)).collect();
    let is_fine = |remark: &&str| remark.ends_with("the screen") || remark.ends_with("wave syncs may fix");
    !remarks.is_empty() && remarks.iter().all(is_fine)
}
