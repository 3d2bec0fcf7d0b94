//! One launch of a kernel: its shape, its arguments, and the two ways to make it.

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::time::Duration;

use atomscope_image::launcher::Job;
use atomscope_image::{CodeKind, CpuLevel};
use atomscope_report::observation::MemoryName;
use atomscope_report::session::Record;
use atomscope_report::{Collector, Filter};
use atomscope_runtime::{Backend, Settings};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::arguments::{self, Argument};
use super::process::Prepared;
use super::{Error, Program, Report, Result};
use crate::failure::Context;
use crate::prepare;

/// A size in one, two or three dimensions: `u32`, `[u32; 2]` or `[u32; 3]`.
pub trait Extent {
    #[doc(hidden)]
    fn sizes(&self) -> &[u32];
}

impl Extent for u32 {
    fn sizes(&self) -> &[u32] {
        std::slice::from_ref(self)
    }
}

impl Extent for [u32; 2] {
    fn sizes(&self) -> &[u32] {
        self
    }
}

impl Extent for [u32; 3] {
    fn sizes(&self) -> &[u32] {
        self
    }
}

/// What a finished [`Launch::run`] gives, besides the contents of its mutable slices.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// Where it ran: never `Auto`.
    pub backend: Backend,
    /// What the kernel wrote with `printf`.
    pub printed: String,
}

/// A launch that has not been made. Give the kernel's arguments in order, then [`run`](Self::run) or
/// [`check`](Self::check) it.
///
/// Slices are copied to device memory of exactly their size. Their elements are plain data, as
/// [`zerocopy`]'s traits say: numbers, arrays, or a `#[repr(C)]` struct that derives them. The kinds and
/// sizes of the arguments are compared with the kernel's, but their types cannot be.
#[must_use = "nothing happens until `run` or `check`"]
pub struct Launch<'a> {
    program: &'a Program,
    kernel: String,
    shape: [[u32; 3]; 2],
    dimensions: u32,
    arguments: Vec<Argument<'a>>,
    dynamic_shared_bytes: u32,
    cooperative: bool,
    tiling_key: u64,
    seeds: Range<u64>,
    timeout: Option<Duration>,
}

