//! Turns a kernel into a function that runs whole groups: a loop over the work-items for each region
//! between barriers and wave calls. Work-items need no stacks or frames, and LLVM can vectorise the loops.

mod common_loads;
mod idle;
mod items;
mod lists;
mod math;
mod merge;
mod pauses;
mod region;
mod stretches;
mod strides;
mod waves;

use std::mem::offset_of;

use atomscope_atomics::{Order, Scope, Space};
use atomscope_image::abi::{Group, Sweep};

use super::context::{call_hook, group};
use super::{atomics, private_bytes, yields};
use crate::analysis::loops::{Loop, Loops};
use crate::analysis::recomputable::recompute;
use crate::combine::{Candidate, StandIn};
use crate::form::{Marker, Query};
use crate::ir::{Block, Builder, ParallelAccesses, Substitutes, Type, Value};
use crate::regions::{Barriers, Carried, Cut, CutKind, Region, Template};
use crate::sites::Sites;
use items::{Item, Items, PerItem};
use lists::{Cells, List};
use merge::Merger;
use pauses::Pauses;
use region::Inputs;
use waves::Waves;
pub use waves::can_serve as can_serve_wave_calls;

/// Every work-item's state is on one stack.
const MAX_BYTES_PER_ITEM: u64 = 8 << 10;
const NO_CUT: u32 = u32::MAX;

/// A kernel as a sweep. Its parameters are the kernel's, and it still has the normal form.
pub struct SweepFunction {
    pub function: Value,
    /// The return.
    pub end: Value,
}

/// `None` if the work-items do not reach barriers in step or hold too much, or if there is no barrier between a gathered
/// atomic and a wave call. The kernel waits only at barriers, and at wave calls that pass [`can_serve_wave_calls`].
pub fn build(kernel: Value, gathered: &[Candidate], sites: &mut Sites) -> Option<SweepFunction> {
    let mut attempt = |steps_loops: bool| {
        if !steps_loops && waves::calls_in(kernel).next().is_none() {
            return build_from(kernel, kernel, gathered, sites);
        }
        let (prepared, mut pauses) = (kernel.clone_function(), Pauses::default());
        yields::spell_out_ranks(prepared, sites);
        if steps_loops {
            strides::put_in_step(prepared, &mut pauses);
        }
        pauses.insert_after_loops(prepared);
        let sweep = build_from(kernel, prepared, gathered, sites);
        prepared.delete();
        sweep
    };
    let in_step = (gathered.is_empty() && strides::has_any(kernel)).then(|| attempt(true)).flatten();
    in_step.or_else(|| attempt(false))
}

/// `prepared` has the code to run. The candidates' values are the kernel's.
fn build_from(
    kernel: Value,
    prepared: Value,
    gathered: &[Candidate],
    sites: &mut Sites,
) -> Option<SweepFunction> {
    let gathered_sites: Vec<u32> = gathered.iter().map(|each| each.call.site).collect();
    let template = Template::new(prepared, Barriers::Cut, &gathered_sites)?;
    let is_light = private_bytes(kernel.module(), &[template.function]) <= MAX_BYTES_PER_ITEM;
    if !(template.cuts.is_empty() || is_light && template.is_compact()) || waves::meet_lists(&template) {
        return None;
    }
    math::inline_calls(template.function);
    let function = kernel.clone_declaration();
    let end = Builder::at_end(function.append_block()).return_void();
    let builder = Builder::before(end);
    let waves = Waves::new(&builder, prepared, sites);
    let sweep = SweepBuilder::new(&builder, kernel, &template, gathered, waves, sites);

    builder.repeat(Value::u32(0), |builder, unused| {
        let hook = (offset_of!(Group, sweep), offset_of!(Sweep, next_groups));
        let count = call_hook(builder, hook, Type::int(32), &[group(builder)]);
        builder.when(builder.nonzero(count), |builder| sweep.run_row(builder, count));
        (unused, builder.nonzero(count))
    });
    Some(SweepFunction { function, end })
}

struct SweepBuilder<'a> {
    template: &'a Template,
    /// The template's.
    loops: Vec<Loop>,
    substitutes: Substitutes,
    items: Items,
    parallel: ParallelAccesses,
    /// The barrier at which the work-items wait, and how many of their predicates hold.
    next_cut: Value,
    predicates: Value,
    /// Whether each work-item waits at that barrier, if some may have ended instead.
    waiting: Option<PerItem>,
    /// Where each carried value is while its work-items wait at a barrier.
    stores: Vec<Store>,
    arrays: Vec<(Value, PerItem)>,
    /// By cut.
    lists: Vec<Option<List>>,
    waves: Option<Waves>,
}

enum Store {
    Common(Value),
    Each(PerItem),
    /// It is common at barriers, but a wave region computes it, so work-items may differ in it at wave calls.
    Both(Value, PerItem),
}

