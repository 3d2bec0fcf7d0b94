//! `mma` on doubles, each of which takes two registers. It is a chain of ordinary fused operations.

use atomscope_image::matrix::{LANES, Product, Shape};

use super::{Lanes, computed};

/// A lane has at most so many elements of D.
const MOST_SUMS: usize = 4;

pub fn multiply(Product { a, b, d, .. }: Product, lanes: &mut Lanes) {
    let (Shape { m, k, .. }, first_of_b) = (d.shape, a.registers() / 2);
    let (first_of_c, count) = (first_of_b + b.registers() / 2, d.registers() / 2);
    // A lane's element with this number, and its origin.
    let element = |lane: usize, number: usize| {
        let Some(it) = &lanes[lane] else { return (0.0, 0) };
        let [low, high] = [2 * number, 2 * number + 1];
        let origin = if it.is_checked == 0 { 0 } else { it.origins[low].max(it.origins[high]) };
        (f64::from_bits(u64::from(it.registers[high]) << 32 | u64::from(it.registers[low])), origin)
    };
    // Each four lanes share a row of A and D, and a column of B. Sixteen rows are two sets of eight.
    let mut results = [[(0.0, 0); MOST_SUMS]; LANES];
    for (lane, results) in results.iter_mut().enumerate() {
        for (number, result) in results[..count].iter_mut().enumerate() {
            let column = lane % 4 * 2 + number % 2;
            *result = (0..k).fold(element(lane, first_of_c + number), |(sum, origin), step| {
                let left = element(lane / 4 * 4 + step % 4, step / 4 * (m / 8) + number / 2);
                let right = element(column * 4 + step % 4, first_of_b + step / 4);
                (left.0.mul_add(right.0, sum), origin.max(left.1).max(right.1))
            });
        }
    }
    for (exchange, results) in
        lanes.iter_mut().zip(results).filter_map(|(lane, all)| Some((lane.as_mut()?, all)))
    {
        for register in 0..2 * count {
            let (sum, origin) = results[register / 2];
            exchange.registers[register] = (sum.to_bits() >> (register % 2 * 32)) as u32;
            exchange.origins[register] = computed(origin);
            exchange.undefined[register] = if origin == 0 { 0 } else { u32::MAX };
        }
    }
}
