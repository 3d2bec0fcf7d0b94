//! Turns PTX into ordinary instructions and the headers' markers, so that every back end runs it and the checker sees
//! its accesses. Semantics are those of the PTX ISA, version 8. [`inline`] takes `asm` statements, and [`module`]
//! whole modules. They share the rest.

mod addresses;
mod bulk;
mod calls;
mod cluster;
mod comparisons;
mod conversions;
mod copies;
mod declarations;
mod directed;
mod floats;
mod formats;
pub mod inline;
mod integers;
mod matrix;
mod mbarrier;
mod memory;
pub mod module;
mod packed;
mod parse;
mod registers;
mod spaces;
mod syntax;
mod tensor_maps;
mod translate;
mod walk;
mod warpgroup;
mod wave;
mod words;

use crate::ir::{Builder, Module, Type, Value, address_space};

/// Stands for `exit`, at the end of a block, until it has been inlined into its kernel.
const EXIT: &str = "__atomscope_exit";

/// An instruction, or a form of one, that we do not translate.
struct Unknown;

type Result<T = ()> = std::result::Result<T, Unknown>;

pub fn after_inlining(module: Module) {
    module.calls_of(&format!("__atomscope_{}", copies::SIZED_COPY)).into_iter().for_each(copies::expand);
    turn_exits_into_returns(module);
}

fn turn_exits_into_returns(module: Module) {
    for exit in module.calls_of(EXIT) {
        let block = exit.block();
        if block.function().is_kernel() {
            block.terminator().erase();
            exit.erase();
            Builder::at_end(block).return_void();
        } else {
            refuse_assembly(exit, "exit");
        }
    }
}

/// Has the launch of each kernel that can get here refused.
fn refuse(builder: &Builder, what: &str) {
    let what = Value::bytes(format!("{what}\0").as_bytes());
    let what = builder.module().add_private_variable("text", what, address_space::GLOBAL);
    what.set_read_only(true);
    builder.call_named(Type::void(), "__atomscope_unsupported", &[builder.generic(what)]);
}

fn refuse_assembly(call: Value, instruction: &str) {
    refuse(&Builder::before(call), &format!("inline assembly (`{instruction}`)"));
    if call.is_used() {
        call.replace_uses_with(call.ty().zero());
    }
    call.erase();
}
