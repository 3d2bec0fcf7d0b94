//! What the groups of a cluster have in common: one block of shared memory, and a barrier. They share a thread.
//!
//! The barrier has *phases*. One completes when every work-item has arrived or exited, and each that arrived may
//! then pass one wait. As on the chip, a wave's lanes first meet at each of these steps. Groups tell each other how
//! they stand only between their turns.

use std::cell::Cell;
use std::rc::Rc;

use atomscope_image::ClusterStep;
use atomscope_image::abi::{Item, Wait};

use super::shared_room::SharedRoom;
use super::wave::select;
use super::{Observer, Runner, Turn};
use crate::cpu::kernel::{Dispatch, SLOT_MARGIN};

/// Room for one live cluster of a launch, reused from cluster to cluster.
pub struct Cluster {
    memory: SharedRoom,
    /// Where the first group's shared memory starts in it, and how much further on each next group's does.
    margin: usize,
    slot_bytes: usize,
    /// This and the other sets of groups have a bit for each rank.
    all: u32,
    done: Cell<u32>,
    /// Those with no work-item left to arrive in this phase.
    ready: Cell<u32>,
    /// Those that can do nothing until the phase completes.
    stuck: Cell<u32>,
    has_arrivals: Cell<bool>,
    phase: Cell<u64>,
}

impl Cluster {
    pub fn new(dispatch: &Dispatch) -> Rc<Self> {
        let (groups, slot_bytes) = (dispatch.cluster_groups() as usize, dispatch.slot_bytes());
        let (bytes, margin) =
            if groups > 1 { (groups * slot_bytes, SLOT_MARGIN) } else { (dispatch.shared_bytes, 0) };
        let (done, ready, stuck, has_arrivals, phase) = Default::default();
        let (memory, all) = (SharedRoom::new(dispatch, bytes), (1 << groups) - 1);
        Rc::new(Self { memory, margin, slot_bytes, all, done, ready, stuck, has_arrivals, phase })
    }

    pub fn shared_memory_of(&self, rank: u32) -> *mut u8 {
        self.memory.start().wrapping_add(self.margin + rank as usize * self.slot_bytes)
    }
}

/// A group's place in its cluster.
pub struct Member {
    pub cluster: Rc<Cluster>,
    pub rank: u32,
    /// The phase that its waves' arrivals count in.
    phase: u64,
}

impl Member {
    pub fn new(cluster: &Rc<Cluster>, rank: u32) -> Self {
        Self { cluster: cluster.clone(), rank, phase: 0 }
    }

    /// All of a cluster's groups begin before any of them has a turn.
    pub(super) fn begin(&mut self) {
        let Cluster { done, ready, stuck, has_arrivals, phase, .. } = &*self.cluster;
        [done, ready, stuck].iter().for_each(|groups| groups.set(0));
        has_arrivals.set(false);
        self.phase = phase.get();
    }
}

/// Lanes of one wave that take a step at the barrier together.
pub struct ClusterMeeting<'a> {
    /// From the wave's first lane on.
    pub items: &'a [Item],
    pub lanes: u64,
    /// Those of them that arrive although they have not waited since they last did.
    pub repeated: u64,
    /// All the lanes that are at the barrier. Some may be at its other step.
    pub present: u64,
}

/// The step that a work-item at the barrier is about to take.
pub fn step_of(item: &Item) -> ClusterStep {
    ClusterStep::ALL[item.operand as usize]
}

impl Runner {
    pub fn rank_in_cluster(&self) -> u32 {
        self.member.rank
    }

    pub fn shares_cluster_with(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.member.cluster, &other.member.cluster)
    }

    /// Whether a phase has completed since its last turn.
    pub fn has_cluster_news(&self) -> bool {
        self.member.phase != self.member.cluster.phase.get()
    }

    /// Before a turn.
    #[inline]
    pub(super) fn hear_from_cluster(&mut self, observer: &mut impl Observer) {
        if self.has_cluster_news() {
            self.member.phase = self.member.cluster.phase.get();
            self.waves.iter_mut().for_each(|wave| wave.may_pass |= std::mem::take(&mut wave.arrived));
            if self
                .waiting_items()
                .all(|item| item.wait == Wait::Cluster && step_of(item) == ClusterStep::Wait)
                && self.waves.iter().all(|wave| wave.live & !(wave.at_cluster & wave.may_pass) == 0)
            {
                observer.all_pass_cluster_barrier();
            }
        }
    }

    /// Lets a wave's lanes arrive, or else pass, if all that are live are at the barrier.
    #[inline]
    pub(super) fn release_at_cluster(&mut self, index: usize, observer: &mut impl Observer) -> bool {
        let wave = &mut self.waves[index];
        if wave.at_cluster == 0 || wave.at_cluster != wave.live {
            return false;
        }
        let items = &self.items[index * self.dispatch.wave_width as usize..];
        let arriving = select(wave.live, |lane| step_of(&items[lane]) != ClusterStep::Wait);
        if arriving == 0 && wave.live & !wave.may_pass != 0 {
            return false;
        }
        let lanes = if arriving == 0 { wave.live } else { arriving };
        let repeated = arriving & (wave.arrived | wave.may_pass);
        observer.met_at_cluster(ClusterMeeting { items, lanes, repeated, present: wave.live });
        wave.arrived |= arriving;
        wave.may_pass &= !lanes;
        wave.at_cluster &= !lanes;
        wave.ready |= lanes;
        self.busy = true;
        true
    }

    /// After a turn, which would have ended like this had the group been alone.
    #[inline]
    pub(super) fn tell_cluster(&mut self, turn: Turn, observer: &mut impl Observer) -> Turn {
        let (cluster, own) = (&*self.member.cluster, 1 << self.member.rank);
        if turn == Turn::Done && cluster.all == own {
            return turn;
        }
        let join = |groups: &Cell<u32>, holds: bool| groups.set(groups.get() | if holds { own } else { 0 });
        join(&cluster.done, turn == Turn::Done);
        join(&cluster.ready, self.waves.iter().all(|wave| wave.live & !wave.arrived == 0));
        cluster
            .has_arrivals
            .set(cluster.has_arrivals.get() || self.waves.iter().any(|wave| wave.arrived != 0));
        if cluster.ready.get() == cluster.all && cluster.has_arrivals.take() {
            cluster.phase.set(cluster.phase.get() + 1);
            cluster.ready.set(cluster.done.get());
            cluster.stuck.set(0);
            observer.cluster_phase_completed();
            return if matches!(turn, Turn::Done | Turn::Held) { turn } else { Turn::Busy };
        }
        if turn != Turn::Deadlock || self.waves.iter().all(|wave| wave.at_cluster == 0) {
            return turn;
        }
        join(&cluster.stuck, true);
        match () {
            _ if cluster.stuck.get() | cluster.done.get() == cluster.all => Turn::ClusterDeadlock,
            _ if self.busy => Turn::Busy,
            _ => Turn::Waiting,
        }
    }
}
