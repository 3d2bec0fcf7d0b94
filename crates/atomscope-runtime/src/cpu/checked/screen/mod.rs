//! Runs the groups of a large launch on all threads, under the light rules of [`atomscope_checker::screen`].
//!
//! A screen reports nothing. It either shows that its groups have no fault, and leaves memory bit for bit as the serial
//! checker would have; or it has a [`Doubt`], puts memory back, and leaves them to the serial checker. So findings do
//! not depend on the number of threads.

mod accesses;
mod arena;
mod arithmetic;
mod atomics;
mod bindings;
mod choice;
mod claims;
mod finished;
mod hooks;
mod job;
mod list;
mod observer;
mod pages;
mod parts;
mod quick;
mod sums;
mod turns;
mod worker;

use std::sync::Mutex;

use atomscope_checker::screen::Care;
use atomscope_checker::{CommandId, Legend, SiteId};

pub use choice::{Progress, Screened};

use super::group_state::LaunchState;
use super::machine::Machine;
use super::scheduler::ComingGroups;
use crate::Address;
use crate::cpu::kernel::crash;
use crate::sync::lock;
use arena::Arena;
use finished::FinishedPage;
use job::{Job, View};
use pages::Page;
use sums::Sums;
use worker::{Scratch, Worker};

/// Threads finish so many pages at a time.
const PAGES_AT_ONCE: usize = 16;

/// Why a screen stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// It says what the kernel does, to follow "it".
    Kernel(&'static str),
    /// Cells must be no wider than `1 << shift` bytes.
    CellsTooWide { shift: u32 },
    /// With fewer groups, each would have more.
    OutOfVisits,
    /// The screen must tell waves apart, which is slower.
    SyncsWaves,
    /// Some work-item has gone on from a [guess](list::Deferred) that was wrong, or may have been.
    WrongGuess,
    /// Two threads have [claimed](Care) one cell at once.
    Collision,
}

impl Doubt {
    const RACE: Self = Self::Kernel("may have a race");
    const BAD_ACCESS: Self = Self::Kernel("may make a bad access");
    const UNINITIALISED: Self = Self::Kernel("handles uninitialised values");
    const DENORMAL: Self = Self::Kernel("may flush a denormal");
    const DEPENDENT_LAUNCH: &str = "takes part in a dependent launch";
    const NO_ROOM: Self = Self::Kernel("uses too much memory");
}

/// What screens keep from one to the next.
#[derive(Default)]
pub struct Screens {
    pub history: choice::History,
    /// Made by the first screen.
    crew: Option<Crew>,
}

struct Crew {
    /// The threads besides the executor's, if there are any.
    pool: Option<rayon_core::ThreadPool>,
    /// One for each thread.
    scratch: Vec<Scratch>,
    arena: Arena,
}

impl Crew {
    fn new(threads: usize, memory_limit: u64) -> Option<Self> {
        let spawn = |thread: rayon_core::ThreadBuilder| {
            crash::spawn("atomscope-screen", || thread.run()).map_err(std::io::Error::other)
        };
        let build =
            || rayon_core::ThreadPoolBuilder::new().num_threads(threads - 1).spawn_handler(spawn).build();
        Some(Self {
            pool: (threads > 1).then(build).transpose().ok()?,
            scratch: (0..threads).map(|_| Scratch::default()).collect(),
            arena: Arena::new(memory_limit)?,
        })
    }
}

/// Calls `body` for each of the `parts` on a thread of its own, while this thread does `own`.
fn side_by_side<Part: Send, T: Send>(
    pool: Option<&rayon_core::ThreadPool>,
    parts: impl Iterator<Item = Part>,
    body: impl Fn(Part) -> T + Sync,
    own: impl FnOnce() -> T,
) -> Vec<T> {
    let Some(pool) = pool else { return vec![own()] };
    let results = Mutex::new(Vec::new());
    let keep = |result| lock(&results).push(result);
    pool.in_place_scope(|scope| {
        parts.for_each(|part| scope.spawn(|_| keep(body(part))));
        keep(own());
    });
    std::mem::take(&mut *lock(&results))
}

/// How closely a screen looks. It starts with the least, and a [`Doubt`] says when it needs more.
#[derive(Clone, Copy)]
struct Detail {
    /// No cell is wider than `1 << widest_shift` bytes.
    widest_shift: u32,
    has_waves: bool,
    guesses: bool,
    least_care: Care,
}

impl Detail {
    /// Without wave syncs, each work-item may as well be a wave of its own.
    fn wave_width(self, launch: &LaunchState) -> u32 {
        if self.has_waves { launch.dispatch.wave_width } else { 1 }
    }
}

/// One screen of some groups.
struct Attempt<'a> {
    launch: &'a LaunchState,
    /// `None` if the detector is not to hear of their accesses.
    command: Option<CommandId>,
    groups: ComingGroups,
    detail: Detail,
}

