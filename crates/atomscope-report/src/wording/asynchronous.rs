//! The faults of asynchronous copies and mbarriers, in words.

use atomscope_atomics::{Scope, Space};
use atomscope_checker::Cause;
use atomscope_image::Manner;

use super::races::Writer;
use super::{Sentences, Vocabulary};
use crate::observation::{AsyncMisuse, RacedAccess};

pub(super) const MBARRIER_WAITS: &str = "check that each phase gets as many arrivals as the mbarrier was initialised with, \
     that `expect_tx` announces exactly the bytes that its copies move, and that the awaited parity flips with each phase";

/// How to wait for one of a copy's accesses.
fn copy_wait(words: &Vocabulary, manner: Manner, writes: bool, space: Space) -> &'static str {
    match (manner, writes, space) {
        (Manner::OwnCopy, ..) => {
            "`cp.async.wait_group` after its `commit_group` (or with its pipeline, barrier or cooperative group)"
        }
        (Manner::BulkCopy, true, Space::Global) => {
            "`cp.async.bulk.wait_group` (without `.read`) after its `commit_group`"
        }
        (Manner::BulkCopy, false, Space::Shared) => {
            "`cp.async.bulk.wait_group.read` after its `commit_group`, or on its mbarrier"
        }
        (Manner::BulkCopy | Manner::AsyncStore, ..) => {
            "its mbarrier, whose phase must expect all of its bytes"
        }
        (Manner::MatrixRead, ..) => "`wgmma.wait_group` after its `commit_group`",
        _ => words.copy_wait,
    }
}

impl Writer<'_> {
    /// The reason and the help, if the race is that of a copy or of an mbarrier's own memory.
    pub(super) fn of_asynchronous(self) -> Option<(String, String)> {
        let Self { words, race } = self;
        let (at_earlier, at_later) = (self.at(&race.earlier.site), self.at(&race.later.site));
        let barrier = match race.distance {
            Scope::Cluster => "`cluster.sync()`".into(),
            _ => (words.group_barrier)(race.space).to_string(),
        };
        if race.cause == Cause::MissingProxyFence {
            let space = if race.space == Space::Shared { "shared::cta" } else { "global" };
            let (what, it) = match race.later.site.manner {
                Manner::MatrixRead => ("`wgmma` reads", "`wgmma`"),
                _ => ("a bulk copy goes", "copy"),
            };
            return Some((
                format!(
                    "{what} through the async proxy, which no barrier or ordinary fence makes see an ordinary write"
                ),
                format!(
                    "put `fence.proxy.async.{space}` after the write at {at_earlier}, before the barrier that leads to the {it} at {at_later}"
                ),
            ));
        }
        let is_unawaited_store = race.earlier.site.manner == Manner::BulkCopy
            && race.earlier.writes
            && race.space == Space::Global;
        if is_unawaited_store
            && race.same_command
            && race.distance > Scope::Cluster
            && !race.later.site.manner.is_copy()
        {
            let (group, wait) = (words.group, copy_wait(words, Manner::BulkCopy, true, race.space));
            return Some((
                format!(
                    "a release passes a bulk copy on to another {group} only once the copy's writes have been waited for"
                ),
                format!(
                    "wait for the copy at {at_earlier} with {wait}, then release a flag that is acquired before the access at {at_later}"
                ),
            ));
        }
        let is_near = race.same_command && race.distance <= Scope::Cluster;
        if !is_near
            || !matches!(race.cause, Cause::CopyNotAwaited | Cause::Unordered)
            || !race.repairs.is_empty()
        {
            return None;
        }
        let mut either_way = [[&race.earlier, &race.later], [&race.later, &race.earlier]].into_iter();
        let is_copy = |access: &RacedAccess| access.site.manner.is_copy();
        let Some([copy, other]) = either_way.find(|[copy, _]| is_copy(copy)) else {
            return self.of_split_barriers(&barrier);
        };
        // The data moves as the copy is issued, so the run's order says little of what was meant.
        let (at_copy, at_other) = (self.at(&copy.site), self.at(&other.site));
        let wait = copy_wait(words, copy.site.manner, copy.writes, race.space);
        if let Some([reads, write]) =
            [[copy, other], [other, copy]].into_iter().find(|[it, _]| it.site.manner == Manner::MatrixRead)
        {
            return Some(self.of_product(reads, write, &barrier));
        }
        let is_private_wait = copy.site.manner == Manner::OwnCopy && copy.site.item != other.site.item;
        let then = if is_private_wait { format!(", and then pass {barrier}") } else { String::new() };
        let reason = match is_private_wait {
            true => format!(
                "an asynchronous copy goes on until its own {} waits for it, and a barrier does not end it",
                words.item
            ),
            false => {
                "an asynchronous copy goes on until it is waited for, and a barrier does not end it".into()
            }
        };
        let before = match race.circumstances.has_split_barriers {
            true => format!("{barrier}, or an arrival that the copy's {} waits for,", words.item),
            false => barrier.clone(),
        };
        let help = match is_copy(other) {
            true if copy.site.manner == Manner::BulkCopy && race.space == Space::Shared && copy.writes => {
                format!(
                    "start the copy at {at_other} only once every {} that the one at {at_copy} writes to has waited for it on its mbarrier, and has \
                 said so at {barrier} or by an arrival",
                    words.group
                )
            }
            true => format!(
                "wait for the copy at {at_copy} with {wait}{then} before the one at {at_other} starts"
            ),
            false => format!(
                "if the access at {at_other} should follow the copy, wait for the copy first with {wait}{then}; \
                 if it should come before, put {before} between it and the copy at {at_copy}"
            ),
        };
        Some((reason, help))
    }

    /// For what a `wgmma` reads, and a write to it.
    fn of_product(self, reads: &RacedAccess, write: &RacedAccess, barrier: &str) -> (String, String) {
        let wait_for =
            |access: &RacedAccess| copy_wait(self.words, access.site.manner, access.writes, self.race.space);
        let (at_reads, at_write) = (self.at(&reads.site), self.at(&write.site));
        let before = match write.site.manner {
            Manner::Ordinary => format!("put `fence.proxy.async` and {barrier} after it"),
            Manner::OwnCopy => format!(
                "wait for it with {}, and then pass `fence.proxy.async` and {barrier}",
                wait_for(write)
            ),
            _ => format!("wait for it with {}", wait_for(write)),
        };
        (
            "`wgmma` reads shared memory from its issue until it is waited for, and a barrier does not end that".into(),
            format!(
                "if the write at {at_write} should follow the `wgmma` at {at_reads}, wait for that first with {}, and then pass \
                 {barrier} or arrive at an mbarrier; if the write should come before, {before}",
                wait_for(reads)
            ),
        )
    }

    /// For two accesses of work-items that a barrier could order.
    fn of_split_barriers(self, barrier: &str) -> Option<(String, String)> {
        let (item, sites) = (self.words.item, [&self.race.earlier.site, &self.race.later.site]);
        let [at_earlier, at_later] = sites.map(|site| self.at(site));
        if sites.iter().any(|site| site.manner == Manner::Mbarrier) {
            return Some((
                "an mbarrier orders other memory, but not its own initialisation or its end".into(),
                format!(
                    "put {barrier} between the accesses at {at_earlier} and {at_later}, and let one {item} initialise the mbarrier"
                ),
            ));
        }
        (self.race.circumstances.has_split_barriers && at_earlier != at_later).then(|| (
            format!("neither {item} arrives at a barrier after its access that the other waits at before its own"),
            format!(
                "let the {item} that is to go first arrive after its access, and the other wait for that arrival; a buffer that is \
                 used again needs a second barrier for the way back. If all {item}s get there, put {barrier} between {at_earlier} and {at_later}"
            ),
        ))
    }
}

