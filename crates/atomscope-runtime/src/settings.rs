//! The choices that a program takes from its `ATOMSCOPE_*` variables.

use std::str::FromStr;

use atomscope_atomics::Target;
use atomscope_image::environment;

use crate::{Error, Result};

/// Where kernels execute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    #[default]
    Auto,
    Cpu,
    Nvidia,
}

/// The order in which checked groups and work-items take their turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Schedule {
    #[default]
    Forward,
    Reverse,
    Shuffled(u64),
}

impl Schedule {
    /// Seed 0 is forward, 1 is reverse, and every other one is a shuffle.
    pub fn from_seed(seed: u64) -> Self {
        match seed {
            0 => Self::Forward,
            1 => Self::Reverse,
            _ => Self::Shuffled(seed),
        }
    }

    pub fn seed(self) -> u64 {
        match self {
            Self::Forward => 0,
            Self::Reverse => 1,
            Self::Shuffled(seed) => seed,
        }
    }
}

/// Which of the launches that can be screened on all threads are. Findings do not depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Screening {
    Never,
    #[default]
    WhenLarge,
    Always,
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CheckSettings {
    pub schedule: Schedule,
    /// Only kernels whose name matches one of these are checked; `*` and `?` are wildcards. With
    /// none, all are.
    pub kernels: Vec<String>,
    /// Only so many of each kernel's launches are checked.
    pub launches: Option<u64>,
    /// The process is ended once its resident memory passes this.
    pub memory_limit_bytes: u64,
    /// Off only in tests, which compare the fast path's findings with the full check's.
    pub fast_path: bool,
    /// Changed only in tests, which compare a screened check with a serial one.
    pub screening: Screening,
    /// Try every schedule of each small launch. The number says which run is kept: 0 for the usual one, and N
    /// for one that gives the launch's Nth outcome.
    pub explore: Option<u64>,
}

impl Default for CheckSettings {
    fn default() -> Self {
        Self {
            schedule: Schedule::Forward,
            kernels: Vec::new(),
            launches: None,
            memory_limit_bytes: 8 << 30,
            fast_path: true,
            screening: Screening::WhenLarge,
            explore: None,
        }
    }
}

/// Whether unchecked launches combine their atomics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Combining {
    pub enabled: bool,
    /// Float sums too, which then round differently.
    pub fast_floats: bool,
    /// Float sums are exact, so that their order does not matter. It holds whether or not `enabled` does.
    pub deterministic: bool,
    /// The memory for those sums on each device, if the user has named a size.
    pub sum_memory_bytes: Option<u64>,
    /// Say on standard error what becomes of each atomic, and why.
    pub remarks: bool,
}

impl Default for Combining {
    fn default() -> Self {
        Self {
            enabled: true,
            fast_floats: false,
            deterministic: false,
            sum_memory_bytes: None,
            remarks: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    pub backend: Backend,
    /// How many devices the CPU back end has.
    pub devices: usize,
    /// How many multiprocessors a CPU device has, if the user has said.
    pub multiprocessors: Option<u32>,
    /// How many CPU threads run or check kernels, if the user has said. See [`Self::thread_count`].
    pub threads: Option<u32>,
    /// The chip that the user named, for code compiled at run time.
    pub target: Option<Target>,
    pub check: Option<CheckSettings>,
    pub combining: Combining,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            backend: Backend::Auto,
            devices: 1,
            multiprocessors: None,
            threads: None,
            target: None,
            check: None,
            combining: Combining::default(),
        }
    }
}

