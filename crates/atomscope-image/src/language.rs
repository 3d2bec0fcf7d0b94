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
    /// A group may finish without having waited for its asynchronous copies.
    pub may_exit_during_copy: bool,
    /// A weak compare-exchange may fail although the cell holds the expected value. CUDA's libraries
    /// ignore `weak`.
    pub weak_cas_fails_spuriously: bool,
    /// After a launch fails, so does all later work on its device, until a reset.
    pub launch_failure_is_sticky: bool,
    pub printf_returns: PrintfResult,
    pub peer_access: PeerAccess,
    /// On any chip, only fine-grained memory is coherent between devices while kernels run.
    pub has_coarse_grain: bool,

    /// The language reduces a shift's amount modulo the width itself, so the chip's rule never shows.
    pub masks_shift_amounts: bool,
    /// Work-items that wait at different barriers meet each other, as an Ascend core's threads do.
    pub may_meet_at_different_barriers: bool,
    /// Its programs may hold AMD's `s_waitcnt` and `s_barrier` as assembly.
    pub takes_amd_waits: bool,
    /// A pointer to constant memory may lead into any buffer, not only into a constant variable.
    pub constant_pointers_reach_any_buffer: bool,
    /// Its libraries claim more alignment than their storage has, which a GPU does not notice.
    pub may_overstate_alignment: bool,
    /// An access through a cast needs the new type's alignment, even where the compiler knows what was cast.
    pub casts_set_alignment: bool,
    /// A launch's dynamic shared memory is the sum of its `local` arguments, and no number of its own.
    pub sizes_shared_memory_by_arguments: bool,
    /// A kernel must be launched on a stream of the thread's device. Elsewhere the stream picks the device.
    pub launches_only_on_current_device: bool,

    /// The macro that tells our headers the language of a C or C++ file. OpenCL C has a front end of its
    /// own, so its row repeats HIP's values from here on.
    pub header_macro: &'static str,
    /// The header that every file with device code gets first.
    pub prelude: &'static str,
    /// What clang defines because it parses the file as HIP, and the language's own compiler would not.
    pub hidden_macros: &'static [&'static str],
}

/// When a kernel may use the device memory of another device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PeerAccess {
    Always,
    /// Once the program has enabled that, from the kernel's device to the other.
    OnceEnabled,
    /// The same, but not for stream-ordered allocations, whose pool has a setting of its own.
    OnceEnabledExceptPools,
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
    may_exit_during_copy: true,
    weak_cas_fails_spuriously: false,
    launch_failure_is_sticky: true,
    printf_returns: PrintfResult::ArgumentCount,
    peer_access: PeerAccess::OnceEnabledExceptPools,
    has_coarse_grain: false,
    masks_shift_amounts: false,
    may_meet_at_different_barriers: false,
    takes_amd_waits: false,
    constant_pointers_reach_any_buffer: false,
    may_overstate_alignment: true,
    casts_set_alignment: true,
    sizes_shared_memory_by_arguments: false,
    launches_only_on_current_device: true,
    header_macro: "__ATOMSCOPE_CUDA__",
    prelude: "atomscope/prelude.h",
    hidden_macros: &["__HIP__", "__HIPCC__", "__HIP_DEVICE_COMPILE__"],
};

const HIP: LanguageRules = LanguageRules {
    default_target: Target::Gfx942,
    default_target_on_nvidia: Target::Gfx1100,
    orders_spaces_separately: false,
    may_exit_before_barrier: true,
    may_exit_during_copy: true,
    weak_cas_fails_spuriously: true,
    launch_failure_is_sticky: true,
    printf_returns: PrintfResult::ByteCount,
    peer_access: PeerAccess::OnceEnabled,
    has_coarse_grain: false,
    masks_shift_amounts: false,
    may_meet_at_different_barriers: false,
    takes_amd_waits: true,
    constant_pointers_reach_any_buffer: false,
    may_overstate_alignment: true,
    casts_set_alignment: false,
    sizes_shared_memory_by_arguments: false,
    launches_only_on_current_device: false,
    header_macro: "__ATOMSCOPE_HIP__",
    prelude: "atomscope/prelude.h",
    hidden_macros: &[],
};

const OPENCL: LanguageRules = LanguageRules {
    default_target: Target::Generic,
    default_target_on_nvidia: Target::Generic,
    orders_spaces_separately: true,
    may_exit_before_barrier: false,
    may_exit_during_copy: false,
    weak_cas_fails_spuriously: true,
    launch_failure_is_sticky: false,
    printf_returns: PrintfResult::Zero,
    peer_access: PeerAccess::Always,
    has_coarse_grain: true,
    masks_shift_amounts: true,
    may_meet_at_different_barriers: false,
    takes_amd_waits: false,
    constant_pointers_reach_any_buffer: true,
    may_overstate_alignment: false,
    casts_set_alignment: false,
    sizes_shared_memory_by_arguments: true,
    launches_only_on_current_device: false,
    header_macro: HIP.header_macro,
    prelude: HIP.prelude,
    hidden_macros: HIP.hidden_macros,
};

const ASCEND: LanguageRules = LanguageRules {
    default_target: Target::Dav3510,
    default_target_on_nvidia: Target::Dav3510,
    orders_spaces_separately: false,
    may_exit_before_barrier: false,
    may_exit_during_copy: false,
    weak_cas_fails_spuriously: true,
    launch_failure_is_sticky: true,
    printf_returns: PrintfResult::ByteCount,
    peer_access: PeerAccess::OnceEnabled,
    has_coarse_grain: false,
    masks_shift_amounts: false,
    may_meet_at_different_barriers: true,
    takes_amd_waits: false,
    constant_pointers_reach_any_buffer: false,
    may_overstate_alignment: false,
    casts_set_alignment: false,
    sizes_shared_memory_by_arguments: false,
    launches_only_on_current_device: true,
    header_macro: "__ATOMSCOPE_ASCEND__",
    prelude: "atomscope/ascend/prelude.h",
    hidden_macros: &[],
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
