//! Reads statements and their operands. In an `asm` statement, LLVM has written operand N as `$N`.

use super::syntax::SourcePlace;
pub use super::syntax::{Instruction, Operand, Statement};
use super::words::{Word, Words, unquoted};

/// How deeply brackets may nest. It keeps the stack, and the search for a name, short.
pub const MOST_DEPTH: u32 = 100;

#[derive(Debug, PartialEq)]
pub struct SyntaxError {
    /// Of the PTX.
    pub line: u32,
    pub problem: String,
}

pub type Parsed<T = ()> = Result<T, SyntaxError>;

/// The statements of an `asm` statement. The error is the first word of what could not be read.
pub fn statements(text: &str) -> Result<Vec<Statement>, String> {
    let text = text.replace("${:uid}", "");
    let (mut parser, mut statements) = (Parser::new(&text), Vec::new());
    while let Some(first) = parser.peek() {
        statements.extend(parser.statement().map_err(|_| first.to_owned())?);
    }
    Ok(statements)
}

/// The start of a name or a word, for an error.
pub fn shortened(word: &str) -> String {
    word.char_indices().nth(60).map_or(word.into(), |(end, _)| format!("{}...", &word[..end]))
}

#[derive(Clone)]
pub struct Parser<'a> {
    words: Words<'a>,
    next: Option<Word<'a>>,
    /// That of the word that was taken last.
    last_line: u32,
    depth: u32,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut words = Words::new(text);
        Self { next: words.next(), words, last_line: 1, depth: 0 }
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.next.map(|word| word.text)
    }

    fn peek_second(&self) -> Option<&'a str> {
        self.words.clone().next().map(|word| word.text)
    }

    /// That of the next word.
    pub fn line(&self) -> u32 {
        self.next.map_or(self.last_line, |word| word.line)
    }

    /// About the word that was taken last.
    pub fn error<T>(&self, problem: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError { line: self.last_line, problem: problem.into() })
    }

    pub fn expected<T>(&self, what: &str) -> Parsed<T> {
        let found = self.peek().map_or("the end".into(), |word| format!("`{}`", shortened(word)));
        Err(SyntaxError { line: self.line(), problem: format!("expected {what}, and found {found}") })
    }

    /// Takes the next word if `understand` does.
    pub fn take_with<T>(&mut self, understand: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let found = understand(self.peek()?)?;
        self.last_line = self.line();
        self.next = self.words.next();
        Some(found)
    }

    pub fn require<T>(&mut self, what: &str, understand: impl FnOnce(&'a str) -> Option<T>) -> Parsed<T> {
        self.take_with(understand).map_or_else(|| self.expected(what), Ok)
    }

    pub fn accept(&mut self, word: &str) -> bool {
        self.take_with(|next| (next == word).then_some(())).is_some()
    }

    pub fn expect(&mut self, word: &str) -> Parsed {
        if self.accept(word) { Ok(()) } else { self.expected(&format!("`{word}`")) }
    }

    pub fn name(&mut self) -> Parsed<String> {
        self.require("a name", |word| is_name(word).then(|| word.into()))
    }

    pub fn count<T: TryFrom<u64>>(&mut self) -> Parsed<T> {
        self.require("a whole number", |word| match number(word)? {
            Operand::Bits(bits) => bits.try_into().ok(),
            _ => None,
        })
    }

    pub fn string(&mut self) -> Parsed<String> {
        self.require("a string", unquoted)
    }

    /// For the directives that no semicolon ends.
    pub fn skip_rest_of_line(&mut self) {
        while self.line() == self.last_line && self.take_with(Some).is_some() {}
    }

    pub fn skip_past(&mut self, end: &str) -> Parsed {
        while self.require(&format!("`{end}`"), Some)? != end {}
        Ok(())
    }

    /// Items with commas between them, and the word after the last.
    pub fn list<T>(&mut self, end: &str, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.accept(end) {
            if !items.is_empty() && !self.accept(",") {
                return self.expected(&format!("`,` or `{end}`"));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MOST_DEPTH {
            return self.error("brackets are nested too deeply");
        }
        self.depth += 1;
        let result = inner(self);
        self.depth -= 1;
        result
    }

    /// `None` for one that changes nothing.
    pub fn statement(&mut self) -> Parsed<Option<Statement>> {
        let is_from_assembly = self.next.is_some_and(|word| word.is_from_assembly);
        Ok(Some(match () {
            _ if self.accept(";") => return Ok(None),
            _ if self.accept(".pragma") => return self.skip_past(";").map(|()| None),
            _ if self.accept("{") => Statement::Open,
            _ if self.accept("}") => Statement::Close,
            // LLVM counts on from an `asm` statement's line for each line of its text, as if that were in the source.
            _ if self.accept(".loc") => return self.source().map(|it| (!is_from_assembly).then_some(it)),
            _ if self.is_at_declaration() => Statement::Declare(self.declarations()?),
            _ if self.peek_second() == Some(":") => return self.labelled(),
            _ => Statement::Instruction(self.instruction()?),
        }))
    }

    fn source(&mut self) -> Parsed<Statement> {
        let (place, mut inlined_at) = (self.source_place()?, None);
        if self.accept(",") {
            self.expect("function_name")?;
            self.skip_past("inlined_at")?;
            inlined_at = Some(self.source_place()?);
        }
        Ok(Statement::Source { place, inlined_at })
    }

    fn source_place(&mut self) -> Parsed<SourcePlace> {
        Ok(SourcePlace { file: self.count()?, line: self.count()?, column: self.count()? })
    }

    fn labelled(&mut self) -> Parsed<Option<Statement>> {
        let name = self.name()?;
        self.expect(":")?;
        if self.accept(".branchtargets") {
            Ok(Some(Statement::Targets { name, labels: self.list(";", Self::name)? }))
        } else if self.accept(".callprototype") || self.accept(".calltargets") {
            // An indirect call's own operands say as much.
            self.skip_past(";").map(|()| None)
        } else {
            Ok(Some(Statement::Label(name)))
        }
    }

    fn instruction(&mut self) -> Parsed<Instruction> {
        let guard = self.accept("@").then(|| self.operand()).transpose()?;
        let is_word = |word: &str| word.starts_with(|first: char| first.is_ascii_alphabetic());
        let mut name: String = self.require("an instruction", |word| is_word(word).then(|| word.into()))?;
        while let Some(modifiers) = self.take_with(|word| word.starts_with('.').then_some(word)) {
            name += modifiers;
        }
        let is_call = name.split('.').next() == Some("call");
        let operands = self.list(";", |parser| match is_call && parser.accept("(") {
            true => parser.list(")", Self::operand).map(Operand::List),
            false => parser.operand(),
        })?;
        Ok(Instruction { guard, name, operands })
    }

    fn operand(&mut self) -> Parsed<Operand> {
        self.nested(|parser| {
            let first = match () {
                _ if parser.accept("!") => Operand::Not(parser.operand()?.into()),
                _ if parser.accept("{") => Operand::Vector(parser.list("}", Self::operand)?),
                _ if parser.accept("[") => return parser.bracketed(),
                _ if parser.peek().is_some_and(is_name) => match (parser.name()?, parser.offset()?) {
                    (name, 0) => Operand::Name(name),
                    (name, offset) => Operand::Moved(name, offset),
                },
                _ => return parser.constant(),
            };
            Ok(if parser.accept("|") { Operand::Pair(first.into(), parser.operand()?.into()) } else { first })
        })
    }

    fn bracketed(&mut self) -> Parsed<Operand> {
        let base =
            if self.peek().is_some_and(is_name) { Operand::Name(self.name()?) } else { self.constant()? };
        if self.accept(",") {
            return Ok(match <[_; 1]>::try_from(self.list("]", Self::operand)?) {
                Ok([Operand::Vector(coordinates)]) => Operand::Tensor(base.into(), coordinates),
                _ => Operand::Other,
            });
        }
        // In an `asm` statement, the offset may be one of its operands.
        let is_named =
            self.peek() == Some("+") && self.peek_second().is_some_and(is_name) && self.accept("+");
        let offset = if is_named { Operand::Name(self.name()?) } else { Operand::Bits(self.offset()?) };
        self.expect("]")?;
        Ok(Operand::Address(base.into(), offset.into()))
    }

    /// What is added to a name, if anything.
    pub fn offset(&mut self) -> Parsed<u64> {
        if !matches!(self.peek(), Some("+" | "-")) {
            return Ok(0);
        }
        match self.constant()? {
            Operand::Bits(offset) => Ok(offset),
            _ => self.error("an offset must be a whole number"),
        }
    }

    /// A number, or an expression of whole numbers.
    pub fn constant(&mut self) -> Parsed<Operand> {
        self.expression(0)
    }

    fn expression(&mut self, level: usize) -> Parsed<Operand> {
        const LOOSEST_FIRST: [&[&str]; 6] = [&["|"], &["^"], &["&"], &["<", ">"], &["+", "-"], &["*", "/"]];
        let Some(marks) = LOOSEST_FIRST.get(level) else { return self.nested(Self::term) };
        let mut result = self.expression(level + 1)?;
        while let Some(mark) = self.take_with(|word| marks.contains(&word).then_some(word)) {
            if matches!(mark, "<" | ">") {
                self.expect(mark)?;
            }
            let (Operand::Bits(left), Operand::Bits(right)) = (result, self.expression(level + 1)?) else {
                return self.error("only whole numbers are supported in a constant expression");
            };
            let (left, right) = (left as i64, right as i64);
            let value = match mark {
                "|" => Some(left | right),
                "^" => Some(left ^ right),
                "&" => Some(left & right),
                "<" => u32::try_from(right).ok().and_then(|amount| left.checked_shl(amount)),
                ">" => u32::try_from(right).ok().and_then(|amount| left.checked_shr(amount)),
                "+" => Some(left.wrapping_add(right)),
                "-" => Some(left.wrapping_sub(right)),
                "*" => Some(left.wrapping_mul(right)),
                _ => left.checked_div(right),
            };
            let Some(value) = value else { return self.error("the constant expression has no value") };
            result = Operand::Bits(value as u64);
        }
        Ok(result)
    }

    fn term(&mut self) -> Parsed<Operand> {
        if self.accept("(") {
            return self.constant().and_then(|inner| self.expect(")").map(|()| inner));
        }
        let Some(mark) = self.take_with(|word| matches!(word, "+" | "-" | "~").then_some(word)) else {
            return self.require("an operand", number);
        };
        let is_single = matches!(self.peek().and_then(|word| word.get(..2)), Some("0f" | "0F"));
        match (mark, self.nested(Self::term)?) {
            ("+", operand) => Ok(operand),
            ("-", Operand::Bits(bits)) if is_single => Ok(Operand::Bits(bits ^ 1 << 31)),
            ("-", Operand::Bits(bits)) => Ok(Operand::Bits(bits.wrapping_neg())),
            ("-", Operand::Real(real)) => Ok(Operand::Real(-real)),
            (_, Operand::Bits(bits)) => Ok(Operand::Bits(!bits)),
            _ => self.error("`~` needs a whole number"),
        }
    }
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_alphabetic() || "_$%".contains(first))
}

fn number(word: &str) -> Option<Operand> {
    let word = word.starts_with(|first: char| first.is_ascii_digit()).then(|| word.to_ascii_lowercase())?;
    let (digits, radix) = match word.split_at_checked(2) {
        Some(("0d", bits)) => {
            return Some(Operand::Real(f64::from_bits(u64::from_str_radix(bits, 16).ok()?)));
        }
        Some(("0x" | "0f", digits)) => (digits, 16),
        Some(("0b", digits)) => (digits, 2),
        _ if word.contains(['.', 'e']) => return word.parse().map(Operand::Real).ok(),
        _ if word.starts_with('0') => (&*word, 8),
        _ => (&*word, 10),
    };
    u64::from_str_radix(digits.trim_end_matches('u'), radix).map(Operand::Bits).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(name: &str) -> Operand {
        Operand::Name(name.into())
    }

    #[test]
    fn statements_have_guards_scopes_labels_and_comments() {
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
        let mut read = statements(text).unwrap();
        let Statement::Declare(declared) = read.remove(1) else { panic!("{read:?}") };
        assert_eq!((&*declared[0].name, declared[0].bits, declared[0].numbered), ("p", 1, Some(2)));
        let label = Statement::Label("L".into());
        assert_eq!(read, [Statement::Open, label, Statement::Instruction(load), Statement::Close]);
    }

    #[test]
    fn constant_expressions_follow_the_precedence_of_c() {
        let value = |text| Parser::new(text).constant();
        assert_eq!(value("1 + 2 * 3 << 1 | (9 - 8)"), Ok(Operand::Bits(15)));
        assert_eq!(value("-0f3F800000"), Ok(Operand::Bits(0xbf80_0000)));
        assert_eq!(value("-25e-1"), Ok(Operand::Real(-2.5)));
        assert!(value("1 / 0").is_err());
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        assert_eq!(statements("mov.u32 $0, 1; add.u32 $0, $0 1;").unwrap_err(), "add.u32");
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
            text in r"(add\.u32|\.reg|\.b32|%r|\$0|0x|0f|0d|1|9{20}|::|/\*|//|é|[-+!|@,;:{}<>()\[\]. \n]){0,16}",
        ) {
            if let Err(word) = statements(&text) {
                prop_assert!(!word.is_empty() && text.contains(&word));
            }
        }
    }
}
