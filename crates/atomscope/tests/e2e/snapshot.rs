//! Compares text with a file in `tests/snapshots`. `ATOMSCOPE_BLESS=1` rewrites the files instead.

use std::fs;

use crate::harness::{self, Outcome};

#[track_caller]
pub fn assert_snapshot(name: &str, actual: &str) {
    let path = harness::path(&format!("snapshots/{name}.txt"));
    if std::env::var_os("ATOMSCOPE_BLESS").is_some() {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, actual).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap_or_default();
    similar_asserts::assert_eq!(
        expected: expected,
        actual: actual,
        "{} differs. If the change is meant, run `scripts/bless`",
        path.display()
    );
}

/// All that a user sees of a check: the exit status and the whole report.
pub fn transcript(title: &str, outcome: &Outcome) -> String {
    format!("==== {title}: exit status {}\n{}\n", outcome.status, outcome.stderr)
}
