//! A group's asynchronous copies: OpenCL's `async_work_group_copy`, `cp.async`, and bulk copies. What `wgmma` reads
//! is treated as one too.
//!
//! A copy moves its bytes at once. The detector is told that an asynchronous actor made those accesses, and is told so
//! again after each barrier until somebody has waited for them. So they race with whatever else touches the bytes in
//! that time.
//!
//! To wait for an access is to wait for its actor's earlier ones too. So copies share an actor only if they are always
//! awaited in the order of their issue.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use atomscope_atomics::Spaces;
use atomscope_checker::{
    Access, AsyncActor, AsyncTicket, Detector, GroupId, Item, Limit, MAX_ACTORS_PER_GROUP, RacedAccess,
    SiteId, Transfer,
};
use atomscope_image::Manner;
use atomscope_image::abi::CopyStep;
use atomscope_image::warpgroup::THREADS;
use atomscope_report::observation::{Fault, Problem};
use atomscope_report::{Gap, session};
use foldhash::HashMap;

use super::group_state::GroupState;
use super::hooks::{Details, HookContext};
use super::machine::Machine;
use super::memory::{Memory, Place};
use super::sites::Sites;
use crate::Address;
use crate::cpu::kernel::unflatten;

/// OpenCL's copies take so many actors in turn. A group is given as many for its mbarriers.
const POOL: u32 = 256;
/// The most warpgroups of a group. Each has an actor for what its `wgmma`s read.
const WARPGROUPS: u32 = 8;

/// Which copies a program has.
#[derive(Clone, Copy)]
pub struct CopyKinds {
    of_group: bool,
    of_item: bool,
    pub has_bulk: bool,
}

impl CopyKinds {
    pub fn of(has: impl Fn(Manner) -> bool) -> Self {
        let has_bulk = [Manner::BulkCopy, Manner::AsyncStore, Manner::MatrixRead].into_iter().any(&has);
        Self { of_group: has(Manner::Async), of_item: has(Manner::OwnCopy), has_bulk }
    }

    pub fn any(self) -> bool {
        self.of_group || self.of_item || self.has_bulk
    }

    /// The first are those of each work-item's `cp.async`. Then come the warpgroups', and the rest are handed out by [`Unit`].
    pub fn actors(self, items: u32) -> u32 {
        let wanted = u32::from(self.of_group) * POOL
            + u32::from(self.of_item) * items
            + u32::from(self.has_bulk) * (WARPGROUPS + 2 * items + POOL);
        wanted.min(MAX_ACTORS_PER_GROUP - items)
    }
}

/// What a bulk copy's accesses are awaited through.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Unit {
    /// A work-item's commit groups.
    Reads(u32),
    Writes(u32),
    Mbarrier(Address),
}

/// Accesses that one work-item has issued together.
pub struct Issued {
    site: SiteId,
    issuer: u32,
    actor: AsyncActor,
    /// That of its latest access.
    ticket: Option<AsyncTicket>,
    accesses: Vec<(Memory, Access, Transfer)>,
    is_awaited: bool,
    /// Its next access has another issuer than its latest.
    is_issued_anew: bool,
}

#[derive(Clone)]
pub struct Running(Rc<RefCell<Issued>>);

impl Running {
    /// Returns what the waiter comes to know.
    pub fn finish(&self) -> Option<AsyncTicket> {
        let mut issued = self.0.borrow_mut();
        (issued.is_awaited, issued.accesses) = (true, Vec::new());
        issued.ticket
    }

    /// What `tell` adds repeats earlier accesses of this copy, and so need not be told again after a barrier.
    pub fn repeat(&self, tell: impl FnOnce()) {
        let count = self.0.borrow().accesses.len();
        tell();
        self.0.borrow_mut().accesses.truncate(count);
    }
}

impl Issued {
    fn tell(
        &mut self,
        detector: &mut Detector,
        group: GroupId,
        access: Access,
        transfer: Transfer,
        unchanged: impl Fn(Range<u64>) -> bool,
    ) {
        let is_issued_anew = std::mem::take(&mut self.is_issued_anew);
        let extends = |ticket| detector.extend_async(group, ticket, access, transfer, &unchanged);
        if is_issued_anew || !self.ticket.is_some_and(extends) {
            let issuer = Item { group, index: self.issuer };
            self.ticket = Some(detector.issue_async(issuer, self.actor, access, transfer, &unchanged));
        }
    }
}

/// A work-item's copies that it has not waited for, oldest first, each with the number of its commit group.
#[derive(Default)]
struct Queue {
    committed: u64,
    copies: VecDeque<(u64, Running)>,
}

impl Queue {
    fn push(&mut self, copy: &Running) {
        self.copies.push_back((self.committed, copy.clone()));
    }

    fn take_older(&mut self, groups_left: u64) -> impl Iterator<Item = Running> {
        let count =
            self.copies.partition_point(|(group, _)| group.saturating_add(groups_left) < self.committed);
        self.copies.drain(..count).map(|(_, copy)| copy)
    }
}

