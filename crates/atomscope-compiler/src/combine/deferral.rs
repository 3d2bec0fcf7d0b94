//! Where a variant accumulates its deferred atomics, and what keeps that from being noticed.

use atomscope_atomics::{Flavor, Operation, Space};
use atomscope_image::abi::MAX_TABLES;
use atomscope_image::{Combined, Separation, Site, TableCells};

use super::footprint::Footprint;
use super::placeholders::{Guard, emit_flush};
use super::retry_loops::LOOKS_FIRST;
use super::window::Window;
use super::{StandIn, Update};
use crate::form::atomics_in;
use crate::ir::{Builder, Substitutes, Value};
use crate::sites::Sites;

#[derive(Clone, Copy)]
pub enum Place {
    /// One cell for the whole launch, at this pointer in the kernel's code.
    Cell(Value),
    /// Any cells, found by their addresses.
    Table,
}

#[derive(Clone)]
pub struct Accumulator {
    pub place: Place,
    pub update: Update,
    pub sites: Vec<u32>,
    /// It matters to floats only.
    pub(super) flavor: Flavor,
    /// Its atomics' cells.
    pub(super) cells: Vec<Footprint>,
    /// The accesses that may meet those while it holds something for them.
    pub(super) guarded: Vec<Footprint>,
}

#[derive(Clone, Default)]
pub struct Deferral {
    pub accumulators: Vec<Accumulator>,
    /// The instructions before which the group flushes.
    pub(super) flushes: Vec<Value>,
    /// What the launch must show, for the guards that were left out.
    pub(super) separation: Option<Separation>,
    /// It has guards that another form leaves out.
    pub(super) stands_in: bool,
}

impl Deferral {
    pub fn has(&self, site: u32) -> bool {
        self.accumulators.iter().any(|each| each.sites.contains(&site))
    }

    pub fn has_flushes(&self) -> bool {
        !self.flushes.is_empty()
    }

    /// Whether float sums may round differently.
    pub fn rounds(&self) -> bool {
        self.accumulators.iter().any(|each| each.update.rounds())
    }

    /// A copy of the kernel, with placeholders for the flushes and guards.
    pub fn prepare(&self, kernel: Value) -> Value {
        let copy = kernel.clone_declaration();
        let mut copies = Substitutes::for_parameters(kernel, copy);
        copies.copy_blocks(&kernel.blocks(), copy);
        self.flushes.iter().for_each(|&point| emit_flush(&Builder::before(copies.of(point))));
        for (index, accumulator) in self.accumulators.iter().enumerate() {
            for access in &accumulator.guarded {
                let [pointer, bytes] = [access.pointer, access.bytes].map(|each| copies.of(each));
                let builder = Builder::before(copies.of(access.instruction));
                Guard::emit(&builder, index, pointer, bytes, access.alignment);
            }
        }
        copy
    }

    /// For a back end that has no registers to spare. `None` if there are too many cells for that.
    pub fn with_tables_only(&self) -> Option<Self> {
        let table = |each: &Accumulator| Accumulator { place: Place::Table, ..each.clone() };
        let accumulators: Vec<Accumulator> = self.accumulators.iter().map(table).collect();
        (accumulators.len() <= MAX_TABLES).then(|| Self { accumulators, ..self.clone() })
    }

    /// What the runtime needs to know of a variant that has it.
    pub fn describe(&self) -> Combined {
        let tables = self.accumulators.iter().filter(|each| matches!(each.place, Place::Table));
        let table = |&Accumulator { update, flavor, .. }: &Accumulator| TableCells {
            operation: Operation { op: update.op, ty: update.ty, flavor },
            identity: update.identity_bits(),
        };
        Combined {
            reorders_floats: self.rounds(),
            separation: self.separation.clone(),
            tests_addresses: self.stands_in,
            tables: tables.map(table).collect(),
            ..Combined::default()
        }
    }
}

impl Accumulator {
    /// Replaces each copy of its atomics in a function by `defer(cell, operand)`.
    pub fn replace_atomics(
        &self,
        function: Value,
        sites: &[Site],
        mut defer: impl FnMut(&Builder, Value, Value),
    ) {
        for call in atomics_in(function).filter(|call| self.sites.contains(&call.site)) {
            let (builder, written) = (Builder::before(call.call), call.described(sites).operation.op);
            defer(&builder, call.cell, self.update.operand(&builder, written, call.operand));
            call.call.replace_with(call.call.ty().undefined());
        }
    }

    /// The atomic that applies what it holds to global memory.
    pub fn direct(&self, sites: &mut Sites) -> StandIn {
        let looks_first = self.cells.iter().any(|each| each.instruction.has_attribute(LOOKS_FIRST));
        StandIn::new(sites, self.sites[0], self.update, Space::Global).looking_first(looks_first)
    }

    /// The few cells that all its atomics keep to, if they do. Other data may lie among those, and a guard would take
    /// every access to that for a hit.
    pub fn window(&self) -> Option<Window> {
        if self.is_guarded() {
            return None;
        }
        let module = self.cells[0].instruction.block().function().module();
        let mut windows =
            self.cells.iter().map(|each| Window::of(module, each.pointer, self.update.ty.bytes()));
        let first = windows.next()??;
        windows.try_fold(first, |all, each| {
            each.filter(|each| each.start == all.start)
                .map(|each| Window { cells: all.cells.max(each.cells), ..all })
        })
    }

    pub fn is_guarded(&self) -> bool {
        !self.guarded.is_empty()
    }

    /// Takes over another's atomics.
    pub(super) fn absorb(&mut self, other: Self) {
        let is_new = |access: &Footprint| {
            self.guarded
                .iter()
                .all(|own| (own.instruction, own.pointer) != (access.instruction, access.pointer))
        };
        let guarded: Vec<Footprint> = other.guarded.into_iter().filter(is_new).collect();
        self.guarded.extend(guarded);
        self.sites.extend(other.sites);
        self.cells.extend(other.cells);
    }
}
