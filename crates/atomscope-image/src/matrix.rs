//! NVIDIA's matrix instructions: which there are, what they take, and how CPU code hands one to the runtime.
//!
//! The 32 lanes of a warp execute one together. Each lane holds a *fragment* of each matrix in 32-bit registers.

use std::sync::LazyLock;

pub const LANES: usize = 32;
/// The most registers that a lane gives an instruction.
pub const MAX_REGISTERS: usize = 32;

/// What a lane brings to a [`WaveOp::Matrix`](crate::WaveOp::Matrix), which leaves the results in the first registers.
#[repr(C)]
pub struct Exchange<const REGISTERS: usize = MAX_REGISTERS> {
    /// An index into [`Instruction::all`].
    pub instruction: u32,
    /// Only checked code fills in the fields after `registers`, and sets this to 1.
    pub is_checked: u32,
    pub registers: [u32; REGISTERS],
    /// For each register, as [`Item::taint`](crate::abi::Item::taint) and the uninitialised bits.
    pub origins: [u32; REGISTERS],
    pub undefined: [u32; REGISTERS],
    /// The address and stride of a `wmma` load or store, on which the lanes must agree.
    pub place: [u64; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F16,
    Bf16,
    Tf32,
    F32,
    S8,
    U8,
    S32,
    E4M3,
    E5M2,
    /// One takes two registers, the lower word first.
    F64,
}

impl Element {
    /// `mma.h` numbers them in this order.
    pub const ALL: [Self; 10] = [
        Self::F16,
        Self::Bf16,
        Self::Tf32,
        Self::F32,
        Self::S8,
        Self::U8,
        Self::S32,
        Self::E4M3,
        Self::E5M2,
        Self::F64,
    ];

    pub fn name(self) -> &'static str {
        ["f16", "bf16", "tf32", "f32", "s8", "u8", "s32", "e4m3", "e5m2", "f64"][self as usize]
    }

    #[inline]
    pub fn bytes(self) -> usize {
        match self {
            Self::S8 | Self::U8 | Self::E4M3 | Self::E5M2 => 1,
            Self::F16 | Self::Bf16 => 2,
            Self::Tf32 | Self::F32 | Self::S32 => 4,
            Self::F64 => 8,
        }
    }
}

/// Of D = A * B + C, where A has `m` rows and `k` columns, and B has `n` columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl Shape {
    /// Volta's for halves, in which each eight lanes compute a product of their own.
    pub const QUADS: Self = Self { m: 8, n: 8, k: 4 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    A,
    B,
    /// C or D.
    Sum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fragment {
    pub shape: Shape,
    pub role: Role,
    pub element: Element,
    /// In memory. A sum that is not loaded or stored counts as row-major.
    pub is_column_major: bool,
}

impl Fragment {
    /// The matrix's rows and columns.
    pub fn extent(self) -> [usize; 2] {
        let Shape { m, n, k } = self.shape;
        match self.role {
            Role::A => [m, k],
            Role::B => [k, n],
            Role::Sum => [m, n],
        }
    }

    /// How many of a lane's registers differ from each other.
    pub fn registers(self) -> usize {
        let products = if self.shape == Shape::QUADS && self.element != Element::F64 { 4 } else { 1 };
        products * self.extent().iter().product::<usize>() * self.element.bytes() / (4 * LANES)
    }

    /// `wmma` repeats the registers of an `f16` factor until there are eight.
    pub fn wmma_registers(self) -> usize {
        if self.element == Element::F16 && self.role != Role::Sum { 8 } else { self.registers() }
    }

    fn layout(self) -> &'static str {
        if self.is_column_major { "col" } else { "row" }
    }
}

/// The memory that an instruction accesses, as the CPU does so: lane `l` takes pieces `l`, `l + 32` and so on.
#[derive(Clone, Copy)]
pub struct Tile {
    pub pieces: usize,
    /// Also their alignment.
    pub piece_bytes: usize,
    /// With `wmma`, the element and the pieces in one row or column. Otherwise each lane has a piece's own address.
    pub strided: Option<(Element, usize)>,
}

impl Tile {
    pub fn pieces_per_lane(self) -> usize {
        self.pieces.div_ceil(LANES)
    }
}

