//! The commonest changes to a cell, in a few comparisons each. They agree with
//! [`add_inline`](crate::history::add_inline), but may keep a record that it would drop.

use atomscope_atomics::Scope;

use crate::arena::Cell;
use crate::record::{Class, Record};
use crate::viewpoint::Viewpoint;

/// What the caller knows of an access at compile time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Read,
    Store,
    /// An atomic, or a volatile flag's read.
    Signal,
}

/// The inline cell after the access, if it is plain that there is no race.
#[inline(always)]
pub fn shortcut(cell: Cell, view: &Viewpoint, shape: Shape) -> Option<Cell> {
    let Cell([older, newer]) = cell;
    let alone = Cell([Record::default(), view.new]);
    if view.is_stale(newer) {
        return Some(alone);
    }
    let has_older = !view.is_stale(older);
    if has_older && !view.plainly_knows(older) {
        return None;
    }
    if shape == Shape::Store {
        return view.plainly_knows(newer).then_some(alone);
    }
    let class = view.class;
    if view.forms.class(newer) != class {
        return (!has_older && view.plainly_knows(newer)).then_some(Cell([newer, view.new]));
    }
    let replaced = Cell([older, view.new]);
    if shape == Shape::Signal {
        if class.observes() && has_older && view.forms.class(older).is_signal() {
            return None;
        }
        if class.is_atomic() && !is_within_every_scope(view, newer, class) {
            let matches = class.scope() >= Scope::Device && view.is_in_my_command(newer);
            return (matches && !class.observes() && view.is_buried(newer)).then_some(cell);
        }
        if class.observes() && class.writes() {
            return Some(replaced);
        }
    }
    if view.plainly_knows(newer) { Some(replaced) } else { view.is_covered_by(newer).then_some(cell) }
}

/// Whether no atomic of this launch can tell the record's work-item from this one.
#[inline(always)]
fn is_within_every_scope(view: &Viewpoint, record: Record, class: Class) -> bool {
    let reach = view.group.narrowest.min(class.scope());
    reach >= Scope::Group && view.actor(record).group == view.group.index
        || reach >= Scope::Device && view.is_in_my_command(record)
}
