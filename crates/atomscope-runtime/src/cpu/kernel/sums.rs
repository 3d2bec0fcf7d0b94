//! A CPU device's pool for exact sums, and the rounding that ends a launch with them.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use atomscope_image::sums::{POOL_SYMBOL, Pool, ROUND_SYMBOL, RoundPages};
use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};

use super::Library;
use crate::sync::lock;
use crate::{Device, DeviceId, Error, Launch, Result, sums};

/// The pool costs memory only where it is touched, so it can be this large a share of the machine's.
const SHARE: u64 = 4;
/// Once launches have claimed this many pages between them, the system gets the memory back.
const PAGES_BEFORE_RELEASE: u32 = 1 << 15;
/// Fewer pages than this do not pay for starting a thread.
const PAGES_PER_THREAD: u32 = 64;

static POOLS: LazyLock<Mutex<HashMap<DeviceId, Arc<Accumulators>>>> = LazyLock::new(Mutex::default);

struct Accumulators {
    memory: MmapRaw,
    exhausted: AtomicU32,
    pages_since_release: AtomicU32,
}

impl Accumulators {
    fn of(device: &Device) -> Result<Arc<Self>> {
        let mut pools = lock(&POOLS);
        if let Some(pool) = pools.get(&device.id()) {
            return Ok(pool.clone());
        }
        let map = |bytes| {
            MmapOptions::new()
                .len(bytes as usize)
                .no_reserve_swap()
                .map_anon()
                .map_err(|_| Error::OutOfMemory)
        };
        let memory = sums::allocate_pool(device, SHARE, map)?.0.into();
        let pool = Self { memory, exhausted: AtomicU32::new(0), pages_since_release: AtomicU32::new(0) };
        Ok(pools.entry(device.id()).or_insert(Arc::new(pool)).clone())
    }

    fn layout(&self) -> Pool {
        Pool::new(self.memory.as_mut_ptr() as u64, self.memory.len() as u64, self.exhausted.as_ptr() as u64)
    }
}

/// What a loaded library with exact sums has.
pub struct Sums {
    accumulators: Arc<Accumulators>,
    round: RoundPages,
    /// The most that share the rounding.
    threads: u32,
}

impl Sums {
    /// Gives the library its device's pool, if this is the first launch to need it.
    pub fn prepare(launch: &Launch, library: &Library) -> Result<()> {
        if !launch.kernel.has_exact_sums() {
            return Ok(());
        }
        let connect = || {
            let device = launch.kernel.module().device();
            let (accumulators, threads) = (Accumulators::of(device)?, device.threads() as u32);
            let found = library.symbol(POOL_SYMBOL).zip(library.symbol(ROUND_SYMBOL));
            let (pool, round) = found.ok_or(Error::Refused("the CPU code lacks its exact sums".into()))?;
            // SAFETY: the symbols have these types, and no kernel that reads the variable has been launched yet.
            unsafe {
                (pool as *mut Pool).write(accumulators.layout());
                Ok(Self { accumulators, round: std::mem::transmute::<usize, RoundPages>(round), threads })
            }
        };
        library.sums.get_or_init(connect).as_ref().map(drop).map_err(Error::clone)
    }

    /// Rounds a launch's sums into their cells, or drops them if it has failed. The pool is then empty.
    ///
    /// # Safety
    /// The launch has the pool to itself, none of its groups runs any more, and its memory is still valid.
    pub unsafe fn finish(&self, has_failed: bool) -> Result<()> {
        let Accumulators { memory, exhausted, pages_since_release } = &*self.accumulators;
        // SAFETY: the counters are aligned words of the mapping, and the first counts the claimed pages.
        let claimed = unsafe { AtomicU32::from_ptr(self.accumulators.layout().counters as *mut u32) };
        let (pages, is_exhausted) = (claimed.load(Relaxed), exhausted.swap(0, Relaxed) != 0);
        let is_dropped = has_failed || is_exhausted;
        if !is_dropped {
            let threads = (pages / PAGES_PER_THREAD).clamp(1, self.threads);
            // SAFETY: the caller vouches for the cells, and no two calls take the same page.
            let round = |first| unsafe { (self.round)(first, threads) };
            std::thread::scope(|scope| {
                for first in 1..threads {
                    if std::thread::Builder::new().spawn_scoped(scope, move || round(first)).is_err() {
                        round(first);
                    }
                }
                round(0);
            });
            claimed.store(0, Relaxed);
        }
        if is_dropped || pages_since_release.fetch_add(pages, Relaxed) + pages > PAGES_BEFORE_RELEASE {
            pages_since_release.store(0, Relaxed);
            // SAFETY: nothing refers to the memory's contents, which become zeros.
            let released = unsafe { memory.unchecked_advise(UncheckedAdvice::DontNeed) };
            if released.is_err() && is_dropped {
                // SAFETY: as above, and it is the whole mapping.
                unsafe { memory.as_mut_ptr().write_bytes(0, memory.len()) };
            }
        }
        if is_exhausted { Err(Error::Refused(sums::exhaustion(memory.len() as u64))) } else { Ok(()) }
    }
}
