//! Gives each kernel the entry point of its [`Execution`]: a call of its sweep if it has
//! one, else a coroutine, else a plain function for a stack of its own.

use std::mem::{offset_of, size_of};

use atomscope_image::abi::{self, Group, Item, Wait};
use atomscope_image::{Execution, KernelCode, Manifest, ParameterKind};

use super::context::{self, EXIT, ITEM, SUSPEND};
use super::coroutine::{self, CUT};
use crate::ir::{Builder, Linkage, Module, Opcode, Type, Value};

pub struct Kernel<'a> {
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

        let body = self.item_function(kernel, dynamic_offset);
        let item = body.parameters()[0];
        if publishes {
            context::publish_item(&Builder::at_entry(body), item);
        }
        for call in calls_in(body, SUSPEND) {
            let builder = &Builder::before(call);
            if execution == Execution::Stack {
                context::suspend_on_stack(builder);
            } else {
                builder.call_named(Type::void(), CUT, &[]);
                if publishes {
                    context::publish_item(builder, item);
                }
            }
            call.erase();
        }
        calls_in(body, ITEM).into_iter().for_each(|call| call.replace_with(item));

        let entry = if self.is_sweep { with_own_item(body) } else { body };
        entry.set_name(symbol);
        execution
    }

    /// Moves the kernel's code to `void body(Item *)`.
    fn item_function(&self, kernel: Value, dynamic_offset: u32) -> Value {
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
        let done = body.append_block();
        context::set_wait(&Builder::before(Builder::at_end(done).return_void()), Wait::Done);
        for exit in returns {
            Builder::before(exit).jump(done);
            exit.erase();
        }
        for exit in calls_in(body, EXIT) {
            Builder::before(exit).split().0.jump(done);
            exit.erase();
        }
        gather_slots(body);
        body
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

/// After optimisation: splits each kernel that still waits, records its frame's size and exports both its functions.
pub fn finish_coroutines(module: Module, manifest: &Manifest, kernels: &mut [Result<KernelCode, String>]) {
    for (index, (kernel, described)) in kernels.iter_mut().zip(&manifest.kernels).enumerate() {
        let Ok(kernel) = kernel else { continue };
        let variants = kernel.variants.iter_mut().enumerate();
        let variants = variants
            .map(|(number, each)| (abi::variant_symbol(index, &described.name, number), &mut each.execution));
        for (symbol, execution) in
            variants.chain([(abi::entry_symbol(index, &described.name), &mut kernel.execution)])
        {
            let Some(body) = module.function(&symbol) else { continue };
            if let Some((start, frame_bytes)) = coroutine::split(body) {
                body.set_name(&abi::resume_symbol(&symbol));
                start.set_name(&symbol);
                *execution = Execution::Coroutine { frame_bytes };
            }
        }
    }
}
