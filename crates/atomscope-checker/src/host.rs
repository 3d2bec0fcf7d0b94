//! The host's threads: what they submit, wait for, learn from each other, and access.
//!
//! A thread's accesses between two of its submissions, waits or exchanges with other threads are a *stretch*. To
//! the rest of the detector a stretch is a command like a copy, with one group of one actor. So a command that
//! follows it knows it whole, and stays on the fast path.
//!
//! Call these methods in the order in which each thread acted, however late its commands run.

use std::collections::HashMap;

use crate::detector::Detector;
use crate::event::{Command, CommandId, GroupId, GroupShape, HostThread, Item};
use crate::order::group::Carried;
use crate::order::timeline::{CommandIndex, HostClock};
use crate::race::Limit;

#[derive(Default)]
pub struct Host {
    threads: HashMap<HostThread, Thread>,
    /// How often everything has been retired.
    era: u64,
}

#[derive(Default)]
struct Thread {
    clock: HostClock,
    /// The one that it is in.
    stretch: Option<(CommandIndex, GroupId)>,
    carried: Carried,
}

/// All that one thread was ordered after at some time, for another to [learn](Detector::learn).
pub struct Knowledge {
    clock: HostClock,
    era: u64,
}

impl Host {
    fn thread(&mut self, id: HostThread) -> &mut Thread {
        self.threads.entry(id).or_default()
    }
}

impl Detector {
    /// [`Self::submit_by`], where the host has one thread.
    pub fn submit(&mut self, after: &[CommandId]) -> CommandId {
        self.submit_by(HostThread::default(), after)
    }

    /// [`Self::waited_by`], where the host has one thread.
    pub fn host_waited(&mut self, id: CommandId) {
        self.waited_by(HostThread::default(), id);
        self.retire_if_known_to(&[HostThread::default()]);
    }

    /// The thread enqueues a command. It follows `after` (its stream's previous command, the events it waits for,
    /// the default stream's rules) and all that the thread has done, waited for and learnt.
    pub fn submit_by(&mut self, thread: HostThread, after: &[CommandId]) -> CommandId {
        self.end_stretch(thread);
        self.timeline.submit(thread, &self.host.thread(thread).clock, after)
    }

    /// The thread has seen that an ended command is complete (a synchronise, a blocking copy, a query). Or it is
    /// the callback of a command that has begun, and so follows what that follows.
    pub fn waited_by(&mut self, thread: HostThread, id: CommandId) {
        self.end_stretch(thread);
        if let Some(index) = self.timeline.index_of(id) {
            self.timeline.pass_to_host(index, &mut self.host.thread(thread).clock, &mut self.joiner);
        }
    }

    /// Ends a command whose callback was this thread.
    pub fn end_callback(&mut self, thread: HostThread, id: CommandId) {
        self.end_stretch(thread);
        if let Some(index) = self.timeline.index_of(id) {
            self.timeline.pass_from_host(index, &self.host.thread(thread).clock, &mut self.joiner);
            self.end_command_at(index);
        }
        self.end_thread(thread);
    }

    pub fn knowledge_of(&mut self, thread: HostThread) -> Knowledge {
        self.end_stretch(thread);
        Knowledge { clock: self.host.thread(thread).clock.clone(), era: self.host.era }
    }

    pub fn learn(&mut self, thread: HostThread, knowledge: &Knowledge) {
        if knowledge.era == self.host.era {
            self.end_stretch(thread);
            self.host.thread(thread).clock.join(&knowledge.clock, &mut self.joiner);
        }
    }

    /// Its number may be used again.
    pub fn end_thread(&mut self, thread: HostThread) {
        self.end_stretch(thread);
        self.host.threads.remove(&thread);
    }

    /// The actor for the thread's next access or fence. It serves until another method here is called. `tag` gives
    /// what [`Command::tag`] is.
    pub fn host_actor(&mut self, id: HostThread, tag: impl FnOnce() -> u64) -> Item {
        let thread = self.host.thread(id);
        if let Some((_, group)) = thread.stretch {
            return Item { group, index: 0 };
        }
        let (index, carried) =
            (self.timeline.add_command(id, &thread.clock, &[]), std::mem::take(&mut thread.carried));
        let command = Command { tag: tag(), device: Command::HOST, ..Command::default() };
        self.timeline.begin_command(index, command, &mut self.joiner);
        let group = self.begin_group_at(index, GroupShape::ONE_ACTOR);
        self.groups.select(group).take_over(carried);
        self.host.thread(id).stretch = Some((index, group));
        Item { group, index: 0 }
    }

    fn end_stretch(&mut self, id: HostThread) {
        let Some((index, group)) = self.host.thread(id).stretch.take() else { return };
        let carried = self.groups.select(group).carry_over();
        self.end_group(group);
        self.end_command_at(index);
        let thread = self.host.thread(id);
        thread.carried = carried;
        self.timeline.pass_to_host(index, &mut thread.clock, &mut self.joiner);
    }

    /// Whether [`Self::merge_commands`] is due, and every command has ended so that it can be done.
    pub fn can_merge_commands(&mut self) -> bool {
        if self.timeline.is_long() {
            Vec::from_iter(self.host.threads.keys().copied()).into_iter().for_each(|id| self.end_stretch(id));
        }
        self.timeline.is_long() && self.timeline.have_all_ended()
    }

    /// Frees most of what is kept of each command. Of those so far, only the `named` may be followed or waited for
    /// from now on, and only this `knowledge` be learnt.
    pub fn merge_commands<'a>(
        &mut self,
        named: &[CommandId],
        knowledge: impl Iterator<Item = &'a Knowledge>,
    ) {
        let current = knowledge.filter(|each| each.era == self.host.era);
        let mut clocks: Vec<&HostClock> = self.host.threads.values().map(|thread| &thread.clock).collect();
        current.for_each(|each| clocks.push(&each.clock));
        self.timeline.merge(named, &clocks);
    }

    /// Whether no access so far can race with any to come.
    pub fn is_all_retired(&self) -> bool {
        self.timeline.is_empty()
    }

    /// Forgets every access, if these threads, which are all that can still act, each know them all.
    pub fn retire_if_known_to(&mut self, threads: &[HostThread]) {
        if !threads.iter().all(|&id| self.timeline.is_known_to_host(&mut self.host.thread(id).clock)) {
            return;
        }
        self.diagnoses.limits.extend(self.timeline.exhausted.then_some(Limit::Capacity));
        self.log.clear();
        self.shadow.drop_footprints();
        self.data_caches = Default::default();
        if self.timeline.retire_all() {
            self.shadow.clear();
        }
        self.host.era += 1;
        for thread in self.host.threads.values_mut() {
            (thread.clock, thread.carried) = Default::default();
        }
    }
}
