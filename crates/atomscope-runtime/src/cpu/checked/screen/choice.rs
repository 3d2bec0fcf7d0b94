//! Decides which groups of a launch are screened, and tries again where that can help.
//!
//! No choice here depends on the number of threads or on time.

use atomscope_checker::CommandId;
use atomscope_checker::screen::{Care, MarkFormat};
use atomscope_image::{Execution, Interplay};
use foldhash::HashMap;

use super::parts::Parts;
use super::{Attempt, Detail, Doubt, Passed};
use crate::Screening;
use crate::cpu::checked::group_state::LaunchState;
use crate::cpu::checked::machine::Machine;
use crate::cpu::checked::scheduler::LaunchSchedule;
use crate::stderr::print_to_stderr;

/// A screen is worth its set-up with so many work-items, or if earlier groups suggest that it has so much work.
const FEWEST_ITEMS: u64 = 1 << 13;
const LEAST_WORK: u64 = 1 << 16;
/// With fewer accesses for each page, the serial checker is quicker once it has those pages' shadow.
const ACCESSES_PER_PAGE: u64 = 128;
/// Groups that run out of visits are screened in parts so many times smaller.
const SHRINKING: u64 = 16;
/// Cells are four bytes wide unless an access needs narrower ones.
const WIDEST_SHIFT: u32 = 2;

/// What has been learnt of each kernel, by its library and index.
#[derive(Default)]
pub struct History(HashMap<(u64, usize), Lessons>);

struct Lessons {
    detail: Detail,
    most_items: u64,
    parts: Parts,
    /// How many of its screens in a row have been of no use. Each doubles the number that are then left out.
    failures: u32,
    to_leave_out: u64,
}

impl Default for Lessons {
    fn default() -> Self {
        Self {
            detail: Detail {
                widest_shift: WIDEST_SHIFT,
                has_waves: false,
                guesses: true,
                least_care: Care::ExceptClaims,
            },
            most_items: MarkFormat::MOST_ITEMS,
            parts: Parts::default(),
            failures: 0,
            to_leave_out: 0,
        }
    }
}

impl Lessons {
    fn note(&mut self, was_of_use: bool, screening: Screening) {
        self.failures = if was_of_use || screening == Screening::Always { 0 } else { self.failures + 1 };
        self.to_leave_out = 2u64.saturating_pow(self.failures) - 1;
    }
}

/// How far a launch has got, at a moment when none of its groups is live.
pub struct Progress<'a> {
    pub schedule: &'a mut LaunchSchedule,
    /// See [`crate::cpu::checked::launch::RunningLaunch::work`].
    pub work: u64,
    pub is_dependent: bool,
    /// Hears how many groups have started.
    pub report: &'a mut dyn FnMut(u64),
}

pub enum Screened {
    /// The next groups are done.
    Passed { accesses: u64 },
    /// So many of them are for the serial checker.
    Leaves { groups: u64 },
}

impl LaunchState {
    /// What keeps all its groups from being screened, to follow "it".
    fn bar_to_screening(&self) -> Option<&'static str> {
        let dispatch = &self.dispatch;
        Some(match () {
            _ if dispatch.timing().interplay > Interplay::Local || dispatch.grid_cell.is_some() => {
                "may synchronise between groups"
            }
            _ if self.weak.in_space != [false; 2] => "has atomic loads, which may read stale values",
            _ if dispatch.cluster_groups() > 1 => "runs in clusters",
            _ if dispatch.is_core() => "runs on Ascend cores",
            // A loop in a called function never gives way, so its thread would not hear of another's doubt.
            _ if dispatch.execution == Execution::Stack || dispatch.launch.kernel.signature().needs.stack => {
                "may recurse"
            }
            _ => return None,
        })
    }

    fn remark(&self, what: impl FnOnce() -> String) {
        if self.dispatch.launch.kernel.module().device().combining().remarks {
            print_to_stderr(&format!("atomscope: remark: `{}`: {}", self.dispatch.name(), what()));
        }
    }
}

impl History {
    pub fn forget(&mut self, library: u64) {
        self.0.retain(|(own, _), _| *own != library);
    }
}

