//! What a pointer's offsets are made of.
//!
//! An index mostly stays in the allocation that its base points into. But a program may also add the distance between
//! two allocations, which it has to get from somewhere: from two addresses, from an argument, or from 64 bits of memory.
//! Ids, constants and narrower data cannot be relied on to hold one.

use std::collections::HashSet;

use atomscope_image::abi::OffsetWidth;

use super::pointers::{is_read_only_parameter, origins};
use super::recomputable::Recomputable;
use crate::form::Marker;
use crate::ir::{Module, Opcode, Value};

/// How many values one pointer's offsets are followed through.
const BUDGET: usize = 512;
/// A mask below this leaves too little of a value for a distance.
const SMALL_MASK: i64 = 1 << 16;

/// A parameter, or a member of one, that goes into an offset.
#[derive(Clone, Copy)]
pub struct Term {
    pub value: Value,
    /// How far each unit of it moves the pointer.
    pub bytes_each: f64,
    /// More than 32 of its bits count.
    pub is_wide: bool,
}

/// All the ways in which a pointer comes from its bases.
#[derive(Default)]
pub struct Derivation {
    pub bases: Vec<Value>,
    pub terms: Vec<Term>,
    /// An offset may be the distance to another allocation, whatever the parameters are.
    pub may_leap: bool,
    /// That is so because the code computes an offset from addresses.
    pub has_addresses: bool,
}

/// A pointer that is another one, moved by some integers.
pub struct Step {
    pub from: Value,
    /// Each with the bytes that one unit of it stands for.
    offsets: Vec<(Value, f64)>,
}

impl Step {
    pub fn to(module: Module, pointer: Value) -> Option<Self> {
        match pointer.opcode()? {
            Opcode::LLVMAddrSpaceCast => Some(Self { from: pointer.operand(0), offsets: Vec::new() }),
            Opcode::LLVMGetElementPtr => Some(Self::of_indexing(module, pointer)),
            Opcode::LLVMIntToPtr => Self::of_integer(pointer.operand(0), 4),
            _ => match Marker::of(pointer)? {
                Marker::Opaque(from) => Some(Self { from, offsets: Vec::new() }),
                _ => None,
            },
        }
    }

    fn of_indexing(module: Module, indexing: Value) -> Self {
        let (mut ty, mut offsets) = (indexing.indexed_type().array(0), Vec::new());
        for &index in &indexing.operands()[1..] {
            match index.as_int().and_then(|field| ty.field(field as u32)) {
                Some(field) => ty = field,
                None => {
                    ty = ty.element();
                    offsets.push((index, module.size_of(ty) as f64));
                }
            }
        }
        Self { from: indexing.operand(0), offsets }
    }

    /// For an address that is a pointer's, plus other things.
    fn of_integer(address: Value, depth: u32) -> Option<Self> {
        let moved = |inner: u32, sign: f64| {
            let mut step = Self::of_integer(address.operand(inner), depth.checked_sub(1)?)?;
            step.offsets.push((address.operand(1 - inner), sign));
            Some(step)
        };
        match address.opcode().filter(|_| address.ty().int_bits() == Some(64))? {
            Opcode::LLVMPtrToInt => Some(Self { from: address.operand(0), offsets: Vec::new() }),
            Opcode::LLVMAdd => moved(0, 1.0).or_else(|| moved(1, 1.0)),
            Opcode::LLVMSub => moved(0, -1.0),
            _ => None,
        }
    }
}

impl Derivation {
    pub fn of(module: Module, pointer: Value) -> Self {
        let mut walk = Walk::default();
        let (mut seen, mut pending) = (HashSet::new(), vec![pointer]);
        while let Some(value) = pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            if let Some(Step { from, offsets }) = Step::to(module, value) {
                pending.push(from);
                offsets.into_iter().for_each(|(offset, bytes_each)| walk.visit(offset, bytes_each, 64));
            } else if value.is_op(Opcode::LLVMSelect) {
                pending.extend([value.operand(1), value.operand(2)]);
            } else if value.is_op(Opcode::LLVMPHI) {
                pending.extend(value.operands());
            } else {
                walk.found.bases.push(value);
            }
        }
        walk.found
    }

    pub fn width(&self) -> OffsetWidth {
        match self.terms.iter().any(|term| term.is_wide) {
            _ if self.may_leap => OffsetWidth::Unknown,
            true => OffsetWidth::Wide,
            false => OffsetWidth::Narrow,
        }
    }
}

