//! Copies a region into a loop over neighbouring work-items, and gives each what it needs from before.

use std::collections::HashSet;

use atomscope_atomics::Space;
use atomscope_image::abi::MAX_GROUP_ITEMS;

use super::items::Item;
use super::pauses::is_pause;
use super::stretches::Stretches;
use super::{Store, SweepBuilder, waves};
use crate::analysis::pointers::space_of;
use crate::ir::{Block, Builder, Opcode, Type, Value};

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// Of the call at the region's start.
    pub result: Value,
    /// As [`SweepBuilder::common_values`] gives them. It is empty after a list, which restores its own.
    pub common: &'a [Option<Value>],
    /// Instructions of the template that have been computed already, with their values.
    pub indices: &'a [(Value, Value)],
}

impl<'a> Inputs<'a> {
    pub fn new(result: Value, common: &'a [Option<Value>]) -> Self {
        Self { result, common, indices: &[] }
    }
}

impl SweepBuilder<'_> {
    /// An entry for each value that comes into the region: the value, if all its work-items have the same.
    pub(super) fn common_values(&self, builder: &Builder, region: usize) -> Vec<Option<Value>> {
        let follows_barrier = waves::site_before(self.template, region).is_none();
        let common = |&index: &usize| match self.stores[index] {
            Store::Common(place) => Some(place),
            Store::Both(place, _) => follows_barrier.then_some(place),
            Store::Each(_) => None,
        };
        let places = self.template.regions[region].carried.iter().map(common);
        places.map(|place| place.map(|place| builder.load(place.allocated_type(), place))).collect()
    }

    /// The loop over `count` work-items along x, from `first` on.
    pub(super) fn for_each_item(
        &self,
        builder: &Builder,
        region: usize,
        (first, count): (Item, Value),
        inputs: Inputs,
        body: impl Fn(&Builder, Item, Inputs),
    ) {
        // The bounds change nothing, but show LLVM that ids do not wrap.
        let bounded = |builder: &Builder, number| {
            builder.intrinsic("llvm.umin", &[Type::int(32)], &[number, Value::u32(MAX_GROUP_ITEMS)])
        };
        let whole = |builder: &Builder| {
            builder.count_up(bounded(builder, count), |builder, step| {
                body(builder, first.after(builder, step), inputs);
                self.parallel.mark_loop(builder.block().terminator());
            });
        };
        let (blocks, common) = (&self.template.regions[region].blocks, self.common_slots(region, inputs));
        let Some(stretches) = Stretches::find(blocks, &self.loops, common) else { return whole(builder) };
        let split = |builder: &Builder| {
            builder.repeat(Value::u32(0), |builder, done| {
                let first = first.after(builder, bounded(builder, done));
                self.prepare_item(builder, region, first, inputs);
                let stretch = stretches.next(builder, &self.substitutes, builder.sub(count, done));
                builder.count_up(bounded(builder, stretch.length), |builder, step| {
                    let indices = &stretch.values_at(builder, step);
                    body(builder, first.after(builder, step), Inputs { indices, ..inputs });
                    self.parallel.mark_loop(builder.block().terminator());
                });
                self.parallel.mark_outer_loop(builder.block().terminator());
                let done = builder.add(done, stretch.length);
                (done, builder.below(done, count))
            });
        };
        self.prepare_item(builder, region, first, inputs);
        match stretches.are_long(builder, &self.substitutes) {
            Some(are_long) => builder.if_else(are_long, split, whole),
            None => split(builder),
        }
    }

    /// The template's slots that hold the same for all work-items throughout a region.
    fn common_slots(&self, index: usize, inputs: Inputs) -> HashSet<Value> {
        let (template, region) = (self.template, &self.template.regions[index]);
        let carried = region.carried.iter().map(|&each| &template.carried[each]).zip(inputs.common);
        let steady = carried.filter(|(each, common)| common.is_some() && !region.defines(each));
        let pause = waves::site_before(template, index).filter(|&site| is_pause(site));
        steady.map(|(each, _)| each.slot).chain(pause.and_then(|_| template.cuts[index - 1].result)).collect()
    }

    /// Fills the slots.
    pub(super) fn prepare_item(
        &self,
        builder: &Builder,
        index: usize,
        item: Item,
        Inputs { result, common, .. }: Inputs,
    ) {
        let (template, region) = (self.template, &self.template.regions[index]);
        let slot_of = |carried: usize| self.substitutes.of(template.carried[carried].slot);
        item.publish(builder);
        for (&carried, &common) in region.carried.iter().zip(common) {
            let own = || match &self.stores[carried] {
                Store::Each(values) | Store::Both(_, values) => {
                    Some(self.parallel.admit(values.load(builder, item.index)))
                }
                Store::Common(_) => None,
            };
            common.or_else(own).into_iter().for_each(|value| _ = builder.store(value, slot_of(carried)));
        }
        // Otherwise one work-item's values would seem to reach the next.
        for slot in (0..template.carried.len()).filter(|each| !region.carried.contains(each)).map(slot_of) {
            builder.store(slot.allocated_type().undefined(), slot);
        }
        if let Some(slot) = index.checked_sub(1).and_then(|cut| template.cuts[cut].result) {
            builder.store(result, self.substitutes.of(slot));
        }
    }

    pub(super) fn run_copy(
        &self,
        builder: &Builder,
        index: usize,
        item: Item,
        inputs: Inputs,
        at_cut: &dyn Fn(&Builder, usize),
    ) {
        let (template, mut substitutes) = (self.template, self.substitutes.clone());
        self.prepare_item(builder, index, item, inputs);
        inputs.indices.iter().for_each(|&(original, value)| substitutes.set(original, value));
        self.arrays
            .iter()
            .for_each(|(original, each)| substitutes.set(*original, each.at(builder, item.index)));
        let copies = template.copy_region(index, builder, substitutes, at_cut);

        // Between cuts, race-free work-items share nothing but the one copy of a private array.
        let shares_arrays = self.arrays.len() < template.arrays.len();
        for access in copies.into_iter().flat_map(Block::instructions) {
            let pointer = match access.opcode() {
                Some(Opcode::LLVMLoad) => access.operand(0),
                Some(Opcode::LLVMStore) => access.operand(1),
                _ => continue,
            };
            let is_own = !shares_arrays || matches!(space_of(pointer), Space::Global | Space::Shared);
            if is_own && !access.is_volatile() {
                self.parallel.admit(access);
            }
        }
    }
}
