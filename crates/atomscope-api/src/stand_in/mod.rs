//! Calls that come through a stand-in for one of NVIDIA's libraries (`stand_in/stand_in.c`). Their callers were built
//! with NVIDIA's headers, in which a symbol's name says which form of a function it is, and what the null stream means.

pub mod table;

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char};
use std::sync::atomic::{AtomicPtr, Ordering};

use atomscope_runtime::Address;

use crate::common::refusal::{refuse, refuse_on_panic};
use crate::common::stream;

/// What one symbol of a stand-in means.
pub struct Binding {
    pub function: &'static str,
    /// The version of CUDA that the stand-in claims to be.
    version: u32,
    is_per_thread: bool,
    entry_point: Address,
}

#[repr(C)]
struct Stub {
    binding: AtomicPtr<Binding>,
    symbol: [c_char; 0],
}

thread_local! {
    /// The symbol whose entry point the thread is about to jump to.
    static ARRIVING: Cell<Option<&'static Binding>> = const { Cell::new(None) };
    static VERSION: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Every entry point in a table calls this first, so that the answer is never left for a later call.
pub fn take_arrival() -> Option<&'static Binding> {
    ARRIVING.take()
}

/// Runs the body of an entry point as the symbol by which it was called, if any.
pub fn serve<T>(binding: Option<&Binding>, body: impl FnOnce() -> T) -> T {
    let Some(binding) = binding else { return body() };
    let outer = VERSION.replace(Some(binding.version));
    let outcome = stream::with_default(binding.is_per_thread, body);
    VERSION.set(outer);
    outcome
}

/// The version of the stand-in that the present call has come through, if it has.
pub fn version() -> Option<u32> {
    VERSION.get()
}

/// The function in a library that is loaded or can be, or null. The library then stays.
pub fn function_in(library: &CStr, flags: libc::c_int, symbol: &str) -> Address {
    let Ok(symbol) = CString::new(symbol) else { return 0 };
    // SAFETY: both names are C strings, and callers name only our own libraries.
    unsafe {
        let library = libc::dlopen(library.as_ptr(), libc::RTLD_NOW | flags);
        if library.is_null() { 0 } else { libc::dlsym(library, symbol.as_ptr()).expose_provenance() }
    }
}

/// Null if this library exports no such function.
pub fn entry_point(name: &str) -> Address {
    function_in(c"libatomscope.so", libc::RTLD_NOLOAD, name)
}

fn bind(symbol: &str, version: u32) -> Binding {
    let library = table::LIBRARIES.into_iter().find(|library| library.version == version);
    let is_it = |row: &table::Row| row.symbol == symbol || row.per_thread_symbol().as_deref() == Some(symbol);
    let Some(row) = library.and_then(|library| library.rows().filter(is_it).last()) else {
        refuse(&format!("`{symbol}` was called through a library of another version of atomscope"))
    };
    let (function, entry_point) = (row.function(), entry_point(row.entry));
    if entry_point == 0 {
        let api = if version == table::DRIVER.version { "driver" } else { "runtime" };
        refuse(&format!("`{function}` (CUDA's {api} API) is not supported"));
    }
    Binding { function, version, is_per_thread: row.symbol != symbol, entry_point }
}

/// Returns the entry point that a stand-in is to jump to.
///
/// # Safety
/// The stub is a stand-in's.
#[unsafe(no_mangle)]
unsafe extern "C" fn __atomscope_bind(stub: *const Stub, version: u32) -> Address {
    // SAFETY: the caller's promise. A stub ends with a C string, and its word is null or a binding that was leaked here.
    let binding = unsafe {
        (*stub).binding.load(Ordering::Acquire).as_ref().unwrap_or_else(|| {
            let symbol = CStr::from_ptr((&raw const (*stub).symbol).cast()).to_string_lossy();
            let binding = Box::into_raw(Box::new(refuse_on_panic(&symbol, || bind(&symbol, version))));
            (*stub).binding.store(binding, Ordering::Release);
            &*binding
        })
    };
    ARRIVING.set(Some(binding));
    binding.entry_point
}
