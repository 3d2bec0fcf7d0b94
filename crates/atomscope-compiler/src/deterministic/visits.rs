//! Makes the accesses that [`super::observers`] has marked look for addends.

use atomscope_atomics::Space;
use atomscope_image::Site;

use super::accesses::{Range, Visit, ranges};
use super::library::call;
use super::observers::Sees;
use super::resident::UNOBSERVED;
use super::workspace::{Workspace, when_in};
use crate::analysis::pointers::{is_copy, space_of};
use crate::form::Marker;
use crate::ir::{Builder, Opcode, Type, Value};

/// An access of at most this size lies within one granule, if it is aligned.
const GRANULE_BYTES: u32 = 16;

fn sees(instruction: Value, space: Space) -> Option<Sees> {
    let is_ruled_out = space == Space::Global && instruction.block().function().has_attribute(UNOBSERVED);
    Sees::of(instruction, space).filter(|_| !is_ruled_out)
}

pub fn is_observer(instruction: Value) -> bool {
    sees(instruction, Space::Global).or(sees(instruction, Space::Shared)).is_some()
}

/// The slots for the lowest and the highest granule of global memory that a thread has added to. Addresses are cut to 32
/// bits, which can only make an access look when it need not.
#[derive(Clone, Copy)]
pub struct OwnGranules([Value; 2]);

impl OwnGranules {
    /// `None` if no access would ask.
    fn new(start: &Builder, observers: &[Value]) -> Option<Self> {
        let slot = |first| {
            let slot = start.slot(Type::int(32));
            start.store(Value::u32(first), slot);
            slot
        };
        let is_needed = observers.iter().any(|&each| sees(each, Space::Global) == Some(Sees::Own));
        is_needed.then(|| Self([u32::MAX, 0].map(slot)))
    }

    fn granule(builder: &Builder, pointer: Value) -> Value {
        builder.and(builder.resize(builder.address(pointer), 32), Value::u32(!(GRANULE_BYTES - 1)))
    }

    pub fn extend(self, builder: &Builder, cell: Value) {
        for (slot, extreme) in self.0.into_iter().zip(["llvm.umin", "llvm.umax"]) {
            let both = [builder.load(Type::int(32), slot), Self::granule(builder, cell)];
            builder.store(builder.intrinsic(extreme, &[Type::int(32)], &both), slot);
        }
    }

    fn contain(self, builder: &Builder, pointer: Value) -> Value {
        let [lowest, highest] = self.0.map(|slot| builder.load(Type::int(32), slot));
        let own = Self::granule(builder, pointer);
        let is_inside = builder.not(builder.or(builder.below(own, lowest), builder.below(highest, own)));
        builder.intrinsic("llvm.expect", &[Type::int(1)], &[is_inside, Value::bool(false)])
    }
}

/// Returns what the function's sums must keep up to date.
pub fn insert(
    function: Value,
    observers: &[Value],
    workspace: &Workspace,
    sites: &[Site],
) -> Option<OwnGranules> {
    let (start, module) = (&Builder::after_slots(function), function.module());
    let types = || observers.iter().map(|each| each.ty()).filter(|&ty| ty != Type::void());
    let bytes = types().map(|ty| module.size_of(ty)).max().unwrap_or_default();
    let alignment = types().map(|ty| module.alignment_of(ty)).fold(GRANULE_BYTES, u32::max);
    let copy = start.slot(Type::int(8).array(bytes)).aligned(alignment);
    let visitor = Visitor { workspace, own: OwnGranules::new(start, observers), copy };
    for &access in observers {
        ranges(access, sites).into_iter().for_each(|range| visitor.observe(access, range));
    }
    visitor.own
}

struct Visitor<'a> {
    workspace: &'a Workspace,
    own: Option<OwnGranules>,
    /// Where the library corrects what a load has got.
    copy: Value,
}

/// One range of an access, as the library takes it.
#[derive(Clone, Copy)]
struct Observed {
    access: Value,
    visit: Visit,
    start: Value,
    bytes: Value,
    /// The slot for a load's value, which the optimiser keeps in a register.
    loaded: Option<Value>,
}

impl Visitor<'_> {
    fn observe(&self, access: Value, range: Range) {
        let (users, is_read) = (access.users(), range.visit == Visit::Read);
        let builder = &if is_read { Builder::after(access) } else { Builder::before(access) };
        let loaded = (is_read && !is_copy(access)).then(|| builder.slot(access.ty()));
        loaded.into_iter().for_each(|slot| _ = builder.store(access, slot));
        let (start, bytes) =
            (builder.reinterpret(range.start, Type::pointer()), builder.resize(range.bytes, 64));
        let observed = Observed { access, visit: range.visit, start, bytes, loaded };

        self.workspace.with_lanes_together(builder, || {
            for space in [Space::Global, Space::Shared] {
                let Some(sees) = sees(access, space) else { continue };
                let own = self.own.filter(|_| sees == Sees::Own && lies_in_one_granule(access, range));
                let look = |builder: &Builder| match own {
                    Some(own) => builder.when(own.contain(builder, start), |builder| {
                        self.visit(builder, observed, space, false);
                    }),
                    None => self.visit(builder, observed, space, true),
                };
                // On the CPU no other byte has the same address, and to look costs less than to test the space.
                let known = if range.start.ty().is_pointer() { space_of(range.start) } else { Space::Global };
                let known = if known == Space::Generic && !self.workspace.on_gpu { space } else { known };
                when_in(builder, start, known, space, look);
            }
        });
        if let Some(slot) = loaded {
            let corrected = builder.load(access.ty(), slot);
            for user in users {
                let uses = (0..).zip(user.operands()).filter(|&(_, operand)| operand == access);
                uses.for_each(|(index, _)| user.set_operand(index, corrected));
            }
        }
    }

    /// With `asks_first`, a quicker call rules most accesses out.
    fn visit(&self, builder: &Builder, observed: Observed, space: Space, asks_first: bool) {
        let Observed { access, visit, start, bytes, loaded } = observed;
        let (place, [tags, entries]) =
            (self.workspace.place(builder, start, space), self.workspace.table_for(space));
        let pass = |builder: &Builder, from, to| _ = builder.store(builder.load(access.ty(), from), to);
        for format in self.workspace.formats.iter().map(|format| format.number()) {
            let ask = || call(builder, Type::int(1), "may_cover", &[place, bytes, format, tags, entries]);
            builder.when(if asks_first { ask() } else { Value::bool(true) }, |builder| {
                let copy = if is_copy(access) { builder.generic(access.operand(0)) } else { self.copy };
                let arguments = [Value::u32(visit as u32), start, place, bytes, format, copy, tags, entries];
                loaded.into_iter().for_each(|slot| pass(builder, slot, copy));
                call(builder, Type::void(), "visit", &arguments);
                loaded.into_iter().for_each(|slot| pass(builder, copy, slot));
            });
        }
    }
}

fn lies_in_one_granule(access: Value, range: Range) -> bool {
    let alignment = match access.opcode() {
        Some(Opcode::LLVMLoad | Opcode::LLVMStore) => access.alignment(),
        _ if matches!(Marker::of(access), Some(Marker::Atomic(_))) => GRANULE_BYTES,
        _ if is_copy(access) => access.argument_alignment(u32::from(range.visit == Visit::Read)),
        _ => 1,
    };
    range.bytes.as_int().is_some_and(|bytes| bytes <= alignment.min(GRANULE_BYTES).into())
}
