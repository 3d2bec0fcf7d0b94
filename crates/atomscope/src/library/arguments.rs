//! Matches a launch's arguments to its kernel's parameters.

use atomscope_image::launcher::Buffer;
use atomscope_image::{Kernel, Manifest, Parameter, ParameterKind, SharedVariable};

use super::{Error, Result};

/// That of OpenCL's widest type.
const LOCAL_ALIGNMENT: u32 = 128;
/// Between checked `local` arguments, so that an overrun lands in no neighbour.
const GUARD_BYTES: u32 = 256;

pub enum Argument<'a> {
    Value(Vec<u8>),
    Slice(&'a [u8]),
    SliceMut(&'a mut [u8]),
    Local(u32),
}

impl Argument<'_> {
    pub fn contents(&self) -> Option<&[u8]> {
        match self {
            Self::Slice(bytes) => Some(bytes),
            Self::SliceMut(bytes) => Some(bytes),
            Self::Value(_) | Self::Local(_) => None,
        }
    }
}

#[derive(Default)]
pub struct Packed {
    pub bytes: Vec<u8>,
    /// One for each slice, in order.
    pub buffers: Vec<Buffer>,
    pub locals: Vec<SharedVariable>,
    pub local_bytes: u32,
}

pub fn find_kernel<'a>(manifest: &'a Manifest, name: &str) -> Result<&'a Kernel> {
    let named: Vec<_> =
        manifest.kernels.iter().filter(|kernel| kernel.name == name || kernel.symbol == name).collect();
    let list = |names: Vec<&str>| if names.is_empty() { "none".into() } else { names.join(", ") };
    match named[..] {
        [kernel] => Ok(kernel),
        [] => Err(Error::Usage(format!(
            "no kernel is named `{name}`; the source has: {}",
            list(manifest.kernels.iter().map(|kernel| &*kernel.name).collect())
        ))),
        _ => Err(Error::Usage(format!(
            "`{name}` is overloaded; name one of {}",
            list(named.iter().map(|kernel| &*kernel.symbol).collect())
        ))),
    }
}

pub fn pack(kernel: &Kernel, arguments: &[Argument], is_checked: bool) -> Result<Packed> {
    let (name, wanted, given) = (&kernel.name, kernel.parameters.len(), arguments.len());
    if wanted != given {
        return Err(Error::Usage(format!("`{name}` has {wanted} parameters, but the launch gives {given}")));
    }
    let mut packed = Packed { bytes: vec![0; kernel.argument_bytes()], ..Packed::default() };
    for (index, (parameter, argument)) in kernel.parameters.iter().zip(arguments).enumerate() {
        let place = &mut packed.bytes[parameter.offset as usize..][..parameter.bytes as usize];
        match (parameter.kind, argument) {
            (ParameterKind::Value, Argument::Value(bytes)) if bytes.len() == place.len() => {
                place.copy_from_slice(bytes)
            }
            (ParameterKind::Pointer, Argument::Slice(_) | Argument::SliceMut(_)) => {
                let is_returned = matches!(argument, Argument::SliceMut(_));
                packed.buffers.push(Buffer { offset: parameter.offset, is_returned });
            }
            (ParameterKind::SharedOffset, &Argument::Local(bytes)) => {
                let gap = if is_checked && !packed.locals.is_empty() { GUARD_BYTES } else { 0 };
                let too_large = || Error::Usage(format!("`{name}` is given too much local memory"));
                let offset = packed.local_bytes.saturating_add(gap).checked_next_multiple_of(LOCAL_ALIGNMENT);
                let offset = offset.ok_or_else(too_large)?;
                packed.local_bytes = offset.checked_add(bytes).ok_or_else(too_large)?;
                packed.locals.push(SharedVariable { name: parameter.name.clone(), offset, bytes });
                place.copy_from_slice(&u64::from(offset).to_ne_bytes());
            }
            _ => {
                let (label, needs) = (label(index, parameter), needs(parameter));
                return Err(Error::Usage(format!("{label} of `{name}` needs {needs}")));
            }
        }
    }
    Ok(packed)
}

pub fn label(index: usize, parameter: &Parameter) -> String {
    match &*parameter.name {
        "" => format!("argument {}", index + 1),
        name => format!("argument `{name}`"),
    }
}

fn needs(parameter: &Parameter) -> String {
    match parameter.kind {
        ParameterKind::Value => format!("`value` with a type of {} bytes", parameter.bytes),
        ParameterKind::Pointer => "`slice` or `slice_mut`".into(),
        ParameterKind::SharedOffset => "`local`".into(),
    }
}
