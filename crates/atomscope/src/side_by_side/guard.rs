//! Which system calls leave the world outside a run as it is. A call that is not named here does not.
//!
//! A run may read files, start processes and use pipes among them, and write to its held output and its session.
//! This guards against accidents, and is no sandbox: a hostile program could change a path after we have read it.

use std::ffi::{CStr, OsStr, c_long};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use libc::*;
use rustix::fs::{OFlags, major, minor};

use super::seccomp::{self, Call, Rule};

/// Timers and signals to others are left out, so a program with a timeout of its own runs alone.
#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    // Memory.
    SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_mincore, SYS_mlock, SYS_munlock, SYS_msync,
    SYS_membarrier, SYS_mbind, SYS_get_mempolicy, SYS_set_mempolicy, SYS_memfd_create,
    // Threads and processes.
    SYS_futex, SYS_clone, SYS_clone3, SYS_fork, SYS_vfork, SYS_execve, SYS_wait4, SYS_waitid, SYS_exit,
    SYS_exit_group, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_arch_prctl, SYS_prctl, SYS_prlimit64,
    SYS_getrlimit, SYS_setrlimit, SYS_umask, SYS_chdir, SYS_fchdir, SYS_sched_yield,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigsuspend, SYS_sigaltstack, SYS_restart_syscall,
    // Waiting.
    SYS_nanosleep, SYS_clock_nanosleep, SYS_pause, SYS_poll, SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_create1,
    SYS_epoll_ctl, SYS_epoll_wait, SYS_epoll_pwait,
    // Descriptors of its own.
    SYS_pipe, SYS_pipe2, SYS_socketpair, SYS_eventfd2, SYS_close, SYS_close_range,
    // Questions.
    SYS_stat, SYS_lstat, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_access, SYS_faccessat,
    SYS_faccessat2, SYS_readlink, SYS_readlinkat, SYS_getcwd, SYS_pread64, SYS_fadvise64, SYS_getpid, SYS_getppid,
    SYS_gettid, SYS_getpgrp, SYS_getpgid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid,
    SYS_getresgid, SYS_getgroups, SYS_getrandom, SYS_getrusage, SYS_getcpu, SYS_getpriority, SYS_times, SYS_time,
    SYS_gettimeofday, SYS_clock_gettime, SYS_clock_getres, SYS_uname, SYS_sysinfo, SYS_sched_getaffinity,
    SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_min, SYS_sched_get_priority_max,
    SYS_getpeername, SYS_getsockname,
];

/// These are harmless unless their first argument is an inherited descriptor.
#[rustfmt::skip]
const ON_DESCRIPTOR: &[c_long] = &[
    SYS_read, SYS_readv, SYS_write, SYS_writev, SYS_recvfrom, SYS_recvmsg, SYS_sendto, SYS_sendmsg, SYS_getdents64,
    SYS_dup, SYS_dup2, SYS_dup3, SYS_fcntl,
];

const MMAP_DESCRIPTOR: usize = 4;
const OUTPUTS: [u32; 2] = [1, 2];

pub struct Guard {
    /// The descriptors that all runs would share, such as standard input, each with its file's identity.
    inherited: Vec<(u32, (u64, u64))>,
    cache: PathBuf,
}

impl Guard {
    pub fn new(cache: &Path) -> io::Result<Self> {
        let numbers = fs::read_dir("/proc/self/fd")?.flatten();
        let numbers = numbers.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        let shared = |number: u32| {
            let file = fs::metadata(format!("/proc/self/fd/{number}")).ok()?;
            // SAFETY: this request touches no memory, and fails if the descriptor is closed.
            let is_inherited = unsafe { fcntl(number as i32, F_GETFD) } == 0;
            (is_inherited && !is_stateless(&file)).then(|| (number, identity(&file)))
        };
        let inherited = numbers.filter(|number| !OUTPUTS.contains(number)).filter_map(shared).collect();
        Ok(Self { inherited, cache: cache.canonicalize()? })
    }

    /// The calls that need not be put to [`Self::allows`].
    pub fn rules(&self) -> Vec<Rule> {
        let inherited: Vec<u32> = self.inherited.iter().map(|(number, _)| *number).collect();
        let rule = |call, argument, unless: &[u32]| Rule { call, argument, unless: unless.into() };
        let mut rules: Vec<_> = HARMLESS.iter().map(|&call| rule(call, 0, &[])).collect();
        rules.extend(ON_DESCRIPTOR.iter().map(|&call| rule(call, 0, &inherited)));
        rules.push(rule(SYS_mmap, MMAP_DESCRIPTOR, &inherited));
        rules.push(rule(SYS_lseek, 0, &[&inherited[..], &OUTPUTS].concat()));
        rules
    }

