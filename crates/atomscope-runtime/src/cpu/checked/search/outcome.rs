//! What a trial left behind, and which of several such outcomes a program is least likely to expect.

use std::collections::BTreeMap;

use crate::Address;
use crate::cpu::checked::scheduler::{Policy, Reads};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Outcome {
    /// The words of memory that differ from before the trial.
    pub words: BTreeMap<Address, u32>,
    /// A digest of what it printed, in any order.
    pub printed: u64,
}

/// The first two outcomes are of serial runs in opposite orders.
pub fn least_expected(outcomes: &[(Policy, Outcome)]) -> Option<Policy> {
    most_surprising(outcomes).or_else(|| only_with_stale_reads(outcomes)).cloned()
}

/// The first policy with stale reads whose outcome no policy without them gave.
fn only_with_stale_reads(outcomes: &[(Policy, Outcome)]) -> Option<&Policy> {
    let (fresh, stale): (Vec<_>, Vec<_>) =
        outcomes.iter().partition(|(policy, _)| policy.reads == Reads::Latest);
    let is_new = |outcome: &Outcome| fresh.iter().all(|(_, other)| other != outcome);
    stale.into_iter().find(|(_, outcome)| is_new(outcome)).map(|(policy, _)| policy)
}

/// A word on which both serial runs agree, such as a total, is probably meant not to depend on timing, unlike a
/// ticket. Returns the first policy that gave the most such words another value, if any did.
fn most_surprising(outcomes: &[(Policy, Outcome)]) -> Option<&Policy> {
    let [(_, first), (_, second), others @ ..] = outcomes else { return None };
    let surprises = |outcome: &Outcome| {
        let only_here = outcome.words.keys().filter(|address| !first.words.contains_key(address));
        let is_surprising = |address: &&Address| {
            let expected = first.words.get(address);
            expected == second.words.get(address) && expected != outcome.words.get(address)
        };
        first.words.keys().chain(only_here).filter(is_surprising).count()
            + usize::from(first.printed == second.printed && first.printed != outcome.printed)
    };
    let counted = others.iter().rev().map(|(policy, outcome)| (surprises(outcome), policy));
    counted.filter(|(count, _)| *count > 0).max_by_key(|(count, _)| *count).map(|(_, policy)| policy)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Schedule;

    /// Each run leaves a ticket and a total.
    fn chosen(runs: &[[u32; 2]]) -> Option<u64> {
        let outcome = |(seed, &[ticket, total]): (u64, &[u32; 2])| {
            let words = BTreeMap::from([(0, ticket), (4, total)]);
            (Policy::serial(Schedule::from_seed(seed)), Outcome { words, printed: 0 })
        };
        least_expected(&Vec::from_iter((0..).zip(runs).map(outcome))).map(|policy| policy.seed)
    }

    #[test]
    fn only_a_word_on_which_the_serial_runs_agree_can_surprise() {
        assert_eq!(chosen(&[[1, 8], [2, 8], [3, 8]]), None);
        assert_eq!(chosen(&[[1, 8], [2, 8], [3, 8], [1, 7], [1, 6]]), Some(3));
    }
}
