//! How derived code and the runtime call each other. The compiler takes field offsets from these
//! types.

use std::ffi::{c_char, c_void};

use atomscope_atomics::Op;

use crate::ascend::EncodedEvent;
use crate::asynchronous::AsyncCall;

/// Stored code is used only if it was derived under this very ABI. The build script hashes the sources, so
/// any change here, to [`crate::Code`] or to a type inside it gives another value.
pub const FINGERPRINT: u32 = match u32::from_str_radix(env!("ATOMSCOPE_ABI_FINGERPRINT"), 10) {
    Ok(fingerprint) => fingerprint,
    Err(_) => panic!("the build script gives a number"),
};

/// The alignment of a coroutine frame and of a group's dynamic shared memory.
pub const ALIGNMENT: usize = 128;

pub fn entry_symbol(kernel: usize, name: &str) -> String {
    // The name is there for profilers; the index keeps the symbol unique.
    let name: String = name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("kernel{kernel}_{name}")
}

pub fn variant_symbol(kernel: usize, name: &str, variant: usize) -> String {
    format!("combined{variant}_{}", entry_symbol(kernel, name))
}

pub fn resume_symbol(entry: &str) -> String {
    format!("resume_{entry}")
}

pub fn variable_symbol(variable: usize) -> String {
    format!("variable{variable}")
}

pub type GroupEntry = unsafe extern "C" fn(group: *mut Group);
pub type ItemEntry = unsafe extern "C" fn(item: *mut Item);

/// What a launch knows beyond what GPU hardware tells a kernel.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct LaunchExtras {
    pub global_offset: [u64; 3],
    pub dimensions: u64,
    /// The address of [`GRID_CELL_BYTES`] zeroed bytes of global memory in a cooperative launch, else 0.
    pub grid_cell: u64,
    /// The launch's groups along x, for a GPU kernel whose blocks loop over them.
    pub looped_groups: u64,
    pub ascend: crate::ascend::Extras,
}

pub const GRID_CELL_BYTES: usize = 8;
pub const MAX_GROUP_ITEMS: u32 = 1024;
pub const EXTENTS: usize = 64;
pub const MAX_TABLES: usize = 4;
/// The most cells in a batch of [`CheckHooks::expect`].
pub const EXPECTED_AT_ONCE: usize = 32;

/// What a [`GroupEntry`] gets from the runtime.
#[repr(C)]
pub struct Sweep {
    /// Sets the group's id, and returns how many groups to run along x from there, or 0 to flush and
    /// return.
    pub next_groups: unsafe extern "C" fn(group: *mut Group) -> u32,
    pub wave_calls: crate::wave_calls::WaveCalls,
    /// The code counts the operands that it has aggregated by cell, and the atomics that it made for them.
    pub aggregated: std::cell::Cell<u64>,
    pub atomics: std::cell::Cell<u64>,
}

/// Where a worker accumulates deferred atomics. The runtime flushes them whenever the worker stops running the launch.
#[repr(C)]
pub struct Tables {
    /// In the order of [`crate::Combined::tables`].
    pub tables: [*mut Table; MAX_TABLES],
    /// Takes an operand for a cell whose line the table lacks. `uses` counts all the operands that the table has had.
    pub miss: unsafe extern "C" fn(*mut Table, cell: u64, operand: u64, uses: u64),
    /// Applies what one of the table's lines holds for a range of bytes.
    pub settle: unsafe extern "C" fn(*mut Table, line: u64, address: u64, bytes: u64),
    /// Applies all that the table holds, and empties it.
    pub flush: unsafe extern "C" fn(*mut Table),
}

/// Like a direct-mapped cache, it holds whole *lines* of cells. A cell's value lies at its address, masked.
#[repr(C, align(64))]
pub struct Table {
    pub values: [u8; Self::BYTES],
    /// One less than the bytes in use, which are a power of two. Each hook may change it.
    pub mask: u64,
    /// How many lines it holds.
    pub lines: u64,
    /// For code that has nowhere else to count them.
    pub uses: u64,
    /// Each is the complement of its line's address, or 0.
    pub tags: [u64; Self::BYTES / Self::LINE_BYTES],
}

impl Table {
    pub const LINE_BYTES: usize = 64;
    pub const BYTES: usize = 4 << 20;
}

/// A range of addresses in which an access may lie, if its base pointer does too.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Extent {
    pub start: u64,
    pub bytes: u64,
}

