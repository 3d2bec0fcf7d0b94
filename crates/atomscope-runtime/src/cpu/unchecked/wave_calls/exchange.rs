//! What the lanes of one wave get from a call.

use atomscope_image::wave_calls::{Lanes, Row, WIDE_MASKS, WIDE_VALUES};
use atomscope_image::{Reduction, WaveOp};

use super::rows;
use crate::cpu::group::lanes;

/// One wave's part of the group's [`Lanes`].
pub struct WaveLanes<'a, const WIDTH: usize> {
    pub group: &'a mut Lanes,
    pub wave: usize,
    /// As the code gave them.
    pub flags: u32,
}

impl<const WIDTH: usize> WaveLanes<'_, WIDTH> {
    #[inline(always)]
    fn part(row: &Row, wave: usize) -> &[u32; WIDTH] {
        &row.as_chunks().0[wave]
    }

    #[inline(always)]
    fn part_mut(row: &mut Row, wave: usize) -> &mut [u32; WIDTH] {
        &mut row.as_chunks_mut().0[wave]
    }

    #[inline(always)]
    pub fn place(&self, lane: usize) -> u32 {
        Self::part(&self.group.places, self.wave)[lane]
    }

    /// The lanes that have stopped there.
    #[inline(always)]
    pub fn at(&self, place: u32) -> u64 {
        rows::equal(Self::part(&self.group.places, self.wave), place)
    }

    #[inline(always)]
    pub fn mask(&self, lane: usize) -> u64 {
        self.number(&self.group.masks, WIDE_MASKS, lane)
    }

    #[inline(always)]
    pub fn with_mask(&self, mask: u64) -> u64 {
        self.with_number(&self.group.masks, WIDE_MASKS, mask)
    }

    #[inline(always)]
    pub fn value(&self, lane: usize) -> u64 {
        self.number(&self.group.values, WIDE_VALUES, lane)
    }

    #[inline(always)]
    pub fn with_value(&self, value: u64) -> u64 {
        self.with_number(&self.group.values, WIDE_VALUES, value)
    }

    #[inline(always)]
    fn number(&self, [low, high]: &[Row; 2], wide: u32, lane: usize) -> u64 {
        let high = if self.flags & wide != 0 { Self::part(high, self.wave)[lane] } else { 0 };
        u64::from(high) << 32 | u64::from(Self::part(low, self.wave)[lane])
    }

    #[inline(always)]
    fn with_number(&self, [low, high]: &[Row; 2], wide: u32, number: u64) -> u64 {
        let same = rows::equal(Self::part(low, self.wave), number as u32);
        match self.flags & wide {
            0 => same,
            _ => same & rows::equal(Self::part(high, self.wave), (number >> 32) as u32),
        }
    }

    fn give(&mut self, result: u64, to: u64) {
        let [low, high] = &mut self.group.values;
        rows::fill(Self::part_mut(low, self.wave), result as u32, to);
        rows::fill(Self::part_mut(high, self.wave), (result >> 32) as u32, to);
    }

    /// Puts the results in the place of the values that these lanes gave.
    #[inline(always)]
    pub fn exchange(&mut self, op: WaveOp, present: u64) {
        let wave = self.wave;
        match op {
            WaveOp::Shuffle => {
                let (sources, [low, high]) = (Self::part(&self.group.operands, wave), &mut self.group.values);
                rows::shuffle(Self::part_mut(low, wave), sources, present);
                if self.flags & WIDE_VALUES != 0 {
                    rows::shuffle(Self::part_mut(high, wave), sources, present);
                }
            }
            WaveOp::Ballot => self.give(present & !self.with_value(0), present),
            WaveOp::Match => self.find_matches(present),
            WaveOp::Reduce => self.reduce(present),
            WaveOp::Sync | WaveOp::Reconverge | WaveOp::Together | WaveOp::Fence => {}
            WaveOp::NamedBarrier | WaveOp::Matrix | WaveOp::Warpgroup => {
                unreachable!("a kernel with such a call is no sweep")
            }
        }
    }

    fn find_matches(&mut self, present: u64) {
        // Skipping the lanes that have been matched already would cost more in mispredicted branches.
        let mut results = [0; WIDTH];
        lanes(present).for_each(|lane| results[lane] = present & self.with_value(self.value(lane)));
        let [low, high] = self.group.values.each_mut().map(|row| Self::part_mut(row, self.wave));
        lanes(present)
            .for_each(|lane| (low[lane], high[lane]) = (results[lane] as u32, (results[lane] >> 32) as u32));
    }

    fn reduce(&mut self, present: u64) {
        let operand = Self::part(&self.group.operands, self.wave)[present.trailing_zeros() as usize];
        let (reduction, values) =
            (Reduction::ALL[operand as usize], Self::part(&self.group.values[0], self.wave));
        let result =
            lanes(present).map(|lane| values[lane]).reduce(|left, right| reduction.apply(left, right));
        self.give(result.unwrap_or_default().into(), present);
    }
}
