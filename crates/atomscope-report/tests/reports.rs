//! From observations to findings: what folds, what is counted, and in whose words.

use atomscope_atomics::{Scope, Space};
use atomscope_checker::{Cause, Change, Mode};
use atomscope_image::Language;
use atomscope_report::observation::{
    Access, BadAccess, Command, Fault, Memory, MemoryName, Operation, Problem, Race, RacedAccess, SourceSite,
};
use atomscope_report::session::{ObservationId, Record};
use atomscope_report::{Collector, Filter, Kind, Observation, Place, Report, WorkItem};

const RELEASE: Change = Change::Release { needs: Scope::Device };

fn line(line: u32) -> SourceSite {
    let text = if line == ALLOWED_LINE { "x = 1; // atomscope: allow(data-race)" } else { "x = 1;" };
    SourceSite {
        place: Place { file: "a.cu".into(), line, text: text.into(), ..Place::default() },
        ..SourceSite::default()
    }
}

const ALLOWED_LINE: u32 = 99;

fn in_kernel(fault: Fault) -> Observation {
    let memory = Memory { allocation: Some(0), ..Memory::declared(MemoryName::Device, 4, 0) };
    Observation {
        language: Language::Cuda,
        command: Command::Kernel("k".into()),
        fault,
        memory: Some(memory),
    }
}

/// Between writes on these lines by two groups.
fn race(cause: Cause, lines: [u32; 2], repairs: &[(u32, Change)]) -> Observation {
    let access = |group: u32| RacedAccess {
        site: line(lines[group as usize]).by(WorkItem {
            kernel: "k".into(),
            device: 0,
            group: [group, 0, 0],
            local: [0; 3],
        }),
        writes: true,
        mode: Mode::Plain,
        command: Command::Kernel("k".into()),
        device: 0,
    };
    in_kernel(Fault::Race(Box::new(Race {
        cause,
        earlier: access(0),
        later: access(1),
        distance: Scope::Device,
        same_command: true,
        space: Space::Global,
        repairs: repairs.iter().map(|&(at, change)| (line(at), change)).collect(),
        others: Vec::new(),
    })))
}

fn unordered(lines: [u32; 2]) -> Observation {
    race(Cause::Unordered, lines, &[])
}

fn uninitialized(at: u32) -> Observation {
    let problem = Problem::Access(Access { operation: Operation::Read, bytes: 4 }, BadAccess::Uninitialized);
    in_kernel(Fault::At { site: line(at), problem, related: Vec::new() })
}

/// Each inner list is one schedule's observations, which were each seen once.
fn collect(runs: &[&[Observation]]) -> Collector {
    let mut collector = Collector::default();
    for (seed, &observations) in (0..).zip(runs) {
        collector.start_run(seed);
        for (id, observation) in (0..).map(ObservationId).zip(observations) {
            collector.take(0, Record::Observed { id, observation: Box::new(observation.clone()) });
            collector.take(0, Record::Counted(vec![(vec![id], 1)]));
        }
    }
    collector
}

fn report(runs: &[&[Observation]]) -> Report {
    collect(runs).into_report(&Filter::default(), true, None)
}

/// Each finding's kind, lines and count.
fn outline(report: &Report) -> Vec<(Kind, Vec<u32>, u64)> {
    let findings = report.findings.iter().map(|found| &found.finding);
    findings
        .map(|each| (each.kind, each.sites.iter().map(|site| site.place.line).collect(), each.count))
        .collect()
}

#[test]
fn the_same_lines_fold_across_schedules_and_keep_the_seed_of_the_kind_shown() {
    let widen = |at| [(at, Change::WidenFence { has: Scope::Group, needs: Scope::Device })];
    let report = report(&[
        &[race(Cause::SameValue, [3, 5], &[]), unordered([5, 3])],
        &[race(Cause::NarrowScope, [3, 5], &widen(4))],
        &[race(Cause::NarrowScope, [5, 3], &widen(9))],
    ]);
    assert_eq!(outline(&report), [(Kind::NarrowScope, vec![3, 5, 4], 4)]);
    let found = &report.findings[0];
    assert_eq!((found.seed, found.finding.notes[1].as_str()), (1, "the same lines also show `data-race`"));
}

