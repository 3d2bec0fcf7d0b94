//! One source file to one host object, with its device code embedded.
//!
//! CUDA and HIP are both compiled as HIP for the NVPTX triple: that gives one host ABI, 64-bit
//! pointers in every address space, and IR that both back ends can take.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use atomscope_atomics::{Target, Vendor};
use atomscope_image::float_flags::{FloatFlags, HOST_ONLY, Spelling};
use atomscope_image::protocol::{Dialect, ObjectRequest, Reply, Variant};
use atomscope_image::{Bundle, CpuLevel, Key, Language, LanguageRules, Toolchain, paths, relocatable};
use object::{Object, ObjectSymbol};

use crate::clang::{self, CLANG, LLD};
use crate::derive::derive;
use crate::ir::{Machine, Module, Type, Value, address_space};
use crate::normalise::{Options, cast_alignment, normalise};
use crate::{Error, amd_only, ascend, atomic_flags, device_link, floats, host, lenient, precompiled};

/// What nvcc lets pass and clang would not.
const LENIENT_FLAGS: [&str; 8] = [
    "-Wno-c++20-extensions",
    "-Wno-deprecated-attributes",
    "-Wno-missing-template-arg-list-after-template-kw",
    "-Wno-c++11-narrowing",
    "-Wno-empty-body",
    "-Wno-register",
    "-Wno-writable-strings",
    "-Wno-reserved-user-defined-literal",
];

/// The line tables give a report the host's lines.
const HOST_FLAGS: [&str; 4] = ["-O2", "-fPIC", "-gline-tables-only", "-c"];

const HOST_ONLY_FLAGS: &[&str] = &[
    "-m",
    "-g",
    "-v",
    "-pg",
    "--coverage",
    "-fopenmp",
    "-fsanitize",
    "-fstack-",
    "-fprofile",
    "-ftest-coverage",
    "-fcf-protection",
];

/// The start of the two names through which the host pass expects its device code.
pub const IMAGE_SYMBOL: &str = "__hip_fatbin";
pub const HANDLE_SYMBOL: &str = "__hip_gpubin_handle";

pub fn compile(toolchain: &Toolchain, request: &ObjectRequest) -> Result<Reply, Error> {
    let scratch = tempfile::tempdir()?;
    let unit = Unit { toolchain, request };
    let Dialect::Device(language) = request.dialect else {
        return unit.host_pass(&request.output);
    };
    let host_object = scratch.path().join("host.o");
    let (host, devices) = std::thread::scope(|threads| {
        let host = threads.spawn(|| unit.host_pass(&host_object));
        let devices: Result<Vec<_>, Error> =
            request.variants.iter().map(|variant| unit.device_pass(language, variant, |_| {})).collect();
        (host.join(), devices)
    });
    // Both passes parse the whole file, so one log says it all.
    let mut reply = host.map_err(|_| Error::Internal("the host pass panicked".into()))??;
    let mut unlinked = Vec::new();
    for (device, code) in devices? {
        unlinked.extend(code);
        if reply.log.is_empty() {
            reply.log = device.log;
        }
        reply.bundles.extend(device.bundles);
        reply.dependencies.extend(device.dependencies);
    }
    reply.dependencies.sort();
    reply.dependencies.dedup();

    let device_object = scratch.path().join("device.o");
    if unlinked.is_empty() {
        std::fs::write(&device_object, wrap_bundles(&std::fs::read(&host_object)?, &reply.bundles)?)?;
    } else {
        device_link::embed(toolchain, &unlinked, &device_object)?;
    }
    LLD.run(LLD.command().arg("-r").args([&host_object, &device_object]).arg("-o").arg(&request.output))?;
    Ok(reply)
}

/// Clang's device pass, lacking only its source and its output.
pub fn device_command(
    toolchain: &Toolchain,
    request: &ObjectRequest,
    target: Target,
) -> Result<Command, Error> {
    let mut command = Unit { toolchain, request }.device_command(target)?;
    command.args(clang::RAW_BITCODE);
    Ok(command)
}

