//! Executes a matrix instruction on the registers of a warp's lanes. The lanes' own code makes its memory accesses, in
//! wide pieces, so here a load or a store only passes elements from lane to lane.

mod arithmetic;
pub mod descriptor;
mod doubles;
mod layout;
pub mod warpgroup;

use std::sync::{LazyLock, OnceLock};

use atomscope_atomics::TensorCores;
use atomscope_image::matrix::{Element, Exchange, Instruction, LANES, MAX_REGISTERS, Product, Shape};

use arithmetic::MAX_ELEMENTS;
use layout::Layout;

/// A lane that takes no part is `None`. It gives zeros.
pub type Lanes<'a> = [Option<&'a mut Exchange>; LANES];

/// One of an exchange's arrays of registers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Field {
    Values,
    Undefined,
    Origins,
}

impl Field {
    fn of(self, exchange: &mut Exchange) -> &mut [u32; MAX_REGISTERS] {
        match self {
            Self::Values => &mut exchange.registers,
            Self::Undefined => &mut exchange.undefined,
            Self::Origins => &mut exchange.origins,
        }
    }
}

struct Plan {
    /// In the order of their registers.
    operands: Vec<Layout>,
    result: Layout,
    /// Without one, the result has the elements of the only operand.
    product: Option<Product>,
}

impl Plan {
    fn of(instruction: usize) -> &'static Self {
        static PLANS: LazyLock<Vec<OnceLock<Plan>>> =
            LazyLock::new(|| Instruction::all().iter().map(|_| OnceLock::new()).collect());
        PLANS[instruction].get_or_init(|| Self::new(Instruction::all()[instruction]))
    }

    fn new(instruction: Instruction) -> Self {
        let held = match instruction {
            Instruction::Rows { matrices, transposes, .. } => Layout::of_squares(matrices, transposes),
            Instruction::Whole { fragment, .. } => Layout::of_fragment(fragment, fragment.is_column_major),
            Instruction::Transpose => Layout::of_squares(1, true),
            Instruction::Multiply(product) => {
                let [result, operands @ ..] =
                    [product.d, product.a, product.b, product.c].map(|each| Layout::of_fragment(each, false));
                return Self { operands: operands.into(), result, product: Some(product) };
            }
        };
        let other = match instruction.tile() {
            Some(tile) => Layout::of_tile(tile, held.element),
            None => Layout::of_squares(1, false),
        };
        let (operand, result) = if instruction.stores() { (held, other) } else { (other, held) };
        Self { operands: vec![operand], result, product: None }
    }

    /// Fills in each operand's elements.
    fn gather(&self, lanes: &mut Lanes, field: Field, operands: &mut Operands) {
        let mut registers = [[0; MAX_REGISTERS]; LANES];
        for (registers, lane) in registers.iter_mut().zip(lanes) {
            if let Some(exchange) = lane {
                *registers = *field.of(exchange);
            }
        }
        let mut first = 0;
        for (layout, elements) in self.operands.iter().zip(operands) {
            // All the elements in a register have its origin.
            let (shifts, mask) =
                if field == Field::Origins { (0, u32::MAX) } else { (8, mask_of(layout.element)) };
            for (element, &(lane, byte)) in elements.iter_mut().zip(&layout.places) {
                *element =
                    registers[usize::from(lane)][first + usize::from(byte / 4)] >> (byte % 4 * shifts) & mask;
            }
            first += layout.registers;
        }
    }

    fn scatter(&self, lanes: &mut Lanes, field: Field, elements: &[u32]) {
        let mut registers = [[0; 8]; LANES];
        for (&element, &(lane, byte)) in elements.iter().zip(&self.result.places) {
            let register = &mut registers[usize::from(lane)][usize::from(byte / 4)];
            *register = if field == Field::Origins {
                element.max(*register)
            } else {
                *register | element << (byte % 4 * 8)
            };
        }
        for (registers, lane) in registers.iter().zip(lanes) {
            if let Some(exchange) = lane {
                field.of(exchange)[..8].copy_from_slice(registers);
            }
        }
    }
}

type Operands = [[u32; MAX_ELEMENTS]; 3];

