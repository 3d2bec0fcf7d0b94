//! Wave calls in a sweep. They are cuts, but work-items need not reach them in step.
//!
//! A region that starts or ends at one is a *wave region*. Each work-item that runs it notes where it has stopped, and
//! what it brings. The runtime makes the calls, and names the work-items that run the next region; see
//! [`atomscope_image::wave_calls`]. It names them in runs along x, so no loop needs a mask.

use std::collections::{BTreeSet, HashSet};
use std::mem::offset_of;

use atomscope_image::abi::{Group, Sweep};
use atomscope_image::wave_calls::{
    AT_BARRIER, ENDED, FIRST, Lanes, Row, Run, WIDE_MASKS, WIDE_VALUES, WaveCalls,
};
use atomscope_image::{SiteKind, WaveOp};

use super::items::Item;
use super::pauses::is_pause;
use super::region::Inputs;
use super::{Store, SweepBuilder};
use crate::cpu::context::{call_hook, group, group_field};
use crate::form::{Marker, WaveCall};
use crate::ir::{Block, Builder, Opcode, Type, Value};
use crate::regions::{CutKind, Template};
use crate::sites::Sites;

pub fn calls_in(function: Value) -> impl Iterator<Item = WaveCall> {
    Marker::all_in(function).filter_map(|(_, marker)| match marker {
        Marker::Wave(call) => Some(call),
        _ => None,
    })
}

/// Whether the runtime can make all the kernel's wave calls for a sweep. It tells them apart by their sites.
pub fn can_serve(kernel: Value, sites: &Sites) -> bool {
    let mut seen = HashSet::new();
    calls_in(kernel).all(|call| {
        seen.insert(call.site)
            && !matches!(
                op_of(call.site, sites),
                Some(WaveOp::NamedBarrier | WaveOp::Matrix | WaveOp::Warpgroup)
            )
    })
}

fn op_of(site: u32, sites: &Sites) -> Option<WaveOp> {
    match sites.sites.get(site as usize)?.kind {
        SiteKind::Wave { op, .. } => Some(op),
        _ => None,
    }
}

fn site_of(template: &Template, cut: usize) -> Option<u32> {
    match template.cuts[cut].kind {
        CutKind::Wave { site } => Some(site),
        _ => None,
    }
}

/// The site of the wave call at which the region starts, if it does.
pub fn site_before(template: &Template, region: usize) -> Option<u32> {
    site_of(template, region.checked_sub(1)?)
}

pub fn is_wave_region(template: &Template, region: usize) -> bool {
    site_before(template, region).is_some()
        || template.regions[region].ends.iter().any(|&end| site_of(template, end).is_some())
}

/// Whether a work-item could join a list in a wave region. The runtime would not know where it is.
pub fn meet_lists(template: &Template) -> bool {
    (0..template.regions.len()).filter(|&region| is_wave_region(template, region)).any(|region| {
        let mut cuts = template.regions[region].ends.iter().copied().chain(region.checked_sub(1));
        cuts.any(|cut| matches!(template.cuts[cut].kind, CutKind::Gather { .. }))
    })
}

/// Whether the high half of a 64-bit value is sure to be zero.
fn is_narrow(value: Value) -> bool {
    match value.opcode() {
        Some(Opcode::LLVMZExt) => value.operand(0).ty().int_bits() <= Some(32),
        Some(Opcode::LLVMAnd) => value.operands().into_iter().any(is_narrow),
        _ => value.as_int().is_some_and(|number| u32::try_from(number).is_ok()),
    }
}

/// A word that each work-item notes: a slot for the running one's, and the offset of its row in [`Lanes`].
#[derive(Clone, Copy)]
struct Note {
    slot: Value,
    row: usize,
}

pub struct Waves {
    lanes: Value,
    /// Which high halves any call needs, and a slot for whether the runtime has yet to hear of this stretch.
    wide: u32,
    first: Value,
    place: Note,
    operand: Note,
    /// The low half, and the high one if it is needed.
    mask: Vec<Note>,
    value: Vec<Note>,
    /// The sites whose results can have a high half.
    wide_results: HashSet<u32>,
}

