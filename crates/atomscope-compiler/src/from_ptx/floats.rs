//! Float arithmetic. Approximate instructions are the accurate functions, but for the limits that PTX gives them.

use super::directed::Operation;
use super::formats::{BF16, Direction, F16, F32, F64, Floats, Format, Rounding, is_negative};
use super::parse::Operand;
use super::translate::Step;
use super::{Result, Unknown};
use crate::floats::approximate;
use crate::ir::{Builder, Opcode, Type, Value};

/// An instruction with its modifiers, which is applied to each number of a pair.
struct Arithmetic<'a> {
    builder: &'a Builder,
    name: &'a str,
    format: Format,
    direction: Option<Direction>,
    /// An `asm` statement's file may have been compiled not to fuse, and nothing in the statement says so.
    is_in_module: bool,
    flushes: bool,
    is_approximate: bool,
    /// `.NaN` on `min` and `max`, and their `.abs` and `.xorsign`.
    keeps_nan: bool,
    takes_sizes: bool,
    mixes_signs: bool,
}

pub fn translate(step: &Step, operands: &[Operand]) -> Result {
    let (builder, name, ty) = (step.builder, step.name, Floats::take(step)?);
    let (format, (to, sources)) = (ty.format, operands.split_first().ok_or(Unknown)?);
    let (adds, selects) =
        (matches!(name, "add" | "sub" | "mul" | "fma" | "mad"), matches!(name, "min" | "max"));
    let rounds = adds || matches!(name, "div" | "rcp" | "sqrt");
    let arithmetic = Arithmetic {
        builder,
        name,
        format,
        direction: step.take_with(|each| Direction::from_name(each).filter(|_| rounds)),
        is_in_module: step.is_in_module,
        is_approximate: step.take("approx"),
        flushes: (format != F64 || matches!(name, "rcp" | "rsqrt")) && step.take("ftz"),
        keeps_nan: selects && step.take("NaN"),
        takes_sizes: selects && step.take("abs"),
        mixes_signs: selects && step.take("xorsign"),
    };
    if format == F64 && arithmetic.keeps_nan || arithmetic.mixes_signs && !arithmetic.takes_sizes {
        return Err(Unknown);
    }
    let (saturates, rectifies) = (adds && step.take("sat"), name == "fma" && step.take("relu"));
    _ = name == "div" && step.take("full");
    match (sources.len(), arithmetic.direction) {
        (3, _) if selects => step.emulated_since((10, 0))?,
        _ if arithmetic.keeps_nan || arithmetic.mixes_signs || rectifies => step.emulated_since((8, 0))?,
        (_, Some(Direction::Zero | Direction::Down | Direction::Up)) => step.emulated_since((7, 0))?,
        _ => {}
    }

    let sources = sources.iter().map(|each| ty.read(step, each)).collect::<Result<Vec<_>>>()?;
    let result = |index: usize| {
        let bits = arithmetic.apply(&sources.iter().map(|numbers| numbers[index]).collect::<Vec<_>>())?;
        let bits = if saturates { format.saturate(builder, bits) } else { bits };
        Ok(if rectifies { format.rectify(builder, bits) } else { bits })
    };
    ty.write(step, to, &(0..ty.count as usize).map(result).collect::<Result<Vec<_>>>()?)
}

