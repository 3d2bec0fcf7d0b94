//! Finds which token of which piece each token of a source is.
//!
//! A piece is laid over the source by its longest run of equal tokens, and then likewise on each side of that. The piece
//! that fits best takes its tokens, and the others try again on what is left, such as the text that filled its holes.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use super::tokens::Token;

/// Fewer equal tokens in a row are often chance.
const FIRM: usize = 3;
/// The most pairs of tokens to compare for the short runs between two firm ones.
const MOST_PAIRS: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Origin {
    pub piece: usize,
    pub token: usize,
    /// Otherwise another piece may still take it.
    pub is_firm: bool,
}

#[derive(Clone, Copy)]
struct Run {
    in_source: usize,
    in_piece: usize,
    length: usize,
}

/// The tokens to match against each other.
struct Window {
    source: Range<usize>,
    piece: Range<usize>,
}

struct Matcher<'a> {
    source: &'a [Token<'a>],
    /// Where each sequence of [`FIRM`] tokens starts.
    starts: HashMap<[&'a str; FIRM], Vec<usize>>,
    origins: Vec<Option<Origin>>,
}

pub fn origins(source: &[Token], pieces: &[Vec<Token>]) -> Vec<Option<Origin>> {
    let mut matcher = Matcher { source, starts: HashMap::new(), origins: vec![None; source.len()] };
    for (index, tokens) in source.windows(FIRM).enumerate() {
        matcher.starts.entry(sequence(tokens)).or_default().push(index);
    }
    let mut candidates: Vec<usize> = (0..pieces.len()).collect();
    loop {
        // A piece counts only if most of it is there, so one that merely shares some idioms is dropped.
        let fit = |&piece: &usize| {
            let runs = matcher.runs(&pieces[piece]);
            let found: usize = runs.iter().map(|run| run.length).filter(|length| *length >= FIRM).sum();
            (2 * found > pieces[piece].len()).then(|| (2 * found - pieces[piece].len(), piece, runs))
        };
        let fits: Vec<_> = candidates.iter().filter_map(fit).collect();
        candidates = fits.iter().map(|(_, piece, _)| *piece).collect();
        let Some((_, piece, runs)) = fits.into_iter().min_by_key(|(score, ..)| Reverse(*score)) else {
            return matcher.origins;
        };
        for Run { in_source, in_piece, length } in runs {
            for step in 0..length {
                let origin = Origin { piece, token: in_piece + step, is_firm: length >= FIRM };
                matcher.origins[in_source + step] = Some(origin);
            }
        }
    }
}

fn sequence<'a>(tokens: &[Token<'a>]) -> [&'a str; FIRM] {
    std::array::from_fn(|index| tokens[index].text)
}

impl Matcher<'_> {
    fn runs(&self, piece: &[Token]) -> Vec<Run> {
        let mut windows = vec![Window { source: 0..self.source.len(), piece: 0..piece.len() }];
        let mut runs = Vec::new();
        while let Some(window) = windows.pop() {
            let Some(run) = self.longest_run(piece, &window) else { continue };
            windows.push(Window {
                source: window.source.start..run.in_source,
                piece: window.piece.start..run.in_piece,
            });
            windows.push(Window {
                source: run.in_source + run.length..window.source.end,
                piece: run.in_piece + run.length..window.piece.end,
            });
            runs.push(run);
        }
        runs
    }

    fn longest_run(&self, piece: &[Token], window: &Window) -> Option<Run> {
        let is_equal = |in_source: usize, in_piece: usize| {
            window.source.contains(&in_source)
                && window.piece.contains(&in_piece)
                && self.origins[in_source].is_none_or(|origin| !origin.is_firm)
                && self.source[in_source].text == piece[in_piece].text
        };
        let run_from = |(in_source, in_piece): (usize, usize)| {
            let is_inside_another = is_equal(in_source.wrapping_sub(1), in_piece.wrapping_sub(1));
            let steps =
                (0..).take_while(|step| !is_inside_another && is_equal(in_source + step, in_piece + step));
            Run { in_source, in_piece, length: steps.count() }
        };
        let longest_first = |run: &Run| Reverse(run.length);

        let sequences = window.piece.clone().zip(piece[window.piece.clone()].windows(FIRM));
        let starts = sequences.flat_map(|(in_piece, tokens)| {
            self.starts.get(&sequence(tokens)).into_iter().flatten().map(move |start| (*start, in_piece))
        });
        starts.map(run_from).filter(|run| run.length >= FIRM).min_by_key(longest_first).or_else(|| {
            // A short run means something only in a small gap between two others.
            let is_gap = window.piece.start > 0 && window.piece.end < piece.len();
            let pairs =
                window.piece.clone().flat_map(|at| window.source.clone().map(move |start| (start, at)));
            let is_small = window.piece.len() * window.source.len() <= MOST_PAIRS;
            (is_gap && is_small)
                .then(|| pairs.map(run_from).filter(|run| run.length > 0).min_by_key(longest_first))?
        })
    }
}
