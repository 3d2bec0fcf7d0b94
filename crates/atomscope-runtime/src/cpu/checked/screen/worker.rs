//! One thread's part in a screen: it takes chunks of groups, and runs them.
//!
//! Groups run on a stack of their own. A hook that has a doubt leaves that stack for good, so no kernel goes on from an
//! access that was not made.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use atomscope_checker::screen::{Care, GroupMarker, SharedScreen};
use atomscope_checker::{SiteId, Visits};
use atomscope_image::abi::{Item, Wait};
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, Yielder};
use foldhash::HashMap;

use super::Doubt;
use super::bindings::Binding;
use super::claims::Claims;
use super::hooks::{CHECK_HOOKS, HOOKS};
use super::job::Job;
use super::list::List;
use super::observer::ScreenObserver;
use super::pages::{Page, PageMaker, Tracked};
use super::sums::Sums;
use crate::Address;
use crate::cpu::checked::memory::AllocationIndex;
use crate::cpu::group::{Cluster, Member, Runner, Turn};
use crate::cpu::kernel::{THREAD_STACK_BYTES, crash};

/// A group whose turns add up to this may be waiting for another, which only the serial checker can find out.
const PATIENCE: u32 = 256;
const WEIGHT_OF_POLLING: u32 = 16;

/// A thread looks at one page for each so many accesses.
const ACCESSES_PER_TRY: u64 = 1 << 12;

#[derive(Default)]
struct Settling<'a> {
    /// In the order in which they are tried again.
    pages: VecDeque<&'a Page<'a>>,
    /// So many of the worker's pages have been among them, and so many of its accesses have paid for tries.
    seen: usize,
    paid: u64,
}

/// What a thread keeps from screen to screen.
#[derive(Default)]
pub struct Scratch {
    /// All are empty.
    bindings: Vec<Binding>,
    stack: Option<DefaultStack>,
}

// SAFETY: an empty binding points to nothing, and an unused stack is only memory.
unsafe impl Send for Scratch {}

#[derive(Default)]
pub struct Output<'a> {
    pub pages: Vec<&'a Page<'a>>,
    pub visits: Vec<Visits>,
    pub sums: Sums,
    pub accesses: u64,
    pub claims: u64,
}

pub struct Worker<'a> {
    pub job: &'a Job<'a>,
    /// By the numbers that the code gives its sites.
    pub bindings: Vec<Binding>,
    pub marker: GroupMarker,
    pub shared: SharedScreen,
    pub shared_start: Address,
    pub accesses: u64,
    pub list: List<'a>,
    pub chunk: Range<u64>,
    /// In groups.
    pub shortest_chunk: u64,
    /// It has found that its chunk has the turn.
    pub has_turn: bool,
    /// It has waited for that turn to get a result, so listing further atomics would gain nothing.
    pub needs_results: bool,
    /// No other thread runs groups any more.
    is_alone: bool,
    claims: Claims,
    /// Those of the chunk.
    pub visits: Visits,
    pub pages: PageMaker<'a>,
    /// The sites whose bindings are not empty.
    pub bound: Vec<u32>,
    pub tracked: HashMap<AllocationIndex, Arc<Tracked>>,
    pub sums: Sums,
    /// Bytes that are known to be readable.
    pub peeked: Range<Address>,
    pub stack_top: Address,
    first_site: u32,
    items: *const Item,
    /// While groups run.
    exit: *const Yielder<(), ()>,
}

impl<'a> Worker<'a> {
    /// The thread that began the screen has `progress`, which hears how many groups have started.
    pub fn run(
        job: &'a Job<'a>,
        scratch: &mut Scratch,
        mut progress: Option<&mut dyn FnMut(u64)>,
    ) -> Output<'a> {
        let Some(mut stack) = scratch.stack.take().or_else(|| DefaultStack::new(THREAD_STACK_BYTES).ok())
        else {
            job.give_up(Doubt::NO_ROOM);
            return Output::default();
        };
        let (dispatch, program) = (&job.view.launch.dispatch, &job.view.launch.program);
        let mut runner =
            Runner::new(dispatch, Member::new(&Cluster::new(dispatch), 0), &HOOKS, Some(&CHECK_HOOKS));
        let mut bindings = std::mem::take(&mut scratch.bindings);
        bindings.resize(bindings.len().max(dispatch.library.sites.len()), Binding::default());
        let wave_width = job.detail.wave_width(job.view.launch);
        let mut worker = Self {
            job,
            bindings,
            marker: GroupMarker::default(),
            shared: SharedScreen::new(dispatch.shared_bytes, dispatch.group_items, wave_width),
            shared_start: runner.shared() as Address,
            accesses: 0,
            list: List::default(),
            chunk: 0..0,
            shortest_chunk: 1,
            has_turn: false,
            needs_results: false,
            is_alone: false,
            claims: Claims::default(),
            visits: Visits::default(),
            pages: PageMaker::new(job.arena),
            bound: Vec::new(),
            tracked: HashMap::default(),
            sums: Sums::default(),
            peeked: 0..0,
            stack_top: stack.base().get(),
            first_site: program.first_site,
            items: runner.items(),
            exit: std::ptr::null(),
        };

