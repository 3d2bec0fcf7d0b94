//! What each object file registers as it starts: its device code, and the host addresses that stand
//! for its kernels and variables. Code is loaded on a device when it is first used there.
//! Everything is registered twice: see `include/atomscope/register_early.h`.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex};

use atomscope_atomics::Target;
use atomscope_image::Bundle;
use atomscope_runtime::{Address, Allocation, Device, Kernel, Module};

use super::context::{self, can_run};
use super::handles::{Handle, Table, fresh};
use super::managed::Managed;
use super::{Error, Result, lock};

static BINARIES: Table<Arc<Binary>> = Table::new();
static KERNELS: Symbols = Symbols::new();
static VARIABLES: Symbols = Symbols::new();

/// One source file's device code.
struct Binary {
    code: Code,
    /// By device ordinal.
    modules: Mutex<BTreeMap<usize, Module>>,
    managed: Mutex<Vec<Managed>>,
    /// Where nvcc's host code wants the address of each managed variable, once that has storage.
    host_pointers: Mutex<BTreeMap<String, Address>>,
}

pub type Compile = Box<dyn FnOnce() -> Result<Vec<Bundle>> + Send>;

enum Code {
    /// In an object file of ours, which also registers its managed variables' first values.
    Embedded(Vec<Bundle>),
    /// Handed over while the program runs.
    Loaded(Vec<Bundle>),
    /// In an object file of nvcc's. It is compiled when it is first used.
    Deferred(LazyLock<Result<Vec<Bundle>>, Compile>),
}

/// Names in binaries, by the host address that stands for them.
struct Symbols(Mutex<BTreeMap<Address, Symbol>>);

#[derive(Clone)]
struct Symbol {
    binary: Arc<Binary>,
    name: Arc<str>,
    is_ascend: bool,
    /// The kernel, on the device where it was last used. A launch then need not search a module by name.
    latest: Option<Kernel>,
}

impl Symbol {
    fn new(binary: Arc<Binary>, name: &str) -> Self {
        let is_ascend =
            binary.bundles_at_hand().iter().any(|bundle| bundle.image.manifest.target.is_ascend());
        Self { binary, name: name.into(), is_ascend, latest: None }
    }
}

impl Symbols {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn register(&self, binary: Handle, address: Address, symbol: &str) -> Result {
        lock(&self.0).insert(address, Symbol::new(BINARIES.get(binary)?, symbol));
        Ok(())
    }

    fn find(&self, address: Address, device: &Device, unknown: Error) -> Result<(Module, Arc<str>)> {
        let Symbol { binary, name, .. } = lock(&self.0).get(&address).cloned().ok_or(unknown)?;
        Ok((binary.module(device)?, name))
    }
}

impl Binary {
    fn new(code: Code) -> Arc<Self> {
        Arc::new(Self {
            code,
            modules: Mutex::default(),
            managed: Mutex::default(),
            host_pointers: Mutex::default(),
        })
    }

    fn bundles(&self) -> Result<&[Bundle]> {
        match &self.code {
            Code::Embedded(bundles) | Code::Loaded(bundles) => Ok(bundles),
            Code::Deferred(compiled) => compiled.as_deref().map_err(Clone::clone),
        }
    }

    /// For a question that is no use of the code.
    fn bundles_at_hand(&self) -> &[Bundle] {
        if matches!(self.code, Code::Deferred(_)) { &[] } else { self.bundles().unwrap_or_default() }
    }

    /// Gives storage to each of the module's managed variables that has none, and points the module at them all.
    fn bind_managed(&self, module: &Module) -> Result {
        let mut managed = lock(&self.managed);
        for symbol in Managed::symbols_in(module).filter(|_| !matches!(self.code, Code::Embedded(_))) {
            if managed.iter().all(|known| known.symbol != symbol) {
                let host_pointer = lock(&self.host_pointers).get(symbol).copied();
                // SAFETY: the pointer was registered, and its library is still loaded.
                managed.push(unsafe {
                    Managed::new(symbol.into(), host_pointer, &Managed::first_value(module, symbol)?)?
                });
            }
        }
        managed.iter().try_for_each(|variable| variable.bind(module))
    }

    fn module(&self, device: &Device) -> Result<Module> {
        let mut modules = lock(&self.modules);
        if let Some(module) = modules.get(&device.id().ordinal()) {
            return Ok(module.clone());
        }
        // If none fits, the runtime says why of the first.
        let bundles = self.bundles()?;
        let fitting = bundles.iter().find(|bundle| can_run(device, bundle.image.manifest.target));
        let module = device.load(fitting.or(bundles.first()).ok_or(Error::EmptyBinary)?)?;
        self.bind_managed(&module)?;
        modules.insert(device.id().ordinal(), module.clone());
        Ok(module)
    }
}

