//! Runs the command on test programs, with one warm cache for all tests.
//!
//! A test that uses only [`Program`], and calls [`Program::run`], also runs on a GPU machine that
//! has no compiler: `scripts/pack-for-gpu` finds such tests by running them with [`PACK`] set.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::time::Duration;

use atomscope_atomics::Target;
use atomscope_image::{Cache, Key};
use atomscope_runtime::Settings;
use serde_json::Value;

/// Names a directory that holds the command, `tests` and `cache`, in place of the build's own.
const ROOT: &str = "ATOMSCOPE_TEST_ROOT";
/// Names a file that takes a line for each test that can or cannot run elsewhere.
const PACK: &str = "ATOMSCOPE_TEST_PACK";

/// Only so that a hang ends as a failure.
const PATIENCE: Duration = Duration::from_secs(180);

pub const FOUND_ERRORS: i32 = 66;
pub const COULD_NOT: i32 = 125;

struct Layout {
    command: PathBuf,
    tests: PathBuf,
    cache: PathBuf,
}

static LAYOUT: LazyLock<Layout> = LazyLock::new(|| match std::env::var_os(ROOT).map(PathBuf::from) {
    Some(root) => {
        Layout { command: root.join("atomscope"), tests: root.join("tests"), cache: root.join("cache") }
    }
    None => {
        let caches = Path::new(env!("CARGO_TARGET_TMPDIR")).join("caches");
        let cache = caches.join(env!("ATOMSCOPE_PAYLOAD_DIGEST"));
        // Caches of earlier builds would never hit again.
        for stale in
            fs::read_dir(caches).into_iter().flatten().flatten().filter(|entry| entry.path() != cache)
        {
            let _ = fs::remove_dir_all(stale.path());
        }
        let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
        Layout { command: env!("CARGO_BIN_EXE_atomscope").into(), tests, cache }
    }
});

/// A path under `crates/atomscope/tests`.
pub fn path(relative: &str) -> PathBuf {
    LAYOUT.tests.join(relative)
}

/// The bare command, in the `tests` directory. A test that uses it stays on this machine.
pub fn atomscope() -> Command {
    note_for_pack("local");
    command()
}

fn command() -> Command {
    let mut command = Command::new(&LAYOUT.command);
    command.current_dir(&LAYOUT.tests).env(Cache::VARIABLE, &LAYOUT.cache).stdin(Stdio::null());
    // What the tests see must not depend on what pip has installed here.
    command.env("ATOMSCOPE_CCCL", "none");
    command
}

/// Gives `outer` the other command as its last arguments, with that one's directory and variables.
pub fn wrap<'a>(outer: &'a mut Command, inner: &Command) -> &'a mut Command {
    let variables = inner.get_envs().filter_map(|(name, value)| Some((name, value?)));
    outer.arg(inner.get_program()).args(inner.get_args()).envs(variables);
    outer.current_dir(inner.get_current_dir().unwrap()).stdin(Stdio::null())
}

/// The cache for the Rust library. A test that uses it also runs on a GPU machine, if `is_portable`.
pub fn library_cache(is_portable: bool) -> &'static Path {
    note_for_pack(if is_portable { "portable" } else { "local" });
    &LAYOUT.cache
}

/// Returns whether tests are being packed.
fn note_for_pack(verdict: &str) -> bool {
    let Some(list) = std::env::var_os(PACK) else { return false };
    let line = format!("{verdict} {}\n", std::thread::current().name().unwrap_or_default());
    File::options().append(true).create(true).open(list).unwrap().write_all(line.as_bytes()).unwrap();
    true
}

/// Sources, and the flags and arguments to run or check them with.
#[derive(Clone, Debug)]
pub struct Program {
    directory: PathBuf,
    flags: Vec<String>,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
}

impl Program {
    /// A source under `crates/atomscope/tests`, which is also the working directory.
    pub fn file(relative: &str) -> Self {
        Self {
            directory: LAYOUT.tests.clone(),
            flags: vec![relative.into()],
            arguments: Vec::new(),
            variables: Vec::new(),
        }
    }

