//! The explanation as JSON. Fields may be added, and none changes its meaning.

use atomscope_atomics::Target;
use atomscope_atomics::lowering::Lowering;
use serde_json::{Map, Value, json};

use super::explanation::{BASIS, Explanation, Place, Site};

pub fn document(explanation: &Explanation) -> Value {
    json!({
        "version": 1,
        "basis": BASIS,
        "flags": explanation.flag_names,
        "sites": explanation.sites.iter().map(|each| site(explanation, each)).collect::<Vec<_>>(),
        "notes": explanation.notes,
    })
}

pub fn lowering(lowering: &Lowering) -> Value {
    let traps = lowering.traps.iter().map(|trap| json!({"kind": trap.kind.name(), "message": trap.message}));
    json!({
        "support": lowering.support.name(),
        "instruction": lowering.instruction,
        "traps": traps.collect::<Vec<_>>(),
        "notes": lowering.notes,
    })
}

fn site(explanation: &Explanation, site: &Site) -> Value {
    let on = |&target: &Target| {
        let verdict = explanation.verdict(site, target);
        let mut value = lowering(&verdict.lowering);
        value["compiled"] = verdict.compiled.into();
        for ((_, kind), code) in site.code.iter().filter(|(key, _)| key.0 == target) {
            value[kind.name()] = code.as_str().into();
        }
        (target.name().into(), value)
    };
    let spellings =
        site.spellings().map(|(key, _, it)| (key.into(), json!({"code": it.code, "remarks": it.remarks})));
    let place = |place: &Place| json!({"file": place.file, "line": place.line, "column": place.column});
    let description = site.describe();
    json!({
        "file": site.place.file,
        "line": site.place.line,
        "column": site.place.column,
        "language": site.language,
        "functions": site.functions,
        "callers": site.callers.iter().map(place).collect::<Vec<_>>(),
        "op": description.op,
        "type": description.ty,
        "space": description.space,
        "order": description.order,
        "failure_order": description.failure_order,
        "scope": description.scope,
        "flavor": description.flavor.map(|flavor| flavor.name()),
        "result_used": description.result_used,
        "targets": explanation.targets.iter().map(on).collect::<Map<_, _>>(),
        "spellings": Map::from_iter(spellings),
    })
}