#[derive(Default)]
struct ItemCopies {
    /// Where its copy's reads go, and its writes.
    current: [Option<Running>; 2],
    /// Its shares of OpenCL's copies, each with its event.
    shares: Vec<(u64, Running)>,
    begun: u32,
    own: Queue,
    bulk_reads: Queue,
    bulk_writes: Queue,
    products: Queue,
}

#[derive(Default)]
pub struct Copies {
    /// By work-item, as far as any has begun a copy.
    items: Vec<ItemCopies>,
    /// In the order of their issue. Some may have been awaited since the last barrier.
    running: Vec<Running>,
    actors: HashMap<Unit, AsyncActor>,
    /// By the number of an OpenCL copy, the digest of the arguments of the first work-item to begin it.
    digests: Vec<u64>,
}

impl Copies {
    fn of(&mut self, item: u32) -> &mut ItemCopies {
        self.items.resize_with(self.items.len().max(item as usize + 1), Default::default);
        &mut self.items[item as usize]
    }

    fn begin(&mut self, site: SiteId, issuer: u32, actor: AsyncActor) -> Running {
        if self.running.len() == self.running.capacity() {
            self.running.retain(|copy| !copy.0.borrow().is_awaited);
            self.running.reserve(self.running.len());
        }
        let issued = Issued {
            site,
            issuer,
            actor,
            ticket: None,
            accesses: Vec::new(),
            is_awaited: false,
            is_issued_anew: false,
        };
        let copy = Running(Rc::new(issued.into()));
        self.running.push(copy.clone());
        self.of(issuer).current = [Some(copy.clone()), Some(copy.clone())];
        copy
    }
}

impl HookContext<'_> {
    pub fn copy_step(&mut self, step: CopyStep, operand: u64, digest: u64) -> u64 {
        let Some(ids) = self.group.ids.filter(|_| self.group.launch.program.copies.any()) else {
            return operand;
        };
        let (copies, waiter) = (self.group.copies.get_mut(), Item { group: ids.group, index: self.item });
        let detector = &mut self.machine.detector;
        let mut wait = |queue: &mut Queue| {
            let latest =
                queue.take_older(operand).filter_map(|copy| copy.finish()).fold(None, |_, it| Some(it));
            latest.into_iter().for_each(|ticket| detector.await_async(waiter, ticket));
        };
        let own = copies.of(self.item);
        match step {
            CopyStep::Begin => return self.begin_share(operand, digest),
            CopyStep::AwaitEvent => {
                for (_, share) in own.shares.extract_if(.., |(event, _)| *event == operand) {
                    share.finish();
                    detector.await_actor(waiter, share.0.borrow().actor);
                }
            }
            CopyStep::BeginOwn => {
                let copy = copies.begin(self.site, self.item, AsyncActor(self.item));
                copies.of(self.item).own.push(&copy);
            }
            CopyStep::Commit => own.own.committed += 1,
            CopyStep::AwaitOlder => wait(&mut own.own),
            CopyStep::CommitBulk => {
                [&mut own.bulk_reads, &mut own.bulk_writes].into_iter().for_each(|queue| queue.committed += 1)
            }
            CopyStep::AwaitOlderBulk => {
                [&mut own.bulk_reads, &mut own.bulk_writes].into_iter().for_each(wait)
            }
            CopyStep::AwaitOlderBulkReads => wait(&mut own.bulk_reads),
            CopyStep::CommitProducts => own.products.committed += 1,
            CopyStep::AwaitOlderProducts => wait(&mut own.products),
        }
        operand
    }

    fn begin_share(&mut self, event: u64, digest: u64) -> u64 {
        let copies = self.group.copies.get_mut();
        let number = copies.of(self.item).begun;
        let share = copies.begin(self.site, self.item, AsyncActor(number % POOL));
        let (own, event) = (copies.of(self.item), if event == 0 { u64::from(number) + 1 } else { event });
        own.begun += 1;
        own.shares.push((event, share));
        if number as usize == copies.digests.len() {
            copies.digests.push(digest);
        } else if copies.digests[number as usize] != digest {
            self.report(Problem::CopyArgumentsDiffer, |_| Details::default());
        }
        event
    }

    /// The accesses that follow are those of a bulk copy that is awaited through the unit.
    pub fn begin_bulk(&mut self, unit: Unit) -> Running {
        let (kinds, items) = (self.group.launch.program.copies, self.group.launch.dispatch.group_items);
        let copies = self.group.copies.get_mut();
        let (next, last) = (
            u32::from(kinds.of_item) * items + WARPGROUPS + copies.actors.len() as u32,
            kinds.actors(items) - 1,
        );
        let actor = *copies.actors.entry(unit).or_insert_with(|| {
            if next > last {
                session::incomplete(Gap::Detector(Limit::Capacity));
            }
            AsyncActor(next.min(last))
        });
        copies.begin(self.site, self.item, actor)
    }

    /// The same for one in the work-item's next commit group, whose reads can be awaited before its writes.
    pub fn begin_bulk_in_group(&mut self) {
        let [reads, writes] = [Unit::Reads, Unit::Writes].map(|unit| self.begin_bulk(unit(self.item)));
        let own = self.group.copies.get_mut().of(self.item);
        own.bulk_reads.push(&reads);
        own.bulk_writes.push(&writes);
        own.current = [Some(reads), Some(writes)];
    }

    /// The reads of a `wgmma`, for the first work-item of its warpgroup. Any of them can wait for all the reads.
    pub fn begin_product(&mut self) -> Running {
        let (kinds, items) = (self.group.launch.program.copies, self.group.launch.dispatch.group_items);
        let actor = AsyncActor(u32::from(kinds.of_item) * items + self.item / THREADS as u32);
        let copies = self.group.copies.get_mut();
        let reads = copies.begin(self.site, self.item, actor);
        if self.group.ids.is_some() {
            (self.item..items).take(THREADS).for_each(|item| copies.of(item).products.push(&reads));
        } else {
            reads.finish();
        }
        reads
    }

    /// The accesses that follow are the work-item's share of those reads, and know only what it does.
    pub fn join_product(&mut self, reads: &Running) {
        let mut issued = reads.0.borrow_mut();
        issued.issuer = self.item;
        issued.is_issued_anew = true;
        self.group.copies.get_mut().of(self.item).current = [Some(reads.clone()), None];
    }

    /// The work-item's `cp.async` copies that it has not waited for itself.
    pub fn own_copies(&mut self) -> Vec<Running> {
        let queue = &mut self.group.copies.get_mut().of(self.item).own.copies;
        // A pipeline that waits only on mbarriers never empties the queue. The latest stays, and stands for the rest.
        while queue.get(1).is_some_and(|(group, next)| *group == queue[0].0 && next.0.borrow().is_awaited) {
            queue.pop_front();
        }
        queue.iter().map(|(_, copy)| copy.clone()).collect()
    }

    /// For an access of the copy that the work-item has begun last.
    pub fn note_copied(&mut self, place: Place, transfer: Transfer, unchanged: impl Fn(Range<u64>) -> bool) {
        let Some((item, access)) = self.for_detector(place) else { return };
        let own = self.group.copies.get_mut().of(self.item);
        let Some(Running(copy)) = &own.current[usize::from(transfer != Transfer::Read)] else { return };
        self.machine.sites[self.site].last_issuer = self.item;
        let mut copy = copy.borrow_mut();
        copy.tell(&mut self.machine.detector, item.group, access, transfer, unchanged);
        copy.accesses.push((place.memory, access, transfer));
    }
}

