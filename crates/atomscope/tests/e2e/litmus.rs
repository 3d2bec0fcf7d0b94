//! The litmus tests of `tests/timing/litmus.cu`: `--explore` gives exactly the outcomes that the memory model
//! allows, and a real device gives no other.

use std::collections::BTreeSet;

use crate::harness::Program;

/// A test, and its one outcome that no interleaving of its accesses gives.
struct Litmus {
    name: &'static str,
    weak_outcome: &'static str,
    /// The ways to synchronise that forbid it, if their scope reaches every thread.
    forbidden_by: &'static [&'static str],
}

const SYNCS: [&str; 11] = [
    "relaxed",
    "release",
    "acquire",
    "release-acquire",
    "seq_cst",
    "seq_cst-stores",
    "seq_cst-loads",
    "fence-acq_rel",
    "fence-seq_cst",
    "classic",
    "classic-fenced",
];
const TOTAL_ORDER: &[&str] = &["seq_cst", "fence-seq_cst", "classic-fenced"];
const RELEASE_AND_ACQUIRE: &[&str] = &[
    "release-acquire",
    "seq_cst",
    "seq_cst-stores",
    "seq_cst-loads",
    "fence-acq_rel",
    "fence-seq_cst",
    "classic-fenced",
];

const MESSAGE_PASSING: Litmus = Litmus { name: "mp", weak_outcome: "10", forbidden_by: RELEASE_AND_ACQUIRE };
const STORE_BUFFERING: Litmus = Litmus { name: "sb", weak_outcome: "00", forbidden_by: TOTAL_ORDER };
const COHERENCE: Litmus = Litmus { name: "corr", weak_outcome: "10", forbidden_by: &SYNCS };
const WRITE_TO_READ: Litmus = Litmus { name: "wrc", weak_outcome: "110", forbidden_by: RELEASE_AND_ACQUIRE };
/// The two readers' loads are in one total order whatever the stores' order is.
const INDEPENDENT_READS: Litmus = Litmus {
    name: "iriw",
    weak_outcome: "1010",
    forbidden_by: &["seq_cst", "seq_cst-loads", "fence-seq_cst", "classic-fenced"],
};

impl Litmus {
    fn program(&self) -> Program {
        Program::file("timing/litmus.cu").args([self.name])
    }

    /// As the program prints them.
    fn allowed(&self) -> BTreeSet<String> {
        let (mut allowed, reads) = (BTreeSet::new(), self.weak_outcome.len());
        let places = ["block", "device", "system"]
            .into_iter()
            .flat_map(|scope| [(scope, "together"), (scope, "apart")]);
        for (sync, (scope, placement)) in
            SYNCS.into_iter().flat_map(|sync| places.clone().map(move |place| (sync, place)))
        {
            let reaches = (scope, placement) != ("block", "apart");
            if sync == "classic" && scope != "device" || !reaches && !sync.contains("fence") {
                continue;
            }
            // Coherence needs no order, and so no scope of a fence.
            let is_forbidden = self.forbidden_by.contains(&sync) && (reaches || self.name == "corr");
            let outcomes = (0..1 << reads).map(|bits| format!("{bits:0reads$b}"));
            let outcomes = outcomes.filter(|outcome| !is_forbidden || outcome != self.weak_outcome);
            allowed.extend(outcomes.map(|outcome| format!("{sync} {scope} {placement} {outcome}")));
        }
        allowed
    }

    fn explore(&self) {
        let outcome = self.program().flags(["--explore"]).check().clean().says("explored: finished");
        assert_eq!(outcome.report["summary"]["explored"]["finished"], true, "{outcome}");
        let (seen, allowed) =
            (outcome.stdout.lines().map(String::from).collect::<BTreeSet<_>>(), self.allowed());
        let (forbidden, missing) =
            (Vec::from_iter(seen.difference(&allowed)), Vec::from_iter(allowed.difference(&seen)));
        assert!(
            forbidden.is_empty() && missing.is_empty(),
            "forbidden: {forbidden:#?}\nmissing: {missing:#?}"
        );
    }
}

#[test]
fn message_passing() {
    MESSAGE_PASSING.explore();
}

#[test]
fn store_buffering() {
    STORE_BUFFERING.explore();
}

#[test]
fn coherence() {
    COHERENCE.explore();
}

#[test]
fn write_to_read_causality() {
    WRITE_TO_READ.explore();
}

#[test]
fn independent_reads_of_independent_writes() {
    INDEPENDENT_READS.explore();
}

#[test]
fn a_device_gives_only_outcomes_that_are_allowed() {
    for litmus in [MESSAGE_PASSING, STORE_BUFFERING, COHERENCE, WRITE_TO_READ, INDEPENDENT_READS] {
        let (outcome, allowed) = (litmus.program().args([1024, 8]).run().exits(0), litmus.allowed());
        let forbidden: Vec<&str> = outcome.stdout.lines().filter(|line| !allowed.contains(*line)).collect();
        assert!(!outcome.stdout.is_empty() && forbidden.is_empty(), "{}: {forbidden:#?}", litmus.name);
    }
}

#[test]
fn a_default_check_of_many_instances_gives_only_outcomes_that_are_allowed() {
    for litmus in [MESSAGE_PASSING, STORE_BUFFERING, WRITE_TO_READ] {
        let (outcome, allowed) = (litmus.program().args([32, 1]).check().clean(), litmus.allowed());
        let weak = format!("relaxed device apart {}", litmus.weak_outcome);
        assert!(
            outcome.stdout.lines().all(|line| allowed.contains(line)) && outcome.stdout.contains(&weak),
            "{outcome}"
        );
    }
}
