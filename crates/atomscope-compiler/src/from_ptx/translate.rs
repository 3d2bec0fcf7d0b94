//! Walks the statements: scopes, guards and branches, and the operands of each instruction.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use atomscope_atomics::Target;

use super::formats::Floats;
use super::parse::{Instruction, Operand, Statement};
use super::registers::{PtxType, Registers, width};
use super::{
    EXIT, Result, Unknown, bulk, cluster, comparisons, conversions, copies, floats, integers, matrix,
    mbarrier, memory, spaces, wave,
};
use crate::ir::{Block, Builder, Type, Value};

/// The register that holds the condition code between `add.cc` and `addc`. No program can spell it.
pub const CARRY: &str = "<carry>";

pub struct Translator {
    pub builder: Builder,
    pub registers: Registers,
    /// Whether a GPU needs the statement as it was written.
    pub is_native: Cell<bool>,
    target: Target,
    labels: HashMap<String, Block>,
}

impl Translator {
    pub fn new(builder: Builder, registers: Registers, target: Target, statements: &[Statement]) -> Self {
        let label = |statement: &Statement| match statement {
            Statement::Label(name) => Some((name.clone(), builder.block().function().append_block())),
            _ => None,
        };
        let labels = statements.iter().filter_map(label).collect();
        Self { builder, registers, is_native: false.into(), target, labels }
    }

    /// The error names what we lack.
    pub fn run(&mut self, statements: &[Statement]) -> std::result::Result<(), String> {
        for statement in statements {
            match statement {
                Statement::Open => self.registers.open(),
                Statement::Close => self.registers.close().or(Err("}"))?,
                Statement::Declare { ty, names } => {
                    let is_pair = matches!(&**ty, "f16x2" | "bf16x2");
                    let bits = PtxType::from_name(ty).map(|ty| ty.bits).or(is_pair.then_some(32));
                    let bits = bits.ok_or_else(|| format!(".reg .{ty}"))?;
                    names.iter().for_each(|name| self.registers.declare(&self.builder, name, bits));
                }
                Statement::Label(name) => {
                    let block = self.labels[name];
                    // Two scopes may each have a label of this name.
                    if !block.instructions().is_empty() || block == self.builder.block() {
                        return Err(format!("{name}:"));
                    }
                    self.continue_in(block);
                }
                Statement::Instruction(each) => {
                    self.instruction(each).map_err(|Unknown| each.name.clone())?
                }
            }
        }
        if self.registers.is_nested() { Err("{".into()) } else { Ok(()) }
    }

    fn new_block(&self) -> Block {
        self.builder.block().function().append_block()
    }

    fn continue_in(&mut self, block: Block) {
        self.builder.jump(block);
        self.builder = Builder::at_end(block);
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result {
        let mut words = instruction.name.split('.');
        let (name, modifiers) = (words.next().unwrap_or_default(), words.collect::<Vec<_>>());
        if modifiers.contains(&"cc") && !name.ends_with('c') && self.registers.slot(CARRY).is_none() {
            self.registers.declare(&self.builder, CARRY, 1);
        }
        let rest = instruction.guard.as_ref().map(|guard| (guard, self.new_block(), self.new_block()));
        if let Some((guard, guarded, rest)) = rest {
            self.builder.branch(self.step("", Vec::new()).read(guard, PtxType::PREDICATE)?, guarded, rest);
            self.builder = Builder::at_end(guarded);
        }
        if let ("bra", [] | ["uni"], [Operand::Name(label)]) = (name, &*modifiers, &*instruction.operands) {
            self.builder.jump(*self.labels.get(label).ok_or(Unknown)?);
            self.builder = Builder::at_end(self.new_block());
        } else if let ("exit", [], []) = (name, &*modifiers, &*instruction.operands) {
            self.builder.call_named(Type::void(), EXIT, &[]);
            self.builder.unreachable();
            self.builder = Builder::at_end(self.new_block());
        } else {
            self.step(name, modifiers).translate(&instruction.operands)?;
        }
        rest.into_iter().for_each(|(_, _, rest)| self.continue_in(rest));
        Ok(())
    }

    fn step<'a>(&'a self, name: &'a str, modifiers: Vec<&'a str>) -> Step<'a> {
        let Self { builder, registers, is_native, target, .. } = self;
        Step { builder, registers, is_native, target: *target, name, modifiers: modifiers.into() }
    }
}

