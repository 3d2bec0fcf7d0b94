//! An Ascend core under `check`: the events of its device library, and its scalar accesses.

mod copies;
mod reports;

use std::collections::VecDeque;
use std::ops::Range;

use atomscope_checker::SiteId;
use atomscope_checker::pipes::{Operation, Pipe, Pipes, Touch};
use atomscope_image::ascend::{self, Event, Mode};

use super::access::{Memory, Place, Probe};
use crate::Address;

#[derive(Default)]
pub struct Core {
    pipes: Pipes,
    /// The DMA mode, with its latest setter.
    mode: Option<(Mode, SiteId)>,
    /// The element of the latest `GetValue` or the like.
    guarded: Address,
    /// How many SIMT threads are running, as one operation of the vector pipe.
    simt_threads: usize,
    /// What the next write is computed from.
    operands: Vec<copies::Operand>,
    /// By pipe, copies of global memory that the scalar unit has not waited for: their numbers in the
    /// pipe, and their tickets from the checker.
    unawaited: [VecDeque<(u64, u32)>; 4],
}

impl Core {
    pub fn simt_threads(&self) -> usize {
        self.simt_threads
    }
}

/// The checker has a type of its own for pipes, since it does not depend on images.
fn checker_pipe(pipe: ascend::Pipe) -> Pipe {
    match pipe {
        ascend::Pipe::Scalar => Pipe::Scalar,
        ascend::Pipe::Vector => Pipe::Vector,
        ascend::Pipe::CopyIn => Pipe::CopyIn,
        ascend::Pipe::CopyOut => Pipe::CopyOut,
    }
}

fn range(address: Address, bytes: usize) -> Range<u64> {
    address as u64..(address + bytes) as u64
}

impl Probe<'_> {
    fn core(&mut self) -> &mut Core {
        self.live.core.get_or_insert_default()
    }

    /// Returns whether the code must skip the write that it has announced.
    pub fn core_event(&mut self, event: Event) -> bool {
        let site = self.site;
        match event {
            Event::SetMode { mode } => self.core().mode = mode.map(|mode| (mode, site)),
            Event::Setter => self.kind_of_site().cloned().iter().for_each(|kind| self.report_lack(kind)),
            Event::Copy { to, from, bytes, pipe, mode, element } => {
                mode.into_iter().for_each(|mode| self.check_copied_type(mode, element));
                self.copy_in_pipe(checker_pipe(pipe), to as Address, from as Address, bytes, mode);
            }
            Event::Read { start, count, element_bytes, junk_is_harmless } => {
                self.note_operand(start as Address, count, element_bytes, junk_is_harmless)
            }
            Event::Write { start, count, element_bytes, pipe, is_junk } => {
                return !self.write_in_pipe(
                    checker_pipe(pipe),
                    start as Address,
                    count,
                    element_bytes,
                    is_junk,
                );
            }
            Event::Signal { pipe, flag } => self.core().pipes.signal(checker_pipe(pipe), flag),
            Event::Await { pipe, flag } => self.core().pipes.wait(checker_pipe(pipe), flag),
            Event::Barrier { pipe } => self.core().pipes.barrier(pipe.map(checker_pipe)),
            Event::Guard { element } => self.core().guarded = element as Address,
            Event::ShortCopy { bytes } => self.report_short_copy(bytes),
            Event::Fault { fault, rule } => self.report_fault(fault, rule),
            Event::SimtStart { threads } => self.set_simt_threads(threads),
            Event::SimtEnd => self.set_simt_threads(0),
            Event::End => self.report_mode_left_on(),
            // Checked code makes its atomics through the check hooks.
            Event::Atomic { .. } => {}
        }
        self.pass_on_awaited_copies();
        false
    }

    fn set_simt_threads(&mut self, threads: usize) {
        self.core().simt_threads = threads;
        self.core().pipes.issue(Pipe::Vector);
    }

    /// An access by the kernel's own code.
    #[inline(always)]
    pub fn note_in_core(&mut self, place: Place, touch: Touch) {
        if self.live.core.is_some() {
            self.note_in_own_pipe(place, touch);
        }
    }

    #[inline(never)]
    fn note_in_own_pipe(&mut self, place: Place, touch: Touch) {
        let address = match place.memory {
            Memory::Private => return,
            Memory::Shared => self.live.shared_start + place.offset,
            Memory::Global(index) => self.machine.regions.all[index].start + place.offset,
        };
        // Of global memory, the vendor's compiler orders only reads.
        let may_be_guarded = touch == Touch::Read || touch == Touch::Write && place.memory == Memory::Shared;
        let (site, core) = (self.site, self.core());
        if core.simt_threads > 0 {
            self.touch(Pipe::Vector, touch, address, place.bytes);
        } else if core.guarded == address && may_be_guarded {
            core.pipes.guarded_access(site, touch, range(address, place.bytes));
        } else {
            self.touch(Pipe::Scalar, touch, address, place.bytes);
        }
        self.pass_on_awaited_copies();
    }

    fn touch(&mut self, pipe: Pipe, touch: Touch, address: Address, bytes: usize) {
        let operation = Operation { site: self.site, pipe, touch };
        for race in self.core().pipes.access(operation, range(address, bytes)) {
            self.report_pipe_race(&race);
        }
    }

    /// What the scalar unit has waited for, its next release covers.
    fn pass_on_awaited_copies(&mut self) {
        let (Some((group, _)), Some(core)) = (self.live.ids, &mut self.live.core) else { return };
        for pipe in [Pipe::CopyIn, Pipe::CopyOut] {
            let copies = &mut core.unawaited[pipe as usize];
            let done = copies.partition_point(|(number, _)| *number <= core.pipes.awaited(pipe));
            if let Some((_, ticket)) = copies.drain(..done).next_back() {
                self.machine.checker.await_copy(group, pipe, ticket);
            }
        }
    }
}