/// A group's cluster. Its groups' shared memories lie in slots of equal size, in the order of their ranks.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Cluster {
    /// The address of the first slot. A slot has unused bytes before and after its group's memory.
    pub start: u64,
    /// The length of all the slots, or 0 for a group that is alone, whose slot's unused bytes may be anybody's.
    pub bytes: u64,
    pub slot_bytes: u32,
    pub size: [u32; 3],
    /// The product of `size`.
    pub groups: u32,
    /// 1 if the launch named a size.
    pub is_explicit: u32,
}

impl Cluster {
    /// How far past `start` the slot lies that stands for every rank which the cluster lacks. It has no memory, and
    /// is near enough for a 32-bit shared address to name it.
    pub const ABSENT_SLOT: u32 = 1 << 30;
}

/// One running work-group. While derived code runs, only `pauses_at` and `extents` change, and the id between a sweep's
/// groups.
#[repr(C)]
pub struct Group {
    pub hooks: *const Hooks,
    /// Null unless the code is checked.
    pub check_hooks: *const CheckHooks,
    /// Null except for a [`GroupEntry`].
    pub sweep: *const Sweep,
    /// Null in checked code.
    pub tables: *const Tables,
    /// The runtime's own, for its hooks.
    pub context: *mut c_void,
    pub arguments: *const u8,
    pub shared: *mut u8,
    pub id: [u32; 3],
    pub size: [u32; 3],
    pub count: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// Checked code reports [`Wait::Step`] before each step that has one of these bits of [`Step`].
    pub pauses_at: u32,
    /// How far below a kernel's own frame its recursion may go on.
    pub call_bytes: u64,
    pub extras: LaunchExtras,
    pub cluster: Cluster,
    /// [`CheckHooks::leaves_base`] fills them in.
    pub extents: [Extent; EXTENTS],
}

/// Why a work-item gave control back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Wait {
    Done = 0,
    /// `value` is a predicate, 0 or 1; on resuming, it holds the group's sum. `operand` holds the
    /// flags of the spaces ordered, and `mask` the number of the barrier's memory scope.
    Barrier = 1,
    /// The site has the operation. A masked call waits for the lanes in `mask`, at any site with
    /// the same operation and mask. An unmasked call has a rank in `mask`: when no lane of the wave
    /// can go on, the lanes with the lowest rank go together. `value` takes the result. The low half of
    /// `mask` ranks a branch's first side before its second, and the high half may rank it after.
    Wave = 2,
    /// The back-edge of a loop that reads an atomic or volatile cell: it may be waiting for another.
    /// On a lockstep target, `mask` has the rank of the loop's end if lanes behind the loop could end the
    /// wait, and otherwise 0.
    Poll = 3,
    /// Checked code only: it has gone round other loops many times.
    Preempted = 4,
    /// Checked code only: it is about to take a step. `mask` holds the cell's address, or 0 for a fence, and
    /// `operand` the bits of [`Step`].
    Step = 5,
    /// At the cluster's barrier. `operand` holds the number of a [`crate::ClusterStep`], and `value` is 1 if all the
    /// lanes of the wave must be at this very site.
    Cluster = 6,
}

/// The bits that describe a step: an atomic, a volatile access or a `seq_cst` fence.
pub struct Step;

impl Step {
    /// It is no fence.
    pub const ACCESS: u32 = 1;
    /// It may be in global memory, on a cell through which work-items signal.
    pub const PROTOCOL: u32 = 2;
    pub const WRITES: u32 = 4;
    pub const SEQ_CST: u32 = 8;
}

/// [`Item::taint`] after a shuffle whose source lane took no part.
pub const FROM_ABSENT_LANE: u32 = i32::MAX as u32;

pub const RECORDED_ORIGIN: u32 = 1 << 30;

/// What is uninitialised in a private variable.
#[repr(C)]
pub struct PrivateShadow {
    pub next: *const PrivateShadow,
    pub start: *const u8,
    pub bytes: u64,
    /// As long as the variable, with a one for each uninitialised bit.
    pub bits: *mut u8,
    /// An origin for each granule. It is zero while no uninitialised value has been stored there.
    pub origins: *mut u32,
}

impl PrivateShadow {
    /// In bytes.
    pub const GRANULE: usize = 4;
}

/// What a value decides in a kernel, so that it must be initialised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Use {
    Branch = 0,
    Address = 1,
    Print = 2,
    /// That of a compare-exchange.
    Comparison = 3,
    /// Of a barrier, a wave call, an allocation or the like.
    Operand = 4,
}

