//! An atomic or fence as a function in textual LLVM IR, for whoever has LLVM to compile it.
//!
//! For AMD it is what clang emits. For NVIDIA it is inline PTX wherever PTX has the instruction,
//! because LLVM 22 drops the order and scope of `atomicrmw` there.

use super::{Fence, Flags, Occurrence, Primitive, amd, nvidia, ptx};
use crate::{Atomic, Flavor, Op, Operation, Order, Scope, Space, Spaces, Target, Type, Vendor};

/// A function of `%cell`, `%operand` and, for a compare-exchange, `%expected`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    result: String,
    parameters: String,
    attributes: String,
    /// The instructions and labels, without the return. The result is `%old`.
    pub body: Vec<String>,
}

impl Function {
    /// `None` unless the target is a GPU. Ask [`Target::lower`] first whether it has the operation.
    pub fn new(target: Target, occurrence: &Occurrence, flags: Flags) -> Option<Self> {
        let vendor = target.vendor().filter(|&vendor| vendor != Vendor::Huawei)?;
        let (mut result, mut parameters, mut attributes) =
            (String::from("void"), String::new(), String::new());
        let body = match occurrence.primitive {
            Primitive::Fence(fence) if vendor == Vendor::Amd => amd_fence(fence).into_iter().collect(),
            fence @ Primitive::Fence(_) => {
                ptx::fence(fence.sufficient_order(), fence.sufficient_scope()).iter().map(ptx_fence).collect()
            }
            Primitive::Atomic(atomic) => {
                let access = Access::new(vendor, atomic, occurrence.orders_one_space);
                let (op, value) = (atomic.operation.op, &access.value);
                parameters = format!("{}, {value} %operand", access.cell);
                if op.is_cas() {
                    parameters += &format!(", {value} %expected");
                }
                if occurrence.result_used && op.reads() {
                    result.clone_from(value);
                }
                if vendor == Vendor::Amd { access.for_amd(target, flags) } else { access.for_nvidia(target) }
            }
        };
        if vendor == Vendor::Amd && flags.flush_denormals {
            attributes += r#" "denormal-fp-math-f32"="preserve-sign,preserve-sign""#;
        }
        if vendor == Vendor::Amd && flags.wave64 {
            attributes += r#" "target-features"="+wavefrontsize64""#;
        }
        Some(Self { result, parameters, attributes, body })
    }

    /// Any number of definitions, end to end, make a module.
    pub fn definition(&self, name: &str) -> String {
        let Self { result, parameters, attributes, body } = self;
        let value = if result == "void" { "" } else { " %old" };
        let body = body.join("\n");
        format!(
            "define {result} @{name}({parameters}){attributes} {{\nentry:\n{body}\nret {result}{value}\n}}\n"
        )
    }
}

fn ordering(order: Order) -> &'static str {
    if order == Order::Relaxed { "monotonic" } else { order.name() }
}

