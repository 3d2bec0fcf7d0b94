//! What CPU code asks of the runtime in the place of NVIDIA's asynchronous hardware: `mbarrier`, bulk copies, proxy
//! fences and named barriers. The numbers here are in images, so they never change.

use atomscope_atomics::{Flavor, Op, Operation, Type};

/// The most dimensions of a tensor.
pub const MAX_RANK: usize = 5;

/// The start of a group's shared memory has this alignment, since a tensor copy's swizzle goes by ten bits of the address.
pub const SHARED_ALIGNMENT: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u64)]
pub enum AsyncOp {
    /// Makes an mbarrier that expects `count` arrivals.
    Init = 0,
    Invalidate = 1,
    /// Expects `bytes` more, then arrives `count` times. Returns the state before, as do the next two.
    Arrive = 2,
    /// The same, and later phases expect `count` fewer.
    ArriveAndDrop = 3,
    /// Counts `bytes` as arrived.
    CompleteBytes = 4,
    /// Makes the phase wait for the work-item's `cp.async` copies so far, and then arrive `count` times.
    ArriveAfterCopies = 5,
    /// Returns 1 if the phase whose parity is the lowest bit of `count` has completed. A state has that bit too.
    Test = 6,
    /// `count` has the flags of the spaces.
    ProxyFence = 7,
    /// Moves `bytes`. It signals the mbarrier, or with none belongs to the work-item's next bulk group.
    BulkCopy = 8,
    /// The same for a box of `count` dimensions, from the tensor whose map is at `from`.
    TensorLoad = 9,
    /// The same, to the tensor whose map is at `to`.
    TensorStore = 10,
    /// Moves `bytes` of `values`, and signals the mbarrier.
    Store = 11,
}

/// One instruction. All its fields are words, which generated code stores in order.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct AsyncCall<Word = u64, What = AsyncOp> {
    pub op: What,
    /// A C `memory_order`, and the model's number for a scope.
    pub order: Word,
    pub scope: Word,
    /// The address of an mbarrier, or 0.
    pub barrier: Word,
    pub count: Word,
    pub bytes: Word,
    pub to: Word,
    pub from: Word,
    /// See [`encode_reduction`]. It is 0 for a plain copy.
    pub reduction: Word,
    /// A bit for each group of the cluster that gets the copy and the signal, with [`Self::IS_MULTICAST`].
    pub multicast: Word,
    /// A box's coordinates, or the bytes of a store.
    pub values: [Word; MAX_RANK],
}

impl AsyncCall {
    pub const WORDS: usize = size_of::<Self>() / size_of::<u64>();
    pub const IS_MULTICAST: u64 = 1 << 16;
    /// A copy has these sites after its first, which is its mbarrier's.
    pub const READ_SITE: u32 = 1;
    pub const WRITE_SITE: u32 = 2;
    pub const MAP_SITE: u32 = 3;
    /// An mbarrier's state has the number of pending arrivals in so many bits, above its parity.
    pub const COUNT_BITS: u32 = 20;

    pub fn reduction(&self) -> Option<Operation> {
        let op = Op::from_number((self.reduction as u8).checked_sub(1)?.into())?;
        Some(Operation { op, ty: Type::from_number((self.reduction >> 8) as u32)?, flavor: Flavor::Plain })
    }
}

impl<Word: Copy> AsyncCall<Word, Word> {
    /// With `zero` in every other field.
    pub fn new(op: Word, zero: Word) -> Self {
        let [order, scope, barrier, count, bytes, to, from, reduction, multicast] = [zero; 9];
        Self {
            op,
            order,
            scope,
            barrier,
            count,
            bytes,
            to,
            from,
            reduction,
            multicast,
            values: [zero; MAX_RANK],
        }
    }

    pub fn words(&self) -> Vec<Word> {
        let &Self { op, order, scope, barrier, count, bytes, to, from, reduction, multicast, values } = self;
        [&[op, order, scope, barrier, count, bytes, to, from, reduction, multicast][..], &values].concat()
    }
}

/// A tensor's map overrides the type.
pub fn encode_reduction(op: Op, ty: Type) -> u64 {
    (ty as u64) << 8 | (op as u64 + 1)
}

/// A tensor's map as the CPU back end has it. Kernels write its fields, so images depend on this layout.
///
/// `rank`, `sizes`, `box_sizes` and `steps` are one less than they stand for. So a map can start as zeros, as on a chip.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct StoredMap {
    pub address: u64,
    /// Triton and CUTLASS clear a bit here, to get round a bug of NVIDIA's driver.
    pub unused: u64,
    /// In bytes, from the second dimension on. The last is never used.
    pub strides: [u64; MAX_RANK],
    pub sizes: [u32; MAX_RANK],
    pub box_sizes: [u32; MAX_RANK],
    pub steps: [u32; MAX_RANK],
    pub rank: u32,
    /// The type, as `tensormap.replace` numbers it.
    pub element: u16,
    pub interleave: u16,
    pub swizzle: u16,
    pub fills_with_nan: u16,
}

/// The bits of the value of a [`WaveOp::NamedBarrier`](crate::WaveOp::NamedBarrier).
pub struct NamedBarrier;

impl NamedBarrier {
    pub const PREDICATE: u64 = 1;
    /// Otherwise the wave only arrives.
    pub const WAITS: u64 = 2;
    /// The high half is the number of work-items that meet. Otherwise all do that have not exited.
    pub const IS_COUNTED: u64 = 4;
}
