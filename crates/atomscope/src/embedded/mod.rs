//! Gives source text that a program has put together the lines that its pieces were written on.
//!
//! The program only has the finished string, which may have been through `%`, `format` or a template engine. So its
//! tokens are matched against those of the string literals and files that it may have come from, and each line gets a
//! `#line` directive. A line that matches nothing keeps its place in the string.

mod matching;
mod tokens;

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Deserialize;

use self::matching::Origin;

/// Text that may be part of the source: a string literal as it stands in its file, or a whole file.
#[derive(Debug, Deserialize)]
pub struct Piece {
    pub path: String,
    /// Where the text starts. Lines count from 1, and columns are bytes from 0.
    pub line: usize,
    pub column: usize,
    pub text: String,
}

/// Where a line of the source was written.
struct Place<'a> {
    path: &'a str,
    line: usize,
    /// How much further right it stands there.
    shift: isize,
}

/// `own_path` is a file that has the source itself. Of pieces that fit equally well, the first is taken.
pub fn with_lines(source: &str, own_path: &str, pieces: &[Piece]) -> String {
    let places = places(source, pieces);
    let raw_strings = tokens::raw_strings(source);
    let (mut marked, mut offset, mut is_continued) = (String::new(), 0, false);
    for (number, line) in (1..).zip(source.split_inclusive('\n')) {
        if is_continued || raw_strings.iter().any(|string| string.contains(&offset)) {
            marked += line;
        } else {
            // Every line has one, because the preprocessor skips those in a comment or under a false `#if`.
            let own = Place { path: own_path, line: number, shift: 0 };
            let place = places.get(&number).unwrap_or(&own);
            let code = line.trim_start_matches([' ', '\t']);
            let indent = (line.len() - code.len()).saturating_add_signed(place.shift);
            let _ = write!(marked, "#line {} \"{}\"\n{:indent$}{code}", place.line, escaped(place.path), "");
        }
        offset += line.len();
        is_continued = line.trim_end().ends_with('\\');
    }
    marked
}

/// By line of the source. A line that has parts of several pieces belongs to the one that gave most of it.
fn places<'a>(source: &str, pieces: &'a [Piece]) -> BTreeMap<usize, Place<'a>> {
    let own = tokens::split(source, 1, 0);
    let written: Vec<_> =
        pieces.iter().map(|piece| tokens::split(&piece.text, piece.line, piece.column)).collect();
    let origins = matching::origins(&own, &written);
    let matched: Vec<_> =
        own.iter().zip(origins).filter_map(|(token, origin)| Some((token, origin?))).collect();
    let there = |origin: &Origin| &written[origin.piece][origin.token];
    let mut places = BTreeMap::new();
    for line in matched.chunk_by(|a, b| a.0.line == b.0.line) {
        let parts = line.chunk_by(|(_, a), (_, b)| (a.piece, there(a).line) == (b.piece, there(b).line));
        let weight = |part: &&[(_, Origin)]| (part.iter().filter(|(_, it)| it.is_firm).count(), part.len());
        if let Some([(token, origin), ..]) = parts.rev().max_by_key(weight) {
            let shift = there(origin).column as isize - token.column as isize;
            places.insert(
                token.line,
                Place { path: &pieces[origin.piece].path, line: there(origin).line, shift },
            );
        }
    }
    places
}

/// For a string literal of C. A `*` too, which could end a comment that the directive lies in.
fn escaped(path: &str) -> String {
    let is_special = |character: char| character.is_ascii_control() || "\\\"*".contains(character);
    path.chars().map(|it| if is_special(it) { format!("\\{:03o}", it as u8) } else { it.into() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The place that the line with this text gets, from pieces that start on lines 100, 200 and so on of `a.py`.
    fn place_of(wanted: &str, source: &str, pieces: &[&str]) -> String {
        let piece = |(index, text): (usize, &&str)| Piece {
            path: "a.py".into(),
            line: 100 * (index + 1),
            column: 0,
            text: text.to_string(),
        };
        let marked = with_lines(source, "own.cu", &pieces.iter().enumerate().map(piece).collect::<Vec<_>>());
        let before = marked.lines().take_while(|line| !line.contains(wanted));
        before.last().unwrap().strip_prefix("#line ").unwrap().into()
    }

    const SOURCE: &str = "__global__ void add(int *out) {\n  int i = threadIdx.x % 4;\n  out[i] += 7;\n}\n";

    #[test]
    fn each_kind_of_template_is_recognised() {
        for template in [
            SOURCE,
            "\"\"\"__global__ void %(name)s(int *out) {\n  int i = threadIdx.x %% %(n)d;\n  out[i] += %(v)d;\n}\n\"\"\"",
            "f'''__global__ void add({kind} *out) {{\n  int i = threadIdx.x % {n};\n  out[{index}] += {v};\n}}\n'''",
            "'''__global__ void $name(int *out) {\n  int i = threadIdx.x % ${n};\n  out[i] += $v;\n}\n'''",
            "\"__global__ void add(int *out) {\\n\"\n\"  int i = threadIdx.x % 4;\\n\"\n\"  out[i] += 7;\\n}\\n\"",
        ] {
            assert_eq!(place_of("+= 7", SOURCE, &[template]), "102 \"a.py\"", "{template}");
        }
    }

    #[test]
    fn a_near_copy_loses_to_the_original() {
        let repaired = SOURCE.replace("out[i] += 7", "atomicAdd(&out[i], 7)");
        assert_eq!(place_of("+= 7", SOURCE, &[&repaired, SOURCE]), "202 \"a.py\"");
        assert_eq!(place_of("atomicAdd", &repaired, &[SOURCE, &repaired]), "202 \"a.py\"");
    }

    #[test]
    fn a_statement_that_fills_a_hole_has_its_own_line() {
        let template = SOURCE.replace("out[i] += 7", "%(operation)s");
        assert_eq!(place_of("+= 7", SOURCE, &[&template, "'out[i] += 7'"]), "200 \"a.py\"");
        assert_eq!(
            place_of("+= 7", SOURCE, &[&template]),
            "3 \"own.cu\"",
            "a computed statement has no line"
        );
    }

    #[test]
    fn text_from_nowhere_keeps_its_own_line() {
        let other = "void other(float *a, float *b, int n) {\n  int i = threadIdx.x;\n  if (i < n) a[i] = b[n - i];\n}";
        assert_eq!(place_of("threadIdx", SOURCE, &[other]), "2 \"own.cu\"");
    }

    #[test]
    fn macros_and_raw_strings_stay_whole() {
        for whole in ["#define TWICE(x) \\\n  x; \\\n  x\n", "auto text = R\"end(a\n)\"\n b)end\";\n"] {
            let marked = with_lines(&format!("{whole}int i;"), "a*\".cu", &[]);
            let path = r#""a\052\042.cu""#;
            assert_eq!(marked, format!("#line 1 {path}\n{whole}#line 4 {path}\nint i;"));
        }
    }
}
