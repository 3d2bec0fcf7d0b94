//! Every site that the detector knows: those of loaded code, and the host's calls and accesses.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::{Index, IndexMut};
use std::rc::Rc;
use std::sync::Arc;

use atomscope_atomics::{Arithmetic, Atomic, Op, Scope, Space};
use atomscope_checker::{self as checker, Detector, Excuse, Purpose, SiteId, SpaceOrder};
use atomscope_image::{Flow, Key, Location, Manifest, Manner, Role, Site, SiteKind, SourceFile, WaveOp};
use atomscope_report::observation::SourceSite;
use atomscope_report::reviewed::ReviewedLines;
use atomscope_report::{Frame, Place, session};

use super::copies::CopyKinds;
use super::hooks::Traps;
use super::host_stack::HostStack;
use super::memory::{Allocation, AllocationIndex};
use super::{grain, sums};
use crate::cpu::kernel::Library;

/// What the hooks need of a site at each access.
#[derive(Clone, Copy, Default)]
pub struct SiteInfo {
    /// The allocation that it last accessed. It is only a guess at the next, and is always tested.
    pub last_allocation: AllocationIndex,
    /// The same for what was read ahead on its behalf.
    pub last_peeked: AllocationIndex,
    pub bytes: u32,
    /// The bits that are clear in an aligned address.
    pub misaligned: u32,
    pub is_volatile: bool,
    pub manner: Manner,
    /// The work-item that last issued a copy here. Copies on one mbarrier share an actor, which does not tell.
    pub last_issuer: u32,
    pub excuse: Excuse,
    /// It is an atomic, and has been to memory that is coherent within one device only.
    pub has_met_coarse_grain: bool,
    pub atomic: Option<AtomicSite>,
}

impl SiteInfo {
    #[inline(always)]
    pub fn may_pass_order_on(&self) -> bool {
        self.is_volatile || self.atomic.is_some()
    }
}

/// Each pair is for global memory, then shared.
#[derive(Clone, Copy)]
pub struct AtomicSite {
    pub arithmetic: [Arithmetic; 2],
    pub is_lacking: [bool; 2],
    pub traps: [Traps; 2],
    pub may_have_system_scope: bool,
    pub result_is_used: bool,
}

impl AtomicSite {
    /// Whether the fast path can take it in this allocation, or with none in shared memory.
    #[inline(always)]
    pub fn is_plain_in(&self, allocation: Option<&Allocation>, program: &Program) -> bool {
        let may_be_narrowed = self.may_have_system_scope
            && program.grain_matters
            && allocation.is_some_and(Allocation::is_reachable_by_others);
        self.is_lacking == [false; 2]
            && !may_be_narrowed
            && !self.traps[usize::from(allocation.is_none())].need_full_hook(allocation)
    }
}

/// What outlives a loaded library, for findings.
pub struct Program {
    pub manifest: Arc<Manifest>,
    sites: Arc<[Site]>,
    /// Each of the manifest's files' [`SourceSite::file_version`].
    file_versions: Vec<u32>,
    /// The ids of its sites count up from here.
    pub first_site: u32,
    pub narrowest_scope: Scope,
    pub syncs_waves: bool,
    pub space_order: SpaceOrder,
    pub has_bare_barriers: bool,
    pub has_named_barriers: bool,
    pub copies: CopyKinds,
    pub grain_matters: bool,
}

enum Origin {
    Code(Rc<Program>),
    Host(HostStack),
}

#[derive(Default)]
pub struct Sites {
    /// By id, as are the next two.
    infos: Vec<SiteInfo>,
    origins: Vec<Origin>,
    /// Finding a site's line or frames is slow, and one site can be in thousands of races.
    descriptions: Vec<OnceCell<Box<SourceSite>>>,
    /// By content, so that building one program again and again keeps nothing more.
    programs: HashMap<Key, Rc<Program>>,
    /// By [`Library::id`].
    loaded: HashMap<u64, Rc<Program>>,
    host_sites: foldhash::HashMap<(HostStack, checker::Site), SiteId>,
    /// By path, a number for each different text.
    file_versions: HashMap<String, HashMap<Key, u32>>,
    /// Some of the user's own code waits in a loop for a cell to change.
    pub has_polls: bool,
}

impl Sites {
    pub fn load(&mut self, detector: &mut Detector, library: &Library) {
        let key = Key::of_value(&(&*library.manifest, &*library.sites));
        let program = self.programs.get(&key).cloned().unwrap_or_else(|| self.add_program(detector, library));
        self.programs.insert(key, program.clone());
        self.loaded.insert(library.id, program);
    }

    pub fn unload(&mut self, library: &Library) {
        self.loaded.remove(&library.id);
    }

    /// `None` unless the library is loaded.
    pub fn program(&self, library: &Library) -> Option<Rc<Program>> {
        self.loaded.get(&library.id).cloned()
    }

