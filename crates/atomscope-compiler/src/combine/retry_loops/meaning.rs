//! Which atomic a retry loop is, if it is one.

use std::collections::HashSet;

use atomscope_atomics::{Arithmetic, Flavor, Op, Operation, Type as Cell};

use super::attempt::{Attempt, Comparison, End, Role, Sample, Term, extreme, trace};
use super::shape::{RetryLoop, uncast};
use crate::ir::{Block, Opcode, Value};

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
    /// Where to go on in place of the loop, if that hands nothing on.
    pub bypass: Option<Block>,
}

impl Meaning {
    /// Whether the loop's sum may be fused with a product, which one atomic cannot do.
    pub fn fuses(&self, found: &RetryLoop) -> bool {
        let is_product = |value: Value| {
            let inner = if value.is_op(Opcode::LLVMFNeg) { value.operand(0) } else { value };
            uncast(inner).is_op(Opcode::LLVMFMul) && uncast(inner).may_contract()
        };
        match self.operand {
            Operand::Product(..) => true,
            Operand::Plain(value) => {
                matches!(self.operation.op, Op::Add | Op::Sub)
                    && is_product(uncast(value))
                    && uncast(found.exchange.operand).may_contract()
            }
        }
    }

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
    let (mut leaves, mut seen) = (Vec::new(), HashSet::from([found.guess]));
    let mut pending = vec![found.exchange.operand];
    while let Some(value) = pending.pop().map(uncast) {
        match value.opcode() {
            _ if !seen.insert(value) => {}
            _ if found.is_invariant(value) => leaves.push(value),
            Some(Opcode::LLVMPHI) => pending.extend(value.operands()),
            Some(Opcode::LLVMSelect) => pending.extend(&value.operands()[1..]),
            _ => pending.extend(extreme(value).map(|_| value.arguments())?),
        }
    }
    leaves.first().copied().filter(|&first| leaves.iter().all(|&each| found.are_same(each, first)))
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
        let is_nan = |bits| self.is_nan(bits);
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
        let (found, bypass, mut attempts) = (self.found, self.found.quiet_exit(), Vec::<Attempt>::new());
        let all = || self.ordinary.into_iter().chain(self.special);
        for (guess, offered) in all().flat_map(|guess| all().map(move |offered| (guess, offered))) {
            // A comparison of floats cannot tell a success from a failure by zeros and NaNs. Only successes matter then:
            // the atomic stands for a run in which the first attempt meets no rival.
            let is_ordinary =
                operation.ty.is_integer() || [guess, offered].iter().all(|each| self.ordinary.contains(each));
            let rivals = self.ordinary.into_iter().filter(|_| is_ordinary);
            for held in rivals.chain([guess]) {
                let attempt = trace(found, compared, Sample([guess, offered, held]))?;
                let is_settled = |bits| {
                    compared.is_some() && (!is_ordinary || result_of(operation, bits, offered) == bits)
                };
                // Trying again after a success changes no maximum, and no sum that is a NaN.
                let may_repeat =
                    bypass.is_some() && (compared.is_some() || operation.ty.is_float() && self.is_nan(guess));
                let is_right = match (&attempt.stores, &attempt.end) {
                    (None, End::Leaves) => is_settled(guess),
                    (Some(_), End::Leaves) => held == guess || is_settled(held),
                    (Some(_), End::GoesRound(next)) => {
                        (held != guess || may_repeat) && *next == Some(Term::Data(Role::Found))
                    }
                    (None, End::GoesRound(_)) => false,
                };
                attempts.push(is_right.then_some(attempt)?);
            }
        }
        let may_leave_early = attempts.iter().any(|attempt| attempt.stores.is_none());
        let needed = match operand {
            Operand::Plain(value) => vec![found.exchange.cell, value],
            Operand::Product(left, right) => vec![found.exchange.cell, left, right],
        };
        let slices: Vec<Vec<Value>> =
            needed.into_iter().map(|each| found.slice_of(each)).collect::<Option<_>>()?;
        // What goes before the loop must not fault where the loop would never have come to it.
        let is_certain = |each: &Value| attempts.iter().all(|attempt| attempt.blocks.contains(&each.block()));
        let certain: Vec<Value> = found.looped.instructions().filter(is_certain).collect();
        let can_hoist = |each: &Value| {
            use Opcode::*;
            !matches!(each.opcode(), Some(LLVMLoad | LLVMUDiv | LLVMSDiv | LLVMURem | LLVMSRem))
                || certain.iter().any(|&other| found.are_same(*each, other))
        };
        if !slices.iter().flatten().all(can_hoist) || may_leave_early && found.first_read().is_none() {
            return None;
        }
        Some(Meaning { operation, operand, special_cases: None, may_leave_early, bypass })
    }

    fn is_nan(&self, bits: u64) -> bool {
        Comparison::Float.order(self.width, bits, bits).is_none()
    }
}

fn result_of(Operation { op, ty, flavor }: Operation, old: u64, operand: u64) -> u64 {
    let model = Arithmetic { nan_stays: flavor == Flavor::Compared, ..Arithmetic::plain(op, ty) };
    model.apply(old.into(), operand.into(), 0) as u64
}
