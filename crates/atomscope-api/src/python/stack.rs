//! The Python lines that have led to a call, read through the interpreter's stable C interface.
//!
//! That needs the interpreter's lock. So it is done as a call comes in, before any lock of ours is taken: another
//! thread may hold the interpreter's while it waits for one of those.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use atomscope_runtime::{HostStack, Runtime, Script};

/// A helper function and a few of its callers are enough.
const DEPTH: usize = 3;

/// pytest keeps the running test's name here, followed by its phase.
const CURRENT_TEST: &str = "PYTEST_CURRENT_TEST";

type Object = *mut c_void;

macro_rules! interpreter {
    ($($name:ident: fn($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case, reason = "these are Python's names")]
        struct Interpreter {
            $($name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl Interpreter {
            /// `None` unless the process is Python 3.9 or later.
            fn find() -> Option<Self> {
                // SAFETY: each name is a C string, and each function has the type that Python documents.
                unsafe {
                    Some(Self {$(
                        $name: std::mem::transmute::<Object, Option<unsafe extern "C" fn($($parameter),*) $(-> $result)?>>(
                            libc::dlsym(libc::RTLD_DEFAULT, concat!(stringify!($name), "\0").as_ptr().cast()),
                        )?,
                    )*})
                }
            }
        }
    };
}

interpreter! {
    Py_IsInitialized: fn() -> c_int;
    PyGILState_GetThisThreadState: fn() -> Object;
    PyGILState_Ensure: fn() -> c_int;
    PyGILState_Release: fn(c_int);
    PyErr_Fetch: fn(&mut Object, &mut Object, &mut Object);
    PyErr_Restore: fn(Object, Object, Object);
    PyThreadState_GetFrame: fn(Object) -> Object;
    PyFrame_GetBack: fn(Object) -> Object;
    PyFrame_GetCode: fn(Object) -> Object;
    PyFrame_GetLineNumber: fn(Object) -> c_int;
    PyObject_GetAttrString: fn(Object, *const c_char) -> Object;
    PyUnicode_EncodeFSDefault: fn(Object) -> Object;
    PyBytes_AsString: fn(Object) -> *const c_char;
    Py_DecRef: fn(Object);
}

/// Python's own library, installed packages, and our hooks are not.
fn is_users(file: &str) -> bool {
    let others = ["/lib/python3", "/lib64/python3", "/site-packages/", "/dist-packages/", "/_atomscope/"];
    !file.starts_with('<') && !others.iter().any(|part| file.contains(part))
}

impl Interpreter {
    /// # Safety
    /// The thread holds the interpreter's lock, and `frame` is a frame.
    unsafe fn file_of(&self, frame: Object) -> Option<String> {
        // SAFETY: the caller's promise. No call gets a null object but `Py_DecRef`, which takes one.
        unsafe {
            let code = (self.PyFrame_GetCode)(frame);
            let name = (self.PyObject_GetAttrString)(code, c"co_filename".as_ptr());
            let bytes = if name.is_null() { name } else { (self.PyUnicode_EncodeFSDefault)(name) };
            let file = (!bytes.is_null())
                .then(|| CStr::from_ptr((self.PyBytes_AsString)(bytes)).to_string_lossy().into());
            [bytes, name, code].into_iter().for_each(|object| (self.Py_DecRef)(object));
            file
        }
    }

    /// `None` on a thread that Python does not know, and once it is shutting down.
    fn script(&self) -> Option<Script> {
        let mut lines = Vec::new();
        // SAFETY: the first two calls need no lock, and the rest are made under it. Each frame is our own reference.
        // A destructor may call us while an exception is on its way, so that is set aside.
        unsafe {
            let thread = ((self.Py_IsInitialized)() != 0).then(|| (self.PyGILState_GetThisThreadState)());
            let thread = thread.filter(|thread| !thread.is_null())?;
            let lock = (self.PyGILState_Ensure)();
            let [mut kind, mut value, mut trace] = [null_mut(); 3];
            (self.PyErr_Fetch)(&mut kind, &mut value, &mut trace);
            let mut frame = (self.PyThreadState_GetFrame)(thread);
            while !frame.is_null() && lines.len() < DEPTH {
                match self.file_of(frame) {
                    // What lies above a test is the same for all.
                    Some(file) if file.contains("/_pytest/") => break,
                    Some(file) if is_users(&file) => {
                        lines.push((file, (self.PyFrame_GetLineNumber)(frame) as u32))
                    }
                    _ => {}
                }
                let caller = (self.PyFrame_GetBack)(frame);
                (self.Py_DecRef)(std::mem::replace(&mut frame, caller));
            }
            (self.Py_DecRef)(frame);
            // Python changes the environment only under its lock.
            let test =
                std::env::var(CURRENT_TEST).ok().map(|it| it.rsplit_once(' ').map_or(&*it, |it| it.0).into());
            (self.PyErr_Restore)(kind, value, trace);
            (self.PyGILState_Release)(lock);
            Some(Script { lines, test, interpreter: self.Py_IsInitialized as usize })
        }
    }
}

/// Runs an API call. Under `check`, each [`HostStack`] that it takes has the Python lines that made the call.
pub fn with_callers<T>(call: impl FnOnce() -> T) -> T {
    static INTERPRETER: LazyLock<Option<Interpreter>> = LazyLock::new(Interpreter::find);
    let is_checking = || Runtime::global().is_ok_and(|runtime| runtime.settings().check.is_some());
    match INTERPRETER.as_ref().filter(|_| is_checking()).and_then(Interpreter::script) {
        Some(script) => HostStack::under(script, call),
        None => call(),
    }
}
