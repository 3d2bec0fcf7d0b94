//! A twin's float sums. They keep the form of atomics, with a site that tells them from the program's own.

use atomscope_atomics::{Atomic, Flavor, Op, Operation, Order, Scope, Space, Target, Type as Cell};
use atomscope_image::{Site, SiteKind};

use crate::analysis::flow::is_consumed;
use crate::combine::Spaces;
use crate::form::{AtomicCall, Marker, atomics_in};
use crate::ir::{Builder, Value};
use crate::sites::Sites;

/// How an element is summed. `formats.h` has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Format {
    F16 = 0,
    SaturatingF16 = 1,
    Bf16 = 2,
    F32 = 3,
    F64 = 4,
}

impl Format {
    pub fn number(self) -> Value {
        Value::u32(self as u32)
    }
}

#[derive(Clone, Copy)]
pub struct Sum {
    pub call: AtomicCall,
    /// As the program wrote it, if [`Sum::make_exact`] gave it. Its space may be better known.
    pub atomic: Atomic,
}

/// Whether it is a float add, subtract, min or max that another work-item may contend for.
pub fn computes_on_floats(Atomic { operation, space, .. }: Atomic) -> bool {
    operation.ty.is_float() && !operation.op.moves_bits() && space != Space::Private
}

/// Rereads an atomic call, whose operands an earlier rewrite may have replaced.
pub fn atomic_call(call: Value) -> AtomicCall {
    match Marker::of(call) {
        Some(Marker::Atomic(atomic)) => atomic,
        _ => unreachable!("the caller has found an atomic"),
    }
}

/// A copy of an atomic call that names a new site, and orders nothing if that says so.
pub fn emit_as(builder: &Builder, call: AtomicCall, atomic: Atomic, sites: &mut Sites) -> AtomicCall {
    let site = sites.add_like(call.site, SiteKind::Atomic(atomic));
    let is_relaxed = atomic.order == Some(Order::Relaxed);
    let order = if is_relaxed { Value::u32(Order::Relaxed.number()) } else { call.order };
    atomic_call(Marker::Atomic(AtomicCall { site, order, ..call }).emit(builder).located_at(call.call))
}

/// The same atomic as one that nothing combines, and that orders nothing.
pub fn internal(atomic: Atomic, op: Op, ty: Cell) -> Atomic {
    let (operation, order) = (Operation { op, ty, flavor: Flavor::Internal }, Some(Order::Relaxed));
    Atomic { operation, order, failure_order: order, ..atomic }
}

impl Sum {
    /// `None` if it is only CUDA's way to spell an atomic load. `reached` is the twin and what it can call.
    pub fn make_exact(written: Value, reached: &[Value], sites: &mut Sites) -> Option<Self> {
        let (call, builder) = (atomic_call(written), &Builder::before(written));
        let mut atomic = call.described(&sites.sites);
        let Operation { op, ty, .. } = atomic.operation;
        if is_consumed(written) {
            let load = Atomic { operation: Operation { op: Op::Load, ..atomic.operation }, ..atomic };
            written.replace_with(emit_as(builder, call, load, sites).call);
            return None;
        }
        if atomic.space == Space::Generic && Spaces::of(reached).is_global(call.cell) {
            atomic.space = Space::Global;
        }
        let may_be_private = atomic.space == Space::Generic;
        let exact = emit_as(builder, call, internal(atomic, op, ty), sites);
        if written.is_used() {
            written.replace_uses_with(written.ty().undefined());
        }
        if may_be_private {
            // A work-item's own variable has only its addends, in the order of its code, and is gone before any rounding.
            let space = Marker::SpaceOf(call.cell).emit(builder);
            let private = Atomic { space: Space::Private, ..atomic };
            builder.if_else(
                builder.equal(space, Value::u32(Space::Private as u32)),
                |builder| _ = emit_as(builder, call, private, sites),
                |builder| exact.call.move_before(builder.block().terminator()),
            );
        }
        written.erase();
        Some(Self { call: exact, atomic })
    }

    /// An exact sum is relaxed, so fences give it the order that the program asked for.
    pub fn add_fences(&self, sites: &mut Sites) {
        let (order, scope) = (self.atomic.sufficient_order(), self.atomic.scope.unwrap_or(Scope::System));
        let mut fence = |builder: Builder| {
            let kind = SiteKind::Fence { order: Some(order), scope: Some(scope) };
            Marker::fence(sites.add_like(self.call.site, kind), order, scope).emit(&builder);
        };
        if order.releases() {
            fence(Builder::before(self.call.call));
        }
        if order.acquires() {
            fence(Builder::after(self.call.call));
        }
    }

    /// Those of a twin, or of a function that a back end has made from one.
    pub fn all_in(function: Value, sites: &[Site]) -> Vec<Self> {
        let sums = atomics_in(function).map(|call| Self { call, atomic: call.described(sites) });
        sums.filter(|sum| computes_on_floats(sum.atomic) && sum.atomic.operation.flavor == Flavor::Internal)
            .collect()
    }

    pub fn may_be_in(&self, space: Space) -> bool {
        [space, Space::Generic].contains(&self.atomic.space)
    }

    pub fn format(&self, target: Target) -> Format {
        let ty = self.atomic.operation.ty.element();
        let element = Operation { op: Op::Add, ty, ..self.atomic.operation };
        match ty {
            Cell::F16 if target.arithmetic(element, Space::Global).saturates => Format::SaturatingF16,
            Cell::F16 => Format::F16,
            Cell::Bf16 => Format::Bf16,
            Cell::F32 => Format::F32,
            _ => Format::F64,
        }
    }
}

/// Each element of an atomic's cell, with its part of the operand.
pub fn elements(builder: &Builder, call: AtomicCall, ty: Cell) -> Vec<(Value, Value)> {
    let element = |index: u32| {
        let shift = call.operand.ty().constant((index * ty.element().bits()).into());
        let cell = builder.offset(call.cell, (index * ty.element().bytes()) as usize);
        (cell, builder.resize(builder.lshr(call.operand, shift), ty.element().bits()))
    };
    (0..ty.elements()).map(element).collect()
}
