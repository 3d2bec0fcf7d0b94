//! A finding as its user gets it, in words. Text, JSON and SARIF are all made from it.

use std::fmt;

use atomscope_image::{Location, Manifest, paths};
use serde::{Deserialize, Serialize};

use crate::library::shorten_all;
use crate::{Kind, Library, Severity, add_once, printable_line};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub severity: Severity,
    pub kernel: String,
    /// What is wrong, in one line with no full stop. It is the title.
    pub message: String,
    /// Why the synchronisation that is there falls short, and anything else worth knowing.
    pub notes: Vec<String>,
    /// The smallest repair.
    pub help: String,
    /// How often it happened.
    pub count: u64,
    /// The accesses first, the earlier before the later; then what is to blame.
    pub sites: Vec<Site>,
    pub allocation: Option<Allocation>,
    /// The test that pytest was running when it was first seen.
    pub test: Option<String>,
}

impl Finding {
    /// One occurrence, of the kind's usual severity, with no sites yet.
    pub fn new(kind: Kind, kernel: &str, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            kind,
            severity: kind.severity(),
            kernel: kernel.into(),
            message: message.into(),
            notes: Vec::new(),
            help: help.into(),
            count: 1,
            sites: Vec::new(),
            allocation: None,
            test: None,
        }
    }

    /// In its sentences. The fields that name kernels keep the whole names.
    pub(crate) fn shorten_names(&mut self) {
        let items = self.sites.iter().filter_map(|site| site.item.as_ref());
        let names: Vec<String> = items.map(|item| &item.kernel).chain([&self.kernel]).cloned().collect();
        let labels = self.sites.iter_mut().map(|site| &mut site.label);
        for text in [&mut self.message, &mut self.help].into_iter().chain(&mut self.notes).chain(labels) {
            shorten_all(text, &names);
        }
    }

    /// A line that calls a library, or that a library calls, says little about which launch went wrong.
    pub(crate) fn add_launches(&mut self) {
        let meets_library =
            |site: &Site| site.inside.iter().chain(&site.callers).any(|place| place.library().is_some());
        if !self.sites.iter().any(meets_library) {
            return;
        }
        let shown: Vec<_> =
            self.sites.iter().filter(|site| site.is_at_launch()).map(|site| site.launch.clone()).collect();
        let is_shown = |site: &Site| shown.contains(&site.launch);
        for site in self.sites.clone().iter().filter(|site| !is_shown(site)) {
            if let [place, callers @ ..] = &site.launch[..] {
                let (place, callers, label) = (place.clone(), callers.into(), Site::LAUNCHES.into());
                add_once(&mut self.sites, Site { place, callers, label, ..Site::default() });
            }
        }
    }
}

/// A position in source code, with its line's text: a kernel built from a string has no file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Empty when unknown.
    pub file: String,
    /// Counts from 1; 0 when unknown. So does the column, in bytes.
    pub line: u32,
    pub column: u32,
    pub text: String,
    /// The line after, which a report shows when it is all that lies between two sites.
    pub next_text: String,
}

impl Place {
    pub fn new(manifest: &Manifest, Location { file, line, column }: Location) -> Self {
        let source = manifest.files.get(file as usize);
        source.map(|source| Self::in_text(&source.path, &source.text, line, column)).unwrap_or_default()
    }

    /// A place in a file that has this text.
    pub fn in_text(file: &str, text: &str, line: u32, column: u32) -> Self {
        let mut lines = text.lines().skip((line as usize).wrapping_sub(1)).map(String::from);
        let (text, next_text) = (lines.next().unwrap_or_default(), lines.next().unwrap_or_default());
        Self { file: file.into(), line, column, text, next_text }
    }

    /// The file as the user would name it here.
    pub fn shown_file(&self) -> String {
        paths::seen_from_here(&self.file)
    }

    /// Where in the text the column is. Each byte that is not UTF-8 has mostly become one replacement character.
    pub(crate) fn column_offset(&self) -> Option<usize> {
        let mut column = 1;
        self.text.char_indices().find_map(|(offset, character)| {
            let is_reached = column >= self.column;
            column += if character == char::REPLACEMENT_CHARACTER { 1 } else { character.len_utf8() as u32 };
            (is_reached && self.column > 0).then_some(offset)
        })
    }

    pub(crate) fn is_users(&self) -> bool {
        self.line > 0 && self.library().is_none()
    }

    /// Without its folders.
    pub(crate) fn file_name(&self) -> &str {
        self.file.rsplit('/').next().unwrap_or_default()
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", printable_line(&self.shown_file()), self.line)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    /// The user's own first frame. If the whole kernel is a library's, it is the host's call of that library.
    pub place: Place,
    /// What happens here, such as "write of 4 bytes". The report adds the work-item.
    pub label: String,
    pub item: Option<WorkItem>,
    /// The calls that led here, innermost first.
    pub callers: Vec<Place>,
    /// For a site of the host's whose line is not known: the calls that led there.
    pub host_frames: Vec<Frame>,
    /// The frames in libraries that `place` leads to, innermost first.
    #[serde(default)]
    pub inside: Vec<Place>,
    /// The user's line that launched the work-item's kernel, and the calls that led there.
    #[serde(default)]
    pub launch: Vec<Place>,
}

impl Site {
    /// The labels of an access that has been folded into a race, and of a launch.
    pub(crate) const RACES_TOO: &str = "races for the same reason";
    pub(crate) const LAUNCHES: &str = "the kernel is launched here";

    /// The library that the user's line calls, if the site lies in one.
    pub(crate) fn library(&self) -> Option<Library> {
        self.inside.last()?.library()
    }

    /// Whether a library's kernel has the site, with no line of the user's in between.
    pub(crate) fn is_at_launch(&self) -> bool {
        self.launch.first() == Some(&self.place)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorkItem {
    pub kernel: String,
    pub device: u32,
    pub group: [u32; 3],
    /// Its position in its group.
    pub local: [u32; 3],
}

/// The memory that a finding is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Allocation {
    /// What it is, to follow "of": "device memory", "shared variable `tile`".
    pub name: String,
    pub bytes: u64,
    /// Where the access starts, which may be outside.
    pub offset: i64,
    pub made: Vec<Frame>,
    pub freed: Vec<Frame>,
}

/// One of the host's calls that led somewhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Frame {
    #[serde(default)]
    pub kind: FrameKind,
    pub module: String,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum FrameKind {
    /// In an executable or a shared library. The offset is the address as its debug information has it.
    #[default]
    Machine,
    /// In a Python file. The offset is the line.
    Script,
    /// The test that pytest is running, whose name stands for the module.
    Test,
}
