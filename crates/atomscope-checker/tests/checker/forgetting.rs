//! The traces of docs/checker.md, "Forgetting an access". Each race must name the access that stands in.

use atomscope_atomics::Order::Relaxed;
use atomscope_atomics::Scope::{Device, System};
use atomscope_atomics::{Scope, Spaces};
use atomscope_checker::Effect::{Load, Store, Update};

use crate::script::{DATA, FLAG, SHARED, Script, word};
use crate::trace::{Bytes, Replay, Step, Who};
use atomscope_checker::SpaceOrder::Together;

/// The last step races with one recorded access, which is by this work-item.
#[track_caller]
fn races_only_with(script: &Script, who: Who) {
    for races in [Replay::races(&script.steps), Replay::races_without_fast_path(&script.steps)] {
        let earlier: Vec<_> =
            races.iter().map(|race| (race.earlier.group[0] as usize, race.earlier.item[0])).collect();
        assert_eq!(earlier, [(who.group, who.lane)]);
    }
}

/// The last step races with this work-item's access, among others.
#[track_caller]
fn races_with(script: &Script, who: Who) {
    for races in [Replay::races(&script.steps), Replay::races_without_fast_path(&script.steps)] {
        let last = races.iter().filter(|race| race.later.site.0 as usize == script.steps.len() - 1);
        let mut earlier = last.map(|race| (race.earlier.group[0] as usize, race.earlier.item[0]));
        assert!(earlier.any(|earlier| earlier == (who.group, who.lane)), "{races:?}");
    }
}

#[test]
fn retired() {
    let (mut script, [a]) = Script::launched(Together);
    script.write(a, SHARED).barrier(a, Spaces::ALL).write(a.lane(1), SHARED).is_clean();
}

#[test]
fn a_store_replaces_the_history() {
    let (mut script, [a, b]) = Script::launched(Together);
    script.read(a, DATA).barrier(a, Spaces::ALL).write(a.lane(1), DATA).write(b, DATA);
    races_only_with(&script, a.lane(1));
}

#[test]
fn superseded() {
    let (mut script, [a, b]) = Script::launched(Together);
    script.read(a, DATA).barrier(a, Spaces::ALL).read(a.lane(1), DATA).write(b, DATA);
    races_only_with(&script, a.lane(1));
}

#[test]
fn chained() {
    let (mut script, [a, b, c]) = Script::launched(Together);
    script.promise_no_scope_below(Scope::Device).update(a, DATA).unused().update(b, DATA).write(c, DATA);
    races_only_with(&script, b);
}

#[test]
fn awaits_the_barrier() {
    let (mut script, [a, b]) = Script::launched(Together);
    script.read(a, DATA).then(Step::Arrive(a, Spaces::ALL)).read(a.lane(1), DATA).write(b, DATA);
    races_only_with(&script, a);
}

#[test]
fn ended_unreleased() {
    let (mut script, [a, b, c]) = Script::launched(Together);
    script.read(a, DATA).then(Step::EndGroup(a.group)).read(b, DATA).write(c, DATA);
    races_only_with(&script, a);
}

/// Each of three lanes from the first on reads, fences as given, and arrives.
fn read_and_arrive(script: &mut Script, first: Who, fences: [Option<Scope>; 3]) {
    for (lane, fence) in (first.lane..).zip(fences) {
        script.read(first.lane(lane), DATA);
        fence.into_iter().for_each(|scope| _ = script.fence(first.lane(lane), scope));
        script.then(Step::Arrive(first.lane(lane), Spaces::ALL));
    }
}

