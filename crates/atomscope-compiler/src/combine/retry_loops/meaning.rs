//! Which atomic a retry loop is, if it is one.

use std::collections::HashSet;

use atomscope_atomics::{Arithmetic, Flavor, Op, Operation, Type as Cell};

use super::attempt::{Attempt, Comparison, End, Role, Sample, Term, extreme, trace};
use super::shape::{RetryLoop, uncast};
use crate::ir::{Opcode, Value};

/// Three of each sign, so that a guess, an operand and what is found can lie in any order.
const ORDINARY: [f32; 6] = [-3.0, -2.0, -1.0, 1.0, 2.0, 3.0];
const SPECIAL: [f32; 4] = [0.0, -0.0, f32::NAN, -f32::NAN];

#[derive(Clone, Copy)]
pub enum Operand {
    Plain(Value),
    /// Of a multiply-add that may be fused or not.
    Product(Value, Value),
}

/// What a maximum or a minimum leaves in the cell.
#[derive(Clone, Copy, PartialEq)]
pub enum Pick {
    Guess,
    Operand,
    Call { function: Value, is_guess_first: bool },
}

/// Programs differ in what their float maximum does with a NaN for an operand, and with two zeros.
#[derive(Clone, Copy)]
pub struct SpecialCases {
    pub operand_nan: Pick,
    pub both_nan: Pick,
    pub tie: Pick,
}

pub struct Meaning {
    pub operation: Operation,
    pub operand: Operand,
    /// Only if they are not the operation's own.
    pub special_cases: Option<SpecialCases>,
    /// The loop makes no attempt if its first guess needs no change.
    pub may_leave_early: bool,
    /// The branches that lead out of the loop after any success, and their conditions.
    pub way_out: Vec<(Value, bool)>,
}

impl Meaning {
    pub fn of(found: &RetryLoop) -> Option<Self> {
        let width = found.exchange.operand.ty().int_bits()?;
        let bits = |real: f32| if width == 32 { real.to_bits().into() } else { f64::from(real).to_bits() };
        let samples = Samples { found, width, ordinary: ORDINARY.map(bits), special: SPECIAL.map(bits) };
        match arithmetic(found, width) {
            Some((operation, operand)) => samples.check_retries(operation, operand, None),
            None => samples.choice(),
        }
    }
}

/// For a loop that stores its guess combined with an invariant.
fn arithmetic(found: &RetryLoop, width: u32) -> Option<(Operation, Operand)> {
    use Opcode::*;
    let new = uncast(found.exchange.operand);
    let is_guess = |index: u32| uncast(new.operand(index)) == found.guess;
    let (op, commutes) = match new.opcode()? {
        LLVMAdd | LLVMFAdd => (Op::Add, true),
        LLVMSub | LLVMFSub => (Op::Sub, false),
        LLVMAnd => (Op::And, true),
        LLVMOr => (Op::Or, true),
        LLVMXor => (Op::Xor, true),
        _ => (Op::Add, false),
    };
    let operand = match () {
        _ if new.calls("llvm.fmuladd") && is_guess(2) => Operand::Product(new.operand(0), new.operand(1)),
        _ if op == Op::Add && !commutes => return None,
        _ if is_guess(0) => Operand::Plain(new.operand(1)),
        _ if commutes && is_guess(1) => Operand::Plain(new.operand(0)),
        _ => return None,
    };
    let operation = match new.ty().float_bits() {
        Some(_) => Operation { op, ty: float(width), flavor: Flavor::Compared },
        None => Operation { op, ty: Cell::integer(new.ty().int_bits()?, false)?, flavor: Flavor::Plain },
    };
    Some((operation, operand))
}

fn float(width: u32) -> Cell {
    if width == 32 { Cell::F32 } else { Cell::F64 }
}

/// The one invariant that the loop may store in place of its guess.
fn alternative(found: &RetryLoop) -> Option<Value> {
    let (mut leaves, mut seen) = (HashSet::new(), HashSet::from([found.guess]));
    let mut pending = vec![found.exchange.operand];
    while let Some(value) = pending.pop().map(uncast) {
        match value.opcode() {
            _ if !seen.insert(value) => {}
            _ if found.is_invariant(value) => _ = leaves.insert(value),
            Some(Opcode::LLVMPHI) => pending.extend(value.operands()),
            Some(Opcode::LLVMSelect) => pending.extend(&value.operands()[1..]),
            _ => pending.extend(extreme(value).map(|_| value.arguments())?),
        }
    }
    <[Value; 1]>::try_from(Vec::from_iter(leaves)).ok().map(|[only]| only)
}

struct Samples<'a> {
    found: &'a RetryLoop<'a>,
    width: u32,
    ordinary: [u64; 6],
    special: [u64; 4],
}

