//! On the CPU, a matrix instruction is one wave call, at which the runtime works on the registers of all the lanes.
//!
//! The lanes load a matrix before that call, or store it afterwards, with ordinary accesses. So these are checked like any
//! others. On the chip they are one access of the whole warp's, and so a second call keeps them apart from the lanes'
//! own, unless the code has no other access between them and the nearest barrier. That gives the chip's values. It
//! gives no order, since the memory model promises none.

use std::collections::{HashMap, HashSet};
use std::mem::offset_of;

use atomscope_atomics::Space;
use atomscope_image::matrix::{Exchange, Instruction, LANES, Product, Tile};
use atomscope_image::{Manner, SiteKind, WaveOp};

use super::Call;
use super::exchange::{self, get, put};
use crate::analysis::flow::{is_pure, predecessors};
use crate::analysis::pointers::{Access, accesses, space_of};
use crate::form::{Marker, Query, WaveCall};
use crate::ir::{Block, Builder, Module, Opcode, Type, Value};
use crate::sites::Sites;

const REGISTERS: usize = offset_of!(Exchange, registers);

pub fn expand(module: Module, checked: bool, sites: &mut Sites) {
    let calls = Call::all_in(module);
    let mut surroundings = Surroundings {
        instructions: calls.iter().map(|each| (each.call, each.instruction)).collect(),
        predecessors: HashMap::new(),
        sites,
    };
    let needs_meeting: Vec<bool> = calls.iter().map(|&call| surroundings.have_access_beside(call)).collect();
    for (call, needs_meeting) in calls.into_iter().zip(needs_meeting) {
        expand_call(call, needs_meeting, checked, sites);
    }
    super::warpgroup::expand(module, checked, sites);
}

fn expand_call(call: Call, needs_meeting: bool, checked: bool, sites: &mut Sites) {
    let (builder, instruction) = (&Builder::before(call.call), call.instruction);
    let ((place, mut operands), tile) = (call.arguments(), instruction.tile());
    let mut wave_call = |value| {
        let site = sites.add(call.call, SiteKind::Wave { op: WaveOp::Matrix, masked: true });
        Marker::Wave(WaveCall { site, mask: Value::u64(u32::MAX.into()), value, lane: Value::u32(0) })
            .emit(builder);
    };
    let mut results = instruction.registers().0;
    // The registers that `wmma` repeats are left out.
    match instruction {
        Instruction::Multiply(Product { a, b, .. }) => {
            operands.iter_mut().zip([a, b]).for_each(|(given, factor)| given.truncate(factor.registers()))
        }
        Instruction::Whole { fragment, .. } => results = fragment.registers(),
        _ => {}
    }
    if let Some(tile) = tile.filter(|_| !instruction.stores()) {
        if needs_meeting {
            wave_call(Value::u64(0));
        }
        operands.push(load(call.call, tile, &place));
    }

    let number = Instruction::all().iter().position(|&each| each == instruction).unwrap_or_default();
    put(builder, offset_of!(Exchange, instruction), Value::u32(number as u32));
    put(builder, offset_of!(Exchange, is_checked), Value::u32(checked.into()));
    if let (true, &[pointer, stride]) = (checked, &place[..]) {
        put(builder, offset_of!(Exchange, place), builder.address(pointer));
        put(builder, offset_of!(Exchange, place) + size_of::<u64>(), builder.resize(stride, 64));
    }
    operands
        .concat()
        .into_iter()
        .enumerate()
        .for_each(|(index, value)| put(builder, REGISTERS + 4 * index, value));
    wave_call(exchange::address(builder));
    let take = |count| (0..count).map(|index| get(builder, REGISTERS + 4 * index)).collect::<Vec<_>>();

    if let Some(tile) = tile.filter(|_| instruction.stores()) {
        store(call.call, tile, &place, &take(tile.pieces_per_lane() * tile.piece_bytes / 4));
        if needs_meeting {
            wave_call(Value::u64(0));
        }
        return call.replace_with(&[]);
    }
    let repeated = take(results).into_iter().cycle().take(instruction.registers().0);
    call.replace_with(&repeated.collect::<Vec<_>>());
}

/// The address of the lane's piece in this round, and, if some lanes have none, whether it has one.
fn piece(builder: &Builder, tile: Tile, place: &[Value], round: usize) -> (Value, Option<Value>) {
    let number = |number: usize| Value::u64(number as u64);
    let lane = Marker::Query { query: Query::Lane, dimension: 0 }.emit(builder);
    let has_one = (tile.pieces < LANES).then(|| builder.below(lane, number(tile.pieces)));
    let Some((element, per_line)) = tile.strided else { return (place[0], has_one) };
    let index = builder.add(lane, number(round * LANES));
    let (line, within) = (
        builder.binary(Opcode::LLVMUDiv, index, number(per_line)),
        builder.binary(Opcode::LLVMURem, index, number(per_line)),
    );
    let line_bytes = builder.mul(builder.resize(place[1], 64), number(element.bytes()));
    let offset = builder.add(builder.mul(line, line_bytes), builder.mul(within, number(tile.piece_bytes)));
    (builder.index(Type::int(8), place[0], &[offset]), has_one)
}

