//! Lets a group's other work-items help with a core's regions, while the first alone runs the rest.
//!
//! The first work-item posts a region's number and inputs in a mailbox, and goes to the barrier at which
//! the others wait. From there all run the same code, so a warp stays together. The barrier counts
//! predicates, and the helpers leave when the first brings none: it has finished, or trapped.

use std::collections::HashSet;

use atomscope_image::{SiteKind, WaveOp};

use super::regions::{Region, regions, start_block_at};
use super::threads::{barrier, query};
use crate::analysis::pointers::{object_size, origins};
use crate::form::{Marker, Query, WaveCall};
use crate::ir::{Block, Builder, Opcode, Type, Value, address_space};
use crate::sites::Sites;

/// The checker ignores variables with this prefix.
const MAILBOX: &str = "__atomscope_unchecked_mailbox";
const WORD_BYTES: u64 = 16;

struct Job {
    region: Region,
    /// The first work-item's jump into the region.
    enter: Value,
    /// The last of the instructions that follow the region for every work-item.
    leave: Option<Value>,
}

/// A kernel between the two halves of the pass. LLVM's `reg2mem` must run in between, and `mem2reg` after:
/// once the regions have a common entrance, a value's definition no longer dominates its uses.
pub struct Jobs {
    kernel: Value,
    mailbox: Value,
    jobs: Vec<Job>,
    on_gpu: bool,
}

/// What a region takes from the first work-item.
enum Input {
    Value(Value),
    /// A stack slot, of which each work-item has its own.
    Slot(Value, u64),
}

fn inputs(region: Region) -> Vec<Input> {
    let body = region.instructions();
    let (inside, mut seen) = (body.iter().copied().collect::<HashSet<_>>(), HashSet::new());
    let mut inputs = Vec::new();
    for operand in body.iter().flat_map(|each| each.operands()) {
        if !operand.is_instruction() || inside.contains(&operand) {
            continue;
        }
        for slot in origins(operand).into_iter().filter(|origin| origin.is_op(Opcode::LLVMAlloca)) {
            if seen.insert(slot) && slot.users().iter().any(|user| !inside.contains(user)) {
                inputs.extend(
                    object_size(slot.block().function().module(), slot).map(|bytes| Input::Slot(slot, bytes)),
                );
            }
        }
        if !operand.is_op(Opcode::LLVMAlloca) && seen.insert(operand) {
            inputs.push(Input::Value(operand));
        }
    }
    inputs
}

/// Makes the group's size one of a region's inputs. LLVM would otherwise compute every region's strides
/// ahead of the loop that waits for jobs, and keep them all in registers.
fn take_size_as_input(region: Region) {
    for instruction in region.instructions() {
        if let Some(size @ Marker::Query { query: Query::GroupSize, .. }) = Marker::of(instruction) {
            instruction.replace_with(size.emit(&Builder::before(region.begin)));
        }
    }
}

impl Jobs {
    pub fn post(kernel: Value, on_gpu: bool, sites: &mut Sites) -> Self {
        let module = kernel.module();
        kernel.instructions().into_iter().filter(|each| each.calls("llvm.lifetime")).for_each(Value::erase);
        regions(kernel).into_iter().for_each(take_size_as_input);
        let all: Vec<(Region, Vec<Input>)> =
            regions(kernel).into_iter().map(|region| (region, inputs(region))).collect();
        let room = |input: &Input| match *input {
            Input::Value(value) => module.size_of(value.ty()).next_multiple_of(WORD_BYTES),
            Input::Slot(_, bytes) => bytes.next_multiple_of(WORD_BYTES),
        };
        let most = all.iter().map(|(_, inputs)| inputs.iter().map(room).sum()).max().unwrap_or(0u64);
        let content = Type::int(8).array(WORD_BYTES + most).undefined();
        let mailbox =
            module.add_private_variable(MAILBOX, content, address_space::SHARED).aligned(WORD_BYTES as u32);

        let mut jobs = Self { kernel, mailbox, jobs: Vec::new(), on_gpu };
        for (number, (region, inputs)) in (0..).zip(all) {
            let (body, enter) = (region.instructions(), start_block_at(region.begin));
            let (sender, receiver) = (Builder::before(enter), Builder::before(region.begin));
            sender.store(Value::u32(number), mailbox);
            let mut offset = WORD_BYTES;
            for input in inputs {
                let place = sender.offset(mailbox, offset as usize);
                offset += room(&input);
                match input {
                    Input::Slot(slot, bytes) => {
                        sender.copy(place, slot, bytes);
                        receiver.copy(slot, place, bytes);
                    }
                    Input::Value(value) => {
                        sender.store(value, place);
                        let received = receiver.load(value.ty(), place);
                        for &user in &body {
                            let uses = (0..).zip(user.operands()).filter(|(_, operand)| *operand == value);
                            uses.for_each(|(index, _)| user.set_operand(index, received));
                        }
                    }
                }
            }
            let leave = region.end.map(|end| jobs.join(region, end, sites));
            jobs.jobs.push(Job { region, enter, leave });
        }
        jobs
    }