impl Arithmetic<'_> {
    /// From bits to bits.
    fn apply(&self, sources: &[Value]) -> Result<Value> {
        let (builder, format) = (self.builder, self.format);
        if let ("copysign", &[sign, size]) = (self.name, sources) {
            return Ok(builder.or(builder.and(sign, format.sign()), builder.and(size, format.nan())));
        }
        let numbers: Vec<Value> = sources.iter().map(|&bits| self.number(bits)).collect();
        let float = numbers.first().ok_or(Unknown)?.ty();
        let call = |name: &str, a| builder.intrinsic(&format!("llvm.{name}"), &[float], &[a]);
        let reciprocal = |a| Operation::Quotient(float.real(1.0), a);
        let result = match (self.name, &*numbers) {
            ("add", &[a, b]) => return Ok(self.round(Operation::Sum(a, b))),
            ("sub", &[a, b]) if self.direction.is_none_or(|each| each == Direction::Nearest) => {
                self.fusable(builder.binary(Opcode::LLVMFSub, a, b))
            }
            ("sub", &[a, b]) => return Ok(self.round(Operation::Sum(a, builder.negate(b)))),
            ("mul", &[a, b]) => return Ok(self.round(Operation::Product(a, b))),
            ("fma" | "mad", &[a, b, c]) => return Ok(self.round(Operation::Fused(a, b, c))),
            ("div", &[a, b]) if self.is_approximate && format == F32 => {
                approximate::divide(builder, a, b, Some(approximate::FAST_DIVISION))
            }
            ("div", &[a, b]) => return Ok(self.round(Operation::Quotient(a, b))),
            ("rcp", &[a]) => return Ok(self.round(reciprocal(a))),
            ("sqrt", &[a]) => return Ok(self.round(Operation::Root(a))),
            ("rsqrt", &[a]) => reciprocal(call("sqrt", a)).nearest(builder),
            ("neg", &[a]) => builder.binary(Opcode::LLVMFSub, float.real(-0.0), a),
            ("abs", &[a]) => call("fabs", a),
            ("sin" | "cos" | "tanh", &[a]) => call(self.name, a),
            ("ex2", &[a]) => call("exp2", a),
            ("lg2", &[a]) => call("log2", a),
            ("min" | "max", [_, _] | [_, _, _]) => self.select(&numbers, sources),
            _ => return Err(Unknown),
        };
        Ok(self.bits(result))
    }

    /// `rcp` and `rsqrt` of a `double`, if they flush, take and give only its higher word.
    fn flush(&self, bits: Value) -> Value {
        match self.format {
            _ if !self.flushes => bits,
            F64 => F64.flush(self.builder, self.builder.and(bits, Value::u64(!0 << 32))),
            format => format.flush(self.builder, bits),
        }
    }

    /// Halves are added and multiplied as such, and so can be fused. All else is at least a `float`.
    fn number(&self, bits: Value) -> Value {
        match (self.format, self.name) {
            (F16, "add" | "sub" | "mul" | "fma") => {
                self.builder.reinterpret(self.flush(bits), Type::float(16))
            }
            (format, _) => format.widen(self.builder, self.flush(bits)),
        }
    }

    fn bits(&self, number: Value) -> Value {
        self.flush(self.format.narrow(self.builder, number, Rounding::NEAREST))
    }

    fn round(&self, operation: Operation) -> Value {
        let direction = self.direction.unwrap_or(Direction::Nearest);
        // A float has enough digits for any other result to be rounded again to a bfloat16. And a half's own
        // rounding would make a normal number of some results that are to be flushed.
        let is_emulated = match (self.format, operation) {
            (BF16, Operation::Fused(..)) => true,
            (F16, Operation::Product(..) | Operation::Fused(..)) => self.flushes,
            _ => false,
        };
        if direction == Direction::Nearest && !is_emulated {
            return self.bits(self.fusable(operation.nearest(self.builder)));
        }
        operation.round(
            self.builder,
            self.format,
            Rounding { direction, flushes: self.flushes, stays_finite: false },
        )
    }

    /// The chip's assembler fuses a product with a sum if neither names a rounding.
    fn fusable(&self, result: Value) -> Value {
        if self.is_in_module && self.direction.is_none() && result.is_instruction() {
            result.allow_contraction();
        }
        result
    }

    /// `min` or `max`.
    fn select(&self, numbers: &[Value], sources: &[Value]) -> Value {
        let (builder, float) = (self.builder, numbers[0].ty());
        let call =
            |name: &str, arguments: &[Value]| builder.intrinsic(&format!("llvm.{name}"), &[float], arguments);
        let size = |&number: &Value| if self.takes_sizes { call("fabs", &[number]) } else { number };
        let select = |a, b| {
            let chosen = call(&format!("{}num", self.name), &[a, b]);
            let has_nan = || builder.or(builder.is_nan(a), builder.is_nan(b));
            if self.keeps_nan {
                builder.select(has_nan(), F32.widen(builder, F32.nan()), chosen)
            } else {
                chosen
            }
        };
        let chosen = numbers[1..].iter().map(size).fold(size(&numbers[0]), select);
        if !self.mixes_signs {
            return chosen;
        }
        // A NaN's sign counts too, and a GPU loses it when it widens a half.
        let signs_differ = is_negative(builder, builder.xor(sources[0], sources[1]));
        let signed = builder.select(signs_differ, builder.negate(chosen), chosen);
        builder.select(builder.is_nan(chosen), chosen, signed)
    }
}
