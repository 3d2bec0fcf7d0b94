//! Handles are numbers that are looked up and never reused, so a stale or wild one is an error.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Error, Result, lock};

pub type Handle = usize;

/// Unique across tables, and above the numbers of the default streams.
pub fn fresh() -> Handle {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(16, Ordering::Relaxed)
}

pub struct Table<T>(Mutex<BTreeMap<Handle, T>>);

impl<T: Clone> Table<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    pub fn insert(&self, value: T) -> Handle {
        let handle = fresh();
        lock(&self.0).insert(handle, value);
        handle
    }

    pub fn get(&self, handle: Handle) -> Result<T> {
        self.update(handle, |value| value.clone())
    }

    pub fn update<R>(&self, handle: Handle, change: impl FnOnce(&mut T) -> R) -> Result<R> {
        Ok(change(lock(&self.0).get_mut(&handle).ok_or(Error::InvalidHandle)?))
    }

    pub fn remove(&self, handle: Handle) -> Result {
        lock(&self.0).remove(&handle).map(drop).ok_or(Error::InvalidHandle)
    }

    pub fn find(&self, is_it: impl Fn(&T) -> bool) -> Result<Handle> {
        lock(&self.0)
            .iter()
            .find(|(_, value)| is_it(value))
            .map(|(&handle, _)| handle)
            .ok_or(Error::InvalidHandle)
    }

    pub fn retain(&self, keep: impl Fn(&T) -> bool) {
        lock(&self.0).retain(|_, value| keep(value));
    }

    pub fn values(&self) -> Vec<T> {
        lock(&self.0).values().cloned().collect()
    }
}
