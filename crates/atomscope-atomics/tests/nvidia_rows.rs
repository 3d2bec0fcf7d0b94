//! Assembles every NVIDIA row of the tables with `ptxas`, and reads the machine code with `nvdisasm`.
//! `scripts/check-nvidia-tables` finds version 12.9 of both, which still has sm_70, and runs this.

mod common;

use std::collections::{HashMap, HashSet};
use std::process::Command;

use atomscope_atomics::lowering::llvm::Function;
use atomscope_atomics::lowering::{Flags, Occurrence, Primitive, TrapKind};
use atomscope_atomics::{Op, Operation, Order, Scope, Space, Spaces, Support, Target, Type, Vendor};
use common::{SPACES, assert_none, chips, feed, fences, operations};

/// The machine code, or what `ptxas` had against the PTX.
fn assemble(target: Target, ptx: &str) -> Result<String, String> {
    let directory = tempfile::tempdir().unwrap();
    let (source, object) = (directory.path().join("rows.ptx"), directory.path().join("rows.o"));
    std::fs::write(&source, ptx).unwrap();
    let output =
        feed(Command::new("ptxas").args(["-c", "-arch", target.name(), "-o"]).args([&object, &source]), "");
    if !output.status.success() {
        return Err(String::from_utf8(output.stderr).unwrap());
    }
    Ok(String::from_utf8(feed(Command::new("nvdisasm").arg("-c").arg(object), "").stdout).unwrap())
}

/// Each row's PTX and machine code.
fn compile(target: Target, rows: &[Occurrence]) -> Vec<(String, String)> {
    let define = |(index, row)| {
        Function::new(target, row, Flags::default()).unwrap().definition(&format!("row{index}"))
    };
    let module: String = rows.iter().enumerate().map(define).collect();
    let mut llc = Command::new("llc-22");
    let output = feed(
        llc.args(["-mtriple=nvptx64-nvidia-cuda", "-mattr=+ptx87", &format!("-mcpu={target}")]),
        &module,
    );
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let ptx = String::from_utf8(output.stdout).unwrap();
    let machine = assemble(target, &ptx).unwrap_or_else(|log| panic!("{target}: {log}"));
    let sections = machine.split("\n.text.row").skip(1).map(|section| section.split_once(':').unwrap());
    let sections: HashMap<usize, &str> =
        sections.map(|(index, code)| (index.parse().unwrap(), code)).collect();
    let functions = ptx.split("Begin function row").skip(1).enumerate();
    functions.map(|(index, ptx)| (ptx.to_owned(), sections[&index].to_owned())).collect()
}

/// The atomic instructions that a branch leads back over, and the others.
fn atomics(machine: &str) -> (Vec<&str>, Vec<&str>) {
    let lines: Vec<&str> = machine.lines().collect();
    let mut repeated = HashSet::new();
    for (end, line) in lines.iter().enumerate().filter(|(_, line)| line.contains(" BRA")) {
        let label = line.split(['(', ')']).nth(1).unwrap_or_default();
        repeated.extend(
            lines[..end].iter().position(|line| line.strip_suffix(':') == Some(label)).unwrap_or(end)..end,
        );
    }
    let (mut in_loops, mut others) = (Vec::new(), Vec::new());
    for (index, line) in lines.iter().enumerate() {
        let found = line.split_whitespace().find(|word| word.starts_with("ATOM") || word.starts_with("RED."));
        if repeated.contains(&index) { &mut in_loops } else { &mut others }.extend(found);
    }
    (in_loops, others)
}

fn atomic_rows() -> impl Iterator<Item = (Operation, Space, Occurrence)> {
    operations()
        .flat_map(|operation| SPACES.map(|space| (operation, space, Occurrence::relaxed(operation, space))))
}

#[test]
#[ignore = "needs ptxas and nvdisasm 12.9"]
fn every_supported_row_is_native_or_a_loop_as_listed() {
    let (mut disagreements, mut count) = (Vec::new(), 0);
    for target in chips(Vendor::Nvidia) {
        let lower = |row: &Occurrence| target.lower(row, Flags::default());
        let rows: Vec<_> =
            atomic_rows().filter(|row| lower(&row.2).support != Support::Unsupported).collect();
        let compiled = compile(target, &rows.iter().map(|row| row.2).collect::<Vec<_>>());
        for ((operation, space, row), (ptx, machine)) in rows.iter().zip(compiled) {
            let (lowering, (in_loops, others)) = (lower(row), atomics(&machine));
            // Through a generic pointer, a loop for shared memory may stand beside the instruction.
            let has_instruction = !others.is_empty() && (*space == Space::Generic || in_loops.is_empty());
            let support = match operation.op {
                Op::Load | Op::Store if in_loops.is_empty() => Support::Native,
                _ if has_instruction => Support::Native,
                _ if in_loops.iter().any(|word| word.contains(".CAS")) => Support::CasLoop,
                _ => Support::Unsupported,
            };
            let flushes = others.iter().any(|word| word.contains(".FTZ"));
            if support != lowering.support
                || flushes != lowering.traps.iter().any(|trap| trap.kind == TrapKind::Denormals)
                || !ptx.contains(lowering.instruction.as_deref().unwrap())
            {
                disagreements.push(format!(
                    "{target} {operation:?} {space}: {in_loops:?} {others:?}, not {lowering:?}"
                ));
            }
            count += 1;
        }
    }
    assert_none(&disagreements);
    println!("{count} rows agree with the machine code");
}

