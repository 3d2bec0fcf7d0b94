//! Finds out by experiment whether lanes in lockstep are waiting for their own wave.
//!
//! Lanes that have left a loop, or passed it by, wait behind it for the lanes that are still in it. If those poll for
//! something that only the others would do, the wave hangs. An engine cannot always prove that: the loop may count its
//! tries, or the host may be awake. So after a long standstill it lets the lanes behind the loop go ahead, with the
//! others frozen. If the loop then ends at once, they were what it waited for.
//!
//! The experiment cannot be undone, so it is made only where the compiler has seen that the function writes what
//! the loop reads, and only on a wave whose lanes have stayed where they were since the last look.

use atomscope_image::abi::Wait;

use super::wave::{lanes, select};
use super::{Observer, Runner};

/// How many wave calls and polls the lanes in the loop get, to leave it.
const MOVES_TO_LEAVE: u32 = 256;

/// What an experiment showed, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    NotMade,
    /// Lanes have gone ahead of their wave, and the others still wait.
    WaitGoesOn,
    /// The loop at this site waited for its own wave. `item` was the first of `count` work-items in it.
    Hang {
        site: u32,
        item: u32,
        count: u32,
    },
}

impl Runner {
    /// Between turns, once in a while during a standstill. The first call only takes note of where lanes are.
    pub fn probe_waits(&mut self, observer: &mut impl Observer) -> Probe {
        let mut outcome = Probe::NotMade;
        for index in 0..self.waves.len() {
            let Some((poller, behind)) = self.lanes_behind_loop(index) else { continue };
            if std::mem::replace(&mut self.waves[index].overdue, behind) == behind {
                outcome = outcome.max(self.probe_wave(index, poller, behind, observer));
            }
        }
        outcome
    }

    /// In a lockstep wave: a work-item that polls for what its function also writes, and the lanes that wait for it
    /// to leave its loop.
    pub(super) fn lanes_behind_loop(&self, index: usize) -> Option<(usize, u64)> {
        let (base, wave) = (index * self.dispatch.wave_width as usize, &self.waves[index]);
        let pollers = lanes(wave.polling).map(|lane| base + lane);
        let mut suspects =
            pollers.filter(|&item| self.items[item].wait == Wait::Poll && self.items[item].mask != 0);
        let poller = suspects.next()?;
        let behind = self.lanes_past(index, self.rank(&self.items[poller]));
        (behind != 0).then_some((poller, behind))
    }

    fn lanes_past(&self, index: usize, rank: u32) -> u64 {
        let items = &self.items[index * self.dispatch.wave_width as usize..];
        select(self.waves[index].at_unmasked, |lane| self.rank(&items[lane]) > rank)
    }

    fn probe_wave(
        &mut self,
        index: usize,
        poller: usize,
        behind: u64,
        observer: &mut impl Observer,
    ) -> Probe {
        let (site, loop_end) = (self.items[poller].site, self.rank(&self.items[poller]));
        let in_loop = self.waves[index].polling | self.waves[index].at_unmasked & !behind;
        self.with_frozen(index, in_loop, |runner| runner.run_wave(index, observer));

        let mut has_left = false;
        self.with_frozen(index, !in_loop, |runner| {
            for _ in 0..MOVES_TO_LEAVE {
                let wave = &mut runner.waves[index];
                wave.ready |= std::mem::take(&mut wave.polling);
                runner.run_ready_lanes(index, observer);
                let wave = &runner.waves[index];
                has_left =
                    in_loop & (!wave.live | wave.at_barrier) != 0 || runner.lanes_past(index, loop_end) != 0;
                if has_left {
                    break;
                }
                _ = runner.release_masked(index, false, observer) || runner.release_unmasked(index, observer);
            }
        });
        if has_left {
            Probe::Hang { site, item: poller as u32, count: in_loop.count_ones() }
        } else {
            Probe::WaitGoesOn
        }
    }

    /// Hides some lanes' polls and unmasked calls from `body`, so that they neither run nor hold others back.
    fn with_frozen(&mut self, index: usize, frozen: u64, body: impl FnOnce(&mut Self)) {
        let wave = &mut self.waves[index];
        let (polling, at_unmasked) = (wave.polling & frozen, wave.at_unmasked & frozen);
        wave.polling &= !frozen;
        wave.at_unmasked &= !frozen;
        body(self);
        let wave = &mut self.waves[index];
        wave.polling |= polling & wave.live;
        wave.at_unmasked |= at_unmasked & wave.live;
    }
}
