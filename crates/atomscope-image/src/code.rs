//! Code derived from an image. It is not a stable format: it is valid for one
//! [`crate::abi::FINGERPRINT`], and is derived again when that differs.

use serde::{Deserialize, Serialize};

use crate::sums::Twin;
use crate::{Combined, Remark, Site, Timing};

/// The x86-64 micro-architecture level that CPU code needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum CpuLevel {
    V2,
    V3,
}

impl CpuLevel {
    pub fn host() -> Self {
        use std::arch::is_x86_feature_detected as has;
        let v3 =
            has!("avx2") && has!("fma") && has!("bmi2") && has!("f16c") && has!("lzcnt") && has!("movbe");
        if v3 { Self::V3 } else { Self::V2 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum CodeKind {
    /// An ELF shared object.
    Cpu(CpuLevel),
    /// An ELF shared object that reports every access through [`crate::abi::CheckHooks`].
    Checked(CpuLevel),
    /// PTX text.
    Ptx,
}

impl CodeKind {
    /// Whether code of this kind serves one who asks for `wanted`.
    pub fn serves(self, wanted: Self) -> bool {
        match (self, wanted) {
            (Self::Cpu(own), Self::Cpu(level)) | (Self::Checked(own), Self::Checked(level)) => own <= level,
            _ => self == wanted,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    pub kind: CodeKind,
    /// In the order of the manifest's kernels, and then of `twins`. An error names the construct that this back end
    /// lacks, with its line: the launch is refused with it.
    pub kernels: Vec<Result<KernelCode, String>>,
    pub twins: Vec<Twin>,
    /// The manifest's sites, then those that this code adds.
    pub sites: Vec<Site>,
    pub bytes: Vec<u8>,
    /// For a GPU, `bytes` lacks the twins, as its driver would compile them for every program. This has them too.
    pub bytes_with_twins: Option<Vec<u8>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelCode {
    pub execution: Execution,
    /// The kernel's shared variables, by rising offset. Checked code leaves gaps between them.
    pub shared: Vec<SharedVariable>,
    /// Where dynamic shared memory starts in a CPU group's shared memory.
    pub dynamic_shared_offset: u32,
    /// An upper estimate of one work-item's stack, recursion aside.
    pub private_bytes: u64,
    /// Best first.
    pub variants: Vec<Combined>,
    pub remarks: Vec<Remark>,
    /// Only checked code fills it in.
    pub timing: Timing,
}

impl KernelCode {
    /// What counts towards the device's shared memory limit.
    pub fn static_shared_bytes(&self) -> u64 {
        self.shared.iter().map(|variable| u64::from(variable.bytes)).sum()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SharedVariable {
    pub name: String,
    pub offset: u32,
    pub bytes: u32,
}

/// How the entry point named [`crate::abi::entry_symbol`] is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Execution {
    /// A [`crate::abi::GroupEntry`] that runs the groups that [`crate::abi::Sweep`] gives it. Never in checked code.
    #[default]
    Group,
    /// An [`crate::abi::ItemEntry`] that runs one work-item until it waits; the `ItemEntry` named
    /// [`crate::abi::resume_symbol`] continues it. Its whole state is in a frame of this size,
    /// aligned to [`crate::abi::ALIGNMENT`]. A kernel that never waits has a size of zero.
    Coroutine { frame_bytes: u32 },
    /// An `ItemEntry` that runs one work-item to its end on a stack of its own, and waits through
    /// [`crate::abi::Hooks::suspend`]. For kernels that wait inside recursive or indirect calls.
    Stack,
    /// A PTX kernel. If `takes_extras`, a [`crate::abi::LaunchExtras`] follows its own parameters.
    Gpu { takes_extras: bool },
}
