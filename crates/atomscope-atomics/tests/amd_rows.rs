//! Compiles every AMD row of the tables with LLVM, and reads the instructions.

mod common;

use std::collections::HashMap;
use std::process::{Command, Output};

use atomscope_atomics::lowering::llvm::Function;
use atomscope_atomics::lowering::{Flags, Occurrence, Primitive};
use atomscope_atomics::{Flavor, Op, Operation, Scope, Space, Spaces, Support, Target, Type, Vendor};
use common::{SPACES, assert_none, chips, feed, fences, operations};

type Row = (Occurrence, Flags);

fn llc(target: Target, module: &str) -> Output {
    feed(Command::new("llc-22").args(["-mtriple=amdgcn-amd-amdhsa", &format!("-mcpu={target}")]), module)
}

fn definition(target: Target, (occurrence, flags): &Row, name: &str) -> String {
    Function::new(target, occurrence, *flags).unwrap().definition(name)
}

/// The lines of each row's machine code. Rows with the same IR are compiled once.
fn compile(target: Target, rows: &[Row]) -> Vec<Vec<String>> {
    let (mut module, mut numbers) = (String::new(), HashMap::new());
    let number = |row| {
        let next = numbers.len();
        *numbers.entry(definition(target, row, "")).or_insert_with(|| {
            module += &definition(target, row, &format!("row{next}"));
            next
        })
    };
    let order: Vec<usize> = rows.iter().map(number).collect();
    let output = llc(target, &module);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let assembly = String::from_utf8(output.stdout).unwrap();
    let bodies: Vec<&str> =
        assembly.split("\nrow").skip(1).map(|rest| rest.split(".Lfunc_end").next().unwrap()).collect();
    order
        .into_iter()
        .map(|number| bodies[number].lines().map(|line| line.trim().to_owned()).collect())
        .collect()
}

fn mnemonics(code: &[String]) -> impl Iterator<Item = String> {
    // A load into half a register is the same load.
    let whole = |word: &str| word.replace("_d16_b16", "_u16").replace("_d16", "");
    code.iter().filter_map(|line| line.split_whitespace().next()).map(whole)
}

fn check_atomics(rows: &[Row]) {
    let mut disagreements = Vec::new();
    for target in chips(Vendor::Amd) {
        let is_supported = |row: &&Row| target.lower(&row.0, row.1).support != Support::Unsupported;
        let rows: Vec<Row> = rows.iter().filter(is_supported).copied().collect();
        for (row, code) in rows.iter().zip(compile(target, &rows)) {
            let lowering = target.lower(&row.0, row.1);
            let loops = code.iter().any(|line| line.contains("Loop Header"));
            let support = if loops { Support::CasLoop } else { Support::Native };
            if support != lowering.support || !mnemonics(&code).any(|each| Some(each) == lowering.instruction)
            {
                let memory = ["ds_", "global_", "flat_"];
                let found: Vec<_> = mnemonics(&code)
                    .filter(|word| memory.iter().any(|kind| word.starts_with(kind)))
                    .collect();
                disagreements
                    .push(format!("{target} {row:?}: \n  LLVM has {support} {found:?}, not {lowering:?}"));
            }
        }
    }
    assert_none(&disagreements);
}

#[test]
fn every_operation_type_and_space() {
    let rows = operations().flat_map(|operation| SPACES.map(|space| Occurrence::relaxed(operation, space)));
    check_atomics(&rows.map(|row| (row, Flags::default())).collect::<Vec<_>>());
}

#[test]
fn the_support_table_is_the_answer_under_the_defaults() {
    for target in chips(Vendor::Amd) {
        for operation in operations() {
            for (&flavor, space) in
                target.flavors().iter().flat_map(|it| [(it, Space::Global), (it, Space::Shared)])
            {
                let operation = Operation { flavor, ..operation };
                let lowering = target.lower(&Occurrence::relaxed(operation, space), Flags::default());
                assert_eq!(
                    lowering.support,
                    target.support(operation, space),
                    "{target} {operation:?} {space}"
                );
            }
        }
    }
}

/// One operation of each kind that LLVM tells apart, under every circumstance that matters to any.
#[test]
fn flags_scopes_and_unused_results() {
    use Op::*;
    use Type::*;
    let plain = [(Add, U32), (Exchange, U64), (Sub, U32), (Max, I64), (Or, U16), (Inc, U32)]
        .into_iter()
        .chain([(Add, F32), (Add, F64), (Min, F32), (Max, F64), (Add, F16x2), (Add, Bf16x2)])
        .map(|(op, ty)| Operation { op, ty, flavor: Flavor::Plain });
    let flavored =
        [(Add, Flavor::Safe), (Add, Flavor::Unsafe), (Max, Flavor::Unsafe), (Max, Flavor::Compared)];
    let mut rows = Vec::new();
    for operation in plain.chain(flavored.map(|(op, flavor)| Operation { op, ty: F32, flavor })) {
        for (space, choices) in
            SPACES.into_iter().flat_map(|space| (0..64).map(move |choices| (space, choices)))
        {
            let [unused, system, fine_grained_memory, remote_memory, ignore_denormals, flush_denormals] =
                std::array::from_fn(|bit| choices >> bit & 1 == 1);
            let minds_denormals = (operation.op, operation.ty, operation.flavor) == (Add, F32, Flavor::Plain);
            if space == Space::Shared && choices > 1
                || (ignore_denormals || flush_denormals) && !minds_denormals
            {
                continue;
            }
            let mut occurrence = Occurrence { result_used: !unused, ..Occurrence::relaxed(operation, space) };
            if let (Primitive::Atomic(atomic), true) = (&mut occurrence.primitive, system) {
                atomic.scope = Some(Scope::System);
            }
            let flags = Flags {
                fine_grained_memory,
                remote_memory,
                ignore_denormals,
                flush_denormals,
                wave64: false,
            };
            rows.push((occurrence, flags));
        }
    }
    check_atomics(&rows);
}

#[test]
fn llvm_refuses_what_the_table_calls_unsupported() {
    for target in chips(Vendor::Amd) {
        let rows =
            operations().flat_map(|operation| SPACES.map(|space| Occurrence::relaxed(operation, space)));
        let rows = rows.filter(|row| target.lower(row, Flags::default()).support == Support::Unsupported);
        let name = |(index, row)| definition(target, &(row, Flags::default()), &format!("row{index}"));
        let definitions: Vec<String> = rows.enumerate().map(name).collect();
        let log = String::from_utf8(llc(target, &definitions.concat()).stderr).unwrap();
        assert!(!definitions.is_empty());
        assert_eq!(log.matches("error: unsupported").count(), definitions.len(), "{log}");
    }
}

#[test]
fn every_fence() {
    let rows = [Spaces::ALL, Spaces::GLOBAL, Spaces::SHARED].into_iter().flat_map(fences);
    let rows: Vec<Row> = rows.map(|row| (row, Flags::default())).collect();
    let mut disagreements = Vec::new();
    for target in chips(Vendor::Amd) {
        for (row, code) in rows.iter().zip(compile(target, &rows)) {
            let listed = target.lower(&row.0, row.1).instruction.unwrap_or_default();
            let on_caches = |word: &String| word.starts_with("buffer_") || word.starts_with("global_");
            let found = mnemonics(&code).filter(on_caches).collect::<Vec<_>>().join("; ");
            let only_waits = found.is_empty() && mnemonics(&code).any(|word| word == listed);
            if found != listed && !only_waits {
                disagreements.push(format!("{target} {row:?}: LLVM has {found:?}, not {listed:?}"));
            }
        }
    }
    assert_none(&disagreements);
}
