//! How each value of a Triton kernel differs from thread to thread. Triton lays elements out by the bits of the
//! thread's index, so it is enough to know which of those bits a value depends on.

use std::collections::HashMap;
use std::rc::Rc;

use atomscope_image::WaveOp;

use crate::analysis::flow::reverse_post_order;
use crate::form::Query;
use crate::ir::{IntTest, Opcode, Value};

pub const MOST_THREADS: usize = 1024;
pub const LANE_BITS: u32 = 31;

pub struct PerThread {
    pub count: usize,
    /// The integers that follow from the thread's index alone, with each thread's.
    known: HashMap<Value, Rc<[u64]>>,
    /// The bits of the index that a value depends on. One that is absent is the same in all threads.
    bits: HashMap<Value, u32>,
}

fn is_wave_call(instruction: Value, operations: &[WaveOp]) -> bool {
    instruction.calls("__atomscope_wave")
        && operations.iter().any(|&op| instruction.operand(0).as_int() == Some(op as i64))
}

fn is_shuffle(instruction: Value) -> bool {
    is_wave_call(instruction, &[WaveOp::Shuffle])
}

/// Whether it only gives each lane something of the others' values.
pub fn is_exchange(instruction: Value) -> bool {
    is_wave_call(instruction, &[WaveOp::Shuffle, WaveOp::Ballot, WaveOp::Match, WaveOp::Reduce])
}

impl PerThread {
    pub fn of(kernel: Value, count: usize) -> Option<Self> {
        let mut values = Self { count, known: HashMap::new(), bits: HashMap::new() };
        if !(32..=MOST_THREADS).contains(&count) {
            return None;
        }
        let instructions =
            Vec::from_iter(reverse_post_order(kernel).into_iter().flat_map(|it| it.instructions()));
        for &instruction in &instructions {
            if let Some(all) = values.evaluate(instruction) {
                values.bits.insert(instruction, deciding_bits(&all));
                values.known.insert(instruction, all);
            }
        }
        let mut pending = Vec::from_iter(instructions.into_iter().rev());
        while let Some(instruction) = pending.pop() {
            let (old, new) = (values.bits(instruction), values.bits_from_operands(instruction));
            if new & !old != 0 && !values.known.contains_key(&instruction) {
                values.bits.insert(instruction, old | new);
                pending.extend(instruction.users());
            }
        }
        Some(values)
    }

    pub fn known(&self, value: Value) -> Option<Rc<[u64]>> {
        let constant = || Some(vec![cut(value.as_int()? as u64, value.ty().int_bits()?); self.count].into());
        self.known.get(&value).cloned().or_else(constant)
    }

    pub fn bits(&self, value: Value) -> u32 {
        self.bits.get(&value).copied().unwrap_or(0)
    }

    /// The thread that each thread reads, if the instruction is a shuffle and that is known.
    pub fn sources(&self, shuffle: Value) -> Option<Vec<usize>> {
        let source = |(thread, lane): (usize, &u64)| {
            thread & !(LANE_BITS as usize) | *lane as usize & LANE_BITS as usize
        };
        let all = Vec::from_iter(
            self.known(is_shuffle(shuffle).then(|| shuffle.operand(4))?)?.iter().enumerate().map(source),
        );
        all.iter().all(|&source| source < self.count).then_some(all)
    }

    fn bits_from_operands(&self, instruction: Value) -> u32 {
        if is_shuffle(instruction) {
            let own = self.bits(instruction.operand(3));
            let relevant = |sources: Vec<usize>| {
                Vec::from_iter(sources.into_iter().map(|it| it as u64 & u64::from(own)))
            };
            return self.sources(instruction).map_or(u32::MAX, |sources| deciding_bits(&relevant(sources)));
        }
        let is_opaque = instruction.is_op(Opcode::LLVMCall)
            && !is_exchange(instruction)
            && !instruction.calls("llvm.")
            && !instruction.calls("__atomscope_query");
        let of_operands =
            || instruction.operands().into_iter().fold(0, |all, operand| all | self.bits(operand));
        if is_opaque { u32::MAX } else { of_operands() }
    }

