//! `check` as CI uses it: filters, schedules, many processes, interrupts and report files.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::harness::{self, COULD_NOT, FOUND_ERRORS, Outcome, Program};
use crate::project::Project;

/// Each argument names a step.
const STEPS: &str = r#"#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>
__global__ void racy(int *p) { *p += 1; }
__global__ void benign(int *p) { *p = 1; }
__global__ void excused(int *p) { *p += 1; } // atomscope: allow(data-race)
__global__ void stale(int *p) { *p = 1; }
// No trial sees past its own launch, so only another seed makes block 0 the last.
__global__ void leave_last(int *p) { atomicExch(p, blockIdx.x); }
__global__ void by_order(int *p) { p[*p == 0 ? 64 : 1] = 1; }
__global__ void wide(int *p) { p[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
int *zeros(size_t count) {
    int *p;
    cudaMalloc(&p, count * sizeof *p);
    cudaMemset(p, 0, count * sizeof *p);
    return p;
}
int main(int, char **argv) {
    while (*++argv) {
        std::string step = *argv;
        int *p = zeros(64);
        if (step == "racy") racy<<<2, 1>>>(p);
        if (step == "benign") benign<<<2, 1>>>(p);
        if (step == "excused") excused<<<2, 1>>>(p);
        if (step == "stale") cudaFree(p), stale<<<1, 1>>>(p);
        if (step == "by_order") leave_last<<<2, 1>>>(p), by_order<<<1, 1>>>(p);
        if (step == "wide") wide<<<1 << 14, 256>>>(zeros(1 << 22));
        if (step == "abort") abort();
        if (step == "wait") puts("waiting"), fflush(stdout), pause();
        cudaDeviceSynchronize();
    }
}
"#;

fn check(flags: &str, steps: &str) -> Outcome {
    Program::text("steps.cu", STEPS).flags(flags.split_whitespace()).args(steps.split(' ')).check()
}

fn project() -> Project {
    Project::with(&[("steps.cu", STEPS)])
}

#[test]
fn a_finding_has_both_work_items_and_the_allocation() {
    let outcome =
        check("", "racy").exits(FOUND_ERRORS).says("steps.cu:5:").says("of block 0)").says("of block 1)");
    let outcome = outcome.says("allocated at steps.cu:15, from steps.cu:22").says("1 error, 0 warnings");
    assert!(outcome.stdout.is_empty() && !outcome.stderr.contains('\x1b'), "{outcome}");
    let finding = &outcome.findings()[0];
    assert_eq!((&finding["kernel"], &finding["allocation"]["bytes"]), (&json!("racy"), &json!(256)));
    assert_eq!(finding["sites"][1]["work_item"]["group"], json!([1, 0, 0]));
    check("", "stale").exits(FOUND_ERRORS).says("freed at steps.cu:26");
}

#[test]
fn a_race_between_two_copies_is_worded_in_their_api() {
    let source = "#include <hip/hip_runtime.h>
        __global__ void nothing() {}
        int main() {
            nothing<<<1, 1>>>();
            int *p;
            hipStream_t streams[2];
            if (hipMalloc(&p, 4)) return 1;
            for (int i = 0; i < 2; i++)
                if (hipStreamCreate(streams + i) || hipMemsetAsync(p, i + 1, 4, streams[i])) return 1;
            return hipDeviceSynchronize();
        }";
    Program::text("fills.hip", source).check().exits(FOUND_ERRORS).says("`hipStreamWaitEvent`");
    let source = source.replace("hip/hip_", "cuda_").replace("hip", "cuda");
    Program::text("fills.cu", &source).check().exits(FOUND_ERRORS).says("`cudaStreamWaitEvent`");
}

#[test]
fn warnings_pass_unless_they_are_denied() {
    assert_eq!(check("", "benign").exits(0).findings()[0]["severity"], "warning");
    assert_eq!(check("--deny warnings", "benign").exits(FOUND_ERRORS).findings()[0]["severity"], "error");
}

#[test]
fn findings_can_be_allowed_by_flag_comment_and_file() {
    assert_eq!(
        check("--allow data-race", "racy benign").exits(0).says("1 suppressed").kinds(),
        ["same-value-write"]
    );
    check("", "excused").clean().says("1 suppressed");
    let project = project();
    project.write("known", "version 1\nkind=data-race kernel=ra* path=steps.cu\n");
    project.atomscope("check --suppressions known steps.cu -- racy").exits(0).says("1 suppressed");
    project.atomscope("check --suppressions known steps.cu -- racy stale").exits(FOUND_ERRORS);
}

#[test]
fn a_suppressed_race_takes_no_other_on_its_lines_with_it() {
    let source = "void clear(int *p, cudaStream_t stream) { if (cudaMemsetAsync(p, 0, 4, stream)) abort(); }
        __device__ void set(int *p) { *p = 1; }
        __global__ void reviewed(int *p) { set(p); }
        __global__ void fresh(int *p) { set(p); }
        int main() {
            int *first, *second;
            cudaStream_t fills, kernels;
            cudaMalloc(&first, 4), cudaMalloc(&second, 4), cudaStreamCreate(&fills), cudaStreamCreate(&kernels);
            clear(first, fills), reviewed<<<1, 1, 0, kernels>>>(first);
            clear(second, fills), fresh<<<1, 1, 0, kernels>>>(second);
            return cudaDeviceSynchronize();
        }";
    let project = Project::with(&[("helper.cu", source), ("known", "version 1\nkernel=reviewed\n")]);
    let outcome = project.atomscope("check --suppressions known helper.cu").exits(FOUND_ERRORS);
    outcome.says("in kernel `fresh`").says("1 suppressed");
}

#[test]
fn kernels_outside_the_pattern_are_named_as_unchecked() {
    let outcome = check("--kernel ben*", "racy benign").exits(0).says("1 kernel outside --kernel (`racy`)");
    assert_eq!(outcome.kinds(), ["same-value-write"]);
    let outcome = check("--kernel typo", "racy").exits(COULD_NOT).says("NOTHING WAS CHECKED");
    assert_eq!(outcome.report["summary"]["complete"], false);
    check("--kernel ben* --kernel rayc", "racy benign").exits(COULD_NOT).says("matches `--kernel rayc`");
}

#[test]
fn more_schedules_find_more_and_the_seed_repeats_it() {
    check("--schedule forward", "by_order").clean();
    let outcome = check("--schedules 3", "by_order racy").exits(FOUND_ERRORS).says("`--seed 1` repeats it");
    assert_eq!(outcome.kinds(), ["data-race", "out-of-bounds"], "{outcome}");
    assert_eq!(outcome.report["summary"]["seeds"], json!([0, 1, 2]));
    for flags in ["--seed 1", "--schedule reverse"] {
        assert_eq!(check(flags, "by_order").kinds(), ["out-of-bounds"]);
    }
}

#[test]
fn many_processes_make_one_report_in_json_and_sarif() {
    let project = project();
    project.atomscope("cc steps.cu -o steps").exits(0);
    project.write("suite.sh", "./steps racy & ./steps racy benign & ./steps racy; wait");
    project
        .atomscope("check --report r.json --sarif r.sarif -- sh suite.sh")
        .exits(FOUND_ERRORS)
        .says("4 launches of 2 kernels");
    let (report, once) = (project.json("r.json"), check("", "racy").findings()[0]["count"].as_u64().unwrap());
    assert_eq!((&report["version"], &report["findings"][0]["count"]), (&json!(1), &json!(3 * once)));

    let sarif = project.json("r.sarif");
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    let outline: Vec<_> = results.iter().map(|result| json!([result["ruleId"], result["level"]])).collect();
    assert_eq!(outline, [json!(["data-race", "error"]), json!(["same-value-write", "warning"])]);
    let location = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(
        (&location["artifactLocation"]["uri"], &location["region"]["startLine"]),
        (&json!("steps.cu"), &json!(5))
    );
}

#[test]
fn a_crash_keeps_the_findings() {
    check("", "racy abort").exits(FOUND_ERRORS).says("Aborted").says("THE CHECK IS INCOMPLETE");
    assert_eq!(check("", "benign abort").exits(128 + libc::SIGABRT).kinds(), ["same-value-write"]);
}

#[test]
fn an_interrupt_keeps_the_findings_and_skips_the_other_schedules() {
    let project = project();
    let mut command = project.command("check --schedules 5 steps.cu -- racy wait");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    // A shell starts background jobs with SIGINT ignored, and tests may be one.
    harness::send_signal(child.id(), libc::SIGTERM);
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(FOUND_ERRORS), "{stderr}");
    assert!(
        stderr.contains("error[data-race]") && stderr.contains("4 of 5 schedules were not tried"),
        "{stderr}"
    );
}

#[test]
fn the_memory_limit_stops_the_check_and_keeps_the_findings() {
    let outcome = check("--memory-limit 32M", "benign wide").exits(COULD_NOT).says("--memory-limit");
    assert_eq!(outcome.kinds(), ["same-value-write"]);
    assert_eq!(outcome.report["summary"]["complete"], false);
}

#[test]
fn a_program_with_no_kernels_is_not_passed_off_as_clean() {
    let project = project();
    project.atomscope("check --report r.json -- true").exits(COULD_NOT).says("NOTHING WAS CHECKED");
    let report = project.json("r.json");
    assert_eq!((&report["findings"], &report["summary"]["complete"]), (&json!([]), &json!(false)));
}

#[test]
fn an_incomplete_check_keeps_other_statuses_and_can_be_allowed() {
    let project = project();
    project.atomscope("check -- false").exits(1);
    project.atomscope("check --allow incomplete -- false").exits(1);
    project.atomscope("check --build-only steps.cu").exits(0);
    project
        .atomscope("check --allow incomplete --report r.json -- true")
        .exits(0)
        .says("NOTHING WAS CHECKED");
    assert_eq!(project.json("r.json")["summary"]["complete"], false);
    check("--allow guard-read,incomplete --kernel racy --kernel typo", "racy").exits(FOUND_ERRORS);
    check("--allow incomplete --memory-limit 16M", "wide").exits(COULD_NOT);
}

#[test]
fn every_schedule_reads_the_input_or_the_check_is_incomplete() {
    let source = "__global__ void nothing() {}
        int main() { while (getchar() == 'x') nothing<<<1, 1>>>(); }";
    let project = Project::with(&[("reads.cu", source), ("input", "xx")]);
    let check = |input: Stdio| {
        let outcome =
            Outcome::of(project.command("check --schedules 3 --report r.json reads.cu").stdin(input));
        let summary = &project.json("r.json")["summary"];
        (outcome.status, summary["launches"].clone(), summary["complete"].clone())
    };
    assert_eq!(check(std::fs::File::open(project.path("input")).unwrap().into()), (0, json!(6), json!(true)));
    let (pipe, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"xx.").unwrap();
    drop(writer);
    assert_eq!(check(pipe.into()), (COULD_NOT, json!(2), json!(false)));
}
