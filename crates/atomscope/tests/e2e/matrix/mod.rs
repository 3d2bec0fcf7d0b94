//! Operation x type x space x order x scope, for every spelling, against the reference arithmetic:
//! alone on edge values, and contended by the work-items that the scope covers.

mod fences;
mod jobs;
mod judge;
mod source;
mod spellings;

use std::collections::BTreeSet;
use std::fs;

use atomscope_atomics::{Scope, Space, Target};

use crate::harness::{Outcome, Program};
use jobs::{GROUP, Job};
use source::{Coverage, Variant};
use spellings::*;

struct Matrix {
    target: Target,
    program: Program,
    variants: Vec<Variant>,
}

impl Matrix {
    fn new(spellings: &[Vec<Spelling>], target: Target, coverage: Coverage) -> Self {
        let (text, variants) = source::generate(&spellings.concat(), target, coverage);
        // The includes decide between CUDA and HIP.
        Self {
            target,
            program: Program::text("matrix.cu", &text).flags(["--target", target.name(), "-O0"]),
            variants,
        }
    }

    /// Each call in each space that its pointer can reach.
    fn placements(&self) -> impl Iterator<Item = (&Variant, Space)> {
        let pairs =
            self.variants.iter().flat_map(|variant| [(variant, Space::Global), (variant, Space::Shared)]);
        pairs.filter(|(variant, space)| [*space, Space::Generic].contains(&variant.space))
    }

    /// The outcome, and the driver's output.
    fn execute(&self, jobs: &[Job], how: fn(&Program) -> Outcome) -> (Outcome, Vec<u8>) {
        let directory = tempfile::tempdir().unwrap();
        let files = ["jobs", "results"].map(|name| directory.path().join(name));
        let mut input = Vec::new();
        jobs.iter().for_each(|job| job.write(&mut input));
        fs::write(&files[0], input).unwrap();
        let outcome = how(&self.program.clone().args(files.iter().map(|file| file.display())));
        (outcome, fs::read(&files[1]).unwrap_or_default())
    }

    fn judge(&self, jobs: &[Job], mut output: &[u8]) {
        let verdict = |job: &Job| {
            let fault = judge::judge(job, &job.read(&mut output), self.target).err()?;
            Some(format!("{}, in {} memory, {} to a cell: {fault}", job.variant, job.space, job.sharers))
        };
        let faults: Vec<_> = jobs.iter().filter_map(verdict).collect();
        // Neighbours fail alike, so a spread says more than the first few.
        let shown: Vec<_> = faults.iter().step_by(faults.len() / 30 + 1).cloned().collect();
        assert!(
            faults.is_empty(),
            "{} of {} launches are wrong:\n{}",
            faults.len(),
            jobs.len(),
            shown.join("\n")
        );
        println!("{}: {} calls agree in {} launches", self.target, self.variants.len(), jobs.len());
    }

    fn agrees(&self) {
        let both = |(variant, space)| {
            [Some(Job::alone(variant, space)), Job::contended(variant, space, self.target)]
        };
        let jobs: Vec<_> = self.placements().flat_map(both).flatten().collect();
        let (outcome, output) = self.execute(&jobs, Program::run);
        outcome.exits(0);
        self.judge(&jobs, &output);
    }

    /// Values cannot show a scope on a CPU, but the checker can: a call must be clean among the
    /// work-items that it covers, and be reported among twice as many.
    fn keeps_its_scopes(&self) {
        let reach = |variant: &Variant| match variant.scope {
            Scope::Thread => 1,
            Scope::Wave => self.target.wave_width() as usize,
            Scope::Group | Scope::Cluster => GROUP,
            Scope::Device | Scope::System => 2 * GROUP,
        };
        let room = |space| if space == Space::Shared { GROUP } else { 2 * GROUP };
        let within = |(variant, space)| match reach(variant).min(room(space)) {
            sharers if sharers > 1 && Variant::can_be_contended(variant) => {
                Job::shared_by(variant, space, sharers)
            }
            _ => Job::alone(variant, space),
        };
        let jobs: Vec<_> = self.placements().map(within).collect();
        let (outcome, output) = self.execute(&jobs, Program::check);
        outcome.clean();
        self.judge(&jobs, &output);

        // Loads share the line of the store that they contend with, so their findings say less.
        let narrow = self
            .placements()
            .filter(|(variant, space)| variant.operation.op.writes() && reach(variant) < room(*space));
        let jobs: Vec<_> =
            narrow.map(|(variant, space)| Job::shared_by(variant, space, 2 * reach(variant))).collect();
        let (outcome, _) = self.execute(&jobs, Program::check);
        assert!(outcome.kinds().iter().all(|kind| *kind == "narrow-scope"), "{outcome}");
        let sites = outcome.findings().iter().flat_map(|finding| finding["sites"].as_array().unwrap());
        let reported: BTreeSet<_> = sites.map(|site| site["line"].as_u64().unwrap() as usize).collect();
        let missed: Vec<_> = jobs
            .iter()
            .filter(|job| !reported.contains(&job.variant.line))
            .map(|job| job.variant.to_string())
            .collect();
        assert!(missed.is_empty(), "not reported as too narrow:\n{}", missed.join("\n"));
    }
}

#[test]
fn hip_builtins_in_full() {
    Matrix::new(&[hip_builtins()], Target::Gfx1100, Coverage::Full).agrees();
}

#[test]
fn other_hip_spellings() {
    let spellings = [scoped_builtins(), unscoped_builtins(), hip_legacy(), amd_extras()];
    Matrix::new(&spellings, Target::Gfx1100, Coverage::Rotating(2)).agrees();
}

#[test]
fn cuda_spellings() {
    Matrix::new(&[cuda_legacy(), nv_builtins(), libcu()], Target::Sm90, Coverage::Rotating(2)).agrees();
}

#[test]
fn waves_of_64_and_flushing_unsafe_adds() {
    Matrix::new(&[hip_builtins(), amd_extras()], Target::Gfx90a, Coverage::Rotating(1)).agrees();
}

/// Each spelling on its first type.
fn on_one_type(families: &[Vec<Spelling>]) -> [Vec<Spelling>; 1] {
    let mut spellings = families.concat();
    spellings.iter_mut().for_each(|spelling| spelling.types.truncate(1));
    [spellings]
}

#[test]
fn hip_spellings_keep_their_scopes() {
    let spellings = on_one_type(&[hip_builtins(), scoped_builtins(), hip_legacy(), amd_extras()]);
    Matrix::new(&spellings, Target::Gfx942, Coverage::Rotating(5)).keeps_its_scopes();
}

#[test]
fn cuda_spellings_keep_their_scopes() {
    let spellings = on_one_type(&[cuda_legacy(), nv_builtins(), libcu()]);
    Matrix::new(&spellings, Target::Sm90, Coverage::Rotating(5)).keeps_its_scopes();
}
