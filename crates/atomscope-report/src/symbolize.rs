//! Turns host frames into the user's source lines, with LLVM's symbolizer where there is one.

use std::collections::{BTreeSet, HashMap};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use atomscope_image::Toolchain;
use serde::Deserialize;

use crate::{Finding, Frame, Place, Site};

const SYMBOLIZERS: [&str; 2] = ["llvm-symbolizer-22", "llvm-symbolizer"];

/// A helper function and a few of its callers are enough to find an allocation.
const DEPTH: usize = 3;

/// The user's lines at each frame, innermost first: inlining gives several.
#[derive(Debug, Default)]
pub struct Symbols(HashMap<Frame, Vec<Place>>);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Answer {
    #[serde(default)]
    symbol: Vec<Line>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Line {
    file_name: String,
    line: u32,
    column: u32,
}

impl Symbols {
    pub fn for_findings<'a>(findings: impl Iterator<Item = &'a Finding>) -> Self {
        let mut frames = BTreeSet::new();
        for Finding { sites, allocation, .. } in findings {
            frames.extend(sites.iter().flat_map(|site| &site.host_frames));
            frames.extend(allocation.iter().flat_map(|memory| memory.made.iter().chain(&memory.freed)));
        }
        frames.retain(|frame| !is_system(&frame.module));
        if frames.is_empty() {
            return Self::default();
        }
        let questions: String =
            frames.iter().map(|frame| format!("\"{}\" {:#x}\n", frame.module, frame.offset)).collect();
        let answers = SYMBOLIZERS.iter().find_map(|tool| ask(tool, &questions).ok()).unwrap_or_default();
        let places = |answer: &str| {
            let lines =
                serde_json::from_str::<Answer>(answer).map(|answer| answer.symbol).unwrap_or_default();
            lines.into_iter().filter(|line| line.line > 0 && !is_system(&line.file_name)).map(place).collect()
        };
        Self(frames.into_iter().cloned().zip(answers.lines().map(places)).collect())
    }

    /// The user's lines in a stack, innermost first.
    pub fn places(&self, frames: &[Frame]) -> Vec<Place> {
        frames.iter().filter_map(|frame| self.0.get(frame)).flatten().take(DEPTH).cloned().collect()
    }

    /// "a.h:3, from a.cu:9", or a module and offset for a program with no debug information.
    pub fn describe(&self, frames: &[Frame]) -> Option<String> {
        let places: Vec<_> = self.places(frames).iter().map(Place::to_string).collect();
        let raw = || {
            let frame = frames.iter().find(|frame| !is_system(&frame.module)).or(frames.first())?;
            Some(format!("{}+{:#x}", Path::new(&frame.module).file_name()?.display(), frame.offset))
        };
        if places.is_empty() { raw() } else { Some(places.join(", from ")) }
    }

    /// Gives a copy or fill the line of its call.
    pub fn place(&self, site: &mut Site) {
        if let [place, callers @ ..] = &self.places(&site.host_frames)[..] {
            (site.place, site.callers) = (place.clone(), callers.to_vec());
        } else if let Some(address) = self.describe(&site.host_frames) {
            site.label = format!("{} (called at {address})", site.label);
        }
    }
}

fn ask(tool: &str, questions: &str) -> std::io::Result<String> {
    let mut input = tempfile::tempfile()?;
    input.write_all(questions.as_bytes())?;
    input.rewind()?;
    let flags = ["--output-style=JSON", "--relativenames", "--no-debuginfod"];
    let output = Command::new(tool).args(flags).stdin(input).output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The system's libraries and headers, and ours.
fn is_system(path: &str) -> bool {
    let prefixes =
        ["/usr/include/", "/usr/lib/", "/lib/", "/lib64/", "/usr/bin/../lib/", Toolchain::SHOWN_AS];
    prefixes.iter().any(|prefix| path.starts_with(prefix))
}

fn place(Line { file_name, line, column }: Line) -> Place {
    let text = atomscope_image::source_text(&std::fs::read(&file_name).unwrap_or_default());
    Place::in_text(file_name.strip_prefix("./").unwrap_or(&file_name), &text, line, column)
}
