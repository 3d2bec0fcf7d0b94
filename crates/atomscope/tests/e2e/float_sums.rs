//! `check`'s summary names the float sums that depend on order, and no others.

use std::collections::BTreeMap;

use crate::harness::{self, Outcome, Program};
use crate::project::Project;

const FIELDS: [&str; 3] = ["result_used", "compare_exchange", "between_launches"];

/// Each line, with those of its fields that are true.
fn named(outcome: &Outcome) -> BTreeMap<u64, Vec<&'static str>> {
    let sums = outcome.report["summary"]["unordered_float_sums"].as_array().unwrap();
    let marks = |sum: &serde_json::Value| FIELDS.into_iter().filter(|field| sum[field] == true).collect();
    sums.iter().map(|sum| (sum["line"].as_u64().unwrap(), marks(sum))).collect()
}

fn marked(source: &str) -> BTreeMap<u64, Vec<&str>> {
    let lines = (1..).zip(source.lines());
    lines
        .filter_map(|(line, text)| {
            Some((line, text.split_once("// unordered")?.1.split_whitespace().collect()))
        })
        .collect()
}

fn program() -> Program {
    Program::file("programs/float_sums.cu")
}

#[test]
fn exactly_the_lines_with_unordered_adds_are_named() {
    let source = std::fs::read_to_string(harness::path("programs/float_sums.cu")).unwrap();
    for seed in [0, 1] {
        let outcome = program().flags(["--seed", &seed.to_string()]).check_both_ways().clean();
        assert_eq!(named(&outcome), marked(&source), "{outcome}");
        outcome.says(&format!("float_sums.cu:14 and {} more lines (--report", marked(&source).len() - 4));
    }
}

#[test]
fn the_option_is_offered_only_for_plain_sums() {
    let check = |kernel: &str| program().flags(["--kernel", kernel]).check().clean();
    check("in_shared").says("; `run --deterministic` can make such sums reproducible");
    for (kernel, mark) in [
        ("running_sum", "(result used);"),
        ("loops", "(compare-exchange loop);"),
        ("in_two_streams", "(between launches);"),
    ] {
        let outcome = check(kernel).says(mark).says("`run --deterministic` is for");
        assert!(!outcome.stderr.contains("reproducible"), "{outcome}");
    }
    let outcome = check("own_cells");
    assert!(named(&outcome).is_empty() && !outcome.stderr.contains("float sums"), "{outcome}");
}

#[test]
fn a_sum_is_no_finding() {
    let source = "__device__ float sum;
        __global__ void k() { atomicAdd(&sum, 0.1f); }
        int main() { k<<<2, 2>>>(); return cudaDeviceSynchronize(); }";
    let project = Project::with(&[("sum.cu", source)]);
    project.atomscope("check --deny warnings --sarif r.sarif sum.cu").exits(0).says("adds at sum.cu:2;");
    assert_eq!(project.json("r.sarif")["runs"][0]["results"], serde_json::json!([]));
}

#[test]
fn atomic_copies_are_named_if_cores_add_floats_to_one_cell() {
    let source = format!(
        r#"#include "{}"
        template <class T> __aicore__ void add(GM_ADDR to) {{
            Writer<T> writer;
            writer.Init();
            auto local = writer.Stage(T(1));
            AscendC::SetAtomicAdd<T>();
            AscendC::DataCopy(writer.Global(to), local, writer.count); // unordered
            AscendC::SetAtomicNone();
            writer.queue.FreeTensor(local);
        }}
        __global__ __aicore__ void floats(GM_ADDR to) {{ add<float>(to); }}
        __global__ __aicore__ void integers(GM_ADDR to) {{ add<int32_t>(to); }}
        __global__ __aicore__ void apart(GM_ADDR to) {{ add<float>(to + 256 * AscendC::GetBlockIdx()); }}
        int main() {{
            Host host;
            floats<<<4, nullptr, host.stream>>>(host.filled(64, 0.0f));
            integers<<<4, nullptr, host.stream>>>(host.filled(64, 0.0f));
            uint8_t *tiles = host.filled(256, 0.0f);
            for (int launch = 0; launch < 2; launch++) apart<<<4, nullptr, host.stream>>>(tiles);
            return host.first<float>(tiles) != 2;
        }}"#,
        harness::path("cases/ascend_case.h").display()
    );
    for (kernel, expected) in [("floats", marked(&source)), ("integers", [].into()), ("apart", [].into())] {
        let outcome =
            Program::text("sums.asc", &source).flags(["--kernel", kernel]).check_both_ways().clean();
        assert_eq!(named(&outcome), expected, "{outcome}");
    }
}

#[test]
fn opencls_usual_loop_is_named() {
    let source = "kernel void test(global int *a, global int *b) {
        union { int bits; float real; } old, sum;
        do {
            old.bits = atomic_or(a, 0);
            sum.real = old.real + 0.1f;
        } while (atomic_cmpxchg(a, old.bits, sum.bits) != old.bits); // unordered compare_exchange
    }";
    let project = Project::with(&[("sum.cl", source)]);
    let host =
        Program::file("cases/cl_host.cpp").flags(["-lOpenCL"]).args([project.path("sum.cl").display()]);
    let outcome = host.args([2, 8, 0]).check_both_ways().clean();
    assert_eq!(named(&outcome), marked(source), "{outcome}");
}
