//! The syntax of the PTX in one `asm` statement, in which LLVM has written operand N as `$N`.

use std::iter::Peekable;

use super::{Result, Unknown};

#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// A register, an operand of the statement, a special register or a label.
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
}

#[derive(Debug, PartialEq)]
pub struct Instruction {
    pub guard: Option<Operand>,
    /// With its modifiers, such as `ld.global.u32`.
    pub name: String,
    pub operands: Vec<Operand>,
}

#[derive(Debug, PartialEq)]
pub enum Statement {
    Open,
    Close,
    Declare { ty: String, names: Vec<String> },
    Label(String),
    Instruction(Instruction),
}

/// The error is the first word of what could not be read.
pub fn statements(text: &str) -> std::result::Result<Vec<Statement>, String> {
    let text = without_comments(&text.replace("${:uid}", ""));
    let mut parser = Parser(words(&text).collect::<Vec<_>>().into_iter().peekable());
    let mut statements = Vec::new();
    while let Some(&first) = parser.0.peek() {
        if !parser.accept(";") {
            statements.push(parser.statement().map_err(|Unknown| first.to_owned())?);
        }
    }
    Ok(statements)
}

/// The words with which another `asm` statement can depend on this one: the registers and labels outside
/// all braces, and the instructions that take in a carry.
pub fn names_shared_with_other_statements(statements: &[Statement]) -> Vec<&str> {
    let (mut depth, mut names) = (0, Vec::new());
    for statement in statements {
        match statement {
            Statement::Open => depth += 1,
            Statement::Close => depth -= 1,
            Statement::Declare { names: declared, .. } if depth == 0 => {
                names.extend(declared.iter().map(String::as_str))
            }
            Statement::Label(label) if depth == 0 => names.push(label),
            Statement::Instruction(each) if each.name.contains(".cc") => {
                names.extend(["addc", "subc", "madc"])
            }
            _ => {}
        }
    }
    names
}

fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some(start) = ["//", "/*"].iter().filter_map(|opener| text.find(opener)).min() {
        let closer = if text[start..].starts_with("//") { "\n" } else { "*/" };
        kept.extend([&text[..start], " "]);
        text = text[start + 2..].split_once(closer).map_or("", |(_, rest)| rest);
    }
    kept + text
}

/// Names with their dots and `::`, numbers, and single marks.
pub fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let mut end = 0;
        while let Some(next) = text[end..].chars().next() {
            match next {
                ':' if text[end..].starts_with("::") => end += 2,
                _ if next.is_ascii_alphanumeric() || "_$%.".contains(next) => end += 1,
                _ => break,
            }
        }
        let word;
        (word, text) = text.split_at(end.max(text.chars().next()?.len_utf8()));
        Some(word)
    })
}

struct Parser<'a>(Peekable<std::vec::IntoIter<&'a str>>);

impl<'a> Parser<'a> {
    fn accept(&mut self, word: &str) -> bool {
        self.0.next_if_eq(&word).is_some()
    }

    fn expect(&mut self, word: &str) -> Result {
        self.accept(word).then_some(()).ok_or(Unknown)
    }

