//! The log in which the driver explains the errors that it returns. Ours stays empty, since `check` reports such calls.

use atomscope_runtime::Address;

use crate::common::handles::{Handle, Table};
use crate::cuda_hip::entry::{Out, require, require_flags};
use crate::cuda_hip::error::Code;

static CALLBACKS: Table<()> = Table::new();

entry_points! {
    cuLogsRegisterCallback(callback: Address, _data: Address, out: Out<Handle>) =>
        |_| require(callback != 0, Code::InvalidValue).map(|()| out.offer(CALLBACKS.insert(())));
    cuLogsUnregisterCallback(callback: Handle) => |_| Ok(CALLBACKS.remove(callback).or(Err(Code::InvalidValue))?);
    cuLogsCurrent(position: Out<u32>, flags: u32) => |_| require_flags(flags, 0).and_then(|()| position.set(0));
    cuLogsDumpToMemory(_position: Out<u32>, text: Out<u8>, bytes: Out<usize>, flags: u32) => |_| {
        require_flags(flags, 0)?;
        if bytes.get()? > 0 {
            text.set(0)?;
        }
        bytes.set(0)
    };
}