pub fn preprocess(toolchain: &Toolchain, request: &ObjectRequest) -> Result<Reply, Error> {
    let scratch = tempfile::tempdir()?;
    let unit = Unit { toolchain, request };
    let mut passes = vec![(unit.host_command()?, request.output.clone())];
    if matches!(request.dialect, Dialect::Device(_)) {
        for variant in &request.variants {
            passes.push((unit.device_command(variant.target)?, scratch.path().join("device.i")));
        }
    }
    let (mut reply, list) = (Reply::default(), scratch.path().join("list.d"));
    for (mut command, output) in passes {
        clang::list_dependencies(&mut command, &list);
        command.args(["-E", "-o"]).arg(output).arg(&request.source);
        let outcome = ascend::with_launch_headers(&mut command, scratch.path(), |command| CLANG.run(command));
        reply.log = outcome.map_err(hide_triple)?.log;
        reply.dependencies.extend(clang::read_dependencies(toolchain, &list)?);
    }
    reply.dependencies.retain(|path| !path.starts_with(scratch.path()));
    reply.dependencies.sort();
    reply.dependencies.dedup();
    Ok(reply)
}

/// The first variant's device pass alone. `prepare` sees the module before it is normalised.
pub fn device_code(
    toolchain: &Toolchain,
    request: &ObjectRequest,
    prepare: fn(Module),
) -> Result<Reply, Error> {
    let (Dialect::Device(language), [variant, ..]) = (request.dialect, &request.variants[..]) else {
        return Err(Error::Internal("the request has no device code".into()));
    };
    Ok(Unit { toolchain, request }.device_pass(language, variant, prepare)?.0)
}

struct Unit<'a> {
    toolchain: &'a Toolchain,
    request: &'a ObjectRequest,
}

