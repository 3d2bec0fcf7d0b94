//! Makes the wave calls of a sweep, and chooses which work-items go on.
//!
//! The rules are those by which [`crate::cpu::group`] runs coroutines, without polling, which no sweep does. Once no
//! lane of a wave is ready, every masked call that has all its lanes goes ahead, or else the unmasked call of the lowest
//! rank. Waves do not wait for each other, but those that leave the same call go on together, so that the code's loops
//! are long.

mod exchange;
mod rows;

use std::cell::UnsafeCell;
use std::ops::Range;

use atomscope_image::abi::{Group, MAX_GROUP_ITEMS};
use atomscope_image::wave_calls::{
    AT_BARRIER, ENDED, FIRST, Lanes, PAUSE, Row, Run, WIDE_MASKS, WIDE_VALUES, WaveCalls,
};

use super::worker_launch::{MASK_NEVER_MET, fail_in_deadlock};
use crate::cpu::group::{lanes, select};
use crate::cpu::kernel::{Dispatch, unflatten};
use exchange::WaveLanes;

thread_local! {
    // SAFETY: a scheduler holds only numbers and flags, for which zero is valid.
    static SCHEDULER: Box<UnsafeCell<Scheduler>> = Box::new(unsafe { std::mem::zeroed() });
}

/// For a sweep that runs on this thread.
pub fn of_this_thread() -> WaveCalls {
    WaveCalls { lanes: SCHEDULER.with(|scheduler| scheduler.get().cast()), advance }
}

/// The code has a pointer to the first field.
#[repr(C)]
struct Scheduler {
    lanes: Lanes,
    /// Whether the whole group ran last, as it mostly does. The waves are then not kept up to date.
    is_whole: bool,
    waves: [Wave; MAX_GROUP_ITEMS as usize / 32],
}

/// Sets of lanes. A live lane that is in none of the other three is at a barrier.
#[derive(Clone, Copy)]
struct Wave {
    live: u64,
    running: u64,
    waiting: u64,
    /// They have their results.
    ready: u64,
}

/// [`WaveCalls::advance`].
unsafe extern "C" fn advance(group: *const Group, lanes: *mut Lanes, flags: u32) -> u32 {
    // SAFETY: the code passes its group, and the lanes of this thread's scheduler, which it leaves alone meanwhile.
    let (dispatch, id, scheduler) =
        unsafe { (Dispatch::of(group), (*group).id, &mut *lanes.cast::<Scheduler>()) };
    let outcome = match dispatch.wave_width {
        32 => scheduler.advance::<32>(dispatch, flags),
        64 => scheduler.advance::<64>(dispatch, flags),
        width => unreachable!("no target has waves of {width} lanes"),
    };
    outcome.unwrap_or_else(|Deadlock { site }| {
        fail_in_deadlock(dispatch, site, id, MASK_NEVER_MET);
        ENDED
    })
}

struct Deadlock {
    site: u32,
}

/// The lanes that a wave has, in a group of this many work-items.
fn all_lanes<const WIDTH: usize>(wave: usize, items: usize) -> u64 {
    u64::MAX >> (64 - (items - wave * WIDTH).min(WIDTH))
}

impl Scheduler {
    fn advance<const WIDTH: usize>(&mut self, dispatch: &Dispatch, flags: u32) -> Result<u32, Deadlock> {
        let (items, size) = (dispatch.group_items as usize, dispatch.launch.group_size);
        if flags & FIRST != 0 {
            (self.is_whole, self.lanes.run_count) = (true, 0);
            add_runs(&mut self.lanes, 0..items, size);
        }
        if let Some(place) = self.is_whole.then(|| self.advance_whole::<WIDTH>(dispatch, flags)).flatten() {
            return Ok(place);
        }
        let (waves, mut next) = (&mut self.waves[..items.div_ceil(WIDTH)], None);
        for (index, wave) in waves.iter_mut().enumerate() {
            if self.is_whole {
                let all = all_lanes::<WIDTH>(index, items);
                *wave = Wave { live: all, running: all, waiting: 0, ready: 0 };
            }
            let mut own = WaveLanes::<WIDTH> { group: &mut self.lanes, wave: index, flags };
            wave.note_stops(&own);
            if wave.ready == 0 && wave.waiting != 0 {
                wave.release(&mut own, dispatch)?;
            }
            if let Some(lane) = lanes(wave.ready).next() {
                let (place, value) = *next.get_or_insert((own.place(lane), own.value(lane)));
                wave.running = wave.ready & own.at(place);
                if place & PAUSE != 0 {
                    wave.running &= own.with_value(value);
                }
                wave.ready &= !wave.running;
            }
        }
        self.lanes.run_count = 0;
        if let Some((place, _)) = next {
            self.is_whole = list_running::<WIDTH>(&mut self.lanes, waves, size) == items;
            return Ok(place);
        }
        let first_live = |(index, wave): (usize, &Wave)| Some(index * WIDTH + lanes(wave.live).next()?);
        Ok(waves.iter().enumerate().find_map(first_live).map_or(ENDED, |item| {
            add_runs(&mut self.lanes, item..item + 1, size);
            self.lanes.places[item]
        }))
    }

