//! What the parser makes of a function's body, or of the text of an `asm` statement.

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// A register, an operand of an `asm` statement, a special register, a variable, a function or a label.
    Name(String),
    /// An integer, or a float given by its bits.
    Bits(u64),
    Real(f64),
    /// `!p`
    Not(Box<Operand>),
    /// `d|p`
    Pair(Box<Operand>, Box<Operand>),
    /// `{a, b}`
    Vector(Vec<Operand>),
    /// `[base + offset]`
    Address(Box<Operand>, Box<Operand>),
    /// `[map, {x, y}]`
    Tensor(Box<Operand>, Vec<Operand>),
    /// `variable + 4`
    Moved(String, u64),
    /// `(a, b)`, in a call.
    List(Vec<Operand>),
    /// Well formed, but of no instruction that we have, as a texture with its sampler is.
    Other,
}

impl Operand {
    /// All that it uses.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::Name(name) | Self::Moved(name, _) => vec![name],
            Self::Bits(_) | Self::Real(_) | Self::Other => Vec::new(),
            Self::Not(inner) => inner.names(),
            Self::Pair(first, second) | Self::Address(first, second) => {
                [first.names(), second.names()].concat()
            }
            Self::Vector(all) | Self::List(all) => all.iter().flat_map(Self::names).collect(),
            Self::Tensor(map, all) => all.iter().chain([&**map]).flat_map(Self::names).collect(),
        }
    }
}

#[derive(Debug, PartialEq)]
pub struct Instruction {
    pub guard: Option<Operand>,
    /// With its modifiers, such as `ld.global.u32`.
    pub name: String,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StateSpace {
    Register,
    Parameter,
    Local,
    Shared,
    Global,
    Constant,
}

/// A register, a parameter or a variable.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub space: StateSpace,
    pub name: String,
    /// Of one element. A predicate has 1.
    pub bits: u32,
    pub is_float: bool,
    /// How many elements an array or a vector has. It is 0 for `[]`.
    pub length: Option<u64>,
    pub alignment: u32,
    /// `r<3>` declares `r0`, `r1` and `r2`.
    pub numbered: Option<u32>,
    /// It has `.ptr`.
    pub is_pointer: bool,
    pub is_managed: bool,
    pub values: Vec<Initial>,
}

impl Declaration {
    pub fn bytes(&self) -> u64 {
        u64::from(self.bits.div_ceil(8)) * self.length.unwrap_or(1)
    }
}

/// An element's first value.
#[derive(Clone, Debug, PartialEq)]
pub enum Initial {
    Bits(u64),
    /// Of a variable or a function, with an offset. A packed structure holds a pointer one `byte` at a time.
    Address {
        of: String,
        offset: u64,
        byte: Option<u32>,
    },
}

/// A place in one of the files that `.file` numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SourcePlace {
    pub file: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Debug, PartialEq)]
pub enum Statement {
    Open,
    Close,
    Declare(Vec<Declaration>),
    Label(String),
    /// The labels among which `brx.idx` chooses.
    Targets {
        name: String,
        labels: Vec<String>,
    },
    /// `.loc`
    Source {
        place: SourcePlace,
        inlined_at: Option<SourcePlace>,
    },
    Instruction(Instruction),
}
