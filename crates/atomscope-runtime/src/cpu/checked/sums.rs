//! Tells the detector which sites add floats, and the session which of those sums depend on order.

use atomscope_atomics::{Op, Type};
use atomscope_checker::{Summing, UnorderedSum};
use atomscope_image::{Site, SiteKind};
use atomscope_report::{FloatSum, session};

use super::machine::Machine;

pub fn is_float_sum(op: Op, ty: Type) -> bool {
    matches!(op, Op::Add | Op::Sub) && ty.is_float()
}

pub fn summing(site: &Site) -> Option<Summing> {
    let SiteKind::Atomic(atomic) = site.kind else { return None };
    match () {
        // `atomicAdd(cell, 0.0f)` is how classic CUDA spells an atomic load.
        _ if site.flow.as_ref().is_some_and(|flow| flow.changes_nothing) => None,
        _ if site.usage.adds_floats => Some(Summing::InLoop),
        _ => is_float_sum(atomic.operation.op, atomic.operation.ty).then_some(Summing::Directly),
    }
}

impl Machine {
    pub(super) fn record_unordered_sums(&mut self) {
        for UnorderedSum { site, command, spans_commands } in self.detector.take_unordered_sums() {
            let Some(in_code) = self.sites.in_code(site) else { continue };
            if self.recorder.is_kept_and_checked(command) {
                let is_in_loop = in_code.usage.adds_floats;
                session::unordered_sum(FloatSum {
                    place: self.sites.describe(site).place,
                    is_result_used: in_code.usage.used && !is_in_loop,
                    is_in_loop,
                    spans_launches: spans_commands,
                });
            }
        }
    }
}
