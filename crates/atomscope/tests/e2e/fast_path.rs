//! The checker's fast path caches what it has looked up for each site. Here a site is used until it is
//! cached, something then outdates the cache, and the site is used again.

use crate::harness::Program;

#[test]
fn whatever_outdates_a_cache_is_noticed() {
    for (step, kinds) in [
        ("barrier", &[][..]),
        ("barrier_then_race", &["data-race"]),
        ("wave_sync", &[]),
        ("fence", &[]),
        ("other_group", &["missing-release"]),
        ("other_groups_shared", &["uninitialized-read"]),
        ("narrower_access", &["data-race"]),
        ("whole_page", &["data-race"]),
        ("freed", &["use-after-free"]),
        ("unwritten_again", &["uninitialized-read"]),
        ("later_launch", &["data-race"]),
    ] {
        let program = Program::file("execution/outdated.cu").flags(["--schedules", "3"]).args([step]);
        let outcome = program.check_both_ways();
        assert_eq!(outcome.kinds(), kinds, "{step}\n{outcome}");
        assert_eq!(outcome.report["summary"]["complete"], true, "{step}\n{outcome}");
    }
}

#[test]
fn one_mistake_among_many_users_of_a_cell_is_found() {
    for (kernel, kind) in [
        ("fence_then_barrier", "missing-release"),
        ("barrier_then_fence", "data-race"),
        ("ticket_each", "missing-release"),
        ("wide_load", "data-race"),
        ("wide_atomic", "data-race"),
    ] {
        let check = |args: &[&str]| Program::file("execution/many_users.cu").args(args).check_both_ways();
        let (right, faulty) = (check(&[kernel]), check(&[kernel, "faulty"]));
        assert!(right.kinds().is_empty(), "{kernel}\n{right}");
        assert_eq!(faulty.kinds(), [kind], "{kernel}\n{faulty}");
    }
}
