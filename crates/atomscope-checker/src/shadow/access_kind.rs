//! The ways in which sites access memory, and which of them conflict.

use std::collections::HashMap;

use atomscope_atomics::{Op, Scope, Type};

use super::record::{ITEM_BITS, Record};
use crate::Excuse;
use crate::event::{Effect, Site, SiteId, Transfer};

/// What a [`Record`] has left for its kind.
const KIND_BITS: u32 = u32::BITS - ITEM_BITS;

/// Numbers a pair of a site and a [`Class`]. Most sites have one; a compare-exchange, say, has one for
/// failure and one for success.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct AccessKindId(pub u32);

/// All that decides how an access conflicts. From the lowest byte up: traits, an atomic's scope, and an
/// atomic copy's operation and type, or else the site's [`Excuse`].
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
    /// A plain read that only decides whether to try an atomic, and an atomic write.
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
    const IN_LOCKSTEP: u32 = 64;
    /// It takes another way to memory than ordinary accesses do: the read-only cache, or for a copy the async proxy.
    const OTHER_PROXY: u32 = 128;

    fn new(operation: Operation, site: &Site) -> Self {
        let when = |condition: bool, bit: u32| if condition { bit } else { 0 };
        let usage = site.usage;
        let traits = match operation {
            Operation::Read => {
                when(usage.guards_atomic, Self::GUARDS)
                    | when(site.is_read_only, Self::OTHER_PROXY)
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
            Operation::Copy(Transfer::Atomic) => {
                Self::COPIES | Self::WRITES | Self::ATOMIC | (Scope::Device as u32) << 8
            }
            Operation::Copy(Transfer::Update(op, ty)) => {
                let traits = Self::COPIES | Self::WRITES | Self::ATOMIC;
                u32::from_le_bytes([traits as u8, Scope::Device as u8, op as u8, ty as u8])
            }
        };
        let excuse = when(traits & Self::COPIES == 0, u32::from(site.excuse.0) << 16);
        Self(
            traits
                | when(site.in_lockstep, Self::IN_LOCKSTEP)
                | when(site.is_in_async_proxy, Self::OTHER_PROXY)
                | excuse,
        )
    }

    #[inline]
    pub fn excuse(self) -> Excuse {
        if self.is_copy() { Excuse::default() } else { Excuse((self.0 >> 16) as u8) }
    }

    /// A store that takes the place of the accesses before it. Races with an excused one may go unreported.
    #[inline]
    pub fn replaces_history(self) -> bool {
        self.is_store() && !self.has_excuse()
    }

    #[inline]
    pub fn has_excuse(self) -> bool {
        self.excuse() != Excuse::default()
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

    /// A volatile access or an atomic that its wave makes in lockstep.
    #[inline]
    pub fn is_in_lockstep(self) -> bool {
        self.0 & Self::IN_LOCKSTEP != 0
    }

    /// See [`Site::is_read_only`] and [`Site::is_in_async_proxy`].
    #[inline]
    pub fn is_in_other_proxy(self) -> bool {
        self.0 & Self::OTHER_PROXY != 0
    }

    pub fn is_copy(self) -> bool {
        self.0 & Self::COPIES != 0
    }

    /// What an atomic copy does.
    pub fn copy_mode(self) -> Option<(Op, Type)> {
        let mode = Op::from_number(self.0 >> 16 & 0xff).zip(Type::from_number(self.0 >> 24));
        mode.filter(|_| self.has_mode())
    }

    #[inline]
    fn has_mode(self) -> bool {
        self.is_copy() && self.0 >> 16 != 0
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
            let differ = self.has_mode() && other.has_mode() && self != other;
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
    /// Where its kind is cached. Atomic loads lie apart, since a compare-exchange is one whenever it fails.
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
            Self::Copy(Transfer::Atomic) => 6,
            Self::Copy(Transfer::Update(op, ty)) => {
                0x80 | u8::from(op == Op::Min) << 6 | u8::from(op == Op::Max) << 5 | ty as u8
            }
        }
    }
}

