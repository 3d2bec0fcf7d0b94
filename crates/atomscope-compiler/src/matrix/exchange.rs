//! The private memory in which a lane of CPU code gives the runtime its registers, and takes the results.

use std::mem::offset_of;

use atomscope_image::matrix::{Exchange, MAX_REGISTERS};
use atomscope_image::warpgroup;

use crate::ir::{Builder, Type, Value};

/// A function that has no `wgmma` gets only the first.
#[repr(C)]
pub struct Exchanges {
    pub warp: Exchange,
    pub warpgroup: warpgroup::Exchange,
}

/// These stand for accesses to the [`Exchanges`], which must not be checked. Each takes an offset into them first.
const PUT: &str = "cpu.matrix.put.";
const GET: &str = "cpu.matrix.get";
const ADDRESS: &str = "cpu.matrix.address";

pub fn put(builder: &Builder, offset: usize, value: Value) {
    let name = format!("{PUT}{}", value.ty().int_bits().unwrap_or_default());
    builder.call_named(Type::void(), &name, &[Value::u64(offset as u64), value]);
}

pub fn get(builder: &Builder, offset: usize) -> Value {
    builder.call_named(Type::int(32), GET, &[Value::u64(offset as u64)])
}

pub fn address(builder: &Builder) -> Value {
    builder.call_named(Type::int(64), ADDRESS, &[])
}

/// A register on its way to or from the runtime.
pub struct Transfer {
    /// The offsets of its taint's two parts.
    pub undefined: usize,
    pub origin: usize,
    /// `None` for a result.
    pub given: Option<Value>,
}

impl Transfer {
    pub fn of(call: Value) -> Option<Self> {
        let is_given = call.calls(PUT);
        let offset = (is_given || call.calls(GET)).then(|| call.operand(0).as_int())?? as usize;
        let given = is_given.then(|| call.operand(1));
        Self::within::<MAX_REGISTERS>(offset_of!(Exchanges, warp), offset, given).or_else(|| {
            Self::within::<{ warpgroup::REGISTERS }>(offset_of!(Exchanges, warpgroup), offset, given)
        })
    }

    /// If the offset is a register's, in the exchange that begins at `start`.
    fn within<const COUNT: usize>(start: usize, offset: usize, given: Option<Value>) -> Option<Self> {
        let past_first = offset.checked_sub(start + offset_of!(Exchange<COUNT>, registers))?;
        (past_first < 4 * COUNT).then(|| Self {
            undefined: start + offset_of!(Exchange<COUNT>, undefined) + past_first,
            origin: start + offset_of!(Exchange<COUNT>, origins) + past_first,
            given,
        })
    }
}

/// Gives a function one place for all its instructions.
pub fn place(function: Value) {
    let calls: Vec<Value> =
        function.instructions().into_iter().filter(|each| each.calls("cpu.matrix.")).collect();
    let is_wide =
        |call: &Value| call.calls(PUT) && call.operand(0).as_int() >= Some(size_of::<Exchange>() as i64);
    let bytes = if calls.iter().any(is_wide) { size_of::<Exchanges>() } else { size_of::<Exchange>() };
    let mut slot = None;
    for call in calls {
        let builder = &Builder::before(call);
        let words = Type::int(64).array((bytes / size_of::<u64>()) as u64);
        let exchange = *slot.get_or_insert_with(|| builder.slot(words));
        let field = |offset| builder.index(Type::int(8), exchange, &[offset]);
        call.replace_with(match call.arguments()[..] {
            [offset, value] => builder.store(builder.freeze(value), field(offset)),
            [offset] => builder.load(call.ty(), field(offset)),
            _ => builder.address(exchange),
        });
    }
}
