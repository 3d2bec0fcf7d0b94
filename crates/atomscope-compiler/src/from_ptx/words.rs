//! Cuts PTX into words: names with their dots and `::`, numbers, strings, and single marks.

#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: &'a str,
    /// Counts from 1.
    pub line: u32,
    /// The compiler's comments say that it was copied from an `asm` statement.
    pub is_from_assembly: bool,
}

#[derive(Clone)]
pub struct Words<'a> {
    rest: &'a str,
    line: u32,
    is_in_assembly: bool,
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1, is_in_assembly: false }
    }

    fn cut(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn skip_spaces_and_comments(&mut self) {
        loop {
            let length = if let Some(comment) = self.rest.strip_prefix("//") {
                let length = comment.find('\n').unwrap_or(comment.len());
                match comment[..length].trim() {
                    "begin inline asm" => self.is_in_assembly = true,
                    "end inline asm" => self.is_in_assembly = false,
                    _ => {}
                }
                2 + length
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                2 + comment.find("*/").map_or(comment.len(), |end| end + 2)
            } else {
                // A module that was handed over as a C string may have kept its last byte.
                self.rest.len()
                    - self.rest.trim_start_matches(|it: char| it.is_whitespace() || it == '\0').len()
            };
            if length == 0 {
                return;
            }
            self.line += self.cut(length).matches('\n').count() as u32;
        }
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = Word<'a>;

    fn next(&mut self) -> Option<Word<'a>> {
        self.skip_spaces_and_comments();
        let first = self.rest.chars().next()?;
        let length = if first == '"' { string_length(self.rest) } else { name_length(self.rest.as_bytes()) };
        let text = self.cut(length.max(first.len_utf8()));
        Some(Word { text, line: self.line, is_from_assembly: self.is_in_assembly })
    }
}

/// Of a name or a number, and 0 for anything else.
fn name_length(text: &[u8]) -> usize {
    let mut end = 0;
    loop {
        let is_decimal = |digits: &[u8]| digits.iter().all(|it| it.is_ascii_digit() || *it == b'.');
        match (&text[..end], &text[end..]) {
            (_, [b':', b':', ..]) => end += 2,
            (_, [next, ..]) if next.is_ascii_alphanumeric() || b"_$%.".contains(next) => end += 1,
            ([b'0'..=b'9', digits @ .., b'e' | b'E'], [b'+' | b'-', ..]) if is_decimal(digits) => end += 1,
            _ => return end,
        }
    }
}

/// With both quotes, or up to the line's end if it lacks the second.
fn string_length(text: &str) -> usize {
    let mut is_escaped = false;
    for (index, character) in text.char_indices().skip(1) {
        match character {
            '\n' => return index,
            '"' if !is_escaped => return index + 1,
            _ => is_escaped = character == '\\' && !is_escaped,
        }
    }
    text.len()
}

/// What a string holds. Compilers write bytes outside ASCII in octal.
pub fn unquoted(word: &str) -> Option<String> {
    let (mut rest, mut bytes) = (word.strip_prefix('"')?.strip_suffix('"')?.as_bytes(), Vec::new());
    loop {
        let (byte, length) = match rest {
            [] => return Some(String::from_utf8_lossy(&bytes).into_owned()),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), 4)
            }
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', escaped, ..] => (*escaped, 2),
            [byte, ..] => (*byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_know_their_lines_and_strings_hide_comments() {
        let text = "a.b::c /* x\n */ 1.5e-3 // y\n\"//d\\303\\251\\\"\" 0x1e-1";
        let words: Vec<_> = Words::new(text).map(|word| (word.text, word.line)).collect();
        let string = "\"//d\\303\\251\\\"\"";
        assert_eq!(words, [("a.b::c", 1), ("1.5e-3", 2), (string, 3), ("0x1e", 3), ("-", 3), ("1", 3)]);
        assert_eq!(unquoted(string).unwrap(), "//dé\"");
    }
}
