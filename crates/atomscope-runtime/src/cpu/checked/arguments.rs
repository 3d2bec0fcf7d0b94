//! Names memory after the arguments that lead into it. A Python program has no other name for a tensor or an array:
//! its allocation is made deep inside a library.

use atomscope_report::observation::{Memory, MemoryName};

use super::memory::Allocations;
use crate::{Address, Launch};

/// Each parameter's name, with the index of the allocation that it points into.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Arguments(Vec<(String, usize)>);

impl Arguments {
    pub fn of(launch: &Launch, allocations: &Allocations) -> Self {
        let named = launch.kernel.signature().parameters.iter().filter_map(|parameter| {
            let bytes = launch.arguments.get(parameter.offset as usize..)?.get(..parameter.bytes as usize)?;
            Some((parameter.name.clone(), allocations.at(Address::from_ne_bytes(bytes.try_into().ok()?))?.0))
        });
        Self(named.collect())
    }

    pub fn name(&self, memory: Memory) -> Memory {
        let leads_there = |(_, index): &&(String, usize)| memory.allocation == Some(*index);
        let names = Vec::from_iter(self.0.iter().filter(leads_there).map(|(name, _)| name.clone()));
        match memory.what {
            MemoryName::Device | MemoryName::Tensor if !names.is_empty() => Memory {
                what: MemoryName::Arguments { names, is_tensor: memory.what == MemoryName::Tensor },
                ..memory
            },
            _ => memory,
        }
    }
}
