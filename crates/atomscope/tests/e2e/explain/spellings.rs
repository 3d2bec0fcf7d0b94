//! Every spelling on offer compiles, and means what it was offered for.

use atomscope_atomics::lowering::{Fence, Primitive};
use atomscope_atomics::spelling::{self, Spelling};
use atomscope_atomics::{Atomic, Flavor, Op, Operation, Order, Scope, Space, Spaces, Type};

use super::{explain, fields};
use crate::project::Project;

/// Each operation and type, relaxed at device scope and with another order and scope, in rotation.
fn primitives() -> Vec<Primitive> {
    let modes: Vec<(Order, Scope)> =
        Order::ALL.iter().flat_map(|&order| Scope::ALL.iter().map(move |&scope| (order, scope))).collect();
    let pairs = Op::ALL.iter().flat_map(|&op| Type::ALL.iter().map(move |&ty| (op, ty)));
    let mut all = Vec::new();
    for (turn, (op, ty)) in pairs.filter(|(op, ty)| op.applies_to(*ty)).enumerate() {
        for (order, scope) in [(Order::Relaxed, Scope::Device), modes[turn * 7 % modes.len()]] {
            let (operation, failure_order) =
                (Operation { op, ty, flavor: Flavor::Plain }, Some(Order::Relaxed));
            let atomic = Atomic {
                operation,
                space: Space::Global,
                order: Some(order),
                failure_order,
                scope: Some(scope),
            };
            all.push(Primitive::Atomic(atomic));
        }
    }
    let fence = |&(order, scope)| {
        Primitive::Fence(Fence { order: Some(order), scope: Some(scope), spaces: Spaces::ALL })
    };
    all.extend(modes.iter().filter(|mode| mode.0 != Order::Relaxed).map(fence));
    all
}

/// `types` names those of [`Type::ALL`]; `function` has NAME, TYPE and CODE to fill in.
fn round_trip(file: &str, head: &str, types: &str, function: &str, spell: fn(&Primitive) -> Spelling) {
    let types: Vec<&str> = types.split(", ").collect();
    let spelled = primitives().into_iter().map(|primitive| (primitive, spell(&primitive)));
    let spelled: Vec<_> = spelled.filter(|(_, spelling)| spelling.code.is_some()).collect();
    let mut source = format!("{head}\n#line 1\n");
    for (index, (primitive, spelling)) in spelled.iter().enumerate() {
        let ty = if let Primitive::Atomic(atomic) = primitive { atomic.operation.ty } else { Type::I32 };
        let line = function.replace("NAME", &format!("f{index}")).replace("TYPE", types[ty as usize]);
        source += &(line.replace("CODE", spelling.code.as_ref().unwrap()) + "\n");
    }
    let sites = explain(&Project::with(&[(file, &source)]), &format!("{file} --target sm_90"));
    assert!(
        sites.len() == spelled.len() && sites.len() > 80,
        "{} sites for {} lines",
        sites.len(),
        spelled.len()
    );
    for (site, (primitive, spelling)) in sites.iter().zip(spelled) {
        let says = |text: &str| spelling.remarks.iter().any(|remark| remark.contains(text));
        if let Primitive::Atomic(Atomic { operation: Operation { op, ty, .. }, .. }) = primitive {
            // A weak compare-exchange may be strong, and adding the negation subtracts.
            let op = if spelling.code.as_ref().unwrap().contains("-v") { Op::Add } else { op };
            assert!(
                op.name() == site["op"] || op == Op::WeakCas && site["op"] == Op::Cas.name(),
                "{spelling:?}"
            );
            let found = Type::from_name(site["type"].as_str().unwrap()).unwrap();
            assert!(found == ty || op.moves_bits() && found.bytes() == ty.bytes(), "{spelling:?}: {found}");
        }
        if site["flavor"] == "dma" {
            continue;
        }
        let (order, scope) = (fields(site, "order"), fields(site, "scope"));
        let is_ordered = order == primitive.sufficient_order().name();
        assert!(is_ordered || says(&order), "{primitive:?} as {spelling:?} is {order}");
        assert_eq!(
            scope != primitive.sufficient_scope().name(),
            says(&format!("{scope} scope")),
            "{spelling:?}"
        );
    }
}

const INTEGERS: &str = "signed char, unsigned char, short, unsigned short, int, unsigned, long long, \
                        unsigned long long, unsigned __int128";
const DEVICE_FUNCTION: &str = "__device__ void NAME(TYPE *p, TYPE e, TYPE v) { CODE; }";

#[test]
fn in_cuda() {
    let head = "#include <cuda/atomic>\n#include <cuda_bf16.h>\n#include <cuda_fp16.h>";
    let types =
        format!("{INTEGERS}, __half, __nv_bfloat16, float, double, __half2, __nv_bfloat162, float2, float4");
    round_trip("all.cu", head, &types, DEVICE_FUNCTION, spelling::cuda);
}

#[test]
fn in_hip() {
    let head = "#include <hip/hip_bf16.h>\n#include <hip/hip_fp16.h>";
    let types = format!(
        "{INTEGERS}, __half, __hip_bfloat16, float, double, __half2, __hip_bfloat162, float2, float4"
    );
    round_trip("all.hip", head, &types, DEVICE_FUNCTION, spelling::hip);
}

#[test]
fn in_ascend_c() {
    let head = "#include <kernel_operator.h>\n#include <simt_api/asc_simt.h>\n\
                #include <simt_api/asc_fp16.h>\n#include <simt_api/asc_bf16.h>";
    let types = format!("{INTEGERS}, half, bfloat16_t, float, double, half2, bfloat16x2_t");
    let function = "void NAME(TYPE *p, TYPE e, TYPE v, AscendC::GlobalTensor<TYPE> &global, \
                    AscendC::LocalTensor<TYPE> &local, uint32_t count) { CODE; }";
    round_trip("all.asc", head, &types, function, spelling::ascend);
}

#[test]
fn in_opencl() {
    let head = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable";
    let types = "-, -, -, -, int, uint, long, ulong, -, half, -, float, double";
    round_trip(
        "all.cl",
        head,
        types,
        "void NAME(global atomic_TYPE *p, TYPE e, TYPE v) { CODE; }",
        spelling::opencl,
    );
}
