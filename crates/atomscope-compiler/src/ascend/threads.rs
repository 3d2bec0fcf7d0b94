//! Runs a region once for each SIMT thread, on however many work-items the group has.

use atomscope_atomics::{Scope, Spaces};
use atomscope_image::SiteKind;

use super::regions::{Region, start_block_at};
use crate::form::{Marker, Query};
use crate::ir::{Builder, IntTest, Opcode, Type, Value};
use crate::sites::Sites;

pub fn query(builder: &Builder, query: Query) -> Value {
    builder.resize(Marker::Query { query, dimension: 0 }.emit(builder), 32)
}

/// Returns how many work-items came with a true predicate.
pub fn barrier(builder: &Builder, site: u32, predicate: Value) -> Value {
    let (spaces, scope) = (Value::u32(Spaces::ALL.flags()), Value::u32(Scope::Group.number()));
    Marker::Barrier { site, predicate: builder.resize(predicate, 32), spaces, scope }.emit(builder)
}

/// Only a GPU's group can be smaller than the region's shape, so only there `may_loop`.
pub fn run(region: Region, shape: [Value; 3], may_loop: bool, sites: &mut Sites) {
    let (body, Some(first)) = (region.instructions(), region.begin.next_instruction()) else { return };
    let builder = Builder::before(first);
    let [width, height, depth] = shape;
    let count = builder.mul(builder.mul(width, height), depth);
    let (own, group_size) = (query(&builder, Query::LocalId), query(&builder, Query::GroupSize));
    let counter = builder.slot(Type::int(32));
    builder.store(own, counter);

    let thread = builder.load(Type::int(32), counter);
    let is_wanted = builder.below(thread, count);
    start_block_at(thread);
    let enter = start_block_at(first);
    let done = match region.end {
        Some(end) => {
            let leave = start_block_at(end);
            if may_loop {
                let builder = Builder::before(leave);
                builder.store(builder.add(thread, group_size), counter);
                builder.jump(thread.block());
                leave.erase();
            }
            end.block()
        }
        None => {
            let block = first.block().function().append_block();
            let builder = Builder::at_end(block);
            builder.call_named(Type::void(), super::regions::END, &[]);
            builder.unreachable();
            block
        }
    };
    Builder::before(enter).branch(is_wanted, first.block(), done);
    enter.erase();

    for instruction in body {
        let builder = &Builder::before(instruction);
        let divide = |left, right| builder.binary(Opcode::LLVMUDiv, left, right);
        let remainder = |left, right| builder.binary(Opcode::LLVMURem, left, right);
        let answer = match Marker::of(instruction) {
            Some(Marker::Query { query: Query::GroupSize, dimension }) => shape[dimension as usize],
            Some(Marker::Query { query: Query::LocalId, dimension: 0 }) => remainder(thread, width),
            Some(Marker::Query { query: Query::LocalId, dimension: 1 }) => {
                remainder(divide(thread, width), height)
            }
            Some(Marker::Query { query: Query::LocalId, .. }) => divide(divide(thread, width), height),
            Some(Marker::Barrier { site, .. }) => {
                if may_loop {
                    refuse_looped_barrier(
                        instruction,
                        builder.compare(IntTest::LLVMIntUGT, count, group_size),
                        sites,
                    );
                }
                // The predicate tells work-items that wait at the region's end that it is not over.
                barrier(builder, site, Value::bool(true))
            }
            _ => continue,
        };
        instruction.replace_with(builder.resize(answer, instruction.ty().int_bits().unwrap_or(64)));
    }
}

fn refuse_looped_barrier(barrier: Value, is_looped: Value, sites: &mut Sites) {
    let site = sites.add(barrier, SiteKind::Call);
    Builder::before(barrier).when(is_looped, |builder| {
        let assertion = builder.text("on NVIDIA, at most 1024 SIMT threads meet at a barrier");
        Marker::Trap { site, assertion }.emit(builder);
    });
}
