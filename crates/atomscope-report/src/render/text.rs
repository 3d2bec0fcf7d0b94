//! The report for people.

use std::collections::BTreeMap;
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};

use crate::symbolize::Symbols;
use crate::{
    Allocation, Found, Place, Report, Severity, Site, add_once, counted, float_sums, printable,
    printable_line, short_name,
};

/// The JSON report has all.
const MOST_STALE_READS: usize = 5;

/// The findings, then what went wrong, then the summary.
pub fn blocks(report: &Report, colored: bool) -> Vec<String> {
    let renderer = if colored { Renderer::styled() } else { Renderer::plain() };
    let summary = &report.summary;
    let titled = |level: Level, title: String| {
        renderer.render(&[Group::with_title(level.primary_title(printable(&title)))])
    };
    let findings = report.findings.iter().map(|found| finding(found, &report.symbols, summary.checking));
    let mut blocks: Vec<_> = findings.map(|group| renderer.render(&[group]) + "\n").collect();
    let (error, warning) =
        (Level::ERROR.with_name("atomscope: error"), Level::WARNING.with_name("atomscope: warning"));
    blocks.extend(summary.refusals.iter().map(|refusal| titled(error.clone(), refusal.clone())));
    blocks.extend(summary.limits.iter().map(|limit| titled(warning.clone(), limit.clone())));
    let note = Level::NOTE.with_name("atomscope: note");
    let before_failure = summary.stale_reads_before_failure.iter().take(MOST_STALE_READS);
    blocks.extend(
        before_failure.map(|read| titled(note.clone(), format!("before the program failed, {read}"))),
    );
    // A finding or a stale read explains the failure better.
    let is_unexplained = report.errors() == 0 && summary.stale_reads_before_failure.is_empty();
    blocks.extend(summary.interleaved_before_failure.iter().filter(|_| is_unexplained).map(|kernel| {
        let title = format!(
            "before the program failed, `{}` had its atomics interleaved, and gave another result than with none; look for a decision or a store that rests on an earlier atomic read",
            short_name(kernel)
        );
        titled(note.clone(), title)
    }));
    if let Some(reason) = summary.why_nothing_was_checked() {
        blocks.push(titled(warning, format!("NOTHING WAS CHECKED: {reason}")));
    } else if summary.checking && !summary.kernels.is_empty() {
        blocks.push(titled(Level::NOTE.with_name("atomscope"), verdict(report)));
        let mut lines = vec![format!("  checked: {}", summary.checked())];
        lines.extend(summary.reviewed().map(|reviewed| format!("  reviewed: {reviewed}")));
        lines.extend(summary.explored.iter().map(|explored| format!("  explored: {explored}")));
        if !summary.other_stale_reads.is_empty() {
            let loads = counted(summary.other_stale_reads.len(), "atomic load");
            lines.push(format!(
                "  stale values: {loads} returned one, as the memory model allows (--report lists them)"
            ));
        }
        lines.extend(
            float_sums::note(&summary.unordered_float_sums).map(|note| format!("  float sums: {note}")),
        );
        lines.push(format!("  not checked: {}", summary.not_checked()));
        blocks.push(printable(&lines.join("\n")));
    }
    blocks
}

fn verdict(report: &Report) -> String {
    let mut verdict =
        format!("{}, {}", counted(report.errors(), "error"), counted(report.warnings(), "warning"));
    if report.summary.suppressed > 0 {
        verdict += &format!(", {} suppressed", report.summary.suppressed);
    }
    if let Some(matched) = report.summary.baseline {
        verdict += &format!(", {} in the baseline", matched.found_again);
        verdict
            .extend((matched.absent > 0).then(|| format!(" (and {} of its own not seen)", matched.absent)));
    }
    if !report.summary.is_complete() {
        verdict += "; THE CHECK IS INCOMPLETE";
    }
    verdict
}

