//! The state that checked code's hooks work on: one machine, a plan for each launch, and each live group.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use atomscope_checker::{Checker, GroupId, RegionId, SiteId};
use atomscope_image::abi::Item;
use atomscope_image::{KernelCode, Language, SharedVariable, VariableKind};

use super::arena::{self, Arena};
use super::bits::{Bits, Written};
use super::changes::Changes;
use super::cores::Core;
use super::findings::Findings;
use super::prefault::Prefault;
use super::prefetch::Expected;
use super::regions::{Regions, Source};
use super::schedule::Random;
use super::sites::{Program, Sites};
use super::{Checked, GAP_BYTES, Message};
use crate::cpu::{Dispatch, Library};
use crate::group::unflatten;
use crate::report::WorkItem;
use crate::sync::lock;
use crate::{Address, CheckSettings, Grain, MemoryKind};

/// The least room between a kernel's own allocations, of which there may be millions.
pub const HEAP_GAP_BYTES: usize = 64;

pub struct Machine {
    pub engine: &'static Checked,
    pub settings: CheckSettings,
    pub checker: Checker,
    pub regions: Regions,
    pub sites: Sites,
    pub findings: Findings,
    pub heap: Arena,
    pub random: Random,
    /// By library.
    pub programs: HashMap<u64, Rc<Program>>,
    pub layouts: Vec<SharedLayout>,
    layout_of_kernel: HashMap<(*const Program, usize, Vec<SharedVariable>), usize>,
    pub changes: Changes,
    pub accesses: u64,
    /// Counts whatever could outdate a [`super::lens::Lens`].
    pub epoch: u64,
    pub prefault: Prefault,
    /// The batch of cells to prefetch.
    pub expected: Vec<Expected>,
    /// With `accesses`, what paces the looks at the memory in use.
    pub other_work: u64,
    pub next_look: u64,
    /// While a hang is being confirmed: each site that reads memory, with one reader and what it reads.
    pub watched: Option<BTreeMap<SiteId, (WorkItem, String)>>,
    /// What each site last read that was uninitialised.
    pub unwritten_reads: HashMap<SiteId, Address>,
    /// Just above the frames of a kernel that runs on the executor's own stack.
    pub stack_top: Address,
}

/// Names the bytes of a kernel's shared memory.
pub struct SharedLayout {
    pub code: KernelCode,
    pub arguments: Vec<SharedVariable>,
    pub language: Language,
}

impl SharedLayout {
    pub fn space_word(&self) -> &'static str {
        if matches!(self.language, Language::OpenCl | Language::Ascend) { "local" } else { "shared" }
    }

    /// Each variable's kind, name, start and size. Dynamic shared memory is one, unless arguments divide it.
    fn parts(&self, dynamic_bytes: u32) -> impl Iterator<Item = (&'static str, &str, u32, u32)> {
        let start = self.code.dynamic_shared_offset;
        let variables =
            self.code.shared.iter().map(|each| ("variable", &*each.name, each.offset, each.bytes));
        let arguments =
            self.arguments.iter().map(move |each| ("argument", &*each.name, start + each.offset, each.bytes));
        variables.chain(arguments).chain(self.arguments.is_empty().then_some(("", "", start, dynamic_bytes)))
    }

    /// The variable closest to an offset: its name, start and size.
    pub fn nearest(&self, offset: i64, dynamic_bytes: u32) -> (String, i64, u64) {
        let distance = |(_, _, start, bytes): &(&str, &str, u32, u32)| {
            (i64::from(*start) - offset).max(offset + 1 - i64::from(start + bytes)).max(0)
        };
        let (kind, name, start, bytes) = self.parts(dynamic_bytes).min_by_key(distance).unwrap_or_default();
        let word = self.space_word();
        let name = if kind.is_empty() && self.language == Language::Ascend {
            "local memory".into()
        } else if kind.is_empty() {
            format!("dynamic {word} memory")
        } else {
            format!("{word} {kind} `{name}`")
        };
        (name, start.into(), bytes.into())
    }
}

pub struct Plan {
    pub dispatch: Arc<Dispatch>,
    pub program: Rc<Program>,
    pub device: u32,
    pub layout: usize,
    /// The bytes of shared memory that belong to a variable.
    pub shared_variables: Bits,
}

impl Plan {
    /// What the checker hands back in a finding: all that is needed to name a shared variable.
    pub fn tag(&self) -> u64 {
        (self.layout as u64) << 32 | u64::from(self.dispatch.launch.dynamic_shared_bytes)
    }

    pub fn work_item(&self, group: [u32; 3], item: u32) -> WorkItem {
        let local = unflatten(item.into(), self.dispatch.launch.group_size);
        WorkItem { kernel: self.dispatch.name().into(), device: self.device, group, local }
    }
}

