//! The findings that only an Ascend core can have.

use std::ffi::{CStr, c_char};

use atomscope_atomics::Type;
use atomscope_checker::pipes::{Operation, Pipe, Race, Touch};
use atomscope_image::Lack;
use atomscope_image::SiteKind;
use atomscope_image::ascend::{Fault, Mode};

use crate::Address;
use crate::checked::access::Probe;
use crate::checked::faults::{Words, outside};
use crate::report::{Finding, Kind, Severity};

fn words(message: impl Into<String>, help: impl Into<String>) -> Words {
    Words { message: message.into(), help: help.into(), allocation: None }
}

/// Such as "write by pipe MTE2".
fn described(Operation { pipe, touch, .. }: Operation) -> String {
    let what = match touch {
        Touch::Read => "read".into(),
        Touch::Write => "write".into(),
        Touch::Atomic => "atomic".into(),
        Touch::AtomicCopy(op, ty) => format!("atomic {op} on {ty}"),
    };
    format!("{what} by pipe {}", pipe.name())
}

fn how_to_order(earlier: Pipe, later: Pipe) -> String {
    let (from, to) = (earlier.name(), later.name());
    if earlier == later {
        return format!("put `PipeBarrier<PIPE_{from}>()` between them");
    }
    let flags = format!("put `SetFlag<HardEvent::{from}_{to}>` and its `WaitFlag` between them");
    if earlier == Pipe::Scalar || later == Pipe::Scalar {
        flags
    } else {
        format!("{flags}, or hand the tensor on through a queue")
    }
}

