//! One small trace for each rule of docs/memory-model.md, mostly beside its repaired twin.

use atomscope_atomics::Order::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use atomscope_atomics::Scope::{Device, Group, System, Wave};
use atomscope_atomics::{Order, Scope, Spaces};
use atomscope_checker::Effect::{Load, Store, Update};
use atomscope_checker::Kind::*;
use atomscope_checker::Language::{Cuda, Hip, OpenCl};
use atomscope_checker::Severity::{Error, Warning};
use atomscope_checker::{Change, Finding, Language};

use crate::script::{DATA, FLAG, SHARED, Script, word};
use crate::trace::{Bytes, GLOBAL_BYTES, Replay, Step, Who};

fn changes(finding: &Finding) -> Vec<Change> {
    finding.repairs.iter().map(|repair| repair.change).collect()
}

/// Message passing between groups through legacy atomics, with these fences.
fn fenced_message(language: Language, before: Option<Scope>, after: Option<Scope>) -> Script {
    let (mut script, [a, b]) = Script::launched(language);
    script.write(a, DATA);
    before.map(|scope| script.fence(a, scope));
    script.update(a, FLAG).update(b, FLAG);
    after.map(|scope| script.fence(b, scope));
    script.read(b, DATA);
    script
}

#[test]
fn message_passing_with_fences() {
    fenced_message(Cuda, Some(Device), Some(Device)).is_clean();
    let found = |before, after, kind| changes(&fenced_message(Cuda, before, after).finds(kind, Error));
    let (release, acquire) = (Change::Release { needs: Device }, Change::Acquire { needs: Device });
    let widen = Change::WidenFence { has: Group, needs: Device };
    assert_eq!(found(Some(Group), Some(Device), NarrowScope), [widen]);
    assert_eq!(found(Some(Group), Some(Group), NarrowScope), [widen, widen]);
    assert_eq!(found(None, Some(Device), MissingRelease), [release]);
    assert_eq!(found(Some(Device), None, MissingAcquire), [acquire]);
    assert_eq!(found(Some(Group), None, MissingAcquire), [widen, acquire]);
    assert_eq!(found(None, None, MissingRelease), [release, acquire]);
}

#[test]
fn message_passing_with_orders() {
    let message = |store: Order, load: Order| {
        let (mut script, [a, b]) = Script::launched(Hip);
        script
            .write(a, DATA)
            .atomic(a, FLAG, Store, store, Device)
            .atomic(b, FLAG, Load, load, System)
            .read(b, DATA);
        script
    };
    message(Release, Acquire).is_clean();
    message(SeqCst, SeqCst).is_clean();
    message(Relaxed, Acquire).finds(MissingRelease, Error);
    message(Release, Relaxed).finds(MissingAcquire, Error);
    message(Release, Relaxed).volatile().finds(MissingAcquire, Warning);
}

#[test]
fn a_narrow_fence_is_an_error_even_before_a_volatile_read() {
    fenced_message(Cuda, Some(Group), None).volatile().finds(NarrowScope, Error);
}

#[test]
fn an_access_after_the_signal_is_a_plain_race() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.fence(a, Device).update(a, FLAG).write(a, DATA).update(b, FLAG).fence(b, Device).read(b, DATA);
    script.finds(DataRace, Error);
}

#[test]
fn an_order_is_not_blamed_when_its_value_is_unused() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a, DATA).update(a, FLAG).update(b, FLAG).unused().read(b, DATA).finds(DataRace, Error);
}

#[test]
fn a_counter_cleared_without_a_barrier_is_a_plain_race() {
    let (mut script, [a]) = Script::launched(Cuda);
    script.write(a, SHARED).update(a, SHARED).update(a.lane(40), SHARED).finds(DataRace, Error);
}

