//! `--emit llvm` gives the instruction that clang itself emits for amdgcn.

use std::process::Command;

use super::explain;
use crate::harness::Outcome;
use crate::project::Project;

const ORDERS: [&str; 5] = ["RELAXED", "ACQUIRE", "RELEASE", "ACQ_REL", "SEQ_CST"];
const SCOPES: [&str; 5] = ["SINGLETHREAD", "WAVEFRONT", "WORKGROUP", "AGENT", "SYSTEM"];
const HIP: &str =
    "-x hip --offload-arch=gfx90a --cuda-device-only -nogpuinc -D__device__=__attribute__((device))";

/// The atomic instructions of some IR, without the names of values and the contents of metadata.
fn atomics(ir: &str) -> Vec<String> {
    let starts = ["atomicrmw ", "cmpxchg ", "load atomic ", "store atomic ", "fence "];
    let instructions = ir.lines().map(|line| line.split_once(" = ").map_or(line.trim(), |parts| parts.1));
    let without_names = |instruction: &str| {
        let mut parts = instruction.split(", !");
        let words = parts.next().unwrap().split(' ').filter(|word| !word.starts_with('%'));
        let kinds = parts.filter(|part| !part.starts_with('"')).map(|part| part.split(' ').next().unwrap());
        words.chain(kinds).collect::<Vec<_>>().join(" ")
    };
    instructions
        .filter(|text| starts.iter().any(|start| text.starts_with(start)))
        .map(without_names)
        .collect()
}

/// Each line is a function with one atomic.
fn assert_equal(name: &str, lines: &[String], for_clang: &str, flags: &str) {
    let project = Project::with(&[(name, &lines.join("\n"))]);
    let mut clang = Command::new("clang-22");
    clang.args(format!("{for_clang} {flags} -nogpulib -O0 -S -emit-llvm -o -").split_whitespace());
    let theirs = atomics(&Outcome::of(clang.arg(project.path(name))).exits(0).stdout);
    let sites = explain(&project, &format!("{name} --target gfx90a --emit llvm {flags}"));
    assert_eq!((sites.len(), theirs.len()), (lines.len(), lines.len()));
    for ((site, theirs), line) in sites.iter().zip(theirs).zip(lines) {
        assert_eq!(atomics(site["targets"]["gfx90a"]["llvm"].as_str().unwrap()), [theirs], "{line}");
    }
}

fn device_functions(types: &[&str], orders: &[&str], scopes: &[&str]) -> Vec<String> {
    let mut lines = Vec::new();
    for (ty, order) in types.iter().flat_map(|ty| orders.iter().map(move |&order| (ty, order))) {
        let mut calls = ["exchange", "fetch_add", "fetch_sub", "fetch_min", "fetch_max"]
            .map(|name| (name, "p, v"))
            .to_vec();
        if !["float", "double"].contains(ty) {
            calls.extend(["fetch_and", "fetch_or", "fetch_xor"].map(|name| (name, "p, v")));
        }
        calls.extend(["compare_exchange_strong", "compare_exchange_weak"].map(|name| (name, "p, e, v")));
        calls.extend((!order.contains("REL") || order == "RELAXED").then_some(("load", "p")));
        calls.extend((!order.contains("ACQ")).then_some(("store", "p, v")));
        for ((name, operands), (turn, scope)) in
            calls.iter().flat_map(|call| scopes.iter().enumerate().map(move |scope| (call, scope)))
        {
            let failure = format!("__ATOMIC_{}, ", ["RELAXED", "ACQUIRE", "SEQ_CST"][turn % 3]);
            let failure = if name.starts_with("compare") { &failure } else { "" };
            let call = format!(
                "__hip_atomic_{name}({operands}, __ATOMIC_{order}, {failure}__HIP_MEMORY_SCOPE_{scope})"
            );
            lines.push(format!(
                "__device__ auto f{}({ty} *p, {ty} *e, {ty} v) {{ return {call}; }}",
                lines.len()
            ));
        }
    }
    lines
}

#[test]
fn the_hip_builtins_at_every_order_and_scope_in_a_file_with_no_kernel() {
    let types = ["int", "unsigned", "long long", "unsigned long long", "float", "double"];
    assert_equal("builtins.hip", &device_functions(&types, &ORDERS, &SCOPES), HIP, "");
}

#[test]
fn flags_give_the_same_promises_about_memory_and_denormals() {
    let mut lines = device_functions(&["short", "float", "double"], &["RELAXED"], &["AGENT"]);
    lines.push(
        r#"__device__ int inc(unsigned *p) { return __builtin_amdgcn_atomic_inc32(p, *p, 0, "agent"); }"#
            .into(),
    );
    for flags in [
        "-munsafe-fp-atomics -fatomic-remote-memory",
        "-fatomic-ignore-denormal-mode -fatomic-fine-grained-memory",
        "-munsafe-fp-atomics -fno-atomic-ignore-denormal-mode",
    ] {
        assert_equal("flags.hip", &lines, HIP, flags);
    }
}

#[test]
fn fences_keep_their_scope_and_space() {
    let mut lines = Vec::new();
    for scope in ["singlethread", "wavefront", "workgroup", "agent", ""] {
        for (order, space) in ORDERS[1..].iter().zip(["", ", \"local\"", ", \"global\"", ""]) {
            let call = format!("__builtin_amdgcn_fence(__ATOMIC_{order}, \"{scope}\"{space})");
            lines.push(format!("__device__ void f{}() {{ {call}; }}", lines.len()));
        }
    }
    assert_equal("fences.hip", &lines, HIP, "");
}

#[test]
fn opencl_orders_one_address_space_below_seq_cst() {
    let mut lines = Vec::new();
    for scope in ["sub_group", "work_group", "device", "all_svm_devices"] {
        for (order, space) in
            [("relaxed", "global"), ("acq_rel", "local"), ("seq_cst", "global"), ("release", "")]
        {
            let call = format!("__opencl_atomic_fetch_min(p, v, memory_order_{order}, memory_scope_{scope})");
            lines.push(format!("uint f{}({space} atomic_uint *p, uint v) {{ return {call}; }}", lines.len()));
        }
    }
    assert_equal("builtins.cl", &lines, "--target=amdgcn-amd-amdhsa -mcpu=gfx90a", "-cl-std=CL2.0");
}
