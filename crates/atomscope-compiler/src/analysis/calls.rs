//! Which functions a function can reach.

use std::collections::{HashMap, HashSet};

use crate::ir::{Module, Value};
use crate::normalise::is_library;

pub struct CallGraph {
    callees: HashMap<Value, Vec<Value>>,
}

/// Marks a call through a pointer that leads out of the module.
pub const CALLS_RUNTIME: &str = "atomscope-hook";

pub fn is_indirect_call(instruction: Value) -> bool {
    instruction.callee().is_some_and(|callee| !callee.is_function() && !callee.is_inline_assembly())
        && !instruction.has_attribute(CALLS_RUNTIME)
}

/// Whether the instruction calls a function of the program's that was not inlined.
pub fn calls_program_code(instruction: Value) -> bool {
    is_indirect_call(instruction)
        || instruction
            .callee()
            .is_some_and(|callee| callee.is_function() && !callee.is_declaration() && !is_library(callee))
}

impl CallGraph {
    /// An indirect call counts as reaching every function whose address is taken.
    pub fn new(module: Module) -> Self {
        let functions = module.defined_functions();
        let is_address_taken = |function: &Value| function.users().len() > function.call_sites().len();
        let address_taken: Vec<Value> = functions
            .iter()
            .copied()
            .filter(|function| !function.is_kernel())
            .filter(is_address_taken)
            .collect();
        Self::with_indirect_callees(module, &address_taken)
    }

    /// An indirect call reaches nothing.
    pub fn direct(module: Module) -> Self {
        Self::with_indirect_callees(module, &[])
    }

    fn with_indirect_callees(module: Module, address_taken: &[Value]) -> Self {
        let callees_of = |function: Value| {
            let instructions = function.instructions();
            let direct = instructions.iter().filter_map(|instruction| instruction.callee());
            let mut callees: Vec<Value> =
                direct.filter(|callee| callee.is_function() && !callee.is_declaration()).collect();
            if instructions.into_iter().any(is_indirect_call) {
                callees.extend(address_taken);
            }
            (function, callees)
        };
        Self { callees: module.defined_functions().into_iter().map(callees_of).collect() }
    }

    pub fn is_recursive(&self, function: Value) -> bool {
        self.reachable(function).iter().any(|caller| self.callees[caller].contains(&function))
    }

    /// The function itself first, then every definition that it can call.
    pub fn reachable(&self, function: Value) -> Vec<Value> {
        let (mut found, mut seen) = (vec![function], HashSet::from([function]));
        let mut next = 0;
        while let Some(caller) = found.get(next) {
            let callees = self.callees.get(caller).into_iter().flatten();
            found.extend(callees.filter(|&&callee| seen.insert(callee)));
            next += 1;
        }
        found
    }
}

/// The global variables that an operand names, directly or inside constant expressions.
pub fn variables_in(operand: Value, found: &mut Vec<Value>) {
    if operand.is_variable() {
        if !found.contains(&operand) {
            found.push(operand);
        }
    } else if operand.is_constant() {
        operand.operands().into_iter().for_each(|inner| variables_in(inner, found));
    }
}

pub fn variables_used_by(functions: &[Value]) -> Vec<Value> {
    let mut found = Vec::new();
    for instruction in functions.iter().flat_map(|function| function.instructions()) {
        instruction.operands().into_iter().for_each(|operand| variables_in(operand, &mut found));
    }
    found
}
