//! The screen of a group's shared memory. A cell holds only who has used it since the last barrier, and how.
//!
//! From its highest bits down, a cell has a time, a work-item and flags. Time advances at each barrier and wave sync, so
//! nothing has to be erased, neither then nor between groups.

use crate::SiteId;

const WIDEST_SHIFT: u32 = 2;
const FLAG_BITS: u32 = 6;
const TIME_STEP: u64 = 1 << 20;
const ITEM: u64 = TIME_STEP - (1 << FLAG_BITS);
const TOUCH: u64 = 3;
/// Several lanes of the work-item's wave have used the cell alike.
const BY_WAVE: u64 = 4;
/// Several waves have.
const BY_GROUP: u64 = 8;
/// Its wave has used it in another way too, before a wave sync. So no other wave may use it.
const CONFINED: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Read,
    /// Of a scope that holds the whole group.
    Atomic,
    Write,
}

pub struct SharedScreen {
    cells: Vec<u64>,
    /// A cell is `1 << shift` bytes wide.
    shift: u32,
    now: u64,
    group_began: u64,
    barrier_passed: u64,
    /// By wave, when all its lanes last met.
    waves_met: Vec<u64>,
    wave_shift: u32,
    /// The bits of a cell that name a wave.
    wave: u64,
    /// By offset, the latest add of floats that followed the one before it. Empty until there is one.
    addends: Vec<(u64, SiteId)>,
}

impl SharedScreen {
    /// For a kernel with no wave sync, a `wave_width` of 1 is as exact, and quicker.
    pub fn new(bytes: usize, items: u32, wave_width: u32) -> Self {
        let wave_shift = wave_width.ilog2();
        Self {
            cells: vec![0; bytes.div_ceil(1 << WIDEST_SHIFT)],
            shift: WIDEST_SHIFT,
            now: 0,
            group_began: 0,
            barrier_passed: 0,
            waves_met: vec![0; items.div_ceil(wave_width) as usize],
            wave_shift,
            wave: ITEM & ITEM << wave_shift,
            addends: Vec::new(),
        }
    }

    pub fn begin_group(&mut self) {
        self.barrier();
        self.group_began = self.now;
    }

    pub fn barrier(&mut self) {
        self.now += TIME_STEP;
        self.barrier_passed = self.now;
    }

    /// All the lanes of the wave meet.
    pub fn sync_wave(&mut self, wave: u32) {
        self.now += TIME_STEP;
        self.waves_met[wave as usize] = self.now;
    }

    /// The cells of an access of up to 8 bytes that is aligned to its size, if they are as wide as it allows.
    #[inline(always)]
    fn first_and_last(&self, offset: usize, bytes: usize) -> Option<[usize; 2]> {
        let shift = bytes.ilog2().min(WIDEST_SHIFT);
        (self.shift == shift).then_some([offset >> shift, (offset >> shift) + (bytes >> shift) - 1])
    }

    /// Does what [`Self::touch`] does for such a read, if it is the first since the last barrier or so many have read the
    /// bytes that it changes nothing.
    #[inline(always)]
    pub fn try_usual_read(&mut self, offset: usize, bytes: usize, item: u32) -> bool {
        let Some([first, last]) = self.first_and_last(offset, bytes) else { return false };
        self.try_usual_read_of(first, item) && (last == first || self.try_usual_read_of(last, item))
    }

    #[inline(always)]
    fn try_usual_read_of(&mut self, index: usize, item: u32) -> bool {
        let by_group = self.by_group(Touch::Read);
        match self.cells.get_mut(index) {
            Some(cell) if *cell == by_group => {}
            Some(cell) if (self.group_began..self.barrier_passed).contains(cell) => {
                *cell = self.now | u64::from(item) << FLAG_BITS | Touch::Read as u64;
            }
            _ => return false,
        }
        true
    }

