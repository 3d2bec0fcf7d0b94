//! Cuts a kernel where its group's work-items meet. What runs from one cut to the next is a region,
//! which a back end can copy into a loop of its own. Whatever lives across a cut is computed again or
//! kept in a slot, so a region's copy needs nothing else from the code before it.

mod carry;

use std::collections::HashSet;

pub use carry::Carried;

use crate::analysis::calls::variables_used_by;
use crate::analysis::flow::reach;
use crate::analysis::loops::Loops;
use crate::analysis::pointers::is_read_only_parameter;
use crate::analysis::recomputable::{Recomputable, recompute};
use crate::analysis::uniform::Uniformity;
use crate::form::{Marker, WaveCall, reaches_device};
use crate::ir::{Block, Builder, Opcode, Substitutes, Type, Value, address_space};

/// On a trap whose work-item ends by itself afterwards.
pub const TRAP_RETURNS: &str = "atomscope-returns";

/// What becomes of barriers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Barriers {
    /// They are cuts, as are wave calls, and a trap ends only its work-item.
    Cut,
    /// They stay. No work-item may skip one, or a wave call, by ending early. A loop around a gathered
    /// atomic is cut between its iterations.
    Kept,
    /// The same for a launch whose groups' rows are whole waves. Each wave may then make wave calls of its own.
    KeptInWholeWaves,
}

#[derive(Clone, Copy)]
pub enum CutKind {
    /// `reaches_device` if it also orders memory for other groups.
    Barrier { reaches_device: bool },
    /// The work-items that arrive make this site's atomic together.
    Gather { site: u32 },
    /// Another iteration of the loop around that atomic starts.
    BackEdge,
    /// Unlike a barrier, it need not be reached in step. A work-item brings its mask, value and lane, as a structure.
    Wave { site: u32 },
}

pub struct Cut {
    pub kind: CutKind,
    block: Block,
    /// The slots for what a work-item brings, and for what the call returns, if that is used.
    pub operand: Value,
    pub result: Option<Value>,
    /// The slot for a gathered atomic's address, if the group's work-items may differ in it.
    pub cell: Option<Value>,
}

pub struct Region {
    /// The first is where it starts.
    pub blocks: Vec<Block>,
    /// The cuts at which it can end.
    pub ends: Vec<usize>,
    /// What it needs from before: indices of carried values, and values to compute again.
    pub carried: Vec<usize>,
    recomputed: Vec<Value>,
}

impl Region {
    pub fn defines(&self, carried: &Carried) -> bool {
        self.blocks.contains(&carried.defined_in)
    }
}

/// A private copy of a kernel, prepared for copying from.
pub struct Template {
    pub function: Value,
    exit: Block,
    pub cuts: Vec<Cut>,
    /// The one at the kernel's start, then the one after each cut.
    pub regions: Vec<Region>,
    pub carried: Vec<Carried>,
    /// The kernel's own private memory.
    pub arrays: Vec<Value>,
    /// Whether some work-items may end while others go on to a barrier.
    pub some_leave_early: bool,
}

impl Drop for Template {
    fn drop(&mut self) {
        self.function.delete();
    }
}

impl Template {
    /// Cuts at the atomics of the `gathered` sites. `None` if work-items may not meet in step.
    pub fn new(kernel: Value, barriers: Barriers, gathered: &[u32]) -> Option<Self> {
        let function = kernel.clone_function();
        copy_written_parameters(function);
        let exit = single_exit(function, barriers == Barriers::Cut);
        let arrays =
            function.instructions().into_iter().filter(|each| each.is_op(Opcode::LLVMAlloca)).collect();
        let (cuts, regions, carried) = Default::default();
        let mut template = Self { function, exit, cuts, regions, carried, arrays, some_leave_early: false };

        if barriers == Barriers::KeptInWholeWaves && !waves_are_in_step(function) {
            return None;
        }
        let (mut meetings, mut cut_calls) = (HashSet::new(), Vec::new());
        for (call, marker) in Marker::all_in(function) {
            let (is_meeting, is_cut) = match marker {
                Marker::Barrier { .. } => (true, barriers == Barriers::Cut),
                Marker::Wave(_) => (barriers == Barriers::Kept, barriers == Barriers::Cut),
                Marker::Atomic(atomic) => (false, gathered.contains(&atomic.site)),
                _ => (false, false),
            };
            if is_meeting || is_cut {
                isolate(call);
                meetings.extend(is_meeting.then(|| call.block()));
                cut_calls.extend(is_cut.then_some(call));
            }
        }
        if let (Barriers::Kept | Barriers::KeptInWholeWaves, &[atomic]) = (barriers, cut_calls.as_slice()) {
            let around =
                Loops::new(function).loops.into_iter().find(|each| each.body.contains(&atomic.block()));
            let back_edge = around
                .and_then(|each| each.back_edge())
                .map(|jump| Marker::Sleep(Value::u32(0)).emit(&Builder::before(jump)));
            back_edge.into_iter().for_each(isolate);
            cut_calls.extend(back_edge);
        }
        let uniformity = if meetings.is_empty() { None } else { Some(Uniformity::new(function, &meetings)?) };
        template.some_leave_early = uniformity.as_ref().is_some_and(|found| found.some_leave_early);
        if template.some_leave_early && barriers != Barriers::Cut {
            return None;
        }
        let mut results = HashSet::new();
        template.cuts = cut_calls.into_iter().map(|call| make_cut(call, &mut results)).collect();
        let varies =
            |value| results.contains(&value) || uniformity.as_ref().is_none_or(|found| found.varies(value));
        template.find_regions(varies);
        Some(template)
    }

