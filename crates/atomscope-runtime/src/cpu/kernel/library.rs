//! CPU code, loaded as a shared object.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use atomscope_image::{Code, Execution, Manifest, Site, SiteKind, WaveOp, abi};

use super::sums::Sums;
use crate::{Address, Error, Result};

#[derive(Clone, Copy)]
pub struct WaveCall {
    pub op: WaveOp,
    pub masked: bool,
}

pub struct Library {
    /// Unique in the process.
    pub id: u64,
    pub manifest: Arc<Manifest>,
    pub sites: Arc<[Site]>,
    /// By site; meaningless for sites of other kinds.
    pub wave_calls: Vec<WaveCall>,
    pub has_warpgroup_products: bool,
    /// In the manifest's order.
    pub variables: Vec<Option<Address>>,
    /// Each kernel's entry point and the one that resumes it.
    entries: Vec<Option<(usize, usize)>>,
    /// The same for each kernel's variants.
    pub variants: Vec<Vec<Option<(usize, usize)>>>,
    /// From its first launch with exact sums on.
    pub(super) sums: OnceLock<Result<Sums>>,
    object: libloading::Library,
}

impl Library {
    pub fn load(manifest: &Arc<Manifest>, code: &Code) -> Result<Self> {
        let refuse = |error| Error::Refused(format!("the program's CPU code cannot be loaded: {error}"));
        let object = open(&code.bytes).map_err(refuse)?;
        let find = |name: &str| address_of(&object, name);
        let entry_points = |symbol: String, execution| {
            let entry = find(&symbol)?;
            match execution {
                Execution::Coroutine { frame_bytes: 1.. } => {
                    Some((entry, find(&abi::resume_symbol(&symbol))?))
                }
                _ => Some((entry, entry)),
            }
        };
        let entries = |(index, kernel): (usize, &atomscope_image::Kernel)| {
            entry_points(abi::entry_symbol(index, &kernel.name), code.kernels[index].as_ref().ok()?.execution)
        };
        let variants = |(index, kernel): (usize, &atomscope_image::Kernel)| {
            let variants = code.kernels[index].iter().flat_map(|code| &code.variants).enumerate();
            variants
                .map(|(number, each)| {
                    entry_points(abi::variant_symbol(index, &kernel.name, number), each.execution)
                })
                .collect()
        };
        let wave_call = |site: &Site| match site.kind {
            SiteKind::Wave { op, masked } => WaveCall { op, masked },
            _ => WaveCall { op: WaveOp::Reconverge, masked: false },
        };
        Ok(Self {
            id: unique(),
            manifest: manifest.clone(),
            sites: code.sites.as_slice().into(),
            wave_calls: code.sites.iter().map(wave_call).collect(),
            has_warpgroup_products: code.sites.iter().any(|site| wave_call(site).op == WaveOp::Warpgroup),
            variables: (0..manifest.variables.len())
                .map(|index| find(&abi::variable_symbol(index)))
                .collect(),
            entries: manifest.kernels.iter().enumerate().map(entries).collect(),
            variants: manifest.kernels.iter().enumerate().map(variants).collect(),
            sums: OnceLock::new(),
            object,
        })
    }

    pub(super) fn symbol(&self, name: &str) -> Option<usize> {
        address_of(&self.object, name)
    }

    pub fn entries(&self, kernel: usize) -> Result<(usize, usize)> {
        let name = &self.manifest.kernels[kernel].name;
        self.entries[kernel]
            .ok_or_else(|| Error::Refused(format!("the CPU code has no entry point for `{name}`")))
    }
}

fn address_of(object: &libloading::Library, name: &str) -> Option<usize> {
    // SAFETY: only the symbol's address is taken.
    unsafe { object.get::<*const u8>(name).ok().map(|symbol| *symbol as usize) }
}

fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn open(bytes: &[u8]) -> io::Result<libloading::Library> {
    // SAFETY: the name is terminated.
    let descriptor = unsafe { libc::memfd_create(c"atomscope-kernels".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and nothing else owns it.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(bytes)?;
    // The loader would return any live object of the same name, and descriptors' numbers come round
    // again. So the path spells a unique number in binary, with `/` and `./`, which lead nowhere else.
    let steps = format!("{:b}", unique()).replace('0', "/").replace('1', "./");
    let path = format!("/proc/self/fd/{steps}{}", file.as_raw_fd());
    let flags = libc::RTLD_NOW | libc::RTLD_LOCAL;
    // SAFETY: derived code has no initialisers.
    let opened = unsafe { libloading::os::unix::Library::open(Some(path.as_str()), flags) };
    let reason = |error: libloading::Error| match std::error::Error::source(&error) {
        Some(source) => io::Error::other(source.to_string()),
        None => io::Error::other(error.to_string()),
    };
    opened.map(Into::into).map_err(reason)
}