    fn word(&mut self) -> Result<&'a str> {
        self.0.next().ok_or(Unknown)
    }

    fn list<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn statement(&mut self) -> Result<Statement> {
        let guard = self.accept("@").then(|| self.operand()).transpose()?;
        Ok(match self.word()? {
            "{" => Statement::Open,
            "}" => Statement::Close,
            word if word.starts_with(".reg") => {
                let ty = if word == ".reg" { self.word()? } else { &word[".reg".len()..] };
                let ty = ty.strip_prefix('.').ok_or(Unknown)?.to_owned();
                Statement::Declare { ty, names: self.list(";", Self::declared_names)?.concat() }
            }
            name if self.accept(":") => Statement::Label(name.into()),
            name => {
                let operands = self.list(";", Self::operand)?;
                Statement::Instruction(Instruction { guard, name: name.into(), operands })
            }
        })
    }

    /// `r<3>` declares `r0`, `r1` and `r2`.
    fn declared_names(&mut self) -> Result<Vec<String>> {
        let name = self.word()?;
        if !self.accept("<") {
            return Ok(vec![name.into()]);
        }
        let count: u16 = self.word()?.parse().or(Err(Unknown))?;
        self.expect(">")?;
        Ok((0..count).map(|index| format!("{name}{index}")).collect())
    }

    fn operand(&mut self) -> Result<Operand> {
        Ok(match self.word()? {
            "!" => Operand::Not(self.operand()?.into()),
            "{" => Operand::Vector(self.list("}", Self::operand)?),
            "[" => {
                let base = self.operand()?;
                if self.accept(",") {
                    self.expect("{")?;
                    let coordinates = self.list("}", Self::operand)?;
                    return self.expect("]").map(|()| Operand::Tensor(base.into(), coordinates));
                }
                let has_offset = self.accept("+") || self.0.peek() == Some(&"-");
                let offset = if has_offset { self.operand()? } else { Operand::Bits(0) };
                self.expect("]")?;
                Operand::Address(base.into(), offset.into())
            }
            "-" => match self.word()? {
                bits if is_float_bits(bits) => return Err(Unknown),
                word => match number(word)? {
                    Operand::Bits(bits) => Operand::Bits(bits.wrapping_neg()),
                    Operand::Real(real) => Operand::Real(-real),
                    _ => return Err(Unknown),
                },
            },
            word if word.starts_with(|first: char| first.is_ascii_digit()) => number(word)?,
            name if self.accept("|") => {
                Operand::Pair(Operand::Name(name.into()).into(), self.operand()?.into())
            }
            name => Operand::Name(name.into()),
        })
    }
}

fn is_float_bits(word: &str) -> bool {
    matches!(word.get(..2), Some("0f" | "0F" | "0d" | "0D"))
}

fn number(word: &str) -> Result<Operand> {
    let word = word.to_ascii_lowercase();
    let (digits, radix) = match word.split_at_checked(2) {
        _ if word.contains('.') => return word.parse().map(Operand::Real).or(Err(Unknown)),
        Some(("0d", bits)) => {
            let bits = u64::from_str_radix(bits, 16).or(Err(Unknown))?;
            return Ok(Operand::Real(f64::from_bits(bits)));
        }
        Some(("0x" | "0f", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ if word.starts_with('0') => (&*word, 8),
        _ => (&*word, 10),
    };
    u64::from_str_radix(digits.trim_end_matches('u'), radix).map(Operand::Bits).or(Err(Unknown))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statements_have_guards_scopes_labels_and_comments() {
        let name = |name: &str| Operand::Name(name.into());
        let text =
            "{ .reg.pred p<2>; // one\nL${:uid}: @!p1 ld.shared::cta.v2.u32 {$0,_}, /* two */ [$1+-0x8U]; }";
        let load = Instruction {
            guard: Some(Operand::Not(name("p1").into())),
            name: "ld.shared::cta.v2.u32".into(),
            operands: vec![
                Operand::Vector(vec![name("$0"), name("_")]),
                Operand::Address(name("$1").into(), Operand::Bits(-8i64 as u64).into()),
            ],
        };
        let expected = [
            Statement::Open,
            Statement::Declare { ty: "pred".into(), names: vec!["p0".into(), "p1".into()] },
            Statement::Label("L".into()),
            Statement::Instruction(load),
            Statement::Close,
        ];
        assert_eq!(statements(text).unwrap(), expected);
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        assert_eq!(statements("mov.u32 $0, 1; add.u32 $0, $0, (1 << 2);").unwrap_err(), "add.u32");
        assert_eq!(statements("s_nop 0").unwrap_err(), "s_nop");
    }
}

#[cfg(test)]
mod properties {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_text_is_read_or_blamed_on_one_of_its_words(
            text in r"(add\.u32|\.reg|\.b32|%r|\$0|0x|0f|0d|1|9{20}|::|/\*|//|é|[-+!|@,;:{}<>\[\]. \n]){0,16}",
        ) {
            if let Err(word) = statements(&text) {
                prop_assert!(!word.is_empty() && text.contains(&word));
            }
        }
    }
}
