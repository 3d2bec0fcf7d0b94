//! A thin layer over LLVM's C API, and the only place in this program with `unsafe`.
//!
//! The passes treat instructions, arguments and constants alike, so there is one untyped [`Value`].
//! Handles are plain pointers into a context that lives as long as its thread. As with any LLVM
//! binding, using a value after erasing it, or as another kind, is a bug that Rust cannot catch; this
//! program is a process of its own so that such a bug, like an LLVM abort, cannot harm the user's.

/// Calls LLVM with handles that this module made.
macro_rules! llvm {
    ($call:expr) => {{
        // SAFETY: every handle comes from the thread's one context, which is never freed, and strings
        // and arrays outlive the call. That a handle is not erased, and is of the kind that the call
        // takes, is up to the passes, as the module's header says.
        #[allow(unused_unsafe, reason = "calls nest")]
        let result = unsafe { $call };
        result
    }};
}

mod block;
mod builder;
mod control;
mod copy;
mod function;
mod instruction;
mod lines;
mod linking;
mod machine;
mod metadata;
mod module;
mod parallel;
mod types;
mod uses;
mod value;

use std::ffi::{CStr, CString, c_char};

pub use block::Block;
pub use builder::Builder;
pub use copy::Substitutes;
pub use instruction::Frame;
pub use lines::{Lines, Position};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
pub use llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as RmwOp, LLVMIntPredicate as IntTest,
    LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMRealPredicate as FloatTest,
};
pub use machine::{Machine, Vectorisers, Wrapping};
pub use module::Module;
pub use parallel::ParallelAccesses;
pub use types::Type;
pub use uses::{Use, replace_uses};
pub use value::Value;

/// Address spaces of the front-end triple, which x86-64 treats all alike.
pub mod address_space {
    pub const GENERIC: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const SHARED: u32 = 3;
    pub const CONSTANT: u32 = 4;
    /// The shared memory of any group of the cluster.
    pub const CLUSTER_SHARED: u32 = 7;
}

const UNNAMED: *const c_char = c"".as_ptr();

fn context() -> LLVMContextRef {
    thread_local!(static CONTEXT: LLVMContextRef = llvm!(LLVMContextCreate()));
    CONTEXT.with(|context| *context)
}

/// Sets one of LLVM's command-line options, for the whole process.
fn set_option(option: &CStr) {
    let words = [c"atomscope".as_ptr(), option.as_ptr()];
    llvm!(llvm_sys::support::LLVMParseCommandLineOptions(2, words.as_ptr(), UNNAMED));
}

fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "")).expect("no zero byte is left")
}

/// Copies text that LLVM owns.
fn borrowed_text(start: *const c_char, length: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    String::from_utf8_lossy(llvm!(std::slice::from_raw_parts(start.cast(), length))).into_owned()
}

/// Copies and frees a message that LLVM handed over.
fn take_message(message: *mut c_char) -> String {
    if message.is_null() {
        return String::new();
    }
    let text = llvm!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    llvm!(LLVMDisposeMessage(message));
    text
}

fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    let bytes =
        llvm!(std::slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer)));
    let bytes = bytes.to_vec();
    llvm!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

/// One of LLVM's linked lists, collected so that the caller may edit it while iterating.
fn collect_list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> Vec<*mut T> {
    let present = |node: *mut T| (!node.is_null()).then_some(node);
    std::iter::successors(present(first), |&node| present(llvm!(next(node)))).collect()
}
