//! What the README and the manual show is what the command does.

use atomscope::Kind;

use crate::harness::{FOUND_ERRORS, Program};
use crate::snapshot::{assert_snapshot, transcript};

const FINDINGS: &str = include_str!("../../../../docs/findings.md");

/// The kinds whose examples are Ascend C. The others' are HIP.
const ASCEND_KINDS: [Kind; 2] = [Kind::DmaMode, Kind::ShortCopy];

/// A kind's example without the lines of one sign. It shares a program with the others of its language.
fn example(wanted: Kind, left_out: char) -> Program {
    let is_ascend = ASCEND_KINDS.contains(&wanted);
    let kinds: Vec<Kind> =
        Kind::ALL.iter().copied().filter(|kind| ASCEND_KINDS.contains(kind) == is_ascend).collect();
    let (name, target, includes, fill, wait) = match is_ascend {
        true => (
            "examples.asc",
            "dav-3510",
            "#include <acl/acl.h>\n#include <kernel_operator.h>\nusing namespace AscendC;",
            "aclrtSetDevice(0) || aclrtMalloc((void **)&p, 256, ACL_MEM_MALLOC_HUGE_FIRST) || aclrtMemset(p, 256, 0, 256)",
            "aclrtSynchronizeDevice",
        ),
        false => (
            "examples.hip",
            "gfx90a",
            "#include <hip/hip_runtime.h>",
            "hipMalloc(&p, 256) || hipMemset(p, 0, 256)",
            "hipDeviceSynchronize",
        ),
    };
    let (mut text, mut launches) = (format!("{includes}\n#include <cstdlib>\n"), String::new());
    for (index, kind) in kinds.iter().enumerate() {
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
            if ({fill}) return 1;
            void (*launches[])(int *) = {{{launches}}};
            launches[atoi(argv[1])](p);
            return {wait}();
        }}"
    );
    Program::text(name, &text).flags(["--target", target]).args(kinds.iter().position(|kind| *kind == wanted))
}

#[test]
fn each_faulty_example_gives_its_kind_alone() {
    let mut reports = String::new();
    for &kind in Kind::ALL {
        let outcome = example(kind, '+').check();
        assert_eq!(outcome.kinds(), [kind.name()], "{outcome}");
        assert_eq!(outcome.findings()[0]["severity"], kind.severity().name(), "{outcome}");
        reports += &transcript(kind.name(), &outcome);
    }
    assert_snapshot("manual-examples", &reports);
}

#[test]
fn each_repaired_example_is_clean() {
    for &kind in Kind::ALL {
        example(kind, '-').check().clean();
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