impl<'a> SweepBuilder<'a> {
    fn new(
        builder: &Builder,
        kernel: Value,
        template: &'a Template,
        gathered: &[Candidate],
        waves: Option<Waves>,
        sites: &mut Sites,
    ) -> Self {
        let (substitutes, parameters) = (
            template.declare_locals(builder),
            Substitutes::for_parameters(kernel, builder.block().function()),
        );
        let may_interleave = !common_loads::hide(template.function) && waves.is_none();
        let wave_regions = (0..template.regions.len()).filter(|&each| waves::is_wave_region(template, each));
        let wave_regions: Vec<&Region> = wave_regions.map(|each| &template.regions[each]).collect();
        let store = |carried: &Carried| match carried.slot.allocated_type() {
            ty if carried.varies => Store::Each(PerItem::new(builder, ty, 1)),
            ty if wave_regions.iter().any(|region| region.defines(carried)) => {
                Store::Both(builder.slot(ty), PerItem::new(builder, ty, 1))
            }
            ty => Store::Common(builder.slot(ty)),
        };
        let array = |&original: &Value| {
            let single = substitutes.of(original);
            (original, PerItem::new(builder, single.allocated_type(), single.alignment()))
        };
        let list = |(index, cut): (usize, &Cut)| {
            let CutKind::Gather { site } = cut.kind else { return None };
            let candidate = *gathered.iter().find(|each| each.call.site == site)?;
            let carried = template.regions[index + 1].carried.iter();
            let slots = carried.map(|&each| substitutes.of(template.carried[each].slot)).collect();
            let stand_in = StandIn::new(sites, site, candidate.update, Space::Global);
            let parameters = parameters.clone();
            let perform = move |builder: &Builder, total| {
                stand_in.emit(builder, recompute(builder, candidate.call.cell, &parameters), total)
            };
            let cells = match cut.cell.map(|cell| substitutes.of(cell)) {
                Some(cell) => Cells::Each(Box::new(Merger::new(builder, candidate.update, stand_in, cell))),
                None => Cells::Common(Box::new(perform)),
            };
            Some(List::new(builder, candidate, substitutes.of(cut.operand), slots, cells))
        };
        Self {
            items: Items::new(builder),
            parallel: ParallelAccesses::new(may_interleave),
            next_cut: builder.slot(Type::int(32)),
            predicates: builder.slot(Type::int(32)),
            waiting: template.some_leave_early.then(|| PerItem::new(builder, Type::int(32), 1)),
            stores: template.carried.iter().map(store).collect(),
            arrays: template.arrays.iter().filter(|_| !template.cuts.is_empty()).map(array).collect(),
            lists: template.cuts.iter().enumerate().map(list).collect(),
            waves,
            loops: Loops::new(template.function).loops,
            template,
            substitutes,
        }
    }

    /// Runs `count` groups along x, from the one that the runtime has named.
    fn run_row(&self, builder: &Builder, count: Value) {
        let place =
            |builder: &Builder, axis: usize| builder.offset(group(builder), offset_of!(Group, id) + 4 * axis);
        let first = [0, 1, 2].map(|axis| builder.load(Type::int(32), place(builder, axis)));
        builder.count_up(count, |builder, step| {
            let id = [builder.add(first[0], step), first[1], first[2]];
            builder.store(id[0], place(builder, 0));
            self.run_group(builder);
            self.parallel.mark_outer_loop(builder.block().terminator());
            // Stores might change the id in memory, for all that LLVM knows.
            for (call, marker) in Marker::all_in(builder.block().function()) {
                if let Marker::Query { query: Query::GroupId, dimension } = marker {
                    call.replace_with(Builder::before(call).resize(id[dimension as usize], 64));
                }
            }
        });
    }

    fn run_group(&self, builder: &Builder) {
        let function = builder.block().function();
        let (head, rest) = builder.split();
        let dispatch = function.append_block();
        let starts: Vec<Block> = self.template.regions.iter().map(|_| function.append_block()).collect();
        head.jump(starts[0]);

        // Those who wait to make an atomic go first: a barrier needs them.
        let mut chooser = Builder::at_end(dispatch);
        let mut barriers = Vec::new();
        for (cut, list) in self.lists.iter().enumerate() {
            match list {
                Some(list) => {
                    let otherwise = function.append_block();
                    chooser.branch(list.is_occupied(&chooser), starts[cut + 1], otherwise);
                    chooser = Builder::at_end(otherwise);
                }
                None if waves::site_before(self.template, cut + 1).is_some() => {}
                None => barriers.push((cut as u64, starts[cut + 1])),
            }
        }
        chooser.switch(chooser.load(Type::int(32), self.next_cut), &barriers, rest);

        let after_wave_region = self.waves.as_ref().map(|waves| {
            let block = function.append_block();
            self.choose_wave_region(waves, block, &starts, dispatch);
            block
        });

        for (region, &start) in starts.iter().enumerate() {
            let next = after_wave_region.filter(|_| waves::is_wave_region(self.template, region));
            let builder = &Builder::before(Builder::at_end(start).jump(next.unwrap_or(dispatch)));
            if let Some(list) = region.checked_sub(1).and_then(|cut| self.lists[cut].as_ref()) {
                list.drain(builder, &self.items, |builder, item, old| {
                    self.run_item(
                        builder,
                        region,
                        item,
                        Inputs::new(builder.pair(old, Value::bool(false)), &[]),
                    );
                });
            } else if let Some((waves, site)) =
                self.waves.as_ref().zip(waves::site_before(self.template, region))
            {
                self.run_after_wave_call(waves, builder, region, site);
            } else {
                self.run_for_all_items(builder, region);
            }
        }
    }