/// Which instruction multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Mma,
    Wmma,
    /// A part of a [`wgmma`](crate::warpgroup).
    Warpgroup,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Product {
    pub unit: Unit,
    pub d: Fragment,
    pub a: Fragment,
    pub b: Fragment,
    pub c: Fragment,
    pub saturates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Instruction {
    /// `ldmatrix` and `stmatrix`, which move so many 8 by 8 matrices of 16-bit elements.
    Rows { stores: bool, matrices: usize, transposes: bool },
    /// `wmma.load` and `wmma.store`.
    Whole { stores: bool, fragment: Fragment },
    /// `movmatrix`
    Transpose,
    /// `mma` and `wmma.mma`.
    Multiply(Product),
}

impl Instruction {
    /// All that atomscope has.
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<Instruction>> = LazyLock::new(list);
        &ALL
    }

    /// By PTX's name with no state space. As in PTX, only the order of the types and of the layouts matters.
    pub fn named(name: &str) -> Option<Self> {
        static NAMES: LazyLock<Vec<String>> =
            LazyLock::new(|| Instruction::all().iter().map(|each| sorted_name(&each.name())).collect());
        let wanted = sorted_name(name);
        NAMES.iter().position(|name| *name == wanted).map(|index| Self::all()[index])
    }

    /// PTX's, with no state space.
    pub fn name(self) -> String {
        let shape = |Shape { m, n, k }| format!("m{m}n{n}k{k}");
        match self {
            Self::Rows { stores, matrices, transposes } => {
                let (verb, trans) =
                    (if stores { "st" } else { "ld" }, if transposes { ".trans" } else { "" });
                format!("{verb}matrix.sync.aligned.m8n8.x{matrices}{trans}.b16")
            }
            Self::Whole { stores, fragment } => {
                let what =
                    if stores { "store.d" } else { ["load.a", "load.b", "load.c"][fragment.role as usize] };
                let (layout, element) = (fragment.layout(), fragment.element.name());
                format!("wmma.{what}.sync.aligned.{layout}.{}.{element}", shape(fragment.shape))
            }
            Self::Transpose => "movmatrix.sync.aligned.m8n8.trans.b16".into(),
            Self::Multiply(Product { unit, d, a, b, c, saturates }) => {
                let is_wmma = unit == Unit::Wmma;
                let named = if is_wmma && a.element == Element::F16 { &[d, c][..] } else { &[d, a, b, c] };
                let types: Vec<&str> = named.iter().map(|each| each.element.name()).collect();
                let (shape, types, layouts) =
                    (shape(d.shape), types.join("."), [a.layout(), b.layout()].join("."));
                let limit = if saturates { ".satfinite" } else { "" };
                if is_wmma {
                    format!("wmma.mma.sync.aligned.{layouts}.{shape}.{types}{limit}")
                } else {
                    format!("mma.sync.aligned.{shape}.{layouts}{limit}.{types}")
                }
            }
        }
    }

    /// The version of the first chip that has it.
    pub fn since(self) -> (u32, u32) {
        let by_factor = |element, integers| match element {
            Element::Bf16 | Element::Tf32 | Element::F64 => (8, 0),
            Element::S8 | Element::U8 | Element::S32 => integers,
            Element::F16 | Element::F32 => (7, 0),
            Element::E4M3 | Element::E5M2 => (8, 9),
        };
        match self {
            Self::Rows { stores: true, .. } => (9, 0),
            Self::Rows { .. } | Self::Transpose => (7, 5),
            Self::Whole { fragment, .. } if fragment.shape.k == 8 => (8, 0),
            Self::Whole { fragment: a, .. } | Self::Multiply(Product { unit: Unit::Wmma, a, .. }) => {
                by_factor(a.element, (7, 2))
            }
            Self::Multiply(Product { a, .. }) => match (a.shape.m, a.shape.k, a.element) {
                (8, _, element) => by_factor(element, (7, 5)),
                (_, 8, Element::F16) => (7, 5),
                (.., Element::F64) => (9, 0),
                (.., Element::E4M3 | Element::E5M2) => (8, 9),
                _ => (8, 0),
            },
        }
    }

    /// Whether each two of its registers are one in PTX.
    pub fn has_doubles(self) -> bool {
        matches!(self, Self::Multiply(product) if product.d.element == Element::F64)
    }

    pub fn stores(self) -> bool {
        matches!(self, Self::Rows { stores: true, .. } | Self::Whole { stores: true, .. })
    }

    pub fn tile(self) -> Option<Tile> {
        match self {
            Self::Rows { matrices, .. } => {
                Some(Tile { pieces: 8 * matrices, piece_bytes: 16, strided: None })
            }
            Self::Whole { fragment, .. } => {
                let [rows, columns] = fragment.extent();
                let (lines, length) =
                    if fragment.is_column_major { (columns, rows) } else { (rows, columns) };
                let line_bytes = length * fragment.element.bytes();
                let (piece_bytes, per_line) = (line_bytes.min(16), line_bytes.div_ceil(16));
                Some(Tile {
                    pieces: lines * per_line,
                    piece_bytes,
                    strided: Some((fragment.element, per_line)),
                })
            }
            Self::Transpose | Self::Multiply(_) => None,
        }
    }

    /// How many registers PTX names for the result, and for each operand that is no address or stride.
    pub fn registers(self) -> (usize, Vec<usize>) {
        let moved = |stores, count| if stores { (0, vec![count]) } else { (count, Vec::new()) };
        match self {
            Self::Rows { stores, matrices, .. } => moved(stores, matrices),
            Self::Whole { stores, fragment } => moved(stores, fragment.wmma_registers()),
            Self::Transpose => (1, vec![1]),
            Self::Multiply(Product { unit, d, a, b, c, .. }) => {
                let count = if unit == Unit::Wmma { Fragment::wmma_registers } else { Fragment::registers };
                (count(d), [a, b, c].map(count).into())
            }
        }
    }
}

