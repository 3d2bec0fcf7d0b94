//! The explanation as one page, with no script and nothing to fetch.

use std::collections::BTreeSet;

use atomscope_atomics::{Support, Target};

use super::explanation::{Explanation, Site, Verdict, group};
use super::grid::printable;
use super::targets::{letter, vendor_name};
use super::text::{NOT_COMPILED, context, names};

const STYLE: &str = include_str!("page.css");

/// A longer file shows only the lines near its sites.
const WHOLE_FILE_LINES: usize = 80;
const NEARBY_LINES: usize = 4;

/// Every piece of text that is not a literal of ours goes through here.
fn escape(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    let lines: Vec<String> = text.split('\n').map(|line| printable(&line.replace('\t', "    "))).collect();
    entities.iter().fold(lines.join("\n"), |text, (letter, entity)| text.replace(*letter, entity))
}

pub fn page(explanation: &Explanation) -> String {
    let files = group(explanation.sites.iter().enumerate().map(|entry| (entry.1.place.file.as_str(), entry)));
    let title = files.first().map_or("No atomics".into(), |(file, _)| format!("Atomics in {}", escape(file)));
    let key = |&support: &Support| format!("<span class=\"{support}\">{}</span> {support} ", letter(support));
    let legend: String = Support::ALL.iter().map(key).collect();
    let notes: String = explanation.notes.iter().map(|note| format!("<li>{}</li>\n", escape(note))).collect();
    let grids: String = files.iter().map(|(file, sites)| grid(explanation, file, sites)).collect();
    let details: String =
        explanation.sites.iter().enumerate().map(|(index, site)| details(explanation, index, site)).collect();
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>{title}</title>\n<style>\n{STYLE}</style>\n\
         </head>\n<body>\n<h1>{title}</h1>\n<p class=\"faint\">{}.</p>\n\
         <p class=\"legend\">{legend}<span class=\"native trap\">N</span> has a trap \
         <span class=\"absent\">·</span> not compiled for the chip. A cell leads to its details.</p>\n\
         <ul class=\"notes\">\n{notes}</ul>\n{grids}{details}</body>\n</html>",
        escape(&explanation.basis())
    )
}

/// A file's lines, with a row of cells beside each that has a site.
fn grid(explanation: &Explanation, file: &str, sites: &[(usize, &Site)]) -> String {
    let (targets, text) = (&explanation.targets, explanation.files[file].trim_start_matches('\u{feff}'));
    let vendors = group(targets.iter().map(|target| (vendor_name(*target), ())));
    let mut html = String::from("<table class=\"grid\">\n<thead><tr><th colspan=\"3\"></th>");
    html.extend(
        vendors
            .iter()
            .map(|(name, chips)| format!("<th class=\"vendor\" colspan=\"{}\">{name}</th>", chips.len())),
    );
    html += &format!("</tr>\n<tr><th colspan=\"2\" class=\"file\">{}</th><th></th>", escape(file));
    html.extend(targets.iter().map(|target| format!("<th class=\"chip\"><span>{target}</span></th>")));
    html += "</tr></thead>\n<tbody>\n";

    let lines: Vec<&str> = text.lines().collect();
    let numbers = sites.iter().map(|(_, site)| site.place.line as usize);
    let reach = if lines.len() <= WHOLE_FILE_LINES { lines.len() } else { NEARBY_LINES };
    let around =
        |line: usize| (line.saturating_sub(reach).max(1)..=(line + reach).min(lines.len())).chain([line]);
    let (mut previous, rest) = (0, format!("<td colspan=\"{}\"></td>", targets.len() + 1));
    for number in numbers.flat_map(around).collect::<BTreeSet<_>>() {
        if number > std::mem::replace(&mut previous, number) + 1 {
            html += &format!("<tr><td class=\"number\">⋮</td><td></td>{rest}</tr>\n");
        }
        let code = escape(lines.get(number.wrapping_sub(1)).unwrap_or(&""));
        let mut start = format!("<td class=\"number\">{number}</td><td class=\"source\">{code}</td>");
        let mut here = sites.iter().filter(|(_, site)| site.place.line as usize == number).peekable();
        if here.peek().is_none() {
            html += &format!("<tr>{start}{rest}</tr>\n");
        }
        for &(index, site) in here {
            let start = std::mem::replace(&mut start, "<td></td><td></td>".into());
            let cells: String = targets
                .iter()
                .map(|&target| cell(index, target, explanation.verdict(site, target)))
                .collect();
            let sentence = site.describe().sentence();
            html += &format!(
                "<tr class=\"site\" id=\"line-of-{index}\">{start}<td class=\"what\"><a href=\"#site-{index}\">{sentence}</a></td>{cells}</tr>\n"
            );
        }
    }
    html + "</tbody>\n</table>\n"
}

fn cell(index: usize, target: Target, Verdict { lowering, compiled }: Verdict) -> String {
    let mut tip = vec![format!("{target}: {}", lowering.support)];
    tip.extend((!compiled).then(|| NOT_COMPILED.into()));
    tip.extend(lowering.instruction);
    tip.extend(lowering.traps.iter().map(|trap| format!("trap: {}", trap.message)));
    tip.extend(lowering.notes);
    let (class, mark) = match (compiled, lowering.traps.is_empty()) {
        (false, _) => ("absent".into(), "·"),
        (true, true) => (lowering.support.to_string(), letter(lowering.support)),
        (true, false) => (format!("{} trap", lowering.support), letter(lowering.support)),
    };
    let tip = escape(&tip.join("\n"));
    format!("<td class=\"cell {class}\"><a href=\"#site-{index}\" title=\"{tip}\">{mark}</a></td>")
}

fn details(explanation: &Explanation, index: usize, site: &Site) -> String {
    let mut html = format!(
        "<section id=\"site-{index}\">\n<h2><a href=\"#line-of-{index}\">{}</a> {}</h2>\n<pre>{}</pre>\n\
         <p class=\"faint\">{}</p>\n<table class=\"details\">\n",
        escape(&site.place.to_string()),
        site.describe().sentence(),
        escape(explanation.source_line(&site.place).trim()),
        escape(&context(site)),
    );
    let remark = |class: &str, text: &str| format!("<div class=\"{class}\">{}</div>", escape(text));
    let code = |code: Option<String>| code.map(|code| format!("<code>{}</code>", escape(&code)));
    for (Verdict { lowering, compiled }, targets) in explanation.verdicts(site) {
        let support = lowering.support;
        html += &format!("<tr><th>{}</th><td class=\"{support}\">{support}</td><td>", names(&targets));
        html.extend((!compiled).then(|| remark("faint", NOT_COMPILED)));
        html.extend(code(lowering.instruction));
        html.extend(lowering.traps.iter().map(|trap| remark("warning", &format!("trap: {}", trap.message))));
        html.extend(lowering.notes.iter().map(|note| remark("faint", note)));
        html += "</td></tr>\n";
    }
    for (language, spelling) in site.other_spellings() {
        let code = code(spelling.code).unwrap_or_else(|| "cannot be written".into());
        let remarks = remark("faint", &spelling.remarks.join("; "));
        html += &format!("<tr><th>in {language}</th><td colspan=\"2\">{code}{remarks}</td></tr>\n");
    }
    for ((kind, listing), targets) in site.listings() {
        let (kind, chips, listing) = (kind.name(), names(&targets), escape(listing));
        html += &format!("<tr><th>{kind} for {chips}</th><td colspan=\"2\"><pre>{listing}</pre></td></tr>\n");
    }
    html + "</table>\n</section>\n"
}
