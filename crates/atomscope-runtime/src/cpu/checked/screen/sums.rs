//! Finds the sites whose float sums depend on order, as the detector would have.

use atomscope_checker::screen::Meeting;
use atomscope_checker::{Legend, SiteId};

use super::Doubt;

/// What one thread has seen, or all have.
#[derive(Default)]
pub struct Sums {
    /// Those that add floats in global memory.
    sites: Vec<SiteId>,
    unordered: Vec<SiteId>,
    /// The marks of earlier adds that later ones did not follow. Their sites are unordered too.
    earlier: Vec<u32>,
    /// Those whose adds have met one of their own wave, which a wave sync may have ordered.
    unsure: Vec<SiteId>,
}

#[inline(always)]
fn insert(sites: &mut Vec<SiteId>, site: SiteId) {
    #[cold]
    fn add(sites: &mut Vec<SiteId>, site: SiteId) {
        sites.push(site);
    }
    if !sites.contains(&site) {
        add(sites, site);
    }
}

impl Sums {
    pub fn add_site(&mut self, site: SiteId) {
        insert(&mut self.sites, site);
    }

    #[inline(always)]
    pub fn has_one_site(&self) -> bool {
        self.sites.len() == 1
    }

    pub fn note_unordered(&mut self, site: SiteId) {
        insert(&mut self.unordered, site);
    }

    #[inline(always)]
    pub fn note(&mut self, site: SiteId, meeting: Meeting) {
        match meeting {
            Meeting::InOrder => {}
            Meeting::InWave => insert(&mut self.unsure, site),
            Meeting::Unordered { earlier } => {
                self.earlier.extend(earlier);
                insert(&mut self.unordered, site);
            }
        }
    }

    pub fn absorb(&mut self, mut other: Self) {
        other.sites.into_iter().for_each(|site| self.add_site(site));
        other.unordered.into_iter().for_each(|site| self.note_unordered(site));
        self.earlier.append(&mut other.earlier);
        self.unsure.append(&mut other.unsure);
    }

    /// Of a screen that has had no doubt so far.
    pub fn unordered_sites(mut self, legend: &Legend) -> Result<Vec<SiteId>, Doubt> {
        let are_all = |unordered: &[SiteId]| self.sites.iter().all(|site| unordered.contains(site));
        for &mark in &self.earlier {
            if are_all(&self.unordered) {
                break;
            }
            insert(&mut self.unordered, legend.site_of(mark));
        }
        if !self.unsure.is_empty() && !are_all(&self.unordered) {
            return Err(Doubt::Kernel("adds floats in an order that wave syncs may fix"));
        }
        self.unordered.sort_unstable();
        Ok(self.unordered)
    }
}