/// The instruction that PTX would have for the operation, written without a look at the tables.
fn imagined(Operation { op, ty, .. }: Operation, space: Space) -> Vec<String> {
    let (bits, element) = (ty.bits(), ty.element());
    let name = match op {
        Op::Exchange => "exch",
        Op::Cas | Op::WeakCas => "cas",
        Op::Sub => "add",
        _ => op.name(),
    };
    let space = if space == Space::Generic { String::new() } else { format!(".{space}") };
    let write = |suffix: String, value: String| {
        let operands = if op.is_cas() { format!("{value}, {value}") } else { value.clone() };
        format!("atom.relaxed.gpu{space}.{name}.{suffix} {value}, [r64], {operands};")
    };
    let (whole, exact) = (format!("r{}", bits.max(16)), if element.bits() == 16 { "noftz." } else { "" });
    match op {
        _ if op.moves_bits() => vec![write(format!("b{bits}"), whole)],
        Op::And | Op::Or | Op::Xor | Op::Nand => vec![write(format!("b{bits}"), whole)],
        Op::Min | Op::Max if ty.is_signed() => vec![write(format!("s{bits}"), whole)],
        _ if ty.is_integer() => vec![write(format!("u{bits}"), whole)],
        _ if ty.elements() == 1 => vec![write(format!("{exact}{ty}"), whole)],
        _ => {
            let registers = vec![format!("r{}", element.bits()); ty.elements() as usize].join(", ");
            let vector = write(format!("{exact}v{}.{element}", ty.elements()), format!("{{{registers}}}"));
            vec![write(format!("{exact}{ty}"), whole), vector]
        }
    }
}

#[test]
#[ignore = "needs ptxas and nvdisasm 12.9"]
fn ptxas_refuses_the_instructions_that_the_table_does_without() {
    let (mut disagreements, mut count) = (Vec::new(), 0);
    for target in chips(Vendor::Nvidia) {
        let accepts = |instruction: &str| {
            let registers = ".reg .b16 r16; .reg .b32 r32; .reg .b64 r64; .reg .b128 r128;";
            let head = format!(".version 8.7\n.target {target}\n.address_size 64");
            assemble(target, &format!("{head}\n.visible .func row() {{ {registers} {instruction} ret; }}"))
                .is_ok()
        };
        let mut verdicts = HashMap::new();
        for (operation, space, row) in atomic_rows().filter(|row| !matches!(row.0.op, Op::Load | Op::Store)) {
            let lowering = target.lower(&row, Flags::default());
            let stands_in = |text: &String| text.contains(".cas.") && !operation.op.is_cas();
            let is_direct = lowering.instruction.is_some_and(|text| !stands_in(&text))
                && !(operation.op.is_cas() && matches!(operation.ty, Type::I8 | Type::U8));
            let mut forms = imagined(operation, space).into_iter();
            if forms.any(|form| *verdicts.entry(form).or_insert_with_key(|form| accepts(form))) != is_direct {
                disagreements
                    .push(format!("{target} {operation:?} {space}: the table's {is_direct} is wrong"));
            }
            count += usize::from(!is_direct);
        }
    }
    assert_none(&disagreements);
    println!("{count} rows have no PTX instruction, as listed");
}

#[test]
#[ignore = "needs ptxas and nvdisasm 12.9"]
fn every_order_and_scope_assembles_where_it_is_listed() {
    let mut rows: Vec<Occurrence> = fences(Spaces::ALL).collect();
    for (&order, &scope) in
        Order::ALL.iter().flat_map(|order| Scope::ALL.iter().map(move |scope| (order, scope)))
    {
        for (_, _, mut row) in atomic_rows().filter(|row| row.0.ty == Type::U32 && row.0.op <= Op::Add) {
            if let Primitive::Atomic(atomic) = &mut row.primitive {
                (atomic.order, atomic.scope) = (Some(order), Some(scope));
            }
            rows.push(row);
        }
    }
    for target in chips(Vendor::Nvidia) {
        let lower = |row: &Occurrence| target.lower(row, Flags::default());
        let rows: Vec<_> = rows.iter().copied().filter(|row| lower(row).support == Support::Native).collect();
        for (row, (ptx, machine)) in rows.iter().zip(compile(target, &rows)) {
            let listed = lower(row).instruction.unwrap_or_default();
            assert!(listed.split("; ").all(|step| ptx.contains(step)), "{target} {row:?}: {ptx}");
            assert_eq!(
                listed.contains("fence.sc"),
                machine.contains("MEMBAR.SC"),
                "{target} {row:?}: {machine}"
            );
        }
        let cluster =
            format!(".version 8.7\n.target {target}\n.visible .func row() {{ fence.sc.cluster; ret; }}");
        let cluster = cluster.replace("\n.visible", "\n.address_size 64\n.visible");
        assert_eq!(assemble(target, &cluster).is_ok(), target.has_scope(Scope::Cluster), "{target}");
    }
}
