//! How each vendor spells each atomic, and what the vendor says that it means.
//!
//! In a spelling, `p` is the cell, `v` the operand and `e` the expected value, all of type `T`.

use atomscope_atomics::Op::*;
use atomscope_atomics::Type::*;
use atomscope_atomics::{Flavor, Op, Scope, Type};

/// What a spelling gives back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Yields {
    Old,
    New,
    /// Whether it exchanged, with the old value in `e`.
    Success,
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Spelling {
    /// With `ORDER`, `FAILURE` and `SCOPE` to be filled in. One with no `ORDER` is relaxed.
    pub code: String,
    pub op: Op,
    pub flavor: Flavor,
    pub yields: Yields,
    pub types: Vec<Type>,
    /// Goes before an order's name, which follows in the same case.
    pub order_prefix: &'static str,
    pub scopes: Scopes,
}

type Scopes = &'static [(Scope, &'static str)];

const WORDS: &[Type] = &[I32, U32, I64, U64, F32, F64];
const ALL_SCALARS: &[Type] = &[I8, U8, I16, U16, I32, U32, I64, U64, F32, F64];
const UPDATES: [(Op, &str); 7] =
    [(Add, "add"), (Sub, "sub"), (And, "and"), (Or, "or"), (Xor, "xor"), (Min, "min"), (Max, "max")];

/// Spellings that share their types, orders and scopes.
struct Family {
    types: &'static [Type],
    order_prefix: &'static str,
    scopes: Scopes,
    spellings: Vec<Spelling>,
}

impl Family {
    fn new(types: &'static [Type], order_prefix: &'static str, scopes: Scopes) -> Self {
        Self { types, order_prefix, scopes, spellings: Vec::new() }
    }

    fn add(&mut self, op: Op, yields: Yields, code: &str) -> &mut Spelling {
        let types = self.types.iter().copied().filter(|ty| op.applies_to(*ty)).collect();
        let (order_prefix, scopes) = (self.order_prefix, self.scopes);
        self.spellings.push(Spelling {
            code: code.into(),
            op,
            flavor: Flavor::Plain,
            yields,
            types,
            order_prefix,
            scopes,
        });
        self.spellings.last_mut().unwrap()
    }
}

impl Spelling {
    fn only(&mut self, types: &[Type]) {
        self.types = types.into();
    }
}

pub fn hip_builtins() -> Vec<Spelling> {
    const SCOPES: Scopes = &[
        (Scope::Thread, "__HIP_MEMORY_SCOPE_SINGLETHREAD"),
        (Scope::Wave, "__HIP_MEMORY_SCOPE_WAVEFRONT"),
        (Scope::Group, "__HIP_MEMORY_SCOPE_WORKGROUP"),
        (Scope::Device, "__HIP_MEMORY_SCOPE_AGENT"),
        (Scope::System, "__HIP_MEMORY_SCOPE_SYSTEM"),
    ];
    let mut family = Family::new(WORDS, "__ATOMIC_", SCOPES);
    family.add(Load, Yields::Old, "__hip_atomic_load(p, ORDER, SCOPE)");
    family.add(Store, Yields::Nothing, "__hip_atomic_store(p, v, ORDER, SCOPE)");
    family.add(Exchange, Yields::Old, "__hip_atomic_exchange(p, v, ORDER, SCOPE)");
    for (op, name) in [(Cas, "strong"), (WeakCas, "weak")] {
        family.add(
            op,
            Yields::Success,
            &format!("__hip_atomic_compare_exchange_{name}(p, &e, v, ORDER, FAILURE, SCOPE)"),
        );
    }
    for (op, name) in UPDATES {
        family.add(op, Yields::Old, &format!("__hip_atomic_fetch_{name}(p, v, ORDER, SCOPE)"));
    }
    family.spellings
}

