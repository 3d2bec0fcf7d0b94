//! One launch as its groups see it.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use atomscope_image::abi::{Group, LaunchExtras};
use atomscope_image::{Execution, Language, TableCells, Timing};
use atomscope_report::{Dialect, Vocabulary, session};

use super::library::{Library, WaveCall};
use super::printf;
use super::sums::Sums;
use crate::stderr::print_to_stderr;
use crate::{Error, Launch, Result, combine};

/// A work-item has less private memory than this.
const PRIVATE_LIMIT: usize = 32 << 20;
/// For recursion, on an engine's thread and on a work-item's own stack.
const RECURSION_BYTES: usize = 32 << 20;
const OWN_RECURSION_BYTES: usize = 256 << 10;
/// What the deepest call leaves for hooks.
const HOOK_BYTES: usize = 256 << 10;
/// Of an engine's threads: the largest [`Dispatch::stack_bytes`], and room for a sweep's saved values.
pub const THREAD_STACK_BYTES: usize = RECURSION_BYTES + 2 * PRIVATE_LIMIT + (32 << 20);
const MAX_FRAME_BYTES_PER_GROUP: usize = 1 << 30;

pub struct Dispatch {
    pub launch: Launch,
    pub library: Arc<Library>,
    pub execution: Execution,
    pub entry: usize,
    pub resume: usize,
    /// Those of the variant that it runs, if it runs one.
    pub tables: Vec<TableCells>,
    /// A sweep with no tables, for a worker that has given up the tables of the variant's.
    pub fallback: Option<usize>,
    pub extras: LaunchExtras,
    pub groups: u64,
    pub group_items: u32,
    pub wave_width: u32,
    pub runs_in_lockstep: bool,
    pub shared_bytes: usize,
    pub private_bytes: usize,
    /// In a cooperative launch.
    pub grid_cell: Option<Arc<[AtomicU64]>>,
    /// Stands in for the chip's own number.
    pub(super) multiprocessors: Option<u32>,
    /// Only in a trial, which prints nothing: a sum of hashes of what it would have printed.
    pub unprinted: Option<AtomicU64>,
    failure: OnceLock<Error>,
    has_stopped_waiting_for_pollers: AtomicBool,
    has_broken_lockstep: AtomicBool,
    pub(super) printed: AtomicBool,
    pub(super) traps: AtomicU32,
}