impl Unit<'_> {
    /// What both passes share. The user's flags come after, and so win.
    fn command(&self, target: Option<Target>) -> Result<Command, Error> {
        let mut command = clang::with_headers(self.toolchain);
        let (Dialect::Device(language) | Dialect::Cxx(language) | Dialect::C(language)) =
            self.request.dialect;
        let &LanguageRules { header_macro, prelude, .. } = language.rules();
        command.arg(format!("-D{header_macro}"));
        match self.request.dialect {
            Dialect::C(_) => command.args(["-x", "c"]),
            Dialect::Cxx(_) => command.args(["-x", "c++", "-std=gnu++17"]).args(LENIENT_FLAGS),
            Dialect::Device(_) => {
                command.args([
                    "-x",
                    "hip",
                    "--offload=nvptx64-nvidia-cuda",
                    "--offload-arch=sm_90",
                    "--cuda-feature=+ptx80",
                ]);
                command
                    .args(["-nogpuinc", "-nogpulib", "-std=gnu++17", "-include", prelude])
                    .args(LENIENT_FLAGS);
                // Both passes must give a file's static variables the same names, and no other file's.
                let source = &self.request.source;
                let content = std::fs::read(source).map_err(|error| {
                    Error::Source(format!("error: cannot read {}: {error}\n", source.display()))
                })?;
                let identity = Key::of_value(&(source.as_os_str(), &self.request.flags)).with(&content);
                command.arg(format!("{}{identity}", precompiled::UNIT_FLAG));
                let target = target.unwrap_or(language.default_target(false));
                if language == Language::Ascend {
                    command.args(ascend::flags(target)?);
                } else if target.is_ascend() {
                    return Err(Error::Source(format!("error: {target} is a target for Ascend C only\n")));
                }
                command.args(dialect_macros(language, target)).args(architecture_list(&self.request.variants))
            }
        };
        Ok(command)
    }

    /// Those that clang takes, for one pass. C has no C++ standard, though one command line may name both kinds of file.
    fn user_flags(&self, is_for_host: bool) -> impl Iterator<Item = &str> {
        let is_c = matches!(self.request.dialect, Dialect::C(_));
        let for_this_pass = self
            .request
            .flags
            .iter()
            .map(move |flag| for_pass(flag, is_for_host))
            .filter_map(move |flag| match flag.strip_prefix(HOST_ONLY) {
                Some(host_flag) => is_for_host.then_some(host_flag),
                None if !is_for_host && HOST_ONLY_FLAGS.iter().any(|prefix| flag.starts_with(prefix)) => None,
                None => Some(flag),
            });
        for_this_pass
            .filter(|flag| FloatFlags::spelling(flag) != Some(Spelling::Nvcc))
            .filter(move |flag| !flag.starts_with("-std=") || flag.contains("++") != is_c)
    }

    fn host_command(&self) -> Result<Command, Error> {
        let mut command = self.command(self.request.variants.first().map(|variant| variant.target))?;
        command.arg("--cuda-host-only").args(HOST_FLAGS).args(self.user_flags(true));
        Ok(command)
    }

    /// Returns what the pass printed, and a reply with its log and dependencies.
    fn run_pass(&self, mut pass: Command, output: &Path) -> Result<(Vec<u8>, Reply), Error> {
        let scratch = tempfile::tempdir()?;
        let list = scratch.path().join("list.d");
        let finish = |command: &mut Command| {
            clang::list_dependencies(command, &list);
            command.arg("-o").arg(output).arg(&self.request.source);
            let pass = |command: &mut Command| amd_only::run(command, &list);
            if self.request.dialect == Dialect::Device(Language::Cuda) {
                return lenient::run(command, pass);
            }
            ascend::with_launch_headers(command, scratch.path(), pass)
        };
        let output = match self.request.dialect {
            Dialect::Device(_) => precompiled::run(self.toolchain, pass, &self.request.flags, finish),
            Dialect::Cxx(_) | Dialect::C(_) => finish(&mut pass),
        }
        .map_err(hide_triple)?;
        let mut dependencies = clang::read_dependencies(self.toolchain, &list)?;
        dependencies.retain(|path| !path.starts_with(scratch.path()));
        Ok((output.stdout, Reply { log: without_triple(&output.log), dependencies, ..Reply::default() }))
    }

    fn host_pass(&self, output: &Path) -> Result<Reply, Error> {
        let mut command = self.host_command()?;
        command.args(host::RAW_BITCODE);
        // Clang names the files of `--coverage` after its output, so a pipe would leave `-.gcno` in the user's folder.
        let (_, mut reply) = self.run_pass(command, output)?;
        let raw = std::fs::read(output)?;
        let flags: Vec<&str> = HOST_FLAGS.into_iter().chain(self.user_flags(true)).collect();
        reply.log += &host::compile(&raw, &flags, output)?;
        Ok(reply)
    }

    fn device_command(&self, target: Target) -> Result<Command, Error> {
        let mut command = self.command(Some(target))?;
        command.args(["--cuda-device-only", "-D__ATOMSCOPE_DEVICE__"]).args(device_macros(target));
        command.args(atomic_flags::definition(target, &self.request.flags));
        command.args(self.user_flags(false)).args(floats::flags::for_clang(&self.request.flags));
        Ok(command)
    }

    /// One that holds the source is the project's own, whatever the build calls it.
    fn system_directories(&self) -> Vec<String> {
        let whole =
            |path: &Path| std::path::absolute(path).map(|path| paths::tidy(&path)).unwrap_or_default();
        let named = self.user_flags(false).filter_map(|flag| flag.strip_prefix("-isystem"));
        let others =
            named.map(|name| whole(name.as_ref())).filter(|it| !whole(&self.request.source).starts_with(it));
        others.map(|directory| directory.display().to_string()).collect()
    }

    /// The reply has a bundle, unless the code is relocatable.
    fn device_pass(
        &self,
        language: Language,
        variant: &Variant,
        prepare: fn(Module),
    ) -> Result<(Reply, Option<relocatable::Unit>), Error> {
        let target = variant.target;
        let mut command = self.device_command(target)?;
        command.args(clang::RAW_BITCODE);
        let casts_set_alignment = language.rules().casts_set_alignment;
        if casts_set_alignment {
            command.args(cast_alignment::CLANG_FLAGS);
        }
        let (bitcode, mut reply) = self.run_pass(command, Path::new("-"))?;
        let module = Module::parse(&bitcode)?;
        if casts_set_alignment {
            cast_alignment::read_tags(module);
        }
        let blocks =
            atomic_flags::blocks(self.device_command(target)?, &self.request.source, &reply.dependencies)?;
        atomic_flags::mark(module, &self.request.flags, &blocks);
        if language == Language::Ascend && ascend::may_be_mixed(&reply.dependencies) {
            let mut command = self.device_command(target)?;
            command.args(clang::RAW_BITCODE).arg(ascend::MATRIX_PASS_FLAG);
            let (bitcode, matrix) = self.run_pass(command, Path::new("-")).ok().unzip();
            reply.dependencies.extend(matrix.into_iter().flat_map(|matrix| matrix.dependencies));
            ascend::refuse_matrix_work(self.toolchain, module, bitcode.as_deref(), target)?;
        }
        prepare(module);
        if self.request.flags.iter().any(|flag| flag == relocatable::FLAG) {
            return Ok((
                reply,
                Some(device_link::unit(module, language, variant, self.system_directories())),
            ));
        }

        let options = Options { toolchain: self.toolchain, language, target, libraries: &[], in_memory: &[] };
        let mut image = normalise(module, &options)?;
        image.manifest.system_directories = self.system_directories();
        let codes = variant.codes.iter().map(|&kind| derive(&image, kind)).collect::<Result<_, _>>()?;
        Ok((Reply { bundles: vec![Bundle { image, codes }], ..reply }, None))
    }
}

