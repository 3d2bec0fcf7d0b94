//! `atomscope targets`: the tables, for one chip or side by side.

use atomscope_atomics::lowering::{Flags, Lowering, Occurrence};
use atomscope_atomics::{Flavor, Op, Operation, Space, Support, Target, Type, Vendor};
use serde_json::{Map, Value, json};

use super::args::{TargetsArgs, TargetsFormat};
use super::explanation::{BASIS, group};
use super::grid::{self, Cell, Tint, plain};
use super::{chips, json};
use crate::terminal::takes_color;

const LEGEND: &str = "A cell is global/shared memory: N native, C a compare-exchange loop, - unsupported. \
                      The atomic is relaxed, at device scope, and its result is used.";

type Table = (String, Vec<Vec<Cell>>);

pub fn describe(args: &TargetsArgs) -> String {
    let flags = args.chip_flags.resolve();
    let targets = args.target.map_or_else(chips, |target| vec![target]);
    if args.format == TargetsFormat::Json {
        return format!("{:#}", document(&targets, flags));
    }
    let mut tables = vec![("Chips".to_owned(), overview(&targets))];
    match args.target {
        Some(target) => {
            tables.extend(target.flavors().iter().filter_map(|&flavor| by_type(target, flavor, flags)))
        }
        None => {
            let (ascend, gpus): (Vec<Target>, Vec<Target>) =
                targets.iter().partition(|target| target.is_ascend());
            tables.push(side_by_side("GPUs", &gpus, Flavor::Plain, flags));
            for &flavor in Target::Dav3510.flavors() {
                tables.push(side_by_side(title(Target::Dav3510, flavor), &ascend, flavor, flags));
            }
        }
    }
    let colored = takes_color(std::io::stdout());
    let write = |(title, rows): &Table| match args.format {
        TargetsFormat::Markdown => format!("## {title}\n\n{}", grid::markdown(rows)),
        _ => format!("{}\n{}", Tint::Strong.paint(title, colored), grid::aligned(rows, colored)),
    };
    let mut parts: Vec<String> = tables.iter().map(write).collect();
    parts.insert(
        1,
        if tables.len() > 1 { format!("{LEGEND}\n{BASIS}.") } else { "It has no atomics.".into() },
    );
    parts.join("\n\n")
}

pub fn letter(support: Support) -> &'static str {
    match support {
        Support::Native => "N",
        Support::CasLoop => "C",
        Support::Unsupported => "-",
    }
}

pub fn vendor_name(target: Target) -> &'static str {
    match target.vendor() {
        Some(Vendor::Nvidia) => "NVIDIA",
        Some(Vendor::Amd) => "AMD",
        Some(_) => "Huawei",
        None => "none",
    }
}

/// Ascend chips with no SIMT mode have no waves.
fn lanes(target: Target) -> Option<u32> {
    target.ascend().is_none_or(|chip| chip.has_simt).then(|| target.wave_width())
}

fn title(target: Target, flavor: Flavor) -> &'static str {
    match flavor {
        Flavor::Dma => "Ascend copies in an atomic mode (SetAtomicAdd, SetAtomicMax, SetAtomicMin)",
        Flavor::Scalar => "Ascend scalar atomics in C++ (AscendC::AtomicAdd and its kin)",
        Flavor::ScalarC => "Ascend scalar atomics in C (asc_atomic_* outside SIMT code)",
        Flavor::Safe => "safeAtomicAdd, safeAtomicMin and safeAtomicMax",
        Flavor::Unsafe => "unsafeAtomicAdd, unsafeAtomicMin and unsafeAtomicMax",
        _ if target.is_ascend() => "Ascend SIMT atomics (asc_atomic_*)",
        _ => "Atomics",
    }
}

fn heading(names: impl IntoIterator<Item = impl ToString>) -> Vec<Cell> {
    names.into_iter().map(|name| (name.to_string(), Tint::Strong)).collect()
}

fn overview(targets: &[Target]) -> Vec<Vec<Cell>> {
    let row = |&target: &Target| {
        let lanes = lanes(target).map_or("-".into(), |lanes| lanes.to_string());
        [target.name(), vendor_name(target), &lanes, target.spec().products].map(plain).into()
    };
    [heading(["target", "vendor", "lanes", "products"])].into_iter().chain(targets.iter().map(row)).collect()
}

