//! Atomics and fences as inline PTX, because LLVM drops the order and scope of `atomicrmw`.
//!
//! The mapping is that of NVIDIA's atomics ABI: sequential consistency is `fence.sc`, then an acquire
//! (or a relaxed store). A scope that PTX lacks becomes the next wider one, and an order or scope known
//! only at run time becomes the strongest.

use atomscope_atomics::{Arithmetic, Atomic, Op, Order, Scope, Space, Target, Type as Cell, Vendor};
use atomscope_image::{Manifest, SiteKind};

use crate::arithmetic::{self, dwarfs_denormals, retry_loop};
use crate::form::AtomicCall;
use crate::ir::{Builder, Type, Value, address_space};

/// On an atomic whose result is unused and which carries no signal: a reduction is enough.
pub const REDUCES: &str = "atomscope-reduces";

fn has_bfloat_add(target: Target) -> bool {
    target.vendor() == Some(Vendor::Nvidia) && target.version().0 >= 9
}

pub fn needs_hopper(manifest: &Manifest) -> bool {
    manifest.sites.iter().any(|site| match site.kind {
        SiteKind::Atomic(Atomic { operation, .. }) => {
            operation.ty.bytes() == 16 && operation.op.moves_bits()
                || operation.ty.element() == Cell::Bf16 && has_bfloat_add(manifest.target)
        }
        _ => false,
    })
}

fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Thread | Scope::Wave | Scope::Group => "cta",
        Scope::Cluster | Scope::Device => "gpu",
        Scope::System => "sys",
    }
}

pub fn fence(builder: &Builder, order: Order, scope: Scope) {
    let text = match order {
        Order::Relaxed => return,
        _ if scope == Scope::Thread => String::new(),
        Order::SeqCst => format!("fence.sc.{};", scope_name(scope)),
        _ => format!("fence.acq_rel.{};", scope_name(scope)),
    };
    builder.assembly(Type::void(), &text, &[], &[]);
}

pub fn lower(builder: &Builder, call: AtomicCall, atomic: Atomic, target: Target) -> Value {
    let arithmetic = target.arithmetic(atomic.operation, atomic.space);
    if atomic.space == Space::Private {
        return call.result(builder, arithmetic::plain_update(builder, arithmetic, call));
    }
    let (mut order, scope) = (atomic.sufficient_order(), atomic.scope.unwrap_or(Scope::System));
    if order == Order::SeqCst {
        fence(builder, order, scope.max(Scope::Wave));
        order = if arithmetic.op.reads() { Order::Acquire } else { Order::Relaxed };
    }
    let access = Access {
        cell: call.cell,
        space: atomic.space,
        order,
        scope,
        reduces: call.call.has_attribute(REDUCES),
    };
    call.result(builder, access.perform(builder, arithmetic, call.operand, call.expected, target))
}

#[derive(Clone, Copy)]
struct Access {
    cell: Value,
    space: Space,
    order: Order,
    scope: Scope,
    reduces: bool,
}

impl Access {
    /// Returns the old bits.
    fn perform(
        self,
        builder: &Builder,
        arithmetic: Arithmetic,
        operand: Value,
        expected: Value,
        target: Target,
    ) -> Value {
        let Arithmetic { op, ty, .. } = arithmetic;
        let (bits, sign) = (ty.bits(), if ty.is_signed() { "s" } else { "u" });
        let native = |operation: String, operand| self.atom(builder, &operation, &[operand]);
        let sum = |builder: &Builder, suffix: &str| {
            let lanes = Type::int(ty.element().bits()).vector(ty.elements());
            let signs = builder.reinterpret(lanes.constant(1 << (ty.element().bits() - 1)), operand.ty());
            self.atom(
                builder,
                &format!("add.{suffix}"),
                &[if op == Op::Sub { builder.xor(operand, signs) } else { operand }],
            )
        };
        let by_loop = |builder: &Builder| self.by_loop(builder, arithmetic, operand, expected);
        match (op, ty) {
            (Op::Load, _) => self.load(builder, bits),
            (Op::Store, _) => self.store(builder, operand),
            (Op::Cas | Op::WeakCas, _) if bits >= 16 => self.compare_exchange(builder, expected, operand),
            (Op::Exchange, _) if bits >= 32 => native(format!("exch.b{bits}"), operand),
            _ if arithmetic.saturates => by_loop(builder),
            (_, Cell::F32x2 | Cell::F32x4) => self.by_elements(builder, arithmetic, operand, target),
            // The instruction flushes denormals in global memory only, as NVIDIA's targets expect.
            (Op::Add | Op::Sub, Cell::F32) if arithmetic.flushes_denormals || self.space == Space::Shared => {
                sum(builder, "f32")
            }
            (Op::Add | Op::Sub, Cell::F32) => {
                builder.choose(dwarfs_denormals(builder, operand), |builder| sum(builder, "f32"), by_loop)
            }
            (Op::Add | Op::Sub, Cell::F64) => sum(builder, "f64"),
            (Op::Add | Op::Sub, Cell::F16 | Cell::F16x2) => sum(builder, &format!("noftz.{ty}")),
            (Op::Add | Op::Sub, Cell::Bf16 | Cell::Bf16x2) if has_bfloat_add(target) => {
                sum(builder, &format!("noftz.{ty}"))
            }
            _ if !ty.is_integer() || bits < 32 => by_loop(builder),
            (Op::Add, _) => native(format!("add.u{bits}"), operand),
            (Op::Sub, _) => native(format!("add.u{bits}"), builder.sub(operand.ty().zero(), operand)),
            (Op::And | Op::Or | Op::Xor, _) => native(format!("{op}.b{bits}"), operand),
            (Op::Min | Op::Max, _) => native(format!("{op}.{sign}{bits}"), operand),
            (Op::Inc | Op::Dec, _) if bits == 32 => native(format!("{op}.u32"), operand),
            _ => by_loop(builder),
        }
    }

