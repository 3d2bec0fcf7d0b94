//! Follows uninitialised values through a function, so that copying one is silent and using one is not.
//!
//! Each value gets a 32-bit taint: 0 if it is initialised, `site + 1` if it is a copy of what that load site
//! read from uninitialised memory, and the negation of that once it has been computed with. Taint
//! follows shuffles but stops at votes, and at calls that were not inlined, so this errs towards silence.

use std::collections::HashMap;
use std::mem::offset_of;

use atomscope_image::abi::CheckHooks;

use super::context::{call_site_hook, check_hook};
use crate::ir::{Builder, IntTest, Opcode, Type, Value};

#[derive(Default)]
pub struct Taints {
    of: HashMap<Value, Value>,
    phis: Vec<Value>,
}

fn untainted() -> Value {
    Value::u32(0)
}

/// The taint of uninitialised bytes as a load site reads them.
pub fn of_site(site: u32) -> Value {
    Value::u32(site + 1)
}

fn magnitude(builder: &Builder, taint: Value) -> Value {
    builder.intrinsic("llvm.abs", &[taint.ty()], &[taint, Value::bool(false)])
}

fn computed(builder: &Builder, taint: Value) -> Value {
    builder.sub(untainted(), magnitude(builder, taint))
}

fn either(builder: &Builder, taints: impl Iterator<Item = Value>) -> Option<Value> {
    taints.reduce(|left, right| builder.intrinsic("llvm.umax", &[left.ty()], &[left, right]))
}

fn report(builder: &Builder, condition: Value, taint: Value) {
    builder.when(condition, |builder| {
        let site = builder.sub(magnitude(builder, taint), Value::u32(1));
        call_site_hook(
            builder,
            check_hook(offset_of!(CheckHooks, uninitialized_use)),
            Type::void(),
            site,
            &[],
        );
    });
}

impl Taints {
    pub fn set(&mut self, value: Value, taint: Value) {
        self.of.insert(value, taint);
    }

    pub fn get(&self, value: Value) -> Value {
        self.of.get(&value).copied().unwrap_or(untainted())
    }

    /// Reports the values if they are tainted: they decide a branch or an address, or feed an atomic.
    pub fn require_initialised(&self, builder: &Builder, values: &[Value]) {
        if let Some(taint) = either(builder, values.iter().filter_map(|value| self.of.get(value).copied())) {
            report(builder, builder.nonzero(taint), taint);
        }
    }

    /// Reports a value computed from uninitialised bytes. Returns whether it is a mere copy of some.
    pub fn stored(&self, builder: &Builder, value: Value) -> Value {
        let Some(&taint) = self.of.get(&value) else { return Value::bool(false) };
        report(builder, builder.compare(IntTest::LLVMIntSLT, taint, untainted()), taint);
        builder.compare(IntTest::LLVMIntSGT, taint, untainted())
    }

    /// Gives a pure instruction its taint. Operands come first, except a phi's.
    pub fn propagate(&mut self, instruction: Value) {
        use Opcode::*;
        let builder = &Builder::before(instruction);
        if instruction.is_op(LLVMPHI) {
            self.of.insert(instruction, builder.phi(Type::int(32)));
            self.phis.push(instruction);
            return;
        }
        let operands = instruction.operands();
        let tainted = || operands.iter().filter_map(|operand| self.of.get(operand).copied());
        let taint_of = |index: usize| self.get(operands[index]);
        let Some(any) = either(builder, tainted()) else { return };
        let is_scalar = instruction.ty().vector_length().is_none();
        let taint = match instruction.opcode() {
            Some(LLVMSelect) if operands[0].ty() == Type::int(1) => {
                let chosen = builder.select(operands[0], taint_of(1), taint_of(2));
                builder.select(builder.nonzero(taint_of(0)), computed(builder, taint_of(0)), chosen)
            }
            // Setting one part of an uninitialised whole is how it comes to be initialised.
            Some(LLVMInsertElement | LLVMInsertValue | LLVMShuffleVector) => return,
            Some(LLVMAnd) if is_bit_field_assignment(instruction) => return,
            Some(LLVMAnd | LLVMMul) if is_scalar => {
                let is_initialised_zero = |index: usize| {
                    builder.and(
                        builder.equal(taint_of(index), untainted()),
                        builder.equal(operands[index], instruction.ty().zero()),
                    )
                };
                builder.select(
                    builder.freeze(builder.or(is_initialised_zero(0), is_initialised_zero(1))),
                    untainted(),
                    computed(builder, any),
                )
            }
            Some(
                LLVMBitCast | LLVMAddrSpaceCast | LLVMPtrToInt | LLVMIntToPtr | LLVMZExt | LLVMSExt
                | LLVMTrunc | LLVMFreeze | LLVMExtractElement | LLVMExtractValue,
            ) => any,
            _ => computed(builder, any),
        };
        self.of.insert(instruction, taint);
    }

    pub fn finish(self) {
        for &phi in &self.phis {
            for (value, from) in phi.incoming() {
                self.of[&phi].add_incoming(self.get(value), from);
            }
        }
    }
}

/// Clang names the steps of a bit-field's read-modify-write.
fn is_bit_field_assignment(masking: Value) -> bool {
    masking.name().starts_with("bf.clear")
        && masking
            .users()
            .iter()
            .all(|user| user.name().starts_with("bf.set") || user.is_op(Opcode::LLVMStore))
}
