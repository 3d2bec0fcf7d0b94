//! What one site does wrong by itself, in words.

use atomscope_atomics::{Atomic, Target};

use super::{Context, Text, Vocabulary, ascend, asynchronous, host_memory, manners, traps};
use crate::observation::{Access, BadAccess, MemoryName, Operation, Problem, Relation, Sink, SourceSite};

const FREE_LATER: &str = "free it only after its last use has finished";
const OUTSIDE_LIFETIME: &str = "before its allocation node has run, or after it has been freed";
const WITHIN_LIFETIME: &str = "order each use after the allocation node and before the free: by edges inside the graph, and by streams outside it";
const FREE_ONCE: &str = "free each block once, by the address that it was allocated at";

/// What a finding about one site says. The label stands beside the site's line.
pub(crate) struct Sentences {
    pub label: String,
    pub message: String,
    pub help: String,
}

impl Sentences {
    pub fn new(label: impl ToString, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { label: label.to_string(), message: message.into(), help: help.into() }
    }
}

pub(super) fn text(
    context: Context,
    site: &SourceSite,
    problem: &Problem,
    related: &[(Relation, SourceSite)],
) -> Text {
    let Sentences { label, message, mut help } = sentences(context, problem);
    let mut sites = vec![site.labelled(label)];
    for (relation, other) in related {
        match relation {
            Relation::Freed => sites.push(other.labelled("freed here")),
            Relation::Allocated => sites.push(other.labelled("allocated here")),
            Relation::Mapped => sites.push(other.labelled("mapped here")),
            Relation::Mattered(sink) => sites.push(other.labelled(sink_label(*sink))),
            Relation::SetFlag => sites.push(other.labelled("already set here")),
            Relation::SetDmaMode => {
                help += &format!("; it was last set at {}:{}", other.place, other.place.column)
            }
        }
    }
    Text { note: host_memory::note(problem), ..Text::new(message, help, sites) }
}

fn sink_label(sink: Sink) -> &'static str {
    match sink {
        Sink::Branch => "the value decides this branch",
        Sink::Address => "the value decides this address",
        Sink::Print => "the value is printed here",
        Sink::Comparison => "the value decides this compare-exchange",
        Sink::Operand => "the value decides what this call does",
        Sink::CopiedToHost => "the result reaches the host in this copy",
        Sink::Mapped => "the result reaches the host in this mapping",
        Sink::ReadByHost => "the host reads the result here",
        Sink::StoredForHost => "the result is stored in the host's memory here",
        Sink::StoredInTensor => "the result is stored in a tensor here",
    }
}

impl Context<'_> {
    fn is_in_graph_memory(&self) -> bool {
        self.memory.is_some_and(|memory| memory.what == MemoryName::OfGraph)
    }

    pub(super) fn memory_name(&self) -> String {
        self.memory.map_or("memory".into(), |memory| memory.name(self.words))
    }
}

