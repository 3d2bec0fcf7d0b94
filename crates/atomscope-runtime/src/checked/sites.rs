//! Every site that the checker knows: those of loaded code, and the host's calls.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use atomscope_atomics::{Arithmetic, Scope, Space};
use atomscope_checker::{self as checker, Checker, SiteId};
use atomscope_image::{Key, Manifest, Site, SiteKind, SourceFile, WaveOp};

use super::lens::Lens;
use crate::cpu::Library;
use crate::report::{self, Frame, HostStack, WorkItem};

/// What the hooks need of a site.
#[derive(Clone, Copy, Default)]
pub struct Hot {
    /// The index of the region that it last accessed.
    pub region: usize,
    /// The same for what was read ahead on its behalf.
    pub peeked_region: usize,
    pub bytes: u32,
    /// The bits that are clear in an aligned address.
    pub misaligned: u32,
    pub atomic: Option<AtomicSite>,
}

/// Each pair is for global memory, then shared.
#[derive(Clone, Copy)]
pub struct AtomicSite {
    pub arithmetic: [Arithmetic; 2],
    pub is_lacking: [bool; 2],
    pub fails_on_fine_grain: bool,
    pub result_is_used: bool,
}

impl AtomicSite {
    /// Whether it is supported on every kind of memory.
    pub fn always_works(&self) -> bool {
        self.is_lacking == [false; 2] && !self.fails_on_fine_grain
    }
}

/// What outlives a loaded library, for findings.
pub struct Program {
    pub manifest: Arc<Manifest>,
    pub sites: Arc<[Site]>,
    /// The id of its first site.
    pub base: u32,
    pub narrowest_scope: Scope,
    pub syncs_waves: bool,
}

enum Origin {
    Code(Rc<Program>),
    Host(HostStack),
}

#[derive(Default)]
pub struct Sites {
    /// By id, as are the next two.
    pub hot: Vec<Hot>,
    pub lenses: Vec<Lens>,
    origins: Vec<Origin>,
    /// By content, so that building one program again and again keeps nothing more.
    programs: HashMap<Key, Rc<Program>>,
    host_calls: HashMap<HostStack, SiteId>,
    /// By path, a number for each different text.
    texts: HashMap<String, HashMap<Key, usize>>,
}

impl Sites {
    pub fn add_library(&mut self, checker: &mut Checker, library: &Library) -> Rc<Program> {
        let key = Key::of_value(&(&*library.manifest, &*library.sites));
        if let Some(program) = self.programs.get(&key) {
            return program.clone();
        }
        let scope = |site: &Site| match site.kind {
            SiteKind::Atomic(atomic) => atomic.scope.unwrap_or(Scope::Thread),
            SiteKind::Fence { scope, .. } => scope.unwrap_or(Scope::Thread),
            _ => Scope::System,
        };
        let program = Rc::new(Program {
            manifest: library.manifest.clone(),
            sites: library.sites.clone(),
            base: self.hot.len() as u32,
            narrowest_scope: library.sites.iter().map(scope).min().unwrap_or(Scope::System),
            syncs_waves: library
                .sites
                .iter()
                .any(|site| matches!(site.kind, SiteKind::Wave { op: WaveOp::Sync, .. })),
        });
        let files: Vec<Arc<str>> = library.manifest.files.iter().map(|file| self.file_name(file)).collect();
        for site in library.sites.iter() {
            checker.add_site(checker::Site {
                file: files.get(site.location.file as usize).cloned().unwrap_or_default(),
                line: site.location.line,
                volatile: matches!(site.kind, SiteKind::Load(access) | SiteKind::Store(access) if access.volatile),
                usage: checker::Usage {
                    used: site.usage.used,
                    decides_branch: site.usage.decides_branch,
                    seeds_cas: site.usage.seeds_cas,
                    guards_atomic: site.usage.guards_atomic.is_some(),
                },
            });
            self.push(hot(&library.manifest, site), Origin::Code(program.clone()));
        }
        self.programs.insert(key, program.clone());
        program
    }

    fn push(&mut self, hot: Hot, origin: Origin) {
        self.hot.push(hot);
        self.lenses.push(Lens::default());
        self.origins.push(origin);
    }

    /// The checker folds findings by file name and line, and programs built from strings share a name.
    fn file_name(&mut self, file: &SourceFile) -> Arc<str> {
        let texts = self.texts.entry(file.path.clone()).or_default();
        let count = texts.len();
        match *texts.entry(Key::of(file.text.as_bytes())).or_insert(count) {
            0 => file.path.as_str().into(),
            earlier => format!("{} #{}", file.path, earlier + 1).into(),
        }
    }

    /// Calls from one place share a site.
    pub fn host_call(&mut self, checker: &mut Checker, stack: HostStack) -> SiteId {
        if let Some(&site) = self.host_calls.get(&stack) {
            return site;
        }
        let file = format!("host call {}", self.hot.len()).into();
        let site = checker.add_site(checker::Site { file, ..checker::Site::default() });
        self.push(Hot::default(), Origin::Host(stack.clone()));
        self.host_calls.insert(stack, site);
        site
    }

    /// `None` for a host call.
    pub fn in_code(&self, id: SiteId) -> Option<(&Manifest, &Site)> {
        let Origin::Code(program) = self.origins.get(id.0 as usize)? else { return None };
        Some((&program.manifest, &program.sites[(id.0 - program.base) as usize]))
    }

    /// Empty for a site in code.
    pub fn frames(&self, id: SiteId) -> Vec<Frame> {
        if let Some(Origin::Host(stack)) = self.origins.get(id.0 as usize) {
            stack.frames()
        } else {
            Vec::new()
        }
    }

    pub fn for_report(&self, id: SiteId, label: impl Into<String>, item: Option<WorkItem>) -> report::Site {
        match self.in_code(id) {
            Some((manifest, site)) => report::Site::new(manifest, site, label, item),
            None => report::Site::on_host(label, self.frames(id)),
        }
    }
}

fn hot(manifest: &Manifest, site: &Site) -> Hot {
    let (target, spaces) = (manifest.target, [Space::Global, Space::Shared]);
    match site.kind {
        SiteKind::Load(access) | SiteKind::Store(access) => {
            Hot { bytes: access.bytes, misaligned: access.align.max(1) - 1, ..Hot::default() }
        }
        SiteKind::Atomic(atomic) => {
            let bytes = atomic.operation.ty.bytes();
            let facts = AtomicSite {
                arithmetic: spaces.map(|space| target.arithmetic(atomic.operation, space)),
                is_lacking: spaces.map(|space| !target.has(&atomscope_atomics::Atomic { space, ..atomic })),
                fails_on_fine_grain: !target.works_on_fine_grained_memory(atomic.operation),
                result_is_used: site.usage.used,
            };
            Hot { bytes, misaligned: bytes - 1, atomic: Some(facts), ..Hot::default() }
        }
        _ => Hot::default(),
    }
}
