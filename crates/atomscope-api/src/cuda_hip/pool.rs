//! Memory pools, and allocating from them in the order of a stream.
//!
//! A pool here is an account. Its memory is that of any stream-ordered allocation, and is given back when it is freed.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use atomscope_runtime::{Address, Allocation, Declaration, Device, Stream, StreamKind};

use super::entry::{List, Out, require};
use super::error::{Code, Error, Result};
use super::graph::capture;
use super::graph::memory::GraphMemory;
use super::graph::operation::Operation;
use super::stream::outside_capture;
use crate::common::handles::{self, Handle};
use crate::common::{context, device, lock, stream};

const PINNED: u32 = 1;
pub const ON_DEVICE: u32 = 1;
const READ_WRITE: u32 = 3;

/// The attributes that follow the three for reuse, which are hints.
const RELEASE_THRESHOLD: u32 = 4;
const RESERVED: u32 = 5;
const MOST_RESERVED: u32 = 6;
const USED: u32 = 7;
const MOST_USED: u32 = 8;

/// A GPU's pool grows in steps of this size, and rounds its limit up to one.
const STEP_BYTES: usize = 32 << 20;

static POOLS: Mutex<Pools> =
    Mutex::new(Pools { all: BTreeMap::new(), of_devices: BTreeMap::new(), sources: BTreeMap::new() });

struct Pools {
    all: BTreeMap<Handle, Pool>,
    /// By ordinal, a device's default pool and its current one.
    of_devices: BTreeMap<usize, [Handle; 2]>,
    /// Each live allocation with its pool, which may have been destroyed.
    sources: BTreeMap<Address, (Allocation, Handle)>,
}

struct Pool {
    device: Device,
    limit: usize,
    may_reuse: [i32; 3],
    release_threshold: u64,
    /// Bytes now, and at the most.
    used: [u64; 2],
    reserved: [u64; 2],
    /// By ordinal, for other devices.
    grants: BTreeMap<usize, Grant>,
}

/// `cudaMemLocation`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Location {
    pub kind: u32,
    pub id: i32,
}

/// `cudaMemPoolProps`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PoolProperties {
    kind: u32,
    /// They allow an export, which is refused where it is asked for.
    handle_types: u32,
    location: Location,
    security: Address,
    limit: usize,
    reserved: [u8; 56],
}

/// `cudaMemAccessDesc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Access {
    location: Location,
    flags: u32,
}

/// What one device may do with another's memory.
#[derive(Clone, Copy)]
pub struct Grant {
    device: usize,
    flags: u32,
}

impl Location {
    fn device(self) -> Result<&'static Device> {
        match self.kind {
            ON_DEVICE => Ok(&context::slot(self.id).or(Err(Code::InvalidValue))?.device),
            2..=4 => Err(Error::Refused("a memory pool in or for the host's memory is not supported".into())),
            _ => Err(Code::InvalidValue.into()),
        }
    }

    fn of(ordinal: usize) -> Self {
        Self { kind: ON_DEVICE, id: ordinal as i32 }
    }
}

impl PoolProperties {
    pub fn device(&self) -> Result<&'static Device> {
        require(self.kind == PINNED, Code::InvalidValue).and_then(|()| self.location.device())
    }
}

impl Access {
    pub fn grant(self, owner: &Device) -> Result<Grant> {
        let (device, flags) = (self.location.device()?, self.flags);
        require(matches!(flags, 0 | 1 | READ_WRITE), Code::InvalidValue)?;
        let is_possible = match device == owner {
            true => flags == READ_WRITE,
            false => flags == 0 || device::can_access(self.location.id, owner.id().ordinal() as i32)?,
        };
        require(is_possible, Code::InvalidDevice).and(Ok(Grant { device: device.id().ordinal(), flags }))
    }
}

impl Grant {
    pub fn declare(self, owner: &Device, allocation: &Allocation) {
        let Self { device, flags } = self;
        if device != owner.id().ordinal() {
            let shared = Declaration::SharedWith { device, reads: flags != 0, writes: flags == READ_WRITE };
            owner.declare(allocation.address, allocation.bytes, shared);
        }
    }
}

impl Pool {
    /// What a GPU's pool would keep once the host has synchronised.
    fn trim_to(&mut self, bytes: u64) {
        self.reserved[0] = self.reserved[0].min(bytes.max(self.used[0].next_multiple_of(STEP_BYTES as u64)));
    }

