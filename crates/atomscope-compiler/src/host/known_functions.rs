//! What the functions of the C and C++ libraries do to memory, and to the order of threads. Arguments are
//! counted from 0. The runtime takes the libraries' other functions to order nothing.

use atomscope_image::host::SyncCall::{self, *};

#[derive(Clone, Copy)]
pub enum Step {
    /// From the pointer in this argument on, as is the next.
    Read(usize, Length),
    Write(usize, Length),
    Before(SyncCall, Object),
    After(SyncCall, Object),
    /// After the call. The object is null unless the call returned 0.
    IfZero(SyncCall, Object),
    Fence,
    /// It asks whether work is complete, which is no wait unless the program uses the answer.
    Query,
    /// It reads through a pointer only for a `%s` of the format in this argument.
    Print(usize),
    /// It keeps its pointers, to write through them later. So it must stay a call, for the runtime to see.
    Keep,
    /// It does more than these steps can say, and so counts as code that we did not compile.
    Unseen,
}

#[derive(Clone, Copy)]
pub enum Length {
    Argument(usize),
    Product(usize, usize),
    /// That of the C string in this argument, with its zero.
    Text(usize),
    /// That of the block of the heap.
    Block,
}

#[derive(Clone, Copy)]
pub enum Object {
    None,
    /// One lock inside the library, at an address that no object has.
    Internal,
    Argument(usize),
    /// The first word that this argument points to: a thread's id, or a `unique_lock`'s mutex.
    PointedTo(usize),
}

const FIRST: Object = Object::Argument(0);
const SECOND: Object = Object::Argument(1);
const THIRD: Length = Length::Argument(2);

