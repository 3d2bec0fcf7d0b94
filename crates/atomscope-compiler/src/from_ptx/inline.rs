//! The PTX in `asm` statements.
//!
//! An `asm` statement is translated whole or not at all. One that is left reaches an NVIDIA GPU as it
//! was written, and the CPU refuses its kernel. One that drives hardware of its own, such as a copy engine, is *native*:
//! the image has both the statement, for a GPU, and its translation, for the CPU.

use atomscope_atomics::Target;

use super::parse::{self, Statement};
use super::registers::Registers;
use super::walk::Translator;
use super::words::Words;
use super::{Unknown, refuse, refuse_assembly};
use crate::form::IS_NATIVE;
use crate::ir::{Builder, Linkage, Module, Type, Value};

/// On a call of inline assembly that was left: the instruction that we lack.
const LACKED_ATTRIBUTE: &str = "atomscope-lacks";

/// Instructions for `sm_90a` and the like, which portable PTX may not have.
const ONE_CHIP_ONLY: [&str; 4] = ["wgmma", "tcgen05", "setmaxnreg", "tensormap"];

pub fn run(module: Module, target: Target) {
    let instructions = module.defined_functions().into_iter().flat_map(Value::instructions);
    let (mut translated, mut left) = (Vec::new(), Vec::new());
    for call in instructions.filter(|each| each.callee().is_some_and(Value::is_inline_assembly)) {
        if call.is_compiler_barrier() {
            continue;
        }
        let text = call.callee().map(Value::assembly_text).unwrap_or_default();
        match parse::statements(&text).and_then(|all| Ok((function_for(call, &all, target)?, all))) {
            Ok((function, statements)) => translated.push((call, function, statements)),
            Err(instruction) if !is_for_nvidia(target, &text) => refuse_assembly(call, &instruction),
            Err(instruction) => {
                call.set_attribute_text(LACKED_ATTRIBUTE, &instruction);
                left.push(text);
            }
        }
    }
    for (call, function, statements) in translated {
        let shared = names_shared_with_other_statements(&statements);
        let is_leftover = |word: &str| {
            let word = word.split('.').next().unwrap_or(word);
            shared.contains(&word)
                || shared.contains(&word.trim_end_matches(|last: char| last.is_ascii_digit()))
        };
        if !shared.is_empty() && left.iter().flat_map(|text| words(text)).any(is_leftover) {
            function.delete();
        } else {
            call.replace_with(Builder::before(call).call(call.ty(), function, &call.arguments()));
        }
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    Words::new(text).map(|word| word.text)
}

/// The words with which another `asm` statement can depend on this one: the registers and labels outside
/// all braces, and the instructions that take in a carry.
fn names_shared_with_other_statements(statements: &[Statement]) -> Vec<&str> {
    let (mut depth, mut names) = (0, Vec::new());
    for statement in statements {
        match statement {
            Statement::Open => depth += 1,
            Statement::Close => depth -= 1,
            Statement::Declare(declared) if depth == 0 => {
                names.extend(declared.iter().map(|each| &*each.name))
            }
            Statement::Label(label) if depth == 0 => names.push(label),
            Statement::Instruction(each) if each.name.contains(".cc") => {
                names.extend(["addc", "subc", "madc"])
            }
            _ => {}
        }
    }
    names
}

/// Whether NVIDIA's driver may take the text. If it does not, it rejects every kernel of the file.
fn is_for_nvidia(target: Target, text: &str) -> bool {
    let needs_one_chip = |word: &str| ONE_CHIP_ONLY.iter().any(|prefix| word.starts_with(prefix));
    target.spec().takes_inline_ptx && !words(text).any(needs_one_chip)
}

/// What to name when refusing a call of inline assembly.
pub fn lacked_instruction(call: Value) -> Option<String> {
    call.attribute_text(LACKED_ATTRIBUTE)
}

/// A function with the statement's signature and effect, or else the instruction that prevents one.
/// It has no lines of its own, so inlining gives it the statement's.
fn function_for(call: Value, statements: &[Statement], target: Target) -> std::result::Result<Value, String> {
    let parameters: Vec<Type> = call.arguments().into_iter().map(Value::ty).collect();
    let function = call.block().function().module().add_function("", call.ty().function(&parameters));
    function.set_linkage(Linkage::LLVMInternalLinkage);
    let constraints = call.callee().map(Value::assembly_constraints).unwrap_or_default();

    let fill = || {
        let [entry, body] = [(); 2].map(|()| function.append_block());
        let start = Builder::at_end(entry).jump(body);
        let builder = Builder::at_end(body);
        let registers = Registers::of_operands(&builder, &constraints, call.ty(), &function.parameters())
            .map_err(|Unknown| format!("the constraints \"{constraints}\""))?;
        let mut translator = Translator::new(builder, registers, target, statements);
        statements.iter().try_for_each(|statement| translator.statement(statement))?;
        if translator.registers.is_nested() {
            return Err("{".into());
        }
        let Translator { builder, registers, is_native, .. } = translator;
        if is_native.get() {
            offer_as_written(call, start, target);
        }
        if constraints.contains("~{memory}") {
            builder.assembly(Type::void(), "", &[], &[]);
        }
        match registers.results(&builder, call.ty()) {
            Some(results) => builder.return_value(results),
            None => builder.return_void(),
        };
        Ok(function)
    };
    fill().inspect_err(|_| function.delete())
}

/// Replaces the jump to a statement's translation with a branch between that and the statement itself.
fn offer_as_written(call: Value, start: Value, target: Target) {
    let (function, translation) = (start.block().function(), start.block().successors()[0]);
    let (builder, as_written) = (Builder::before(start), function.append_block());
    builder.branch(builder.call_named(Type::int(1), IS_NATIVE, &[]), as_written, translation);
    start.erase();
    let builder = Builder::at_end(as_written);
    if !is_for_nvidia(target, &call.callee().map(Value::assembly_text).unwrap_or_default()) {
        refuse(&builder, "on a GPU, inline assembly that only one chip has");
        builder.jump(translation);
        return;
    }
    let result = builder.call(call.ty(), call.callee().unwrap_or(call), &function.parameters());
    result.add_attribute("convergent");
    if call.ty() == Type::void() {
        builder.return_void()
    } else {
        builder.return_value(result)
    };
}