/// One work-item, at an address that stays the same while it lives.
#[repr(C)]
pub struct Item {
    pub group: *const Group,
    pub frame: *mut u8,
    pub id: [u32; 3],
    /// `id`, flattened with x fastest.
    pub index: u32,
    /// The code sets this and the fields below before it gives control back.
    pub wait: Wait,
    pub site: u32,
    pub mask: u64,
    pub value: u64,
    pub operand: u32,
    /// In checked code, the *origin* of `value`, which wave calls pass on with it. Zero means that a value is
    /// initialised. Otherwise the magnitude says where it was first read: it is one more than the number of a site, or
    /// one of the runtime's own from [`RECORDED_ORIGIN`] on. The origin is negative if the value must not reach the
    /// host, as once it has been computed on.
    pub taint: u32,
    /// Whenever the code and the runtime pass each other an origin that is not zero, this has a one for each of the
    /// value's bits that is uninitialised.
    pub undefined: [u64; 2],
    /// The first in the list of private variables that checked code's hooks can be given, or null.
    pub private_shadows: *const PrivateShadow,
    /// The code keeps its latest reading of the clock here, which shows that a timed wait is no hang.
    pub clock: u64,
    /// The code keeps the lowest stack pointer from which it may recurse here, or [`OVERFLOWED`].
    pub stack_floor: u64,
}

/// Marks a work-item that has called [`Hooks::overflow`].
pub const OVERFLOWED: u64 = u64::MAX;

/// Runtime services. `item` is always a work-item's flat index in its group.
#[repr(C)]
pub struct Hooks {
    /// `arguments` holds the promoted values, each at its natural alignment, as for CUDA's `vprintf`.
    pub print: unsafe extern "C" fn(group: *const Group, format: *const c_char, arguments: *const u8) -> i32,
    /// Fails the launch. `assertion` is the failed expression, or null for a trap. The work-item
    /// then reports [`Wait::Done`], through `suspend` if it is deep in calls.
    pub trap: unsafe extern "C" fn(group: *const Group, item: u32, site: u32, assertion: *const c_char),
    /// Fails the launch: the site's call would pass [`Group::call_bytes`]. The work-item then reports
    /// [`Wait::Done`], and a sweep returns.
    pub overflow: unsafe extern "C" fn(group: *const Group, item: u32, site: u32),
    pub allocate: unsafe extern "C" fn(group: *const Group, item: u32, site: u32, bytes: u64) -> *mut u8,
    pub free: unsafe extern "C" fn(group: *const Group, item: u32, site: u32, address: *mut u8),
    /// Leaves the work-item's stack, and returns when it is resumed.
    pub suspend: unsafe extern "C" fn(item: *mut Item),
    /// Takes an Ascend core's [`crate::ascend::Event`], which says what the result means.
    pub core: unsafe extern "C" fn(group: *const Group, item: u32, site: u32, event: &EncodedEvent) -> u64,
    /// The call's operation says what the result means.
    pub asynchronous:
        unsafe extern "C" fn(group: *const Group, item: u32, site: u32, call: &AsyncCall) -> u64,
}

/// Bits read, and a flag whose meaning the hook gives.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Loaded {
    pub bits: u64,
    pub flag: u64,
}

/// An atomic's or fence's run-time order and scope: model numbers, each in one byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Modes {
    /// A C `memory_order`.
    pub order: u8,
    pub failure_order: u8,
    pub scope: u8,
    /// For fences, the flags of the spaces ordered.
    pub spaces: u8,
}

/// The kinds of four-byte atomic that have hooks of their own, for speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordAtomic {
    Load = 0,
    Store = 1,
    Cas = 2,
    Update = 3,
}

impl WordAtomic {
    pub fn of(op: Op) -> Option<Self> {
        match op {
            Op::Load => Some(Self::Load),
            Op::Store => Some(Self::Store),
            Op::Cas => Some(Self::Cas),
            Op::WeakCas => None,
            _ => Some(Self::Update),
        }
    }
}

/// What a work-item does about its asynchronous copies. `model.h` has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum CopyStep {
    /// Its share of a new copy follows. The operand is an event to add the copy to, or 0 for a new one, and the
    /// result is the event. The digest is of the arguments, where the whole group must agree on them.
    Begin = 0,
    /// It waits for the copies of the event that is the operand.
    AwaitEvent = 1,
    /// A copy of its own follows, as `cp.async` makes.
    BeginOwn = 2,
    /// Its own copies since the last such step become a *commit group*.
    Commit = 3,
    /// It waits for all its commit groups but the latest, of which the operand is the number.
    AwaitOlder = 4,
    /// The same two for its bulk copies, which have commit groups of their own.
    CommitBulk = 5,
    AwaitOlderBulk = 6,
    /// It waits only until those have read their sources.
    AwaitOlderBulkReads = 7,
    /// The first two again, for its warpgroup's `wgmma`.
    CommitProducts = 8,
    AwaitOlderProducts = 9,
}

