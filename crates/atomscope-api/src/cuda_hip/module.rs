//! HIP's module API, for the code that hiprtc and `cc --genco` make. A module is a binary like those that object files
//! register, and a function's handle stands where a kernel's host address does.

use atomscope_image::{Bundle, FormatError};
use atomscope_runtime::Address;

use super::attributes::Attributes;
use super::entry::{Out, Text, require};
use super::error::{Code, Error, Result};
use super::launch::{self, Configuration};
use super::registration::encoded_at;
use crate::common::handles::Handle;
use crate::common::managed::FIRST_VALUE_SUFFIX;
use crate::common::{context, registry};

/// The keys of a launch's `extra` list.
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;
/// `CU_LAUNCH_PARAM_END`
pub const DRIVER_END: usize = 0;
const END: usize = 3;

/// How the vendor's own code objects start.
const VENDOR_MAGIC: [&[u8]; 3] = [b"\x7fELF", b"__CLANG_OFFLOAD", b"CCOB"];

fn load(bytes: &[u8]) -> Result<Handle> {
    let bundles = Bundle::decode(bytes).map_err(|error| match error {
        _ if VENDOR_MAGIC.iter().any(|magic| bytes.starts_with(magic)) => Error::Refused(
            "a module of AMD machine code cannot be loaded: compile its source with hiprtc or `atomscope cc --genco`".into(),
        ),
        FormatError::TooNew(_) => Error::Refused(error.to_string()),
        _ => Code::InvalidImage.into(),
    })?;
    let mut variables = bundles.iter().flat_map(|bundle| &bundle.image.manifest.variables);
    if variables.any(|variable| variable.symbol.ends_with(FIRST_VALUE_SUFFIX)) {
        return Err(Error::Refused("a `__managed__` variable in a module is not supported".into()));
    }
    Ok(registry::load(bundles, context::healthy_device()?)?)
}

/// The address of each argument within the buffer that `extra` names.
///
/// # Safety
/// `extra` is a list of keys and values that ends with the key `end`.
unsafe fn unpack(function: Address, mut extra: *const usize, end: usize) -> Result<Vec<*const u8>> {
    let (mut buffer, mut bytes) = (0, 0);
    // SAFETY: the caller's promise; the size's value is its address.
    unsafe {
        while *extra != end {
            match (*extra, *extra.add(1)) {
                (BUFFER_POINTER, address) => buffer = address,
                (BUFFER_SIZE, address) if address != 0 => bytes = *(address as *const usize),
                _ => return Err(Code::InvalidValue.into()),
            }
            extra = extra.add(2);
        }
    }
    let kernel = registry::kernel(function, context::healthy_device()?)?;
    let parameters = &kernel.signature().parameters;
    // NVIDIA's driver takes not even padding after the last argument.
    let needed = parameters.iter().map(|each| (each.offset + each.bytes) as usize).max().unwrap_or(0);
    require(end != DRIVER_END || bytes <= needed, Code::LaunchOutOfResources)?;
    let address_of = |parameter: &atomscope_image::Parameter| {
        require(buffer != 0 && (parameter.offset + parameter.bytes) as usize <= bytes, Code::InvalidValue)?;
        Ok((buffer + parameter.offset as usize) as *const u8)
    };
    parameters.iter().map(address_of).collect()
}

/// Launches with the addresses of the arguments, or with a list that has them packed. That comes with its last key.
///
/// # Safety
/// Whichever is not null matches the kernel.
pub unsafe fn launch_either_way(
    function: Address,
    shape: Configuration,
    arguments: *const *const u8,
    (extra, end): (*const usize, usize),
    attributes: &Attributes,
) -> Result {
    require(arguments.is_null() || extra.is_null(), Code::InvalidValue)?;
    // SAFETY: the caller's promise.
    unsafe {
        let unpacked = (!extra.is_null()).then(|| unpack(function, extra, end)).transpose()?;
        launch::launch(function, shape, unpacked.as_ref().map_or(arguments, |all| all.as_ptr()), attributes)
    }
}

pub fn function_in(module: Handle, symbol: &str) -> Result<Address> {
    Ok(registry::function(module, symbol, context::healthy_device()?)?)
}

entry_points! {
    // The options of the second form are hints.
    hipModuleLoadData | hipModuleLoadDataEx(module: Out<Handle>, image: *const u8) => |_| {
        require(!image.is_null(), Code::InvalidValue)?;
        // SAFETY: the API's rule is that the image is whole.
        module.fill(|| load(unsafe { encoded_at(image) }))
    };
    hipModuleLoad(module: Out<Handle>, path: Text) => |_| module.fill(|| {
        load(&std::fs::read(path.read().ok_or(Code::InvalidValue)?).or(Err(Code::FileNotFound))?)
    });
    hipModuleUnload(module: Handle) => |_| {
        // Queued copies may still name its variables.
        context::healthy_device()?.synchronize()?;
        Ok(registry::unload(module)?)
    };
    hipModuleGetFunction | cuModuleGetFunction | cuLibraryGetKernel(out: Out<Address>, module: Handle, symbol: Text) =>
        |_| out.fill(|| function_in(module, &symbol.read().ok_or(Code::InvalidValue)?));
    hipModuleGetGlobal | cuModuleGetGlobal | cuLibraryGetGlobal | cuLibraryGetManaged(
        address: Out<Address>, bytes: Out<usize>, module: Handle, symbol: Text
    ) => |_| {
        let symbol = symbol.read().ok_or(Code::InvalidValue)?;
        let variable = registry::variable_named(module, &symbol, context::healthy_device()?)?;
        address.offer(variable.device_address);
        bytes.offer(variable.bytes);
        Ok(())
    };
    hipModuleLaunchKernel(
        function: Address, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, arguments: *const *const u8, extra: *const usize
    ) => |_| {
        let shape = Configuration::new([grid_x, grid_y, grid_z], [block_x, block_y, block_z], shared_bytes, stream);
        // SAFETY: the API's rule is that `arguments` or `extra` matches the kernel.
        unsafe { launch_either_way(function, shape, arguments, (extra, END), &Attributes::default()) }
    };
}