/// One instruction. Values are integers of their PTX type's width.
pub struct Step<'a> {
    pub builder: &'a Builder,
    pub registers: &'a Registers,
    is_native: &'a Cell<bool>,
    pub target: Target,
    pub name: &'a str,
    /// Those not yet understood. One that stays makes the instruction unknown, so none is ever ignored.
    modifiers: RefCell<Vec<&'a str>>,
}

impl<'a> Step<'a> {
    fn translate(&self, operands: &[Operand]) -> Result {
        let has_float = || self.modifiers.borrow().iter().any(|each| Floats::from_name(each).is_some());
        match self.name {
            "barrier" if self.take("cluster") => cluster::barrier(self, operands)?,
            "mapa" | "getctarank" => cluster::translate(self, operands)?,
            "mbarrier" => mbarrier::translate(self, operands)?,
            "cp" => copies::translate(self, operands)?,
            "st" | "red" if self.take("async") => bulk::store(self, operands)?,
            "fence" if self.take("proxy") => bulk::proxy_fence(self, operands)?,
            "ld" | "st" | "atom" | "red" | "fence" | "membar" | "cvta" | "prefetch" => {
                memory::translate(self, operands)?
            }
            "shfl" | "vote" | "match" | "activemask" | "bar" | "barrier" | "elect" => {
                wave::translate(self, operands)?
            }
            "isspacep" | "createpolicy" | "applypriority" => spaces::translate(self, operands)?,
            "mma" | "wmma" | "ldmatrix" | "stmatrix" | "movmatrix" => matrix::translate(self, operands)?,
            "redux" => matrix::reduce(self, operands)?,
            "cvt" => conversions::translate(self, operands)?,
            "setp" | "set" | "slct" | "testp" => comparisons::translate(self, operands)?,
            "mov" | "selp" | "nanosleep" | "trap" => self.translate_untyped(operands)?,
            // It only moves registers between warps, and code without it keeps those that it starts with.
            "setmaxnreg" => {
                ["inc", "dec", "sync", "aligned", "u32"].into_iter().for_each(|each| _ = self.take(each))
            }
            "griddepcontrol" if operands.is_empty() => {
                let step = self.take_any(&["wait", "launch_dependents"]).ok_or(Unknown)?;
                self.marker(Type::void(), "dependence", &[Value::u32((step == "wait").into())]);
            }
            _ if has_float() => floats::translate(self, operands)?,
            _ => integers::translate(self, operands)?,
        }
        if self.modifiers.borrow().is_empty() { Ok(()) } else { Err(Unknown) }
    }

    fn translate_untyped(&self, operands: &[Operand]) -> Result {
        if let ("trap", []) = (self.name, operands) {
            self.marker(Type::void(), "trap", &[Type::pointer().zero()]);
            return Ok(());
        }
        let ty = self.take_type()?;
        match (self.name, operands) {
            ("mov", [to, from]) => self.write(to, ty, self.read(from, ty)?),
            ("selp", [to, then, otherwise, condition]) => {
                let condition = self.read(condition, PtxType::PREDICATE)?;
                self.write(
                    to,
                    ty,
                    self.builder.select(condition, self.read(then, ty)?, self.read(otherwise, ty)?),
                )
            }
            ("nanosleep", [nanoseconds]) => {
                self.marker(Type::void(), "sleep", &[self.read(nanoseconds, PtxType::U32)?]);
                Ok(())
            }
            _ => Err(Unknown),
        }
    }

    /// Takes the first modifier that `understand` does.
    pub fn take_with<T>(&self, understand: impl Fn(&'a str) -> Option<T>) -> Option<T> {
        let mut modifiers = self.modifiers.borrow_mut();
        let (index, found) =
            (0..).zip(&*modifiers).find_map(|(index, each)| Some((index, understand(each)?)))?;
        modifiers.remove(index);
        Some(found)
    }

    pub fn take_any(&self, names: &[&str]) -> Option<&'a str> {
        self.take_with(|each| names.contains(&each).then_some(each))
    }

