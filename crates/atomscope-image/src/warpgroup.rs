//! NVIDIA's `wgmma`: which forms it has, and how CPU code hands one to the runtime.
//!
//! A *warpgroup* is four warps in a row, the first of which has a number that four divides. It computes 64 rows of
//! D = A * B + D, of which each warp holds 16. B lies in shared memory, and A there or in registers.

use std::sync::LazyLock;

use crate::matrix::{self, Element, LANES};

pub const WARPS: usize = 4;
pub const THREADS: usize = WARPS * LANES;
pub const ROWS: usize = 64;
/// The length of a row of A, and of a column of B.
pub const DEPTH_BYTES: usize = 32;
/// No other chip has the instruction.
pub const VERSION: (u32, u32) = (9, 0);

/// A thread's registers of D come first in its [`Exchange`], and these follow. A descriptor takes two, the lower first.
pub const FIRST_OF_A: usize = 128;
pub const FIRST_OF_B: usize = FIRST_OF_A + 4;
pub const FLAGS: usize = FIRST_OF_B + 2;
pub const REGISTERS: usize = FLAGS + 1;

/// What a thread brings to a [`WaveOp::Warpgroup`](crate::WaveOp::Warpgroup). Its instruction is an index into
/// [`Form::all`].
pub type Exchange = matrix::Exchange<REGISTERS>;

/// The bits of the register [`FLAGS`]. Images store these numbers.
#[derive(Clone, Copy)]
pub enum Flag {
    /// Otherwise D starts from zero.
    Accumulates = 0,
    NegatesA = 1,
    NegatesB = 2,
    /// In memory, neighbouring elements belong to neighbouring rows of A, or columns of B.
    TransposesA = 3,
    TransposesB = 4,
    HoldsA = 5,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Form {
    pub columns: usize,
    pub d: Element,
    pub a: Element,
    pub b: Element,
    pub saturates: bool,
}

impl Form {
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<Form>> = LazyLock::new(list);
        &ALL
    }

    /// By PTX's name, in which only the order of the types matters.
    pub fn named(name: &str) -> Option<Self> {
        static NAMES: LazyLock<Vec<String>> =
            LazyLock::new(|| Form::all().iter().map(|each| matrix::sorted_name(&each.name())).collect());
        let wanted = matrix::sorted_name(name);
        NAMES.iter().position(|name| *name == wanted).map(|index| Self::all()[index])
    }

    pub fn name(self) -> String {
        let (types, limit) =
            ([self.d, self.a, self.b].map(Element::name), if self.saturates { ".satfinite" } else { "" });
        format!(
            "wgmma.mma_async.sync.aligned.m{ROWS}n{}k{}{limit}.{}",
            self.columns,
            self.depth(),
            types.join(".")
        )
    }

    /// The number of A's columns.
    pub fn depth(self) -> usize {
        DEPTH_BYTES / self.a.bytes()
    }

    /// How many registers of D each thread has.
    pub fn sum_registers(self) -> usize {
        ROWS * self.columns * self.d.bytes() / (4 * THREADS)
    }
}

fn list() -> Vec<Form> {
    use Element::*;
    let mixes = |d, [x, y]: [Element; 2]| [[d, x, x], [d, x, y], [d, y, x], [d, y, y]];
    let unmixed = [[F32, F16, F16], [F16, F16, F16], [F32, Bf16, Bf16], [F32, Tf32, Tf32]];
    let mut all = Vec::new();
    for [d, a, b] in
        [unmixed, mixes(F32, [E4M3, E5M2]), mixes(F16, [E4M3, E5M2]), mixes(S32, [S8, U8])].concat()
    {
        for columns in (8..=256).step_by(8).filter(|columns| d != S32 || *columns <= 24 || columns % 16 == 0)
        {
            let limits = &[false, true][..if d == S32 { 2 } else { 1 }];
            all.extend(limits.iter().map(|&saturates| Form { columns, d, a, b, saturates }));
        }
    }
    all
}
