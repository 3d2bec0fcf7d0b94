//! Scenes of one random kernel, which is free of faults but for one that may be planted.
//!
//! Each work-item owns a *slot* of global memory, and one of shared memory. After each barrier it owns another's, and so
//! it does in shared memory after each wave sync. A slot has 48 bytes, so some lie in two pages.

use fastrand::Rng;

use super::scenes::{Scene, pick};

const PARAMETERS: &str = "u8 *data, u8 **table, const u32 *__restrict__ in, u32 *fresh, u8 *spare, u64 *totals, \
                          float *floats, double *doubles, u32 *claims, u32 *out";

const PROLOGUE: &str = "
    const u32 size = blockDim.x * blockDim.y, t = threadIdx.y * blockDim.x + threadIdx.x;
    const u32 group = blockIdx.y * gridDim.x + blockIdx.x, item = group * size + t;
    const u32 lanes = min(32u, size - t / 32 * 32), mask = ~0u >> (32 - lanes);
    __shared__ __align__(16) u8 slots[48 * 100], near[64];
    __shared__ u32 bins[8], unwritten[100];
    __shared__ float sums[4];
    u32 a = mix(item), turn = t, seat = t, own[4] = {a, 1, 2, 3};
    u8 *g = data + 48 * item, *s = slots + 48 * t;
    memset(s, 1, 48);
    if (t == 0) memset(near, 0x33, 64), memset(bins, 0, sizeof bins), memset(sums, 0, sizeof sums);
    __syncthreads();
";

/// The name of each type, with its size and alignment.
const TYPES: [(&str, u32, u32); 9] = [
    ("u32", 4, 4),
    ("u64", 8, 8),
    ("uint4", 16, 16),
    ("Triple", 12, 4),
    ("u16", 2, 2),
    ("Halves", 6, 2),
    ("u8", 1, 1),
    ("Unaligned", 4, 1),
    ("Bytes<7>", 7, 1),
];

/// Atomics whose results are used: tickets, a compare-exchange loop, and a hash table whose keys repeat and collide. A kernel
/// with two would have a protocol, and not be screened.
const CLAIMS: [&str; 3] = [
    "a += atomicAdd(claims + a % 3, 1);",
    "u32 old = claims[t % 4], expected;
     do expected = old, old = atomicCAS(claims + t % 4, expected, expected * 3 + item); while (old != expected);",
    "for (u32 key = 1 + a % 700, at = mix(key), found;; at++, a++)
         if (found = atomicCAS(claims + at % 1024, 0, key), found == 0 || found == key) break;",
];

const RACE: &[&str] = &["data-race"];

type Shape = (u32, u32);

#[derive(Clone, Copy, PartialEq)]
enum Touch {
    Read,
    Write,
    Atomic,
}

struct Writer {
    random: Rng,
    size: u32,
    groups: u32,
    /// No access is aligned to less, unless it is planted.
    grain: u32,
    has_exits: bool,
}

pub fn scene(mut random: Rng, index: usize, is_faulty: bool) -> Scene {
    let block = pick(&mut random, &[(64, 1), (33, 1), (75, 1), (10, 10), (16, 6), (40, 1)]);
    let grid = pick(&mut random, &[(2, 1), (7, 1), (3, 4), (35, 1)]);
    let mut writer = Writer::new(random, grid, block);
    let mut statements: Vec<String> =
        (0..writer.random.usize(4..14)).map(|_| writer.statement(true)).collect();
    let faults = if is_faulty { writer.plant(index / 2, &mut statements) } else { &[] };
    if writer.random.u32(..3) == 0 {
        writer.has_exits = true;
        statements.push("out[item] = a;\nif (t > 0 && a % 3 == 0) return;".into());
        statements.extend((0..4).map(|_| writer.statement(true)));
    }
    assemble(index, (grid, block), &statements, faults)
}

/// Its kernel has one of the [`CLAIMS`]. Such a launch is screened only if it is too large for trials.
pub fn scene_with_claim(random: Rng, index: usize, is_faulty: bool) -> Scene {
    let (grid, block) = ((20, 9), (16, 6));
    let mut writer = Writer::new(random, grid, block);
    let mut statements = vec![writer.atomic()];
    writer.insert(&mut statements, CLAIMS[index / 2 % CLAIMS.len()].into());
    if is_faulty {
        writer.plant_race(&mut statements);
    }
    // A claim between the two accesses looks like a signal.
    assemble(
        index,
        (grid, block),
        &statements,
        if is_faulty { &["data-race", "missing-release"] } else { &[] },
    )
}