    /// Waits for all work-items at a region's end. Those with no SIMT thread keep the others' barriers company.
    fn join(&self, region: Region, end: Value, sites: &mut Sites) -> Value {
        let (builder, site) = (Builder::before(end), sites.add(end, SiteKind::Barrier));
        if region
            .instructions()
            .into_iter()
            .any(|each| matches!(Marker::of(each), Some(Marker::Barrier { .. })))
        {
            builder.repeat(Value::bool(false), |builder, state| {
                (state, builder.nonzero(barrier(builder, site, Value::bool(false))))
            });
        } else {
            barrier(&builder, site, Value::bool(false));
        }
        start_block_at(end)
    }

    pub fn connect(self, sites: &mut Sites) {
        let kernel = self.kernel;
        let is_first = |builder: &Builder| builder.equal(query(builder, Query::LocalId), Value::u32(0));
        let returns: Vec<Value> =
            kernel.instructions().into_iter().filter(|each| each.is_op(Opcode::LLVMRet)).collect();
        let [wait, choose, exit] = [(); 3].map(|()| kernel.append_block());
        let first = kernel.instructions().into_iter().find(|each| !each.is_op(Opcode::LLVMAlloca));
        let start = start_block_at(first.expect("a block has a terminator"));
        let has_job = Builder::before(start).slot(Type::int(1));

        // Every work-item comes here, so that only the first can bring a job.
        let go_to_wait = |jump: Value, brings_job: bool, stay: Option<Block>| {
            let builder = Builder::before(jump);
            builder.store(Value::bool(brings_job), has_job);
            match stay {
                Some(next) => builder.branch(is_first(&builder), next, wait),
                None => builder.jump(wait),
            };
            jump.erase();
        };
        let target = |jump: Value| jump.block().successors()[0];
        let cases: Vec<(u64, Block)> = (0..).zip(self.jobs.iter().map(|job| target(job.enter))).collect();

        let builder = Builder::before(Builder::at_end(wait).jump(exit));
        if self.on_gpu {
            let site = sites.add(start, SiteKind::Wave { op: WaveOp::Sync, masked: true });
            let (mask, value, lane) = (Value::u64(u32::MAX.into()), Value::u64(0), Value::u32(0));
            Marker::Wave(WaveCall { site, mask, value, lane }).emit(&builder);
        }
        let jobs =
            barrier(&builder, sites.add(start, SiteKind::Barrier), builder.load(Type::int(1), has_job));
        let (placeholder, any) = (wait.terminator(), builder.nonzero(jobs));
        builder.branch(any, choose, exit);
        placeholder.erase();
        let builder = Builder::at_end(choose);
        builder.switch(builder.load(Type::int(32), self.mailbox), &cases, exit);
        Builder::at_end(exit).return_void();

        go_to_wait(start, false, Some(target(start)));
        returns.into_iter().for_each(|exit| go_to_wait(exit, false, None));
        for Job { region, enter, leave } in self.jobs {
            go_to_wait(enter, true, None);
            leave.into_iter().for_each(|leave| go_to_wait(leave, false, Some(target(leave))));
            region.erase_markers();
        }
    }
}
