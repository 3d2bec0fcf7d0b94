//! What is found in a source, and what is said when nothing is.

use serde_json::Value;

use super::{explain, fields};
use crate::harness::{self, COULD_NOT};
use crate::project::Project;

fn listed(sites: &[Value], names: &str) -> Vec<String> {
    sites.iter().map(|site| fields(site, names)).collect()
}

#[test]
fn each_site_has_its_attributes_once() {
    let source = "#include <hip/hip_cooperative_groups.h>
        template <class T> __device__ void bump(T *p) { atomicAdd(p, T(1)); }
        static __device__ inline int uncalled(int *p, int order, int scope) {
            return __hip_atomic_fetch_add(p, 1, order, scope);
        }
        __device__ void leaf(float *p, int order) { __hip_atomic_store(p, 1.f, order, __HIP_MEMORY_SCOPE_WORKGROUP); }
        __device__ void root(float *p) { leaf(p, __ATOMIC_RELEASE); }
        #define TWO(p) __atomic_load_n(p, __ATOMIC_RELAXED) + __atomic_load_n(p, __ATOMIC_ACQUIRE)
        __global__ void kernel(float *floats, unsigned *words) {
            __shared__ double total;
            bump(floats), bump(floats + 1), bump(&total);
            *words = TWO(words + 1);
            __threadfence_system();
            cooperative_groups::this_grid().sync();
        }";
    let sites = explain(&Project::with(&[("a.hip", source)]), "a.hip");
    let expected = [
        "2 add f32 global relaxed device false",
        "2 add f64 shared relaxed device false",
        "4 add i32 generic dynamic dynamic true",
        "6 store f32 generic release group null",
        "12 load u32 global relaxed system true",
        "12 load u32 global acquire system true",
        "13 fence null generic seq_cst system null",
    ];
    assert_eq!(listed(&sites, "line op type space order scope result_used"), expected);
    assert_eq!(fields(&sites[3], "file functions"), r#"a.hip ["root"]"#);
    assert_eq!(sites[0]["targets"].as_object().unwrap().len(), 18);
}

#[test]
fn flags_and_the_use_of_the_result_change_the_answer() {
    let source = "kernel void k(global atomic_float *p, global float *old) {
        atomic_fetch_add(p, 1.f);
        *old = atomic_fetch_add(p, 1.f);
    }";
    let project = Project::with(&[("a.cl", source)]);
    let answers = |flags: &str| {
        let sites = explain(&project, &format!("a.cl {flags}"));
        let on = |site: &Value| {
            ["gfx908", "gfx90a", "gfx1100"].map(|chip| fields(&site["targets"][chip], "support"))
        };
        sites.iter().map(|site| on(site).join(" ")).collect::<Vec<_>>()
    };
    assert_eq!(answers(""), ["cas-loop cas-loop native"; 2]);
    assert_eq!(answers("-munsafe-fp-atomics"), ["native native native", "cas-loop native native"]);
    assert_eq!(answers("-munsafe-fp-atomics -mno-unsafe-fp-atomics"), answers(""));
    assert_eq!(
        answers("-munsafe-fp-atomics -fatomic-fine-grained-memory"),
        ["cas-loop cas-loop cas-loop"; 2]
    );
    project.atomscope("explain a.cl -munsafe-atomics").exits(2).says("-munsafe-fp-atomics");
}