        let (mut visits, mut settling) = (Vec::new(), Settling::default());
        while let Some(groups) = job.take_chunk(progress.is_some(), worker.shortest_chunk) {
            progress.iter_mut().for_each(|progress| progress(groups.start));
            worker.is_alone = progress.is_some() && job.is_alone_from(&groups);
            (worker.chunk, worker.visits.first_group) = (groups.clone(), groups.start as u32);
            stack = crash::in_kernel(dispatch.name(), true, || worker.run_on(stack, &mut runner, groups));
            visits.push(std::mem::take(&mut worker.visits));
            worker.settle_pages(&mut settling);
        }

        worker.claims.end_group(job, &worker.marker);
        job.linger();
        let Self { mut bindings, bound, pages, sums, accesses, claims, .. } = worker;
        bound.into_iter().for_each(|site| bindings[site as usize] = Binding::default());
        *scratch = Scratch { bindings, stack: Some(stack) };
        Output { pages: pages.made, visits, sums, accesses, claims: claims.count }
    }

    /// Tries to [settle](Tracked::settle) as many of the pages that it has made as its accesses have paid for.
    fn settle_pages(&self, Settling { pages, seen, paid }: &mut Settling<'a>) {
        let lowest = self.job.turns.lowest_unfinished();
        if lowest == self.job.groups.count {
            return;
        }
        pages.extend(&self.pages.made[std::mem::replace(seen, self.pages.made.len())..]);
        let (lowest, tries) = (
            GroupMarker::new(self.job.format, lowest as u32, Care::Always, 0..0),
            (self.accesses - std::mem::replace(paid, self.accesses)) / ACCESSES_PER_TRY,
        );
        for _ in 0..pages.len().min(tries as usize) {
            let unsettled =
                pages.pop_front().filter(|page| !self.tracked[&page.allocation].settle(page, &lowest));
            pages.extend(unsettled);
        }
    }

    fn run_on(&mut self, stack: DefaultStack, runner: &mut Runner, groups: Range<u64>) -> DefaultStack {
        let (worker, runner) =
            (std::ptr::from_mut(self).cast::<Worker<'static>>(), std::ptr::from_mut(runner));
        // SAFETY: the coroutine ends within this call, which lends it the worker and the runner.
        let mut coroutine = Coroutine::with_stack(stack, move |exit: &Yielder<(), ()>, ()| unsafe {
            (*worker).exit = exit;
            let accesses = (*worker).accesses;
            groups.for_each(|group| Worker::run_group(worker, &mut *runner, group));
            let ended = (*worker).end_turn(accesses);
            (*worker).or_stop(ended);
        });
        coroutine.resume(());
        // SAFETY: the frames that a doubt leaves there are a kernel's, a runner's and a hook's, which own nothing.
        unsafe { coroutine.force_reset() };
        coroutine.into_stack()
    }

    /// # Safety
    /// The worker is running on its stack. Hooks borrow it, so it comes as a pointer.
    unsafe fn run_group(worker: *mut Self, runner: &mut Runner, group: u64) {
        // SAFETY: the caller vouches for it, and this borrow ends before any hook runs.
        let own = unsafe { &mut *worker };
        let (job, (index, order)) = (own.job, own.job.groups.get(group));
        let rivals = job.turns.lowest_unfinished() as u32..own.chunk.start as u32;
        own.marker = GroupMarker::new(job.format, group as u32, own.claims.care(job, own.is_alone), rivals);
        own.shared.begin_group();
        own.visits.starts.push(own.visits.sites.len() as u32);
        runner.begin(job.view.launch.dispatch.group_position(index, 0), order, worker.cast());
        // SAFETY: the observer ends with this group.
        let (mut observer, mut waited) = (unsafe { ScreenObserver::new(worker) }, 0);
        let doubt = loop {
            waited += match runner.turn(&mut observer) {
                Turn::Done if job.doubt().is_none() => {
                    // SAFETY: the turn is over.
                    return unsafe { (*worker).claims.end_group(job, &(*worker).marker) };
                }
                Turn::Busy if runner.waiting_items().any(|item| item.wait == Wait::Poll) => WEIGHT_OF_POLLING,
                Turn::Busy => 1,
                _ => PATIENCE,
            };
            if waited >= PATIENCE || job.doubt().is_some() {
                break Doubt::Kernel("may wait for something");
            }
        };
        // SAFETY: the turn is over.
        unsafe { (*worker).stop(doubt) }
    }

    /// While groups run. If the screen has had a doubt already, that one counts.
    #[cold]
    pub fn stop(&self, doubt: Doubt) -> ! {
        self.job.give_up(doubt);
        // SAFETY: this is running on the coroutine's stack.
        unsafe { (*self.exit).suspend(()) };
        unreachable!("the coroutine is never resumed")
    }

    #[inline(always)]
    pub fn or_stop<T>(&self, result: Result<T, Doubt>) -> T {
        result.unwrap_or_else(|doubt| self.stop(doubt))
    }

    /// The id of the site that the code calls by this number.
    #[inline(always)]
    pub fn site(&self, number: u32) -> SiteId {
        SiteId(self.first_site + number)
    }

    pub fn item(&self, index: u32) -> *const Item {
        self.items.wrapping_add(index as usize)
    }
}
