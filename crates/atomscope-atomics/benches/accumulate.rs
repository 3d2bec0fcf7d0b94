//! Times adding 8 KiB tiles of f32 into one shared tile, whole and element by element.

use std::hint::black_box;
use std::time::Instant;

use atomscope_atomics::order::Relaxed;
use atomscope_atomics::{AtomicCell, SharedSlice};

const TILE: usize = 2048;
const TILES_A_THREAD: usize = 4096;
const ROUNDS: usize = 9;

/// Nanoseconds for each tile of each thread.
fn time(threads: usize, add_tile: impl Fn(&[f32]) + Sync) -> f64 {
    let started = Instant::now();
    std::thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| {
                let tile = vec![1.0; TILE];
                (0..TILES_A_THREAD).for_each(|_| add_tile(black_box(&tile)));
            });
        }
    });
    started.elapsed().as_secs_f64() * 1e9 / (threads * TILES_A_THREAD) as f64
}

/// The times of both ways, whose totals are verified.
fn round(threads: usize) -> [f64; 2] {
    let (mut first, mut second) = (vec![0f32; TILE], vec![0f32; TILE]);
    let (cells, shared) = (AtomicCell::from_mut_slice(&mut first), SharedSlice::new(&mut second));
    let by_element =
        |tile: &[f32]| cells.iter().zip(tile).for_each(|(cell, &value)| _ = cell.fetch_add(value, Relaxed));
    let times = [time(threads, by_element), time(threads, |tile| shared.add(0, tile))];
    assert!(first.iter().chain(&second).all(|&total| total == (threads * TILES_A_THREAD) as f32));
    times
}

fn main() {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    println!("threads  compare-exchange  SharedSlice::add  ratio  (ns a tile, median of {ROUNDS})");
    for threads in (0..).map(|power| 1 << power).take_while(|&threads| threads <= cores) {
        let rounds = [(); ROUNDS].map(|()| round(threads));
        let [slow, fast] = [0, 1].map(|way| {
            let mut times = rounds.map(|times| times[way]);
            times.sort_by(f64::total_cmp);
            times[ROUNDS / 2]
        });
        println!("{threads:7}  {slow:16.0}  {fast:16.0}  {:5.1}", slow / fast);
    }
}
