//! Applies each finding's advice to the faulty programs in `tests/advice`, which must then be clean and right.
//!
//! The edits come from the help's own words: its line numbers, and the code that it quotes. The programs keep one
//! statement to a line so that this can be done. Advice that takes judgement is applied through a comment,
//! `// if told "WORDS": CODE`, which replaces its line with the code if the help has those words.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::harness::{self, FOUND_ERRORS, Outcome, Program};

/// Which to take where the help offers a fence or a stronger atomic.
#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Fence,
    Order,
}

/// A program's lines, and what is to go before each. Line numbers count from 1, as a report's do.
struct Source {
    lines: Vec<String>,
    insertions: BTreeMap<usize, Vec<String>>,
}

/// The number that follows these words.
fn number_after(clause: &str, words: &str) -> Option<usize> {
    clause.split_once(words)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn quoted(clause: &str) -> Vec<&str> {
    clause.split('`').skip(1).step_by(2).collect()
}

impl Source {
    fn new(text: &str) -> Self {
        let lines = std::iter::once("").chain(text.lines()).map(String::from).collect();
        Self { lines, insertions: BTreeMap::new() }
    }

    fn text(&self) -> String {
        let line = |(number, line)| {
            let inserted = self.insertions.get(&number).into_iter().flatten();
            inserted.map(|code| format!("{code};\n")).collect::<String>() + &format!("{line}\n")
        };
        self.lines.iter().enumerate().skip(1).map(line).collect()
    }

    fn insert_before(&mut self, line: usize, code: &str) {
        self.insertions.entry(line).or_default().push(code.into());
    }

    fn indent(&self, line: usize) -> usize {
        self.lines[line].len() - self.lines[line].trim_start().len()
    }

    /// The last line of the statement that starts here.
    fn end_of(&self, line: usize) -> usize {
        let ends =
            |&later: &usize| self.indent(later) == self.indent(line) && !self.lines[later].ends_with('{');
        (line..).find(ends).unwrap()
    }

    /// The statement that has this line in it, and that a whole group reaches.
    fn statement_for_group(&self, line: usize) -> usize {
        let opener = (1..line).rev().find(|&earlier| self.indent(earlier) < self.indent(line));
        let Some(opener) = opener else { return line };
        let diverges = ["threadIdx", "get_local_id"].iter().any(|id| self.lines[opener].contains(id));
        if diverges { self.statement_for_group(opener) } else { line }
    }

    /// Replaces the name on a line that starts as `new` does, such as one scope with another.
    fn replace_name(&mut self, line: usize, new: &str) {
        let families = ["memory_order_", "memory_scope_", "__ATOMIC_", "__HIP_MEMORY_SCOPE_"];
        let family = families.iter().find(|family| new.contains(**family)).unwrap();
        let text = &mut self.lines[line];
        let start = text.find(family).unwrap();
        let end = start + text[start..].find([',', ')']).unwrap();
        text.replace_range(start..end, &new[new.find(family).unwrap()..]);
    }

    fn apply(&mut self, help: &str, choice: Choice) {
        for line in &mut self.lines {
            let told = line.split_once("// if told \"").and_then(|(_, rest)| rest.split_once("\":"));
            if let Some((_, code)) = told.filter(|(words, _)| help.contains(words)) {
                *line = code.into();
            }
        }
        help.split("; ")
            .for_each(|clause| self.apply_clause(clause.trim_start_matches("and "), quoted(help), choice));
    }

    fn apply_clause(&mut self, clause: &str, whole_help: Vec<&str>, choice: Choice) {
        let (code, at) = (quoted(clause), |words| number_after(clause, words));
        // A place within a line takes judgement.
        if clause.ends_with("reaches it") && !clause.contains("on that line") {
            self.add_barriers(clause, code[0]);
        } else if let Some(line) = at("if the loop at line ") {
            self.insert_before(self.end_of(line), whole_help[0]);
        } else if let Some(line) = at("at line ").filter(|_| choice == Choice::Order) {
            self.replace_name(line, code[1]);
        } else if let Some(line) = at("just before the atomic at line ") {
            self.insert_before(line, code[0]);
        } else if let Some(line) = at("after the read at line ") {
            self.insert_before(line + 1, code[0]);
        } else if let Some(line) = at("replace the fence at line ") {
            self.lines[line] = format!("{};", code[0]);
        } else if let Some(line) = at("give the atomic at line ") {
            self.replace_name(line, code[code.len() - 1]);
        } else if let Some(line) = at("the flags of the barrier at line ") {
            self.lines[line] = self.lines[line].replacen('(', &format!("({} | ", code[0]), 1);
        } else if let Some(line) = at("make the update at line ") {
            let (cell, value) = self.lines[line].trim_end_matches(';').split_once(" += ").unwrap();
            self.lines[line] = format!("{}(&({cell}), {value});", code[0]);
        } else if let Some(line) = at("repeat the atomic at line ") {
            self.lines[line] = format!("while ({} != 0) {{}}", self.lines[line].trim_end_matches(';'));
        } else if let Some(line) = at("go on from the atomic at line ") {
            self.lines[line] = format!("while ({} == 0) {{}}", self.lines[line].trim_end_matches(';'));
        }
    }

    fn add_barriers(&mut self, clause: &str, barrier: &str) {
        for place in clause.split(", and ") {
            let at = |words| number_after(place, words);
            let call = at(" before the call at line ").filter(|&line| self.statement_for_group(line) != line);
            let line = if let Some(line) = call {
                self.statement_for_group(line)
            } else if let Some(line) = at("the end of the body of the loop at line ") {
                self.end_of(line)
            } else if let Some(line) = at(" and line ").or(at(" before line ")) {
                self.statement_for_group(line)
            } else {
                self.end_of(self.statement_for_group(at(" after line ").unwrap())) + 1
            };
            self.insert_before(line, barrier);
        }
    }
}

fn check(name: &str, text: &str, flags: &[&str]) -> Outcome {
    let cases = harness::path("cases");
    let program = match text.lines().find_map(|line| line.strip_prefix("// launch: ")) {
        Some(launch) => {
            let file = tempfile::Builder::new().suffix(name).tempfile().unwrap();
            fs::write(&file, text).unwrap();
            let host = Program::file("cases/cl_host.cpp").flags(["-lOpenCL"]).flags(flags);
            return host.args([file.path().display()]).args(launch.splitn(4, ' ')).check();
        }
        None => Program::text(name, text).flags([format!("-I{}", cases.display())]),
    };
    program.flags(flags).check()
}

/// What the findings say, outside the source that they quote.
fn wording(findings: &[Value]) -> String {
    let words = |finding: &Value| {
        let labels: Vec<_> = finding["sites"].as_array().unwrap().iter().map(|site| &site["label"]).collect();
        format!("{} {} {} {labels:?}\n", finding["message"], finding["notes"], finding["help"])
    };
    findings.iter().map(words).collect()
}

/// `says` are words that the report must have, or after a `!` must not.
fn advice_cures(name: &str, choice: Choice, says: &[&str]) {
    // Nothing here runs on a GPU.
    harness::library_cache(false);
    let text = fs::read_to_string(harness::path(&format!("advice/{name}"))).unwrap();
    let faulty = check(name, &text, &[]).exits(FOUND_ERRORS);
    let wording = wording(faulty.findings());
    for words in says {
        let lacking = words.strip_prefix('!');
        assert_eq!(wording.contains(lacking.unwrap_or(words)), lacking.is_none(), "{words}\n{faulty}");
    }
    let mut source = Source::new(&text);
    for finding in faulty.findings() {
        source.apply(finding["help"].as_str().unwrap(), choice);
    }
    let repaired = source.text();
    println!("{faulty}\n--- repaired\n{repaired}");
    // Each program fails unless its result is right.
    check(name, &repaired, &["--schedules", "3"]).clean();
}

macro_rules! programs {
    ($($test:ident: $name:literal, $choice:ident, $says:expr;)*) => {
        const LISTED: &[&str] = &[$($name),*];
        $(
            #[test]
            fn $test() {
                advice_cures($name, Choice::$choice, &$says);
            }
        )*
    };
}

programs! {
    a_barrier_before_the_release: "arrival.cu", Fence, ["`__syncthreads()` before line 6"];
    a_barrier_after_the_acquire: "departure.hip", Fence, ["`__syncthreads()` after line 13"];
    barriers_and_fences_on_both_sides: "bare_grid_barrier.cl", Fence, ["before line 7", "after line 8"];
    a_barrier_before_the_unlock: "lock_for_block.cu", Fence, ["before line 11", "!read-modify-write"];
    a_barrier_and_a_fence_among_simt_threads: "simt_flag.asc", Fence, ["`asc_syncthreads()`", "!SyncAll", "!or use an atomic"];
    a_barrier_between_two_iterations: "next_iteration.cu", Fence, ["iteration", "!no barrier lies between"];
    a_barrier_at_the_end_of_a_do_loop: "next_iteration.cl", Fence, ["iteration", "!no barrier lies between"];
    a_barrier_after_a_loops_condition: "changed_flag.cu", Fence, ["at the start of the body"];
    a_barrier_in_a_helper_that_a_loop_calls: "grid_barrier_in_loop.cu", Fence, ["after line 9", "!before line"];
    a_barrier_between_simt_iterations: "simt_next_iteration.asc", Fence, ["iteration"];
    a_barrier_within_one_iteration: "same_iteration.cu", Fence, ["between line 9 and line 10", "!iteration"];
    two_barriers_in_a_loop_that_has_none: "loop_without_barriers.hip", Fence, ["!iteration"];
    a_barrier_after_each_step_of_a_tree: "tree_sum.cu", Fence, ["!atomic"];
    a_barrier_before_reading_a_sum: "growing_sum.cu", Fence, ["!both accesses atomic"];
    two_launches_for_a_sum_of_the_grid: "growing_sum_of_grid.cu", Fence, ["!__syncthreads", "!both accesses atomic"];
    two_launches_of_simt_threads: "simt_neighbour.asc", Fence, ["!SyncAll"];
    the_flags_of_a_barrier: "barrier_flags.cl", Fence, ["CLK_GLOBAL_MEM_FENCE"];
    a_fence_for_the_furthest_reader: "every_reader.cl", Fence, ["memory_scope_device"];
    an_order_for_the_furthest_reader: "every_reader.cl", Order, ["of work-group 1"];
    fences_for_both_spaces: "local_flag.cl", Fence, ["CLK_GLOBAL_MEM_FENCE | CLK_LOCAL_MEM_FENCE"];
    an_order_for_both_spaces: "local_flag.cl", Order, ["memory_order_seq_cst"];
    fences_around_a_ticket: "last_block.cu", Fence, ["`__threadfence()`"];
    one_order_for_both_halves_of_a_ticket: "last_block.cu", Order, ["memory_order_acq_rel"];
    a_scope_for_the_furthest_atomic: "wavefront_counter.hip", Fence, ["device scope"];
    an_acquire_on_a_turn_that_is_read_ahead_of_its_loop: "own_turn.cu", Order, ["!read-modify-write"];
    wider_fences: "narrow_fences.cu", Fence, ["`__threadfence()`"];
    an_atomic_update: "plain_counter.cl", Fence, ["!barrier("];
    an_atomic_update_among_simt_threads: "simt_counter.asc", Fence, ["!SyncAll"];
    no_order_on_a_counter_of_tasks: "task_counter.cu", Fence, ["!__threadfence"];
    a_lock_that_is_retried: "untested_lock.cu", Fence, ["the lock excludes nobody"];
    a_lock_that_is_taken_in_one_step: "two_step_lock.cu", Fence, ["the lock does not exclude"];
    a_wider_fence_and_a_barrier: "narrow_and_early.cu", Fence, ["`__syncthreads()` before line 7", "!just before"];
    a_fence_on_each_path: "two_exits.cu", Fence, ["atomic at line 8", "atomic at line 10"];
    a_flag_that_is_awaited: "untested_flag.hip", Fence, ["never tested"];
    one_stream: "two_streams.cu", Fence, ["cudaStreamWaitEvent"];
    a_signal_between_kernels_that_poll: "polling_streams.cu", Fence, ["!one stream", "!cudaStreamWaitEvent"];
    an_atomic_flag_between_kernels: "volatile_streams.cu", Fence, ["!one stream", "!cudaStreamWaitEvent"];
    a_later_reset: "early_reset.cu", Fence, ["last wrote the polled cell"];
    no_store_over_a_flag: "late_clear.cl", Fence, ["last wrote the polled cell"];
    locks_in_one_order: "crossed_locks.cu", Fence, ["in a cycle"];
    a_reset_that_wipes_arrivals: "late_start.cu", Fence, ["the write at line 4"];
    a_signal_after_the_access: "slot_freed_early.cu", Fence, ["signals too early", "!split the kernel"];
    a_ticket_in_one_step: "two_step_ticket.cu", Fence, ["guard this update", "!make the update"];
    the_half_that_an_order_has: "release_only.cu", Order, ["memory_order_acq_rel"];
    a_barrier_before_a_helper_that_signals: "signal_in_helper.cu", Fence, ["before the call at line 9"];
    a_barrier_within_a_line: "one_line.cu", Fence, ["after the write at line 5 and before the read"];
    an_unlock_on_every_path: "abandoned_lock.hip", Fence, ["has finished"];
}

#[test]
fn every_program_is_listed() {
    for entry in fs::read_dir(harness::path("advice")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(LISTED.contains(&&*name), "{name}");
    }
}
