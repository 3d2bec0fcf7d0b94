//! The atomics whose operands can be folded into one, and how.

use atomscope_atomics::{Arithmetic, Atomic, Flavor, Op, Operation, Order, Scope, Space, Type as Cell};
use atomscope_image::SiteKind;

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
            Op::Min | Op::Max | Op::And | Op::Or | Op::Xor if ty.is_integer() => op,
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

    /// The operand that leaves every cell as it is.
    pub fn identity(self) -> Value {
        let sign = 1u64 << (self.ty.bits() - 1);
        self.bits().constant(match (self.op, self.ty.is_signed()) {
            _ if self.ty.is_float() => sign,
            (Op::Min, true) => sign - 1,
            (Op::Max, true) => sign,
            (Op::Min | Op::And, _) => u64::MAX,
            _ => 0,
        })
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
}

impl StandIn {
    /// It takes the place in the source of the `original` site.
    pub fn new(sites: &mut Sites, original: u32, Update { op, ty }: Update, space: Space) -> Self {
        let mut site = sites.sites[original as usize].clone();
        let flavor = match site.kind {
            SiteKind::Atomic(atomic) if space == Space::Global => atomic.operation.flavor,
            _ => Flavor::Plain,
        };
        let scope = if space == Space::Global { Scope::Device } else { Scope::Group };
        site.kind = SiteKind::Atomic(Atomic {
            operation: Operation { op, ty, flavor },
            space,
            order: Some(Order::Relaxed),
            failure_order: Some(Order::Relaxed),
            scope: Some(scope),
        });
        sites.sites.push(site);
        Self { site: sites.sites.len() as u32 - 1, scope }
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
        builder.extract(Marker::Atomic(call).emit(builder), 0)
    }
}
