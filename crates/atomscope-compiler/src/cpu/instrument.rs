//! Hands every access, atomic and fence to the checker's hooks, before any pass can change them.

use std::collections::HashMap;
use std::mem::offset_of;

use atomscope_atomics::{Space, Target};
use atomscope_image::abi::{CheckHooks, Modes, Use, WordAtomic};
use atomscope_image::{Access, SiteKind, Usage};

use super::bases::Bases;
use super::bounds::{Bounds, Guard};
use super::context::call_check_hook as hook;
use super::manners;
use super::scatters;
use super::steps::Steps;
use super::taint::{PrivateTaints, Taint, Taints, may_read_padding};
use crate::analysis::flow::{is_pure, reverse_post_order};
use crate::analysis::pointers::{is_copy, kernel_parameters, origins, space_of};
use crate::analysis::seeds::{Carriers, Guesses};
use crate::analysis::{float_sums, site_flow, usage};
use crate::ascend;
use crate::dependent_launch::DEPENDENCE;
use crate::form::{ASYNC_CALL, AtomicCall, COPY_STEP, Marker, atomics_in};
use crate::ir::{Builder, Module, Opcode, Type, Value};
use crate::sites::Sites;

/// Names the device library's own scratch variables, whose synchronisation the program must not inherit.
pub const UNCHECKED_PREFIX: &str = "__atomscope_unchecked";

/// With `has_blocks`, the code is Triton's, in which one operation accesses many elements.
pub fn run(function: Value, target: Target, has_blocks: bool, steps: &mut Steps, sites: &mut Sites) {
    let module = function.module();
    let mut instructions: Vec<Value> =
        reverse_post_order(function).into_iter().flat_map(|block| block.instructions()).collect();
    let atomics: Vec<AtomicCall> = atomics_in(function).collect();
    let of_values = usage::Usages::of(function);
    for atomic in &atomics {
        let adds_floats =
            atomic.described(&sites.sites).operation.op.is_cas() && float_sums::adds_floats(atomic);
        sites.sites[atomic.site as usize].usage = Usage { adds_floats, ..of_values.get(atomic.call) };
    }
    let carriers = Carriers::of(function);
    let reads = instructions.iter().filter(|&&each| usage::address_read_by(each).is_some_and(is_watched));
    let usage_of = |read| usage::of_read(read, of_values.get(read), &atomics, &sites.sites, &carriers);
    let usages = reads.map(|&read| (read, usage_of(read))).collect();
    let mut flows = site_flow::of_function(function, sites);
    let runs = if has_blocks { scatters::runs_in(function, sites) } else { Vec::new() };

    let mut taints = Taints::new(function, Guesses::find(function, &atomics, &sites.sites, &carriers));
    // They have no operand that can be tainted, and some are about to be erased.
    instructions.retain(|each| !each.calls("llvm.lifetime"));
    let private = PrivateTaints::new(function);
    taints.enter(function, &private);
    let elements = scatters::add_lists(function, runs);

    let mut instrumenter =
        Instrumenter { module, target, sites, usages, elements, bases: Bases::default(), taints, private };
    for instruction in instructions {
        steps.insert_before(instruction, instrumenter.sites);
        let (flow, marked) = (flows.remove(&instruction), site_flow::marked_site(instruction));
        let first_new = instrumenter.sites.sites.len();
        let manner = manners::of(instruction, target);
        instrumenter.visit(instruction);
        let sites = &mut instrumenter.sites.sites;
        for site in (first_new..sites.len()).chain(marked.map(|site| site as usize)) {
            sites[site].flow.clone_from(&flow);
            manners::give(&mut sites[site], manner);
        }
    }
    instrumenter.taints.finish();
}

/// Whether another work-item could write what the pointer points to.
fn is_watched(pointer: Value) -> bool {
    let is_exempt = |origin: Value| {
        origin.is_variable() && (origin.is_read_only() || origin.name().contains(UNCHECKED_PREFIX))
            || origin.calls(ascend::UNWATCHED)
    };
    space_of(pointer) != Space::Private && !origins(pointer).into_iter().all(is_exempt)
}

