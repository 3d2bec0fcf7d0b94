//! A finding as a value. Text, JSON and SARIF are all made from it.

use std::fmt;
use std::str::FromStr;

use atomscope_image::{Location, Manifest};
use serde::{Deserialize, Serialize};

use super::Frame;

macro_rules! kinds {
    ($($variant:ident $name:literal $severity:ident $meaning:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Kind {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What findings of this kind usually are; a few errors have a milder form.
            pub const fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }

            pub const fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

// When findings of one severity fold, the earlier kind here names the cause.
kinds! {
    UseAfterFree "use-after-free" Error "An access to memory that has been freed",
    OutOfBounds "out-of-bounds" Error "An access outside its allocation or array",
    Misaligned "misaligned" Error "An access at an address that its type does not allow",
    UnsupportedAtomic "unsupported-atomic" Error "The target lacks this atomic, for this type or kind of memory",
    DmaMode "dma-mode" Error "Ascend's DMA mode is left on, is of another type than the copy, or differs between unordered copies",
    BarrierDivergence "barrier-divergence" Error "Work-items of a group wait at different barriers, or one never arrives",
    Hang "hang" Error "No work-item can make progress",
    NarrowScope "narrow-scope" Error "Wider scopes on atomics or fences would have made the accesses safe",
    MissingRelease "missing-release" Error "An atomic carried the signal, but its writer did not release",
    MissingAcquire "missing-acquire" Error "An atomic carried the signal, but its reader did not acquire",
    DataRace "data-race" Error "Conflicting accesses that nothing orders",
    UninitializedRead "uninitialized-read" Error "A value that nothing has written is used",
    VolatileSync "volatile-sync" Warning "A volatile flag between fences stands in for an atomic",
    GuardRead "guard-read" Warning "A plain read only decides whether to try an atomic on that cell",
    SameValueWrite "same-value-write" Warning "Unordered plain stores write the same value",
    ShortCopy "short-copy" Warning "`DataCopy` drops a tail of under 32 bytes",
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|kind| kind.name()).collect();
            format!("`{name}` is not a kind of finding; the kinds are {}", names.join(", "))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

impl Severity {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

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
    /// How often it has happened so far.
    pub count: u64,
    /// The accesses first, the earlier before the later; then what is to blame.
    pub sites: Vec<Site>,
    pub allocation: Option<Allocation>,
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
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub place: Place,
    /// What happens here, such as "write of 4 bytes". The report adds the work-item.
    pub label: String,
    pub item: Option<WorkItem>,
    /// The calls that led here, innermost first.
    pub callers: Vec<Place>,
    /// For an access by a copy or a fill: where the host asked for it. The command finds `place` from it.
    pub host_frames: Vec<Frame>,
}

impl Site {
    /// A site in a kernel.
    pub fn new(
        manifest: &Manifest,
        site: &atomscope_image::Site,
        label: impl Into<String>,
        item: Option<WorkItem>,
    ) -> Self {
        let callers = site.callers.iter().map(|caller| Place::new(manifest, *caller)).collect();
        let place = Place::new(manifest, site.location);
        Self { place, label: label.into(), item, callers, host_frames: Vec::new() }
    }

    /// A copy, fill or other call made by the host.
    pub fn on_host(label: impl Into<String>, host_frames: Vec<Frame>) -> Self {
        Self { label: label.into(), host_frames, ..Self::default() }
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
