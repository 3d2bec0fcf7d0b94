//! Refuses the functions of an atomics extension where a pragma has disabled it by name.
//!
//! clang ignores these pragmas. An extension that no pragma names is available, as on every other
//! platform, although the specification starts with all of them disabled.

use std::collections::{HashMap, HashSet};

use super::{line_directives, split_mangled};
use crate::Error;
use crate::ir::Module;
use crate::sites::describe;

fn extension_of(symbol: &str) -> Option<String> {
    let (name, parameters) = split_mangled(symbol)?;
    let extended = ["min", "max", "and", "or", "xor"].contains(&name.strip_prefix("atom_")?);
    let cells = match parameters.strip_prefix("PU3AS")?.as_bytes() {
        [_, b'V', b'l' | b'm', ..] => "int64",
        [b'3', ..] => "local_int32",
        _ => "global_int32",
    };
    Some(format!("cl_khr_{cells}_{}_atomics", if extended { "extended" } else { "base" }))
}

pub fn calls_an_extension(module: Module) -> bool {
    module.functions().into_iter().any(|function| extension_of(&function.name()).is_some())
}

pub fn run(module: Module, preprocessed: &str) -> Result<(), Error> {
    let mut disabled = HashSet::new();
    let mut disabled_at = HashMap::new();
    for (path, number, line) in line_directives::numbered("", preprocessed) {
        let pragma =
            line.trim().strip_prefix("#pragma OPENCL EXTENSION").and_then(|rest| rest.split_once(':'));
        match pragma.map(|(name, behaviour)| (name.trim(), behaviour.trim())) {
            Some((name, "disable")) => _ = disabled.insert(name),
            Some((name, _)) => _ = disabled.remove(name),
            None if line.contains("atom_") => _ = disabled_at.insert((path, number), disabled.clone()),
            None => {}
        }
    }
    let mut log = String::new();
    for call in module.defined_functions().into_iter().flat_map(|function| function.instructions()) {
        let Some(extension) = call.callee_name().and_then(|name| extension_of(&name)) else { continue };
        let Some(frame) = call.frames().into_iter().next() else { continue };
        if disabled_at
            .get(&(&*frame.path, frame.line as usize))
            .is_some_and(|names| names.contains(&*extension))
        {
            log += &format!(
                "{}: error: this function needs {extension}, which is disabled here\n",
                describe(call)
            );
        }
    }
    if log.is_empty() { Ok(()) } else { Err(Error::Source(log)) }
}
