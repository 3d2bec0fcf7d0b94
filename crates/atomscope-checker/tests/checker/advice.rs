//! Repairs that depend on the repeats of a race, or on what the rest of the launch does. Unlike a script's, these
//! traces reach one site many times.

use atomscope_atomics::{Order, Scope};
use atomscope_checker::{
    Access, Atomic, Cause, Change, Command, CommandId, Detector, Effect, GroupId, GroupShape, Item, Launch,
    LockFlaw, Purpose, Race, RegionId, Site, SiteFlow, SiteId, Usage,
};

const DATA: u64 = 0;
const FLAG: u64 = 1;
const OTHER_FLAG: u64 = 2;

/// A launch of two live groups of 64 work-items. Its sites stand in the code in the order in which they are made.
struct Kernel {
    detector: Detector,
    region: RegionId,
    command: CommandId,
    groups: [GroupId; 2],
}

impl Kernel {
    fn new() -> Self {
        let mut detector = Detector::new();
        let (region, command) = (detector.create_region(64, 0), detector.submit(&[]));
        let launch = Launch {
            group_size: [64, 1, 1],
            wave_width: 32,
            narrowest_scope: Scope::Thread,
            syncs_waves: true,
        };
        detector.begin_command(command, Command { launch: Some(launch), ..Command::default() });
        let shape = |id| GroupShape { position: [id, 0, 0], items: 64, ..GroupShape::ONE_ACTOR };
        let groups = [0, 1].map(|id| detector.begin_group(command, shape(id)));
        Self { detector, region, command, groups }
    }

    fn site_with(&mut self, used: bool, flow: SiteFlow) -> SiteId {
        let site =
            self.detector.add_site(Site { usage: Usage { used, ..Usage::default() }, ..Site::default() });
        self.detector.set_flow(site, SiteFlow { step: site.0, ..flow });
        site
    }

    fn site(&mut self) -> SiteId {
        self.site_with(true, SiteFlow::default())
    }

    fn exchange(&mut self, used: bool) -> SiteId {
        self.site_with(used, SiteFlow { exchanges: true, ..SiteFlow::default() })
    }

    fn at(&self, (group, index): (usize, u32), site: SiteId, word: u64) -> (Item, Access) {
        (
            Item { group: self.groups[group], index },
            Access { site, region: self.region, offset: 4 * word, bytes: 4 },
        )
    }

    fn read(&mut self, who: (usize, u32), site: SiteId) {
        let (item, access) = self.at(who, site, DATA);
        self.detector.read(item, access);
    }

    fn write(&mut self, who: (usize, u32), site: SiteId) {
        let (item, access) = self.at(who, site, DATA);
        self.detector.write(item, access, |_| false);
    }

    fn atomic(&mut self, who: (usize, u32), site: SiteId, word: u64, effect: Effect, order: Order) {
        let (item, access) = self.at(who, site, word);
        self.detector.atomic(item, access, Atomic { effect, order, scope: Scope::Device });
    }

    fn end(mut self) -> Vec<Race> {
        self.groups.into_iter().for_each(|group| self.detector.end_group(group));
        self.detector.end_command(self.command);
        self.detector.take_races()
    }
}

fn last_repairs(races: &[Race]) -> Vec<(SiteId, Change)> {
    races[races.len() - 1].repairs.iter().map(|repair| (repair.site, repair.change)).collect()
}

#[test]
fn a_pair_is_diagnosed_once_for_each_wider_distance() {
    let mut kernel = Kernel::new();
    let [write, release, poll, read] = [(); 4].map(|()| kernel.site());
    kernel.write((0, 0), write);
    kernel.atomic((0, 0), release, FLAG, Effect::Store, Order::Release);
    for who in (1..128).map(|id| (id / 64, id as u32 % 64)) {
        kernel.atomic(who, poll, FLAG, Effect::Load, Order::Relaxed);
        kernel.read(who, read);
    }
    let races = kernel.end();
    let distances: Vec<Scope> = races.iter().map(|race| race.distance).collect();
    assert_eq!(distances, [Scope::Wave, Scope::Group, Scope::Device]);
    assert_eq!(last_repairs(&races), [(poll, Change::Acquire { needs: Scope::Device })]);
}

#[test]
fn a_store_meets_the_most_distant_of_many_reads_before_it_replaces_them() {
    let mut kernel = Kernel::new();
    let [read, write] = [(); 2].map(|()| kernel.site());
    kernel.read((1, 0), read);
    (1..30).for_each(|index| kernel.read((0, index), read));
    kernel.write((0, 0), write);
    assert_eq!(kernel.end().iter().map(|race| race.distance).max(), Some(Scope::Device));
}

/// Work-item 0 signals for its group and waits for the other. The accesses are by the given work-items, and the
/// read runs first of all. Returns the races, the release and the acquire.
fn signal_for_groups(writer: u32, reader: u32, writes_before_release: bool) -> (Vec<Race>, SiteId, SiteId) {
    let mut kernel = Kernel::new();
    let [before, release, after, acquire, read] = [(); 5].map(|()| kernel.site());
    (reader != 0).then(|| kernel.read((1, reader), read));
    (writer == 0).then(|| kernel.write((0, writer), before));
    kernel.atomic((0, 0), release, FLAG, Effect::Store, Order::Release);
    (writer != 0).then(|| kernel.write((0, writer), if writes_before_release { before } else { after }));
    kernel.atomic((1, 0), acquire, FLAG, Effect::Load, Order::Acquire);
    (reader == 0).then(|| kernel.read((1, reader), read));
    (kernel.end(), release, acquire)
}