impl Waves {
    pub fn new(builder: &Builder, kernel: Value, sites: &Sites) -> Option<Self> {
        let calls: Vec<WaveCall> = calls_in(kernel).collect();
        calls.first()?;
        let flag =
            |part: fn(&WaveCall) -> Value, flag| if calls.iter().map(part).all(is_narrow) { 0 } else { flag };
        let wide = flag(|call| call.value, WIDE_VALUES) | flag(|call| call.mask, WIDE_MASKS);
        let note = |row| Note { slot: builder.slot(Type::int(32)), row };
        let halves = |row: usize, flag: u32| {
            (0..=usize::from(wide & flag != 0)).map(|half| note(row + half * size_of::<Row>())).collect()
        };
        let has_wide_result = |&site: &u32| match op_of(site, sites) {
            Some(WaveOp::Shuffle) | None => wide & WIDE_VALUES != 0,
            op => matches!(op, Some(WaveOp::Ballot | WaveOp::Match)),
        };
        let sweep = group_field(builder, Type::pointer(), offset_of!(Group, sweep));
        let lanes = builder.offset(sweep, offset_of!(Sweep, wave_calls) + offset_of!(WaveCalls, lanes));
        Some(Self {
            lanes: builder.load(Type::pointer(), lanes),
            wide,
            first: builder.slot(Type::int(32)),
            place: note(offset_of!(Lanes, places)),
            operand: note(offset_of!(Lanes, operands)),
            mask: halves(offset_of!(Lanes, masks), WIDE_MASKS),
            value: halves(offset_of!(Lanes, values), WIDE_VALUES),
            wide_results: calls.iter().map(|call| call.site).filter(has_wide_result).collect(),
        })
    }

    fn word(&self, builder: &Builder, row: usize, item: Value) -> Value {
        builder.index(Type::int(32), builder.offset(self.lanes, row), &[builder.resize(item, 64)])
    }

    fn run_field(&self, builder: &Builder, run: Value, offset: usize) -> Value {
        let (runs, ty) = (builder.offset(self.lanes, offset_of!(Lanes, runs)), Type::int(8));
        let run = builder.index(ty.array(size_of::<Run>() as u64), runs, &[builder.resize(run, 64)]);
        builder.load(Type::int(32), builder.offset(run, offset))
    }

    /// The index of the first work-item that the runtime has named.
    fn first_named(&self, builder: &Builder) -> Value {
        self.run_field(builder, Value::u32(0), offset_of!(Run, index))
    }

    /// `brought` is as [`crate::regions::Cut::operand`] has it.
    fn arrive(&self, builder: &Builder, site: u32, brought: Value) {
        builder.store(Value::u32(site), self.place.slot);
        builder.store(builder.extract(brought, 2), self.operand.slot);
        for (field, halves) in [(0, &self.mask), (1, &self.value)] {
            for (shift, half) in [0, 32].into_iter().zip(halves) {
                let bits = builder.lshr(builder.extract(brought, field), Value::u64(shift));
                builder.store(builder.resize(bits, 32), half.slot);
            }
        }
    }

    /// Before the whole group runs a wave region.
    pub fn begin(&self, builder: &Builder) {
        builder.store(Value::u32(FIRST), self.first);
    }
}