fn sentences(context: Context, problem: &Problem) -> Sentences {
    match *problem {
        Problem::Access(access, why) => {
            let (predicate, help) = bad_access(context, access, why);
            Sentences::new(access, format!("{access} {predicate}"), help)
        }
        Problem::AbsentLane => Sentences::new(
            "shuffle",
            "a shuffle reads a lane that takes no part in it, and the undefined value is used",
            "keep that lane in the call with a neutral value, or ignore what is read from it",
        ),
        Problem::CopyArgumentsDiffer => manners::copy_arguments_differ(context.words),
        Problem::ExitedDuringCopy(manner) => asynchronous::exited_during_copy(context.words, manner),
        Problem::RepeatedAddress => Sentences::new(
            "write",
            format!(
                "two elements of one store go to the same address in {}, so one is lost",
                context.memory_name()
            ),
            format!(
                "if their values should combine, use an atomic such as {}; otherwise make the offsets distinct, or leave the repeats out with `mask=`",
                context.words.atomic_add
            ),
        ),
        Problem::Async(misuse) => misuse.sentences(),
        Problem::UnwrittenVariable(ref name) => Sentences::new(
            "read",
            format!("a part of private variable `{name}` that nothing has initialised is read, and used"),
            "give the variable a value on every path that leads here: it does not start as zero",
        ),
        Problem::DoubleFree => {
            Sentences::new("free", "free of memory that has already been freed", FREE_ONCE)
        }
        Problem::ForeignFree => {
            Sentences::new("free", "free of a pointer that no `malloc` or `new` in a kernel gave", FREE_ONCE)
        }
        Problem::CommandUsesFreed if context.is_in_graph_memory() => {
            let (command, memory) = (context.command.name(), context.memory_name());
            Sentences::new(command, format!("{command} uses {memory} {OUTSIDE_LIFETIME}"), WITHIN_LIFETIME)
        }
        Problem::CommandUsesFreed => {
            let (command, memory) = (context.command.name(), context.memory_name());
            Sentences::new(command, format!("{command} uses {memory} that has been freed"), FREE_LATER)
        }
        Problem::UsesMapped { access, is_for_writing, is_beside } => {
            host_memory::uses_mapped(context, access, is_for_writing, is_beside)
        }
        Problem::ChangedInReadMapping => host_memory::changed_in_read_mapping(),
        Problem::ChangedWithoutMapping(access) => host_memory::changed_without_mapping(context, access),
        Problem::ChangedDuringCopy(end) => host_memory::during_copy(context, end, "changed"),
        Problem::UnmappedDuringCopy(end) => host_memory::during_copy(context, end, "freed"),
        Problem::UnsupportedAtomic { target, atomic } => unsupported_atomic(context.words, target, atomic),
        Problem::Trap { target, atomic, trap } => traps::sentences(context, target, atomic, trap),
        Problem::FailedCall(ref call) => call.sentences(),
        Problem::Core(ref problem) => ascend::core_problem(context, problem),
    }
}

