//! The options of the driver's compiler. Most are hints about speed, or buffers for its logs.

use crate::cuda_hip::entry::{List, Out, require};
use crate::cuda_hip::error::{Code, Error, Result};

/// Numbers in `CUjit_option`.
const WALL_TIME: u32 = 2;
/// Each log's buffer, and its size.
const LOGS: [(u32, u32); 2] = [(3, 4), (5, 6)];

pub struct JitOptions {
    pub count: u32,
    pub keys: List<u32>,
    /// Some are also where results go.
    pub values: Out<usize>,
}

impl JitOptions {
    /// Refuses those that would change what the code does, and leaves the logs empty: an error ends the program.
    pub fn answer(&self) -> Result {
        let keys = self.keys.first(self.count as usize)?;
        require(keys.is_empty() || !self.values.is_null(), Code::InvalidValue)?;
        if let Some(key) = keys.iter().find(|key| !matches!(key, 0..=16 | 30..=34)) {
            return Err(Error::Refused(format!("the JIT option {key} (CUDA's driver API) is not supported")));
        }
        let value = |key| keys.iter().position(|&given| given == key).map(|index| self.values.at(index));
        for (buffer, size) in LOGS.into_iter().filter_map(|(buffer, size)| value(buffer).zip(value(size))) {
            // The size is an `unsigned`, in the place of a pointer.
            if size.get()? as u32 > 0 {
                buffer.cast::<Out<u8>>().get()?.offer(0);
            }
            size.set(0)?;
        }
        value(WALL_TIME).map_or(Ok(()), |time| time.set(0))
    }
}
