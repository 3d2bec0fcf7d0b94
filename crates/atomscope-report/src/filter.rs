//! What the user has asked not to see: `--allow`, suppression files, comments on the line and a baseline.

use wildmatch::WildMatch;

use crate::{Baseline, Finding, Kind, Place, matches_kernel};

const VERSION_LINE: &str = "version 1";

#[derive(Debug, Default)]
pub struct Filter {
    rules: Vec<Rule>,
    pub denies_warnings: bool,
    pub baseline: Option<Baseline>,
}

/// The number of a suppression file's first bad line, and what is wrong with it.
pub type BadSuppression = (usize, String);

/// Matches a finding that has everything it names.
#[derive(Debug, Default)]
struct Rule {
    kind: Option<Kind>,
    kernel: Option<WildMatch>,
    path: Option<WildMatch>,
}

impl Filter {
    pub fn allow(&mut self, kind: Kind) {
        self.rules.push(Rule { kind: Some(kind), ..Rule::default() });
    }

    /// Adds the rules of a suppression file that has this text.
    pub fn add_suppressions(&mut self, text: &str) -> Result<(), BadSuppression> {
        self.rules.extend(parse(text)?);
        Ok(())
    }

    pub(crate) fn suppresses(&self, finding: &Finding) -> bool {
        self.rules.iter().any(|rule| rule.matches(finding))
            || places(finding).any(|place| comment_allows(&place.text, finding.kind))
    }
}

fn places(finding: &Finding) -> impl Iterator<Item = &Place> {
    finding
        .sites
        .iter()
        .flat_map(|site| std::iter::once(&site.place).chain(&site.callers).chain(&site.inside))
}

impl Rule {
    fn matches(&self, finding: &Finding) -> bool {
        let in_kernel = |pattern: &WildMatch| {
            let mut others = finding.sites.iter().filter_map(|site| site.item.as_ref());
            matches_kernel(pattern, &finding.kernel)
                || others.any(|item| matches_kernel(pattern, &item.kernel))
        };
        // A pattern may leave out leading directories, which differ from one checkout to the next.
        let in_path = |pattern: &WildMatch| {
            let places =
                finding.sites.iter().flat_map(|site| std::iter::once(&site.place).chain(site.inside.first()));
            places.map(Place::shown_file).any(|path| {
                pattern.matches(&path)
                    || path.match_indices('/').any(|(slash, _)| pattern.matches(&path[slash + 1..]))
            })
        };
        self.kind.is_none_or(|kind| kind == finding.kind)
            && self.kernel.as_ref().is_none_or(in_kernel)
            && self.path.as_ref().is_none_or(in_path)
    }

    fn parse(line: &str) -> Result<Self, String> {
        let mut rule = Self::default();
        for field in line.split_whitespace() {
            let repeated = match field.split_once('=') {
                Some(("kind", name)) => rule.kind.replace(name.parse()?).is_some(),
                Some(("kernel", pattern)) => rule.kernel.replace(WildMatch::new(pattern)).is_some(),
                Some(("path", pattern)) => rule.path.replace(WildMatch::new(pattern)).is_some(),
                _ => return Err(format!("expected kind=, kernel= or path=, but found `{field}`")),
            };
            if repeated {
                return Err(format!("`{field}` repeats a field; give it a line of its own"));
            }
        }
        Ok(rule)
    }
}

fn parse(text: &str) -> Result<Vec<Rule>, BadSuppression> {
    let uncommented = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let mut lines = (1..).zip(uncommented).filter(|(_, line)| !line.is_empty());
    match lines.next().unwrap_or((1, "")) {
        (_, VERSION_LINE) => {}
        (number, line) if line.starts_with("version ") => {
            return Err((
                number,
                format!("this atomscope reads suppression files of {VERSION_LINE}, not {line}"),
            ));
        }
        (number, _) => return Err((number, format!("a suppression file starts with `{VERSION_LINE}`"))),
    }
    lines.map(|(number, line)| Rule::parse(line).map_err(|reason| (number, reason))).collect()
}

/// `// atomscope: allow(data-race, guard-read)`, or the same after Python's `#`
fn comment_allows(line: &str, kind: Kind) -> bool {
    let kinds = || {
        let (before, after) = line.split_once("atomscope:")?;
        let list = after.trim_start().strip_prefix("allow(")?.split_once(')')?.0;
        (before.contains("//") || before.contains("/*") || before.contains("# ") || before.ends_with('#'))
            .then_some(list)
    };
    kinds().is_some_and(|list| list.split(',').any(|name| name.trim() == kind.name()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Site;

    fn suppresses(rules: &str, text: &str) -> bool {
        let place =
            Place { file: "/src/third_party/scan.cu".into(), line: 3, text: text.into(), ..Place::default() };
        let sites = vec![Site { place, ..Site::default() }];
        let finding = Finding { sites, ..Finding::new(Kind::DataRace, "scan<int>", "m", "h") };
        let rules = parse(&format!("# ours\nversion 1\n\n{rules} # why")).unwrap();
        Filter { rules, ..Filter::default() }.suppresses(&finding)
    }

    #[test]
    fn a_rule_needs_all_its_fields_to_match() {
        assert!(suppresses("kind=data-race kernel=scan* path=third_party/*", ""));
        assert!(suppresses("kind=hang\npath=scan.cu", ""));
        for rule in ["", "kind=hang kernel=scan*", "kernel=scan", "path=party/*", "path=can.cu"] {
            assert!(!suppresses(rule, ""), "{rule}");
        }
    }

    #[test]
    fn a_comment_allows_only_the_kinds_that_it_names() {
        assert!(suppresses("", "*p = 1; // atomscope: allow(guard-read, data-race) benign"));
        assert!(suppresses("", "*p = 1; /* atomscope: allow(data-race) */"));
        assert!(suppresses("", "tl.store(p, 1)  # atomscope: allow(data-race)"));
        assert!(!suppresses("", "*p = 1; // atomscope: allow(guard-read)"));
        assert!(!suppresses("", "puts(\"atomscope: allow(data-race)\");"));
    }

    #[test]
    fn a_bad_file_is_refused_with_its_line() {
        let line = |text| parse(text).unwrap_err().0;
        assert_eq!(line(""), 1);
        assert_eq!(line("\nversion 2"), 2);
        assert_eq!(line("version 1\nkind=race"), 2);
        assert_eq!(line("version 1\n\nfile=a.cu"), 3);
        assert_eq!(line("version 1\npath=a path=b"), 2);
    }
}

#[cfg(test)]
mod properties {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_suppression_file_gives_a_rule_a_line_or_blames_one(
            lines in prop::collection::vec("((kind|kernel|path|é)=?(hang|\\*|é)? ){0,2}(#.{0,3})?", 0..4),
        ) {
            let has_rule = |line: &String| !line.is_empty() && !line.starts_with('#');
            match parse(&format!("{VERSION_LINE}\r\n{}", lines.join("\n"))) {
                Ok(rules) => prop_assert_eq!(rules.len(), lines.iter().filter(|line| has_rule(line)).count()),
                Err((number, _)) => prop_assert!(has_rule(&lines[number - 2])),
            }
        }
    }
}