fn finding<'a>(found: &'a Found, symbols: &Symbols, checking: bool) -> Group<'a> {
    let Found { finding, seed, .. } = found;
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let (quoted, unquoted): (Vec<&Site>, Vec<&Site>) =
        finding.sites.iter().partition(|site| !site.place.text.trim().is_empty());
    let mut notes: Vec<String> = Vec::new();
    for site in unquoted {
        let place = if site.place.line > 0 { format!("{}: ", site.place) } else { String::new() };
        notes.push(place + &label(found, site));
    }
    for site in &finding.sites {
        let callers = site.callers.iter().filter(|caller| caller.library().is_none());
        let callers: Vec<_> = callers.map(Place::to_string).collect();
        if !callers.is_empty() {
            add_once(&mut notes, format!("{} is reached from {}", site.place, callers.join(", from ")));
        }
        way_into_library(site).into_iter().for_each(|note| add_once(&mut notes, note));
    }
    notes.extend(finding.allocation.iter().map(|allocation| memory(allocation, symbols)));
    notes.extend(finding.notes.iter().cloned());
    notes.extend(python_context(found));
    let has_kernel = finding.sites.is_empty() || finding.sites.iter().any(|site| site.item.is_some());
    let kernel =
        if has_kernel { format!(" in kernel `{}`", short_name(&finding.kernel)) } else { String::new() };
    let repeat = if checking { format!("; `--seed {seed}` repeats it") } else { String::new() };
    notes.push(format!("seen {}{kernel}{repeat}", counted(finding.count, "time")));
    level
        .primary_title(printable(&finding.message))
        .id(finding.kind.name())
        .elements(snippets(found, quoted))
        .elements(notes.into_iter().map(|note| Level::NOTE.message(printable(&note))))
        .element(Level::HELP.message(printable(&finding.help)))
}

/// Which launch and which test it came from. In Python one kernel is launched from many places.
pub fn python_context(Found { finding, dialect, .. }: &Found) -> Option<String> {
    let mut launches = Vec::new();
    for site in finding.sites.iter().filter(|site| dialect.is_python() && !site.launch.is_empty()) {
        add_once(&mut launches, Vec::from_iter(site.launch.iter().map(Place::to_string)).join(", from "));
    }
    let launched = (!launches.is_empty()).then(|| format!("launched at {}", launches.join(" and at ")));
    let test = finding.test.as_ref().map(|test| format!("in the test `{test}`"));
    [launched, test].into_iter().flatten().reduce(|launched, test| format!("{launched}, {test}"))
}

/// What happens at a site, and who does it.
pub fn label(Found { finding, dialect, .. }: &Found, site: &Site) -> String {
    let mut label = site.label.clone();
    label.extend(site.library().map(|library| format!(", inside {}", library.name())));
    let Some(own) = &site.item else { return label };
    let items = || finding.sites.iter().filter_map(|site| site.item.as_ref());
    label += &format!(" ({}", dialect.words().who(own, items()));
    if items().any(|item| item.kernel != own.kernel) {
        label += &format!(" of `{}`", short_name(&own.kernel));
    }
    if items().any(|item| item.device != 0) {
        label += &format!(" on device {}", own.device);
    }
    label + ")"
}

/// Where in a library the user's line leads. Only the JSON report has the frames between.
pub fn way_into_library(site: &Site) -> Option<String> {
    let innermost = site.inside.first().filter(|_| site.place.is_users())?;
    let how = if site.is_at_launch() { "launches the kernel, which gets to" } else { "leads to" };
    Some(format!("{} {how} {innermost}", site.place))
}

pub fn memory(Allocation { name, bytes, offset, made, freed }: &Allocation, symbols: &Symbols) -> String {
    let mut text = format!("at offset {offset} in {} of {name}", counted(*bytes, "byte"));
    for (verb, frames) in [("allocated", made), ("freed", freed)] {
        text.extend(symbols.describe(frames).map(|places| format!("; {verb} at {places}")));
    }
    text
}

