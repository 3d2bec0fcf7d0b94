//! Chooses the back end and target for `run` and `check`, and builds what they need.

use atomscope_atomics::Target;
use atomscope_image::protocol::Dialect;
use atomscope_image::{CodeKind, CpuLevel};
use atomscope_runtime::{Backend, Runtime, Settings};

use crate::args::{BackendArg, ProgramArgs};
use crate::compile::{self, Executable, Input, Recipe};
use crate::failure::{Failure, Result};
use crate::payload::Installation;

/// The environment's settings, with the flags on top.
pub fn settings(args: &ProgramArgs, checking: bool) -> Result<Settings> {
    let mut settings = Settings::from_environment().map_err(|error| Failure::Usage(error.to_string()))?;
    settings.target = args.target.or(settings.target);
    settings.devices = args.devices.map_or(settings.devices, |count| count as usize);
    settings.multiprocessors = args.multiprocessors.or(settings.multiprocessors);
    settings.threads = args.threads.or(settings.threads);
    let cpu_option = [
        ("--devices", args.devices.is_some()),
        ("--multiprocessors", args.multiprocessors.is_some()),
        ("--threads", args.threads.is_some()),
    ]
    .into_iter()
    .find_map(|(name, is_given)| is_given.then_some(name));
    settings.combining.enabled &= !args.no_combine;
    settings.combining.fast_floats |= args.fast_float_atomics;
    settings.combining.deterministic |= args.deterministic;
    settings.combining.remarks |= args.remarks;
    if settings.combining.deterministic && (checking || settings.combining.fast_floats) {
        let name = if args.deterministic { "--deterministic" } else { Settings::DETERMINISTIC };
        return Err(Failure::Usage(match checking {
            true => format!("{name} is for `run`: `check` makes each atomic as it is written"),
            false => format!("{name} makes float sums exact, so it cannot go with --fast-float-atomics"),
        }));
    }
    settings.backend = match args.backend {
        Some(BackendArg::Nvidia) if checking => {
            return Err(Failure::Usage("`check` executes on the CPU: leave out --backend nvidia".into()));
        }
        Some(BackendArg::Nvidia) => match cpu_option {
            Some(name) => {
                return Err(Failure::Usage(format!(
                    "{name} is for the CPU back end, not for --backend nvidia"
                )));
            }
            None => Backend::Nvidia,
        },
        _ if checking || cpu_option.is_some() => Backend::Cpu,
        Some(BackendArg::Cpu) => Backend::Cpu,
        Some(BackendArg::Auto) => Backend::Auto,
        None => settings.backend,
    };
    Ok(settings)
}

/// The back ends to build for: the one that will run, or under `--build-only` each that could.
pub fn backends(settings: &Settings, build_only: bool) -> Result<Vec<Backend>> {
    let too_wide = settings.target.filter(|target| target.wave_width() != 32);
    let probe = || Runtime::new(settings.clone()).nvidia_devices().map(|_| ());
    Ok(match (settings.backend, too_wide) {
        (Backend::Nvidia, Some(target)) => {
            return Err(Failure::CouldNot(format!(
                "{target} has waves of 64 lanes, and NVIDIA GPUs have 32: use --backend cpu, or a target such as gfx1100"
            )));
        }
        (Backend::Nvidia, None) if !build_only => {
            probe()
                .map_err(|reason| Failure::CouldNot(format!("cannot use the NVIDIA back end: {reason}")))?;
            vec![Backend::Nvidia]
        }
        (Backend::Nvidia, None) => vec![Backend::Nvidia],
        (Backend::Auto, None) if build_only => vec![Backend::Cpu, Backend::Nvidia],
        (Backend::Auto, None) if probe().is_ok() => vec![Backend::Nvidia],
        _ => vec![Backend::Cpu],
    })
}

/// Builds the program, and derives its device code now, so that a failure comes before it starts.
pub fn build(
    installation: &Installation,
    args: &ProgramArgs,
    settings: &Settings,
    checking: bool,
) -> Result<Executable> {
    let on_nvidia = settings.backend == Backend::Nvidia;
    let program = recipe(args, settings.target, on_nvidia)?.build(installation)?;
    compile::show_warnings(&program.log);
    if !checking {
        compile::refuse_unsupported_atomics(&program.images)?;
    }
    let kind = match (checking, on_nvidia) {
        (true, _) => CodeKind::Checked(CpuLevel::host()),
        (false, true) => CodeKind::Ptx,
        (false, false) => CodeKind::Cpu(CpuLevel::host()),
    };
    let Installation { cache, toolchain } = installation;
    for derived in
        compile::in_parallel(program.images, |image| toolchain.derive(cache, &image, kind).map(drop))
    {
        derived?;
    }
    Ok(program.executable)
}

fn recipe(args: &ProgramArgs, target: Option<Target>, on_nvidia: bool) -> Result<Recipe> {
    let options = &args.compile;
    let inputs: Vec<_> =
        args.sources.iter().map(|path| Input { path: path.clone(), stated: options.language }).collect();
    let (objects, sources): (Vec<&Input>, Vec<&Input>) =
        inputs.iter().partition(|input| input.is_for_linker());
    // Most likely `python app.py`, or a program's argument.
    let is_stray = |input: &&&Input| !compile::is_source(&input.path) && !input.path.exists();
    if let Some(stray) = sources.iter().find(is_stray) {
        return Err(Failure::CouldNot(format!(
            "there is no source {}: a program to start, and its arguments, go after `--`",
            stray.path.display()
        )));
    }
    let unit = |(source, dialect): (&Input, Dialect)| {
        let target = target.unwrap_or(compile::language_of(dialect).default_target(on_nvidia));
        (source.path.clone(), dialect, target)
    };
    let mut flags = vec![format!("-O{}", options.optimization.last().map_or("2", String::as_str))];
    flags.extend(options.definitions.iter().map(|definition| format!("-D{definition}")));
    flags.extend(options.standards.iter().map(|standard| format!("-std={standard}")));
    flags.extend(options.rdc.then(|| atomscope_image::relocatable::FLAG.into()));
    flags.extend(options.atomic_flags.iter().cloned());
    flags.extend(options.tiling.iter().map(|header| format!("--include={}", header.display())));
    flags.extend_from_slice(&options.float_flags);
    let dialects = compile::dialects(&sources, None, &options.include_directories, &flags)?;
    Ok(Recipe {
        sources: sources.into_iter().zip(dialects).map(unit).collect(),
        include_directories: options.include_directories.clone(),
        flags,
        objects: objects.iter().map(|object| object.path.clone()).collect(),
        library_directories: options.library_directories.clone(),
        libraries: options.libraries.clone(),
    })
}