#[derive(Default)]
struct Walk {
    found: Derivation,
    phis: HashSet<Value>,
    visits: usize,
}

impl Walk {
    /// At most `bits` of the value reach the offset.
    fn visit(&mut self, value: Value, bytes_each: f64, bits: u32) {
        use Opcode::*;
        let bits = bits.min(value.ty().int_bits().unwrap_or(64));
        self.visits += 1;
        if value.as_int().is_some() || value.is_undefined() {
            return;
        } else if self.visits > BUDGET {
            return self.found.may_leap |= bits > 32;
        } else if is_from_launch(value) {
            return self.found.terms.push(Term { value, bytes_each, is_wide: bits > 32 });
        }
        let constant = |index: u32| value.operand(index).as_int();
        let shift = || constant(1).map_or(0, |shift| shift.clamp(0, 63) as i32);
        let mut follow =
            |index: u32, factor: f64, bits| self.visit(value.operand(index), bytes_each * factor, bits);
        match value.opcode() {
            Some(LLVMZExt | LLVMSExt | LLVMTrunc | LLVMFreeze) => follow(0, 1.0, bits),
            Some(LLVMAdd | LLVMOr | LLVMXor) => (0..2).for_each(|index| follow(index, 1.0, bits)),
            Some(LLVMSub) if is_distance_in_one_array(value) => {}
            Some(LLVMSub) => {
                [(0, 1.0), (1, -1.0)].into_iter().for_each(|(index, sign)| follow(index, sign, bits))
            }
            // A factor that is not known may be 1, as when a stride is a distance.
            Some(LLVMMul) => {
                (0..2).for_each(|index| follow(index, constant(1 - index).unwrap_or(1) as f64, bits))
            }
            Some(LLVMShl) => follow(0, 2f64.powi(shift()), bits),
            Some(LLVMLShr | LLVMAShr) => follow(0, 2f64.powi(-shift()), bits.min(64 - shift() as u32)),
            Some(LLVMUDiv | LLVMSDiv) => {
                follow(0, 1.0 / constant(1).filter(|by| *by != 0).unwrap_or(1) as f64, bits)
            }
            // A remainder is no larger than its divisor, and a masked value no larger than its mask.
            Some(LLVMURem | LLVMSRem) => follow(1, 1.0, bits),
            Some(LLVMAnd) => match constant(1) {
                Some(0..SMALL_MASK) => {}
                Some(mask) => follow(0, 1.0, bits.min(64 - mask.leading_zeros())),
                None if Recomputable::of(value.operand(1)) == Some(Recomputable::Launch) => {
                    follow(1, 1.0, bits)
                }
                None => (0..2).for_each(|index| follow(index, 1.0, bits)),
            },
            Some(LLVMSelect) => (1..3).for_each(|index| follow(index, 1.0, bits)),
            Some(LLVMCall)
                if ["llvm.smin", "llvm.smax", "llvm.umin", "llvm.umax"]
                    .iter()
                    .any(|name| value.calls(name)) =>
            {
                (0..2).for_each(|index| follow(index, 1.0, bits))
            }
            Some(LLVMPHI) => {
                if self.phis.insert(value) {
                    value.operands().into_iter().for_each(|operand| self.visit(operand, bytes_each, bits));
                }
            }
            Some(LLVMFPToSI | LLVMFPToUI) => {}
            Some(LLVMPtrToInt) => (self.found.may_leap, self.found.has_addresses) = (true, true),
            _ if matches!(Marker::of(value), Some(Marker::Query { .. })) => {}
            _ => self.found.may_leap |= bits > 32,
        }
    }
}

fn is_from_launch(value: Value) -> bool {
    value.is_argument()
        || value.is_op(Opcode::LLVMLoad) && origins(value.operand(0)).into_iter().all(is_read_only_parameter)
}

fn is_distance_in_one_array(difference: Value) -> bool {
    let bases = |index: u32| {
        let address = difference.operand(index);
        address.is_op(Opcode::LLVMPtrToInt).then(|| origins(address.operand(0)))
    };
    bases(0).is_some_and(|first| first.len() == 1 && bases(1) == Some(first))
}