#[test]
fn fenced_alike() {
    let (mut script, [a, b]) = Script::launched(Together);
    read_and_arrive(&mut script, a, [Some(Device); 3]);
    let races = Replay::races(&script.write(b, DATA).steps);
    assert_eq!(races.iter().map(|race| race.earlier.item[0]).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn a_read_that_is_fenced_less_stays() {
    for lesser in [None, Some(Scope::Group)] {
        let (mut script, [a, b]) = Script::launched(Together);
        read_and_arrive(&mut script, a, [lesser, Some(Device), Some(Device)]);
        script.barrier(a, Spaces::ALL).update(a, FLAG).update(b, FLAG).fence(b, Device).write(b, DATA);
        races_only_with(&script, a);
    }
}

#[test]
fn a_read_after_its_fence_stays() {
    let (mut script, [a, b]) = Script::launched(Together);
    read_and_arrive(script.fence(a, Device).read(a, DATA), a.lane(1), [Some(Device); 3]);
    script.barrier(a, Spaces::ALL).update(a, FLAG).update(b, FLAG).fence(b, Device).write(b, DATA);
    races_only_with(&script, a);
}

/// The work-item fences, updates the cell and arrives.
fn release(script: &mut Script, who: Who, cell: Bytes, scope: Scope) {
    script.fence(who, Device).atomic(who, cell, Update, Relaxed, scope).then(Step::Arrive(who, Spaces::ALL));
}

#[test]
fn a_read_that_is_published_later_stays() {
    let (mut script, [a, b]) = Script::launched(Together);
    script.promise_no_scope_below(Device).read(a, DATA).read(a.lane(1), DATA);
    release(&mut script, a.lane(1), FLAG, Device);
    release(script.update(b, FLAG).fence(b, Device), a, FLAG, Device);
    races_with(script.read(a.lane(2), DATA).write(b, DATA), a);
}

#[test]
fn a_read_that_is_published_for_fewer_stays() {
    // The second reader publishes in another cell, in shared memory, or for another wave.
    for (cell, scope) in [(word(48), Device), (SHARED, Device), (FLAG, Scope::Wave)] {
        let (mut script, [a]) = Script::launched(Together);
        release(script.promise_no_scope_below(scope).read(a, DATA), a, FLAG, scope);
        release(script.read(a.lane(32), DATA), a.lane(32), cell, scope);
        let last = a.lane(33);
        script.read(last, DATA).atomic(last, cell, Load, Relaxed, scope).fence(last, Device);
        races_with(script.write(last, DATA), a);
    }
}

#[test]
fn a_read_that_was_released_less_far_stays() {
    let (mut script, [a, b, c]) = Script::launched(Together);
    let (_, [elsewhere]) = script.launch(1, &[]);
    for who in [a, b] {
        script.read(who, DATA).fence(who, System).update(who, FLAG);
    }
    script
        .atomic(b, FLAG, Update, Relaxed, System)
        .then(Step::EndGroup(a.group))
        .then(Step::EndGroup(b.group));
    script.read(c, DATA).atomic(elsewhere, FLAG, Load, Relaxed, System).fence(elsewhere, System);
    races_with(script.write(elsewhere, DATA), a);
}

#[test]
fn a_history_that_was_clear_for_reads_is_searched_again_after_a_write() {
    let (mut script, [a, b]) = Script::launched(Together);
    (0..4).for_each(|lane| _ = script.read(a.lane(lane), DATA));
    races_with(script.update(b, DATA).read(a, DATA), b);
}

#[test]
fn a_history_that_is_clear_for_one_groups_atomics_is_not_for_anothers() {
    let (mut script, [earlier]) = Script::launched(Together);
    script.read(earlier, DATA).update(earlier, DATA).unused().atomic(earlier, DATA, Load, Relaxed, Device);
    let (_, [a, b]) = script.finish(0, earlier).launch(0, &[0]);
    for who in [a, b] {
        script.atomic(who, DATA, Update, Relaxed, Scope::Group).unused();
    }
    races_only_with(&script, a);
}

#[test]
fn released_after() {
    let (mut script, [a, b, c, d]) = Script::launched(Together);
    for who in [a, b] {
        script.read(who, DATA).fence(who, Device).update(who, FLAG).then(Step::EndGroup(who.group));
    }
    script.read(c, DATA).fence(c, Device).update(c, word(48)).update(d, word(48)).fence(d, Device);
    races_only_with(script.write(d, DATA), b);
}

#[test]
fn a_read_that_was_not_released_everywhere_stays() {
    for also_elsewhere in [false, true] {
        let (mut script, [a, b, c, d]) = Script::launched(Together);
        script.read(a, DATA).fence(a, Device).update(a, word(if also_elsewhere { 32 } else { 40 }));
        script.read(b, DATA).fence(b, Device).update(b, FLAG);
        let known = if also_elsewhere { word(48) } else { FLAG };
        script.update(b, known).then(Step::EndGroup(a.group)).then(Step::EndGroup(b.group));
        script.read(c, DATA).fence(c, Device).update(c, known).update(d, known).fence(d, Device);
        races_only_with(script.write(d, DATA), a);
    }
}

#[test]
fn a_witness_stays() {
    let (mut script, [a, b]) = Script::launched(Together);
    script.atomic(a, DATA, Store, Relaxed, Device).atomic(b, DATA, Load, Relaxed, Device);
    script.atomic(b, DATA, Load, Relaxed, Device).write(b, DATA).is_clean();
}

#[test]
fn stores_of_one_value_all_stay() {
    let (mut script, [a, b, c]) = Script::launched(Together);
    script.write(a, DATA).rewrite(b, DATA).rewrite(b.lane(1), DATA).rewrite(c, DATA);
    script.barrier(b, Spaces::ALL).fence(b, Device).update(b, FLAG).update(c, FLAG).fence(c, Device);
    let races = Replay::races(&script.read(c, DATA).steps);
    let errors: Vec<_> = races.iter().filter(|race| !race.cause.is_benign()).collect();
    assert!(errors.len() == 1 && errors[0].earlier.group[0] == a.group as u32, "{races:?}");
}