    fn by_elements(self, builder: &Builder, arithmetic: Arithmetic, operand: Value, target: Target) -> Value {
        let (element, count) = (arithmetic.ty.element(), arithmetic.ty.elements());
        let operands = builder.reinterpret(operand, Type::int(element.bits()).vector(count));
        let old = (0..count).fold(operands, |old, index| {
            let access = Self { cell: builder.offset(self.cell, (index * element.bytes()) as usize), ..self };
            let operand = builder.extract_element(operands, index);
            let found =
                access.perform(builder, Arithmetic { ty: element, ..arithmetic }, operand, operand, target);
            builder.insert_element(old, index, found)
        });
        builder.reinterpret(old, operand.ty())
    }

    fn by_loop(self, builder: &Builder, arithmetic: Arithmetic, operand: Value, expected: Value) -> Value {
        let bits = arithmetic.ty.bits();
        let apply = |builder: &Builder, old| arithmetic::apply(builder, arithmetic, old, operand, expected);
        if bits > 8 {
            return self.retry(builder, bits, apply);
        }
        // PTX has no one-byte compare-and-swap, so update the byte inside its word.
        let position = builder.and(builder.address(self.cell), Value::u64(3));
        let word = builder.index(Type::int(8), self.cell, &[builder.sub(Value::u64(0), position)]);
        let shift = builder.mul(builder.resize(position, 32), Value::u32(8));
        let byte_of = |builder: &Builder, word| builder.resize(builder.lshr(word, shift), 8);
        let old = Self { cell: word, ..self }.retry(builder, 32, |builder, word| {
            let old = byte_of(builder, word);
            let change = builder.resize(builder.xor(old, apply(builder, old)), 32);
            builder.xor(word, builder.shl(change, shift))
        });
        byte_of(builder, old)
    }

    fn retry(self, builder: &Builder, bits: u32, update: impl FnOnce(&Builder, Value) -> Value) -> Value {
        let seed = Self { order: Order::Relaxed, ..self }.load(builder, bits);
        retry_loop(builder, seed, update, |builder, expected, new| {
            self.compare_exchange(builder, expected, new)
        })
    }

    fn compare_exchange(self, builder: &Builder, expected: Value, new: Value) -> Value {
        self.atom(builder, &format!("cas.b{}", width(new)), &[expected, new])
    }

    fn atom(self, builder: &Builder, operation: &str, operands: &[Value]) -> Value {
        if self.reduces && !operation.starts_with("cas") && !operation.starts_with("exch") {
            self.instruction(builder, ("red", operation), None, operands);
            return operands[0].ty().undefined();
        }
        self.instruction(builder, ("atom", operation), Some(width(operands[0])), operands)
    }

    fn load(self, builder: &Builder, bits: u32) -> Value {
        builder.resize(self.instruction(builder, ("ld", &format!("b{bits}")), Some(bits.max(16)), &[]), bits)
    }

    fn store(self, builder: &Builder, operand: Value) -> Value {
        let bits = width(operand);
        self.instruction(
            builder,
            ("st", &format!("b{bits}")),
            None,
            &[builder.resize(operand, bits.max(16))],
        );
        operand
    }

    /// `name.order.scope.space.suffix result, [cell], operands;`
    fn instruction(
        self,
        builder: &Builder,
        (name, suffix): (&str, &str),
        result: Option<u32>,
        operands: &[Value],
    ) -> Value {
        let (space, number) = match self.space {
            Space::Global => (".global", address_space::GLOBAL),
            Space::Shared => (".shared", address_space::SHARED),
            Space::Generic | Space::Private => ("", address_space::GENERIC),
        };
        let mut constraints: Vec<String> =
            result.map(|bits| format!("={}", register(bits))).into_iter().collect();
        let address = constraints.len();
        constraints.push("l".into());
        constraints.extend(operands.iter().map(|&operand| register(width(operand)).to_owned()));
        let place = |index| if index == address { format!("[${index}]") } else { format!("${index}") };
        let places: Vec<String> = (0..constraints.len()).map(place).collect();

        let text = format!(
            "{name}.{}.{}{space}.{suffix} {};",
            self.order,
            scope_name(self.scope),
            places.join(", ")
        );
        let arguments = [&[builder.reinterpret(self.cell, Type::pointer_in(number))], operands].concat();
        let constraints: Vec<&str> = constraints.iter().map(String::as_str).collect();
        builder.assembly(result.map_or(Type::void(), Type::int), &text, &constraints, &arguments)
    }
}

fn width(value: Value) -> u32 {
    value.ty().int_bits().unwrap_or(64)
}

/// The constraint for a register of this width. PTX takes bit registers for every type.
fn register(bits: u32) -> &'static str {
    match bits {
        16 => "h",
        32 => "r",
        64 => "l",
        _ => "q",
    }
}
