//! Tells from the code how a race's two accesses stand to each other, which decides what would cure it.

use atomscope_checker::{Mode, Race, RacedAccess, SiteId};
use atomscope_image::{Flow, Role};
use atomscope_report::observation::{Pattern, RacingPair, SourceSite};

use super::sites::Sites;

pub fn describe(race: &Race, sites: &Sites) -> RacingPair {
    let mut accesses = [&race.earlier, &race.later];
    let step =
        |access: &RacedAccess, other: &RacedAccess| Some(sites.flow_beside(access.site, other.site)?.step);
    if step(&race.later, &race.earlier) < step(&race.earlier, &race.later) {
        accesses.reverse();
    }
    let (pattern, [first, second]) =
        one_cell(accesses, sites).unwrap_or_else(|| in_code_order(race, accesses, sites));
    RacingPair {
        first: sites.describe(first.site),
        second: sites.describe(second.site),
        writes: [first.writes, second.writes],
        pattern,
        distance: race.distance,
        same_command: race.same_command,
        is_repaired: !race.repairs.is_empty(),
    }
}

type Classified<'a> = (Pattern, [&'a RacedAccess; 2]);

/// The patterns in which many work-items share one cell on purpose, so that no barrier helps.
fn one_cell<'a>([first, second]: [&'a RacedAccess; 2], sites: &Sites) -> Option<Classified<'a>> {
    let role = |access: &RacedAccess| {
        sites.in_code(access.site).and_then(|site| site.flow.as_ref()).map_or(Role::Other, |flow| flow.role)
    };
    let is_atomic = |access: &RacedAccess| matches!(access.mode, Mode::Atomic(_) | Mode::AtomicCopy(..));
    let updates = |access: &RacedAccess| matches!(role(access), Role::Update(_));
    let are_in_one_function = sites.flow_beside(first.site, second.site).is_some();
    // A store of zero ahead of a poll sets the flag up. It is no signal, and needs a barrier.
    let sets_up = are_in_one_function && role(first) == Role::Clear && role(second) == Role::Poll;
    let either_way = |holds: &dyn Fn(&RacedAccess, &RacedAccess) -> bool| {
        [[first, second], [second, first]].into_iter().find(|[one, other]| holds(one, other))
    };
    if are_in_one_function && updates(first) && role(first) == role(second) {
        Some((Pattern::Update, [second, second]))
    } else if let Some(pair) = either_way(&|write, read| write.writes && role(read) == Role::Poll && !sets_up)
    {
        Some((Pattern::Flag, pair))
    } else if let Some(pair) =
        either_way(&|one, other| updates(one) && (updates(other) || is_atomic(other) && other.writes))
    {
        Some((Pattern::TwoUpdates { second_is_atomic: is_atomic(pair[1]) }, pair))
    } else {
        let is_one_store = first.site == second.site && first.writes && second.writes;
        (is_one_store && first.command.launch.is_some()).then_some((Pattern::OneStore, [first, second]))
    }
}

fn in_code_order<'a>(race: &Race, [first, second]: [&'a RacedAccess; 2], sites: &Sites) -> Classified<'a> {
    let flow = |site: SiteId| sites.flow_beside(site, first.site);
    let (Some(head), Some(tail)) = (flow(first.site), flow(second.site)) else {
        return (Pattern::Unknown, [first, second]);
    };
    let [above, below] = [second, first].map(|access| sites.describe(access.site));
    let parts_their_lines = |barrier: &SourceSite| {
        let is_beside =
            |site: &SourceSite| site.place.file == barrier.place.file && site.callers == barrier.callers;
        is_beside(&above)
            && is_beside(&below)
            && above.place.line < barrier.place.line
            && barrier.place.line < below.place.line
    };
    if let Some(barrier) = race.last_barrier.map(|it| sites.describe(it)).filter(parts_their_lines) {
        return (Pattern::Unrolled { barrier: barrier.into() }, [first, second]);
    }
    let around_both = head.loops.iter().zip(&tail.loops).take_while(|(one, other)| one == other).last();
    let Some((innermost, _)) = around_both else {
        return (Pattern::Sequence { open_loop: None }, [first, second]);
    };
    let repeated = sites.describe_beside(first.site, innermost.location);
    // Both work-items have come from one barrier. The access that stands above it in the loop can have been
    // reached from there only by going round.
    let lies_between = |barrier: &Flow| head.step < barrier.step && barrier.step < tail.step;
    match race.last_barrier.filter(|&barrier| flow(barrier).is_some_and(lies_between)) {
        Some(barrier) => {
            let barrier = sites.describe(barrier);
            (Pattern::NextIteration { barrier: barrier.into(), repeated: repeated.into() }, [second, first])
        }
        None => {
            let open_loop = (!innermost.has_barrier).then(|| repeated.into());
            (Pattern::Sequence { open_loop }, [first, second])
        }
    }
}