/// An [`AccessKindId`] with its class at hand.
#[derive(Clone, Copy, Debug, Default)]
pub struct AccessKind {
    pub id: AccessKindId,
    pub class: Class,
    /// A plain read that only seeds a compare-exchange, which is checked in its place.
    pub exempt: bool,
    /// See [`Site::is_reduction`].
    pub is_reduction: bool,
    /// The [`Operation::key`] that it was made for.
    key: u8,
    /// The key again if the fast path may take such an access, and otherwise 0.
    fast_key: u8,
}

/// A site's latest kinds, by [`Operation::way`].
#[derive(Clone, Copy, Default)]
pub struct RecentKinds([AccessKind; 2]);

impl RecentKinds {
    /// The kind for this operation, if it is here and is neither exempt nor a volatile flag's.
    #[inline(always)]
    pub fn for_fast_path(&self, operation: Operation) -> Option<&AccessKind> {
        let kind = &self.0[operation.way()];
        (kind.fast_key == operation.key()).then_some(kind)
    }
}

#[derive(Default)]
pub struct AccessKinds {
    /// There are more kinds than a record can name, so races are no longer reported.
    pub exhausted: bool,
    sites: Vec<Site>,
    /// By site.
    recent: Vec<RecentKinds>,
    /// By id, as is the next.
    classes: Vec<Class>,
    sites_of_kinds: Vec<SiteId>,
    numbers: HashMap<(SiteId, Class), AccessKindId>,
}

impl AccessKinds {
    pub fn add_site(&mut self, site: Site) -> SiteId {
        self.sites.push(site);
        self.recent.push(Default::default());
        SiteId(self.sites.len() as u32 - 1)
    }

    pub fn site(&self, site: SiteId) -> &Site {
        &self.sites[site.0 as usize]
    }

    pub fn site_count(&self) -> u32 {
        self.sites.len() as u32
    }

    pub fn site_of(&self, record: Record) -> SiteId {
        self.sites_of_kinds[record.kind().0 as usize]
    }

    #[inline]
    pub fn class(&self, record: Record) -> Class {
        self.classes[record.kind().0 as usize]
    }

    #[inline]
    pub fn try_class(&self, record: Record) -> Option<Class> {
        self.classes.get(record.kind().0 as usize).copied()
    }

    #[inline(always)]
    pub fn recent(&self, site: SiteId) -> Option<RecentKinds> {
        self.recent.get(site.0 as usize).copied()
    }

    #[inline]
    pub fn get(&mut self, site: SiteId, operation: Operation) -> AccessKind {
        let way = operation.way();
        let recent = self.recent[site.0 as usize].0[way];
        if recent.key == operation.key() { recent } else { self.intern(site, operation, way) }
    }

    #[cold]
    fn intern(&mut self, site_id: SiteId, operation: Operation, way: usize) -> AccessKind {
        let site = &self.sites[site_id.0 as usize];
        let class = Class::new(operation, site);
        let id = *self.numbers.entry((site_id, class)).or_insert_with(|| {
            if self.classes.len() >> KIND_BITS != 0 {
                self.exhausted = true;
                return AccessKindId::default();
            }
            self.classes.push(class);
            self.sites_of_kinds.push(site_id);
            AccessKindId(self.classes.len() as u32 - 1)
        });
        let exempt = operation == Operation::Read && site.usage.seeds_cas;
        let fast_key = match operation {
            Operation::Read if exempt || class.observes() => 0,
            Operation::Write { .. } if site.volatile || !class.replaces_history() => 0,
            Operation::Atomic { .. } if site.in_lockstep => 0,
            Operation::Write { .. } => Operation::Write { fenced: false }.key(),
            _ => operation.key(),
        };
        let is_reduction =
            site.is_reduction && matches!(operation, Operation::Atomic { effect: Effect::Update, .. });
        let kind = AccessKind { id, class, exempt, is_reduction, key: operation.key(), fast_key };
        self.recent[site_id.0 as usize].0[way] = kind;
        kind
    }
}