    fn evaluate(&self, instruction: Value) -> Option<Rc<[u64]>> {
        use Opcode::*;
        let width = instruction.ty().int_bits().filter(|bits| *bits <= 64)?;
        let each = |value: &dyn Fn(usize) -> u64| {
            Some((0..self.count).map(|thread| cut(value(thread), width)).collect())
        };
        if instruction.calls("__atomscope_query") {
            let (query, axis) = (instruction.operand(0).as_int()?, instruction.operand(1).as_int()?);
            return match Query::ALL.get(query as usize)? {
                Query::LocalId => each(&|thread| if axis == 0 { thread as u64 } else { 0 }),
                Query::Lane => each(&|thread| thread as u64 & u64::from(LANE_BITS)),
                _ => None,
            };
        } else if is_shuffle(instruction) {
            let (values, sources) = (self.known(instruction.operand(3))?, self.sources(instruction)?);
            return each(&|thread| values[sources[thread]]);
        }
        let (opcode, operands) = (instruction.opcode()?, instruction.operands());
        if !operands.iter().all(|it| self.known.contains_key(it) || it.as_int().is_some()) {
            return None;
        }
        let given = operands.iter().map(|&operand| self.known(operand)).collect::<Option<Vec<_>>>()?;
        let unused = 64 - operands.first()?.ty().int_bits()?;
        let signed = |value: u64| (value << unused) as i64 >> unused;
        let binary = |operation: &dyn Fn(u64, u64) -> u64| {
            each(&|thread| operation(given[0][thread], given[1][thread]))
        };
        match opcode {
            // LLVM may work out the same value on each side of a branch.
            LLVMPHI => given.iter().all(|side| *side == given[0]).then(|| given[0].clone()),
            LLVMZExt | LLVMTrunc | LLVMFreeze => each(&|thread| given[0][thread]),
            LLVMSExt => each(&|thread| signed(given[0][thread]) as u64),
            LLVMSelect => each(&|thread| given[if given[0][thread] != 0 { 1 } else { 2 }][thread]),
            LLVMAdd => binary(&u64::wrapping_add),
            LLVMSub => binary(&u64::wrapping_sub),
            LLVMMul => binary(&u64::wrapping_mul),
            LLVMAnd => binary(&|left, right| left & right),
            LLVMOr => binary(&|left, right| left | right),
            LLVMXor => binary(&|left, right| left ^ right),
            LLVMShl => binary(&|left, right| left << right.min(63)),
            LLVMLShr => binary(&|left, right| left >> right.min(63)),
            LLVMAShr => binary(&|left, right| (signed(left) >> right.min(63)) as u64),
            LLVMICmp => {
                let test = instruction.int_test();
                binary(&|left, right| holds(test, left.cmp(&right), signed(left).cmp(&signed(right))).into())
            }
            _ => None,
        }
    }
}

fn cut(value: u64, bits: u32) -> u64 {
    value & u64::MAX >> 64u32.saturating_sub(bits)
}

fn holds(test: IntTest, unsigned: std::cmp::Ordering, signed: std::cmp::Ordering) -> bool {
    use IntTest::*;
    match test {
        LLVMIntEQ => unsigned.is_eq(),
        LLVMIntNE => unsigned.is_ne(),
        LLVMIntUGT => unsigned.is_gt(),
        LLVMIntUGE => unsigned.is_ge(),
        LLVMIntULT => unsigned.is_lt(),
        LLVMIntULE => unsigned.is_le(),
        LLVMIntSGT => signed.is_gt(),
        LLVMIntSGE => signed.is_ge(),
        LLVMIntSLT => signed.is_lt(),
        LLVMIntSLE => signed.is_le(),
    }
}

/// The bits of the index that can change the value.
fn deciding_bits(values: &[u64]) -> u32 {
    let decides = |bit: &usize| (0..values.len()).any(|thread| values[thread] != values[thread & !bit]);
    (0..MOST_THREADS.ilog2()).map(|place| 1 << place).filter(decides).sum::<usize>() as u32
}
