//! Random race-free kernels whose results do not depend on the schedule.

use fastrand::Rng;

const PROLOGUE: &str = "
    u32 size = blockDim.x * blockDim.y * blockDim.z;
    u32 lane = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    u32 group = blockIdx.y * gridDim.x + blockIdx.x, item = group * size + lane;
    u32 a = in[item], b = lane, u = in[group] % 5, own[4] = {a, 1, 2, 3};
    __shared__ u32 shared[64];";

pub fn program(seed: u64, kernels: usize) -> String {
    let mut source = include_str!("driver.h").to_owned();
    let mut random = Rng::with_seed(seed);
    for index in 0..kernels {
        let mut writer =
            Writer { meets: random.bool(), has_left: false, tickets_left: 3, random: random.fork() };
        let body = writer.statements(0, true);
        source += &format!(
            "__global__ void k{index}(const u32 *in, u32 *out, u32 *bins, int *cells, u32 *tickets, u32 *claimed, \
             u32 *far, u32 *ranks, u32 *sums, const u32 *view, Extra extra) {{{PROLOGUE}\n{body}out[item] = a ^ mix(b + u);\n}}\n"
        );
    }
    let names: Vec<String> = (0..kernels).map(|index| format!("k{index}")).collect();
    source + &format!("int main(int, char **argv) {{ return run_all(argv, {{{}}}); }}\n", names.join(", "))
}

