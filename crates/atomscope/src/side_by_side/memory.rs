//! How much memory there is for runs, and how much they have taken.

use std::fs;
use std::path::Path;

/// What the machine has free, within the limits of our control groups. It is 0 if that is not known.
pub fn available_bytes() -> u64 {
    let machine = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let free = machine.lines().find_map(|line| line.strip_prefix("MemAvailable:"));
    let free = free.and_then(|text| number(text, 0)).unwrap_or(0) << 10;
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    groups.lines().filter_map(room_in_control_group).fold(free, u64::min)
}

/// From a line such as `0::/a/b`, or in the first version `4:memory:/a/b`. `None` if there is no limit.
fn room_in_control_group(line: &str) -> Option<u64> {
    let (root, path, limit, used) = match line.split_once(':')?.1.split_once(":/")? {
        ("", path) => ("/sys/fs/cgroup", path, "memory.max", "memory.current"),
        ("memory", path) => ("/sys/fs/cgroup/memory", path, "memory.limit_in_bytes", "memory.usage_in_bytes"),
        _ => return None,
    };
    let room = |group: &Path| {
        let read = |name| number(&fs::read_to_string(Path::new(root).join(group).join(name)).ok()?, 0);
        Some(read(limit)?.saturating_sub(read(used)?))
    };
    Path::new(path).ancestors().filter_map(room).min()
}

/// Of all the processes in these process groups.
pub fn resident_bytes(groups: &[u32]) -> u64 {
    const GROUP: usize = 2;
    const RESIDENT_PAGES: usize = 21;
    let pages = |entry: fs::DirEntry| {
        let status = fs::read(entry.path().join("stat")).ok()?;
        // The name comes first, in parentheses, and may hold any byte.
        let fields = str::from_utf8(status.rsplit(|byte| *byte == b')').next()?).ok()?;
        groups.contains(&(number(fields, GROUP)? as u32)).then(|| number(fields, RESIDENT_PAGES))?
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(pages).sum::<u64>() * rustix::param::page_size() as u64
}

fn number(text: &str, word: usize) -> Option<u64> {
    text.split_whitespace().nth(word)?.parse().ok()
}