pub fn register_binary(bundles: Vec<Bundle>) -> Handle {
    BINARIES.insert(Binary::new(Code::Embedded(bundles)))
}

pub fn register_deferred(compile: Compile) -> Handle {
    BINARIES.insert(Binary::new(Code::Deferred(LazyLock::new(compile))))
}

/// Says that the binary's library is about to be unloaded. Static destructors run after this and may
/// still launch kernels, so its code stays.
pub fn unregister_binary(binary: Handle) -> Result {
    let binary = BINARIES.get(binary)?;
    lock(&binary.host_pointers).clear();
    lock(&binary.managed).iter_mut().for_each(|variable| variable.host_pointer = None);
    Ok(())
}

pub fn register_kernel(binary: Handle, address: Address, symbol: &str) -> Result {
    KERNELS.register(binary, address, symbol)
}

pub fn register_variable(binary: Handle, address: Address, symbol: &str) -> Result {
    VARIABLES.register(binary, address, symbol)
}

/// Gives a `__managed__` variable its storage, unless it has some already.
///
/// # Safety
/// `host_pointer` is the address of a pointer variable that lives until the binary is unregistered.
pub unsafe fn register_managed(
    binary: Handle,
    host_pointer: Address,
    symbol: &str,
    initial: &[u8],
) -> Result {
    let binary = BINARIES.get(binary)?;
    let mut managed = lock(&binary.managed);
    if managed.iter().all(|known| known.host_pointer != Some(host_pointer)) {
        // SAFETY: the caller's promise.
        managed.push(unsafe { Managed::new(symbol.into(), Some(host_pointer), initial)? });
    }
    Ok(())
}

/// For a `__managed__` variable that gets its storage when the binary is first loaded.
///
/// # Safety
/// As for [`register_managed`].
pub unsafe fn register_host_pointer(binary: Handle, host_pointer: Address, symbol: &str) -> Result {
    lock(&BINARIES.get(binary)?.host_pointers).insert(symbol.into(), host_pointer);
    Ok(())
}

/// Loads a small program's code before its first launch, which it may be timing. The driver takes a
/// tenth of a second or more to compile PTX that it has not seen.
pub fn load_early(device: &Device) {
    const MOST_BYTES: usize = 1 << 20;
    let binaries = BINARIES.values();
    let bundles = binaries.iter().flat_map(|binary| binary.bundles_at_hand());
    if device.is_gpu() && bundles.map(|bundle| bundle.image.bitcode.len()).sum::<usize>() <= MOST_BYTES {
        // A launch reports whatever goes wrong.
        binaries.iter().for_each(|binary| _ = binary.module(device));
    }
}

/// The targets that the program was built for.
pub fn targets() -> Vec<Target> {
    let binaries = BINARIES.values();
    let bundles = binaries
        .iter()
        .map(|binary| binary.bundles_at_hand())
        .find(|all| !all.is_empty())
        .unwrap_or_default();
    bundles.iter().map(|bundle| bundle.image.manifest.target).collect()
}

pub fn is_ascend(kernel: Address) -> bool {
    lock(&KERNELS.0).get(&kernel).is_some_and(|symbol| symbol.is_ascend)
}

/// The addresses of the kernels that have this name, in any namespace.
pub fn kernels_named(name: &str) -> Vec<Address> {
    let is_it = |Symbol { binary, name: symbol, .. }: &Symbol| {
        let mut kernels = binary.bundles_at_hand().iter().flat_map(|bundle| &bundle.image.manifest.kernels);
        kernels.any(|kernel| kernel.symbol == **symbol && kernel.name.rsplit("::").next() == Some(name))
    };
    lock(&KERNELS.0).iter().filter(|(_, symbol)| is_it(symbol)).map(|(address, _)| *address).collect()
}

pub fn check_kernel(address: Address) -> Result {
    super::require(lock(&KERNELS.0).contains_key(&address), Error::UnknownKernel)
}

pub fn kernel(address: Address, device: &Device) -> Result<Kernel> {
    let latest = lock(&KERNELS.0).get(&address).and_then(|symbol| symbol.latest.clone());
    latest
        .filter(|kernel| kernel.module().device() == device)
        .map_or_else(|| find_kernel(address, device), Ok)
}

