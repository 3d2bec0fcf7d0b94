//! The values that each call is tried on, and the driver's file format.

use atomscope_atomics::{Op, Order, Scope, Space, Target, Type};

use super::source::Variant;

/// Two waves of the widest kind.
pub const GROUP: usize = 128;
/// Enough groups that CPU threads overlap.
pub const MAX_ITEMS: usize = 128 * GROUP;

/// One launch. Each run of `sharers` work-items has one cell.
pub struct Job<'a> {
    pub variant: &'a Variant,
    /// Global or shared.
    pub space: Space,
    pub sharers: usize,
    pub cells: Vec<u128>,
    pub operands: Vec<u128>,
    pub expected: Vec<u128>,
}

/// What the driver saw.
pub struct Observed {
    pub cells: Vec<u128>,
    pub results: Vec<u128>,
    pub flags: Vec<u8>,
}

fn mask(ty: Type) -> u128 {
    u128::MAX >> (128 - ty.bits())
}

/// The bits of a float type's infinity, of its 1.0, and of its least normal number.
fn float_landmarks(ty: Type) -> (u128, u128, u128) {
    let fraction_bits = match ty {
        Type::F16 => 10,
        Type::Bf16 => 7,
        Type::F32 => 23,
        _ => 52,
    };
    let infinity = mask(ty) >> 1 >> fraction_bits << fraction_bits;
    (infinity, infinity >> 1 & infinity, 1 << fraction_bits)
}

pub fn is_nan(ty: Type, bits: u128) -> bool {
    ty.is_float() && bits & mask(ty) >> 1 > float_landmarks(ty).0
}

/// Sixteen values around which arithmetic wraps, rounds, flushes or changes sign.
fn edge_values(ty: Type) -> [u128; 16] {
    let (all, sign) = (mask(ty), 1 << (ty.bits() - 1));
    if ty.element() != ty {
        let edges = edge_values(ty.element());
        return std::array::from_fn(|index| pack(ty, |element| edges[(index + 5 * element) % 16]));
    }
    if !ty.is_float() {
        let half = 1 << (ty.bits() / 2);
        return [
            0,
            1,
            2,
            4,
            5,
            6,
            half - 1,
            half,
            half + 1,
            all / 3,
            all / 3 * 2,
            sign - 1,
            sign,
            sign + 1,
            all - 1,
            all,
        ];
    }
    let (infinity, one, normal) = float_landmarks(ty);
    // Half of 1.0's last place: adding it is a tie.
    let tie = one - normal * (u128::from(normal.ilog2()) + 1);
    let nan = infinity | (normal / 2);
    let (denormal, largest) = (normal - 1, infinity - 1);
    let minus = |bits| sign | bits;
    [
        0,
        sign,
        one,
        minus(one),
        one + 1,
        tie,
        1,
        minus(3),
        denormal,
        normal,
        minus(normal + 1),
        largest,
        infinity,
        minus(infinity),
        nan,
        minus(nan + 1),
    ]
}

fn pack(ty: Type, element: impl Fn(usize) -> u128) -> u128 {
    (0..ty.elements())
        .fold(0, |packed, index| packed | element(index as usize) << (index * ty.element().bits()))
}

fn noise(item: usize) -> u128 {
    let mixed = (item as u128 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835);
    mixed ^ mixed >> 67
}

impl<'a> Job<'a> {
    /// Every pair of edge values, each in a cell of its own.
    pub fn alone(variant: &'a Variant, space: Space) -> Self {
        let edges = edge_values(variant.operation.ty);
        let column = |pick: fn(usize, usize) -> usize| {
            (0..256).map(|item| edges[pick(item / 16, item % 16)]).collect()
        };
        // A compare-exchange expects the cell's own value, or one of its neighbours in the list.
        let expected = column(|cell, operand| cell ^ (operand % 3));
        Self {
            variant,
            space,
            sharers: 1,
            cells: column(|cell, _| cell),
            operands: column(|_, operand| operand),
            expected,
        }
    }

    /// As many work-items on each cell as the scope covers.
    pub fn contended(variant: &'a Variant, space: Space, target: Target) -> Option<Self> {
        let sharers = match variant.scope {
            Scope::Thread => return None,
            Scope::Wave => target.wave_width() as usize,
            Scope::Device if space == Space::Global && variant.order == Order::Relaxed => MAX_ITEMS,
            Scope::Device | Scope::System if space == Space::Global => 2 * GROUP,
            _ => GROUP,
        };
        variant.can_be_contended().then(|| Self::shared_by(variant, space, sharers))
    }

    /// Operands that keep the cell changing, so that a lost update shows.
    pub fn shared_by(variant: &'a Variant, space: Space, sharers: usize) -> Self {
        let (op, ty) = (variant.operation.op, variant.operation.ty);
        let items = sharers.max(2 * GROUP);
        let element = ty.element();
        let one = if ty.is_float() { float_landmarks(element).1 } else { 0 };
        let bit = |item| 1 << (noise(item) % u128::from(ty.bits()));
        let rising = |item: usize| (one + item as u128 + noise(item) % 8).wrapping_sub(GROUP as u128);
        let operand = |item| match op {
            // Equal operands round alike in any order.
            Op::Add | Op::Sub if ty.is_float() => pack(ty, |_| one),
            Op::Cas | Op::WeakCas => one + noise(item) % 3,
            Op::And => !bit(item),
            Op::Or => bit(item),
            Op::Min => rising(items - item),
            Op::Max => rising(item),
            Op::Inc | Op::Dec => 37,
            _ => noise(item),
        };
        let initial = match op {
            Op::And => u128::MAX,
            Op::Min => rising(items),
            Op::Max => rising(0),
            _ => pack(ty, |_| one),
        };
        let column = |value: &dyn Fn(usize) -> u128| (0..items).map(|item| value(item) & mask(ty)).collect();
        let expected = column(&|item| one + noise(item + items) % 3);
        Self { variant, space, sharers, cells: column(&|_| initial), operands: column(&operand), expected }
    }

    fn width(&self) -> usize {
        self.variant.operation.ty.bytes() as usize
    }

    pub fn write(&self, file: &mut Vec<u8>) {
        let (items, width) = (self.cells.len(), self.width());
        let header = [
            self.variant.kernel,
            self.variant.case,
            items,
            self.sharers,
            usize::from(self.space == Space::Shared),
            width,
        ];
        header.iter().for_each(|field| file.extend_from_slice(&(*field as u32).to_le_bytes()));
        let column = |values: &[u128]| {
            let end = file.len() + items * width;
            values.iter().for_each(|value| file.extend_from_slice(&value.to_le_bytes()[..width]));
            file.resize(end, 0);
        };
        [&self.cells[..items / self.sharers], &[], &self.operands, &self.expected]
            .into_iter()
            .for_each(column);
        file.resize(file.len() + items, 0);
    }

    /// Takes this job's part off the front of the driver's output.
    pub fn read(&self, file: &mut &[u8]) -> Observed {
        let (items, width) = (self.cells.len(), self.width());
        let own = file.split_off(..items * (4 * width + 1)).expect("the driver ran every job");
        let value = |bytes: &[u8]| {
            let mut wide = [0; 16];
            wide[..width].copy_from_slice(bytes);
            u128::from_le_bytes(wide)
        };
        let column = |index: usize, count: usize| {
            own[index * items * width..].chunks(width).take(count).map(value).collect()
        };
        Observed {
            cells: column(0, items / self.sharers),
            results: column(1, items),
            flags: own[4 * items * width..].into(),
        }
    }
}
