//! Random race-free kernels with wave calls in every kind of position, whose masks can all be met.

use fastrand::Rng;

/// `a` and `b` differ by work-item, `w` by wave and `u` by group.
const PROLOGUE: &str = "
    u32 size = blockDim.x * blockDim.y * blockDim.z;
    u32 index = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    u32 item = blockIdx.x * size + index, lane = index % WIDTH, wave = index / WIDTH;
    u32 a = in[item], b = lane, w = in[wave + blockIdx.x] % 7, u = in[blockIdx.x] % 5, own[4] = {a, 1, 2, 3};
    Mask tile = Mask(0xff) << (lane & ~7u);
    __shared__ u32 shared[MOST_ITEMS];";

pub fn program(seed: u64, kernels: usize) -> String {
    with_bodies(seed, kernels, |writer| writer.statements(0, Company::Group))
}

pub fn wrapping_loads(seed: u64, kernels: usize) -> String {
    with_bodies(seed, kernels, |writer| [(); 2].map(|()| writer.wrapping_load() + "\n").concat())
}

fn with_bodies(seed: u64, kernels: usize, body: fn(&mut Writer) -> String) -> String {
    let mut source = include_str!("driver.h").to_owned();
    let mut random = Rng::with_seed(seed);
    for index in 0..kernels {
        let mut writer = Writer {
            has_barriers: random.bool(),
            has_array: random.u32(..4) == 0,
            has_left: false,
            random: random.fork(),
        };
        let body = body(&mut writer);
        source += &format!(
            "__global__ void k{index}(const u32 *in, u32 *out, u32 *strided, u32 *total) {{{PROLOGUE}\n{body}\
             out[item] = a ^ mix(b + mix(w + u));\n}}\n"
        );
    }
    let names: Vec<String> = (0..kernels).map(|index| format!("k{index}")).collect();
    source + &format!("int main() {{ return run_all({{{}}}); }}\n", names.join(", "))
}

/// Who is sure to run a statement along with a work-item, unless they have returned.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Company {
    Nobody,
    /// Its eight lanes.
    Tile,
    Wave,
    Group,
}

