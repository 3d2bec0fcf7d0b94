//! One instruction: which file translates it, and how its operands are read and written.

use std::cell::{Cell, RefCell};

use atomscope_atomics::Target;

use super::formats::Floats;
use super::parse::Operand;
use super::registers::{PtxType, Registers, width};
use super::walk::Translator;
use super::{
    Result, Unknown, bulk, cluster, comparisons, conversions, copies, floats, integers, matrix, mbarrier,
    memory, spaces, tensor_maps, warpgroup, wave,
};
use super::{addresses, calls};
use crate::ir::{Builder, Type, Value};

/// The register that holds the condition code between `add.cc` and `addc`. No program can spell it.
pub const CARRY: &str = "<carry>";

/// One instruction. Values are integers of their PTX type's width.
pub struct Step<'a> {
    pub builder: &'a Builder,
    pub registers: &'a Registers,
    is_native: &'a Cell<bool>,
    pub target: Target,
    pub name: &'a str,
    /// It has `.global`, which is otherwise the same as no state space.
    pub names_global: bool,
    /// Otherwise it is in an `asm` statement.
    pub is_in_module: bool,
    /// Those not yet understood. One that stays makes the instruction unknown, so none is ever ignored.
    modifiers: RefCell<Vec<&'a str>>,
}

impl<'a> Step<'a> {
    pub fn new(translator: &'a Translator, name: &'a str, modifiers: Vec<&'a str>) -> Self {
        let Translator { builder, registers, is_native, target, .. } = translator;
        let (target, names_global) = (*target, modifiers.contains(&"global"));
        Self {
            builder,
            registers,
            is_native,
            target,
            name,
            names_global,
            is_in_module: translator.end.is_some(),
            modifiers: modifiers.into(),
        }
    }

    pub fn translate(&self, operands: &[Operand]) -> Result {
        let has_float = || self.modifiers.borrow().iter().any(|each| Floats::from_name(each).is_some());
        match self.name {
            "call" => calls::translate(self, operands)?,
            "barrier" if self.take("cluster") => cluster::barrier(self, operands)?,
            "mapa" | "getctarank" => cluster::translate(self, operands)?,
            "mbarrier" => mbarrier::translate(self, operands)?,
            "cp" => copies::translate(self, operands)?,
            "st" | "red" if self.take("async") => bulk::store(self, operands)?,
            "fence" if self.take("proxy") => bulk::proxy_fence(self, operands)?,
            "ld" | "ldu" | "st" | "atom" | "red" | "fence" | "membar" | "cvta" | "prefetch" => {
                memory::translate(self, operands)?
            }
            "shfl" | "vote" | "match" | "activemask" | "bar" | "barrier" | "elect" => {
                wave::translate(self, operands)?
            }
            "isspacep" | "createpolicy" | "applypriority" => spaces::translate(self, operands)?,
            "mma" | "wmma" | "ldmatrix" | "stmatrix" | "movmatrix" => matrix::translate(self, operands)?,
            "tensormap" => tensor_maps::translate(self, operands)?,
            "wgmma" => warpgroup::translate(self, operands)?,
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

    /// The same for an instruction whose translation would be right on a GPU too, only slower. A module has no other.
    pub fn emulated_since(&self, version: (u32, u32)) -> Result {
        if self.is_in_module {
            (self.target.version() >= version).then_some(()).ok_or(Unknown)
        } else {
            self.native_since(version)
        }
    }

    /// Calls a marker of `markers.h`.
    pub fn marker(&self, result: Type, name: &str, arguments: &[Value]) -> Value {
        self.builder.call_named(result, &format!("__atomscope_{name}"), arguments)
    }

    /// What a register holds, in the type that the program gave it.
    pub fn content(&self, name: &str) -> Result<Value> {
        match self.registers.slot(name) {
            Some(slot) => Ok(self.builder.load(slot.allocated_type(), slot)),
            None if self.registers.symbol(name).is_some() => addresses::of_symbol(self, name),
            None if name.starts_with("%envreg") => calls::grid_workspace_half(self, name),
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
            Operand::Moved(name, offset) if !ty.is_float() => {
                builder.add(self.read(&Operand::Name(name.clone()), ty)?, int.constant(*offset))
            }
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
    let fits = matches!(count, 1 | 2 | 4 | 8) && whole.bits >= 8 * count;
    fits.then(|| PtxType { bits: whole.bits / count, ..whole }).ok_or(Unknown)
}
