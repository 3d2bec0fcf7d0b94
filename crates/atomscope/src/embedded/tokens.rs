//! Splits C++ so that it gives the same tokens whether it stands alone or is spelled as a literal of Python's.

use std::ops::Range;

/// What a literal escapes, doubles or is quoted with.
const UNSTABLE: &str = "\\\"'{}%$";

/// A word, or one other character.
pub struct Token<'a> {
    pub text: &'a str,
    pub line: usize,
    pub column: usize,
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn split(text: &str, first_line: usize, first_column: usize) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    for (line, whole) in (first_line..).zip(text.lines()) {
        let mut rest = whole;
        while let Some(first) = rest.chars().next() {
            let length = match first {
                '\\' if rest[1..].starts_with(['n', 't']) => 2,
                _ if is_in_word(first) => rest.find(|it| !is_in_word(it)).unwrap_or(rest.len()),
                _ => first.len_utf8(),
            };
            if !first.is_whitespace() && !UNSTABLE.contains(first) {
                let start = if line == first_line { first_column } else { 0 };
                tokens.push(Token { text: &rest[..length], line, column: start + whole.len() - rest.len() });
            }
            rest = &rest[length..];
        }
    }
    tokens
}

/// The bytes after the `R` of each `R"delimiter( ... )delimiter"`.
pub fn raw_strings(source: &str) -> Vec<Range<usize>> {
    let extent = |(start, opening): (usize, &str)| {
        let (delimiter, rest) = source[start + opening.len()..].split_once('(')?;
        let closing = (!delimiter.contains(char::is_whitespace)).then(|| format!("){delimiter}\""))?;
        Some(start + 1..source.len() - rest.len() + rest.find(&closing)? + closing.len())
    };
    source.match_indices("R\"").filter_map(extent).collect()
}
