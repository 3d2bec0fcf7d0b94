//! One guarded run. Its processes are a group of their own, which the guard lets none of them leave.

use std::ffi::c_int;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use atomscope_report::session::SessionReader;
use rustix::event::{PollFd, PollFlags};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

use super::Finished;
use super::guard::Guard;
use super::output::Capture;
use super::seccomp::{self, Listener};
use crate::child;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    Ended,
    GivenUp,
}

pub struct Attempt<'a> {
    pub state: State,
    group: Group,
    guard: &'a Guard,
    listener: Listener,
    capture: Capture,
    session: PathBuf,
    reader: SessionReader,
}

impl<'a> Attempt<'a> {
    pub fn start(mut command: Command, session: &Path, guard: &'a Guard) -> io::Result<Self> {
        let reader = SessionReader::begin(session)?;
        let capture = Capture::of(&mut command)?;
        child::tie_to_this_thread(command.process_group(0));
        let pending = seccomp::install_in(&mut command, &guard.rules())?;
        let group = Group { leader: command.spawn()?, is_gone: false };
        // It holds the other ends of the output and of the listener's socket.
        drop(command);
        let (listener, session) = (pending.receive()?, session.canonicalize()?);
        Ok(Self { state: State::Running, group, guard, listener, capture, session, reader })
    }

    pub fn group(&self) -> u32 {
        self.group.leader.id()
    }

    /// What to wait on before the next [`Self::serve`].
    pub fn sources(&self) -> impl Iterator<Item = PollFd<'_>> {
        let sources = self.capture.sources().chain(self.listener.source());
        sources.filter(|_| self.state == State::Running).map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN))
    }

    /// Does what can be done without waiting.
    pub fn serve(&mut self) -> State {
        if self.state == State::Running {
            self.state = self.try_serve().unwrap_or(State::GivenUp);
        }
        self.state
    }

    fn try_serve(&mut self) -> io::Result<State> {
        if let Some(call) = self.listener.next()? {
            if !self.guard.allows(&call, &self.session) {
                return Ok(State::GivenUp);
            }
            self.listener.allow(&call)?;
        }
        let has_ended = self.group.leader.try_wait()?.is_some();
        self.capture.read()?;
        self.group.is_gone = has_ended && test_kill_process_group(self.group.id()).is_err();
        Ok(match (has_ended, self.group.is_gone) {
            (false, _) => State::Running,
            (true, true) => State::Ended,
            // Only a run that is alone can tell which orphans are its own, and wait for them.
            (true, false) if child::interruption().is_none() => State::GivenUp,
            (true, false) => State::Ended,
        })
    }

    pub fn signal(&self, signal: c_int) {
        Signal::from_named_raw(signal).into_iter().for_each(|signal| self.group.signal(signal));
    }

    /// Once it has ended.
    pub fn finish(mut self) -> io::Result<Finished> {
        let mut records = Vec::new();
        self.reader.finish(|process, record| records.push((process, record)))?;
        Ok(Finished { status: self.group.leader.wait()?, records, output: self.capture.into_held() })
    }
}

struct Group {
    leader: Child,
    /// Its id may then be another's.
    is_gone: bool,
}

impl Group {
    fn id(&self) -> Pid {
        Pid::from_child(&self.leader)
    }

    fn signal(&self, signal: Signal) {
        if !self.is_gone {
            // It fails only if all have ended.
            let _ = kill_process_group(self.id(), signal);
        }
    }
}

/// It comes before the listener in an [`Attempt`], so a call that was not allowed is killed and does not fail.
impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.leader.wait();
    }
}
