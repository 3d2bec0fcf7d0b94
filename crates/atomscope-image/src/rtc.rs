//! Device code that a running program compiles from text, as hiprtc does.

use std::ffi::OsString;
use std::time::SystemTime;

use atomscope_atomics::Target;
use serde::{Deserialize, Serialize};

use crate::paths::is_system_file;
use crate::protocol::{Reply, Request};
use crate::source_text::is_changeable;
use crate::{Cache, CompileError, GivenFile, Inputs, Key, Language, Toolchain};

/// The reply has one bundle, and a symbol for each name expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub source: GivenFile,
    /// Found by `#include` before any file is.
    pub headers: Vec<GivenFile>,
    /// As clang takes them.
    pub flags: Vec<OsString>,
    /// C++ expressions such as `sum<int>` or `&total`, which also instantiate what they name.
    pub name_expressions: Vec<OsString>,
    /// CUDA or HIP.
    pub language: Language,
    pub target: Target,
}

impl Build {
    pub fn run(&self, toolchain: &Toolchain, cache: &Cache) -> Result<Reply, CompileError> {
        let key =
            Key::of_value(&("rtc", toolchain.key(), self, Toolchain::SEARCH_VARIABLES.map(std::env::var_os)));
        if let Some(reply) = cache.get_current(key) {
            return Ok(reply);
        }
        let started = SystemTime::now();
        let mut reply = toolchain.call(&Request::Rtc(self.clone()))?;
        let read = std::mem::take(&mut reply.dependencies);
        if read.iter().all(|path| is_system_file(path))
            && self.is_self_contained()
            && let Some(inputs) = Inputs::of(read, started)
        {
            // A cache that cannot be written only costs time.
            let _ = cache.put(key, &(inputs, &reply));
        }
        Ok(reply)
    }

    /// Whether no file that appears later, and no passing of time, could change the result.
    fn is_self_contained(&self) -> bool {
        let looks_outside =
            |text: &[u8]| text.starts_with(b"-I") || text.starts_with(b"-i") || is_changeable(text);
        let texts = self.headers.iter().chain([&self.source]).map(|file| &file.bytes[..]);
        !texts.chain(self.flags.iter().map(|flag| flag.as_encoded_bytes())).any(looks_outside)
    }
}
