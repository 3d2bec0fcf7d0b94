//! Lets the scheduler of `check` pause a work-item before each of its [steps](crate::analysis::interplay).

use std::collections::HashMap;
use std::mem::offset_of;

use atomscope_image::abi::{Group, Wait};
use atomscope_image::{SiteKind, Timing};

use super::context;
use crate::analysis::calls::CallGraph;
use crate::analysis::interplay::{self, cell_of};
use crate::analysis::waits::is_poll;
use crate::derive::Unit;
use crate::form::Marker;
use crate::ir::{Builder, Type, Value};
use crate::sites::Sites;

#[derive(Default)]
pub struct Steps {
    /// The bits of [`atomscope_image::abi::Step`], by instruction.
    bits: HashMap<Value, u32>,
    timings: Vec<Timing>,
}

impl Steps {
    /// Before any pass changes the code.
    pub fn find(unit: &Unit) -> Self {
        let (graph, mut bits) = (CallGraph::new(unit.module), HashMap::new());
        let survey = |kernel: &Result<Value, String>| match kernel {
            Ok(kernel) => interplay::survey(&graph.reachable(*kernel), &unit.sites.sites, &mut bits),
            Err(_) => Timing::default(),
        };
        let timings = unit.kernels.iter().map(survey).collect();
        // A function that can pause needs a stack for each work-item, which leaves little room for recursion.
        // Volatile accesses are not worth that, since in such a function they are mostly to its callers' variables.
        let may_pause = |function: Value| {
            !graph.is_recursive(function)
                || function.instructions().into_iter().any(|each| is_poll(each) && Marker::of(each).is_some())
        };
        let mut verdicts = HashMap::new();
        bits.retain(|step, _| {
            let function = step.block().function();
            *verdicts.entry(function).or_insert_with(|| may_pause(function))
        });
        Self { bits, timings }
    }

    pub fn timing(&self, kernel: usize) -> Timing {
        self.timings.get(kernel).copied().unwrap_or_default()
    }

    /// If the instruction is a step, pauses before it whenever the group's flags ask for that.
    pub fn insert_before(&mut self, instruction: Value, sites: &mut Sites) {
        let Some(bits) = self.bits.remove(&instruction) else { return };
        let builder = Builder::before(instruction);
        let flags = builder
            .load(Type::int(32), builder.offset(context::group(&builder), offset_of!(Group, pauses_at)));
        let site = sites.add(instruction, SiteKind::Loop);
        builder.when(builder.unlikely(builder.nonzero(builder.and(flags, Value::u32(bits)))), |builder| {
            let address =
                cell_of(instruction).map_or(Value::u64(0), |cell| builder.address(builder.generic(cell)));
            context::exchange(
                builder,
                Wait::Step,
                site,
                builder.freeze(address),
                Value::u64(0),
                Value::u32(bits),
            );
        });
    }
}
