//! Vector clocks as persistent tries.
//!
//! A million work-items that take one lock hold a million clocks that differ in a few entries each.
//! Copies share their nodes, and a join skips the nodes that both sides share, so a step costs the
//! depth of the trie rather than the number of work-items.

use std::rc::Rc;

use super::tick::Tick;

/// A clock's index: one for a command, one for a group as a whole, one for each of its items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot(pub u32);

const LEAF_BITS: u32 = 5;
const INNER_BITS: u32 = 4;
const LEAF_SLOTS: usize = 1 << LEAF_BITS;
const CHILDREN: usize = 1 << INNER_BITS;

#[derive(Clone)]
enum Node {
    Leaf([Tick; LEAF_SLOTS]),
    Inner([Option<Rc<Node>>; CHILDREN]),
}

impl Node {
    fn empty(height: u32) -> Self {
        if height == 0 { Self::Leaf([Tick::ZERO; LEAF_SLOTS]) } else { Self::Inner(Default::default()) }
    }
}

fn child_index(slot: Slot, height: u32) -> usize {
    (slot.0 >> (LEAF_BITS + (height - 1) * INNER_BITS)) as usize % CHILDREN
}

/// For each slot, the tick before which its accesses are known.
#[derive(Clone, Default)]
pub struct Clock {
    root: Option<Rc<Node>>,
    height: u32,
    /// By [`Rider`].
    riders: Option<Rc<[Clock; RIDERS]>>,
}

/// A further clock that travels with a clock, and has none of its own.
#[derive(Clone, Copy)]
pub enum Rider {
    /// The accesses that `seq_cst` fences have made visible to atomic loads, without ordering them: see
    /// [`super::total_order`].
    Visible,
    /// The accesses that lie before a proxy fence for global memory.
    FencedInGlobal,
    /// The same for shared memory.
    FencedInShared,
    /// The accesses that lie before an arrival at an mbarrier of the cluster, whatever its scope. Of those in shared
    /// memory, the reads and the copies have finished.
    FinishedInShared,
}

const RIDERS: usize = 4;

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.root.is_none() && self.riders.is_none()
    }

    pub fn rider(&self, rider: Rider) -> Option<&Self> {
        self.riders.as_ref().map(|riders| &riders[rider as usize])
    }

    pub fn without_riders(self) -> Self {
        Self { riders: None, ..self }
    }

    pub fn set_rider(&mut self, rider: Rider, clock: Self) {
        let clock = clock.without_riders();
        Rc::make_mut(self.riders.get_or_insert_default())[rider as usize] = clock;
    }

    fn holds(&self, slot: Slot) -> bool {
        u64::from(slot.0) >> (LEAF_BITS + self.height * INNER_BITS) == 0
    }

    pub fn get(&self, slot: Slot) -> Tick {
        if !self.holds(slot) {
            return Tick::ZERO;
        }
        let (mut node, mut height) = (&self.root, self.height);
        loop {
            match node.as_deref() {
                None => return Tick::ZERO,
                Some(Node::Leaf(ticks)) => return ticks[slot.0 as usize % LEAF_SLOTS],
                Some(Node::Inner(children)) => node = &children[child_index(slot, height)],
            }
            height -= 1;
        }
    }

    pub fn raise(&mut self, slot: Slot, tick: Tick) {
        if self.get(slot) < tick {
            self.leaf_mut(slot)[slot.0 as usize % LEAF_SLOTS] = tick;
        }
    }

    /// Quicker than one at a time if the slots are neighbours, and most of them rise.
    pub fn raise_all(&mut self, entries: impl Iterator<Item = (Slot, Tick)>) {
        let mut entries = entries.peekable();
        while let Some(&(first, _)) = entries.peek() {
            let leaf = self.leaf_mut(first);
            while let Some((slot, tick)) =
                entries.next_if(|(slot, _)| slot.0 >> LEAF_BITS == first.0 >> LEAF_BITS)
            {
                let known = &mut leaf[slot.0 as usize % LEAF_SLOTS];
                *known = tick.max(*known);
            }
        }
    }

    /// The leaf that holds the slot, which no other clock then shares.
    fn leaf_mut(&mut self, slot: Slot) -> &mut [Tick; LEAF_SLOTS] {
        while !self.holds(slot) {
            self.grow();
        }
        let (mut node, mut height) = (&mut self.root, self.height);
        loop {
            match Rc::make_mut(node.get_or_insert_with(|| Rc::new(Node::empty(height)))) {
                Node::Leaf(ticks) => return ticks,
                Node::Inner(children) => node = &mut children[child_index(slot, height)],
            }
            height -= 1;
        }
    }

    fn grow(&mut self) {
        self.root = self.root.take().map(|root| {
            let mut children: [Option<Rc<Node>>; CHILDREN] = Default::default();
            children[0] = Some(root);
            Rc::new(Node::Inner(children))
        });
        self.height += 1;
    }
}

