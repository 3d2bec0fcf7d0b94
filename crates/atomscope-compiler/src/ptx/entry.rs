//! Gives each kernel the parameters that the runtime passes: offsets for OpenCL's `local` pointers,
//! and [`LaunchExtras`] if it needs them.

use atomscope_image::ParameterKind;
use atomscope_image::abi::{self, LaunchExtras};

use crate::analysis::calls::CallGraph;
use crate::deterministic::TWIN;
use crate::ir::{Builder, Module, Type, Value, address_space};

/// Stands for the word of [`LaunchExtras`] with the given index.
pub const EXTRA: &str = "ptx.extra";

const KEPT_ATTRIBUTES: [&str; 5] =
    ["denormal-fp-math-f32", "nvvm.maxntid", "nvvm.minctasm", "nvvm.maxnreg", TWIN];

fn extras_type() -> Type {
    Type::int(64).array(size_of::<LaunchExtras>() as u64 / 8)
}

fn extras_read_by(function: Value) -> Vec<Value> {
    function.instructions().into_iter().filter(|each| each.calls(EXTRA)).collect()
}

fn word(builder: &Builder, extras: Value, call: Value) -> Value {
    builder.extract(extras, call.operand(0).as_int().unwrap_or_default() as u32)
}

pub struct Entries {
    module: Module,
    graph: CallGraph,
    /// Functions that were not inlined find the extras in shared memory; every thread stores the same.
    stash: Value,
}

impl Entries {
    pub fn new(module: Module) -> Self {
        let stash = module.add_private_variable("extras", extras_type().undefined(), address_space::SHARED);
        Self { module, graph: CallGraph::new(module), stash }
    }

    /// Returns whether the entry point takes the extras.
    pub fn build(&self, kernel: Value, described: &atomscope_image::Kernel, symbol: &str) -> bool {
        let stashes =
            self.graph.reachable(kernel)[1..].iter().any(|&callee| !extras_read_by(callee).is_empty());
        let takes_extras = stashes || !extras_read_by(kernel).is_empty();
        let entry = with_runtime_parameters(self.module, kernel, described, takes_extras);
        entry.set_name(symbol);
        if let Some(&extras) = entry.parameters().last().filter(|_| takes_extras) {
            if stashes {
                Builder::at_entry(entry).store(extras, self.stash);
            }
            extras_read_by(entry)
                .into_iter()
                .for_each(|call| call.replace_with(word(&Builder::before(call), extras, call)));
        }
        takes_extras
    }

    /// Once every kernel has its entry point.
    pub fn bind_callees(self) {
        for call in self.module.calls_of(EXTRA) {
            let builder = Builder::before(call);
            call.replace_with(word(&builder, builder.load(extras_type(), self.stash), call));
        }
    }
}

fn with_runtime_parameters(
    module: Module,
    kernel: Value,
    described: &atomscope_image::Kernel,
    takes_extras: bool,
) -> Value {
    let is_offset = |index: usize| described.parameters[index].kind == ParameterKind::SharedOffset;
    let old = kernel.parameters();
    let types =
        old.iter().enumerate().map(|(index, old)| if is_offset(index) { Type::int(64) } else { old.ty() });
    let types: Vec<Type> = types.chain(takes_extras.then(extras_type)).collect();
    let entry = module.add_function("", Type::void().function(&types));
    entry.make_kernel();
    entry.add_attribute("convergent");
    entry.add_attribute("nounwind");
    for name in KEPT_ATTRIBUTES {
        kernel.attribute_text(name).into_iter().for_each(|text| entry.set_attribute_text(name, &text));
    }
    entry.take_body_of(kernel);
    for (index, (old, new)) in old.into_iter().zip(entry.parameters()).enumerate() {
        if is_offset(index) {
            old.replace_uses_with(Builder::at_entry(entry).index(
                Type::int(8),
                dynamic_shared(module),
                &[new],
            ));
        } else {
            entry.copy_parameter_attributes(index, kernel);
            old.replace_uses_with(new);
        }
    }
    kernel.delete();
    entry
}

fn dynamic_shared(module: Module) -> Value {
    const NAME: &str = "__atomscope_dynamic_shared";
    let declare = || {
        module.add_variable(NAME, Type::int(8).array(0), address_space::SHARED).aligned(abi::ALIGNMENT as u32)
    };
    module.variable(NAME).unwrap_or_else(declare)
}
