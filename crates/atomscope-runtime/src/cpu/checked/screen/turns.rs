//! Applies atomics in global memory in the order in which the serial checker would, so that every sum and every ticket
//! comes out the same.
//!
//! Only the lowest unfinished chunk has the *turn*. Other chunks [list](super::list) their atomics meanwhile, and a chunk
//! that needs an atomic's result waits for its turn. One that ends first leaves its list to whichever thread passes the
//! turn on.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use super::Doubt;
use super::arithmetic::{add_all, prefetch, update};
use super::list::{Deferred, Pending};
use super::worker::Worker;
use crate::cpu::checked::memory::raw::read_bits;
use crate::sync::lock;

/// With more left behind, a chunk that ends waits for its turn instead.
const MOST_BYTES_LEFT_BEHIND: usize = 32 << 20;
/// So does a chunk whose own list has grown to this.
const MOST_BYTES_IN_LIST: usize = 4 << 20;
/// To apply a listed atomic takes about as long as so many accesses do.
const ACCESSES_PER_LISTED: u64 = 8;
/// While a list is applied, the memory of the atomic that is so far ahead is fetched.
const FETCH_AHEAD: usize = 16;
const FETCH_AHEAD_BYTES: usize = 4 << 10;

#[derive(Default)]
pub struct Turns<'a> {
    /// The first group of the chunk whose turn it is. It changes under the lock.
    turn: AtomicU64,
    state: Mutex<State<'a>>,
    passed: Condvar,
}

#[derive(Default)]
struct State<'a> {
    /// By its chunk's first group, each with that of the next chunk.
    left_behind: BTreeMap<u64, (Pending<'a>, u64)>,
    bytes_left_behind: usize,
    /// Empty lists, whose memory has had its page faults.
    spare: Vec<Pending<'a>>,
    waiters: usize,
    has_ended: bool,
}

impl<'a> Turns<'a> {
    #[inline]
    pub fn is_turn_of(&self, chunk: &Range<u64>) -> bool {
        self.lowest_unfinished() == chunk.start
    }

    /// All the groups below this are done.
    pub fn lowest_unfinished(&self) -> u64 {
        self.turn.load(Ordering::Acquire)
    }

    /// Returns false if the screen has ended instead.
    fn wait_for(&self, chunk: &Range<u64>) -> bool {
        let mut state = lock(&self.state);
        state.waiters += 1;
        let must_wait = |state: &mut State| !state.has_ended && !self.is_turn_of(chunk);
        let mut state = self.passed.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        state.waiters -= 1;
        !state.has_ended
    }

    /// For a chunk that has ended. Returns whether its list has been taken. If not, it must still take its turn.
    fn leave_behind(&self, chunk: &Range<u64>, list: &mut Pending<'a>) -> bool {
        let mut state = lock(&self.state);
        let is_taken =
            !self.is_turn_of(chunk) && state.bytes_left_behind + list.bytes() <= MOST_BYTES_LEFT_BEHIND;
        if is_taken {
            state.bytes_left_behind += list.bytes();
            let list = std::mem::replace(list, state.spare.pop().unwrap_or_default());
            state.left_behind.insert(chunk.start, (list, chunk.end));
        }
        is_taken
    }

    /// Gives the turn to the chunk that starts at `next`. If that has left its list behind, the caller gets the list and
    /// the turn. `spare` is the last one that it got.
    fn pass_on(&self, next: u64, spare: Option<Pending<'a>>) -> Option<(Pending<'a>, u64)> {
        let mut state = lock(&self.state);
        self.turn.store(next, Ordering::Release);
        state.spare.extend(spare);
        let left = state.left_behind.remove(&next);
        match &left {
            Some((list, _)) => state.bytes_left_behind -= list.bytes(),
            None if state.waiters > 0 => self.passed.notify_all(),
            None => {}
        }
        left
    }

    pub fn end(&self) {
        lock(&self.state).has_ended = true;
        self.passed.notify_all();
    }
}

impl<'a> Worker<'a> {
    /// Whether memory holds what it would in the serial checker, as far as atomics have changed it.
    #[inline(always)]
    pub fn is_up_to_date(&self) -> bool {
        self.has_turn && self.list.pending.atomics.is_empty()
    }

    /// Before an atomic is listed.
    pub fn shorten_list(&mut self) -> Result<(), Doubt> {
        let is_due = self.job.turns.is_turn_of(&self.chunk) || self.list.bytes() >= MOST_BYTES_IN_LIST;
        if self.list.is_at_batch() && is_due { self.take_turn() } else { Ok(()) }
    }

    /// Waits for the chunk's turn, and applies its list.
    pub fn take_turn(&mut self) -> Result<(), Doubt> {
        self.list.sort();
        if !self.has_turn && !self.job.turns.wait_for(&self.chunk) {
            // Another thread has had the doubt that counts.
            return Err(Doubt::RACE);
        }
        self.has_turn = true;
        let mut list = std::mem::take(&mut self.list.pending);
        let applied = self.apply(&mut list);
        self.list.pending = list;
        applied
    }

    /// Once the chunk's groups are done.
    pub fn end_turn(&mut self, accesses_before: u64) -> Result<(), Doubt> {
        let turns = &self.job.turns;
        self.list.sort();
        // Shorter chunks would each list nearly as many, and then wait for the one thread that applies them.
        let listed = self.list.pending.atomics.len() as u64;
        if listed * ACCESSES_PER_LISTED * self.job.threads > self.accesses - accesses_before {
            self.shortest_chunk = self.chunk.end - self.chunk.start;
        }
        if !turns.leave_behind(&self.chunk, &mut self.list.pending) {
            self.take_turn()?;
            let (mut next, mut spare) = (self.chunk.end, None);
            while let Some((mut list, end)) = turns.pass_on(next, spare) {
                self.apply(&mut list)?;
                (next, spare) = (end, Some(list));
            }
        }
        (self.has_turn, self.needs_results) = (false, false);
        Ok(())
    }

    /// The caller has the list's turn. The list is then empty.
    fn apply(&mut self, list: &mut Pending) -> Result<(), Doubt> {
        let (atomics, mut later_addends) = (&list.atomics, &list.addends[..]);
        for (position, &Deferred { address, operand, arithmetic, ref marks, addends }) in
            atomics.iter().enumerate()
        {
            // The list is mostly in another core's cache.
            prefetch(atomics.as_ptr().wrapping_add(position + 2 * FETCH_AHEAD).addr());
            if let Some(later) = atomics.get(position + FETCH_AHEAD) {
                prefetch(later.address);
                prefetch(later.marks.cells.as_ptr().addr());
            }
            self.mark_atomic(marks);
            let bytes = arithmetic.ty.bytes() as usize;
            // SAFETY: bindings held the cells, nothing is freed during a screen, and we have the turn.
            unsafe {
                if !arithmetic.op.is_cas() {
                    update(arithmetic, address, operand)?;
                } else if read_bits(address, bytes) != operand {
                    return Err(Doubt::WrongGuess);
                }
                if addends > 0 {
                    let own;
                    (own, later_addends) = later_addends.split_at(addends as usize);
                    own.iter()
                        .step_by(8)
                        .for_each(|addend| prefetch(std::ptr::from_ref(addend).addr() + FETCH_AHEAD_BYTES));
                    add_all(address, bytes, own)?;
                    if marks.adds_floats {
                        self.sums.note_unordered(self.site(marks.site));
                    }
                }
            }
        }
        list.atomics.clear();
        list.addends.clear();
        Ok(())
    }
}
