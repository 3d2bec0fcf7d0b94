//! What the README and the manual show is what the command does.

use atomscope_runtime::report::Kind;

use crate::harness::{FOUND_ERRORS, Program};

const FINDINGS: &str = include_str!("../../../../docs/findings.md");

/// Every kind's example without the lines of one sign. The argument says which one to launch.
fn examples(left_out: char) -> Program {
    let (mut text, mut launches) =
        (String::from("#include <hip/hip_runtime.h>\n#include <cstdlib>\n"), String::new());
    for (index, kind) in Kind::ALL.iter().enumerate() {
        let section = FINDINGS
            .split_once(&format!("### {kind}\n"))
            .unwrap_or_else(|| panic!("{kind} has no section"))
            .1;
        let example = section.split_once("```diff\n").unwrap().1.split_once("```").unwrap().0;
        let lines: Vec<_> =
            example.lines().filter(|line| !line.starts_with(left_out)).map(|line| &line[1..]).collect();
        text += &format!("namespace example{index} {{\n{}\n}}\n", lines.join("\n"));
        launches += &format!("example{index}::launch, ");
    }
    text += &format!(
        "int main(int, char **argv) {{
            int *p;
            if (hipMalloc(&p, 64 * sizeof *p) || hipMemset(p, 0, 64 * sizeof *p)) return 1;
            void (*launches[])(int *) = {{{launches}}};
            launches[atoi(argv[1])](p);
            return hipDeviceSynchronize();
        }}"
    );
    Program::text("examples.hip", &text).flags(["--target", "gfx90a"])
}

#[test]
fn each_faulty_example_gives_its_kind_alone() {
    for (index, kind) in Kind::ALL.iter().enumerate() {
        let outcome = examples('+').args([index]).check();
        assert_eq!(outcome.kinds(), [kind.name()], "{outcome}");
        assert_eq!(outcome.findings()[0]["severity"], kind.severity().name(), "{outcome}");
    }
}

#[test]
fn each_repaired_example_is_clean() {
    for index in 0..Kind::ALL.len() {
        examples('-').args([index]).check().clean();
    }
}

#[test]
fn the_readme_shows_the_real_report() {
    let lock = Program::text("lock.hip", include_str!("../../../../examples/lock.hip"));
    let outcome = lock.check().exits(FOUND_ERRORS);
    let finding = outcome.stderr.split("\n\n").next().unwrap().replace("lock.hip", "examples/lock.hip");
    assert!(include_str!("../../../../README.md").contains(&finding), "README.md should show:\n{finding}");
    assert_eq!(lock.flags(["-DFIXED"]).check().clean().stdout, "total: 4\n");
}
