//! Reads the declarations of registers, parameters and variables.

use super::parse::{Operand, Parsed, Parser, is_name, shortened};
use super::registers::PtxType;
use super::syntax::{Declaration, Initial, StateSpace};

const MOST_ALIGNMENT: u32 = 1 << 16;

impl StateSpace {
    fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "reg" => Self::Register,
            "param" => Self::Parameter,
            "local" => Self::Local,
            "shared" => Self::Shared,
            "global" => Self::Global,
            "const" => Self::Constant,
            _ => return None,
        })
    }

    /// More than any chip allows, and little enough to work with.
    pub fn most_bytes(self) -> u64 {
        match self {
            Self::Register | Self::Parameter => 1 << 16,
            Self::Local | Self::Shared | Self::Constant => 1 << 26,
            Self::Global => 1 << 32,
        }
    }
}

fn space_at_start_of(word: &str) -> Option<StateSpace> {
    StateSpace::from_name(word.strip_prefix('.')?.split('.').next()?)
}

impl Parser<'_> {
    pub fn is_at_declaration(&self) -> bool {
        self.peek().and_then(space_at_start_of).is_some()
    }

    /// Up to and with the semicolon.
    pub fn declarations(&mut self) -> Parsed<Vec<Declaration>> {
        let common = self.qualifiers()?;
        self.list(";", |parser| parser.declarator(common.clone()))
    }

    pub fn parameter(&mut self) -> Parsed<Declaration> {
        let common = self.qualifiers()?;
        match self.declarator(common)? {
            it @ Declaration {
                space: StateSpace::Parameter | StateSpace::Register, numbered: None, ..
            } => Ok(it),
            _ => self.error("a parameter must be one `.param` or `.reg`"),
        }
    }

    /// All that stands before the name.
    fn qualifiers(&mut self) -> Parsed<Declaration> {
        let Some(space) = self.peek().and_then(space_at_start_of) else {
            return self.expected("a state space");
        };
        let mut it = Declaration {
            space,
            name: String::new(),
            bits: 0,
            is_float: false,
            length: None,
            alignment: 1,
            numbered: None,
            is_pointer: false,
            is_managed: false,
            values: Vec::new(),
        };
        while let Some(word) = self.take_with(|word| word.strip_prefix('.')) {
            word.split('.').try_for_each(|qualifier| self.qualifier(qualifier, &mut it))?;
        }
        if it.bits == 0 {
            return self.expected("a type");
        }
        it.alignment = it.alignment.max(it.bytes() as u32);
        Ok(it)
    }

    fn qualifier(&mut self, word: &str, it: &mut Declaration) -> Parsed {
        match word {
            "align" => match self.count::<u32>()? {
                // After `.ptr` it is that of what the parameter points to.
                _ if it.is_pointer => {}
                bytes if bytes.is_power_of_two() && bytes <= MOST_ALIGNMENT => it.alignment = bytes,
                bytes => return self.error(format!("{bytes} is no possible alignment")),
            },
            "attribute" => {
                ["(", ".managed", ")"].into_iter().try_for_each(|word| self.expect(word))?;
                it.is_managed = true;
            }
            "ptr" => it.is_pointer = true,
            "v2" | "v4" => it.length = word[1..].parse().ok(),
            "f16x2" | "bf16x2" | "tf32" => it.bits = 32,
            "bf16" => it.bits = 16,
            _ if StateSpace::from_name(word).is_some_and(|space| space == it.space || it.is_pointer) => {}
            _ => match PtxType::from_name(word) {
                Some(ty) => (it.bits, it.is_float) = (ty.bits, ty.is_float()),
                None => {
                    return self.error(format!("`.{}` is not supported in a declaration", shortened(word)));
                }
            },
        }
        Ok(())
    }

    fn declarator(&mut self, common: Declaration) -> Parsed<Declaration> {
        let mut it = Declaration { name: self.name()?, ..common };
        if self.accept("<") {
            it.numbered = Some(self.count()?);
            self.expect(">")?;
        }
        let mut dimensions = Vec::new();
        while self.accept("[") {
            dimensions.push(if self.peek() == Some("]") { 0 } else { self.count::<u64>()? });
            self.expect("]")?;
        }
        dimensions.extend(it.length);
        it.length = dimensions.iter().copied().reduce(u64::saturating_mul);
        let most = it.space.most_bytes() / u64::from(it.bits.div_ceil(8));
        if it.length.is_none_or(|length| length <= most) && self.accept("=") {
            let mut values = Vec::new();
            self.initial_values(&it, &dimensions, most, &mut values)?;
            it.length = it.length.map(|length| if length == 0 { values.len() as u64 } else { length });
            it.values = values;
        }
        match it.length.unwrap_or(1) {
            length if length > most => self.error(format!("`{}` is too large", shortened(&it.name))),
            length if it.values.len() as u64 > length => self.error("there are more values than elements"),
            _ if !it.values.is_empty() && !matches!(it.space, StateSpace::Global | StateSpace::Constant) => {
                self.error("only a `.global` or `.const` variable may have a value")
            }
            _ => Ok(it),
        }
    }

    /// Appends the values of an array of these dimensions.
    fn initial_values(
        &mut self,
        of: &Declaration,
        dimensions: &[u64],
        most: u64,
        values: &mut Vec<Initial>,
    ) -> Parsed {
        if !self.accept("{") {
            values.push(self.initial_value(of)?);
            return Ok(());
        }
        let inner = dimensions.get(1..).unwrap_or_default();
        let row = inner.iter().copied().fold(1, u64::saturating_mul).max(1);
        let item = |parser: &mut Self| {
            // The row before may have stopped short.
            if parser.peek() == Some("{") {
                match (values.len() as u64).checked_next_multiple_of(row) {
                    Some(start) if start <= most.min(1 << 24) => {
                        values.resize(start as usize, Initial::Bits(0))
                    }
                    _ => return parser.error(format!("`{}` is too large", shortened(&of.name))),
                }
            }
            parser.nested(|parser| parser.initial_values(of, inner, most, values))
        };
        self.list("}", item).map(drop)
    }

    fn initial_value(&mut self, of: &Declaration) -> Parsed<Initial> {
        if self.peek().is_some_and(is_name) {
            return if of.bits == 64 { self.address(None) } else { self.error("an address needs 64 bits") };
        }
        Ok(Initial::Bits(match (self.constant()?, of.bits) {
            (Operand::Bits(mask), 8) if self.accept("(") => {
                let byte = (0..8).find(|byte| mask == 0xff << (8 * byte));
                let address = if byte.is_some() {
                    self.address(byte)?
                } else {
                    self.error("this is no mask of one byte")?
                };
                return self.expect(")").map(|()| address);
            }
            (Operand::Bits(bits), _) => bits,
            (Operand::Real(real), 32) => (real as f32).to_bits().into(),
            (Operand::Real(real), 64) => real.to_bits(),
            _ => return self.error("the value does not fit its variable's type"),
        }))
    }

    fn address(&mut self, byte: Option<u32>) -> Parsed<Initial> {
        let mut of = self.name()?;
        if of == "generic" && self.accept("(") {
            of = self.name()?;
            self.expect(")")?;
        }
        Ok(Initial::Address { of, offset: self.offset()?, byte })
    }
}
