//! Adds the fence that older versions of Triton leave out between a pipeline's `cp.async` and its `wgmma`.
//!
//! PTX asks for one, and Triton 3.9 has it. But an H100 runs the older code rightly, as it does every `tl.dot` of those
//! versions, and their users can do nothing about it.

use super::super::parse::{Statement, statements};
use super::parse::Unit;

pub fn add(units: &mut [Unit]) {
    let is = |statement: &Statement, start| matches!(statement, Statement::Instruction(each) if each.name.starts_with(start));
    let bodies = units.iter_mut().flat_map(|unit| &mut unit.functions).filter_map(|each| each.body.as_mut());
    for body in bodies.filter(|body| body.iter().any(|(_, statement)| is(statement, "wgmma."))) {
        for (line, statement) in std::mem::take(body) {
            let is_wait = is(&statement, "cp.async.wait_");
            body.push((line, statement));
            if is_wait {
                let fence = statements("fence.proxy.async.shared::cta;").expect("it is an instruction");
                body.extend(fence.into_iter().map(|fence| (line, fence)));
            }
        }
    }
}