    fn find_regions(&mut self, varies: impl Fn(Value) -> bool) {
        let cut_blocks: Vec<Block> = self.cuts.iter().map(|cut| cut.block).collect();
        let (carried, live) = carry::across(self.function, &cut_blocks, varies);
        let starts = cut_blocks.iter().map(|block| block.successors()[0]).zip(live);
        let is_end = |block: Block| block == self.exit || cut_blocks.contains(&block);
        let region = |(start, live): (Block, carry::Live)| {
            let reached = reach(vec![start], is_end);
            let rest =
                self.function.blocks().into_iter().filter(|each| *each != start && reached.contains(each));
            Region {
                blocks: std::iter::once(start).chain(rest.filter(|&block| !is_end(block))).collect(),
                ends: (0..cut_blocks.len()).filter(|&cut| reached.contains(&cut_blocks[cut])).collect(),
                carried: live.carried,
                recomputed: live.recomputed,
            }
        };
        let first = (self.function.entry_block(), carry::Live::default());
        self.regions = std::iter::once(first).chain(starts).map(region).collect();
        self.carried = carried;
    }

    /// Whether copying every region is worth the time to compile. Regions share blocks.
    pub fn is_compact(&self) -> bool {
        let copied = self.regions.iter().flat_map(|region| &region.blocks);
        copied.map(|block| block.instructions().len()).sum::<usize>()
            <= 4 * self.function.instructions().len() + 2000
    }

    /// Declares the kernel's slots and private memory in the builder's function. The result maps those, and
    /// the kernel's parameters, to that function's.
    pub fn declare_locals(&self, builder: &Builder) -> Substitutes {
        let mut substitutes = Substitutes::for_parameters(self.function, builder.block().function());
        for slot in self.function.instructions().into_iter().filter(|each| each.is_op(Opcode::LLVMAlloca)) {
            let ty = slot.allocated_type();
            let ty = slot
                .operand(0)
                .as_int()
                .filter(|&count| count != 1)
                .map_or(ty, |count| ty.array(count as u64));
            substitutes.set(slot, builder.slot(ty).aligned(slot.alignment()));
        }
        substitutes
    }

    /// Inserts a copy of a region, and returns its blocks. A work-item that ends at a cut runs the code
    /// of `at_cut`; then, like one that returns, it goes on with what follows here.
    pub fn copy_region(
        &self,
        region: usize,
        builder: &Builder,
        mut substitutes: Substitutes,
        mut at_cut: impl FnMut(&Builder, usize),
    ) -> Vec<Block> {
        let (region, function) = (&self.regions[region], builder.block().function());
        for &value in &region.recomputed {
            substitutes.set(value, recompute(builder, value, &substitutes));
        }
        let (head, rest) = builder.split();
        let end = || {
            let block = function.append_block();
            (block, Builder::at_end(block).jump(rest))
        };
        substitutes.set_block(self.exit, end().0);
        let ends: Vec<(Block, Value)> = region.ends.iter().map(|_| end()).collect();
        for (&cut, &(block, _)) in region.ends.iter().zip(&ends) {
            substitutes.set_block(self.cuts[cut].block, block);
        }
        let copies = substitutes.copy_blocks(&region.blocks, function);
        head.jump(copies[0]);
        region.ends.iter().zip(ends).for_each(|(&cut, (_, jump))| at_cut(&Builder::before(jump), cut));
        copies
    }
}