fn assemble(
    index: usize,
    (grid, block): (Shape, Shape),
    statements: &[String],
    faults: &'static [&'static str],
) -> Scene {
    let (items, body) = (grid.0 * grid.1 * block.0 * block.1, statements.join("\n"));
    let buffers = [
        ("u8", "data", 48 * items),
        ("u32", "in", 4 * 1500),
        ("u8", "spare", 8192),
        ("u64", "totals", 8 * 600),
        ("float", "floats", 4 * 64),
        ("double", "doubles", 8 * 64),
        ("u32", "claims", 4 * 1024),
        ("u32", "out", 4 * items),
    ];
    let make = buffers.map(|(ty, name, bytes)| {
        let varies = ["data", "in", "totals"].contains(&name);
        format!("{ty} *{name};\ncudaMalloc(&{name}, {bytes}), fill({name}, {bytes}, {varies});\n")
    });
    let print = buffers.map(|(_, name, bytes)| format!("print_digest({name}, {bytes});\n"));
    let source = format!(
        "__global__ void k{index}({PARAMETERS}) {{{PROLOGUE}{body}
    __syncthreads();
    out[item] = a + own[a % 4] + bins[t % 8] + fold(sums[t % 4]);
}}
void scene{index}() {{
{}u8 **table;
u32 *fresh;
cudaMalloc(&table, 8), cudaMemcpy(table, &data, 8, cudaMemcpyHostToDevice);
cudaMalloc(&fresh, 8 * {items});
k{index}<<<dim3{grid:?}, dim3{block:?}>>>(data, table, in, fresh, spare, totals, floats, doubles, claims, out);
{}}}
",
        make.concat(),
        print.concat()
    );
    let screened_kernels = faults.is_empty().then(|| format!("k{index}")).into_iter().collect();
    Scene { source, faults, screened_kernels }
}

impl Writer {
    fn new(mut random: Rng, grid: Shape, block: Shape) -> Self {
        let grain = pick(&mut random, &[4, 4, 2, 1]);
        Self { random, size: block.0 * block.1, groups: grid.0 * grid.1, grain, has_exits: false }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        pick(&mut self.random, choices)
    }

    fn insert(&mut self, statements: &mut Vec<String>, statement: String) {
        let position = self.random.usize(..=statements.len());
        statements.insert(position, statement);
    }

    /// A type, and an offset for it in a slot.
    fn field(&mut self) -> (&'static str, u32, u32) {
        let types: Vec<_> = TYPES.into_iter().filter(|&(.., align)| align >= self.grain).collect();
        let (name, bytes, align) = self.pick(&types);
        // Half the accesses keep to one end, so that they meet.
        let end = self.pick(&[16, 48]);
        (name, bytes, self.random.u32(..=(end - bytes) / align) * align)
    }

