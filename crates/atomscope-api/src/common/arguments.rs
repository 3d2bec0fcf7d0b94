//! Packs a launch's arguments as the runtime takes them.

use atomscope_runtime::Kernel;

use super::{Error, Result};

/// Copies each argument to its parameter's offset.
///
/// # Safety
/// `arguments` is null, or has an element for each of the kernel's parameters. Each element is null, or
/// the address of a value of that parameter's type.
pub unsafe fn pack(kernel: &Kernel, arguments: *const *const u8) -> Result<Vec<u8>> {
    let signature = kernel.signature();
    if arguments.is_null() && !signature.parameters.is_empty() {
        return Err(Error::invalid_value("the list of arguments is null"));
    }
    let mut packed = vec![0; signature.argument_bytes()];
    for (index, parameter) in signature.parameters.iter().enumerate() {
        let place = &mut packed[parameter.offset as usize..][..parameter.bytes as usize];
        // SAFETY: the caller's promise.
        let argument = unsafe { *arguments.add(index) };
        if argument.is_null() {
            return Err(Error::invalid_value("the address of an argument is null"));
        }
        // SAFETY: the argument has the parameter's type, and so its size.
        unsafe { place.as_mut_ptr().copy_from(argument, place.len()) };
    }
    Ok(packed)
}
