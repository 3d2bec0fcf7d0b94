//! `mbarrier`, and the call of the runtime that it shares with bulk copies.

use atomscope_atomics::{Order, Scope};
use atomscope_image::asynchronous::{AsyncCall, AsyncOp};

use super::addresses::{Window, pointer};
use super::memory::{take_order, take_scope};
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown};
use crate::form::ASYNC_CALL;
use crate::ir::{Type, Value};

pub type Call = AsyncCall<Value, Value>;

pub fn call_of(op: AsyncOp) -> Call {
    Call::new(Value::u64(op as u64), Value::u64(0))
}

impl Step<'_> {
    pub fn emit(&self, call: Call) -> Value {
        self.builder.call_named(Type::int(64), ASYNC_CALL, &call.words())
    }

    /// A 32-bit operand, as a word of a call.
    pub fn word(&self, operand: &Operand) -> Result<Value> {
        Ok(self.builder.resize(self.read(operand, PtxType::U32)?, 64))
    }

    /// The generic address of an operand in brackets.
    pub fn address_in(&self, window: Window, operand: &Operand) -> Result<Value> {
        Ok(self.builder.address(pointer(self, operand, window)?))
    }
}

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    const STATE: PtxType = PtxType::bits(64);
    const NAMES: [&str; 9] = [
        "init",
        "inval",
        "arrive",
        "arrive_drop",
        "expect_tx",
        "complete_tx",
        "test_wait",
        "try_wait",
        "pending_count",
    ];
    let (name, builder) = (step.take_any(&NAMES).ok_or(Unknown)?, step.builder);
    let expects_bytes = step.take("expect_tx");
    let is_new = expects_bytes || matches!(name, "expect_tx" | "complete_tx" | "try_wait");
    step.native_since(if is_new { (9, 0) } else { (8, 0) })?;
    step.take("b64").then_some(()).ok_or(Unknown)?;
    let on = |op, address: &Operand, order: Order| -> Result<Call> {
        let (order, scope) = (take_order(step).unwrap_or(order), take_scope(step).unwrap_or(Scope::Group));
        let [order, scope] = [order as u64, scope as u64].map(Value::u64);
        Ok(Call { barrier: step.address_in(Window::take(step), address)?, order, scope, ..call_of(op) })
    };
    let call = match (name, operands) {
        ("init", [address, count]) => {
            Call { count: step.word(count)?, ..on(AsyncOp::Init, address, Order::Relaxed)? }
        }
        ("inval", [address]) => on(AsyncOp::Invalidate, address, Order::Relaxed)?,
        ("expect_tx" | "complete_tx", [address, bytes]) => {
            let op = if name == "expect_tx" { AsyncOp::Arrive } else { AsyncOp::CompleteBytes };
            Call { bytes: step.word(bytes)?, ..on(op, address, Order::Relaxed)? }
        }
        ("arrive" | "arrive_drop", [state, address, rest @ ..]) => {
            step.take("noComplete");
            let op = if name == "arrive" { AsyncOp::Arrive } else { AsyncOp::ArriveAndDrop };
            let once = Call { count: Value::u64(1), ..on(op, address, Order::Release)? };
            let call = match rest {
                [bytes] if expects_bytes => Call { bytes: step.word(bytes)?, ..once },
                [count] => Call { count: step.word(count)?, ..once },
                [] if !expects_bytes => once,
                _ => return Err(Unknown),
            };
            return step.write(state, STATE, step.emit(call));
        }
        ("test_wait" | "try_wait", [is_over, address, phase] | [is_over, address, phase, _]) => {
            let count = if step.take("parity") { step.word(phase)? } else { step.read(phase, STATE)? };
            // A loop that sleeps gives way to the work-items that it waits for.
            step.marker(Type::void(), "sleep", &[Value::u32(0)]);
            let result = step.emit(Call { count, ..on(AsyncOp::Test, address, Order::Acquire)? });
            return step.write(is_over, PtxType::PREDICATE, builder.nonzero(result));
        }
        ("pending_count", [count, state]) => {
            let pending =
                builder.resize(builder.lshr(step.read(state, STATE)?, Value::u64(1)), AsyncCall::COUNT_BITS);
            return step.write(count, PtxType::U32, builder.resize(pending, 32));
        }
        _ => return Err(Unknown),
    };
    step.emit(call);
    Ok(())
}
