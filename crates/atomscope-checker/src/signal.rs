//! Atomics, and volatile accesses that play their part.

use atomscope_atomics::{Order, Spaces};

use crate::access::Unchanged;
use crate::arena::Cell;
use crate::checker::Checker;
use crate::event::{Access, Atomic, Effect};
use crate::knowledge::{Channel, Planes, Sync};
use crate::log::{Entry, What, cell_key};
use crate::record::Formed;

/// These act on the selected group.
impl Checker {
    pub(crate) fn signal(
        &mut self,
        lane: u32,
        access: Access,
        atomic: Atomic,
        formed: Formed,
        unchanged: Unchanged,
    ) {
        let shared = self.shadow.region(access.region).shared;
        let sync = self.sync(atomic, shared);
        // A cell with a release sequence is never inline.
        if !self.record_inline(lane, access, formed) {
            self.meet_sequence(lane, access, atomic.effect, sync, shared);
            self.record(lane, access, formed, unchanged);
        }
        if formed.class.is_fenced() {
            self.publish(lane, access, sync, shared);
        }
        let group = &mut self.groups.current;
        self.log.push(Entry {
            subject: cell_key(access.region.0, shared.then_some(group.index), access.offset),
            tick: group.tick(lane),
            site: access.site,
            lane: lane as u16,
            what: What::Signal { effect: atomic.effect, used: formed.class.observes() },
            sync,
        });
        // The log must tell the accesses before a write from those after it.
        if atomic.effect != Effect::Load {
            group.advance(lane, &mut self.timeline);
        }
    }

    /// In OpenCL an atomic orders its own space, and both only if it is sequentially consistent.
    fn sync(&self, Atomic { order, scope, .. }: Atomic, shared: bool) -> Sync {
        let planes = |spaces| self.groups.current.planes(spaces);
        let planes = match order {
            Order::Relaxed => Planes::default(),
            Order::SeqCst => planes(Spaces::ALL),
            _ => planes(if shared { Spaces::SHARED } else { Spaces::GLOBAL }),
        };
        Sync { order, scope, planes }
    }

    /// A read takes what the cell's release sequence holds; a store may end the sequence.
    fn meet_sequence(&mut self, lane: u32, access: Access, effect: Effect, sync: Sync, shared: bool) {
        let group = &mut self.groups.current;
        let stale = group.stale_sequences(shared, &self.timeline);
        self.shadow.split_at(access.region, access.offset);
        let cell = self.shadow.cell(access.region, access.offset);
        let Some(history) = cell.and_then(|(cell, spills)| spills.get(Cell::load(cell))) else { return };
        let Some(channel) = history.channel.as_ref().filter(|channel| channel.tick >= stale) else { return };
        if effect != Effect::Store {
            group.receive(lane, sync, channel, &self.timeline, &mut self.joiner);
        } else if channel.publisher != Some(group.actor(lane)) {
            history.channel = None;
        }
    }

    fn publish(&mut self, lane: u32, access: Access, sync: Sync, shared: bool) {
        let group = &mut self.groups.current;
        let Some((cell, spills)) = self.shadow.cell(access.region, access.offset) else { return };
        let new_channel = || Box::new(Channel::new(group.tick(lane), group.actor(lane)));
        let channel = Cell::update(cell, |cell| spills.open(cell)).channel.get_or_insert_with(new_channel);
        group.publish(lane, sync, channel, &mut self.timeline, &mut self.joiner);
        if !shared {
            group.note_publication(&mut self.timeline);
        }
    }
}