/// With a space before it, unless it is empty.
fn syncscope(vendor: Vendor, scope: Scope, one_space: bool) -> String {
    let name = match (vendor, scope) {
        (Vendor::Amd, _) => scope.amdgcn_name(),
        (_, Scope::System) => "",
        (_, Scope::Cluster) => "cluster",
        (_, Scope::Device) => "device",
        _ => "block",
    };
    match (name, one_space && vendor == Vendor::Amd) {
        ("", false) => String::new(),
        ("", true) => r#" syncscope("one-as")"#.into(),
        (_, false) => format!(r#" syncscope("{name}")"#),
        (_, true) => format!(r#" syncscope("{name}-one-as")"#),
    }
}

fn amd_fence(fence: Fence) -> Option<String> {
    let primitive = Primitive::Fence(fence);
    let order = Some(primitive.sufficient_order()).filter(|&order| order != Order::Relaxed)?;
    let spaces = match fence.spaces {
        Spaces::NONE => return None,
        Spaces::SHARED => r#", !mmra !{!"amdgpu-synchronize-as", !"local"}"#,
        Spaces::GLOBAL => r#", !mmra !{!"amdgpu-synchronize-as", !"global"}"#,
        _ => "",
    };
    Some(format!("fence{} {order}{spaces}", syncscope(Vendor::Amd, primitive.sufficient_scope(), false)))
}

fn ptx_fence(instruction: impl AsRef<str>) -> String {
    format!(r#"call void asm sideeffect "{};", "~{{memory}}"()"#, instruction.as_ref())
}

fn value_type(ty: Type) -> String {
    match ty {
        _ if ty.elements() > 1 => format!("<{} x {}>", ty.elements(), value_type(ty.element())),
        Type::F16 => "half".into(),
        Type::Bf16 => "bfloat".into(),
        Type::F32 => "float".into(),
        Type::F64 => "double".into(),
        _ => format!("i{}", ty.bits()),
    }
}

/// An atomic, and the pieces of text that its forms share.
struct Access {
    atomic: Atomic,
    cell: &'static str,
    value: String,
    scope: String,
    /// The alignment, and that a generic pointer is not to private memory.
    tail: String,
}

impl Access {
    fn new(vendor: Vendor, atomic: Atomic, orders_one_space: bool) -> Self {
        let Operation { op, ty, .. } = atomic.operation;
        let cell = match atomic.space {
            Space::Global => "ptr addrspace(1) %cell",
            Space::Shared => "ptr addrspace(3) %cell",
            Space::Generic | Space::Private => "ptr %cell",
        };
        let one_space = orders_one_space && atomic.sufficient_order() != Order::SeqCst;
        let mut tail = format!(", align {}", ty.bytes());
        let is_flat = matches!(atomic.space, Space::Generic | Space::Private);
        // Clang makes this promise for all but its builtins for inc and dec.
        if vendor == Vendor::Amd && is_flat && !matches!(op, Op::Load | Op::Store | Op::Inc | Op::Dec) {
            tail += ", !noalias.addrspace !{i32 5, i32 6}";
        }
        Self {
            atomic,
            cell,
            value: if op.moves_bits() { format!("i{}", ty.bits()) } else { value_type(ty) },
            scope: syncscope(vendor, atomic.scope.unwrap_or(Scope::System), one_space),
            tail,
        }
    }

    fn for_amd(&self, target: Target, flags: Flags) -> Vec<String> {
        let Self { atomic, cell, value, scope, tail } = self;
        let operation @ Operation { op, ty, .. } = atomic.operation;
        let order = ordering(atomic.sufficient_order());
        let name = match op {
            Op::Load => return vec![format!("%old = load atomic {value}, {cell}{scope} {order}{tail}")],
            Op::Store => return vec![format!("store atomic {value} %operand, {cell}{scope} {order}{tail}")],
            Op::Cas | Op::WeakCas => return self.compare_exchange(op == Op::WeakCas),
            _ if amd::is_written_as_loop(target, operation) => return self.retry_loop(),
            Op::Exchange => "xchg".into(),
            Op::Inc | Op::Dec => format!("u{op}_wrap"),
            _ if ty.is_float() => format!("f{op}"),
            Op::Min | Op::Max if !ty.is_signed() => format!("u{op}"),
            _ => op.to_string(),
        };
        let flags = amd::effective_flags(operation, flags);
        let promises = [
            (!flags.fine_grained_memory, "no.fine.grained.memory"),
            (!flags.remote_memory, "no.remote.memory"),
            (flags.ignore_denormals && (op, ty) == (Op::Add, Type::F32), "ignore.denormal.mode"),
        ];
        let made = promises.iter().filter(|promise| promise.0);
        let promises: String = made.map(|promise| format!(", !amdgpu.{} !{{}}", promise.1)).collect();
        vec![format!("%old = atomicrmw {name} {cell}, {value} %operand{scope} {order}{tail}{promises}")]
    }

    fn for_nvidia(&self, target: Target) -> Vec<String> {
        match nvidia::direct_suffix(target, &self.atomic) {
            Some(suffix) => {
                let fence = ptx::leading_fence(&self.atomic).map(ptx_fence);
                fence.into_iter().chain(self.inline_ptx(&suffix)).collect()
            }
            None if self.atomic.operation.op.is_cas() => self.compare_exchange(false),
            None => self.retry_loop(),
        }
    }

    fn compare_exchange(&self, is_weak: bool) -> Vec<String> {
        let Self { atomic, cell, value, scope, tail } = self;
        let weak = if is_weak { " weak" } else { "" };
        let [order, failure] =
            [atomic.order, atomic.failure_order].map(|order| order.unwrap_or(Order::SeqCst));
        let orders = format!("{} {}", ordering(order), ordering(failure.for_read()));
        vec![
            format!(
                "%pair = cmpxchg{weak} {cell}, {value} %expected, {value} %operand{scope} {orders}{tail}"
            ),
            format!("%old = extractvalue {{ {value}, i1 }} %pair, 0"),
        ]
    }

    fn retry_loop(&self) -> Vec<String> {
        let Self { atomic, cell, value, scope, tail } = self;
        let (ty, order) = (atomic.operation.ty, ordering(atomic.sufficient_order()));
        let word = format!("i{}", ty.bits());
        let head = [
            format!("%seed = load atomic {word}, {cell}{scope} monotonic, align {}", ty.bytes()),
            "br label %retry".into(),
            "retry:".into(),
            format!("%guess = phi {word} [ %seed, %entry ], [ %found, %retry ]"),
            format!("%old = bitcast {word} %guess to {value}"),
        ];
        let foot = [
            format!("%bits = bitcast {value} %new to {word}"),
            format!("%pair = cmpxchg {cell}, {word} %guess, {word} %bits{scope} {order} monotonic{tail}"),
            format!("%found = extractvalue {{ {word}, i1 }} %pair, 0"),
            format!("%stored = extractvalue {{ {word}, i1 }} %pair, 1"),
            "br i1 %stored, label %done, label %retry".into(),
            "done:".into(),
        ];
        head.into_iter().chain(self.arithmetic()).chain(foot).collect()
    }

    /// Computes `%new` from `%old` and `%operand`.
    fn arithmetic(&self) -> Vec<String> {
        let (value, Operation { op, ty, flavor }) = (&self.value, self.atomic.operation);
        let truth = if ty.elements() > 1 { format!("<{} x i1>", ty.elements()) } else { "i1".into() };
        let choose = |then: &str, otherwise: &str| {
            format!("%new = select {truth} %test, {value} {then}, {value} {otherwise}")
        };
        let beyond = if op == Op::Min { "lt" } else { "gt" };
        match op {
            Op::Add | Op::Sub if ty.is_float() => vec![format!("%new = f{op} {value} %old, %operand")],
            Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor => {
                vec![format!("%new = {op} {value} %old, %operand")]
            }
            Op::Nand => {
                vec![format!("%both = and {value} %old, %operand"), format!("%new = xor {value} %both, -1")]
            }
            Op::Min | Op::Max if ty.is_float() && !matches!(flavor, Flavor::Compared | Flavor::Safe) => {
                vec![format!("%new = call {value} @llvm.{op}num({value} %old, {value} %operand)")]
            }
            Op::Min | Op::Max => {
                let test = match ty {
                    _ if ty.is_float() => "fcmp o",
                    _ if ty.is_signed() => "icmp s",
                    _ => "icmp u",
                };
                vec![format!("%test = {test}{beyond} {value} %operand, %old"), choose("%operand", "%old")]
            }
            Op::Inc => vec![
                format!("%next = add {value} %old, 1"),
                format!("%test = icmp uge {value} %old, %operand"),
                choose("0", "%next"),
            ],
            // Zero wraps to the largest number, so one comparison covers both cases.
            Op::Dec => vec![
                format!("%next = sub {value} %old, 1"),
                format!("%test = icmp uge {value} %next, %operand"),
                choose("%operand", "%next"),
            ],
            Op::Load | Op::Store | Op::Exchange | Op::Cas | Op::WeakCas => {
                vec![format!("%new = bitcast {value} %operand to {value}")]
            }
        }
    }

    fn inline_ptx(&self, suffix: &str) -> Vec<String> {
        let (value, Operation { op, ty, .. }) = (&self.value, self.atomic.operation);
        // PTX has no 8-bit registers.
        let bits = ty.bits().max(16);
        let word = format!("i{bits}");
        let (widen, narrow) = if bits == ty.bits() { ("bitcast", "bitcast") } else { ("zext", "trunc") };
        let mut body = Vec::new();
        let operand = if op == Op::Sub { "%negated" } else { "%operand" };
        if op == Op::Sub {
            let negate = if ty.is_float() { format!("fneg {value}") } else { format!("sub {value} 0,") };
            body.push(format!("%negated = {negate} %operand"));
        }
        let mut arguments = vec![self.cell.to_owned()];
        if op.is_cas() {
            arguments.push(format!("{word} %expected"));
        }
        if op.writes() {
            body.push(format!("%bits = {widen} {value} {operand} to {word}"));
            arguments.push(format!("{word} %bits"));
        }
        let register = match bits {
            16 => "h",
            32 => "r",
            64 => "l",
            _ => "q",
        };
        let operands = format!("l{},~{{memory}}", format!(",{register}").repeat(arguments.len() - 1));
        let (opcode, arguments) = (nvidia::opcode(&self.atomic, suffix), arguments.join(", "));
        let text = match op {
            Op::Store => {
                body.push(format!(
                    r#"call void asm sideeffect "{opcode} [$0], $1;", "{operands}"({arguments})"#
                ));
                return body;
            }
            Op::Load => format!("{opcode} $0, [$1];"),
            Op::Cas | Op::WeakCas => format!("{opcode} $0, [$1], $2, $3;"),
            _ if suffix.contains(".v") => vector_ptx(&opcode, ty),
            _ => format!("{opcode} $0, [$1], $2;"),
        };
        body.push(format!(
            r#"%found = call {word} asm sideeffect "{text}", "={register},{operands}"({arguments})"#
        ));
        body.push(format!("%old = {narrow} {word} %found to {value}"));
        body
    }
}

/// A vector instruction takes a register for each element.
fn vector_ptx(opcode: &str, ty: Type) -> String {
    let names: Vec<String> = (0..ty.elements()).map(|index| format!("e{index}")).collect();
    let (bits, element_bits, names) = (ty.bits(), ty.element().bits(), names.join(", "));
    let steps = [
        format!(".reg .b{element_bits} {names};"),
        format!("mov.b{bits} {{{names}}}, $2;"),
        format!("{opcode} {{{names}}}, [$1], {{{names}}};"),
        format!("mov.b{bits} $0, {{{names}}};"),
    ];
    format!(r"{{\0A\09{}\0A\09}}", steps.join(r"\0A\09"))
}
