//! A race that no change to the existing synchronisation would cure, in words.
//!
//! The advice goes by each pair's [`Pattern`] and by how far apart its work-items were. It never offers a change
//! that would end the race and leave the result to chance, such as making a plain read of a growing sum atomic.

use atomscope_atomics::{Order, Scope};
use atomscope_checker::Mode;

use super::Vocabulary;
use super::races::Writer;
use crate::observation::{Command, Pattern, RacingPair, SourceSite};
use crate::{Site, add_once};

/// With more places for barriers than this, the advice names none.
const MOST_GAPS: usize = 3;
/// Past this many clauses, the rest wait for the next check.
const MOST_CURES: usize = 6;

pub(super) struct Unordered<'a> {
    writer: Writer<'a>,
    /// Those that need advice of their own.
    pairs: Vec<RacingPair>,
}

impl<'a> Unordered<'a> {
    pub fn new(writer: Writer<'a>) -> Self {
        let (race, all) = (writer.race, &writer.race.circumstances.pairs);
        // What cures two lines for distant work-items cures them for near ones.
        let is_covered = |pair: &RacingPair| {
            let covers = |other: &RacingPair| {
                other.distance > pair.distance || other.is_repaired && other.distance == pair.distance
            };
            all.iter().any(|other| other.is_beside(pair) && covers(other))
        };
        let needs_advice = |pair: &&RacingPair| !race.cause.is_benign() && !is_covered(pair);
        let mut pairs: Vec<RacingPair> = all.iter().filter(needs_advice).cloned().collect();
        if pairs.is_empty() && race.repairs.is_empty() {
            pairs.push(RacingPair {
                first: race.earlier.site.clone(),
                second: race.later.site.clone(),
                writes: [race.earlier.writes, race.later.writes],
                pattern: Pattern::Unknown,
                distance: race.distance,
                same_command: race.same_command,
                is_repaired: false,
            });
        }
        Self { writer, pairs }
    }

    pub fn reason(&self) -> String {
        let Writer { words, race } = self.writer;
        let Vocabulary { stream, wave, group, .. } = words;
        let iterations = self.pairs.iter().find_map(|pair| Some((pair, self.iterations(pair)?)));
        let reason = match race.distance {
            _ if !race.same_command && race.circumstances.commands_communicate => {
                "the two commands run at once and one waits for the other's writes, but no signal orders these accesses".into()
            }
            _ if !race.same_command => format!("no {stream}, event or wait of the host orders the two commands"),
            Scope::Wave if words.has_independent_lanes => {
                format!("no barrier lies between them, and the lanes of a {wave} do not run in lockstep")
            }
            Scope::Wave => format!("no barrier lies between them, and sharing a {wave} does not order them"),
            Scope::Thread | Scope::Group => "no barrier lies between them".into(),
 Scope::Cluster => format!("the two {group}s are in one cluster, but its barrier does not lie between them"),
            Scope::Device | Scope::System => format!("nothing orders the two {group}s"),
        };
        let reason = self.writer.graph_reason().or_else(|| self.writer.host_reason()).unwrap_or(reason);
        let is_shown = |site: &SourceSite| {
            [&race.earlier, &race.later].iter().any(|access| access.site.is_on_line_of(site))
        };
        let reason = match iterations {
            Some((pair, iterations)) if is_shown(&pair.first) && is_shown(&pair.second) => iterations,
            Some((_, iterations)) => format!("{reason}; also, {iterations}"),
            None => reason,
        };
        let either = |is: fn(Mode) -> bool| is(race.earlier.mode) || is(race.later.mode);
        if either(|mode| matches!(mode, Mode::Atomic(_) | Mode::AtomicCopy(..))) {
            format!("only one of them is atomic, and {reason}")
        } else if either(|mode| mode == Mode::Volatile) {
            format!("`volatile` neither orders an access nor makes it atomic, and {reason}")
        } else {
            reason
        }
    }

    fn iterations(&self, pair: &RacingPair) -> Option<String> {
        let at = |site| self.writer.at(site);
        let (barrier, repeated) = match &pair.pattern {
            Pattern::NextIteration { barrier, repeated } => {
                (barrier, format!("the loop at {}", at(repeated)))
            }
            Pattern::Unrolled { barrier } => (barrier, "their loop".into()),
            _ => return None,
        };
        let [first, second] = pair.writes.map(|writes| if writes { "write" } else { "read" });
        Some(format!(
            "the {second} at {} belongs to a later iteration of {repeated} than the {first} at {}, and the barrier at {} comes before both",
            at(&pair.second),
            at(&pair.first),
            at(barrier)
        ))
    }