impl<'a> Launch<'a> {
    pub(super) fn new(program: &'a Program, kernel: &str, groups: impl Extent, items: impl Extent) -> Self {
        let given = [groups.sizes(), items.sizes()];
        Self {
            program,
            kernel: kernel.into(),
            shape: given.map(|sizes| [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1))),
            dimensions: given[0].len().max(given[1].len()) as u32,
            arguments: Vec::new(),
            dynamic_shared_bytes: 0,
            cooperative: false,
            tiling_key: 0,
            seeds: 0..1,
            timeout: None,
        }
    }

    fn argument(mut self, argument: Argument<'a>) -> Self {
        self.arguments.push(argument);
        self
    }

    /// The next argument, by value.
    pub fn value<T: IntoBytes + Immutable>(self, value: T) -> Self {
        self.argument(Argument::Value(value.as_bytes().into()))
    }

    /// The next argument: a pointer to a copy of the slice, or null if that is empty.
    pub fn slice<T: IntoBytes + Immutable>(self, slice: &'a [T]) -> Self {
        self.argument(Argument::Slice(slice.as_bytes()))
    }

    /// The same, and the slice takes what the kernel leaves there if it finishes.
    pub fn slice_mut<T: IntoBytes + FromBytes>(self, slice: &'a mut [T]) -> Self {
        self.argument(Argument::SliceMut(slice.as_mut_bytes()))
    }

    /// The next argument: an OpenCL `local` pointer to so many bytes.
    pub fn local(self, bytes: u32) -> Self {
        self.argument(Argument::Local(bytes))
    }

    /// The size of `extern __shared__` memory.
    pub fn dynamic_shared_bytes(self, bytes: u32) -> Self {
        Self { dynamic_shared_bytes: bytes, ..self }
    }

    /// Makes all groups resident together, as a grid barrier needs.
    pub fn cooperative(self) -> Self {
        Self { cooperative: true, ..self }
    }

    /// What an Ascend C kernel's `TILING_KEY_IS` compares with.
    pub fn tiling_key(self, key: u64) -> Self {
        Self { tiling_key: key, ..self }
    }

    /// The schedules for [`check`](Self::check), as the command's `--seed` numbers them. The default is
    /// `0..1`. Each starts from the same inputs, and the slices take the first one's results.
    pub fn seeds(self, seeds: Range<u64>) -> Self {
        Self { seeds, ..self }
    }

    /// Gives up on a run, or on one schedule, that takes longer. By default there is no limit.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Runs the kernel at full speed, and waits for it. `Auto` follows `ATOMSCOPE_BACKEND`, and otherwise
    /// takes an NVIDIA GPU if there is one that suits the target.
    pub fn run(mut self, backend: Backend) -> Result<Output> {
        let mut settings = Settings::from_environment().map_err(|error| Error::Usage(error.to_string()))?;
        settings.target = self.program.stated_target();
        if backend != Backend::Auto {
            settings.backend = backend;
        }
        let backend = prepare::backends(&settings, false)?[0];
        let kind = if backend == Backend::Nvidia { CodeKind::Ptx } else { CodeKind::Cpu(CpuLevel::host()) };
        let (job, prepared) = self.prepare(kind)?;
        let run = prepared.run(0, self.timeout)?;
        run.ending?;
        self.take_results(&job, &prepared)?;
        Ok(Output { backend, printed: run.printed })
    }

    /// Runs the kernel on the CPU under the checker.
    ///
    /// A kernel that hangs or fails still gives a report if an error was found first. Whether a report
    /// is clean is for the caller to ask.
    pub fn check(mut self) -> Result<Report> {
        if self.seeds.is_empty() {
            return Err(Error::Usage("a check needs at least one seed".into()));
        }
        let (job, prepared) = self.prepare(CodeKind::Checked(CpuLevel::host()))?;
        let (mut collector, mut printed, mut failure) = (Collector::default(), None, None);
        for seed in self.seeds.clone() {
            let run = prepared.run(seed, self.timeout)?;
            collector.start_run(seed);
            for mut record in run.records {
                self.name_memory(&job, &mut record)?;
                collector.take(0, record);
            }
            let is_first = printed.is_none();
            printed.get_or_insert(run.printed);
            match run.ending {
                Ok(()) if is_first => self.take_results(&job, &prepared)?,
                Ok(()) => {}
                Err(error) => {
                    collector.cut_short(error.to_string());
                    failure = Some(error);
                    break;
                }
            }
        }
        let report = collector.into_report(&Filter::default(), true, None);
        match failure {
            Some(error) if report.errors() == 0 => Err(error),
            _ => Ok(Report::new(report, printed.unwrap_or_default())),
        }
    }

    fn prepare(&self, kind: CodeKind) -> Result<(Job, Prepared<'a>)> {
        let bundle = self.program.bundle(kind)?;
        let manifest = &bundle.image.manifest;
        let kernel = arguments::find_kernel(manifest, &self.kernel)?;
        let [group_count, group_size] = self.shape;
        if let Some(required) = kernel.opencl.required_group_size.filter(|required| *required != group_size) {
            return Err(Error::Usage(format!("`{}` requires groups of {required:?}", kernel.name)));
        }
        if kernel.ascend.is_some_and(|ascend| ascend.is_core) && group_size != [1; 3] {
            return Err(Error::Usage(format!("`{}` runs on cores, so each group has 1 item", kernel.name)));
        }
        let packed = arguments::pack(kernel, &self.arguments, matches!(kind, CodeKind::Checked(_)))?;
        let is_by_arguments = manifest.language.rules().sizes_shared_memory_by_arguments;
        let job = Job {
            symbol: kernel.symbol.clone(),
            group_count,
            group_size,
            dimensions: self.dimensions,
            cooperative: self.cooperative,
            tiling_key: self.tiling_key,
            dynamic_shared_bytes: if is_by_arguments {
                packed.local_bytes
            } else {
                self.dynamic_shared_bytes
            },
            local_arguments: packed.locals,
            arguments: packed.bytes,
            buffers: packed.buffers,
            bundle,
        };
        let prepared =
            Prepared::new(self.program, kind, &job, self.arguments.iter().filter_map(Argument::contents))?;
        Ok((job, prepared))
    }

    fn take_results(&mut self, job: &Job, prepared: &Prepared) -> Result<()> {
        let slices = self.arguments.iter_mut().filter(|argument| argument.contents().is_some());
        for (argument, buffer) in slices.zip(&job.buffers) {
            if let Argument::SliceMut(bytes) = argument {
                let read = File::open(buffer.after(prepared.directory()))
                    .and_then(|mut file| file.read_exact(bytes));
                read.or_cannot("read the launch's results")?;
            }
        }
        Ok(())
    }

    /// The launcher made every allocation, so where says nothing. Which argument does, if its size tells.
    fn name_memory(&self, job: &Job, record: &mut Record) -> Result<()> {
        let Record::Observed { observation, .. } = record else { return Ok(()) };
        let Some(memory) = observation.memory.as_mut().filter(|memory| memory.what == MemoryName::Device)
        else {
            return Ok(());
        };
        memory.made.clear();
        let parameters = &arguments::find_kernel(&job.bundle.image.manifest, &job.symbol)?.parameters;
        let has_size = |&index: &usize| {
            self.arguments[index].contents().is_some_and(|bytes| bytes.len() as u64 == memory.bytes)
        };
        let labels: Vec<String> = (0..parameters.len())
            .filter(has_size)
            .map(|index| arguments::label(index, &parameters[index]))
            .collect();
        if !labels.is_empty() {
            memory.what = MemoryName::OneOf(labels);
        }
        Ok(())
    }
}
