//! Follows uninitialised values through a function, and reports one where it matters.
//!
//! Each value has a [`Taint`]. Checked code computes those of its values and private variables, and the runtime keeps
//! those of all other memory, so it is the runtime that sees a value reach the host.

mod atomics;
mod calls;
mod choices;
mod matrix;
mod private;
mod rules;
mod variables;
mod waves;

use std::collections::{HashMap, HashSet};
use std::mem::offset_of;

use atomscope_image::SiteKind;
use atomscope_image::abi::{CheckHooks, Item, Use};

pub use self::private::PrivateTaints;
pub use self::variables::may_read_padding;
use super::context::{call_check_hook, item_field, set_item_field};
use crate::analysis::flow::is_pure;
use crate::analysis::seeds::Guesses;
use crate::form::Marker;
use crate::ir::{Builder, Module, Opcode, Type, Value};
use crate::matrix::exchange::Transfer;
use crate::sites::Sites;
use crate::unwritten::Mark;

/// Both are zero, or neither is. Most arithmetic needs only the origin, and the optimiser drops unused bits.
#[derive(Clone, Copy)]
pub struct Taint {
    /// An integer as wide as the value, with a one for each uninitialised bit.
    bits: Value,
    /// See [`Item::taint`].
    pub origin: Value,
}

fn no_origin() -> Value {
    Value::u32(0)
}

/// The origin of what this site reads. `counts` if even a copy must not reach the host.
fn origin_at(site: u32, counts: bool) -> Value {
    Value::u32(if counts { (site + 1).wrapping_neg() } else { site + 1 })
}

fn computed(builder: &Builder, origin: Value) -> Value {
    builder.sub(no_origin(), builder.intrinsic("llvm.abs", &[origin.ty()], &[origin, Value::bool(false)]))
}

/// One that is not zero, and if possible one that has been computed on.
fn either(builder: &Builder, origins: impl IntoIterator<Item = Value>) -> Value {
    let some = origins.into_iter().filter(|origin| !origin.is_zero());
    some.reduce(|left, right| builder.intrinsic("llvm.umax", &[left.ty()], &[left, right]))
        .unwrap_or(no_origin())
}

/// How many bits the taint of such a value has.
fn width(module: Module, ty: Type) -> u32 {
    match (ty.int_bits(), ty.vector_length()) {
        (Some(bits), _) => bits,
        (_, Some(length)) => length * width(module, ty.element()),
        _ => (8 * module.stored_size_of(ty) as u32).max(1),
    }
}

/// So many of the bits, from an offset on.
fn slice(builder: &Builder, bits: Value, offset: u32, width: u32) -> Value {
    builder
        .resize(if offset == 0 { bits } else { builder.lshr(bits, bits.ty().constant(offset.into())) }, width)
}

/// The reverse, with zeros around them.
fn placed(builder: &Builder, bits: Value, offset: u32, width: u32) -> Value {
    let wide = builder.resize(bits, width);
    if offset == 0 { wide } else { builder.shl(wide, wide.ty().constant(offset.into())) }
}

impl Taint {
    pub fn none(module: Module, ty: Type) -> Self {
        Self { bits: Type::int(width(module, ty)).zero(), origin: no_origin() }
    }

    /// Every bit is uninitialised, unless the origin is zero.
    fn whole(builder: &Builder, origin: Value, width: u32) -> Self {
        Self { bits: builder.cast(Opcode::LLVMSExt, builder.nonzero(origin), Type::int(width)), origin }
    }

    /// The bits may have turned out to be zero.
    fn of_bits(builder: &Builder, bits: Value, origin: Value) -> Self {
        Self { bits, origin: builder.select(builder.nonzero(bits), origin, no_origin()) }
    }

    pub fn is_none(self) -> bool {
        self.origin.is_zero()
    }

    fn width(self) -> u32 {
        self.bits.ty().int_bits().unwrap_or_default()
    }

    /// Adds the piece at this byte, for which a hook has just returned `origin`.
    pub fn with_piece_from_hook(self, builder: &Builder, origin: Value, offset: usize, bytes: u32) -> Self {
        let given = item_field(builder, Type::int(8 * bytes), offset_of!(Item, undefined)).aligned(8);
        let piece = builder.select(builder.unlikely(builder.nonzero(origin)), given, given.ty().zero());
        let bits = builder.or(self.bits, placed(builder, piece, 8 * offset as u32, self.width()));
        Self { bits, origin: either(builder, [self.origin, origin]) }
    }

    /// Leaves the bits of the piece at this byte for the next hook, and returns the origin to pass to it.
    pub fn piece_for_hook(self, builder: &Builder, offset: usize, bytes: u32) -> Value {
        if !self.is_none() {
            let piece = slice(builder, self.bits, 8 * offset as u32, 8 * bytes);
            set_item_field(builder, offset_of!(Item, undefined), piece).aligned(8);
        }
        self.origin
    }

    /// As one value, which a phi can take.
    pub fn packed(self, builder: &Builder) -> Value {
        builder.pair(self.bits, self.origin)
    }

