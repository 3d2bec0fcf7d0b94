//! Traces pointers to the kernel's arguments and variables, whose allocations a launch can look up.

use atomscope_image::{Displacement, Kernel, Manifest, Root, VariableKind};

use crate::analysis::offsets::{Derivation, Term};
use crate::analysis::pointers::{Access, accesses, constant_offset, is_read_only_parameter, origins};
use crate::ir::{Opcode, Value, address_space};

pub struct Roots<'a> {
    pub function: Value,
    pub kernel: &'a Kernel,
    pub manifest: &'a Manifest,
}

impl Roots<'_> {
    /// Those of the global memory that a pointer may lead to. `None` if it may lead anywhere.
    pub fn of(&self, pointer: Value) -> Option<Vec<Root>> {
        let global = origins(pointer).into_iter().filter(|&origin| !self.cannot_alias_atomics(origin));
        let mut found: Vec<Root> = global.map(|origin| self.of_origin(origin)).collect::<Option<_>>()?;
        found.sort();
        found.dedup();
        Some(found)
    }

    /// The arguments that move the kernel's pointers from their roots. `None` if something else may take one of
    /// them into another allocation.
    pub fn displacements(&self) -> Option<Vec<Displacement>> {
        let mut found = Vec::new();
        for Access { pointer, .. } in self.function.instructions().into_iter().filter_map(accesses).flatten()
        {
            let Derivation { terms, may_leap, .. } = Derivation::of(self.function.module(), pointer);
            for root in self.of(pointer).unwrap_or_default() {
                if may_leap {
                    return None;
                }
                for &Term { value, bytes_each, is_wide } in &terms {
                    let bytes = value.ty().int_bits()?.div_ceil(8);
                    let displacement = match self.argument_offset(value, bytes) {
                        Some(argument) if bytes <= 8 => {
                            Displacement { root, argument, bytes, bytes_each, is_wide }
                        }
                        _ if is_wide => return None,
                        _ => continue,
                    };
                    if !found.contains(&displacement) {
                        found.push(displacement);
                    }
                }
            }
        }
        Some(found)
    }

    /// Whether no atomic on global memory can touch what it points to.
    fn cannot_alias_atomics(&self, origin: Value) -> bool {
        origin.is_undefined()
            || origin.is_op(Opcode::LLVMAlloca)
            || origin.ty().space() == address_space::SHARED
            || self
                .parameter_index(origin)
                .is_some_and(|index| self.function.by_value_parameter(index).is_some())
            || self
                .variable_index(origin)
                .is_some_and(|index| self.manifest.variables[index].kind == VariableKind::ReadOnly)
    }

    /// For a pointer that is a root's own, with no offset.
    pub fn of_origin(&self, origin: Value) -> Option<Root> {
        if origin.is_variable() {
            return Some(Root::Variable(self.variable_index(origin)? as u32));
        }
        self.argument_offset(origin, 8).map(Root::Argument)
    }

    /// Where a parameter of this size, or a member that is loaded from one, lies in the packed arguments.
    fn argument_offset(&self, value: Value, bytes: u32) -> Option<u32> {
        let (parameter, offset) = if value.is_op(Opcode::LLVMLoad) {
            Some(constant_offset(self.function.module(), value.operand(0)))
                .filter(|(base, _)| is_read_only_parameter(*base))?
        } else {
            (value, 0)
        };
        let described = &self.kernel.parameters[self.parameter_index(parameter)?];
        let offset = u32::try_from(offset).ok()?;
        (offset.checked_add(bytes)? <= described.bytes).then(|| described.offset + offset)
    }

    fn parameter_index(&self, value: Value) -> Option<usize> {
        self.function.parameters().iter().position(|&parameter| parameter == value)
    }

    fn variable_index(&self, value: Value) -> Option<usize> {
        let name = value.is_variable().then(|| value.name())?;
        self.manifest.variables.iter().position(|variable| variable.symbol == name)
    }
}
