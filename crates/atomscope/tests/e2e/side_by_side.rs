//! The runs of `--schedules` and `--explore` go side by side where that changes nothing, and otherwise alone.
//!
//! A run shows which by the threads that it was given: all 60, or its share of them.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use atomscope_image::environment::Process;

use crate::harness::{self, FOUND_ERRORS, Outcome, Program};
use crate::project::Project;

const SOURCE: &str = "programs/side_by_side.cu";

fn project() -> Project {
    Project::with(&[("app.cu", &fs::read_to_string(harness::path(SOURCE)).unwrap())])
}

fn four_schedules(project: &Project, threads: u32, rest: &str) -> Command {
    project.command(&format!("check --schedules 4 --threads {threads} --report r.json {rest}"))
}

fn threads_of_runs(outcome: &Outcome) -> Vec<u32> {
    let counts = outcome.stdout.split(" threads ").skip(1);
    counts.map(|rest| rest.split_whitespace().next().unwrap().parse().unwrap()).collect()
}

/// Checks with one thread and with 60, which must give the same. Returns the latter's outcome.
#[track_caller]
fn both_ways(project: &Project, rest: &str, run: impl Fn(&mut Command) -> Outcome) -> Outcome {
    let [alone, shared] = [1, 60].map(|threads| {
        project.write("log", "");
        let outcome = run(&mut four_schedules(project, threads, rest));
        (Outcome { report: project.json("r.json"), ..outcome }, fs::read(project.path("log")).unwrap())
    });
    let but_for_threads = |outcome: &Outcome| {
        let replace = |text: String, count| text.replace(&format!("threads {count}"), "threads 1");
        threads_of_runs(outcome).into_iter().fold(outcome.to_string(), replace)
    };
    similar_asserts::assert_eq!(alone.0.to_string(), but_for_threads(&shared.0));
    assert_eq!((&alone.0.report, &alone.1), (&shared.0.report, &shared.1));
    shared.0
}

#[track_caller]
fn steps(steps: &str) -> Outcome {
    both_ways(&project(), &format!("app.cu -- threads {steps}"), Outcome::of)
}

#[test]
fn runs_after_the_first_share_the_threads_and_report_the_same() {
    let outcome = steps("complain race@2").exits(FOUND_ERRORS).says("`--seed 2` repeats it");
    assert_eq!(
        outcome.stdout,
        "seed 0 threads 60\nseed 1 threads 20\nseed 2 threads 20\nseed 3 threads 20\n"
    );
}

#[test]
fn a_run_that_writes_a_file_goes_alone_and_later_ones_see_it() {
    assert_eq!(threads_of_runs(&steps("append measure").clean()), [60; 4]);
    // The first run gives no hint of it.
    let outcome = steps("measure append@2").clean();
    assert_eq!(threads_of_runs(&outcome), [60, 20, 60, 60]);
    assert!(outcome.stdout.ends_with("log 0\nseed 3 threads 60 log 1\n"), "{outcome}");
}

#[test]
fn a_run_that_makes_a_socket_goes_alone() {
    assert_eq!(threads_of_runs(&steps("socket@3").clean()), [60, 20, 20, 60]);
}

#[test]
fn input_reaches_the_run_that_reads_it_first() {
    let with_input = |command: &mut Command| {
        let (pipe, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"ab").unwrap();
        drop(writer);
        Outcome::of(command.stdin(pipe))
    };
    let outcome = both_ways(&project(), "app.cu -- threads input@2", with_input).clean();
    assert!(outcome.stdout.contains("seed 1 threads 20\nseed 2 threads 60 input a\n"), "{outcome}");
}

#[test]
fn a_failure_counts_only_if_it_also_happens_alone() {
    assert_eq!(threads_of_runs(&steps("fail@1 fail@3").exits(3)), [60, 60, 30, 30]);
}

