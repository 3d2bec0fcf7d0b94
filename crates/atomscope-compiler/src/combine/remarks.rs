//! What `--remarks` says of each atomic.

use std::collections::BTreeMap;

use atomscope_image::{Remark, Site, SiteKind};

use super::{Accumulator, Place};

#[derive(Default)]
struct Outcome {
    /// It stands for a compare-exchange loop.
    replaces_loop: bool,
    /// Where, and whether only if float sums may round differently.
    deferred: Option<(&'static str, bool)>,
    aggregated: Option<&'static str>,
    /// Why no more was done.
    refusal: Option<&'static str>,
}

/// By site.
#[derive(Default)]
pub struct Outcomes(BTreeMap<u32, Outcome>);

impl Outcomes {
    pub fn refuse(&mut self, site: u32, why: &'static str) {
        self.0.entry(site).or_default().refusal = Some(why);
    }

    pub fn note_replaced(&mut self, site: u32) {
        self.0.entry(site).or_default().replaces_loop = true;
    }

    pub fn note_aggregated(&mut self, site: u32, how: &'static str) {
        self.0.entry(site).or_default().aggregated = Some(how);
    }

    /// The first variant that defers a site is its best, but one that is exact counts for more.
    pub fn note_deferred(&mut self, accumulator: &Accumulator, rounds: bool) {
        let place = if matches!(accumulator.place, Place::Cell(_)) { "a register" } else { "a table" };
        for &site in &accumulator.sites {
            let deferred = &mut self.0.entry(site).or_default().deferred;
            if deferred.is_none_or(|(_, earlier_rounds)| earlier_rounds && !rounds) {
                *deferred = Some((place, rounds));
            }
        }
    }

    pub fn remarks(&self, sites: &[Site]) -> Vec<Remark> {
        let remark = |(&site, outcome): (&u32, &Outcome)| {
            let text = match (outcome.deferred, outcome.aggregated, outcome.refusal) {
                (Some((place, false)), ..) => format!("deferred in {place}"),
                (Some((place, true)), ..) => {
                    format!("deferred in {place}, but only with --fast-float-atomics")
                }
                (_, Some(how), Some(why)) => format!("aggregated {how}; not deferred, as {why}"),
                (_, Some(how), None) => format!("aggregated {how}"),
                (_, None, why) => format!("not combined: {}", why.unwrap_or("the kernel is too large")),
            };
            let site = &sites[site as usize];
            let text = match site.kind {
                SiteKind::Atomic(atomic) if outcome.replaces_loop => {
                    format!("replaced, with its loop, by one atomic {}, which is {text}", atomic.operation.op)
                }
                _ => text,
            };
            Remark { location: site.location, text }
        };
        self.0.iter().map(remark).collect()
    }
}
