//! Lets a compare-exchange that claims a slot of a hash table look at the slot first.
//!
//! Where many rows have one key, nearly every attempt finds the slot taken. Such an attempt is only a read, and the
//! multiprocessor's own cache can answer that, while a compare-exchange has to queue at the cell.

use atomscope_atomics::{Atomic, Op, Operation, Scope};
use atomscope_image::SiteKind;

use super::resident::Resident;
use crate::form::{AtomicCall, Marker, atomics_in};
use crate::ir::{Builder, Type, Value};
use crate::sites::Sites;

/// A thread looks first once so many of its attempts in a row have failed. Where most succeed, looking costs time.
const FAILURES: u32 = 3;
/// It stops after so many, as it may be waiting for a change that the cache would never show.
const MOST_FAILURES: u32 = 1 << 16;

/// No slot at these sites is ever given back, as far as the kernel knows.
pub fn look_first(resident: &Resident, claims: &[u32], sites: &mut Sites) {
    for call in atomics_in(resident.function).filter(|call| claims.contains(&call.site)) {
        let (start, builder) = (Builder::before(resident.start), &Builder::before(call.call));
        let failures = start.slot(Type::int(32));
        start.store(Value::u32(FAILURES), failures);
        let atomic = call.described(&sites.sites);
        let operation = Operation { op: Op::Load, ..atomic.operation };
        let load = sites
            .add_like(call.site, SiteKind::Atomic(Atomic { operation, scope: Some(Scope::Group), ..atomic }));
        let emit = |builder: &Builder, site| {
            builder.extract(Marker::Atomic(AtomicCall { site, ..call }).emit(builder), 0)
        };

        let failed = builder.load(Type::int(32), failures);
        let looks = builder.below(builder.sub(failed, Value::u32(FAILURES)), Value::u32(MOST_FAILURES));
        let seen = builder.choose(looks, |builder| emit(builder, load), |_| call.expected);
        let old =
            builder.choose(builder.equal(seen, call.expected), |builder| emit(builder, call.site), |_| seen);
        let succeeded = builder.equal(old, call.expected);
        builder.store(builder.select(succeeded, Value::u32(0), builder.add(failed, Value::u32(1))), failures);
        call.call.replace_with(builder.pair(old, succeeded));
    }
}