    /// A source with this file name and text, in a working directory of its own.
    pub fn text(name: &str, text: &str) -> Self {
        let directory = LAYOUT.cache.join("sources").join(Key::of_value(&(name, text)).to_string());
        fs::create_dir_all(&directory).unwrap();
        let mut file = tempfile::NamedTempFile::new_in(&directory).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        // Another test may be compiling the same text.
        let _ = file.persist_noclobber(directory.join(name));
        Self { directory, flags: vec![name.into()], arguments: Vec::new(), variables: Vec::new() }
    }

    /// Options for atomscope, or more sources.
    pub fn flags(mut self, flags: impl IntoIterator<Item = impl ToString>) -> Self {
        self.flags.extend(flags.into_iter().map(|flag| flag.to_string()));
        self
    }

    /// The program's own arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl ToString>) -> Self {
        self.arguments.extend(arguments.into_iter().map(|argument| argument.to_string()));
        self
    }

    /// A variable of its environment.
    pub fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// On the back end that `ATOMSCOPE_BACKEND` names, unless the flags call for the CPU.
    pub fn run(&self) -> Outcome {
        let has = |wanted: &str| self.flags.iter().any(|flag| flag == wanted);
        let mut targets = self.flags.iter().filter_map(|flag| Target::from_name(flag));
        if has("--backend") || has("--devices") || has("--threads") {
            return self.execute(&["run"]);
        } else if targets.any(|target| target.wave_width() != 32) {
            return self.execute(&["run", "--backend", "cpu"]);
        } else if note_for_pack("portable") {
            self.execute(&["run", "--build-only", "--backend", "nvidia"]);
        }
        self.execute(&["run"])
    }

    pub fn check(&self) -> Outcome {
        self.execute(&["check"])
    }

    /// For a program that makes bad calls on purpose.
    pub fn check_allowing_failed_calls(&self) -> Outcome {
        self.execute(&["check", "--allow", "failed-call"])
    }

    /// Checks with the checker's fast path and without it, which must give one and the same report.
    #[track_caller]
    pub fn check_both_ways(&self) -> Outcome {
        let mut without = command();
        without.env(Settings::NO_FAST_PATH, "1");
        let (fast, slow) = (self.check(), self.execute_with(without, &["check"]));
        similar_asserts::assert_eq!(fast: fast.to_string(), slow: slow.to_string());
        assert_eq!(fast.report, slow.report);
        fast
    }

    fn execute(&self, mode: &[&str]) -> Outcome {
        self.execute_with(command(), mode)
    }

    fn execute_with(&self, mut command: Command, mode: &[&str]) -> Outcome {
        let report = tempfile::NamedTempFile::new().unwrap();
        command.current_dir(&self.directory).args(mode).arg("--report").arg(report.path());
        command.envs(self.variables.iter().cloned());
        let mut outcome = Outcome::of(command.args(&self.flags).arg("--").args(&self.arguments));
        outcome.report = serde_json::from_reader(report).unwrap_or_default();
        outcome
    }
}

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    /// The JSON report of a [`Program`].
    pub report: Value,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (running, ended) = mpsc::channel::<()>();
        let id = child.id();
        std::thread::spawn(move || {
            if ended.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                send_signal(id, libc::SIGKILL);
            }
        });
        let output = child.wait_with_output().unwrap();
        drop(running);
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        let status =
            output.status.code().unwrap_or_else(|| panic!("{command:?}: {}\n{stderr}", output.status));
        Self { status, stdout, stderr, report: Value::Null }
    }

    pub fn findings(&self) -> &[Value] {
        self.report["findings"].as_array().unwrap_or_else(|| panic!("no report\n{self}"))
    }

    pub fn kinds(&self) -> Vec<&str> {
        self.findings().iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{self}");
        self
    }

    /// Standard error has this text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "standard error lacks {text:?}\n{self}");
        self
    }

    /// Kernels were checked to the end, nothing was found, and the program succeeded.
    #[track_caller]
    pub fn clean(self) -> Self {
        assert!(self.findings().is_empty() && self.report["summary"]["complete"] == true, "{self}");
        self.exits(0)
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "exit status {}\n--- stdout\n{}--- stderr\n{}",
            self.status, self.stdout, self.stderr
        )
    }
}

pub fn send_signal(process: u32, signal: i32) {
    // SAFETY: sending a signal touches no memory.
    unsafe { libc::kill(process as i32, signal) };
}