    /// The loops that need a barrier at their end.
    pub fn sites(&self) -> Vec<Site> {
        let mut sites = Vec::new();
        for pair in &self.pairs {
            if let Pattern::NextIteration { repeated, .. } = &pair.pattern {
                add_once(&mut sites, repeated.labelled("starts its next iteration with no barrier"));
            }
        }
        sites
    }

    /// A clause for each thing to do. All of them are needed.
    pub fn cures(&self) -> Vec<String> {
        let needs_barrier = |pair: &&RacingPair| {
            pair.same_command
                && pair.distance <= Scope::Cluster
                && matches!(
                    pair.pattern,
                    Pattern::Sequence { .. } | Pattern::NextIteration { .. } | Pattern::Unrolled { .. }
                )
        };
        let (near, others): (Vec<&RacingPair>, Vec<&RacingPair>) = self.pairs.iter().partition(needs_barrier);
        let mut cures = Vec::new();
        for pair in others {
            self.cure(pair).into_iter().for_each(|cure| add_once(&mut cures, cure));
        }
        cures.truncate(MOST_CURES);
        cures.extend(self.barriers(&near));
        cures
    }

    /// `None` if another pair's cure says it.
    fn cure(&self, pair: &RacingPair) -> Option<String> {
        let (words, at) = (self.writer.words, |site| self.writer.at(site));
        let Vocabulary { item, atomic_add, .. } = words;
        let is_in_launch_too = self.pairs.iter().any(|other| {
            other.same_command
                && !pair.same_command
                && other.pattern == pair.pattern
                && other.first.is_on_line_of(&pair.first)
        });
        let writes_flag =
            |other: &RacingPair| other.pattern == Pattern::Flag && other.first.is_on_line_of(&pair.first);
        // An atomic's default scope reaches every work-item of one device.
        let scope = match self.pairs.iter().any(|pair| pair.distance == Scope::System) {
            true => format!(", with system scope ({})", words.atomic_scope(Scope::System)),
            false => String::new(),
        };
        Some(match &pair.pattern {
            Pattern::Update | Pattern::TwoUpdates { .. } if self.writer.involves_host() => self.order(pair),
            Pattern::Update if is_in_launch_too => return None,
            Pattern::OneStore if self.pairs.iter().any(writes_flag) => return None,
            Pattern::Update => {
                let atomic = format!(
                    "make the update at {} one atomic read-modify-write, such as {atomic_add}{scope}",
                    at(&pair.first)
                );
                match pair.same_command {
                    true if words.has_replicas && pair.distance <= Scope::Group => format!(
                        "{atomic}; or, if its addresses are distinct, put {} before and after its store, since several {item}s load each element of a small block",
                        self.barrier(pair.distance)
                    ),
                    true => atomic,
                    false => format!("{atomic}; or {}", self.order(pair)),
                }
            }
            Pattern::TwoUpdates { second_is_atomic } => {
                let places = match *second_is_atomic || pair.first.is_on_line_of(&pair.second) {
                    true => format!("the update at {}", at(&pair.first)),
                    false => format!("each of the updates at {} and {}", at(&pair.first), at(&pair.second)),
                };
                format!(
                    "if the updates may happen in any order, make {places} one atomic read-modify-write, such as {atomic_add}{scope}; otherwise {}",
                    self.order(pair)
                )
            }
            Pattern::OneStore if pair.same_command && words.has_cores && pair.distance > Scope::Group => {
                format!("give each core memory of its own to write; {COMBINING_CORES}")
            }
            Pattern::OneStore if pair.same_command => format!(
                "give each {item} a cell of its own at {}, or let only one store; if their values should combine, use an atomic read-modify-write, such as {atomic_add}{scope}",
                at(&pair.first)
            ),
            Pattern::Flag if pair.first.is_on_host && self.writer.involves_host() => format!(
                "set the flag at {} with an atomic store that releases, and poll it at {} with an atomic that has system scope ({}) and acquires",
                at(&pair.first),
                at(&pair.second),
                words.atomic_scope(Scope::System)
            ),
            Pattern::Flag if pair.first.is_on_host => format!(
                "a copy or a fill is not atomic: set the flag with an atomic, from a kernel or in pinned memory from the host, and poll it with one at {}",
                at(&pair.second)
            ),
            Pattern::Flag if !words.has_fences => format!(
                "access the flag only with atomics ({}){scope}, with {} at {} and {} at {}",
                words.atomic_access,
                (words.order)(Order::Release),
                at(&pair.first),
                (words.order)(Order::Acquire),
                at(&pair.second)
            ),
            Pattern::Flag => {
                let fence =
                    |order| (words.fence)(order, pair.distance.max(Scope::Group), &[self.writer.race.space]);
                format!(
                    "access the flag only with atomics ({}){scope}, with {} before the write at {} and {} after the loop that reads it at {}",
                    words.atomic_access,
                    fence(Order::Release),
                    at(&pair.first),
                    fence(Order::Acquire),
                    at(&pair.second)
                )
            }
            Pattern::NextIteration { repeated, .. } if pair.same_command => format!(
                "make all {}s wait for each other at the end of the body of the loop at {}, after {}",
                words.group,
                at(repeated),
                at(&pair.first.where_calls_part(&pair.second)[0])
            ),
            _ => self.order(pair),
        })
    }

