//! Memory, and an access to it, in words.

use std::fmt;

use atomscope_atomics::Space;

use super::{Vocabulary, counted};
use crate::Allocation;
use crate::observation::{Access, Memory, MemoryName, Operation};

impl Memory {
    /// To follow "of".
    pub(super) fn name(&self, words: &Vocabulary) -> String {
        match &self.what {
            MemoryName::Device => "device memory".into(),
            MemoryName::Pinned => "pinned host memory".into(),
            MemoryName::Managed => "managed memory".into(),
            MemoryName::Registered => "registered host memory".into(),
            MemoryName::OfGraph => "a graph's memory".into(),
            MemoryName::KernelHeap => "memory allocated by a kernel".into(),
            MemoryName::GridBarrierCell => "the grid barrier's cell".into(),
            MemoryName::Variable { space, name } => {
                let variable = match space {
                    Space::Shared => format!("{} variable", words.shared),
                    Space::Private => "private variable".into(),
                    Space::Global | Space::Generic => "variable".into(),
                };
                if name.is_empty() { format!("a {variable}") } else { format!("{variable} `{name}`") }
            }
            MemoryName::MemberArray(name) => format!("member array `{name}`"),
            MemoryName::SharedArgument(name) => format!("{} argument `{name}`", words.shared),
            MemoryName::BufferArgument { parameter, is_part } => {
                format!("the {} in argument `{parameter}`", if *is_part { "sub-buffer" } else { "buffer" })
            }
            MemoryName::DynamicShared => words.dynamic_shared_memory.into(),
            MemoryName::Tensor => "a tensor".into(),
            MemoryName::Arguments { names, is_tensor } => format!(
                "the {} in argument{} `{}`",
                if *is_tensor { "tensor" } else { "array" },
                if names.len() > 1 { "s" } else { "" },
                names.join("` and `")
            ),
            MemoryName::OneOf(arguments) => arguments.join(" or "),
        }
    }

    pub(super) fn allocation(&self, words: &Vocabulary) -> Allocation {
        let Self { bytes, offset, made, freed, .. } = self.clone();
        Allocation { name: self.name(words), bytes, offset, made, freed }
    }

    /// Where an access of so many bytes lies, given that it does not fit.
    pub(super) fn outside(&self, words: &Vocabulary, bytes: u64) -> String {
        let past = |count: u64| format!("{} past the end", counted(count, "byte"));
        let relation = match u64::try_from(self.offset) {
            Err(_) => format!("{} before the start", counted(self.offset.unsigned_abs(), "byte")),
            Ok(offset) if offset < self.bytes => {
                past(offset.saturating_add(bytes).saturating_sub(self.bytes))
            }
            Ok(offset) if offset == self.bytes => "just past the end".into(),
            Ok(offset) => past(offset - self.bytes),
        };
        format!("{relation} of {} ({})", self.name(words), counted(self.bytes, "byte"))
    }
}

/// Such as "read of 4 bytes".
impl fmt::Display for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operation = match self.operation {
            Operation::Read => "read",
            Operation::Write => "write",
            Operation::Atomic(op) => &format!("atomic {op}"),
            Operation::CopyRead => "a copy's read",
            Operation::CopyWrite => "a copy's write",
        };
        write!(formatter, "{operation} of {}", counted(self.bytes, "byte"))
    }
}
