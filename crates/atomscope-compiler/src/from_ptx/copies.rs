//! `cp.async` and its commit groups. A copy is an ordinary one, which the checker is told goes on until it is awaited.

use atomscope_image::Manner;
use atomscope_image::abi::CopyStep;
use atomscope_image::asynchronous::AsyncOp;

use super::addresses::{Window, pointer};
use super::mbarrier::{Call, call_of};
use super::memory::without_hints;
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown, bulk};
use crate::form::BRACKETED;
use crate::ir::{Builder, Type, Value};

/// The marker that stands for a copy until [`expand`].
pub const SIZED_COPY: &str = "sized_copy";

impl Step<'_> {
    pub fn copy_step(&self, step: CopyStep, operand: Value) {
        self.marker(Type::int(64), "copy_step", &[Value::u32(step as u32), operand, Value::u64(0)]);
    }

    /// Gives the accesses that follow this manner.
    pub fn bracket(&self, manner: Manner) {
        if let Some(number) = BRACKETED.iter().position(|&each| each == manner) {
            self.marker(Type::void(), "manner", &[Value::u32(number as u32)]);
        }
    }
}

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    step.native_since((8, 0))?;
    step.take("async").then_some(()).ok_or(Unknown)?;
    if step.take("bulk") {
        return bulk::translate(step, operands);
    }
    let zero = Value::u64(0);
    match (
        step.take_any(&["ca", "cg", "commit_group", "wait_group", "wait_all", "mbarrier"]),
        without_hints(step, operands)?,
    ) {
        (Some("ca" | "cg"), [to, from, bytes, rest @ ..]) => copy(step, [to, from], bytes, rest)?,
        (Some("commit_group"), []) => step.copy_step(CopyStep::Commit, zero),
        (Some("wait_group"), [left]) => step.copy_step(CopyStep::AwaitOlder, step.word(left)?),
        (Some("wait_all"), []) => {
            [CopyStep::Commit, CopyStep::AwaitOlder].into_iter().for_each(|it| step.copy_step(it, zero))
        }
        (Some("mbarrier"), [address]) if step.take("arrive") && step.take("b64") => {
            // Without `.noinc` the instruction first adds the arrival that it then makes.
            let count = Value::u64(step.take("noinc").into());
            step.emit(Call {
                barrier: step.address_in(Window::take(step), address)?,
                count,
                ..call_of(AsyncOp::ArriveAfterCopies)
            });
        }
        _ => return Err(Unknown),
    }
    Ok(())
}

/// `rest` may say how many bytes come from the source, or with a predicate that none do. The others are zeros.
fn copy(step: &Step, ends: [&Operand; 2], bytes: &Operand, rest: &[Operand]) -> Result {
    let (builder, bytes) = (step.builder, step.word(bytes)?);
    let [to, from] =
        [pointer(step, ends[0], Window::take(step))?, pointer(step, ends[1], Window::take(step))?];
    let is_predicate = |operand: &Operand| match operand {
        Operand::Name(name) => step.content(name).is_ok_and(|content| content.ty() == Type::int(1)),
        other => matches!(other, Operand::Not(_)),
    };
    let copied = match rest {
        [] => bytes,
        [ignores] if is_predicate(ignores) => {
            builder.select(step.read(ignores, PtxType::PREDICATE)?, Value::u64(0), bytes)
        }
        [given] => builder.intrinsic("llvm.umin", &[Type::int(64)], &[step.word(given)?, bytes]),
        _ => return Err(Unknown),
    };
    step.copy_step(CopyStep::BeginOwn, Value::u64(0));
    step.bracket(Manner::OwnCopy);
    step.marker(Type::void(), SIZED_COPY, &[to, from, bytes, copied]);
    step.bracket(Manner::Ordinary);
    Ok(())
}

/// Runs after inlining, when each copy's size is a constant. That is also the alignment of both its ends.
pub fn expand(call: Value) {
    let (builder, [to, from, bytes, copied]) =
        (Builder::before(call), [0, 1, 2, 3].map(|index| call.operand(index)));
    let (pointer, word, volatile) = (Type::pointer(), Type::int(64), Value::bool(false));
    let copy = builder.intrinsic("llvm.memcpy", &[pointer, pointer, word], &[to, from, copied, volatile]);
    if let Some(bytes @ (4 | 8 | 16)) = bytes.as_int() {
        (0..2).for_each(|end| copy.set_argument_alignment(end, bytes as u32));
    }
    if copied != bytes {
        let arguments = [
            builder.index(Type::int(8), to, &[copied]),
            Type::int(8).zero(),
            builder.sub(bytes, copied),
            volatile,
        ];
        builder.intrinsic("llvm.memset", &[pointer, word], &arguments);
    }
    call.erase();
}
