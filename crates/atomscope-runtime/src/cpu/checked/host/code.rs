//! Whose code lies at an address.

use std::ffi::CStr;

use atomscope_image::host::DISPATCH;

use crate::Address;

/// The libraries whose functions order threads only as the compiler's table of them says.
const SYSTEM: [&str; 12] = [
    "libc.so",
    "libm.so",
    "libmvec.so",
    "libstdc++.so",
    "libc++.so",
    "libc++abi.so",
    "libgcc_s.so",
    "libdl.so",
    "librt.so",
    "libpthread.so",
    "ld-linux",
    "linux-vdso.so",
];
/// `jmp *offset(%rip)`, which is all that an API function is in a program.
const JUMP: [Option<u8>; 2] = [Some(0xff), Some(0x25)];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The runtime library, or a function that has a twin.
    Ours,
    System,
    Unseen,
}

/// It reads no further than the code agrees, so it stays within the function's instructions.
fn starts_with(function: Address, pattern: &[Option<u8>]) -> bool {
    // SAFETY: the program is about to call the function, so its code is mapped.
    let byte = |offset: usize| unsafe { *((function + offset) as *const u8) };
    function != 0
        && pattern.iter().enumerate().all(|(offset, wanted)| wanted.is_none_or(|it| it == byte(offset)))
}

pub fn has_twin(function: Address) -> bool {
    starts_with(function, &DISPATCH)
}

pub fn owner_of_function(mut function: Address) -> Owner {
    if starts_with(function, &JUMP) {
        // SAFETY: the jump reads the same words.
        function = unsafe {
            let offset = ((function + 2) as *const i32).read_unaligned();
            *((function + 6).wrapping_add_signed(offset as isize) as *const Address)
        };
    }
    if has_twin(function) { Owner::Ours } else { owner_of_library(function) }
}

pub fn owner_of_library(address: Address) -> Owner {
    let library = |address: Address| {
        // SAFETY: zeros are a valid `Dl_info`, and `dladdr` takes any address.
        unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(address as *const _, &mut info) != 0 && !info.dli_fname.is_null()).then_some(info)
        }
    };
    let Some(found) = library(address) else { return Owner::Unseen };
    // SAFETY: the loader's names are C strings, and the library is loaded.
    let path = unsafe { CStr::from_ptr(found.dli_fname) }.to_string_lossy();
    let name = path.rsplit('/').next().unwrap_or_default();
    // SAFETY: a symbol's name is a C string too.
    let symbol = (!found.dli_sname.is_null()).then(|| unsafe { CStr::from_ptr(found.dli_sname) });
    match library((owner_of_library as *const ()).addr()) {
        Some(own) if own.dli_fbase == found.dli_fbase => Owner::Ours,
        _ if SYSTEM.iter().any(|system| name.starts_with(system)) => Owner::System,
        // Before 2.34, the part of glibc that calls constructors is linked into the program. Our links export its name.
        _ if symbol == Some(c"__libc_csu_init") => Owner::System,
        _ => Owner::Unseen,
    }
}