    fn add_program(
        &mut self,
        detector: &mut Detector,
        Library { manifest, sites, .. }: &Library,
    ) -> Rc<Program> {
        let scope = |site: &Site| match site.kind {
            SiteKind::Atomic(atomic) => atomic.scope.unwrap_or(Scope::Thread),
            SiteKind::Fence { scope, .. } => scope.unwrap_or(Scope::Thread),
            SiteKind::Barrier if site.manner == Manner::Bare => Scope::Group,
            SiteKind::Wave { op: WaveOp::NamedBarrier, .. } => Scope::Group,
            _ if site.manner == Manner::Mbarrier => Scope::Group,
            _ => Scope::System,
        };
        let has = |manner| sites.iter().any(|site| site.manner == manner);
        let has_wave_call =
            |wanted| sites.iter().any(|site| matches!(site.kind, SiteKind::Wave { op, .. } if op == wanted));
        let space_order = match manifest.language.rules().orders_spaces_separately {
            true => SpaceOrder::Separate,
            false if has(Manner::OneSpace) || has(Manner::Bare) => SpaceOrder::ByFlags,
            false => SpaceOrder::Together,
        };
        // The memory or the chip may narrow an atomic's system scope.
        let grain_matters = grain::matters_to(manifest);
        let widest = if grain_matters || manifest.target.is_ascend() { Scope::Device } else { Scope::System };
        let program = Rc::new(Program {
            manifest: manifest.clone(),
            sites: sites.clone(),
            file_versions: manifest.files.iter().map(|file| self.file_version(file)).collect(),
            first_site: self.count() as u32,
            narrowest_scope: sites.iter().map(scope).fold(widest, Scope::min),
            grain_matters,
            syncs_waves: has(Manner::Bare)
                || has_wave_call(WaveOp::Sync)
                || has_wave_call(WaveOp::NamedBarrier),
            space_order,
            has_bare_barriers: has(Manner::Bare),
            has_named_barriers: has_wave_call(WaveOp::NamedBarrier),
            copies: CopyKinds::of(has),
        });
        session::system_directories(&manifest.system_directories);
        let reviewed = ReviewedLines::of(manifest);
        for site in sites.iter() {
            let volatile =
                matches!(site.kind, SiteKind::Load(access) | SiteKind::Store(access) if access.volatile);
            let excuse = reviewed.excuse_of(site);
            let id = detector.add_site(checker::Site {
                volatile,
                is_told_apart_by_command: reviewed.is_wholly_in_library(site),
                excuse,
                in_lockstep: site.in_lockstep || volatile && manifest.target.spec().runs_lanes_in_lockstep,
                is_read_only: matches!(site.manner, Manner::ReadOnly | Manner::Restricted),
                is_in_async_proxy: matches!(site.manner, Manner::BulkCopy | Manner::MatrixRead),
                is_reduction: manifest.target.spec().has_blind_reductions && !site.usage.used,
                usage: checker::Usage {
                    used: site.usage.used,
                    decides_branch: site.usage.decides_branch,
                    seeds_cas: site.usage.seeds_cas,
                    guards_atomic: site.usage.guards_atomic.is_some(),
                },
            });
            if let Some(flow) = &site.flow {
                self.has_polls |= flow.role == Role::Poll && !reviewed.is_in_library(site);
                detector.set_flow(id, site_flow(&site.kind, flow, program.first_site));
            }
            if let Some(summing) = sums::summing(site) {
                detector.set_summing(id, summing);
            }
            self.push(
                SiteInfo { manner: site.manner, excuse, ..site_info(manifest, site) },
                Origin::Code(program.clone()),
            );
        }
        program
    }

    fn file_version(&mut self, file: &SourceFile) -> u32 {
        let versions = self.file_versions.entry(file.path.clone()).or_default();
        let next = versions.len() as u32;
        *versions.entry(Key::of(file.text.as_bytes())).or_insert(next)
    }

    /// Calls from one place share a site.
    pub fn host_call(&mut self, detector: &mut Detector, stack: HostStack) -> SiteId {
        self.host_site(detector, stack, checker::Site::default())
    }

    /// The same for an access.
    pub fn host_site(&mut self, detector: &mut Detector, stack: HostStack, traits: checker::Site) -> SiteId {
        let key = (stack, traits);
        if let Some(&site) = self.host_sites.get(&key) {
            return site;
        }
        let site = detector.add_site(traits);
        self.push(SiteInfo::default(), Origin::Host(key.0.clone()));
        self.host_sites.insert(key, site);
        site
    }

    fn push(&mut self, info: SiteInfo, origin: Origin) {
        self.infos.push(info);
        self.origins.push(origin);
        self.descriptions.push(OnceCell::new());
    }

    pub fn count(&self) -> usize {
        self.infos.len()
    }

    #[inline(always)]
    pub fn get(&self, id: SiteId) -> Option<&SiteInfo> {
        self.infos.get(id.0 as usize)
    }

