//! Scenes of launches, copies, fills and the host's accesses, all on one buffer. Streams, events and waits order some of
//! them. Random scenes are drawn until one has no race, or exactly one pair that races.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

use super::scenes::{Scene, pick};

const BYTES: u32 = 3 * 4096 + 400;
const STREAMS: usize = 3;
/// The host counts as one more stream.
const HOST: usize = STREAMS;

#[derive(Clone, Copy, PartialEq)]
enum Deed {
    Read,
    Write,
    ReadThenWrite,
    WriteThenRead,
    Atomic,
    /// These two are no kernels.
    Copy,
    Fill,
}

/// It accesses `count` elements of `width` bytes, which lie `stride` bytes apart.
struct Command {
    deed: Deed,
    stream: usize,
    start: u32,
    width: u32,
    stride: u32,
    count: u32,
    /// The numbers of the commands that happen before it.
    follows: BTreeSet<usize>,
    /// The lines of the host that give it that order.
    waits: String,
}

impl Command {
    fn random(random: &mut Rng, stream: usize) -> Self {
        use Deed::{Atomic, Copy, Fill, Read, ReadThenWrite, Write, WriteThenRead};
        let deed = match stream {
            HOST => pick(random, &[Read, Write]),
            _ => pick(
                random,
                &[Read, Read, Read, Write, Write, ReadThenWrite, WriteThenRead, Atomic, Atomic, Copy, Fill],
            ),
        };
        let (width, stride) = match deed {
            Copy | Fill => (1, 1),
            Atomic => (4, pick(random, &[4, 8])),
            _ => pick(random, &[(4, 4), (4, 4), (4, 8), (1, 1), (1, 8), (2, 4), (8, 8), (16, 32)]),
        };
        let start = pick(random, &[0, 0, 4064, 4096, 8192]) + random.u32(..stride / width) * width;
        let most = (BYTES - start) / stride;
        let count = pick(random, &[1, 40, 4096 / stride, 4096 / stride + 1, most]).min(most);
        Self { deed, stream, start, width, stride, count, follows: BTreeSet::new(), waits: String::new() }
    }

    fn holds(&self, byte: u32) -> bool {
        byte.checked_sub(self.start)
            .is_some_and(|at| at / self.stride < self.count && at % self.stride < self.width)
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        let only_reads = |it: &Self| matches!(it.deed, Deed::Read | Deed::Copy);
        let are_alike = only_reads(self) && only_reads(other) || [self.deed, other.deed] == [Deed::Atomic; 2];
        !are_alike && (0..BYTES).any(|byte| self.holds(byte) && other.holds(byte))
    }

    fn is_kernel(&self) -> bool {
        self.stream != HOST && !matches!(self.deed, Deed::Copy | Deed::Fill)
    }

    /// Gives its kernel, if it has one, and its lines of the host. Each command writes a value of its own.
    fn source(&self, name: &str, number: usize, first_sum: usize) -> (String, String) {
        let Self { deed, stream, start, width, stride, count, .. } = *self;
        let ty = ["u8", "u16", "u32", "u64", "uint4"][width.ilog2() as usize];
        let (place, byte) = (format!("*({ty} *)(data + {start} + {stride} * i)"), 1 + number as u32);
        let (read, write) =
            (format!("seen[i] = fold({place});"), format!("{place} = repeat<{ty}>({byte} * 0x01010101u);"));
        let (stream_name, seen) = (format!("streams[{stream}]"), format!("seen + {}", number as u32 * BYTES));
        let body = match deed {
            Deed::Read if stream == HOST => format!("digest = mix(digest + fold({place}));"),
            Deed::Read => read,
            Deed::Write => write,
            Deed::ReadThenWrite => format!("{read}\n{write}"),
            Deed::WriteThenRead => format!("{write}\n{read}"),
            // Floats add up exactly here, so only the note on their sums depends on order.
            Deed::Atomic => {
                format!(
                    "atomicAdd(&{place}, 0x40404040);\nif (i < 50) atomicAdd(sums + {first_sum} + i, 1.0f);"
                )
            }
            Deed::Copy => {
                format!("cudaMemcpyAsync({seen}, data + {start}, {count}, cudaMemcpyDefault, {stream_name});")
            }
            Deed::Fill => format!("cudaMemsetAsync(data + {start}, {byte}, {count}, {stream_name});"),
        };
        if stream == HOST {
            return (String::new(), format!("for (u32 i = 0; i < {count}; i++) {body}"));
        } else if !self.is_kernel() {
            return (String::new(), body);
        }
        let kernel = format!(
            "__global__ void {name}(u8 *data, u32 *seen, float *sums) {{\n\
             for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i < {count}; i += gridDim.x * blockDim.x) {{\n{body}\n}}\n}}\n"
        );
        (kernel, format!("{name}<<<{}, 48, 0, {stream_name}>>>(data, {seen}, sums);", 1 + number * 5 % 12))
    }
}

