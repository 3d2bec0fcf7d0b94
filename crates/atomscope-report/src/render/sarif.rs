//! The report as SARIF 2.1.0, for code-scanning services and editors.
//!
//! GitHub rejects a whole upload for one result without a location, or for passing one of its limits. So every result
//! gets a location, and whatever has to be left out is named.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use atomscope_image::{Key, paths};
use serde_json::{Value, json};

use super::text;
use crate::symbolize::Symbols;
use crate::{Found, Kind, Library, Place, Report, Site, add_once, counted, short_name};

/// GitHub keeps no more of a run's results, or of a result's locations.
const MOST_RESULTS: usize = 5000;
const MOST_LOCATIONS: usize = 100;
const MOST_NOTIFICATIONS: usize = 100;
/// GitHub takes 10 MB after compression. The results stay below that without any.
const MOST_RESULT_BYTES: usize = 8 << 20;
/// For a message or a line of source.
const MOST_CHARACTERS: usize = 4000;

const SEE_REPORT: &str = "the text and JSON reports have all";

pub fn document(report: &Report) -> Value {
    let summary = &report.summary;
    let rule = |kind: &Kind| {
        json!({
            "id": kind.name(),
            "shortDescription": { "text": kind.meaning() },
            "defaultConfiguration": { "level": kind.severity().name() },
        })
    };
    let failures = summary.failure.iter().chain(&summary.refusals).map(|text| ("error", text.as_str()));
    let limits = summary.limits.iter().map(String::as_str).chain(summary.why_nothing_was_checked());
    let notification = |(level, text): (&str, &str)| json!({ "level": level, "message": message(text) });
    let mut notifications: Vec<Value> =
        failures.chain(limits.map(|text| ("warning", text))).map(notification).collect();
    notifications.extend(
        summary.past_launch_limit().map(|text| notification(("note", &format!("not checked: {text}")))),
    );
    notifications.extend(summary.reviewed().map(|text| notification(("note", &text))));
    let state = summary.baseline.map(|_| "new");
    let (new, old) = (report.findings.iter(), report.baselined.iter());
    let findings: Vec<_> =
        new.map(|found| (found, state)).chain(old.map(|found| (found, Some("unchanged")))).collect();
    if notifications.len() > MOST_NOTIFICATIONS {
        let left_out = counted(notifications.split_off(MOST_NOTIFICATIONS).len(), "more message");
        notifications.push(notification(("warning", &format!("{left_out}; {SEE_REPORT}"))));
    }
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
            "invocations": [{ "executionSuccessful": summary.is_complete(), "toolExecutionNotifications": notifications }],
            "results": Results::new(&report.symbols).of(&findings),
        }],
    })
}

fn message(text: &str) -> Value {
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => json!({ "text": format!("{}... ({SEE_REPORT})", &text[..end]) }),
        None => json!({ "text": text }),
    }
}

struct Results<'a> {
    symbols: &'a Symbols,
    here: PathBuf,
    /// Services match paths against it.
    checkout: PathBuf,
    /// How many results have had each fingerprint.
    fingerprints: HashMap<Key, u32>,
}

impl<'a> Results<'a> {
    fn new(symbols: &'a Symbols) -> Self {
        let here = std::env::current_dir().unwrap_or_default();
        let checkout =
            here.ancestors().find(|directory| directory.join(".git").exists()).unwrap_or(&here).into();
        Self { symbols, here, checkout, fingerprints: HashMap::new() }
    }

    /// Each finding comes with its state against a baseline. New errors come first, so it is others that go without a
    /// result. The last result then counts them.
    fn of(mut self, findings: &[(&Found, Option<&str>)]) -> Vec<Value> {
        let (mut results, mut bytes) = (Vec::new(), 0);
        for (index, (found, state)) in findings.iter().enumerate() {
            let mut result = self.result(found);
            state.inspect(|state| result["baselineState"] = json!(state));
            // The file is indented, and a result lies four levels deep.
            bytes += format!("{result:#}").lines().map(|line| line.len() + 9).sum::<usize>();
            let left = findings.len() - index - 1;
            let is_full = left > 0 && (index + 1 == MOST_RESULTS || bytes > MOST_RESULT_BYTES);
            if is_full {
                let own = result["message"]["text"].as_str().unwrap_or_default();
                let text = format!(
                    "{own}\nThis file has no room for {}; {SEE_REPORT}.",
                    counted(left, "more finding")
                );
                result["message"]["text"] = text.into();
            }
            results.push(result);
            if is_full {
                break;
            }
        }
        results
    }

