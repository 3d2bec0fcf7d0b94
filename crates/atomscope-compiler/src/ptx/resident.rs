//! Turns a kernel into one whose blocks each run many of the launch's groups along x, so that there is
//! something to accumulate over.

use std::mem::offset_of;

use atomscope_atomics::Space;
use atomscope_image::abi::LaunchExtras;

use super::entry::EXTRA;
use super::gather::Gather;
use super::look_ahead;
use crate::address_slice::AddressSlice;
use crate::analysis::pointers::space_of;
use crate::analysis::recomputable::Recomputable;
use crate::combine::Candidate;
pub use crate::combine::barrier;
use crate::form::{Marker, Query};
use crate::ir::{Builder, Opcode, Substitutes, Type, Value, address_space};
use crate::regions::{Barriers, Template, cooperates};
use crate::sites::Sites;

/// In groups of one block.
const PREFETCH_DISTANCE: u32 = 2;

/// Its parameters are the kernel's, and it still has the normal form.
pub struct Resident {
    pub function: Value,
    /// Every thread of a block passes these once: the jump into the loop, and the return.
    pub start: Value,
    pub end: Value,
    /// The launch's groups along x.
    groups: Value,
}

impl Resident {
    /// For computing again, outside the loop, a kernel's values that are the same for the whole launch.
    pub fn launch_values(&self, kernel: Value) -> Substitutes {
        let mut launch = Substitutes::for_parameters(kernel, self.function);
        let counts = Marker::all_in(kernel)
            .filter(|(_, each)| matches!(each, Marker::Query { query: Query::GroupCount, dimension: 0 }));
        counts.for_each(|(call, _)| launch.set(call, self.groups));
        launch
    }
}

/// `None` if some threads may end while others still have a barrier or wave call ahead: the hardware
/// counts those as arrived only if they really end. Neither follows a `gathered` atomic.
pub fn build(
    kernel: Value,
    barriers: Barriers,
    gathered: Option<Candidate>,
    sites: &mut Sites,
) -> Option<Resident> {
    let gathered_site = gathered.map(|each| each.call.site);
    let template = Template::new(kernel, barriers, gathered_site.as_slice())?;
    let function = kernel.clone_declaration();
    let (entry, rest) = (function.append_block(), function.append_block());
    let (start, end) = (Builder::at_end(entry).jump(rest), Builder::at_end(rest).return_void());
    let builder = &Builder::before(start);
    let gather = gathered.map(|candidate| Gather::new(builder, candidate, &template, sites));

    let word = Value::u32(offset_of!(LaunchExtras, looped_groups) as u32 / 8);
    let groups = builder.call_named(Type::int(64), EXTRA, &[word]);
    let (first, stride) = (query(builder, Query::GroupId, 0), query(builder, Query::GroupCount, 0));
    Builder::before(end).repeat(first, |builder, group| {
        let next = builder.add(group, stride);
        let has_next = builder.below(next, builder.resize(groups, 32));
        let ahead = builder.add(group, builder.mul(stride, Value::u32(PREFETCH_DISTANCE)));
        builder.when(builder.below(ahead, builder.resize(groups, 32)), |builder| {
            prefetch_for(builder, kernel, ahead)
        });
        match &gather {
            Some(gather) => gather.run_group(builder),
            None => _ = template.copy_region(0, builder, template.declare_locals(builder), |_, _| {}),
        }
        for (call, marker) in Marker::all_in(function).filter(|(call, _)| call.block() != entry) {
            match marker {
                Marker::Query { query: Query::GroupId, dimension: 0 } => {
                    call.replace_with(Builder::before(call).resize(group, 64))
                }
                Marker::Query { query: Query::GroupCount, dimension: 0 } => call.replace_with(groups),
                _ => {}
            }
        }
        // The next group uses the same shared memory.
        if cooperates(kernel) {
            barrier(builder, Value::u32(0));
        }
        (next, has_next)
    });
    Some(Resident { function, start, end, groups })
}

/// A thread has only one group's loads in flight, so it asks for a later group's first input early.
fn prefetch_for(builder: &Builder, kernel: Value, group: Value) {
    let is_input = |each: &Value| {
        each.is_op(Opcode::LLVMLoad)
            && space_of(each.operand(0)) == Space::Global
            && Recomputable::of(each.operand(0)) == Some(Recomputable::Item)
    };
    let Some(load) = kernel.instructions().into_iter().find(is_input) else { return };
    let parameters = Substitutes::for_parameters(kernel, builder.block().function());
    let (pointer, next) = (load.operand(0), (Query::GroupId, builder.resize(group, 64)));
    let prefetch =
        |builder: &Builder, values: &Substitutes| look_ahead::prefetch(builder, values.of(pointer));
    if let Some(slice) = AddressSlice::up_to(load).filter(|slice| slice.reads().next().is_none()) {
        slice.emit(builder, next, parameters, prefetch);
    }
}

pub fn query(builder: &Builder, query: Query, dimension: u32) -> Value {
    builder.resize(Marker::Query { query, dimension }.emit(builder), 32)
}

/// The thread's flat index, and how many threads the block has.
pub fn place_in_block(builder: &Builder) -> (Value, Value) {
    (0..3).rev().fold((Value::u32(0), Value::u32(1)), |(index, count), axis| {
        let size = query(builder, Query::GroupSize, axis);
        (
            builder.add(builder.mul(index, size), query(builder, Query::LocalId, axis)),
            builder.mul(count, size),
        )
    })
}

pub fn as_first_thread(builder: &Builder, body: impl FnOnce(&Builder)) {
    builder.when(builder.equal(place_in_block(builder).0, Value::u32(0)), body);
}

pub fn shared_variable(builder: &Builder, ty: Type) -> Value {
    builder.module().add_private_variable("combined", ty.undefined(), address_space::SHARED).aligned(8)
}
