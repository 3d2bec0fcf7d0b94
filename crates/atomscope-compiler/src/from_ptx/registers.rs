//! PTX's types, and the registers in scope. Each register is a stack slot until the function is inlined.

use std::collections::HashMap;

use super::{Result, Unknown};
use crate::ir::{Builder, Opcode, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float,
}

/// The type in which an instruction takes an operand. A predicate is one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PtxType {
    pub kind: Kind,
    pub bits: u32,
}

impl PtxType {
    pub const PREDICATE: Self = Self::bits(1);
    pub const U32: Self = Self { kind: Kind::Unsigned, bits: 32 };

    pub const fn bits(bits: u32) -> Self {
        Self { kind: Kind::Bits, bits }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        let (kind, bits) = match name.split_at_checked(1)? {
            _ if name == "pred" => return Some(Self::PREDICATE),
            ("b", bits @ ("8" | "16" | "32" | "64" | "128")) => (Kind::Bits, bits),
            ("u", bits @ ("8" | "16" | "32" | "64")) => (Kind::Unsigned, bits),
            ("s", bits @ ("8" | "16" | "32" | "64")) => (Kind::Signed, bits),
            ("f", bits @ ("16" | "32" | "64")) => (Kind::Float, bits),
            _ => return None,
        };
        Some(Self { kind, bits: bits.parse().ok()? })
    }

    pub fn is_signed(self) -> bool {
        self.kind == Kind::Signed
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    /// Cuts a value of this type, or extends it by this type's sign.
    pub fn resize(self, builder: &Builder, value: Value, bits: u32) -> Value {
        if self.is_signed() && value.ty().int_bits() < Some(bits) {
            builder.cast(Opcode::LLVMSExt, value, Type::int(bits))
        } else {
            builder.resize(value, bits)
        }
    }
}

pub struct Registers {
    /// Innermost last. The first holds the statement's operands.
    scopes: Vec<HashMap<String, Value>>,
    outputs: Vec<Value>,
}

impl Registers {
    /// `$0` and on are the outputs, which make up `result`, and then the inputs.
    pub fn of_operands(builder: &Builder, constraints: &str, result: Type, inputs: &[Value]) -> Result<Self> {
        let (mut slots, mut outputs, mut inputs) = (Vec::new(), Vec::<Value>::new(), inputs.iter().copied());
        for constraint in constraints.split(',').filter(|each| !each.is_empty() && !each.starts_with('~')) {
            let is_register = |letter| ["r", "l", "h", "c", "f", "d", "q"].contains(&letter);
            if is_register(constraint.trim_start_matches(['=', '&'])) && constraint.starts_with('=') {
                outputs.push(builder.slot(result.field(outputs.len() as u32).unwrap_or(result)));
                slots.extend(outputs.last());
                continue;
            }
            let mut input = inputs.next().ok_or(Unknown)?;
            if matches!(constraint, "n" | "i") && input.ty().int_bits() > Some(1) {
                input = PtxType { kind: Kind::Signed, bits: 64 }.resize(builder, input, 64);
            }
            let slot = match constraint.parse::<usize>() {
                Ok(tied) => {
                    *outputs.get(tied).filter(|slot| slot.allocated_type() == input.ty()).ok_or(Unknown)?
                }
                _ if is_register(constraint) || matches!(constraint, "n" | "i") => builder.slot(input.ty()),
                _ => return Err(Unknown),
            };
            builder.store(input, slot);
            slots.push(slot);
        }
        if slots.iter().any(|slot| slot.allocated_type().is_struct() || slot.allocated_type().is_array()) {
            return Err(Unknown);
        }
        let operands = slots.into_iter().enumerate().map(|(index, slot)| (format!("${index}"), slot));
        Ok(Self { scopes: vec![operands.collect()], outputs })
    }

    /// The statement's value, if it has outputs.
    pub fn results(&self, builder: &Builder, result: Type) -> Option<Value> {
        let mut values = self.outputs.iter().map(|&slot| builder.load(slot.allocated_type(), slot));
        if !result.is_struct() {
            return values.next();
        }
        Some(
            (0..)
                .zip(values)
                .fold(result.undefined(), |all, (index, value)| builder.insert(all, index, value)),
        )
    }

    pub fn open(&mut self) {
        self.scopes.push(HashMap::new());
    }

    pub fn close(&mut self) -> Result {
        self.scopes.pop();
        if self.scopes.is_empty() { Err(Unknown) } else { Ok(()) }
    }

    /// Whether a brace is still open, for another statement to close.
    pub fn is_nested(&self) -> bool {
        self.scopes.len() > 1
    }

    pub fn declare(&mut self, builder: &Builder, name: &str, bits: u32) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name.into(), builder.slot(Type::int(bits)));
        }
    }

    pub fn slot(&self, name: &str) -> Option<Value> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)).copied()
    }
}

/// The width of a register that holds this type.
pub fn width(builder: &Builder, ty: Type) -> u32 {
    ty.int_bits().unwrap_or_else(|| builder.module().stored_size_of(ty) as u32 * 8)
}
