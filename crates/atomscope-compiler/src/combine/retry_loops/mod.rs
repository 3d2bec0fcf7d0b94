//! Turns a compare-exchange loop that computes a sum, a maximum or the like into that one atomic.
//!
//! The loop's code stays where it is. The atomic goes before it, its result becomes the loop's guess, and the
//! compare-exchange becomes a success. So whatever the loop hands on is what an attempt that met no rival would, and
//! the optimiser deletes the rest. A loop that hands nothing on is simply passed by.

mod attempt;
mod meaning;
mod shape;

use atomscope_atomics::{Arithmetic, Atomic, Flavor, Op, Operation, Order, Type as Cell};
use atomscope_image::SiteKind;

use self::meaning::{Meaning, Operand, Pick, SpecialCases};
use self::shape::RetryLoop;
use crate::analysis::loops::Loops;
use crate::arithmetic::{self, retry_loop, value_type};
use crate::deterministic::{NAN_WINS, TWIN};
use crate::floats::denormals;
use crate::form::{AtomicCall, Marker, atomics_in};
use crate::ir::{Builder, FloatTest, Opcode, Value};
use crate::sites::Sites;

/// On an atomic that need not write, if a read shows that it would change nothing. That read may be stale.
pub const LOOKS_FIRST: &str = "atomscope-looks-first";
/// On the atomics that stand in for a loop only when its operand is a NaN or a zero.
pub const IS_RARE: &str = "atomscope-rare";

/// Rewrites every such loop of the function. Returns the new atomics' sites.
pub fn recognise(function: Value, sites: &mut Sites) -> Vec<u32> {
    let is_exchange = |call: &AtomicCall| call.described(&sites.sites).operation.op.is_cas();
    if !atomics_in(function).any(|call| is_exchange(&call)) {
        return Vec::new();
    }
    // OpenCL's library keeps a compare-exchange's verdict in a variable.
    function.run_passes("sroa<preserve-cfg>").expect("the pass exists");
    let exchanges: Vec<AtomicCall> = atomics_in(function).filter(is_exchange).collect();
    let (mut loops, mut replaced) = (Loops::new(function).loops, Vec::new());
    for exchange in exchanges {
        // An earlier rewrite may have replaced its operands.
        let Some(Marker::Atomic(exchange)) = Marker::of(exchange.call) else { continue };
        let innermost = loops.iter().rfind(|each| each.body.contains(&exchange.call.block()));
        let Some(found) = innermost.and_then(|each| RetryLoop::of(each, exchange, &sites.sites)) else {
            continue;
        };
        let Some(meaning) = Meaning::of(&found) else { continue };
        // A read could not stand for an ordered update.
        let may_only_read = meaning.may_leave_early || meaning.special_cases.is_some();
        if may_only_read && exchange.described(&sites.sites).sufficient_order() != Order::Relaxed {
            continue;
        }
        // The loop's own arithmetic would flush a denormal that the cell holds, or round a product only with the sum. An
        // exact sum has its own rules.
        let flushes = meaning.operation.ty == Cell::F32 && denormals::are_flushed_in(function);
        if (flushes || meaning.fuses(&found)) && !function.has_attribute(TWIN) {
            continue;
        }
        replaced.push(rewrite(&found, &meaning, sites));
        loops = Loops::new(function).loops;
    }
    if !replaced.is_empty() {
        function.run_passes("sccp,unreachableblockelim,instsimplify,adce").expect("the passes exist");
    }
    replaced
}

