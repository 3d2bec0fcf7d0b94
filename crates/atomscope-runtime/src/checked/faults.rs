//! Findings about one access: where it lands, how it is aligned, and what it reads.

use atomscope_atomics::{Atomic, Space, Target};
use atomscope_image::SiteKind;

use super::access::{Memory, Place, Probe};
use super::regions::{NEARBY_BYTES, Source};
use crate::Address;
use crate::report::{Allocation, Finding, Kind, Severity};

/// Offsets from a null pointer reach this far.
const NULL_BYTES: usize = 1 << 24;
/// How far outside shared memory a stray access is still put down to it.
const NEAR_SHARED_BYTES: usize = 1 << 20;

/// What a finding says.
pub struct Words {
    pub message: String,
    pub help: String,
    pub allocation: Option<Allocation>,
}

fn plural(count: u64) -> String {
    if count == 1 { "1 byte".into() } else { format!("{count} bytes") }
}

/// Where an access lies against an allocation that it does not fit.
pub fn outside(allocation: &Allocation, bytes: u64) -> String {
    let Allocation { name, offset, bytes: size, .. } = allocation;
    let relation = match u64::try_from(*offset) {
        Err(_) => format!("{} before the start", plural(offset.unsigned_abs())),
        Ok(offset) if offset < *size => {
            format!("{} past the end", plural(offset.saturating_add(bytes) - size))
        }
        Ok(offset) if offset == *size => "just past the end".into(),
        Ok(offset) => format!("{} past the end", plural(offset - size)),
    };
    format!("{relation} of {name} ({})", plural(*size))
}

