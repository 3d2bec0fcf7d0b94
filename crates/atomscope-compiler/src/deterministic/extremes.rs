//! Float minima and maxima. Their order matters only where zeros of both signs meet, as the first to arrive stays.

use atomscope_atomics::{Op, Operation, Type as Cell};

use super::sum::{atomic_call, elements, emit_as, internal};
use crate::arithmetic::value_type;
use crate::form::AtomicCall;
use crate::ir::{Builder, Value};
use crate::sites::Sites;

/// On a min or max that stands for a loop of the program's in which a NaN beats every number.
pub const NAN_WINS: &str = "atomscope-nan-wins";

/// Makes -0 count as less than +0: a zero that should have won then replaces the other one.
pub fn settle_ties(extreme: Value, sites: &mut Sites) {
    let (call, builder) = (atomic_call(extreme), &Builder::after(extreme));
    let atomic = call.described(&sites.sites);
    let Operation { op, ty, .. } = atomic.operation;
    let word = Cell::integer(ty.element().bits(), false).expect("a float is as wide as some integer");
    let sign = 1 << (word.bits() - 1);
    for (cell, offered) in elements(builder, call, ty) {
        let zeros = if op == Op::Max { [0, sign] } else { [sign, 0] };
        let [winner, loser] = zeros.map(|bits| offered.ty().constant(bits));
        let mut write = |builder: &Builder, op, operand| {
            let call = AtomicCall { cell, operand, expected: loser, ..call };
            emit_as(builder, call, internal(atomic, op, word), sites);
        };
        builder.when(builder.equal(offered, winner), |builder| write(builder, Op::Cas, winner));
        if extreme.has_attribute(NAN_WINS) {
            let float = value_type(ty.element());
            let (number, nan) = (builder.reinterpret(offered, float), float.real(f64::NAN));
            builder.when(builder.is_nan(number), |builder| {
                write(builder, Op::Store, builder.reinterpret(nan, offered.ty()))
            });
        }
    }
}
