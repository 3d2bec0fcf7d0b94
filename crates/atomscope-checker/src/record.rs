//! An access in eight bytes, and the rules for which accesses conflict.

use std::collections::HashMap;

use atomscope_atomics::Scope;

use crate::clock::Tick;
use crate::event::{Effect, MAX_GROUP_ITEMS, Site, SiteId};

const LANE_BITS: u32 = MAX_GROUP_ITEMS.ilog2();
const FORM_BITS: u32 = u32::BITS - LANE_BITS;

/// A site together with a [`Class`].
pub type Form = u32;

/// A past access: its tick, its lane and its form. The default, with tick 0, is always settled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record(pub u64);

impl Record {
    #[inline]
    pub fn new(tick: Tick, lane: u32, form: Form) -> Self {
        Self(u64::from(tick) << u32::BITS | u64::from(form << LANE_BITS | lane))
    }

    #[inline]
    pub fn tick(self) -> Tick {
        (self.0 >> u32::BITS) as Tick
    }

    #[inline]
    pub fn lane(self) -> u32 {
        self.0 as u32 % MAX_GROUP_ITEMS
    }

    #[inline]
    pub fn form(self) -> Form {
        self.0 as u32 >> LANE_BITS
    }
}

/// All that decides how an access conflicts: traits in the low byte, an atomic's scope in the high.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class(u16);

/// How two unordered accesses conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conflict {
    Plain,
    /// Two stores that are not atomic, and may hold the same value.
    Stores,
    /// Two atomics, which conflict only if a scope leaves out the other's work-item.
    Scoped,
    Guard,
    /// A volatile access that plays the part of an atomic.
    Flag,
}

impl Class {
    const WRITES: u16 = 1;
    const ATOMIC: u16 = 2;
    const OBSERVES: u16 = 4;
    const FENCED: u16 = 8;
    const GUARDS: u16 = 16;

    fn new(operation: Operation, site: &Site) -> Self {
        let when = |condition: bool, bit: u16| if condition { bit } else { 0 };
        let usage = site.usage;
        Self(match operation {
            Operation::Read => {
                when(usage.guards_atomic, Self::GUARDS)
                    | when(site.volatile && usage.decides_branch, Self::OBSERVES)
            }
            Operation::Write { fenced } => Self::WRITES | when(site.volatile && fenced, Self::FENCED),
            Operation::Atomic { effect, scope, fenced } => {
                Self::ATOMIC
                    | (scope as u16) << 8
                    | when(effect != Effect::Load, Self::WRITES | when(fenced, Self::FENCED))
                    | when(effect != Effect::Store && (usage.used || usage.decides_branch), Self::OBSERVES)
            }
        })
    }

    #[inline]
    pub fn writes(self) -> bool {
        self.0 & Self::WRITES != 0
    }

    #[inline]
    pub fn is_atomic(self) -> bool {
        self.0 & Self::ATOMIC != 0
    }

    /// A plain or volatile store.
    #[inline]
    pub fn is_store(self) -> bool {
        self.0 & (Self::WRITES | Self::ATOMIC) == Self::WRITES
    }

    /// An atomic read whose value is used, or a volatile read that decides a branch.
    #[inline]
    pub fn observes(self) -> bool {
        self.0 & Self::OBSERVES != 0
    }

    /// A read-modify-write whose value is used.
    #[inline]
    pub fn is_used_update(self) -> bool {
        self.writes() && self.observes()
    }

    /// An atomic or volatile write that releases, or follows a release fence.
    #[inline]
    pub fn is_fenced(self) -> bool {
        self.0 & Self::FENCED != 0
    }

    /// A write that precedes the later accesses of those who observe it.
    #[inline]
    pub fn is_signal(self) -> bool {
        self.writes() && self.0 & (Self::ATOMIC | Self::FENCED) != 0
    }

    fn guards(self) -> bool {
        self.0 & Self::GUARDS != 0
    }

    #[inline]
    pub fn is_atomic_of(self, scope: Scope) -> bool {
        self.is_atomic() && self.0 >> 8 == scope as u16
    }

    /// An atomic's scope.
    #[inline]
    pub fn scope(self) -> Scope {
        Scope::from_number(u32::from(self.0 >> 8)).unwrap_or(Scope::System)
    }