/// What follows the access in the message, and the help.
fn bad_access(context: Context, access: Access, why: BadAccess) -> (String, String) {
    let name = context.memory_name();
    let outside = context.memory.map(|memory| memory.outside(context.words, access.bytes));
    let is_copy = matches!(access.operation, Operation::CopyRead | Operation::CopyWrite);
    let is_for_host =
        context.memory.is_some_and(|it| matches!(it.what, MemoryName::Pinned | MemoryName::Managed));
    let is_tensor = context.memory.is_some_and(|it| {
        matches!(it.what, MemoryName::Tensor | MemoryName::Arguments { is_tensor: true, .. })
    });
    let (predicate, help) = match (why, outside) {
        (BadAccess::Freed, _) if context.is_in_graph_memory() => {
            (format!("in {name} {OUTSIDE_LIFETIME}"), WITHIN_LIFETIME)
        }
        (BadAccess::Freed, _) => (format!("in {name} that has been freed"), FREE_LATER),
        (BadAccess::ReadOnly, _) => {
            (format!("in {name}, which kernels may only read"), "keep the data in global memory")
        }
        (BadAccess::Padding, Some(outside)) if is_copy => {
            (format!("reaches into padding, {outside}"), "copy the exact length with `DataCopyPad`")
        }
        (BadAccess::Padding, Some(outside)) => {
            (format!("reaches into padding, {outside}"), "round the size up to a whole number of words")
        }
        (BadAccess::Outside, Some(outside)) if is_copy => (
            format!("reaches {outside}"),
            "shorten the last copy, or make the allocation large enough for it",
        ),
        (BadAccess::Outside, Some(outside)) => (outside, context.words.stay_inside),
        (BadAccess::Outside | BadAccess::Padding, None) if is_copy => (
            "at an address that is in no allocation".into(),
            "give `SetGlobalBuffer` the address of device memory",
        ),
        (BadAccess::Outside | BadAccess::Padding, None) => (
            "at an address that is in no allocation".into(),
            "if it is a host pointer, copy the data to device memory, or use managed or pinned memory",
        ),
        (BadAccess::OnDevice, _) => (
            format!("by the host in {name}, which only a device can reach"),
            "copy the data between the host and the device, or use managed or pinned memory",
        ),
        (BadAccess::Null, _) => (
            "through a null pointer".into(),
            "check that the allocation succeeded, and was passed to the kernel. A kernel's own `malloc` or `new` gives null once the heap is full",
        ),
        (BadAccess::OutsideVariable, outside) => (
            outside.unwrap_or("outside its variable".into()),
            "guard the index, or make the array large enough for it",
        ),
        (BadAccess::Misaligned { alignment }, _) => (
            format!("at an address that is not a multiple of {alignment}"),
            &*format!("place the value at a multiple of {alignment} bytes, or access it as a narrower type"),
        ),
        (BadAccess::AgainstFlags { writes }, _) => {
            let flag = if writes { "CL_MEM_READ_ONLY" } else { "CL_MEM_WRITE_ONLY" };
            (
                format!("in a buffer that was created with `{flag}`"),
                "create the buffer with `CL_MEM_READ_WRITE`",
            )
        }
        (BadAccess::NoPeerAccess { device, owner, is_pooled: true }, _) => (
            format!(
                "on device {device} in a stream-ordered allocation of device {owner}, which peer access does not cover"
            ),
            &*format!(
                "give device {device} access with `cudaMemPoolSetAccess` or in the allocation node's `accessDescs`, or copy the data there"
            ),
        ),
        (BadAccess::NoPeerAccess { device, owner, .. }, _) => (
            format!("on device {device} in {name} of device {owner}, with no peer access to it"),
            &*format!(
                "before the launch, call `{}({owner}, 0)` with device {device} current, or copy the data there",
                context.words.enable_peer_access
            ),
        ),
        (BadAccess::PeerMayNotHaveStarted, _) => (
            format!("in {name} of another block of the cluster, which may not have started"),
            "put `cluster.sync()` before the first access to another block's shared memory, where every thread of the cluster reaches it",
        ),
        (BadAccess::PeerMayHaveExited, _) => (
            format!("in {name} of another block of the cluster, which may have exited"),
            "put `cluster.sync()` after the last access to another block's shared memory, and let no block exit before it",
        ),
        (BadAccess::PeerByOwnAddress, _) => (
            format!(
                "in {name} of another block of the cluster, by an address for the block's own shared memory"
            ),
            "use `.shared::cluster` in the instruction, or a generic pointer from `map_shared_rank`",
        ),
        (BadAccess::NoSuchRank { groups }, _) => (
            format!("through a pointer that was mapped to no block of its cluster, which has {groups}"),
            "map a pointer into shared memory to a rank below `cluster.num_blocks()`, and check that the launch has the cluster size that the kernel expects",
        ),
        (BadAccess::Uninitialized, _) if is_tensor => (
            format!("uses a part of {name} that nothing has initialised"),
            "write it first, or make it with `torch.zeros`: `torch.empty` need not give zeros",
        ),
        (BadAccess::Uninitialized, _) if is_for_host => (
            format!("uses a part of {name} that nothing has initialised"),
            "write it first, on the host or with a fill: a new allocation need not hold zeros",
        ),
        (BadAccess::Uninitialized, _) => (
            format!("uses a part of {name} that nothing has initialised"),
            &*format!(
                "write it first: device, {} and private memory do not start as zeros",
                context.words.shared
            ),
        ),
    };
    (predicate, help.into())
}

fn unsupported_atomic(words: &Vocabulary, target: Target, atomic: Atomic) -> Sentences {
    let others: Vec<&str> = target.alternatives(&atomic).map(Target::name).collect();
    let scope = atomic.scope.map_or(String::new(), |scope| format!(" at {} scope", words.unit(scope)));
    let what = format!("{} in {}{scope}", name_of(atomic), words.memory(atomic.space));
    if others.is_empty() {
        let help = "use a compare-exchange loop, or narrower atomics";
        return Sentences::new(access_of(atomic), format!("no target has {what}"), help);
    }
    let help = format!("use another operation, or a target that has it: {}", others.join(", "));
    Sentences::new(access_of(atomic), format!("{target} has no {what}"), help)
}

pub(super) fn access_of(atomic: Atomic) -> Access {
    Access { operation: Operation::Atomic(atomic.operation.op), bytes: atomic.operation.ty.bytes().into() }
}

pub(super) fn name_of(atomic: Atomic) -> String {
    format!("atomic {} on {}", atomic.operation.op, atomic.operation.ty)
}
