//! Where the host program called us from. Only the command turns it into source lines.

use std::cell::Cell;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use atomscope_report::{Frame, FrameKind};

/// Enough for our own frames and a library's in an unoptimised build, and then the program's.
const DEPTH: usize = 96;

/// Where a Python program is.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Script {
    /// The user's files and lines, innermost first.
    pub lines: Vec<(String, u32)>,
    pub test: Option<String>,
    /// Any address in the interpreter's code.
    pub interpreter: usize,
}

thread_local! {
    // It has no destructor, because static destructors run after those and may still launch kernels.
    static SCRIPT: Cell<ManuallyDrop<Option<Arc<Script>>>> = const { Cell::new(ManuallyDrop::new(None)) };
}

fn replace_script(script: Option<Arc<Script>>) -> Option<Arc<Script>> {
    ManuallyDrop::into_inner(SCRIPT.replace(ManuallyDrop::new(script)))
}

/// Taking one costs a few microseconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HostStack {
    /// Innermost first.
    return_addresses: Arc<[usize]>,
    script: Option<Arc<Script>>,
}

impl HostStack {
    pub fn capture() -> Self {
        let mut addresses = [std::ptr::null_mut(); DEPTH];
        // SAFETY: the buffer has room for DEPTH entries.
        let depth = unsafe { libc::backtrace(addresses.as_mut_ptr(), DEPTH as c_int) };
        let script = replace_script(None);
        replace_script(script.clone());
        Self {
            return_addresses: addresses.iter().take(depth as usize).map(|address| address.addr()).collect(),
            script,
        }
    }

    /// Adds the script's lines to the stacks that this thread takes during the call.
    pub fn under<T>(script: Script, call: impl FnOnce() -> T) -> T {
        let outer = replace_script(Some(script.into()));
        let result = call();
        replace_script(outer);
        result
    }

    /// The frames outside the runtime library. A script's stand in for those of its interpreter.
    pub fn frames(&self) -> Vec<Frame> {
        let module_at = |address| frame_at(address).map(|frame| frame.module);
        let own = module_at((Self::capture as *const ()).addr());
        let interpreter = self.script.as_ref().and_then(|script| module_at(script.interpreter));
        // A return address may belong to the next line; the byte before it is in the call.
        let calls = self.return_addresses.iter().filter_map(|address| frame_at(address.wrapping_sub(1)));
        // Its extension modules, such as `ctypes`, are part of it.
        let is_interpreters = |module: &String| {
            interpreter.as_ref().is_some_and(|own| {
                own == module || module.contains("/lib/python3") || module.contains("/libffi")
            })
        };
        let calls = calls.take_while(|frame| !is_interpreters(&frame.module));
        let mut frames = Vec::from_iter(calls.filter(|frame| Some(&frame.module) != own.as_ref()));
        if let Some(Script { lines, test, .. }) = self.script.as_deref() {
            let frame = |kind, module: &String, offset: u32| Frame {
                kind,
                module: module.clone(),
                offset: offset.into(),
            };
            frames.extend(lines.iter().map(|(file, line)| frame(FrameKind::Script, file, *line)));
            frames.extend(test.iter().map(|name| frame(FrameKind::Test, name, 0)));
        }
        frames
    }
}

fn frame_at(address: usize) -> Option<Frame> {
    struct Search {
        address: u64,
        found: Option<Frame>,
    }

    unsafe extern "C" fn visit(module: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
        // SAFETY: the loader describes a loaded module, and `search` is the one below.
        let (module, search) = unsafe { (&*module, &mut *search.cast::<Search>()) };
        // SAFETY: the loader gives that many program headers, and a terminated name.
        let (segments, name) = unsafe {
            (
                std::slice::from_raw_parts(module.dlpi_phdr, module.dlpi_phnum.into()),
                CStr::from_ptr(module.dlpi_name),
            )
        };
        let offset = search.address.wrapping_sub(module.dlpi_addr);
        let holds = |segment: &libc::Elf64_Phdr| {
            segment.p_type == libc::PT_LOAD && offset.wrapping_sub(segment.p_vaddr) < segment.p_memsz
        };
        if !segments.iter().any(holds) {
            return 0;
        }
        let path: std::io::Result<PathBuf> = match name.to_bytes() {
            [] => std::env::current_exe(),
            name => std::path::absolute(Path::new(OsStr::from_bytes(name))),
        };
        search.found = path.ok().map(|path| Frame {
            kind: FrameKind::Machine,
            module: path.to_string_lossy().into_owned(),
            offset,
        });
        1
    }

    let mut search = Search { address: address as u64, found: None };
    // SAFETY: `visit` has the callback's signature, and `search` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
    search.found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stack_keeps_only_other_modules() {
        let frames = HostStack::capture().frames();
        let own = std::env::current_exe().unwrap();
        assert!(frames.iter().any(|frame| frame.module.contains("libc.so")), "{frames:?}");
        assert!(frames.iter().all(|frame| Path::new(&frame.module) != own), "{frames:?}");
    }
}
