//! Accesses that a work-item issues, and that complete at some later time.
//!
//! An asynchronous actor, such as a copy engine, is one more item of its group. It knows what its issuer
//! knew at the issue, and nobody knows its access until a work-item has waited for it. So a release
//! covers only the copies that were awaited.
//!
//! Within their own group, a pipe's accesses count as ordered here, and [`crate::pipes`] checks them. Any other
//! actor's are checked here too. A barrier orders all that is recorded before it, so the caller must issue
//! such an access again after each barrier, for as long as nobody has waited for it.

use std::ops::Range;

use atomscope_atomics::Spaces;

use super::full::Unchanged;
use crate::detector::Detector;
use crate::event::{Access, GroupId, Item, Transfer};
use crate::order::tick::Tick;
use crate::shadow::access_kind::Operation;

/// One of a group's [`GroupShape::async_actors`](crate::GroupShape::async_actors), counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AsyncActor(pub u32);

/// An access that has been issued, by which it can be awaited.
#[derive(Clone, Copy, Debug)]
pub struct AsyncTicket {
    pub(crate) item: u32,
    pub(crate) tick: Tick,
}

impl Detector {
    /// Call it before storing: `unchanged` is as for [`Self::write`].
    pub fn issue_async(
        &mut self,
        issuer: Item,
        actor: AsyncActor,
        access: Access,
        transfer: Transfer,
        unchanged: impl Fn(Range<u64>) -> bool,
    ) -> AsyncTicket {
        let group = self.groups.select(issuer.group);
        let item = group.first_async_actor + actor.0;
        let tick = if item >= group.first_pipe {
            group.issue(issuer.index, item, &mut self.timeline)
        } else {
            group.issue_in_order(issuer.index, item, &mut self.timeline, &mut self.joiner)
        };
        self.check_copy(item, access, transfer, &unchanged);
        AsyncTicket { item, tick }
    }

    /// A further access of the copy that has this ticket. Returns false, and does nothing, if its actor has moved on.
    pub fn extend_async(
        &mut self,
        group: GroupId,
        ticket: AsyncTicket,
        access: Access,
        transfer: Transfer,
        unchanged: impl Fn(Range<u64>) -> bool,
    ) -> bool {
        let is_current = self.groups.select(group).tick(ticket.item) == ticket.tick;
        if is_current {
            self.check_copy(ticket.item, access, transfer, &unchanged);
        }
        is_current
    }

    fn check_copy(&mut self, item: u32, access: Access, transfer: Transfer, unchanged: Unchanged) {
        let kind = self.kinds.get(access.site, Operation::Copy(transfer));
        self.note_sum_in_copy(item, access, kind, transfer);
        self.check_in_full(item, access, kind, unchanged);
    }

    /// See [`crate::Site::is_in_async_proxy`].
    pub fn proxy_fence(&mut self, item: Item, spaces: Spaces) {
        self.groups.select(item.group).proxy_fence(item.index, spaces, &mut self.timeline, &mut self.joiner);
    }

    /// The work-item has waited for all of the actor's accesses so far.
    pub fn await_actor(&mut self, waiter: Item, actor: AsyncActor) {
        let group = self.groups.select(waiter.group);
        let item = group.first_async_actor + actor.0;
        group.await_actor(waiter.index, item, group.tick(item), &mut self.timeline);
        // What the actor does next, and what it does after the next barrier, is not covered.
        group.advance(item, &mut self.timeline);
    }

    /// The work-item has waited for this access, and so for the earlier ones of the same actor.
    pub fn await_async(&mut self, waiter: Item, AsyncTicket { item, tick }: AsyncTicket) {
        self.groups.select(waiter.group).await_actor(waiter.index, item, tick, &mut self.timeline);
    }
}