/// One live group.
pub struct Live {
    pub machine: *mut Machine,
    pub plan: Rc<Plan>,
    /// The group and its shared memory, in the checker. `None` in a kernel that the user left out.
    pub ids: Option<(GroupId, RegionId)>,
    pub position: [u32; 3],
    pub site_base: u32,
    pub shared_start: Address,
    pub shared_bytes: usize,
    pub shared_written: Written,
    pub items: *const Item,
    /// If the group is an Ascend core.
    pub core: Option<Box<Core>>,
}

impl Machine {
    pub fn new(engine: &'static Checked, settings: CheckSettings, stack_top: Address) -> Self {
        Self {
            engine,
            random: Random::new(settings.schedule.seed()),
            checker: if settings.fast_path { Checker::new() } else { Checker::without_fast_path() },
            settings,
            regions: Regions::default(),
            sites: Sites::default(),
            findings: Findings::default(),
            heap: Arena::new(HEAP_GAP_BYTES),
            programs: HashMap::new(),
            layouts: Vec::new(),
            layout_of_kernel: HashMap::new(),
            changes: Changes::default(),
            accesses: 0,
            epoch: 0,
            prefault: Prefault::default(),
            expected: Vec::new(),
            other_work: 0,
            next_look: 0,
            watched: None,
            unwritten_reads: HashMap::new(),
            stack_top,
        }
    }

    /// Applies a message about memory or code, and hands back any other.
    pub fn apply(&mut self, message: Message) -> Option<Message> {
        match message {
            Message::Declared(range, declaration) => self.regions.declare(range, declaration),
            Message::Allocated { address, bytes, kind, grain, stack } => {
                let made = Some(self.sites.host_call(&mut self.checker, stack));
                self.regions.add(&mut self.checker, address, bytes, Source::Host(kind), grain).made = made;
            }
            Message::Released { address, stack } => {
                let site = Some(self.sites.host_call(&mut self.checker, stack));
                let region = self.regions.remove(&mut self.checker, address, site)?;
                if !matches!(region.source, Source::Host(MemoryKind::Registered)) {
                    // SAFETY: the host's arena made it.
                    unsafe { arena::discard(address, region.bytes, GAP_BYTES) };
                }
            }
            Message::Loaded(library) => self.load(&library),
            Message::Unloaded(library) => {
                self.programs.remove(&library.id);
                for address in library.variables.iter().flatten() {
                    self.regions.remove(&mut self.checker, *address, None);
                }
            }
            other => return Some(other),
        }
        None
    }

    /// Applies allocations that the host has made since the running commands were submitted: it may
    /// have passed one through memory. Returns whether there were any.
    pub fn catch_up_on_allocations(&mut self) -> bool {
        let mut inbox = lock(&self.engine.inbox);
        // Registered ranges can come round again, so they must wait for earlier releases.
        let is_fresh = |message: &Message| {
            matches!(message, Message::Allocated { kind, address, .. }
                if *kind != MemoryKind::Registered || self.regions.at(*address).is_none())
        };
        let Some(position) = inbox.messages.iter().position(is_fresh) else { return false };
        let message = inbox.messages.remove(position);
        drop(inbox);
        message.and_then(|message| self.apply(message));
        true
    }

    fn load(&mut self, library: &Library) {
        self.programs.insert(library.id, self.sites.add_library(&mut self.checker, library));
        for (variable, address) in library.manifest.variables.iter().zip(&library.variables) {
            // Constants with equal contents may share an address.
            let Some(address) =
                address.filter(|address| variable.bytes > 0 && self.regions.at(*address).is_none())
            else {
                continue;
            };
            let is_writable = variable.kind == VariableKind::Global;
            let source = Source::Variable { name: variable.name.as_str().into(), is_writable };
            self.regions.add(&mut self.checker, address, variable.bytes as usize, source, Grain::Coarse);
        }
    }

    pub fn plan(&mut self, dispatch: &Arc<Dispatch>, device: usize) -> Option<Plan> {
        let (kernel, library) = (&dispatch.launch.kernel, dispatch.library.id);
        let (code, program) = (kernel.code().ok()?, self.programs.get(&library)?.clone());
        let arguments = &dispatch.launch.local_arguments;
        let layout = *self
            .layout_of_kernel
            .entry((Rc::as_ptr(&program), kernel.index(), arguments.clone()))
            .or_insert_with(|| {
                let (code, arguments) = (code.clone(), arguments.clone());
                self.layouts.push(SharedLayout { code, arguments, language: dispatch.language() });
                self.layouts.len() - 1
            });
        let mut shared_variables = Bits::new(dispatch.shared_bytes, false);
        for (_, _, start, bytes) in self.layouts[layout].parts(dispatch.launch.dynamic_shared_bytes) {
            shared_variables.fill(start as usize, bytes as usize, true);
        }
        Some(Plan { dispatch: dispatch.clone(), program, device: device as u32, layout, shared_variables })
    }
}
