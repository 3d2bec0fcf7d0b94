//! Expands spellings over types, spaces, orders and scopes into one program.

use std::collections::BTreeMap;
use std::fmt::Write;

use atomscope_atomics::{Op, Operation, Order, Scope, Space, Support, Target, Type, Vendor};

use super::jobs::{GROUP, MAX_ITEMS};
use super::spellings::{Spelling, Yields};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coverage {
    /// Every order with every scope.
    Full,
    /// This many pairs for each type and space, going round all pairs as the types and operations change.
    Rotating(usize),
}

/// One call in the program, on a line of its own.
#[derive(Clone, Debug)]
pub struct Variant {
    pub call: String,
    pub operation: Operation,
    /// `Generic` when only the address tells.
    pub space: Space,
    pub order: Order,
    pub scope: Scope,
    pub yields: Yields,
    pub kernel: usize,
    pub case: usize,
    pub line: usize,
}

impl Variant {
    /// Without the old values, only a total that no order changes can be judged.
    pub fn can_be_contended(&self) -> bool {
        self.yields != Yields::New || commutes(self.operation.op)
    }
}

impl std::fmt::Display for Variant {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "line {}: {} on {} through a {} pointer",
            self.line, self.call, self.operation.ty, self.space
        )
    }
}

fn orders(spelling: &Spelling) -> Vec<Order> {
    let suits = |order: &Order| match spelling.op {
        _ if !spelling.code.contains("ORDER") => *order == Order::Relaxed,
        Op::Load => order.for_read() == *order,
        Op::Store => order.for_write() == *order,
        _ => true,
    };
    Order::ALL.iter().copied().filter(suits).collect()
}

/// Whether the final value is the same in whatever order equal or exact operands arrive.
fn commutes(op: Op) -> bool {
    !op.moves_bits() && op != Op::Nand
}

fn expand(spellings: &[Spelling], target: Target, coverage: Coverage) -> Vec<Variant> {
    let mut variants = Vec::new();
    let mut turn = 0;
    for spelling in spellings {
        let (orders, scopes) = (orders(spelling), spelling.scopes);
        let pairs = orders.len() * scopes.len();
        let spaces: &[Space] = &[Space::Global, Space::Shared, Space::Generic];
        for (ty, space) in spelling.types.iter().flat_map(|ty| spaces.iter().map(move |space| (*ty, *space)))
        {
            let operation = Operation { op: spelling.op, ty, flavor: spelling.flavor };
            // A float sum's value depends on the space, so it is the one to try through a generic pointer.
            let count = match (space, coverage) {
                _ if target.support(operation, space) == Support::Unsupported => 0,
                (Space::Generic, _) => usize::from((spelling.op, ty) == (Op::Add, Type::F32)),
                (_, Coverage::Full) => pairs,
                (_, Coverage::Rotating(count)) if orders.len() > 1 => count.min(pairs),
                (_, Coverage::Rotating(_)) => pairs,
            };
            for _ in 0..count {
                turn += 1;
                let (round, place) = (turn % pairs / scopes.len(), turn % scopes.len());
                // Both change at every turn, and `pairs` turns in a row give every pair.
                let (order, (scope, scope_text)) = (orders[(round + place) % orders.len()], scopes[place]);
                let failure = [order.for_read(), Order::Relaxed][turn / pairs % 2];
                let name = |order: Order| match spelling.order_prefix {
                    prefix if prefix.starts_with("__") => prefix.to_owned() + &order.name().to_uppercase(),
                    prefix => prefix.to_owned() + order.name(),
                };
                let call = spelling
                    .code
                    .replace("ORDER", &name(order))
                    .replace("FAILURE", &name(failure))
                    .replace("SCOPE", scope_text);
                let variant = Variant {
                    call,
                    operation,
                    space,
                    order,
                    scope,
                    yields: spelling.yields,
                    kernel: 0,
                    case: 0,
                    line: 0,
                };
                // An unused result lets a back end choose other instructions, or combine the calls.
                if order == Order::Relaxed && commutes(spelling.op) && spelling.yields == Yields::Old {
                    variants.push(Variant { yields: Yields::Nothing, ..variant.clone() });
                }
                variants.push(variant);
            }
        }
    }
    variants
}

fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::I8 => "signed char",
        Type::U8 => "unsigned char",
        Type::I16 => "short",
        Type::U16 => "unsigned short",
        Type::I32 => "int",
        Type::U32 => "unsigned",
        Type::I64 => "long long",
        Type::U64 => "unsigned long long",
        Type::B128 => "Wide",
        Type::F16 => "__half",
        Type::Bf16 => "BFLOAT(16)",
        Type::F32 => "float",
        Type::F64 => "double",
        Type::F16x2 => "__half2",
        Type::Bf16x2 => "BFLOAT(162)",
        Type::F32x2 => "float2",
        Type::F32x4 => "float4",
    }
}

const CUDA: &str = "#include <cuda/atomic>\n#include <cuda_bf16.h>\n#include <cuda_fp16.h>\n\
                    #define API(name) cuda##name\n#define BFLOAT(name) __nv_bfloat##name\n";
const HIP: &str = "#include <hip/hip_runtime.h>\n#include <hip/hip_bf16.h>\n#include <hip/hip_fp16.h>\n\
                   #define API(name) hip##name\n#define BFLOAT(name) __hip_bfloat##name\n";

/// The program's text, and its calls. Each operation, type and space has a kernel.
pub fn generate(spellings: &[Spelling], target: Target, coverage: Coverage) -> (String, Vec<Variant>) {
    let mut kernels: BTreeMap<(Op, Type, Space), Vec<Variant>> = BTreeMap::new();
    for variant in expand(spellings, target, coverage) {
        kernels.entry((variant.operation.op, variant.operation.ty, variant.space)).or_default().push(variant);
    }
    let prelude = if target.vendor() == Some(Vendor::Nvidia) { CUDA } else { HIP };
    let head = format!(
        "{prelude}constexpr unsigned GROUP = {GROUP}, MAX_ITEMS = {MAX_ITEMS};\n{}",
        include_str!("driver.h")
    );
    let mut lines: Vec<String> = head.lines().map(String::from).collect();
    let (mut table, mut all) = (String::new(), Vec::new());
    for (kernel, ((op, ty, space), variants)) in kernels.into_iter().enumerate() {
        lines.push(format!("struct Variants{kernel} {{ using T = {};", type_name(ty)));
        lines.push("static __device__ __forceinline__ void apply(unsigned variant, bool writer, T *p, T v, T e, T &r, bool &ok) {".into());
        if op == Op::Load {
            // Loads contend only with stores.
            lines.push("if (writer) return __atomic_store(p, &v, __ATOMIC_RELAXED);".into());
        }
        lines.push("switch (variant) {".into());
        for (case, variant) in variants.into_iter().enumerate() {
            let statement = match variant.yields {
                Yields::Old | Yields::New => format!("r = {}", variant.call),
                Yields::Success => format!("ok = {}; r = e", variant.call),
                Yields::Nothing => variant.call.clone(),
            };
            lines.push(format!("case {case}: {statement}; break;"));
            all.push(Variant { kernel, case, line: lines.len(), ..variant });
        }
        lines.push("}}};".into());
        let placement = match space {
            Space::Global => "GLOBAL",
            Space::Shared => "SHARED",
            _ => "EITHER",
        };
        writeln!(table, "kernel<Variants{kernel}::T, {placement}, Variants{kernel}>,").unwrap();
    }
    lines.push(format!("int main(int, char **argv) {{\nconst Kernel kernels[] = {{\n{table}}};\nreturn run_jobs(kernels, argv);\n}}\n"));
    (lines.join("\n"), all)
}

#[test]
fn full_coverage_has_every_combination_once() {
    let variants = expand(&super::spellings::hip_builtins(), Target::Gfx1100, Coverage::Full);
    let used = variants.iter().filter(|variant| variant.space != Space::Generic);
    let distinct: std::collections::HashSet<_> =
        used.map(|variant| (variant.operation, variant.space, variant.order, variant.scope)).collect();
    // Loads and stores have 3 orders; 7 other operations take all 6 types, and 3 take the 4 integers.
    assert_eq!(distinct.len(), (2 * 6 * 3 + (7 * 6 + 3 * 4) * 5) * 5 * 2);
}
