//! Gives each kernel the entry point of its [`Execution`]: a call of its sweep if it has
//! one, else an LLVM coroutine, else a plain function for a stack of its own.

use std::mem::{offset_of, size_of};

use atomscope_image::abi::{self, Group, Item, Wait};
use atomscope_image::{Execution, KernelCode, ParameterKind};

use super::context::{self, EXIT, ITEM, SUSPEND};
use crate::ir::{Block, Builder, Linkage, Module, Opcode, Type, Value};

/// Carries a coroutine's frame size, which is known only after optimisation.
const FRAME_SIZE: &str = "cpu.frame_size";

pub struct Kernel<'a> {
    pub index: usize,
    pub described: &'a atomscope_image::Kernel,
    /// The kernel's function, then those that it can call.
    pub reached: &'a [Value],
    pub is_sweep: bool,
}

fn calls_in(function: Value, placeholder: &str) -> Vec<Value> {
    function.instructions().into_iter().filter(|each| each.calls(placeholder)).collect()
}

fn entry_signature() -> Type {
    Type::void().function(&[Type::pointer()])
}

impl Kernel<'_> {
    pub fn build(&self, symbol: &str, dynamic_offset: u32) -> Execution {
        let (kernel, callees) = (self.reached[0], &self.reached[1..]);
        let callees_use =
            |placeholder| callees.iter().any(|&callee| !calls_in(callee, placeholder).is_empty());
        let execution = if self.is_sweep {
            Execution::Group
        } else if callees_use(SUSPEND) || callees_use(EXIT) {
            Execution::Stack
        } else {
            Execution::Coroutine { frame_bytes: 0 }
        };
        let publishes = execution == Execution::Stack || callees_use(ITEM);

        let (body, leave) = self.item_function(kernel, dynamic_offset);
        let item = body.parameters()[0];
        if publishes {
            context::publish_item(&Builder::at_entry(body), item);
        }
        let suspends = calls_in(body, SUSPEND);
        if execution == Execution::Stack {
            suspends.iter().for_each(|&call| context::suspend_on_stack(&Builder::before(call)));
        } else if !suspends.is_empty() {
            self.make_coroutine(body, leave, &suspends, publishes);
        }
        suspends.into_iter().for_each(Value::erase);
        calls_in(body, ITEM).into_iter().for_each(|call| call.replace_with(item));

        let entry = if self.is_sweep { with_own_item(body) } else { body };
        entry.set_name(symbol);
        execution
    }

    /// Moves the kernel's code to `void body(Item *)`. Also returns the block that returns from it.
    fn item_function(&self, kernel: Value, dynamic_offset: u32) -> (Value, Block) {
        let builder = Builder::at_entry(kernel);
        let arguments = context::group_field(&builder, Type::pointer(), offset_of!(Group, arguments));
        for (index, (parameter, described)) in
            kernel.parameters().into_iter().zip(&self.described.parameters).enumerate()
        {
            let source = builder.offset(arguments, described.offset as usize);
            let load = |ty| builder.load(ty, source).aligned(1).invariant();
            parameter.replace_uses_with(if let Some((ty, alignment)) = kernel.by_value_parameter(index) {
                let copy = builder.slot(ty).aligned(alignment);
                builder.copy(copy, source, described.bytes.into());
                copy
            } else if described.kind == ParameterKind::SharedOffset {
                let dynamic = builder.offset(context::shared_memory(&builder), dynamic_offset as usize);
                builder
                    .reinterpret(builder.index(Type::int(8), dynamic, &[load(Type::int(64))]), parameter.ty())
            } else {
                load(parameter.ty())
            });
        }
        let body = kernel.module().add_function("", entry_signature());
        body.add_attribute("nounwind");
        body.take_body_of(kernel);
        kernel.delete();

        let returns: Vec<Value> =
            body.instructions().into_iter().filter(|each| each.is_op(Opcode::LLVMRet)).collect();
        let (done, leave) = (body.append_block(), body.append_block());
        Builder::at_end(leave).return_void();
        context::set_wait(&Builder::before(Builder::at_end(done).jump(leave)), Wait::Done);
        for exit in returns {
            Builder::before(exit).jump(done);
            exit.erase();
        }
        for exit in calls_in(body, EXIT) {
            Builder::before(exit).split().0.jump(done);
            exit.erase();
        }
        gather_slots(body);
        (body, leave)
    }

    fn make_coroutine(&self, body: Value, leave: Block, suspends: &[Value], publishes: bool) {
        let (null, no_token, item) = (Type::pointer().zero(), Type::token().zero(), body.parameters()[0]);
        let builder = Builder::after_slots(body);
        let id =
            builder.intrinsic("llvm.coro.id", &[], &[Value::u32(abi::ALIGNMENT as u32), null, null, null]);
        let size = builder.intrinsic("llvm.coro.size", &[Type::int(32)], &[]);
        builder.call_named(Type::void(), FRAME_SIZE, &[Value::u32(self.index as u32), size]);
        let frame = context::item_field(&builder, Type::pointer(), offset_of!(Item, frame));
        let handle = builder.intrinsic("llvm.coro.begin", &[], &[id, frame]);
        // LLVM takes the frame for fresh memory, and drops every store to it unless it escapes.
        builder.store(handle, builder.offset(item, offset_of!(Item, frame)));
        Builder::before(leave.terminator()).intrinsic(
            "llvm.coro.end",
            &[],
            &[handle, Value::bool(false), no_token],
        );

        // The runtime drops a frame without running any code.
        let destroyed = body.append_block();
        Builder::at_end(destroyed).unreachable();
        for &call in suspends {
            let builder = Builder::before(call);
            let state = builder.intrinsic("llvm.coro.suspend", &[], &[no_token, Value::bool(false)]);
            let (head, resumed) = builder.split();
            head.switch(state, &[(0, resumed), (1, destroyed)], leave);
            if publishes {
                context::publish_item(&builder, item);
            }
        }
        body.add_attribute("presplitcoroutine");
    }
}

