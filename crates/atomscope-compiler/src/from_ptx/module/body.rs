//! Translates one function: its parameters, its statements and its results.

use std::rc::Rc;

use atomscope_atomics::Target;

use super::super::parse::{Operand, Parsed, Statement, SyntaxError, shortened};
use super::super::refuse;
use super::super::registers::{Registers, Symbol, Symbols, passed_as};
use super::super::syntax::{Declaration, StateSpace};
use super::super::walk::Translator;
use super::parse::Function;
use super::sources::FunctionSources;
use super::symbols::declare_variable;
use crate::form::IS_NATIVE;
use crate::ir::{Builder, Opcode, Type, Value};

pub fn translate(
    function: Value,
    definition: &Function,
    symbols: Rc<Symbols>,
    mut sources: FunctionSources,
    target: Target,
) -> Parsed {
    let statements = definition.body.as_deref().unwrap_or_default();
    let places = statements.iter().filter_map(|(_, statement)| match statement {
        Statement::Source { place, inlined_at: None } => Some(*place),
        _ => None,
    });
    let (first_line, has_source) = sources.define(places, definition.line);

    let [entry, body] = [(); 2].map(|()| function.append_block());
    let start = Builder::at_end(entry).jump(body);
    let mut registers = Registers::in_module(function, symbols);
    let results = receive(&Builder::before(start), &mut registers, definition)?;
    let all = statements.iter().map(|(_, statement)| statement);
    let mut translator = Translator::new(Builder::at_end(body), registers, target, all);
    let end = function.append_block();
    translator.end = Some(end);
    translator.move_to_line(first_line);

    for (line, statement) in statements {
        match statement {
            Statement::Source { place, inlined_at } => {
                sources.in_source(*place, *inlined_at).into_iter().for_each(|it| translator.move_to_line(it));
            }
            Statement::Instruction(_) if !has_source => translator.move_to_line(sources.in_ptx(*line)),
            _ => {}
        }
        translate_statement(&mut translator, statement, *line)?;
    }
    translator.builder.jump(end);
    give_back(&Builder::at_end(end), function, &results);
    if translator.is_native.get() {
        let builder = Builder::before(start);
        let what = "on a GPU, a module of PTX that has asynchronous copies, named barriers or vector atomics";
        builder.when(builder.call_named(Type::int(1), IS_NATIVE, &[]), |builder| refuse(builder, what));
    }
    fill_in_lines(function);
    Ok(())
}

/// Declares the parameters and the results. Returns where the results will be.
fn receive(builder: &Builder, registers: &mut Registers, definition: &Function) -> Parsed<Vec<Value>> {
    let mut declare = |it: &Declaration| match it.space {
        StateSpace::Register if it.length.is_some() => {
            let problem = format!("the vector parameter `{}` is not supported", shortened(&it.name));
            Err(SyntaxError { line: definition.line, problem })
        }
        StateSpace::Register => Ok(registers.add_register(&it.name, it.bits)),
        _ => {
            let slot = builder.slot(passed_as(it));
            registers.add_symbol(&it.name, Symbol::Memory(slot.aligned(it.alignment.max(slot.alignment()))));
            Ok(slot)
        }
    };
    let results = definition.results.iter().map(&mut declare).collect();
    let mut in_memory = Vec::new();
    for (it, value) in definition.parameters.iter().zip(builder.block().function().parameters()) {
        if definition.is_kernel && it.length.is_some() {
            in_memory.push((&it.name, value));
        } else {
            builder.store(builder.reinterpret(value, passed_as(it)), declare(it)?);
        }
    }
    in_memory.into_iter().for_each(|(name, pointer)| registers.add_symbol(name, Symbol::Memory(pointer)));
    results
}

fn give_back(builder: &Builder, function: Value, results: &[Value]) {
    let load = |&slot: &Value| builder.load(slot.allocated_type(), slot);
    match results {
        [] => builder.return_void(),
        [only] => builder.return_value(load(only)),
        all => {
            let insert = |whole, (index, slot)| builder.insert(whole, index, load(slot));
            builder.return_value((0..).zip(all).fold(function.content_type().result().undefined(), insert))
        }
    };
}

/// An instruction that we lack refuses the launches that can reach it. Any other fault is the whole module's.
fn translate_statement(translator: &mut Translator, statement: &Statement, line: u32) -> Parsed {
    let error = |problem| Err(SyntaxError { line, problem });
    if let Statement::Declare(all) = statement
        && all.iter().any(|it| it.space == StateSpace::Shared)
    {
        for it in all {
            let (symbol, _) = declare_variable(translator.builder.module(), it, it.length != Some(0));
            translator.registers.add_symbol(&it.name, symbol);
        }
        return Ok(());
    }
    let Err(word) = translator.statement(statement) else { return Ok(()) };
    let instruction = match statement {
        Statement::Instruction(instruction) => instruction,
        Statement::Label(name) => return error(format!("the label `{}` is defined twice", shortened(name))),
        _ => return error(format!("this declaration of `{word}` is not supported in a function")),
    };
    let mut names = instruction.guard.iter().chain(&instruction.operands).flat_map(Operand::names);
    // The last operand of an indirect call names a prototype, which is not kept.
    let what = match names.find(|name| !translator.knows(name)).filter(|_| !word.starts_with("call")) {
        Some(name) => format!("the unknown name `{}` in `{word}` (line {line} of the PTX)", shortened(name)),
        None => format!("the instruction `{word}` (line {line} of the PTX)"),
    };
    refuse(&translator.builder, &what);
    Ok(())
}

/// Some instructions were made by builders of their own, which know no line.
fn fill_in_lines(function: Value) {
    let mut last: Option<Value> = None;
    for instruction in function.instructions().into_iter().filter(|each| !each.is_op(Opcode::LLVMAlloca)) {
        match last {
            _ if instruction.has_position() => last = Some(instruction),
            Some(last) => instruction.copy_location_from(last),
            None => instruction.put_on_first_line(),
        }
    }
}
