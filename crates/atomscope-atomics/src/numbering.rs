//! The vendors' numbers and strings for scopes and orders.

use std::sync::atomic::Ordering;

use crate::{Order, Scope};

named_enum! {
    /// A set of scope constants. No two agree, and each builtin reads its own.
    ScopeFamily {
        /// `__HIP_MEMORY_SCOPE_*`
        Hip = 0 "hip",
        /// `__MEMORY_SCOPE_*`, for `__scoped_atomic_*`
        Scoped = 1 "scoped",
        /// `memory_scope_*`, with clang's values
        OpenCl = 2 "opencl",
        /// `__NV_THREAD_SCOPE_*`
        Nv = 3 "nv",
        /// `cuda::thread_scope_*`
        Libcu = 4 "libcu",
    }
}

impl ScopeFamily {
    /// Every constant of the family, with its meaning.
    pub const fn constants(self) -> &'static [(u32, Scope)] {
        use Scope::*;
        match self {
            Self::Hip => &[(1, Thread), (2, Wave), (3, Group), (6, Cluster), (4, Device), (5, System)],
            Self::Scoped => &[(4, Thread), (3, Wave), (2, Group), (5, Cluster), (1, Device), (0, System)],
            Self::OpenCl => &[(0, Thread), (4, Wave), (1, Group), (2, Device), (3, System)],
            Self::Nv => &[(0, Thread), (1, Group), (2, Cluster), (3, Device), (4, System)],
            Self::Libcu => &[(10, Thread), (2, Group), (1, Device), (0, System)],
        }
    }

    pub fn decode(self, number: u32) -> Option<Scope> {
        self.constants().iter().find(|constant| constant.0 == number).map(|constant| constant.1)
    }

    pub fn encode(self, scope: Scope) -> Option<u32> {
        self.constants().iter().find(|constant| constant.1 == scope).map(|constant| constant.0)
    }
}

impl Scope {
    /// Reads a scope string of `__builtin_amdgcn_fence`.
    pub fn from_amdgcn_name(name: &str) -> Option<Self> {
        let name = name.strip_suffix("one-as").map_or(name, |rest| rest.trim_end_matches('-'));
        Self::ALL.iter().copied().find(|scope| scope.amdgcn_name() == name)
    }

    /// The string for `__builtin_amdgcn_fence` and LLVM's `syncscope`.
    pub const fn amdgcn_name(self) -> &'static str {
        match self {
            Self::Thread => "singlethread",
            Self::Wave => "wavefront",
            Self::Group => "workgroup",
            Self::Cluster => "cluster",
            Self::Device => "agent",
            Self::System => "",
        }
    }
}

impl Order {
    /// Reads a C `memory_order`. Consume counts as acquire, as in every compiler.
    #[inline]
    pub const fn from_c(number: u32) -> Option<Self> {
        if number == 1 { Some(Self::Acquire) } else { Self::from_number(number) }
    }
}

impl From<Order> for Ordering {
    #[inline(always)]
    fn from(order: Order) -> Self {
        match order {
            Order::Relaxed => Self::Relaxed,
            Order::Acquire => Self::Acquire,
            Order::Release => Self::Release,
            Order::AcqRel => Self::AcqRel,
            Order::SeqCst => Self::SeqCst,
        }
    }
}

impl From<Ordering> for Order {
    /// An ordering that Rust adds later counts as the strongest.
    fn from(ordering: Ordering) -> Self {
        Self::ALL.iter().copied().find(|&order| Ordering::from(order) == ordering).unwrap_or(Self::SeqCst)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_other_familys_device_constant_means_one_thread() {
        for (from, to) in [(ScopeFamily::Hip, ScopeFamily::Scoped), (ScopeFamily::Scoped, ScopeFamily::Hip)] {
            assert_eq!(to.decode(from.encode(Scope::Device).unwrap()), Some(Scope::Thread));
        }
    }

    #[test]
    fn every_conversion_can_be_undone() {
        for &family in ScopeFamily::ALL {
            for &(number, scope) in family.constants() {
                assert_eq!((family.decode(number), family.encode(scope)), (Some(scope), Some(number)));
            }
        }
        for &order in Order::ALL {
            assert_eq!((Order::from_c(order.number()), Ordering::from(order).into()), (Some(order), order));
        }
    }

    #[test]
    fn amdgcn_names() {
        assert_eq!(Scope::from_amdgcn_name("agent-one-as"), Some(Scope::Device));
        assert_eq!(Scope::from_amdgcn_name("one-as"), Some(Scope::System));
        assert_eq!(Scope::from_amdgcn_name("device"), None);
    }
}