/// Splitting the entry block can leave stack slots behind it, where LLVM would not promote them.
fn gather_slots(function: Value) {
    for slot in function.instructions().into_iter().filter(|each| each.is_op(Opcode::LLVMAlloca)) {
        let ty = slot.allocated_type().array(slot.operand(0).as_int().unwrap_or(1) as u64);
        slot.replace_with(Builder::at_entry(function).slot(ty).aligned(slot.alignment()));
    }
}

/// `void entry(Group *)`, which gives a sweep the [`Item`] that it keeps up to date.
fn with_own_item(body: Value) -> Value {
    body.set_linkage(Linkage::LLVMInternalLinkage);
    body.add_attribute("alwaysinline");
    let entry = body.module().add_function("", entry_signature());
    entry.add_attribute("nounwind");
    entry.add_parameter_attribute(0, "dereferenceable", size_of::<Group>() as u64);
    entry.add_parameter_attribute(0, "align", align_of::<Group>() as u64);
    let group = entry.parameters()[0];
    let builder = Builder::before(Builder::at_end(entry.append_block()).return_void());
    let item = builder.slot(Type::int(8).array(size_of::<Item>() as u64)).aligned(align_of::<Item>() as u32);
    builder.store(group, builder.offset(item, offset_of!(Item, group)));
    builder.call(Type::void(), body, &[item]);
    entry
}

/// After LLVM has split the coroutines: records their frame sizes and exports their resume functions.
pub fn finish_coroutines(module: Module, kernels: &mut [Result<KernelCode, String>]) {
    for call in module.calls_of(FRAME_SIZE) {
        let number = |index| call.operand(index).as_int().expect("a split coroutine has a constant size");
        if let Ok(kernel) = &mut kernels[number(0) as usize] {
            kernel.execution = Execution::Coroutine { frame_bytes: number(1) as u32 };
        }
        let (index, start) = (number(0) as usize, call.block().function());
        call.erase();

        let resume = module.add_function(&abi::resume_symbol(index), entry_signature());
        let builder = Builder::at_end(resume.append_block());
        // The optimiser may have found that the kernel never reaches a wait.
        if let Some(rest) = module.function(&format!("{}.resume", start.name())) {
            let frame = builder
                .load(Type::pointer(), builder.offset(resume.parameters()[0], offset_of!(Item, frame)));
            builder.call(Type::void(), rest, &[frame]).prefer_tail_call();
        }
        builder.return_void();
    }
}
