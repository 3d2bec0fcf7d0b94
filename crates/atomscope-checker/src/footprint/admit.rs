//! Takes a screen's layers into the shadow, unless they may race with what is there.

use std::ops::Range;
use std::rc::Rc;

use atomscope_atomics::Scope;

use super::{Footprint, Layer, Legend, Origin, PageLayers, Role, accessor};
use crate::detector::Detector;
use crate::event::{CommandId, SiteId};
use crate::order::group::Group;
use crate::shadow::access_kind::AccessKind;
use crate::shadow::accessor::{Accessor, Known};
use crate::shadow::arena::Cell;
use crate::shadow::history::conflict_with;
use crate::shadow::record::Record;

/// A page with more is unpacked, since each new layer is compared with all that are there.
const MOST_LAYERS: usize = 8;

/// A screen whose groups race with no earlier access.
pub struct Vetted {
    origin: Rc<Origin>,
    stand_in: Group,
    /// Earlier adds of floats, each with the mark of one that does not follow it.
    unordered_sums: Vec<(Record, u32)>,
}

impl Detector {
    /// For so many groups of a running launch, among which a screen has found no race. `None` if they may race with an
    /// earlier access. The launch must have no live group, and no primaries.
    pub fn vet_screened<'a>(
        &mut self,
        command: CommandId,
        groups: u64,
        legend: Legend,
        mut pages: impl Iterator<Item = &'a PageLayers>,
    ) -> Option<Vetted> {
        let command = self.timeline.index_of(command).expect("the command is running");
        self.timeline.has_ticks_for_groups(1 + groups).then_some(())?;
        let tick = self.timeline.add_ended_group(command, [0; 3], self.log.end());
        let origin = Rc::new(Origin { legend, tick });
        let mut new =
            Vetted { stand_in: origin.stand_in(&self.timeline), origin, unordered_sums: Vec::new() };
        let follows_everything = new.stand_in.stream_ordered_before == tick;
        (follows_everything || !pages.any(|page| self.may_race_on(page, &mut new))).then_some(new)
    }

    /// Takes on those groups, at these positions, before the detector hears of anything else. `unordered_sums` are the
    /// sites whose adds of floats met within the screen.
    pub fn admit_screened(
        &mut self,
        new: Vetted,
        positions: impl Iterator<Item = [u32; 3]>,
        pages: impl Iterator<Item = PageLayers>,
        unordered_sums: &[SiteId],
    ) {
        let command = new.stand_in.command;
        for position in positions {
            self.timeline.add_ended_group(command, position, self.log.end());
        }
        let info = self.timeline.command(command).info;
        unordered_sums.iter().for_each(|&site| self.sums.report(site, info, false));
        for &(earlier, mark) in &new.unordered_sums {
            let kind = new.origin.kind_of(mark, Role::Sum, &mut self.kinds);
            let record = new.origin.record_of(mark, kind);
            self.sums.note_unordered(
                &accessor((&self.timeline, &self.kinds), &new.stand_in, record, kind),
                earlier,
            );
        }
        pages.for_each(|page| self.lay(page, &new));
    }

    fn may_race_on(&mut self, page: &PageLayers, new: &mut Vetted) -> bool {
        let records = self.recent_records(page, new);
        let footprints = self.shadow.take_footprints(page.region, page.offset);
        let mut layers = page.layers.iter().filter(|_| !records.is_empty() || !footprints.is_empty());
        let may_race = layers.any(|layer| {
            let kind = new.origin.kind_of(layer.first_mark(), layer.role, &mut self.kinds);
            if layer.role == Role::Sum {
                self.note_earlier_sums((page, &footprints), (layer, kind), new);
            }
            let accessor = self.screened_accessor(new, kind);
            let races = |earlier: Record| {
                !follows(&accessor, earlier)
                    && conflict_with(&accessor, earlier, accessor.kinds.class(earlier)).is_some()
            };
            records.iter().any(|(bytes, record)| races(*record) && layer.mark_in(bytes.clone()).is_some())
                || footprints
                    .iter()
                    .any(|old| races(old.sample) && old.layer.coverage().meets(&layer.coverage()))
        });
        self.shadow.put_footprints(page.region, page.offset, footprints);
        may_race
    }

    /// Those in the page's cells that streams do not plainly order before the screen, each with its bytes of the page.
    fn recent_records(&mut self, page: &PageLayers, new: &Vetted) -> Vec<(Range<u64>, Record)> {
        let since = new.stand_in.stream_ordered_before;
        let is_recent = |record: &Record| record.tick() >= since;
        let mut records = Vec::new();
        self.shadow.for_each_cell((page.region, page.offset), since, |bytes, cell: Cell, spills| {
            if cell.0.iter().any(is_recent) {
                let all = spills.get(cell).map_or(&cell.0[..], |history| &history.records);
                records.extend(all.iter().copied().filter(is_recent).map(|record| (bytes.clone(), record)));
            }
        });
        records
    }

    /// For any access of the screen that is of this kind.
    fn screened_accessor<'a>(&'a self, new: &'a Vetted, kind: AccessKind) -> Accessor<'a> {
        accessor((&self.timeline, &self.kinds), &new.stand_in, Record::new(new.origin.tick, 0, kind.id), kind)
    }

    fn note_earlier_sums(
        &mut self,
        (page, footprints): (&PageLayers, &[Footprint]),
        (layer, kind): (&Layer, AccessKind),
        new: &mut Vetted,
    ) {
        let accessor = self.screened_accessor(new, kind);
        let addends = self.shadow.region(page.region).addends.of_page(page.offset);
        let mut earlier: Vec<_> = addends.filter(|&(_, add)| !follows(&accessor, add)).collect();
        let is_unordered = |old: &&Footprint| old.layer.role == Role::Sum && !follows(&accessor, old.sample);
        for Footprint { layer, origin, .. } in Vec::from_iter(footprints.iter().filter(is_unordered)) {
            earlier.extend(
                layer
                    .cells()
                    .map(|(bytes, mark)| (bytes, origin.record_in(mark, Role::Sum, &mut self.kinds))),
            );
        }
        for (bytes, add) in earlier {
            layer.mark_in(bytes).into_iter().for_each(|mark| new.note_unordered_sum(add, mark));
        }
    }

    /// Puts the layers on their page, in the place of older ones that they stand in for.
    fn lay(&mut self, PageLayers { region, offset, layers }: PageLayers, new: &Vetted) {
        let unlogged = &mut self.timeline.command_mut(new.stand_in.command).unlogged_regions;
        if layers.iter().any(|layer| matches!(layer.role, Role::Update | Role::Sum))
            && !unlogged.contains(&region)
        {
            unlogged.push(region);
        }
        let mut footprints = self.shadow.take_footprints(region, offset);
        for layer in layers {
            let (mark, origin) = (layer.first_mark(), new.origin.clone());
            let kind = origin.kind_of(mark, layer.role, &mut self.kinds);
            footprints.retain(|old| !supersedes(&self.screened_accessor(new, kind), &layer, old));
            footprints.push(Footprint { sample: origin.record_of(mark, kind), layer, origin });
        }
        let is_crowded = footprints.len() > MOST_LAYERS;
        self.shadow.put_footprints(region, offset, footprints);
        if is_crowded {
            self.shadow.pack_if_due();
            self.open_page(region, offset);
        }
    }
}