    /// How to put one access before the other, with no more said of where.
    fn order(&self, pair: &RacingPair) -> String {
        let order = self.writer.graph_order().or_else(|| self.writer.host_order());
        if let Some(order) = order.filter(|_| !pair.same_command) {
            return order;
        }
        let Writer { words, race } = self.writer;
        let Vocabulary { stream, command_order, .. } = words;
        let signal = "a release and a store to a flag after one access, and before the other a loop that acquires the flag until it is set";
        let has_fill = race.earlier.command == Command::Fill || race.later.command == Command::Fill;
        match pair.distance {
            _ if !pair.same_command && race.circumstances.commands_communicate => {
                format!("keep the commands concurrent, and order the accesses with a signal: {signal}")
            }
            _ if !pair.same_command && has_fill => format!(
                "put both in one {stream}, or make one wait for the other ({command_order}), with the fill first if it sets the memory up"
            ),
            _ if !pair.same_command => {
                format!("put both in one {stream}, or make the later wait for the earlier ({command_order})")
            }
            Scope::Device | Scope::System if words.has_cores && pair.writes == [true; 2] => {
                format!(
                    "put `SyncAll()` between the two accesses, where every core calls it; {COMBINING_CORES}"
                )
            }
            Scope::Device | Scope::System if words.has_cores => {
                "put `SyncAll()` between the two accesses, where every core calls it".into()
            }
            Scope::Device | Scope::System => {
                format!(
                    "split the kernel between the two accesses, so that they run in different launches; or order them with a signal: {signal}"
                )
            }
            _ => format!("put {} between the two accesses", self.barrier(pair.distance)),
        }
    }

    fn barrier(&self, distance: Scope) -> String {
        let Writer { words, race } = self.writer;
        if distance == Scope::Cluster {
            return "`cluster.sync()`".into();
        }
        let barrier = (words.group_barrier)(race.space);
        match words.wave_barrier.filter(|_| distance == Scope::Wave) {
            Some(wave_barrier) => {
                format!("{barrier} (or {wave_barrier}, if only one {} is involved)", words.wave)
            }
            None => barrier,
        }
    }

