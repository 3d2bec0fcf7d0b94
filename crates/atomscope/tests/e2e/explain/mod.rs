//! `atomscope explain` and `atomscope targets`.

mod against_clang;
mod formats;
mod sites;
mod spellings;

use serde_json::Value;

use crate::project::Project;

/// The sites of `atomscope explain --format json` with these arguments.
fn explain(project: &Project, arguments: &str) -> Vec<Value> {
    let outcome = project.atomscope(&format!("explain --format json {arguments}")).exits(0);
    let document: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(document["version"], 1);
    document["sites"].as_array().unwrap().clone()
}

/// Some fields of a site, as "3 add f32".
fn fields(site: &Value, names: &str) -> String {
    let word = |name| site[name].as_str().map_or_else(|| site[name].to_string(), String::from);
    names.split(' ').map(word).collect::<Vec<_>>().join(" ")
}
