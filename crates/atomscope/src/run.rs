//! `atomscope run` and `atomscope check`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::Command;

use atomscope_image::{Cache, Toolchain, source_text};
use atomscope_report::session::SESSION_VARIABLE;
use atomscope_report::{Baseline, Collector, Filter};
use atomscope_runtime::{Backend, Schedule, Settings};

use crate::args::{Allowance, CheckArgs, ProgramArgs, ScheduleArg};
use crate::failure::{COULD_NOT, Context, FOUND_ERRORS, Failure, Result, say};
use crate::payload::Installation;
use crate::report_files::Outputs;
use crate::supervise::supervise;
use crate::{child, compile, prepare};

/// `--explore` runs the program for at most this many outcomes of a launch.
const MOST_OUTCOMES: u64 = 32;
/// Tens of thousands of findings.
const MOST_BASELINE_BYTES: u64 = 128 << 20;

pub fn run(args: &ProgramArgs, check: Option<&CheckArgs>) -> Result<u8> {
    let settings = prepare::settings(args, check.is_some())?;
    let filter = check.map(filter_of).transpose()?.unwrap_or_default();
    let (json, sarif) = (args.report.as_deref(), check.and_then(|check| check.sarif.as_deref()));
    check_outputs(json, sarif, args)?;
    protect_baseline(check.and_then(|check| check.baseline.as_deref()), [json, sarif])?;
    let outputs = Outputs::create(json, sarif)?;
    let mut collector = Collector::default();
    let outcome = execute(args, check, settings, &mut collector);
    if let Err(failure) = &outcome {
        say(failure);
    }
    let expects_checks = check.is_some() && !args.compile.build_only;
    let report =
        collector.into_report(&filter, expects_checks, outcome.as_ref().err().map(Failure::to_string));
    outputs.publish(&report)?;
    let must_be_complete =
        expects_checks && check.is_some_and(|check| !check.allow.contains(&Allowance::Incomplete));
    Ok(match outcome {
        _ if report.errors() > 0 => FOUND_ERRORS,
        Err(failure) => failure.status(),
        Ok(_) if !report.summary.refusals.is_empty() => COULD_NOT,
        Ok(0) if must_be_complete && !report.summary.is_complete() => COULD_NOT,
        Ok(status) => status,
    })
}

fn filter_of(check: &CheckArgs) -> Result<Filter> {
    let mut filter = Filter::default();
    filter.denies_warnings = check.deny.is_some();
    for allowance in &check.allow {
        if let Allowance::Kind(kind) = allowance {
            filter.allow(*kind);
        }
    }
    for path in &check.suppressions {
        let text = source_text(&fs::read(path).or_cannot(format_args!("read {}", path.display()))?);
        let blame = |(line, reason)| Failure::Usage(format!("{}:{line}: {reason}", path.display()));
        filter.add_suppressions(&text).map_err(blame)?;
    }
    filter.baseline = check.baseline.as_deref().map(read_baseline).transpose()?;
    Ok(filter)
}

fn read_baseline(path: &Path) -> Result<Baseline> {
    let blame = |reason: String| Failure::Usage(format!("the baseline {}: {reason}", path.display()));
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MOST_BASELINE_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| blame(error.to_string()))? as u64 > MOST_BASELINE_BYTES {
        return Err(blame(format!("it has more than {} MiB", MOST_BASELINE_BYTES >> 20)));
    }
    Baseline::parse(&source_text(&bytes)).map_err(blame)
}

/// A baseline that each run replaced would accept every new finding on the second try.
fn protect_baseline(baseline: Option<&Path>, outputs: [Option<&Path>; 2]) -> Result<()> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|found| (found.dev(), found.ino()));
    match baseline.and_then(identity) {
        Some(own) if outputs.into_iter().flatten().any(|output| identity(output) == Some(own)) => {
            Err(Failure::Usage("the report would overwrite the baseline; give it another name".into()))
        }
        _ => Ok(()),
    }
}