/// What `__atomic_*`, `__scoped_atomic_*` and `__nv_atomic_*` have in common. `tail` ends each call.
fn gnu_style(mut family: Family, prefix: &str, tail: &str) -> Family {
    for (op, yields, call) in [
        (Load, Yields::Old, "load_n(p, ORDER"),
        (Store, Yields::Nothing, "store_n(p, v, ORDER"),
        (Exchange, Yields::Old, "exchange_n(p, v, ORDER"),
        (Cas, Yields::Success, "compare_exchange_n(p, &e, v, false, ORDER, FAILURE"),
        (WeakCas, Yields::Success, "compare_exchange_n(p, &e, v, true, ORDER, FAILURE"),
    ] {
        family.add(op, yields, &format!("{prefix}{call}{tail}")).types.retain(|ty| ty.is_integer());
    }
    // Floats go by address.
    for (op, yields, call) in [
        (Load, Yields::Old, format!("({prefix}load(p, &e, ORDER{tail}, e)")),
        (Store, Yields::Nothing, format!("{prefix}store(p, &v, ORDER{tail}")),
        (Exchange, Yields::Old, format!("({prefix}exchange(p, &v, &e, ORDER{tail}, e)")),
        (Cas, Yields::Success, format!("{prefix}compare_exchange(p, &e, &v, false, ORDER, FAILURE{tail}")),
    ] {
        family.add(op, yields, &call).only(&[F32, F64]);
    }
    for (op, name) in UPDATES {
        family.add(op, Yields::Old, &format!("{prefix}fetch_{name}(p, v, ORDER{tail}"));
    }
    family
}

/// Clang's own builtins also have `nand`, and forms that return the new value.
fn clang_style(family: Family, prefix: &str, tail: &str) -> Family {
    let mut family = gnu_style(family, prefix, tail);
    family.add(Nand, Yields::Old, &format!("{prefix}fetch_nand(p, v, ORDER{tail}"));
    for (op, name) in UPDATES.into_iter().chain([(Nand, "nand")]) {
        family.add(op, Yields::New, &format!("{prefix}{name}_fetch(p, v, ORDER{tail}")).only(&[I32, U64]);
    }
    family
}

pub fn scoped_builtins() -> Vec<Spelling> {
    const SCOPES: Scopes = &[
        (Scope::Thread, "__MEMORY_SCOPE_SINGLE"),
        (Scope::Wave, "__MEMORY_SCOPE_WVFRNT"),
        (Scope::Group, "__MEMORY_SCOPE_WRKGRP"),
        (Scope::Device, "__MEMORY_SCOPE_DEVICE"),
        (Scope::System, "__MEMORY_SCOPE_SYSTEM"),
    ];
    let mut family = clang_style(Family::new(WORDS, "__ATOMIC_", SCOPES), "__scoped_atomic_", ", SCOPE)");
    for (op, name) in [(Inc, "uinc"), (Dec, "udec")] {
        family
            .add(op, Yields::Old, &format!("__scoped_atomic_fetch_{name}(p, v, ORDER, SCOPE)"))
            .only(&[U32, U64]);
    }
    family.spellings
}

pub fn unscoped_builtins() -> Vec<Spelling> {
    clang_style(Family::new(ALL_SCALARS, "__ATOMIC_", &[(Scope::System, "")]), "__atomic_", ")").spellings
}

pub fn nv_builtins() -> Vec<Spelling> {
    const SCOPES: Scopes = &[
        (Scope::Thread, "__NV_THREAD_SCOPE_THREAD"),
        (Scope::Group, "__NV_THREAD_SCOPE_BLOCK"),
        (Scope::Cluster, "__NV_THREAD_SCOPE_CLUSTER"),
        (Scope::Device, "__NV_THREAD_SCOPE_DEVICE"),
        (Scope::System, "__NV_THREAD_SCOPE_SYSTEM"),
    ];
    let mut family = gnu_style(Family::new(WORDS, "__NV_ATOMIC_", SCOPES), "__nv_atomic_", ", SCOPE)");
    for (op, name) in UPDATES {
        family.add(op, Yields::Nothing, &format!("__nv_atomic_{name}(p, v, ORDER, SCOPE)")).only(&[I32, U64]);
    }
    family.spellings
}