impl Probe<'_> {
    pub fn kind_of_site(&self) -> Option<&SiteKind> {
        self.machine.sites.in_code(self.site).map(|(_, site)| &site.kind)
    }

    /// "read of 4 bytes"
    fn access_words(&self, bytes: u64) -> String {
        match self.kind_of_site() {
            Some(SiteKind::Atomic(atomic)) => format!("atomic {} of {}", atomic.operation.op, plural(bytes)),
            Some(SiteKind::Store(_)) => format!("write of {}", plural(bytes)),
            Some(SiteKind::Call) => "free".into(),
            _ => format!("read of {}", plural(bytes)),
        }
    }

    fn site_bytes(&self) -> u64 {
        self.machine.sites.hot[self.site.0 as usize].bytes.into()
    }

    fn report(
        &mut self,
        kind: Kind,
        severity: Severity,
        bytes: u64,
        words: impl FnOnce(&Self, &str) -> Words,
    ) {
        self.report_as(kind, severity, |probe| probe.access_words(bytes), words);
    }

    /// `label` says what happens at the site.
    pub fn report_as(
        &mut self,
        kind: Kind,
        severity: Severity,
        label: impl FnOnce(&Self) -> String,
        words: impl FnOnce(&Self, &str) -> Words,
    ) {
        let cause = (kind, severity, self.site);
        if self.live.ids.is_none() || self.machine.findings.repeats(cause) {
            return;
        }
        let label = label(self);
        let Words { message, help, allocation } = words(self, &label);
        let (plan, sites) = (&self.live.plan, &self.machine.sites);
        let mut finding = Finding::new(kind, plan.dispatch.name(), message, help);
        finding.sites.push(sites.for_report(
            self.site,
            label,
            Some(plan.work_item(self.live.position, self.item)),
        ));
        if kind == Kind::UseAfterFree {
            let region = self.machine.sites.hot[self.site.0 as usize].region;
            let region =
                self.machine.regions.all.get(region).filter(|region| matches!(region.source, Source::Heap));
            for (site, label) in region
                .into_iter()
                .flat_map(|region| [(region.freed, "freed here"), (region.made, "allocated here")])
            {
                finding.sites.extend(site.map(|site| sites.for_report(site, label, None)));
            }
        }
        self.machine.findings.add(cause, Finding { allocation, ..finding });
    }

    /// The allocation or shared variable that an address is in, or most likely strayed from.
    pub fn allocation_near(&self, address: Address) -> Option<Allocation> {
        let (regions, live) = (&self.machine.regions, &self.live);
        let offset = address.wrapping_sub(live.shared_start) as i64;
        let to_shared =
            offset.unsigned_abs().saturating_sub(if offset < 0 { 0 } else { live.shared_bytes as u64 });
        // A host variable can lie near registered memory or a module's variable by chance.
        let is_plausible = |&(index, distance): &(usize, usize)| match regions.all[index].source {
            Source::Host(crate::MemoryKind::Registered) | Source::Variable { .. } => {
                distance <= regions.all[index].bytes.max(64)
            }
            Source::GridCell => distance == 0,
            Source::Host(_) | Source::Heap => distance < NEARBY_BYTES,
        };
        match regions.nearest(address).filter(is_plausible) {
            Some((index, distance)) if distance as u64 <= to_shared => {
                Some(self.machine.allocation(index, address))
            }
            _ if to_shared < NEAR_SHARED_BYTES as u64 => {
                Some(self.machine.shared_allocation(live.plan.tag(), offset))
            }
            _ => None,
        }
    }

    /// Reports an access that fits nothing. One that spills only into padding goes ahead.
    #[cold]
    pub fn report_stray(&mut self, address: Address, bytes: usize, writes: bool) -> Option<Place> {
        let region = self.machine.regions.at(address).map(|index| &self.machine.regions.all[index]);
        let is_freed = region.is_some_and(|region| region.freed.is_some());
        let is_constant = region.is_some_and(|region| writes && region.reach[1] == 0 && !region.is_one_way);
        let padded = self.spill_into_padding(address, bytes, writes);
        let kind = if is_freed { Kind::UseAfterFree } else { Kind::OutOfBounds };
        let severity = if padded.is_some() { Severity::Warning } else { Severity::Error };
        self.report(kind, severity, bytes as u64, |probe, access| {
            let allocation = probe.allocation_near(address);
            let (message, help) = match &allocation {
                Some(found) if is_freed => {
                    (format!("{access} in {} that has been freed", found.name), "free it only after its last use has finished")
                }
                Some(found) if is_constant => {
                    (format!("{access} in {}, which kernels may only read", found.name), "keep the data in global memory")
                }
                Some(found) if padded.is_some() => (
                    format!("{access} reaches into padding, {}", outside(found, bytes as u64)),
                    "round the size up to a whole number of words",
                ),
                Some(found) => (
                    format!("{access} {}", outside(found, bytes as u64)),
                    "guard the index, or make the allocation large enough for it",
                ),
                None if address < NULL_BYTES => {
                    (format!("{access} through a null pointer"), "check that the allocation succeeded, and was passed to the kernel")
                }
                None => (
                    format!("{access} at an address that is in no allocation"),
                    "if it is a host pointer, copy the data to device memory, or use managed or pinned memory",
                ),
            };
            Words { message, help: help.into(), allocation }
        });
        padded
    }

    /// A narrow atomic is often a compare-exchange on the aligned word around it.
    fn spill_into_padding(&self, address: Address, bytes: usize, writes: bool) -> Option<Place> {
        let (_, site) = self.machine.sites.in_code(self.site)?;
        let is_cas = matches!(site.kind, SiteKind::Atomic(atomic) if atomic.operation.op.is_cas());
        if !(is_cas || site.usage.seeds_cas) || bytes > 8 || !address.is_multiple_of(bytes) {
            return None;
        }
        let region = self.machine.regions.at(address);
        (1..bytes).rev().find_map(|part| {
            self.in_shared(address, part).or_else(|| self.in_region(region?, address, part, writes))
        })
    }

    #[cold]
    pub fn report_out_of_object(&mut self, offset: i64, bytes: u64) {
        self.report(Kind::OutOfBounds, Severity::Error, bytes, |probe, access| {
            let object = probe.machine.sites.in_code(probe.site).and_then(|(_, site)| site.object.as_ref());
            let allocation = object.map(|object| {
                let space = match object.space {
                    Space::Shared => {
                        format!("{} ", probe.machine.layouts[probe.live.plan.layout].space_word())
                    }
                    Space::Private => "private ".into(),
                    Space::Global | Space::Generic => String::new(),
                };
                let name = if object.name.is_empty() {
                    format!("a {space}variable")
                } else {
                    format!("{space}variable `{}`", object.name)
                };
                Allocation { name, bytes: object.bytes, offset, ..Allocation::default() }
            });
            let place =
                allocation.as_ref().map_or("outside its variable".into(), |found| outside(found, bytes));
            Words {
                message: format!("{access} {place}"),
                help: "guard the index, or make the array large enough for it".into(),
                allocation,
            }
        });
    }

    #[cold]
    pub fn report_misaligned(&mut self, address: Address, bytes: usize) {
        let alignment = self.machine.sites.hot[self.site.0 as usize].misaligned + 1;
        self.report(Kind::Misaligned, Severity::Error, bytes as u64, |probe, access| Words {
            message: format!("{access} at an address that is not a multiple of {alignment}"),
            help: format!(
                "place the value at a multiple of {alignment} bytes, or access it as a narrower type"
            ),
            allocation: probe.allocation_near(address),
        });
    }

    #[cold]
    pub fn report_wrong_way(&mut self, address: Address, bytes: usize, writes: bool) {
        let flag = if writes { "CL_MEM_READ_ONLY" } else { "CL_MEM_WRITE_ONLY" };
        self.report(Kind::OutOfBounds, Severity::Warning, bytes as u64, |probe, access| Words {
            message: format!("{access} in a buffer that was created with `{flag}`"),
            help: "create the buffer with `CL_MEM_READ_WRITE`".into(),
            allocation: probe.allocation_near(address),
        });
    }

    #[cold]
    pub fn report_uninitialized(&mut self, address: Option<Address>) {
        if matches!(self.kind_of_site(), Some(SiteKind::Wave { .. })) {
            let words = |_: &Self, _: &str| Words {
                message: "a shuffle reads a lane that takes no part in it, and the undefined value is used"
                    .into(),
                help: "keep that lane in the call with a neutral value, or ignore what is read from it"
                    .into(),
                allocation: None,
            };
            return self.report_as(Kind::UninitializedRead, Severity::Warning, |_| "shuffle".into(), words);
        }
        self.report(Kind::UninitializedRead, Severity::Error, self.site_bytes(), |probe, access| {
            let allocation = address.and_then(|address| probe.allocation_near(address));
            let name = allocation.as_ref().map_or("memory", |found| &found.name);
            Words {
                message: format!("{access} uses a part of {name} that nothing has initialised"),
                help: "write it first: device, shared and private memory do not start as zeros".into(),
                allocation,
            }
        });
    }

    /// If the target has the atomic, it is the kind of memory that defeats it.
    #[cold]
    pub fn report_unsupported(&mut self, address: Address, memory: Memory, is_lacking: bool) {
        let Some(&SiteKind::Atomic(atomic)) = self.kind_of_site() else { return };
        let space = if memory == Memory::Shared { Space::Shared } else { Space::Global };
        let target = self.live.plan.program.manifest.target;
        if target.is_ascend() {
            return self.report_lack(&SiteKind::Atomic(Atomic { space, ..atomic }));
        }
        self.report(Kind::UnsupportedAtomic, Severity::Error, self.site_bytes(), |probe, _| {
            let what = format!("atomic {} on {}", atomic.operation.op, atomic.operation.ty);
            let others: Vec<&str> =
                target.alternatives(&Atomic { space, ..atomic }).map(Target::name).collect();
            let scope = atomic.scope.map_or(String::new(), |scope| format!(" at {scope} scope"));
            let (message, help) = match is_lacking {
                true if others.is_empty() => (
                    format!("no target has {what} in {space} memory{scope}"),
                    "use a compare-exchange loop, or narrower atomics".into(),
                ),
                true => (
                    format!("{target} has no {what} in {space} memory{scope}"),
                    format!("use another operation, or a target that has it: {}", others.join(", ")),
                ),
                false => (
                    format!("the hardware {what} of {target} does nothing on fine-grained memory"),
                    "use the `safeAtomic` form, or coarse-grained memory such as `hipMalloc` gives".into(),
                ),
            };
            Words { message, help, allocation: probe.allocation_near(address) }
        });
    }

    #[cold]
    pub fn report_bad_free(&mut self, address: Address) {
        let index =
            self.machine.regions.at(address).filter(|index| self.machine.regions.all[*index].freed.is_some());
        let (kind, message) = match index {
            Some(_) => (Kind::UseAfterFree, "free of memory that has already been freed"),
            None => (Kind::OutOfBounds, "free of a pointer that no `malloc` or `new` in a kernel gave"),
        };
        self.machine.sites.hot[self.site.0 as usize].region = index.unwrap_or(0);
        self.report(kind, Severity::Error, 0, |probe, _| Words {
            message: message.into(),
            help: "free each block once, by the address that it was allocated at".into(),
            allocation: probe.allocation_near(address),
        });
    }

    /// Notes a read for the report of a hang.
    #[cold]
    pub fn watch(&mut self, place: Place, address: Address) {
        let is_known = self.machine.watched.as_ref().is_some_and(|watched| watched.contains_key(&self.site));
        if is_known || place.memory == Memory::Private {
            return;
        }
        let what =
            self.allocation_near(address).map(|found| format!(" at byte {} of {}", found.offset, found.name));
        let label =
            format!("repeats this {}{}", self.access_words(place.bytes as u64), what.unwrap_or_default());
        let reader = self.live.plan.work_item(self.live.position, self.item);
        self.machine.watched.get_or_insert_default().insert(self.site, (reader, label));
    }
}