#[test]
fn scopes_match_when_each_includes_the_other() {
    let pair = |first: Scope, second: Scope, other: fn([Who; 2]) -> Who| {
        let (mut script, groups) = Script::launched(Cuda);
        script.atomic(groups[0], DATA, Update, Relaxed, first).atomic(
            other(groups),
            DATA,
            Update,
            Relaxed,
            second,
        );
        script
    };
    pair(Group, Device, |[a, _]| a.lane(40)).is_clean();
    pair(Wave, System, |[a, _]| a.lane(31)).is_clean();
    let found = pair(Wave, System, |[a, _]| a.lane(32)).finds(NarrowScope, Error);
    assert_eq!(changes(&found), [Change::WidenAtomic { has: Wave, needs: Group }]);
    pair(Device, Group, |[_, b]| b).finds(NarrowScope, Error);
    pair(Scope::Cluster, Device, |[_, b]| b).finds(NarrowScope, Error);
}

#[test]
fn narrow_atomics_on_either_side_of_a_signal_lack_only_an_acquire() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.atomic(a, DATA, Update, Relaxed, Group).fence(a, Device).update(a, FLAG).update(b, FLAG);
    script.atomic(b, DATA, Update, Relaxed, Group).finds(MissingAcquire, Warning);
}

#[test]
fn release_sequences_continue_through_updates_and_own_stores() {
    let through = |effect, own: bool| {
        let (mut script, [a, b, c]) = Script::launched(Cuda);
        script.write(a, DATA).atomic(a, FLAG, Store, Release, Device);
        script.atomic(if own { a } else { b }, FLAG, effect, Relaxed, Device);
        script.atomic(c, FLAG, Load, Acquire, Device).read(c, DATA);
        script
    };
    through(Update, false).is_clean();
    through(Store, true).is_clean();
    through(Store, false).finds(DataRace, Error);
}

#[test]
fn a_failed_compare_exchange_releases_nothing() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a, DATA).fence(a, Device).atomic(a, FLAG, Load, Acquire, Device);
    script.atomic(b, FLAG, Update, AcqRel, Device).read(b, DATA).finds(DataRace, Error);
}

#[test]
fn order_is_transitive_across_scopes() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a, DATA).atomic(a, SHARED, Store, Release, Group).atomic(
        a.lane(40),
        SHARED,
        Load,
        Acquire,
        Group,
    );
    script.atomic(a.lane(40), FLAG, Store, Release, Device).atomic(b, FLAG, Load, Acquire, Device);
    script.read(b, DATA).is_clean();
}

#[test]
fn fences_compose_with_barriers_on_either_side() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a.lane(5), DATA).barrier(a, Spaces::ALL).fence(a, Device).update(a, FLAG);
    script.update(b, FLAG).fence(b, Device).barrier(b, Spaces::ALL).read(b.lane(9), DATA).is_clean();

    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a.lane(5), DATA).fence(a.lane(5), Device).barrier(a, Spaces::ALL).update(a, FLAG);
    script.update(b, FLAG).barrier(b, Spaces::ALL).fence(b.lane(9), Device).read(b.lane(9), DATA).is_clean();
}

#[test]
fn one_items_fence_does_not_release_anothers_write() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a.lane(5), DATA).fence(a, Device).barrier(a, Spaces::ALL).update(a, FLAG);
    script.update(b, FLAG).fence(b, Device).read(b, DATA).finds(MissingRelease, Error);
}

#[test]
fn a_barrier_is_never_widened() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a, DATA).barrier(a, Spaces::ALL).update(a, FLAG).update(b, FLAG).barrier(b, Spaces::ALL);
    script.read(b, DATA).finds(MissingRelease, Error);
}

#[test]
fn a_wave_sync_orders_the_lanes_in_its_mask() {
    let exchange = |mask, reader| {
        let (mut script, [a]) = Script::launched(Cuda);
        script.write(a, SHARED).then(Step::SyncWave {
            group: 0,
            wave: 0,
            mask,
            scope: Wave,
            spaces: Spaces::ALL,
        });
        script.read(a.lane(reader), SHARED);
        script
    };
    exchange(0b101, 2).is_clean();
    exchange(0b011, 2).finds(DataRace, Error);
    exchange(u64::MAX, 32).finds(DataRace, Error);
}

