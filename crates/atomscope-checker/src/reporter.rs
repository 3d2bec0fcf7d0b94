//! The cold path: from a race between two records to a finding.

use std::collections::{BTreeMap, BTreeSet};

use atomscope_atomics::Space;

use crate::event::{RegionId, SiteId};
use crate::finding::{Finding, Kind, Limit, Mode, Place, Repair, Severity, Side};
use crate::fold::Findings;
use crate::history::Race;
use crate::hypothesis::Question;
use crate::log::{Log, cell_key};
use crate::record::{Conflict, Form, Record};
use crate::verdict::Verdict;
use crate::viewpoint::Viewpoint;

/// Repeats of a pair of sites may be examined for this many log entries, and this many more for each
/// entry logged, so that a racy program slows down by no more than a constant factor.
const INITIAL_BUDGET: u64 = 1 << 20;
const BUDGET_PER_ENTRY: u64 = 1;
/// What a search costs before it reads an entry.
const SEARCH_OVERHEAD: u64 = 16;

/// Where a race happened.
#[derive(Clone, Copy)]
pub struct Spot {
    pub region: RegionId,
    pub tag: u64,
    pub shared: bool,
    pub offset: u64,
    /// Where the later access begins.
    pub start: u64,
}

/// The earlier form, the later form, and whether they are stores of one value.
type Pair = (Form, Form, bool);

#[derive(Clone, Copy)]
struct Seen {
    finding: usize,
    kind: Kind,
    severity: Severity,
}

#[derive(Default)]
pub struct Reporter {
    pub findings: Findings,
    pub limits: BTreeSet<Limit>,
    seen: BTreeMap<Pair, Seen>,
    spent: u64,
    /// The findings that the present access has been counted in.
    counted: Vec<usize>,
}

impl Reporter {
    pub fn begin_access(&mut self) {
        self.counted.clear();
    }

    pub fn is_reported(&self, earlier: Record, later: Record) -> bool {
        self.seen.contains_key(&(earlier.form(), later.form(), false))
    }

    pub fn report(&mut self, view: &Viewpoint, log: &Log, race: Race, same_value: bool, spot: Spot) {
        if view.timeline.exhausted || view.forms.exhausted {
            return;
        }
        let question = Question {
            timeline: view.timeline,
            log,
            earlier: view.actor(race.earlier),
            earlier_tick: race.earlier.tick(),
            later: view.me(),
            plane: view.plane,
            cell: cell_key(spot.region.0, spot.shared.then_some(view.group.index), spot.offset),
        };
        let pair = (race.earlier.form(), view.new.form(), same_value);
        let seen = self.seen.get(&pair).copied();
        let finding = match seen {
            Some(seen) if !self.reexamines(seen, &question) => seen.finding,
            _ => {
                let verdict = judge(view, &question, race, same_value);
                let (kind, severity) = (verdict.kind, verdict.severity);
                let is_graver = |seen: &Seen| severity > seen.severity || kind == Kind::DataRace;
                if let Some(seen) = seen.filter(|seen| !is_graver(seen)) {
                    seen.finding
                } else {
                    if kind == Kind::DataRace && question.is_truncated() {
                        self.limits.insert(Limit::History);
                    }
                    let finding = self.findings.add(describe(view, race, verdict, spot));
                    self.seen.insert(pair, Seen { finding, kind, severity });
                    finding
                }
            }
        };
        if !self.counted.contains(&finding) {
            self.counted.push(finding);
            self.findings.count(finding);
        }
    }

    /// A missing order is the cause only if it explains every repeat, so some repeats are examined too.
    fn reexamines(&mut self, seen: Seen, question: &Question) -> bool {
        if !matches!(seen.kind, Kind::MissingRelease | Kind::MissingAcquire) {
            return false;
        }
        let budget = INITIAL_BUDGET + BUDGET_PER_ENTRY * question.log.end();
        let spent = self.spent + SEARCH_OVERHEAD + question.cost();
        // The second half of the budget is kept for warnings, which may turn out to be errors.
        let allowed = if seen.severity == Severity::Warning { budget } else { budget / 2 };
        let affordable = spent <= allowed && !question.is_truncated();
        if affordable {
            self.spent = spent;
        } else if seen.severity == Severity::Warning {
            self.limits.insert(Limit::Repeats);
        }
        affordable
    }
}

fn judge(view: &Viewpoint, question: &Question, race: Race, same_value: bool) -> Verdict {
    let forms = view.forms;
    match race.conflict {
        Conflict::Stores if same_value => Verdict::warning(Kind::SameValueWrite),
        Conflict::Modes => Verdict::error(Kind::DmaMode, Vec::new()),
        Conflict::Guard => Verdict::warning(Kind::GuardRead),
        Conflict::Flag => Verdict::warning(Kind::VolatileSync),
        Conflict::Scoped => {
            let atomics =
                [race.earlier, view.new].map(|record| (forms.site_of(record), forms.class(record).scope()));
            Verdict::of_scopes(question, atomics)
        }
        Conflict::Plain | Conflict::Stores => {
            Verdict::of_race(question, forms.site(forms.site_of(view.new)).volatile)
        }
    }
}

fn place(view: &Viewpoint, id: SiteId) -> Place {
    let site = view.forms.site(id);
    Place { site: id, file: site.file.clone(), line: site.line }
}

fn side(view: &Viewpoint, record: Record) -> Side {
    let (actor, class, site) = (view.actor(record), view.forms.class(record), view.forms.site_of(record));
    let command = view.timeline.command_of(actor.group).info.clone();
    let [width, height, _] =
        command.launch.map_or([u32::MAX, 1, 1], |launch| launch.group_size).map(|n| n.max(1));
    let mode = match view.forms.site(site).volatile {
        _ if class.is_copy() => class.mode().map_or(Mode::Copy, |(op, ty)| Mode::AtomicCopy(op, ty)),
        _ if class.is_atomic() => Mode::Atomic(class.scope()),
        true => Mode::Volatile,
        false => Mode::Plain,
    };
    let lane = if class.is_copy() { 0 } else { actor.lane };
    Side {
        place: place(view, site),
        writes: class.writes(),
        mode,
        command,
        group: view.timeline.group(actor.group).id,
        item: [lane % width, lane / width % height, lane / width / height],
    }
}

fn describe(view: &Viewpoint, race: Race, verdict: Verdict, spot: Spot) -> Finding {
    Finding {
        id: 0,
        kind: verdict.kind,
        severity: verdict.severity,
        earlier: side(view, race.earlier),
        later: side(view, view.new),
        distance: view.distance(race.earlier),
        same_command: view.is_in_my_command(race.earlier),
        space: if spot.shared { Space::Shared } else { Space::Global },
        region_tag: spot.tag,
        offset: spot.offset,
        repairs: verdict
            .repairs
            .into_iter()
            .map(|(site, change)| Repair { place: place(view, site), change })
            .collect(),
        folded: Vec::new(),
        count: 0,
    }
}