impl Settings {
    /// `auto`, `cpu` or `nvidia`.
    pub const BACKEND: &str = "ATOMSCOPE_BACKEND";
    pub const DEVICES: &str = "ATOMSCOPE_DEVICES";
    pub const MULTIPROCESSORS: &str = "ATOMSCOPE_MULTIPROCESSORS";
    pub const THREADS: &str = "ATOMSCOPE_THREADS";
    pub const TARGET: &str = "ATOMSCOPE_TARGET";
    /// Anything but `0` turns checking on.
    pub const CHECK: &str = "ATOMSCOPE_CHECK";
    /// See [`Schedule::from_seed`].
    pub const SEED: &str = "ATOMSCOPE_SEED";
    /// See [`CheckSettings::explore`].
    pub const EXPLORE: &str = "ATOMSCOPE_EXPLORE";
    /// Patterns, one a line.
    pub const KERNEL: &str = "ATOMSCOPE_KERNEL";
    pub const LAUNCHES: &str = "ATOMSCOPE_LAUNCHES";
    /// In MiB.
    pub const MEMORY_LIMIT: &str = "ATOMSCOPE_MEMORY_LIMIT";
    /// Anything but `0` turns the checker's fast path off. It is for our tests, so the manual leaves it out.
    pub const NO_FAST_PATH: &str = "ATOMSCOPE_NO_FAST_PATH";
    /// `never` or `always`: see [`Screening`]. It too is for our tests. [`Self::NO_FAST_PATH`] implies `never`.
    pub const SCREEN: &str = "ATOMSCOPE_SCREEN";
    /// Anything but `0` turns each of these four on.
    pub const NO_COMBINE: &str = "ATOMSCOPE_NO_COMBINE";
    pub const FAST_FLOAT_ATOMICS: &str = "ATOMSCOPE_FAST_FLOAT_ATOMICS";
    pub const DETERMINISTIC: &str = "ATOMSCOPE_DETERMINISTIC";
    pub const REMARKS: &str = "ATOMSCOPE_REMARKS";
    /// In MiB.
    pub const SUM_MEMORY: &str = "ATOMSCOPE_SUM_MEMORY";

    pub const MAX_DEVICES: usize = 64;
    pub const MAX_MULTIPROCESSORS: u32 = 4096;
    pub const MAX_THREADS: u32 = 1024;

    /// [`Self::threads`], or else one for each core that this process may use.
    pub fn thread_count(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.threads.map_or_else(|| cores().min(Self::MAX_THREADS as usize), |count| count as usize)
    }

    pub fn from_environment() -> Result<Self> {
        Self::from_variables(|name| environment::variable(name)?.into_string().ok())
    }

    /// An empty variable counts as unset.
    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let text = |name| variable(name).filter(|text| !text.is_empty());
        let mut settings = Self::default();
        if let Some(name) = text(Self::BACKEND) {
            settings.backend = match name.as_str() {
                "auto" => Backend::Auto,
                "cpu" => Backend::Cpu,
                "nvidia" => Backend::Nvidia,
                _ => return Err(bad(Self::BACKEND, &name, "auto, cpu or nvidia")),
            };
        }
        if let Some(count) = text(Self::DEVICES) {
            settings.devices = count_up_to(Self::MAX_DEVICES as u32, Self::DEVICES, &count)? as usize;
        }
        if let Some(count) = text(Self::MULTIPROCESSORS) {
            settings.multiprocessors =
                Some(count_up_to(Self::MAX_MULTIPROCESSORS, Self::MULTIPROCESSORS, &count)?);
        }
        if let Some(count) = text(Self::THREADS) {
            settings.threads = Some(count_up_to(Self::MAX_THREADS, Self::THREADS, &count)?);
        }
        if let Some(name) = text(Self::TARGET) {
            settings.target =
                Some(Target::from_name(&name).ok_or_else(|| bad(Self::TARGET, &name, "a target"))?);
        }
        let is_on = |name| text(name).is_some_and(|flag| flag != "0");
        let sum_memory =
            text(Self::SUM_MEMORY).map(|size| number::<u64>(Self::SUM_MEMORY, &size)).transpose()?;
        settings.combining = Combining {
            enabled: !is_on(Self::NO_COMBINE),
            fast_floats: is_on(Self::FAST_FLOAT_ATOMICS),
            deterministic: is_on(Self::DETERMINISTIC),
            sum_memory_bytes: sum_memory.map(|size| size.saturating_mul(1 << 20)),
            remarks: is_on(Self::REMARKS),
        };
        let rival = [Self::CHECK, Self::FAST_FLOAT_ATOMICS].into_iter().find(|name| is_on(name));
        if let Some(rival) = rival.filter(|_| settings.combining.deterministic) {
            return Err(Error::Refused(format!("{} and {rival} cannot both be set", Self::DETERMINISTIC)));
        }
        if is_on(Self::CHECK) {
            let mut check = CheckSettings { fast_path: !is_on(Self::NO_FAST_PATH), ..Default::default() };
            check.screening = match text(Self::SCREEN).as_deref() {
                Some("always") if check.fast_path => Screening::Always,
                None if check.fast_path => Screening::WhenLarge,
                Some("never" | "always") | None => Screening::Never,
                Some(other) => return Err(bad(Self::SCREEN, other, "never or always")),
            };
            if let Some(seed) = text(Self::SEED) {
                check.schedule = Schedule::from_seed(number(Self::SEED, &seed)?);
            }
            check.explore = text(Self::EXPLORE).map(|kept| number(Self::EXPLORE, &kept)).transpose()?;
            if let Some(limit) = text(Self::MEMORY_LIMIT) {
                check.memory_limit_bytes = number::<u64>(Self::MEMORY_LIMIT, &limit)?.saturating_mul(1 << 20);
            }
            check.kernels = text(Self::KERNEL).iter().flat_map(|text| text.lines()).map(Into::into).collect();
            check.launches = text(Self::LAUNCHES).map(|count| number(Self::LAUNCHES, &count)).transpose()?;
            settings.check = Some(check);
        }
        Ok(settings)
    }
}

