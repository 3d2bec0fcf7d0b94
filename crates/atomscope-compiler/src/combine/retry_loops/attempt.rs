//! Follows one attempt of a retry loop, for sample values of its guess, its operand and what it finds in the cell.
//!
//! The loop may only compare those three and choose among them. What it does then depends on their order alone, so a
//! few samples of each sign show all that it can do, however its branches were written.

use std::cmp::Ordering;
use std::collections::HashMap;

use super::shape::{RetryLoop, uncast};
use crate::ir::{Block, FloatTest, IntTest, Opcode, Value};
use crate::names::split_mangled;
use crate::normalise::is_library;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Guess,
    Operand,
    Found,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Term {
    Data(Role),
    /// A flag or a small number that steers the loop, without its sign extended.
    Constant(u64),
    /// Whichever this call of `fmax` or `fmin` picks between two zeros, or two NaNs.
    Tie(Value),
}

/// Bits, by [`Role`]. The attempt succeeds if it finds its guess.
#[derive(Clone, Copy)]
pub struct Sample(pub [u64; 3]);

pub enum End {
    Leaves,
    /// With the next guess, if it is known.
    GoesRound(Option<Term>),
}

pub struct Attempt {
    /// What it tries to store, if it comes to the compare-exchange, and if that is known.
    pub stores: Option<Option<Term>>,
    pub end: End,
    pub blocks: Vec<Block>,
}

struct Tracer<'a> {
    found: &'a RetryLoop<'a>,
    operand: Option<Value>,
    sample: Sample,
    phis: HashMap<Value, Option<Term>>,
    blocks_after_exchange: Vec<Block>,
}

/// `None` if a branch depends on anything else. `operand` is given if the loop may compare it.
pub fn trace(found: &RetryLoop, operand: Option<Value>, sample: Sample) -> Option<Attempt> {
    let mut tracer =
        Tracer { found, operand, sample, phis: HashMap::new(), blocks_after_exchange: Vec::new() };
    let (mut block, mut stores) = (found.looped.header, None);
    let mut blocks = Vec::new();
    let end = loop {
        if blocks.contains(&block) {
            return None;
        }
        blocks.push(block);
        tracer.blocks_after_exchange.extend(stores.map(|_| block));
        if block == found.exchange.call.block() {
            stores = Some(tracer.term(found.exchange.operand));
        }
        let (branch, sides) = (block.terminator(), block.successors());
        let next = match branch.condition() {
            None => *sides.first()?,
            Some(condition) if branch.is_op(Opcode::LLVMBr) => {
                sides[usize::from(tracer.number(condition)? == 0)]
            }
            Some(selector) => {
                let chosen = tracer.number(selector)?;
                let case = branch.switch_cases().into_iter().position(|case| unsigned(case) == Some(chosen));
                sides[case.map_or(0, |case| case + 1)]
            }
        };
        let arriving = |phi: Value| {
            phi.incoming().into_iter().find(|arm| arm.1 == block).and_then(|(value, _)| tracer.term(value))
        };
        if next == found.looped.header {
            let fresh = Some(Term::Data(Role::Found));
            break End::GoesRound(if found.carries_guess() { arriving(found.guess) } else { fresh });
        } else if !found.looped.body.contains(&next) {
            break End::Leaves;
        }
        let merged: Vec<_> = next.phis().map(|phi| (phi, arriving(phi))).collect();
        tracer.phis.extend(merged);
        block = next;
    };
    Some(Attempt { stores, end, blocks })
}

fn unsigned(constant: Value) -> Option<u64> {
    Some(constant.as_int()? as u64 & u64::MAX >> (64 - constant.ty().int_bits()?))
}

/// How a call of a maximum or a minimum compares its two arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Signed,
    Unsigned,
    Float,
}

/// For such a call: its comparison, and the order in which the first argument wins.
pub fn extreme(call: Value) -> Option<(Comparison, Ordering)> {
    let callee = call.callee().filter(|callee| callee.is_function() && call.arguments().len() == 2)?;
    let symbol = callee.name();
    let (name, parameters) = match symbol.strip_prefix("llvm.") {
        Some(intrinsic) => (intrinsic.split('.').next()?, ""),
        None => split_mangled(&symbol).filter(|_| is_library(callee))?,
    };
    let comparison = match (name, parameters) {
        ("smax" | "smin", _) | ("max" | "min", "ii" | "ll") => Comparison::Signed,
        ("umax" | "umin", _) | ("max" | "min", "jj" | "mm") => Comparison::Unsigned,
        ("maxnum" | "minnum" | "maximumnum" | "minimumnum" | "fmax" | "fmin", _)
        | ("max" | "min", "ff" | "dd") => Comparison::Float,
        _ => return None,
    };
    Some((comparison, if name.contains("max") { Ordering::Greater } else { Ordering::Less }))
}

impl Comparison {
    /// `None` if either is a NaN.
    pub fn order(self, width: u32, left: u64, right: u64) -> Option<Ordering> {
        let real = |bits| if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
        let signed = |bits: u64| (bits << (64 - width)) as i64;
        match self {
            Self::Signed => Some(signed(left).cmp(&signed(right))),
            Self::Unsigned => Some(left.cmp(&right)),
            Self::Float => real(left).partial_cmp(&real(right)),
        }
    }
}

