//! From clang's unoptimised IR to an image: everything inlined, and every device operation in the
//! one form of [`crate::form`]. No pass here moves, merges or invents an access to memory that
//! another work-item can see, so that the checker sees the program as it was written.

mod address_tests;
mod amd_waits;
pub mod cast_alignment;
mod chip_limits;
mod cluster_dims;
mod corrected_math;
mod describe;
mod inline;
mod libcu_atomics;
mod limit_alignment;
mod link;
mod mark_accesses;
mod math;
mod read_markers;
mod read_native_atomics;
mod split_vector_stores;

use std::path::PathBuf;

use atomscope_atomics::Target;
use atomscope_image::{Image, Language, Manifest, SourceFile, Toolchain};

pub use self::cluster_dims::NAME as CLUSTER_DIMS;
pub use self::math::{call_libclc, run as translate_math};
use crate::ir::{Module, Value};
use crate::sites::Sites;
use crate::{Error, ascend, floats, from_ptx, matrix, unwritten};

/// Marks a math library function that touches no memory of the program's.
const LIBRARY_ATTRIBUTE: &str = "atomscope-library";

pub fn is_library(function: Value) -> bool {
    function.has_attribute(LIBRARY_ATTRIBUTE)
}

pub struct Options<'a> {
    pub toolchain: &'a Toolchain,
    pub language: Language,
    pub target: Target,
    /// Bitcode files to take undefined functions from, ahead of libclc.
    pub libraries: &'a [PathBuf],
    /// Source text that is in no file.
    pub in_memory: &'a [SourceFile],
}

pub fn normalise(module: Module, options: &Options) -> Result<Image, Error> {
    module.clear_name();
    cluster_dims::attach(module);
    if options.language.rules().takes_amd_waits {
        amd_waits::run(module, options.target);
    }
    floats::apply_settings(module, options.target);
    libcu_atomics::run(module);
    from_ptx::inline::run(module, options.target);
    let is_ascend = options.language == Language::Ascend;
    if is_ascend {
        ascend::before_inlining(module);
    }
    link::run(module, options)?;
    let restricted = mark_accesses::restricted_parameters(module);
    unwritten::mark_variables(module);
    inline::run(module)?;
    unwritten::settle(module);
    from_ptx::after_inlining(module);
    split_vector_stores::run(module);
    address_tests::run(module);

    let mut sites = Sites::new(module, options.in_memory);
    if is_ascend {
        ascend::read_markers(module, &mut sites, options.target)?;
    }
    matrix::wmma::read_markers(module, options.target);
    read_markers::run(module, &mut sites)?;
    inline::tidy(module)?;
    if options.language.rules().may_overstate_alignment {
        limit_alignment::run(module);
    }
    mark_accesses::run(module, restricted);
    module.verify("normalised")?;

    let mut manifest = Manifest {
        language: options.language,
        target: options.target,
        kernels: describe::kernels(module, &sites),
        variables: describe::variables(module),
        sites: sites.sites,
        files: sites.files,
        system_directories: Vec::new(),
        origin: None,
    };
    if is_ascend {
        ascend::describe_kernels(module, &mut manifest.kernels);
    }
    chip_limits::run(module, &mut manifest)?;
    Ok(Image { manifest, bitcode: module.bitcode() })
}
