//! Puts the functions of `support/corrected_math.cl` in the place of libclc's own.

use atomscope_image::Toolchain;

use crate::ir::Module;
use crate::names::split_mangled;
use crate::{Error, support};

const FILE: &str = "corrected_math.cl";
const FLAGS: [&str; 4] = ["-x", "cl", "-cl-std=CL2.0", "-ffp-contract=off"];
const PREFIX: &str = "corrected_";

/// What the file defines for scalars of both types, and for one of them.
const FOR_BOTH: &str = "cospi fmod ldexp pow remainder remquo sinpi tgamma";
const FOR_FLOAT: &str = "erfc exp exp2 exp10 lgamma";
const FOR_DOUBLE: &str = "asin atan erf expm1 sin tan";

pub fn link(module: Module, toolchain: &Toolchain) -> Result<(), Error> {
    let mut is_needed = false;
    for function in module.functions().into_iter().filter(|each| each.is_declaration() && each.is_used()) {
        let symbol = function.name();
        if let Some((name, codes)) = split_mangled(&symbol).filter(|&(name, codes)| is_corrected(name, codes))
        {
            function.set_name(&format!("_Z{}{PREFIX}{name}{codes}", PREFIX.len() + name.len()));
            is_needed = true;
        }
    }
    if is_needed {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, support::bitcode(toolchain, FILE, &FLAGS, None)?)?;
        module.link_needed(file.path())?;
    }
    Ok(())
}

/// `codes` are those of the parameters in a mangled name.
fn is_corrected(name: &str, codes: &str) -> bool {
    let for_this_type = match codes {
        "f" | "ff" | "fi" | "ffPi" => FOR_FLOAT,
        "d" | "dd" | "di" | "ddPi" => FOR_DOUBLE,
        _ => return false,
    };
    FOR_BOTH.split(' ').chain(for_this_type.split(' ')).any(|each| each == name)
}
