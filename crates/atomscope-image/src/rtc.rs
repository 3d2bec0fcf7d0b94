//! Device code that a running program compiles from text, as hiprtc does.

use atomscope_atomics::Target;
use serde::{Deserialize, Serialize};

use crate::protocol::{Reply, Request};
use crate::source_text::is_changeable;
use crate::{Cache, CompileError, Key, SourceFile, Toolchain};

/// The reply has one bundle, and a symbol for each name expression.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub source: SourceFile,
    /// Found by `#include` before any file is.
    pub headers: Vec<SourceFile>,
    /// As clang takes them.
    pub flags: Vec<String>,
    /// C++ expressions such as `sum<int>` or `&total`, which also instantiate what they name.
    pub name_expressions: Vec<String>,
    pub target: Target,
}

impl Build {
    pub fn run(&self, toolchain: &Toolchain, cache: &Cache) -> Result<Reply, CompileError> {
        let key = Key::of_value(&("rtc", toolchain.key(), self));
        if let Some(reply) = cache.get(key) {
            return Ok(reply);
        }
        let reply = toolchain.call(&Request::Rtc(self.clone()))?;
        if reply.dependencies.is_empty() && self.is_self_contained() {
            // A cache that cannot be written only costs time.
            let _ = cache.put(key, &reply);
        }
        Ok(reply)
    }

    /// Whether no file that appears later, and no passing of time, could change the result.
    fn is_self_contained(&self) -> bool {
        let looks_outside =
            |text: &String| text.starts_with("-I") || text.starts_with("-i") || is_changeable(text);
        let texts = self.headers.iter().chain([&self.source]).map(|file| &file.text);
        !texts.chain(&self.flags).any(looks_outside)
    }
}
