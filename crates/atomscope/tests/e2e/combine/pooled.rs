//! Random race-free kernels in the shapes that libraries have: pooled buffers, pointers in memory, probe loops,
//! compare-exchange loops, ranks, wave calls and a last block. Their results do not depend on the schedule.

use fastrand::Rng;

const PROLOGUE: &str = "
    u32 size = blockDim.x * blockDim.y * blockDim.z, groups = gridDim.x * gridDim.y;
    u32 lane = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    u32 group = blockIdx.y * gridDim.x + blockIdx.x, item = group * size + lane, mine = 4 * item;
    u32 wave = size - lane / 32 * 32 < 32 ? (1u << size % 32) - 1 : ~0u;
    u32 a = given.in[item], b = lane;";

pub fn program(seed: u64, kernels: usize) -> String {
    let mut source = include_str!("pools.h").to_owned();
    let mut random = Rng::with_seed(seed);
    for index in 0..kernels {
        // Few kernels have everything, as that would leave little to combine.
        let mut writer =
            Writer { from_memory: random.u32(..3) == 0, meets: random.u32(..3) == 0, random: random.fork() };
        let count = writer.random.usize(1..5);
        let body = writer.statements(count, 0, true);
        let last = if writer.random.u32(..4) == 0 { writer.last_block() } else { String::new() };
        source += &format!(
            "__global__ void k{index}(Buffers given, const Buffers *stored) {{{PROLOGUE}\n{body}given.out[item] = a ^ mix(b);\n{last}}}\n"
        );
    }
    let names: Vec<String> = (0..kernels).map(|index| format!("k{index}")).collect();
    source + &format!("int main(int, char **argv) {{ return run_all(argv, {{{}}}); }}\n", names.join(", "))
}

struct Writer {
    random: Rng,
    /// Whether the kernel may take pointers from memory, and have barriers and wave calls.
    from_memory: bool,
    meets: bool,
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn pointer(&mut self, name: &str) -> String {
        format!("{}{name}", if self.from_memory && self.random.bool() { "stored->" } else { "given." })
    }

