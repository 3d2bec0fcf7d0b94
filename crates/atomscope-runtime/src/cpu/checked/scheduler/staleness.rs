//! How old a value a load takes, among those that the memory model allows it.

use foldhash::HashMap;

use super::policy::Reads;
use super::random::Random;

/// A stale read makes a spin loop go round again, or a look-back go further. So a site makes this many, and then
/// one for each so many accesses of the run.
const STALE_READS_PER_SITE: u64 = 1 << 10;
const ACCESSES_PER_STALE_READ: u64 = 1 << 10;
/// This many writes keep their cells' older values, besides those to contended cells.
const KEPT_WRITES: u32 = 1 << 12;

#[derive(Default)]
pub struct Staleness {
    /// By site, how many loads have had a choice.
    choices: HashMap<u32, u64>,
    accesses: u64,
    kept_writes: u32,
    pub has_read_stale: bool,
}

impl Staleness {
    pub fn earn(&mut self, accesses: u64) {
        self.accesses += accesses;
    }

    /// For a write to a cell that is not known to be contended.
    pub fn keeps_older_values(&mut self) -> bool {
        self.kept_writes = (self.kept_writes + 1).min(KEPT_WRITES);
        self.kept_writes < KEPT_WRITES
    }

    /// From 0, for the latest value, to `oldest`. `is_first` says that the work-item has made no atomic yet.
    pub fn age(
        &mut self,
        reads: Reads,
        site: u32,
        oldest: usize,
        is_first: bool,
        random: &mut Random,
    ) -> usize {
        let choices = self.choices.entry(site).or_default();
        if *choices > STALE_READS_PER_SITE + self.accesses / ACCESSES_PER_STALE_READ {
            return 0;
        }
        *choices += 1;
        match reads {
            Reads::Latest => 0,
            Reads::Random if random.below(2) == 0 => 0,
            Reads::Random => 1 + random.below(oldest as u64) as usize,
            // A first atomic that reads an old value only acts as if its work-item had run earlier. What no
            // schedule gives is a new flag and then old data. Loads at one site still vary, so that many
            // instances of a protocol try other combinations too.
            Reads::Stale if is_first != (*choices > 1 && random.below(4) == 0) => 0,
            Reads::Stale => oldest,
        }
    }
}