/// `cuda::atomic_ref` and `cuda::atomic`.
pub fn libcu() -> Vec<Spelling> {
    const SCOPES: Scopes = &[
        (Scope::Thread, "cuda::thread_scope_thread"),
        (Scope::Group, "cuda::thread_scope_block"),
        (Scope::Device, "cuda::thread_scope_device"),
        (Scope::System, "cuda::thread_scope_system"),
    ];
    let objects: [(&str, &[Type]); 2] = [
        ("cuda::atomic_ref<T, SCOPE>(*p).", WORDS),
        ("((cuda::atomic<T, SCOPE> *)p)->", &[I8, U16, I32, F64]),
    ];
    let mut spellings = Vec::new();
    for (object, types) in objects {
        let mut family = Family::new(types, "cuda::memory_order_", SCOPES);
        family.add(Load, Yields::Old, &format!("{object}load(ORDER)"));
        family.add(Store, Yields::Nothing, &format!("{object}store(v, ORDER)"));
        family.add(Exchange, Yields::Old, &format!("{object}exchange(v, ORDER)"));
        for (op, name) in [(Cas, "strong"), (WeakCas, "weak")] {
            family.add(
                op,
                Yields::Success,
                &format!("{object}compare_exchange_{name}(e, v, ORDER, FAILURE)"),
            );
        }
        for (op, name) in UPDATES {
            let flavor = if matches!(op, Min | Max) { Flavor::Compared } else { Flavor::Plain };
            family.add(op, Yields::Old, &format!("{object}fetch_{name}(v, ORDER)")).flavor = flavor;
        }
        spellings.extend(family.spellings);
    }
    spellings
}

const SUFFIXES: Scopes = &[(Scope::Device, ""), (Scope::Group, "_block"), (Scope::System, "_system")];
const DEVICE: Scopes = &[(Scope::Device, "")];
const HALVES: &[Type] = &[F16, F16x2, Bf16, Bf16x2];

/// The `atomicX` family, from the types that a vendor gives each function.
fn legacy(functions: [(Op, &str, &[Type]); 11]) -> Vec<Spelling> {
    let mut family = Family::new(&[], "", SUFFIXES);
    for (op, name, types) in functions {
        let operands = if op == Cas { "e, v" } else { "v" };
        family.add(op, Yields::Old, &format!("atomic{name}SCOPE(p, {operands})")).only(types);
    }
    family.scopes = DEVICE;
    family.add(Add, Yields::Old, "atomicAdd(p, v)").only(HALVES);
    family.spellings
}

pub fn cuda_legacy() -> Vec<Spelling> {
    const INTEGERS: &[Type] = &[I32, U32, I64, U64];
    legacy([
        (Add, "Add", &[I32, U32, U64, F32, F64, F32x2, F32x4]),
        (Sub, "Sub", &[I32, U32]),
        (Exchange, "Exch", &[I32, U32, U64, F32, B128]),
        (Cas, "CAS", &[U16, I32, U32, U64, B128]),
        (Min, "Min", INTEGERS),
        (Max, "Max", INTEGERS),
        (And, "And", INTEGERS),
        (Or, "Or", INTEGERS),
        (Xor, "Xor", INTEGERS),
        (Inc, "Inc", &[U32]),
        (Dec, "Dec", &[U32]),
    ])
}

pub fn hip_legacy() -> Vec<Spelling> {
    const NUMBERS: &[Type] = &[I32, U32, U64, F32, F64];
    const INTEGERS: &[Type] = &[I32, U32, U64];
    legacy([
        (Add, "Add", NUMBERS),
        (Sub, "Sub", NUMBERS),
        (Exchange, "Exch", NUMBERS),
        (Cas, "CAS", NUMBERS),
        (Min, "Min", WORDS),
        (Max, "Max", WORDS),
        (And, "And", INTEGERS),
        (Or, "Or", INTEGERS),
        (Xor, "Xor", INTEGERS),
        (Inc, "Inc", &[U32]),
        (Dec, "Dec", &[U32]),
    ])
}

/// `[un]safeAtomic*`, and the wrapping builtins.
pub fn amd_extras() -> Vec<Spelling> {
    let mut family = Family::new(&[F32, F64], "__ATOMIC_", DEVICE);
    for (flavor, prefix) in [(Flavor::Safe, "safe"), (Flavor::Unsafe, "unsafe")] {
        for (op, name) in [(Add, "Add"), (Min, "Min"), (Max, "Max")] {
            family.add(op, Yields::Old, &format!("{prefix}Atomic{name}(p, v)")).flavor = flavor;
        }
    }
    family.types = HALVES;
    family.add(Add, Yields::Old, "unsafeAtomicAdd(p, v)").flavor = Flavor::Unsafe;
    family.types = &[U32];
    family.scopes = &[
        (Scope::Wave, "wavefront"),
        (Scope::Group, "workgroup"),
        (Scope::Device, "agent"),
        (Scope::System, ""),
    ];
    for (op, name) in [(Inc, "inc"), (Dec, "dec")] {
        family.add(op, Yields::Old, &format!("__builtin_amdgcn_atomic_{name}32(p, v, ORDER, \"SCOPE\")"));
    }
    family.spellings
}
