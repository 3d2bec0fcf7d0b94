//! What a check finds inside a library that is used correctly, and why that is harmless. `docs/libraries.md` has the
//! same list for users. The reviews are model-labelled, from each library's source.
//!
//! An entry is a pair of sites, each known by a file of the library and the text of a line in it. It excuses only a
//! fault between its two sites, within one launch. So a side in the user's code, or in another call of the library,
//! is reported, and a version that has rewritten those lines is reported until it has been reviewed. Two
//! entries instead give a library the order that it relies on, which then holds for the user's functions that it calls.

use std::collections::HashMap;

use atomscope_checker::Excuse;
use atomscope_image::{Location, Manifest, Site};

use super::Library;

/// Rises with each change to the list.
pub const LIST_VERSION: u32 = 1;

#[derive(Debug)]
pub struct Review {
    pub name: &'static str,
    pub library: &'static str,
    /// Those that were read.
    pub versions: &'static str,
    pub reason: &'static str,
    /// The accesses of a race, in either order.
    sides: [&'static [Line]; 2],
    /// More of the first side, which count only in a block that comes before the second side's.
    in_earlier_block: &'static [Line],
    /// Lines whose accesses to shared memory, and those of any function that they call, keep in step with their wave's.
    within_wave: &'static [Line],
}

/// The end of a file's path, and a part of a line. A site is there if that line makes it, or calls what does.
type Line = (&'static str, &'static str);

const CUB_TILES: &str = "cub/agent/single_pass_scan_operators.cuh";
const CUB_ONESWEEP: &str = "cub/agent/agent_radix_sort_onesweep.cuh";
const CUB_RUNS: &str = "cub/agent/agent_rle.cuh";
const CUB_SELECT: &str = "cub/agent/agent_select_if.cuh";
const CUB_UNIQUE_BY_KEY: &str = "cub/agent/agent_unique_by_key.cuh";
const LIBCU_PIPELINE: &str = "cuda/pipeline";
const THRUST_COPY_IF: &str = "thrust/system/cuda/detail/copy_if.h";
const THRUST_UNIQUE: &str = "thrust/system/cuda/detail/unique.h";
const THRUST_UNIQUE_BY_KEY: &str = "thrust/system/cuda/detail/unique_by_key.h";
const KOKKOS_CUDA: &str = "Kokkos_Cuda_ReduceScan.hpp";
const KOKKOS_HIP: &str = "Kokkos_HIP_ReduceScan.hpp";
const KOKKOS_HIP_SHUFFLE: &str = "Kokkos_HIP_Shuffle_Reduce.hpp";
/// These files touch nothing but Kokkos's own scratch memory.
const KOKKOS_REDUCTIONS: &[Line] = &[(KOKKOS_CUDA, ""), (KOKKOS_HIP, ""), (KOKKOS_HIP_SHUFFLE, "")];
const ROCPRIM_TILES: &str = "rocprim/device/detail/lookback_scan_state.hpp";
const ROCPRIM_RAKING: &str = "rocprim/block/detail/block_scan_reduce_then_scan.hpp";
const ROCPRIM_SCAN: &str = "rocprim/block/detail/block_scan_warp_scan.hpp";

/// The first two entries are about uninitialised values, and have one side: where the value is first read. This one
/// needs none in a library's own kernel.
pub const OWN_SCRATCH: usize = 0;
/// Such a value may go anywhere.
pub const COUNTS_FOR_NOTHING: usize = 1;
/// The third has one side too: relaxed atomics that are taken to acquire.
pub const ACQUIRES: usize = 2;

const NO_SITES: Review = Review {
    name: "",
    library: "",
    versions: "",
    reason: "",
    sides: [&[], &[]],
    in_earlier_block: &[],
    within_wave: &[],
};

pub const REVIEWS: &[Review] = &[
    Review {
        name: "own-scratch",
        library: "Thrust, CUB, rocPRIM and Kokkos",
        versions: "any",
        reason: "a library's kernel branches on its own registers or shared memory past the end of a partial tile, and \
                 drops the result. No argument of the call can write those. It is still a finding if such a value \
                 decides an address or reaches the host",
        sides: [
            &[(
                "cub/block/specializations/block_scan_raking.cuh",
                "CopySegment(cached_segment, smem_raking_ptr",
            )],
            &[],
        ],
        ..NO_SITES
    },
    Review {
        name: "rocprim-histogram-tail",
        library: "rocPRIM",
        versions: "5.3",
        reason: "the last block finds bins for items past the end, which it never loaded. A ballot leaves them out, so \
                 they add 0 to a bin that exists",
        sides: [&[("rocprim/device/detail/device_histogram.hpp", "= tmp[i * Channels + channel]")], &[]],
        ..NO_SITES
    },
    Review {
        name: "kokkos-last-block",
        library: "Kokkos",
        versions: "4.6",
        reason: "each block fences its partial result and draws a ticket, and the last reads them all with no fence. It \
                 has not read those cells before, so no cache of its own holds an older value",
        sides: [
            &[
                (KOKKOS_CUDA, "atomic_fetch_add(global_flags"),
                (KOKKOS_CUDA, "atomic_fetch_add(m_scratch_flags"),
                (KOKKOS_CUDA, "atomicInc(global_flags"),
                (KOKKOS_HIP, "atomic_fetch_add(global_flags"),
                (KOKKOS_HIP, "atomicInc(global_flags"),
                (KOKKOS_HIP_SHUFFLE, "atomic_fetch_add(m_scratch_flags"),
            ],
            &[],
        ],
        ..NO_SITES
    },
    Review {
        name: "kokkos-reduction",
        library: "Kokkos",
        versions: "4.6",
        reason: "a reduction or scan passes partial results between the lanes of one wave with no barrier, and relies on \
                 lockstep or drops what was read. Every thread of the last block also resets the tickets",
        sides: [KOKKOS_REDUCTIONS; 2],
        within_wave: &[
            (KOKKOS_HIP, ""),
            ("Kokkos_HIP_ParallelScan_Range.hpp", ""),
            (KOKKOS_CUDA, "*value = *(value - lane_id);"),
            ("Kokkos_Cuda_Parallel_Range.hpp", "shared_accum[i]"),
        ],
        ..NO_SITES
    },
    Review {
        name: "cub-tile-status",
        library: "CUB",
        versions: "1.17",
        reason: "a block publishes its tile's status with `st.cg`, and later blocks poll it with `ld.cg`. These are not \
                 atomics, but the chip moves the aligned word in one piece, and fences order any value that lies apart",
        sides: [
            &[
                (CUB_TILES, "ThreadStore<STORE_CG>(d_tile_descriptors"),
                (CUB_TILES, "ThreadStore<STORE_CG>(d_tile_status"),
            ],
            &[
                (CUB_TILES, "ThreadLoad<LOAD_CG>(d_tile_descriptors"),
                (CUB_TILES, "ThreadLoad<LOAD_CG>(d_tile_status"),
            ],
        ],
        ..NO_SITES
    },
    Review {
        name: "cub-radix-look-back",
        library: "CUB",
        versions: "1.17, 2.8 and 3",
        reason: "a block publishes a digit's count and its state in one volatile word, which later blocks poll. Nothing \
                 else is passed with it",
        sides: [
            &[(CUB_ONESWEEP, "ThreadStore<STORE_VOLATILE>(&loc")],
            &[(CUB_ONESWEEP, "ThreadLoad<LOAD_VOLATILE>(&loc_j)")],
        ],
        ..NO_SITES
    },
    Review {
        name: "cub-discarded-runs",
        library: "CUB",
        versions: "1.17, 2.8 and 3",
        reason: "run-length encoding has each lane store the items that it discards in one spare cell, which is never read",
        sides: [&[(CUB_RUNS, "ScatterToStriped(")], &[(CUB_RUNS, "ScatterToStriped(")]],
        ..NO_SITES
    },
    Review {
        name: "in-place-compaction",
        library: "Thrust",
        versions: "1.17, 2.8 and 3",
        reason: "`unique`, `unique_by_key` and `remove_if` write over their input. A block stores only once every earlier \
                 block has published a count, which comes after that block's loads. The item before a tile is \
                 overwritten early only with its own value",
        sides: [
            &[
                (THRUST_UNIQUE, "tile_predecessor = items_in["),
                (THRUST_UNIQUE_BY_KEY, "tile_predecessor = keys_in["),
                (CUB_UNIQUE_BY_KEY, "tile_predecessor = d_keys_in["),
                (CUB_SELECT, "tile_predecessor = d_in["),
            ],
            &[
                (THRUST_UNIQUE, "items_out[num_selections_prefix + item] ="),
                (THRUST_UNIQUE_BY_KEY, "items_out[num_selections_prefix + item] ="),
                (THRUST_COPY_IF, "output_it[num_selections_prefix + item] ="),
                (CUB_UNIQUE_BY_KEY, "items_out[num_selections_prefix + item] ="),
                (CUB_SELECT, "*((d_selected_out + streaming_context"),
                (CUB_SELECT, "+ (num_selections_prefix + item)) ="),
            ],
        ],
        in_earlier_block: &[
            (THRUST_UNIQUE, ".Load(items_in + tile_base"),
            (THRUST_UNIQUE_BY_KEY, "_in + tile_base"),
            (THRUST_COPY_IF, "_load_it + tile_base"),
            (CUB_UNIQUE_BY_KEY, "_in + tile_offset"),
            (CUB_SELECT, ".Load((d_in + streaming_context"),
        ],
        ..NO_SITES
    },
    Review {
        name: "libcu-pipeline-end",
        library: "libcu++",
        versions: "2.8 and 3",
        reason: "one lane leaves a pipeline for all those of its warp that have met it at a match, and the last to leave \
                 ends the barriers. A match orders no memory, but each lane has finished with the barriers by then",
        sides: [
            &[(LIBCU_PIPELINE, "__produced.~barrier()"), (LIBCU_PIPELINE, "__consumed.~barrier()")],
            &[
                (LIBCU_PIPELINE, "__stage_barrier.wait_parity("),
                (LIBCU_PIPELINE, "__stage_barrier.arrive()"),
                (LIBCU_PIPELINE, "__consumed.arrive()"),
                (LIBCU_PIPELINE, "_thread_poll_with_backoff("),
            ],
        ],
        ..NO_SITES
    },
    Review {
        name: "rocprim-tile-status",
        library: "rocPRIM",
        versions: "5.3",
        reason: "the status of a tile whose value has more than 4 bytes is a volatile flag between fences",
        sides: [
            &[(ROCPRIM_TILES, "store_volatile<flag_type>(&prefixes_flags")],
            &[(ROCPRIM_TILES, "load_volatile(&prefixes_flags")],
        ],
        ..NO_SITES
    },
    Review {
        name: "rocprim-block-prefix",
        library: "rocPRIM",
        versions: "5.3",
        reason: "every thread reads the block's total, and thread 0 overwrites it with no barrier between. Only the \
                 first wave, which thread 0 is in, uses what it read",
        sides: [
            &[(ROCPRIM_SCAN, "storage_.warp_prefixes[warps_no_ - 1], // block reduction")],
            &[(ROCPRIM_SCAN, "storage_.warp_prefixes[warps_no_ - 1] = block_prefix;")],
        ],
        ..NO_SITES
    },
    Review {
        name: "rocprim-raking-prefix",
        library: "rocPRIM",
        versions: "5.3",
        reason: "thread 1 reads a cell that thread 0 then overwrites with the block's prefix. They are lanes of one \
                 wavefront, which runs in lockstep",
        sides: [
            &[(ROCPRIM_RAKING, "= storage_.threads[index(flat_tid-1)]")],
            &[(ROCPRIM_RAKING, "storage_.threads[0] = block_prefix;")],
        ],
        ..NO_SITES
    },
];

/// The lines of one program that the list names.
pub struct ReviewedLines {
    /// By file, as is the key of the next.
    is_librarys: Vec<bool>,
    excuses: HashMap<(u32, u32), Excuse>,
}

impl ReviewedLines {
    pub fn of(manifest: &Manifest) -> Self {
        let is_librarys: Vec<_> =
            manifest.files.iter().map(|file| Library::of(&file.path).is_some()).collect();
        let mut excuses: HashMap<(u32, u32), Excuse> = HashMap::new();
        for (index, file) in manifest.files.iter().enumerate().filter(|(index, _)| is_librarys[*index]) {
            let path = atomscope_image::paths::tidy(file.path.as_ref());
            for (excuse, text) in
                sides().filter_map(|(excuse, (own, text))| path.ends_with(own).then_some((excuse, text)))
            {
                for (line, _) in (1..).zip(file.text.lines()).filter(|(_, line)| line.contains(text)) {
                    let known = excuses.entry((index as u32, line)).or_insert(excuse);
                    *known = known.joined(excuse);
                }
            }
        }
        Self { is_librarys, excuses }
    }

