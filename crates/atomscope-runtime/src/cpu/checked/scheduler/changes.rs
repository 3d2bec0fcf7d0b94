//! Tells whether anything happened between two moments, and whether it lasted.

use crate::Address;

/// Sums up whatever could end a wait: above all, writes that change a byte.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Changes {
    count: u64,
    /// Returns to its value when every word does. It only steers the schedule, so it may collide.
    net: u64,
}

impl Changes {
    /// For a write of up to eight bytes, whose values have no bits beyond those.
    #[inline(always)]
    pub fn word(&mut self, address: Address, old: u64, new: u64) {
        self.count += u64::from(old != new);
        self.net = self.net.wrapping_add(new.wrapping_sub(old).wrapping_mul(address as u64));
    }

    /// For anything else, which is taken to last.
    #[inline(always)]
    pub fn other(&mut self, has_changed: bool) {
        self.count += u64::from(has_changed);
        self.net = self.net.wrapping_add(has_changed.into());
    }

    /// Whether memory has changed and changed back, as when a lock was taken and nothing done under it.
    pub fn are_undone_since(self, earlier: Self) -> bool {
        self.count != earlier.count && self.net == earlier.net
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_that_gets_its_value_back_is_undone() {
        let (start, mut changes) = (Changes::default(), Changes::default());
        changes.word(64, 7, 7);
        assert!(changes == start && !changes.are_undone_since(start));
        changes.word(64, 0, 1);
        changes.word(68, 1, 0);
        assert!(!changes.are_undone_since(start));
        changes.word(64, 1, 0);
        changes.word(68, 0, 1);
        assert!(changes != start && changes.are_undone_since(start));
        changes.other(true);
        assert!(!changes.are_undone_since(start));
    }
}
