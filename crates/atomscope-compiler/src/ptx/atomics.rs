//! Atomics and fences as inline PTX, because LLVM drops the order and scope of `atomicrmw`.
//!
//! The opcodes come from [`ptx`], the table that `explain` reads too. This file adds their operands, and a
//! compare-exchange loop where the table has no instruction or its instruction would give other values
//! than the target's.

use atomscope_atomics::lowering::ptx::{self, Extensions, Qualifiers};
use atomscope_atomics::{Arithmetic, Atomic, Op, Order, Scope, Space, Target, Type as Cell};
use atomscope_image::{Manifest, SiteKind};

use crate::analysis::flow::is_consumed;
use crate::arithmetic::{self, is_unaffected_by_denormals, retry_loop, seldom_writes, unless_unchanged};
use crate::combine::retry_loops::LOOKS_FIRST;
use crate::form::AtomicCall;
use crate::ir::{Builder, Type, Value, address_space};

/// On an atomic whose result is unused and which carries no signal: a reduction is enough.
pub const REDUCES: &str = "atomscope-reduces";

/// The vector forms are left out, so that a program with such atomics runs on chips before `sm_90`.
fn extensions(target: Target) -> Extensions {
    Extensions { vectors: false, ..Extensions::of(target, Space::Global) }
}

pub fn needs_hopper(manifest: &Manifest) -> bool {
    manifest.sites.iter().any(|site| match site.kind {
        SiteKind::Atomic(Atomic { operation, .. }) => {
            operation.ty.bytes() == 16 && (operation.op == Op::Exchange || operation.op.is_cas())
                || operation.ty.element() == Cell::Bf16 && extensions(manifest.target).bfloat_add
        }
        _ => false,
    })
}

/// Every chip can load and store 16 bytes atomically, but only newer PTX can say so.
pub fn moves_16_bytes(manifest: &Manifest) -> bool {
    manifest.sites.iter().any(|site| match site.kind {
        SiteKind::Atomic(Atomic { operation, .. }) => operation.ty.bytes() == 16 && operation.op.moves_bits(),
        _ => false,
    })
}

pub fn fence(builder: &Builder, order: Order, scope: Scope) {
    if order != Order::Relaxed {
        // A fence at thread scope has no instruction, but the empty assembly still holds the optimiser back.
        let text = ptx::fence(order, scope).map_or(String::new(), |opcode| opcode + ";");
        builder.assembly(Type::void(), &text, &[], &[]);
    }
}

pub fn lower(builder: &Builder, call: AtomicCall, atomic: Atomic, target: Target) -> Value {
    let arithmetic = target.arithmetic(atomic.operation, atomic.space);
    if atomic.space == Space::Private {
        return call.result(builder, arithmetic::plain_update(builder, arithmetic, call));
    }
    if let Some(opcode) = ptx::leading_fence(&atomic) {
        builder.assembly(Type::void(), &(opcode + ";"), &[], &[]);
    }
    let access = Access {
        cell: call.cell,
        qualifiers: Qualifiers::of(&atomic),
        extensions: extensions(target),
        reduces: call.call.has_attribute(REDUCES),
    };
    let perform = |builder: &Builder| access.perform(builder, arithmetic, call.operand, call.expected);
    if !call.call.has_attribute(LOOKS_FIRST) {
        return call.result(builder, perform(builder));
    }
    // At group scope the multiprocessor's own cache can answer. A stale value that nothing uses only costs an atomic.
    let scope = if is_consumed(call.call) { access.qualifiers.scope } else { Scope::Group };
    let nearby = Access { qualifiers: Qualifiers { scope, ..access.qualifiers }, ..access };
    let seen = nearby.load(builder, arithmetic.ty.bits());
    let new = arithmetic::apply(builder, arithmetic, seen, call.operand, call.expected);
    call.result(builder, unless_unchanged(builder, seen, new, perform))
}

#[derive(Clone, Copy)]
struct Access {
    cell: Value,
    qualifiers: Qualifiers,
    extensions: Extensions,
    reduces: bool,
}

impl Access {
    /// Returns the old bits.
    fn perform(self, builder: &Builder, arithmetic: Arithmetic, operand: Value, expected: Value) -> Value {
        let Arithmetic { op, ty, .. } = arithmetic;
        let by_loop = |builder: &Builder| self.by_loop(builder, arithmetic, operand, expected);
        let suffix = match ptx::suffix(op, ty, self.extensions) {
            Some(suffix) if !arithmetic.saturates => suffix,
            None if matches!(ty, Cell::F32x2 | Cell::F32x4) => {
                return self.by_elements(builder, arithmetic, operand);
            }
            _ => return by_loop(builder),
        };
        let update = |builder: &Builder| {
            let operand = if op == Op::Sub { negate(builder, ty, operand) } else { operand };
            self.update(builder, op, &suffix, operand)
        };
        // The instruction flushes f32 denormals in global memory, as only NVIDIA's targets expect.
        let may_flush_wrongly =
            ty == Cell::F32 && !arithmetic.flushes_denormals && self.qualifiers.space != Space::Shared;
        match op {
            Op::Load => self.load(builder, ty.bits()),
            Op::Store => self.store(builder, operand),
            Op::Cas | Op::WeakCas => self.compare_exchange(builder, expected, operand),
            Op::Add | Op::Sub if may_flush_wrongly => {
                builder.choose(is_unaffected_by_denormals(builder, operand), update, by_loop)
            }
            _ => update(builder),
        }
    }

