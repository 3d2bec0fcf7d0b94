//! Atomics, and volatile accesses that play their part: they are checked like any access, and may also
//! take order from their cell's release sequence, or add to it.

use atomscope_atomics::{Order, Scope, Spaces};

use super::full::Unchanged;
use crate::detector::Detector;
use crate::diagnosis::log::{CellKey, Entry, What};
use crate::event::{Access, Atomic, Effect, Item, SpaceOrder};
use crate::order::domain::Domains;
use crate::order::release_sequence::ReleaseSequence;
use crate::order::thread_clocks::Sync;
use crate::shadow::access_kind::AccessKind;
use crate::shadow::arena::Cell;

/// For an actor whose accesses are not seen. Each orders as an atomic of system scope would, and is no access.
impl Detector {
    pub fn assume_acquire(&mut self, item: Item, access: Access) {
        self.groups.select(item.group);
        let sync =
            self.sync(Atomic { effect: Effect::Load, order: Order::Acquire, scope: Scope::System }, false);
        self.meet_sequence(item.index, access, Effect::Load, Some(sync), false);
    }

    pub fn assume_release(&mut self, item: Item, access: Access) {
        self.groups.select(item.group);
        let sync =
            self.sync(Atomic { effect: Effect::Update, order: Order::Release, scope: Scope::System }, false);
        self.split_at(access.region, access.offset);
        self.publish(item.index, access, sync, false);
        self.groups.current.advance(item.index, &mut self.timeline);
    }
}

/// These act on the selected group.
impl Detector {
    pub(crate) fn check_atomic(
        &mut self,
        item: u32,
        access: Access,
        atomic: Atomic,
        kind: AccessKind,
        unchanged: Unchanged,
    ) {
        let shared = self.shadow.region(access.region).shared;
        let sync = self.sync(atomic, shared);
        let is_blind = kind.is_reduction && !atomic.order.acquires();
        // A cell with a release sequence is never inline.
        if !self.try_inline(item, access, kind) {
            self.meet_sequence(item, access, atomic.effect, (!is_blind).then_some(sync), shared);
            self.check_in_full(item, access, kind, unchanged);
        }
        if kind.class.is_fenced() {
            self.publish(item, access, sync, shared);
        }
        let group = &mut self.groups.current;
        self.log.push(Entry {
            subject: CellKey::new(access.region, self.shadow.region(access.region).owner, access.offset).0,
            tick: group.tick(item),
            site: access.site,
            item: item as u16,
            what: What::Signal { effect: atomic.effect, used: kind.class.observes(), is_blind },
            sync,
        });
        // The log must tell the accesses before a write from those after it.
        if atomic.effect != Effect::Load {
            group.advance(item, &mut self.timeline);
        }
    }

    /// See [`SpaceOrder`] for the spaces that an atomic orders.
    pub(super) fn sync(&self, Atomic { order, scope, .. }: Atomic, shared: bool) -> Sync {
        let domains = |spaces| self.groups.current.domains(spaces);
        let domains = match order {
            Order::Relaxed => Domains::default(),
            Order::SeqCst => domains(Spaces::ALL),
            _ if self.groups.current.space_order != SpaceOrder::Separate => domains(Spaces::ALL),
            _ => domains(if shared { Spaces::SHARED } else { Spaces::GLOBAL }),
        };
        Sync { order, scope, domains }
    }

    /// A read takes what the cell's release sequence holds, unless it is blind and so has no `sync`. A store may
    /// end the sequence.
    fn meet_sequence(&mut self, item: u32, access: Access, effect: Effect, sync: Option<Sync>, shared: bool) {
        self.split_at(access.region, access.offset);
        let group = &mut self.groups.current;
        let retired_before = group.sequences_retired_before(shared, &self.timeline);
        let cell = self.shadow.cell(access.region, access.offset);
        let Some(history) = cell.and_then(|(cell, spills)| spills.get(Cell::load(cell))) else { return };
        // An access that the cell's older values do not hear of could make them unreadable.
        history.values = None;
        let Some(sequence) = history.sequence.as_ref().filter(|sequence| sequence.began >= retired_before)
        else {
            return;
        };
        if effect != Effect::Store {
            let Some(sync) = sync else { return };
            group.receive(item, sync, shared, sequence, &self.timeline, &mut self.joiner);
        } else if sequence.publisher != Some(group.actor(item)) {
            history.sequence = None;
        }
    }

    fn publish(&mut self, item: u32, access: Access, sync: Sync, shared: bool) {
        let group = &mut self.groups.current;
        let Some((cell, spills)) = self.shadow.cell(access.region, access.offset) else { return };
        self.publications += 1;
        let new_sequence =
            || Box::new(ReleaseSequence::new(group.tick(item), self.publications, group.actor(item)));
        let sequence = &mut Cell::update(cell, |cell| spills.open(cell)).sequence;
        sequence.take_if(|old| old.began < group.sequences_retired_before(shared, &self.timeline));
        let sequence = sequence.get_or_insert_with(new_sequence);
        group.publish(item, sync, shared, sequence, &mut self.timeline, &mut self.joiner);
        if !shared || group.has_peers() {
            group.note_publication_in(item, sequence, sync.scope, &mut self.timeline, &mut self.joiner);
        }
    }
}
