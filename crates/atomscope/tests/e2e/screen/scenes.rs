//! A generated program is a row of *scenes*, which share no line and no memory. So one compilation serves many.

use std::fmt::Write;
use std::ops::RangeInclusive;

use fastrand::Rng;
use serde_json::Value;

use super::comparison::{compare, passes_screen};
use crate::harness::Program;

pub struct Scene {
    /// Defines its kernels, and a function `sceneN` that runs them.
    pub source: String,
    /// One of these kinds must be found in it. With none, nothing may be.
    pub faults: &'static [&'static str],
    /// The screen must pass all the groups of these.
    pub screened_kernels: Vec<String>,
}

pub fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn is_in(finding: &Value, lines: &RangeInclusive<u64>) -> bool {
    let sites = finding["sites"].as_array().unwrap();
    sites.iter().any(|site| site["line"].as_u64().is_some_and(|line| lines.contains(&line)))
}

/// `write` gets a scene's number, and whether to plant a fault.
pub fn try_programs(scenes: usize, write: fn(Rng, usize, bool) -> Scene) {
    for seed in 0..std::env::var("ATOMSCOPE_TEST_SEEDS").map_or(1, |count| count.parse().unwrap()) {
        let mut random = Rng::with_seed(seed);
        let scenes: Vec<Scene> =
            (0..scenes).map(|index| write(random.fork(), index, index % 2 == 1)).collect();
        let (mut source, mut calls, mut places) =
            (include_str!("driver.h").to_owned(), String::new(), Vec::new());
        for (index, scene) in scenes.iter().enumerate() {
            let first = source.lines().count() as u64 + 1;
            source += &scene.source;
            places.push(first..=source.lines().count() as u64);
            writeln!(calls, "std::printf(\"scene{index}:\"), scene{index}(), std::puts(\"\");").unwrap();
        }
        let program = Program::text("scenes.cu", &format!("{source}int main() {{\n{calls}}}\n"));

        for schedule in [0, 1, 2 + seed] {
            eprintln!("program {seed}, --seed {schedule}: {program:?}");
            let outcome = compare(&program.clone().flags(["--seed", &schedule.to_string()]));
            assert_eq!(outcome.stdout.lines().count(), scenes.len(), "{outcome}");
            assert_eq!(outcome.report["summary"]["complete"], true, "{outcome}");
            for (Scene { source, faults, screened_kernels }, lines) in scenes.iter().zip(&places) {
                let own = outcome.findings().iter().filter(|finding| is_in(finding, lines));
                let kinds: Vec<&str> = own.map(|finding| finding["kind"].as_str().unwrap()).collect();
                let is_right =
                    faults.iter().any(|fault| kinds.contains(fault)) || faults.is_empty() && kinds.is_empty();
                assert!(
                    is_right,
                    "expected {faults:?} but found {kinds:?} in lines {lines:?}\n{source}\n{outcome}"
                );
                for kernel in screened_kernels {
                    assert!(
                        passes_screen(&outcome, kernel),
                        "`{kernel}` is not screened\n{source}\n{outcome}"
                    );
                }
            }
        }
    }
}
