//! Starts the user's program and outlives it, so that an interrupt still gets its report.

use std::ffi::{CStr, c_int, c_void};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::Once;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::{Duration, Instant};

static CHILD: AtomicI32 = AtomicI32::new(0);
static INTERRUPTION: AtomicI32 = AtomicI32::new(0);

/// The last signal that asked us to stop.
pub fn interruption() -> Option<c_int> {
    Some(INTERRUPTION.load(SeqCst)).filter(|signal| *signal != 0)
}

/// How a program ended, and what it took together with the children that it waited for.
#[derive(Clone, Copy)]
pub struct Ended {
    pub status: ExitStatus,
    pub time: Duration,
    pub cpu_time: Duration,
    /// The resident memory of the largest process.
    pub peak_bytes: u64,
}

/// Runs a program to its end, passing on the signals that ask us to stop. Call it on the main
/// thread: the program is killed when the thread that started it ends.
pub fn run(command: &mut Command) -> io::Result<Ended> {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| {
        [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT].into_iter().for_each(intercept)
    });
    let started = Instant::now();
    let child = tie_to_this_thread(command).spawn()?;
    CHILD.store(child.id() as i32, SeqCst);
    if let Some(signal) = interruption() {
        pass_on(signal);
    }
    let ended = wait_for(child.id(), started);
    CHILD.store(0, SeqCst);
    ended
}

/// The program is killed when the thread that starts it ends.
pub fn tie_to_this_thread(command: &mut Command) -> &mut Command {
    let die_with_us = || {
        // SAFETY: this request takes a signal number and touches no memory.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
        Ok(())
    };
    // SAFETY: the closure makes one system call, which is safe after a fork.
    unsafe { command.pre_exec(die_with_us) }
}

/// It also reaps the orphans that we have adopted, which the program may be watching to see them go.
fn wait_for(child: u32, started: Instant) -> io::Result<Ended> {
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    loop {
        // SAFETY: the usage is plain numbers, and the call fills in both.
        let (ended, status, usage) = unsafe {
            let (mut status, mut usage) = (0, std::mem::zeroed());
            (libc::wait4(-1, &mut status, 0, &mut usage), status, usage)
        };
        let error = io::Error::last_os_error();
        if ended == child as i32 {
            return Ok(Ended {
                status: ExitStatus::from_raw(status),
                time: started.elapsed(),
                cpu_time: duration(usage.ru_utime) + duration(usage.ru_stime),
                peak_bytes: (usage.ru_maxrss as u64) << 10,
            });
        } else if ended < 0 && error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
}

/// The status as a shell gives it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.signal().map_or(status.code().unwrap_or_default() as u8, signal_code)
}

pub fn signal_code(signal: c_int) -> u8 {
    (128 + signal) as u8
}

pub fn describe_signal(signal: c_int) -> String {
    // SAFETY: strsignal returns a terminated string for any number, and we copy it at once.
    let name = unsafe { CStr::from_ptr(libc::strsignal(signal)) };
    format!("signal {signal} ({})", name.to_string_lossy())
}

fn intercept(signal: c_int) {
    // SAFETY: zeros are a valid sigaction, and the handler makes only signal-safe calls.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        // Under nohup, the program too must go on ignoring it.
        if action.sa_sigaction != libc::SIG_IGN {
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

extern "C" fn on_signal(signal: c_int, info: &libc::siginfo_t, _: *mut c_void) {
    INTERRUPTION.store(signal, SeqCst);
    // The terminal has sent its keys' signals to the program too.
    if info.si_code != libc::SI_KERNEL || signal == libc::SIGHUP {
        pass_on(signal);
    }
}

fn pass_on(signal: c_int) {
    let child = CHILD.load(SeqCst);
    if child > 0 {
        // SAFETY: sending a signal touches no memory.
        unsafe { libc::kill(child, signal) };
    }
}
