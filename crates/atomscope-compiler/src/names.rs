//! Symbols as people wrote them.

use cpp_demangle::{DemangleOptions, Symbol};

use crate::lenient::STORAGE_SUFFIX;

/// A function's qualified name with its template arguments, or the symbol if it is not mangled.
pub fn readable(symbol: &str) -> String {
    let options = DemangleOptions::new().no_params().no_return_type();
    let demangle = || Symbol::new(symbol.split('.').next()?).ok()?.demangle(&options).ok();
    // The demangler also reads bare type codes, so that a kernel named `f` would become `float`.
    symbol.starts_with("_Z").then(demangle).flatten().unwrap_or_else(|| symbol.to_owned())
}

/// A variable's own name, without the function or namespace around it.
pub fn variable(symbol: &str) -> String {
    // Numba numbers its shared arrays, and our hook adds the name of the variable.
    if let Some((_, numbered)) = symbol.split_once("_cudapy_smem_") {
        let name = numbered.split_once("__").map_or("", |(_, name)| name);
        return name.split(['$', '.']).next().unwrap_or_default().into();
    }
    if symbol.starts_with("_Z") {
        return readable(symbol).rsplit("::").next().unwrap_or(symbol).replace(STORAGE_SUFFIX, "");
    }
    // OpenCL C names a kernel's variable `kernel.name`; LLVM tells copies apart with `.1`.
    let is_name = |part: &&str| part.starts_with(|first: char| !first.is_ascii_digit());
    symbol.rsplit('.').find(is_name).unwrap_or(symbol).to_owned()
}

/// A stack slot's name, without the suffixes that inlining adds.
pub fn local(name: &str) -> String {
    name.split('.').next().filter(|name| !name.is_empty()).unwrap_or("a private variable").to_owned()
}

/// The name and the parameter codes of a mangled built-in function.
pub fn split_mangled(symbol: &str) -> Option<(&str, &str)> {
    let rest = symbol.strip_prefix("_Z")?;
    let (length, rest) = rest.split_at(rest.find(|character: char| !character.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_in_the_source() {
        assert_eq!(readable("_Z6reduceILi64EEvPf"), "reduce<64>");
        assert_eq!(readable("f"), "f");
        assert_eq!(variable("_ZZ7reversePiE4tile"), "tile");
        assert_eq!(variable("tree_sum.partial.1"), "partial");
        assert_eq!(variable("_ZZ4kernelE$_cudapy_smem_1__tile"), "tile");
        assert_eq!(local("bins.i.i"), "bins");
    }
}
