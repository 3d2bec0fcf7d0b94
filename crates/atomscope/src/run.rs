//! `atomscope run` and `atomscope check`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use atomscope_image::{Cache, Toolchain, source_text};
use atomscope_report::{Baseline, Collector, Filter};
use atomscope_runtime::{Backend, CheckSettings, Schedule, Settings};

use crate::args::{Allowance, CheckArgs, ProgramArgs, ScheduleArg};
use crate::failure::{COULD_NOT, Context, FOUND_ERRORS, Failure, Result, say};
use crate::payload::Installation;
use crate::report_files::Outputs;
use crate::runs::{Plan, Runs};
use crate::side_by_side::SideBySide;
use crate::{child, compile, prepare, stand_ins};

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
    let opencl_variables = register_with_opencl(&installation.toolchain, scratch.path())?;
    let is_on_cpu =
        settings.backend != Backend::Nvidia && prepare::backends(&settings, false)? == [Backend::Cpu];
    let stand_in_variables = if is_on_cpu {
        stand_ins::variables(&installation.toolchain, scratch.path(), executable.is_some())?
    } else {
        Vec::new()
    };
    let command = || {
        let mut command = program_command(args, executable.as_ref().map(compile::Executable::path));
        pass_settings(&mut command, &installation, &settings, check);
        command.envs(opencl_variables.clone()).envs(stand_in_variables.clone());
        command
    };

    let (first_seed, schedules) =
        check.map_or((0, 1), |check| (first_seed(check), check.schedules.unwrap_or(1)));
    let explores = check.is_some_and(|check| check.explore);
    if explores {
        collector.expect_exploration();
    }
    collector.expect_kernels(check.map_or(&[], |check| &check.kernels));
    collector.expect_launches(check.and_then(|check| check.launches));
    let memory_limit = memory_limit_bytes(check);
    let side_by_side = SideBySide::new(settings.thread_count(), memory_limit, installation.cache.root());
    let mut runs = Runs::new(&command, check.is_some(), scratch.path(), side_by_side);
    for round in 0..schedules {
        let plan = |round, outcome| Plan {
            seed: first_seed.wrapping_add(round),
            outcome,
            round: (round, schedules),
        };
        // The first run under `--explore` finds how many outcomes there are, and each further run keeps one.
        for outcome in 0.. {
            if explores {
                let last = if outcome == 0 { 0 } else { collector.most_outcomes().min(MOST_OUTCOMES) };
                runs.next(collector, (outcome..=last).map(|outcome| plan(round, Some(outcome))))?;
            } else {
                runs.next(collector, (round..schedules).map(|round| plan(round, None)))?;
            }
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

fn memory_limit_bytes(check: Option<&CheckArgs>) -> u64 {
    let named = check.and_then(|check| check.memory_limit);
    named.map_or(CheckSettings::default().memory_limit_bytes, |limit| limit.saturating_mul(1 << 20))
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
        .envs(installation.toolchain.variables())
        .envs(std::env::current_exe().map(|path| (crate::cc::pycuda::VARIABLE, path)))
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

/// Returns the variables that make our library the only OpenCL driver that the program and its children see.
fn register_with_opencl(toolchain: &Toolchain, scratch: &Path) -> Result<[(&'static str, PathBuf); 2]> {
    let library = toolchain.root().join(Toolchain::LIBRARY);
    // Some versions of the Khronos loader add a file's name to the directory's with nothing between.
    let vendors = scratch.join("vendors/");
    let mut line = OsString::from(&library);
    line.push("\n");
    let written = fs::create_dir(&vendors)
        .and_then(|()| fs::write(vendors.join("atomscope.icd"), line.as_encoded_bytes()));
    written.or_cannot("register with the OpenCL loader")?;
    Ok([("OCL_ICD_VENDORS", vendors), ("OCL_ICD_FILENAMES", library)])
}