    pub fn take(&self, name: &str) -> bool {
        self.take_any(&[name]).is_some()
    }

    pub fn take_type(&self) -> Result<PtxType> {
        self.take_with(PtxType::from_name).ok_or(Unknown)
    }

    /// Says that a GPU must get the statement as it was written, and that chips before `version` lack the instruction.
    pub fn native_since(&self, version: (u32, u32)) -> Result {
        self.is_native.set(true);
        (self.target.spec().takes_inline_ptx && self.target.version() >= version).then_some(()).ok_or(Unknown)
    }

    /// Calls a marker of `markers.h`.
    pub fn marker(&self, result: Type, name: &str, arguments: &[Value]) -> Value {
        self.builder.call_named(result, &format!("__atomscope_{name}"), arguments)
    }

    /// What a register holds, in the type that the program gave it.
    pub fn content(&self, name: &str) -> Result<Value> {
        match self.registers.slot(name) {
            Some(slot) => Ok(self.builder.load(slot.allocated_type(), slot)),
            None if name.starts_with('%') && name.contains("cluster") => {
                cluster::special_register(self, name)
            }
            None => wave::special_register(self, name),
        }
    }

    /// A vector's elements share the type's bits, the first lowest.
    pub fn read(&self, operand: &Operand, ty: PtxType) -> Result<Value> {
        let (builder, int) = (self.builder, Type::int(ty.bits));
        Ok(match operand {
            Operand::Name(name) => {
                let content = self.content(name)?;
                builder.resize(builder.reinterpret(content, Type::int(width(builder, content.ty()))), ty.bits)
            }
            // `0f` gives a single's bits, and zero is the same in every type.
            Operand::Bits(bits) if ty.is_float() && ty.bits != 32 && *bits != 0 => return Err(Unknown),
            Operand::Bits(bits) => int.constant(*bits),
            Operand::Real(real) if ty.bits == 32 => int.constant((*real as f32).to_bits().into()),
            Operand::Real(real) if ty.bits == 64 => int.constant(real.to_bits()),
            Operand::Not(inner) if ty == PtxType::PREDICATE => builder.not(self.read(inner, ty)?),
            Operand::Vector(elements) => {
                let element = element_type(ty, elements)?;
                let mut vector = Type::int(element.bits).vector(elements.len() as u32).zero();
                for (index, each) in (0..).zip(elements) {
                    vector = builder.insert_element(vector, index, self.read(each, element)?);
                }
                builder.reinterpret(vector, int)
            }
            _ => return Err(Unknown),
        })
    }

    pub fn write(&self, operand: &Operand, ty: PtxType, value: Value) -> Result {
        let builder = self.builder;
        match operand {
            Operand::Name(sink) if sink == "_" => {}
            Operand::Name(name) => {
                let slot = self.registers.slot(name).ok_or(Unknown)?;
                let bits = ty.resize(builder, value, width(builder, slot.allocated_type()));
                builder.store(builder.reinterpret(bits, slot.allocated_type()), slot);
            }
            Operand::Vector(elements) => {
                let element = element_type(ty, elements)?;
                let vector =
                    builder.reinterpret(value, Type::int(element.bits).vector(elements.len() as u32));
                for (index, each) in (0..).zip(elements) {
                    self.write(each, element, builder.extract_element(vector, index))?;
                }
            }
            _ => return Err(Unknown),
        }
        Ok(())
    }

    /// Writes `d`, or both parts of `d|p`.
    pub fn write_with_predicate(&self, operand: &Operand, ty: PtxType, value: Value, holds: Value) -> Result {
        let Operand::Pair(first, predicate) = operand else { return self.write(operand, ty, value) };
        self.write(first, ty, value)?;
        self.write(predicate, PtxType::PREDICATE, holds)
    }
}

fn element_type(whole: PtxType, elements: &[Operand]) -> Result<PtxType> {
    let count = elements.len() as u32;
    let fits = matches!(count, 1 | 2 | 4) && whole.bits >= 8 * count;
    fits.then(|| PtxType { bits: whole.bits / count, ..whole }).ok_or(Unknown)
}
