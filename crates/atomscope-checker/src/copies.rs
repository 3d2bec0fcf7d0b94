//! Copies by an Ascend core's pipes, as other cores and commands see them.
//!
//! Each pipe that reaches global memory is a lane after the core's work-items. It knows what the scalar
//! unit (lane 0) knew when it issued a copy, and the scalar unit releases a copy only once it has waited
//! for it. Order within the core is left to [`crate::pipes`].

use std::ops::Range;

use atomscope_atomics::{Op, Type};

use crate::checker::Checker;
use crate::event::{Access, CommandId, GroupId};
use crate::pipes::Pipe;
use crate::record::Operation;

const COPYING_PIPES: [Pipe; 2] = [Pipe::CopyIn, Pipe::CopyOut];

/// What a copy does to global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Read,
    Write,
    /// An add, minimum or maximum of each element, atomically.
    Update(Op, Type),
}

impl Transfer {
    fn pipe_number(self) -> u32 {
        u32::from(self != Self::Read)
    }
}

impl Checker {
    /// [`Self::begin_group`] for a core that `items` work-items serve.
    pub fn begin_core(&mut self, command: CommandId, id: [u32; 3], items: u32, shared_bytes: u64) -> GroupId {
        let group = self.begin_group(command, id, items + COPYING_PIPES.len() as u32, shared_bytes);
        self.groups.select(group).first_pipe = items;
        group
    }

    /// Call it before storing: `unchanged` is as for [`Self::write`]. Returns a ticket for [`Self::await_copy`].
    pub fn copy(
        &mut self,
        core: GroupId,
        access: Access,
        transfer: Transfer,
        unchanged: impl Fn(Range<u64>) -> bool,
    ) -> u32 {
        let group = self.groups.select(core);
        let lane = group.first_pipe + transfer.pipe_number();
        let ticket = group.issue(lane, &mut self.timeline);
        let formed = self.forms.form(access.site, Operation::Copy(transfer));
        self.record(lane, access, formed, &unchanged);
        ticket
    }

    /// The core's scalar unit has waited for this copy, and so for the earlier ones of its pipe.
    pub fn await_copy(&mut self, core: GroupId, pipe: Pipe, ticket: u32) {
        let Some(number) = COPYING_PIPES.iter().position(|each| *each == pipe) else { return };
        let group = self.groups.select(core);
        group.await_pipe(group.first_pipe + number as u32, ticket, &mut self.timeline);
    }
}
