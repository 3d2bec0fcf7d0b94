//! Makes a program's system calls wait for our answer, by Linux's `seccomp_unotify(2)`.

use std::ffi::c_long;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::{MaybeUninit, offset_of};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::{seccomp_data, sock_filter};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};

/// A waiting call: the thread that makes it, its number and its arguments.
pub type Call = libc::seccomp_notif;

/// `AUDIT_ARCH_X86_64`. The calls of 32-bit code have other numbers.
const ARCHITECTURE: u32 = 0xc000_003e;

/// A call that goes ahead unasked, unless the low half of its `argument` is one of `unless`.
pub struct Rule {
    pub call: c_long,
    pub argument: usize,
    pub unless: Vec<u32>,
}

/// The call's data, if it is of the architecture that the rules are for.
pub fn native(call: &Call) -> Option<&seccomp_data> {
    Some(&call.data).filter(|data| data.arch == ARCHITECTURE)
}

/// A classic BPF program. `None` if a rule is too long to jump over.
fn compile(rules: &[Rule]) -> Option<Vec<sock_filter>> {
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset: usize| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32, 0, 0);
    let skip = |value, if_equal, if_not| instruction(libc::BPF_JMP | libc::BPF_JEQ, value, if_equal, if_not);
    let [allow, ask] = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_USER_NOTIF]
        .map(|it| instruction(libc::BPF_RET, it, 0, 0));
    let mut program = vec![load(offset_of!(seccomp_data, arch)), skip(ARCHITECTURE, 1, 0), ask];
    program.push(load(offset_of!(seccomp_data, nr)));
    for Rule { call, argument, unless } in rules {
        let mut body = Vec::new();
        if !unless.is_empty() {
            body.push(load(offset_of!(seccomp_data, args) + 8 * argument));
            body.extend(unless.iter().flat_map(|&value| [skip(value, 0, 1), ask]));
        }
        body.push(allow);
        program.push(skip(*call as u32, 0, body.len().try_into().ok()?));
        program.extend(body);
    }
    program.push(ask);
    Some(program)
}

/// The socket over which a new process sends its listener.
pub struct Pending(UnixStream);

/// The rules hold for the command's process and all its descendants. They must allow `sendmsg`, `close` and `execve`.
/// Where the system has no such filters, the command fails to start.
pub fn install_in(command: &mut Command, rules: &[Rule]) -> io::Result<Pending> {
    let program = compile(rules).ok_or(io::ErrorKind::InvalidInput)?;
    let len = program.len().try_into().map_err(io::Error::other)?;
    let (ours, theirs) = UnixStream::pair()?;
    let install = move || {
        let filter = libc::sock_fprog { len, filter: program.as_ptr().cast_mut() };
        // Older kernels would otherwise turn speculative execution down, as for a sandbox.
        let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        rustix::thread::set_no_new_privs(true)?;
        // SAFETY: the kernel only reads the program, and what it returns is a new descriptor.
        let listener = unsafe {
            match libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &filter) {
                -1 => return Err(io::Error::last_os_error()),
                listener => OwnedFd::from_raw_fd(listener as i32),
            }
        };
        let (descriptors, mut space) = ([listener.as_fd()], [MaybeUninit::uninit(); SPACE]);
        let mut message = SendAncillaryBuffer::new(&mut space);
        message.push(SendAncillaryMessage::ScmRights(&descriptors));
        sendmsg(&theirs, &[IoSlice::new(&[0])], &mut message, SendFlags::empty())?;
        Ok(())
    };
    // SAFETY: the closure allocates nothing and makes only system calls, which is safe after a fork.
    unsafe { command.pre_exec(install) };
    Ok(Pending(ours))
}

const SPACE: usize = rustix::cmsg_space!(ScmRights(1));

impl Pending {
    /// Once the command has started.
    pub fn receive(self) -> io::Result<Listener> {
        let mut space = [MaybeUninit::uninit(); SPACE];
        let mut messages = RecvAncillaryBuffer::new(&mut space);
        recvmsg(&self.0, &mut [IoSliceMut::new(&mut [0])], &mut messages, RecvFlags::CMSG_CLOEXEC)?;
        let descriptor = messages.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        Ok(Listener { descriptor: descriptor.ok_or(io::ErrorKind::InvalidData)?, has_callers: true })
    }
}

pub struct Listener {
    descriptor: OwnedFd,
    has_callers: bool,
}

impl Listener {
    pub fn source(&self) -> Option<BorrowedFd<'_>> {
        self.has_callers.then(|| self.descriptor.as_fd())
    }

    /// A call that is waiting now. It goes on waiting unless it is [allowed](Self::allow).
    pub fn next(&mut self) -> io::Result<Option<Call>> {
        let mut source = [PollFd::new(&self.descriptor, PollFlags::IN)];
        rustix::io::retry_on_intr(|| poll(&mut source, Some(&Timespec::default())))?;
        let events = source[0].revents();
        self.has_callers &= !events.contains(PollFlags::HUP);
        if !events.contains(PollFlags::IN) {
            return Ok(None);
        }
        // SAFETY: a call is plain numbers, which the kernel wants zeroed, and this request fills one in.
        unsafe {
            let mut call: Call = std::mem::zeroed();
            let result = libc::ioctl(self.descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call);
            Ok(still_waits(result)?.then_some(call))
        }
    }

    pub fn allow(&self, call: &Call) -> io::Result<()> {
        let flags = libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32;
        let mut answer = libc::seccomp_notif_resp { id: call.id, val: 0, error: 0, flags };
        // SAFETY: this request takes an answer.
        let result =
            unsafe { libc::ioctl(self.descriptor.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) };
        still_waits(result).map(drop)
    }
}

/// From a request's result. A signal can take a caller out of its wait.
fn still_waits(result: i32) -> io::Result<bool> {
    match io::Error::last_os_error() {
        _ if result == 0 => Ok(true),
        error if error.kind() == io::ErrorKind::NotFound => Ok(false),
        error => Err(error),
    }
}
