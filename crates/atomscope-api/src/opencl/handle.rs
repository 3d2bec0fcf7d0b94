//! Handles and their reference counts.
//!
//! A handle is valid if the table has it; nothing is ever read through one. The loader does read
//! the dispatch table's address through it, even from a released one, so its cell is never freed.

use std::any::Any;
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use opencl_sys::{cl_icd::cl_icd_dispatch, cl_int};

use super::{Result, dispatch, lock, require};

/// How many handles are released before the first is used again.
const QUARANTINE: usize = 1 << 18;

static RELEASED: Mutex<VecDeque<usize>> = Mutex::new(VecDeque::new());
static TABLE: Mutex<BTreeMap<usize, Entry>> = Mutex::new(BTreeMap::new());

#[derive(PartialEq, Eq)]
pub struct Handle(usize);

impl Handle {
    pub fn new() -> Self {
        let mut released = lock(&RELEASED);
        let reused = if released.len() > QUARANTINE { released.pop_front() } else { None };
        let fresh = || Box::into_raw(Box::<&cl_icd_dispatch>::new(&dispatch::TABLE)) as usize;
        Self(reused.unwrap_or_else(fresh))
    }

    pub fn address(&self) -> usize {
        self.0
    }

    /// The application's references. An object that only others keep alive reports one.
    pub fn references(&self) -> u32 {
        lock(&TABLE).get(&self.0).map_or(0, |entry| entry.references).max(1)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        lock(&RELEASED).push_back(self.0);
    }
}

pub trait Object: Any + Send + Sync {
    /// The error for a handle that is not one of these.
    const INVALID: cl_int;

    fn handle(&self) -> &Handle;

    /// The handles that queries on this object give out, which stay valid as long as its own.
    fn parents(&self) -> Vec<&Handle> {
        Vec::new()
    }
}

struct Entry {
    object: Arc<dyn Any + Send + Sync>,
    references: u32,
    pins: usize,
    _parents: Vec<Pin>,
}

/// Keeps a handle valid without being one of the application's references.
pub struct Pin(usize);

impl Pin {
    pub fn new(handle: &Handle) -> Option<Self> {
        lock(&TABLE).get_mut(&handle.0)?.pins += 1;
        Some(Self(handle.0))
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        update(self.0, |entry| entry.pins -= 1);
    }
}

/// Changes an entry, and removes it if nothing refers to it any more.
fn update<T>(address: usize, change: impl FnOnce(&mut Entry) -> T) -> Option<T> {
    let mut table = lock(&TABLE);
    let entry = table.get_mut(&address)?;
    let result = change(entry);
    let dead = if entry.references == 0 && entry.pins == 0 { table.remove(&address) } else { None };
    // Destroying an object may call the application, which may call us.
    drop(table);
    drop(dead);
    Some(result)
}

/// Gives the application its first reference, and returns the handle.
pub fn publish<T: Object>(object: impl Into<Arc<T>>) -> usize {
    let object: Arc<T> = object.into();
    let address = object.handle().0;
    let _parents = object.parents().into_iter().filter_map(Pin::new).collect();
    lock(&TABLE).insert(address, Entry { object, references: 1, pins: 0, _parents });
    address
}

pub fn find<T: Object>(address: usize) -> Result<Arc<T>> {
    let object = lock(&TABLE).get(&address).map(|entry| entry.object.clone());
    object.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
}

pub fn find_all<T: Object>(handles: Vec<*mut std::ffi::c_void>) -> Result<Vec<Arc<T>>> {
    handles.into_iter().map(|handle| find(handle as usize)).collect()
}

pub fn retain<T: Object>(object: Arc<T>) -> Result<()> {
    count(&*object, |references| references.checked_add(1))
}

pub fn release<T: Object>(object: Arc<T>) -> Result<()> {
    count(&*object, |references| references.checked_sub(1))
}

fn count<T: Object>(object: &T, step: impl FnOnce(u32) -> Option<u32>) -> Result<()> {
    let counted =
        update(object.handle().0, |entry| step(entry.references).map(|count| entry.references = count));
    require(counted.flatten().is_some(), T::INVALID)
}
