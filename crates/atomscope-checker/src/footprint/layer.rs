//! A screen's marks of one role on one page, packed.

use std::borrow::Cow;
use std::ops::Range;

use crate::shadow::PAGE_BYTES;

/// Where a test has no early exit, the compiler makes it for so many marks at once.
const AT_ONCE: usize = 16;

/// What the accesses of a layer did. Those of one screen count as having come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Write,
    Read,
    Update,
    /// An update that added floats.
    Sum,
    /// An atomic that only read, such as a compare-exchange that failed. It may have come after every update.
    AtomicLoad,
}

/// Neighbouring cells whose marks rise or fall evenly, as when each work-item takes the next element.
#[derive(Clone, Copy)]
struct Run {
    start: u16,
    cells: u16,
    first: u32,
    step: u32,
}

enum Marks {
    Runs(Box<[Run]>),
    /// One for each cell, where runs would save too little.
    Each {
        marks: Box<[u32]>,
        has_gaps: bool,
    },
}

pub struct Layer {
    pub role: Role,
    /// The screen's cells were `1 << cell_shift` bytes wide.
    pub(super) cell_shift: u32,
    /// Those here are `1 << shift`. They are wider where all accesses were, as to doubles or vectors.
    shift: u32,
    marks: Marks,
}

/// A bit for each byte of a page.
pub(super) struct Coverage([u64; PAGE_BYTES as usize / 64]);

impl Coverage {
    pub fn holds(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| other & !own == 0)
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(own, other)| other & own != 0)
    }
}

impl Run {
    fn range(self) -> Range<usize> {
        self.start.into()..(self.start + self.cells).into()
    }

    fn mark_of(self, cell: usize) -> u32 {
        self.first.wrapping_add(self.step.wrapping_mul(cell as u32 - u32::from(self.start)))
    }
}

/// `None` if all are zero.
fn leading_zeros(marks: &[u32]) -> Option<usize> {
    let is_empty = |block: &&[u32; AT_ONCE]| block.iter().fold(0, |any, mark| any | mark) == 0;
    let skipped = AT_ONCE * marks.as_chunks().0.iter().take_while(is_empty).count();
    Some(skipped + marks[skipped..].iter().position(|&mark| mark != 0)?)
}

/// How many marks after the first go on by this step.
fn even_steps(marks: &[u32], step: u32) -> usize {
    let continues = |(&last, &mark): (&u32, &u32)| (mark != 0) & (mark.wrapping_sub(last) == step);
    let one_by_one = |from: usize, most: usize| {
        marks[from..].iter().zip(&marks[from + 1..]).take(most).take_while(|&pair| continues(pair)).count()
    };
    let mut steps = one_by_one(0, 2);
    if steps == 2 {
        while let Some(block) = marks[steps..].first_chunk::<{ AT_ONCE + 1 }>()
            && block.iter().zip(&block[1..]).fold(true, |all, pair| all & continues(pair))
        {
            steps += AT_ONCE;
        }
        steps += one_by_one(steps, AT_ONCE);
    }
    steps
}

/// `None` unless the marks come in equal pairs.
fn one_of_each_pair(marks: &[u32]) -> Option<Vec<u32>> {
    let (pairs, []) = marks.as_chunks::<2>() else { return None };
    let are_equal = |pairs: &[[u32; 2]]| pairs.iter().fold(0, |any, [one, other]| any | one ^ other) == 0;
    pairs.chunks(AT_ONCE).all(are_equal).then(|| pairs.iter().map(|pair| pair[0]).collect())
}

/// `None` if they would save too little.
fn runs_of(marks: &[u32]) -> Option<Vec<Run>> {
    // A run mostly ends with two changes of step. To count those is much quicker than to find out by trying.
    let bends =
        marks.windows(3).map(|three| u32::from(three[0].wrapping_add(three[2]) != three[1].wrapping_mul(2)));
    (bends.sum::<u32>() as usize / 2 * size_of::<Run>() <= size_of_val(marks) / 3).then_some(())?;
    let (mut runs, mut start) = (Vec::new(), 0);
    while let Some(empty) = leading_zeros(&marks[start..]) {
        start += empty;
        let first = marks[start];
        let step = marks.get(start + 1).map_or(0, |next| next.wrapping_sub(first));
        let cells = 1 + even_steps(&marks[start..], step);
        runs.push(Run { start: start as u16, cells: cells as u16, first, step });
        start += cells;
    }
    Some(runs)
}

impl Layer {
    /// `marks` has one for each cell of the page, or zero. `None` if all are zero.
    pub fn new(role: Role, cell_shift: u32, marks: &[u32]) -> Option<Self> {
        leading_zeros(marks)?;
        let (mut marks, mut shift) = (Cow::from(marks), cell_shift);
        while let Some(wider) = one_of_each_pair(&marks) {
            (marks, shift) = (wider.into(), shift + 1);
        }
        let each = || Marks::Each { has_gaps: marks.contains(&0), marks: marks[..].into() };
        let marks = runs_of(&marks).map_or_else(each, |runs| Marks::Runs(runs.into()));
        Some(Self { role, cell_shift, shift, marks })
    }

