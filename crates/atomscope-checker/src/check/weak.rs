//! Atomics on cells whose loads may read older values than the latest. [`crate::shadow::values`] has the rules.

use atomscope_atomics::Order;

use super::full::accessor;
use crate::detector::Detector;
use crate::diagnosis::Spot;
use crate::diagnosis::log::{CellKey, Entry, What};
use crate::diagnosis::stale::{StaleRead, StaleReadId};
use crate::event::{Access, Atomic, CommandId, Effect, Item};
use crate::shadow::Region;
use crate::shadow::access_kind::{AccessKind, Operation};
use crate::shadow::accessor::Accessor;
use crate::shadow::arena::Cell;
use crate::shadow::history::History;
use crate::shadow::record::Record;
use crate::shadow::values::Values;

/// Whether a write has acquired is read from the log, but only so far back.
const MOST_ENTRIES_SINCE_WRITE: u64 = 1 << 12;

/// An atomic that has been performed on the cell's latest value.
#[derive(Clone, Copy, Debug)]
pub struct WeakAtomic {
    pub atomic: Atomic,
    /// The cell's bits before and after. The detector only keeps and compares them.
    pub old: u128,
    pub new: u128,
    /// It changes no value whatever, and so could have read an older one instead.
    pub is_load: bool,
    /// It is an update all the same, and the updates that it misses would follow it and might acquire from it.
    pub can_be_acquired: bool,
    /// If the cell keeps no older values yet, it should from this write on.
    pub starts_keeping: bool,
}

/// What a load read instead of the latest value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stale {
    pub bits: u128,
    pub id: StaleReadId,
}

impl Detector {
    /// The command, which has no group yet, runs beside loads that may be stale.
    pub fn expect_stale_reads(&mut self, id: CommandId) {
        if let Some(index) = self.timeline.index_of(id) {
            self.timeline.command_mut(index).has_stale_reads = true;
        }
    }

    /// Stands in for [`Self::atomic`] in such a command. If a load may read older values, `choose_age` is given
    /// how many, and says how many writes back to go: 0 for the latest.
    pub fn weak_atomic(
        &mut self,
        item: Item,
        access: Access,
        weak: WeakAtomic,
        choose_age: impl FnOnce(usize) -> usize,
    ) -> Option<Stale> {
        let atomic = weak.atomic;
        let fenced = self.groups.select(item.group).is_fenced(item.index) || atomic.order.releases();
        let kept = self.history(access).and_then(|history| history.values.take());
        let kept = kept.filter(|values| values.end_with(weak.old, access.bytes));
        let starts = weak.starts_keeping && weak.new != weak.old;
        let Some(mut values) = kept.or_else(|| starts.then(|| Box::new(Values::new(weak.old, access.bytes))))
        else {
            self.atomic(item, access, atomic);
            return None;
        };

        let operation = |effect| Operation::Atomic { effect, scope: atomic.scope, fenced };
        let kind = self.kinds.get(access.site, operation(atomic.effect));
        let is_seq_cst = atomic.order == Order::SeqCst;
        let place = is_seq_cst.then(|| self.timeline.total_order.access());
        let me = self.accessor(item, access, kind);
        let oldest = if weak.is_load { values.oldest_readable(&me, is_seq_cst) } else { 0 };
        let (mut age, record) = (if oldest > 0 { choose_age(oldest) } else { 0 }, me.new);
        if weak.can_be_acquired && fenced {
            age = (1..=age).take_while(|&age| self.never_acquires(values.write_after(age), &me)).count();
        }

        let mut stale = None;
        if age > 0 {
            let kind = self.kinds.get(access.site, operation(Effect::Load));
            stale = Some(self.read_older(item, access, atomic, kind, &values, age));
            values.note_read(age, &self.accessor(item, access, kind), place);
        } else if weak.new == weak.old {
            // The read is recorded as the work-item stood before it: what it acquires comes afterwards.
            values.note_read(0, &me, place);
            self.atomic(item, access, atomic);
        } else {
            values.note_write(
                weak.new,
                self.history(access).and_then(|history| history.sequence.clone()),
                record,
                place,
            );
            self.atomic(item, access, atomic);
        }
        let is_of_use = !values.are_settled_for(&self.accessor(item, access, kind));
        if let Some((cell, spills)) = self.shadow.cell(access.region, access.offset).filter(|_| is_of_use) {
            Cell::update(cell, |cell| spills.open(cell)).values = Some(values);
        }
        stale
    }

    /// Whether it is certain that a write takes no order from what the accessor's work-item has released.
    fn never_acquires(&self, write: Record, accessor: &Accessor) -> bool {
        let (writer, distance) = (accessor.actor(write), accessor.distance(write));
        if self.timeline.group(writer.group).live {
            return false;
        }
        let recent = self.log.since(self.log.end().saturating_sub(MOST_ENTRIES_SINCE_WRITE));
        let mut since_write = recent
            .filter(|entry| {
                self.timeline.group_at(entry.tick) == writer.group && !matches!(entry.what, What::Missed)
            })
            .skip_while(|entry| (entry.tick, entry.item.into()) != (write.tick(), writer.item))
            .peekable();
        since_write.peek().is_some()
            && since_write.all(|entry| !entry.sync.order.acquires() || entry.sync.scope < distance)
    }

    /// What a [`Stale`] read was.
    pub fn stale_read(&self, id: StaleReadId) -> &StaleRead {
        self.stale_reads.get(id)
    }

    /// A stale read takes its order from the releases that its value carried.
    fn read_older(
        &mut self,
        item: Item,
        access: Access,
        atomic: Atomic,
        kind: AccessKind,
        values: &Values,
        age: usize,
    ) -> Stale {
        let Region { shared, tag, owner, .. } = *self.shadow.region(access.region);
        let group = &self.groups.current;
        let me = accessor(&self.timeline, &self.kinds, group, shared, item.index, kind);
        let spot = Spot { region: access.region, tag, owner, offset: access.offset, start: access.offset };
        let missed = values.write_after(age);
        let id = self.stale_reads.explain(&me, &self.log, missed, spot);

        let (value, sync) = (values.aged(age), self.sync(atomic, shared));
        let retired_before = group.sequences_retired_before(shared, &self.timeline);
        if let Some(sequence) = value.sequence.as_ref().filter(|sequence| sequence.began >= retired_before) {
            self.groups.current.receive(item.index, sync, shared, sequence, &self.timeline, &mut self.joiner);
        }
        self.check_in_full(item.index, access, kind, &|_| false);

        // The search for a later race's repair must know which value this load took.
        let group = &self.groups.current;
        let load = Entry {
            subject: CellKey::new(access.region, owner, access.offset).0,
            tick: group.tick(item.index),
            site: access.site,
            item: item.index as u16,
            what: What::Signal { effect: Effect::Load, used: kind.class.observes(), is_blind: false },
            sync,
        };
        self.log.push(Entry { tick: missed.tick(), item: missed.item() as u16, what: What::Missed, ..load });
        self.log.push(load);
        Stale { bits: value.bits, id }
    }

    fn accessor(&self, item: Item, access: Access, kind: AccessKind) -> Accessor<'_> {
        let shared = self.shadow.region(access.region).shared;
        accessor(&self.timeline, &self.kinds, &self.groups.current, shared, item.index, kind)
    }

    /// That of the cell that begins where the access does, if it is out of line.
    fn history(&mut self, access: Access) -> Option<&mut History> {
        self.split_at(access.region, access.offset);
        let (cell, spills) = self.shadow.cell(access.region, access.offset)?;
        spills.get(Cell::load(cell))
    }
}
