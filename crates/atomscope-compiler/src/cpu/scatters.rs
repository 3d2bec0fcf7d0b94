//! Finds the elements of one `tl.store` that go to the same address, where one thread has both.
//!
//! Triton gives such elements no order, and a load before the store reads for all of them first. Between threads that
//! is an ordinary race. Within one it becomes a run of stores from one place in the source, which the PTX does order.
//! So each thread lists the addresses of such a run, and the runtime compares them.

use std::collections::{HashMap, HashSet};
use std::mem::offset_of;

use atomscope_atomics::Space;
use atomscope_image::abi::CheckHooks;

use super::context::call_check_hook;
use crate::analysis::flow::is_pure;
use crate::analysis::loops::Loops;
use crate::analysis::pointers::{constant_offset, origins, space_of};
use crate::form::Marker;
use crate::ir::{Block, Builder, Opcode, Type, Value};
use crate::sites::Sites;

/// The stores that one operation has become.
pub struct Run {
    stores: Vec<Value>,
    /// That of the innermost loop around it.
    header: Option<Block>,
    /// Its values come from the tensor that it writes, so even two that are equal lose an update.
    is_update: bool,
}

/// One store of a run.
#[derive(Clone, Copy)]
pub struct Element {
    list: Value,
    capacity: u64,
    /// Stands for its value in an update.
    number: Option<u64>,
}

/// Those whose addresses depend on data. Call it before the function is instrumented.
pub fn runs_in(function: Value, sites: &Sites) -> Vec<Run> {
    let Loops { loops, order } = Loops::new(function);
    let mut runs: Vec<Run> = Vec::new();
    let mut open_at = None;
    for block in order {
        let header = loops.iter().rfind(|each| each.body.contains(&block)).map(|each| each.header);
        for instruction in block.instructions() {
            if instruction.is_op(Opcode::LLVMStore) && space_of(instruction.operand(1)) == Space::Global {
                let place = Some((header, sites.locations(instruction)));
                match runs.last_mut().filter(|_| open_at == place) {
                    Some(run) => run.stores.push(instruction),
                    None => runs.push(Run { stores: vec![instruction], header, is_update: false }),
                }
                open_at = place;
            } else if !is_pure(instruction) && !instruction.is_op(Opcode::LLVMBr) {
                open_at = None;
            }
        }
    }
    runs.retain_mut(|run| {
        let placed = |store: &Value| constant_offset(function.module(), store.operand(1));
        // Triton may hold an element twice, and store it twice.
        let mut seen = HashSet::new();
        run.stores.retain(|store| seen.insert(placed(store)));
        let first = run.stores[0];
        let is_of_same_tensor = |read: &Value| {
            read.is_op(Opcode::LLVMLoad) && origins(read.operand(0)) == origins(first.operand(1))
        };
        run.is_update = data_behind(first.operand(0)).iter().any(is_of_same_tensor);
        run.stores.iter().any(|store| placed(store).0 != placed(&first).0)
            && !data_behind(first.operand(1)).is_empty()
    });
    runs
}

/// The loads, atomics and shuffles that a value is computed from.
fn data_behind(value: Value) -> Vec<Value> {
    let (mut seen, mut pending, mut found) = (HashSet::new(), vec![value], Vec::new());
    while let Some(value) = pending.pop() {
        if !value.is_instruction() || !seen.insert(value) {
            continue;
        }
        if is_pure(value) {
            pending.extend(value.operands());
        } else if !matches!(Marker::of(value), Some(Marker::Query { .. })) {
            found.push(value);
        }
    }
    found
}

/// Gives each run its list, which is emptied whenever the run may come again. The result is by store.
pub fn add_lists(function: Value, runs: Vec<Run>) -> HashMap<Value, Element> {
    let mut elements = HashMap::new();
    for Run { stores, header, is_update } in runs {
        let capacity = stores.len() as u64;
        let list = Builder::at_entry(function).slot(Type::int(64).array(1 + 2 * capacity));
        header.map_or_else(|| Builder::after_slots(function), Builder::after_phis).store(Value::u64(0), list);
        let element = |number| Element { list, capacity, number: is_update.then_some(number) };
        elements.extend(stores.into_iter().zip((0..).map(element)));
    }
    elements
}

impl Element {
    pub fn note(self, builder: &Builder, site: u32, pointer: Value, value: Value) {
        let digest = self.number.map_or_else(|| digest_of(builder, value), Value::u64);
        let arguments = [self.list, Value::u64(self.capacity), builder.address(pointer), digest];
        call_check_hook(builder, offset_of!(CheckHooks, scatter), Type::void(), site, &arguments);
    }
}

fn digest_of(builder: &Builder, value: Value) -> Value {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    let bits = 8 * builder.module().stored_size_of(value.ty()) as u32;
    let whole = builder.reinterpret(builder.freeze(value), Type::int(bits));
    (0..bits).step_by(64).fold(Value::u64(0), |digest, shift| {
        let word = builder.resize(builder.lshr(whole, builder.resize(Value::u32(shift), bits)), 64);
        builder.add(builder.mul(digest, Value::u64(ODD)), word)
    })
}
