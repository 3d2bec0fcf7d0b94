//! A race in words: what happened, why the synchronisation that is there falls short, and the repair.
//! [`super::repairs`] words the changes that the checker found, and [`super::unordered`] the advice where it found none.

use atomscope_atomics::Scope;
use atomscope_checker::{Cause, Mode};
use atomscope_image::Manner;

use super::repairs::Repairs;
use super::unordered::Unordered;
use super::{Text, Vocabulary};
use crate::Site;
use crate::observation::{Memory, MemoryName, Race, RacedAccess, SourceSite};

pub(super) fn text(words: &Vocabulary, race: &Race, memory: Option<&Memory>) -> Text {
    let writer = Writer { words, race };
    let (earlier, later) = (writer.access(&race.earlier), writer.access(&race.later));
    let is_argument = |memory: &Memory| matches!(memory.what, MemoryName::Arguments { .. });
    let memory = memory
        .filter(|memory| writer.involves_host() || is_argument(memory))
        .map_or(words.memory(race.space), |it| it.name(words));
    let (note, help) = writer
        .of_dependent_launch()
        .or_else(|| writer.of_manner())
        .unwrap_or_else(|| (writer.reason(), writer.help()));
    Text {
        message: format!("{later} races with {earlier} in {memory}"),
        note: Some(note),
        help,
        sites: writer.sites(),
    }
}

impl RacedAccess {
    /// Such as "volatile read".
    fn operation(&self) -> String {
        let manner = match self.mode {
            Mode::Plain => "",
            Mode::Volatile => "volatile ",
            Mode::Atomic(_) => "atomic ",
            Mode::Copy if self.site.manner == Manner::MatrixRead => "`wgmma`'s ",
            Mode::Copy => "copy's ",
            Mode::AtomicCopy(op, ty) => return format!("copy's atomic {op} on {ty}"),
        };
        format!("{manner}{}", if self.writes { "write" } else { "read" })
    }
}

#[derive(Clone, Copy)]
pub(super) struct Writer<'a> {
    pub words: &'a Vocabulary,
    pub race: &'a Race,
}

impl<'a> Writer<'a> {
    fn repairs(self) -> Repairs<'a> {
        let signals_across_spaces = self.race.circumstances.signals_across_spaces;
        Repairs {
            words: self.words,
            accesses: [&self.race.earlier.site, &self.race.later.site],
            space: self.race.space,
            signals_across_spaces,
            all: &self.race.repairs,
        }
    }

    fn reason(self) -> String {
        match self.race.cause {
            Cause::SameValue => "both store the same value".into(),
            Cause::GuardRead => {
                "the read only decides whether to try the atomic, and may see a stale value".into()
            }
            Cause::VolatileFlag => {
                "a volatile access is not atomic, though here it serves as a flag beside a fence".into()
            }
            Cause::MixedCopyModes => "their DMA modes differ, so the result depends on their order".into(),
            _ if self.race.repairs.is_empty() => Unordered::new(self).reason(),
            _ => self.repairs().shortfalls(|site| self.at(site)).join("; "),
        }
    }

    /// The smallest repair, in the language's own spellings.
    fn help(self) -> String {
        let atomics = self.words.atomic_access;
        match self.race.cause {
            Cause::SameValue => (self.words.single_store)(self.words.item),
            Cause::GuardRead => format!("drop the test, or read with a relaxed atomic load (see {atomics})"),
            Cause::VolatileFlag => {
                format!("keep the fences, and access the flag with relaxed atomics ({atomics})")
            }
            Cause::MixedCopyModes => {
                "give both copies one operation and type, or order them with `SyncAll()`".into()
            }
            _ => [self.repairs().remedies(|site| self.at(site)), Unordered::new(self).cures()]
                .concat()
                .join("; and "),
        }
    }

    /// The two accesses, the repairs, then the accesses that were folded in.
    fn sites(self) -> Vec<Site> {
        let race = self.race;
        let accesses = [("earlier", &race.earlier), ("later", &race.later)].map(|(when, access)| {
            // A report adds the work-item to a label. A copy has none, so its label names the command.
            let command = access.site.item.is_none().then(|| format!(" by {}", self.actor(access)));
            access.site.labelled(format!("{when} {}{}", access.operation(), command.unwrap_or_default()))
        });
        let others = race.others.iter().map(|site| site.labelled(Site::RACES_TOO));
        let to_change = self.repairs().sites().chain(Unordered::new(self).sites());
        accesses.into_iter().chain(to_change).chain(self.node_sites()).chain(others).collect()
    }

    /// Such as "line 7", with the file if the accesses are not both in it.
    pub fn at(&self, site: &SourceSite) -> String {
        let (line, file) = (site.place.line, site.place.file_name());
        if site.is_in_file_of(&self.race.earlier.site) && site.is_in_file_of(&self.race.later.site) {
            format!("line {line}")
        } else if site.file_version == 0 {
            format!("{file}:{line}")
        } else {
            format!("{file} #{}:{line}", site.file_version + 1)
        }
    }

    fn actor(&self, access: &RacedAccess) -> String {
        let (race, command) = (self.race, access.command.name());
        let items = [&race.earlier, &race.later].into_iter().filter_map(|each| each.site.item.as_ref());
        let mut text = match &access.site.item {
            None => command.into(),
            Some(item) if race.same_command => self.words.who(item, items),
            Some(item) => format!("{} of `{command}`", self.words.who(item, items)),
        };
        if race.distance == Scope::System && !self.involves_host() {
            text += &format!(" on device {}", access.device);
        }
        text
    }

    fn access(&self, access: &RacedAccess) -> String {
        let at = if access.site.place.line == 0 {
            String::new()
        } else {
            format!(" at {}", self.at(&access.site))
        };
        format!("the {}{at} by {}", access.operation(), self.actor(access))
    }
}
