//! The real detector gives the plain one's verdicts. `ATOMSCOPE_TEST_SEEDS` sets how many runs to try.

use std::collections::BTreeMap;

use atomscope_checker::{Cause, Race, SpaceOrder};

use crate::generator::{Generator, Racer};
use crate::plain::Plain;
use crate::trace::{Does, Replay, Step};

pub fn seeds() -> u64 {
    std::env::var("ATOMSCOPE_TEST_SEEDS").map_or(500, |seeds| seeds.parse().expect("a number"))
}

pub fn listing(seed: u64, steps: &[Step]) -> String {
    let lines: Vec<String> =
        steps.iter().enumerate().map(|(line, step)| format!("{line:4} {step:?}")).collect();
    format!("seed {seed}\n{}\n", lines.join("\n"))
}

/// Every finding must be a race, named as the plain checker names it, with the fast path and without.
/// Returns the findings.
fn check_racer(seed: u64, run: &Generator, racer: &Racer, names: bool) -> Vec<Race> {
    let steps = [&run.steps[..racer.at], std::slice::from_ref(&racer.step)].concat();
    let findings = Replay::races(&steps);
    let in_full = Replay::races_without_fast_path(&steps);
    assert!(!findings.is_empty() && !in_full.is_empty(), "{}missed {:?}", listing(seed, &steps), racer.races);
    for finding in findings.iter().chain(&in_full) {
        let earlier = finding.earlier.site.0 as usize;
        let Some(&(_, conflict)) = racer.races.iter().find(|race| race.0 == earlier) else {
            panic!("{}invented {finding:?}", listing(seed, &steps));
        };
        if names {
            let expected = Plain::name(&steps, earlier, finding.offset, conflict);
            assert_eq!(finding.cause, expected, "{}{finding:?}", listing(seed, &steps));
        }
    }
    findings
}

/// How many accesses would race if no fence or atomic ordered anything.
fn saved_by_signals(steps: &[Step]) -> usize {
    let mut plain = Plain::default();
    let weakened = steps.iter().filter(|step| !matches!(step, Step::Fence(..))).cloned().map(|mut step| {
        if let Step::Touch(_, touch) = &mut step
            && let Does::Atomic(atomic) = &mut touch.does
        {
            atomic.order = atomscope_atomics::Order::Relaxed;
        }
        step
    });
    weakened.filter(|step| !plain.step(step).is_empty()).count()
}

fn depends_on_lockstep(steps: &[Step]) -> bool {
    let mut plain = Plain::default();
    steps
        .iter()
        .filter(|step| !matches!(step, Step::Together { .. }))
        .any(|step| !plain.step(step).is_empty())
}

fn depends_on_cluster_barriers(steps: &[Step]) -> bool {
    let mut plain = Plain::default();
    steps
        .iter()
        .filter(|step| !matches!(step, Step::PassClusterBarrier(_)))
        .any(|step| !plain.step(step).is_empty())
}

fn agrees_with_the_plain_checker(model: SpaceOrder) {
    let mut causes = BTreeMap::<Cause, u64>::new();
    let (mut synchronised, mut in_lockstep, mut in_clusters) = (0, 0, 0);
    for seed in 0..seeds() {
        let run = Generator::run(seed, model, false);
        let findings = [Replay::races(&run.steps), Replay::races_without_fast_path(&run.steps)].concat();
        assert!(findings.is_empty(), "{}invented {findings:?}", listing(seed, &run.steps));
        synchronised += u64::from(saved_by_signals(&run.steps) > 0);
        in_lockstep += u64::from(depends_on_lockstep(&run.steps));
        in_clusters += u64::from(model == SpaceOrder::Together && depends_on_cluster_barriers(&run.steps));
        for (index, racer) in run.racers.iter().enumerate() {
            let names = index % run.racers.len().div_ceil(4) == 0;
            for finding in check_racer(seed, &run, racer, names).iter().filter(|_| names) {
                *causes.entry(finding.cause).or_default() += 1;
            }
        }
    }
    println!("{synchronised} race-free runs depend on fences or atomics; findings named: {causes:?}");
    assert!(synchronised >= seeds() / 10, "only {synchronised} runs depend on fences or atomics");
    assert!(in_lockstep >= seeds() / 50, "only {in_lockstep} runs depend on lockstep");
    assert!(
        model != SpaceOrder::Together || in_clusters >= seeds() / 50,
        "only {in_clusters} runs depend on clusters"
    );
    // Every cause but those of copies.
    assert!(causes.len() == 9 && causes.values().all(|&count| count >= seeds() / 250), "{causes:?}");
}

#[test]
fn agrees_with_the_plain_checker_with_one_order() {
    agrees_with_the_plain_checker(SpaceOrder::Together);
}

#[test]
fn agrees_with_the_plain_checker_with_split_spaces() {
    agrees_with_the_plain_checker(SpaceOrder::Separate);
}

#[test]
fn agrees_with_the_plain_checker_with_flags_and_bare_barriers() {
    agrees_with_the_plain_checker(SpaceOrder::ByFlags);
}

#[test]
fn agrees_with_the_plain_checker_where_groups_release_after_using_a_cell() {
    crate::last_block::agrees_with_the_plain_checker();
}

#[test]
fn races_that_are_warnings_lead_to_no_error() {
    let mut warned = 0;
    for seed in 0..seeds() {
        let run = Generator::run(seed, SpaceOrder::Together, true);
        let findings = Replay::races(&run.steps);
        let error = findings.iter().find(|finding| !finding.cause.is_benign());
        assert!(error.is_none(), "{}invented {error:?}", listing(seed, &run.steps));
        warned += u64::from(!findings.is_empty());
    }
    assert!(warned >= seeds() / 4, "only {warned} runs have a warning");
}
