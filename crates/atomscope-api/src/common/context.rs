//! The program's devices, chosen at its first call that needs one.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock};

use atomscope_atomics::Target;
use atomscope_image::Language;
use atomscope_report::{Gap, session};
use atomscope_runtime::{Address, Device, Runtime, Stream, is_forked};

use super::handles::Handle;
use super::{Error, Result, lock, registry};

static CONTEXT: OnceLock<Result<Context>> = OnceLock::new();
static WAITS_AT_EXIT: AtomicBool = AtomicBool::new(false);

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
    /// Set while a stream's callback runs, which the device is waiting for.
    pub static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub struct Context {
    pub slots: Vec<Slot>,
    /// What the program's kernels were built for, if it had any by then.
    target: Option<Target>,
}

/// A device, and what the APIs keep for it.
pub struct Slot {
    pub device: Device,
    state: Mutex<State>,
    is_loaded: AtomicBool,
}

/// What a reset forgets.
#[derive(Default)]
pub struct State {
    /// The flags and limits that the program has set, kept only so that it can read them back.
    pub flags: u32,
    pub limits: BTreeMap<u32, usize>,
    pub cache_preference: u32,
    /// Each host thread's own default stream, by a number that stands for the thread.
    pub thread_streams: BTreeMap<Handle, Stream>,
    /// The dynamic shared memory that a kernel has opted in to, by its host address.
    pub shared_allowances: BTreeMap<Address, u64>,
    /// The other attributes that the program has given a kernel, by its host address and their numbers.
    pub kernel_attributes: BTreeMap<(Address, u32), i32>,
}

impl Slot {
    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl Context {
    pub fn get() -> Result<&'static Self> {
        CONTEXT.get_or_init(Self::start).as_ref().map_err(Clone::clone)
    }

    pub fn started() -> Option<&'static Self> {
        CONTEXT.get()?.as_ref().ok()
    }

    fn start() -> Result<Self> {
        let runtime = Runtime::global()?;
        let mut targets = registry::targets();
        if targets.is_empty() {
            targets.extend(runtime.settings().target);
        }
        let devices = runtime.devices_for(&targets)?;
        let target = targets.into_iter().find(|target| can_run(&devices[0], *target));
        if let Some((named, built_for)) =
            runtime.settings().target.zip(target).filter(|pair| pair.0 != pair.1)
        {
            session::incomplete(Gap::OtherTarget { built_for, named });
        }
        let slots = devices.iter().map(|device| Slot {
            device: device.clone(),
            state: Mutex::default(),
            is_loaded: AtomicBool::new(false),
        });
        Ok(Self { slots: slots.collect(), target })
    }

    /// The chip that the devices act as, which is the language's default unless the program has kernels
    /// or the user named one.
    pub fn target(&self, language: Language) -> Target {
        self.target.unwrap_or_else(|| language.default_target(self.slots[0].device.is_gpu()))
    }

    pub fn current(&self) -> &Slot {
        &self.slots[CURRENT.get()]
    }

    pub fn slot(&self, ordinal: i32) -> Result<&Slot> {
        usize::try_from(ordinal).ok().and_then(|index| self.slots.get(index)).ok_or(Error::InvalidDevice)
    }

    pub fn select(&self, ordinal: i32) -> Result {
        CURRENT.set(self.slot(ordinal)?.device.id().ordinal());
        Ok(())
    }
}

/// Whether the device has the target's wave width.
pub fn can_run(device: &Device, target: Target) -> bool {
    device.properties().wave_width.is_none_or(|width| width == target.wave_width())
}

pub fn current() -> Result<&'static Slot> {
    Ok(Context::get()?.current())
}

pub fn slot(ordinal: i32) -> Result<&'static Slot> {
    Context::get()?.slot(ordinal)
}

/// The thread's device, unless a kernel has failed on it.
pub fn healthy_device() -> Result<&'static Device> {
    let Slot { device, is_loaded, .. } = current()?;
    device.status()?;
    if !is_loaded.swap(true, Ordering::Relaxed) {
        registry::load_early(device);
    }
    Ok(device)
}

/// Programs often return with work still queued, which must print and be checked all the same.
/// Work that a later exit handler submits registers the wait again.
pub fn wait_at_exit() {
    extern "C" fn wait() {
        WAITS_AT_EXIT.store(false, Ordering::Relaxed);
        if let Some(context) = Context::started().filter(|_| !IN_CALLBACK.get() && !is_forked()) {
            context.slots.iter().for_each(|slot| slot.device.drain());
        }
    }
    if !WAITS_AT_EXIT.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler is a function of this library, which glibc runs before unloading it.
        unsafe { libc::atexit(wait) };
    }
}
