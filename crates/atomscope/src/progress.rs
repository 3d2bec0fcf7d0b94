//! A line on the terminal that shows how a long check is going.

use std::io::Write;
use std::time::{Duration, Instant};

use atomscope_report::{Collector, counted, printable_line};

/// The program shares the terminal, so the line shows only while it is likely to be waiting.
const PATIENCE: Duration = Duration::from_secs(1);

/// It is drawn below the cursor's line, so the program's unfinished line stays as it is.
pub struct ProgressLine {
    started: Instant,
    shown: bool,
}

impl ProgressLine {
    pub fn on_terminal() -> Option<Self> {
        crate::terminal::takes_escapes(std::io::stderr())
            .then(|| Self { started: Instant::now(), shown: false })
    }

    pub fn update(&mut self, collector: &Collector, (round, schedules): (u64, u64)) {
        let Some(launch) = collector.oldest_running().filter(|_| self.started.elapsed() >= PATIENCE) else {
            return self.clear();
        };
        let schedule =
            if schedules > 1 { format!("schedule {} of {schedules}, ", round + 1) } else { String::new() };
        let text = format!(
            "atomscope: {schedule}launch {}, {}: {} of {} ({} s)",
            collector.finished_launches() + 1,
            printable_line(&atomscope_report::short_name(&launch.kernel)),
            launch.groups_done,
            counted(launch.groups, launch.dialect.words().group),
            self.started.elapsed().as_secs(),
        );
        self.show(&text);
    }

    pub fn update_side_by_side(&mut self, done: usize, runs: usize) {
        let elapsed = self.started.elapsed();
        if elapsed >= PATIENCE {
            self.show(&format!("atomscope: {runs} runs side by side, {done} done ({} s)", elapsed.as_secs()));
        }
    }

    fn show(&mut self, text: &str) {
        // Erase below; make room; save the cursor; write one line down with no wrapping; go back.
        draw(&format!("\x1b[J\x1bD\x1b[A\x1b7\x1b[B\r\x1b[?7l{text}\x1b[?7h\x1b8"));
        self.shown = true;
    }

    fn clear(&mut self) {
        if std::mem::take(&mut self.shown) {
            draw("\x1b[J");
        }
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        self.clear();
    }
}

fn draw(sequence: &str) {
    // Progress is not worth failing for.
    let _ = std::io::stderr().write_all(sequence.as_bytes());
}