    /// Whether it takes about as much room as the marks did.
    pub fn is_unpacked(&self) -> bool {
        matches!(self.marks, Marks::Each { .. })
    }

    /// Ranges that together are its bytes of the page.
    pub fn for_each_span(&self, mut visit: impl FnMut(Range<usize>)) {
        let mut in_bytes = |cells: Range<usize>| visit(cells.start << self.shift..cells.end << self.shift);
        match &self.marks {
            Marks::Runs(runs) => {
                for joined in runs.chunk_by(|one, next| one.start + one.cells == next.start) {
                    in_bytes(joined[0].range().start..joined[joined.len() - 1].range().end);
                }
            }
            Marks::Each { marks, has_gaps: false } => in_bytes(0..marks.len()),
            Marks::Each { marks, .. } => {
                let mut start = 0;
                for alike in marks.chunk_by(|one, next| (*one == 0) == (*next == 0)) {
                    if alike[0] != 0 {
                        in_bytes(start..start + alike.len());
                    }
                    start += alike.len();
                }
            }
        }
    }

    pub(super) fn coverage(&self) -> Coverage {
        let mut words = [0; PAGE_BYTES as usize / 64];
        self.for_each_span(|Range { start, end }| {
            for (index, word) in words.iter_mut().enumerate().take(end.div_ceil(64)).skip(start / 64) {
                let below = |byte: usize| !u64::MAX.unbounded_shl(byte.saturating_sub(index * 64) as u32);
                *word |= below(end) & !below(start);
            }
        });
        Coverage(words)
    }

    /// For each of the screen's cells, its bytes of the page, with its mark.
    pub(super) fn cells(&self) -> impl Iterator<Item = (Range<u64>, u32)> {
        let (runs, each) = match &self.marks {
            Marks::Runs(runs) => (&runs[..], &[][..]),
            Marks::Each { marks, .. } => (&[][..], &marks[..]),
        };
        let of_runs = runs.iter().flat_map(|run| run.range().map(|cell| (cell, run.mark_of(cell))));
        let marks = of_runs.chain(each.iter().copied().enumerate().filter(|&(_, mark)| mark != 0));
        let width = 1 << self.cell_shift;
        marks.flat_map(move |(cell, mark)| {
            let starts =
                ((cell as u64) << self.shift..(cell as u64 + 1) << self.shift).step_by(width as usize);
            starts.map(move |start| (start..start + width, mark))
        })
    }

    /// That of the first cell which has one, among those that hold these bytes of the page.
    pub(super) fn mark_in(&self, bytes: Range<u64>) -> Option<u32> {
        let cells = (bytes.start >> self.shift) as usize..bytes.end.div_ceil(1 << self.shift) as usize;
        match &self.marks {
            Marks::Runs(runs) => {
                let run = runs.get(runs.partition_point(|run| run.range().end <= cells.start))?;
                (run.range().start < cells.end).then(|| run.mark_of(run.range().start.max(cells.start)))
            }
            Marks::Each { marks, .. } => {
                let marks = marks.get(cells.start..cells.end.min(marks.len()))?;
                leading_zeros(marks).map(|empty| marks[empty])
            }
        }
    }

    pub(super) fn first_mark(&self) -> u32 {
        self.mark_in(0..PAGE_BYTES).expect("a layer has a mark")
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn packing_keeps_every_mark(
            stretches in prop::collection::vec((1..200u32, 0..3u32, any::<i8>()), 1..400),
            longest in 1..200u32,
            shift in 0..3u32,
            copies in 1..5usize,
        ) {
            let stretch = |&(cells, first, step): &(u32, u32, i8)| {
                (0..cells.min(longest)).map(move |cell| first.wrapping_add_signed(cell as i32 * i32::from(step % 3)))
            };
            let copied = stretches.iter().flat_map(stretch).flat_map(|mark| std::iter::repeat_n(mark, copies));
            let marks: Vec<u32> = copied.take(PAGE_BYTES as usize >> shift).collect();
            let Some(layer) = Layer::new(Role::Read, shift, &marks) else {
                prop_assert!(marks.iter().all(|&mark| mark == 0));
                return Ok(());
            };
            let listed = layer.cells().map(|(bytes, mark)| (bytes.start >> shift, mark));
            prop_assert!(listed.eq((0..).zip(marks.iter().copied()).filter(|&(_, mark)| mark != 0)));
            let coverage = layer.coverage();
            for byte in 0..PAGE_BYTES {
                let mark = marks.get(byte as usize >> shift).copied().filter(|&mark| mark != 0);
                prop_assert_eq!(layer.mark_in(byte..byte + 1), mark);
                prop_assert_eq!(coverage.0[byte as usize / 64] >> (byte % 64) & 1 != 0, mark.is_some());
            }
        }
    }
}
