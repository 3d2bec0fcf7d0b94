//! What a trial left behind, and which of several such outcomes a program is least likely to expect.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use crate::Address;
use crate::cpu::checked::scheduler::{Policy, Reads};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Outcome {
    /// The words of memory that differ from before the trial.
    pub words: BTreeMap<Address, u32>,
    /// A digest of what it printed, in any order.
    pub printed: u64,
}

/// For when none is [`most_surprising`].
pub fn least_usual(outcomes: &[(Policy, Outcome)]) -> Option<&Policy> {
    let stale = (0..outcomes.len()).filter(|&position| outcomes[position].0.reads != Reads::Latest);
    only_of(outcomes, &Vec::from_iter(stale)).or_else(|| interleaved(outcomes, 0))
}

/// The first policy at these positions whose outcome none at the others gave.
pub fn only_of<'a>(outcomes: &'a [(Policy, Outcome)], positions: &[usize]) -> Option<&'a Policy> {
    let others = || (0..outcomes.len()).filter(|other| !positions.contains(other));
    let is_new = |&&position: &&usize| others().all(|other| outcomes[other].1 != outcomes[position].1);
    positions.iter().find(is_new).map(|&position| &outcomes[position].0)
}

/// A policy for one of the outcomes that neither serial run gave. They are numbered from the rarest, and round again.
pub fn interleaved(outcomes: &[(Policy, Outcome)], number: u64) -> Option<&Policy> {
    let (serial, others) = outcomes.split_at_checked(2)?;
    let mut counted: IndexMap<&Outcome, (&Policy, u32)> = IndexMap::new();
    for (policy, outcome) in
        others.iter().filter(|(_, outcome)| serial.iter().all(|(_, each)| each != outcome))
    {
        counted.entry(outcome).or_insert((policy, 0)).1 += 1;
    }
    counted.sort_by_cached_key(|_, (_, times)| *times);
    Some(counted[number.checked_rem(counted.len() as u64)? as usize].0)
}

/// The first policy with stale reads that takes a word on which the serial runs agree past all the values that
/// it has without them. A word that is unchanged is taken to be zero.
pub fn most_extreme(outcomes: &[(Policy, Outcome)]) -> Option<&Policy> {
    let [(_, first), (_, second), ..] = outcomes else { return None };
    let (fresh, stale): (Vec<_>, Vec<_>) =
        outcomes.iter().partition(|(policy, _)| policy.reads == Reads::Latest);
    let is_extreme = |(address, &value): (&Address, &u32)| {
        let mut others = fresh.iter().map(|(_, other)| other.words.get(address).copied().unwrap_or(0));
        first.words.get(address) == second.words.get(address)
            && (others.clone().all(|other| other < value) || others.all(|other| other > value))
    };
    stale.into_iter().find(|(_, outcome)| outcome.words.iter().any(is_extreme)).map(|(policy, _)| policy)
}

/// A word on which both serial runs agree, such as a total, is probably meant not to depend on timing, unlike a
/// ticket. Returns the first policy that gave the most such words another value, if any did. The first two
/// outcomes are of serial runs in opposite orders.
pub fn most_surprising(outcomes: &[(Policy, Outcome)]) -> Option<&Policy> {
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
    fn chosen(choose: fn(&[(Policy, Outcome)]) -> Option<&Policy>, runs: &[[u32; 2]]) -> Option<u64> {
        let outcome = |(seed, &[ticket, total]): (u64, &[u32; 2])| {
            let words = BTreeMap::from([(0, ticket), (4, total)]);
            (Policy::serial(Schedule::from_seed(seed)), Outcome { words, printed: 0 })
        };
        choose(&Vec::from_iter((0..).zip(runs).map(outcome))).map(|policy| policy.seed)
    }

    #[test]
    fn only_a_word_on_which_the_serial_runs_agree_can_surprise() {
        assert_eq!(chosen(most_surprising, &[[1, 8], [2, 8], [3, 8]]), None);
        assert_eq!(chosen(most_surprising, &[[1, 8], [2, 8], [3, 8], [1, 7], [1, 6]]), Some(3));
    }

    #[test]
    fn the_rarest_outcome_is_one_that_no_serial_run_gives() {
        assert_eq!(chosen(|all| interleaved(all, 0), &[[1, 8], [2, 8], [2, 8]]), None);
        assert_eq!(
            chosen(|all| interleaved(all, 0), &[[1, 8], [2, 8], [2, 8], [3, 8], [4, 8], [3, 8]]),
            Some(4)
        );
    }
}