    /// # Safety
    /// `value` is null, or of the attribute's type.
    unsafe fn set(&mut self, attribute: u32, value: *const u8) -> Result {
        require(!value.is_null(), Code::InvalidValue)?;
        // SAFETY: the caller's promise.
        let (int, long) =
            (|| unsafe { value.cast::<i32>().read() }, || unsafe { value.cast::<u64>().read() });
        match attribute {
            1..RELEASE_THRESHOLD => self.may_reuse[attribute as usize - 1] = (int() != 0).into(),
            RELEASE_THRESHOLD => self.release_threshold = long(),
            MOST_RESERVED if long() == 0 => self.reserved[1] = self.reserved[0],
            MOST_USED if long() == 0 => self.used[1] = self.used[0],
            _ => return Err(Code::InvalidValue.into()),
        }
        Ok(())
    }

    fn get(&mut self, attribute: u32, out: Out<u64>) -> Result {
        self.trim_to(self.release_threshold);
        out.set(match attribute {
            1..RELEASE_THRESHOLD => return out.cast().set(self.may_reuse[attribute as usize - 1]),
            RELEASE_THRESHOLD => self.release_threshold,
            RESERVED | MOST_RESERVED => self.reserved[(attribute - RESERVED) as usize],
            USED | MOST_USED => self.used[(attribute - USED) as usize],
            _ => return Err(Code::InvalidValue.into()),
        })
    }
}

impl Pools {
    fn create(&mut self, device: &Device, limit: usize) -> Handle {
        let limit =
            limit.checked_next_multiple_of(STEP_BYTES).filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let (handle, (release_threshold, used, reserved, grants)) = (handles::fresh(), Default::default());
        let pool = Pool {
            device: device.clone(),
            limit,
            may_reuse: [1; 3],
            release_threshold,
            used,
            reserved,
            grants,
        };
        self.all.insert(handle, pool);
        handle
    }

    fn pool(&mut self, pool: Handle) -> Result<&mut Pool> {
        Ok(self.all.get_mut(&pool).ok_or(Code::InvalidValue)?)
    }

    fn of_device(&mut self, device: &Device) -> &mut [Handle; 2] {
        let ordinal = device.id().ordinal();
        let known = self.of_devices.get(&ordinal).copied();
        let pools = known.unwrap_or_else(|| [self.create(device, 0); 2]);
        self.of_devices.entry(ordinal).or_insert(pools)
    }

    fn destroy(&mut self, pool: Handle) -> Result {
        let device = self.pool(pool)?.device.clone();
        let [default, current] = self.of_device(&device);
        require(pool != *default, Code::InvalidValue)?;
        if pool == *current {
            *current = *default;
        }
        self.all.remove(&pool);
        Ok(())
    }

    fn set_access(&mut self, handle: Handle, list: &[Access]) -> Result {
        let pool = self.all.get_mut(&handle).ok_or(Code::InvalidValue)?;
        for grant in list.iter().map(|access| access.grant(&pool.device)).collect::<Result<Vec<_>>>()? {
            pool.grants.insert(grant.device, grant);
            let live = self.sources.values().filter(|(_, source)| *source == handle);
            live.for_each(|(allocation, _)| grant.declare(&pool.device, allocation));
        }
        Ok(())
    }
}

fn pools() -> MutexGuard<'static, Pools> {
    lock(&POOLS)
}

/// With no pool, from the current one of the stream's device. Null for no bytes.
fn allocate(bytes: usize, pool: Option<Handle>, stream: Handle) -> Result<Address> {
    let (found, mut pools) = (stream::find(stream)?, pools());
    let handle = pool.unwrap_or_else(|| pools.of_device(found.device())[1]);
    let Pool { device, grants, limit, used, .. } = pools.pool(handle)?;
    let (device, grants, room) = (device.clone(), grants.clone(), limit.saturating_sub(used[0] as usize));
    drop(pools);
    if bytes == 0 {
        return Ok(0);
    }
    let mut address = 0;
    let node = |graph| {
        let location = Location::of(device.id().ordinal());
        let properties = PoolProperties {
            kind: PINNED,
            handle_types: 0,
            location,
            security: 0,
            limit: 0,
            reserved: [0; 56],
        };
        let access =
            grants.values().map(|grant| Access { location: Location::of(grant.device), flags: grant.flags });
        let memory = GraphMemory::new(graph, properties, &Vec::from_iter(access), bytes)?;
        address = memory.allocation.address;
        Ok(Operation::Allocate(memory))
    };
    if capture::add(stream, node)? {
        return Ok(address);
    }
    require(bytes <= room, Code::OutOfMemory)?;
    let allocation = allocate_on(&device, &outside_capture(stream)?, bytes)?;
    grants.values().for_each(|grant| grant.declare(&device, &allocation));

    let mut pools = self::pools();
    pools.sources.insert(allocation.address, (allocation, handle));
    if let Some(Pool { used, reserved, .. }) = pools.all.get_mut(&handle) {
        used[0] += bytes as u64;
        reserved[0] = reserved[0].max(used[0].next_multiple_of(STEP_BYTES as u64));
        (used[1], reserved[1]) = (used[1].max(used[0]), reserved[1].max(reserved[0]));
    }
    Ok(allocation.address)
}