/// One snippet for each file. Only the lines of the sites are known, and the snippet folds the rest.
fn snippets<'a>(found: &'a Found, mut sites: Vec<&'a Site>) -> Vec<Snippet<'a, Annotation<'a>>> {
    let mut snippets = Vec::new();
    while let Some(first) = sites.first().map(|site| &site.place) {
        let mut lines: BTreeMap<u32, &str> = BTreeMap::new();
        let fits = |Site { place, .. }: &&'a Site| {
            place.file == first.file && *lines.entry(place.line).or_insert(&place.text) == place.text
        };
        let (together, others): (Vec<&Site>, Vec<&Site>) = sites.into_iter().partition(fits);
        sites = others;
        for Site { place, .. } in &together {
            lines.entry(place.line.saturating_add(1)).or_insert(&place.next_text);
        }
        let first_line = lines.keys().next().copied().unwrap_or(1);
        let (mut source, mut starts, mut at) = (String::new(), BTreeMap::new(), first_line);
        for (line, text) in lines {
            source.extend((at..line).map(|_| '\n'));
            starts.insert(line, source.len());
            source += &printable_line(text);
            at = line;
        }
        let annotations = together.iter().map(|site| {
            let (start, span) = (starts[&site.place.line], word_at(&site.place));
            let is_access = found.finding.sites.iter().take(2).any(|access| access == *site);
            let kind = if is_access { AnnotationKind::Primary } else { AnnotationKind::Context };
            let shown = |offset: usize| start + printable_line(&site.place.text[..offset]).len();
            kind.span(shown(span.start)..shown(span.end)).label(printable_line(&label(found, site)))
        });
        let snippet =
            Snippet::source(source).path(printable_line(&first.shown_file())).line_start(first_line as usize);
        snippets.push(snippet.fold(true).annotations(annotations));
    }
    snippets
}

/// The identifier or character at the column; without one, the whole line.
fn word_at(place @ Place { text, .. }: &Place) -> Range<usize> {
    let start = place.column_offset().unwrap_or(text.len());
    let rest = &text[start..];
    let Some(first) = rest.chars().next() else {
        return text.len() - text.trim_start().len()..text.trim_end().len();
    };
    // Python's columns point to the start of a call such as `tl.load`, and not to its last name.
    let is_python = place.file_name().ends_with(".py");
    let in_word = |c: char| c.is_alphanumeric() || c == '_' || is_python && c == '.';
    let word = rest.find(|c| !in_word(c)).unwrap_or(rest.len());
    start..start + word.max(first.len_utf8())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Dialect, Finding, Kind, WorkItem};

    fn render(sites: Vec<Site>) -> String {
        let allocation = Some(Allocation { name: "device memory".into(), bytes: 4, ..Allocation::default() });
        let finding = Finding {
            sites,
            allocation,
            ..Finding::new(Kind::NarrowScope, "count", "too narrow", "widen it")
        };
        Renderer::plain().render(&[super::finding(
            &Found::new(finding, 7, Dialect::Cuda),
            &Symbols::default(),
            true,
        )])
    }

    fn site(text: &str, line: u32, column: u32, label: &str, group: Option<u32>) -> Site {
        let item = group.map(|group| WorkItem {
            kernel: "count".into(),
            device: 0,
            group: [group, 0, 0],
            local: [1, 2, 0],
        });
        Site {
            place: Place::in_text("a.cu", text, line, column),
            label: label.into(),
            item,
            ..Site::default()
        }
    }

    #[test]
    fn a_finding_shows_each_line_once_with_its_work_items() {
        let text = "\n*total = 1;\nbetween();\nfence();\n\n\n\nint seen = *total;\n";
        let sites = vec![
            site(text, 2, 2, "write", Some(0)),
            site(text, 8, 12, "read", Some(3)),
            site(text, 4, 1, "narrow", None),
        ];
        let expected = "\
error[narrow-scope]: too narrow
 --> a.cu:2:2
  |
2 | *total = 1;
  |  ^^^^^ write (thread (1, 2) of block 0)
3 | between();
4 | fence();
  | ----- narrow
...
8 | int seen = *total;
  |            ^ read (thread (1, 2) of block 3)
  |
  = note: at offset 0 in 4 bytes of device memory
  = note: seen 1 time in kernel `count`; `--seed 7` repeats it
  = help: widen it";
        assert_eq!(render(sites), expected);
    }

    #[test]
    fn any_column_and_a_missing_source_can_be_shown() {
        for column in 0..12 {
            assert!(
                render(vec![site("\té = ü; ", 1, column, "write", None)]).contains("^ write"),
                "{column}"
            );
        }
        assert!(render(vec![site("", 9, 1, "write", None)]).contains("note: a.cu:9: write"));
    }
}