impl Machine {
    /// Screens the next groups of a launch whose effects are kept, if it can and that is worth while. `command` is `None`
    /// if the user has left the launch out.
    pub fn screen(
        &mut self,
        launch: &LaunchState,
        command: Option<CommandId>,
        progress: Progress,
    ) -> Screened {
        let (groups, items) = (&progress.schedule.groups, u64::from(launch.dispatch.group_items));
        let (started, left) = (groups.started(), groups.left());
        let is_worth_it = match self.screening {
            Screening::Never => return Screened::Leaves { groups: left },
            Screening::Always => true,
            Screening::WhenLarge => {
                left.saturating_mul(items) >= FEWEST_ITEMS
                    || (progress.work / started.max(1)).saturating_mul(left) >= LEAST_WORK
            }
        };
        if !is_worth_it {
            return Screened::Leaves { groups: 1 };
        }
        let doubt = |groups, why| {
            launch.remark(|| {
                format!(
                    "{groups} {}s are checked on one thread, since it {why}",
                    launch.dispatch.words().group
                )
            });
            Screened::Leaves { groups }
        };
        if let Some(why) =
            launch.bar_to_screening().or(progress.is_dependent.then_some(Doubt::DEPENDENT_LAUNCH))
        {
            return doubt(left, why);
        }
        let key = (launch.dispatch.library.id, launch.dispatch.launch.kernel.index());
        let mut lessons = self.screens.history.0.remove(&key).unwrap_or_default();
        let screened = if self.recorder.polls.is_some()
            || launch.is_paced && self.scheduler.may_hold_next_group()
        {
            Screened::Leaves { groups: 1 }
        } else if lessons.to_leave_out > 0 {
            lessons.to_leave_out -= 1;
            doubt(left, "has gained nothing from more before")
        } else {
            match self.attempt(launch, command, progress, &mut lessons) {
                (groups, Ok(passed)) => {
                    launch.remark(|| format!("{groups} {}s pass the screen", launch.dispatch.words().group));
                    let (accesses, pages) = (passed.accesses, passed.pages.len() as u64);
                    let is_probe = groups < left && matches!(lessons.parts, Parts::Unknown);
                    if !is_probe {
                        lessons.note(accesses >= pages * ACCESSES_PER_PAGE, self.screening);
                    }
                    lessons.parts.note(passed, groups == left);
                    Screened::Passed { accesses }
                }
                (groups, Err(why)) => {
                    lessons.note(false, self.screening);
                    doubt(groups, why)
                }
            }
        };
        self.screens.history.0.insert(key, lessons);
        screened
    }

    /// Returns how many groups it tried, and their accesses or why they are in doubt.
    fn attempt(
        &mut self,
        launch: &LaunchState,
        command: Option<CommandId>,
        Progress { schedule, report, .. }: Progress,
        lessons: &mut Lessons,
    ) -> (u64, Result<Passed, &'static str>) {
        let (started, items) = (schedule.groups.started(), u64::from(launch.dispatch.group_items));
        loop {
            let left = schedule.groups.left();
            let wanted = lessons.parts.next_items(left.saturating_mul(items)).div_ceil(items);
            let count = wanted.min((lessons.most_items / items.next_power_of_two()).max(1));
            let Some(groups) = self.scheduler.coming_groups(schedule, count) else {
                return (left, Err("has groups that waited for others"));
            };
            let attempt = Attempt { launch, command, groups, detail: lessons.detail };
            match attempt.run(self, &mut |groups| report(started + groups)) {
                Ok(passed) => {
                    self.scheduler.skip_groups(schedule, count);
                    self.meter.accesses += passed.accesses;
                    self.enforce_memory_limit(count);
                    return (count, Ok(passed));
                }
                Err(Doubt::CellsTooWide { shift }) => lessons.detail.widest_shift = shift,
                Err(Doubt::WrongGuess) => lessons.detail.guesses = false,
                Err(Doubt::Collision) => {
                    lessons.detail.least_care = match lessons.detail.least_care {
                        Care::Alone | Care::ExceptClaims => Care::ExceptClaimsByWrites,
                        Care::ExceptClaimsByWrites => Care::Always,
                        Care::Always => unreachable!("a compare-exchange loses no claim"),
                    }
                }
                Err(Doubt::SyncsWaves) => lessons.detail.has_waves = true,
                Err(Doubt::OutOfVisits) if count > SHRINKING => {
                    lessons.most_items = count * items / SHRINKING
                }
                Err(Doubt::OutOfVisits) => return (count, Err("passes too many barriers")),
                Err(Doubt::Kernel(why)) => return (count, Err(why)),
            }
        }
    }
}
