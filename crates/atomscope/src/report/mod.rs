//! From the records of many processes and schedules to one report, in text, JSON and SARIF.

mod collect;
mod filter;
mod fold;
mod json;
mod progress;
mod sarif;
mod summary;
mod symbolize;
mod text;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use atomscope_runtime::report::{Finding, Severity};

pub use collect::Collector;
pub use filter::Filter;
pub use progress::ProgressLine;
use summary::Summary;
use symbolize::Symbols;

use crate::failure::{Context, Result, say};

/// A finding, and the schedule that showed it.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub finding: Finding,
    pub seed: u64,
}

pub struct Report {
    /// Errors first, then by file and line.
    pub findings: Vec<Found>,
    pub summary: Summary,
    symbols: Symbols,
}

impl Report {
    pub fn errors(&self) -> usize {
        self.findings.iter().filter(|found| found.finding.severity == Severity::Error).count()
    }

    pub fn warnings(&self) -> usize {
        self.findings.len() - self.errors()
    }

    pub fn plain_text(&self) -> String {
        text::blocks(self, false).join("\n")
    }
}

type Format = fn(&Report) -> serde_json::Value;

/// The files that a report goes to.
pub struct Outputs(Vec<(PathBuf, File, Format)>);

impl Outputs {
    /// Empties the files now: a bad path fails early, and an old report never passes for a new one.
    pub fn create(json: Option<&Path>, sarif: Option<&Path>) -> Result<Self> {
        let mut files = Vec::new();
        for (path, format) in [(json, json::document as Format), (sarif, sarif::document)] {
            if let Some(path) = path {
                files.push((
                    path.into(),
                    File::create(path).or_cannot(format_args!("write {}", path.display()))?,
                    format,
                ));
            }
        }
        Ok(Self(files))
    }

    pub fn publish(self, report: &Report) -> Result<()> {
        let colored = crate::terminal::takes_color(std::io::stderr());
        for block in text::blocks(report, colored) {
            say(block);
        }
        for (path, mut file, format) in self.0 {
            let text = format!("{:#}\n", format(report));
            file.write_all(text.as_bytes()).or_cannot(format_args!("write {}", path.display()))?;
        }
        Ok(())
    }
}

/// "1 launch", "2 launches"
fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    let ending = match noun {
        _ if count == 1 => "",
        _ if noun.ends_with('s') || noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}