fn piece_type(tile: Tile) -> Type {
    Type::int(32).vector(tile.piece_bytes as u32 / 4)
}

fn load(call: Value, tile: Tile, place: &[Value]) -> Vec<Value> {
    let (builder, ty, mut registers) = (&Builder::before(call), piece_type(tile), Vec::new());
    for round in 0..tile.pieces_per_lane() {
        let (address, has_one) = piece(builder, tile, place, round);
        let read =
            |builder: &Builder| builder.load(ty, address).aligned(tile.piece_bytes as u32).located_at(call);
        let loaded =
            has_one.map_or_else(|| read(builder), |has_one| builder.choose(has_one, read, |_| ty.zero()));
        registers
            .extend((0..tile.piece_bytes as u32 / 4).map(|index| builder.extract_element(loaded, index)));
    }
    registers
}

fn store(call: Value, tile: Tile, place: &[Value], registers: &[Value]) {
    let builder = &Builder::before(call);
    for (round, registers) in registers.chunks(tile.piece_bytes / 4).enumerate() {
        let (address, has_one) = piece(builder, tile, place, round);
        let insert = |all, (index, &register): (u32, &Value)| builder.insert_element(all, index, register);
        let stored = (0..).zip(registers).fold(piece_type(tile).zero(), insert);
        let write = |builder: &Builder| {
            _ = builder.store(stored, address).aligned(tile.piece_bytes as u32).located_at(call)
        };
        has_one.map_or_else(|| write(builder), |has_one| builder.when(has_one, write));
    }
}

struct Surroundings<'a> {
    instructions: HashMap<Value, Instruction>,
    /// By function.
    predecessors: HashMap<Value, HashMap<Block, Vec<Block>>>,
    sites: &'a Sites,
}

/// What a walk from a load or store comes to.
#[derive(PartialEq, Eq)]
enum Found {
    Meeting,
    Access,
}

impl Surroundings<'_> {
    /// Whether a lane's own access may come before this load, or after this store, with no meeting of the warp between.
    fn have_access_beside(&mut self, Call { call, instruction }: Call) -> bool {
        if instruction.tile().is_none() {
            return false;
        }
        let (function, forwards) = (call.block().function(), instruction.stores());
        self.predecessors.entry(function).or_insert_with(|| predecessors(&function.blocks()));
        let step = if forwards { Value::next_instruction } else { Value::previous_instruction };
        let (mut pending, mut seen) = (vec![(call.block(), step(call))], HashSet::new());
        while let Some((block, start)) = pending.pop() {
            match std::iter::successors(start, |&each| step(each)).find_map(|each| self.judge(each, forwards))
            {
                Some(Found::Access) => return true,
                Some(Found::Meeting) => continue,
                None => {}
            }
            let earlier = || self.predecessors[&function].get(&block).cloned().unwrap_or_default();
            let next = if forwards { block.successors() } else { earlier() };
            if next.is_empty() && !function.is_kernel() {
                return true;
            }
            let start_of = if forwards { Block::first_instruction } else { Block::terminator };
            pending.extend(
                next.into_iter().filter(|&each| seen.insert(each)).map(|each| (each, Some(start_of(each)))),
            );
        }
        false
    }

    fn judge(&self, other: Value, from_store: bool) -> Option<Found> {
        if let Some(instruction) = self.instructions.get(&other) {
            // A load ends with its meeting, and a store starts with it.
            let found = if instruction.stores() == from_store { Found::Meeting } else { Found::Access };
            return instruction.tile().map(|_| found);
        }
        match Marker::of(other) {
            Some(Marker::Barrier { site, .. })
                if self.sites.sites[site as usize].manner == Manner::Ordinary =>
            {
                Some(Found::Meeting)
            }
            Some(Marker::Query { .. } | Marker::Opaque(_)) => None,
            Some(_) => Some(Found::Access),
            None if is_pure(other) => None,
            None => {
                let may_signal = other.is_op(Opcode::LLVMLoad) && other.is_volatile();
                let is_harmless = |all: Vec<Access>| {
                    all.iter()
                        .all(|each| space_of(each.pointer) == Space::Private || !(each.writes || from_store))
                };
                (may_signal || !accesses(other).is_some_and(is_harmless)).then_some(Found::Access)
            }
        }
    }
}