    /// Whether no line of the user's leads to the site within its kernel.
    pub fn is_wholly_in_library(&self, site: &Site) -> bool {
        self.inside(site).count() == 1 + site.callers.len()
    }

    /// Whether the site's own line is a library's, whoever calls it.
    pub fn is_in_library(&self, site: &Site) -> bool {
        self.inside(site).next().is_some()
    }

    /// An access that the user's own function makes is on no side, even if the library calls that from a listed line.
    pub fn excuse_of(&self, site: &Site) -> Excuse {
        let listed = |frame: &Location| self.excuses.get(&(frame.file, frame.line)).copied();
        let in_step = || site.callers.iter().find_map(listed)?.pair_within_wave().map(Excuse::within_wave);
        self.inside(site).find_map(listed).or_else(in_step).unwrap_or_default()
    }

    fn inside<'a>(&'a self, site: &'a Site) -> impl Iterator<Item = &'a Location> {
        let frames = std::iter::once(&site.location).chain(&site.callers);
        frames.take_while(|frame| self.is_librarys.get(frame.file as usize) == Some(&true))
    }
}

fn sides() -> impl Iterator<Item = (Excuse, Line)> {
    REVIEWS.iter().enumerate().flat_map(|(number, review)| {
        let sides = review.sides.iter().enumerate();
        let sides = sides.map(move |(side, lines)| (Excuse::new(number, side), *lines));
        let all = sides.chain([
            (Excuse::new(number, 0).in_earlier_group(), review.in_earlier_block),
            (Excuse::within_wave(number), review.within_wave),
        ]);
        all.flat_map(|(excuse, lines)| lines.iter().map(move |line| (excuse, *line)))
    })
}

const _: () = assert!(REVIEWS.len() <= Excuse::MOST_PAIRS);
