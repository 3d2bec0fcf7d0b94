//! Atomics in a run whose loads may read stale values.

use atomscope_atomics::Op;
use atomscope_checker::{self as checker, Access, WeakAtomic};

use super::HookContext;
use crate::Address;
use crate::cpu::checked::machine::Machine;
use crate::cpu::kernel::unflatten;

/// An atomic that has been performed on its cell's latest value.
pub struct Performed {
    pub atomic: checker::Atomic,
    pub op: Op,
    pub operand: u128,
    pub expected: u128,
    pub old: u128,
    pub new: u128,
}

impl HookContext<'_> {
    /// Tells the detector of the atomic. Returns the value that it read instead, if that is an older one.
    pub(super) fn check_weakly(
        &mut self,
        (item, access): (checker::Item, Access),
        address: Address,
        Performed { atomic, op, operand, expected, old, new }: Performed,
    ) -> Option<u128> {
        // Such an update can be thought of as having come before the writes that it misses.
        let changes_nothing = match op {
            Op::Add | Op::Sub | Op::Or | Op::Xor => operand == 0,
            Op::Cas => operand == expected,
            _ => false,
        };
        let is_used = self.machine.sites[self.site].atomic.is_some_and(|facts| facts.result_is_used);
        let is_load = op == Op::Load || changes_nothing && is_used;
        let can_be_acquired = op != Op::Load && self.group.launch.weak.has_orders;

        let Machine { detector, scheduler, .. } = &mut *self.machine;
        let starts_keeping = new != old && scheduler.keeps_older_values(address);
        let (site, is_first) = (self.site.0, self.group.pace.note_atomic(self.item));
        let weak = WeakAtomic { atomic, old, new, is_load, can_be_acquired, starts_keeping };
        let stale =
            detector.weak_atomic(item, access, weak, |oldest| scheduler.age_of_read(site, oldest, is_first));
        // A loop that has read a stale value will get further, so it must not pass for a hang.
        scheduler.changes.other(stale.is_some());

        if stale.is_some() || self.group.has_read_stale && op.reads() && is_used {
            // A race since the last stale read must be recorded while that read still counts.
            self.machine.record_new_races();
            let read = stale.map(|stale| self.machine.describe_stale_read(stale.id));
            let (launch, position) = (&self.group.launch, self.group.position);
            let group = (launch.dispatch.name().into(), launch.device, position);
            let local = unflatten(self.item.into(), launch.dispatch.launch.group_size);
            self.group.has_read_stale =
                self.machine.recorder.stale.note(group, local, (self.site, address), read);
        }
        stale.map(|stale| stale.bits)
    }
}
