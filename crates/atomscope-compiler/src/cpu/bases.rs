//! Holds an access to the memory that its base pointer leads into, where only the runtime knows which that is. This
//! catches an index that lands in a neighbour, which the address alone would not show.
//!
//! The group remembers the extent of each base's memory, so the code calls the runtime only when it leaves that.

use std::collections::HashMap;
use std::mem::offset_of;

use atomscope_atomics::Space;
use atomscope_image::abi::{CheckHooks, EXTENTS, Extent, Group, OffsetWidth};

use super::context::{call_check_hook, group};
use crate::analysis::offsets::{Derivation, Step};
use crate::analysis::pointers::{constant_offset, object_size, space_of};
use crate::ir::{Builder, IntTest, Module, Opcode, Type, Value};

/// An access this close to its base lands in the gap around the base's memory, at worst.
const HARMLESS_BYTES: u64 = 16;

/// An access that may leave its base's memory.
#[derive(Clone, Copy)]
pub struct Based {
    pointer: Value,
    /// A pointer, or its address.
    base: Value,
    /// Which of the group's extents to try.
    extent: usize,
    width: OffsetWidth,
}

/// Those of one function.
#[derive(Default)]
pub struct Bases {
    /// For each phi and select among pointers of several bases, the address of the base that it has come from.
    merged: HashMap<Value, Value>,
    extents: HashMap<Value, usize>,
}

impl Bases {
    /// `None` if the access needs no such check, or may rightly reach other memory.
    pub fn of(&mut self, module: Module, pointer: Value) -> Option<Based> {
        let derivation = Derivation::of(module, pointer);
        if space_of(pointer) == Space::Private || derivation.has_addresses {
            return None;
        }
        let base = match derivation.bases[..] {
            [base] => {
                let (start, offset) = constant_offset(module, pointer);
                let is_harmless = start == base && offset.unsigned_abs() < HARMLESS_BYTES;
                // The code checks a known variable's bounds by itself.
                let is_known = object_size(module, base).is_some();
                (!is_harmless && !is_known).then_some(base)?
            }
            _ => self.base_of(module, pointer),
        };
        let next = self.extents.len() % EXTENTS;
        Some(Based {
            pointer,
            base,
            extent: *self.extents.entry(base).or_insert(next),
            width: derivation.width(),
        })
    }

    /// Follows phis and selects with twins that choose among bases.
    fn base_of(&mut self, module: Module, mut pointer: Value) -> Value {
        while let Some(step) = Step::to(module, pointer) {
            pointer = step.from;
        }
        if let Some(&merged) = self.merged.get(&pointer) {
            return merged;
        }
        if pointer.is_op(Opcode::LLVMPHI) {
            let twin = Builder::before(pointer).phi(Type::int(64));
            self.merged.insert(pointer, twin);
            // A switch can reach a phi twice from one block, and must then bring the same value.
            let mut by_block = HashMap::new();
            for (value, from) in pointer.incoming() {
                let base = self.base_of(module, value);
                let at_end = || address(&Builder::before(from.terminator()), base);
                twin.add_incoming(*by_block.entry(from).or_insert_with(at_end), from);
            }
            twin
        } else if pointer.is_op(Opcode::LLVMSelect) {
            let bases = [1, 2].map(|index| self.base_of(module, pointer.operand(index)));
            let builder = &Builder::before(pointer);
            let twin =
                builder.select(pointer.operand(0), address(builder, bases[0]), address(builder, bases[1]));
            *self.merged.entry(pointer).or_insert(twin)
        } else {
            pointer
        }
    }
}

fn address(builder: &Builder, base: Value) -> Value {
    if base.ty().is_pointer() { builder.address(base) } else { base }
}

impl Based {
    /// Whether the access may go ahead. If not, it has been reported.
    pub fn is_allowed(self, builder: &Builder, site: u32, bytes: Value) -> Value {
        let [base, accessed] = [self.base, self.pointer].map(|each| builder.freeze(address(builder, each)));
        let place = offset_of!(Group, extents) + self.extent * size_of::<Extent>();
        let extent = builder.offset(group(builder), place);
        let field = |offset| builder.load(Type::int(64), builder.offset(extent, offset));
        let (start, length) = (field(offset_of!(Extent, start)), field(offset_of!(Extent, bytes)));
        // A base may point just past its memory.
        let holds_base = builder.compare(IntTest::LLVMIntULE, builder.sub(base, start), length);
        let holds_both = builder.and(holds_base, builder.below(builder.sub(accessed, start), length));
        let ask = |builder: &Builder| {
            let (hook, which) = (offset_of!(CheckHooks, leaves_base), Value::u32(self.extent as u32));
            let leaves = call_check_hook(
                builder,
                hook,
                Type::int(32),
                site,
                &[which, base, accessed, bytes, Value::u32(self.width as u32)],
            );
            leaves.add_attribute("cold");
            builder.equal(leaves, Value::u32(0))
        };
        builder.choose(holds_both, |_| Value::bool(true), ask)
    }
}
