//! Bulk copies and reductions, asynchronous stores, and proxy fences.

use atomscope_atomics::{Spaces, Type as Cell};
use atomscope_image::abi::CopyStep;
use atomscope_image::asynchronous::{AsyncCall, AsyncOp, MAX_RANK, encode_reduction};

use super::addresses::Window;
use super::mbarrier::{Call, call_of};
use super::memory::{take_cell_type, take_length, take_op, without_hints};
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown};
use crate::ir::Value;

const HOPPER: (u32, u32) = (9, 0);
const SIGNALS: &str = "mbarrier::complete_tx::bytes";

/// For `cp.async.bulk` and `cp.reduce.async.bulk`.
pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    step.native_since(HOPPER)?;
    let mut operands = without_hints(step, operands)?;
    let rank =
        step.take_with(|name| name.strip_suffix('d')?.parse::<usize>().ok()).filter(|_| step.take("tensor"));
    step.take("tile");
    match (step.take_any(&["commit_group", "wait_group", "prefetch"]), operands) {
        (Some("commit_group"), []) => step.copy_step(CopyStep::CommitBulk, Value::u64(0)),
        (Some("wait_group"), [left]) => {
            let what =
                if step.take("read") { CopyStep::AwaitOlderBulkReads } else { CopyStep::AwaitOlderBulk };
            step.copy_step(what, step.word(left)?)
        }
        (Some("prefetch"), _) if step.take("L2") && step.take("global") => {}
        (Some(_), _) => return Err(Unknown),
        (None, _) => {
            let (spaces, mut call) = ([Window::take(step), Window::take(step)], call_of(AsyncOp::BulkCopy));
            if step.take("multicast::cluster") {
                let mask = operands.split_off_last().ok_or(Unknown)?;
                let ranks = step.builder.resize(step.read(mask, PtxType::bits(16))?, 64);
                call.multicast = step.builder.or(ranks, Value::u64(AsyncCall::IS_MULTICAST));
            }
            if step.take_any(&[SIGNALS, "bulk_group"]).ok_or(Unknown)? == SIGNALS {
                call.barrier = step.address_in(spaces[0], operands.split_off_last().ok_or(Unknown)?)?;
            }
            if step.take("reduce") {
                call.reduction = take_reduction(step, rank.is_some())?.0;
            }
            step.emit(with_ends(step, call, spaces, rank, operands)?);
        }
    }
    Ok(())
}

fn with_ends(
    step: &Step,
    call: Call,
    spaces: [Window; 2],
    rank: Option<usize>,
    operands: &[Operand],
) -> Result<Call> {
    let (to, from) = (|to| step.address_in(spaces[0], to), |from| step.address_in(spaces[1], from));
    let map = |map: &Operand| {
        step.address_in(Window::Generic, &Operand::Address(map.clone().into(), Operand::Bits(0).into()))
    };
    let (op, to, from, coordinates) = match (rank, operands) {
        (None, [first, second, bytes]) => {
            return Ok(Call { to: to(first)?, from: from(second)?, bytes: step.word(bytes)?, ..call });
        }
        (Some(_), [first, Operand::Tensor(tensor, at)]) => {
            (AsyncOp::TensorLoad, to(first)?, map(tensor)?, at)
        }
        (Some(_), [Operand::Tensor(tensor, at), second]) => {
            (AsyncOp::TensorStore, map(tensor)?, from(second)?, at)
        }
        _ => return Err(Unknown),
    };
    if rank != Some(coordinates.len()) || coordinates.len() > MAX_RANK {
        return Err(Unknown);
    }
    let mut call =
        Call { op: Value::u64(op as u64), to, from, count: Value::u64(coordinates.len() as u64), ..call };
    for (value, coordinate) in call.values.iter_mut().zip(coordinates) {
        *value = step.word(coordinate)?;
    }
    Ok(call)
}

/// Also returns the width of its elements. A tensor's map names their type.
fn take_reduction(step: &Step, is_tensors: bool) -> Result<(Value, u32)> {
    step.take("noftz");
    let ty = if is_tensors { Cell::U32 } else { take_cell_type(step).ok_or(Unknown)? };
    let op = take_op(step).filter(|op| op.applies_to(ty) && !op.is_cas()).ok_or(Unknown)?;
    Ok((Value::u64(encode_reduction(op, ty)), ty.bits()))
}

/// `st.async` and `red.async`, in the forms that signal an mbarrier.
pub fn store(step: &Step, operands: &[Operand]) -> Result {
    step.native_since(HOPPER)?;
    let (true, [to, value, barrier]) = (step.take(SIGNALS), operands) else { return Err(Unknown) };
    while step.take_any(&["weak", "relaxed", "cluster"]).is_some() {}
    let (builder, space) = (step.builder, Window::take(step));
    let mut call = Call {
        to: step.address_in(space, to)?,
        barrier: step.address_in(space, barrier)?,
        ..call_of(AsyncOp::Store)
    };
    let ty = if step.name == "red" {
        let bits;
        (call.reduction, bits) = take_reduction(step, false)?;
        PtxType::bits(bits)
    } else {
        let element = step.take_type()?;
        PtxType { bits: element.bits * take_length(step), ..element }
    };
    if !(32..=128).contains(&ty.bits) {
        return Err(Unknown);
    }
    let wide = builder.resize(step.read(value, ty)?, 128);
    call.values[0] = builder.resize(wide, 64);
    call.values[1] = builder.resize(builder.lshr(wide, wide.ty().constant(64)), 64);
    step.emit(Call { bytes: Value::u64((ty.bits / 8).into()), ..call });
    Ok(())
}

pub fn proxy_fence(step: &Step, operands: &[Operand]) -> Result {
    step.native_since(HOPPER)?;
    // The CPU reads a tensor map anew for each copy, and has no cache of them to refresh.
    if step.take("tensormap::generic") {
        while step.take_any(&["acquire", "release", "cta", "cluster", "gpu", "sys"]).is_some() {}
        return Ok(());
    }
    let (true, []) = (step.take("async"), operands) else { return Err(Unknown) };
    let spaces = match step.take_any(&["global", "shared::cta", "shared::cluster"]) {
        None => Spaces::ALL,
        Some("global") => Spaces::GLOBAL,
        Some(_) => Spaces::SHARED,
    };
    step.emit(Call { count: Value::u64(spaces.flags().into()), ..call_of(AsyncOp::ProxyFence) });
    Ok(())
}
