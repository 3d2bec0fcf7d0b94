//! A race in words: what happened, why the synchronisation that is there falls short, and the repair.

use atomscope_atomics::{Order, Scope};
use atomscope_checker::{Cause, Change, Mode};

use super::vocabulary::fence_flag;
use super::{Text, Vocabulary};
use crate::Site;
use crate::observation::{Race, RacedAccess, SourceSite};

pub(super) fn text(words: &Vocabulary, race: &Race) -> Text {
    let writer = Writer { words, race };
    let (earlier, later) = (writer.access(&race.earlier), writer.access(&race.later));
    Text {
        message: format!("{later} races with {earlier} in {}", words.memory(race.space)),
        note: Some(writer.reason()),
        help: writer.help(),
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
            Mode::Copy => "copy's ",
            Mode::AtomicCopy(op, ty) => return format!("copy's atomic {op} on {ty}"),
        };
        format!("{manner}{}", if self.writes { "write" } else { "read" })
    }
}

struct Writer<'a> {
    words: &'a Vocabulary,
    race: &'a Race,
}

impl Writer<'_> {
    fn either(&self, is: impl Fn(Mode) -> bool) -> bool {
        is(self.race.earlier.mode) || is(self.race.later.mode)
    }

    fn either_is_atomic(&self) -> bool {
        self.either(|mode| matches!(mode, Mode::Atomic(_) | Mode::AtomicCopy(..)))
    }

    fn each_repair(&self, sentence: fn(&Self, &str, Change) -> String, separator: &str) -> String {
        let sentences =
            self.race.repairs.iter().map(|(site, change)| sentence(self, &self.at(site), *change));
        sentences.collect::<Vec<_>>().join(separator)
    }

    fn reason(&self) -> String {
        match self.race.cause {
            Cause::SameValue => "both store the same value".into(),
            Cause::GuardRead => {
                "the read only decides whether to try the atomic, and may see a stale value".into()
            }
            Cause::VolatileFlag => {
                "a volatile access is not atomic, though here it serves as a flag beside a fence".into()
            }
            Cause::MixedCopyModes => "their DMA modes differ, so the result depends on their order".into(),
            _ if self.race.repairs.is_empty() => self.why_unordered(),
            _ => self.each_repair(Self::shortfall, "; "),
        }
    }

    /// The smallest repair, in the language's own spellings.
    fn help(&self) -> String {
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
            _ if self.race.repairs.is_empty() => self.how_to_order(),
            _ => self.each_repair(Self::remedy, "; and "),
        }
    }

    /// The two accesses, the repairs, then the accesses that were folded in.
    fn sites(&self) -> Vec<Site> {
        let (words, race) = (self.words, self.race);
        let accesses = [("earlier", &race.earlier), ("later", &race.later)].map(|(when, access)| {
            // A report adds the work-item to a label. A copy has none, so its label names the command.
            let command = access.site.item.is_none().then(|| format!(" by {}", self.actor(access)));
            access.site.labelled(format!("{when} {}{}", access.operation(), command.unwrap_or_default()))
        });
        let repairs = race.repairs.iter().map(|(site, change)| {
            site.labelled(match *change {
                Change::WidenAtomic { has, needs } | Change::WidenFence { has, needs } => {
                    format!("has {} scope, needs {} scope", words.unit(has), words.unit(needs))
                }
                Change::Release { .. } => "sends the signal without releasing".into(),
                Change::Acquire { .. } => "takes the signal without acquiring".into(),
                Change::OrderSpace => format!("does not order {}", words.memory(race.space)),
            })
        });
        let others = race.others.iter().map(|site| site.labelled("races for the same reason"));
        accesses.into_iter().chain(repairs).chain(others).collect()
    }

    /// Such as "line 7", with the file if the accesses are not both in it.
    fn at(&self, site: &SourceSite) -> String {
        let (line, file) = (site.place.line, site.place.file.rsplit('/').next().unwrap_or_default());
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
        if race.distance == Scope::System {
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

    fn why_unordered(&self) -> String {
        let Vocabulary { stream, wave, group, .. } = self.words;
        let reason = match self.race.distance {
            _ if !self.race.same_command => {
                format!("no {stream}, event or wait of the host orders the two commands")
            }
            Scope::Wave => {
                format!("no barrier lies between them, and the lanes of a {wave} do not run in lockstep")
            }
            Scope::Thread | Scope::Group | Scope::Cluster => "no barrier lies between them".into(),
            Scope::Device | Scope::System => format!("nothing orders the two {group}s"),
        };
        if self.either_is_atomic() {
            format!("only one of them is atomic, and {reason}")
        } else if self.either(|mode| mode == Mode::Volatile) {
            format!("`volatile` neither orders an access nor makes it atomic, and {reason}")
        } else {
            reason
        }
    }

    fn how_to_order(&self) -> String {
        let (words, race) = (self.words, self.race);
        if !race.same_command {
            let Vocabulary { stream, command_order, .. } = words;
            return format!(
                "put both in one {stream}, or make the later wait for the earlier ({command_order})"
            );
        }
        if words.has_cores && race.distance > Scope::Group {
            return "put `SyncAll()` between the two accesses; or, if the cores combine their values there, make \
                    every write atomic (`SetAtomicAdd` before a copy)"
                .into();
        }
        let barrier = (words.group_barrier)(race.space);
        let order = match words.wave_barrier {
            _ if race.distance > Scope::Group => {
                "move the later access to a later launch, or signal it with a release and an acquire".into()
            }
            Some(wave_barrier) if race.distance == Scope::Wave => format!(
                "put {barrier} (or {wave_barrier}, if only one {} is involved) between the two accesses",
                words.wave
            ),
            _ => format!("put {barrier} between the two accesses"),
        };
        if self.either_is_atomic() {
            format!("{order}; or make both accesses atomic")
        } else if race.earlier.site.is_on_line_of(&race.later.site) {
            format!("if several {}s update one cell, use an atomic; otherwise {order}", words.item)
        } else {
            order
        }
    }

    fn shortfall(&self, at: &str, change: Change) -> String {
        let narrow = |what, has, needs| {
            let crossed = match needs {
                Scope::System => Scope::Device,
                Scope::Device => Scope::Group,
                Scope::Group | Scope::Cluster => Scope::Wave,
                Scope::Thread | Scope::Wave => Scope::Thread,
            };
            let (has, crossed) = (self.words.unit(has), self.words.unit(crossed));
            format!("the {what} at {at} has {has} scope, which does not reach another {crossed}")
        };
        match change {
            Change::WidenAtomic { has, needs } => narrow("atomic", has, needs),
            Change::WidenFence { has, needs } => narrow("fence", has, needs),
            Change::Release { .. } => format!(
                "the signal was sent at {at}, but neither that atomic nor a fence before it releases the earlier access"
            ),
            Change::Acquire { .. } => {
                format!("the signal was read at {at}, but neither that read nor a fence after it acquires")
            }
            Change::OrderSpace => {
                format!("the barrier at {at} does not name {}", self.words.memory(self.race.space))
            }
        }
    }

    fn remedy(&self, at: &str, change: Change) -> String {
        let (words, space) = (self.words, self.race.space);
        let add_fence = |order, needs, side| {
            let (fence, order) = ((words.fence)(order, needs, space), (words.order)(order));
            format!("put {fence} {side} at {at}, or use an atomic with {order} there")
        };
        match change {
            Change::WidenAtomic { has, needs } => {
                let (unit, spelling) = (words.unit(needs), words.atomic_scope(needs));
                let caution = if has == Scope::Thread { words.thread_scope_caution } else { "" };
                format!("give the atomic at {at} {unit} scope ({spelling}){caution}")
            }
            Change::WidenFence { needs, .. } => {
                format!("replace the fence at {at} with {}", (words.fence)(Order::AcqRel, needs, space))
            }
            Change::Release { needs } => add_fence(Order::Release, needs, "just before the atomic"),
            Change::Acquire { needs } => add_fence(Order::Acquire, needs, "after the read"),
            Change::OrderSpace => format!("add `{}` to the flags of the barrier at {at}", fence_flag(space)),
        }
    }
}
