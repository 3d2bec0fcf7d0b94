//! Turns host frames into the user's source lines, with LLVM's symbolizer where there is one.

use std::collections::{BTreeSet, HashMap};
use std::io::{Seek, Write};
use std::path::Path;
use std::process::Command;

use atomscope_image::llvm::Llvm;
use atomscope_image::paths::{self, is_system_file};
use serde::Deserialize;

use crate::observation::SourceSite;
use crate::{Frame, FrameKind, Library, Observation, Place, Site, fold};

const SYMBOLIZER: &str = "llvm-symbolizer";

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
    function_name: String,
    file_name: String,
    line: u32,
    column: u32,
}

impl Symbols {
    /// The test that was running at the latest of a fault's launches and calls. Ask before [`Self::find_lines`].
    pub fn test_of(observation: &mut Observation) -> Option<String> {
        let sites = observation.fault.sites_mut().into_iter().map(|site| &*site);
        let mut frames = sites.flat_map(|site| site.host_frames.iter().chain(&site.launched_from));
        frames.rfind(|frame| frame.kind == FrameKind::Test).map(|frame| frame.module.clone())
    }

    /// Gives the host's sites their lines, where those are known.
    pub fn find_lines(observations: &mut [&mut Observation]) -> Self {
        let mut frames = BTreeSet::new();
        for Observation { fault, memory, .. } in observations.iter_mut().map(|each| &mut **each) {
            let sites = fault.sites_mut().into_iter();
            frames.extend(sites.flat_map(|site| site.host_frames.iter().chain(&site.launched_from)).cloned());
            frames.extend(memory.iter().flat_map(|memory| memory.made.iter().chain(&memory.freed)).cloned());
        }
        let symbols = Self::of(frames);
        for observation in observations {
            for site in observation.fault.sites_mut() {
                if let [place, callers @ ..] = &symbols.places(&site.host_frames)[..] {
                    (site.place, site.callers, site.host_frames) =
                        (place.clone(), callers.to_vec(), Vec::new());
                }
                site.set_launch(symbols.places(&site.launched_from));
            }
            fold::repeated_lines(observation);
        }
        symbols
    }

    fn of(frames: BTreeSet<Frame>) -> Self {
        let in_script = |frame: &Frame| (frame.clone(), vec![place(&frame.module, frame.offset as u32, 0)]);
        let lines =
            Vec::from_iter(frames.iter().filter(|frame| frame.kind == FrameKind::Script).map(in_script));
        let mut symbols = Self::of_machine_code(frames);
        symbols.0.extend(lines);
        symbols
    }

    fn of_machine_code(mut frames: BTreeSet<Frame>) -> Self {
        frames.retain(|frame| frame.kind == FrameKind::Machine && !is_system_file(frame.module.as_ref()));
        if frames.is_empty() {
            return Self::default();
        }
        let questions: String =
            frames.iter().map(|frame| format!("\"{}\" {:#x}\n", frame.module, frame.offset)).collect();
        // Any version can read the lines, and it may be all of LLVM that a machine has.
        let own = Llvm::find().and_then(|llvm| llvm.program(SYMBOLIZER));
        let mut tools = own.into_iter().chain([format!("{SYMBOLIZER}-22").into(), SYMBOLIZER.into()]);
        let answers = tools.find_map(|tool| ask(&tool, &questions).ok()).unwrap_or_default();
        let places = |answer: &str| {
            let lines =
                serde_json::from_str::<Answer>(answer).map(|answer| answer.symbol).unwrap_or_default();
            lines
                .into_iter()
                .filter(|line| line.line > 0 && Library::of(&line.file_name).is_none())
                // The function that clang makes for a launch has the kernel's line.
                .filter(|line| !line.function_name.contains("__device_stub__"))
                .map(|line| place(&line.file_name, line.line, line.column))
                .collect()
        };
        Self(frames.into_iter().zip(answers.lines().map(places)).collect())
    }

    /// The user's lines in a stack, innermost first.
    pub fn places(&self, frames: &[Frame]) -> Vec<Place> {
        frames.iter().filter_map(|frame| self.0.get(frame)).flatten().take(DEPTH).cloned().collect()
    }

    /// "a.h:3, from a.cu:9", or a module and offset for a program with no debug information.
    pub fn describe(&self, frames: &[Frame]) -> Option<String> {
        let places: Vec<_> = self.places(frames).iter().map(Place::to_string).collect();
        let raw = || {
            let mut calls = frames.iter().filter(|frame| frame.kind == FrameKind::Machine);
            let frame = calls.clone().find(|frame| !is_system_file(frame.module.as_ref())).or(calls.next())?;
            Some(format!("{}+{:#x}", Path::new(&frame.module).file_name()?.display(), frame.offset))
        };
        if places.is_empty() { raw() } else { Some(places.join(", from ")) }
    }

    /// For a site that has no line of the user's even so, as in a stripped program: the call that launched its kernel.
    pub fn launch_of(site: &SourceSite) -> Option<Site> {
        let (host_frames, label) = (site.launched_from.clone(), Site::LAUNCHES.into());
        (site.is_wholly_in_library && !host_frames.is_empty()).then(|| Site {
            host_frames,
            label,
            ..Site::default()
        })
    }

    /// Gives a site of the host's that has no line its address.
    pub fn add_address(&self, site: &mut Site) {
        if let Some(address) = self.describe(&site.host_frames) {
            site.label = format!("{} (called at {address})", site.label);
        }
    }
}

fn ask(tool: &Path, questions: &str) -> std::io::Result<String> {
    let mut input = tempfile::tempfile()?;
    input.write_all(questions.as_bytes())?;
    input.rewind()?;
    let flags = ["--output-style=JSON", "--no-debuginfod"];
    let output = Command::new(tool).args(flags).stdin(input).output()?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn place(file_name: &str, line: u32, column: u32) -> Place {
    // Device code names the file in the same way.
    let file = match file_name.starts_with('/') {
        true => paths::tidy(file_name.as_ref()).display().to_string(),
        false => file_name.trim_start_matches("./").into(),
    };
    let text = atomscope_image::source_text(&std::fs::read(paths::seen_from_here(&file)).unwrap_or_default());
    Place::in_text(&file, &text, line, column)
}