/// The driver takes `-fopenmp` in a HIP file for a second kind of offloading, and refuses it. The device pass gets only
/// the macro, since nvcc's host compiler preprocesses both. With GCC's value, `omp.h` needs no pragmas.
fn for_pass(flag: &str, is_for_host: bool) -> &str {
    match flag.strip_prefix(HOST_ONLY).unwrap_or(flag) {
        "-fopenmp" | "-fopenmp=libomp" | "-fopenmp=libgomp" | "-fopenmp=libiomp5" => {
            if is_for_host {
                "-Xclang=-fopenmp"
            } else {
                "-D_OPENMP=201511"
            }
        }
        _ => flag,
    }
}

/// Clang's last line names the chip that we parse for, which is not the user's target.
pub fn without_triple(log: &str) -> String {
    log.replace(" when compiling for sm_90.", " when compiling for the device.")
}

fn hide_triple(error: Error) -> Error {
    match error {
        Error::Source(log) => Error::Source(without_triple(&log)),
        other => other,
    }
}

fn dialect_macros(language: Language, target: Target) -> Vec<String> {
    let hidden = language.rules().hidden_macros.iter().chain(target.spec().hidden_macros);
    let width = format!("-D__ATOMSCOPE_WAVE__={}", target.wave_width());
    [width].into_iter().chain(hidden.map(|name| format!("-U{name}"))).collect()
}

/// Every pass has the same list, because CUB and Thrust put it in their symbols.
fn architecture_list(variants: &[Variant]) -> Option<String> {
    let targets = variants.iter().map(|variant| variant.target);
    let versions: BTreeSet<_> =
        targets.filter(|target| target.vendor() == Some(Vendor::Nvidia)).map(Target::version).collect();
    let numbers: Vec<_> = versions.iter().map(|(major, minor)| format!("{major}{minor}0")).collect();
    (!numbers.is_empty()).then(|| format!("-D__CUDA_ARCH_LIST__={}", numbers.join(",")))
}

/// Clang defines `__CUDA_ARCH__` for the chip that we parse for, whatever the target is.
fn device_macros(target: Target) -> Vec<String> {
    let definitions = target.spec().device_macros.iter().map(|definition| format!("-D{definition}"));
    ["-U__CUDA_ARCH__".into()].into_iter().chain(definitions).collect()
}

/// An object that defines the two symbols through which the host pass expects its device code.
fn wrap_bundles(host_object: &[u8], bundles: &[Bundle]) -> Result<Vec<u8>, Error> {
    let host = object::File::parse(host_object).map_err(|error| Error::Internal(error.to_string()))?;
    let (module, machine) = (Module::new(), Machine::cpu(CpuLevel::V2)?);
    machine.adopt(module);
    for name in host.symbols().filter(|symbol| symbol.is_undefined()).filter_map(|symbol| symbol.name().ok())
    {
        let (content, read_only) = if name.starts_with(IMAGE_SYMBOL) {
            (Value::bytes(&Bundle::encode(bundles)), true)
        } else if name.starts_with(HANDLE_SYMBOL) {
            (Type::pointer().zero(), false)
        } else {
            continue;
        };
        let variable = module.add_private_variable(name, content, address_space::GENERIC).aligned(16);
        variable.set_read_only(read_only);
        variable.export();
    }
    machine.emit(module)
}
