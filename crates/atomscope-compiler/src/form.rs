//! The normal form: the calls that stand for device operations in an image's bitcode.
//!
//! This is a stable format. Each call that has a site takes its index first. Pointers are generic;
//! orders are C's numbers and scopes the model's, as 32-bit values that need not be constant.

use atomscope_atomics::{Atomic, Op, Order, Scope, Spaces};
use atomscope_image::{Manner, Site, SiteKind};

use crate::ir::{Builder, Type, Value};

const PREFIX: &str = "atomscope.";

/// Marks a wave call that [`crate::lockstep`] has added, and the program did not make.
pub const MEETING: &str = "atomscope-meeting";

/// Takes a site, a [`CopyStep`](atomscope_image::abi::CopyStep), its operand and a digest. Only the checker needs
/// it, so it is no [`Marker`]: other code has the operand in its place.
pub const COPY_STEP: &str = "atomscope.copy_step";

/// Takes the words of an [`AsyncCall`](atomscope_image::asynchronous::AsyncCall). Only CPU code can reach it.
pub const ASYNC_CALL: &str = "atomscope.async_call";

/// Returns whether the code is for an NVIDIA GPU. A branch on it chooses between an `asm` statement as it was written,
/// and what stands for that on the CPU.
pub const IS_NATIVE: &str = "atomscope.is_native";

/// What clang puts on a `__grid_constant__` parameter.
pub const GRID_CONSTANT: &str = "nvvm.grid_constant";

/// The manners that the headers give accesses, by their numbers there.
pub const BRACKETED: [Manner; 4] = [Manner::Ordinary, Manner::ReadOnly, Manner::Async, Manner::OwnCopy];

/// The kinds of metadata that give a load, a store or a `memcpy` its manner.
const MARKS: [(Manner, &str); 4] = [
    (Manner::ReadOnly, "atomscope.read_only"),
    (Manner::Async, "atomscope.async"),
    (Manner::OwnCopy, "atomscope.own_copy"),
    (Manner::Restricted, "atomscope.restricted"),
];

pub fn set_manner(access: Value, manner: Manner) {
    MARKS.iter().filter(|mark| mark.0 == manner).for_each(|mark| _ = access.mark(mark.1));
}

