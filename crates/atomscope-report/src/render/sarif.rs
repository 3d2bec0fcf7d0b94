//! The report as SARIF 2.1.0, for code-scanning services and editors.

use std::path::Path;

use atomscope_image::Key;
use serde_json::{Value, json};

use super::text;
use crate::symbolize::Symbols;
use crate::{Found, Kind, Report, Site};

pub fn document(report: &Report) -> Value {
    let summary = &report.summary;
    let rule = |kind: &Kind| {
        json!({
            "id": kind.name(),
            "shortDescription": { "text": kind.meaning() },
            "defaultConfiguration": { "level": kind.severity().name() },
        })
    };
    let notification = |level, text: &str| json!({ "level": level, "message": { "text": text } });
    let failures = summary.failure.iter().chain(&summary.refusals).map(|text| notification("error", text));
    let limits = summary.limits.iter().map(String::as_str).chain(summary.why_nothing_was_checked());
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "atomscope",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Kind::ALL.iter().map(rule).collect::<Value>(),
            } },
            "columnKind": "unicodeCodePoints",
            "invocations": [{
                "executionSuccessful": summary.is_complete(),
                "toolExecutionNotifications": failures.chain(limits.map(|text| notification("warning", text))).collect::<Value>(),
            }],
            "results": report.findings.iter().map(|found| result(found, &report.symbols)).collect::<Value>(),
        }],
    })
}

fn result(found: &Found, symbols: &Symbols) -> Value {
    let Found { finding, seed, .. } = found;
    let mut paragraphs = vec![finding.message.clone()];
    paragraphs.extend(finding.allocation.iter().map(|allocation| text::memory(allocation, symbols)));
    paragraphs.extend(finding.notes.iter().cloned());
    paragraphs.push(format!("help: {}", finding.help));
    let located = finding.sites.iter().filter(|site| site.place.line > 0);
    let mut locations = located.enumerate().map(|(id, site)| location(found, id, site));
    // Line numbers are left out, so that an alert survives edits above it.
    let mut texts: Vec<_> = finding.sites.iter().map(|site| site.place.text.trim()).collect();
    texts.sort_unstable();
    json!({
        "ruleId": finding.kind.name(),
        "level": finding.severity.name(),
        "message": { "text": paragraphs.join("\n") },
        "locations": locations.next().into_iter().collect::<Value>(),
        "relatedLocations": locations.collect::<Value>(),
        "occurrenceCount": finding.count.max(1),
        "partialFingerprints": { "atomscope/v1": Key::of_value(&(finding.kind.name(), &finding.kernel, texts)).to_string() },
        "properties": { "kernel": finding.kernel, "seed": seed },
    })
}

fn location(found: &Found, id: usize, site: &Site) -> Value {
    let place = &site.place;
    let before = place.text.get(..place.column.saturating_sub(1) as usize).unwrap_or_default();
    json!({
        "id": id,
        "message": { "text": text::label(found, site) },
        "physicalLocation": {
            "artifactLocation": { "uri": uri(&place.file) },
            "region": { "startLine": place.line, "startColumn": before.chars().count() + 1 },
            "contextRegion": { "startLine": place.line, "snippet": { "text": place.text } },
        },
    })
}

/// Relative to the working directory where it can be: services match it against the checkout.
fn uri(file: &str) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let path = Path::new(file).strip_prefix(here).unwrap_or(Path::new(file));
    let encode = |byte: &u8| match byte {
        b'/' | b'.' | b'-' | b'_' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(*byte).to_string()
        }
        _ => format!("%{byte:02X}"),
    };
    let encoded: String = path.as_os_str().as_encoded_bytes().iter().map(encode).collect();
    if path.is_absolute() { format!("file://{encoded}") } else { encoded }
}
