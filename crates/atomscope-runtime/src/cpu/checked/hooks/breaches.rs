//! Holds an access to its allocation's restrictions, and reports those that it breaches.

use atomscope_atomics::Op;
use atomscope_image::SiteKind;
use atomscope_report::observation::{self, Access, BadAccess, MemoryName, Operation, Problem, Relation};
use atomscope_report::{Unseen, session};

use super::{Details, HookContext};
use crate::cpu::checked::homes::buffers_holding;
use crate::cpu::checked::memory::restrictions::{Breach, InMapping, has_rival_buffers};
use crate::cpu::checked::memory::{AllocationIndex, Memory, Place};
use crate::{Address, BufferArgument};

impl HookContext<'_> {
    /// With `None`, the access has been reported and is skipped. Only one outside its buffer is: the others go ahead,
    /// so that their values cause no further findings.
    #[inline(always)]
    pub fn admit(&mut self, place: Place, writes: bool) -> Option<Place> {
        match place.memory {
            Memory::Global(index) if self.machine.memory.allocations[index].restrictions.is_some() => {
                self.passes_restrictions(index, place, writes).then_some(place)
            }
            _ => Some(place),
        }
    }

    #[inline(never)]
    fn passes_restrictions(&mut self, index: AllocationIndex, place: Place, writes: bool) -> bool {
        let (launch, address) = (self.group.launch.clone(), place.address);
        let is_update =
            |kind: &SiteKind| matches!(kind, SiteKind::Atomic(atomic) if atomic.operation.op != Op::Store);
        let reads = !writes || self.kind_of_site().is_some_and(is_update);
        let allocation = &mut self.machine.memory.allocations[index];
        let (whole, bytes) = (allocation.range(), address..address + place.bytes);
        // An access against the whole allocation's flags has been reported already.
        let has_broken_flags = allocation.reach(writes) == 0;
        let Some(restrictions) = &mut allocation.restrictions else { return true };
        if writes {
            restrictions.forget_digests(&bytes);
        }
        let parameters = self.machine.sites.parameters(self.site);
        if has_rival_buffers(&launch.dispatch.launch.buffer_arguments, parameters, &whole) {
            session::unseen(Unseen::SubBufferOfPointer);
        }
        let verdict = restrictions.judge(&launch, parameters, whole, bytes.clone(), writes);
        let mut is_changed = false;
        if let Some(copy) = &mut restrictions.device_copy {
            is_changed = reads && copy.is_changed(&bytes);
            if writes {
                copy.note_written(&bytes);
            }
        }
        let access = match self.kind_of_site() {
            // An Ascend core's copy has one site for both of its ends.
            Some(SiteKind::Call) => {
                let operation = if writes { Operation::CopyWrite } else { Operation::CopyRead };
                Access { operation, bytes: place.bytes as u64 }
            }
            _ => self.access(place.bytes as u64),
        };
        let Err(breach) = verdict else {
            if is_changed {
                self.report_at(address, Problem::ChangedWithoutMapping(Some(access)));
            }
            return true;
        };
        match breach {
            Breach::NoPeerAccess { owner, is_pooled } => {
                let why = BadAccess::NoPeerAccess { device: launch.device, owner: owner as u32, is_pooled };
                self.report_at(address, Problem::Access(access, why));
            }
            Breach::Outside(buffer) => return self.report_outside_buffer(buffer, address, place.bytes),
            Breach::AgainstFlags if has_broken_flags => {}
            Breach::AgainstFlags => self.report_against_flags(address, place.bytes, writes),
            Breach::Mapped(InMapping { site, is_for_writing, is_beside }) => {
                let problem = Problem::UsesMapped { access: Some(access), is_for_writing, is_beside };
                self.report(problem, |context| Details {
                    memory: context.memory_near(address),
                    related: vec![(Relation::Mapped, site)],
                });
            }
        }
        true
    }

    /// Returns whether the access must be skipped.
    pub(super) fn report_outside_buffer_of(&mut self, base: Address, address: Address, bytes: u64) -> bool {
        let buffer =
            buffers_holding(&self.group.launch, base).max_by_key(|buffer| buffer.range.start).cloned();
        buffer.is_some_and(|buffer| !self.report_outside_buffer(&buffer, address, bytes as usize))
    }

    /// Returns whether the access only spills into padding.
    #[cold]
    fn report_outside_buffer(&mut self, buffer: &BufferArgument, address: Address, bytes: usize) -> bool {
        let is_padding = buffer.range.contains(&address) && self.may_be_narrow_atomic(address, bytes);
        let why = if is_padding { BadAccess::Padding } else { BadAccess::Outside };
        self.report(Problem::Access(self.access(bytes as u64), why), |context| {
            let parameters = &context.group.launch.dispatch.launch.kernel.signature().parameters;
            let memory = context.memory_near(buffer.range.start).map(|whole| observation::Memory {
                what: MemoryName::BufferArgument {
                    parameter: parameters[buffer.parameter as usize].name.clone(),
                    is_part: (buffer.range.len() as u64) < whole.bytes,
                },
                bytes: buffer.range.len() as u64,
                offset: address.wrapping_sub(buffer.range.start) as i64,
                ..whole
            });
            Details { memory, ..Details::default() }
        });
        is_padding
    }
}
