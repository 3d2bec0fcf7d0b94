//! Where each kernel's shared variables lie in a group's shared memory.

use std::collections::HashMap;

use atomscope_image::asynchronous::SHARED_ALIGNMENT;
use atomscope_image::{SharedVariable, abi};

use crate::analysis::calls::{CallGraph, variables_in, variables_used_by};
use crate::form::ASYNC_CALL;
use crate::ir::{Module, Value, address_space};
use crate::matrix::warpgroup;
use crate::names;
use crate::normalise::is_library;

#[derive(Clone)]
pub struct Layout {
    pub variables: Vec<SharedVariable>,
    offsets: HashMap<Value, u32>,
    end: u32,
    dynamic_alignment: u32,
    pub dynamic_offset: u32,
}

impl Layout {
    /// Every `extern __shared__` array starts where dynamic shared memory does.
    pub fn offset_of(&self, variable: Value) -> u32 {
        self.offsets.get(&variable).copied().unwrap_or(self.dynamic_offset)
    }

    fn place(&mut self, module: Module, functions: &[Value], gap: u32) {
        for variable in variables_used_by(functions) {
            if !is_shared(variable) || self.offsets.contains_key(&variable) {
                continue;
            } else if variable.is_declaration() {
                self.dynamic_alignment = self.dynamic_alignment.max(variable.alignment());
                continue;
            }
            let ty = variable.content_type();
            // Programs cast shared arrays to wider types and get away with it on hardware.
            let alignment = variable.alignment().max(module.alignment_of(ty)).max(16);
            let offset = self.end.saturating_add(gap).checked_next_multiple_of(alignment).unwrap_or(u32::MAX);
            let bytes = u32::try_from(module.size_of(ty)).unwrap_or(u32::MAX);
            self.offsets.insert(variable, offset);
            self.variables.push(SharedVariable { name: names::variable(&variable.name()), offset, bytes });
            self.end = offset.saturating_add(bytes);
        }
        let start = self.end.saturating_add(gap).checked_next_multiple_of(self.dynamic_alignment);
        self.dynamic_offset = start.unwrap_or(u32::MAX);
    }
}

pub fn is_shared(variable: Value) -> bool {
    variable.ty().space() == address_space::SHARED
}

/// Directly, or inside a constant.
pub fn names_shared_variable(operand: Value) -> bool {
    let mut variables = Vec::new();
    variables_in(operand, &mut variables);
    variables.into_iter().any(is_shared)
}

/// A layout for every function, with `gap` unused bytes before each variable. A function that was
/// not inlined serves many kernels, so all that call such functions agree on what those use.
pub fn plan(module: Module, gap: u32) -> HashMap<Value, Layout> {
    let graph = CallGraph::new(module);
    let (kernels, callees): (Vec<Value>, Vec<Value>) =
        module.defined_functions().into_iter().partition(|each| each.is_kernel());
    // On a chip the first variable starts where a swizzle's pattern does, and programs that swizzle rely on that.
    let may_swizzle = module.function(ASYNC_CALL).is_some() || warpgroup::is_used_in(module);
    let first = if gap > 0 && may_swizzle { SHARED_ALIGNMENT as u32 } else { gap };
    let empty = Layout {
        variables: Vec::new(),
        offsets: HashMap::new(),
        end: first - gap,
        dynamic_alignment: abi::ALIGNMENT as u32,
        dynamic_offset: 0,
    };
    let mut common = empty.clone();
    common.place(module, &callees, gap);

    let (mut layouts, mut callers) = (HashMap::new(), Vec::new());
    for kernel in kernels {
        let has_callees = graph.reachable(kernel)[1..].iter().any(|&callee| !is_library(callee));
        let mut layout = if has_callees { common.clone() } else { empty.clone() };
        layout.place(module, &[kernel], gap);
        if has_callees {
            callers.push(kernel);
        }
        layouts.insert(kernel, layout);
    }
    common.dynamic_offset =
        callers.iter().map(|kernel| layouts[kernel].dynamic_offset).fold(common.dynamic_offset, u32::max);
    for kernel in callers {
        layouts.entry(kernel).and_modify(|layout| layout.dynamic_offset = common.dynamic_offset);
    }
    layouts.extend(callees.into_iter().map(|callee| (callee, common.clone())));
    layouts
}