pub fn manner_of(access: Value) -> Manner {
    MARKS.iter().find(|mark| access.is_marked(mark.1)).map_or(Manner::Ordinary, |mark| mark.0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Query {
    LocalId = 0,
    GroupId = 1,
    GroupSize = 2,
    GroupCount = 3,
    GlobalOffset = 4,
    Dimensions = 5,
    Lane = 6,
    DynamicSharedBytes = 7,
    GridCell = 8,
    /// In cycles, unless the dimension is [`Query::IN_NANOSECONDS`].
    Clock = 9,
    /// The dimension counts the words of Ascend C's extras.
    Ascend = 10,
    /// How many groups the cluster has along the dimension.
    ClusterSize = 11,
    /// 1 if the launch named a cluster size.
    ExplicitCluster = 12,
}

impl Query {
    /// Asks the clock for the time since 1970.
    pub const IN_NANOSECONDS: u32 = 1;

    pub const ALL: [Self; 13] = [
        Self::LocalId,
        Self::GroupId,
        Self::GroupSize,
        Self::GroupCount,
        Self::GlobalOffset,
        Self::Dimensions,
        Self::Lane,
        Self::DynamicSharedBytes,
        Self::GridCell,
        Self::Clock,
        Self::Ascend,
        Self::ClusterSize,
        Self::ExplicitCluster,
    ];

    /// Whether a work-item always gets the same answer.
    pub fn is_fixed(self) -> bool {
        self != Self::Clock
    }
}

/// Returns `{old bits, whether a compare-exchange succeeded}`. Values are integers of the type's width.
#[derive(Clone, Copy)]
pub struct AtomicCall {
    pub call: Value,
    pub site: u32,
    pub cell: Value,
    pub operand: Value,
    pub expected: Value,
    pub order: Value,
    pub failure_order: Value,
    pub scope: Value,
}

impl AtomicCall {
    /// The call's value, for an atomic that never fails spuriously.
    pub fn result(&self, builder: &Builder, old: Value) -> Value {
        builder.pair(old, builder.equal(old, self.expected))
    }

    /// As in `atomicAdd(cell, 0)`, which is how classic CUDA spells an atomic load.
    pub fn changes_nothing(&self, op: Op) -> bool {
        match op {
            Op::Load => true,
            Op::Add | Op::Sub | Op::Or | Op::Xor => self.operand.is_zero(),
            _ => op.is_cas() && self.operand == self.expected,
        }
    }

    pub fn described(&self, sites: &[Site]) -> Atomic {
        match sites[self.site as usize].kind {
            SiteKind::Atomic(atomic) => atomic,
            _ => unreachable!("an atomic call names an atomic site"),
        }
    }
}

/// Returns 64 bits. The site says which operation, and whether `mask` counts.
#[derive(Clone, Copy)]
pub struct WaveCall {
    pub site: u32,
    pub mask: Value,
    pub value: Value,
    pub lane: Value,
}

#[derive(Clone, Copy)]
pub enum Marker {
    Atomic(AtomicCall),
    Fence {
        site: u32,
        order: Value,
        scope: Value,
        spaces: Value,
    },
    /// Returns how many of the group's 32-bit predicates are not zero. With cluster scope it is instead the
    /// [`Manner::Cluster`] step that its site names, and the predicate is 1 if that is aligned.
    Barrier {
        site: u32,
        predicate: Value,
        spaces: Value,
        scope: Value,
    },
    Wave(WaveCall),
    /// Returns 64 bits.
    Query {
        query: Query,
        dimension: u32,
    },
    /// Returns the model's number for the space that the pointer lies in. Another group's shared memory is generic.
    SpaceOf(Value),
    /// Returns the pointer to the same place in the shared memory of the cluster's group of this rank.
    MapToRank {
        pointer: Value,
        rank: Value,
    },
    /// Returns the 32-bit rank of the group whose shared memory the pointer lies in.
    RankOf(Value),
    Sleep(Value),
    /// Does not return. The assertion's text may be null.
    Trap {
        site: u32,
        assertion: Value,
    },
    /// Names a construct that no back end has.
    Unsupported(Value),
    /// Returns the pointer, hidden from passes that would delete an access outside its object.
    Opaque(Value),
}

impl Marker {
    pub fn of(call: Value) -> Option<Self> {
        let name = call.callee_name()?;
        let name = name.strip_prefix(PREFIX)?.split('.').next()?;
        let number = |value: Value| value.as_int().map(|number| number as u32);
        Some(match (name, call.arguments().as_slice()) {
            ("atomic", &[site, cell, operand, expected, order, failure_order, scope]) => {
                Self::Atomic(AtomicCall {
                    call,
                    site: number(site)?,
                    cell,
                    operand,
                    expected,
                    order,
                    failure_order,
                    scope,
                })
            }
            ("fence", &[site, order, scope, spaces]) => {
                Self::Fence { site: number(site)?, order, scope, spaces }
            }
            ("barrier", &[site, predicate, spaces, scope]) => {
                Self::Barrier { site: number(site)?, predicate, spaces, scope }
            }
            ("wave", &[site, mask, value, lane]) => {
                Self::Wave(WaveCall { site: number(site)?, mask, value, lane })
            }
            ("query", &[query, dimension]) => Self::Query {
                query: *Query::ALL.get(number(query)? as usize)?,
                dimension: number(dimension)?,
            },
            ("space_of", &[pointer]) => Self::SpaceOf(pointer),
            ("map_to_rank", &[pointer, rank]) => Self::MapToRank { pointer, rank },
            ("rank_of", &[pointer]) => Self::RankOf(pointer),
            ("sleep", &[nanoseconds]) => Self::Sleep(nanoseconds),
            ("trap", &[site, assertion]) => Self::Trap { site: number(site)?, assertion },
            ("unsupported", &[what]) => Self::Unsupported(what),
            ("opaque", &[pointer]) => Self::Opaque(pointer),
            _ => return None,
        })
    }

    /// Emits the call. An atomic's own `call` field is not read.
    /// A fence for all address spaces.
    pub fn fence(site: u32, order: Order, scope: Scope) -> Self {
        let [order, scope, spaces] = [order.number(), scope.number(), Spaces::ALL.flags()].map(Value::u32);
        Self::Fence { site, order, scope, spaces }
    }

    pub fn emit(self, builder: &Builder) -> Value {
        let (void, int32, int64) = (Type::void(), Type::int(32), Type::int(64));
        let call = |result, name: &str, arguments: &[Value]| {
            builder.call_named(result, &format!("{PREFIX}{name}"), arguments)
        };
        match self {
            Self::Atomic(AtomicCall {
                site, cell, operand, expected, order, failure_order, scope, ..
            }) => call(
                Type::structure(&[operand.ty(), Type::int(1)]),
                &format!("atomic.i{}", operand.ty().int_bits().unwrap_or_default()),
                &[Value::u32(site), cell, operand, expected, order, failure_order, scope],
            ),
            Self::Fence { site, order, scope, spaces } => {
                call(void, "fence", &[Value::u32(site), order, scope, spaces])
            }
            Self::Barrier { site, predicate, spaces, scope } => {
                call(int32, "barrier", &[Value::u32(site), predicate, spaces, scope])
            }
            Self::Wave(WaveCall { site, mask, value, lane }) => {
                call(int64, "wave", &[Value::u32(site), mask, value, lane])
            }
            Self::Query { query, dimension } => {
                call(int64, "query", &[Value::u32(query as u32), Value::u32(dimension)])
            }
            Self::SpaceOf(pointer) => call(int32, "space_of", &[pointer]),
            Self::MapToRank { pointer, rank } => call(Type::pointer(), "map_to_rank", &[pointer, rank]),
            Self::RankOf(pointer) => call(int32, "rank_of", &[pointer]),
            Self::Sleep(nanoseconds) => call(void, "sleep", &[nanoseconds]),
            Self::Trap { site, assertion } => call(void, "trap", &[Value::u32(site), assertion]),
            Self::Unsupported(what) => call(void, "unsupported", &[what]),
            Self::Opaque(pointer) => call(Type::pointer(), "opaque", &[pointer]),
        }
    }

    /// Each marker call of a function. Its operands are read only as it is reached, so the caller may
    /// replace the earlier ones.
    pub fn all_in(function: Value) -> impl Iterator<Item = (Value, Self)> {
        function.instructions().into_iter().filter_map(|call| Some((call, Self::of(call)?)))
    }
}

pub fn atomics_in(function: Value) -> impl Iterator<Item = AtomicCall> {
    Marker::all_in(function).filter_map(|(_, marker)| match marker {
        Marker::Atomic(call) => Some(call),
        _ => None,
    })
}

pub fn is_meeting(instruction: Value) -> bool {
    matches!(Marker::of(instruction), Some(Marker::Wave(_))) && instruction.has_attribute(MEETING)
}

/// Whether the instruction needs the other groups of its cluster to be live.
pub fn involves_cluster(instruction: Value) -> bool {
    match Marker::of(instruction) {
        Some(Marker::Barrier { scope, .. }) => scope.as_int() == Some(Scope::Cluster as i64),
        marker => matches!(marker, Some(Marker::MapToRank { .. } | Marker::RankOf(_))),
    }
}

/// Whether a barrier's scope may order memory for other groups.
pub fn reaches_device(scope: Value) -> bool {
    scope.as_int().is_none_or(|scope| scope > Scope::Cluster as i64)
}

#[cfg(test)]
mod tests {
    use std::fmt::Debug;

    use atomscope_atomics::{Flavor, Op, Scope, ScopeFamily, Space, Type};
    use atomscope_image::WaveOp;
    use atomscope_image::abi::CopyStep::{AwaitEvent, AwaitOlder, Begin, BeginOwn, Commit};

    use super::Query;

    #[test]
    fn the_header_numbers_everything_as_the_model_does() {
        let header = include_str!("../include/atomscope/model.h");
        fn constants<T: Debug + Copy>(family: &str, all: &[T], number: fn(T) -> u8) -> Vec<String> {
            all.iter()
                .map(|&each| format!("__AS_{family}_{each:?} = {},", number(each)).to_uppercase())
                .collect()
        }
        let expected = [
            constants("OP", Op::ALL, |each| each as u8),
            constants("TYPE", Type::ALL, |each| each as u8),
            constants("FLAVOR", Flavor::ALL, |each| each as u8),
            constants("SCOPE", Scope::ALL, |each| each as u8),
            constants("FAMILY", ScopeFamily::ALL, |each| each as u8),
            constants("SPACE", &Space::ALL[1..], |each| each as u8),
            constants("WAVE", &WaveOp::ALL[..4], |each| each as u8),
            constants("WAVE", &[WaveOp::Reduce], |each| each as u8),
            constants("REDUCTION", &atomscope_image::Reduction::ALL, |each| each as u8),
            constants("MANNER", &super::BRACKETED, |each| {
                super::BRACKETED.iter().position(|&it| it == each).unwrap() as u8
            }),
            constants("COPIES", &[Begin, AwaitEvent, BeginOwn, Commit, AwaitOlder], |each| each as u8),
            constants("QUERY", &Query::ALL, |each| each as u8),
        ];
        for constant in expected.concat() {
            assert!(header.contains(&constant), "model.h lacks {constant}");
        }
    }
}
