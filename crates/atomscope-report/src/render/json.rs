//! The JSON report. This is a stable format: add fields, and change none.

use serde_json::{Value, json};

use crate::baseline::Fingerprint;
use crate::reviewed::LIST_VERSION;
use crate::symbolize::Symbols;
use crate::{Allocation, FloatSum, Found, Frame, Place, Report, Site, short_name};

pub const VERSION: u32 = 1;

pub fn document(report: &Report) -> Value {
    let summary = &report.summary;
    json!({
        "version": VERSION,
        "findings": report.findings.iter().map(|found| finding(found, &report.symbols)).collect::<Value>(),
        "baselined": report.baselined.iter().map(|found| finding(found, &report.symbols)).collect::<Value>(),
        "summary": {
            "complete": summary.is_complete(),
            "errors": report.errors(),
            "warnings": report.warnings(),
            "suppressed": summary.suppressed,
            "baseline": summary.baseline.map(|it| json!({ "matched": it.found_again, "absent": it.absent })),
            "reviewed": summary.reviews().map(|(review, count)| json!({
                "name": review.name,
                "library": review.library,
                "versions": review.versions,
                "reason": review.reason,
                "count": count,
            })).collect::<Value>(),
            "reviewed_list": LIST_VERSION,
            "seeds": summary.seeds,
            "kernels": summary.kernels,
            "skipped_kernels": summary.skipped_kernels,
            "launches": summary.launches,
            "launch_limit": summary.launch_limit,
            "skipped_launches": summary.skipped_launches,
            "work_items": summary.work_items,
            "accesses": summary.accesses,
            "trials": summary.trials,
            "stale_reads": summary.stale_reads_before_failure.iter().chain(&summary.other_stale_reads).collect::<Vec<_>>(),
            "unordered_float_sums": summary.unordered_float_sums.iter().map(float_sum).collect::<Value>(),
            "explored": summary.explored.as_ref().map(|explored| json!({
                "finished": explored.is_finished(),
                "launches": explored.launches,
                "schedules": explored.schedules,
                "outcomes": explored.outcomes,
                "bounds": explored.bounds,
            })),
            "failures": summary.failure.iter().chain(&summary.refusals).collect::<Vec<_>>(),
            "limits": summary.limits,
            "never_checked": summary.never_checked(),
        },
    })
}

fn finding(Found { finding, seed, fingerprints, .. }: &Found, symbols: &Symbols) -> Value {
    json!({
        "kind": finding.kind.name(),
        "severity": finding.severity.name(),
        "kernel": finding.kernel,
        "short_kernel": short_name(&finding.kernel),
        "fingerprints": fingerprints.iter().map(Fingerprint::stored).collect::<Value>(),
        "message": finding.message,
        "notes": finding.notes,
        "help": finding.help,
        "test": finding.test,
        "count": finding.count,
        "seed": seed,
        "sites": finding.sites.iter().map(site).collect::<Value>(),
        "allocation": finding.allocation.as_ref().map(|memory| allocation(memory, symbols)),
    })
}

fn site(site: &Site) -> Value {
    let mut value = place(&site.place);
    value["label"] = json!(site.label);
    value["callers"] = site.callers.iter().map(place).collect();
    value["library"] = json!(site.library().map(|library| library.name()));
    value["inside"] = site.inside.iter().map(place).collect();
    value["launch"] = site.launch.iter().map(place).collect();
    value["work_item"] = json!(site.item.as_ref().map(|item| {
        json!({ "kernel": item.kernel, "device": item.device, "group": item.group, "local": item.local })
    }));
    value
}

fn float_sum(sum: &FloatSum) -> Value {
    let mut value = place(&sum.place);
    value["result_used"] = json!(sum.is_result_used);
    value["compare_exchange"] = json!(sum.is_in_loop);
    value["between_launches"] = json!(sum.spans_launches);
    value
}

fn place(place: &Place) -> Value {
    json!({ "file": place.shown_file(), "line": place.line, "column": place.column, "text": place.text })
}

fn allocation(allocation: &Allocation, symbols: &Symbols) -> Value {
    let stack = |frames: &[Frame]| symbols.places(frames).iter().map(place).collect::<Value>();
    json!({
        "name": allocation.name,
        "bytes": allocation.bytes,
        "offset": allocation.offset,
        "made": stack(&allocation.made),
        "freed": stack(&allocation.freed),
    })
}
