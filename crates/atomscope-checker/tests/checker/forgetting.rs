//! The traces of docs/checker.md, "Forgetting an access". Each race must name the access that stands in.

use atomscope_atomics::Order::Relaxed;
use atomscope_atomics::Scope::Device;
use atomscope_atomics::{Scope, Spaces};
use atomscope_checker::Effect::{Load, Store};

use crate::script::{DATA, SHARED, Script};
use crate::trace::Model::Unified;
use crate::trace::{Replay, Step, Who};

/// The last step races with one recorded access, which is by this work-item.
#[track_caller]
fn races_only_with(script: &Script, who: Who) {
    for races in [Replay::races(&script.steps), Replay::races_without_fast_path(&script.steps)] {
        let earlier: Vec<_> =
            races.iter().map(|race| (race.earlier.group[0] as usize, race.earlier.item[0])).collect();
        assert_eq!(earlier, [(who.group, who.lane)]);
    }
}

#[test]
fn retired() {
    let (mut script, [a]) = Script::launched(Unified);
    script.write(a, SHARED).barrier(a, Spaces::ALL).write(a.lane(1), SHARED).is_clean();
}

#[test]
fn a_store_replaces_the_history() {
    let (mut script, [a, b]) = Script::launched(Unified);
    script.read(a, DATA).barrier(a, Spaces::ALL).write(a.lane(1), DATA).write(b, DATA);
    races_only_with(&script, a.lane(1));
}

#[test]
fn superseded() {
    let (mut script, [a, b]) = Script::launched(Unified);
    script.read(a, DATA).barrier(a, Spaces::ALL).read(a.lane(1), DATA).write(b, DATA);
    races_only_with(&script, a.lane(1));
}

#[test]
fn chained() {
    let (mut script, [a, b, c]) = Script::launched(Unified);
    script.promise_no_scope_below(Scope::Device).update(a, DATA).unused().update(b, DATA).write(c, DATA);
    races_only_with(&script, b);
}

#[test]
fn awaits_the_barrier() {
    let (mut script, [a, b]) = Script::launched(Unified);
    script.read(a, DATA).then(Step::Arrive(a, Spaces::ALL)).read(a.lane(1), DATA).write(b, DATA);
    races_only_with(&script, a);
}

#[test]
fn ended_unreleased() {
    let (mut script, [a, b, c]) = Script::launched(Unified);
    script.read(a, DATA).then(Step::EndGroup(a.group)).read(b, DATA).write(c, DATA);
    races_only_with(&script, a);
}

#[test]
fn a_witness_stays() {
    let (mut script, [a, b]) = Script::launched(Unified);
    script.atomic(a, DATA, Store, Relaxed, Device).atomic(b, DATA, Load, Relaxed, Device);
    script.atomic(b, DATA, Load, Relaxed, Device).write(b, DATA).is_clean();
}