fn check_outputs(json: Option<&Path>, sarif: Option<&Path>, args: &ProgramArgs) -> Result<()> {
    if json.is_some() && json == sarif {
        return Err(Failure::Usage("--report and --sarif need different files".into()));
    }
    for output in json.into_iter().chain(sarif) {
        compile::protect_sources(output, &args.sources)?;
        // As in `--report main.cu util.cu`, where the report's own name was forgotten.
        if compile::is_source(output) && output.exists() {
            return Err(Failure::Usage(format!(
                "the report would overwrite the source {}",
                output.display()
            )));
        }
    }
    Ok(())
}

/// Builds, and runs once for each schedule. Returns the program's first status that is not 0.
fn execute(
    args: &ProgramArgs,
    check: Option<&CheckArgs>,
    mut settings: Settings,
    collector: &mut Collector,
) -> Result<u8> {
    let installation = Installation::open()?;
    let mut executable = None;
    // A program that is already built chooses among the devices by itself.
    if !args.sources.is_empty() || settings.backend == Backend::Nvidia {
        for backend in prepare::backends(&settings, args.compile.build_only)? {
            settings.backend = backend;
            if !args.sources.is_empty() {
                executable = Some(prepare::build(&installation, args, &settings, check.is_some())?);
            }
        }
    }
    if args.compile.build_only {
        return Ok(0);
    }

    let scratch =
        tempfile::Builder::new().prefix("atomscope-").tempdir().or_cannot("make a temporary directory")?;
    let mut command = program_command(args, executable.as_ref().map(compile::Executable::path));
    pass_settings(&mut command, &installation, &settings, check);
    register_with_opencl(&mut command, &installation.toolchain, scratch.path())?;

    let (first_seed, schedules) =
        check.map_or((0, 1), |check| (first_seed(check), check.schedules.unwrap_or(1)));
    let explores = check.is_some_and(|check| check.explore);
    if explores {
        collector.expect_exploration();
    }
    collector.expect_kernels(check.map_or(&[], |check| &check.kernels));
    collector.expect_launches(check.and_then(|check| check.launches));
    let mut runs = Runs {
        command,
        is_checked: check.is_some(),
        scratch: scratch.path(),
        input: seekable_input(),
        count: 0,
        first_failure: 0,
    };
    for round in 0..schedules {
        let seed = first_seed.wrapping_add(round);
        // The first run under `--explore` finds how many outcomes there are, and each further run keeps one.
        for outcome in 0.. {
            runs.command.env(Settings::EXPLORE, if explores { outcome.to_string() } else { String::new() });
            runs.next(collector, seed, (round, schedules))?;
            if collector.most_outcomes() <= outcome.max(1) {
                break;
            } else if outcome == MOST_OUTCOMES || must_stop(collector) {
                collector.leave_outcomes(outcome);
                break;
            }
        }
        let left = schedules - round - 1;
        if left > 0 && must_stop(collector) {
            collector.cut_short(format!("{left} of {schedules} schedules were not tried"));
            return Ok(child::interruption().map_or(runs.first_failure, child::signal_code));
        }
    }
    Ok(runs.first_failure)
}

fn must_stop(collector: &Collector) -> bool {
    child::interruption().is_some() || collector.has_refusals()
}

/// The runs of one program.
struct Runs<'a> {
    command: Command,
    is_checked: bool,
    scratch: &'a Path,
    input: Option<(File, u64)>,
    count: u64,
    /// The first status that is not 0.
    first_failure: u8,
}

