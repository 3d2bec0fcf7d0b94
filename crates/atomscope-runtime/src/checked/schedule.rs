//! What a seed decides: the order of groups and work-items, and spurious failures.

use crate::Schedule;
use crate::group::Order;

/// SplitMix64. A seed must mean the same run in every version.
pub struct Random(u64);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}

/// Gives each of a launch's groups once, by a fixed stride that shares no factor with their number.
pub struct GroupOrder {
    schedule: Schedule,
    groups: u64,
    next: u64,
    stride: u64,
}

impl GroupOrder {
    pub fn new(schedule: Schedule, groups: u64, random: &mut Random) -> Self {
        let (next, stride) = match schedule {
            Schedule::Forward => (0, 1),
            Schedule::Reverse => (groups - 1, groups - 1),
            Schedule::Shuffled(_) => {
                let (first, mut stride) = (random.next() % groups, random.next() % groups);
                while common_factor(stride, groups) != 1 {
                    stride += 1;
                }
                (first, stride)
            }
        };
        Self { schedule, groups, next, stride }
    }

    /// The next group's flat index, and the order of its work-items.
    pub fn take(&mut self, random: &mut Random) -> (u64, Order) {
        let index = self.next;
        self.next = (index + self.stride) % self.groups;
        let order = match self.schedule {
            Schedule::Forward => Order::default(),
            Schedule::Reverse => Order { reversed: true, ..Order::default() },
            Schedule::Shuffled(_) => {
                let [reversed, wave, lane, ..] = random.next().to_le_bytes().map(u32::from);
                Order { reversed: reversed % 2 == 1, first_wave: wave, first_lane: lane % 64 }
            }
        };
        (index, order)
    }
}

fn common_factor(left: u64, right: u64) -> u64 {
    if right == 0 { left } else { common_factor(right, left % right) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_schedule_gives_each_group_once() {
        for (seed, groups) in (0..20).flat_map(|seed| [1, 2, 12, 97].map(|groups| (seed, groups))) {
            let mut random = Random::new(seed);
            let mut order = GroupOrder::new(Schedule::from_seed(seed), groups, &mut random);
            let mut taken: Vec<u64> = (0..groups).map(|_| order.take(&mut random).0).collect();
            taken.sort();
            assert_eq!(taken, Vec::from_iter(0..groups), "seed {seed}");
        }
    }
}