#[test]
fn a_barrier_is_named_on_each_side_that_lacks_one_whichever_access_ran_first() {
    let (races, release, _) = signal_for_groups(5, 0, true);
    assert_eq!(last_repairs(&races), [(release, Change::BarrierBefore)]);
    let (races, _, acquire) = signal_for_groups(0, 5, true);
    assert_eq!(last_repairs(&races), [(acquire, Change::BarrierAfter)]);
    let (races, release, acquire) = signal_for_groups(5, 5, true);
    assert_eq!(last_repairs(&races), [(release, Change::BarrierBefore), (acquire, Change::BarrierAfter)]);
    assert!(races.iter().all(|race| race.cause == Cause::Unordered && race.id == races[0].id));
}

#[test]
fn no_barrier_is_named_for_an_access_that_stands_after_the_release() {
    assert_eq!(last_repairs(&signal_for_groups(5, 0, false).0), []);
}

#[test]
fn work_items_that_each_take_a_lock_are_not_advised_a_barrier() {
    let mut kernel = Kernel::new();
    let (lock, write, unlock) = (kernel.exchange(true), kernel.site(), kernel.exchange(false));
    for (who, word, writes) in [((0, 1), OTHER_FLAG, true), ((0, 0), FLAG, false), ((1, 0), FLAG, true)] {
        kernel.atomic(who, lock, word, Effect::Update, Order::Acquire);
        writes.then(|| kernel.write(who, write));
        kernel.atomic(who, unlock, word, Effect::Update, Order::Release);
    }
    assert_eq!(last_repairs(&kernel.end()), [(lock, Change::Lock(LockFlaw::Different))]);
}

#[test]
fn a_lock_that_lets_both_in_is_named_with_its_flaw() {
    for (is_tested, unlocks_first, flaw) in [
        (false, false, LockFlaw::Untested),
        (true, false, LockFlaw::AdmitsBoth),
        (true, true, LockFlaw::ReleasedEarly),
    ] {
        let mut kernel = Kernel::new();
        let (lock, early) = (kernel.exchange(is_tested), kernel.exchange(false));
        let (write, late) = (kernel.site(), kernel.exchange(false));
        for site in
            [lock, if unlocks_first { early } else { write }, if unlocks_first { write } else { late }]
        {
            for who in [(0, 0), (1, 0)] {
                match site == write {
                    true => kernel.write(who, write),
                    false => kernel.atomic(who, site, FLAG, Effect::Update, Order::AcqRel),
                }
            }
        }
        assert_eq!(
            last_repairs(&kernel.end()),
            [(if unlocks_first { early } else { lock }, Change::Lock(flaw))]
        );
    }
}

#[test]
fn a_lock_that_only_one_takes_is_named() {
    let mut kernel = Kernel::new();
    let (lock, write, unlock, read) =
        (kernel.exchange(true), kernel.site(), kernel.exchange(false), kernel.site());
    kernel.atomic((0, 0), lock, FLAG, Effect::Update, Order::Acquire);
    kernel.write((0, 0), write);
    kernel.atomic((0, 0), unlock, FLAG, Effect::Update, Order::Release);
    kernel.read((1, 0), read);
    assert_eq!(last_repairs(&kernel.end()), [(lock, Change::Lock(LockFlaw::TakenByOne))]);
}

#[test]
fn an_order_is_not_blamed_on_an_atomic_that_only_picks_a_slot() {
    for (purpose, cause) in
        [(Purpose::Other, Cause::MissingRelease), (Purpose::FeedsStores, Cause::Unordered)]
    {
        let mut kernel = Kernel::new();
        let write = kernel.site();
        let (draw, read) =
            (kernel.site_with(true, SiteFlow { purpose, ..SiteFlow::default() }), kernel.site());
        kernel.write((0, 0), write);
        kernel.atomic((0, 0), draw, FLAG, Effect::Update, Order::Relaxed);
        kernel.atomic((1, 0), draw, FLAG, Effect::Update, Order::Relaxed);
        kernel.read((1, 0), read);
        assert_eq!(kernel.end().iter().map(|race| race.cause).collect::<Vec<_>>(), [cause]);
    }
}

#[test]
fn the_last_write_is_the_holders_and_not_a_failed_exchange() {
    let mut kernel = Kernel::new();
    let lock = kernel.exchange(true);
    for who in [(0, 3), (1, 0), (1, 0)] {
        kernel.atomic(who, lock, FLAG, Effect::Update, Order::Relaxed);
    }
    let poll = kernel.at((1, 0), lock, FLAG);
    let write = kernel.detector.last_writes(&[poll])[0].expect("a write");
    assert_eq!((write.site, write.group, write.item), (lock, [0; 3], [3, 0, 0]));
}
