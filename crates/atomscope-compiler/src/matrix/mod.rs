//! NVIDIA's matrix instructions in an image, and what each back end makes of them.
//!
//! In the normal form, one is a call of `atomscope.matrix.` and its name in PTX. It takes a generic pointer if it accesses
//! memory, then the stride if it is `wmma`'s, and then 32-bit registers. It returns a structure of such registers.

pub mod cpu;
pub mod exchange;
pub mod ptx;
pub mod warpgroup;
pub mod wmma;

use atomscope_atomics::{Target, Vendor};
use atomscope_image::matrix::Instruction;

use crate::form::Marker;
use crate::ir::{Builder, Module, Type, Value, address_space};

const PREFIX: &str = "atomscope.matrix.";

/// Whether the target has an instruction that came with this version. If not, kernels that reach here are refused.
pub fn require(builder: &Builder, target: Target, name: &str, since: (u32, u32)) -> bool {
    let has_it = matches!(target.vendor(), None | Some(Vendor::Nvidia)) && target.version() >= since;
    if !has_it {
        refuse(builder, &format!("`{name}` (from sm_{}{} on) on {target}", since.0, since.1));
    }
    has_it
}

fn refuse(builder: &Builder, what: &str) {
    let text = Value::bytes(&[what.as_bytes(), &[0]].concat());
    let variable = builder.module().add_private_variable("text", text, address_space::GLOBAL);
    variable.set_read_only(true);
    Marker::Unsupported(builder.generic(variable)).emit(builder);
}

/// Returns the registers of the result.
pub fn emit(builder: &Builder, target: Target, instruction: Instruction, arguments: &[Value]) -> Vec<Value> {
    let (name, (results, _)) = (instruction.name(), instruction.registers());
    if !require(builder, target, &name, instruction.since()) {
        return vec![Value::u32(0); results];
    }
    let call = builder.call_named(result_type(results), &format!("{PREFIX}{name}"), arguments);
    (0..results as u32).map(|index| builder.extract(call, index)).collect()
}

fn result_type(registers: usize) -> Type {
    Type::structure(&vec![Type::int(32); registers])
}

/// A call in the normal form.
#[derive(Clone, Copy)]
struct Call {
    call: Value,
    instruction: Instruction,
}

impl Call {
    fn all_in(module: Module) -> Vec<Self> {
        let calls_of = |function: Value| {
            let instruction = Instruction::named(function.name().strip_prefix(PREFIX)?)?;
            Some(function.call_sites().into_iter().rev().map(move |call| Self { call, instruction }))
        };
        module.functions().into_iter().filter_map(calls_of).flatten().collect()
    }

    /// The pointer and stride, where it has them, and the registers of each operand.
    fn arguments(self) -> (Vec<Value>, Vec<Vec<Value>>) {
        let (mut place, counts) = (self.call.arguments(), self.instruction.registers().1);
        let mut registers = place.split_off(place.len() - counts.iter().sum::<usize>()).into_iter();
        (place, counts.into_iter().map(|count| registers.by_ref().take(count).collect()).collect())
    }

    /// Only the extractions that [`emit`] made use the call.
    fn replace_with(self, results: &[Value]) {
        for user in self.call.users() {
            user.replace_with(results[user.field_indices()[0] as usize]);
        }
        self.call.erase();
    }
}