/// A name that ends in `*` stands for all that start so.
#[rustfmt::skip]
const FUNCTIONS: &[(&str, &[Step])] = {
    use {Length::{Product, Text}, Object::PointedTo, Step::*};
    &[
        ("llvm.memcpy.* llvm.memmove.* memcpy memmove mempcpy __memcpy_chk __memmove_chk __mempcpy_chk",
            &[Read(1, THIRD), Write(0, THIRD)]),
        ("llvm.memset.* memset __memset_chk strncpy __strncpy_chk", &[Write(0, THIRD)]),
        ("bzero explicit_bzero", &[Write(0, Length::Argument(1))]),
        ("bcopy", &[Read(0, THIRD), Write(1, THIRD)]),
        ("memcmp bcmp", &[Read(0, THIRD), Read(1, THIRD)]),
        ("strlen puts fputs strdup", &[Read(0, Text(0))]),
        ("strcpy stpcpy __strcpy_chk", &[Read(1, Text(1)), Write(0, Text(1))]),
        ("qsort", &[Write(0, Product(1, 2))]),
        ("fread fread_unlocked", &[Write(0, Product(1, 2))]),
        ("fwrite fwrite_unlocked", &[Read(0, Product(1, 2))]),
        // `istream::read` and `ostream::write`.
        ("pread pread64 _ZNSi4readEPcl", &[Write(1, THIRD)]),
        ("pwrite pwrite64 _ZNSo5writeEPKcl", &[Read(1, THIRD)]),
        ("free realloc _ZdlPv* _ZdaPv*", &[Write(0, Length::Block)]),
        ("munmap", &[Write(0, Length::Argument(1))]),
        ("printf", &[Print(0)]),
        ("fprintf __printf_chk", &[Print(1)]),
        // `ostream << void *`, and `streambuf::setp`.
        ("_ZNSo9_M_insertIPKvEERSoT_", &[]),
        ("_ZNSt15basic_streambufIcSt11char_traitsIcEE4setpEPcS3_", &[Keep]),
        ("readv preadv preadv2 preadv64 recvmsg recvmmsg aio_read process_vm_readv", &[Unseen]),
        ("cudaStreamQuery cudaEventQuery hipStreamQuery hipEventQuery", &[Query]),
        ("llvm.x86.sse2.mfence llvm.x86.sse2.lfence llvm.x86.sse.sfence", &[Fence]),

        ("read recv recvfrom", &[Write(1, THIRD), After(Receive, Object::None)]),
        ("write send sendto", &[Read(1, THIRD), Before(Send, Object::None)]),
        ("poll ppoll select pselect epoll_wait epoll_pwait sigwait", &[After(Receive, Object::None)]),
        ("eventfd_write pthread_kill close shutdown writev sendmsg", &[Before(Send, Object::None)]),
        ("syscall eventfd_read flock semop", &[Before(Send, Object::None), After(Receive, Object::None)]),

        ("pthread_mutex_lock pthread_mutex_trylock pthread_mutex_timedlock pthread_mutex_clocklock \
          pthread_spin_lock pthread_spin_trylock mtx_lock mtx_trylock mtx_timedlock \
          sem_wait sem_trywait sem_timedwait sem_clockwait \
          pthread_join pthread_tryjoin_np pthread_timedjoin_np pthread_clockjoin_np thrd_join",
            &[IfZero(Acquire, FIRST)]),
        ("pthread_mutex_unlock pthread_spin_unlock mtx_unlock sem_post __cxa_guard_release __cxa_guard_abort \
          pthread_cond_signal pthread_cond_broadcast cnd_signal cnd_broadcast _ZNSt18condition_variable10notify_*",
            &[Before(Release, FIRST)]),
        ("__cxa_guard_acquire", &[After(Acquire, FIRST)]),
        ("pthread_rwlock_rdlock pthread_rwlock_tryrdlock pthread_rwlock_timedrdlock pthread_rwlock_clockrdlock",
            &[IfZero(AcquireToRead, FIRST)]),
        ("pthread_rwlock_wrlock pthread_rwlock_trywrlock pthread_rwlock_timedwrlock pthread_rwlock_clockwrlock",
            &[IfZero(AcquireToWrite, FIRST)]),
        ("pthread_rwlock_unlock", &[Before(ReleaseEither, FIRST)]),
        ("pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait cnd_timedwait",
            &[Before(Release, SECOND), After(Acquire, SECOND), IfZero(Acquire, FIRST)]),
        ("_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE",
            &[Before(Release, PointedTo(1)), After(Acquire, PointedTo(1)), After(Acquire, FIRST)]),
        // The atomic functions of a `shared_ptr`, and what a thread signals as it exits.
        ("_ZNSt10_Sp_lockerC*", &[After(Acquire, Object::Internal)]),
        ("_ZNSt10_Sp_lockerD*", &[Before(Release, Object::Internal)]),
        ("_ZNSt13__future_base13_State_baseV211_Make_ready6_M_setEv _ZSt25notify_all_at_thread_exit*", &[Unseen]),
        ("pthread_barrier_wait", &[Before(Release, FIRST), After(Acquire, FIRST)]),
        ("pthread_once call_once", &[Before(Once, FIRST), After(Acquire, FIRST)]),
        ("pthread_create", &[Before(Spawning, Object::Argument(2)), IfZero(Spawned, PointedTo(0))]),
        ("thrd_create", &[Before(Spawning, SECOND), IfZero(Spawned, PointedTo(0))]),
        ("_ZNSt6thread15_M_start_thread*", &[Before(Spawning, Object::None), After(Spawned, PointedTo(0))]),
        ("_ZNSt6thread4joinEv", &[After(Acquire, PointedTo(0))]),

        // These are linked into the program, where the runtime would take them for its own unseen code.
        ("stat fstat lstat fstatat stat64 fstat64 lstat64 fstatat64 mknod mknodat \
          atexit at_quick_exit pthread_atfork __cpu_indicator_init __mulsc3 __muldc3 __mulxc3 __divsc3 __divdc3 \
          __divxc3", &[]),
        ("_exit _Exit quick_exit abort __assert_fail _ZSt9terminatev \
          execl execle execlp execv execve execvp execvpe", &[Before(End, Object::None)]),
    ]
};

pub fn find(name: &str) -> Option<&'static [Step]> {
    let matches =
        |known: &str| known.strip_suffix('*').map_or(known == name, |start| name.starts_with(start));
    FUNCTIONS.iter().find(|(names, _)| names.split(' ').any(matches)).map(|(_, steps)| *steps)
}