    /// `session` is the run's own directory, as a canonical path.
    #[expect(non_upper_case_globals, reason = "the calls have the C library's names")]
    pub fn allows(&self, call: &Call, session: &Path) -> bool {
        let Some(data) = seccomp::native(call) else { return false };
        let (caller, arguments) = (Caller(call.pid), data.args);
        let [first, second, third, fourth, ..] = arguments;
        let working_directory = AT_FDCWD as u64;
        let may_open = |directory, name, flags: u64| {
            let flags = OFlags::from_bits_retain(flags as u32);
            caller.path(directory, name).is_some_and(|path| may_open(&path, flags, session))
        };
        let is_own = |number| {
            let file = fs::metadata(caller.descriptor(number));
            file.is_ok_and(|file| self.inherited.iter().all(|(_, shared)| *shared != identity(&file)))
        };
        let is_cached =
            |number| fs::read_link(caller.descriptor(number)).is_ok_and(|it| it.starts_with(&self.cache));
        match c_long::from(data.nr) {
            SYS_open => may_open(working_directory, first, second),
            SYS_openat => may_open(first, second, third),
            // The runtime makes sure of the cache's directories, and marks what it uses there.
            SYS_mkdir => caller.path(working_directory, first).is_some_and(|path| path.exists()),
            SYS_flock => is_cached(first),
            SYS_utimensat => second == 0 && is_cached(first),
            SYS_ioctl => [TCGETS, TCGETS2, TIOCGWINSZ, FIOCLEX, FIONCLEX].contains(&(second as u32).into()),
            // Held output cannot be overwritten, as a file could be.
            SYS_lseek => {
                (second, third as i32) == (0, SEEK_CUR) || !OUTPUTS.contains(&(first as u32)) && is_own(first)
            }
            SYS_fcntl if [F_GETFD, F_SETFD, F_GETFL].contains(&(second as i32)) => true,
            SYS_mmap => fourth as i32 & MAP_ANONYMOUS != 0 || is_own(arguments[MMAP_DESCRIPTOR]),
            number => ON_DESCRIPTOR.contains(&number) && is_own(first),
        }
    }
}

fn may_open(path: &Path, flags: OFlags, session: &Path) -> bool {
    let is_in_session =
        || path.parent().and_then(|it| it.canonicalize().ok()).is_some_and(|it| it == session);
    let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::CREATE | OFlags::TRUNC);
    match fs::metadata(path) {
        Ok(file) if is_stateless(&file) => true,
        _ if writes => is_in_session(),
        // Reading a pipe or a terminal takes the bytes from everyone else.
        Ok(file) => file.is_file() || file.is_dir(),
        Err(_) => true,
    }
}

/// `/dev/null`, `/dev/zero`, `/dev/random` or `/dev/urandom`.
fn is_stateless(file: &Metadata) -> bool {
    file.file_type().is_char_device()
        && matches!((major(file.rdev()), minor(file.rdev())), (1, 3 | 5 | 8 | 9))
}

pub fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// The thread that makes a call.
struct Caller(u32);

impl Caller {
    fn entry(&self, name: impl AsRef<Path>) -> PathBuf {
        Path::new("/proc").join(self.0.to_string()).join(name)
    }

    fn descriptor(&self, number: u64) -> PathBuf {
        self.entry(format!("fd/{}", number as i32))
    }

    /// Our way to the file that it names by a directory's descriptor and the address of a string.
    fn path(&self, directory: u64, name: u64) -> Option<PathBuf> {
        let mut bytes = [0; PATH_MAX as usize];
        let length = File::open(self.entry("mem")).ok()?.read_at(&mut bytes, name).ok()?;
        let name =
            Path::new(OsStr::from_bytes(CStr::from_bytes_until_nul(&bytes[..length]).ok()?.to_bytes()));
        Some(match (name.strip_prefix("/proc/self"), name.strip_prefix("/dev/fd")) {
            (Ok(rest), _) => self.entry(rest),
            (_, Ok(rest)) => self.entry("fd").join(rest),
            _ if directory as i32 == AT_FDCWD => self.entry("cwd").join(name),
            _ => self.descriptor(directory).join(name),
        })
    }
}
