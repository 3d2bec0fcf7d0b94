//! Finding the driver's functions by name, and a kernel's handle. `support/loader.c` gives a program of ours that opens
//! `libcuda.so` this library, so `dlsym` finds them too.

use atomscope_runtime::Address;

use crate::common::{context, registry, stream};
use crate::cuda_hip::Api;
use crate::cuda_hip::entry::{Out, Text, require};
use crate::cuda_hip::error::{Code, Error, Result};
use crate::stand_in::table::{DRIVER, Row};
use crate::stand_in::{self, entry_point};

const FOUND: u32 = 0;
const NOT_FOUND: u32 = 1;
const TOO_NEW: u32 = 2;

const PER_THREAD_STREAM: u64 = 2;

/// The stand-in's own symbol, which knows what the null stream means to it.
fn in_stand_in(row: Row, flags: u64) -> Address {
    let per_thread = row.per_thread_symbol().filter(|_| flags == PER_THREAD_STREAM);
    stand_in::function_in(c"libcuda.so.1", 0, per_thread.as_deref().unwrap_or(row.symbol))
}

/// For a program of ours, which may run with no stand-in at hand.
fn in_this_library(row: Row, flags: u64) -> Result<Address> {
    // A flag names the stream that the null stream is to mean, by that stream's own number.
    if stream::identity(flags as usize)? != stream::identity(stream::DEFAULT)? {
        let name = row.function();
        return Err(Error::Refused(format!(
            "`{name}` with another default stream than the program's is not supported"
        )));
    }
    // Another API's entry point would answer under its own name, and set that API's last error.
    Ok(if super::owns(row.entry) { entry_point(row.entry) } else { 0 })
}

/// As in the driver, an unknown name is no error, and gives a null function.
fn look_up(api: Api, name: Text, out: Out<Address>, version: u32, flags: u64, status: Out<u32>) -> Result {
    let name = name.read().ok_or(Code::InvalidValue)?;
    let is_ours = stand_in::version().is_none();
    // A later release of the same major version runs on this one's driver.
    let newest = if is_ours { api.rules().version as u32 } else { DRIVER.version / 1000 * 1000 + 999 };
    require(version <= newest && flags <= PER_THREAD_STREAM, Code::InvalidValue)?;
    let forms: Vec<Row> = DRIVER.rows().filter(|row| row.function() == name).collect();
    let (function, missing) = match forms.iter().rfind(|row| row.since <= version) {
        Some(&row) if is_ours => (in_this_library(row, flags)?, NOT_FOUND),
        Some(&row) => (in_stand_in(row, flags), NOT_FOUND),
        None => (0, if forms.is_empty() { NOT_FOUND } else { TOO_NEW }),
    };
    status.offer(if function == 0 { missing } else { FOUND });
    out.set(function)
}

/// A function's handle is its kernel's address on the host.
fn function_of(kernel: Address) -> Result<Address> {
    registry::kernel(kernel, context::healthy_device()?)?;
    Ok(kernel)
}

entry_points! {
    cuGetProcAddress(name: Text, out: Out<Address>, version: u32, flags: u64) =>
        |api| look_up(api, name, out, version, flags, Out::DECLINED);
    cuGetProcAddress_v2 | cudaGetDriverEntryPointByVersion(
        name: Text, out: Out<Address>, version: u32, flags: u64, status: Out<u32>
    ) => |api| look_up(api, name, out, version, flags, status);
    cudaGetDriverEntryPoint(name: Text, out: Out<Address>, flags: u64, status: Out<u32>) =>
        |api| look_up(api, name, out, api.version(), flags, status);

    cudaGetFuncBySymbol(out: Out<Address>, kernel: Address) => |_| out.set(function_of(kernel)?);
    cuFuncLoad(function: Address) => |_| function_of(function).map(drop);
}
