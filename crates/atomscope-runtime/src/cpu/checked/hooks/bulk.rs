//! A work-item's bulk copies, and its asynchronous stores.

use atomscope_atomics::{Order, Scope};
use atomscope_checker::{SiteId, Summing, Transfer};
use atomscope_image::asynchronous::{AsyncCall, AsyncOp};

use super::HookContext;
use crate::cpu::asynchronous::{BulkCopy, Piece, Reduction, Result, for_each_destination};
use crate::cpu::checked::copies::Unit;
use crate::cpu::checked::memory::Memory;
use crate::cpu::checked::sums::is_float_sum;
use crate::{Address, EncodedTensorMap};

impl HookContext<'_> {
    pub(super) fn bulk_copies(&mut self, call: &AsyncCall) -> Result<()> {
        // SAFETY: a group has a first item, whose group lives as long, and only hooks are running.
        let cluster = unsafe { (*(*self.group.items).group).cluster };
        for_each_destination(call, &cluster, |call| self.bulk_copy(call))
    }

    fn bulk_copy(&mut self, call: &AsyncCall) -> Result<()> {
        let first = self.site;
        let [read, write, map] = [AsyncCall::READ_SITE, AsyncCall::WRITE_SITE, AsyncCall::MAP_SITE]
            .map(|number| SiteId(first.0 + number));
        self.site = map;
        let copy = BulkCopy::of(call, |address| self.read_map(address));
        self.site = first;
        let barrier = call.barrier as Address;
        let running = (barrier != 0).then(|| self.begin_bulk(Unit::Mbarrier(barrier)));
        if running.is_none() {
            self.begin_bulk_in_group();
        }
        if let Ok(copy) = &copy {
            copy.pieces.iter().for_each(|&piece| self.move_piece(copy, piece, [read, write]));
        }
        self.site = first;
        let Some(running) = running else { return copy.map(drop) };
        self.with_mbarrier(barrier, true, |context, watched, place| {
            // A bad copy stands in for all that is expected, so that no hang hides its fault.
            let bytes = copy.as_ref().map_or(u64::MAX, BulkCopy::bytes);
            watched.in_flight.push_back((running, bytes));
            context.note_change(place, true);
            if let Some(item) = context.checked_item() {
                let detector = &mut context.machine.detector;
                if call.op == AsyncOp::Store {
                    detector.arrive_in(&mut watched.current, item, first, Order::Release, Scope::Cluster);
                }
                if place.memory != Memory::Shared {
                    detector.publish_async(item);
                }
            }
            Ok(())
        })?;
        copy.map(drop)
    }

    fn read_map(&mut self, address: Address) -> Option<EncodedTensorMap> {
        let place = self.locate(address, size_of::<EncodedTensorMap>(), false)?;
        self.note_read(place, address);
        // SAFETY: `locate` vouches for the bytes.
        Some(unsafe { (place.address as *const EncodedTensorMap).read() })
    }

    fn move_piece(&mut self, copy: &BulkCopy, piece: Piece, [read, write]: [SiteId; 2]) {
        let Piece { to, from, bytes } = piece;
        self.site = if from.is_some() { read } else { write };
        match (from, copy.reduction) {
            (None, _) => self.fill(to, 0, bytes),
            (Some(from), None) => self.copy(write, to, from, bytes),
            (Some(from), Some(reduction)) => self.reduce(write, reduction, [to, from], bytes),
        }
        if let Some(place) = copy.converts(piece).then(|| self.locate_again(to, bytes)).flatten() {
            // SAFETY: `locate_again` vouches for the bytes, and no other work-item is running.
            copy.convert(piece, unsafe { std::slice::from_raw_parts_mut(place.address as *mut u8, bytes) });
        }
    }

    fn reduce(&mut self, write: SiteId, reduction: Reduction, [to, from]: [Address; 2], bytes: usize) {
        let Some(source) = self.locate(from, bytes, false) else { return };
        self.note_read(source, from);
        let operands = self.read_traces(source, from, false);
        self.site = write;
        let Some(place) = self.locate(to, bytes, true) else { return };
        if is_float_sum(reduction.0.op, reduction.0.ty) {
            self.machine.detector.set_summing(write, Summing::Directly);
        }
        self.note_copied(place, Transfer::Atomic, |_| false);
        self.note_change(place, true);
        // A result is uninitialised where either of its terms is.
        let mut traces = self.read_traces(place, to, false);
        if let (Some(traces), Some(operands)) = (&mut traces, &operands) {
            let spoilt = traces.iter_mut().zip(operands).filter(|(_, operand)| !operand.is_initialised());
            spoilt.for_each(|(trace, operand)| *trace = *operand);
        }
        self.set_traces(place, traces.or(operands).as_deref());

        // SAFETY: `locate` vouches for both ends.
        unsafe { reduction.perform(place.address, source.address, bytes) };
    }
}