#[test]
fn the_runs_stay_within_the_memory_limit_together() {
    let outcome = both_ways(&project(), "--memory-limit 280M app.cu -- threads large", Outcome::of);
    assert_eq!(threads_of_runs(&outcome.clean()), [60; 4]);
}

#[test]
fn child_processes_are_guarded_too() {
    let project = project();
    project.atomscope("cc app.cu -o app").exits(0);
    let script = |text: &str| {
        project.write("script", text);
        both_ways(&project, "-- sh script", Outcome::of)
    };
    assert_eq!(threads_of_runs(&script("./app threads; echo $(./app)").clean()), [60, 20, 20, 20]);
    assert_eq!(threads_of_runs(&script("./app threads append@2; true").clean()), [60, 20, 60, 60]);
    // Neither a process without our variables nor an orphan may go unchecked.
    for stray in ["env -i ./app race", "env -u ATOMSCOPE_SEED ./app race", "(sleep 0.3; ./app race) &"] {
        let text = format!("./app threads; if [ $ATOMSCOPE_SEED = 2 ]; then {stray}\nfi; true");
        script(&text).exits(FOUND_ERRORS).says("`--seed 2` repeats it");
    }
}

#[test]
fn output_and_errors_keep_their_order_in_a_file_and_on_a_terminal() {
    let project = project();
    let merged = |check: &mut Command| {
        Outcome::of(harness::wrap(Command::new("sh").args(["-c", "exec \"$@\" 2>&1", "sh"]), check))
    };
    let outcome = both_ways(&project, "app.cu -- threads complain terminal", merged).clean();
    assert!(outcome.stdout.contains("seed 2 threads 20 complaint terminal 0\n"), "{outcome}");

    let mut python = Command::new("python3");
    python.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])"]);
    let mut check = four_schedules(&project, 60, "app.cu -- threads complain terminal");
    let outcome = Outcome::of(harness::wrap(&mut python, check.env("TERM", "dumb")));
    assert!(outcome.stdout.contains("seed 2 threads 20 complaint terminal 1\r\nseed 3"), "{outcome}");
}

#[test]
fn the_outcomes_of_an_exploration_go_side_by_side() {
    let explore =
        |threads| Program::file(SOURCE).flags(["--explore", "--threads", threads]).args(["draw", "threads"]);
    let [alone, shared] = ["1", "60"].map(|threads| explore(threads).check().clean());
    assert_eq!(threads_of_runs(&shared), [60, 10, 10, 10, 10, 10, 10]);
    assert_eq!(
        alone.stdout,
        shared.stdout.replace("threads 60", "threads 1").replace("threads 10", "threads 1")
    );
    assert_eq!((alone.report, alone.stderr), (shared.report, shared.stderr));
}

#[test]
fn an_interrupt_keeps_the_findings_of_the_oldest_run() {
    let project = project();
    let mut command = four_schedules(&project, 60, "app.cu -- race@1 stop@1 stop@2");
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let stopped = || {
        let entries = fs::read_dir("/proc").unwrap().flatten();
        let all = entries.filter_map(|entry| Process::with_id(entry.file_name().to_str()?.parse().ok()?));
        let stopped: Vec<_> = all.filter(|it| it.parent == child.id() && it.name == "stopped").collect();
        std::thread::sleep(Duration::from_millis(10));
        (stopped.len() == 2).then_some(stopped)
    };
    let stopped = (0..10_000).find_map(|_| stopped());
    harness::send_signal(child.id(), libc::SIGTERM);
    let output = child.wait_with_output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(
        (output.status.code(), &output.stdout[..]),
        (Some(FOUND_ERRORS), &b"seed 0\nseed 1\n"[..]),
        "{stderr}"
    );
    assert!(stderr.contains("signal 15") && stderr.contains("2 of 4 schedules were not tried"), "{stderr}");
    assert!(stopped.unwrap().iter().all(|process| Process::with_id(process.id).is_none()));
}