impl Runs<'_> {
    /// `round` is the number of the schedule, and how many there are.
    fn next(&mut self, collector: &mut Collector, seed: u64, round: (u64, u64)) -> Result<()> {
        if let Some((file, start)) = self.input.as_mut().filter(|_| self.count > 0) {
            file.seek(SeekFrom::Start(*start)).or_cannot("rewind standard input")?;
        }
        let session = self.scratch.join(self.count.to_string());
        self.count += 1;
        fs::create_dir(&session).or_cannot("make a temporary directory")?;
        self.command.env(SESSION_VARIABLE, &session).env(Settings::SEED, seed.to_string());
        collector.start_run(seed);
        let status = supervise(&mut self.command, &session, collector, round, self.is_checked)?;
        if self.first_failure == 0 {
            self.first_failure = child::exit_code(status);
        }
        if !status.success() {
            collector.program_failed();
        }
        if let Some(signal) = status.signal() {
            collector.cut_short(format!("the program was ended by {}", child::describe_signal(signal)));
        } else if child::interruption().is_some() {
            collector.cut_short("the program was interrupted".into());
        }
        Ok(())
    }
}

/// Standard input and its position, if it is a file that each schedule can read again.
fn seekable_input() -> Option<(File, u64)> {
    let mut file = File::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
    file.stream_position().ok().map(|start| (file, start))
}

fn first_seed(check: &CheckArgs) -> u64 {
    check.seed.unwrap_or(match check.schedule {
        Some(ScheduleArg::Reverse) => Schedule::Reverse.seed(),
        Some(ScheduleArg::Forward) | None => Schedule::Forward.seed(),
    })
}

fn program_command(args: &ProgramArgs, executable: Option<&Path>) -> Command {
    let mut arguments = args.arguments.iter();
    let mut command;
    if let (Some(executable), Some(source)) = (executable, args.sources.first()) {
        command = Command::new(executable);
        // Programs print their name, and some look for their data beside it.
        command.arg0(source.with_extension(""));
    } else {
        command = Command::new(arguments.next().cloned().unwrap_or_default());
    }
    command.args(arguments);
    command
}

fn pass_settings(
    command: &mut Command,
    installation: &Installation,
    settings: &Settings,
    check: Option<&CheckArgs>,
) {
    let backend = match settings.backend {
        Backend::Cpu => "cpu",
        Backend::Nvidia => "nvidia",
        _ => "auto",
    };
    let flag = |is_on| if is_on { "1" } else { "0" };
    command
        .env(Cache::VARIABLE, installation.cache.root())
        .env(Toolchain::VARIABLE, installation.toolchain.root())
        .env(Settings::BACKEND, backend)
        .env(Settings::DEVICES, settings.devices.to_string())
        .env(Settings::CHECK, flag(check.is_some()))
        .env(Settings::NO_COMBINE, flag(!settings.combining.enabled))
        .env(Settings::FAST_FLOAT_ATOMICS, flag(settings.combining.fast_floats))
        .env(Settings::DETERMINISTIC, flag(settings.combining.deterministic))
        .env(Settings::REMARKS, flag(settings.combining.remarks))
        .envs(settings.multiprocessors.map(|count| (Settings::MULTIPROCESSORS, count.to_string())))
        .envs(settings.threads.map(|count| (Settings::THREADS, count.to_string())))
        .envs(settings.target.map(|target| (Settings::TARGET, target.name())))
        .envs(check.map(|check| (Settings::KERNEL, check.kernels.join("\n"))))
        .env(
            Settings::LAUNCHES,
            check.and_then(|check| check.launches).map_or(String::new(), |count| count.to_string()),
        )
        .envs(check.and_then(|check| Some((Settings::MEMORY_LIMIT, check.memory_limit?.to_string()))));
}

/// Makes our library the only OpenCL driver that the program and its children see.
fn register_with_opencl(command: &mut Command, toolchain: &Toolchain, scratch: &Path) -> Result<()> {
    let library = toolchain.root().join(Toolchain::LIBRARY);
    // Some versions of the Khronos loader add a file's name to the directory's with nothing between.
    let vendors = scratch.join("vendors/");
    let mut line = OsString::from(&library);
    line.push("\n");
    let written = fs::create_dir(&vendors)
        .and_then(|()| fs::write(vendors.join("atomscope.icd"), line.as_encoded_bytes()));
    written.or_cannot("register with the OpenCL loader")?;
    command.env("OCL_ICD_VENDORS", vendors).env("OCL_ICD_FILENAMES", library);
    Ok(())
}
