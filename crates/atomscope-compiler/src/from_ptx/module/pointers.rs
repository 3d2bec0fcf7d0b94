//! Finds the pointers among PTX's integers.
//!
//! An address in PTX is a sum. The later passes need to know which of its terms is the base: to hold an access to
//! that variable or allocation, to know its state space, and to keep a thread's own memory private. So each address
//! is built again as a pointer with offsets. Whichever term is taken for the base, the address stays the same.

use std::collections::HashMap;

use super::super::addresses::{PENDING_POINTER, Region, Window, anchored_pointer};
use super::super::refuse;
use crate::Error;
use crate::ir::{Builder, Module, Opcode, Type, Value, address_space};

/// A longer chain of sums starts from a pointer of unknown origin.
const MOST_DEPTH: u32 = 1000;

/// How likely an integer is to be an address.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Guess {
    /// A product, a constant or a narrower integer.
    Number,
    /// A parameter or a loaded value of 64 bits.
    Either,
    /// It comes from a pointer.
    Address,
}

pub fn recover(module: Module) -> Result<(), Error> {
    let functions = module.defined_functions();
    functions
        .iter()
        .filter(|function| !function.is_kernel())
        .for_each(|each| each.add_attribute("alwaysinline"));
    module.run_passes(
        "function(unreachableblockelim,sroa<preserve-cfg>),always-inline,globaldce,function(instsimplify,dce)",
    )?;
    module.defined_functions().into_iter().for_each(recover_in);
    module.function(PENDING_POINTER).into_iter().for_each(Value::delete);
    module.run_passes("function(adce)")?;
    module.verify("with pointers")
}

fn recover_in(function: Value) {
    let instructions = function.instructions();
    let guesses = guesses(&instructions);
    let mut recovery =
        Recovery { function, guesses, pointers: HashMap::new(), parameters: Vec::new(), depth: 0 };
    let pending = instructions.into_iter().filter(|each| each.calls(PENDING_POINTER));
    let resolve = |call: Value| {
        let region = Region::ALL[call.operand(1).as_int().unwrap_or_default() as usize];
        (call, recovery.pointer_for(call, region))
    };
    // One call's result may be the base of another, so none goes until all are known.
    let resolved = Vec::from_iter(pending.map(resolve));
    let stand_ins = Vec::from_iter(
        resolved.into_iter().map(|(call, pointer)| (call, Builder::before(call).freeze(pointer))),
    );
    stand_ins.iter().for_each(|&(call, stand_in)| call.replace_with(stand_in));
    stand_ins.into_iter().for_each(|(_, stand_in)| stand_in.replace_with(stand_in.operand(0)));

    if function.is_kernel() && !recovery.parameters.is_empty() {
        function.with_pointer_parameters(&Vec::from_iter(recovery.parameters.iter().map(|it| it.operand(0))));
        for conversion in recovery.parameters {
            let parameter = conversion.operand(0).operand(0);
            conversion.replace_with(parameter);
        }
    }
}

/// For each instruction that gives an integer. A loop's values depend on each other, so this goes round until none rises.
fn guesses(instructions: &[Value]) -> HashMap<Value, Guess> {
    let mut guesses = HashMap::new();
    let mut pending = Vec::from_iter(instructions.iter().rev().copied());
    while let Some(instruction) = pending.pop() {
        let guess = guess_from_operands(instruction, &guesses, 0);
        if guess > guesses.get(&instruction).copied().unwrap_or(Guess::Number) {
            guesses.insert(instruction, guess);
            pending.extend(instruction.users());
        }
    }
    guesses
}

fn guess(value: Value, known: &HashMap<Value, Guess>, depth: u32) -> Guess {
    match () {
        _ if value.is_instruction() => known.get(&value).copied().unwrap_or(Guess::Number),
        _ if value.is_argument() || value.opcode().is_some() && depth < 16 => {
            guess_from_operands(value, known, depth + 1)
        }
        _ => Guess::Number,
    }
}

fn guess_from_operands(value: Value, known: &HashMap<Value, Guess>, depth: u32) -> Guess {
    use Opcode::*;
    let of = |operand: Value| guess(operand, known, depth);
    let unknown = match value.ty().int_bits() {
        Some(64) => Guess::Either,
        Some(32) => Guess::Number,
        _ => return Guess::Number,
    };
    match value.opcode() {
        Some(LLVMPtrToInt) => Guess::Address,
        Some(LLVMAdd | LLVMPHI | LLVMSelect) => {
            value.operands().into_iter().map(of).max().unwrap_or(Guess::Number)
        }
        Some(LLVMOr | LLVMXor) => of(value.operand(0)).max(of(value.operand(1))),
        Some(LLVMSub) => of(value.operand(0)),
        // A mask may align an address, or take a few of its bits.
        Some(LLVMAnd) if value.operand(1).as_int().is_some_and(|mask| mask >= 0) => Guess::Number,
        Some(LLVMAnd) => of(value.operand(0)),
        Some(LLVMTrunc | LLVMZExt) if of(value.operand(0)) == Guess::Address => Guess::Address,
        Some(LLVMTrunc | LLVMZExt | LLVMSExt | LLVMMul | LLVMShl | LLVMLShr | LLVMAShr) => Guess::Number,
        Some(LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem | LLVMFPToSI | LLVMFPToUI) => Guess::Number,
        _ if value.is_instruction() && value.calls("llvm.") => Guess::Number,
        _ => unknown,
    }
}

