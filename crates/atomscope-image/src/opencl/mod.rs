//! OpenCL programs: what the compiler offers, what it is asked, and what it says about kernels.

mod build;
mod object;
mod options;

use atomscope_atomics::{Flavor, Op, Operation, Order, Scope, Space, Support, Target, Type};
use serde::{Deserialize, Serialize};

pub use build::{Build, Built, Product, Source, Unit};
pub use object::Object;
pub use options::{BadOption, LinkOptions, Options};

/// The most work-items in a group. The work-group functions' scratch memory is sized for it.
pub const MAX_GROUP_SIZE: u32 = 1024;

/// Set to `nvidia`, this makes every build leave PTX in the cache too, for a machine with no compiler.
pub const PREBUILD_VARIABLE: &str = "ATOMSCOPE_PREBUILD";

/// The language extensions, on every device.
pub const EXTENSIONS: &[&str] = &[
    "cl_khr_byte_addressable_store",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_subgroups",
    "cl_ext_float_atomics",
];

/// The optional features of OpenCL C 3.0 that a target has.
pub fn features(target: Target) -> Vec<String> {
    let mut names = [
        "fp64",
        "int64",
        "generic_address_space",
        "program_scope_global_variables",
        "subgroups",
        "work_group_collective_functions",
    ]
    .map(String::from)
    .to_vec();
    names.extend([Order::AcqRel, Order::SeqCst].map(|order| format!("atomic_order_{order}")));
    for (scope, name) in [(Scope::Device, "device"), (Scope::System, "all_devices")] {
        names.extend(target.has_scope(scope).then(|| format!("atomic_scope_{name}")));
    }
    for ty in [Type::F16, Type::F32, Type::F64] {
        // Loading and storing the wider types is part of the language itself.
        let optional = |atomics: &FloatAtomics| ty == Type::F16 || atomics.op != Op::Exchange;
        for atomics in float_atomics(target, ty).filter(optional) {
            let space = if atomics.space == Space::Shared { "local" } else { "global" };
            names.push(format!("ext_fp{}_{space}_atomic_{}", ty.bits(), atomics.name));
        }
    }
    names.iter().map(|name| format!("__opencl_c_{name}")).collect()
}

/// One capability of `cl_ext_float_atomics`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct FloatAtomics {
    /// Its bit in a device's capabilities.
    pub flag: u64,
    name: &'static str,
    op: Op,
    space: Space,
}

/// The capabilities that a target has for a floating-point type.
pub fn float_atomics(target: Target, ty: Type) -> impl Iterator<Item = FloatAtomics> {
    let in_space = |(space, shift): (Space, u32)| {
        [("load_store", Op::Exchange, 1u64), ("add", Op::Add, 2), ("min_max", Op::Min, 4)]
            .map(|(name, op, flag)| FloatAtomics { flag: flag << shift, name, op, space })
    };
    [(Space::Global, 0), (Space::Shared, 16)].into_iter().flat_map(in_space).filter(move |atomics| {
        let operation = Operation { op: atomics.op, ty, flavor: Flavor::Plain };
        target.support(operation, atomics.space) != Support::Unsupported
    })
}

/// What OpenCL's queries can ask about a kernel. It is part of the manifest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelInfo {
    /// As they would be written in the source, separated by spaces.
    pub attributes: String,
    pub required_group_size: Option<[u32; 3]>,
    pub arguments: Vec<ArgumentInfo>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ArgumentInfo {
    pub name: String,
    pub type_name: String,
    /// Those of `const`, `restrict` and `volatile` that apply, separated by spaces.
    pub qualifiers: String,
    pub space: AddressSpace,
    /// An argument of these types cannot be set, since no such object can be made.
    pub opaque: Option<Opaque>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Opaque {
    Image,
    Sampler,
}

/// Where a pointer argument points. Any other argument is private.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum AddressSpace {
    Private,
    Global,
    Constant,
    Local,
}
