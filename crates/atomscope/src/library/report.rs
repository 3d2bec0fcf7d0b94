//! What a check found.

use std::fmt;

use atomscope_report::{Finding, Kind, Severity};

/// The findings of a [`Launch::check`](crate::Launch::check). It prints as the command's report does.
#[derive(Clone)]
#[must_use = "a check has not passed until its report is looked at"]
pub struct Report {
    findings: Vec<Finding>,
    is_complete: bool,
    printed: String,
    text: String,
}

impl Report {
    pub(super) fn new(report: atomscope_report::Report, printed: String) -> Self {
        let (text, is_complete) = (report.text(false).join("\n"), report.summary.is_complete());
        Self {
            findings: report.findings.into_iter().map(|found| found.finding).collect(),
            is_complete,
            printed,
            text,
        }
    }

    /// One for each cause: errors first, then by file and line. A line's `atomscope: allow` comment holds here too.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The kind of each finding.
    pub fn kinds(&self) -> Vec<Kind> {
        self.findings.iter().map(|finding| finding.kind).collect()
    }

    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// Whether every schedule was checked to its end, with no limit reached.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Whether the check is complete and found nothing, not even a warning.
    pub fn is_clean(&self) -> bool {
        self.is_complete && self.findings.is_empty()
    }

    /// Panics with the whole report unless it [is clean](Self::is_clean).
    #[track_caller]
    pub fn assert_clean(&self) {
        assert!(self.is_clean(), "the kernel is not clean:\n{self}");
    }

    /// What the kernel wrote with `printf` under the first schedule.
    pub fn printed(&self) -> &str {
        &self.printed
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
