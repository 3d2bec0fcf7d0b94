//! Executes `wgmma` on the registers of a warpgroup's threads. It is cut into products of the size that a warp's own
//! instructions have, and the registers of each lie as theirs do.

use atomscope_atomics::TensorCores;
use atomscope_image::matrix::{Element, Fragment, LANES, Product, Role, Shape, Unit};
use atomscope_image::warpgroup::{Exchange, FIRST_OF_A, FIRST_OF_B, FLAGS, Flag, Form, ROWS, THREADS, WARPS};

use super::arithmetic::{self, MAX_ELEMENTS};
use super::descriptor::SharedFactor;
use super::{Operands, computed, mask_of, spread};
use crate::Address;

const WARP_ROWS: usize = ROWS / WARPS;

/// A thread that takes no part is `None`. It gives zeros.
pub type Threads<'a> = [Option<&'a mut Exchange>; THREADS];

/// One instruction, as its first thread has described it.
pub struct WarpgroupProduct {
    form: Form,
    flags: u32,
    is_checked: bool,
    /// It is empty if A is in registers.
    pub a: SharedFactor,
    pub b: SharedFactor,
}

/// Whether all the threads gave the same descriptors and flags.
pub fn agree(threads: &Threads) -> bool {
    fn settings(thread: &Exchange) -> &[u32] {
        let holds_a = thread.registers[FLAGS] >> Flag::HoldsA as u32 & 1 != 0;
        &thread.registers[if holds_a { FIRST_OF_B } else { FIRST_OF_A }..]
    }
    let mut all = threads.iter().flatten().map(|thread| settings(thread));
    all.next().is_none_or(|first| all.all(|other| other == first))
}

/// Where a warp holds an element of A or D: the lane, the register and the first bit. Each four lanes share a row, in
/// which each has a *run* of neighbours. A lane's runs alternate between the upper and the lower eight rows.
#[inline]
fn place(row: usize, column: usize, run: usize, size: usize) -> (usize, usize, usize) {
    let byte = ((column / (4 * run) * 2 + row / 8) * run + column % run) * size;
    (row % 8 * 4 + column / run % 4, byte / 4, byte % 4 * 8)
}

impl WarpgroupProduct {
    /// The factors have yet to be read. `shared` is the start of the group's shared memory.
    pub fn new(first: &Exchange, shared: Address) -> Self {
        let (form, flags) = (Form::all()[first.instruction as usize], first.registers[FLAGS]);
        let has = |flag: Flag| flags >> flag as u32 & 1 != 0;
        let factor = |register: usize, lines, transposes| {
            let descriptor =
                u64::from(first.registers[register + 1]) << 32 | u64::from(first.registers[register]);
            SharedFactor::new(descriptor, lines, has(transposes), shared)
        };
        let a = if has(Flag::HoldsA) {
            SharedFactor::default()
        } else {
            factor(FIRST_OF_A, ROWS, Flag::TransposesA)
        };
        let b = factor(FIRST_OF_B, form.columns, Flag::TransposesB);
        Self { form, flags, is_checked: first.is_checked != 0, a, b }
    }

    fn has(&self, flag: Flag) -> bool {
        self.flags >> flag as u32 & 1 != 0
    }

    pub fn execute(&self, threads: &mut Threads, chip: TensorCores) {
        let (form, depth) = (self.form, self.form.depth());
        let has_taints = self.is_checked && self.has_taints(threads);
        let [mut values, mut origins]: [Operands; 2] = [[[0; MAX_ELEMENTS]; 3]; 2];
        let width = MAX_ELEMENTS / depth.max(WARP_ROWS);
        for (warp, lanes) in threads.chunks_mut(LANES).enumerate() {
            self.gather_a(warp, lanes, &mut values[0], has_taints.then_some(&mut origins[0]));
            for first in (0..form.columns).step_by(width) {
                let shape = Shape { m: WARP_ROWS, n: width.min(form.columns - first), k: depth };
                let (product, count) = (self.part(shape), shape.m * shape.n);
                self.gather_b(first, shape, &mut values[1], has_taints.then_some(&mut origins[1]));
                self.gather_d(lanes, first, shape, &mut values[2], has_taints.then_some(&mut origins[2]));
                let results = has_taints.then(|| spread(&product, count, &values, &origins));
                let [a, b, sums] = &mut values;
                arithmetic::multiply(
                    &product,
                    chip,
                    &a[..shape.m * depth],
                    &b[..depth * shape.n],
                    &mut sums[..count],
                );
                self.scatter_d(lanes, first, shape, sums, results.as_ref());
            }
        }
        if self.is_checked {
            threads.iter_mut().flatten().for_each(|thread| self.settle_taints(thread, has_taints));
        }
    }

    fn part(&self, shape: Shape) -> Product {
        let Form { d, a, b, saturates, .. } = self.form;
        let fragment = |role, element| Fragment { shape, role, element, is_column_major: role == Role::B };
        let (a, b, d) = (fragment(Role::A, a), fragment(Role::B, b), fragment(Role::Sum, d));
        Product { unit: Unit::Warpgroup, d, a, b, c: d, saturates }
    }