pub(super) fn exited_during_copy(words: &Vocabulary, manner: Manner) -> Sentences {
    let wait = copy_wait(words, manner, false, Space::Shared);
    Sentences::new(
        "never waited for",
        format!("a {} ends while this copy may still be using its {} memory", words.group, words.shared),
        format!("wait for the copy with {wait} before the kernel ends"),
    )
}

impl AsyncMisuse {
    /// What went wrong, for a launch that fails of it.
    pub fn message(self) -> String {
        self.sentences().message
    }

    pub(super) fn sentences(self) -> Sentences {
        match self {
            Self::NoMbarrier => Sentences::new(
                "mbarrier",
                "this memory is used as an mbarrier, but is not an initialised one in shared memory",
                "let one thread initialise it, pass a barrier before any other uses it, and store nothing else there",
            ),
            Self::CountOutOfRange => Sentences::new(
                "mbarrier",
                "an mbarrier is given a count of arrivals or of bytes that it cannot hold",
                "expect at least one arrival, and fewer than 2^20 arrivals and bytes in a phase",
            ),
            Self::TooManyArrivals => Sentences::new(
                "arrival",
                "an mbarrier gets more arrivals than its phase expects",
                MBARRIER_WAITS,
            ),
            Self::Misaligned(alignment) => Sentences::new(
                "copy",
                format!("an address or the length of this copy is not a multiple of {alignment} bytes"),
                "align both ends and the length to 16 bytes, and a tensor's box in shared memory to 128",
            ),
            Self::NoTensorMap => Sentences::new(
                "copy",
                "this copy's operand is not a tensor map with as many dimensions as the copy has",
                "pass the map that `cuTensorMapEncodeTiled` has made, and check that call's result; `tensormap.replace` must keep to the same limits",
            ),
            Self::NegativeCoordinate => Sentences::new(
                "copy",
                "a box that is stored into a tensor has a negative coordinate",
                "start the box inside the tensor: only its far sides may lie outside",
            ),
            Self::NoSuchReduction => Sentences::new(
                "copy",
                "this reduction does not exist for the tensor's type of element",
                "use a type that has it, or reduce in shared memory first",
            ),
            Self::NoSuchGroup => Sentences::new(
                "copy",
                "the mask of this multicast names a block that the cluster does not have",
                "set only the bits of the cluster's own ranks",
            ),
        }
    }
}