    #[inline]
    pub fn conflict(self, other: Self) -> Option<Conflict> {
        let either_way = |rule: fn(Self, Self) -> bool| rule(self, other) || rule(other, self);
        if !self.writes() && !other.writes() {
            None
        } else if self.is_atomic() && other.is_atomic() {
            Some(Conflict::Scoped)
        } else if self.is_store() && other.is_store() {
            Some(Conflict::Stores)
        } else if either_way(|read, write| read.guards() && write.is_atomic()) {
            Some(Conflict::Guard)
        } else if either_way(|read, write| read.observes() && write.is_fenced()) {
            Some(Conflict::Flag)
        } else {
            Some(Conflict::Plain)
        }
    }
}

/// What a site does this time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Read,
    Write { fenced: bool },
    Atomic { effect: Effect, scope: Scope, fenced: bool },
}

impl Operation {
    #[inline]
    fn way(self) -> usize {
        usize::from(matches!(self, Self::Atomic { effect: Effect::Load, .. }))
    }

    /// Tells operations apart, and is never 0.
    #[inline]
    fn key(self) -> u8 {
        match self {
            Self::Read => 1,
            Self::Write { fenced } => 2 | u8::from(fenced),
            Self::Atomic { effect, scope, fenced } => {
                (effect as u8 + 1) << 4 | (scope as u8) << 1 | u8::from(fenced)
            }
        }
    }
}

/// A form with its class at hand.
#[derive(Clone, Copy, Debug, Default)]
pub struct Formed {
    pub form: Form,
    pub class: Class,
    /// A plain read that only seeds a compare-exchange, which is checked in its place.
    pub exempt: bool,
    key: u8,
    /// The key again if the access needs no more than its cell, and otherwise 0.
    usual_key: u8,
}

#[derive(Default)]
pub struct Forms {
    pub exhausted: bool,
    sites: Vec<Site>,
    /// Each site's latest forms: a compare-exchange has one for failure and one for success.
    recent: Vec<[Formed; 2]>,
    classes: Vec<Class>,
    sites_of_forms: Vec<SiteId>,
    numbers: HashMap<(SiteId, Class), Form>,
}

impl Forms {
    pub fn add_site(&mut self, site: Site) -> SiteId {
        self.sites.push(site);
        self.recent.push(Default::default());
        SiteId(self.sites.len() as u32 - 1)
    }

    pub fn site(&self, site: SiteId) -> &Site {
        &self.sites[site.0 as usize]
    }

    pub fn site_of(&self, record: Record) -> SiteId {
        self.sites_of_forms[record.form() as usize]
    }

    #[inline]
    pub fn class(&self, record: Record) -> Class {
        self.classes[record.form() as usize]
    }

    #[inline]
    pub fn try_class(&self, record: Record) -> Option<Class> {
        self.classes.get(record.form() as usize).copied()
    }

    /// The site's latest form, if it is for this operation and is neither exempt nor a volatile flag's.
    #[inline(always)]
    pub fn usual(&self, site: SiteId, operation: Operation) -> Option<&Formed> {
        let formed = &self.recent.get(site.0 as usize)?[operation.way()];
        (formed.usual_key == operation.key()).then_some(formed)
    }

    #[inline]
    pub fn form(&mut self, site: SiteId, operation: Operation) -> Formed {
        let way = operation.way();
        let recent = self.recent[site.0 as usize][way];
        if recent.key == operation.key() { recent } else { self.intern(site, operation, way) }
    }

    #[cold]
    fn intern(&mut self, id: SiteId, operation: Operation, way: usize) -> Formed {
        let site = &self.sites[id.0 as usize];
        let class = Class::new(operation, site);
        let form = *self.numbers.entry((id, class)).or_insert_with(|| {
            if self.classes.len() >> FORM_BITS != 0 {
                self.exhausted = true;
                return 0;
            }
            self.classes.push(class);
            self.sites_of_forms.push(id);
            self.classes.len() as Form - 1
        });
        let exempt = operation == Operation::Read && site.usage.seeds_cas;
        let usual_key = match operation {
            Operation::Read if exempt || class.observes() => 0,
            Operation::Write { .. } if site.volatile => 0,
            Operation::Write { .. } => Operation::Write { fenced: false }.key(),
            _ => operation.key(),
        };
        let formed = Formed { form, class, exempt, key: operation.key(), usual_key };
        self.recent[id.0 as usize][way] = formed;
        formed
    }
}