impl Probe<'_> {
    fn report_here(&mut self, kind: Kind, label: &str, words: impl FnOnce(&Self) -> Words) {
        self.report_as(kind, kind.severity(), |_| label.into(), |probe, _| words(probe));
    }

    #[cold]
    pub(super) fn report_pipe_race(&mut self, &Race { earlier, later, address }: &Race) {
        let are_modes =
            matches!((earlier.touch, later.touch), (Touch::AtomicCopy(..), Touch::AtomicCopy(..)));
        let kind = if are_modes { Kind::DmaMode } else { Kind::DataRace };
        let cause = (kind, Severity::Error, later.site);
        if self.live.ids.is_none() || self.machine.findings.repeats(cause) {
            return;
        }
        let (plan, sites) = (&self.live.plan, &self.machine.sites);
        let site = |when: &str, operation: Operation| {
            let label = format!("{when} {}", described(operation));
            sites.for_report(operation.site, label, Some(plan.work_item(self.live.position, 0)))
        };
        let message =
            format!("the {} races with the {} of the same core", described(later), described(earlier));
        let reason = match earlier.pipe == later.pipe {
            true => "the copies of one pipe can land in any order",
            false => "pipes run side by side, and no queue, flag or barrier orders these two",
        };
        let finding = Finding {
            sites: vec![site("earlier", earlier), site("later", later)],
            notes: vec![reason.into()],
            allocation: self.allocation_near(address as Address),
            ..Finding::new(kind, plan.dispatch.name(), message, how_to_order(earlier.pipe, later.pipe))
        };
        self.machine.findings.add(cause, finding);
    }

    pub fn report_lack(&mut self, site: &SiteKind) {
        let target = self.live.plan.program.manifest.target;
        let Some(lack) = Lack::at(target, site) else { return };
        self.report_here(Kind::UnsupportedAtomic, "used here", |_| {
            let help = match lack.others.is_empty() {
                true => "use another operation or type: no target has this one".into(),
                false => format!("use another operation or type, or a target that has it: {}", lack.others()),
            };
            words(format!("{target} has no {}", lack.what), help)
        });
    }

    pub(super) fn check_copied_type(&mut self, mode: Mode, copied: Type) {
        if copied == mode.ty {
            return;
        }
        let setter = self.core().mode.and_then(|(_, site)| self.machine.sites.in_code(site));
        let setter = setter
            .map(|(manifest, site)| format!("; it was last set at {}", manifest.describe(site.location)));
        self.report_here(Kind::DmaMode, "atomic copy", |_| {
            words(
                format!(
                    "a copy of {copied} is made while the DMA mode is an atomic {} on {}",
                    mode.op, mode.ty
                ),
                format!(
                    "set the mode for the copy's type, or switch it off first{}",
                    setter.unwrap_or_default()
                ),
            )
        });
    }

    pub(super) fn report_mode_left_on(&mut self) {
        let Some((mode, setter)) = self.core().mode else { return };
        self.site = setter;
        self.report_here(Kind::DmaMode, "switched on here", |_| {
            words(
                format!("the DMA mode is still an atomic {} on {} when the core finishes", mode.op, mode.ty),
                "call `DisableDmaAtomic()` after the last atomic copy, on every path: a later kernel may inherit the mode",
            )
        });
    }

    pub(super) fn report_short_copy(&mut self, bytes: u64) {
        self.report_here(Kind::ShortCopy, "copy", |_| {
            let message = format!(
                "`DataCopy` moves whole blocks of 32 bytes, so it drops the last {} of these {bytes}",
                bytes % 32
            );
            words(message, "use `DataCopyPad`, which takes any length, or round the count up")
        });
    }

    pub(super) fn report_fault(&mut self, fault: Fault, rule: *const c_char) {
        // SAFETY: the device library passes a string literal.
        let rule = unsafe { CStr::from_ptr(rule) }.to_string_lossy();
        let (kind, problem) = match fault {
            Fault::Misaligned => (Kind::Misaligned, "has a misaligned operand"),
            Fault::OutOfBounds => (Kind::OutOfBounds, "goes beyond a limit"),
            Fault::Stalls => (Kind::Hang, "can never complete"),
            Fault::NotHeld => (Kind::UseAfterFree, "is given a tensor that the kernel does not hold"),
            Fault::Mode => (Kind::DmaMode, "does not fit the DMA mode"),
        };
        self.report_here(kind, "the launch ends here", |_| {
            words(format!("a core's call {problem}"), format!("make sure that {rule}"))
        });
    }

    #[cold]
    pub(super) fn report_stray_copy(
        &mut self,
        address: Address,
        bytes: usize,
        writes: bool,
        is_padding: bool,
    ) {
        let region = self.machine.regions.at(address).map(|index| &self.machine.regions.all[index]);
        let is_freed = region.is_some_and(|region| region.freed.is_some());
        let kind = if is_freed { Kind::UseAfterFree } else { Kind::OutOfBounds };
        let severity = if is_padding { Severity::Warning } else { Severity::Error };
        let label = |_: &Self| format!("a copy's {} of {bytes} bytes", if writes { "write" } else { "read" });
        self.report_as(kind, severity, label, |probe, access| {
            let allocation = probe.allocation_near(address);
            let (place, help) = match &allocation {
                Some(found) if is_freed => (
                    format!("in {} that has been freed", found.name),
                    "free it only after its last use has finished",
                ),
                Some(found) if is_padding => (
                    format!("reaches into padding, {}", outside(found, bytes as u64)),
                    "copy the exact length with `DataCopyPad`",
                ),
                Some(found) => (
                    format!("reaches {}", outside(found, bytes as u64)),
                    "shorten the last copy, or make the allocation large enough for it",
                ),
                None => (
                    "at an address that is in no allocation".into(),
                    "give `SetGlobalBuffer` the address of device memory",
                ),
            };
            Words { allocation, ..words(format!("{access} {place}"), help) }
        });
    }

    #[cold]
    pub(super) fn report_junk_in_atomic_copy(&mut self, address: Address, in_source: bool) {
        let (side, help) = match in_source {
            true => (
                "takes its operands from",
                "write every element that is copied, or copy fewer with `DataCopyPad`",
            ),
            false => (
                "combines with",
                "fill the destination with the operation's identity first: nothing clears global memory",
            ),
        };
        self.report_here(Kind::UninitializedRead, "atomic copy", |probe| {
            let allocation = probe.allocation_near(address);
            let name = allocation.as_ref().map_or("memory", |found| &found.name);
            let words =
                words(format!("an atomic copy {side} a part of {name} that nothing has initialised"), help);
            Words { allocation, ..words }
        });
    }
}
