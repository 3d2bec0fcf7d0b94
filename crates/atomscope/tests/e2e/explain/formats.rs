//! The page, the emitted code, and the tables as the manual shows them.

use std::fs;
use std::path::Path;

use atomscope_atomics::lowering::{Flags, Occurrence};
use atomscope_atomics::{Flavor, Op, Operation, Space, Support, Target, Type};
use serde_json::Value;

use super::explain;
use crate::project::Project;

const FLOAT_ADD: &str = "kernel void k(global atomic_float *p) { atomic_fetch_add(p, 1.f); }";

#[test]
fn the_page_keeps_the_users_text_as_text() {
    let source = format!("{FLOAT_ADD} // </td><script>alert(\"&amp;\")</script>\x1b[2J");
    let project = Project::with(&[("<b>.cl", &source)]);
    project.atomscope("explain <b>.cl --format html -o page.html").exits(0);
    let page = fs::read_to_string(project.path("page.html")).unwrap();
    assert!(
        page.contains("&lt;/td&gt;&lt;script&gt;alert(&quot;&amp;amp;&quot;)")
            && page.contains("&lt;b&gt;.cl")
    );
    for forbidden in ["<script", "<b>", "src=", "url(", "<link", "\x1b"] {
        assert!(!page.contains(forbidden), "{forbidden}");
    }
    assert_eq!(page.matches("<td class=\"cell ").count(), 18);
    assert!(!project.atomscope("explain <b>.cl").exits(0).stdout.contains('\x1b'));
}

#[test]
fn the_emitted_code_has_the_instruction_of_the_table() {
    let project = Project::with(&[(
        "a.cl",
        &format!("{FLOAT_ADD}\nint g(local int *p) {{ return atomic_max(p, 1); }}"),
    )]);
    for site in explain(&project, "a.cl --emit ptx,amdgcn --target sm_70,sm_100,gfx908,gfx1201") {
        for (chip, verdict) in site["targets"].as_object().unwrap() {
            let code = verdict[if chip.starts_with("sm") { "ptx" } else { "amdgcn" }].as_str().unwrap();
            assert!(
                verdict["instruction"].as_str().unwrap().split("; ").all(|step| code.contains(step)),
                "{code}"
            );
            assert_eq!(
                code.contains("atomicrmw") && code.contains("syncscope(\"agent"),
                chip.starts_with("gfx")
            );
        }
    }
}

#[test]
fn our_own_ptx_has_the_instruction_of_the_table() {
    let snapshot = fs::read_to_string(crate::harness::path("snapshots/ptx-operations.txt")).unwrap();
    let mut compared = 0;
    for line in snapshot.lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        let (op, ty) = (Op::from_name(words[0]).unwrap(), Type::from_name(words[1]).unwrap());
        let row = Occurrence::relaxed(
            Operation { op, ty, flavor: Flavor::Plain },
            Space::from_name(words[2]).unwrap(),
        );
        let lowering = Target::Sm90.lower(&row, Flags::default());
        // The back end does without vector instructions, so that its PTX suits older chips too.
        if let Some(instruction) =
            lowering.instruction.filter(|it| lowering.support == Support::Native && !it.contains(".v"))
        {
            assert!(line.ends_with(&instruction), "{line}: the table has {instruction}");
            compared += 1;
        }
    }
    assert!(compared > 50);
}

#[test]
fn targets_shows_one_chips_operations_by_type() {
    let project = Project::with(&[]);
    let table = project.atomscope("targets dav-2002").exits(0).stdout;
    assert!(table.ends_with("operation  i16  f16  f32\nadd        N/-  N/-  N/-\n"), "{table}");
    assert!(project.atomscope("targets dav-3102").exits(0).stdout.contains("It has no atomics"));
    let support = |flags: &str| {
        let outcome = project.atomscope(&format!("targets gfx90a --format json {flags}")).exits(0);
        let document: Value = serde_json::from_str(&outcome.stdout).unwrap();
        let mut rows = document["targets"]["gfx90a"]["operations"].as_array().unwrap().iter();
        rows.find(|row| row["op"] == "add" && row["type"] == "f32").unwrap()["global"]["support"].clone()
    };
    assert_eq!([support(""), support("-munsafe-fp-atomics")], ["cas-loop", "native"]);
}

fn manual(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(name)
}

/// `ATOMSCOPE_BLESS=1` rewrites the page.
#[test]
fn the_manual_has_todays_tables() {
    let tables = Project::with(&[]).atomscope("targets --format markdown").exits(0).stdout;
    let page = fs::read_to_string(manual("targets.md")).unwrap();
    let current = format!("{}{tables}", &page[..page.find("## ").unwrap()]);
    if std::env::var_os("ATOMSCOPE_BLESS").is_some() {
        fs::write(manual("targets.md"), current).unwrap();
    } else {
        assert!(page == current, "docs/targets.md is stale: run this test with ATOMSCOPE_BLESS=1");
    }
}

#[test]
fn the_manual_shows_the_real_explanation() {
    let page = fs::read_to_string(manual("explain.md")).unwrap();
    let block = |kind: &str| page.split_once(&format!("```{kind}\n")).unwrap().1.split_once("```").unwrap().0;
    let session = block("console").strip_prefix("$ atomscope ").unwrap();
    let (line, shown) = session.split_once('\n').unwrap();
    assert_eq!(Project::with(&[("sum.hip", block("cpp"))]).atomscope(line).exits(0).stdout, shown);
}