    /// Runs the first region, or one after a barrier, for the whole group.
    fn run_for_all_items(&self, builder: &Builder, region: usize) {
        if region > 0
            && matches!(self.template.cuts[region - 1].kind, CutKind::Barrier { reaches_device: true })
        {
            atomics::fence(builder, Order::AcqRel, Scope::System);
        }
        let holding = builder.load(Type::int(32), self.predicates);
        builder.store(Value::u32(0), self.predicates);
        builder.store(Value::u32(NO_CUT), self.next_cut);
        let common = self.common_values(builder, region);
        let inputs = Inputs::new(holding, &common);
        let waves = self.waves.as_ref().filter(|_| waves::is_wave_region(self.template, region));
        waves.inspect(|waves| waves.begin(builder));
        let busy = waves.is_none().then(|| self.busy_items(builder, region, inputs)).flatten();
        let run = |builder: &Builder, item: Item, inputs: Inputs| match waves {
            Some(waves) => self.run_in_wave(waves, builder, region, item, |builder, at_cut| {
                self.unless_ended(builder, region, item, |builder| {
                    self.run_copy(builder, region, item, inputs, at_cut);
                });
            }),
            None => self.unless_ended(builder, region, item, |builder| {
                if let Some(waiting) = &self.waiting {
                    self.parallel.admit(builder.store(Value::u32(0), waiting.at(builder, item.index)));
                }
                self.run_item(builder, region, item, inputs);
            }),
        };
        self.items.for_each_row(builder, busy, self.parallel, |builder, first, count| {
            self.for_each_item(builder, region, (first, count), inputs, run);
        });
    }

    /// For the first region, or one after a barrier.
    fn unless_ended(&self, builder: &Builder, region: usize, item: Item, run: impl FnOnce(&Builder)) {
        match self.waiting.as_ref().filter(|_| region > 0) {
            Some(waiting) => {
                builder.when(builder.nonzero(self.parallel.admit(waiting.load(builder, item.index))), run)
            }
            None => run(builder),
        }
    }

    fn run_item(&self, builder: &Builder, index: usize, item: Item, inputs: Inputs) {
        let (template, region, cut) = (self.template, &self.template.regions[index], index.checked_sub(1));
        let lists = || region.ends.iter().filter_map(|&end| self.lists[end].as_ref());
        lists().for_each(|list| list.expect(builder));
        let follows_list = cut.is_some_and(|cut| self.lists[cut].is_some());
        let at_cut = |builder: &Builder, end: usize| match &self.lists[end] {
            Some(list) => list.arrive(builder),
            None => self.wait_at_barrier(builder, end, item, |carried| {
                follows_list || region.defines(&template.carried[carried])
            }),
        };
        self.run_copy(builder, index, item, inputs, &at_cut);
        lists().for_each(|list| list.append_if_arrived(builder, item));
    }

    /// Reads one of the template's slots.
    fn read(&self, builder: &Builder, slot: Value) -> Value {
        builder.load(slot.allocated_type(), self.substitutes.of(slot))
    }

    fn count_predicate(&self, builder: &Builder, barrier: usize) {
        if self.template.cuts[barrier].result.is_some() {
            let holds =
                builder.resize(builder.nonzero(self.read(builder, self.template.cuts[barrier].operand)), 32);
            builder.store(builder.add(builder.load(Type::int(32), self.predicates), holds), self.predicates);
        }
    }

    fn wait_at_barrier(
        &self,
        builder: &Builder,
        cut: usize,
        item: Item,
        may_have_changed: impl Fn(usize) -> bool,
    ) {
        builder.store(Value::u32(cut as u32), self.next_cut);
        if let Some(waiting) = &self.waiting {
            self.parallel.admit(builder.store(Value::u32(1), waiting.at(builder, item.index)));
        }
        self.count_predicate(builder, cut);
        for &carried in self.template.regions[cut + 1].carried.iter().filter(|&&each| may_have_changed(each))
        {
            let value = self.read(builder, self.template.carried[carried].slot);
            match &self.stores[carried] {
                Store::Common(place) | Store::Both(place, _) => builder.store(value, *place),
                Store::Each(values) => {
                    self.parallel.admit(builder.store(value, values.at(builder, item.index)))
                }
            };
        }
    }
}