#[test]
fn ascend_c_has_copies_scalar_atomics_and_simt_atomics() {
    let source = r#"#include "kernel_operator.h"
        #include <memory>
        __simt_vf__ inline void threads(__gm__ int *p) { asc_atomic_add(p, 1); asc_threadfence(); }
        __global__ __aicore__ void kernel(GM_ADDR cells) {
            AscendC::SetAtomicMax<float>();
            AscendC::SetAtomicType<half>();
            AscendC::SetAtomicNone();
            AscendC::SetAtomicType<int32_t>();
            AscendC::SetAtomicNone();
            AscendC::AtomicAdd((__gm__ float *)cells, 1.f);
            asc_vf_call<threads>(dim3(32), (__gm__ int *)cells);
            AscendC::SyncAll();
        }
        __aicore__ inline void uncalled() { AscendC::SetAtomicMin<int8_t>(); }
        int main() { auto shared = std::make_shared<int>(); kernel<<<1, nullptr, nullptr>>>(nullptr); }"#;
    let sites = explain(&Project::with(&[("a.asc", source)]), "a.asc");
    let row = |site: &Value| {
        let on = ["dav-2002", "dav-2201", "dav-5102", "sm_90"]
            .map(|chip| fields(&site["targets"][chip], "support"));
        format!("{}: {}", fields(site, "line op type flavor"), on.join(" "))
    };
    let expected = [
        "3 add i32 plain: unsupported unsupported unsupported native",
        "3 fence null null: unsupported unsupported unsupported native",
        "5 max f32 dma: unsupported native native cas-loop",
        "6 max f16 dma: unsupported native native cas-loop",
        "8 add i32 dma: unsupported native native native",
        "10 add f32 scalar: unsupported unsupported native native",
        "14 min i8 dma: unsupported native native cas-loop",
    ];
    assert_eq!(sites.iter().map(row).collect::<Vec<_>>(), expected);
}

#[test]
fn the_cases_show_their_traps() {
    let project = Project::with(&[]);
    let traps = |case: &str, chip: &str| {
        let sites =
            explain(&project, &format!("{} --target {chip}", harness::path("cases").join(case).display()));
        let traps = sites.iter().flat_map(|site| site["targets"][chip]["traps"].as_array().unwrap());
        traps.map(|trap| fields(trap, "kind")).collect::<Vec<_>>()
    };
    assert_eq!(
        traps("fine_grained_float.hip", "gfx90a"),
        ["denormals-flushed", "no-effect-on-fine-grained-memory"]
    );
    assert!(traps("wavefront_scope.hip", "gfx1100").contains(&"wave-width".into()));
    assert_eq!(traps("int32_add_on_310p.asc", "dav-2002"), ["fails-silently"]);
    assert!(traps("legacy_counter.cl", "sm_90").is_empty());
}

#[test]
fn code_for_one_chip_is_marked_on_the_others() {
    let source = "__global__ void k(double *p) {
    #if __CUDA_ARCH__ >= 900
        atomicAdd(p, 1.0);
    #elif __CUDA_ARCH__ == 800
        atomicExch((int *)p, 1);
    #else
    #error too old
    #endif
    }";
    let project = Project::with(&[("a.cu", source)]);
    let outcome = project.atomscope("explain a.cu --format json --target sm_70,sm_80,sm_90,gfx942").exits(0);
    let outcome = outcome.says("a.cu does not compile for sm_70: a.cu:7:6: error: too old");
    let document: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let compiled = |site: &Value| {
        ["sm_70", "sm_80", "sm_90", "gfx942"].map(|chip| site["targets"][chip]["compiled"] == true)
    };
    let found: Vec<_> = document["sites"].as_array().unwrap().iter().map(compiled).collect();
    assert_eq!(found, [[false, false, true, true], [false, true, false, true]]);
}

#[test]
fn nothing_to_explain_gets_a_plain_message() {
    let project = Project::with(&[
        ("none.cl", "kernel void k(global int *p) { *p = 1; /* atomic_add(p, 1) */ }"),
        (
            "template.cuh",
            "#pragma once\ntemplate <class T> __device__ void add(T *p) {\n atomicAdd(p, T(1));\n}",
        ),
        ("wrong.cl", "kernel void k(global int *p) {\n atomic_add(p, missing); }"),
    ]);
    assert!(explain(&project, "none.cl").is_empty());
    project.atomscope("explain none.cl").exits(0).says("none.cl has no atomics or fences");
    project.atomscope("explain template.cuh").exits(0).says("line 3: its template is never instantiated");
    project.atomscope("explain none.cl --target gfx940").exits(2).says("did you mean gfx942?");
    project
        .atomscope("explain wrong.cl")
        .exits(COULD_NOT)
        .says("wrong.cl:2:16: error: use of undeclared identifier");
    project.atomscope("explain absent.cl").exits(COULD_NOT).says("cannot read absent.cl");
    project
        .atomscope("explain none.cl --emit ptx --target gfx942")
        .exits(2)
        .says("needs a target such as sm_90");
    project.atomscope("explain none.cl -o none.cl").exits(2).says("one of the sources");
}