/// How much a screen has checked.
struct Passed {
    accesses: u64,
    /// Where each starts.
    pages: Vec<Address>,
    /// Those pages have so many cells, of which plain accesses have claimed so many.
    cells: u64,
    claims: u64,
}

/// What a screen's threads have left.
struct Outcome {
    pages: Vec<FinishedPage>,
    legend: Legend,
    unordered_sums: Vec<SiteId>,
    accesses: u64,
    doubt: Option<Doubt>,
}

impl Attempt<'_> {
    /// `progress` hears how many of its groups have started.
    fn run(&self, machine: &mut Machine, progress: &mut dyn FnMut(u64)) -> Result<Passed, Doubt> {
        let Machine { screens, memory, sites, mailbox, detector, .. } = machine;
        if screens.crew.is_none() {
            screens.crew = Crew::new(machine.threads, machine.meter.limit_bytes);
        }
        let crew = screens.crew.as_mut().ok_or(Doubt::NO_ROOM)?;
        let view =
            View { launch: self.launch, allocations: &memory.allocations, sites, watch: &mailbox.watch };
        let Outcome { pages, legend, unordered_sums, accesses, doubt } =
            self.run_on_crew(crew, view, progress);

        let vetted = match (doubt, self.command) {
            (Some(doubt), _) => Err(doubt),
            (None, None) => Ok(None),
            (None, Some(command)) => {
                let layers = pages.iter().map(|page| &page.layers);
                detector.vet_screened(command, self.groups.count, legend, layers).map(Some).ok_or(Doubt::RACE)
            }
        };
        for page in &pages {
            match vetted {
                Ok(_) => page.keep(&mut memory.allocations, &self.launch.program),
                // SAFETY: no allocation has been freed since the screen began, and the arena has not been reset.
                Err(doubt) => unsafe { page.undo(doubt == Doubt::Collision) },
            }
        }
        crew.arena.reset();
        let passed = Passed {
            accesses,
            pages: pages.iter().map(|page| page.start).collect(),
            cells: pages.iter().map(|page| u64::from(page.cells)).sum(),
            claims: pages.iter().map(|page| u64::from(page.claimed)).sum(),
        };
        if let Some(vetted) = vetted? {
            let position = |place| self.launch.dispatch.group_position(self.groups.get(place).0, 0);
            let (positions, layers) =
                ((0..self.groups.count).map(position), pages.into_iter().map(|page| page.layers));
            detector.admit_screened(vetted, positions, layers, &unordered_sums);
        }
        Ok(passed)
    }

    fn run_on_crew(&self, crew: &mut Crew, view: View, progress: &mut dyn FnMut(u64)) -> Outcome {
        let Crew { pool, scratch, arena } = crew;
        let job = Job::new(view, arena, self.groups.clone(), self.detail, scratch.len());
        let (own, others) = scratch.split_first_mut().expect("there is a thread");
        let helpers = others.iter_mut().take(self.groups.count as usize - 1);
        let outputs = side_by_side(
            pool.as_ref(),
            helpers,
            |scratch| Worker::run(&job, scratch, None),
            || Worker::run(&job, own, Some(progress)),
        );

        let (mut pages, mut visits, mut sums, mut accesses) = (Vec::new(), Vec::new(), Sums::default(), 0);
        let claims: u64 = outputs.iter().map(|output| output.claims).sum();
        for mut output in outputs {
            pages.append(&mut output.pages);
            visits.append(&mut output.visits);
            sums.absorb(output.sums);
            accesses += output.accesses;
        }
        visits.sort_unstable_by_key(|visits| visits.first_group);
        let group_items = self.launch.dispatch.group_items;
        let legend = Legend { format: job.format, visits, scope: job.scope(), group_items };

        let sites = job.doubt().map_or_else(|| sums.unordered_sites(&legend), Err);
        let unordered_sums = sites.inspect_err(|&doubt| job.give_up(doubt)).unwrap_or_default();

        let finish = |page: &Page| page.finish(&job);
        let batches = Mutex::new(pages.chunks(PAGES_AT_ONCE));
        let finish_some = || {
            let batches = std::iter::from_fn(|| lock(&batches).next());
            batches.flatten().copied().map(finish).collect::<Vec<_>>()
        };
        let helpers = (1..scratch.len()).take(pages.len() / PAGES_AT_ONCE / 2);
        let finished = side_by_side(pool.as_ref(), helpers, |_| finish_some(), finish_some);
        let pages: Vec<FinishedPage> = finished.into_iter().flatten().collect();
        let have_collided = claims != pages.iter().map(|page| u64::from(page.claimed)).sum::<u64>();
        let doubt = have_collided.then_some(Doubt::Collision).or(job.final_doubt());
        Outcome { pages, legend, unordered_sums, accesses, doubt }
    }
}
