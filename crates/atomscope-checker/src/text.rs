//! A finding in words.

use atomscope_atomics::{Order, Scope};

use crate::event::Language;
use crate::finding::{Change, Finding, Kind, Mode, Place, Repair, Side};
use crate::spelling::fence_flag;

/// An id without its trailing zero dimensions.
fn coordinates(id: [u32; 3]) -> String {
    match id {
        [x, 0, 0] => x.to_string(),
        [x, y, 0] => format!("({x}, {y})"),
        [x, y, z] => format!("({x}, {y}, {z})"),
    }
}

impl Side {
    /// Such as "volatile read".
    fn operation(&self) -> String {
        let words = match (self.mode, self.writes) {
            (Mode::Plain, false) => "read",
            (Mode::Plain, true) => "write",
            (Mode::Volatile, false) => "volatile read",
            (Mode::Volatile, true) => "volatile write",
            (Mode::Atomic(_), false) => "atomic read",
            (Mode::Atomic(_), true) => "atomic write",
            (Mode::Copy, false) => "copy's read",
            (Mode::Copy, true) => "copy's write",
            (Mode::AtomicCopy(op, ty), _) => return format!("copy's atomic {op} on {ty}"),
        };
        words.into()
    }

    fn is_atomic(&self) -> bool {
        matches!(self.mode, Mode::Atomic(_) | Mode::AtomicCopy(..))
    }
}

impl Finding {
    /// What happened, and why the synchronisation that is there falls short.
    pub fn message(&self) -> String {
        let memory = self.language().memory(self.space);
        let (earlier, later) = (self.access(&self.earlier), self.access(&self.later));
        let reason = match self.kind {
            Kind::SameValueWrite => "both store the same value".into(),
            Kind::GuardRead => {
                "the read only decides whether to try the atomic, and may see a stale value".into()
            }
            Kind::VolatileSync => {
                "a volatile access is not atomic, though here it serves as a flag beside a fence".into()
            }
            Kind::DmaMode => "their DMA modes differ, so the result depends on their order".into(),
            _ if self.repairs.is_empty() => self.why_unordered(),
            _ => self.repairs.iter().map(|repair| self.shortfall(repair)).collect::<Vec<_>>().join("; "),
        };
        format!("{later} races with {earlier} in {memory}: {reason}")
    }

    /// The smallest repair, in the language's own spellings.
    pub fn help(&self) -> String {
        let language = self.language();
        let atomics = language.atomic_type();
        match self.kind {
            Kind::DmaMode => "give both copies one operation and type, or order them with `SyncAll()`".into(),
            Kind::SameValueWrite if language == Language::Ascend => "let one core or thread store it".into(),
            Kind::SameValueWrite => {
                format!("let one {} store it, or use an atomic store or exchange", language.item())
            }
            Kind::GuardRead => format!("drop the test, or read with a relaxed atomic load (see {atomics})"),
            Kind::VolatileSync => {
                format!("keep the fences, and access the flag with relaxed atomics ({atomics})")
            }
            _ if self.repairs.is_empty() => self.how_to_order(),
            _ => self.repairs.iter().map(|repair| self.remedy(repair)).collect::<Vec<_>>().join("; and "),
        }
    }

    /// Every site to show, each with a short label: the two accesses, the repairs, then folded accesses.
    pub fn labels(&self) -> Vec<(Place, String)> {
        let language = self.language();
        let sides = [("earlier", &self.earlier), ("later", &self.later)].map(|(when, side)| {
            // A report adds the work-item to its site; a copy has none.
            let copy = side.command.launch.is_none().then(|| format!(" by {}", self.actor(side)));
            (side.place.clone(), format!("{when} {}{}", side.operation(), copy.unwrap_or_default()))
        });
        let repairs = self.repairs.iter().map(|repair| {
            let label = match repair.change {
                Change::WidenAtomic { has, needs } | Change::WidenFence { has, needs } => {
                    format!("has {} scope, needs {} scope", language.unit(has), language.unit(needs))
                }
                Change::Release { .. } => "sends the signal without releasing".into(),
                Change::Acquire { .. } => "takes the signal without acquiring".into(),
                Change::NameSpace => format!("does not order {}", language.memory(self.space)),
            };
            (repair.place.clone(), label)
        });
        let folded = self.folded.iter().map(|place| (place.clone(), "races for the same reason".into()));
        sides.into_iter().chain(repairs).chain(folded).collect()
    }

    /// A copy has no language of its own.
    fn language(&self) -> Language {
        let side = if self.later.command.launch.is_some() { &self.later } else { &self.earlier };
        side.command.language
    }

    /// Such as "line 7", with the file if the accesses are not both in it.
    fn at(&self, place: &Place) -> String {
        if place.file == self.earlier.place.file && place.file == self.later.place.file {
            return format!("line {}", place.line);
        }
        format!("{}:{}", place.file.rsplit('/').next().unwrap_or_default(), place.line)
    }

