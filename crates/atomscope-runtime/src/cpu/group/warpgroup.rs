//! Gathers the four waves of a warpgroup at `wgmma`. They meet, since one thread's wait stands for the reads of all
//! four. That orders no memory.

use atomscope_image::warpgroup::{Exchange, THREADS, WARPS};
use atomscope_report::observation::Divergence;

use super::wave::{lanes, select};
use super::{Observer, Runner};
use crate::cpu::matrix::warpgroup::{self, Threads, WarpgroupProduct};

const WIDTH: usize = THREADS / WARPS;

impl Runner {
    /// Lanes of this wave wait at the site. Executes it if the whole warpgroup does, or with `force` for those who do.
    #[inline(never)]
    pub(super) fn release_warpgroup(
        &mut self,
        index: usize,
        site: u32,
        force: bool,
        observer: &mut impl Observer,
    ) -> bool {
        let first_wave = index / WARPS * WARPS;
        let (items, shared) = (&self.items[first_wave * WIDTH..], self.shared().addr());
        let present: [u64; WARPS] = std::array::from_fn(|warp| {
            let waiting = self.waves.get(first_wave + warp).map_or(0, |wave| wave.at_masked);
            select(waiting, |lane| items[warp * WIDTH + lane].site == site)
        });
        if !force && present != [u64::from(u32::MAX); WARPS] {
            return false;
        }
        let members =
            || (0..WARPS).flat_map(|warp| lanes(present[warp]).map(move |lane| &items[warp * WIDTH + lane]));
        let mut threads: Threads = [const { None }; THREADS];
        for item in members() {
            // SAFETY: a thread that waits at such a call gives an exchange of its own, and is not running.
            threads[item.index as usize % THREADS] = unsafe { (item.value as *mut Exchange).as_mut() };
        }
        let Some(first) = threads.iter().flatten().next() else { return false };
        let mut product = WarpgroupProduct::new(first, shared);
        if first.is_checked != 0 && !warpgroup::agree(&threads) {
            observer.misused_matrix(Divergence::DescriptorsDiffer, &mut members());
        }
        observer.read_factors(items[0].index, site, &mut product);
        product.execute(&mut threads, self.dispatch.target().spec().tensor_cores);

        for (wave, present) in self.waves[first_wave..].iter_mut().zip(present) {
            wave.at_masked &= !present;
            wave.ready |= present;
        }
        self.has_woken_others = true;
        true
    }
}