/// The stream may be another device's.
fn allocate_on(device: &Device, stream: &Stream, bytes: usize) -> Result<Allocation> {
    context::wait_at_exit();
    if stream.device() == device {
        return Ok(stream.allocate(bytes)?);
    }
    let own = device.create_stream(StreamKind::NonBlocking)?;
    own.wait_event(&stream.record()?)?;
    let allocation = own.allocate(bytes)?;
    Ok(stream.wait_event(&own.record()?).and(Ok(allocation))?)
}

/// Forgets an allocation that is about to be freed, and returns whether it came from a pool.
pub fn take(address: Address) -> bool {
    let mut pools = pools();
    let Some((allocation, pool)) = pools.sources.remove(&address) else { return false };
    pools.all.entry(pool).and_modify(|pool| pool.used[0] -= allocation.bytes as u64);
    true
}

/// For a device that is being reset.
pub fn forget(device: &Device) {
    let mut pools = pools();
    pools.sources.retain(|_, (allocation, _)| allocation.device != device.id());
    pools.all.retain(|_, pool| pool.device != *device);
    pools.of_devices.remove(&device.id().ordinal());
}

entry_points! {
    cudaMallocAsync | hipMallocAsync(out: Out<Address>, bytes: usize, stream: Handle) =>
        |_| out.fill(|| allocate(bytes, None, stream));
    cudaMallocFromPoolAsync | hipMallocFromPoolAsync(
        out: Out<Address>, bytes: usize, pool: Handle, stream: Handle
    ) => |_| out.fill(|| allocate(bytes, Some(pool), stream));

    cudaMemPoolCreate | hipMemPoolCreate(out: Out<Handle>, given: Option<&PoolProperties>) => |_| out.fill(|| {
        let given = given.ok_or(Code::InvalidValue)?;
        Ok(pools().create(given.device()?, given.limit))
    });
    cudaMemPoolDestroy | hipMemPoolDestroy(pool: Handle) => |_| pools().destroy(pool);
    cudaDeviceGetDefaultMemPool | hipDeviceGetDefaultMemPool(out: Out<Handle>, device: i32) =>
        |_| out.set(pools().of_device(&context::slot(device)?.device)[0]);
    cudaDeviceGetMemPool | hipDeviceGetMemPool(out: Out<Handle>, device: i32) =>
        |_| out.set(pools().of_device(&context::slot(device)?.device)[1]);
    cudaDeviceSetMemPool | hipDeviceSetMemPool(device: i32, pool: Handle) => |_| {
        let (device, mut pools) = (&context::slot(device)?.device, pools());
        require(pools.pool(pool)?.device == *device, Code::InvalidValue).map(|()| pools.of_device(device)[1] = pool)
    };

    cudaMemPoolTrimTo | hipMemPoolTrimTo(pool: Handle, bytes: usize) =>
        |_| pools().pool(pool).map(|pool| pool.trim_to(bytes as u64));
    cudaMemPoolSetAttribute | hipMemPoolSetAttribute(pool: Handle, attribute: u32, value: *const u8) => |_| {
        // SAFETY: the API's rule is that the value is of the attribute's type.
        unsafe { pools().pool(pool)?.set(attribute, value) }
    };
    cudaMemPoolGetAttribute | hipMemPoolGetAttribute(pool: Handle, attribute: u32, out: Out<u64>) =>
        |_| pools().pool(pool)?.get(attribute, out);
    cudaMemPoolSetAccess | hipMemPoolSetAccess(pool: Handle, list: List<Access>, count: usize) =>
        |_| pools().set_access(pool, list.first(count)?);
    cudaMemPoolGetAccess | hipMemPoolGetAccess(out: Out<u32>, pool: Handle, location: Option<&Location>) => |_| {
        let (device, mut pools) = (location.ok_or(Code::InvalidValue)?.device()?, pools());
        let pool = pools.pool(pool)?;
        let granted = pool.grants.get(&device.id().ordinal()).map_or(0, |grant| grant.flags);
        out.set(if *device == pool.device { READ_WRITE } else { granted })
    };
}