#[test]
fn an_exited_item_counts_as_arrived() {
    let (mut script, [a]) = Script::launched(Cuda);
    script.write(a, SHARED).then(Step::Exit(a)).barrier(a, Spaces::ALL).read(a.lane(1), SHARED).is_clean();
}

#[test]
fn the_last_ticket_may_be_reset() {
    let tickets = |used: bool| {
        let (mut script, [a, b, c]) = Script::launched(Cuda);
        script.update(a, FLAG).update(b, FLAG).update(c, FLAG).with(|touch| touch.usage.used = used);
        script.barrier(c, Spaces::ALL).write(c.lane(3), FLAG);
        script
    };
    tickets(true).is_clean();
    tickets(false).finds(DataRace, Error);

    let (mut script, [a, b]) = Script::launched(Cuda);
    script.update(a, FLAG).update(b, FLAG).write(a, FLAG).finds(DataRace, Error);
}

#[test]
fn a_ticket_drawn_by_compare_exchange_may_be_reset() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.atomic(a, FLAG, Load, Relaxed, Device).update(a, FLAG).update(b, FLAG).write(b, FLAG).is_clean();

    let (mut script, [a, b]) = Script::launched(Cuda);
    script.update(b, FLAG).atomic(a, FLAG, Load, Relaxed, Device).write(b, FLAG).finds(DataRace, Error);
}

#[test]
fn reads_that_seed_or_guard_an_atomic() {
    let before_atomic = |change: fn(&mut atomscope_checker::Usage)| {
        let (mut script, [a, b]) = Script::launched(Cuda);
        script.update(a, DATA).read(b, DATA).with(|touch| change(&mut touch.usage)).update(b, DATA);
        script
    };
    before_atomic(|usage| usage.seeds_cas = true).is_clean();
    before_atomic(|usage| usage.guards_atomic = true).finds(GuardRead, Warning);
    before_atomic(|_| ()).finds(DataRace, Error);

    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a, DATA).read(b, DATA).with(|touch| touch.usage.guards_atomic = true).finds(DataRace, Error);
}

#[test]
fn equal_stores_are_a_warning_and_hide_no_error() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a, DATA).rewrite(b, DATA).finds(SameValueWrite, Warning);
    let findings = Replay::findings(&script.write(b, DATA).steps);
    assert!(findings.iter().any(|finding| finding.kind == DataRace));
}

#[test]
fn a_volatile_flag_between_fences_guards_its_data() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.poll(b, FLAG).write(a, DATA).fence(a, Device).write(a, FLAG).volatile();
    script
        .poll(b, FLAG)
        .fence(b, Device)
        .read(b, DATA)
        .write(b, FLAG)
        .volatile()
        .finds(VolatileSync, Warning);

    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a, FLAG).volatile().poll(b, FLAG).finds(DataRace, Error);

    let (mut script, [a, b]) = Script::launched(Cuda);
    script.fence(a, Device).write(a, DATA).volatile().read(b, DATA).volatile().finds(DataRace, Error);
}

#[test]
fn accesses_conflict_byte_by_byte() {
    let bytes = |offset, count| Bytes { offset, count, ..DATA };
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a, word(4)).write(a, bytes(0, 3)).write(b, bytes(3, 1)).is_clean();
    assert_eq!(script.read(b, bytes(3, 2)).finds(DataRace, Error).offset, 4);
}

#[test]
fn opencl_orders_only_the_spaces_that_are_named() {
    let through_barrier = |language, bytes, spaces| {
        let (mut script, [a]) = Script::launched(language);
        script.write(a, bytes).barrier(a, spaces).read(a.lane(1), bytes);
        script
    };
    through_barrier(OpenCl, DATA, Spaces::GLOBAL).is_clean();
    through_barrier(OpenCl, SHARED, Spaces::SHARED).is_clean();
    through_barrier(OpenCl, SHARED, Spaces::GLOBAL).finds(DataRace, Error);
    assert_eq!(
        changes(&through_barrier(OpenCl, DATA, Spaces::SHARED).finds(DataRace, Error)),
        [Change::NameSpace]
    );

    let through_local_flag = |language, store, load| {
        let (mut script, [a]) = Script::launched(language);
        script.write(a, DATA).atomic(a, SHARED, Store, store, Group).atomic(
            a.lane(1),
            SHARED,
            Load,
            load,
            Group,
        );
        script.read(a.lane(1), DATA);
        script
    };
    through_local_flag(Cuda, Release, Acquire).is_clean();
    through_local_flag(OpenCl, SeqCst, SeqCst).is_clean();
    through_local_flag(OpenCl, Release, Acquire).finds(MissingRelease, Error);
}

