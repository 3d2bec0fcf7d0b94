//! Gathers the lanes of a wave at collective calls, and gives each its result.

use atomscope_image::WaveOp;
use atomscope_image::abi::FROM_ABSENT_LANE;

use super::{Observer, Runner};

/// For how many passes over the group an unmasked call waits for lanes that poll, once the launch has stopped waiting
/// for pollers.
const PATIENCE: u32 = 8;

/// Sets of lanes. Between runs, each live lane is in exactly one of the sets after `started`.
#[derive(Clone, Copy, Default)]
pub struct Wave {
    pub live: u64,
    pub started: u64,
    pub ready: u64,
    pub polling: u64,
    /// By the checked engine, before a step.
    pub held: u64,
    pub at_barrier: u64,
    pub at_masked: u64,
    pub at_unmasked: u64,
    /// For how many passes lanes that poll have held up an unmasked call.
    pub held_for: u32,
}

impl Wave {
    pub fn new(lanes: u32) -> Self {
        let all = u64::MAX >> (64 - lanes);
        Self { live: all, ready: all, ..Self::default() }
    }
}

#[inline]
pub fn lanes(mut set: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (set != 0).then(|| set.trailing_zeros() as usize);
        set &= set.wrapping_sub(1);
        lane
    })
}

fn select(set: u64, chosen: impl Fn(usize) -> bool) -> u64 {
    lanes(set).fold(0, |selected, lane| selected | u64::from(chosen(lane)) << lane)
}

impl Runner {
    /// Releases the masked calls whose lanes are all there, or with `force` all of them.
    #[inline]
    pub(super) fn release_masked(&mut self, index: usize, force: bool, observer: &mut impl Observer) -> bool {
        let base = index * self.dispatch.wave_width as usize;
        let (mut left, mut released) = (self.waves[index].at_masked, false);
        while let Some(lane) = lanes(left).next() {
            let first = &self.items[base + lane];
            let op = self.dispatch.wave_call(first.site).op;
            let present = select(left, |lane| {
                let other = &self.items[base + lane];
                other.mask == first.mask
                    && (other.site == first.site || self.dispatch.wave_call(other.site).op == op)
            });
            left &= !present;
            if force || first.mask & self.waves[index].live & !present == 0 {
                if let Some(lane) = lanes(present & !first.mask).next() {
                    observer.left_out_of_mask(&self.items[base + lane]);
                }
                self.release(index, present, op, observer);
                released = true;
            }
        }
        released
    }

    /// Releases the unmasked call of the lowest rank. A lane that polls may yet join it, so it is
    /// held back for them, until the launch stops waiting for pollers: they may be waiting for it.
    #[inline]
    pub(super) fn release_unmasked(&mut self, index: usize, observer: &mut impl Observer) -> bool {
        let base = index * self.dispatch.wave_width as usize;
        let wave = &mut self.waves[index];
        let items = &self.items[base..];
        let place = |lane: usize| (items[lane].mask, items[lane].site);
        let Some(lowest) = lanes(wave.at_unmasked).map(place).min() else { return false };
        if wave.held != 0 {
            return false;
        }
        if wave.polling != 0 && wave.held_for < PATIENCE {
            wave.held_for += u32::from(self.dispatch.has_stopped_waiting_for_pollers());
            return false;
        }
        wave.held_for = 0;
        let present = select(wave.at_unmasked, |lane| place(lane) == lowest);
        self.release(index, present, self.dispatch.wave_call(lowest.1).op, observer);
        true
    }

    fn release(&mut self, index: usize, present: u64, op: WaveOp, observer: &mut impl Observer) {
        let width = self.dispatch.wave_width as usize;
        let items = &mut self.items[index * width..];
        let mut values = [0; 64];
        lanes(present).for_each(|lane| values[lane] = items[lane].value);
        match op {
            WaveOp::Reconverge => {}
            WaveOp::Sync => {
                observer.wave_synced(index as u32, present, &items[present.trailing_zeros() as usize])
            }
            WaveOp::Shuffle => {
                let mut taints = [0; 64];
                lanes(present).for_each(|lane| taints[lane] = items[lane].taint);
                for lane in lanes(present) {
                    let source = items[lane].operand as usize;
                    let is_present = source < width && present >> source & 1 != 0;
                    // AMD defines the zero. Elsewhere the value is undefined.
                    (items[lane].value, items[lane].taint) =
                        if is_present { (values[source], taints[source]) } else { (0, FROM_ABSENT_LANE) };
                }
            }
            WaveOp::Ballot => {
                let votes = select(present, |lane| values[lane] != 0);
                lanes(present).for_each(|lane| items[lane].value = votes);
            }
            WaveOp::Match => {
                let mut left = present;
                while let Some(first) = lanes(left).next() {
                    let equal = select(left, |lane| values[lane] == values[first]);
                    lanes(equal).for_each(|lane| items[lane].value = equal);
                    left &= !equal;
                }
            }
        }
        let wave = &mut self.waves[index];
        wave.at_masked &= !present;
        wave.at_unmasked &= !present;
        wave.ready |= present;
    }
}
