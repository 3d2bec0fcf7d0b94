//! The device code that a program hands to CUDA while it runs, and how that becomes an image.

use std::ffi::CStr;
use std::path::Path;

use atomscope_atomics::Target;
use atomscope_image::{Bundle, Cache, CodeKind, FormatError, GivenFile, Language, Toolchain, ptx};

use super::fat_binary::{self, Entry};
use super::registration::encoded_at;
use crate::common::context::Context;
use crate::common::{Error, Result, prebuilds_ptx};

const ELF_MAGIC: &[u8] = b"\x7fELF";
const WRAPPER_MAGIC: [u8; 4] = 0x4662_43b1_u32.to_le_bytes();
/// The version of a wrapper that the device linker has made.
const LINKED: u32 = 2;

/// What nvcc puts around a fat binary in an object file.
#[repr(C)]
struct Wrapper {
    magic: [u8; 4],
    version: u32,
    fat_binary: *const u8,
    /// After a device link, the fat binaries of its inputs, and then null. Only they have PTX.
    inputs: *const *const u8,
}

pub enum DeviceCode<'a> {
    Ptx(&'a [u8]),
    /// Several are linked.
    FatBinaries(Vec<&'a [u8]>),
    /// From `atomscope cc`.
    Bundles(Vec<Bundle>),
}

fn damaged(why: &str) -> Error {
    Error::refused(format!("the fat binary cannot be read: {why}"))
}

fn lacks_ptx(what: &str, remedy: &str) -> Error {
    Error::refused(format!("{what} has only machine code, and the CPU needs PTX: {remedy}"))
}

/// # Safety
/// `start` has a header's bytes and, if the header is a fat binary's, as many as it says. They outlive the result.
unsafe fn fat_binary_at<'a>(start: *const u8) -> Result<&'a [u8]> {
    // SAFETY: the caller's promise.
    let read = |length| unsafe { std::slice::from_raw_parts(start, length) };
    Ok(read(fat_binary::length(read(fat_binary::HEADER_BYTES)).map_err(damaged)?))
}

impl<'a> DeviceCode<'a> {
    pub fn of(bytes: &'a [u8]) -> Result<Self> {
        if bytes.starts_with(&fat_binary::MAGIC) {
            return Ok(Self::FatBinaries(vec![bytes]));
        } else if bytes.starts_with(ELF_MAGIC) {
            return Err(lacks_ptx(
                "the module",
                "build it with `nvcc --ptx` or `--fatbin`, in place of `--cubin`",
            ));
        }
        match Bundle::decode(bytes) {
            Ok(bundles) => Ok(Self::Bundles(bundles)),
            Err(FormatError::Foreign) => Ok(Self::Ptx(bytes)),
            Err(error) => Err(Error::refused(error.to_string())),
        }
    }

    /// For the calls that take no length.
    ///
    /// # Safety
    /// `start` is a C string, or the whole of one of the binary forms. That outlives the result.
    pub unsafe fn at(start: *const u8) -> Result<Self> {
        // SAFETY: the caller's promise. Each binary form has a zero byte in its header, after its magic number.
        unsafe {
            let text = CStr::from_ptr(start.cast()).to_bytes();
            if text.starts_with(&WRAPPER_MAGIC) {
                let Wrapper { version, fat_binary, inputs, .. } = start.cast::<Wrapper>().read_unaligned();
                if version != LINKED || inputs.is_null() {
                    return Ok(Self::FatBinaries(vec![fat_binary_at(fat_binary)?]));
                }
                let inputs = (0..).map(|index| *inputs.add(index)).take_while(|input| !input.is_null());
                Ok(Self::FatBinaries(inputs.map(|input| fat_binary_at(input)).collect::<Result<_>>()?))
            } else if text.starts_with(&fat_binary::MAGIC) {
                Self::of(fat_binary_at(start)?)
            } else if Bundle::encoded_length(text) == Err(FormatError::Foreign) {
                Self::of(text)
            } else {
                Self::of(encoded_at(start))
            }
        }
    }

    /// The PTX for the devices' target. It ends with a new line, so that more can follow.
    pub fn ptx(&self) -> Result<Vec<u8>> {
        let line_ended =
            |text: &[u8]| [text.split(|&byte| byte == 0).next().unwrap_or_default(), b"\n"].concat();
        match self {
            Self::Ptx(text) => Ok(line_ended(text)),
            Self::FatBinaries(all) => {
                let target = target()?;
                let texts = all.iter().map(|bytes| Ok(line_ended(&best_ptx(bytes, target)?)));
                Ok(texts.collect::<Result<Vec<_>>>()?.concat())
            }
            Self::Bundles(_) => {
                Err(Error::refused("linking the code of `atomscope cc` at run time is not supported".into()))
            }
        }
    }

    /// The name stands for the PTX in errors, and in findings if it has no lines.
    pub fn compile(self, name: &Path) -> Result<Vec<Bundle>> {
        if let Self::Bundles(bundles) = self {
            return Ok(bundles);
        }
        let build =
            ptx::Build { source: GivenFile { path: name.into(), bytes: self.ptx()? }, target: target()? };
        let toolchain = Toolchain::from_environment().ok_or_else(|| {
            Error::refused("PTX needs the compiler: start the program with `atomscope run -- PROGRAM`".into())
        })?;
        let cache =
            Cache::open().map_err(|error| Error::refused(format!("cannot open the cache: {error}")))?;
        let bundle = build
            .run(&toolchain, &cache)
            .map_err(|error| Error::refused(error.to_string().trim_end().into()))?;
        if prebuilds_ptx() {
            // If this fails, so will the launch that needs it.
            _ = toolchain.derive(&cache, &bundle.image, CodeKind::Ptx);
        }
        Ok(vec![bundle])
    }
}

fn target() -> Result<Target> {
    Ok(Context::get()?.target(Language::Cuda))
}

/// As the driver does, this takes the newest that the chip can run.
fn best_ptx(bytes: &[u8], target: Target) -> Result<Vec<u8>> {
    let mut entries = fat_binary::entries(bytes).map_err(damaged)?;
    entries.retain(Entry::is_ptx);
    entries.sort_by_key(|entry| (entry.architecture(), entry.is_specific()));
    let oldest = entries
        .first()
        .ok_or_else(|| {
            lacks_ptx(
                "the fat binary",
                "build it with `nvcc -arch=sm_90`, or add `-gencode arch=compute_90,code=compute_90`",
            )
        })?
        .architecture();
    let (major, minor) = target.version();
    let best = entries.iter().rfind(|entry| entry.runs_on(major * 10 + minor)).ok_or_else(|| {
        Error::refused(format!(
            "the fat binary has PTX for sm_{oldest}, and none for {target}: choose another `--target`, or build it \
             with `nvcc -arch={target}`"
        ))
    })?;
    best.contents().map_err(damaged)
}
