//! Operations on a word of each lane of a wave, which has `WIDTH` lanes. Sets of lanes are bit masks.

use std::arch::is_x86_feature_detected;

use crate::cpu::group::{lanes, select};

/// Calls the function of this name that suits the processor.
macro_rules! best {
    ($name:ident($($argument:expr),*)) => {
        if is_x86_feature_detected!("avx2") {
            // SAFETY: the processor has the feature.
            unsafe { avx2::$name($($argument),*) }
        } else {
            portable::$name($($argument),*)
        }
    };
}

/// Whether all the words are the same. There is at least one.
pub fn all_equal(words: &[u32]) -> bool {
    best!(all_equal(words))
}

/// The lanes that have this word.
pub fn equal<const WIDTH: usize>(words: &[u32; WIDTH], word: u32) -> u64 {
    best!(equal(words, word))
}

/// Gives the word to the lanes that are present.
pub fn fill<const WIDTH: usize>(words: &mut [u32; WIDTH], word: u32, present: u64) {
    best!(fill(words, word, present));
}

/// Gives each lane that is present its source's word, or zero if that lane is not.
pub fn shuffle<const WIDTH: usize>(words: &mut [u32; WIDTH], sources: &[u32; WIDTH], present: u64) {
    best!(shuffle(words, sources, present));
}

mod portable {
    use super::{lanes, select};

    pub fn all_equal(words: &[u32]) -> bool {
        words.iter().all(|&word| word == words[0])
    }

    pub fn equal<const WIDTH: usize>(words: &[u32; WIDTH], word: u32) -> u64 {
        select(u64::MAX >> (64 - WIDTH), |lane| words[lane] == word)
    }

    pub fn fill<const WIDTH: usize>(words: &mut [u32; WIDTH], word: u32, present: u64) {
        lanes(present).for_each(|lane| words[lane] = word);
    }

    pub fn shuffle<const WIDTH: usize>(words: &mut [u32; WIDTH], sources: &[u32; WIDTH], present: u64) {
        let given = *words;
        for lane in lanes(present) {
            let source = sources[lane] as usize;
            words[lane] = if source < WIDTH && present >> source & 1 != 0 { given[source] } else { 0 };
        }
    }
}

/// A register holds a *block* of eight lanes.
mod avx2 {
    use std::arch::x86_64::*;

    #[inline]
    #[target_feature(enable = "avx2")]
    fn load(words: &[u32], block: usize) -> __m256i {
        // SAFETY: the slice has as many bytes as the register.
        unsafe { _mm256_loadu_si256(words[8 * block..][..8].as_ptr().cast()) }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn store(words: &mut [u32], block: usize, new: __m256i) {
        // SAFETY: the slice has as many bytes as the register.
        unsafe { _mm256_storeu_si256(words[8 * block..][..8].as_mut_ptr().cast(), new) }
    }

    /// For each lane of the block, `then` if it is in the set, and `otherwise` if not.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn choose(set: u64, block: usize, then: __m256i, otherwise: __m256i) -> __m256i {
        let bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
        let own = _mm256_and_si256(_mm256_set1_epi32((set >> (8 * block)) as i32), bits);
        _mm256_blendv_epi8(otherwise, then, _mm256_cmpeq_epi32(own, bits))
    }

    #[target_feature(enable = "avx2")]
    pub fn all_equal(words: &[u32]) -> bool {
        let (first, mut differences) = (_mm256_set1_epi32(words[0] as i32), _mm256_setzero_si256());
        let (waves, rest) = words.as_chunks::<32>();
        for wave in waves {
            for block in 0..4 {
                differences = _mm256_or_si256(differences, _mm256_xor_si256(load(wave, block), first));
            }
        }
        _mm256_testz_si256(differences, differences) != 0 && rest.iter().all(|&word| word == words[0])
    }

    #[target_feature(enable = "avx2")]
    pub fn equal<const WIDTH: usize>(words: &[u32; WIDTH], word: u32) -> u64 {
        let mut set = 0;
        for block in 0..WIDTH / 8 {
            let same = _mm256_cmpeq_epi32(load(words, block), _mm256_set1_epi32(word as i32));
            set |= (_mm256_movemask_ps(_mm256_castsi256_ps(same)) as u64) << (8 * block);
        }
        set
    }

    #[target_feature(enable = "avx2")]
    pub fn fill<const WIDTH: usize>(words: &mut [u32; WIDTH], word: u32, present: u64) {
        for block in 0..WIDTH / 8 {
            let new = choose(present, block, _mm256_set1_epi32(word as i32), load(words, block));
            store(words, block, new);
        }
    }

    /// A gather from memory takes several times as long as permuting every block and keeping what fits.
    #[target_feature(enable = "avx2")]
    pub fn shuffle<const WIDTH: usize>(words: &mut [u32; WIDTH], sources: &[u32; WIDTH], present: u64) {
        let (zero, is_whole) = (_mm256_setzero_si256(), present == u64::MAX >> (64 - WIDTH));
        let mut given = [zero; 8];
        for (block, given) in given[..WIDTH / 8].iter_mut().enumerate() {
            *given =
                if is_whole { load(words, block) } else { choose(present, block, load(words, block), zero) };
        }
        for block in 0..WIDTH / 8 {
            let (sources, mut got) = (load(sources, block), zero);
            let source_blocks = _mm256_srli_epi32::<3>(sources);
            for (from, &given) in given[..WIDTH / 8].iter().enumerate() {
                let fits = _mm256_cmpeq_epi32(source_blocks, _mm256_set1_epi32(from as i32));
                got = _mm256_blendv_epi8(got, _mm256_permutevar8x32_epi32(given, sources), fits);
            }
            let new = if is_whole { got } else { choose(present, block, got, load(words, block)) };
            store(words, block, new);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agree_with_the_portable_forms<const WIDTH: usize>() {
        let all = u64::MAX >> (64 - WIDTH);
        for (seed, present) in (1u32..).zip([all, 1, all >> 5, all & 0x9e37_79b9_7f4a_7c15]) {
            let scrambled = |lane: usize| (lane as u32 + seed).wrapping_mul(2_654_435_761) >> 7;
            let sources: [u32; WIDTH] = std::array::from_fn(|lane| scrambled(lane) % (WIDTH as u32 + 9));
            let mut words: [[u32; WIDTH]; 2] = [std::array::from_fn(scrambled); 2];
            shuffle(&mut words[0], &sources, present);
            portable::shuffle(&mut words[1], &sources, present);
            assert_eq!(words[0], words[1]);
            fill(&mut words[0], 7, present);
            portable::fill(&mut words[1], 7, present);
            assert_eq!(words[0], words[1]);
            assert_eq!([equal(&words[0], 7), portable::equal(&words[1], 7)], [present; 2]);
            assert_eq!([all_equal(&words[0]), portable::all_equal(&words[1])], [present == all; 2]);
        }
    }

    #[test]
    fn every_processor_gives_the_same() {
        agree_with_the_portable_forms::<32>();
        agree_with_the_portable_forms::<64>();
    }
}