    /// If the whole group has stopped at one place, with one mask, nobody has anything to wait for.
    fn advance_whole<const WIDTH: usize>(&mut self, dispatch: &Dispatch, flags: u32) -> Option<u32> {
        let (items, place) = (dispatch.group_items as usize, self.lanes.places[0]);
        if !rows::all_equal(&self.lanes.places[..items]) {
            return None;
        }
        let is_common = |[low, high]: &[Row; 2], wide: u32| {
            rows::all_equal(&low[..items]) && (flags & wide == 0 || rows::all_equal(&high[..items]))
        };
        if place & AT_BARRIER != 0 {
            return Some(place);
        } else if place & PAUSE != 0 {
            return is_common(&self.lanes.values, WIDE_VALUES).then_some(place);
        }
        let call = dispatch.wave_call(place);
        if call.masked && !is_common(&self.lanes.masks, WIDE_MASKS) {
            return None;
        }
        for wave in 0..items.div_ceil(WIDTH) {
            WaveLanes::<WIDTH> { group: &mut self.lanes, wave, flags }
                .exchange(call.op, all_lanes::<WIDTH>(wave, items));
        }
        Some(place)
    }
}

impl Wave {
    /// Sorts the lanes that have run by where they have stopped.
    fn note_stops<const WIDTH: usize>(&mut self, own: &WaveLanes<WIDTH>) {
        while let Some(lane) = lanes(self.running).next() {
            let place = own.place(lane);
            let there = self.running & own.at(place);
            match place {
                ENDED => self.live &= !there,
                AT_BARRIER.. => {}
                PAUSE.. => self.ready |= there,
                _ => self.waiting |= there,
            }
            self.running &= !there;
        }
    }

    /// Makes some of the waiting lanes ready.
    fn release<const WIDTH: usize>(
        &mut self,
        own: &mut WaveLanes<WIDTH>,
        dispatch: &Dispatch,
    ) -> Result<(), Deadlock> {
        let (mut left, mut unmasked) = (self.waiting, None);
        while let Some(lane) = lanes(left).next() {
            let (site, mask) = (own.place(lane), own.mask(lane));
            let (call, mut present) = (dispatch.wave_call(site), left & own.at(site));
            if call.masked {
                // Calls of one kind with the same mask meet, wherever in the code they are.
                let alike = left & own.with_mask(mask);
                let meets = |other| {
                    let other = dispatch.wave_call(own.place(other));
                    other.masked && other.op == call.op
                };
                present = alike & present | select(alike & !present, meets);
                if mask & self.live & !present == 0 {
                    own.exchange(call.op, present);
                    self.ready |= present;
                }
            } else if unmasked.is_none_or(|(rank, _, _)| mask < rank) {
                unmasked = Some((mask, call.op, present));
            }
            left &= !present;
        }
        if self.ready == 0 {
            let site = own.place(self.waiting.trailing_zeros() as usize);
            let (_, op, present) = unmasked.ok_or(Deadlock { site })?;
            own.exchange(op, present);
            self.ready = present;
        }
        self.waiting &= !self.ready;
        Ok(())
    }
}

/// Adds the runs of the lanes that are running, and returns how many those are.
fn list_running<const WIDTH: usize>(group: &mut Lanes, waves: &[Wave], size: [u32; 3]) -> usize {
    let (mut open, mut total) = (0..0, 0);
    for (index, wave) in waves.iter().enumerate() {
        let mut left = wave.running;
        while let Some(lane) = lanes(left).next() {
            let (first, count) = (index * WIDTH + lane, (left >> lane).trailing_ones() as usize);
            if open.end != first {
                add_runs(group, std::mem::replace(&mut open, first..first), size);
            }
            (open.end, total) = (first + count, total + count);
            left &= left.wrapping_add(1 << lane);
        }
    }
    add_runs(group, open, size);
    total
}

/// Adds a run for each row of the group that the work-items lie in.
fn add_runs(group: &mut Lanes, items: Range<usize>, size: [u32; 3]) {
    let (mut index, end) = (items.start as u32, items.end as u32);
    let mut id = if index < size[0] { [index, 0, 0] } else { unflatten(index.into(), size) };
    while index < end {
        let count = (end - index).min(size[0] - id[0]);
        group.runs[group.run_count as usize] = Run { index, id, count };
        group.run_count += 1;
        index += count;
        id = if id[1] + 1 < size[1] { [0, id[1] + 1, id[2]] } else { [0, 0, id[2] + 1] };
    }
}