impl Samples<'_> {
    /// For a loop that stores either its guess or its operand.
    fn choice(&self) -> Option<Meaning> {
        let operand = alternative(self.found)?;
        let all = || self.ordinary.into_iter().chain(self.special);
        let pairs = all().flat_map(|guess| all().map(move |offered| (guess, offered)));
        let picks = pairs.map(|(guess, offered)| Some((guess, offered, self.pick(operand, guess, offered)?)));
        let picks: Vec<(u64, u64, Pick)> = picks.collect::<Option<_>>()?;
        let pick_for = |pair| picks.iter().find(|each| (each.0, each.1) == pair).map(|each| each.2);
        let [zero, negative_zero, nan, other_nan] = self.special;
        let cases = SpecialCases {
            operand_nan: pick_for((zero, nan))?,
            both_nan: pick_for((nan, other_nan))?,
            tie: pick_for((zero, negative_zero))?,
        };
        let is_nan = |bits| Comparison::Float.order(self.width, bits, bits).is_none();
        let special_pick = |guess, offered| match Comparison::Float.order(self.width, guess, offered) {
            _ if is_nan(offered) => Some(if is_nan(guess) { cases.both_nan } else { cases.operand_nan }),
            order => (order.is_some_and(|order| order.is_eq()) && guess != offered).then_some(cases.tie),
        };
        let agrees = |operation: Operation, but_for_special_cases: bool| {
            picks.iter().all(|&(guess, offered, pick)| {
                let result = result_of(operation, guess, offered);
                match (special_pick(guess, offered).filter(|_| but_for_special_cases), pick) {
                    (Some(special), _) => pick == special,
                    (None, Pick::Guess) => result == guess,
                    (None, Pick::Operand) => result == offered,
                    (None, Pick::Call { .. }) => false,
                }
            })
        };
        let (signed, unsigned) = (Cell::integer(self.width, true)?, Cell::integer(self.width, false)?);
        let real = float(self.width);
        let kinds = [
            (signed, Flavor::Plain),
            (unsigned, Flavor::Plain),
            (real, Flavor::Plain),
            (real, Flavor::Compared),
        ];
        let mut operations = kinds
            .into_iter()
            .flat_map(|(ty, flavor)| [Op::Min, Op::Max].map(|op| Operation { op, ty, flavor }));
        let operation = operations.find(|&each| agrees(each, each.ty == real))?;
        let meaning = self.check_retries(operation, Operand::Plain(operand), Some(operand))?;
        Some(Meaning { special_cases: (!agrees(operation, false)).then_some(cases), ..meaning })
    }

    fn pick(&self, operand: Value, guess: u64, offered: u64) -> Option<Pick> {
        let attempt = trace(self.found, Some(operand), Sample([guess, offered, guess]))?;
        match attempt.stores {
            None => matches!(attempt.end, End::Leaves).then_some(Pick::Guess),
            Some(term) => match term? {
                Term::Data(Role::Guess) => Some(Pick::Guess),
                Term::Data(Role::Operand) => Some(Pick::Operand),
                Term::Tie(call) => {
                    let is_guess_first = uncast(call.operand(0)) == self.found.guess;
                    let is_guess_second = uncast(call.operand(1)) == self.found.guess;
                    (is_guess_first != is_guess_second)
                        .then_some(Pick::Call { function: call.callee()?, is_guess_first })
                }
                _ => None,
            },
        }
    }

    /// Whether the loop ends with a success, and after a failure tries again with what it found. It may instead end
    /// where its `compared` operand would change nothing.
    fn check_retries(
        &self,
        operation: Operation,
        operand: Operand,
        compared: Option<Value>,
    ) -> Option<Meaning> {
        let (found, mut attempts) = (self.found, Vec::<(bool, Attempt)>::new());
        for guess in self.ordinary {
            for offered in self.ordinary {
                for held in self.ordinary {
                    let attempt = trace(found, compared, Sample([guess, offered, held]))?;
                    let is_settled = |bits| compared.is_some() && result_of(operation, bits, offered) == bits;
                    let is_right = match (&attempt.stores, &attempt.end) {
                        (None, End::Leaves) => is_settled(guess),
                        (Some(_), End::Leaves) => held == guess || is_settled(held),
                        (Some(_), End::GoesRound(next)) => {
                            held != guess && *next == Some(Term::Data(Role::Found))
                        }
                        (None, End::GoesRound(_)) => false,
                    };
                    attempts.push(is_right.then_some((held == guess, attempt))?);
                }
            }
        }
        let may_leave_early = attempts.iter().any(|(_, attempt)| attempt.stores.is_none());
        let needed = match operand {
            Operand::Plain(value) => vec![found.exchange.cell, value],
            Operand::Product(left, right) => vec![found.exchange.cell, left, right],
        };
        let slices: Vec<Vec<Value>> =
            needed.into_iter().map(|each| found.slice_of(each)).collect::<Option<_>>()?;
        // What goes before the loop must not fault where the loop would never have come to it.
        let can_hoist = |each: &Value| {
            use Opcode::*;
            !matches!(each.opcode(), Some(LLVMLoad | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem))
                || attempts.iter().all(|(_, attempt)| attempt.blocks.contains(&each.block()))
        };
        if !slices.iter().flatten().all(can_hoist) || may_leave_early && found.first_read().is_none() {
            return None;
        }
        let mut successes =
            attempts.iter().filter(|(succeeds, attempt)| *succeeds && attempt.stores.is_some());
        let mut way_out = successes.next()?.1.later_branches.clone();
        successes.for_each(|(_, attempt)| way_out.retain(|branch| attempt.later_branches.contains(branch)));
        way_out.retain(|&(branch, holds)| {
            let decides = |(_, each): &(bool, Attempt)| each.later_branches.contains(&(branch, !holds));
            // An attempt that is never made may join the same way.
            let joins =
                |(_, each): &(bool, Attempt)| each.stores.is_none() && each.blocks.contains(&branch.block());
            attempts.iter().any(decides) && !attempts.iter().any(joins)
        });
        Some(Meaning { operation, operand, special_cases: None, may_leave_early, way_out })
    }
}

fn result_of(Operation { op, ty, flavor }: Operation, old: u64, operand: u64) -> u64 {
    let model = Arithmetic { nan_stays: flavor == Flavor::Compared, ..Arithmetic::plain(op, ty) };
    model.apply(old.into(), operand.into(), 0) as u64
}