/// The sizes, of at most 8 bytes, that the hooks take an access in, each with its offset.
fn pieces(bytes: u64) -> Vec<(usize, u32)> {
    let (mut pieces, mut offset) = (Vec::new(), 0);
    while offset < bytes {
        let size = 1 << (bytes - offset).min(8).ilog2();
        pieces.push((offset as usize, size as u32));
        offset += size;
    }
    pieces
}

/// The offset of a hook in one of [`CheckHooks`]' arrays.
fn nth_hook(array: usize, index: u32) -> usize {
    array + index as usize * size_of::<usize>()
}

/// The same for a load or a store.
fn plain_hook(arrays: usize, space: Space, bytes: u32) -> usize {
    const SIZES: u32 = 4;
    nth_hook(arrays, SIZES * u32::from(space == Space::Shared) + bytes.ilog2())
}

fn loaded_type() -> Type {
    Type::structure(&[Type::int(64); 2])
}

fn modes(builder: &Builder, fields: &[(usize, Value)]) -> Value {
    fields.iter().fold(Value::u32(0), |packed, &(offset, value)| {
        builder.or(packed, builder.shl(builder.and(value, Value::u32(0xff)), Value::u32(8 * offset as u32)))
    })
}

struct Instrumenter<'a> {
    module: Module,
    target: Target,
    sites: &'a mut Sites,
    usages: HashMap<Value, Usage>,
    elements: HashMap<Value, scatters::Element>,
    bases: Bases,
    taints: Taints,
    private: PrivateTaints,
}

