//! Memory that is ordered as a whole.
//!
//! In most languages a fence or barrier orders all memory, so there is one happens-before relation.
//! Where a launch orders its spaces separately, global and shared memory each have their own.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u8)]
pub enum Domain {
    /// Global memory, and shared memory too unless it is ordered separately.
    #[default]
    Main,
    SeparateShared,
}

impl Domain {
    pub const ALL: [Self; 2] = [Self::Main, Self::SeparateShared];
}

/// A set of domains.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Domains(u8);

impl Domains {
    pub const ALL: Self = Self::new(true, true);

    pub const fn new(main: bool, separate_shared: bool) -> Self {
        Self(main as u8 | (separate_shared as u8) << 1)
    }

    #[inline]
    pub fn contains(self, domain: Domain) -> bool {
        self.0 >> domain as u8 & 1 != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Domain> {
        Domain::ALL.into_iter().filter(move |&domain| self.contains(domain))
    }
}

/// A value for each domain.
#[derive(Clone, Copy, Default)]
pub struct PerDomain<T>(pub [T; Domain::ALL.len()]);

impl<T> Index<Domain> for PerDomain<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, domain: Domain) -> &T {
        &self.0[domain as usize]
    }
}

impl<T> IndexMut<Domain> for PerDomain<T> {
    #[inline(always)]
    fn index_mut(&mut self, domain: Domain) -> &mut T {
        &mut self.0[domain as usize]
    }
}
