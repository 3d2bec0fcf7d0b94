//! Moves uninitialised values between checked code, which has a *taint* for each value, and memory, which has a
//! [`Trace`] for each byte. A taint is an origin in the code's [own terms](Item::taint), and [`Item::undefined`].

use atomscope_atomics::{Op, Space};
use atomscope_image::SiteKind;
use atomscope_image::abi::{Item, RECORDED_ORIGIN, Use};
use atomscope_report::WorkItem;
use atomscope_report::observation::{BadAccess, Problem, Sink};

use super::HookContext;
use crate::Address;
use crate::cpu::checked::memory::traces::{Origin, Trace};
use crate::cpu::checked::memory::{Memory, Place};
use crate::cpu::checked::private::PrivatePart;
use crate::cpu::checked::uninitialised::{self, FirstRead, Reader};
use crate::cpu::kernel::unflatten;

fn encode(Origin { counts, index }: Origin) -> u32 {
    if counts { (RECORDED_ORIGIN + index).wrapping_neg() } else { RECORDED_ORIGIN + index }
}

/// The uninitialised bits of a value of at most 16 bytes.
fn bits_of(traces: &[Trace]) -> u128 {
    traces.iter().rev().fold(0, |bits, trace| bits << 8 | u128::from(trace.bits()))
}

fn traces_of(bits: u128, origin: Origin, bytes: usize) -> Vec<Trace> {
    bits.to_le_bytes()[..bytes].iter().map(|&bits| Trace::new(bits, Some(origin))).collect()
}

/// What an update makes of the uninitialised bits of its cell or its operand. An initialised `other` can settle some.
fn spoilt_by(op: Op, bits: u128, other: Option<u128>, is_integer: bool) -> u128 {
    match op {
        Op::And => bits & other.unwrap_or(u128::MAX),
        Op::Or => bits & !other.unwrap_or(0),
        Op::Xor => bits,
        Op::Add | Op::Sub if is_integer => bits | bits.wrapping_neg(),
        _ => u128::MAX,
    }
}

