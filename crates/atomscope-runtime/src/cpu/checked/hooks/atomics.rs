//! A work-item's atomics and fences, checked in full.

use atomscope_atomics::lowering::TrapKind;
use atomscope_atomics::{Arithmetic, Op, Order, Scope, host};
use atomscope_checker::{self as checker, Effect};
use atomscope_image::abi::Modes;
use atomscope_report::reviewed::ACQUIRES;

use super::weak::Performed;
use super::{HookContext, Traps};
use crate::Address;
use crate::cpu::checked::memory::Memory;
use crate::cpu::checked::memory::raw::{read_bits, write_bits};
use crate::cpu::checked::scheduler::Who;

pub fn order_numbered(number: u8) -> Order {
    Order::from_c(number.into()).unwrap_or(Order::SeqCst)
}

pub fn scope_numbered(number: u32) -> Scope {
    Scope::from_number(number).unwrap_or(Scope::System)
}

/// Without the order and scope that the chip cannot give an atomic.
#[inline(always)]
fn as_on_chip(mut modes: Modes, traps: Traps) -> Modes {
    if traps.has(TrapKind::NoOrder) {
        (modes.order, modes.failure_order) = (Order::Relaxed as u8, Order::Relaxed as u8);
    }
    if traps.has(TrapKind::NoSystemScope) {
        modes.scope = Scope::Device as u8;
    }
    modes
}

/// Gives an atomic the cell's latest value, and stores its result. Returns both.
///
/// # Safety
/// The cell is valid, and only the host can be using it too, if it `is_host_visible`.
#[inline(always)]
unsafe fn perform(
    arithmetic: Arithmetic,
    address: Address,
    bytes: usize,
    [operand, expected]: [u128; 2],
    is_host_visible: bool,
) -> (u128, u128) {
    let cell = address as *mut u128;
    // SAFETY: the caller vouches for the cell.
    unsafe {
        if is_host_visible && address.is_multiple_of(bytes) {
            let old = host::perform(arithmetic, cell.cast(), operand, expected);
            return (old, arithmetic.apply(old, operand, expected));
        }
        let old = if bytes == 16 { cell.read_unaligned() } else { read_bits(address, bytes).into() };
        let new = arithmetic.apply(old, operand, expected);
        match bytes {
            _ if new == old => {}
            16 => cell.write_unaligned(new),
            _ => write_bits(address, bytes, new as u64),
        }
        (old, new)
    }
}

impl HookContext<'_> {
    /// Returns the old value, and the result of [`atomscope_image::abi::CheckHooks::atomic`].
    #[inline(always)]
    pub(super) fn atomic(
        &mut self,
        address: Address,
        operand: u128,
        expected: u128,
        modes: Modes,
    ) -> (u128, u64) {
        let info = &self.machine.sites[self.site];
        let Some(facts) = info.atomic else { return (0, 1) };
        let (op, bytes) = (facts.arithmetic[0].op, info.bytes as usize);
        // A skipped compare-exchange succeeds, so that its retry loop ends.
        let skipped = (if op.is_cas() { expected } else { 0 }, 1);
        let Some(place) = self.locate(address, bytes, op.writes()) else { return skipped };
        let space = usize::from(place.memory.is_shared());
        let (traps, modes) = (facts.traps[space], as_on_chip(modes, facts.traps[space]));
        let scope = self.scope_in(place, scope_numbered(modes.scope.into()));
        let _bus = self.meet_host(place, scope, [op.reads() && facts.result_is_used, op.writes()]);
        let allocation = match place.memory {
            Memory::Global(index) => self.machine.memory.allocations.get(index),
            Memory::Private | Memory::Shared | Memory::Peer(_) => None,
        };
        let is_host_visible = allocation.is_some_and(|allocation| allocation.is_host_visible);
        if facts.is_lacking[space] {
            self.report_unsupported(address, place.memory);
        }

        let mut arithmetic = facts.arithmetic[space];
        let fails_spuriously = op == Op::WeakCas && self.fails_spuriously();
        if fails_spuriously {
            arithmetic.op = Op::Load;
        }
        // SAFETY: `locate` vouches for the cell, and no other work-item is running.
        let (mut old, new) =
            unsafe { perform(arithmetic, place.address, bytes, [operand, expected], is_host_visible) };
        self.look_for_traps(traps, (place.memory, address), arithmetic, [old, operand]);
        let matches = |old| op.is_cas() && old == expected & u128::MAX >> (128 - 8 * bytes);
        let matched = matches(old);
        let mut exchanged = matched && !fails_spuriously;
        self.note_word_change(place, address, old as u64, new as u64);
        // A loop that failed only spuriously will get further next time, so it must not pass for a hang.
        self.note_change(place, (old ^ new) >> 64 != 0 || matched && fails_spuriously);
        if self.machine.scheduler.delays.is_watching() {
            let who = Who { group: self.group.pace.serial, item: self.item };
            self.machine.scheduler.delays.note_atomic(who, address, [old, new], exchanged);
        }

        let (effect, order) = match op {
            Op::Load => (Effect::Load, order_numbered(modes.order).for_read()),
            Op::Store => (Effect::Store, order_numbered(modes.order).for_write()),
            Op::Cas | Op::WeakCas if !exchanged => {
                (Effect::Load, order_numbered(modes.failure_order).for_read())
            }
            _ => (Effect::Update, order_numbered(modes.order)),
        };
        let order = self.order_as_reviewed(order);
        self.note_atomic_in_core(place, new != old);
        if let Some((item, access)) = self.for_detector(place) {
            let atomic = checker::Atomic { effect, order, scope };
            let performed = Performed { atomic, op, operand, expected, old, new };
            if !self.group.launch.weak.in_space[space] {
                self.machine.detector.atomic(item, access, atomic);
            } else if let Some(stale) = self.check_weakly((item, access), address, performed) {
                (old, exchanged) = (stale, matches(stale));
            }
        }
        let origin = self.atomic_taint(place, address, op, operand, effect != Effect::Load);
        if self.machine.recorder.polls.is_some() && op.reads() {
            self.note_poll(place, address);
        }
        (old, u64::from(origin) << 32 | u64::from(exchanged))
    }

    /// A library may rely on an order that chips give it, and the memory model does not.
    fn order_as_reviewed(&mut self, order: Order) -> Order {
        if order != Order::Relaxed || !self.machine.sites[self.site].excuse.is_of(ACQUIRES) {
            return order;
        }
        self.machine.recorder.excuse(ACQUIRES, 1);
        Order::Acquire
    }

    fn fails_spuriously(&mut self) -> bool {
        self.group.launch.is_checked
            && self.group.launch.dispatch.language().rules().weak_cas_fails_spuriously
            && self.machine.scheduler.fails_spuriously()
    }
}