impl Instrumenter<'_> {
    fn visit(&mut self, instruction: Value) {
        self.taints.read_variables(self.sites, instruction);
        let builder = &Builder::before(instruction);
        match (instruction.opcode(), Marker::of(instruction)) {
            (Some(Opcode::LLVMLoad), _) => self.load(builder, instruction),
            (Some(Opcode::LLVMStore), _) => self.store(builder, instruction),
            (_, Some(Marker::Atomic(atomic))) => self.atomic(builder, atomic),
            (_, Some(Marker::Fence { site, order, scope, spaces })) => {
                let fields = [
                    (offset_of!(Modes, order), order),
                    (offset_of!(Modes, scope), scope),
                    (offset_of!(Modes, spaces), spaces),
                ];
                hook(builder, offset_of!(CheckHooks, fence), Type::void(), site, &[modes(builder, &fields)]);
                instruction.erase();
            }
            (_, Some(Marker::Barrier { predicate, .. })) => {
                self.taints.require(self.sites, instruction, &[predicate], Use::Operand)
            }
            (_, Some(Marker::MapToRank { .. } | Marker::RankOf(_))) => {
                self.taints.require(self.sites, instruction, &instruction.arguments(), Use::Address)
            }
            (_, Some(Marker::Wave(call))) => {
                self.taints.wave_call(self.sites, self.target, instruction, call)
            }
            _ if is_copy(instruction) => self.copy(builder, instruction),
            _ if instruction.calls(COPY_STEP) => {
                let (site, arguments) =
                    (instruction.operand(0).as_int().unwrap_or_default(), instruction.arguments());
                let offset = offset_of!(CheckHooks, copy_step);
                instruction.replace_with(hook(builder, offset, Type::int(64), site as u32, &arguments[1..]));
            }
            _ if instruction.calls("llvm.memset") => self.fill(builder, instruction),
            _ if instruction.calls(DEPENDENCE) => {
                let (site, waits) =
                    (instruction.operand(0).as_int().unwrap_or_default(), instruction.operand(1));
                hook(builder, offset_of!(CheckHooks, dependence), Type::void(), site as u32, &[waits]);
                instruction.erase();
            }
            _ if instruction.calls(ascend::EVENT) || instruction.calls(ASYNC_CALL) => {
                self.taints.require(self.sites, instruction, &instruction.arguments(), Use::Operand)
            }
            _ if is_pure(instruction) => self.taints.propagate(instruction),
            _ => self.taints.other(self.sites, &self.private, instruction),
        }
    }

    fn guard(&mut self, pointer: Value, bytes: Value, site: u32) -> Guard {
        self.sites.sites[site as usize].parameters = kernel_parameters(pointer);
        self.sites.sites[site as usize].is_in_own_shared = space_of(pointer) == Space::Shared;
        let bounds = Bounds::of(self.module, pointer, bytes);
        self.sites.sites[site as usize].object = bounds.and_then(|bounds| bounds.variable(self.module));
        let based = (bounds.is_none() && is_watched(pointer)).then(|| self.bases.of(self.module, pointer));
        Guard { site, bounds, based: based.flatten().map(|based| (based, bytes)) }
    }

    /// A subscript that leaves a member array is reported, but goes ahead if it stays inside its memory.
    fn check_member(
        &mut self,
        builder: &Builder,
        access: Value,
        pointer: Value,
        bytes: u64,
        kind: fn(Access) -> SiteKind,
    ) {
        for (bounds, described) in Bounds::of_members(self.module, pointer, Value::u64(bytes)) {
            let site =
                self.sites.add(access, kind(Access { bytes: bytes as u32, align: 1, volatile: false }));
            self.sites.sites[site as usize].object = Some(described);
            Guard { site, bounds: Some(bounds), based: None }.run(builder, |_| {});
        }
    }

    /// A site for each piece of a load or store. The first carries the whole access's alignment.
    fn piece_sites(
        &mut self,
        access: Value,
        pointer: Value,
        bytes: u64,
        kind: fn(Access) -> SiteKind,
    ) -> Vec<(usize, u32, u32)> {
        let usage = self.usages.remove(&access).unwrap_or_default();
        let parameters = kernel_parameters(pointer);
        let add = |(offset, bytes): (usize, u32)| {
            let align = if offset == 0 { access.alignment() } else { 1 };
            let site = self.sites.add(access, kind(Access { bytes, align, volatile: access.is_volatile() }));
            self.sites.sites[site as usize].usage = usage;
            self.sites.sites[site as usize].parameters.clone_from(&parameters);
            (offset, bytes, site)
        };
        pieces(bytes).into_iter().map(add).collect()
    }

    fn needs_check(&self, pointer: Value, bytes: Value) -> bool {
        !bytes.is_zero()
            && (is_watched(pointer)
                || self.private.covers(pointer)
                || Bounds::of(self.module, pointer, bytes).is_some())
    }

    fn load(&mut self, builder: &Builder, load: Value) {
        let (pointer, ty) = (load.operand(0), load.ty());
        let bytes = self.module.stored_size_of(ty);
        self.taints.require(self.sites, load, &[pointer], Use::Address);
        if !self.needs_check(pointer, Value::u64(bytes)) {
            return;
        }
        self.check_member(builder, load, pointer, bytes, SiteKind::Load);
        let pieces = self.piece_sites(load, pointer, bytes, SiteKind::Load);
        let guard = self.guard(pointer, Value::u64(bytes), pieces[0].2);
        let may_read_padding = may_read_padding(load);
        pieces
            .iter()
            .for_each(|piece| self.sites.sites[piece.2 as usize].usage.may_read_padding = may_read_padding);
        if let Some(variable) = self.private.describe(pointer) {
            self.sites.sites[guard.site as usize].object.get_or_insert(variable);
        }
        let untainted = Taint::none(self.module, ty);
        let result = guard.value(builder, builder.pair(ty.zero(), untainted.packed(builder)), |builder| {
            if !is_watched(pointer) {
                let taint = self.private.read(builder, pointer, ty, guard.site, !may_read_padding);
                // LLVM must not take a branch on what nothing has written for one that is never reached.
                return builder
                    .pair(builder.freeze(builder.load(ty, pointer).aligned(1)), taint.packed(builder));
            }
            let (slot, space, mut taint) = (builder.slot(ty), space_of(pointer), untainted);
            for &(offset, bytes, site) in &pieces {
                let address = builder.offset(builder.generic(pointer), offset);
                let sized = plain_hook(offset_of!(CheckHooks, load), space, bytes);
                let loaded = hook(builder, sized, loaded_type(), site, &[address]);
                let bits = builder.resize(builder.extract(loaded, 0), bytes * 8);
                builder.store(bits, builder.offset(slot, offset)).aligned(1);
                let origin = builder.resize(builder.extract(loaded, 1), 32);
                taint = taint.with_piece_from_hook(builder, origin, offset, bytes);
            }
            builder.pair(builder.load(ty, slot), taint.packed(builder))
        });
        let value = builder.extract(result, 0);
        self.taints.set(value, Taint::unpacked(builder, builder.extract(result, 1)));
        load.replace_with(value);
    }

    fn store(&mut self, builder: &Builder, store: Value) {
        let (value, pointer) = (store.operand(0), store.operand(1));
        let bytes = self.module.stored_size_of(value.ty());
        self.taints.require(self.sites, store, &[pointer], Use::Address);
        if self.private.is_printed(pointer) {
            self.taints.require(self.sites, store, &[value], Use::Print);
        }
        if !self.needs_check(pointer, Value::u64(bytes)) {
            return;
        }
        self.check_member(builder, store, pointer, bytes, SiteKind::Store);
        let pieces = self.piece_sites(store, pointer, bytes, SiteKind::Store);
        self.guard(pointer, Value::u64(bytes), pieces[0].2).run(builder, |builder| {
            if !is_watched(pointer) {
                self.private.write(builder, pointer, bytes, self.taints.get(value));
                builder.store(value, pointer).aligned(1).set_volatile(store.is_volatile());
                return;
            }
            if let Some(element) = self.elements.get(&store) {
                element.note(builder, pieces[0].2, pointer, value);
            }
            let (slot, space, taint) = (builder.slot(value.ty()), space_of(pointer), self.taints.get(value));
            builder.store(value, slot);
            for &(offset, bytes, site) in &pieces {
                let bits = builder
                    .freeze(builder.load(Type::int(bytes * 8), builder.offset(slot, offset)).aligned(1));
                let arguments = [
                    builder.offset(builder.generic(pointer), offset),
                    builder.resize(bits, 64),
                    taint.piece_for_hook(builder, offset, bytes),
                ];
                hook(
                    builder,
                    plain_hook(offset_of!(CheckHooks, store), space, bytes),
                    Type::void(),
                    site,
                    &arguments,
                );
            }
        });
        store.erase();
    }

    /// One side of a `memcpy` or `memset`.
    fn range(&mut self, call: Value, side: u32, bytes: Value, kind: fn(Access) -> SiteKind) -> Guard {
        let length = bytes.as_int().and_then(|bytes| u32::try_from(bytes).ok()).unwrap_or(0);
        let access = Access {
            bytes: length,
            align: call.argument_alignment(side),
            volatile: !call.operand(3).is_zero(),
        };
        if length > 0 {
            self.check_member(&Builder::before(call), call, call.operand(side), length.into(), kind);
        }
        let site = self.sites.add(call, kind(access));
        self.guard(call.operand(side), bytes, site)
    }

    fn copy(&mut self, builder: &Builder, call: Value) {
        let (to, from, bytes) = (call.operand(0), call.operand(1), builder.resize(call.operand(2), 64));
        self.taints.require(self.sites, call, &[to, from, call.operand(2)], Use::Address);
        if !self.needs_check(to, bytes) && !self.needs_check(from, bytes) {
            return;
        }
        let source = self.range(call, 1, bytes, SiteKind::Load);
        self.sites.sites[source.site as usize].usage = self.usages.remove(&call).unwrap_or_default();
        if let Some(variable) = self.private.describe(from) {
            self.sites.sites[source.site as usize].object.get_or_insert(variable);
        }
        let destination = self.range(call, 0, bytes, SiteKind::Store);
        let is_readable = source.value(builder, Value::bool(false), |builder| {
            destination.run(builder, |builder| {
                let arguments =
                    [Value::u32(destination.site), builder.generic(to), builder.generic(from), bytes];
                self.private.lend(builder, &[to, from], || {
                    hook(builder, offset_of!(CheckHooks, copy), Type::void(), source.site, &arguments);
                });
            });
            Value::bool(true)
        });
        // A bad source reads as zeros, like a bad load. An unwritten destination would be a second finding.
        if source.bounds.is_some() || source.based.is_some() {
            builder.when(builder.not(is_readable), |builder| {
                self.fill_with(builder, destination, to, Value::u32(0), bytes);
            });
        }
        call.erase();
    }

    fn fill(&mut self, builder: &Builder, call: Value) {
        let (to, bytes) = (call.operand(0), builder.resize(call.operand(2), 64));
        self.taints.require(self.sites, call, &call.arguments(), Use::Operand);
        if !self.needs_check(to, bytes) {
            return;
        }
        let guard = self.range(call, 0, bytes, SiteKind::Store);
        self.fill_with(builder, guard, to, builder.resize(call.operand(1), 32), bytes);
        call.erase();
    }

    fn fill_with(&mut self, builder: &Builder, guard: Guard, to: Value, byte: Value, bytes: Value) {
        guard.run(builder, |builder| {
            let arguments = [builder.generic(to), byte, bytes];
            self.private.lend(builder, &[to], || {
                hook(builder, offset_of!(CheckHooks, fill), Type::void(), guard.site, &arguments);
            });
        });
    }

    fn atomic(&mut self, builder: &Builder, atomic: AtomicCall) {
        let AtomicCall { call, site, cell, operand, expected, order, failure_order, scope } = atomic;
        self.taints.require(self.sites, call, &[cell], Use::Address);
        self.check_member(builder, call, cell, self.module.size_of(operand.ty()), SiteKind::Store);
        let guard = self.guard(cell, Value::u64(self.module.size_of(operand.ty())), site);
        let fields = [
            (offset_of!(Modes, order), order),
            (offset_of!(Modes, failure_order), failure_order),
            (offset_of!(Modes, scope), scope),
        ];
        let (modes, op) = (modes(builder, &fields), atomic.described(&self.sites.sites).operation.op);
        let perform = |builder: &Builder| {
            if let Some(kind) = WordAtomic::of(op).filter(|_| operand.ty() == Type::int(32)) {
                let [low, high] = [operand, expected].map(|half| builder.resize(builder.freeze(half), 64));
                let arguments = [cell, builder.or(low, builder.shl(high, Value::u64(32))), modes];
                let of_kind = nth_hook(offset_of!(CheckHooks, word_atomic), kind as u32);
                let loaded = hook(builder, of_kind, loaded_type(), site, &arguments);
                let old = builder.resize(builder.extract(loaded, 0), 32);
                return (old, builder.extract(loaded, 1));
            }
            let values = builder.slot(Type::int(128).array(2));
            builder.store(builder.resize(builder.freeze(operand), 128), values);
            builder.store(builder.resize(builder.freeze(expected), 128), builder.offset(values, 16));
            let flag =
                hook(builder, offset_of!(CheckHooks, atomic), Type::int(64), site, &[cell, values, modes]);
            (builder.load(operand.ty(), values), flag)
        };
        // A skipped compare-exchange succeeds, so that its retry loop ends.
        let old = if op.is_cas() { expected } else { expected.ty().zero() };
        let untainted = Taint::none(self.module, call.ty()).packed(builder);
        let skipped = builder.pair(builder.pair(old, Value::bool(true)), untainted);
        let outcome = guard.value(builder, skipped, |builder| {
            let (old, flag) = perform(builder);
            let (exchanged, origin) =
                (builder.resize(flag, 1), builder.resize(builder.lshr(flag, Value::u64(32)), 32));
            let taint = self.taints.after_atomic(builder, atomic, op, exchanged, origin);
            builder.pair(builder.pair(old, exchanged), taint.packed(builder))
        });
        let result = builder.extract(outcome, 0);
        self.taints.set(result, Taint::unpacked(builder, builder.extract(outcome, 1)));
        call.replace_with(result);
    }
}
