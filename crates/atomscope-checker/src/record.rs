//! An access in eight bytes, and the rules for which accesses conflict.

use std::collections::HashMap;

use atomscope_atomics::{Op, Scope, Type};

use crate::clock::Tick;
use crate::copies::Transfer;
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

/// All that decides how an access conflicts. From the lowest byte up: traits, an atomic's scope, and an
/// atomic copy's operation and type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Class(u32);

/// How two unordered accesses conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conflict {
    Plain,
    /// Two stores that are not atomic, and may hold the same value.
    Stores,
    /// Two atomics, which conflict only if a scope leaves out the other's work-item.
    Scoped,
    /// Two atomic copies of different operations or types.
    Modes,
    Guard,
    /// A volatile access that plays the part of an atomic.
    Flag,
}

impl Class {
    const WRITES: u32 = 1;
    const ATOMIC: u32 = 2;
    const OBSERVES: u32 = 4;
    const FENCED: u32 = 8;
    const GUARDS: u32 = 16;
    const COPIES: u32 = 32;

    fn new(operation: Operation, site: &Site) -> Self {
        let when = |condition: bool, bit: u32| if condition { bit } else { 0 };
        let usage = site.usage;
        Self(match operation {
            Operation::Read => {
                when(usage.guards_atomic, Self::GUARDS)
                    | when(site.volatile && usage.decides_branch, Self::OBSERVES)
            }
            Operation::Write { fenced } => Self::WRITES | when(site.volatile && fenced, Self::FENCED),
            Operation::Atomic { effect, scope, fenced } => {
                Self::ATOMIC
                    | (scope as u32) << 8
                    | when(effect != Effect::Load, Self::WRITES | when(fenced, Self::FENCED))
                    | when(effect != Effect::Store && (usage.used || usage.decides_branch), Self::OBSERVES)
            }
            Operation::Copy(Transfer::Read) => Self::COPIES,
            Operation::Copy(Transfer::Write) => Self::COPIES | Self::WRITES,
            Operation::Copy(Transfer::Update(op, ty)) => {
                let traits = Self::COPIES | Self::WRITES | Self::ATOMIC;
                u32::from_le_bytes([traits as u8, Scope::Device as u8, op as u8, ty as u8])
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

    pub fn is_copy(self) -> bool {
        self.0 & Self::COPIES != 0
    }

    /// What an atomic copy does.
    pub fn mode(self) -> Option<(Op, Type)> {
        let mode = Op::from_number(self.0 >> 16 & 0xff).zip(Type::from_number(self.0 >> 24));
        mode.filter(|_| self.is_copy() && self.is_atomic())
    }

    fn guards(self) -> bool {
        self.0 & Self::GUARDS != 0
    }

    #[inline]
    pub fn is_atomic_of(self, scope: Scope) -> bool {
        self.is_atomic() && self.0 >> 8 == scope as u32
    }

    /// An atomic's scope.
    #[inline]
    pub fn scope(self) -> Scope {
        Scope::from_number(self.0 >> 8 & 0xff).unwrap_or(Scope::System)
    }

    #[inline]
    pub fn conflict(self, other: Self) -> Option<Conflict> {
        let either_way = |rule: fn(Self, Self) -> bool| rule(self, other) || rule(other, self);
        if !self.writes() && !other.writes() {
            None
        } else if self.is_atomic() && other.is_atomic() {
            let differ = self.is_copy() && other.is_copy() && self != other;
            Some(if differ { Conflict::Modes } else { Conflict::Scoped })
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
    Copy(Transfer),
}

impl Operation {
    #[inline]
    fn way(self) -> usize {
        usize::from(matches!(self, Self::Atomic { effect: Effect::Load, .. }))
    }

    /// Tells operations apart, and is never 0.
    #[inline(always)]
    fn key(self) -> u8 {
        match self {
            Self::Read => 1,
            Self::Write { fenced } => 2 | u8::from(fenced),
            Self::Atomic { effect, scope, fenced } => {
                (effect as u8 + 1) << 4 | (scope as u8) << 1 | u8::from(fenced)
            }
            Self::Copy(Transfer::Read) => 4,
            Self::Copy(Transfer::Write) => 5,
            Self::Copy(Transfer::Update(op, ty)) => {
                0x80 | u8::from(op == Op::Min) << 6 | u8::from(op == Op::Max) << 5 | ty as u8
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

/// A site's latest forms: a compare-exchange has one for failure and one for success.
#[derive(Clone, Copy, Default)]
pub struct Recent([Formed; 2]);

impl Recent {
    /// The form for this operation, if it is here and is neither exempt nor a volatile flag's.
    #[inline(always)]
    pub fn usual(&self, operation: Operation) -> Option<&Formed> {
        let formed = &self.0[operation.way()];
        (formed.usual_key == operation.key()).then_some(formed)
    }
}

#[derive(Default)]
pub struct Forms {
    pub exhausted: bool,
    sites: Vec<Site>,
    /// By site.
    recent: Vec<Recent>,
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

    #[inline(always)]
    pub fn recent(&self, site: SiteId) -> Option<Recent> {
        self.recent.get(site.0 as usize).copied()
    }

    #[inline]
    pub fn form(&mut self, site: SiteId, operation: Operation) -> Formed {
        let way = operation.way();
        let recent = self.recent[site.0 as usize].0[way];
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
        self.recent[id.0 as usize].0[way] = formed;
        formed
    }
}