impl Dispatch {
    pub fn new(launch: Launch, library: Arc<Library>, multiprocessors: Option<u32>) -> Result<Self> {
        // A graph's node can get a new grid and keep its cluster size.
        launch.kernel.validate_cluster(launch.cluster_size, launch.group_count)?;
        let code = launch.kernel.code()?;
        let plain = library.entries(launch.kernel.code_index())?;
        let chosen = combine::choose(&launch)?.and_then(|choice| {
            Some((choice.variant, library.variants[launch.kernel.code_index()][choice.index]?))
        });
        let (execution, (entry, resume)) =
            chosen.map_or((code.execution, plain), |(variant, entries)| (variant.execution, entries));
        let barest = code.variants.last().zip(library.variants[launch.kernel.code_index()].last());
        let fallback = match (code.execution, barest) {
            (Execution::Group, _) => Some(plain.0),
            (_, Some((variant, entries)))
                if variant.execution == Execution::Group && variant.tables.is_empty() =>
            {
                entries.map(|(entry, _)| entry)
            }
            _ => None,
        };
        let may_fall_back = chosen.is_some_and(|(variant, _)| variant.may_fall_back);
        Sums::prepare(&launch, &library)?;
        let target = library.manifest.target;
        let grid_cell = launch.cooperative.then(|| {
            (0..launch.grid_cell_bytes() / size_of::<u64>()).map(|_| AtomicU64::new(0)).collect::<Arc<[_]>>()
        });
        let dispatch = Self {
            execution,
            entry,
            resume,
            tables: chosen.map(|(variant, _)| variant.tables.clone()).unwrap_or_default(),
            fallback: fallback.filter(|_| may_fall_back),
            extras: LaunchExtras {
                global_offset: launch.global_offset,
                dimensions: launch.dimensions.into(),
                grid_cell: grid_cell.as_ref().map_or(0, |cell| cell.as_ptr() as u64),
                looped_groups: 0,
                ascend: launch.ascend,
            },
            groups: launch.group_count.map(u64::from).iter().product(),
            group_items: launch.group_size.iter().product(),
            wave_width: target.wave_width(),
            runs_in_lockstep: target.spec().runs_lanes_in_lockstep,
            shared_bytes: code.dynamic_shared_offset as usize + launch.dynamic_shared_bytes as usize,
            private_bytes: code.private_bytes as usize,
            grid_cell,
            multiprocessors,
            unprinted: None,
            failure: OnceLock::new(),
            has_stopped_waiting_for_pollers: AtomicBool::new(target.spec().schedules_lanes_independently),
            has_broken_lockstep: AtomicBool::new(false),
            printed: AtomicBool::new(false),
            traps: AtomicU32::new(0),
            launch,
            library,
        };
        let frames = dispatch.frame_bytes() * dispatch.group_items as usize;
        if dispatch.private_bytes >= PRIVATE_LIMIT || frames > MAX_FRAME_BYTES_PER_GROUP {
            let (name, bytes) = (dispatch.name(), dispatch.private_bytes.max(dispatch.frame_bytes()));
            let item = dispatch.words().item;
            return Err(Error::OutOfResources(format!("`{name}` needs {bytes} private bytes a {item}")));
        }
        // Ascend has no cooperative launch to reject: too many cores start, and hang at `SyncAll`.
        let fits_chip = || dispatch.is_core() || dispatch.groups <= dispatch.chip_capacity();
        if dispatch.launch.cooperative && (dispatch.groups > dispatch.resident_groups() || !fits_chip()) {
            return Err(Error::CooperativeLaunchTooLarge);
        }
        Ok(dispatch)
    }

    /// The same launch, for a run whose effects are thrown away. It says nothing, even if it fails.
    pub fn for_trial(&self) -> Self {
        let dispatch = Self::new(self.launch.clone(), self.library.clone(), self.multiprocessors);
        Self {
            unprinted: Some(AtomicU64::new(0)),
            // The scheduler knows contended cells by their addresses, so every run must use the same one.
            grid_cell: self.grid_cell.clone(),
            extras: self.extras,
            ..dispatch.expect("the launch was accepted before")
        }
    }

    pub fn is_trial(&self) -> bool {
        self.unprinted.is_some()
    }

    pub fn timing(&self) -> Timing {
        self.launch.kernel.code().map(|code| code.timing).unwrap_or_default()
    }

    /// # Safety
    /// The group is one that a [`crate::cpu::group::Runner`] made, and outlives the result.
    pub unsafe fn of<'a>(group: *const Group) -> &'a Self {
        // SAFETY: the runner put its dispatch there, and holds it.
        unsafe { &*(*group).context.cast() }
    }

    pub fn name(&self) -> &str {
        &self.launch.kernel.signature().name
    }

    pub fn target(&self) -> atomscope_atomics::Target {
        self.library.manifest.target
    }

    pub fn language(&self) -> Language {
        self.library.manifest.language
    }

    pub fn dialect(&self) -> Dialect {
        match (self.library.manifest.origin, self.language(), session::host_dialect()) {
            (Some(origin), ..) => origin.into(),
            (None, Language::Cuda, Dialect::PyCuda) => Dialect::PyCuda,
            (None, language, _) => Dialect::of(language, self.launch.kernel.signature().ascend),
        }
    }