#[test]
fn commands_are_ordered_by_streams_and_by_the_host() {
    let consume = |after: &[usize], waits: bool| {
        let mut script = Script::new(Cuda);
        let (first, [a]) = script.launch(0, &[]);
        script.write(a, Bytes { count: GLOBAL_BYTES, ..DATA }).finish(first, a);
        waits.then(|| script.then(Step::Waited(first)));
        let (_, [b]) = script.launch(0, after);
        script.read(b, word(100));
        script
    };
    consume(&[0], false).is_clean();
    consume(&[], true).is_clean();
    assert!(!consume(&[], false).finds(DataRace, Error).same_command);
}

#[test]
fn a_signal_between_launches_carries_the_streams_order() {
    let mut script = Script::new(Cuda);
    let (first, [a]) = script.launch(0, &[]);
    let (_, [b]) = script.write(a, DATA).finish(first, a).launch(0, &[first]);
    let (third, [c]) = script.atomic(b, FLAG, Store, Release, Device).launch(0, &[]);
    let (_, [d]) = script.atomic(c, FLAG, Load, Acquire, Device).finish(third, c).launch(0, &[third]);
    script.read(d, DATA).is_clean();
}

#[test]
fn two_devices_need_system_scope() {
    let count = |scope| {
        let mut script = Script::new(Hip);
        let ((_, [a]), (_, [b])) = (script.launch(0, &[]), script.launch(1, &[]));
        script.atomic(a, DATA, Update, Relaxed, scope).atomic(b, DATA, Update, Relaxed, System);
        script
    };
    count(System).is_clean();
    assert_eq!(
        changes(&count(Device).finds(NarrowScope, Error)),
        [Change::WidenAtomic { has: Device, needs: System }]
    );
}

#[test]
fn one_missing_fence_gives_one_finding() {
    let (mut script, [a, b]) = Script::launched(Cuda);
    script.write(a, word(0)).write(a, word(4)).update(a, FLAG).update(b, FLAG).fence(b, Device);
    let finding = script.read(b, word(0)).read(b, word(4)).finds(MissingRelease, Error);
    assert_eq!((finding.count, finding.folded.len(), finding.labels().len()), (2, 2, 5));
}

#[test]
fn an_error_absorbs_a_warning_on_its_lines() {
    let (mut script, [a, b, c]) = Script::launched(Cuda);
    script.write(a, DATA).rewrite(b, DATA).write(c, DATA);
    let mut replay = Replay::new();
    let mut taken = Vec::new();
    for step in &script.steps {
        replay.step(step, 1);
        taken.extend(
            replay.checker.take_findings().iter().map(|finding| (finding.id, finding.kind, finding.count)),
        );
    }
    assert_eq!(taken, [(0, SameValueWrite, 1), (0, DataRace, 2)]);
}

#[test]
fn the_text_names_the_shortfall_and_its_repair_in_the_users_language() {
    let finding = fenced_message(Cuda, Some(Group), Some(Device)).finds(NarrowScope, Error);
    assert_eq!(
        finding.message(),
        "the read at line 9 by thread 0 of block 1 races with the write at line 4 by thread 0 of block 0 in \
         global memory: the fence at line 5 has block scope, which does not reach another block"
    );
    assert_eq!(finding.help(), "replace the fence at line 5 with `__threadfence()`");
    assert_eq!(
        fenced_message(OpenCl, None, Some(Device)).finds(MissingRelease, Error).help(),
        "put `atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_release, memory_scope_device)` just \
         before the atomic at line 5, or use an atomic with `memory_order_release` there"
    );
}