fn mask_of(element: Element) -> u32 {
    u32::MAX >> (32 - 8 * element.bytes())
}

pub fn execute(lanes: &mut Lanes, chip: TensorCores) {
    let Some(first) = lanes.iter().flatten().next() else { return };
    if let instruction @ Instruction::Multiply(product) = Instruction::all()[first.instruction as usize]
        && instruction.has_doubles()
    {
        return doubles::multiply(product, lanes);
    }
    let (plan, is_checked) = (Plan::of(first.instruction as usize), first.is_checked != 0);
    let mut values = [[0; MAX_ELEMENTS]; 3];
    plan.gather(lanes, Field::Values, &mut values);
    if is_checked {
        pass_taints(plan, lanes, &values);
    }
    let [a, b, sums] = &mut values;
    let Some(product) = &plan.product else { return plan.scatter(lanes, Field::Values, a) };
    let count = |operand: usize| plan.operands[operand].places.len();
    arithmetic::multiply(product, chip, &a[..count(0)], &b[..count(1)], &mut sums[..count(2)]);
    plan.scatter(lanes, Field::Values, sums);
}

/// Follows each element by itself, since kernels leave the rows and columns that they do not need unwritten.
fn pass_taints(plan: &Plan, lanes: &mut Lanes, values: &Operands) {
    let given: usize = plan.operands.iter().map(|layout| layout.registers).sum();
    if lanes.iter().flatten().all(|lane| lane.origins[..given].iter().all(|&origin| origin == 0)) {
        return lanes
            .iter_mut()
            .flatten()
            .for_each(|lane| (lane.origins, lane.undefined) = ([0; MAX_REGISTERS], [0; MAX_REGISTERS]));
    }
    let [mut bits, mut origins] = [[[0; MAX_ELEMENTS]; 3]; 2];
    plan.gather(lanes, Field::Undefined, &mut bits);
    plan.gather(lanes, Field::Origins, &mut origins);
    for (origin, &bits) in origins.as_flattened_mut().iter_mut().zip(bits.as_flattened()) {
        *origin = if bits == 0 { 0 } else { *origin };
    }
    let (bits, origins) = match &plan.product {
        Some(product) => {
            let origins = spread(product, plan.result.places.len(), values, &origins);
            (origins.map(|origin| if origin == 0 { 0 } else { mask_of(product.d.element) }), origins)
        }
        None => (bits[0], origins[0]),
    };
    plan.scatter(lanes, Field::Undefined, &bits);
    plan.scatter(lanes, Field::Origins, &origins);
}

/// The origin of each of so many elements of D. An integer zero settles its product; a float's could meet a NaN.
fn spread(product: &Product, count: usize, values: &Operands, [a, b, c]: &Operands) -> [u32; MAX_ELEMENTS] {
    let (Shape { m, n, k }, mut origins) = (product.d.shape, [0; MAX_ELEMENTS]);
    let settles = |value: u32, origin: u32| product.d.element == Element::S32 && value == 0 && origin == 0;
    for (index, origin) in origins[..count].iter_mut().enumerate() {
        let (row, first_of_b) = (index / n, index / (m * n) * k * n + index % n);
        let term = |step: usize| {
            let (left, right) = (row * k + step, first_of_b + step * n);
            let is_settled = settles(values[0][left], a[left]) || settles(values[1][right], b[right]);
            if is_settled { 0 } else { a[left].max(b[right]) }
        };
        *origin = computed((0..k).map(term).fold(c[index], u32::max));
    }
    origins
}

/// A negative origin marks a value that has been computed on.
fn computed(origin: u32) -> u32 {
    origin.cast_signed().unsigned_abs().wrapping_neg()
}

/// Whether all the lanes gave a `wmma` load or store the same address and stride. Only checked code tells.
pub fn agree_on_place(lanes: &Lanes) -> bool {
    let mut exchanges = lanes.iter().flatten();
    let is_told = |first: &&&mut Exchange| {
        first.is_checked != 0
            && matches!(Instruction::all()[first.instruction as usize], Instruction::Whole { .. })
    };
    exchanges.next().filter(is_told).is_none_or(|first| exchanges.all(|other| other.place == first.place))
}
