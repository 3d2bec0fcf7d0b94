//! Loads, stores, atomics and fences.
//!
//! An access with an order is an atomic. One that bypasses the nearest cache is volatile, since that
//! is how programs polled before PTX had orders. A vector is one access, as programs rely on.

use atomscope_atomics::{Flavor, Op, Operation, Order, Scope, Space, Spaces, Support, Type as Cell};
use atomscope_image::Manner;

use super::addresses::{Window, convert_address, pointer};
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown};
use crate::ir::{Type, Value};

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    let (space, operands) = (Window::take(step), without_hints(step, operands)?);
    let cell = |address| pointer(step, address, space);
    match (step.name, operands) {
        ("ld" | "ldu", [to, from]) => {
            let ty = accessed_type(step)?;
            step.write(to, ty, access(step, cell(from)?, ty, None)?)
        }
        ("st", [to, from]) => {
            let ty = accessed_type(step)?;
            access(step, cell(to)?, ty, Some(step.read(from, ty)?)).map(drop)
        }
        ("atom", [to, address, values @ ..]) => {
            let (ty, old) = update(step, cell(address)?, values)?;
            step.write(to, ty, old)
        }
        ("red", [address, values @ ..]) => update(step, cell(address)?, values).map(drop),
        // It orders only the initialisation of mbarriers, which is less than a plain release.
        ("fence", []) if step.take("mbarrier_init") => {
            step.native_since((9, 0))?;
            fence(step, take_order(step).ok_or(Unknown)?)
        }
        ("fence", []) => fence(step, take_order(step).unwrap_or(Order::AcqRel)),
        ("membar", []) => fence(step, Order::SeqCst),
        ("cvta", [to, from]) => convert_address(step, space, to, from),
        ("prefetch", [_]) => {
            while step.take_any(&["L1", "L2", "tensormap"]).is_some() {}
            Ok(())
        }
        _ => Err(Unknown),
    }
}

/// Takes the hints about caches, and leaves out the last operand if it is a policy.
pub fn without_hints<'a>(step: &Step, operands: &'a [Operand]) -> Result<&'a [Operand]> {
    let has_policy = step.take("L2::cache_hint");
    let is_hint = |modifier: &str| modifier.starts_with("L1::") || modifier.starts_with("L2::");
    while step.take_with(|modifier| is_hint(modifier).then_some(())).is_some() {}
    operands.get(..operands.len().wrapping_sub(has_policy.into())).ok_or(Unknown)
}

pub fn take_order(step: &Step) -> Option<Order> {
    step.take_with(|name| if name == "sc" { Some(Order::SeqCst) } else { Order::from_name(name) })
}

pub fn take_scope(step: &Step) -> Option<Scope> {
    step.take_with(|name| match name {
        "cta" => Some(Scope::Group),
        "cluster" => Some(Scope::Cluster),
        "gpu" | "gl" => Some(Scope::Device),
        "sys" => Some(Scope::System),
        _ => None,
    })
}

pub fn take_length(step: &Step) -> u32 {
    step.take_any(&["v2", "v4", "v8"]).and_then(|vector| vector[1..].parse().ok()).unwrap_or(1)
}

/// The element's kind, and the whole vector's width.
fn accessed_type(step: &Step) -> Result<PtxType> {
    let element = step.take_type()?;
    let bits = element.bits * take_length(step);
    (8..=128).contains(&bits).then_some(PtxType { bits, ..element }).ok_or(Unknown)
}

/// A load, or with a value a store. Returns what was loaded.
fn access(step: &Step, cell: Value, ty: PtxType, stored: Option<Value>) -> Result<Value> {
    let builder = step.builder;
    if let Some(order) = take_order(step) {
        // Only a device's registers could tell such an access from a relaxed one.
        step.take("mmio");
        let op = if stored.is_some() { Op::Store } else { Op::Load };
        let mut operation = plain(op, Cell::integer(ty.bits, false).ok_or(Unknown)?);
        // Chips that have no 16-byte atomic still move such a vector at once.
        if step.target.support(operation, Space::Generic) == Support::Unsupported {
            operation.ty = Cell::F32x4;
        }
        let (zero, scope) = (Type::int(ty.bits).zero(), take_scope(step).ok_or(Unknown)?);
        return Ok(atomic(step, operation, cell, [stored.unwrap_or(zero), zero], order, scope));
    }
    let is_read_only = stored.is_none() && step.take("nc");
    let bracket = |manner: Manner| is_read_only.then(|| step.bracket(manner));
    while step.take_any(&["weak", "ca", "cs", "lu", "wb"]).is_some() {}
    let is_volatile = step.take("volatile") | step.take_any(&["cg", "cv", "wt"]).is_some();
    // Both back ends would move a 128-bit integer in halves.
    let moved = if ty.bits == 128 { Type::int(64).vector(2) } else { Type::int(ty.bits) };
    bracket(Manner::ReadOnly);
    let instruction = match stored {
        Some(value) => builder.store(builder.reinterpret(value, moved), cell),
        None => builder.load(moved, cell),
    };
    bracket(Manner::Ordinary);
    instruction.aligned(ty.bits / 8).set_volatile(is_volatile);
    Ok(stored.unwrap_or_else(|| builder.reinterpret(instruction, Type::int(ty.bits))))
}

