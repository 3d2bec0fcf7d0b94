//! The make rules of `-M` and `-MD`.

use std::path::Path;

/// A rule for the targets, and an empty one for each header, so that a header can be removed.
pub fn rules<'a>(targets: &str, sources: &[&Path], read: impl Iterator<Item = &'a Path>) -> String {
    let headers: Vec<_> = read.filter(|path| !sources.contains(path)).map(escape).collect();
    let all: Vec<_> = sources.iter().copied().map(escape).chain(headers.iter().cloned()).collect();
    let empty_rules: String = headers.iter().map(|header| format!("{header}:\n")).collect();
    format!("{targets}: {}\n{empty_rules}", all.join(" "))
}

pub fn escape(path: &Path) -> String {
    path.to_string_lossy().replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#")
}