/// Whether the kernel has barriers, wave calls or shared memory.
pub fn cooperates(kernel: Value) -> bool {
    let is_shared =
        |operand: Value| operand.ty().is_pointer() && operand.ty().space() == address_space::SHARED;
    let variables = variables_used_by(&[kernel]);
    variables.into_iter().chain(kernel.parameters()).any(is_shared)
        || Marker::all_in(kernel)
            .any(|(_, marker)| matches!(marker, Marker::Barrier { .. } | Marker::Wave(_)))
}

fn waves_are_in_step(function: Value) -> bool {
    let calls = Marker::all_in(function).filter(|(_, marker)| matches!(marker, Marker::Wave(_)));
    let calls: Vec<Value> = calls.map(|(call, _)| call).collect();
    calls.iter().copied().for_each(isolate);
    let meetings = calls.into_iter().map(Value::block).collect();
    Uniformity::of_waves(function, &meetings).is_some_and(|found| !found.some_leave_early)
}

/// Each work-item has its own copy of a structure that is passed by value.
fn copy_written_parameters(function: Value) {
    for (index, parameter) in function.parameters().into_iter().enumerate() {
        let Some((ty, alignment)) = function.by_value_parameter(index) else { continue };
        if !is_read_only_parameter(parameter) {
            let builder = Builder::at_entry(function);
            let copy = builder.slot(ty).aligned(alignment);
            parameter.replace_uses_with(copy);
            builder.copy(copy, parameter, function.module().size_of(ty));
        }
    }
}

fn single_exit(function: Value, traps_return: bool) -> Block {
    let (instructions, exit) = (function.instructions(), function.append_block());
    Builder::at_end(exit).return_void();
    for instruction in instructions {
        if instruction.is_op(Opcode::LLVMRet) {
            Builder::before(instruction).jump(exit);
            instruction.erase();
        } else if traps_return && matches!(Marker::of(instruction), Some(Marker::Trap { .. })) {
            instruction.add_attribute(TRAP_RETURNS);
            Builder::after(instruction).split().0.jump(exit);
        } else if instruction.calls("llvm.lifetime") {
            // It would have to name a whole slot, and a work-item may get only a part of one.
            instruction.erase();
        }
    }
    exit
}

/// Gives a call a block of its own, with one way in and one way out.
fn isolate(call: Value) {
    for builder in [Builder::before(call), Builder::after(call)] {
        let (head, rest) = builder.split();
        head.jump(rest);
    }
}

/// Leaves the cut's block with nothing but its jump.
fn make_cut(call: Value, results: &mut HashSet<Value>) -> Cut {
    let (block, builder) = (call.block(), Builder::before(call));
    let (kind, brought) = match Marker::of(call) {
        Some(Marker::Atomic(atomic)) => (CutKind::Gather { site: atomic.site }, atomic.operand),
        Some(Marker::Barrier { predicate, scope, .. }) => {
            (CutKind::Barrier { reaches_device: reaches_device(scope) }, predicate)
        }
        Some(Marker::Wave(WaveCall { site, mask, value, lane })) => {
            let parts = [mask, value, lane];
            let empty = Type::structure(&parts.map(Value::ty)).undefined();
            let all = (0..).zip(parts).fold(empty, |all, (field, part)| builder.insert(all, field, part));
            (CutKind::Wave { site }, all)
        }
        _ => (CutKind::BackEdge, Value::u32(0)),
    };
    let operand = builder.slot(brought.ty());
    builder.store(brought, operand);
    let cell = match Marker::of(call) {
        Some(Marker::Atomic(atomic)) if !Recomputable::is_group_uniform(atomic.cell) => {
            let slot = builder.slot(atomic.cell.ty());
            builder.store(atomic.cell, slot);
            Some(slot)
        }
        _ => None,
    };
    let (head, rest) = builder.split();
    head.jump(rest);
    let result = call.is_used().then(|| {
        let slot = builder.slot(call.ty());
        let value = Builder::before(block.successors()[0].first_instruction()).load(call.ty(), slot);
        call.replace_uses_with(value);
        results.extend(matches!(kind, CutKind::Gather { .. } | CutKind::Wave { .. }).then_some(value));
        slot
    });
    call.erase();
    Cut { kind, block, operand, result, cell }
}
