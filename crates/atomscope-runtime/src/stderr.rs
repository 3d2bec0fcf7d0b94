//! Messages that go to the user at once, and not into a report.

use std::io::Write;

/// Writes a line in one piece, and does not panic if standard error is closed.
pub fn print_to_stderr(line: &str) {
    _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}