struct Writer {
    random: Rng,
    /// Whether the kernel may have barriers, and whether some work-items may have returned by now.
    meets: bool,
    has_left: bool,
    tickets_left: u32,
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn value(&mut self) -> &'static str {
        self.pick(&[
            "a",
            "b",
            "mix(a + b)",
            "u",
            "lane",
            "item",
            "own[a % 4]",
            "extra.scale",
            "1u",
            "(a >> 9)",
        ])
    }

    /// `in_step` if the whole group runs them.
    fn statements(&mut self, depth: u32, in_step: bool) -> String {
        let count = if depth == 0 { self.random.usize(5..10) } else { self.random.usize(1..4) };
        let statement = |_| {
            // It is settled outside all loops, where a return also comes before the statements above it.
            self.has_left |= depth == 0 && self.random.u32(..12) == 0;
            self.statement(depth, in_step) + "\n"
        };
        (0..count).map(statement).collect()
    }

    /// A condition on which a group's work-items may differ.
    fn test(&mut self) -> &'static str {
        self.pick(&[
            "a & 1",
            "lane < 7",
            "lane == 0",
            "b % 3 == u",
            "lane < u",
            "threadIdx.x < 2",
            "u >= threadIdx.x",
            "int(threadIdx.x) < int(u % 5) - 2",
            "threadIdx.x > blockIdx.x % 40",
        ])
    }

    /// An atomic under a test for zero, which may be of its operand, of another value, or guard a read.
    fn guarded_atomic(&mut self, x: &str) -> String {
        match self.random.u32(..3) {
            0 => format!("{{ u32 n = {x} % 2; if (n) atomicAdd(&bins[lane], n); }}"),
            1 => {
                let indices = ["item", "item ^ 1", "lane < 3", "lane > 3"];
                let (tested, added) = (self.pick(&indices), self.pick(&indices));
                format!("if (extra.sparse[{tested}]) atomicAdd(&bins[lane], extra.sparse[{added}]);")
            }
            _ => format!("{{ u32 n = {x} % 2; if (n) atomicAdd(&bins[in[u64(1 - n) << 40] % BINS], n); }}"),
        }
    }

    fn statement(&mut self, depth: u32, in_step: bool) -> String {
        let (x, y, meets) = (self.value(), self.value(), self.meets && in_step);
        match self.random.u32(..30) {
            0 | 1 if depth < 2 => {
                let test = self.test();
                format!(
                    "if ({test}) {{ {} }} else {{ {} }}",
                    self.statements(depth + 1, false),
                    self.statement(2, false)
                )
            }
            2 if depth < 2 => format!("if (u & 1) {{ {} }}", self.statements(depth + 1, in_step)),
            3 if depth < 2 => {
                format!("for (u32 i = a % 3; i; i--) {{ b += i; {} }}", self.statements(depth + 1, false))
            }
            4 if depth < 2 => {
                format!(
                    "for (u32 i = 0; i <= group % 2; i++) {{ u += i; {} }}",
                    self.statements(depth + 1, in_step)
                )
            }
            5 | 6 if meets && !self.has_left => format!(
                "shared[lane] = {x}; __syncthreads(); b += shared[(lane + u) % size]; __syncthreads();"
            ),
            7 if meets && !self.has_left => format!("u += __syncthreads_count({x} & 1);"),
            5..=7 if meets => "__syncthreads();".into(),
            8 if depth == 0 => {
                self.has_left = true;
                format!("if (mix({x}) % 8 == 0) return;")
            }
            17 if meets && !self.has_left => format!(
                "shared[lane] = {x}; for (u32 step = 32; step; step /= 2) {{ __syncthreads(); \
                 if (threadIdx.x < step) if (threadIdx.x + step < blockDim.x) shared[lane] += shared[lane + step]; }} \
                 __syncthreads(); if (threadIdx.x {} u) atomicAdd(cells, shared[lane]); __syncthreads();",
                self.pick(&["==", "<=", "<", ">", "!="])
            ),
            19 if depth == 0 => "for (u32 i = a % 4; i; i--) claimed[atomicAdd(tickets, 1u)] = b + i;".into(),
            18 | 20 => self.guarded_atomic(x),
            21 | 22 if self.has_left => format!("if ({}) {{ out[item] = {x}; return; }}", self.test()),
            23 if self.has_left => "if (u == 3) return;".into(),
            24 => {
                let index = self.pick(&["gridDim.x", "gridDim.x / 2 + 1", "gridDim.x - blockIdx.x"]);
                format!("atomicAdd(&far[{index}], {x});")
            }
            // Each rank is given once, so this sum is the same whoever gets which.
            25 => {
                let index = self.pick(&["gridDim.x", "blockIdx.x % 3", "gridDim.x - blockIdx.x", "lane % 2"]);
                format!("atomicAdd(&bins[5], mix(atomicAdd(&ranks[{index}], 1u)));")
            }
            26 => format!("atomicAdd(&sums[item], {x}); b += {}[item];", self.pick(&["view", "extra.view"])),
            27 if depth < 2 => format!(
                "for (u32 i = 0; i < 3; i++) {{ b += i; if ({}) {}; {} }}",
                self.test(),
                self.pick(&["break", "continue"]),
                self.statements(depth + 1, false)
            ),
            9 => format!("own[{x} % 4] += {y};"),
            10 => format!("{}(&bins[{x} % BINS], {y});", self.pick(&["atomicAdd", "atomicSub"])),
            11 => format!("atomicAdd(&bins[a % 4 ? 7 : {x} % BINS], 1u);"),
            12 => {
                let cell = self.random.usize(..5);
                let name = ["atomicAdd", "atomicMin", "atomicMax", "atomicXor", "atomicOr"][cell];
                format!("{name}(&cells[{cell}], int({x}));")
            }
            13 => format!("atomicAdd(&extra.wide[{}], u64({x}) << 20);", self.pick(&["3", "a % 16"])),
            14 | 15 if self.tickets_left > 0 => {
                self.tickets_left -= 1;
                format!(
                    "{{ u32 n = {x} % 3, at = atomicAdd(tickets, n); while (n--) claimed[at + n] = {y} + n; }}"
                )
            }
            16 if self.tickets_left > 0 => {
                self.tickets_left -= 1;
                format!("claimed[atomicInc(tickets, ~0u)] = {x};")
            }
            _ => format!("a = mix(a + {x});"),
        }
    }
}
