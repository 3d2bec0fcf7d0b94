//! One cause gives one finding: those on the same lines fold, whatever their kind, process or
//! schedule, and an error absorbs a warning.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use atomscope_runtime::report::{Finding, Kind, Site};

use super::Found;

/// File, line and text: kernels built from different strings can share a name and a line number.
type Lines = BTreeSet<(String, u32, String)>;

fn lines(finding: &Finding, sites: &[Site]) -> Lines {
    let line = |Site { place, label, .. }: &Site| match place.line {
        0 => (finding.kernel.clone(), 0, label.clone()),
        line => (place.file.clone(), line, place.text.trim().into()),
    };
    let nowhere = sites.is_empty().then(|| (finding.kernel.clone(), 0, finding.message.clone()));
    sites.iter().map(line).chain(nowhere).collect()
}

/// The lines of the accesses, and the lines of every site: what is blamed can vary with the schedule.
fn keys(finding: &Finding) -> [Lines; 2] {
    let accesses = match finding.kind {
        Kind::BarrierDivergence | Kind::Hang => &finding.sites[..],
        _ => finding.sites.get(..2).unwrap_or(&finding.sites),
    };
    [lines(finding, accesses), lines(finding, &finding.sites)]
}

pub fn fold(mut findings: Vec<Found>) -> Vec<Found> {
    // The sort is stable, so the first schedule that showed the weightiest kind speaks for the rest.
    findings.sort_by_key(|found| (Reverse(found.finding.severity), found.finding.kind));
    let mut folded: Vec<Found> = Vec::new();
    let mut positions: HashMap<Lines, usize> = HashMap::new();
    for found in findings {
        let keys = keys(&found.finding);
        match keys.iter().find_map(|key| positions.get(key)) {
            Some(position) => absorb(&mut folded[*position].finding, &found.finding),
            None => {
                positions.extend(keys.map(|key| (key, folded.len())));
                folded.push(found);
            }
        }
    }
    folded.sort_by_cached_key(|Found { finding, .. }| (Reverse(finding.severity), keys(finding)));
    folded
}

fn absorb(kept: &mut Finding, other: &Finding) {
    kept.count = kept.count.saturating_add(other.count);
    let note = format!("the same lines also show `{}`", other.kind);
    if other.kind != kept.kind && other.severity == kept.severity && !kept.notes.contains(&note) {
        kept.notes.push(note);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use atomscope_runtime::report::Place;

    fn found(kind: Kind, seed: u64, lines: &[(u32, &str)]) -> Found {
        let site = |(line, text): &(u32, &str)| {
            let place =
                Place { file: "a.cu".into(), line: *line, text: text.to_string(), ..Place::default() };
            Site { place, ..Site::default() }
        };
        let finding =
            Finding { sites: lines.iter().map(site).collect(), ..Finding::new(kind, "k", "m", "h") };
        Found { finding, seed }
    }

    fn outline(findings: Vec<Found>) -> Vec<(Kind, u64, u64)> {
        fold(findings).iter().map(|found| (found.finding.kind, found.seed, found.finding.count)).collect()
    }

    #[test]
    fn the_same_lines_fold_in_either_order_and_keep_the_seed_of_the_kind_shown() {
        let findings = vec![
            found(Kind::SameValueWrite, 0, &[(3, ""), (5, "")]),
            found(Kind::DataRace, 0, &[(5, ""), (3, "")]),
            found(Kind::NarrowScope, 1, &[(3, ""), (5, ""), (4, "")]),
            found(Kind::NarrowScope, 2, &[(5, ""), (3, ""), (9, "")]),
        ];
        assert_eq!(outline(findings), [(Kind::NarrowScope, 1, 4)]);
    }

    #[test]
    fn other_lines_and_other_texts_stay_apart_with_errors_first() {
        let findings = vec![
            found(Kind::GuardRead, 0, &[(1, ""), (2, "")]),
            found(Kind::DataRace, 0, &[(3, "a"), (3, "a")]),
            found(Kind::DataRace, 0, &[(3, "b"), (3, "b")]),
            found(Kind::DataRace, 0, &[(3, "a"), (4, "")]),
        ];
        let race = (Kind::DataRace, 0, 1);
        assert_eq!(outline(findings), [race, race, race, (Kind::GuardRead, 0, 1)]);
    }
}
