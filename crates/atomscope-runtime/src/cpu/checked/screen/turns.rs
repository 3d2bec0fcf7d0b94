//! Applies atomics in global memory in the order in which the serial checker would, so that every sum and every ticket
//! comes out the same.
//!
//! Only the lowest unfinished chunk has the *turn*. Other chunks list their atomics meanwhile, and a chunk that needs an
//! atomic's result waits for its turn. One that ends first leaves its list to whichever thread passes the turn on.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use super::atomics::Deferred;
use crate::sync::lock;

/// With more atomics left behind, a chunk that ends waits for its turn instead.
const MOST_LEFT_BEHIND: usize = 1 << 20;

#[derive(Default)]
pub struct Turns<'a> {
    /// The chunk whose turn it is. It changes under the lock.
    turn: AtomicUsize,
    state: Mutex<State<'a>>,
    passed: Condvar,
}

#[derive(Default)]
struct State<'a> {
    /// By chunk.
    left_behind: BTreeMap<usize, Vec<Deferred<'a>>>,
    atomics_left_behind: usize,
    waiters: usize,
    has_ended: bool,
}

impl<'a> Turns<'a> {
    #[inline]
    pub fn is_turn_of(&self, chunk: usize) -> bool {
        self.turn.load(Ordering::Acquire) == chunk
    }

    /// Returns false if the screen has ended instead.
    pub fn wait_for(&self, chunk: usize) -> bool {
        let mut state = lock(&self.state);
        state.waiters += 1;
        let must_wait = |state: &mut State| !state.has_ended && !self.is_turn_of(chunk);
        let mut state = self.passed.wait_while(state, must_wait).unwrap_or_else(PoisonError::into_inner);
        state.waiters -= 1;
        !state.has_ended
    }

    /// For a chunk that has ended. Returns whether its list has been taken. If not, it must still take its turn.
    pub fn leave_behind(&self, chunk: usize, list: &mut Vec<Deferred<'a>>) -> bool {
        let mut state = lock(&self.state);
        let is_taken = !self.is_turn_of(chunk) && state.atomics_left_behind + list.len() <= MOST_LEFT_BEHIND;
        if is_taken {
            state.atomics_left_behind += list.len();
            state.left_behind.insert(chunk, list.split_off(0));
        }
        is_taken
    }

    /// Ends the caller's turn. If the next chunk has left its list behind, the caller gets that, and its turn.
    pub fn pass_on(&self) -> Option<Vec<Deferred<'a>>> {
        let mut state = lock(&self.state);
        let next = self.turn.fetch_add(1, Ordering::Release) + 1;
        let list = state.left_behind.remove(&next);
        match &list {
            Some(list) => state.atomics_left_behind -= list.len(),
            None if state.waiters > 0 => self.passed.notify_all(),
            None => {}
        }
        list
    }

    pub fn end(&self) {
        lock(&self.state).has_ended = true;
        self.passed.notify_all();
    }
}