impl HookContext<'_> {
    fn own_item(&self) -> *mut Item {
        self.group.items.wrapping_add(self.item as usize).cast_mut()
    }

    fn private_part(&self, place: Place) -> Option<PrivatePart> {
        // SAFETY: the item is waiting for this hook.
        unsafe { PrivatePart::find(self.own_item(), place.address, place.bytes) }
    }

    /// `None` if all the bytes are initialised.
    #[inline(always)]
    fn traces_at(&mut self, place: Place) -> Option<Vec<Trace>> {
        let Some(written) = self.written(place.memory) else { return self.private_traces(place) };
        let offsets = place.offset..place.offset + place.bytes;
        (!written.all(place.offset, place.bytes))
            .then(|| offsets.map(|offset| written.trace(offset)).collect())
    }

    fn private_traces(&mut self, place: Place) -> Option<Vec<Trace>> {
        let part = self.private_part(place)?;
        // SAFETY: the part holds these bytes.
        let read = |byte| unsafe { (part.at(byte).0.read(), part.at(byte).1.read()) };
        let trace =
            |(bits, origin)| Trace::new(bits, (bits != 0 && origin != 0).then(|| self.decode(origin)));
        (!part.is_initialised()).then(|| (0..place.bytes).map(read).map(trace).collect())
    }

    /// `None` stands for initialised bytes.
    #[inline(always)]
    pub fn set_traces(&mut self, place: Place, traces: Option<&[Trace]>) {
        match (self.written(place.memory), traces) {
            (Some(written), None) => written.fill(place.offset, place.bytes, true),
            (Some(written), Some(traces)) => {
                (place.offset..).zip(traces).for_each(|(offset, &trace)| written.set_trace(offset, trace));
                self.note_if_hosts(place, traces);
            }
            (None, _) => self.set_private_traces(place, traces),
        }
    }

    fn set_private_traces(&mut self, place: Place, traces: Option<&[Trace]>) {
        let Some(part) = self.private_part(place) else { return };
        for byte in 0..place.bytes {
            let (trace, (bits, origin)) =
                (traces.map_or(Trace::INITIALISED, |traces| traces[byte]), part.at(byte));
            // SAFETY: the part holds these bytes.
            unsafe {
                bits.write(trace.bits());
                trace.origin().inspect(|&stored| origin.write(encode(stored)));
            }
        }
    }

    /// Where the host's loads cannot be seen, a result has reached the host as soon as it is stored.
    #[cold]
    fn note_if_hosts(&mut self, place: Place, traces: &[Trace]) {
        let Memory::Global(index) = place.memory else { return };
        let origin = traces.iter().filter_map(|trace| trace.origin()).max().filter(|origin| origin.counts);
        let allocation = &self.machine.memory.allocations[index];
        match origin.filter(|_| allocation.may_be_written_unseen() && allocation.mirror.is_none()) {
            Some(origin) if allocation.is_tensor => self.report_sink(origin, Sink::StoredInTensor),
            Some(_) if allocation.written.is_followed() => uninitialised::note_within_hosts_reach(),
            Some(origin) => self.report_sink(origin, Sink::StoredForHost),
            None => {}
        }
    }

    fn decode(&mut self, origin: u32) -> Origin {
        let (counts, number) = (origin.cast_signed() < 0, origin.cast_signed().unsigned_abs());
        let index = number.checked_sub(RECORDED_ORIGIN).unwrap_or_else(|| {
            let (site, machine, group) = (self.group.site(number - 1), &mut *self.machine, &mut *self.group);
            HookContext { machine, group, item: self.item, site }.note_first_read(Memory::Private, 0, 0)
        });
        Origin { counts, index }
    }

    /// Returns the [`Origin::index`] for what this site reads where nothing has been stored.
    fn note_first_read(&mut self, memory: Memory, address: Address, bytes: usize) -> u32 {
        let (launch, is_checked) = (&self.group.launch, self.group.launch.is_checked);
        let local = unflatten(self.item.into(), launch.dispatch.launch.group_size);
        let allocation = if let Memory::Global(index) = memory { Some(index) } else { None };
        let key = Reader { site: self.site, allocation, call: launch.call };
        // Describing a read is slow, so a repeat only moves the description, if it stays in the same variable.
        let address =
            if memory.is_shared() { address - self.group.owner_at(address).shared.start } else { address };
        if let Some((index, read)) = self.machine.origins.find(key) {
            let step = address.wrapping_sub(read.address) as i64;
            let stays =
                read.memory.as_ref().is_none_or(|it| (0..it.bytes as i64).contains(&(it.offset + step)));
            if stays && read.item.kernel == launch.dispatch.name() {
                read.memory.iter_mut().for_each(|memory| memory.offset += step);
                (read.item.device, read.item.group, read.item.local) =
                    (launch.device, self.group.position, local);
                read.address = address;
                return index;
            }
        }
        let site = self.machine.sites.in_code(self.site);
        let variable =
            site.and_then(|site| site.object.as_ref()).filter(|object| object.space == Space::Private);
        let problem = match (self.kind_of_site(), variable) {
            (Some(SiteKind::Wave { .. }), _) => Problem::AbsentLane,
            (_, Some(variable)) => Problem::UnwrittenVariable(variable.name.clone()),
            _ => Problem::Access(
                self.access((bytes as u64).max(self.machine.sites[self.site].bytes.into())),
                BadAccess::Uninitialized,
            ),
        };
        let memory = match memory {
            Memory::Private => None,
            Memory::Shared | Memory::Peer(_) => launch.shared_layout.describe(address as i64),
            Memory::Global(_) => self.memory_near(address).map(|memory| launch.arguments.name(memory)),
        };
        let kernel = launch.dispatch.name().into();
        let item = WorkItem { kernel, device: launch.device, group: self.group.position, local };
        let dialect = launch.dispatch.dialect();
        self.machine.origins.add(key, FirstRead { problem, item, dialect, memory, address, is_checked })
    }

    /// The traces of what this site reads, all with origins. A value that nothing has written, in memory that the
    /// host never had, is garbage even if it is only copied.
    #[inline(always)]
    pub fn read_traces(
        &mut self,
        place: Place,
        address: Address,
        may_be_padding: bool,
    ) -> Option<Vec<Trace>> {
        let mut traces = self.traces_at(place)?;
        let is_first_read = |trace: &Trace| !trace.is_initialised() && trace.origin().is_none();
        if let Some(first) = traces.iter().position(is_first_read) {
            let is_own = !matches!(place.memory, Memory::Global(_));
            let counts = is_own && !may_be_padding && traces.iter().all(|&trace| trace == Trace::UNTOUCHED);
            let origin =
                Origin { counts, index: self.note_first_read(place.memory, address + first, place.bytes) };
            let unread = traces.iter_mut().filter(|trace| is_first_read(trace));
            unread.for_each(|trace| *trace = Trace::new(trace.bits(), Some(origin)));
        }
        Some(traces)
    }

    /// Gives checked code the taint of a value, and returns its origin.
    fn give(&mut self, traces: &[Trace]) -> u32 {
        let bits = bits_of(traces);
        // SAFETY: the item is waiting for this hook, and nothing borrows it while it runs.
        unsafe { (*self.own_item()).undefined = [bits as u64, (bits >> 64) as u64] };
        traces.iter().filter_map(|trace| trace.origin()).max().map_or(0, encode)
    }

    fn given_bits(&self) -> u128 {
        // SAFETY: as above.
        let [low, high] = unsafe { (*self.own_item()).undefined };
        u128::from(high) << 64 | u128::from(low)
    }

    /// For a load. Returns the origin.
    #[inline(always)]
    pub(super) fn read_taint(&mut self, place: Place, address: Address) -> u32 {
        if self.written(place.memory).is_some_and(|written| written.all(place.offset, place.bytes)) {
            return 0;
        }
        let may_be_padding =
            self.machine.sites.in_code(self.site).is_some_and(|site| site.usage.may_read_padding);
        self.read_traces(place, address, may_be_padding).map_or(0, |traces| self.give(&traces))
    }

    /// The origin of each byte, unless all are initialised.
    pub(super) fn read_origins(&mut self, place: Place, address: Address) -> Option<Vec<u32>> {
        let origin = |trace: Trace| trace.origin().filter(|_| !trace.is_initialised()).map_or(0, encode);
        Some(self.read_traces(place, address, false)?.into_iter().map(origin).collect())
    }

    /// For a store or a fill.
    #[inline(always)]
    pub(super) fn write_taint(&mut self, place: Place, origin: u32) {
        let traces = (origin != 0).then(|| traces_of(self.given_bits(), self.decode(origin), place.bytes));
        self.set_traces(place, traces.as_deref());
    }

    /// What is left of a private structure once its fields have become values is often just its padding.
    pub(super) fn traces_to_copy(&mut self, source: Place, [to, from]: [Address; 2]) -> Option<Vec<Trace>> {
        self.read_traces(source, from, source.memory == Memory::Private || self.is_private(to, source.bytes))
    }

    pub(super) fn paste_copied(&mut self, place: Place, traces: Option<Vec<Trace>>) {
        self.set_traces(place, traces.as_ref().map(|traces| &traces[..place.bytes]));
    }

    /// For an atomic, as if its operand were initialised. Returns the origin of the old value.
    #[inline(always)]
    pub(super) fn atomic_taint(
        &mut self,
        place: Place,
        address: Address,
        op: Op,
        operand: u128,
        writes: bool,
    ) -> u32 {
        let Some(old) = self.read_traces(place, address, false) else { return 0 };
        let bits = bits_of(&old);
        let changes_nothing = operand == 0 && matches!(op, Op::Add | Op::Sub | Op::Or | Op::Xor);
        if writes && replaces(op) {
            self.set_traces(place, None);
        } else if let Some(origin) = old.iter().filter_map(|trace| trace.origin()).max()
            && writes
            && !changes_nothing
        {
            // An update of the written part of a word leaves the other bytes as they were.
            let is_whole = old.iter().all(|trace| !trace.is_initialised());
            let new = spoilt_by(op, bits, Some(operand), self.is_on_integers());
            let origin = if is_whole || new & !bits != 0 { origin.computed() } else { origin };
            self.set_traces(place, Some(&traces_of(new, origin, place.bytes)));
        }
        self.give(&old)
    }

    fn is_on_integers(&self) -> bool {
        matches!(self.kind_of_site(), Some(SiteKind::Atomic(atomic)) if !atomic.operation.ty.is_float())
    }

    /// See [`atomscope_image::abi::CheckHooks::uninitialized_operand`].
    pub(super) fn taint_by_operand(&mut self, address: Address, origin: u32) {
        let Some(&SiteKind::Atomic(atomic)) = self.kind_of_site() else { return };
        let Some(place) = self.locate_again(address, atomic.operation.ty.bytes() as usize) else { return };
        let (op, mut origin, mut bits) = (atomic.operation.op, self.decode(origin), self.given_bits());
        if !replaces(op) {
            let own = self.traces_at(place).map_or(0, |traces| bits_of(&traces));
            (origin, bits) = (origin.computed(), own | spoilt_by(op, bits, None, self.is_on_integers()));
        }
        self.set_traces(place, Some(&traces_of(bits, origin, place.bytes)));
    }

    pub(super) fn report_use(&mut self, origin: u32, purpose: Use) {
        let sink = match purpose {
            Use::Branch => Sink::Branch,
            Use::Address => Sink::Address,
            Use::Print => Sink::Print,
            Use::Comparison => Sink::Comparison,
            Use::Operand => Sink::Operand,
        };
        let origin = self.decode(origin);
        self.report_sink(origin, sink);
    }

    fn report_sink(&mut self, origin: Origin, sink: Sink) {
        let (group, site, item) = (&*self.group, self.site, self.item);
        if group.launch.is_checked {
            self.machine
                .report_uninitialised(origin, sink, |machine| group.describe(&machine.sites, site, item));
        }
    }
}

/// Whether the operand becomes the cell's value.
fn replaces(op: Op) -> bool {
    op.is_cas() || matches!(op, Op::Store | Op::Exchange)
}