    pub fn unpacked(builder: &Builder, packed: Value) -> Self {
        Self { bits: builder.extract(packed, 0), origin: builder.extract(packed, 1) }
    }
}

pub struct Taints {
    module: Module,
    of: HashMap<Value, Taint>,
    /// The values that can be uninitialised at all. Loop counters and the like need no taint.
    suspects: HashSet<Value>,
    /// Each with the phis of its taint.
    phis: Vec<(Value, Taint)>,
    choices: choices::Choices,
    variables: variables::Variables,
    guesses: Guesses,
}

impl Taints {
    /// Before anything changes the function.
    pub fn new(function: Value, guesses: Guesses) -> Self {
        let choices = choices::Choices::find(function);
        Self {
            module: function.module(),
            of: HashMap::new(),
            suspects: suspects(function, &choices),
            phis: Vec::new(),
            choices,
            variables: variables::Variables::find(function),
            guesses,
        }
    }

    pub fn set(&mut self, value: Value, taint: Taint) {
        self.of.insert(value, taint);
    }

    fn find(&self, value: Value) -> Option<Taint> {
        self.variables
            .as_read(value)
            .or_else(|| self.of.get(&value).copied())
            .filter(|taint| !taint.is_none())
    }

    pub fn get(&self, value: Value) -> Taint {
        self.find(value).unwrap_or_else(|| Taint::none(self.module, value.ty()))
    }

    fn origin_of(&self, builder: &Builder, values: &[Value]) -> Value {
        either(builder, values.iter().filter_map(|&value| Some(self.find(value)?.origin)))
    }

    /// Reports the operands of an instruction if any is uninitialised.
    pub fn require(&self, sites: &mut Sites, instruction: Value, values: &[Value], purpose: Use) {
        let builder = &Builder::before(instruction);
        let origin = self.origin_of(builder, values);
        if !origin.is_zero() {
            report(builder, sites.add(instruction, SiteKind::Call), origin, purpose);
        }
    }

    /// Gives a pure instruction its taint. Operands come first, except a phi's.
    pub fn propagate(&mut self, instruction: Value) {
        if !self.suspects.contains(&instruction) || self.guesses.tests.contains(&instruction) {
            return;
        }
        let builder = &Builder::before(instruction);
        let taint = if instruction.is_op(Opcode::LLVMPHI) {
            let bits = builder.phi(Type::int(width(self.module, instruction.ty())));
            let taint = Taint { bits, origin: builder.phi(Type::int(32)) };
            self.phis.push((instruction, taint));
            self.choices.decide(instruction, taint)
        } else if Mark::of(instruction).is_some() {
            variables::unread(builder, instruction)
        } else if instruction.operands().into_iter().any(|operand| self.find(operand).is_some()) {
            rules::apply(builder, self, instruction)
        } else {
            return;
        };
        self.set(instruction, taint);
    }

    /// For any instruction that is no access, no wave call, and not pure.
    pub fn other(&mut self, sites: &mut Sites, private: &PrivateTaints, instruction: Value) {
        if let Some(condition) = instruction.condition() {
            if !self.choices.take(instruction, self.get(condition).origin) {
                self.require(sites, instruction, &[condition], Use::Branch);
            }
        } else if let Some(Marker::Opaque(pointer)) = Marker::of(instruction) {
            self.set(instruction, self.get(pointer));
        } else if let Some(transfer) = Transfer::of(instruction) {
            self.transfer(instruction, transfer);
        } else if instruction.is_op(Opcode::LLVMRet) {
            self.leave(instruction);
        } else if instruction.callee().is_some() {
            self.call(sites, private, instruction);
        }
    }

    pub fn finish(mut self) {
        self.variables.forget_reads();
        for &(phi, own) in &self.phis {
            for (value, from) in phi.incoming() {
                let Taint { bits, origin } = self.get(value);
                own.bits.add_incoming(bits, from);
                own.origin.add_incoming(origin, from);
            }
        }
        self.variables.finish();
    }
}

fn report(builder: &Builder, site: u32, origin: Value, purpose: Use) {
    builder.when(builder.nonzero(origin), |builder| {
        let (hook, arguments) =
            (offset_of!(CheckHooks, uninitialized_use), [origin, Value::u32(purpose as u32)]);
        call_check_hook(builder, hook, Type::void(), site, &arguments).add_attribute("cold");
    });
}

fn suspects(function: Value, choices: &choices::Choices) -> HashSet<Value> {
    let is_source = |each: &Value| {
        Mark::of(*each).is_some()
            || !is_pure(*each)
                && !each.is_op(Opcode::LLVMAlloca)
                && each.condition().is_none()
                && !matches!(Marker::of(*each), Some(Marker::Query { .. }))
    };
    let mut pending: Vec<Value> = function.instructions().into_iter().filter(is_source).collect();
    if !function.is_kernel() {
        pending.extend(function.parameters());
    }
    let mut suspects = HashSet::new();
    while let Some(value) = pending.pop() {
        if suspects.insert(value) {
            pending.extend(value.users());
            pending.extend(choices.decided_by(value));
        }
    }
    suspects
}
