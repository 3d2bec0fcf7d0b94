//! What an image says about its bitcode. This is stored as JSON and is a stable format: a field
//! added later needs `#[serde(default)]`.

use atomscope_atomics::Target;
use serde::{Deserialize, Serialize};

use crate::ascend::AscendKernel;
use crate::sums::Twin;
use crate::{Lack, Language, Location, Site};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub language: Language,
    pub target: Target,
    pub kernels: Vec<Kernel>,
    /// Every variable outside private and shared memory, string literals included.
    pub variables: Vec<Variable>,
    /// The atomics, fences, barriers and wave calls. The bitcode refers to them by index.
    pub sites: Vec<Site>,
    pub files: Vec<SourceFile>,
    /// Those that `-isystem` named, as absolute paths. Their headers are libraries'.
    #[serde(default)]
    pub system_directories: Vec<String>,
    /// Only for an image that was made from PTX, and then only if that says where it comes from.
    #[serde(default)]
    pub origin: Option<crate::ptx::Origin>,
}

impl Manifest {
    /// `path:line:column`
    pub fn describe(&self, location: Location) -> String {
        let path = self.files.get(location.file as usize).map_or("<unknown>", |file| &file.path);
        format!("{}:{}:{}", crate::paths::seen_from_here(path), location.line, location.column)
    }

    /// The same with an entry for each twin after the kernels' own, as derived code has them.
    pub fn with_twins(&self, twins: &[Twin]) -> Self {
        let mut manifest = self.clone();
        manifest.kernels.extend(twins.iter().map(|twin| self.kernels[twin.of as usize].clone()));
        manifest
    }

    /// One compile error for each atomic that the target lacks, naming the targets that have it.
    pub fn unsupported_atomics(&self) -> Vec<String> {
        let mut errors = Vec::new();
        for site in &self.sites {
            let Some(lack) = Lack::at(self.target, &site.kind) else { continue };
            let (place, target, others) = (self.describe(site.location), self.target, lack.others());
            let error =
                format!("{place}: error: {target} has no {}; targets that have it: {others}", lack.what);
            if !errors.contains(&error) {
                errors.push(error);
            }
        }
        errors
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// The name that the host looks it up by; mangled in C++.
    pub symbol: String,
    /// The name for people: demangled, without parameters.
    pub name: String,
    pub location: Location,
    pub parameters: Vec<Parameter>,
    /// From `__launch_bounds__`.
    pub max_group_size: Option<u32>,
    /// Empty in other languages, but for the size that PTX's `.reqntid` requires.
    #[serde(default)]
    pub opencl: crate::opencl::KernelInfo,
    #[serde(default)]
    pub ascend: Option<AscendKernel>,
    #[serde(default)]
    pub needs: Needs,
    #[serde(default)]
    pub cluster: ClusterRules,
}

/// What a kernel's source says about the clusters that it may be launched with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClusterRules {
    /// It has `__cluster_dims__`, so each launch must have a cluster size.
    pub is_required: bool,
    /// That attribute's arguments, if it has any.
    pub size: Option<[u32; 3]>,
    /// The third argument of `__launch_bounds__`.
    pub max_groups: Option<u32>,
}

/// What a kernel asks of the target's chip, whichever back end runs it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Needs {
    /// The size of its largest private variable. The others may share space with it, or be kept in registers.
    pub least_private_bytes: u64,
    /// It calls `malloc` or `new`.
    pub heap: bool,
    /// It calls a recursive function.
    pub stack: bool,
}

impl Kernel {
    /// The size of the packed argument buffer.
    pub fn argument_bytes(&self) -> usize {
        self.parameters.last().map_or(0, |last| (last.offset + last.bytes) as usize)
    }
}

/// One argument's place in the packed argument buffer, which needs no alignment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub kind: ParameterKind,
    pub offset: u32,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ParameterKind {
    Value,
    Pointer,
    /// An OpenCL `local` pointer, passed as a 64-bit offset into the launch's dynamic shared memory.
    SharedOffset,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// The name that the host registers it by. Derived code names it [`crate::abi::variable_symbol`].
    pub symbol: String,
    pub name: String,
    pub kind: VariableKind,
    pub bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VariableKind {
    /// `__device__`. For a `__managed__` variable this is a pointer, which the runtime sets to the storage.
    Global,
    /// `__constant__`: the host may write it.
    Constant,
    /// Never written, and perhaps not exported by GPU code.
    ReadOnly,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceFile {
    /// As the user spelled it, or as `#line` did. From `cc` it is absolute.
    pub path: String,
    /// Empty when it could not be read.
    pub text: String,
}
