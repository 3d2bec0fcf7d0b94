//! Judges an access by the pointer that its address was computed from.

use std::ops::Range;

use atomscope_image::abi::{Extent, OffsetWidth};

use super::group_state::LaunchState;
use super::memory::{AllocationIndex, Allocations, Source};
use crate::{Address, BufferArgument, MemoryKind};

#[derive(Clone, Copy)]
pub struct BasedAccess {
    pub base: Address,
    pub address: Address,
    pub bytes: u64,
    width: OffsetWidth,
}

impl BasedAccess {
    /// From the arguments of [`atomscope_image::abi::CheckHooks::leaves_base`].
    pub fn new(base: u64, address: u64, bytes: u64, width: OffsetWidth) -> Self {
        Self { base: base as Address, address: address as Address, bytes, width }
    }
}

/// A live allocation, or a part of shared memory.
pub struct Home {
    pub range: Range<Address>,
    pub allocation: Option<AllocationIndex>,
    /// It is declared, and not allocated.
    is_variable: bool,
    /// It is a tensor whose address the program has never asked for, so no offset can be a distance to it or from it.
    is_anonymous: bool,
}

/// The code need not ask again about an access whose base and address lie in the extent.
pub enum Verdict {
    Within(Extent),
    /// The program keeps the base away from the memory, as for indices that start at 1.
    BaseIsElsewhere(Option<Extent>),
    /// The access stays in the base's allocation, but leaves the launch's buffer there.
    OutsideBuffer,
    Outside(Home),
}

pub struct Homes<'a> {
    pub launch: &'a LaunchState,
    pub allocations: &'a Allocations,
    /// Gives the start of the group's or a peer's shared memory that holds an address.
    pub shared_at: &'a dyn Fn(Address) -> Option<Address>,
}

fn extent(range: Range<Address>) -> Extent {
    Extent { start: range.start as u64, bytes: range.len() as u64 }
}

/// A base may point just past its buffer.
pub fn buffers_holding(launch: &LaunchState, base: Address) -> impl Iterator<Item = &BufferArgument> {
    let buffers = launch.dispatch.launch.buffer_arguments.iter();
    buffers.filter(move |buffer| (buffer.range.start..=buffer.range.end).contains(&base))
}

impl Homes<'_> {
    /// `parameters` are those of the access's site.
    pub fn judge(
        &self,
        BasedAccess { base, address, bytes, width }: BasedAccess,
        parameters: &[u32],
    ) -> Verdict {
        let landed = self.home_of(address);
        let own = self.home_of(base).or_else(|| self.home_of(base.wrapping_sub(1)));
        let is_anonymous = |home: &Option<Home>| home.as_ref().is_some_and(|home| home.is_anonymous);
        let is_wide = width != OffsetWidth::Narrow && !is_anonymous(&own) && !is_anonymous(&landed);
        let may_reach = |own: &Home, other: &Home| {
            // The end of one array can be the start of the next.
            let is_from_end = other.range.end == base;
            let are_variables = own.is_variable && other.is_variable && width != OffsetWidth::Unknown;
            own.range != other.range && (is_from_end || is_wide && !are_variables)
        };
        let Some(own) = own.filter(|own| !landed.as_ref().is_some_and(|other| may_reach(own, other))) else {
            return Verdict::BaseIsElsewhere(
                landed.map(|Home { range, .. }| extent(range.start.min(base)..range.end.max(base))),
            );
        };
        let buffers = own
            .allocation
            .filter(|_| !is_wide && parameters.is_empty())
            .and_then(|index| self.buffers_around(index, base));
        let allowed = buffers.unwrap_or(own.range.clone());
        // With a wide offset, the base says no more than the address does of where the access belongs.
        if bytes == 0 || allowed.contains(&address) || is_wide && landed.is_none() {
            Verdict::Within(extent(allowed))
        } else if own.range.contains(&address) {
            Verdict::OutsideBuffer
        } else {
            Verdict::Outside(own)
        }
    }

    /// For an access whose parameter the code does not know: the span of the launch's buffers that its base may have
    /// come from, if the allocation is divided.
    fn buffers_around(&self, index: AllocationIndex, base: Address) -> Option<Range<Address>> {
        self.allocations[index].restrictions.as_ref()?;
        let buffers = buffers_holding(self.launch, base)
            .map(|buffer| (!buffer.is_aliased).then(|| buffer.range.clone()));
        let span = buffers.reduce(|all, next| {
            all.zip(next).map(|(all, next)| all.start.min(next.start)..all.end.max(next.end))
        });
        span.flatten()
    }

    fn home_of(&self, address: Address) -> Option<Home> {
        if let Some(start) = (self.shared_at)(address) {
            let part = self.launch.shared_layout.part_at(address - start)?;
            return Some(Home {
                range: start + part.start..start + part.end,
                allocation: None,
                is_variable: true,
                is_anonymous: false,
            });
        }
        let allocations = self.allocations;
        let index = allocations.at(address).filter(|index| allocations[*index].freed.is_none())?;
        let registered_at = |address| {
            let allocation = &allocations[allocations.at(address)?];
            let is_registered = matches!(allocation.source, Source::Host(MemoryKind::Registered));
            (is_registered && !allocation.is_tensor).then(|| allocation.range())
        };
        let mut range = allocations[index].range();
        // A program may register one array piece by piece.
        if registered_at(address).is_some() {
            while let Some(before) = registered_at(range.start - 1) {
                range.start = before.start;
            }
            while let Some(after) = registered_at(range.end) {
                range.end = after.end;
            }
        }
        let is_variable = matches!(allocations[index].source, Source::Variable { .. });
        Some(Home {
            range,
            allocation: Some(index),
            is_variable,
            is_anonymous: allocations[index].is_anonymous,
        })
    }
}
