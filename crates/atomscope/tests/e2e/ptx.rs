//! Pins the PTX of each atomic, fence and barrier.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use atomscope_atomics::{Op, Order, Scope, ScopeFamily, Type};
use atomscope_image::{Bundle, CodeKind, abi};

use crate::project::Project;
use crate::snapshot::assert_snapshot;

const PARAMETERS: &str = "(char *global, char **anywhere, unsigned __int128 *values)";

fn ptx_of(target: &str, kernels: &[(String, String)]) -> String {
    let mut source = String::from("#include <hip/hip_runtime.h>\nextern __shared__ char shared[];\n");
    for (index, (_, body)) in kernels.iter().enumerate() {
        writeln!(source, "extern \"C\" __global__ void k{index}{PARAMETERS} {{ {body}; }}").unwrap();
    }
    let project = Project::with(&[("kernels.hip", &source)]);
    project.atomscope(&format!("cc --offload-arch={target} -c kernels.hip")).exits(0);
    ptx_in(&project.path("kernels.o"))
}

pub fn ptx_in(object: &Path) -> String {
    let object = fs::read(object).unwrap();
    let bundle = (0..object.len()).find_map(|start| Bundle::decode(&object[start..]).ok()).unwrap().remove(0);
    String::from_utf8(bundle.code(CodeKind::Ptx).unwrap().bytes.clone()).unwrap()
}

/// The code of the kernel that has this place in its file.
pub fn entry_of<'a>(ptx: &'a str, index: usize, name: &str) -> &'a str {
    let entry = format!("{}(", abi::entry_symbol(index, name));
    ptx.split(".entry ").find(|function| function.starts_with(&entry)).unwrap()
}

/// One line for each labelled kernel body: the instructions that order or update memory.
fn listing(target: &str, kernels: &[(String, String)]) -> String {
    let ptx = ptx_of(target, kernels);
    let mut listing = String::new();
    for (index, (label, _)) in kernels.iter().enumerate() {
        let body = entry_of(&ptx, index, &format!("k{index}"));
        writeln!(listing, "{label:<40} {}", synchronisation(body).join("; ")).unwrap();
    }
    listing
}

fn synchronisation(function: &str) -> Vec<&str> {
    const KEPT: [&str; 9] = [
        "atom.",
        "fence.",
        "bar.",
        "barrier.",
        "ld.relaxed",
        "ld.acquire",
        "st.relaxed",
        "st.release",
        "red.",
    ];
    function
        .split_whitespace()
        .filter(|word| KEPT.iter().any(|start| word.starts_with(start)))
        .map(|word| word.trim_end_matches(';'))
        .collect()
}

/// Relaxed, at device scope, through the marker that every vendor spelling becomes.
fn operation(op: Op, ty: Type, space: &str) -> (String, String) {
    let marker = if ty.bytes() == 16 { "__atomscope_atomic_wide" } else { "__atomscope_atomic" };
    let cell = if space == "generic" { "*anywhere" } else { space };
    let (number, scope) = (op as u8, Scope::Device as u8);
    let call = format!(
        "{marker}({number}, {}, 0, (unsigned long){cell}, values[0], values[1], 0, 0, {scope}, 0)",
        ty as u8
    );
    (format!("{op} {ty} {space}"), format!("values[2] = {call}"))
}

#[test]
fn every_operation_and_type() {
    let mut kernels = Vec::new();
    for &op in Op::ALL {
        // Operations that only move bits need one type of each width.
        let matters =
            |ty: &&Type| op.applies_to(**ty) && !(op.moves_bits() && (ty.is_float() || ty.is_signed()));
        for &ty in Type::ALL.iter().filter(matters) {
            let is_vector = ty.element() == Type::F32 && ty.elements() > 1;
            if !is_vector || op == Op::Add {
                kernels.push(operation(op, ty, "global"));
            }
            if op == Op::Add && !is_vector {
                kernels.extend(["shared", "generic"].map(|space| operation(op, ty, space)));
            }
        }
    }
    assert_snapshot("ptx-operations", &listing("sm_90", &kernels));
}

#[test]
fn every_order_and_scope() {
    let mut kernels = Vec::new();
    for &scope in Scope::ALL {
        let (hip, scoped) =
            (ScopeFamily::Hip.encode(scope).unwrap(), ScopeFamily::Scoped.encode(scope).unwrap());
        for &order in Order::ALL {
            let (cell, number) = ("(int *)global", order as u8);
            let mut add = |name: &str, body: String| kernels.push((format!("{name} {order} {scope}"), body));
            add("add", format!("*values = __hip_atomic_fetch_add({cell}, 3, {number}, {hip})"));
            add(
                "float max",
                format!("*(float *)values = __hip_atomic_fetch_max((float *)global, 3.f, {number}, {hip})"),
            );
            add(
                "cas",
                format!("__hip_atomic_compare_exchange_strong({cell}, (int *)values, 3, {number}, 0, {hip})"),
            );
            add("fence", format!("__scoped_atomic_thread_fence({number}, {scoped})"));
            if order == order.for_read() {
                add("load", format!("*values = __hip_atomic_load({cell}, {number}, {hip})"));
            }
            if order == order.for_write() {
                add("store", format!("__hip_atomic_store({cell}, 3, {number}, {hip})"));
            }
        }
    }
    let others = [
        "atomicAdd((int *)global, 1)",
        "atomicAdd_system((int *)global, 1)",
        "atomicAdd((float *)global, *(float *)values)",
        "__atomic_fetch_add((int *)global, 1, __ATOMIC_ACQ_REL)",
        "__hip_atomic_fetch_add((int *)global, 1, __ATOMIC_RELAXED, *(int *)values)",
        "__threadfence_block()",
        "__threadfence()",
        "__threadfence_system()",
        "__syncthreads()",
        "*values = __syncthreads_count(*global)",
    ];
    kernels.extend(others.map(|body| (body.to_owned(), body.to_owned())));
    assert_snapshot("ptx-orders", &listing("gfx1100", &kernels));
}

#[test]
fn a_warp_shares_an_atomic_only_if_its_lanes_share_the_operand() {
    let is_shared = |operand: &str| {
        let body = format!("values[threadIdx.x] = atomicAdd((int *)global + threadIdx.x % 2, {operand})");
        ptx_of("sm_90", &[(String::new(), body)]).contains("match.any")
    };
    assert!(is_shared("3") && !is_shared("__nvvm_read_ptx_sreg_tid_x()"));
}

#[test]
fn a_barrier_that_may_be_met_at_different_places_is_not_aligned() {
    let bodies = ["__syncthreads()", "asm volatile(\"barrier.sync 0;\")", "__builtin_amdgcn_s_barrier()"];
    let listing = listing("gfx1100", &bodies.map(|body| (String::new(), body.to_owned())));
    assert_eq!(listing.split_whitespace().collect::<Vec<_>>(), ["bar.sync", "barrier.sync", "barrier.sync"]);
}
