//! Work-items that wait in the wrong place, in words.

use super::{Text, Vocabulary};
use crate::observation::{Divergence, Waiting};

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
        Divergence::WaveApartAtCluster => (
            format!(
                "{item}s of one {wave} are at different instructions of the cluster's barrier, and one is `.aligned`"
            ),
            format!(
                "move the instruction out of the branch, so that the whole {wave} runs the same one; or drop `.aligned`"
            ),
        ),
        Divergence::ArrivesTwice => (
            format!("a {item} arrives at the cluster's barrier again without having waited there"),
            format!("make every {item} wait once after each arrival"),
        ),
        Divergence::PartOfWaveAtMatrix => (
            format!("only a part of a {wave} reaches a matrix instruction"),
            format!(
                "make all 32 lanes reach the same one: guard it only by what the whole {wave} has in common"
            ),
        ),
        Divergence::MatrixArgumentsDiffer => (
            format!("the lanes of a {wave} give a matrix load or store different addresses or strides"),
            format!(
                "give every lane the address of the whole matrix: index it by the {wave}, not by the {item}"
            ),
        ),
        Divergence::PartOfWarpgroup => (
            "only a part of a warpgroup reaches a `wgmma`".into(),
            format!("make all its 128 {item}s reach the same one: a warpgroup starts at a multiple of 128"),
        ),
        Divergence::DescriptorsDiffer => (
            format!("the {item}s of a warpgroup give a `wgmma` different descriptors or scales"),
            format!(
                "describe the whole matrix to every {item}: index it by the warpgroup, not by the {wave}"
            ),
        ),
        Divergence::LeftOutOfMask => (
            format!("a lane makes a {wave} call whose mask leaves it out"),
            "name every lane that makes the call in its mask, or keep the others from making it".into(),
        ),
        Divergence::NamedUnfilled => (
            format!("a named barrier waits for {item}s that never arrive"),
            format!(
                "give every `bar.sync` and `bar.arrive` the number of {item}s that reach that barrier, in whole {wave}s"
            ),
        ),
        Divergence::NamedOvertaken => (
            format!(
                "a {wave} can arrive at a named barrier before the barrier's last use is over, and be counted for that one"
            ),
            format!(
                "before a {wave} arrives again, let it wait at a second barrier for those who met at the first; or give each use its own barrier (`__syncthreads()` uses barrier 0)"
            ),
        ),
        Divergence::NamedMismatch => (
            format!("{item}s give a named barrier different or invalid operands"),
            format!(
                "use a barrier from 0 to 15, and let all who meet there give the same count, a multiple of the {wave} size"
            ),
        ),
    };
    let site = |Waiting { site, count }: &Waiting| {
        let arrives = matches!(how, Divergence::NamedOvertaken | Divergence::NamedMismatch);
        let verb = if arrives { "arrive" } else { "wait" };
        site.labelled(format!("{count} of {group_items} {item}s {verb} here, first"))
    };
    Text::new(message, help, waiting.iter().map(site).collect())
}