    fn slot(&mut self) -> &'static str {
        self.pick(&["g", "g", "s", "s", "(table[0] + (g - data))", "(a % 2 ? g : s)"])
    }

    fn statement(&mut self, may_loop: bool) -> String {
        let ((ty, bytes, offset), slot) = (self.field(), self.slot());
        let place = format!("*({ty} *)({slot} + {offset})");
        match self.random.u32(..20) {
            0..3 => format!("a += fold({place});"),
            3..6 => format!("{place} = repeat<{ty}>(a);"),
            6 => format!("{place} = repeat<{ty}>(a + fold({place}));"),
            7 => format!("{place} = *({ty} *)({} + {offset});", self.slot()),
            8 => format!("memset({slot} + {offset}, a, {bytes});"),
            9 => self.read_by_many(),
            10 => "{ u32 *p = a % 2 ? own : (u32 *)g; p[a / 2 % 4] += a; a = mix(a); }".into(),
            11 => "fresh[2 * item] = a;\na = mix(fresh[2 * item]);".into(),
            12..15 => self.atomic(),
            15 if !self.has_exits => self.wave_call(),
            16 if may_loop => {
                let body: Vec<String> = (0..3).map(|_| self.statement(false)).collect();
                format!("for (u32 i = 0; i < 1 + group % 3; i++) {{\n{}\n}}", body.join("\n"))
            }
            17 => format!(
                "__syncthreads();\na += fold(*({ty} *)({} + 48 * (t % 3) + {offset}));\n__syncthreads();",
                self.pick(&["slots", "data + 48 * group * size"])
            ),
            _ => format!("__syncthreads();\n{}", self.change_slots()),
        }
    }

    fn change_slots(&mut self) -> String {
        let step = self.pick(&[1, 7, 32]);
        format!(
            "turn = (turn + {step}) % size, seat = turn, g = data + 48 * (group * size + turn), s = slots + 48 * seat;"
        )
    }

    fn read_by_many(&mut self) -> String {
        let index = self.pick(&["0", "t", "group", "a % 1500", "item % 1500"]);
        self.pick(&["a += in[#];", "a += __ldg(in + #);", "a += fold(((const u64 *)in)[(#) / 2]);"])
            .replace('#', index)
    }

    fn wave_call(&mut self) -> String {
        self.pick(&[
            "a += __shfl_sync(mask, a, (t + 1) % 32 % lanes);",
            "a += __ballot_sync(mask, a % 2);",
            "__syncwarp(mask);\nseat = __shfl_sync(mask, seat, (t % 32 + 1) % lanes), s = slots + 48 * seat;",
            "__syncwarp(mask);\na += *(u32 *)(slots + 48 * __shfl_sync(mask, seat, 0));\n__syncwarp(mask);",
        ])
        .into()
    }

    /// Its result is unused. Those of different operations and sizes share their cells.
    fn atomic(&mut self) -> String {
        let cell = self.pick(&["0", "a % 4", "group % 8", "t % 8", "a % 600"]);
        let operation = self.pick(&["Add", "Min", "Max", "And", "Or", "Xor"]);
        let guard = self.pick(&["", "", "if (t == 0) ", "if (a % 4 == 0) "]);
        let call = match self.random.u32(..9) {
            0 => format!("atomic{operation}((u32 *)totals + {cell}, a)"),
            1 => format!("atomic{operation}((int *)totals + {cell}, (int)a)"),
            2 => format!("atomic{operation}(totals + {cell}, a * 0x123456789ull)"),
            3 => format!("atomic{}((u32 *)totals + {cell}, a % 50)", self.pick(&["Inc", "Dec", "Sub"])),
            4 => format!("atomic{operation}(bins + {cell} % 8, a)"),
            5 => format!("atomicAdd(sums + {cell} % 4, 0.1f * (1 + a % 1000))"),
            6 => format!("atomicAdd(doubles + {cell} % 64, 0.1 * (1 + a))"),
            _ => format!("atomicAdd(floats + {cell} % 64, 0.1f * (1 + a % 1000))"),
        };
        format!("{guard}{call};\na = mix(a);")
    }

    /// Successive numbers go through the sorts of fault.
    fn plant(&mut self, number: usize, statements: &mut Vec<String>) -> &'static [&'static str] {
        let (item, slot) = (self.random.u32(..self.size * self.groups), self.pick(&["g", "s"]));
        let (statement, kinds): (String, &[&str]) = match number % 11 {
            0 => (format!("*(u32 *){slot} = a;\n{}\na += *(u32 *){slot};", self.change_slots()), RACE),
            1 => {
                let stray = self.pick(&[
                    "a += in[1500 + size / 1000];",
                    "spare[8192 + size / 1000] = 1;",
                    "bins[8 + size / 1000] = 1;",
                    "atomicAdd(floats + 64 + size / 1000, 1);",
                ]);
                (format!("if (item == {item}) {stray}"), &["out-of-bounds"])
            }
            2 => {
                let cell = self.pick(&["fresh[2 * item + 1]", "unwritten[t]"]);
                (
                    format!("if (item != {item}) {cell} = a;\nif ({cell} % 2) out[item] = 1;"),
                    &["uninitialized-read"],
                )
            }
            _ => {
                self.plant_race(statements);
                return RACE;
            }
        };
        self.insert(statements, statement);
        kinds
    }

    /// On bytes that nothing else uses, so that it is the screen's only reason to doubt.
    fn plant_race(&mut self, statements: &mut Vec<String>) {
        use Touch::{Atomic, Read, Write};
        let (size, t, group) = (self.size, self.random.u32(..32), self.random.u32(..self.groups));
        let one = group * size + t;
        let (other, is_in_group) = match self.random.u32(..4) {
            0 => (group * size + (t ^ 1), true),
            1 => (group * size + size - 1, true),
            2 => ((group + 1) % self.groups * size + t, false),
            _ => ((group + self.groups / 2) % self.groups * size + size - 1 - t, false),
        };
        let touches = self.pick(&[
            [Read, Write],
            [Write, Read],
            [Write, Write],
            [Read, Atomic],
            [Atomic, Read],
            [Write, Atomic],
            [Atomic, Write],
        ]);
        // The accesses share this byte, which in global memory lies at either side of the boundary between two pages.
        let byte = self.pick(&[31, 32]);
        let base = if is_in_group && self.random.bool() { "near" } else { "spare + 4096 - 32" };
        let crowd = match touches[0] {
            Write => format!("item == {one}"),
            _ => self
                .pick(&["item == #", "item == #", "item / size == # / size", "true"])
                .replace('#', &one.to_string()),
        };
        let first = format!("if ({crowd}) {}", self.touch(touches[0], base, byte, true));
        let second = format!("if (item == {other}) {}", self.touch(touches[1], base, byte, false));
        if is_in_group {
            self.insert(statements, format!("{first}\n{second}"));
        } else {
            self.insert(statements, first);
            self.insert(statements, second);
        }
    }

    /// An access that holds the byte. As far as its alignment allows, the first of a race ends there and the second starts
    /// there.
    fn touch(&mut self, touch: Touch, base: &str, byte: u32, is_first: bool) -> String {
        let (ty, bytes, align) =
            if touch == Touch::Atomic { self.pick(&TYPES[..2]) } else { self.pick(&TYPES) };
        let offset = byte / align * align - if is_first { bytes - align } else { 0 };
        let (pointer, value) =
            (format!("({ty} *)({base} + {offset})"), if is_first { "0x11111111" } else { "0x22222222" });
        match touch {
            Touch::Read => format!("a += fold(*{pointer});"),
            Touch::Write => format!("*{pointer} = repeat<{ty}>({value});"),
            Touch::Atomic => format!("atomicAdd({pointer}, {value});"),
        }
    }
}