pub fn take_op(step: &Step) -> Option<Op> {
    step.take_with(|name| match name {
        "exch" => Some(Op::Exchange),
        "cas" => Some(Op::Cas),
        "add" | "and" | "or" | "xor" | "min" | "max" | "inc" | "dec" => Op::from_name(name),
        _ => None,
    })
}

pub fn take_cell_type(step: &Step) -> Option<Cell> {
    step.take_with(|name| match PtxType::from_name(name) {
        Some(ty) if !ty.is_float() => Cell::integer(ty.bits, ty.is_signed()),
        _ => Cell::from_name(name),
    })
}

/// `atom` or `red`. Returns the old value, with its type.
fn update(step: &Step, cell: Value, values: &[Operand]) -> Result<(PtxType, Value)> {
    let (op, element) = (take_op(step), take_cell_type(step));
    let (element, length) = (element.ok_or(Unknown)?, take_length(step));
    // A vector of 16-bit floats is atomic only for each of its elements, and no cell of ours is as wide.
    let (cell_type, count) = match (element, length) {
        (_, 1) => (element, 1),
        (Cell::F32, 2) => (Cell::F32x2, 1),
        (Cell::F32, 4) => (Cell::F32x4, 1),
        (Cell::F16, _) => (Cell::F16x2, length / 2),
        (Cell::Bf16, _) => (Cell::Bf16x2, length / 2),
        (Cell::F16x2 | Cell::Bf16x2, 2 | 4) => (element, length),
        _ => return Err(Unknown),
    };
    step.take("noftz");
    let (builder, bits) = (step.builder, cell_type.bits());
    let (op, ty) = (op.filter(|op| op.applies_to(cell_type)).ok_or(Unknown)?, PtxType::bits(bits * count));
    let read = |operand| step.read(operand, ty);
    let values = match (op, values) {
        (Op::Cas, [expected, new]) => [read(new)?, read(expected)?],
        (_, [Operand::Real(real)]) if cell_type == Cell::F32 => {
            [Value::u32((*real as f32).to_bits()), Value::u32(0)]
        }
        (_, [operand]) if op != Op::Cas => [read(operand)?, Type::int(ty.bits).zero()],
        _ => return Err(Unknown),
    };
    let (order, scope) =
        (take_order(step).unwrap_or(Order::Relaxed), take_scope(step).unwrap_or(Scope::Device));
    let update = |cell, values| atomic(step, plain(op, cell_type), cell, values, order, scope);
    if count == 1 {
        return Ok((ty, update(cell, values)));
    }
    step.native_since((9, 0))?;
    let vector = Type::int(bits).vector(count);
    let old = (0..count).fold(vector.zero(), |old, index| {
        let part = |whole| builder.extract_element(builder.reinterpret(whole, vector), index);
        let cell = builder.offset(cell, (index * bits / 8) as usize);
        builder.insert_element(old, index, update(cell, values.map(part)))
    });
    Ok((ty, builder.reinterpret(old, Type::int(ty.bits))))
}

fn plain(op: Op, ty: Cell) -> Operation {
    Operation { op, ty, flavor: Flavor::Plain }
}

/// `values` are the operand, and what a compare-exchange expects.
fn atomic(
    step: &Step,
    what: Operation,
    cell: Value,
    values: [Value; 2],
    order: Order,
    scope: Scope,
) -> Value {
    let (builder, bits) = (step.builder, what.ty.bits());
    let (name, word) = if bits > 64 { ("atomic_wide", 128) } else { ("atomic", 64) };
    let arguments = [
        &[what.op as u32, what.ty as u32, what.flavor as u32].map(Value::u32)[..],
        &[builder.address(cell)],
        &values.map(|value| builder.resize(value, word)),
        &[order as u32, order.for_read() as u32, scope as u32].map(Value::u32),
        &[Value::u64(0)],
    ];
    builder.resize(step.marker(Type::int(word), name, &arguments.concat()), bits)
}

fn fence(step: &Step, order: Order) -> Result {
    let scope = take_scope(step).ok_or(Unknown)?;
    step.marker(Type::void(), "fence", &[order as u32, scope as u32, Spaces::ALL.flags()].map(Value::u32));
    Ok(())
}
