//! Holds what the driver saw against the reference arithmetic.
//!
//! Steps on one cell are atomic if they chain up: each value that a step left is replaced by exactly
//! one step or is the final value, and a step that changed nothing saw a value that the cell held.

use atomscope_atomics::{Arithmetic, Flavor, Op, Target};

use super::jobs::{Job, Observed, is_nan};
use super::spellings::Yields;

type Verdict = Result<(), String>;

/// One work-item's call, on one element.
#[derive(Clone, Copy, Debug)]
struct Step {
    operand: u128,
    expected: u128,
    result: u128,
    exchanged: bool,
}

struct Rules {
    arithmetic: Arithmetic,
    flavor: Flavor,
    yields: Yields,
}

pub fn judge(job: &Job, observed: &Observed, target: Target) -> Verdict {
    let operation = job.variant.operation;
    let element = operation.ty.element();
    // Packed types are atomic element by element.
    let arithmetic = Arithmetic { ty: element, ..target.arithmetic(operation, job.space) };
    let rules = Rules { arithmetic, flavor: operation.flavor, yields: job.variant.yields };
    if rules.yields == Yields::Success && job.sharers == 1 && !observed.flags.contains(&1) {
        return Err("it never succeeds".into());
    }
    for shift in (0..operation.ty.bits()).step_by(element.bits() as usize) {
        let mask = u128::MAX >> (128 - element.bits());
        let part = |value: u128| value >> shift & mask;
        let step = |item: usize| Step {
            operand: part(job.operands[item]),
            expected: part(job.expected[item]),
            result: part(observed.results[item]),
            exchanged: observed.flags[item] == 1,
        };
        for cell in 0..observed.cells.len() {
            let (first, last) = (part(job.cells[cell]), part(observed.cells[cell]));
            match job.sharers {
                1 => rules.alone(first, step(cell), last)?,
                count => rules.contended(
                    first,
                    &(cell * count..(cell + 1) * count).map(step).collect::<Vec<_>>(),
                    last,
                )?,
            }
        }
    }
    Ok(())
}

impl Rules {
    /// What a step leaves in a cell that held `old`.
    fn after(&self, old: u128, step: Step) -> Result<u128, String> {
        if self.yields == Yields::Success && step.exchanged != (old == step.expected) {
            let may_fail = self.arithmetic.op == Op::WeakCas && !step.exchanged;
            return if may_fail { Ok(old) } else { Err(format!("wrong flag on {old:#x}: {step:x?}")) };
        }
        Ok(self.arithmetic.apply(old, step.operand, step.expected))
    }

    fn alone(&self, first: u128, step: Step, last: u128) -> Verdict {
        let new = self.after(first, step)?;
        let returned_well = match self.yields {
            Yields::Old | Yields::Success => step.result == first,
            Yields::New => step.result == new,
            Yields::Nothing => true,
        };
        if returned_well && (last == new || self.is_other_allowed_value(first, step.operand, new, last)) {
            return Ok(());
        }
        Err(format!("{first:#x} became {last:#x}, where the reference gives {new:#x}: {step:x?}"))
    }

    /// The reference leaves open which NaN arithmetic gives, and which zero wins where numbers beat NaNs.
    fn is_other_allowed_value(&self, first: u128, operand: u128, new: u128, last: u128) -> bool {
        let Arithmetic { op, ty, .. } = self.arithmetic;
        let is_zero = |bits: u128| bits << (129 - ty.bits()) == 0;
        let either_zero = matches!(op, Op::Min | Op::Max) && self.flavor == Flavor::Plain && is_zero(first);
        ty.is_float()
            && !op.moves_bits()
            && (is_nan(ty, new) && is_nan(ty, last) || either_zero && is_zero(operand) && last == operand)
    }

    fn contended(&self, first: u128, steps: &[Step], last: u128) -> Verdict {
        match (self.arithmetic.op, self.yields) {
            (Op::Store, _) => stores_and_loads(first, steps.iter(), [].iter(), last),
            (Op::Load, _) => {
                stores_and_loads(first, steps.iter().skip(1).step_by(2), steps.iter().step_by(2), last)
            }
            (_, Yields::Old | Yields::Success) => self.chain(first, steps, last),
            (_, Yields::New | Yields::Nothing) => {
                let total =
                    steps.iter().fold(first, |cell, step| self.arithmetic.apply(cell, step.operand, 0));
                if total == last { Ok(()) } else { Err(format!("the total is {last:#x}, not {total:#x}")) }
            }
        }
    }

    fn chain(&self, first: u128, steps: &[Step], last: u128) -> Verdict {
        let (mut left, mut replaced, mut only_seen) = (vec![first], vec![last], Vec::new());
        for step in steps {
            match self.after(step.result, *step)? {
                same if same == step.result => only_seen.push(same),
                new => {
                    left.push(new);
                    replaced.push(step.result);
                }
            }
        }
        left.sort_unstable();
        replaced.sort_unstable();
        if left != replaced {
            return Err(format!(
                "the updates of {} work-items from {first:#x} to {last:#x} form no chain",
                steps.len()
            ));
        }
        only_seen.dedup();
        match only_seen.iter().find(|value| left.binary_search(value).is_err()) {
            Some(value) => Err(format!("{value:#x} was read but never held")),
            None => Ok(()),
        }
    }
}

fn stores_and_loads<'a>(
    first: u128,
    stores: impl Iterator<Item = &'a Step>,
    loads: impl Iterator<Item = &'a Step>,
    last: u128,
) -> Verdict {
    let mut stored: Vec<_> = stores.map(|step| step.operand).collect();
    stored.sort_unstable();
    let mut seen = loads.map(|step| step.result).filter(|value| *value != first).chain([last]);
    match seen.find(|value| stored.binary_search(value).is_err()) {
        Some(value) => Err(format!("{value:#x} was never stored")),
        None => Ok(()),
    }
}

#[test]
fn a_lost_update_and_an_invented_value_are_noticed() {
    let verdict = |op, results: &[u128], last| {
        let arithmetic = Arithmetic::plain(op, atomscope_atomics::Type::U32);
        let steps: Vec<_> = results
            .iter()
            .map(|result| Step { operand: 1, expected: 0, result: *result, exchanged: false })
            .collect();
        Rules { arithmetic, flavor: Flavor::Plain, yields: Yields::Old }.contended(0, &steps, last).is_ok()
    };
    assert!(verdict(Op::Add, &[2, 0, 1], 3) && verdict(Op::Max, &[1, 0, 1], 1));
    assert!(!verdict(Op::Add, &[0, 1, 1], 2) && !verdict(Op::Add, &[0, 1, 1], 3));
    assert!(!verdict(Op::Max, &[0, 1, 9], 1));
}
