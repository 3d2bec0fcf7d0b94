//! The atomics whose operands can be folded into one, and how.

use atomscope_atomics::{Arithmetic, Atomic, Flavor, Op, Operation, Order, Scope, Space, Type as Cell};
use atomscope_image::SiteKind;

use super::retry_loops::LOOKS_FIRST;
use crate::arithmetic;
use crate::form::{AtomicCall, Marker};
use crate::ir::{Builder, Type, Value};
use crate::sites::Sites;

/// An associative and commutative operation. A subtraction is an addition here, and so is an
/// increment or decrement that wraps where an integer does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Update {
    pub op: Op,
    pub ty: Cell,
}

impl Update {
    pub fn of(call: AtomicCall, Operation { op, ty, .. }: Operation) -> Option<Self> {
        let op = match op {
            Op::Add | Op::Sub => Op::Add,
            Op::Inc | Op::Dec if call.operand.as_int() == Some(-1) => Op::Add,
            Op::Min | Op::Max | Op::And | Op::Or | Op::Xor => op,
            _ => return None,
        };
        let ty = match ty {
            Cell::I32 if !matches!(op, Op::Min | Op::Max) => Cell::U32,
            Cell::I64 if !matches!(op, Op::Min | Op::Max) => Cell::U64,
            Cell::I32 | Cell::U32 | Cell::I64 | Cell::U64 | Cell::F32 | Cell::F64 => ty,
            _ => return None,
        };
        Some(Self { op, ty })
    }

    pub fn bits(self) -> Type {
        Type::int(self.ty.bits())
    }

    /// Whether folding the operands can change the result, as in a float sum.
    pub fn rounds(self) -> bool {
        self.ty.is_float() && self.op == Op::Add
    }

    /// The operand that leaves every cell as it is. For a float maximum or minimum that is a NaN.
    pub fn identity(self) -> Value {
        self.bits().constant(self.identity_bits())
    }

    pub fn identity_bits(self) -> u64 {
        let sign = 1u64 << (self.ty.bits() - 1);
        match (self.op, self.ty.is_signed()) {
            _ if self.rounds() => sign,
            (Op::Min, true) => sign - 1,
            (Op::Max, true) => sign,
            (Op::Max, false) if self.ty.is_integer() => 0,
            (Op::Min | Op::Max | Op::And, _) => sign | (sign - 1),
            _ => 0,
        }
    }

    /// What stands for the operand of an atomic that was written as `written`.
    pub fn operand(self, builder: &Builder, written: Op, operand: Value) -> Value {
        match written {
            Op::Sub if self.ty.is_float() => builder.xor(operand, self.identity()),
            Op::Sub => builder.sub(self.bits().zero(), operand),
            Op::Inc => self.bits().constant(1),
            Op::Dec => self.bits().all_ones(),
            _ => operand,
        }
    }

    pub fn apply(self, builder: &Builder, left: Value, right: Value) -> Value {
        arithmetic::apply(builder, Arithmetic::plain(self.op, self.ty), left, right, right)
    }

    /// Folds an operand into private memory.
    pub fn accumulate(self, builder: &Builder, place: Value, operand: Value) {
        builder.store(self.apply(builder, builder.load(self.bits(), place), operand), place);
    }

    pub fn differs_from_identity(self, builder: &Builder, operand: Value) -> Value {
        builder.not(builder.equal(operand, self.identity()))
    }
}

/// A relaxed atomic that stands in for the program's own.
#[derive(Clone, Copy)]
pub struct StandIn {
    site: u32,
    scope: Scope,
    looks_first: bool,
}

impl StandIn {
    /// It takes the place in the source of the `original` site.
    pub fn new(sites: &mut Sites, original: u32, Update { op, ty }: Update, space: Space) -> Self {
        let flavor = match sites.sites[original as usize].kind {
            SiteKind::Atomic(atomic) if space == Space::Global => atomic.operation.flavor,
            _ => Flavor::Plain,
        };
        let scope = if space == Space::Global { Scope::Device } else { Scope::Group };
        let kind = SiteKind::Atomic(Atomic {
            operation: Operation { op, ty, flavor },
            space,
            order: Some(Order::Relaxed),
            failure_order: Some(Order::Relaxed),
            scope: Some(scope),
        });
        Self { site: sites.add_like(original, kind), scope, looks_first: false }
    }

    /// See [`LOOKS_FIRST`].
    pub fn looking_first(self, looks_first: bool) -> Self {
        Self { looks_first, ..self }
    }

    /// Returns the old bits.
    pub fn emit(self, builder: &Builder, cell: Value, operand: Value) -> Value {
        self.exchange(builder, cell, operand, operand)
    }

    pub fn exchange(self, builder: &Builder, cell: Value, expected: Value, operand: Value) -> Value {
        let (order, scope) = (Value::u32(Order::Relaxed as u32), Value::u32(self.scope as u32));
        let cell = builder.generic(cell);
        let call = AtomicCall {
            call: cell,
            site: self.site,
            cell,
            operand,
            expected,
            order,
            failure_order: order,
            scope,
        };
        let call = Marker::Atomic(call).emit(builder);
        if self.looks_first {
            call.add_attribute(LOOKS_FIRST);
        }
        builder.extract(call, 0)
    }
}
