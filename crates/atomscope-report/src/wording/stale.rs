//! A load that returned a stale value, in words: which it was, and what would forbid that.

use atomscope_atomics::Order;
use atomscope_checker::{Change, LockFlaw};

use super::{Vocabulary, races};
use crate::observation::{Fault, SourceSite, StaleRead};
use crate::{Finding, short_name};

/// Adds the stale read to a finding that came after it.
pub(super) fn follow(mut finding: Finding, words: &Vocabulary, fault: &Fault, read: &StaleRead) -> Finding {
    finding.notes.push(format!("this came after a stale read: {}", event(words, read)));
    if is_librarys(read) {
        return finding;
    }
    finding.sites.push(read.accesses.later.site.labelled("returned a stale value"));
    // A race that has a repair of its own would remain if the load had been fresh.
    let is_own = |(_, change): &(SourceSite, Change)| *change != Change::Lock(LockFlaw::Protocol);
    if matches!(fault, Fault::Race(race) if race.repairs.iter().any(is_own) || race.cause.is_benign()) {
        finding.notes.push(format!("to forbid the stale read, {}", remedy(words, read)));
    } else if !read.mirror.is_empty() {
        // Each has missed the other's write, which is just how such a lock comes to admit both.
        finding.help = remedy(words, read);
    } else {
        let usual = &finding.help;
        finding.help = format!("{}. If the fault remains with fresh values, {usual}", remedy(words, read));
    }
    finding
}

/// For the summary, where there is no finding to go with it.
pub(crate) fn summary(words: &Vocabulary, read: &StaleRead) -> String {
    match is_librarys(read) {
        true => event(words, read),
        false => format!("{}; to forbid that, {}", event(words, read), remedy(words, read)),
    }
}

/// The user can do nothing about such a read.
fn is_librarys(StaleRead { accesses, mirror }: &StaleRead) -> bool {
    let repairs = accesses.repairs.iter().map(|(site, _)| site);
    let mut sites = [&accesses.earlier.site, &accesses.later.site].into_iter().chain(mirror).chain(repairs);
    sites.any(|site| site.is_wholly_in_library)
}

fn at(site: &SourceSite) -> String {
    format!("{}:{}", site.place.file_name(), site.place.line)
}

fn event(words: &Vocabulary, StaleRead { accesses, .. }: &StaleRead) -> String {
    let (write, load) = (&accesses.earlier, &accesses.later);
    format!(
        "the atomic load at {} in `{}` returned a stale value, from before another {}'s write at {}",
        at(&load.site),
        short_name(load.command.name()),
        words.item,
        at(&write.site),
    )
}

fn remedy(words: &Vocabulary, StaleRead { accesses, mirror }: &StaleRead) -> String {
    if !accesses.repairs.is_empty() {
        return races::text(words, accesses, None).help;
    }
    let mut sites: Vec<&SourceSite> =
        [&accesses.earlier.site, &accesses.later.site].into_iter().chain(mirror).collect();
    sites.sort_by_key(|site| (&site.place.file, site.place.line));
    sites.dedup_by(|site, other| site.is_on_line_of(other));
    let (scope, item) = (accesses.distance, words.item);
    let (order, fence) =
        ((words.order)(Order::SeqCst), (words.fence)(Order::SeqCst, scope, &[accesses.space]));
    let lines = sites.into_iter().map(at).collect::<Vec<_>>().join(" and ");
    let atomics = format!("give the atomics at {lines} at least {} scope and {order}", words.unit(scope));
    if !words.has_seq_cst_atomics {
        format!("put {fence} between each {item}'s write and its load at {lines}")
    } else if mirror.is_empty() {
        format!("{atomics}, as well as those that tell the {item} that the write has been made")
    } else {
        format!("{atomics}, or put a seq_cst fence, {fence}, between each {item}'s write and its load")
    }
}
