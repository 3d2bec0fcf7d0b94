//! `--deterministic`: gives each kernel with float atomics a *twin*, whose results do not depend on their order.
//!
//! A twin is one more kernel to the back ends, and the runtime launches it in the other's place. Its sums stay atomics,
//! and the accesses that could see them get a note, so every pass treats a twin as it would the program's own code. Only
//! [`lower`] turns both into calls of `support/sums`, which keeps exact totals beside the cells.

mod accesses;
mod extremes;
mod library;
mod lower;
mod observers;
mod refusals;
mod resident;
mod rivals;
mod sum;
mod visits;
mod workspace;

use atomscope_atomics::{Op, Scope};
use atomscope_image::sums::{POOL_SYMBOL, ROUND_SYMBOL, Twin};
use atomscope_image::{Code, CodeKind, Language, Location, Manifest, Remark};

pub use self::extremes::NAN_WINS;
pub use self::library::link;
pub use self::lower::lower;
use self::refusals::Refusal;
pub use self::resident::{add_tables, suits_table};
use self::sum::Sum;
pub use self::workspace::allow_table;
use crate::analysis::calls::CallGraph;
use crate::combine::{Roots, retry_loops};
use crate::derive::Unit;
use crate::form::{Marker, atomics_in};
use crate::ir::{Module, Value};
use crate::sites::Sites;
use crate::{Error, ascend};

/// The attribute of a twin.
pub const TWIN: &str = "atomscope-twin";

pub struct Twins {
    /// The unit's, with the twins and their sites.
    pub manifest: Manifest,
    twins: Vec<Twin>,
    /// For each twin, where its sums are.
    sums: Vec<Vec<Location>>,
}

impl Twins {
    /// Completes what a back end has made of the unit.
    pub fn describe_in(self, code: &mut Code) {
        let first = code.kernels.len() - self.twins.len();
        for (kernel, sums) in code.kernels[first..].iter_mut().zip(self.sums) {
            let remark = |location| Remark { location, text: "summed exactly".into() };
            kernel.iter_mut().for_each(|kernel| kernel.remarks.extend(sums.iter().copied().map(remark)));
        }
        code.twins = self.twins;
    }
}

/// Appends the twins to the unit's kernels, if there are any.
pub fn add_twins(unit: &mut Unit, kind: CodeKind) -> Option<Twins> {
    if matches!(kind, CodeKind::Checked(_)) {
        return None;
    }
    let (graph, mut twins, mut places) = (CallGraph::new(unit.module), Vec::new(), Vec::new());
    for (of, kernel) in (0..).zip(unit.kernels.clone()) {
        let Ok(kernel) = kernel else { continue };
        let reached = graph.reachable(kernel);
        if !reached
            .iter()
            .flat_map(|each| each.instructions())
            .any(|each| depends_on_order(each, &unit.sites))
        {
            continue;
        }
        let function = kernel.clone_function();
        let built = build(function, &reached[1..], unit.manifest, of as usize, kind, &mut unit.sites);
        let sums = built.as_deref().unwrap_or_default();
        let is_system_wide = sums.iter().any(|sum| sum.atomic.scope.is_none_or(|it| it == Scope::System));
        twins.push(Twin { of, has_sums: !sums.is_empty(), is_system_wide });
        places.push(sums.iter().map(|sum| unit.sites.sites[sum.call.site as usize].location).collect());
        unit.kernels.push(built.map(|_| function).map_err(Refusal::into_message));
        if unit.kernels.last().is_some_and(Result::is_err) {
            function.delete();
        }
    }
    (!twins.is_empty()).then(|| {
        let mut manifest = unit.manifest.with_twins(&twins);
        manifest.sites.clone_from(&unit.sites.sites);
        Twins { manifest, twins, sums: places }
    })
}

/// A copy of a GPU's finished module that lacks the twins and all that only they need, if it has any.
pub fn without_twins(module: Module) -> Result<Option<Module>, Error> {
    if !module.functions().into_iter().any(|function| function.has_attribute(TWIN)) {
        return Ok(None);
    }
    let copy = module.duplicate();
    copy.functions().into_iter().filter(|function| function.has_attribute(TWIN)).for_each(Value::delete);
    copy.function(ROUND_SYMBOL).into_iter().chain(copy.variable(POOL_SYMBOL)).for_each(Value::delete);
    copy.run_passes("globaldce")?;
    Ok(Some(copy))
}

/// Whether it is a float atomic that the option must change or refuse.
fn depends_on_order(instruction: Value, sites: &Sites) -> bool {
    let Some(Marker::Atomic(call)) = Marker::of(instruction) else {
        return refusals::reduces_floats_in_hardware(instruction)
            || ascend::may_update_floats(instruction, &sites.sites);
    };
    let atomic = call.described(&sites.sites);
    sum::computes_on_floats(atomic)
        || refusals::exchanges_computed_float(call, atomic)
        || refusals::exchanges_rival_floats(call, atomic)
}

/// Makes a twin of a kernel's copy, and returns its sums.
fn build(
    twin: Value,
    callees: &[Value],
    manifest: &Manifest,
    index: usize,
    kind: CodeKind,
    sites: &mut Sites,
) -> Result<Vec<Sum>, Refusal> {
    twin.add_attribute(TWIN);
    if manifest.language == Language::Ascend {
        ascend::spell_out_float_updates(twin, sites);
    }
    retry_loops::recognise(twin, sites);
    refusals::check_callees(callees, sites)?;
    refusals::check_atomics(twin, sites)?;

    let (mut sums, reached) = (Vec::new(), [&[twin], callees].concat());
    for call in atomics_in(twin).collect::<Vec<_>>() {
        let atomic = call.described(&sites.sites);
        match atomic.operation.op {
            _ if !sum::computes_on_floats(atomic) => {}
            Op::Min | Op::Max => extremes::settle_ties(call.call, sites),
            _ => sums.extend(Sum::make_exact(call.call, &reached, sites)),
        }
    }
    let roots = Roots { function: twin, kernel: &manifest.kernels[index], manifest };
    refusals::check_neighbours(&roots, &sums, sites)?;
    if kind == CodeKind::Ptx {
        refusals::check_room_for_lease(twin, &sums)?;
    }
    observers::mark(twin, callees, &sums, sites)?;
    sums.iter().for_each(|sum| sum.add_fences(sites));
    Ok(sums)
}
