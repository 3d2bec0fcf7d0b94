//! The source languages, and the one table of how they differ.
//!
//! Code that behaves differently by language reads a field of [`LanguageRules`] instead of matching on the
//! language, so a new language is a new row. A language's words in reports are in `atomscope-report`.

use atomscope_atomics::Target;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Cuda,
    Hip,
    OpenCl,
    Ascend,
}

/// One language's row of the table.
#[derive(Debug)]
pub struct LanguageRules {
    /// The target when the user names none.
    default_target: Target,
    /// The same on NVIDIA hardware, whose waves have 32 lanes.
    default_target_on_nvidia: Target,
    /// Global and shared memory each have their own happens-before order, and a fence names those it orders.
    pub orders_spaces_separately: bool,
    /// A work-item may finish while others of its group wait at a barrier.
    pub may_exit_before_barrier: bool,
    /// A weak compare-exchange may fail although the cell holds the expected value. CUDA's libraries
    /// ignore `weak`.
    pub weak_cas_fails_spuriously: bool,
    /// After a launch fails, so does all later work on its device, until a reset.
    pub launch_failure_is_sticky: bool,
    pub printf_returns: PrintfResult,
}

/// What a kernel's `printf` returns when it succeeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PrintfResult {
    ArgumentCount,
    ByteCount,
    Zero,
}

const CUDA: LanguageRules = LanguageRules {
    default_target: Target::Sm90,
    default_target_on_nvidia: Target::Sm90,
    orders_spaces_separately: false,
    may_exit_before_barrier: true,
    weak_cas_fails_spuriously: false,
    launch_failure_is_sticky: true,
    printf_returns: PrintfResult::ArgumentCount,
};

const HIP: LanguageRules = LanguageRules {
    default_target: Target::Gfx942,
    default_target_on_nvidia: Target::Gfx1100,
    orders_spaces_separately: false,
    may_exit_before_barrier: true,
    weak_cas_fails_spuriously: true,
    launch_failure_is_sticky: true,
    printf_returns: PrintfResult::ByteCount,
};

const OPENCL: LanguageRules = LanguageRules {
    default_target: Target::Generic,
    default_target_on_nvidia: Target::Generic,
    orders_spaces_separately: true,
    may_exit_before_barrier: false,
    weak_cas_fails_spuriously: true,
    launch_failure_is_sticky: false,
    printf_returns: PrintfResult::Zero,
};

const ASCEND: LanguageRules = LanguageRules {
    default_target: Target::Dav3510,
    default_target_on_nvidia: Target::Dav3510,
    orders_spaces_separately: false,
    may_exit_before_barrier: false,
    weak_cas_fails_spuriously: true,
    launch_failure_is_sticky: true,
    printf_returns: PrintfResult::ByteCount,
};

impl Language {
    pub const fn rules(self) -> &'static LanguageRules {
        match self {
            Self::Cuda => &CUDA,
            Self::Hip => &HIP,
            Self::OpenCl => &OPENCL,
            Self::Ascend => &ASCEND,
        }
    }

    /// The target when the user names none.
    pub fn default_target(self, on_nvidia: bool) -> Target {
        if on_nvidia { self.rules().default_target_on_nvidia } else { self.rules().default_target }
    }
}
