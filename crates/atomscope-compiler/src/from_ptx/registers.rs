//! PTX's types, and the names in scope. Each register is a stack slot until the function is inlined.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::syntax::{Declaration, StateSpace};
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

/// What a name stands for, if it is no register.
#[derive(Clone, Copy)]
pub enum Symbol {
    /// A variable or a parameter, by a pointer to it.
    Memory(Value),
    /// A variable that holds the address of a managed one.
    Managed(Value),
    Function(Value),
}

pub type Symbols = HashMap<String, Symbol>;

#[derive(Default)]
struct Scope {
    /// A numbered register gets here when it is first used, since a function may declare millions.
    slots: RefCell<HashMap<String, Value>>,
    /// For `r<3>`: the name, the count and the width.
    numbered: HashMap<String, (u32, u32)>,
    symbols: Symbols,
}

pub struct Registers {
    function: Value,
    /// Innermost last. The first holds a statement's operands, or a function's parameters.
    scopes: Vec<Scope>,
    /// Those of the module.
    outer: Rc<Symbols>,
    outputs: Vec<Value>,
}

impl Registers {
    pub fn in_module(function: Value, outer: Rc<Symbols>) -> Self {
        Self { function, scopes: vec![Scope::default()], outer, outputs: Vec::new() }
    }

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
        let scope = Scope { slots: RefCell::new(operands.collect()), ..Scope::default() };
        Ok(Self { function: builder.block().function(), scopes: vec![scope], outer: Rc::default(), outputs })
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
        self.scopes.push(Scope::default());
    }

    pub fn close(&mut self) -> Result {
        self.scopes.pop();
        if self.scopes.is_empty() { Err(Unknown) } else { Ok(()) }
    }

    /// Whether a brace is still open, for another statement to close.
    pub fn is_nested(&self) -> bool {
        self.scopes.len() > 1
    }

    fn new_slot(&self, bits: u32) -> Value {
        Builder::at_entry(self.function).slot(Type::int(bits))
    }

    pub fn add_register(&mut self, name: &str, bits: u32) -> Value {
        let slot = self.new_slot(bits);
        if let Some(scope) = self.scopes.last_mut() {
            scope.slots.get_mut().insert(name.into(), slot);
        }
        slot
    }

    pub fn add_symbol(&mut self, name: &str, symbol: Symbol) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.symbols.insert(name.into(), symbol);
        }
    }

    /// A register, or memory of the thread's own.
    pub fn declare(&mut self, it: &Declaration) -> Result {
        match (it.space, it.numbered, it.length, self.scopes.last_mut()) {
            (StateSpace::Register, Some(count), None, Some(scope)) => {
                scope.numbered.insert(it.name.clone(), (count, it.bits));
            }
            (StateSpace::Register, None, None, _) => _ = self.add_register(&it.name, it.bits),
            (StateSpace::Parameter | StateSpace::Local, None, ..) => {
                let ty = if it.space == StateSpace::Local {
                    Type::int(8).array(it.bytes())
                } else {
                    passed_as(it)
                };
                let slot = Builder::at_entry(self.function).slot(ty);
                self.add_symbol(&it.name, Symbol::Memory(slot.aligned(it.alignment.max(slot.alignment()))));
            }
            _ => return Err(Unknown),
        }
        Ok(())
    }

    pub fn slot(&self, name: &str) -> Option<Value> {
        let first_digit = name.trim_end_matches(|last: char| last.is_ascii_digit()).len();
        let in_scope = |scope: &Scope| {
            if let Some(&slot) = scope.slots.borrow().get(name) {
                return Some(slot);
            }
            // The name before the number may itself end in digits.
            let bits = (first_digit.max(name.len().saturating_sub(10))..name.len()).find_map(|end| {
                let (count, bits) = *scope.numbered.get(&name[..end])?;
                (name[end..].parse::<u32>().ok()? < count).then_some(bits)
            })?;
            Some(*scope.slots.borrow_mut().entry(name.into()).or_insert(self.new_slot(bits)))
        };
        // A variable hides a register of an outer scope.
        let mut visible = self.scopes.iter().rev().take_while(|scope| !scope.symbols.contains_key(name));
        visible.find_map(in_scope)
    }

    pub fn symbol(&self, name: &str) -> Option<Symbol> {
        let mut tables = self.scopes.iter().rev().map(|scope| &scope.symbols).chain([&*self.outer]);
        tables.find_map(|symbols| symbols.get(name)).copied().filter(|_| self.slot(name).is_none())
    }
}

/// The type in which a call passes a parameter. It follows from the size alone, so that an indirect call finds it too.
pub fn passed_as(parameter: &Declaration) -> Type {
    match parameter.bytes() {
        _ if parameter.length.is_none() => Type::int(parameter.bits),
        bytes @ (1 | 2 | 4 | 8) => Type::int(8 * bytes as u32),
        bytes => {
            let word = 1 << bytes.trailing_zeros().min(3);
            Type::int(8 * word).array(bytes / u64::from(word))
        }
    }
}

/// The width of a register that holds this type.
pub fn width(builder: &Builder, ty: Type) -> u32 {
    ty.int_bits().unwrap_or_else(|| builder.module().stored_size_of(ty) as u32 * 8)
}