/// The position of the work-item that issued an access, where one did so alone.
pub fn issuer(sites: &Sites, access: &RacedAccess) -> Option<[u32; 3]> {
    let (actor, site) = (access.async_actor?, sites.get(access.site)?);
    let size = access.command.launch?.group_size;
    let item = match site.manner {
        Manner::OwnCopy => actor.0,
        Manner::BulkCopy | Manner::AsyncStore => site.last_issuer,
        // A warpgroup's first work-item stands for it.
        Manner::MatrixRead => actor.0 % size.iter().product::<u32>() * THREADS as u32,
        _ => return None,
    };
    Some(unflatten(item.into(), size))
}

/// The group has passed a barrier, which has ordered all the accesses so far in these spaces.
pub fn outlast_barrier(machine: &mut Machine, state: &GroupState, group: GroupId, spaces: Spaces) {
    let running = &mut state.copies.borrow_mut().running;
    running.retain(|copy| !copy.0.borrow().is_awaited);
    for Running(copy) in running {
        let mut copy = copy.borrow_mut();
        for index in 0..copy.accesses.len() {
            let (memory, access, transfer) = copy.accesses[index];
            let was_ordered = match memory {
                Memory::Global(allocation) => {
                    spaces.contains(Spaces::GLOBAL) && machine.memory.allocations[allocation].freed.is_none()
                }
                _ => spaces.contains(Spaces::SHARED),
            };
            if was_ordered {
                copy.tell(&mut machine.detector, group, access, transfer, |_| true);
            }
        }
    }
}

/// Reports the first copy that is still running, where that is forbidden. A chip may give the group's shared memory to
/// another while a bulk copy is using it.
pub fn end_group(machine: &mut Machine, state: &GroupState) {
    let (Copies { running, .. }, dispatch) = (state.copies.take(), &state.launch.dispatch);
    let forbidden = |Running(copy): &Running| {
        let copy = copy.borrow();
        let (_, access, _) = copy.accesses.iter().find(|(memory, ..)| *memory == Memory::Shared)?;
        let manner = machine.sites[access.site].manner;
        (manner == Manner::BulkCopy || !dispatch.language().rules().may_exit_during_copy).then_some((
            copy.issuer,
            copy.site,
            manner,
        ))
    };
    let Some((item, site, manner)) =
        running.iter().find_map(forbidden).filter(|_| state.launch.is_checked && !dispatch.has_failed())
    else {
        return;
    };
    let problem = Problem::ExitedDuringCopy(manner);
    if !machine.recorder.count_repeat((site, problem.verdict())) {
        let fault =
            Fault::At { site: state.describe(&machine.sites, site, item), problem, related: Vec::new() };
        machine.recorder.record(site, state.launch.observation(fault, None));
    }
}
