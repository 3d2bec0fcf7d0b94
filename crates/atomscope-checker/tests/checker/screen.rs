//! The screen's rules, against a plain statement of which accesses race.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use atomscope_checker::screen::{Care, Found, GroupMarker, MarkFormat, SharedScreen, Touch};
use proptest::prelude::*;

const ITEMS: u32 = 4;
const WAVE_WIDTH: u32 = 2;
const GROUPS: u32 = 3;

/// All accesses are to one cell.
#[derive(Clone, Copy, Debug)]
enum Step {
    Access(u32, Touch),
    Barrier,
    SyncWave(u32),
}

fn steps(touches: &'static [Touch], most: usize) -> impl Strategy<Value = Vec<Step>> {
    let access =
        (0..ITEMS, prop::sample::select(touches)).prop_map(|(item, touch)| Step::Access(item, touch));
    let sync = (0..ITEMS / WAVE_WIDTH).prop_map(Step::SyncWave);
    prop::collection::vec(prop_oneof![3 => access, 1 => Just(Step::Barrier), 1 => sync], 0..most)
}

fn conflict(one: Touch, other: Touch) -> bool {
    one != other || one == Touch::Write
}

/// Whether two of one group's accesses race.
fn has_race(steps: &[Step], knows_waves: bool) -> bool {
    let races = |first: usize, last: usize| {
        let (Step::Access(one, touch), Step::Access(other, other_touch)) = (steps[first], steps[last]) else {
            return false;
        };
        let orders = |step: &Step| match *step {
            Step::Barrier => true,
            Step::SyncWave(wave) => knows_waves && [one, other].iter().all(|item| item / WAVE_WIDTH == wave),
            Step::Access(..) => false,
        };
        one != other && conflict(touch, other_touch) && !steps[first..last].iter().any(orders)
    };
    (0..steps.len()).any(|last| (0..last).any(|first| races(first, last)))
}

fn passes_in_shared(steps: &[Step]) -> bool {
    let mut screen = SharedScreen::new(4, ITEMS, WAVE_WIDTH);
    screen.begin_group();
    assert!(!screen.touch(0, 4, 0, Touch::Read), "nothing has written the cell");
    assert!(screen.touch(0, 4, 0, Touch::Write));
    screen.barrier();
    steps.iter().all(|&step| {
        match step {
            Step::Access(item, touch) => return screen.touch(0, 4, item, touch),
            Step::Barrier => screen.barrier(),
            Step::SyncWave(wave) => screen.sync_wave(wave),
        }
        true
    })
}

/// Runs the groups' steps as `turns` interleaves them. Gives the cell's marks, unless there is a doubt.
fn marks_in_global(groups: &[Vec<Step>], turns: &[u32]) -> Option<[u32; 2]> {
    let format = MarkFormat::new(GROUPS.into(), ITEMS, 1);
    let (cell, reads) = (AtomicU32::new(0), AtomicU32::new(0));
    let start = |(group, steps): (u32, &Vec<Step>)| {
        (GroupMarker::new(format, group, Care::Always, 0..0), steps.clone().into_iter())
    };
    let mut running: Vec<_> = (0..).zip(groups).map(start).collect();
    let rest = (0..GROUPS).flat_map(|group| std::iter::repeat_n(group, groups[group as usize].len()));
    for group in turns.iter().copied().chain(rest) {
        let (marker, steps) = &mut running[group as usize];
        match steps.next() {
            Some(Step::Access(item, touch)) => {
                let mark = GroupMarker::mark(marker.new_visit()?, item);
                match (
                    touch,
                    if touch == Touch::Read { marker.read(&cell, mark) } else { marker.write(&cell, mark) },
                ) {
                    (_, Found::Doubt) => return None,
                    (_, Found::NoWrite) => {}
                    (Touch::Read, Found::OwnWrite) => marker.read_after_write(&reads, mark),
                    (_, Found::OwnWrite) => marker.clear(&reads, mark).then_some(())?,
                }
            }
            Some(Step::Barrier) => marker.barrier(),
            Some(Step::SyncWave(_)) | None => {}
        }
    }
    let claims: u64 = running.iter().map(|(marker, _)| marker.claims.get()).sum();
    assert_eq!(claims, u64::from(cell.load(Relaxed) != 0));
    Some([cell.load(Relaxed), reads.load(Relaxed)])
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(20_000))]

    #[test]
    fn shared_memory_passes_only_without_a_race(steps in steps(&[Touch::Read, Touch::Atomic, Touch::Write], 9)) {
        prop_assert!(!passes_in_shared(&steps) || !has_race(&steps, true));
    }

    #[test]
    fn shared_memory_passes_whatever_barriers_alone_order(steps in steps(&[Touch::Read, Touch::Atomic, Touch::Write], 9)) {
        prop_assert!(passes_in_shared(&steps) || has_race(&steps, false));
    }

    #[test]
    fn global_marks_are_exact_and_the_same_in_any_order_of_groups(
        groups in prop::collection::vec(steps(&[Touch::Read, Touch::Read, Touch::Write], 5), GROUPS as usize),
        turns in prop::collection::vec(0..GROUPS, 0..12),
    ) {
        let touches = |steps: &Vec<Step>| -> Vec<Touch> {
            steps.iter().filter_map(|step| if let Step::Access(_, touch) = step { Some(*touch) } else { None }).collect()
        };
        let users: Vec<Vec<Touch>> = groups.iter().map(touches).filter(|all| !all.is_empty()).collect();
        let between_groups = users.len() > 1 && users.concat().contains(&Touch::Write);
        let races = between_groups || groups.iter().any(|steps| has_race(steps, false));
        let marks = marks_in_global(&groups, &turns);
        prop_assert_eq!(marks.is_none(), races);
        prop_assert_eq!(marks, marks_in_global(&groups, &[]));
    }
}