#[cold]
fn find_kernel(address: Address, device: &Device) -> Result<Kernel> {
    let (module, symbol) = KERNELS.find(address, device, Error::UnknownKernel)?;
    let kernel = module.kernel(&symbol).ok_or_else(|| {
        Error::refused(format!(
            "the kernel `{symbol}` has no device code: the host and device passes saw different source"
        ))
    })?;
    lock(&KERNELS.0).entry(address).and_modify(|symbol| symbol.latest = Some(kernel.clone()));
    Ok(kernel)
}

pub fn variable(address: Address, device: &Device) -> Result<Allocation> {
    let is_it = |variable: &&Managed| variable.storage.address == address;
    let managed = |binary: &Arc<Binary>| lock(&binary.managed).iter().find(is_it).map(|found| found.storage);
    if let Some(storage) = BINARIES.values().iter().find_map(managed) {
        return Ok(storage);
    }
    let (module, symbol) = VARIABLES.find(address, device, Error::UnknownVariable)?;
    module.variable(&symbol).ok_or(Error::UnknownVariable)
}

/// Adds a binary that no object file holds.
pub fn load(bundles: Vec<Bundle>, device: &Device) -> Result<Handle> {
    let binary = Binary::new(Code::Loaded(bundles));
    binary.module(device)?;
    Ok(BINARIES.insert(binary))
}

pub fn unload(handle: Handle) -> Result {
    let binary = BINARIES.get(handle)?;
    lock(&KERNELS.0).retain(|_, symbol| !Arc::ptr_eq(&symbol.binary, &binary));
    for Managed { storage, .. } in lock(&binary.managed).drain(..) {
        // SAFETY: the program gives up a module's variables with the module.
        unsafe {
            context::slot(storage.device.ordinal() as i32)?.device.free_without_waiting(storage.address)?
        };
    }
    BINARIES.remove(handle)
}

pub fn module(handle: Handle, device: &Device) -> Result<Module> {
    BINARIES.get(handle)?.module(device)
}

/// The binary that a kernel is in.
pub fn binary_of(kernel: Address) -> Result<Handle> {
    let binary = lock(&KERNELS.0).get(&kernel).ok_or(Error::UnknownKernel)?.binary.clone();
    BINARIES.find(|known| Arc::ptr_eq(known, &binary))
}

pub fn variable_named(handle: Handle, symbol: &str, device: &Device) -> Result<Allocation> {
    let binary = BINARIES.get(handle)?;
    let module = binary.module(device)?;
    let managed =
        lock(&binary.managed).iter().find(|known| known.symbol == symbol).map(|found| found.storage);
    managed.or_else(|| module.variable(symbol)).ok_or(Error::UnknownName)
}

/// A number that stands for a binary's kernel, and is no host address.
pub fn function(handle: Handle, symbol: &str, device: &Device) -> Result<Address> {
    let binary = BINARIES.get(handle)?;
    binary.module(device)?.kernel(symbol).ok_or(Error::UnknownName)?;
    let mut kernels = lock(&KERNELS.0);
    let known =
        kernels.iter().find(|(_, known)| Arc::ptr_eq(&known.binary, &binary) && *known.name == *symbol);
    let address = known.map_or_else(|| fresh() | 1 << 62, |(&address, _)| address);
    kernels.insert(address, Symbol::new(binary, symbol));
    Ok(address)
}

/// Resets a device and unloads its code. Managed variables outlive that, in new storage.
///
/// # Safety
/// As for [`Device::reset`].
pub unsafe fn reset(device: &Device) -> Result {
    _ = device.synchronize();
    lock(&KERNELS.0).values_mut().for_each(|symbol| symbol.latest = None);
    let mut moved = Vec::new();
    for binary in BINARIES.values() {
        lock(&binary.modules).remove(&device.id().ordinal());
        let on_device = |variable: &mut Managed| variable.storage.device == device.id();
        for Managed { symbol, host_pointer, storage } in lock(&binary.managed).extract_if(.., on_device) {
            // SAFETY: the storage is live managed memory, and the device is idle.
            let contents = unsafe { std::slice::from_raw_parts(storage.address as *const u8, storage.bytes) };
            moved.extend(host_pointer.map(|pointer| (binary.clone(), symbol, pointer, contents.to_vec())));
        }
    }
    // SAFETY: the caller's promise.
    unsafe { device.reset() };
    for (binary, symbol, host_pointer, contents) in moved {
        // SAFETY: the pointer was registered, and its library is still loaded.
        let variable = unsafe { Managed::new(symbol, Some(host_pointer), &contents)? };
        lock(&binary.modules).values().try_for_each(|module| variable.bind(module))?;
        lock(&binary.managed).push(variable);
    }
    Ok(())
}
