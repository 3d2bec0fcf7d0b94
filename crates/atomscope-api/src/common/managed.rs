//! `__managed__` variables. Host and device code each reach one's storage through a pointer.

use atomscope_runtime::{
    Address, Allocation, Command, Grain, MemoryKind, Module, StreamKind, Transfer, host_code,
};

use super::{Result, context};

/// In an image, the pointer has the variable's name. With this after it, that names the variable's first value.
pub const FIRST_VALUE_SUFFIX: &str = ".managed";

pub struct Managed {
    pub symbol: String,
    /// A module's has none. It is also gone once its library may have been unloaded.
    pub host_pointer: Option<Address>,
    pub storage: Allocation,
}

/// On a stream of its own, so as to order nothing of the program's.
///
/// # Safety
/// Both sides have so many bytes.
unsafe fn copy_aside(module: &Module, to: Address, from: Address, bytes: usize) -> Result {
    let stream = module.device().create_stream(StreamKind::NonBlocking)?;
    // SAFETY: the caller's promise, and the copy is waited for.
    unsafe { stream.submit(Command::Copy(Transfer::linear(to, from, bytes)))? };
    Ok(stream.synchronize()?)
}

impl Managed {
    /// # Safety
    /// `host_pointer` is the address of a pointer variable.
    pub unsafe fn new(symbol: String, host_pointer: Option<Address>, contents: &[u8]) -> Result<Self> {
        let storage =
            context::slot(0)?.device.allocate(contents.len().max(1), MemoryKind::Managed, Grain::Fine)?;
        // SAFETY: the host can write managed memory, and the caller vouches for the pointer.
        unsafe {
            (storage.address as *mut u8).copy_from(contents.as_ptr(), contents.len());
            host_pointer.inspect(|&pointer| (pointer as *mut Address).write(storage.address));
        }
        host_code::stored(storage.address, storage.bytes);
        Ok(Self { symbol, host_pointer, storage })
    }

    /// The names of a module's.
    pub fn symbols_in(module: &Module) -> impl Iterator<Item = &str> {
        module
            .manifest()
            .variables
            .iter()
            .filter_map(|variable| variable.symbol.strip_suffix(FIRST_VALUE_SUFFIX))
    }

    /// For code whose host side does not hand that over.
    pub fn first_value(module: &Module, symbol: &str) -> Result<Vec<u8>> {
        let variable =
            module.variable(&format!("{symbol}{FIRST_VALUE_SUFFIX}")).ok_or(super::Error::UnknownVariable)?;
        let mut contents = vec![0; variable.bytes];
        // SAFETY: both have the variable's size.
        unsafe {
            copy_aside(module, contents.as_mut_ptr().expose_provenance(), variable.address, variable.bytes)?
        };
        Ok(contents)
    }

    /// Sets the device's pointer.
    pub fn bind(&self, module: &Module) -> Result {
        let Some(pointer) = module.variable(&self.symbol) else { return Ok(()) };
        let from = &raw const self.storage.device_address as Address;
        // SAFETY: both are addresses.
        unsafe { copy_aside(module, pointer.address, from, size_of::<Address>()) }
    }
}
