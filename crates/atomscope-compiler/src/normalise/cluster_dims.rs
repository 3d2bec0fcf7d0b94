//! Reads `__cluster_dims__`. The headers make it an annotation, because clang drops its own attribute for this triple.

use atomscope_image::ClusterRules;

use crate::ir::{Module, Value};

/// The annotation's text, and the name of the function attribute that it becomes.
pub const NAME: &str = "atomscope-cluster-dims";

/// Moves the annotations to their kernels, before linking drops the list of them.
pub fn attach(module: Module) {
    let list = module.variable("llvm.global.annotations").and_then(Value::initializer);
    for entry in list.iter().flat_map(|list| list.operands()) {
        let (kernel, arguments) = (entry.operand(0), entry.operand(4));
        if kernel.is_function() && entry.operand(1).pointed_text().as_deref() == Some(NAME) {
            let given = arguments.is_variable().then(|| arguments.initializer()).flatten();
            // A structure of zeros has no operands.
            let sizes =
                given.map(|given| if given.is_zero() { vec![Value::u32(0)] } else { given.operands() });
            let text = |size: Value| {
                size.as_int().and_then(|size| u32::try_from(size).ok()).unwrap_or(0).to_string()
            };
            kernel.set_attribute_text(
                NAME,
                &sizes.into_iter().flatten().map(text).collect::<Vec<_>>().join(","),
            );
        }
    }
}

pub fn rules_of(kernel: Value) -> ClusterRules {
    let text = kernel.attribute_text(NAME);
    let given: Vec<u32> = text.iter().flat_map(|text| text.split(',')).flat_map(str::parse).collect();
    ClusterRules {
        is_required: kernel.has_attribute(NAME),
        size: (!given.is_empty()).then(|| [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1))),
        max_groups: kernel.attribute_text("nvvm.maxclusterrank").and_then(|most| most.parse().ok()),
    }
}
