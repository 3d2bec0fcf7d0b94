//! Work-items that wait in the wrong place, or for ever, in words.

use super::{Text, Vocabulary, counted};
use crate::observation::{Divergence, Poll, Waiting};

/// A launch can hang at more places than a reader wants to see.
const MOST_HANG_SITES: usize = 6;

pub(super) fn divergence(words: &Vocabulary, how: Divergence, waiting: &[Waiting], group_items: u32) -> Text {
    let Vocabulary { item, wave, group, .. } = words;
    let (message, help) = match how {
        Divergence::DifferentBarriers => (
            format!("{item}s of one {group} wait at different barriers"),
            format!("move the barrier out of the branch, so that the whole {group} reaches the same one"),
        ),
        Divergence::ExitedBeforeBarrier => (
            format!("some {item}s of a {group} finish without reaching a barrier that others wait at"),
            format!("make every {item} reach the barrier: guard the work, not the barrier"),
        ),
        Divergence::LanesElsewhere if words.has_masks => (
            format!("a {wave} call's mask names lanes that wait somewhere else"),
            "give the call the mask of the lanes that reach it, or make all of them reach it".into(),
        ),
        Divergence::LanesElsewhere => (
            format!("only a part of a {wave} reaches a collective function"),
            format!("make every {item} reach the call"),
        ),
        Divergence::LeftOutOfMask => (
            format!("a lane makes a {wave} call whose mask leaves it out"),
            "name every lane that makes the call in its mask, or keep the others from making it".into(),
        ),
    };
    let site = |Waiting { site, count }: &Waiting| {
        site.labelled(format!("{count} of {group_items} {item}s wait here, first"))
    };
    Text::new(message, help, waiting.iter().map(site).collect())
}

pub(super) fn hang(words: &Vocabulary, stuck: u64, polls: &[Poll], waiting: &[Waiting]) -> Text {
    let (why, help) = match polls.is_empty() {
        true => ("in a loop that nothing can end", "check the loop's exit condition"),
        false => (
            "on memory that nothing is left to change",
            "check the loop's exit condition (NaN never equals itself), and that whoever should write the value gets there",
        ),
    };
    let polls = polls.iter().map(|Poll { site, access, memory }| {
        let at =
            memory.as_ref().map(|memory| format!(" at byte {} of {}", memory.offset, memory.name(words)));
        site.labelled(format!("repeats this {access}{}", at.unwrap_or_default()))
    });
    let waiting =
        waiting.iter().map(|Waiting { site, count }| site.labelled(format!("{count} waiting here, first")));
    let (who, verb) = (counted(stuck, words.item), if stuck == 1 { "waits" } else { "wait" });
    Text::new(
        format!("{who} {verb} for ever {why}"),
        help,
        polls.chain(waiting).take(MOST_HANG_SITES).collect(),
    )
}