    fn result(&mut self, found: &Found) -> Value {
        let Found { finding, seed, .. } = found;
        let (mut located, unlocated): (Vec<&Site>, Vec<&Site>) =
            finding.sites.iter().partition(|site| site.place.line > 0);
        let mut paragraphs = vec![finding.message.clone()];
        paragraphs.extend(unlocated.iter().map(|site| text::label(found, site)));
        paragraphs.extend(finding.allocation.iter().map(|allocation| text::memory(allocation, self.symbols)));
        if located.len() > MOST_LOCATIONS {
            paragraphs
                .push(format!("{}; {SEE_REPORT}", counted(located.len() - MOST_LOCATIONS, "more line")));
        }
        located
            .iter()
            .filter_map(|site| text::way_into_library(site))
            .for_each(|way| add_once(&mut paragraphs, way));
        paragraphs.extend(finding.notes.iter().cloned());
        paragraphs.extend(text::python_context(found));
        paragraphs.push(format!("help: {}", finding.help));

        // An alert is shown at its first location, which should be in the user's own code.
        if let Some(first) = located.iter().position(|site| site.place.is_users()) {
            located[..=first].rotate_right(1);
        }
        let location = |(id, site): (usize, &&Site)| json!({ "id": id, "message": message(&text::label(found, site)), "physicalLocation": self.place(&site.place) });
        let mut locations = located.iter().take(MOST_LOCATIONS).enumerate().map(location);
        let first = locations.next().unwrap_or_else(|| json!({ "physicalLocation": self.stand_in(found) }));
        let related: Value = locations.collect();
        json!({
            "ruleId": finding.kind.name(),
            "level": finding.severity.name(),
            "message": message(&paragraphs.join("\n")),
            "locations": [first],
            "relatedLocations": related,
            "occurrenceCount": finding.count.max(1),
            "partialFingerprints": { "atomscope/v1": self.fingerprint(found).to_string() },
            "properties": { "kernel": short_name(&finding.kernel), "seed": seed },
        })
    }

    /// Line numbers are left out, so that an alert survives edits above it. Findings that are then alike are counted.
    fn fingerprint(&mut self, Found { finding, .. }: &Found) -> Key {
        let mut texts: Vec<_> = finding.sites.iter().map(|site| site.place.text.trim()).collect();
        texts.sort_unstable();
        let key = Key::of_value(&(finding.kind.name(), &finding.kernel, texts));
        let count = self.fingerprints.entry(key).or_default();
        *count += 1;
        if *count == 1 { key } else { Key::of_value(&(key, *count)) }
    }

    fn place(&self, place: &Place) -> Value {
        let column = place.text[..place.column_offset().unwrap_or(0)].chars().count() + 1;
        let mut location = json!({
            "artifactLocation": { "uri": self.uri(&place.file) },
            "region": { "startLine": place.line, "startColumn": column },
        });
        if place.text.len() <= MOST_CHARACTERS {
            location["contextRegion"] = json!({ "startLine": place.line, "snippet": { "text": place.text } });
        }
        location
    }

    /// For a finding with no line: where its memory was allocated, or else the program that has no debug information.
    fn stand_in(&self, Found { finding, .. }: &Found) -> Value {
        let made = finding.allocation.as_ref().map_or(&[][..], |allocation| &allocation.made);
        if let Some(place) = self.symbols.places(made).first() {
            return self.place(place);
        }
        let modules =
            || finding.sites.iter().flat_map(|site| &site.host_frames).chain(made).map(|frame| &frame.module);
        let files = finding.sites.iter().map(|site| &site.place.file).filter(|file| !file.is_empty());
        let file =
            files.chain(modules().filter(|module| Library::of(module).is_none())).chain(modules()).next();
        json!({ "artifactLocation": { "uri": self.uri(file.map_or("", |file| file)) }, "region": { "startLine": 1 } })
    }

    /// Relative to the checkout where it can be.
    fn uri(&self, file: &str) -> String {
        let file = Path::new(if file.is_empty() { "unknown" } else { file });
        let path = if file.is_absolute() {
            paths::seen_from(&self.checkout, file)
        } else {
            let whole = paths::tidy(&self.here.join(file));
            whole.strip_prefix(&self.checkout).unwrap_or(&whole).into()
        };
        let encode = |byte: &u8| match byte {
            b'/' | b'.' | b'-' | b'_' | b'~' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
                char::from(*byte).to_string()
            }
            _ => format!("%{byte:02X}"),
        };
        let encoded: String = path.as_os_str().as_encoded_bytes().iter().map(encode).collect();
        if path.is_absolute() { format!("file://{encoded}") } else { encoded }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dialect, Finding};

    fn found(lines: u32, text: &str) -> Found {
        let site = |line| Site {
            place: Place { file: "a.cu".into(), line, column: 1, text: text.into(), ..Place::default() },
            ..Site::default()
        };
        let finding = Finding {
            sites: (1..=lines).map(site).collect(),
            ..Finding::new(Kind::DataRace, "k", "race", "mend")
        };
        Found::new(finding, 0, Dialect::Cuda)
    }

    fn results(findings: &[Found]) -> Vec<Value> {
        Results::new(&Symbols::default()).of(&Vec::from_iter(findings.iter().map(|found| (found, None))))
    }

    fn says(result: &Value, text: &str) -> bool {
        result["message"]["text"].as_str().unwrap().contains(text)
    }

    #[test]
    fn a_finding_with_no_site_has_a_location() {
        let location = &results(&[found(0, "")])[0]["locations"][0]["physicalLocation"];
        assert!(location["artifactLocation"]["uri"].as_str().unwrap().ends_with("unknown"));
        assert_eq!(location["region"]["startLine"], 1);
    }

    #[test]
    fn what_passes_a_limit_is_counted() {
        let many = results(&vec![found(1, "x"); 5003]);
        assert!(many.len() == 5000 && says(&many[4999], "no room for 3 more findings"));
        assert_ne!(many[0]["partialFingerprints"], many[1]["partialFingerprints"]);

        let wide = &results(&[found(1200, "x")])[0];
        assert!(wide["relatedLocations"].as_array().unwrap().len() == 99 && says(wide, "1100 more lines"));

        let large = results(&vec![found(100, &"x".repeat(MOST_CHARACTERS)); 30]);
        assert!(says(large.last().unwrap(), &format!("no room for {} more", 30 - large.len())));
        assert!(format!("{:#}", Value::from(large)).len() < 10_000_000);
    }
}
