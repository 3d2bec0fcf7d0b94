//! Turns the C math library's names, and LLVM's intrinsics for them, into libclc's, which every back
//! end has. The exact operations stay instructions.

use crate::ir::{Builder, Module, Opcode, Type, Value};

/// C names, and the intrinsics that both back ends compute exactly.
const EXACT: [(&str, &str); 12] = [
    ("sqrt", "sqrt"),
    ("fabs", "fabs"),
    ("floor", "floor"),
    ("ceil", "ceil"),
    ("trunc", "trunc"),
    ("rint", "rint"),
    ("nearbyint", "rint"),
    ("round", "round"),
    ("fma", "fma"),
    ("fmin", "minnum"),
    ("fmax", "maxnum"),
    ("copysign", "copysign"),
];

const IN_LIBCLC: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh cospi erf erfc exp exp10 exp2 expm1 \
    fdim fmod frexp hypot ldexp lgamma log log10 log1p log2 logb modf nextafter pow remainder remquo rsqrt sin \
    sinh sinpi tan tanh tgamma";

/// C names that round to an integer type, and how.
const TO_INTEGER: [(&str, &str); 4] =
    [("lrint", "rint"), ("llrint", "rint"), ("lround", "round"), ("llround", "round")];

pub fn run(module: Module) {
    for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
        for call in function.call_sites() {
            if let Some(replacement) = translate(&Builder::before(call), call, &function.name()) {
                call.replace_with(replacement);
            }
        }
    }
    // NVPTX expands `frem` to a formula that is wrong for large quotients.
    for instruction in module.defined_functions().into_iter().flat_map(Value::instructions) {
        if instruction.is_op(Opcode::LLVMFRem) && is_c_float(instruction.ty()) {
            let remainder =
                call_libclc(&Builder::before(instruction), instruction.ty(), "fmod", &instruction.operands());
            instruction.replace_with(remainder);
        }
    }
}

fn is_c_float(ty: Type) -> bool {
    ty == Type::float(32) || ty == Type::float(64)
}

fn translate(builder: &Builder, call: Value, symbol: &str) -> Option<Value> {
    let arguments = call.arguments();
    let first = *arguments.first()?;
    let ty = first.ty();
    let (name, is_intrinsic) = match symbol.strip_prefix("llvm.") {
        Some(intrinsic) => (intrinsic.split('.').next()?, true),
        None if ty == Type::float(32) => (symbol.strip_suffix('f')?, false),
        None => (symbol, false),
    };
    if !is_c_float(ty) {
        return None;
    }
    let lookup =
        |table: &[(&str, &str)]| table.iter().find(|row| row.0 == name).map(|row| format!("llvm.{}", row.1));
    if let Some(intrinsic) = lookup(&EXACT) {
        return (!is_intrinsic).then(|| builder.intrinsic(&intrinsic, &[ty], &arguments));
    }
    if let Some(rounding) = lookup(&TO_INTEGER) {
        let rounded = builder.intrinsic(&rounding, &[ty], &arguments);
        return Some(builder.cast(Opcode::LLVMFPToSI, rounded, call.ty()));
    }
    Some(match name {
        "powi" => call_libclc(builder, ty, "pown", &arguments),
        // libclc follows OpenCL, where a NaN gives the greatest integer. CUDA and HIP give the least.
        "ilogb" if !is_intrinsic => {
            let is_nan = builder.is_nan(first);
            builder.select(is_nan, Value::u32(1 << 31), call_libclc(builder, call.ty(), name, &arguments))
        }
        "scalbn" => call_libclc(builder, ty, "ldexp", &arguments),
        "sincos" | "sincospi" => {
            let part = |function: &str| call_libclc(builder, ty, &name.replace("sincos", function), &[first]);
            let (sine, cosine) = (part("sin"), part("cos"));
            if is_intrinsic {
                builder.pair(sine, cosine)
            } else {
                builder.store(sine, *arguments.get(1)?);
                builder.store(cosine, *arguments.get(2)?)
            }
        }
        // The intrinsics return both results; the functions store the second.
        "frexp" | "modf" if is_intrinsic => {
            let second = call.ty().field(1)?;
            let slot = builder.slot(second);
            let result = call_libclc(builder, ty, name, &[first, slot]);
            builder.pair(result, builder.load(second, slot))
        }
        _ if IN_LIBCLC.split_whitespace().any(|known| known == name) => {
            call_libclc(builder, call.ty(), name, &arguments)
        }
        _ => return None,
    })
}

pub fn call_libclc(builder: &Builder, result: Type, name: &str, arguments: &[Value]) -> Value {
    let float = if arguments[0].ty() == Type::float(32) { "f" } else { "d" };
    let code = |argument: &Value| match argument.ty() {
        ty if ty.is_pointer() => format!("P{}", if name == "modf" { float } else { "i" }),
        ty if ty.int_bits().is_some() => "i".into(),
        _ => float.to_owned(),
    };
    let codes: String = arguments.iter().map(code).collect();
    let symbol = format!("_Z{}{name}{codes}", name.len());
    // A C++ overload of the program's has the same mangled name, and may be what is calling.
    if let Some(own) = builder.module().function(&symbol).filter(|function| !function.is_declaration()) {
        own.set_name(&format!("{symbol}.own"));
    }
    builder.call_named(result, &symbol, arguments)
}
