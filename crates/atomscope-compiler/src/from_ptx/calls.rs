//! `call`, and what a module expects of the driver: its system calls, and a cooperative grid's workspace.

use super::addresses::{Region, pending_pointer};
use super::parse::Operand;
use super::registers::{PtxType, Symbol};
use super::syntax::StateSpace;
use super::translate::Step;
use super::wave::query;
use super::{Result, Unknown};
use crate::form::Query;
use crate::ir::{Builder, Linkage, Module, Type, Value};

/// What holds an argument or a result: a `.param` variable, or a register.
fn slot_of(step: &Step, operand: &Operand) -> Option<Value> {
    let Operand::Name(name) = operand else { return None };
    match step.registers.symbol(name) {
        Some(Symbol::Memory(slot)) => {
            let is_parameter = slot.is_instruction()
                && step.builder.module().size_of(slot.allocated_type()) <= StateSpace::Parameter.most_bytes();
            is_parameter.then_some(slot)
        }
        _ => step.registers.slot(name),
    }
}

/// How a function returns these.
pub fn result_type(results: &[Type]) -> Type {
    match results {
        [] => Type::void(),
        [only] => *only,
        all => Type::structure(all),
    }
}

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    let builder = step.builder;
    step.take("uni");
    let (results, rest) = match operands {
        [Operand::List(results), rest @ ..] => (&results[..], rest),
        _ => (&[][..], operands),
    };
    let (name, arguments) = match rest {
        [Operand::Name(name), Operand::List(arguments), ..] => (name, &arguments[..]),
        [Operand::Name(name), ..] => (name, &[][..]),
        _ => return Err(Unknown),
    };
    let known = match step.registers.symbol(name) {
        Some(Symbol::Function(function)) if function.is_kernel() => return Err(Unknown),
        Some(Symbol::Function(function)) => Some(function),
        _ => None,
    };
    let parameters = known.map(Value::parameters).unwrap_or_default();
    let read = |(index, argument): (usize, &Operand)| match slot_of(step, argument) {
        Some(slot) => Ok(builder.load(slot.allocated_type(), slot)),
        None => {
            let bits = parameters.get(index).and_then(|parameter| parameter.ty().int_bits());
            step.read(argument, PtxType::bits(bits.ok_or(Unknown)?))
        }
    };
    let arguments = arguments.iter().enumerate().map(read).collect::<Result<Vec<_>>>()?;
    let slots =
        results.iter().map(|result| slot_of(step, result)).collect::<Option<Vec<_>>>().ok_or(Unknown)?;
    let result = result_type(&Vec::from_iter(slots.iter().map(|slot| slot.allocated_type())));
    let callee = match known {
        Some(function) => {
            let signature = result.function(&Vec::from_iter(arguments.iter().map(|each| each.ty())));
            (function.content_type() == signature).then_some(function).ok_or(Unknown)?
        }
        None => builder.generic(step.read(&Operand::Name(name.clone()), PtxType::bits(64))?),
    };
    let returned = builder.call(result, callee, &arguments);
    for (index, &slot) in (0..).zip(&slots) {
        builder.store(if slots.len() == 1 { returned } else { builder.extract(returned, index) }, slot);
    }
    Ok(())
}

/// The function that stands for one of the driver's. It takes addresses as integers, as its callers pass them.
pub fn system_call(module: Module, name: &str) -> Option<Value> {
    let (word, address) = (Type::int(32), Type::int(64));
    let (result, parameters) = match name {
        "vprintf" => (word, vec![address; 2]),
        "malloc" => (address, vec![address]),
        "free" => (Type::void(), vec![address]),
        "__assertfail" => (Type::void(), vec![address, address, word, address, address]),
        _ => return None,
    };
    let function = module.add_function("", result.function(&parameters));
    function.set_linkage(Linkage::LLVMInternalLinkage);
    let (builder, arguments) = (Builder::at_end(function.append_block()), function.parameters());
    let pointer = |index: usize| pending_pointer(&builder, arguments[index], Region::Any);
    match name {
        "vprintf" => builder.return_value(builder.call_named(word, name, &[pointer(0), pointer(1)])),
        "malloc" => {
            builder.return_value(builder.address(builder.call_named(Type::pointer(), name, &arguments)))
        }
        _ => {
            builder.call_named(result, if name == "free" { name } else { "__atomscope_trap" }, &[pointer(0)]);
            builder.return_void()
        }
    };
    Some(function)
}

/// In a cooperative launch, `%envreg1` and `%envreg2` are the high and low half of the address of two words. The
/// second word is the grid's barrier.
pub fn grid_workspace_half(step: &Step, name: &str) -> Result<Value> {
    let shift = match name {
        "%envreg1" => 32,
        "%envreg2" => 0,
        _ => return Err(Unknown),
    };
    Ok(step.builder.resize(step.builder.lshr(query(step, Query::GridCell, 0), Value::u64(shift)), 32))
}