    fn by_elements(self, builder: &Builder, arithmetic: Arithmetic, operand: Value) -> Value {
        let (element, count) = (arithmetic.ty.element(), arithmetic.ty.elements());
        let operands = builder.reinterpret(operand, Type::int(element.bits()).vector(count));
        let old = (0..count).fold(operands, |old, index| {
            let access = Self { cell: builder.offset(self.cell, (index * element.bytes()) as usize), ..self };
            let operand = builder.extract_element(operands, index);
            let found = access.perform(builder, Arithmetic { ty: element, ..arithmetic }, operand, operand);
            builder.insert_element(old, index, found)
        });
        builder.reinterpret(old, operand.ty())
    }

    fn by_loop(self, builder: &Builder, arithmetic: Arithmetic, operand: Value, expected: Value) -> Value {
        let bits = arithmetic.ty.bits();
        let apply = |builder: &Builder, old| arithmetic::apply(builder, arithmetic, old, operand, expected);
        if bits > 8 {
            let may_only_read = self.qualifiers.order == Order::Relaxed && seldom_writes(arithmetic.op);
            return self.retry(builder, bits, may_only_read, apply);
        }
        // PTX has no one-byte compare-and-swap, so update the byte inside its word.
        let position = builder.and(builder.address(self.cell), Value::u64(3));
        let word = builder.index(Type::int(8), self.cell, &[builder.sub(Value::u64(0), position)]);
        let shift = builder.mul(builder.resize(position, 32), Value::u32(8));
        let byte_of = |builder: &Builder, word| builder.resize(builder.lshr(word, shift), 8);
        let old = Self { cell: word, ..self }.retry(builder, 32, false, |builder, word| {
            let old = byte_of(builder, word);
            let change = builder.resize(builder.xor(old, apply(builder, old)), 32);
            builder.xor(word, builder.shl(change, shift))
        });
        byte_of(builder, old)
    }

    fn retry(
        self,
        builder: &Builder,
        bits: u32,
        may_only_read: bool,
        update: impl FnOnce(&Builder, Value) -> Value,
    ) -> Value {
        let relaxed = Qualifiers { order: Order::Relaxed, ..self.qualifiers };
        let seed = Self { qualifiers: relaxed, ..self }.load(builder, bits);
        retry_loop(builder, seed, update, |builder, expected, new| {
            let exchange = |builder: &Builder| self.compare_exchange(builder, expected, new);
            if may_only_read { unless_unchanged(builder, expected, new, exchange) } else { exchange(builder) }
        })
    }

    fn compare_exchange(self, builder: &Builder, expected: Value, new: Value) -> Value {
        let (bits, mnemonic) = (width(new), ptx::mnemonic(Op::Cas));
        self.instruction(builder, mnemonic, &ptx::compare_exchange_suffix(bits), Some(bits), &[expected, new])
    }

    /// A read-modify-write of one operand.
    fn update(self, builder: &Builder, op: Op, suffix: &str, operand: Value) -> Value {
        match ptx::reduction_mnemonic(op).filter(|_| self.reduces) {
            Some(mnemonic) => {
                self.instruction(builder, mnemonic, suffix, None, &[operand]);
                operand.ty().undefined()
            }
            None => self.instruction(builder, ptx::mnemonic(op), suffix, Some(width(operand)), &[operand]),
        }
    }

    /// PTX has no one-byte registers, so a byte is loaded and stored through a wider one.
    fn load(self, builder: &Builder, bits: u32) -> Value {
        let (mnemonic, suffix) = (ptx::mnemonic(Op::Load), ptx::transfer_suffix(bits));
        builder.resize(self.instruction(builder, mnemonic, &suffix, Some(bits.max(16)), &[]), bits)
    }

    fn store(self, builder: &Builder, operand: Value) -> Value {
        let bits = width(operand);
        let (mnemonic, suffix) = (ptx::mnemonic(Op::Store), ptx::transfer_suffix(bits));
        self.instruction(builder, mnemonic, &suffix, None, &[builder.resize(operand, bits.max(16))]);
        operand
    }

    /// `opcode result, [cell], operands;`
    fn instruction(
        self,
        builder: &Builder,
        mnemonic: &str,
        suffix: &str,
        result: Option<u32>,
        operands: &[Value],
    ) -> Value {
        let number = match self.qualifiers.space {
            Space::Global => address_space::GLOBAL,
            Space::Shared => address_space::SHARED,
            Space::Generic | Space::Private => address_space::GENERIC,
        };
        let mut constraints: Vec<String> =
            result.map(|bits| format!("={}", register(bits))).into_iter().collect();
        let address = constraints.len();
        constraints.push("l".into());
        constraints.extend(operands.iter().map(|&operand| register(width(operand)).to_owned()));
        let place = |index| if index == address { format!("[${index}]") } else { format!("${index}") };
        let places: Vec<String> = (0..constraints.len()).map(place).collect();

        let text = format!("{} {};", self.qualifiers.opcode(mnemonic, suffix), places.join(", "));
        let arguments = [&[builder.reinterpret(self.cell, Type::pointer_in(number))], operands].concat();
        let constraints: Vec<&str> = constraints.iter().map(String::as_str).collect();
        builder.assembly(result.map_or(Type::void(), Type::int), &text, &constraints, &arguments)
    }
}

/// The bits of the operand's negation, as a value of this type.
fn negate(builder: &Builder, ty: Cell, operand: Value) -> Value {
    if ty.is_integer() {
        return builder.sub(operand.ty().zero(), operand);
    }
    let bits = ty.element().bits();
    let signs = Type::int(bits).vector(ty.elements()).constant(1 << (bits - 1));
    builder.xor(operand, builder.reinterpret(signs, operand.ty()))
}

fn width(value: Value) -> u32 {
    value.ty().int_bits().unwrap_or(64)
}

/// The constraint for a register of this width. PTX takes bit registers for every type.
fn register(bits: u32) -> &'static str {
    match bits {
        16 => "h",
        32 => "r",
        64 => "l",
        _ => "q",
    }
}
