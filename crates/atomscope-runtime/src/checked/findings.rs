//! Records findings as soon as they are found, and keeps their counts up to date.

use std::collections::HashMap;

use atomscope_atomics::Space;
use atomscope_checker::{self as checker, Side, SiteId};

use super::machine::Machine;
use crate::Address;
use crate::report::{self, Allocation, Finding, FindingId, Kind, Severity, WorkItem};

/// What tells the engine's own findings apart. The command folds them further, by line.
pub type Cause = (Kind, Severity, SiteId);

struct Tally {
    id: FindingId,
    count: u64,
    recorded: u64,
}

#[derive(Default)]
pub struct Findings {
    faults: HashMap<Cause, Tally>,
    /// By the checker's id.
    races: HashMap<usize, (FindingId, checker::Finding)>,
    limits: Vec<checker::Limit>,
}

impl Findings {
    /// Counts a fault that has been seen before, and returns whether it has.
    pub fn repeats(&mut self, cause: Cause) -> bool {
        self.faults.get_mut(&cause).map(|tally| tally.count += 1).is_some()
    }

    pub fn add(&mut self, cause: Cause, finding: Finding) {
        let id = report::finding(Finding { severity: cause.1, ..finding });
        self.faults.insert(cause, Tally { id, count: 1, recorded: 1 });
    }
}

impl Machine {
    /// Cheap when there is nothing new.
    #[inline]
    pub fn record_new_races(&mut self) {
        if self.checker.has_news() {
            self.record_races();
        }
    }

    /// Brings every count up to date, at the end of a command.
    pub fn record_everything(&mut self) {
        self.record_races();
        for tally in self.findings.faults.values_mut().filter(|tally| tally.count != tally.recorded) {
            report::recount(tally.id, tally.count);
            tally.recorded = tally.count;
        }
        for limit in self.checker.limits() {
            if !self.findings.limits.contains(&limit) {
                self.findings.limits.push(limit);
                report::limit(limit.description());
            }
        }
    }

    fn record_races(&mut self) {
        for race in self.checker.take_findings() {
            let id = match self.findings.races.remove(&race.id) {
                None => report::finding(self.describe_race(&race)),
                Some((id, mut known)) => {
                    known.count = race.count;
                    if known == race {
                        report::recount(id, race.count)
                    } else {
                        report::revise(id, self.describe_race(&race))
                    }
                    id
                }
            };
            self.findings.races.insert(race.id, (id, race));
        }
    }

    fn describe_race(&self, race: &checker::Finding) -> Finding {
        let work_item = |side: &Side| {
            let (kernel, device) = (side.command.name.to_string(), side.command.device);
            side.command.launch.map(|_| WorkItem { kernel, device, group: side.group, local: side.item })
        };
        let items = [&race.earlier, &race.later].map(work_item).into_iter().chain(std::iter::repeat(None));
        let labels = race.labels().into_iter().zip(items);
        let culprit = if race.later.command.launch.is_some() { &race.later } else { &race.earlier };
        let kind = race.kind.name().parse().unwrap_or(Kind::DataRace);
        let message = race.message();
        // The title is one line; the reasons follow it.
        let (title, reasons) = message.split_once(": ").unwrap_or((&message, ""));
        Finding {
            severity: if race.severity == checker::Severity::Error {
                Severity::Error
            } else {
                Severity::Warning
            },
            count: race.count,
            notes: Vec::from_iter((!reasons.is_empty()).then(|| reasons.trim_end_matches('.').into())),
            sites: labels
                .map(|((place, label), item)| self.sites.for_report(place.site, label, item))
                .collect(),
            allocation: Some(match race.space {
                Space::Shared => self.shared_allocation(race.later.command.tag, race.offset as i64),
                _ => {
                    let index = race.region_tag as usize;
                    self.allocation(index, self.regions.all[index].start + race.offset as usize)
                }
            }),
            ..Finding::new(kind, &culprit.command.name, title.trim_end_matches('.'), race.help())
        }
    }

    /// `tag` is a launch's: see [`super::machine::Plan::tag`].
    pub fn shared_allocation(&self, tag: u64, offset: i64) -> Allocation {
        let (name, start, bytes) = self.layouts[(tag >> 32) as usize].nearest(offset, tag as u32);
        Allocation { name, bytes, offset: offset - start, ..Allocation::default() }
    }

    pub fn allocation(&self, index: usize, address: Address) -> Allocation {
        let region = &self.regions.all[index];
        let frames = |site: Option<SiteId>| site.map(|site| self.sites.frames(site)).unwrap_or_default();
        Allocation {
            name: region.name(),
            bytes: region.bytes as u64,
            offset: address.wrapping_sub(region.start) as i64,
            made: frames(region.made),
            freed: frames(region.freed),
        }
    }
}