#[test]
fn other_lines_and_other_texts_stay_apart_with_errors_first() {
    let mut other_text = uninitialized(3);
    let Fault::At { site, .. } = &mut other_text.fault else { unreachable!() };
    site.place.text = "y = 2;".into();
    let report =
        report(&[&[race(Cause::GuardRead, [1, 2], &[]), uninitialized(3), other_text, unordered([3, 4])]]);
    let kinds: Vec<_> = outline(&report).into_iter().map(|(kind, ..)| kind).collect();
    assert_eq!(kinds, [Kind::UninitializedRead, Kind::DataRace, Kind::UninitializedRead, Kind::GuardRead]);
}

#[test]
fn one_missing_fence_gives_one_finding() {
    let lacks_release = |lines| race(Cause::MissingRelease, lines, &[(5, RELEASE)]);
    let report = report(&[&[lacks_release([3, 8]), lacks_release([4, 9])]]);
    assert_eq!(outline(&report), [(Kind::MissingRelease, vec![3, 8, 5, 4, 9], 2)]);
}

#[test]
fn races_that_share_a_line_fold_only_in_one_allocation_and_one_run() {
    assert_eq!(
        outline(&report(&[&[unordered([1, 2]), unordered([2, 3])]])),
        [(Kind::DataRace, vec![1, 2, 3], 2)]
    );
    assert_eq!(report(&[&[unordered([1, 2])], &[unordered([2, 3])]]).findings.len(), 2);
    let mut elsewhere = unordered([2, 3]);
    elsewhere.memory.as_mut().unwrap().allocation = Some(1);
    assert_eq!(report(&[&[unordered([1, 2]), elsewhere]]).findings.len(), 2);
}

#[test]
fn an_error_absorbs_a_warning_on_its_lines_in_either_order() {
    let (warning, error) = (race(Cause::SameValue, [1, 1], &[]), unordered([1, 2]));
    for run in [[warning.clone(), error.clone()], [error, warning]] {
        assert_eq!(outline(&report(&[&run])), [(Kind::DataRace, vec![1, 2], 2)]);
    }
}

#[test]
fn a_missing_order_is_the_cause_only_if_it_explains_its_whole_run() {
    let both = [race(Cause::MissingRelease, [3, 8], &[(5, RELEASE)]), unordered([8, 3])];
    assert_eq!(outline(&report(&[&both])), [(Kind::DataRace, vec![8, 3], 2)]);
    assert_eq!(outline(&report(&[&both[..1], &both[1..]])), [(Kind::MissingRelease, vec![3, 8, 5], 2)]);
}

#[test]
fn an_access_that_meets_two_races_of_one_finding_counts_once() {
    let mut collector = collect(&[&[unordered([1, 2]), unordered([2, 2]), unordered([7, 8])]]);
    collector.take(0, Record::Counted(vec![([0, 1, 2].map(ObservationId).into(), 10)]));
    let report = collector.into_report(&Filter::default(), true, None);
    assert_eq!(outline(&report), [(Kind::DataRace, vec![1, 2], 12), (Kind::DataRace, vec![7, 8], 11)]);
}

#[test]
fn allowing_one_line_drops_its_whole_race_and_no_other_fault() {
    let report = report(&[&[unordered([1, 1]), unordered([1, ALLOWED_LINE]), uninitialized(1)]]);
    assert_eq!(
        (outline(&report), report.summary.suppressed),
        (vec![(Kind::UninitializedRead, vec![1], 1)], 1)
    );
}

#[test]
fn a_finding_names_its_shortfall_and_repair_in_the_programs_language() {
    let in_language = |language| {
        report(&[&[Observation { language, ..race(Cause::MissingRelease, [4, 9], &[(5, RELEASE)]) }]])
    };
    let cuda = in_language(Language::Cuda);
    assert_eq!(
        cuda.findings[0].finding.message,
        "the write at line 9 by thread 0 of block 1 races with the write at line 4 by thread 0 of block 0 in global memory"
    );
    assert_eq!(
        in_language(Language::OpenCl).findings[0].finding.help,
        "put `atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device)` just \
         before the atomic at line 5, or use an atomic with `memory_order_release` there"
    );
    for (language, own, foreign) in [
        (Language::Cuda, "(thread 0 of block 1)", ["work-item", "group"]),
        (Language::Hip, "(thread 0 of block 1)", ["work-item", "cuda"]),
        (Language::OpenCl, "(work-item 0 of work-group 1)", ["thread", "block"]),
        (Language::Ascend, "(core 1)", ["work-item", "block"]),
    ] {
        let text = &in_language(language).text(false)[0];
        assert!(text.contains(own) && !foreign.iter().any(|word| text.contains(word)), "{text}");
    }
}
