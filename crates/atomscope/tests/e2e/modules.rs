//! Whole modules of PTX: their values, the lines of their findings, what is refused, and `explain`.

use serde_json::{Value, json};

use crate::harness::{COULD_NOT, FOUND_ERRORS, Outcome, Program, atomscope};

fn launch(file: &str, kernel: &str, blocks: u32) -> Program {
    Program::file("modules/launch.cu").args([&format!("modules/{file}.ptx"), kernel, &blocks.to_string()])
}

fn only_finding(kernel: &str, blocks: u32) -> Value {
    let outcome = launch("faults", kernel, blocks).check().exits(FOUND_ERRORS);
    let errors = Vec::from_iter(outcome.findings().iter().filter(|finding| finding["severity"] == "error"));
    assert_eq!(errors.len(), 1, "{outcome}");
    errors[0].clone()
}

fn explain(name: &str, text: &[u8]) -> Outcome {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join(name), text).unwrap();
    Outcome::of(atomscope().current_dir(directory.path()).args(["explain", "--format", "json", name]))
}

#[test]
fn functions_variables_and_branches_give_their_values() {
    let program = launch("values", "values", 1);
    for outcome in [program.run().exits(0), program.check().clean()] {
        assert_eq!(outcome.stdout, "77: 31 5 13 120 42 36 9 1 ", "{outcome}");
    }
}

#[test]
fn a_product_is_fused_with_a_sum_unless_it_names_a_rounding() {
    let program = launch("fusion", "fusion", 1);
    for outcome in [program.run().exits(0), program.check().clean()] {
        assert!(outcome.stdout.starts_with("-1 0 "), "{outcome}");
    }
}

#[test]
fn a_finding_has_the_line_of_the_source_or_else_that_of_the_ptx() {
    let finding = only_finding("narrow", 2);
    assert_eq!((&finding["kind"], &finding["sites"][0]["line"]), (&json!("narrow-scope"), &json!(10)));
    assert_eq!(finding["sites"][0]["text"], "    red.global.cta.add.u32 [%rd], 1;");

    let site = &only_finding("located", 2)["sites"][0];
    assert_eq!((&site["file"], &site["line"]), (&json!("modules/launch.cu"), &json!(9)));
    assert_eq!(site["callers"][0]["line"], 12);
}

#[test]
fn an_address_is_held_to_the_variable_that_it_comes_from() {
    let finding = only_finding("neighbour", 1);
    assert_eq!(finding["kind"], "out-of-bounds");
    assert_eq!(finding["allocation"]["name"], "shared variable `first`");
}

#[test]
fn a_launch_must_have_the_required_block() {
    launch("faults", "wider", 1).check().exits(FOUND_ERRORS).says("`.reqntid` asks for blocks of [64, 1, 1]");
}

#[test]
fn what_we_lack_refuses_only_its_own_kernel_by_name_and_line() {
    launch("faults", "lacking", 1).check().exits(COULD_NOT).says("`tex.1d.v4.s32.s32` (line 45 of the PTX)");
    launch("faults", "misspelt", 1)
        .check()
        .exits(COULD_NOT)
        .says("name `%r2` in `add.u32` (line 51 of the PTX)");
}

#[test]
fn explain_takes_ptx_however_it_was_saved() {
    let text = include_str!("../modules/faults.ptx");
    let sites = |bytes: &[u8]| {
        let document: Value = serde_json::from_str(&explain("k.ptx", bytes).exits(0).stdout).unwrap();
        let place =
            |site: &Value| (site["file"].as_str().unwrap().to_owned(), site["line"].as_u64().unwrap());
        Vec::from_iter(document["sites"].as_array().unwrap().iter().map(place))
    };
    let expected = [("k.ptx".into(), 10), ("modules/launch.cu".into(), 9)];
    assert_eq!(sites(text.as_bytes()), expected);
    assert_eq!(
        sites(&["\u{feff}".as_bytes(), text.replace('\n', "\r\n").as_bytes(), b"// caf\xe9"].concat()),
        expected
    );
}

#[test]
fn malformed_or_oversized_ptx_gets_a_located_error() {
    const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";
    for (body, error) in [
        (".entry k() {\n add.u32 a, b c;\n}", "k.ptx:5: error: expected `,` or `;`, and found `c`"),
        (".entry k() {\n ret;", "k.ptx:5: error: expected an instruction, and found the end"),
        (".entry k() {\n a: ret;\n a: ret;\n}", "k.ptx:6: error: the label `a` is defined twice"),
        (".entry k() {}\n.entry k() {}", "k.ptx:5: error: `k` is defined twice"),
        (".global .b64 a[99999999999][99999999999];", "k.ptx:4: error: `a` is too large"),
        (".global .b64 a = b;", "k.ptx:4: error: `a` starts with the address of `b`"),
        (&" ".repeat(64 << 20), "k.ptx: error: the PTX has more than 64 MiB"),
    ] {
        explain("k.ptx", format!("{HEADER}{body}").as_bytes()).exits(COULD_NOT).says(error);
    }
    explain("k.ptx", b"\x7fELF\x02\x01").exits(COULD_NOT).says("k.ptx:1: error: expected `.version`");
}
