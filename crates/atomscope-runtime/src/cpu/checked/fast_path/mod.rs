//! The fast path: most accesses are checked from their site's cache, with no lookup and no call.
//!
//! A [`SiteCache`] holds bounds, pointers into the bits for written bytes, and a cursor into the detector's
//! shadow. Almost any change to the machine can outdate one, so the rule is blunt, and the types keep it:
//! **whoever borrows the machine outdates every cache.** Only this module can reach the machine without
//! doing so, and it does only what leaves caches valid: accesses through a cache, arrivals, exits, fences,
//! prefetches and the scheduler's choices.
//!
//! `ATOMSCOPE_NO_FAST_PATH=1` makes every lookup miss, and the tests compare the reports.

mod accesses;
mod prefault;
mod prefetch;
mod site_cache;

use atomscope_atomics::Spaces;
use atomscope_checker::{Fence, Item, SiteId};
use atomscope_image::abi::Modes;

pub use accesses::Tier;

use super::group_state::GroupState;
use super::hooks::{order_numbered, scope_numbered};
use super::machine::Machine;
use super::scheduler::Scheduler;
use prefault::Prefault;
use prefetch::Expected;
use site_cache::SiteCache;

struct CachedMachine {
    machine: Machine,
    /// By site.
    caches: Vec<SiteCache>,
    /// A cache is valid only if it was filled in this generation.
    generation: u64,
    /// The batch of cells to prefetch.
    expected: Vec<Expected>,
    prefault: Prefault,
}

/// The way to the machine. It is a pointer and no borrow, because the executor holds it while a kernel runs,
/// and the kernel's hooks come back for the machine.
#[derive(Clone, Copy)]
pub struct MachineHandle(*mut CachedMachine);

impl MachineHandle {
    /// The machine lives as long as the process.
    pub fn leak(machine: Machine) -> Self {
        let (caches, expected, prefault) = Default::default();
        Self(Box::into_raw(Box::new(CachedMachine { machine, caches, generation: 0, expected, prefault })))
    }

    /// Borrows the machine, which outdates every cache. `body` must not run a kernel, nor use a handle.
    #[inline(always)]
    pub fn with<T>(self, body: impl FnOnce(&mut Machine) -> T) -> T {
        self.with_caches(|cached| {
            cached.generation += 1;
            body(&mut cached.machine)
        })
    }

    #[inline(always)]
    fn with_caches<T>(self, body: impl FnOnce(&mut CachedMachine) -> T) -> T {
        // SAFETY: the machine is never freed, a handle cannot leave its thread, and no body uses one again
        // or runs a kernel, so this is the only borrow.
        body(unsafe { &mut *self.0 })
    }

    /// Runs a hook of the fast path.
    #[inline(always)]
    pub fn with_fast_path<T>(
        self,
        group: &mut GroupState,
        item: u32,
        site: SiteId,
        body: impl FnOnce(&mut FastContext) -> T,
    ) -> T {
        self.with_caches(|cached| body(&mut FastContext { cached, group, item, site }))
    }

    /// Before a group's turn: makes room for the caches of new sites, and prepares the shadow that comes next.
    pub fn prepare_turn(self) {
        self.with_caches(|CachedMachine { machine, caches, prefault, .. }| {
            caches.resize(machine.sites.count(), SiteCache::default());
            machine.detector.coming_shadow().into_iter().for_each(|unused| prefault.look_ahead(unused));
        });
    }

    /// Borrows only the scheduler, of which caches hold nothing.
    #[inline(always)]
    pub fn scheduler<T>(self, body: impl FnOnce(&mut Scheduler) -> T) -> T {
        self.with_caches(|cached| body(&mut cached.machine.scheduler))
    }

    /// [`atomscope_checker::Detector::arrive`], which leaves caches valid.
    #[inline(always)]
    pub fn arrive(self, item: Item, spaces: Spaces) {
        self.with_caches(|cached| cached.machine.detector.arrive(item, spaces));
    }

    /// [`atomscope_checker::Detector::exit`], which does too.
    #[inline(always)]
    pub fn exit(self, item: Item) {
        self.with_caches(|cached| cached.machine.detector.exit(item));
    }
}

/// One call of a hook of the fast path.
pub struct FastContext<'a> {
    cached: &'a mut CachedMachine,
    group: &'a mut GroupState,
    item: u32,
    site: SiteId,
}

impl FastContext<'_> {
    /// A fence changes only clocks, of which caches hold nothing.
    pub fn fence(&mut self, modes: Modes) {
        let Some(ids) = self.group.ids else { return };
        let (scope, spaces) = (scope_numbered(modes.scope.into()), Spaces::from_flags(modes.spaces.into()));
        let fence = Fence { site: self.site, order: order_numbered(modes.order), scope, spaces };
        self.cached.machine.detector.fence(Item { group: ids.group, index: self.item }, fence);
    }
}
