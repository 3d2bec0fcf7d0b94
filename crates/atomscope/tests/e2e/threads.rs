//! `--threads` and its variable.

use atomscope_runtime::Settings;

use crate::harness::Program;

fn program() -> Program {
    Program::file("programs/threads.cu")
}

#[test]
fn run_starts_that_many_workers_and_reports_the_same_multiprocessors() {
    for count in [1, 5] {
        let outcome = program().flags(["--threads", &count.to_string()]).run().exits(0);
        assert_eq!(outcome.stdout, format!("4096 13 {count}\n"));
    }
}

#[test]
fn the_option_overrides_the_variable() {
    let program = program().flags(["--backend", "cpu"]).variable(Settings::THREADS, "7");
    assert_eq!(program.run().exits(0).stdout, "4096 13 7\n");
    assert_eq!(program.clone().flags(["--threads", "3"]).run().exits(0).stdout, "4096 13 3\n");
    program.variable(Settings::THREADS, "0").run().exits(2).says("ATOMSCOPE_THREADS is `0`");
}

#[test]
fn a_report_does_not_depend_on_the_number() {
    let [one, many] = ["1", "5"].map(|count| program().flags(["--threads", count]).check().clean());
    assert!(one.stdout.starts_with("4096 13 ") && many.stdout.starts_with("4096 13 "), "{one}{many}");
    assert_eq!((one.report, one.stderr), (many.report, many.stderr));
}