/// Joins clocks, and remembers the costly joins. Two counters that everyone releases into hold like
/// clocks made of different nodes; without this memory, each reader of both would compare them whole.
#[derive(Default)]
pub struct Joiner {
    remembered: Vec<[Option<Remembered>; 4]>,
    visited: u64,
}

/// Holding the operands keeps their addresses from being reused, and their contents from changing.
struct Remembered {
    operands: [Rc<Node>; 2],
    result: Rc<Node>,
    /// Rises with each use and falls with each rival for the place, so that passing joins evict no lasting one.
    credit: u8,
}

const REMEMBERED_BITS: u32 = 11;
const COSTLY_VISITS: u64 = 16;

impl Joiner {
    #[inline]
    pub fn join(&mut self, into: &mut Clock, from: &Clock) {
        if let Some(theirs) = &from.riders {
            self.join_riders(into, theirs);
        }
        let Some(theirs) = &from.root else { return };
        let Some(ours) = &into.root else {
            return (into.root, into.height) = (from.root.clone(), from.height);
        };
        let root = if into.height >= from.height {
            self.merge_lower(ours, theirs, into.height - from.height)
        } else {
            self.merge_lower(theirs, ours, from.height - into.height)
        };
        (into.root, into.height) = (Some(root), into.height.max(from.height));
    }

    #[cold]
    fn join_riders(&mut self, into: &mut Clock, theirs: &Rc<[Clock; RIDERS]>) {
        match &mut into.riders {
            Some(ours) if Rc::ptr_eq(ours, theirs) => {}
            Some(ours) => Rc::make_mut(ours)
                .iter_mut()
                .zip(&**theirs)
                .for_each(|(ours, theirs)| self.join(ours, theirs)),
            None => into.riders = Some(theirs.clone()),
        }
    }

    /// Merges `low` into the first descendant of `high` that lies `depth` levels down.
    fn merge_lower(&mut self, high: &Rc<Node>, low: &Rc<Node>, depth: u32) -> Rc<Node> {
        let (Node::Inner(children), 1..) = (&**high, depth) else { return self.merge(high, low) };
        let merged = match &children[0] {
            // Among equals the taller trie keeps its node, so that its path is not copied.
            Some(first) if depth == 1 => self.merge(low, first),
            Some(first) => self.merge_lower(first, low, depth - 1),
            None => {
                let mut lifted = Clock { root: Some(low.clone()), ..Clock::default() };
                (1..depth).for_each(|_| lifted.grow());
                lifted.root.unwrap_or_else(|| low.clone())
            }
        };
        if children[0].as_ref().is_some_and(|first| Rc::ptr_eq(first, &merged)) {
            return high.clone();
        }
        let mut children = children.clone();
        children[0] = Some(merged);
        Rc::new(Node::Inner(children))
    }

    /// Returns an operand where it can, and `theirs` among equals, so that clocks come to share nodes.
    fn merge(&mut self, ours: &Rc<Node>, theirs: &Rc<Node>) -> Rc<Node> {
        if Rc::ptr_eq(ours, theirs) {
            return theirs.clone();
        }
        self.visited += 1;
        match (&**ours, &**theirs) {
            (Node::Leaf(left), Node::Leaf(right)) => {
                let ticks = std::array::from_fn(|index| left[index].max(right[index]));
                match ticks {
                    _ if ticks == *right => theirs.clone(),
                    _ if ticks == *left => ours.clone(),
                    _ => Rc::new(Node::Leaf(ticks)),
                }
            }
            (Node::Inner(left), Node::Inner(right)) => {
                let place = remembered_place(ours, theirs);
                let is_this_join = |known: &&mut Remembered| {
                    Rc::ptr_eq(&known.operands[0], ours) && Rc::ptr_eq(&known.operands[1], theirs)
                };
                if let Some(known) =
                    self.remembered.get_mut(place).and_then(|set| set.iter_mut().flatten().find(is_this_join))
                {
                    known.credit = known.credit.saturating_add(1);
                    return known.result.clone();
                }
                let start = self.visited;
                let result = self.merge_children([ours, theirs], left, right);
                if self.visited - start >= COSTLY_VISITS {
                    self.remember(
                        place,
                        Remembered {
                            operands: [ours.clone(), theirs.clone()],
                            result: result.clone(),
                            credit: 0,
                        },
                    );
                }
                result
            }
            _ => unreachable!("the nodes of one height are of one kind"),
        }
    }