/// Checked code leaves its memory accesses to these, which perform them, or skip bad ones and read
/// zeros. Accesses that are known to be private do not come here; others may still point into the
/// work-item's frame or stack. Arguments start with the group, the work-item and the site.
#[repr(C)]
pub struct CheckHooks {
    /// For 1, 2, 4 and 8 bytes. The flag is their [origin](Item::taint). The second four do the same, and may be quicker
    /// in shared memory.
    pub load: [[unsafe extern "C" fn(*const Group, u32, u32, address: *const u8) -> Loaded; 4]; 2],
    /// In the same order.
    pub store:
        [[unsafe extern "C" fn(*const Group, u32, u32, address: *mut u8, bits: u64, origin: u32); 4]; 2],
    /// `memmove`, with a load site and a store site. Either side may be private.
    pub copy: unsafe extern "C" fn(
        *const Group,
        u32,
        u32,
        store_site: u32,
        to: *mut u8,
        from: *const u8,
        bytes: u64,
    ),
    pub fill: unsafe extern "C" fn(*const Group, u32, u32, to: *mut u8, byte: u32, bytes: u64),
    /// `values` holds the operand and the expected value, and takes the old value in its first
    /// element. The result's low half is 1 if a compare-exchange succeeded, and its high half is the old value's origin.
    pub atomic:
        unsafe extern "C" fn(*const Group, u32, u32, address: *mut u8, values: *mut [u128; 2], Modes) -> u64,
    /// The same for four bytes, by [`WordAtomic`]. `values` has the operand in its low half.
    pub word_atomic:
        [unsafe extern "C" fn(*const Group, u32, u32, address: *mut u8, values: u64, Modes) -> Loaded; 4],
    pub fence: unsafe extern "C" fn(*const Group, u32, u32, Modes),
    pub copy_step: unsafe extern "C" fn(*const Group, u32, u32, CopyStep, operand: u64, digest: u64) -> u64,
    /// With 1, the work-item waits for its dependent launch's primaries. With 0, it lets its own dependents start.
    pub dependence: unsafe extern "C" fn(*const Group, u32, u32, waits: u32),
    /// An access falls outside the site's object, and the code has skipped it.
    pub out_of_object: unsafe extern "C" fn(*const Group, u32, u32, offset: i64, bytes: u64),
    pub uninitialized_use: unsafe extern "C" fn(*const Group, u32, u32, origin: u32, Use),
    /// The site's atomic has just changed this cell, with an uninitialised operand.
    pub uninitialized_operand: unsafe extern "C" fn(*const Group, u32, u32, address: *mut u8, origin: u32),
    /// An access or its base pointer lies outside this one of [`Group::extents`]. Returns 1 if the access has strayed
    /// from the base's memory, and must be skipped.
    pub leaves_base: unsafe extern "C" fn(
        *const Group,
        u32,
        u32,
        extent: u32,
        base: u64,
        address: u64,
        bytes: u64,
        width: OffsetWidth,
    ) -> u32,
    /// Reads ahead for an atomic's site, which is no access. Gives zeros for what cannot be read.
    pub peek: unsafe extern "C" fn(*const Group, u32, u32, address: *const u8, bytes: u32) -> u64,
    /// Says that the site will probably come to this cell; null ends a batch of them. Returns 1 if it
    /// helps to say so.
    pub expect: unsafe extern "C" fn(*const Group, u32, u32, address: *const u8) -> u32,
    /// The site is about to store one element of a block, of which the work-item has `capacity`. `list` holds the
    /// number of those that it has stored, and then has room for the address and the value's digest of each.
    pub scatter: unsafe extern "C" fn(
        *const Group,
        u32,
        u32,
        list: *mut u64,
        capacity: u64,
        address: u64,
        digest: u64,
    ),
}

/// Whether an offset could be the distance between two allocations.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum OffsetWidth {
    /// It is made of 32-bit values.
    Narrow = 0,
    /// A 64-bit parameter goes into it.
    Wide = 1,
    /// So do 64 bits that the kernel has loaded, or has worked out in a way that was not followed.
    Unknown = 2,
}