struct Writer {
    random: Rng,
    has_barriers: bool,
    /// Whether `own` has a variable index, and so stays in memory.
    has_array: bool,
    /// Whether some work-items may have returned by now.
    has_left: bool,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn value(&mut self) -> &'static str {
        let own = if self.has_array { "own[a % 4]" } else { "own[0]" };
        self.pick(&["a", "b", "mix(a + b)", "u", "w", "threadIdx.y", "item", own, "(a >> 9)"])
    }

    /// A condition, and who agrees on it.
    fn test(&mut self) -> (&'static str, Company) {
        self.pick(&[
            ("a & 1", Company::Nobody),
            ("item < 150", Company::Nobody),
            ("lane < 5 + u", Company::Nobody),
            ("threadIdx.x % 3", Company::Nobody),
            ("mix(index / 8) & 64", Company::Tile),
            ("wave == 0", Company::Wave),
            ("w & 1", Company::Wave),
            ("u & 1", Company::Group),
        ])
    }

    /// A loop's count, and who agrees on it.
    fn count(&mut self) -> (&'static str, Company) {
        self.pick(&[
            ("a % 4", Company::Nobody),
            ("index / 8 % 3", Company::Tile),
            ("(wave + w) % 4", Company::Wave),
            ("blockIdx.x + 1", Company::Group),
            ("2", Company::Group),
        ])
    }

    fn mask(&mut self, company: Company) -> &'static str {
        match company {
            Company::Nobody => "__activemask()",
            Company::Tile => self.pick(&["tile", "tile", "__activemask()"]),
            _ => self.pick(&["ALL", "ALL", "ALL", "tile", "__activemask()"]),
        }
    }

    /// An expression. Its shuffles often read a lane that is absent.
    fn call(&mut self, mask: &str) -> String {
        let (x, distance) = (self.value(), self.pick(&["1", "3", "16", "u", "b % 8"]));
        let shuffle = self.pick(&["__shfl", "__shfl_up", "__shfl_down", "__shfl_xor"]);
        match self.random.u32(..12) {
            0..=2 => format!("{shuffle}_sync({mask}, {x}, {distance}{})", self.pick(&["", "", ", 8"])),
            3 => format!("fold({shuffle}_sync({mask}, u64({x}) << 20 | b, {distance}))"),
            4 => format!("{shuffle}({x}, {distance})"),
            5 => format!("fold(__ballot_sync({mask}, {x} & 2))"),
            6 => format!("fold(__ballot({x} & 2))"),
            7 => format!("{}_sync({mask}, {x} % 16)", self.pick(&["__any", "__all"])),
            8 => format!("fold(__match_any_sync({mask}, {}))", self.pick(&["a % 3", "u64(a % 3) << 40"])),
            9 => format!("__reduce_{}_sync({mask}, {x})", self.pick(&["add", "min", "max", "xor"])),
            10 => format!("u32({shuffle}_sync({mask}, float({x} % 64), {distance}))"),
            _ => "fold(__activemask())".into(),
        }
    }

    /// A load whose index wraps within a row, often next to an overflow, or with a divisor that is too small or negative.
    fn wrapping_load(&mut self) -> String {
        let id =
            self.pick(&["item", "int(item)", "threadIdx.x", "u64(item)", "long(int(item + 0x7fffff80))"]);
        let rising = format!("({id} {})", self.pick(&["", "- 1", "- 100", "+ gridDim.x", "+ 0xffffff70u"]));
        let period =
            self.pick(&["32", "100", "int(size)", "(blockDim.x + 7)", "int(gridDim.x)", "(int(size) - 200)"]);
        let index = match self.random.u32(..6) {
            0 | 1 => format!("{rising} % {period}"),
            2 => format!("{rising} / {period}"),
            3 => format!("({rising} & ({period} - 1))"),
            4 => format!("({rising} >> 5) + ({rising} & 63)"),
            _ => format!("{rising} / {period} * 3 + {rising} % {period}"),
        };
        format!("{} b += in[u32({index}) * 5 % WORDS];", self.pick(&["", "", "if (item > 0)"]))
    }

    fn grid_stride_loop(&mut self, x: &str) -> String {
        let (ty, end) =
            (self.pick(&["u32", "int", "size_t"]), self.pick(&["700", "WORDS", "3 * gridDim.x * size"]));
        let more = self.pick(&[
            "",
            "if (mix(a + i) % 8 == 0) break;",
            "if (mix(a + i) & 64) continue; b *= 3;",
            "for (u32 j = a % 3; j; j--) b += in[j];",
            "atomicAdd(total, b);",
            "b += fold(__activemask());",
        ]);
        format!(
            "{{ {ty} i = blockIdx.x * size + index; \
             for (; i < {end}; i += gridDim.x * size) {{ b += in[i]; strided[i] += {x}; {more} }} a += i; }}"
        )
    }

    fn statements(&mut self, depth: u32, company: Company) -> String {
        let count = if depth == 0 { self.random.usize(4..8) } else { self.random.usize(1..3) };
        (0..count).map(|_| self.statement(depth, company) + "\n").collect()
    }

    fn statement(&mut self, depth: u32, company: Company) -> String {
        let (x, mask, (test, agreeing)) = (self.value(), self.mask(company), self.test());
        let (inner, meets) = (company.min(agreeing), self.has_barriers && company == Company::Group);
        match self.random.u32(..28) {
            0 | 1 if depth < 2 => format!("if ({test}) {{ {} }}", self.statements(depth + 1, inner)),
            2 if depth < 2 => {
                let (then, otherwise) = (self.statements(depth + 1, inner), self.statement(2, inner));
                format!("if ({test}) {{ {then} }} else {{ {otherwise} }}")
            }
            3 | 4 if depth < 2 => {
                let (count, agreeing) = self.count();
                let body = self.statements(depth + 1, company.min(agreeing));
                format!("for (u32 i = {count}; i; i--) {{ b += i; {body} }}")
            }
            5 if depth < 2 => {
                let (jump, body) =
                    (self.pick(&["break", "continue"]), self.statements(depth + 1, Company::Nobody));
                format!("for (u32 i = 0; i < 3; i++) {{ b += i; if (mix(a + i) & 64) {jump}; {body} }}")
            }
            6 if depth == 0 => {
                self.has_left = true;
                format!("if ({test}) {{ out[item] = {x}; return; }}")
            }
            7 if depth < 2 && company >= Company::Wave => format!(
                "{{ Mask some = __ballot_sync(ALL, {test}); if ({test}) b += {}; }}",
                self.call("some")
            ),
            // Calls in different places meet if they have the same mask.
            8 if company >= Company::Wave => {
                format!("if (a & 4) b += __shfl_sync(ALL, {x}, 3); else b ^= __shfl_xor_sync(ALL, a, 1);")
            }
            9 if company >= Company::Wave => {
                "for (int step = WIDTH / 2; step; step /= 2) b += __shfl_down_sync(ALL, b, step);".into()
            }
            10 if company >= Company::Wave && !self.has_left => format!(
                "shared[index] = {x}; __syncwarp(ALL); if ((index ^ 1) < size) b += shared[index ^ 1]; __syncwarp(ALL);"
            ),
            11 | 12 if meets && !self.has_left => format!(
                "shared[index] = {x}; __syncthreads(); b += shared[(index + 40) % size]; __syncthreads();"
            ),
            13 if meets && !self.has_left => format!("u += __syncthreads_count({x} & 1);"),
            11..=13 if meets => "__syncthreads();".into(),
            14 if company == Company::Group => "u = mix(u) % 11;".into(),
            15 if self.has_array => format!("own[{x} % 4] += b;"),
            16 => format!("if (lane == 0) atomicAdd(total, {x});"),
            17 | 18 | 20 if depth < 2 => self.grid_stride_loop(x),
            21 | 22 => self.wrapping_load(),
            23 if depth < 2 => {
                let (start, stride) =
                    self.pick(&[("threadIdx.x % WIDTH", "WIDTH"), ("threadIdx.x", "blockDim.x")]);
                format!(
                    "for (int c = {start}; c < 150; c += {stride}) b = b * 3 + in[item / WIDTH * 100 + c];"
                )
            }
            19 => format!("a = mix(a + {});", self.call(mask)),
            _ => format!("b = b * 3 + {};", self.call(mask)),
        }
    }
}
