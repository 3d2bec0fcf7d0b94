//! The order in which a launch's groups start.
//!
//! Chips start groups in rising order, and look-back scans rely on it. So although a schedule may start them
//! in any order, groups that wait are given the lowest ones that are left.

use super::random::Random;
use crate::Schedule;

#[derive(Clone)]
pub struct StartOrder {
    groups: u64,
    started: u64,
    /// The schedule's own sequence goes from `first` by a stride that shares no factor with `groups`.
    first: u64,
    stride: u64,
    /// The stride's inverse modulo `groups`, which gives a group's position in that sequence.
    inverse: u64,
    /// How far that sequence has got.
    position: u64,
    /// Every group below this has started.
    lowest: u64,
    /// No group has started out of that sequence.
    pub is_in_sequence: bool,
}

impl StartOrder {
    pub fn new(groups: u64, order: Schedule, random: &mut Random) -> Self {
        let (first, least_stride) = match order {
            Schedule::Forward => (0, 1),
            Schedule::Reverse => (groups - 1, groups - 1),
            Schedule::Shuffled(_) => (random.below(groups), random.below(groups)),
        };
        let (stride, inverse) = (least_stride..)
            .find_map(|stride| Some((stride, inverse(stride, groups)?)))
            .expect("`groups + 1` has an inverse");
        Self { groups, started: 0, first, stride, inverse, position: 0, lowest: 0, is_in_sequence: true }
    }

    pub fn started(&self) -> u64 {
        self.started
    }

    pub fn left(&self) -> u64 {
        self.groups - self.started
    }

    /// Whether a group that has started did so while a lower one had not, as no chip's would.
    pub fn is_ahead(&self, group: u64) -> bool {
        group >= self.lowest
    }

    /// The group that comes so many after the next of the schedule's own sequence.
    #[inline]
    pub fn ahead(&self, count: u64) -> u64 {
        let position = self.position + count;
        if (self.first, self.stride) == (0, 1) {
            position
        } else {
            (self.first + self.times(position, self.stride)) % self.groups
        }
    }

    /// Starts so many groups of that sequence.
    pub fn skip(&mut self, count: u64) {
        if count == self.left() {
            (self.started, self.position, self.lowest) = (self.groups, self.groups, self.groups);
        } else {
            (0..count).for_each(|_| _ = self.next());
        }
    }

    /// The next of the schedule's own sequence. Some group must be left.
    pub fn next(&mut self) -> u64 {
        loop {
            let group = self.ahead(0);
            self.position += 1;
            if group >= self.lowest {
                self.started += 1;
                self.lowest += u64::from(group == self.lowest);
                return group;
            }
        }
    }

    /// The lowest group that has not started. Some group must be left.
    pub fn next_lowest(&mut self) -> u64 {
        while self.times(self.lowest + self.groups - self.first, self.inverse) < self.position {
            self.lowest += 1;
        }
        (self.started, self.lowest, self.is_in_sequence) = (self.started + 1, self.lowest + 1, false);
        self.lowest - 1
    }

    fn times(&self, left: u64, right: u64) -> u64 {
        (u128::from(left) * u128::from(right) % u128::from(self.groups)) as u64
    }
}

/// By Euclid's algorithm. `None` if the two share a factor.
fn inverse(number: u64, modulus: u64) -> Option<u64> {
    let (mut remainders, mut factors) = ((i128::from(modulus), i128::from(number)), (0, 1));
    while remainders.1 != 0 {
        let quotient = remainders.0 / remainders.1;
        remainders = (remainders.1, remainders.0 % remainders.1);
        factors = (factors.1, factors.0 - quotient * factors.1);
    }
    (remainders.0 == 1).then(|| factors.0.rem_euclid(modulus.into()) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_group_starts_once_however_often_the_lowest_is_asked_for() {
        for (seed, groups) in (0..40).flat_map(|seed| [1, 2, 12, 97].map(|groups| (seed, groups))) {
            let mut random = Random::new(seed);
            let mut order = StartOrder::new(groups, Schedule::from_seed(seed), &mut random);
            let mut left: Vec<u64> = (0..groups).collect();
            while order.left() > 0 {
                let wants_lowest = random.below(3) == 0;
                let group = if wants_lowest { order.next_lowest() } else { order.next() };
                assert!(left.contains(&group) && (!wants_lowest || group == left[0]), "seed {seed}");
                left.retain(|other| *other != group);
            }
            assert!(left.is_empty(), "seed {seed}");
        }
    }
}