impl SweepBuilder<'_> {
    /// Fills the block that follows each wave region. It goes on to the region that the runtime names, or to `dispatch`
    /// once all work-items are at a barrier or have ended.
    pub(super) fn choose_wave_region(&self, waves: &Waves, block: Block, starts: &[Block], dispatch: Block) {
        let (int32, builder) = (Type::int(32), &Builder::at_end(block));
        let flags = builder.or(builder.load(int32, waves.first), Value::u32(waves.wide));
        builder.store(Value::u32(0), waves.first);
        let hook = (offset_of!(Group, sweep), offset_of!(Sweep, wave_calls) + offset_of!(WaveCalls, advance));
        let place = call_hook(builder, hook, int32, &[group(builder), waves.lanes, flags]);
        let case = |(region, &start)| Some((site_before(self.template, region)?.into(), start));
        let cases: Vec<(u64, Block)> = starts.iter().enumerate().filter_map(case).collect();
        let all_stopped = block.function().append_block();
        builder.switch(place, &cases, all_stopped);

        let builder = &Builder::before(Builder::at_end(all_stopped).jump(dispatch));
        builder.store(builder.xor(place, Value::u32(AT_BARRIER)), self.next_cut);
        builder.when(builder.not(builder.equal(place, Value::u32(ENDED))), |builder| {
            let at_barrier = waves.first_named(builder);
            for store in &self.stores {
                if let Store::Both(common, each) = store {
                    builder.store(each.load(builder, at_barrier), *common);
                }
            }
        });
    }

    /// Runs the region after a wave call, for the work-items that the runtime has named.
    pub(super) fn run_after_wave_call(&self, waves: &Waves, builder: &Builder, region: usize, site: u32) {
        let common = self.common_values(builder, region);
        let count = builder.load(Type::int(32), builder.offset(waves.lanes, offset_of!(Lanes, run_count)));
        let result_of = |builder: &Builder, index: Value| {
            let half = |half: usize| {
                let word = waves.word(builder, offset_of!(Lanes, values) + half * size_of::<Row>(), index);
                builder.resize(self.parallel.admit(builder.load(Type::int(32), word)), 64)
            };
            match waves.wide_results.contains(&site) {
                true => builder.or(half(0), builder.shl(half(1), Value::u64(32))),
                false => half(0),
            }
        };
        let common_result = is_pause(site).then(|| result_of(builder, waves.first_named(builder)));
        builder.count_up(count, |builder, run| {
            let field = |offset| waves.run_field(builder, run, offset);
            let first = Item::new(
                builder,
                [0, 1, 2].map(|axis| field(offset_of!(Run, id) + 4 * axis)),
                field(offset_of!(Run, index)),
            );
            let inputs = Inputs::new(common_result.unwrap_or(Type::int(64).undefined()), &common);
            let items = (first, field(offset_of!(Run, count)));
            self.for_each_item(builder, region, items, inputs, |builder, item, inputs| {
                let result = common_result.unwrap_or_else(|| result_of(builder, item.index));
                self.run_in_wave(waves, builder, region, item, |builder, at_cut| {
                    self.run_copy(builder, region, item, Inputs { result, ..inputs }, at_cut);
                });
            });
            self.parallel.mark_outer_loop(builder.block().terminator());
        });
    }

    /// Has `run` run a wave region for a work-item, with the code for its cuts, and then notes where that has stopped.
    ///
    /// It stores what any of the region's ends needs, whichever is reached: a store under a mask is slow.
    pub(super) fn run_in_wave(
        &self,
        waves: &Waves,
        builder: &Builder,
        index: usize,
        item: Item,
        run: impl FnOnce(&Builder, &dyn Fn(&Builder, usize)),
    ) {
        let (template, region, int32) = (self.template, &self.template.regions[index], Type::int(32));
        let mut notes = vec![waves.place];
        let sites = || region.ends.iter().filter_map(|&end| site_of(template, end));
        if sites().next().is_some() {
            notes.extend(&waves.value);
        }
        if !sites().all(is_pause) {
            notes.extend(waves.mask.iter().chain([&waves.operand]));
        }
        let needed: BTreeSet<usize> =
            region.ends.iter().flat_map(|&end| &template.regions[end + 1].carried).copied().collect();
        let to_store = |carried: usize| {
            let is_defined = region.defines(&template.carried[carried]);
            let each = match &self.stores[carried] {
                Store::Each(each) if is_defined => each,
                Store::Both(_, each) if is_defined || site_before(template, index).is_none() => each,
                _ => return None,
            };
            Some((self.substitutes.of(template.carried[carried].slot), each))
        };
        let stored: Vec<_> = needed.into_iter().filter_map(to_store).collect();
        for slot in notes.iter().map(|note| note.slot).chain(stored.iter().map(|(slot, _)| *slot)) {
            builder.store(slot.allocated_type().undefined(), slot);
        }
        builder.store(Value::u32(ENDED), waves.place.slot);

        run(builder, &|builder, end| match site_of(template, end) {
            Some(site) => waves.arrive(builder, site, self.read(builder, template.cuts[end].operand)),
            None => {
                builder.store(Value::u32(AT_BARRIER | end as u32), waves.place.slot);
                self.count_predicate(builder, end);
            }
        });

        let store = |value, place| _ = self.parallel.admit(builder.store(value, place));
        notes.iter().for_each(|note| {
            store(builder.load(int32, note.slot), waves.word(builder, note.row, item.index))
        });
        for (slot, each) in stored {
            store(builder.load(slot.allocated_type(), slot), each.at(builder, item.index));
        }
        if let Some(waiting) = &self.waiting {
            let has_ended = builder.equal(builder.load(int32, waves.place.slot), Value::u32(ENDED));
            store(builder.resize(builder.not(has_ended), 32), waiting.at(builder, item.index));
        }
    }
}