    fn value(&mut self) -> &'static str {
        self.pick(&["a", "b", "mix(a + b)", "lane", "1u", "(a >> 9)"])
    }

    /// `in_step` if the whole group runs them.
    fn statements(&mut self, count: usize, depth: u32, in_step: bool) -> String {
        (0..count).map(|_| self.statement(depth, in_step) + "\n").collect()
    }

    fn statement(&mut self, depth: u32, in_step: bool) -> String {
        let (x, y, meets, inner) =
            (self.value(), self.value(), self.meets && in_step, self.random.usize(1..3));
        let [input, bins, floats] = ["in", "bins", "floats"].map(|name| self.pointer(name));
        match self.random.u32(..22) {
            0 | 1 if depth == 0 => format!(
                "for (u32 i = item; i < {}; i += groups * size) {{ a = {input}[i]; {} }}",
                self.pointer("count"),
                self.statements(inner, 1, false)
            ),
            2 if depth < 2 => {
                format!("for (u32 k = 0; k < a % 3; k++) {{ b += k; {} }}", self.statements(inner, 2, false))
            }
            3 if depth < 2 => format!("if (mix({x}) % 3) {{ {} }}", self.statements(inner, 2, false)),
            4 if depth == 0 => {
                format!(
                    "for (u32 k = 0; k <= group % 2; k++) {{ {} }}",
                    self.statements(inner + 1, 1, in_step)
                )
            }
            5..=8 => self.own_cells(x, y),
            9 | 10 if meets => format!(
                "atomicAdd({} + 4 * group + {}, {x}); __syncthreads(); b += {}[4 * group + lane % 4]; __syncthreads();",
                self.pointer("near"),
                self.pick(&["a % 4", "1"]),
                self.pointer("near_view")
            ),
            11 if meets => format!(
                "atomicAdd({} + 4 * group + lane / 32, {x}); __syncwarp(wave); b += {}[4 * group + lane / 32]; __syncthreads();",
                self.pointer("near"),
                self.pointer("near_view")
            ),
            12 if meets => {
                format!(
                    "if (u32 votes = __popc(__ballot_sync(wave, {x} & 1)); lane % 32 == 0) atomicAdd({bins} + a % 9, votes);"
                )
            }
            13 if meets => format!(
                "for (u32 row = threadIdx.x / 32 + threadIdx.y; blockDim.x % 32 == 0 && row < group % 5; row += 2) \
                 if (u32 other = __shfl_xor_sync(~0u, {x}, 5); lane % 8 == 0) atomicAdd({bins} + row, other);"
            ),
            9 | 13 => format!(
                "atomicAdd({} + find_slot({}, {x} % 200 + 1), u64({y}) << 9);",
                self.pointer("sums"),
                self.pointer("keys")
            ),
            14 => format!("float_max({floats} + {}, int({x}) >> 22);", self.pick(&["0", "a % 8"])),
            15 => format!("float_min({floats} + {}, int({x}) >> 22);", self.pick(&["8", "8 + a % 8"])),
            16 => format!("retry({bins} + a % BINS, [=](u32 old) {{ return old + {y}; }});"),
            // Each rank is given once, so this sum is the same whoever gets which.
            10 | 17 | 18 => format!(
                "{{ u32 cell = {x} % {}, n = {}, rank = atomicAdd({} + cell, n); while (n--) atomicAdd({bins}, mix(rank + n) * mix(cell)); }}",
                self.pick(&["3", "64", "RANKED"]),
                self.pick(&["1", "a % 3"]),
                self.pointer("ranks")
            ),
            19 => format!("atomicAdd({bins} + 3, {x});"),
            _ => format!("atomicAdd({bins} + {x} % {}, {y});", self.pick(&["BINS", "7"])),
        }
    }

    /// An atomic on the work-item's own cells, and then another access that may be to the same.
    fn own_cells(&mut self, x: &str, y: &str) -> String {
        let [own, view, scratch] = ["own", "own_view", "own_scratch"].map(|name| self.pointer(name));
        let first = match self.random.u32(..4) {
            0 => format!("atomicAdd((u64 *)({own} + mine) + a % 2, u64({x}) << 17);"),
            1 => format!("atomicMax({own} + mine + a % 4, {x});"),
            _ => format!("atomicAdd({own} + mine + a % 4, {x});"),
        };
        let second = match self.random.u32(..8) {
            0 => format!("b += ((unsigned char *)({view} + mine))[b % 16];"),
            1 => format!(
                "{{ uint4 all = *(uint4 *)({view} + mine); b += all.x + 3 * all.y + 5 * all.z + 7 * all.w; }}"
            ),
            2 => format!("{scratch}[mine + b % 4] = {y};"),
            3 => format!("atomicXor({scratch} + mine + b % 4, {y});"),
            4 => format!("b += atomicAdd({scratch} + mine + b % 4, 1u);"),
            5 => format!("memset((char *)({scratch} + mine) + 3, 1, b % 13);"),
            _ => format!("b += {view}[mine + b % 4];"),
        };
        format!("{first} {second}")
    }

    /// The group that finishes last sums the bins.
    fn last_block(&mut self) -> String {
        let [state, bins] = ["state", "bins"].map(|name| self.pointer(name));
        let (before, inside) = match self.random.bool() {
            true => ("__threadfence(); __syncthreads();", ""),
            false => ("__syncthreads();", "__threadfence();"),
        };
        format!(
            "{before} if (lane == 0) {{ {inside} if (atomicAdd({state}, 1u) == groups - 1) {{ __threadfence(); \
             for (u32 bin = 0; bin < BINS; bin++) {state}[1] += mix({bins}[bin] + bin); }} }}\n"
        )
    }
}