struct Recovery {
    function: Value,
    guesses: HashMap<Value, Guess>,
    pointers: HashMap<(Value, Region), Value>,
    /// The conversions of a kernel's parameters that have turned out to be bases.
    parameters: Vec<Value>,
    depth: u32,
}

impl Recovery {
    fn guess(&self, value: Value) -> Guess {
        guess(value, &self.guesses, 0)
    }

    fn pointer_for(&mut self, call: Value, region: Region) -> Value {
        let address = call.operand(0);
        let is_widened = address.is_op(Opcode::LLVMZExt) && self.guess(address) == Guess::Address;
        let region = if region == Region::Any && is_widened { Region::Narrow } else { region };
        if region == Region::Narrow && self.guess(address) != Guess::Address {
            refuse(&Builder::before(call), "a 32-bit address that comes from no variable");
        }
        self.pointer(address, region)
    }

    /// A builder for the first place that has the value.
    fn beside(&self, value: Value) -> Builder {
        if value.is_instruction() { Builder::after(value) } else { Builder::after_slots(self.function) }
    }

    /// The generic pointer that has this address.
    fn pointer(&mut self, address: Value, region: Region) -> Value {
        if let Some(&known) = self.pointers.get(&(address, region)) {
            return known;
        }
        self.depth += 1;
        let derived = (self.depth < MOST_DEPTH).then(|| self.derive(address, region)).flatten();
        self.depth -= 1;
        let pointer = derived.unwrap_or_else(|| self.base(address, region));
        *self.pointers.entry((address, region)).or_insert(pointer)
    }

    /// A constant address has no place of its own, and goes after the pointer of its operand.
    fn after_operands(&self, address: Value, operand: Value) -> Builder {
        if address.is_instruction() || !operand.is_instruction() {
            self.beside(address)
        } else {
            self.beside(operand)
        }
    }

    fn derive(&mut self, address: Value, region: Region) -> Option<Value> {
        use Opcode::*;
        let is_narrow = matches!(region, Region::Shared | Region::Narrow);
        if self.guess(address) < if is_narrow { Guess::Address } else { Guess::Either } {
            return None;
        }
        match address.opcode()? {
            LLVMPtrToInt => {
                let pointer = address.operand(0);
                let is_own = region != Region::Shared || pointer.ty().space() == address_space::SHARED;
                is_own.then(|| self.beside(address).generic(pointer))
            }
            LLVMTrunc | LLVMZExt if is_narrow => Some(self.pointer(address.operand(0), region)),
            LLVMPHI => Some(self.merge(address, region)),
            LLVMSelect => {
                let [then, otherwise] = [1, 2].map(|index| self.pointer(address.operand(index), region));
                Some(self.beside(address).select(address.operand(0), then, otherwise))
            }
            opcode @ (LLVMAdd | LLVMSub | LLVMOr | LLVMXor | LLVMAnd) => {
                let (mut start, mut other) = (address.operand(0), address.operand(1));
                if opcode != LLVMSub && self.guess(other) > self.guess(start) {
                    (start, other) = (other, start);
                }
                let pointer = (self.guess(start) > self.guess(other)).then(|| self.pointer(start, region))?;
                let builder = self.after_operands(address, pointer);
                let mut offset = match opcode {
                    LLVMAdd => other,
                    LLVMSub => builder.sub(other.ty().zero(), other),
                    _ => builder.sub(address, start),
                };
                if is_narrow {
                    offset = builder.cast(LLVMSExt, builder.resize(offset, 32), Type::int(64));
                }
                Some(builder.index(Type::int(8), pointer, &[offset]))
            }
            _ => None,
        }
    }

    fn merge(&mut self, phi: Value, region: Region) -> Value {
        let merged = Builder::before(phi).phi(Type::pointer());
        self.pointers.insert((phi, region), merged);
        for (address, from) in phi.incoming() {
            let pointer = if address.is_undefined() {
                Type::pointer().undefined()
            } else {
                self.pointer(address, region)
            };
            merged.add_incoming(pointer, from);
        }
        merged
    }

    /// For an address that comes from no other.
    fn base(&mut self, address: Value, region: Region) -> Value {
        let builder = self.beside(address);
        match region {
            Region::Shared => anchored_pointer(&builder, builder.resize(address, 32), Window::Shared),
            _ if address.is_argument() && self.function.is_kernel() && address.ty() == Type::int(64) => {
                let known = self.parameters.iter().copied().find(|each| each.operand(0) == address);
                known.unwrap_or_else(|| {
                    self.parameters.push(builder.generic(address));
                    self.parameters[self.parameters.len() - 1]
                })
            }
            Region::Global => {
                builder.generic(builder.reinterpret(address, Type::pointer_in(address_space::GLOBAL)))
            }
            Region::Any | Region::Narrow => builder.generic(builder.resize(address, 64)),
        }
    }
}
