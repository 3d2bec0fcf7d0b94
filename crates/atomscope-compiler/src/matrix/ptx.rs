//! On a GPU, each matrix instruction is itself.

use atomscope_atomics::Space;
use atomscope_image::matrix::Instruction;

use super::{Call, result_type};
use crate::analysis::pointers::space_of;
use crate::ir::{Builder, Module, Type, Value, address_space};

/// Returns the version of the first chip that has them all.
pub fn lower(module: Module) -> (u32, u32) {
    let calls = Call::all_in(module);
    calls.iter().copied().for_each(lower_call);
    calls.iter().map(|each| each.instruction.since()).max().unwrap_or_default()
}

fn lower_call(call: Call) {
    let (builder, instruction) = (&Builder::before(call.call), call.instruction);
    if instruction.has_doubles() {
        return lower_doubles(builder, call);
    }
    let ((mut place, operands), results) = (call.arguments(), instruction.registers().0);
    // The assembler loads from shared memory far faster if it is told so.
    let space = match (instruction, place.first().map(|&pointer| space_of(pointer))) {
        (Instruction::Rows { .. }, _) | (_, Some(Space::Shared)) => {
            let shared = builder.reinterpret(place[0], Type::pointer_in(address_space::SHARED));
            place[0] = builder.resize(builder.reinterpret(shared, Type::int(64)), 32);
            ".shared"
        }
        _ => "",
    };

    let mut numbers = (0..).map(|number| format!("${number}"));
    let mut take = |count: usize| numbers.by_ref().take(count).collect::<Vec<_>>();
    let braced = |names: Vec<String>| match instruction {
        Instruction::Transpose => names.concat(),
        _ => format!("{{{}}}", names.join(", ")),
    };
    let mut texts = Vec::from_iter((results > 0).then(|| braced(take(results))));
    let place_names = take(place.len());
    texts.extend(place_names.first().map(|address| format!("[{address}]")));
    texts.extend(operands.iter().map(|registers| braced(take(registers.len()))));
    texts.extend(place_names.get(1).cloned());
    let text = format!("{}{space} {};", instruction.name(), texts.join(", "));

    let arguments = [place, operands.concat()].concat();
    let inputs = arguments.iter().map(|argument| if argument.ty().is_pointer() { "l" } else { "r" });
    let constraints: Vec<&str> = std::iter::repeat_n("=r", results).chain(inputs).collect();
    let ty = [Type::void(), Type::int(32)].get(results).copied().unwrap_or_else(|| result_type(results));
    let assembly = match instruction.tile() {
        Some(_) => builder.assembly(ty, &text, &constraints, &arguments),
        None => builder.assembly_on_registers(ty, &text, &constraints, &arguments),
    };
    assembly.add_attribute("convergent");
    let result = |index| if results == 1 { assembly } else { builder.extract(assembly, index) };
    call.replace_with(&(0..results as u32).map(result).collect::<Vec<Value>>());
}

/// An `mma` in whose text each register has two words.
fn lower_doubles(builder: &Builder, call: Call) {
    let (long, (_, operands), (results, counts)) =
        (Type::int(64), call.arguments(), call.instruction.registers());
    let mut numbers = (0..).map(|number| format!("${number}"));
    let list =
        |words: usize| format!("{{{}}}", numbers.by_ref().take(words / 2).collect::<Vec<_>>().join(", "));
    let lists: Vec<String> = std::iter::once(results).chain(counts).map(list).collect();
    let text = format!("{} {};", call.instruction.name(), lists.join(", "));

    let join = |words: &[Value]| {
        builder.or(builder.resize(words[0], 64), builder.shl(builder.resize(words[1], 64), Value::u64(32)))
    };
    let arguments: Vec<Value> = operands.concat().chunks(2).map(join).collect();
    let constraints = [vec!["=l"; results / 2], vec!["l"; arguments.len()]].concat();
    let assembly = builder.assembly_on_registers(
        Type::structure(&vec![long; results / 2]),
        &text,
        &constraints,
        &arguments,
    );
    assembly.add_attribute("convergent");
    let word = |index: u32| {
        builder.resize(
            builder.lshr(builder.extract(assembly, index / 2), Value::u64((index % 2 * 32).into())),
            32,
        )
    };
    call.replace_with(&(0..results as u32).map(word).collect::<Vec<Value>>());
}