/// The same for all the ways to write an instruction.
pub(crate) fn sorted_name(name: &str) -> String {
    let mut words: Vec<&str> = name.split('.').collect();
    words.sort_by_key(|&word| match word {
        "row" | "col" => "layout",
        _ if Element::ALL.iter().any(|element| element.name() == word) => "type",
        _ => word,
    });
    words.join(".")
}

/// Those of D, A, B and C.
type Types = [Element; 4];

fn list() -> Vec<Instruction> {
    use Element::*;
    const BOTH: [bool; 2] = [false, true];
    let mut all = vec![Instruction::Transpose];
    for (stores, transposes) in
        BOTH.into_iter().flat_map(|stores| BOTH.map(|transposes| (stores, transposes)))
    {
        all.extend([1, 2, 4].map(|matrices| Instruction::Rows { stores, matrices, transposes }));
    }

    let halves = [[F32, F16, F16, F32], [F16, F16, F16, F16], [F32, F16, F16, F16], [F16, F16, F16, F32]];
    let integers = [[S32, S8, S8, S32], [S32, U8, U8, S32], [S32, S8, U8, S32], [S32, U8, S8, S32]];
    let (bfloats, tensor_floats) = ([[F32, Bf16, Bf16, F32]], [[F32, Tf32, Tf32, F32]]);
    let quarters = [F32, F16]
        .map(|sum| [[E4M3; 2], [E4M3, E5M2], [E5M2, E4M3], [E5M2; 2]].map(|[a, b]| [sum, a, b, sum]));
    let wmma_types = [&halves[..], &bfloats, &integers[..2]].concat();
    // Whether it is `wmma`, its shape, and the types that it has.
    let forms: [(bool, [usize; 3], &[Types]); 15] = [
        (true, [16, 16, 16], &wmma_types),
        (true, [32, 8, 16], &wmma_types),
        (true, [8, 32, 16], &wmma_types),
        (true, [16, 16, 8], &tensor_floats),
        (false, [8, 8, 4], &halves[..3]),
        (false, [16, 8, 4], &tensor_floats),
        (false, [16, 8, 8], &[&halves[..2], &bfloats, &tensor_floats].concat()),
        (false, [16, 8, 16], &[&halves[..2], &bfloats].concat()),
        (false, [8, 8, 4], &[[F64; 4]]),
        (false, [16, 8, 4], &[[F64; 4]]),
        (false, [16, 8, 8], &[[F64; 4]]),
        (false, [16, 8, 16], &[[F64; 4]]),
        (false, [8, 8, 16], &integers),
        (false, [16, 8, 16], &[&integers, quarters.as_flattened()].concat()),
        (false, [16, 8, 32], &[&integers, quarters.as_flattened()].concat()),
    ];
    for (is_wmma, [m, n, k], types) in forms {
        let (shape, unit) = (Shape { m, n, k }, if is_wmma { Unit::Wmma } else { Unit::Mma });
        let fragment = |role, element, is_column_major| Fragment { shape, role, element, is_column_major };
        let layouts: &[[bool; 2]] = match is_wmma || shape == Shape::QUADS && types[0][0] != F64 {
            true => &[[false, true], [false, false], [true, true], [true, false]],
            false => &[[false, true]],
        };
        for (&[d, a, b, c], &[a_layout, b_layout]) in
            types.iter().flat_map(|each| layouts.iter().map(move |it| (each, it)))
        {
            let (d, c) = (fragment(Role::Sum, d, false), fragment(Role::Sum, c, false));
            let (a, b) = (fragment(Role::A, a, a_layout), fragment(Role::B, b, b_layout));
            let limits = &BOTH[..if d.element == S32 { 2 } else { 1 }];
            all.extend(
                limits
                    .iter()
                    .map(|&saturates| Instruction::Multiply(Product { unit, d, a, b, c, saturates })),
            );
            let sum = Fragment { is_column_major: a_layout, ..c };
            for (stores, fragment) in [(false, a), (false, b), (false, sum), (true, sum)] {
                let moves = Instruction::Whole { stores, fragment };
                all.extend((is_wmma && !all.contains(&moves)).then_some(moves));
            }
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_instruction_has_a_name_of_its_own_and_fits_an_exchange() {
        for &instruction in Instruction::all() {
            assert_eq!(Instruction::named(&instruction.name()), Some(instruction));
            assert!(instruction.registers().1.iter().sum::<usize>() <= MAX_REGISTERS);
        }
    }

    #[test]
    fn only_the_order_of_types_and_layouts_matters() {
        let usual = Instruction::named("mma.sync.aligned.m16n8k32.row.col.satfinite.s32.u8.s8.s32");
        assert!(usual.is_some());
        assert_eq!(Instruction::named("mma.sync.aligned.row.col.m16n8k32.s32.u8.s8.s32.satfinite"), usual);
        assert_ne!(Instruction::named("mma.sync.aligned.m16n8k32.row.col.satfinite.s32.s8.u8.s32"), usual);
        assert_eq!(Instruction::named("mma.sync.aligned.m16n8k32.col.row.satfinite.s32.u8.s8.s32"), None);
    }
}
