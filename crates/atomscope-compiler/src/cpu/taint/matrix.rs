//! The runtime passes taints through a matrix instruction beside its registers.

use super::{Taint, Taints};
use crate::ir::{Builder, Value};
use crate::matrix::exchange::{Transfer, get, put};

impl Taints {
    pub(super) fn transfer(&mut self, call: Value, Transfer { undefined: bits, origin, given }: Transfer) {
        let builder = &Builder::before(call);
        match given.map(|value| self.get(value)) {
            Some(taint) => {
                put(builder, bits, taint.bits);
                put(builder, origin, taint.origin);
            }
            None => self.set(call, Taint { bits: get(builder, bits), origin: get(builder, origin) }),
        }
    }
}
