//! Addresses, which PTX keeps in integer registers, and the pointers that they stand for.

use super::cluster::require_clusters;
use super::parse::Operand;
use super::registers::{PtxType, Symbol};
use super::translate::Step;
use super::{Result, Unknown};
use crate::ir::{Builder, Opcode, Type, Value, address_space};

/// A shared variable of no size, to measure other shared addresses from.
const SHARED_ANCHOR: &str = "__atomscope_shared_anchor";

/// In a whole module, a call of this stands for a pointer until its base has been found. It takes the address as 64
/// bits, and a [`Region`].
pub const PENDING_POINTER: &str = "atomscope.pending_pointer";

/// What an instruction says of the memory that it accesses.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Region {
    Any,
    Global,
    /// Only 32 bits of the address count, here and in the next.
    Shared,
    Narrow,
}

impl Region {
    pub const ALL: [Self; 4] = [Self::Any, Self::Global, Self::Shared, Self::Narrow];
}

/// The state space that an instruction's address is counted in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Window {
    /// A global address is its own generic one. So is a local or constant one, or a parameter's, if it has 64 bits.
    Generic,
    /// `.shared` and `.shared::cta`
    Shared,
    /// `.shared::cluster`, which holds the shared memory of each block of the cluster.
    Cluster,
}

impl Window {
    /// Takes the instruction's first state space.
    pub fn take(step: &Step) -> Self {
        // Only a module has the variables whose addresses these take. An `asm` statement would get the chip's own.
        let is_own = |name: &str| {
            matches!(name, "local" | "const" | "param" | "param::entry" | "param::func")
                && (step.is_in_module || step.name == "prefetch")
        };
        let window = step.take_with(|name| match name {
            "global" => Some(Self::Generic),
            "shared" | "shared::cta" => Some(Self::Shared),
            "shared::cluster" => Some(Self::Cluster),
            _ => is_own(name).then_some(Self::Generic),
        });
        if window == Some(Self::Cluster) {
            require_clusters(step);
        }
        window.unwrap_or(Self::Generic)
    }

    fn address_space(self) -> u32 {
        match self {
            Self::Generic => address_space::GENERIC,
            Self::Shared => address_space::SHARED,
            Self::Cluster => address_space::CLUSTER_SHARED,
        }
    }
}

pub fn pending_pointer(builder: &Builder, address: Value, region: Region) -> Value {
    builder.call_named(
        Type::pointer(),
        PENDING_POINTER,
        &[builder.resize(address, 64), Value::u32(region as u32)],
    )
}

/// The generic pointer for an operand in brackets.
pub fn pointer(step: &Step, address: &Operand, space: Window) -> Result<Value> {
    let (builder, Operand::Address(base, offset)) = (step.builder, address) else { return Err(Unknown) };
    let start = match &**base {
        Operand::Name(name) if step.registers.symbol(name).is_some() => {
            builder.generic(symbol_pointer(step, name)?)
        }
        _ if space != Window::Generic => shared_pointer(step, step.read(base, PtxType::U32)?, space),
        _ => generic_pointer(step, base)?,
    };
    let offset = builder.cast(Opcode::LLVMSExt, step.read(offset, PtxType::U32)?, Type::int(64));
    Ok(builder.index(Type::int(8), start, &[offset]))
}

fn generic_pointer(step: &Step, address: &Operand) -> Result<Value> {
    let builder = step.builder;
    let content = if let Operand::Name(name) = address { Some(step.content(name)?) } else { None };
    if let Some(pointer) = content.filter(|content| content.ty().is_pointer()) {
        return Ok(builder.generic(pointer));
    }
    let whole = step.read(address, PtxType::bits(64))?;
    Ok(match () {
        _ if !step.is_in_module => builder.generic(whole),
        _ if step.names_global => pending_pointer(builder, whole, Region::Global),
        _ if content.is_some_and(|it| it.ty() == Type::int(32)) => {
            pending_pointer(builder, whole, Region::Narrow)
        }
        _ => pending_pointer(builder, whole, Region::Any),
    })
}

fn symbol_pointer(step: &Step, name: &str) -> Result<Value> {
    Ok(match step.registers.symbol(name).ok_or(Unknown)? {
        Symbol::Memory(pointer) | Symbol::Function(pointer) => pointer,
        Symbol::Managed(holder) => step.builder.load(Type::pointer_in(address_space::GLOBAL), holder),
    })
}

/// What `mov` gives for a variable or a function: its address in its own state space.
pub fn of_symbol(step: &Step, name: &str) -> Result<Value> {
    let (builder, pointer) = (step.builder, symbol_pointer(step, name)?);
    Ok(match pointer.ty().space() {
        address_space::SHARED => builder.resize(shared_address(builder, pointer, Window::Shared), 64),
        _ => builder.address(pointer),
    })
}

pub fn shared_pointer(step: &Step, address: Value, space: Window) -> Value {
    match space == Window::Shared && step.is_in_module {
        true => pending_pointer(step.builder, address, Region::Shared),
        false => anchored_pointer(step.builder, address, space),
    }
}

/// A shared address is the low 32 bits of a pointer into shared memory. On the GPU that is all of it;
/// on the CPU the rest comes from any other such pointer, since a cluster's blocks lie side by side.
pub fn anchored_pointer(builder: &Builder, address: Value, space: Window) -> Value {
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

/// `cvta`
pub fn convert_address(step: &Step, space: Window, to: &Operand, from: &Operand) -> Result {
    let (builder, ty, from_generic) = (step.builder, step.take_type()?, step.take("to"));
    if ty.bits != 64 {
        return Err(Unknown);
    }
    let given = step.read(from, ty)?;
    // In a module, the conversion is what shows a parameter or a loaded value to be a pointer.
    let as_pointer = || if step.is_in_module { generic_pointer(step, from) } else { Ok(given) };
    let converted = match space {
        Window::Generic if step.is_in_module => builder.address(as_pointer()?),
        Window::Generic => given,
        _ if from_generic => shared_address(builder, as_pointer()?, space),
        _ => builder.address(shared_pointer(step, builder.resize(given, 32), space)),
    };
    step.write(to, PtxType::bits(64), builder.resize(converted, 64))
}