fn number<T: FromStr>(name: &str, text: &str) -> Result<T> {
    text.parse().map_err(|_| bad(name, text, "a whole number"))
}

fn count_up_to(most: u32, name: &str, text: &str) -> Result<u32> {
    let parsed = text.parse().ok().filter(|count| (1..=most).contains(count));
    parsed.ok_or_else(|| bad(name, text, &format!("a number from 1 to {most}")))
}

fn bad(name: &str, text: &str, wanted: &str) -> Error {
    Error::Refused(format!("{name} is `{text}`, but must be {wanted}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(pairs: &[(&str, &str)]) -> Result<Settings> {
        Settings::from_variables(|name| pairs.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into()))
    }

    #[test]
    fn check_settings_apply_only_when_checking() {
        assert_eq!(parse(&[(Settings::SEED, "1"), (Settings::CHECK, "0")]), Ok(Settings::default()));
        let pairs = [(Settings::CHECK, "1"), (Settings::SEED, "1"), (Settings::KERNEL, "a*\nb")];
        let check = parse(&pairs).unwrap().check.unwrap();
        assert_eq!((check.schedule, check.kernels), (Schedule::Reverse, vec!["a*".into(), "b".into()]));
    }

    #[test]
    fn nothing_is_screened_without_the_fast_path() {
        let screening = |screen, no_fast_path| {
            let pairs =
                [(Settings::CHECK, "1"), (Settings::SCREEN, screen), (Settings::NO_FAST_PATH, no_fast_path)];
            parse(&pairs).unwrap().check.unwrap().screening
        };
        let values = ["", "never", "always"];
        let expected = [Screening::WhenLarge, Screening::Never, Screening::Always];
        assert_eq!(values.map(|screen| screening(screen, "0")), expected);
        assert_eq!(values.map(|screen| screening(screen, "1")), [Screening::Never; 3]);
    }

    #[test]
    fn a_bad_value_is_refused_by_name() {
        for (name, value) in [
            (Settings::BACKEND, "amd"),
            (Settings::DEVICES, "0"),
            (Settings::TARGET, "sm_1"),
            (Settings::MULTIPROCESSORS, "0"),
            (Settings::THREADS, "0"),
            (Settings::THREADS, "all"),
            (Settings::THREADS, "1025"),
            (Settings::SCREEN, "1"),
            (Settings::SUM_MEMORY, "1G"),
        ] {
            assert!(parse(&[(Settings::CHECK, "1"), (name, value)]).unwrap_err().to_string().contains(name));
        }
    }
}
