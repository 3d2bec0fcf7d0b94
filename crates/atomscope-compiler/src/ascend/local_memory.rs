//! Where a core's local memory lies.
//!
//! It starts at [`Extra::LocalStart`] in the group's dynamic shared memory. On the CPU all of it fits there.
//! On a GPU only [`Extra::NearBytes`] do, and a buffer that ends beyond them *spills*: the whole buffer
//! lies in the core's slot of a pool in global memory. If the pool has a slot for every core, a core's slot
//! is the one of its own index. Otherwise the cores take turns, and each holds a slot's lock while it runs.

use atomscope_atomics::{Atomic, Flavor, Op, Operation, Order, Scope, Space, Target, Type as Cell};
use atomscope_image::SiteKind;
use atomscope_image::ascend::Extra;

use super::expand::expand;
use super::threads::query;
use super::{Backend, extra};
use crate::Error;
use crate::form::{AtomicCall, Marker, Query};
use crate::ir::{Builder, Module, Opcode, Type, Value, address_space};
use crate::sites::Sites;

/// The marker that returns a buffer's address, from its offset and its end.
pub const BUFFER: &str = "__atomscope_core_buffer";
const ACQUIRE: &str = "__atomscope_core_acquire_local_memory";
const RELEASE: &str = "__atomscope_core_release_local_memory";

/// The array that stands for dynamic shared memory.
const DYNAMIC_SHARED: &str = "__atomscope_local_memory";
const DYNAMIC_SHARED_ALIGNMENT: u32 = 128;
/// The shared variable that holds the index of the core's slot.
const SPILL_SLOT: &str = "__atomscope_spill_slot";

pub fn lower(module: Module, backend: Backend, target: Target, sites: &mut Sites) -> Result<(), Error> {
    let chip = target.ascend().ok_or_else(|| Error::Internal(format!("{target} is no Ascend chip")))?;
    let may_spill = backend == Backend::Gpu;
    if may_spill && !module.calls_of(BUFFER).is_empty() {
        allow_spilled_atomics(sites);
    }
    for call in module.calls_of(BUFFER) {
        let (builder, [offset, end]) = (&Builder::before(call), [0, 1].map(|index| call.operand(index)));
        let mut start = start_in_shared_memory(builder);
        if may_spill {
            let spills = builder.below(extra(builder, Extra::NearBytes), builder.resize(end, 64));
            start = builder.select(spills, start_of_slot(builder, chip.unified_buffer_bytes), start);
        }
        call.replace_with(builder.index(Type::int(8), start, &[builder.resize(offset, 64)]));
    }
    if may_spill {
        module.calls_of(ACQUIRE).into_iter().for_each(|call| acquire_slot(call, sites));
        module.calls_of(RELEASE).into_iter().for_each(|call| release_slot(call, sites));
    } else {
        [ACQUIRE, RELEASE].into_iter().flat_map(|marker| module.calls_of(marker)).for_each(Value::erase);
    }
    Ok(())
}

/// An image says that an atomic on local memory is in shared memory, which is untrue of a buffer that spills.
pub fn allow_spilled_atomics(sites: &mut Sites) {
    for site in &mut sites.sites {
        if let SiteKind::Atomic(atomic) = &mut site.kind
            && atomic.space == Space::Shared
        {
            atomic.space = Space::Generic;
        }
    }
}

fn start_in_shared_memory(builder: &Builder) -> Value {
    let module = builder.module();
    let dynamic = module.variable(DYNAMIC_SHARED).unwrap_or_else(|| {
        let unsized_array = Type::int(8).array(0);
        module
            .add_variable(DYNAMIC_SHARED, unsized_array, address_space::SHARED)
            .aligned(DYNAMIC_SHARED_ALIGNMENT)
    });
    builder.index(Type::int(8), builder.generic(dynamic), &[extra(builder, Extra::LocalStart)])
}

fn slot_variable(builder: &Builder) -> Value {
    let module = builder.module();
    module.variable(SPILL_SLOT).unwrap_or_else(|| {
        module.add_private_variable(SPILL_SLOT, Type::int(32).undefined(), address_space::SHARED).aligned(4)
    })
}

fn own_slot(builder: &Builder) -> Value {
    builder.load(Type::int(32), slot_variable(builder))
}

fn pool(builder: &Builder) -> Value {
    builder.reinterpret(extra(builder, Extra::Spill), Type::pointer())
}

fn start_of_slot(builder: &Builder, slot_bytes: u32) -> Value {
    let offset = builder.mul(builder.resize(own_slot(builder), 64), Value::u64(slot_bytes.into()));
    builder.index(Type::int(8), pool(builder), &[offset])
}

fn slot_count(builder: &Builder) -> Value {
    builder.resize(extra(builder, Extra::SpillSlots), 32)
}

/// Whether the launch has a pool, and more cores than that has slots.
fn cores_share_slots(builder: &Builder) -> Value {
    let slots = slot_count(builder);
    builder.and(builder.nonzero(slots), builder.below(slots, query(builder, Query::GroupCount)))
}

/// Tries each slot in turn until it finds a free one. The pool has as many slots as cores can run at once.
fn acquire_slot(call: Value, sites: &mut Sites) {
    expand(call, |builder| {
        let core = query(builder, Query::GroupId);
        let search = |builder: &Builder| {
            let wrap = |builder: &Builder, slot| builder.binary(Opcode::LLVMURem, slot, slot_count(builder));
            builder.loop_from(wrap(builder, core), |builder, attempts, slot| {
                let was_held = write_lock(builder, call, slot, LockWrite::Take, sites);
                attempts.break_unless(builder.nonzero(was_held));
                wrap(builder, builder.add(slot, Value::u32(1)))
            })
        };
        builder.store(builder.choose(cores_share_slots(builder), search, |_| core), slot_variable(builder));
    });
}

fn release_slot(call: Value, sites: &mut Sites) {
    expand(call, |builder| {
        builder.when(cores_share_slots(builder), |builder| {
            write_lock(builder, call, own_slot(builder), LockWrite::Free, sites);
        });
    });
}

enum LockWrite {
    Take,
    Free,
}

/// Returns what a lock that is taken held before. The locks are the words below the pool, counting down.
fn write_lock(builder: &Builder, call: Value, slot: Value, write: LockWrite, sites: &mut Sites) -> Value {
    let (op, value, order) = match write {
        LockWrite::Take => (Op::Exchange, 1, Order::Acquire),
        LockWrite::Free => (Op::Store, 0, Order::Release),
    };
    let described = Atomic {
        operation: Operation { op, ty: Cell::U32, flavor: Flavor::Internal },
        space: Space::Generic,
        order: Some(order),
        failure_order: Some(Order::Relaxed),
        scope: Some(Scope::Device),
    };
    let index = builder.sub(Value::u64(-1i64 as u64), builder.resize(slot, 64));
    let atomic = AtomicCall {
        call,
        site: sites.add(call, SiteKind::Atomic(described)),
        cell: builder.index(Type::int(32), pool(builder), &[index]),
        operand: Value::u32(value),
        expected: Value::u32(0),
        order: Value::u32(order.number()),
        failure_order: Value::u32(Order::Relaxed.number()),
        scope: Value::u32(Scope::Device.number()),
    };
    builder.extract(Marker::Atomic(atomic).emit(builder), 0)
}
