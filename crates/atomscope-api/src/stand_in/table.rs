//! The symbols of NVIDIA's libraries. The command's `build.rs` reads this too, to make the stand-ins.
//!
//! A line of a table is `SYMBOL[+SUFFIX] SINCE [ENTRY]`:
//! - With `+ptsz` or `+ptds`, the symbol has a twin with that suffix, for which the null stream is the thread's own.
//! - `SINCE` is the version of CUDA that brought it. A symbol whose parameters changed has a line for each version.
//! - `ENTRY` is our entry point with the same parameters, if that has another name. If we have none, a call is refused.
//!   `-` says so where the symbol's own name is that of an entry point with other parameters.

/// A library that a stand-in takes the place of.
pub struct Library {
    #[allow(dead_code, reason = "only `build.rs` reads it")]
    pub soname: &'static str,
    /// The version of CUDA that it claims to be, which also tells it from the others.
    pub version: u32,
    table: &'static str,
}

pub const DRIVER: Library =
    Library { soname: "libcuda.so.1", version: 13010, table: include_str!("../../stand_in/driver.txt") };

const RUNTIME_TABLE: &str = include_str!("../../stand_in/runtime.txt");

pub const LIBRARIES: [&Library; 3] = [
    &DRIVER,
    &Library { soname: "libcudart.so.12", version: 12090, table: RUNTIME_TABLE },
    &Library { soname: "libcudart.so.13", version: 13000, table: RUNTIME_TABLE },
];

#[derive(Clone, Copy)]
pub struct Row {
    pub symbol: &'static str,
    per_thread_suffix: Option<&'static str>,
    pub since: u32,
    pub entry: &'static str,
}

impl Library {
    /// A function's rows go from its oldest form to its newest.
    pub fn rows(&self) -> impl Iterator<Item = Row> {
        let lines = self.table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines
            .map(|line| Row::parse(line).expect("a row of the table"))
            .filter(|row| row.since <= self.version)
    }
}

impl Row {
    fn parse(line: &'static str) -> Option<Self> {
        let mut columns = line.split(' ');
        let mut names = columns.next()?.split('+');
        let (symbol, per_thread_suffix) = (names.next()?, names.next());
        let since = columns.next()?.parse().ok()?;
        Some(Self { symbol, per_thread_suffix, since, entry: columns.next().unwrap_or(symbol) })
    }

    pub fn per_thread_symbol(&self) -> Option<String> {
        Some(format!("{}_{}", self.symbol, self.per_thread_suffix?))
    }

    /// The name that a program's source has: the symbol without its `_v2` or the like.
    pub fn function(&self) -> &'static str {
        let stem = self.symbol.trim_end_matches(|letter: char| letter.is_ascii_digit());
        stem.strip_suffix("_v").unwrap_or(self.symbol)
    }
}
