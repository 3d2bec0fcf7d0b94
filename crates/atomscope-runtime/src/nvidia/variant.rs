//! Whether a variant of a kernel pays on this GPU, and how many blocks it then gets.

use atomscope_image::Combined;

/// Below this, setting up and flushing takes longer than the atomics would.
const FEWEST_ITEMS: u64 = 1 << 12;
/// A variant that only saves starting blocks needs this many for each that is resident.
const FEWEST_WAVES: u64 = 8;
/// Blocks differ in how long they take, so large launches get a few waves of them.
const GROUPS_PER_BLOCK: u64 = 64;
const MOST_WAVES: u64 = 4;

/// How many blocks of this size are resident on the whole GPU, with and without the variant.
#[derive(Clone, Copy)]
pub struct Residency {
    pub plain: u32,
    pub variant: u32,
}

/// The blocks along x. An error says why the kernel as written is the better choice.
pub fn blocks_along_x(
    variant: &Combined,
    count: [u32; 3],
    items: u32,
    residency: Residency,
) -> Result<u32, &'static str> {
    let [along_x, rows] = [u64::from(count[0]), u64::from(count[1]) * u64::from(count[2])];
    let (groups, resident) = (along_x * rows, u64::from(residency.variant));
    if groups.saturating_mul(items.into()) < FEWEST_ITEMS
        || variant.only_loops && groups < FEWEST_WAVES * resident
    {
        return Err("it is small");
    }
    let wanted = u64::from(residency.plain).min(groups);
    // Groups that wait for each other may count on being resident together.
    let needs_all = variant.only_loops || variant.may_wait && groups == wanted;
    if resident == 0 || resident < wanted / 2 || needs_all && resident < wanted {
        return Err("too few of its blocks would be resident");
    }
    if !variant.loops_over_groups {
        return Ok(count[0]);
    }
    // A group may wait for an earlier one, whose block must then be resident.
    let most_waves = if variant.may_wait { 1 } else { MOST_WAVES };
    let waves = (groups / (resident * GROUPS_PER_BLOCK)).clamp(1, most_waves);
    // With too few groups to even out, the hardware's own scheduling does better.
    let blocks = if groups < 4 * resident { along_x } else { (waves * resident / rows).max(1) };
    Ok(blocks.min(along_x) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_fill_the_gpu_a_whole_number_of_times() {
        let looping = Combined { loops_over_groups: true, ..Combined::default() };
        let full = Residency { plain: 1000, variant: 1000 };
        assert_eq!(blocks_along_x(&looping, [140_000, 1, 1], 256, full), Ok(2000));
        assert_eq!(blocks_along_x(&looping, [400, 100, 1], 256, full), Ok(10));
        assert_eq!(blocks_along_x(&looping, [2, 60_000, 1], 256, full), Ok(1));
        assert_eq!(blocks_along_x(&looping, [1500, 1, 1], 256, full), Ok(1500));
        let waiting = Combined { may_wait: true, ..looping.clone() };
        assert_eq!(blocks_along_x(&waiting, [140_000, 1, 1], 256, full), Ok(1000));
        assert!(blocks_along_x(&waiting, [900, 1, 1], 256, Residency { plain: 1000, variant: 800 }).is_err());
        assert!(blocks_along_x(&looping, [1, 1, 1], 256, full).is_err());
        assert!(blocks_along_x(&looping, [9000, 1, 1], 1024, Residency { plain: 200, variant: 0 }).is_err());
    }
}
