//! Every word of a finding. A sentence takes its nouns and its code from the [`Vocabulary`] of the
//! program's language, so that a CUDA user reads of threads and blocks, and an OpenCL user of work-items.

mod ascend;
mod asynchronous;
mod data_cache;
mod gaps;
mod graphs;
mod hangs;
mod host;
mod host_memory;
mod libraries;
mod manners;
mod memory;
mod problems;
mod python;
mod races;
mod repairs;
pub(crate) mod stale;
mod traps;
mod unordered;
mod unseen;
mod vocabulary;
mod waiting;

pub use gaps::Gap;
pub(crate) use problems::Sentences;
pub use unseen::Unseen;
pub use vocabulary::{Dialect, Vocabulary};

use crate::observation::{Command, Fault, Memory, Observation, SourceSite};
use crate::{Finding, Site};

/// The parts of a finding that depend on its fault.
struct Text {
    message: String,
    note: Option<String>,
    help: String,
    sites: Vec<Site>,
}

impl Text {
    fn new(message: impl Into<String>, help: impl Into<String>, sites: Vec<Site>) -> Self {
        Self { message: message.into(), note: None, help: help.into(), sites }
    }
}

/// What the wording of any fault may need.
#[derive(Clone, Copy)]
struct Context<'a> {
    words: &'static Vocabulary,
    command: &'a Command,
    memory: Option<&'a Memory>,
}

impl Observation {
    /// The finding for this observation alone, as seen once.
    pub(crate) fn finding(&self) -> Finding {
        let words = self.dialect.words();
        let context = Context { words, command: &self.command, memory: self.memory.as_ref() };
        let Text { message, note, help, sites } = match &self.fault {
            Fault::Race(race) => host_memory::early_release(context, race)
                .unwrap_or_else(|| races::text(words, &race.within_users_reach(), context.memory)),
            Fault::PipeRace { earlier, later } => ascend::pipe_race(earlier, later),
            Fault::CacheRace { hazard, earlier, later } => data_cache::race(*hazard, earlier, later),
            Fault::At { site, problem, related } => problems::text(context, site, problem, related),
            Fault::Divergence { how, waiting, group_items } => {
                waiting::divergence(words, *how, waiting, *group_items)
            }
            Fault::Hang { stuck, cause, polls, waiting } => {
                hangs::text(words, *stuck, *cause, polls, waiting)
            }
        };
        let help = libraries::help(words, &self.fault, &help).unwrap_or(help);
        let (kind, severity) = self.fault.verdict();
        let finding = Finding {
            severity,
            notes: note.into_iter().collect(),
            sites,
            allocation: self.memory.as_ref().map(|memory| memory.allocation(words)),
            ..Finding::new(kind, self.command.name(), message, help)
        };
        let mut finding = match &self.stale {
            Some(read) => stale::follow(finding, words, &self.fault, read),
            None => finding,
        };
        finding.shorten_names();
        finding
    }
}

impl Command {
    fn name(&self) -> &str {
        match self {
            Self::Kernel(name) => name,
            Self::Copy => "a copy",
            Self::Fill => "a fill",
            Self::HostAccess => "the host's access",
            Self::Host => "the host",
            Self::HostFunction => "a host function",
            Self::Allocation => "the allocation",
            Self::Free | Self::Release => "the call that frees the memory",
        }
    }
}

impl SourceSite {
    fn labelled(&self, label: impl Into<String>) -> Site {
        let Self { place, callers, item, host_frames, inside, launch, .. } = self.clone();
        Site { place, label: label.into(), item, callers, host_frames, inside, launch }
    }
}

/// "1 launch", "2 launches"
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    let ending = match noun {
        _ if count == 1 => "",
        _ if noun.ends_with('s') || noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}
