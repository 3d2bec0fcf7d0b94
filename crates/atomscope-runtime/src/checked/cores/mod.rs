//! An Ascend core under `check`: the events of its device library, and its scalar accesses.

mod copies;
mod reports;

use std::collections::VecDeque;
use std::ops::Range;

use atomscope_checker::SiteId;
use atomscope_checker::pipes::{Operation, Pipe, Pipes, Touch};
use atomscope_image::ascend::{Event, Mode};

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

fn pipe_numbered(number: u64) -> Option<Pipe> {
    Pipe::ALL.get(number as usize).copied()
}

fn range(address: Address, bytes: usize) -> Range<u64> {
    address as u64..(address + bytes) as u64
}

impl Probe<'_> {
    fn core(&mut self) -> &mut Core {
        self.live.core.get_or_insert_default()
    }

    /// Returns whether the code must skip the write that it has announced.
    pub fn core_event(&mut self, event: Event, words: &[u64; 6]) -> bool {
        let ([first, second, third, fourth, fifth, sixth], site) = (*words, self.site);
        let pipe = |number| pipe_numbered(number).unwrap_or(Pipe::Vector);
        match event {
            Event::SetMode => self.core().mode = Mode::from_word(first).map(|mode| (mode, site)),
            Event::Setter => self.kind_of_site().cloned().iter().for_each(|kind| self.report_lack(kind)),
            Event::Copy => {
                let mode = Mode::from_word(fifth);
                mode.into_iter().for_each(|mode| self.check_copied_type(mode, sixth));
                self.copy_in_pipe(pipe(fourth), first as Address, second as Address, third as usize, mode);
            }
            Event::Read => self.note_operand(first as Address, second as usize, third as usize, fourth != 0),
            Event::Write => {
                return !self.write_in_pipe(
                    pipe(fourth),
                    first as Address,
                    second as usize,
                    third as usize,
                    fifth != 0,
                );
            }
            Event::Signal => self.core().pipes.signal(pipe(first), second),
            Event::Await => self.core().pipes.wait(pipe(first), second),
            Event::Barrier => self.core().pipes.barrier(pipe_numbered(first)),
            Event::Guard => self.core().guarded = first as Address,
            Event::ShortCopy => self.report_short_copy(first),
            Event::Fault => self.report_fault(first, second as *const _),
            Event::Simt => {
                self.core().simt_threads = first as usize;
                self.core().pipes.issue(Pipe::Vector);
            }
            Event::End => self.report_mode_left_on(),
            Event::Atomic => {}
        }
        self.pass_on_awaited_copies();
        false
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