    fn has_taints(&self, threads: &Threads) -> bool {
        let sums = if self.has(Flag::Accumulates) { self.form.sum_registers() } else { 0 };
        let any = |origins: &[u32]| origins.iter().fold(0, |any, origin| any | origin) != 0;
        let in_registers = |thread: &&mut Exchange| {
            any(&thread.origins[..sums]) || any(&thread.origins[FIRST_OF_A..FIRST_OF_B])
        };
        !self.a.origins.is_empty() || !self.b.origins.is_empty() || threads.iter().flatten().any(in_registers)
    }

    /// Clears D's taints if none was passed on. An uninitialised descriptor or flag spoils all of D.
    fn settle_taints(&self, thread: &mut Exchange, were_passed: bool) {
        let (settings, count) =
            (if self.has(Flag::HoldsA) { FIRST_OF_B } else { FIRST_OF_A }, self.form.sum_registers());
        let origin = thread.origins[settings..].iter().copied().max().unwrap_or_default();
        if origin != 0 || !were_passed {
            thread.origins[..count].fill(computed(origin));
            thread.undefined[..count].fill(if origin == 0 { 0 } else { u32::MAX });
        }
    }

    /// The bit to flip in each element of a factor.
    fn sign(&self, negates: Flag) -> u32 {
        u32::from(self.has(negates)) << (8 * self.form.a.bytes() - 1)
    }

    fn gather_a(
        &self,
        warp: usize,
        lanes: &Lanes,
        values: &mut Elements,
        mut origins: Option<&mut Elements>,
    ) {
        let (element, depth, sign) = (self.form.a, self.form.depth(), self.sign(Flag::NegatesA));
        for index in 0..WARP_ROWS * depth {
            let (row, step) = (index / depth, index % depth);
            let (value, origin) = if self.has(Flag::HoldsA) {
                let (lane, register, bit) = place(row, step, 4 / element.bytes(), element.bytes());
                held(lanes, (lane, FIRST_OF_A + register, bit), element, origins.is_some())
            } else {
                stored(&self.a, warp * WARP_ROWS + row, step, element)
            };
            values[index] = value ^ sign;
            origins.iter_mut().for_each(|origins| origins[index] = origin);
        }
    }

    fn gather_b(
        &self,
        first: usize,
        shape: Shape,
        values: &mut Elements,
        mut origins: Option<&mut Elements>,
    ) {
        let sign = self.sign(Flag::NegatesB);
        for step in 0..shape.k {
            for column in 0..shape.n {
                let (value, origin) = stored(&self.b, first + column, step, self.form.b);
                values[step * shape.n + column] = value ^ sign;
                origins.iter_mut().for_each(|origins| origins[step * shape.n + column] = origin);
            }
        }
    }

    fn gather_d(
        &self,
        lanes: &Lanes,
        first: usize,
        shape: Shape,
        values: &mut Elements,
        mut origins: Option<&mut Elements>,
    ) {
        let (element, accumulates) = (self.form.d, self.has(Flag::Accumulates));
        for row in 0..shape.m {
            for column in 0..shape.n {
                let place = place(row, first + column, 2, element.bytes());
                let (value, origin) =
                    if accumulates { held(lanes, place, element, origins.is_some()) } else { (0, 0) };
                values[row * shape.n + column] = value;
                origins.iter_mut().for_each(|origins| origins[row * shape.n + column] = origin);
            }
        }
    }

    fn scatter_d(
        &self,
        lanes: &mut Lanes,
        first: usize,
        shape: Shape,
        values: &Elements,
        origins: Option<&Elements>,
    ) {
        let (size, mask) = (self.form.d.bytes(), mask_of(self.form.d));
        for row in 0..shape.m {
            for column in 0..shape.n {
                let ((lane, register, bit), index) =
                    (place(row, first + column, 2, size), row * shape.n + column);
                let Some(thread) = &mut lanes[lane] else { continue };
                // A register's lower element comes first, and replaces all that was there.
                let kept = |old: u32| if bit == 0 { 0 } else { old };
                thread.registers[register] = kept(thread.registers[register]) | values[index] << bit;
                if let Some(origin) = origins.map(|origins| origins[index]) {
                    thread.origins[register] = kept(thread.origins[register]).max(origin);
                    thread.undefined[register] =
                        kept(thread.undefined[register]) | if origin == 0 { 0 } else { mask << bit };
                }
            }
        }
    }
}

type Lanes<'a> = [Option<&'a mut Exchange>];
type Elements = [u32; MAX_ELEMENTS];

/// An element in a register, and its origin if that is wanted.
#[inline]
fn held(
    lanes: &Lanes,
    (lane, register, bit): (usize, usize, usize),
    element: Element,
    has_taints: bool,
) -> (u32, u32) {
    let Some(thread) = &lanes[lane] else { return (0, 0) };
    let is_tainted = has_taints && thread.undefined[register] >> bit & mask_of(element) != 0;
    (
        thread.registers[register] >> bit & mask_of(element),
        if is_tainted { thread.origins[register] } else { 0 },
    )
}

/// An element in shared memory, and its origin.
#[inline]
fn stored(factor: &SharedFactor, line: usize, step: usize, element: Element) -> (u32, u32) {
    let start = factor.offset(line, step, element.bytes());
    let range = start..start + element.bytes();
    let value = match factor.bytes[range.clone()] {
        [only] => only.into(),
        [low, high] => u16::from_le_bytes([low, high]).into(),
        ref word => u32::from_le_bytes(word.try_into().unwrap_or_default()),
    };
    (value, factor.origins.get(range).and_then(|origins| origins.iter().copied().max()).unwrap_or_default())
}
