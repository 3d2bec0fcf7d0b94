//! What a site needs and its target does not have.

use atomscope_atomics::{Atomic, Flavor, Operation, Space, Target};

use crate::SiteKind;
use crate::ascend::Switch;

/// Something that a target lacks, in words.
pub struct Lack {
    /// To follow "has no".
    pub what: String,
    pub others: Vec<&'static str>,
}

impl Lack {
    pub fn at(target: Target, site: &SiteKind) -> Option<Self> {
        match site {
            SiteKind::Atomic(atomic) => Self::of_atomic(target, atomic),
            SiteKind::DmaSwitch(switch) => Self::of_switch(target, *switch),
            _ => None,
        }
    }

    fn of_switch(target: Target, switch: Switch) -> Option<Self> {
        let has = |target: Target| {
            let chip = target.ascend();
            chip.is_some_and(|chip| {
                if switch == Switch::Type { chip.has_set_atomic_type } else { chip.has_dma_mode }
            })
        };
        let what = if switch == Switch::Type { "`SetAtomicType`" } else { "DMA mode to switch off" };
        let others = Target::ALL.iter().filter(|other| has(**other)).map(|other| other.name());
        (!has(target)).then(|| Self { what: what.into(), others: others.collect() })
    }

    fn of_atomic(target: Target, atomic: &Atomic) -> Option<Self> {
        if target.has(atomic) {
            return None;
        }
        let Operation { op, ty, flavor } = atomic.operation;
        let what = if target.is_ascend() {
            let unit = match flavor {
                Flavor::Dma => "DMA",
                Flavor::Scalar | Flavor::ScalarC => "scalar",
                _ => "SIMT",
            };
            let place = if atomic.space == Space::Shared { " in local memory" } else { "" };
            format!("{unit} atomic {op} on {ty}{place}")
        } else {
            let scope = atomic.scope.map_or("dynamic", |scope| scope.name());
            format!("atomic {op} on {ty} in {} memory at {scope} scope", atomic.space)
        };
        Some(Self { what, others: target.alternatives(atomic).map(Target::name).collect() })
    }

    pub fn others(&self) -> String {
        if self.others.is_empty() { "none".into() } else { self.others.join(", ") }
    }
}