impl Tracer<'_> {
    fn term(&self, value: Value) -> Option<Term> {
        use Opcode::*;
        let (value, exchange) = (uncast(value), self.found.exchange.call);
        let flag = |holds: bool| Some(Term::Constant(holds.into()));
        let both = || self.number(value.operand(0)).zip(self.number(value.operand(1)));
        match value.opcode() {
            _ if value == self.found.guess => Some(Term::Data(Role::Guess)),
            _ if self.operand.is_some_and(|operand| self.found.are_same(value, operand)) => {
                Some(Term::Data(Role::Operand))
            }
            None => unsigned(value).map(Term::Constant),
            Some(LLVMPHI) => *self.phis.get(&value)?,
            Some(LLVMExtractValue) if value.operand(0) == exchange => match value.field_path()[..] {
                [0] => Some(Term::Data(Role::Found)),
                _ => flag(self.bits(Role::Found) == self.bits(Role::Guess)),
            },
            Some(LLVMSelect) => {
                self.term(value.operand(if self.number(value.operand(0))? != 0 { 1 } else { 2 }))
            }
            Some(LLVMZExt) => self.number(value.operand(0)).map(Term::Constant),
            Some(LLVMTrunc) => {
                Some(Term::Constant(self.number(value.operand(0))? & unsigned(value.ty().all_ones())?))
            }
            Some(LLVMAnd) => both().map(|(left, right)| Term::Constant(left & right)),
            Some(LLVMOr) => both().map(|(left, right)| Term::Constant(left | right)),
            Some(LLVMXor) => both().map(|(left, right)| Term::Constant(left ^ right)),
            Some(LLVMICmp) => flag(self.integer_test(value)?),
            Some(LLVMFCmp) => flag(self.float_test(value)?),
            Some(LLVMCall) if value.calls("llvm.is.fpclass") && value.operand(1).as_int() == Some(3) => {
                flag(self.is_nan(self.role(value.operand(0))?))
            }
            Some(LLVMCall) if value.calls("llvm.expect") => self.term(value.operand(0)),
            Some(LLVMCall) => self.choice(value),
            _ => None,
        }
        .or_else(|| self.reads_again(value).then_some(Term::Data(Role::Found)))
    }

    /// After a failure, a loop may read the cell instead of taking what the compare-exchange found.
    fn reads_again(&self, value: Value) -> bool {
        let exchange = self.found.exchange.call;
        let mut later = std::iter::successors(Some(exchange), |each| each.next_instruction());
        self.found.is_inside(value)
            && self.found.is_read(value)
            && (self.blocks_after_exchange.contains(&value.block()) || later.any(|each| each == value))
    }

    fn number(&self, value: Value) -> Option<u64> {
        if let Term::Constant(number) = self.term(value)? { Some(number) } else { None }
    }

    fn role(&self, value: Value) -> Option<Role> {
        if let Term::Data(role) = self.term(value)? { Some(role) } else { None }
    }

    fn bits(&self, role: Role) -> u64 {
        self.sample.0[role as usize]
    }

    fn order(&self, comparison: Comparison, left: Role, right: Role) -> Option<Ordering> {
        comparison.order(self.found.exchange.operand.ty().int_bits()?, self.bits(left), self.bits(right))
    }

    fn is_nan(&self, role: Role) -> bool {
        self.order(Comparison::Float, role, role).is_none()
    }

    fn integer_test(&self, test: Value) -> Option<bool> {
        use IntTest::*;
        let is_signed = matches!(test.int_test(), LLVMIntSGT | LLVMIntSGE | LLVMIntSLT | LLVMIntSLE);
        let comparison = if is_signed { Comparison::Signed } else { Comparison::Unsigned };
        let order = match (self.term(test.operand(0))?, self.term(test.operand(1))?) {
            (Term::Data(left), Term::Data(right)) => self.order(comparison, left, right)?,
            (Term::Constant(left), Term::Constant(right)) => {
                comparison.order(test.operand(0).ty().int_bits()?, left, right)?
            }
            _ => return None,
        };
        Some(match test.int_test() {
            LLVMIntEQ => order.is_eq(),
            LLVMIntNE => order.is_ne(),
            LLVMIntUGT | LLVMIntSGT => order.is_gt(),
            LLVMIntUGE | LLVMIntSGE => order.is_ge(),
            LLVMIntULT | LLVMIntSLT => order.is_lt(),
            LLVMIntULE | LLVMIntSLE => order.is_le(),
        })
    }

    fn float_test(&self, test: Value) -> Option<bool> {
        let left = self.role(test.operand(0))?;
        let asks_for_nan = matches!(test.float_test(), FloatTest::LLVMRealORD | FloatTest::LLVMRealUNO);
        let right =
            if asks_for_nan && test.operand(1).is_number() { left } else { self.role(test.operand(1))? };
        // LLVM numbers the tests by the outcomes for which they hold.
        let outcome = match self.order(Comparison::Float, left, right) {
            Some(Ordering::Equal) => 1,
            Some(Ordering::Greater) => 2,
            Some(Ordering::Less) => 4,
            None => 8,
        };
        Some(test.float_test() as u32 & outcome != 0)
    }

    fn choice(&self, call: Value) -> Option<Term> {
        let (comparison, winning) = extreme(call)?;
        let (first, second) = (self.role(call.operand(0))?, self.role(call.operand(1))?);
        Some(match self.order(comparison, first, second) {
            Some(Ordering::Equal) if self.bits(first) != self.bits(second) => Term::Tie(call),
            Some(order) => Term::Data(if order == winning { first } else { second }),
            None if self.is_nan(first) && self.is_nan(second) => Term::Tie(call),
            None => Term::Data(if self.is_nan(first) { second } else { first }),
        })
    }
}
