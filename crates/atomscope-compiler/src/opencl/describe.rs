//! What OpenCL's queries can ask about each kernel, from clang's metadata.

use std::collections::HashMap;

use atomscope_image::opencl::{AddressSpace, ArgumentInfo, KernelInfo, Opaque};

use crate::ir::{Module, Type, Value};

/// By symbol.
pub fn kernels(module: Module) -> HashMap<String, KernelInfo> {
    let kernels = module.defined_functions().into_iter().filter(|function| function.is_kernel());
    let info = |kernel: Value| KernelInfo {
        attributes: attributes(kernel),
        required_group_size: sizes(kernel, "reqd_work_group_size"),
        arguments: arguments(kernel),
    };
    kernels.map(|kernel| (kernel.name(), info(kernel))).collect()
}

fn numbers(kernel: Value, kind: &str) -> Vec<u32> {
    kernel.attached(kind).into_iter().filter_map(Value::as_int).map(|number| number as u32).collect()
}

fn sizes(kernel: Value, attribute: &str) -> Option<[u32; 3]> {
    numbers(kernel, attribute).try_into().ok()
}

fn attributes(kernel: Value) -> String {
    let spell = |name| sizes(kernel, name).map(|[x, y, z]| format!("{name}({x},{y},{z})"));
    let mut attributes: Vec<_> =
        ["reqd_work_group_size", "work_group_size_hint"].into_iter().filter_map(spell).collect();
    if let [example, signed] = kernel.attached("vec_type_hint")[..] {
        attributes.push(format!("vec_type_hint({})", type_name(example.ty(), !signed.is_zero())));
    }
    attributes.join(" ")
}

fn type_name(ty: Type, signed: bool) -> String {
    let integer = |bits, name| (Type::int(bits), format!("{}{name}", if signed { "" } else { "u" }));
    let float = |bits, name: &str| (Type::float(bits), name.to_owned());
    let integers = [integer(8, "char"), integer(16, "short"), integer(32, "int"), integer(64, "long")];
    let mut scalars =
        integers.into_iter().chain([float(16, "half"), float(32, "float"), float(64, "double")]);
    let scalar = scalars.find(|scalar| scalar.0 == ty.scalar()).map(|scalar| scalar.1).unwrap_or_default();
    scalar + &ty.vector_length().map(|length| length.to_string()).unwrap_or_default()
}

fn arguments(kernel: Value) -> Vec<ArgumentInfo> {
    let text = |kind: &str, index: usize| {
        kernel.attached(kind).get(index).map(|text| text.metadata_text()).unwrap_or_default()
    };
    let argument = |(index, space): (usize, u32)| {
        let opaque = if text("kernel_arg_access_qual", index) != "none" {
            Some(Opaque::Image)
        } else {
            (text("kernel_arg_base_type", index) == "sampler_t").then_some(Opaque::Sampler)
        };
        // These numbers are SPIR's, whatever the target.
        let space = match space {
            1 => AddressSpace::Global,
            2 => AddressSpace::Constant,
            3 => AddressSpace::Local,
            _ => AddressSpace::Private,
        };
        let [name, type_name, qualifiers] =
            ["name", "type", "type_qual"].map(|kind| text(&format!("kernel_arg_{kind}"), index));
        ArgumentInfo { name, type_name, qualifiers, space, opaque }
    };
    numbers(kernel, "kernel_arg_addr_space").into_iter().enumerate().map(argument).collect()
}