/// Whether the record comes before every access of the screen, in any proxy.
fn follows(accessor: &Accessor, earlier: Record) -> bool {
    accessor.knows(earlier) == Known::ToCommand
}

/// Whether whatever races with the old layer will race with the new one, to which the accessor belongs.
fn supersedes(accessor: &Accessor, new: &Layer, old: &Footprint) -> bool {
    let class = accessor.kinds.class(old.sample);
    let has_same_reach =
        || class.scope() == accessor.class.scope() && accessor.distance(old.sample) < Scope::System;
    let conflicts_alike = new.role == old.layer.role && (!class.is_atomic() || has_same_reach());
    (new.role == Role::Write || conflicts_alike)
        && follows(accessor, old.sample)
        && new.coverage().holds(&old.layer.coverage())
}

impl Vetted {
    /// Most repeat the two sites of the one before.
    fn note_unordered_sum(&mut self, earlier: Record, mark: u32) {
        let sites = |&(earlier, mark): &(Record, u32)| {
            (earlier.kind(), earlier.tick() >= self.stand_in.first_tick, self.origin.legend.site_of(mark))
        };
        if self.unordered_sums.last().map(sites) != Some(sites(&(earlier, mark))) {
            self.unordered_sums.push((earlier, mark));
        }
    }
}