    /// The same for a write that is the first access since the last barrier.
    #[inline(always)]
    pub fn try_first_write(&mut self, offset: usize, bytes: usize, item: u32) -> bool {
        let Some([first, last]) = self.first_and_last(offset, bytes) else { return false };
        let (mine, since) =
            (self.now | u64::from(item) << FLAG_BITS | Touch::Write as u64, self.barrier_passed);
        let cells =
            self.cells.get_mut(first..last + 1).filter(|cells| cells.iter().all(|&cell| cell < since));
        cells.map(|cells| cells.fill(mine)).is_some()
    }

    /// Does what [`Self::touch`] does for such an access, or returns false having changed only what that will change too.
    #[inline(always)]
    pub fn try_touch(&mut self, offset: usize, bytes: usize, item: u32, touch: Touch) -> bool {
        let Some([first, last]) = self.first_and_last(offset, bytes) else { return false };
        self.touch_cell(first, item, touch) && (last == first || self.touch_cell(last, item, touch))
    }

    /// Returns false for a doubt. A use of bytes that the group has not written is one too.
    pub fn touch(&mut self, offset: usize, bytes: usize, item: u32, touch: Touch) -> bool {
        let shift = (offset | bytes).trailing_zeros();
        if shift < self.shift {
            let parts = 1 << (self.shift - shift);
            self.cells = self.cells.iter().flat_map(|&cell| std::iter::repeat_n(cell, parts)).collect();
            self.shift = shift;
        }
        (offset >> self.shift..(offset + bytes) >> self.shift)
            .all(|index| self.touch_cell(index, item, touch))
    }

    #[inline(always)]
    fn touch_cell(&mut self, index: usize, item: u32, touch: Touch) -> bool {
        let mine = self.now | u64::from(item) << FLAG_BITS | touch as u64;
        let Some(new) = self.cells.get(index).and_then(
            #[inline(always)]
            |&old| self.after(old, mine, touch),
        ) else {
            return false;
        };
        self.cells[index] = new;
        true
    }

    #[inline(always)]
    fn by_group(&self, touch: Touch) -> u64 {
        self.barrier_passed | BY_GROUP | touch as u64
    }

    #[inline(always)]
    fn by_wave(&self, mine: u64) -> u64 {
        mine & (!ITEM | self.wave) | BY_WAVE
    }

    #[inline(always)]
    fn after(&self, old: u64, mine: u64, touch: Touch) -> Option<u64> {
        if old < self.barrier_passed {
            return (touch == Touch::Write || old >= self.group_began).then_some(mine);
        }
        let is_alike = touch != Touch::Write && old & TOUCH == touch as u64;
        let confined = if is_alike { old & CONFINED } else { CONFINED };
        if !self.is_in_wave(old, mine) {
            (confined == 0).then_some(self.by_group(touch))
        } else if self.has_met_since(old, mine)? {
            Some(mine | confined)
        } else if old & (ITEM | BY_WAVE) == mine & ITEM {
            // Two different uses keep others out as a write does.
            Some(if is_alike { mine | confined } else { mine & !TOUCH | Touch::Write as u64 })
        } else {
            is_alike.then_some(self.by_wave(mine) | confined)
        }
    }

    #[inline(always)]
    fn is_in_wave(&self, old: u64, mine: u64) -> bool {
        old & (self.wave | BY_GROUP) == mine & self.wave
    }

    #[inline(always)]
    fn has_met_since(&self, old: u64, mine: u64) -> Option<bool> {
        Some(old < *self.waves_met.get(((mine & ITEM) >> FLAG_BITS >> self.wave_shift) as usize)?)
    }

    /// For an atomic that adds floats. Gives the site of an earlier one there that it does not follow.
    pub fn add_floats(&mut self, offset: usize, item: u32, site: SiteId) -> Option<SiteId> {
        if offset >= self.addends.len() {
            self.addends.resize(offset + 1, Default::default());
        }
        let ((old, earlier), mine) = (self.addends[offset], self.now | u64::from(item) << FLAG_BITS);
        let follows = old < self.barrier_passed
            || old & ITEM == mine & ITEM
            || self.is_in_wave(old, mine) && self.has_met_since(old, mine) == Some(true);
        if follows {
            self.addends[offset] = (mine, site);
        }
        (!follows).then_some(earlier)
    }
}
