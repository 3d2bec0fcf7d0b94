//! Compiles `support/sums`, and links it into a module that calls it.

use atomscope_image::Toolchain;
use atomscope_image::sums::{self, Pool};

use crate::ir::{Builder, Linkage, Module, Type, Value};
use crate::{Error, support};

const FILE: &str = "sums/sums.c";
/// How the names of the functions that kernels call start.
const PREFIX: &str = "__atomscope_sum_";
/// What a block's table has besides its entries.
pub const SUMMARY_BYTES: u64 = 144;

/// Calls one of the library's functions, by the rest of its name.
pub fn call(builder: &Builder, result: Type, name: &str, arguments: &[Value]) -> Value {
    builder.call_named(result, &format!("{PREFIX}{name}"), arguments)
}

/// Once the module has no more [`Marker`](crate::form::Marker)s.
pub fn link(module: Module, on_gpu: bool) -> Result<(), Error> {
    if module.functions().into_iter().all(|function| !function.name().starts_with(PREFIX)) {
        return Ok(());
    }
    let library = Module::parse(&bitcode(on_gpu)?)?;
    for function in library.functions() {
        ["target-cpu", "target-features", "frame-pointer"]
            .iter()
            .for_each(|it| function.remove_attribute(it));
    }
    if let Some(rounding) = library.function(sums::ROUND_SYMBOL).filter(|_| on_gpu) {
        rounding.set_attribute_text("nvvm.maxntid", &sums::PAGE_CELLS.to_string());
        rounding.set_attribute_text("nvvm.minctasm", &sums::ROUNDING_BLOCKS.to_string());
    }
    module.link(library)?;
    let called = module.defined_functions().into_iter().filter(|each| each.name().starts_with(PREFIX));
    called.for_each(|function| function.set_linkage(Linkage::LLVMInternalLinkage));
    Ok(())
}

fn bitcode(on_gpu: bool) -> Result<Vec<u8>, Error> {
    let toolchain = Toolchain::from_environment();
    let toolchain =
        toolchain.ok_or_else(|| Error::Internal(format!("{} is not set", Toolchain::VARIABLE)))?;
    let macros = [
        ("ON_GPU", u32::from(on_gpu).to_string()),
        ("POOL_SYMBOL", sums::POOL_SYMBOL.into()),
        ("ROUND_SYMBOL", sums::ROUND_SYMBOL.into()),
        ("POOL_BYTES", size_of::<Pool>().to_string()),
        ("PAGE_CELLS", sums::PAGE_CELLS.to_string()),
        ("RUN_PAGES", sums::RUN_PAGES.to_string()),
        ("WINDOWS", sums::WINDOWS.to_string()),
        ("LOCKS", sums::LOCKS.to_string()),
        ("SUMMARY_BYTES", SUMMARY_BYTES.to_string()),
    ]
    .map(|(name, value)| format!("-D{name}={value}"));
    let mut flags = vec!["-march=sm_70", "--cuda-feature=+ptx70", "-ffreestanding", "-fno-strict-aliasing"];
    flags.extend(macros.iter().map(String::as_str));
    // The back end optimises it along with its callers.
    flags.extend(["-Xclang", "-disable-llvm-passes"]);
    // Ending lifetimes would add a switch to each early return.
    flags.extend(["-Xclang", "-disable-lifetime-markers"]);
    let passes = "always-inline,function(sroa,early-cse,simplifycfg),globaldce";
    support::bitcode(&toolchain, FILE, &flags, Some(passes))
}
