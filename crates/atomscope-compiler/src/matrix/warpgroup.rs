//! `wgmma`, which only the CPU runs. It is a call at which a warpgroup meets, and the runtime reads shared memory and
//! works on all the threads' registers.
//!
//! In the normal form it takes the registers of D, and then the rest of an [`Exchange`]'s.

use std::collections::HashMap;
use std::mem::offset_of;

use atomscope_image::warpgroup::{Exchange, FIRST_OF_A, Form};
use atomscope_image::{Access, Manner, SiteKind, WaveOp};

use super::exchange::{self, Exchanges, get, put};
use super::{PREFIX, result_type};
use crate::analysis::flow::predecessors;
use crate::form::{Marker, WaveCall};
use crate::ir::{Block, Builder, Module, Opcode, Value};
use crate::sites::Sites;

const START: usize = offset_of!(Exchanges, warpgroup);
const REGISTERS: usize = START + offset_of!(Exchange, registers);

/// Returns the registers of D.
pub fn emit(builder: &Builder, form: Form, arguments: &[Value]) -> Vec<Value> {
    let call =
        builder.call_named(result_type(form.sum_registers()), &format!("{PREFIX}{}", form.name()), arguments);
    (0..form.sum_registers() as u32).map(|index| builder.extract(call, index)).collect()
}

fn form_of(function: Value) -> Option<Form> {
    Form::named(function.name().strip_prefix(PREFIX).filter(|name| name.starts_with("wgmma"))?)
}

/// Whether this is the function of such calls.
pub fn is_product(function: Value) -> bool {
    form_of(function).is_some()
}

pub fn is_used_in(module: Module) -> bool {
    module.functions().into_iter().any(is_product)
}

pub fn expand(module: Module, checked: bool, sites: &mut Sites) {
    let mut calls = Vec::new();
    for (function, form) in module.functions().into_iter().filter_map(|each| Some((each, form_of(each)?))) {
        calls.extend(function.call_sites().into_iter().rev().map(|call| (call, form)));
    }
    let mut graphs = HashMap::new();
    for &(call, form) in &calls {
        let function = call.block().function();
        let graph = graphs.entry(function).or_insert_with(|| predecessors(&function.blocks()));
        give(call, form, previous_product(call, graph), checked);

        // The site of the reads follows the meeting's.
        let (builder, site) =
            (&Builder::before(call), sites.add(call, SiteKind::Wave { op: WaveOp::Warpgroup, masked: true }));
        let reads = sites.add(call, SiteKind::Load(Access { bytes: 0, align: 1, volatile: false }));
        sites.sites[reads as usize].manner = Manner::MatrixRead;
        let value = builder.add(exchange::address(builder), Value::u64(START as u64));
        Marker::Wave(WaveCall { site, mask: Value::u64(u32::MAX.into()), value, lane: Value::u32(0) })
            .emit(builder);
    }
    for (call, _) in calls {
        let builder = &Builder::before(call);
        for result in call.users().into_iter().rev() {
            match result.is_used() {
                true => result.replace_with(get(builder, REGISTERS + 4 * result.field_indices()[0] as usize)),
                false => result.erase(),
            }
        }
        call.erase();
    }
}

/// Fills in the exchange. Products mostly come in chains, and what one has left there for the next need not be moved.
fn give(call: Value, form: Form, previous: Option<Value>, checked: bool) {
    let builder = &Builder::before(call);
    let number = Form::all().iter().position(|&each| each == form).unwrap_or_default();
    put(builder, START + offset_of!(Exchange, instruction), Value::u32(number as u32));
    put(builder, START + offset_of!(Exchange, is_checked), Value::u32(checked.into()));
    let places = (0..form.sum_registers()).chain(FIRST_OF_A..);
    for ((index, argument), place) in (0..).zip(call.arguments()).zip(places) {
        let is_there = argument.is_op(Opcode::LLVMExtractValue)
            && Some(argument.operand(0)) == previous
            && argument.field_indices() == [place as u32];
        if !is_there {
            put(builder, REGISTERS + 4 * place, argument);
        }
        call.set_operand(index, Value::u32(0));
    }
}

/// The product that is always the last before this one, if the way from there has no joins.
fn previous_product(call: Value, predecessors: &HashMap<Block, Vec<Block>>) -> Option<Value> {
    let before = |instruction: &Value| {
        instruction.previous_instruction().or_else(|| match predecessors.get(&instruction.block())?[..] {
            [only] => Some(only.terminator()),
            _ => None,
        })
    };
    std::iter::successors(before(&call), before).find(|each| each.callee().is_some_and(is_product))
}