/// Returns the new atomic's site.
fn rewrite(found: &RetryLoop, meaning: &Meaning, sites: &mut Sites) -> u32 {
    let (builder, exchange) = (&Builder::before(found.entry), found.exchange);
    let operand = match meaning.operand {
        Operand::Plain(value) => found.hoist(builder, value),
        Operand::Product(left, right) => {
            builder.binary(Opcode::LLVMFMul, found.hoist(builder, left), found.hoist(builder, right))
        }
    };
    let operand = builder.reinterpret(operand, exchange.operand.ty());
    let template =
        AtomicCall { cell: found.hoist(builder, exchange.cell), operand, expected: operand, ..exchange };
    let mut site_for = |operation| {
        let atomic = Atomic { operation, ..exchange.described(&sites.sites) };
        sites.add_like(exchange.site, SiteKind::Atomic(atomic))
    };
    let site = site_for(meaning.operation);
    // The loop's own way with zeros and NaNs may depend on their order, so a twin has another.
    let is_twin = builder.block().function().has_attribute(TWIN);
    let whole = |builder: &Builder| {
        let call = Marker::Atomic(AtomicCall { site, ..template }).emit(builder).located_at(exchange.call);
        if meaning.may_leave_early {
            call.add_attribute(LOOKS_FIRST);
        }
        let lets_nan_in = meaning.special_cases.is_some_and(|cases| cases.operand_nan != Pick::Guess);
        if is_twin && lets_nan_in && meaning.operation.flavor == Flavor::Compared {
            call.add_attribute(NAN_WINS);
        }
        builder.extract(call, 0)
    };
    let old = match meaning.special_cases.filter(|_| !is_twin) {
        None => whole(builder),
        Some(cases) => {
            let [load, swap] = [Op::Load, Op::Cas]
                .map(|op| site_for(Operation { op, flavor: Flavor::Plain, ..meaning.operation }));
            let number = builder.reinterpret(operand, value_type(meaning.operation.ty));
            let is_ordinary = builder.compare_floats(FloatTest::LLVMRealONE, number, number.ty().zero());
            let rare = |builder: &Builder, site, expected, operand| {
                let call = Marker::Atomic(AtomicCall { site, expected, operand, ..template }).emit(builder);
                call.located_at(exchange.call).add_attribute(IS_RARE);
                builder.extract(call, 0)
            };
            builder.choose(is_ordinary, whole, |builder| {
                let update = |builder: &Builder, old| apply(builder, meaning.operation, cases, old, operand);
                let seed = rare(builder, load, operand, operand);
                let exchange = |builder: &Builder, expected, new| rare(builder, swap, expected, new);
                let is_settled = builder.equal(update(builder, seed), seed);
                builder.choose(is_settled, |_| seed, |builder| retry_loop(builder, seed, update, exchange))
            })
        }
    };
    found.guess.replace_uses_with(builder.reinterpret(old, found.guess.ty()));
    found.erase_first_read();
    exchange.call.replace_with(builder.pair(old, Value::bool(true)));
    if let Some(exit) = meaning.bypass {
        exit.phis().for_each(|phi| phi.replace_with(phi.ty().undefined()));
        let used = found.looped.instructions().filter(|each| each.is_used());
        used.for_each(|each| each.replace_uses_with(each.ty().undefined()));
        // The loop keeps a way in, so that it stays well formed until it is deleted.
        builder.branch(Value::bool(true), exit, found.looped.header);
        found.entry.erase();
    }
    site
}

/// What the program's own code makes of the cell, for any operand.
fn apply(builder: &Builder, operation: Operation, cases: SpecialCases, old: Value, operand: Value) -> Value {
    let [held, offered] = [old, operand].map(|bits| builder.reinterpret(bits, value_type(operation.ty)));
    let pick = |pick| match pick {
        Pick::Guess => old,
        Pick::Operand => operand,
        Pick::Call { function, is_guess_first } => {
            let arguments = if is_guess_first { [held, offered] } else { [offered, held] };
            builder.reinterpret(builder.call(held.ty(), function, &arguments), old.ty())
        }
    };
    let is_nan = |value| builder.is_nan(value);
    let nan_stays = operation.flavor == Flavor::Compared;
    let model = Arithmetic { nan_stays, ..Arithmetic::plain(operation.op, operation.ty) };
    let ordinary = arithmetic::apply(builder, model, old, operand, operand);
    let is_tie = builder.compare_floats(FloatTest::LLVMRealOEQ, held, offered);
    let for_nan = builder.select(is_nan(held), pick(cases.both_nan), pick(cases.operand_nan));
    builder.select(is_nan(offered), for_nan, builder.select(is_tie, pick(cases.tie), ordinary))
}
