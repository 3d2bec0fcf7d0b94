//! Ascend C's launches, which clang spells with HIP's calls.

use std::cell::Cell;

use atomscope_runtime::{AscendShape, Command, Kernel, Launch};

use super::error::{Code, Error, Result};
use super::handles::Handle;
use super::stream;

/// What `include/atomscope/ascend/launch.h` passes when there are only three places.
const NO_FOURTH_PLACE: usize = usize::MAX;

thread_local! {
    static TILING_KEY: Cell<u64> = const { Cell::new(0) };
}

/// What stands between `<<<` and `>>>`. Its meaning depends on the kind of kernel.
type Places = ([u32; 3], [u32; 3], usize, Handle);

pub fn launch(kernel: Kernel, (blocks, second, third, fourth): Places, arguments: Vec<u8>) -> Result {
    let signature = kernel.signature();
    let place = format!("{}: `{}`", kernel.module().manifest().describe(signature.location), signature.name);
    let (dynamic_bytes, stream) = match (signature.ascend.is_some_and(|kernel| kernel.is_core), fourth) {
        (true, NO_FOURTH_PLACE) => (second[0] as usize, third),
        (true, _) => {
            return Err(Error::Refused(format!(
                "{place} runs on cores, so its launch is <<<cores, bytes, stream>>>"
            )));
        }
        (false, NO_FOURTH_PLACE) => (third, 0),
        (false, stream) => (third, stream),
    };
    // A launch has no status in Ascend C, so one that cannot start must not pass in silence.
    let stream = match stream::resolve(stream) {
        Ok(stream) if stream.device() == kernel.module().device() => stream,
        Ok(_) | Err(Error::Code(Code::InvalidHandle)) => {
            return Err(Error::Refused(format!(
                "{place} is launched on a stream that does not exist, or is another device's"
            )));
        }
        Err(other) => return Err(other),
    };
    let shape = AscendShape {
        blocks,
        threads: second,
        dynamic_bytes: dynamic_bytes as u64,
        tiling_key: TILING_KEY.get(),
    };
    let launch = Launch::ascend(kernel, shape, arguments)?;
    stream::submit(&stream, Command::Launch(launch)).map_err(|error| match error {
        Error::Code(Code::CooperativeLaunchTooLarge) => Error::Refused(format!(
            "{place} waits for more cores than this device holds at once, which cannot complete"
        )),
        Error::Code(Code::InvalidConfiguration | Code::LaunchOutOfResources) => {
            Error::Refused(format!("{place} needs more threads or memory than this device gives a block"))
        }
        other => other,
    })
}

entry_points! {
    __atomscopeSetTilingKey(key: u64) => |_| {
        TILING_KEY.set(key);
        Ok(())
    };
}