/// The operations that a flavour's functions can name.
fn operations(flavor: Flavor) -> impl Iterator<Item = Operation> {
    let all =
        Op::ALL.iter().flat_map(move |&op| Type::ALL.iter().map(move |&ty| Operation { op, ty, flavor }));
    all.filter(|&Operation { op, ty, flavor }| match flavor {
        Flavor::Safe | Flavor::Unsafe => {
            matches!(op, Op::Add | Op::Min | Op::Max) && matches!(ty, Type::F32 | Type::F64)
        }
        _ => op.applies_to(ty),
    })
}

fn lower(target: Target, operation: Operation, flags: Flags) -> [Lowering; 2] {
    [Space::Global, Space::Shared].map(|space| target.lower(&Occurrence::relaxed(operation, space), flags))
}

fn answer(target: Target, operation: Operation, flags: Flags) -> [Support; 2] {
    lower(target, operation, flags).map(|lowering| lowering.support)
}

const NOWHERE: [Support; 2] = [Support::Unsupported; 2];

fn cell([global, shared]: [Support; 2]) -> Cell {
    let text = if [global, shared] == NOWHERE {
        "-".into()
    } else {
        format!("{}/{}", letter(global), letter(shared))
    };
    (text, Tint::Support(global))
}

/// `None` if the chip has nothing of this flavour. A cell is blank where the operation has no meaning.
fn by_type(target: Target, flavor: Flavor, flags: Flags) -> Option<Table> {
    let all: Vec<Operation> = operations(flavor).collect();
    let present: Vec<&Operation> = all.iter().filter(|&&it| answer(target, it, flags) != NOWHERE).collect();
    let is_full = flavor == Flavor::Plain && !target.is_ascend();
    let types: Vec<Type> =
        Type::ALL.iter().copied().filter(|&ty| is_full || present.iter().any(|it| it.ty == ty)).collect();
    let mut rows = vec![heading(["operation"].into_iter().chain(types.iter().map(|ty| ty.name())))];
    for &op in Op::ALL.iter().filter(|&&op| present.iter().any(|it| it.op == op)) {
        let of_type = |&ty: &Type| match (Operation { op, ty, flavor }) {
            operation if all.contains(&operation) => cell(answer(target, operation, flags)),
            _ => plain(""),
        };
        rows.push([plain(op)].into_iter().chain(types.iter().map(of_type)).collect());
    }
    (rows.len() > 1).then(|| (title(target, flavor).into(), rows))
}

/// Types, and then operations, that every chip treats alike share a row. Chips with nothing are left out.
fn side_by_side(title: &str, targets: &[Target], flavor: Flavor, flags: Flags) -> Table {
    let has_any = |&target: &Target| operations(flavor).any(|it| answer(target, it, flags) != NOWHERE);
    let targets: Vec<Target> = targets.iter().copied().filter(has_any).collect();
    let answers =
        |operation| targets.iter().map(|&target| answer(target, operation, flags)).collect::<Vec<_>>();
    let by_op = group(operations(flavor).map(|it| ((it.op, answers(it)), it.ty.name())));
    let mut rows =
        vec![heading(["operations", "types"].into_iter().chain(targets.iter().map(|target| target.name())))];
    let short_name = |op: Op| op.name().replace("compare-exchange", "cas");
    for ((types, answers), ops) in
        group(by_op.into_iter().map(|((op, answers), types)| ((types, answers), short_name(op))))
    {
        if answers.iter().any(|&answer| answer != NOWHERE) {
            rows.push(
                [plain(ops.join(" ")), plain(types.join(" "))]
                    .into_iter()
                    .chain(answers.into_iter().map(cell))
                    .collect(),
            );
        }
    }
    (title.into(), rows)
}

fn document(targets: &[Target], flags: Flags) -> Value {
    let describe = |&target: &Target| {
        let row = |operation: Operation| {
            let [global, shared] = lower(target, operation, flags).map(|lowering| json::lowering(&lowering));
            let Operation { op, ty, flavor } = operation;
            json!({"op": op.name(), "type": ty.name(), "flavor": flavor.name(), "global": global, "shared": shared})
        };
        let rows: Vec<Value> =
            target.flavors().iter().flat_map(|&flavor| operations(flavor)).map(row).collect();
        let (vendor, products, lanes) = (vendor_name(target), target.spec().products, lanes(target));
        (
            target.name().into(),
            json!({"vendor": vendor, "products": products, "lanes": lanes, "operations": rows}),
        )
    };
    json!({"version": 1, "basis": BASIS, "targets": targets.iter().map(describe).collect::<Map<_, _>>()})
}