fn random_commands(random: &mut Rng) -> Vec<Command> {
    // By stream, what its next command follows.
    let mut known = [const { BTreeSet::new() }; STREAMS + 1];
    let mut commands: Vec<Command> = Vec::new();
    for number in 0..random.usize(2..12) {
        // Most are in one stream, so that a page gathers the accesses of several ordered launches.
        let stream = pick(random, &[0, 0, 0, 0, 1, 1, 2, HOST]);
        let mut command = Command::random(random, stream);
        let earlier = (number > 0 && random.u32(..3) == 0).then(|| random.usize(..number));
        if let Some(earlier) = earlier.filter(|&earlier| commands[earlier].stream != HOST) {
            let (other, waiter) = (commands[earlier].stream, pick(random, &[stream, stream, HOST]));
            let mut news: BTreeSet<usize> =
                commands[earlier].follows.iter().copied().chain([earlier]).collect();
            command.waits = match waiter {
                HOST if random.bool() => {
                    news.extend(&known[other]);
                    format!("cudaStreamSynchronize(streams[{other}]);")
                }
                HOST => format!("cudaEventSynchronize(ends[{earlier}]);"),
                _ => format!("cudaStreamWaitEvent(streams[{stream}], ends[{earlier}]);"),
            };
            known[waiter].extend(news);
        }
        command.follows = &known[stream] | &known[HOST];
        known[stream] = command.follows.iter().copied().chain([number]).collect();
        commands.push(command);
    }
    commands
}

fn races(commands: &[Command]) -> usize {
    let pairs = commands
        .iter()
        .enumerate()
        .flat_map(|(number, later)| (0..number).map(move |earlier| (earlier, later)));
    pairs
        .filter(|(earlier, later)| {
            !later.follows.contains(earlier) && later.conflicts_with(&commands[*earlier])
        })
        .count()
}

pub fn scene(mut random: Rng, index: usize, is_faulty: bool) -> Scene {
    let fewest = random.usize(2..7);
    let is_wanted =
        |commands: &Vec<Command>| commands.len() >= fewest && races(commands) == usize::from(is_faulty);
    let commands = std::iter::repeat_with(|| random_commands(&mut random)).find(is_wanted).unwrap();

    let (mut kernels, mut calls, mut screened_kernels) = (String::new(), String::new(), Vec::new());
    for (number, command) in commands.iter().enumerate() {
        let name = format!("k{index}_{number}");
        // Only two kernels share their sums. With more, which of them the note names depends on how they overlap.
        let earlier_sums = commands[..number].iter().filter(|it| it.deed == Deed::Atomic).count();
        let (kernel, call) = command.source(&name, number, earlier_sums / 2 * 50);
        kernels += &kernel;
        writeln!(calls, "{}\n{call}", command.waits).unwrap();
        if command.stream != HOST {
            writeln!(calls, "cudaEventRecord(ends[{number}], streams[{}]);", command.stream).unwrap();
        }
        screened_kernels.extend((!is_faulty && command.is_kernel()).then_some(name));
    }
    let allocate =
        if commands.iter().any(|it| it.stream == HOST) { "cudaMallocManaged" } else { "cudaMalloc" };
    let (count, seen_bytes) = (commands.len(), 4 * BYTES as usize * commands.len());
    // What a race leaves in memory depends on how the commands overlap.
    let print = format!(
        "print_digest(data, {BYTES}), print_digest(seen, {seen_bytes}), std::printf(\" %x\", digest);"
    );
    let source = format!(
        "{kernels}void scene{index}() {{
u8 *data;
u32 *seen, digest = 0;
float *sums;
{allocate}(&data, {BYTES}), cudaMemset(data, 0x80, {BYTES});
cudaMalloc(&seen, {seen_bytes}), fill(seen, {seen_bytes}, false);
cudaMalloc(&sums, 1200), fill(sums, 1200, false);
cudaStream_t streams[{STREAMS}];
cudaEvent_t ends[{count}];
for (auto &stream : streams) cudaStreamCreate(&stream);
for (auto &end : ends) cudaEventCreate(&end);
{calls}cudaDeviceSynchronize();
{}
}}
",
        if is_faulty { "volatile u32 kept = digest;" } else { &print }
    );
    Scene { source, faults: if is_faulty { &["data-race"] } else { &[] }, screened_kernels }
}
