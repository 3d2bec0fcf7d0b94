//! `tensormap`, with which a kernel makes or changes the map of a tensor. It works on the CPU back end's form of a map.

use std::mem::offset_of;

use atomscope_image::WaveOp;
use atomscope_image::asynchronous::{MAX_RANK, StoredMap};

use super::addresses::{Window, pointer};
use super::parse::Operand;
use super::translate::Step;
use super::{Result, Unknown, wave};
use crate::form::Query;
use crate::ir::{Type, Value};

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    step.native_since((9, 0))?;
    match (step.take_any(&["replace", "cp_fenceproxy"]), operands) {
        (Some("replace"), [map, axis @ .., value]) if step.take("tile") && step.take("b1024") => {
            replace(step, map, axis, value)
        }
        (Some("cp_fenceproxy"), [to, from, _bytes]) => publish(step, to, from),
        _ => Err(Unknown),
    }
}

fn replace(step: &Step, map: &Operand, axis: &[Operand], value: &Operand) -> Result {
    let (builder, map, ty) = (step.builder, pointer(step, map, Window::take(step))?, step.take_type()?);
    let value = step.read(value, ty)?;
    let less_one = builder.sub(value, value.ty().constant(1));
    // Its place, the size and number of its elements, and what is stored.
    let (start, bytes, count, stored) = match step.take_with(Some).ok_or(Unknown)? {
        "global_address" => (offset_of!(StoredMap, address), 8, 1, value),
        "global_stride" => (offset_of!(StoredMap, strides), 8, MAX_RANK, value),
        "global_dim" => (offset_of!(StoredMap, sizes), 4, MAX_RANK, less_one),
        "box_dim" => (offset_of!(StoredMap, box_sizes), 4, MAX_RANK, less_one),
        "element_stride" => (offset_of!(StoredMap, steps), 4, MAX_RANK, less_one),
        "rank" => (offset_of!(StoredMap, rank), 4, 1, value),
        "elemtype" => (offset_of!(StoredMap, element), 2, 1, value),
        "swizzle_mode" => (offset_of!(StoredMap, swizzle), 2, 1, value),
        "fill_mode" => (offset_of!(StoredMap, fills_with_nan), 2, 1, value),
        "interleave_layout" if value.as_int().is_none_or(|layout| layout == 0) => {
            (offset_of!(StoredMap, interleave), 2, 1, value)
        }
        _ => return Err(Unknown),
    };
    let index = match axis {
        [] if count == 1 => Value::u64(0),
        [axis] if count > 1 => step.word(axis)?,
        _ => return Err(Unknown),
    };
    if index.as_int().is_some_and(|index| index >= count as i64) {
        return Err(Unknown);
    }
    let field = builder.index(Type::int(8 * bytes), builder.offset(map, start), &[index]);
    builder.store(builder.resize(stored, 8 * bytes), field).aligned(bytes);
    Ok(())
}

/// A warp copies a map out of shared memory, a word in each lane. The fence is for a cache of maps, which the CPU lacks.
fn publish(step: &Step, to: &Operand, from: &Operand) -> Result {
    let (builder, word) = (step.builder, Type::int(32));
    let is_known =
        ["tensormap::generic", "release", "sync", "aligned"].into_iter().all(|each| step.take(each));
    (is_known && step.take_any(&["cta", "cluster", "gpu", "sys"]).is_some()).then_some(()).ok_or(Unknown)?;
    let lane = wave::query(step, Query::Lane, 0);
    let [to, from] = [pointer(step, to, Window::take(step))?, pointer(step, from, Window::take(step))?]
        .map(|map| builder.index(word, map, &[lane]));
    // The copy is the whole warp's, so it follows what any lane did before, and precedes what any does next.
    let meet = || {
        let [op, is_masked, operand] = [WaveOp::Sync as u32, 1, 0].map(Value::u32);
        step.marker(
            Type::int(64),
            "wave",
            &[op, is_masked, Value::u64(u32::MAX.into()), Value::u64(0), operand],
        );
    };
    meet();
    builder.store(builder.load(word, from).aligned(4), to).aligned(4);
    meet();
    Ok(())
}
