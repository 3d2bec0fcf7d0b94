//! Modules and libraries, which are the same thing here, as are their functions and kernels. Each is a binary in the
//! registry, as for HIP's modules.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char};
use std::path::Path;
use std::sync::Mutex;

use atomscope_runtime::Address;

use super::jit_options::JitOptions;
use crate::common::handles::Handle;
use crate::common::{context, lock, registry};
use crate::cuda_hip::device_code::DeviceCode;
use crate::cuda_hip::entry::{List, Out, Text, require};
use crate::cuda_hip::error::{Code, Result};
use crate::cuda_hip::launch::Function;
use crate::cuda_hip::module::function_in;

const LAZY_LOADING: u32 = 2;
const LOADED: u32 = 1;

/// What stands for the file of PTX that came from memory.
const UNNAMED: &str = "<module>.ptx";

fn load(code: DeviceCode, name: &Path) -> Result<Handle> {
    let device = context::healthy_device()?;
    Ok(registry::load(code.compile(name)?, device)?)
}

/// # Safety
/// As for [`DeviceCode::at`], unless the image is null.
unsafe fn load_from_memory(image: *const u8) -> Result<Handle> {
    require(!image.is_null(), Code::InvalidValue)?;
    // SAFETY: the caller's promise.
    load(unsafe { DeviceCode::at(image) }?, UNNAMED.as_ref())
}

fn load_file(path: Text) -> Result<Handle> {
    let path = path.bytes().ok_or(Code::InvalidValue)?;
    load(DeviceCode::of(&std::fs::read(&path).or(Err(Code::FileNotFound))?)?, path.as_ref())
}

fn symbols_of(module: Handle) -> Result<Vec<String>> {
    let module = registry::module(module, context::healthy_device()?)?;
    Ok(module.manifest().kernels.iter().map(|kernel| kernel.symbol.clone()).collect())
}

/// The program may keep the name for as long as it likes.
fn name_of(function: Address) -> Result<*const c_char> {
    static NAMES: Mutex<BTreeSet<Box<CStr>>> = Mutex::new(BTreeSet::new());
    let name = CString::new(&*Function::find(function)?.kernel.signature().symbol).unwrap_or_default();
    let mut names = lock(&NAMES);
    names.insert(name.as_c_str().into());
    Ok(names.get(name.as_c_str()).map_or(std::ptr::null(), |kept| kept.as_ptr()))
}

entry_points! {
    // SAFETY: the API's rule is that the image is whole.
    cuModuleLoadData(out: Out<Handle>, image: *const u8) => |_| out.fill(|| unsafe { load_from_memory(image) });
    cuModuleLoadDataEx(out: Out<Handle>, image: *const u8, count: u32, keys: List<u32>, values: Out<usize>) => |_| {
        JitOptions { count, keys, values }.answer()?;
        // SAFETY: the API's rule is that the image is whole.
        out.fill(|| unsafe { load_from_memory(image) })
    };
    cuModuleLoad(out: Out<Handle>, path: Text) => |_| out.fill(|| load_file(path));
    // A library's own options, which follow, only say how long the image lives.
    cuLibraryLoadData(out: Out<Handle>, image: *const u8, keys: List<u32>, values: Out<usize>, count: u32) => |_| {
        JitOptions { count, keys, values }.answer()?;
        // SAFETY: the API's rule is that the image is whole.
        out.fill(|| unsafe { load_from_memory(image) })
    };
    cuLibraryLoadFromFile(out: Out<Handle>, path: Text, keys: List<u32>, values: Out<usize>, count: u32) =>
        |_| JitOptions { count, keys, values }.answer().and_then(|()| out.fill(|| load_file(path)));
    cuModuleUnload | cuLibraryUnload(module: Handle) => |_| {
        // Queued copies may still name its variables. The API promises no wait, and Python unloads at any moment.
        context::healthy_device()?.wait_unobserved()?;
        Ok(registry::unload(module)?)
    };
    cuModuleGetLoadingMode(out: Out<u32>) => |_| out.set(LAZY_LOADING);
    cuLibraryGetModule(out: Out<Handle>, library: Handle) => |_| symbols_of(library).and_then(|_| out.set(library));

    cuModuleGetFunctionCount | cuLibraryGetKernelCount(out: Out<u32>, module: Handle) =>
        |_| out.set(symbols_of(module)?.len() as u32);
    cuModuleEnumerateFunctions | cuLibraryEnumerateKernels(out: Out<Address>, room: u32, module: Handle) => |_| {
        require(!out.is_null(), Code::InvalidValue)?;
        let mut symbols = symbols_of(module)?.into_iter().take(room as usize).enumerate();
        symbols.try_for_each(|(index, symbol)| out.at(index).set(function_in(module, &symbol)?))
    };

    cuKernelGetFunction(out: Out<Address>, kernel: Address) => |_| out.set(Function::find(kernel)?.address);
    cuFuncGetModule | cuKernelGetLibrary(out: Out<Handle>, function: Address) =>
        |_| out.set(registry::binary_of(function)?);
    cuFuncGetName | cuKernelGetName(out: Out<*const c_char>, function: Address) => |_| out.set(name_of(function)?);
    cuFuncIsLoaded(out: Out<u32>, function: Address) => |_| Function::find(function).and_then(|_| out.set(LOADED));
    cuFuncGetParamInfo | cuKernelGetParamInfo(function: Address, index: usize, offset: Out<usize>, bytes: Out<usize>) => |_| {
        let function = Function::find(function)?;
        let parameter = function.kernel.signature().parameters.get(index).ok_or(Code::InvalidValue)?;
        bytes.offer(parameter.bytes as usize);
        offset.set(parameter.offset as usize)
    };
    cuFuncGetAttribute(out: Out<i32>, attribute: u32, function: Address) =>
        |_| out.set(Function::find(function)?.attribute(attribute)?);
    cuKernelGetAttribute(out: Out<i32>, attribute: u32, kernel: Address, device: i32) =>
        |_| out.set(Function::find_on(context::slot(device)?, kernel)?.attribute(attribute)?);
    cudaKernelSetAttributeForDevice(kernel: Address, attribute: u32, value: i32, device: i32) =>
        |_| Function::find_on(context::slot(device)?, kernel)?.set_attribute(attribute, value);
    cuKernelSetAttribute(attribute: u32, value: i32, kernel: Address, device: i32) =>
        |_| Function::find_on(context::slot(device)?, kernel)?.set_attribute(attribute, value);
}
