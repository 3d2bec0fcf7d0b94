//! Packs a launch's arguments as the runtime takes them.

use atomscope_runtime::Kernel;

use super::{Error, Result};

/// Copies each argument to its parameter's offset. The offsets ascend.
///
/// # Safety
/// `arguments` is null, or has an element for each of the kernel's parameters. Each element is null, or
/// the address of a value of that parameter's type.
pub unsafe fn pack(kernel: &Kernel, arguments: *const *const u8) -> Result<Vec<u8>> {
    let signature = kernel.signature();
    if arguments.is_null() && !signature.parameters.is_empty() {
        return Err(Error::invalid_value("the list of arguments is null"));
    }
    let mut packed = Vec::with_capacity(signature.argument_bytes());
    for (index, parameter) in signature.parameters.iter().enumerate() {
        // SAFETY: the caller's promise.
        let argument = unsafe { *arguments.add(index) };
        if argument.is_null() {
            return Err(Error::invalid_value("the address of an argument is null"));
        }
        packed.resize(parameter.offset as usize, 0);
        // SAFETY: the argument has the parameter's type, and so its size.
        packed.extend_from_slice(unsafe { std::slice::from_raw_parts(argument, parameter.bytes as usize) });
    }
    Ok(packed)
}
