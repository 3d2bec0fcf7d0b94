//! Loads, stores, atomics, fences and address conversions.
//!
//! An access with an order is an atomic. One that bypasses the nearest cache is volatile, since that
//! is how programs polled before PTX had orders. A vector is one access, as programs rely on.

use atomscope_atomics::{Flavor, Op, Operation, Order, Scope, Space, Spaces, Support, Type as Cell};
use atomscope_image::Manner;

use super::cluster::require_clusters;
use super::parse::Operand;
use super::registers::PtxType;
use super::translate::Step;
use super::{Result, Unknown};
use crate::ir::{Builder, Opcode, Type, Value, address_space};

/// A shared variable of no size, to measure other shared addresses from.
const SHARED_ANCHOR: &str = "__atomscope_shared_anchor";

/// The state space that an instruction's address is counted in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Window {
    /// A global address is its own generic one.
    Generic,
    /// `.shared` and `.shared::cta`
    Shared,
    /// `.shared::cluster`, which holds the shared memory of each block of the cluster.
    Cluster,
}

impl Window {
    /// Takes the instruction's first state space.
    pub fn take(step: &Step) -> Self {
        match step.take_any(&["global", "shared", "shared::cta", "shared::cluster"]) {
            Some("global") | None => Self::Generic,
            Some("shared::cluster") => {
                require_clusters(step);
                Self::Cluster
            }
            Some(_) => Self::Shared,
        }
    }

    fn address_space(self) -> u32 {
        match self {
            Self::Generic => address_space::GENERIC,
            Self::Shared => address_space::SHARED,
            Self::Cluster => address_space::CLUSTER_SHARED,
        }
    }
}

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    let (space, operands) = (Window::take(step), without_hints(step, operands)?);
    let cell = |address| pointer(step, address, space);
    match (step.name, operands) {
        ("ld", [to, from]) => {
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
            while step.take_any(&["L1", "L2", "tensormap", "const", "param"]).is_some() {}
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
    match step.take_any(&["v2", "v4"]) {
        Some("v2") => 2,
        Some(_) => 4,
        None => 1,
    }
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
    let cell_type = match (element.ok_or(Unknown)?, take_length(step)) {
        (element, 1) => element,
        (Cell::F32, 2) => Cell::F32x2,
        (Cell::F32, _) => Cell::F32x4,
        _ => return Err(Unknown),
    };
    step.take("noftz");
    let (op, ty) =
        (op.filter(|op| op.applies_to(cell_type)).ok_or(Unknown)?, PtxType::bits(cell_type.bits()));
    let values = match (op, values) {
        (Op::Cas, [expected, new]) => [step.read(new, ty)?, step.read(expected, ty)?],
        (_, [operand]) if op != Op::Cas => [step.read(operand, ty)?, Type::int(ty.bits).zero()],
        _ => return Err(Unknown),
    };
    let (order, scope) =
        (take_order(step).unwrap_or(Order::Relaxed), take_scope(step).unwrap_or(Scope::Device));
    Ok((ty, atomic(step, plain(op, cell_type), cell, values, order, scope)))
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

/// The generic pointer for an operand in brackets.
pub fn pointer(step: &Step, address: &Operand, space: Window) -> Result<Value> {
    let (builder, Operand::Address(base, offset)) = (step.builder, address) else { return Err(Unknown) };
    let start = match &**base {
        _ if space != Window::Generic => shared_pointer(builder, step.read(base, PtxType::U32)?, space),
        Operand::Name(name) => match step.content(name)? {
            pointer if pointer.ty().is_pointer() => builder.generic(pointer),
            _ => builder.generic(step.read(base, PtxType::bits(64))?),
        },
        _ => return Err(Unknown),
    };
    let offset = builder.cast(Opcode::LLVMSExt, step.read(offset, PtxType::U32)?, Type::int(64));
    Ok(builder.index(Type::int(8), start, &[offset]))
}

/// A shared address is the low 32 bits of a pointer into shared memory. On the GPU that is all of it;
/// on the CPU the rest comes from any other such pointer, since a cluster's blocks lie side by side.
pub fn shared_pointer(builder: &Builder, address: Value, space: Window) -> Value {
    let module = builder.module();
    let anchor = module.variable(SHARED_ANCHOR).unwrap_or_else(|| {
        module.add_variable(SHARED_ANCHOR, Type::int(8).array(0), address_space::SHARED).aligned(16)
    });
    let start = builder.reinterpret(anchor, Type::int(64));
    let distance = builder.sub(address, builder.resize(start, 32));
    let whole = builder.add(start, builder.cast(Opcode::LLVMSExt, distance, Type::int(64)));
    builder.generic(builder.reinterpret(whole, Type::pointer_in(space.address_space())))
}

/// The opposite of [`shared_pointer`].
pub fn shared_address(builder: &Builder, generic: Value, space: Window) -> Value {
    let shared = builder.reinterpret(builder.generic(generic), Type::pointer_in(space.address_space()));
    builder.resize(builder.reinterpret(shared, Type::int(64)), 32)
}

fn convert_address(step: &Step, space: Window, to: &Operand, from: &Operand) -> Result {
    let (builder, ty, from_generic) = (step.builder, step.take_type()?, step.take("to"));
    if ty.bits != 64 {
        return Err(Unknown);
    }
    let given = step.read(from, ty)?;
    let converted = match space {
        Window::Generic => given,
        _ if from_generic => shared_address(builder, given, space),
        _ => builder.address(shared_pointer(builder, builder.resize(given, 32), space)),
    };
    step.write(to, PtxType::bits(64), builder.resize(converted, 64))
}
