//! Brings in the library functions that the kernels need, and drops whatever they don't reach.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use atomscope_image::llvm::{Llvm, Package};

use super::{LIBRARY_ATTRIBUTE, Options, corrected_math, math};
use crate::Error;
use crate::ir::{Linkage, Module, Value, address_space};

/// Under clang's prefix, or else the system's. Our conda package has the first.
const LIBCLC_PLACES: [&str; 4] = ["share/atomscope/clc", "lib/clc", "share/clc", "lib64/clc"];

pub fn run(module: Module, options: &Options) -> Result<(), Error> {
    keep_only_reachable(module)?;
    let link_libraries = || {
        options
            .libraries
            .iter()
            .try_for_each(|library| if has_unresolved(module) { module.link_needed(library) } else { Ok(()) })
    };
    link_libraries()?;
    math::run(module);
    if has_unresolved(module) {
        let own: HashSet<String> = module.defined_functions().into_iter().map(Value::name).collect();
        corrected_math::link(module, options.toolchain)?;
        module.link_needed(&libclc()?).map_err(|error| {
            let found = error.to_string().replace("internal error: ", "");
            Error::Mismatched { what: "libclc", found, package: Package::LIBCLC }
        })?;
        for function in module.defined_functions() {
            let takes_pointer = function.parameters().iter().any(|parameter| parameter.ty().is_pointer());
            if !takes_pointer && !own.contains(&function.name()) {
                function.add_attribute(LIBRARY_ATTRIBUTE);
            }
        }
        // libclc leaves the work-item functions to us.
        link_libraries()?;
    }
    keep_only_reachable(module)
}

/// Library functions are overloaded, so their names are mangled.
fn has_unresolved(module: Module) -> bool {
    module.functions().into_iter().any(|function| {
        function.is_declaration()
            && function.is_used()
            && function.name().starts_with('_')
            && !is_marker(function)
    })
}

fn is_marker(function: Value) -> bool {
    let name = function.name();
    name.starts_with("__atomscope_") && !name.starts_with("__atomscope_cl")
}

fn libclc() -> Result<PathBuf, Error> {
    let prefixes = Llvm::find().map(Llvm::prefix).into_iter().chain([Path::new("/usr")]);
    prefixes
        .flat_map(|prefix| LIBCLC_PLACES.map(|directory| prefix.join(directory).join("nvptx64--.bc")))
        .find(|path| path.exists())
        .ok_or(Error::Missing { what: "libclc's nvptx64--.bc", package: Package::LIBCLC })
}

/// Kernels, and the variables that the host can name, are the roots.
fn keep_only_reachable(module: Module) -> Result<(), Error> {
    for function in module.defined_functions() {
        if function.is_kernel() {
            function.export()
        } else {
            function.set_linkage(Linkage::LLVMInternalLinkage)
        }
    }
    for variable in module.variables() {
        if variable.name().starts_with("llvm.") || variable.name().starts_with("__hip_cuid") {
            variable.delete();
        } else if variable.is_declaration() {
            continue;
        } else if variable.is_externally_initialized() {
            variable.set_read_only(false);
            variable.export();
        } else if variable.linkage() != Linkage::LLVMExternalLinkage
            || variable.ty().space() == address_space::SHARED
        {
            variable.set_linkage(Linkage::LLVMInternalLinkage);
        }
    }
    module.run_passes("globaldce")
}
