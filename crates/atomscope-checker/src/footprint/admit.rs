//! Takes a screen's layers into the shadow, unless they may race with what is there.

use std::ops::Range;
use std::rc::Rc;

use atomscope_atomics::Scope;

use super::{Footprint, Layer, Legend, Origin, PageLayers, Role, accessor};
use crate::detector::Detector;
use crate::event::{CommandId, SiteId};
use crate::order::group::Group;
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
        let earlier = self.recent_records(page, new);
        let old = self.shadow.take_footprints(page.region, page.offset);
        let may_race = page.layers.iter().any(|layer| {
            self.note_earlier_sums(page, layer, new);
            let races_in = |(bytes, record): &(Range<u64>, Record)| {
                layer
                    .mark_in(bytes.clone())
                    .is_some_and(|mark| self.races_with(*record, mark, layer.role, new))
            };
            earlier.iter().any(races_in) || old.iter().any(|old| self.layers_may_race(old, layer, new))
        });
        self.shadow.put_footprints(page.region, page.offset, old);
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

    /// Gives the result of `ask` for an access of the screen.
    fn as_access_of<T>(
        &mut self,
        (mark, role): (u32, Role),
        new: &Vetted,
        ask: impl FnOnce(&Accessor) -> T,
    ) -> T {
        let kind = new.origin.kind_of(mark, role, &mut self.kinds);
        let record = Record::new(new.origin.tick, 0, kind.id);
        ask(&accessor((&self.timeline, &self.kinds), &new.stand_in, record, kind))
    }

    fn races_with(&mut self, earlier: Record, mark: u32, role: Role, new: &Vetted) -> bool {
        self.as_access_of((mark, role), new, |accessor| {
            accessor.knows(earlier) != Known::ToCommand
                && conflict_with(accessor, earlier, accessor.kinds.class(earlier)).is_some()
        })
    }

    fn follows(&mut self, earlier: Record, layer: &Layer, new: &Vetted) -> bool {
        self.as_access_of((layer.first_mark(), layer.role), new, |accessor| {
            accessor.knows(earlier) == Known::ToCommand
        })
    }

    /// All the records of a layer conflict with the same accesses, and become known together.
    pub(super) fn any_record_of(&mut self, footprint: &Footprint) -> Record {
        self.record_in(footprint, footprint.layer.first_mark())
    }

    fn record_in(&mut self, Footprint { layer, origin }: &Footprint, mark: u32) -> Record {
        origin.record_of(mark, origin.kind_of(mark, layer.role, &mut self.kinds))
    }

    fn layers_may_race(&mut self, old: &Footprint, layer: &Layer, new: &mut Vetted) -> bool {
        let earlier = self.any_record_of(old);
        if [old.layer.role, layer.role] == [Role::Sum; 2] && !self.follows(earlier, layer, new) {
            for (bytes, mark) in layer.cells() {
                let earlier = old.layer.mark_in(bytes).map(|mark| self.record_in(old, mark));
                earlier.into_iter().for_each(|earlier| new.note_unordered_sum(earlier, mark));
            }
        }
        self.races_with(earlier, layer.first_mark(), layer.role, new)
            && old.layer.coverage().meets(&layer.coverage())
    }

    fn note_earlier_sums(&mut self, page: &PageLayers, layer: &Layer, new: &mut Vetted) {
        if layer.role != Role::Sum {
            return;
        }
        let addends = self.shadow.region(page.region).addends.of_page(page.offset);
        let recent: Vec<_> =
            addends.filter(|(_, add)| add.tick() >= new.stand_in.stream_ordered_before).collect();
        for (bytes, earlier) in recent {
            if let Some(mark) = layer.mark_in(bytes).filter(|_| !self.follows(earlier, layer, new)) {
                new.note_unordered_sum(earlier, mark);
            }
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
        footprints.retain(|old| !layers.iter().any(|layer| self.supersedes(layer, old, new)));
        footprints.extend(layers.into_iter().map(|layer| Footprint { layer, origin: new.origin.clone() }));
        let is_crowded = footprints.len() > MOST_LAYERS;
        self.shadow.put_footprints(region, offset, footprints);
        if is_crowded {
            self.shadow.pack_if_due();
            self.open_page(region, offset);
        }
    }

    fn supersedes(&mut self, layer: &Layer, old: &Footprint, new: &Vetted) -> bool {
        if layer.role != Role::Write && layer.role != old.layer.role {
            return false;
        }
        let earlier = self.any_record_of(old);
        let conflicts_alike = self.as_access_of((layer.first_mark(), layer.role), new, |accessor| {
            let class = accessor.kinds.class(earlier);
            !class.is_atomic()
                || layer.role == Role::Write
                || class.scope() == accessor.class.scope() && accessor.distance(earlier) < Scope::System
        });
        conflicts_alike && self.follows(earlier, layer, new) && layer.coverage().holds(&old.layer.coverage())
    }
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