    fn actor(&self, side: &Side) -> String {
        let (language, command) = (self.language(), &side.command);
        let mut text = match command.launch {
            None => command.name.to_string(),
            Some(_)
                if language == Language::Ascend && side.item == [0; 3] && self.distance > Scope::Group =>
            {
                format!("core {}", coordinates(side.group))
            }
            Some(_) => {
                let (item, group) = (coordinates(side.item), coordinates(side.group));
                format!("{} {item} of {} {group}", language.item(), language.unit(Scope::Group))
            }
        };
        if !self.same_command && command.launch.is_some() {
            text += &format!(" of `{}`", command.name);
        }
        if self.distance == Scope::System {
            text += &format!(" on device {}", command.device);
        }
        text
    }

    fn access(&self, side: &Side) -> String {
        let at = if side.place.line == 0 { String::new() } else { format!(" at {}", self.at(&side.place)) };
        format!("the {}{at} by {}", side.operation(), self.actor(side))
    }

    fn why_unordered(&self) -> String {
        let language = self.language();
        let reason = match self.distance {
            _ if !self.same_command => {
                format!("no {}, event or wait of the host orders the two commands", language.queue())
            }
            Scope::Wave => format!(
                "no barrier lies between them, and the lanes of a {} do not run in lockstep",
                language.unit(Scope::Wave)
            ),
            Scope::Thread | Scope::Group | Scope::Cluster => "no barrier lies between them".into(),
            Scope::Device | Scope::System => {
                format!("nothing orders the two {}s", language.unit(Scope::Group))
            }
        };
        if self.earlier.is_atomic() || self.later.is_atomic() {
            format!("only one of them is atomic, and {reason}")
        } else if self.earlier.mode == Mode::Volatile || self.later.mode == Mode::Volatile {
            format!("`volatile` neither orders an access nor makes it atomic, and {reason}")
        } else {
            reason
        }
    }

    fn how_to_order(&self) -> String {
        let language = self.language();
        if !self.same_command {
            return format!(
                "put both in one {}, or make the later wait for the earlier ({})",
                language.queue(),
                language.command_order()
            );
        }
        if language == Language::Ascend && self.distance > Scope::Group {
            let atomics = "if the cores combine their values there, make every write atomic (`SetAtomicAdd` before a copy)";
            return format!("put `SyncAll()` between the two accesses; or, {atomics}");
        }
        let order = if self.distance <= Scope::Group {
            format!("put {} between the two accesses", language.barrier(self.distance, self.space))
        } else {
            "move the later access to a later launch, or signal it with a release and an acquire".into()
        };
        if self.earlier.is_atomic() || self.later.is_atomic() {
            format!("{order}; or make both accesses atomic")
        } else if self.earlier.place.is_on_line_of(&self.later.place) {
            format!("if several {}s update one cell, use an atomic; otherwise {order}", language.item())
        } else {
            order
        }
    }

    fn shortfall(&self, repair: &Repair) -> String {
        let (language, at) = (self.language(), self.at(&repair.place));
        let narrow = |what, has, needs| {
            let crossed = match needs {
                Scope::System => Scope::Device,
                Scope::Device => Scope::Group,
                Scope::Group | Scope::Cluster => Scope::Wave,
                Scope::Thread | Scope::Wave => Scope::Thread,
            };
            let (has, crossed) = (language.unit(has), language.unit(crossed));
            format!("the {what} at {at} has {has} scope, which does not reach another {crossed}")
        };
        match repair.change {
            Change::WidenAtomic { has, needs } => narrow("atomic", has, needs),
            Change::WidenFence { has, needs } => narrow("fence", has, needs),
            Change::Release { .. } => {
                format!(
                    "the signal was sent at {at}, but neither that atomic nor a fence before it releases the earlier access"
                )
            }
            Change::Acquire { .. } => {
                format!("the signal was read at {at}, but neither that read nor a fence after it acquires")
            }
            Change::NameSpace => format!("the barrier at {at} does not name {}", language.memory(self.space)),
        }
    }

    fn remedy(&self, repair: &Repair) -> String {
        let (language, at) = (self.language(), self.at(&repair.place));
        let add_fence = |order, needs, side| {
            let fence = language.fence(order, needs, self.space);
            format!("put {fence} {side} at {at}, or use an atomic with {} there", language.order(order))
        };
        match repair.change {
            Change::WidenAtomic { has, needs } => {
                let mut text = format!(
                    "give the atomic at {at} {} scope ({})",
                    language.unit(needs),
                    language.atomic_scope(needs)
                );
                if has == Scope::Thread && language == Language::Hip {
                    text += ", taking care that `__hip_atomic_*` and `__scoped_atomic_*` number their scopes differently";
                }
                text
            }
            Change::WidenFence { needs, .. } => {
                format!("replace the fence at {at} with {}", language.fence(Order::AcqRel, needs, self.space))
            }
            Change::Release { needs } => add_fence(Order::Release, needs, "just before the atomic"),
            Change::Acquire { needs } => add_fence(Order::Acquire, needs, "after the read"),
            Change::NameSpace => {
                format!("add `{}` to the flags of the barrier at {at}", fence_flag(self.space))
            }
        }
    }
}