    /// `None` for a host call.
    pub fn in_code(&self, id: SiteId) -> Option<&Site> {
        let Origin::Code(program) = self.origins.get(id.0 as usize)? else { return None };
        Some(program.site(id))
    }

    /// See [`Site::parameters`].
    pub fn parameters(&self, id: SiteId) -> &[u32] {
        self.in_code(id).map_or(&[], |site| &site.parameters)
    }

    /// The site's flow, if it is in the same function as `other`.
    pub fn flow_beside(&self, id: SiteId, other: SiteId) -> Option<&Flow> {
        let function = |id: SiteId| match self.origins.get(id.0 as usize)? {
            Origin::Code(program) => Some((program.first_site, program.site(id).flow.as_ref()?.function)),
            Origin::Host(_) => None,
        };
        self.in_code(id)?.flow.as_ref().filter(|_| function(id) == function(other))
    }

    /// Another place in the program that has this site.
    pub fn describe_beside(&self, id: SiteId, location: Location) -> SourceSite {
        let Some(Origin::Code(program)) = self.origins.get(id.0 as usize) else {
            return SourceSite::default();
        };
        let file_version = program.file_versions.get(location.file as usize).copied().unwrap_or_default();
        SourceSite { place: Place::new(&program.manifest, location), file_version, ..SourceSite::default() }
    }

    /// The launch's call, if the site's faults are that call's because the whole kernel is a library's.
    pub fn blamed_call(&self, id: SiteId, call: Option<SiteId>) -> Option<SiteId> {
        call.filter(|_| self.description(id).is_some_and(|site| site.is_wholly_in_library))
    }

    /// Those of a call by the host.
    pub fn frames(&self, call: Option<SiteId>) -> Vec<Frame> {
        call.map(|call| self.describe(call).host_frames).unwrap_or_default()
    }

    pub fn describe(&self, id: SiteId) -> SourceSite {
        self.description(id).cloned().unwrap_or_default()
    }

    /// The same without a copy, for what is asked at each repeat of a fault.
    pub fn description(&self, id: SiteId) -> Option<&SourceSite> {
        let index = id.0 as usize;
        let origin = self.origins.get(index)?;
        let describe = || match origin {
            Origin::Code(program) => {
                let site = program.site(id);
                let version = program.file_versions.get(site.location.file as usize).copied();
                SourceSite::in_kernel(&program.manifest, site, version.unwrap_or_default())
            }
            Origin::Host(stack) => SourceSite::on_host(stack.frames()),
        };
        Some(self.descriptions[index].get_or_init(|| describe().into()))
    }
}

impl Program {
    fn site(&self, id: SiteId) -> &Site {
        &self.sites[(id.0 - self.first_site) as usize]
    }
}

impl Index<SiteId> for Sites {
    type Output = SiteInfo;

    #[inline(always)]
    fn index(&self, id: SiteId) -> &SiteInfo {
        &self.infos[id.0 as usize]
    }
}

impl IndexMut<SiteId> for Sites {
    #[inline(always)]
    fn index_mut(&mut self, id: SiteId) -> &mut SiteInfo {
        &mut self.infos[id.0 as usize]
    }
}

fn site_flow(kind: &SiteKind, flow: &Flow, first_site: u32) -> checker::SiteFlow {
    let exchanges = |op: Op| op == Op::Exchange || op.is_cas();
    checker::SiteFlow {
        function: u64::from(first_site) << u32::BITS | u64::from(flow.function),
        step: flow.step,
        is_in_loop: !flow.loops.is_empty(),
        purpose: match flow.role {
            Role::Update(store) => Purpose::Update(store),
            Role::Poll => Purpose::Poll,
            Role::FeedsStores => Purpose::FeedsStores,
            Role::Clear | Role::Other => Purpose::Other,
        },
        exchanges: matches!(kind, SiteKind::Atomic(atomic) if exchanges(atomic.operation.op)),
        changes_nothing: flow.changes_nothing,
    }
}

fn site_info(manifest: &Manifest, site: &Site) -> SiteInfo {
    let (target, spaces) = (manifest.target, [Space::Global, Space::Shared]);
    match site.kind {
        SiteKind::Load(access) | SiteKind::Store(access) => SiteInfo {
            bytes: access.bytes,
            misaligned: access.align.max(1) - 1,
            is_volatile: access.volatile,
            ..SiteInfo::default()
        },
        SiteKind::Atomic(atomic) => {
            let bytes = atomic.operation.ty.bytes();
            let facts = AtomicSite {
                arithmetic: spaces.map(|space| target.arithmetic(atomic.operation, space)),
                is_lacking: spaces.map(|space| !target.has(&Atomic { space, ..atomic })),
                traps: spaces.map(|space| Traps::of(target, site, space)),
                may_have_system_scope: atomic.scope.is_none_or(|scope| scope == Scope::System),
                result_is_used: site.usage.used,
            };
            SiteInfo { bytes, misaligned: bytes - 1, atomic: Some(facts), ..SiteInfo::default() }
        }
        _ => SiteInfo::default(),
    }
}