    /// For messages about it.
    pub fn words(&self) -> &'static Vocabulary {
        self.dialect().words()
    }

    /// Whether each group is an Ascend core.
    pub fn is_core(&self) -> bool {
        self.launch.kernel.signature().ascend.is_some_and(|kernel| kernel.is_core)
    }

    pub fn frame_bytes(&self) -> usize {
        if let Execution::Coroutine { frame_bytes } = self.execution { frame_bytes as usize } else { 0 }
    }

    pub(super) fn recursion_bytes(&self) -> usize {
        if self.execution == Execution::Stack { OWN_RECURSION_BYTES } else { RECURSION_BYTES }
    }

    /// [`Group::call_bytes`]. Each function's first frame is private memory, and no recursion.
    pub fn call_bytes(&self) -> usize {
        self.recursion_bytes() + self.private_bytes
    }

    /// What a work-item may use: its calls, and the kernel's frame above and the last callees' below them.
    pub fn stack_bytes(&self) -> usize {
        self.call_bytes() + self.private_bytes + HOOK_BYTES
    }

    /// Whether a group can end a turn unfinished.
    pub fn can_wait(&self) -> bool {
        self.execution == Execution::Stack || self.frame_bytes() > 0
    }

    #[inline]
    pub fn wave_call(&self, site: u32) -> WaveCall {
        self.library.wave_calls[site as usize]
    }

    /// Whether unmasked wave calls stop waiting for lanes that poll.
    pub fn has_stopped_waiting_for_pollers(&self) -> bool {
        self.has_stopped_waiting_for_pollers.load(Relaxed)
    }

    /// The lanes left behind might only have been slow, so the user is told.
    pub fn stop_waiting_for_pollers(&self) {
        if !self.has_stopped_waiting_for_pollers.swap(true, Relaxed) {
            print_to_stderr(&format!(
                "atomscope: warning: in `{}`, a {} call with no mask goes ahead without lanes that are still waiting in a loop",
                self.name(),
                self.words().wave,
            ));
        }
    }

    /// Lanes of a lockstep wave have been let go ahead of others, which did not end the others' wait.
    pub fn warn_of_broken_lockstep(&self) {
        if !self.has_broken_lockstep.swap(true, Relaxed) {
            print_to_stderr(&format!(
                "atomscope: warning: in `{}`, lanes have gone ahead of others of their {} that are still waiting in a loop",
                self.name(),
                self.words().wave,
            ));
        }
    }

    /// `path:line:column`
    pub fn describe(&self, site: u32) -> String {
        let site = self.library.sites.get(site as usize);
        site.map_or_else(|| "an unknown place".into(), |site| self.library.manifest.describe(site.location))
    }

    /// Returns whether it is the launch's first failure. Groups stop at the end of their turns.
    pub fn fail(&self, error: Error) -> bool {
        self.failure.set(error).is_ok()
    }

    /// Fails the launch for a limit of ours.
    pub fn refuse(&self, why: Error) {
        if self.fail(Error::LaunchFailed(why.to_string())) && !self.is_trial() {
            session::refusal(why.to_string());
        }
    }

    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    /// Whether a work-item has failed an assertion or trapped.
    pub fn has_trapped(&self) -> bool {
        self.traps.load(Relaxed) > 0
    }

    /// Once no group runs any more.
    pub fn conclude(&self) -> Result<()> {
        if let Some(Ok(sums)) = self.library.sums.get().filter(|_| self.launch.kernel.has_exact_sums()) {
            // SAFETY: launches with exact sums take turns, and this one has not finished yet.
            unsafe { sums.finish(self.has_failed()) }.unwrap_or_else(|why| self.refuse(why));
        }
        if self.printed.load(Relaxed) {
            printf::flush();
        }
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

/// A flat index as a position, x fastest.
pub fn unflatten(index: u64, size: [u32; 3]) -> [u32; 3] {
    let [x, y, _] = size.map(u64::from);
    if index < x {
        return [index as u32, 0, 0];
    }
    [index % x, index / x % y, index / x / y].map(|axis| axis as u32)
}
