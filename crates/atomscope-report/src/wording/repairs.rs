//! The changes that the checker found, in words: what falls short at each site, and what to do there.

use atomscope_atomics::{Order, Scope, Space};
use atomscope_checker::{Change, LockFlaw};
use atomscope_image::Manner;

use super::Vocabulary;
use super::manners::bare_barrier_remedy;
use super::vocabulary::fence_flag;
use crate::observation::SourceSite;
use crate::{Site, add_once};

/// Changes that together order some accesses.
#[derive(Clone, Copy)]
pub(super) struct Repairs<'a> {
    pub words: &'a Vocabulary,
    pub accesses: [&'a SourceSite; 2],
    /// That of the accesses.
    pub space: Space,
    /// See [`atomscope_checker::Race::signals_across_spaces`].
    pub signals_across_spaces: bool,
    pub all: &'a [(SourceSite, Change)],
}

impl Repairs<'_> {
    /// A clause for each change. `at` gives such words as "line 7".
    pub fn shortfalls(&self, at: impl Fn(&SourceSite) -> String) -> Vec<String> {
        self.all.iter().map(|(site, change)| self.shortfall(site, &at(site), *change)).collect()
    }

    /// The same for what to do.
    pub fn remedies(&self, at: impl Fn(&SourceSite) -> String) -> Vec<String> {
        let mut remedies = Vec::new();
        self.all.iter().for_each(|(site, change)| add_once(&mut remedies, self.remedy(site, &at, *change)));
        remedies
    }

    pub fn sites(self) -> impl Iterator<Item = Site> {
        self.all.iter().map(move |(site, change)| site.labelled(self.label(*change)))
    }

    fn label(&self, change: Change) -> String {
        let (words, group) = (self.words, self.words.group);
        match change {
            Change::WidenAtomic { has, needs } | Change::WidenFence { has, needs } => {
                format!("has {} scope, needs {} scope", words.unit(has), words.unit(needs))
            }
            Change::Release { .. } => "sends the signal without releasing".into(),
            Change::Acquire { .. } => "takes the signal without acquiring".into(),
            Change::OrderSpace => format!("does not order {}", words.memory(self.space)),
            Change::FenceSpaces => "orders only one space".into(),
            Change::BarrierBefore => format!("signals without waiting for the rest of the {group}"),
            Change::BarrierAfter => {
                format!("takes the signal, but the rest of the {group} does not wait for it")
            }
            Change::MakeFineGrained => "is in coarse-grained memory".into(),
            Change::AwaitSignal => "its value is never tested".into(),
            Change::SignalsEarly { .. } => "signals too early".into(),
            Change::Lock(LockFlaw::Protocol) => "lets both through".into(),
            Change::Lock(LockFlaw::ReleasedEarly) => "gives the lock up too early".into(),
            Change::Lock(_) => "this lock does not keep the accesses apart".into(),
        }
    }

    fn shortfall(&self, site: &SourceSite, at: &str, change: Change) -> String {
        let (Vocabulary { item, group, .. }, memory) = (self.words, self.words.memory(self.space));
        let narrow = |what, has, needs| {
            let crossed = match needs {
                Scope::System => Scope::Device,
                Scope::Device if has == Scope::Cluster => Scope::Cluster,
                Scope::Device | Scope::Cluster => Scope::Group,
                Scope::Group => Scope::Wave,
                Scope::Thread | Scope::Wave => Scope::Thread,
            };
            let (has, crossed) = (self.words.unit(has), self.words.unit(crossed));
            let has_host = needs == Scope::System && self.accesses.iter().any(|site| site.is_on_host);
            let other = if has_host { "the host".into() } else { format!("another {crossed}") };
            format!("the {what} at {at} has {has} scope, which does not reach {other}")
        };
        match change {
            Change::WidenAtomic { has, needs } => narrow("atomic", has, needs),
            Change::WidenFence { has, needs } => narrow("fence", has, needs),
            Change::Release { .. } if matches!(site.manner, Manner::Cluster(_)) => format!(
                "the arrival at the cluster's barrier at {at} is relaxed, and no fence before it releases the earlier access"
            ),
            Change::Release { .. } if self.signals_across_spaces => format!(
                "the signal was sent at {at}, but that atomic orders only its own space, and no fence before it releases {memory}"
            ),
            Change::Acquire { .. } if self.signals_across_spaces => format!(
                "the signal was read at {at}, but that atomic orders only its own space, and no fence after it acquires {memory}"
            ),
            Change::Release { .. } if !self.words.has_fences => {
                format!("the signal was sent at {at}, but that atomic does not release the earlier access")
            }
            Change::Acquire { .. } if !self.words.has_fences => {
                format!("the signal was read at {at}, but that read does not acquire")
            }
            Change::Release { .. } => format!(
                "the signal was sent at {at}, but neither that atomic nor a fence before it releases the earlier access"
            ),
            Change::Acquire { .. } => {
                format!("the signal was read at {at}, but neither that read nor a fence after it acquires")
            }
            Change::OrderSpace if site.manner == Manner::Bare => format!(
                "the `s_barrier` at {at} only waits, and no fence or `s_waitcnt` around it orders {memory}"
            ),
            Change::OrderSpace => format!("the barrier at {at} does not name {memory}"),
            Change::FenceSpaces if self.signals_across_spaces => format!(
                "the fence at {at} names only one space, but the signal is not in {memory}, where the accesses are"
            ),
            Change::FenceSpaces => {
                let other = if self.space == Space::Shared { "global" } else { "local" };
                format!("the fence at {at} is for {other} memory only, and the accesses are in {memory}")
            }
            Change::BarrierBefore => {
                format!(
                    "one {item} signals for its {group} at {at}, with no barrier after the other {item}s' accesses"
                )
            }
            Change::BarrierAfter => {
                format!(
                    "one {item} takes the signal for its {group} at {at}, with no barrier before the other {item}s' accesses"
                )
            }
            Change::MakeFineGrained => format!(
                "the access at {at} is to coarse-grained memory, where system scope reaches one device, and the host and other devices agree with it only between kernels"
            ),
            Change::AwaitSignal => {
                format!("the signal is read at {at}, but the {item} goes on whether or not it has come")
            }
            Change::SignalsEarly { .. } => {
                format!(
                    "one {item} signals at {at} before it makes its access, and the other goes on from that signal"
                )
            }
            Change::Lock(flaw) => self.lock_shortfall(at, flaw),
        }
    }

    fn lock_shortfall(&self, at: &str, flaw: LockFlaw) -> String {
        let item = self.words.item;
        match flaw {
            LockFlaw::Untested => format!(
                "the lock excludes nobody: a {item} goes on whether or not the atomic at {at} took it"
            ),
            LockFlaw::TwoSteps => format!(
                "the lock does not exclude: it is tested first and set only at {at}, so two {item}s can both find it free"
            ),
            LockFlaw::AdmitsBoth => {
                format!("the lock does not exclude: both {item}s were past the atomic at {at} at once")
            }
            LockFlaw::Protocol => {
                format!(
                    "the atomics that guard this update do not exclude: both {item}s were past the one at {at} at once"
                )
            }
            LockFlaw::ReleasedEarly => format!("the lock is given up at {at}, before the access"),
            LockFlaw::Different => {
                format!("the two {item}s hold different locks, such as the one taken at {at}")
            }
            LockFlaw::TakenByOne => {
                format!("only one of the two {item}s holds the lock that is taken at {at}")
            }
        }
    }

    /// The call that leads to the site from the function which has the accesses, if the site is in a helper.
    fn call_beside_accesses(&self, site: &SourceSite) -> Option<SourceSite> {
        let calls = self.accesses.map(|access| site.where_calls_part(access)).map(|[call, _]| call);
        calls.iter().all(|call| !call.is_on_line_of(site)).then(|| calls[0].clone())
    }

    fn remedy(&self, site: &SourceSite, locate: impl Fn(&SourceSite) -> String, change: Change) -> String {
        let (words, space, at) = (self.words, self.space, &*locate(site));
        // A barrier cannot go into a function that only the signalling work-item calls.
        let add_barrier = |side| {
            let instead = self.call_beside_accesses(site).map(|call| {
                format!(" (or {side} the call at {}, if only some make that call)", locate(&call))
            });
            let at = at.to_owned() + &instead.unwrap_or_default();
            format!(
                "put {} {side} {at}, where every {} of the {} reaches it",
                (words.group_barrier)(space),
                words.item,
                words.group
            )
        };
        match change {
            Change::WidenAtomic { .. } if site.manner == Manner::Mbarrier => {
                format!("give the mbarrier instruction at {at} `.cluster` scope: with none it has `.cta`")
            }
            Change::WidenAtomic { has, needs } => {
                let (unit, spelling) = (words.unit(needs), words.atomic_scope(needs));
                let caution = if has == Scope::Thread { words.thread_scope_caution } else { "" };
                format!("give the atomic at {at} {unit} scope ({spelling}){caution}")
            }
            Change::WidenFence { needs, .. } => {
                format!("replace the fence at {at} with {}", (words.fence)(Order::AcqRel, needs, &[space]))
            }
            Change::Release { needs } if matches!(site.manner, Manner::Cluster(_)) => format!(
                "use an arrival that is not relaxed at {at}, or put {} just before it",
                (words.fence)(Order::Release, needs, &[space])
            ),
            Change::Release { needs } => self.add_fence(site, Order::Release, needs, at),
            Change::Acquire { needs } => self.add_fence(site, Order::Acquire, needs, at),
            Change::OrderSpace if site.manner == Manner::Bare => bare_barrier_remedy(at, space),
            Change::FenceSpaces => format!("make the fence at {at} order both spaces: {}", words.both_spaces),
            Change::OrderSpace => format!("add `{}` to the flags of the barrier at {at}", fence_flag(space)),
            Change::BarrierBefore => add_barrier("before"),
            Change::BarrierAfter => add_barrier("after"),
            Change::MakeFineGrained => {
                format!("allocate the memory that {at} uses as fine-grained ({})", words.fine_allocation)
            }
            Change::AwaitSignal => format!(
                "go on from the atomic at {at} only once its value shows the signal: test it, or repeat the read in a loop"
            ),
            Change::SignalsEarly { needs } => {
                let fence = |order| (words.fence)(order, needs.max(Scope::Group), &[space]);
                format!(
                    "move the signal at {at} to after the access, with a release before it, such as {}, and an acquire after the wait for it, such as {}",
                    fence(Order::Release),
                    fence(Order::Acquire)
                )
            }
            Change::Lock(flaw) => self.lock_remedy(at, flaw),
        }
    }

    fn add_fence(&self, site: &SourceSite, order: Order, needs: Scope, at: &str) -> String {
        let place = match order {
            Order::Release => format!("just before the atomic at {at}"),
            _ => format!("after the read at {at}"),
        };
        if site.is_on_host {
            return format!(
                "put `std::atomic_thread_fence(std::memory_order_{order})` {place}, or use an atomic with that order there"
            );
        }
        let spaces =
            if self.signals_across_spaces { &[Space::Global, Space::Shared][..] } else { &[self.space] };
        let fence = format!("put {} {place}", (self.words.fence)(order, needs, spaces));
        let orders_here =
            self.all.iter().filter(|(other, change)| other.place == site.place && change.adds_order());
        let order = match orders_here.count() {
            _ if !self.words.has_ordered_atomics => return fence,
            // No weaker atomic orders the space that it is not in.
            _ if self.signals_across_spaces => Order::SeqCst,
            2.. => Order::AcqRel,
            // It must keep the half that it has.
            _ if matches!(site.order, Some(own @ (Order::Acquire | Order::Release)) if own != order) => {
                Order::AcqRel
            }
            _ => order,
        };
        let spelling = (self.words.order)(order);
        match (self.words.has_fences, site.order) {
            (true, _) => format!("{fence}, or use an atomic with {spelling} there"),
            (false, Some(_)) => format!("give the atomic at {at} {spelling}"),
            (false, None) => format!("replace the access at {at} with an atomic that has {spelling}"),
        }
    }

    fn lock_remedy(&self, at: &str, flaw: LockFlaw) -> String {
        // Where lanes run in lockstep, the lane that wins a plain spin lock would wait for those that lose.
        let caution = match self.words.has_independent_lanes {
            true => String::new(),
            false => format!(
                " (if lanes of one {} compete, keep the critical section and the unlock inside that loop)",
                self.words.wave
            ),
        };
        match flaw {
            LockFlaw::Untested => {
                format!("repeat the atomic at {at} in a loop until it finds the lock free{caution}")
            }
            LockFlaw::TwoSteps => format!(
                "replace the test and the write at {at} with one exchange or compare-exchange, in a loop until it finds the lock free{caution}"
            ),
            LockFlaw::AdmitsBoth => {
                format!(
                    "go on from the atomic at {at} only if it found the lock free, and let only the holder give the lock up"
                )
            }
            LockFlaw::Protocol => format!(
                "repair the protocol that leads to {at}: draw a ticket or claim a slot with one read-modify-write, give a version to a value that a compare-exchange can see come back, and use {} where each side writes one cell and then reads another",
                (self.words.order)(Order::SeqCst)
            ),
            LockFlaw::ReleasedEarly => {
                format!("move the unlock at {at}, with its fence, to after the access")
            }
            LockFlaw::Different | LockFlaw::TakenByOne => {
                "hold one and the same lock around both accesses".into()
            }
        }
    }
}