    fn remember(&mut self, place: usize, join: Remembered) {
        self.remembered.resize_with(1 << REMEMBERED_BITS, Default::default);
        let set = &mut self.remembered[place];
        set.iter_mut().flatten().for_each(|known| known.credit /= 2);
        if let Some(least_used) = set.iter_mut().min_by_key(|known| known.as_ref().map(|known| known.credit))
        {
            *least_used = Some(join);
        }
    }

    fn merge_children(
        &mut self,
        [ours, theirs]: [&Rc<Node>; 2],
        left: &[Option<Rc<Node>>; CHILDREN],
        right: &[Option<Rc<Node>>; CHILDREN],
    ) -> Rc<Node> {
        let mut merged: [Option<Rc<Node>>; CHILDREN] = Default::default();
        let (mut is_ours, mut is_theirs) = (true, true);
        for (index, pair) in left.iter().zip(right).enumerate() {
            match pair {
                (None, None) => {}
                (Some(_), None) => is_theirs = false,
                (None, Some(_)) => is_ours = false,
                (Some(left), Some(right)) if Rc::ptr_eq(left, right) => {}
                (Some(left), Some(right)) => {
                    let child = self.merge(left, right);
                    is_ours &= Rc::ptr_eq(&child, left);
                    is_theirs &= Rc::ptr_eq(&child, right);
                    merged[index] = Some(child);
                }
            }
        }
        if is_theirs || is_ours {
            return if is_theirs { theirs.clone() } else { ours.clone() };
        }
        for (child, (left, right)) in merged.iter_mut().zip(left.iter().zip(right)) {
            if child.is_none() {
                *child = left.as_ref().or(right.as_ref()).cloned();
            }
        }
        Rc::new(Node::Inner(merged))
    }
}

fn remembered_place(ours: &Rc<Node>, theirs: &Rc<Node>) -> usize {
    let address = |node: &Rc<Node>| Rc::as_ptr(node).addr() as u64;
    let mixed = (address(ours) ^ address(theirs).rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed >> (u64::BITS - REMEMBERED_BITS)) as usize
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;

    fn slot() -> impl Strategy<Value = Slot> {
        prop_oneof![0..40u32, 0..3000u32, any::<u32>()].prop_map(Slot)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_a_map(steps in prop::collection::vec((0..4usize, 0..8usize, slot(), (1..9u32).prop_map(Tick)), 0..200)) {
            let mut clocks = vec![Clock::default(); 4];
            let mut maps = vec![BTreeMap::<Slot, Tick>::new(); 4];
            let mut joiner = Joiner::default();
            for &(into, from, slot, tick) in &steps {
                let entries = if let Some(source) = clocks.get(from).cloned() {
                    joiner.join(&mut clocks[into], &source);
                    maps[from].clone()
                } else {
                    clocks[into].raise(slot, tick);
                    BTreeMap::from([(slot, tick)])
                };
                for (slot, tick) in entries {
                    let known = maps[into].entry(slot).or_default();
                    *known = tick.max(*known);
                }
            }
            for (clock, map) in clocks.iter().zip(&maps) {
                for &(_, _, slot, _) in &steps {
                    prop_assert_eq!(clock.get(slot), map.get(&slot).copied().unwrap_or_default());
                }
            }
        }
    }

    #[test]
    fn joining_two_growing_clocks_again_and_again_takes_linear_time() {
        let (mut first, mut second, mut joiner) = (Clock::default(), Clock::default(), Joiner::default());
        let items = 1 << 16;
        for slot in 0..items {
            first.raise(Slot(slot), Tick(1));
            second.raise(Slot(slot), Tick(1));
            joiner.join(&mut first.clone(), &second);
        }
        assert!(joiner.visited < 40 * u64::from(items), "{} visits", joiner.visited);
    }
}
