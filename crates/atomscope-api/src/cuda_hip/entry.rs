//! The one way from C into this module.

use std::cell::Cell;
use std::ffi::{CStr, OsString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use atomscope_report::session;
use atomscope_runtime::host_code;
use atomscope_runtime::is_forked;

use super::error::{Code, Error, Result};
use super::{Api, driver, graph};
use crate::common::context::IN_CALLBACK;
use crate::common::refusal::{refuse, refuse_on_panic};
use crate::common::rejections;
use crate::stand_in;

thread_local! {
    // No thread-local here has a destructor: static destructors run after those, and may still call us.
    pub static LAST_ERROR: Cell<Code> = const { Cell::new(Code::Success) };
    /// The name that the program called, if that function has passed the call on to the next entry point.
    pub static CALLED_AS: Cell<Option<&'static str>> = const { Cell::new(None) };
}

static IS_HIP_ON_CUDA: AtomicBool = AtomicBool::new(false);

/// Called at start-up by HIP code that nvcc has compiled. There, HIP's functions are other names for CUDA's.
#[unsafe(no_mangle)]
extern "C" fn __atomscope_put_hip_on_cuda() {
    IS_HIP_ON_CUDA.store(true, Relaxed);
}

/// Exports a body, which takes the [`Api`] and returns a [`Result`], under each of its names.
macro_rules! entry_points {
    ($($($name:ident)|+ ($($parameters:tt)*) => $body:expr;)*) => {
        $(entry_points!(@each [$($name)+] ($($parameters)*) $body);)*
    };
    (@each [$($name:ident)+] $parameters:tt $body:expr) => {
        $(entry_points!(@one $name $parameters $body);)+
    };
    (@one $name:ident ($($parameter:ident: $type:ty),*) $body:expr) => {
        #[unsafe(no_mangle)]
        #[allow(private_interfaces, reason = "only the driver API calls one from Rust")]
        pub(in crate::cuda_hip) unsafe extern "C" fn $name($($parameter: $type),*) -> $crate::cuda_hip::error::Code {
            $crate::cuda_hip::entry::enter(stringify!($name), $body)
        }
    };
}

/// Runs one API call, and records its error for `GetLastError`.
pub fn enter(name: &str, body: impl FnOnce(Api) -> Result) -> Code {
    let (binding, name) = (stand_in::take_arrival(), CALLED_AS.take().unwrap_or(name));
    let name = binding.map_or(name, |binding| binding.function);
    let is_cuda = binding.is_some() || name.starts_with("cu") || IS_HIP_ON_CUDA.load(Relaxed);
    let api = if is_cuda { Api::Cuda } else { Api::Hip };
    if !driver::owns(name) && !name.starts_with("__cuda") {
        driver::note_runtime_call();
    }
    // Clang parses every language as HIP, so the calls that it generates say nothing of the program's.
    if !name.starts_with("__hip") && name != "hipLaunchKernel" {
        session::note_host_language(api.rules().language);
    }
    // A launch's configuration involves no device, and the launch itself is the call to fail.
    let is_possible = !is_forked() || name.ends_with("CallConfiguration");
    // Both APIs forbid a callback every call. These could wait for the very stream that is waiting for it.
    let uses_device = || {
        ["Launch", "Memcpy", "Memset", "Malloc", "Free", "Synchronize"].iter().any(|word| name.contains(word))
    };
    let outcome = refuse_on_panic(name, || {
        require(is_possible, Code::NotInitialized)?;
        require(!(IN_CALLBACK.get() && uses_device()), api.rules().call_in_callback)?;
        graph::check_call(name)?;
        crate::python::with_callers(|| stand_in::serve(binding, || body(api)))
    });
    let code = match outcome {
        Ok(()) => return Code::Success,
        Err(Error::Code(code)) if driver::owns(name) => driver::nearest_code(code),
        Err(Error::Code(code)) => code.as_in(api),
        Err(Error::Refused(reason)) => refuse(&reason),
    };
    if code != Code::NotReady && !driver::owns(name) {
        LAST_ERROR.set(code);
    }
    if code != Code::NotReady && !code.is_consequence() {
        crate::python::with_callers(|| {
            rejections::report_named_call(name, code.message(), code.breaks_capture())
        });
    }
    code
}

/// Where a C caller wants a result. Only C makes these, and it vouches for any that is not null.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub const DECLINED: Self = Self(std::ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// An element of the array that the caller has said it to be.
    pub fn at(&self, index: usize) -> Self {
        Self(self.0.wrapping_add(index))
    }

    /// For a `void *` whose type another argument gives.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }

    /// Checks the pointer before `make` has any effect.
    pub fn fill(&self, make: impl FnOnce() -> Result<T>) -> Result {
        self.check()?;
        self.set(make()?)
    }

    pub fn set(&self, value: T) -> Result {
        self.check()?;
        // SAFETY: the pointer is not null, so the caller vouches for it.
        unsafe { self.0.write_unaligned(value) };
        host_code::stored(self.0.addr(), size_of::<T>());
        Ok(())
    }

    /// For an array that the caller has said to be so long.
    pub fn set_all(&self, values: &[T]) -> Result
    where
        T: Copy,
    {
        self.check()?;
        // SAFETY: the pointer is not null, so the caller vouches for it.
        unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) };
        host_code::stored(self.0.addr(), size_of_val(values));
        Ok(())
    }

    /// For one that the caller has also given a value.
    pub fn get(&self) -> Result<T> {
        // SAFETY: the pointer is not null, so the caller vouches for it.
        self.check().map(|()| unsafe { self.0.read_unaligned() })
    }

    pub fn address(&self) -> usize {
        self.0.addr()
    }

    /// For a result that the caller may decline.
    pub fn offer(&self, value: T) {
        _ = self.set(value);
    }

    fn check(&self) -> Result {
        require(!self.0.is_null(), Code::InvalidValue)
    }
}

/// An array from a C caller, who vouches for its length.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct List<T>(*const T);

impl<T> List<T> {
    pub const NULL: Self = Self(std::ptr::null());

    /// To show a C caller.
    pub fn of(items: &[T]) -> Self {
        Self(items.as_ptr())
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn first(&self, count: usize) -> Result<&[T]> {
        if count == 0 {
            return Ok(&[]);
        }
        require(!self.is_null() && count <= i32::MAX as usize, Code::InvalidValue)?;
        // SAFETY: the pointer is not null, so the caller vouches for so many.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }
}

/// A `const char *` from a C caller, who vouches for any that is not null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    /// For a name that is looked up.
    pub fn read(self) -> Option<String> {
        self.bytes().map(|bytes| bytes.display().to_string())
    }

    pub fn bytes(self) -> Option<OsString> {
        // SAFETY: only C makes these, and this one is not null.
        (!self.0.is_null()).then(|| OsString::from_vec(unsafe { CStr::from_ptr(self.0) }.to_bytes().into()))
    }
}

pub fn require(holds: bool, otherwise: Code) -> Result {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

pub fn require_flags(flags: u32, known: u32) -> Result {
    require(flags & !known == 0, Code::InvalidValue)
}