    /// One clause with every place where these pairs, each within one group or cluster, need a barrier.
    fn barriers(&self, pairs: &[&RacingPair]) -> Option<String> {
        let widest = pairs.iter().map(|pair| pair.distance).max()?;
        let barrier = self.barrier(widest);
        let at = |site: &SourceSite| self.writer.at(site);
        let (mut gaps, mut further) = (Vec::new(), Vec::new());
        let (mut places_in_lines, mut loop_starts, mut loop_ends) = (Vec::new(), Vec::new(), Vec::new());
        let mut unrolled_ends = Vec::new();
        for pair in pairs {
            let [first, second] = pair.first.where_calls_part(&pair.second);
            match &pair.pattern {
                // A read in the loop's own condition comes after the end of its body.
                Pattern::NextIteration { repeated, .. } if first.is_on_line_of(repeated) => {
                    let place = format!(
                        "at the start of the body of the loop at {}, before {}",
                        at(repeated),
                        at(&second)
                    );
                    add_once(&mut loop_starts, place);
                }
                Pattern::NextIteration { repeated, .. } => add_loop_end(&mut loop_ends, repeated, first),
                Pattern::Unrolled { barrier } => add_loop_end(&mut unrolled_ends, barrier, first),
                // One statement, such as a step of a tree reduction, mostly meets its own other iterations.
                Pattern::Sequence { open_loop: Some(repeated) } if first.is_on_line_of(&second) => {
                    let condition = format!(
                        "if one pass also writes cells that it reads, put another {}",
                        within_line(&at(&first))
                    );
                    add_once(&mut further, condition);
                    add_loop_end(&mut loop_ends, repeated, first);
                }
                Pattern::Sequence { open_loop } => {
                    if first.is_on_line_of(&second) && pair.writes == [true, false] {
                        add_once(
                            &mut places_in_lines,
                            format!("after the write at {} and before the read on that line", at(&first)),
                        );
                    } else {
                        add_gap(&mut gaps, [first, second]);
                    }
                    let again = |repeated: &SourceSite| {
                        format!(
                            "if the loop at {} comes back to the same cells, put another at the end of its body",
                            at(repeated)
                        )
                    };
                    open_loop.iter().for_each(|repeated| add_once(&mut further, again(repeated)));
                }
                _ => {}
            }
        }
        let gap = |[first, second]: &[SourceSite; 2]| match first.is_on_line_of(second) {
            true => within_line(&at(first)),
            false => format!("between {} and {}", at(first), at(second)),
        };
        let mut places: Vec<String> = gaps.iter().map(gap).collect();
        if places.len() > MOST_GAPS {
            places = vec!["between each two of these accesses".into()];
        }
        places.extend(places_in_lines.into_iter().chain(loop_starts));
        places.extend(loop_ends.iter().map(|[repeated, last]| {
            format!(
                "at the end of the body of the loop at {}, after {} and before the next iteration",
                at(repeated),
                at(last)
            )
        }));
        // A loop that is unrolled only in part is in both lists.
        unrolled_ends.retain(|[_, last]| !loop_ends.iter().any(|[_, known]| known.is_on_line_of(last)));
        places.extend(unrolled_ends.iter().map(|[_, last]| {
            format!("at the end of the loop's body, after {} and before the next iteration", at(last))
        }));
        let (item, group) = (self.writer.words.item, self.writer.words.unit(widest.max(Scope::Group)));
        let cure =
            format!("put {barrier} {}, where every {item} of the {group} reaches it", places.join(", and "));
        Some([vec![cure], further].concat().join("; "))
    }
}

const COMBINING_CORES: &str =
    "or, if the cores combine their values there, make every write atomic (`SetAtomicAdd` before a copy)";

fn within_line(at: &str) -> String {
    format!("between the read and the write at {at}, with the value in a local variable")
}

/// Where two stretches of lines overlap, one barrier in the overlap serves both.
fn add_gap(gaps: &mut Vec<[SourceSite; 2]>, mut new: [SourceSite; 2]) {
    if new[0].is_in_file_of(&new[1]) {
        new.sort_by_key(|site| site.place.line);
    }
    for old in gaps.iter_mut().filter(|old| old.iter().chain(&new).all(|site| site.is_in_file_of(&new[0]))) {
        let [old_lines, new_lines] = [&*old, &new].map(|gap| gap.each_ref().map(|site| site.place.line));
        if old_lines == new_lines || old_lines[0].max(new_lines[0]) < old_lines[1].min(new_lines[1]) {
            if new_lines[0] > old_lines[0] {
                old[0] = new[0].clone();
            }
            if new_lines[1] < old_lines[1] {
                old[1] = new[1].clone();
            }
            return;
        }
    }
    add_once(gaps, new);
}

/// Keeps each loop once, with the last of its accesses that the barrier must follow.
fn add_loop_end(ends: &mut Vec<[SourceSite; 2]>, repeated: &SourceSite, access: SourceSite) {
    match ends.iter_mut().find(|[known, _]| known == repeated) {
        Some([_, last]) if last.place.line < access.place.line => *last = access,
        Some(_) => {}
        None => ends.push([repeated.clone(), access]),
    }
}
