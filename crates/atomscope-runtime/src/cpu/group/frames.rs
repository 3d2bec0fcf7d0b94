//! Where work-items keep their state while they wait: coroutine frames, or stacks of their own.

use std::alloc::{self, Layout};
use std::hash::Hasher;
use std::ops::Range;
use std::sync::Arc;

use atomscope_image::Execution;
use atomscope_image::abi::{ALIGNMENT, Item, ItemEntry, OVERFLOWED, Wait};
use atomscope_image::asynchronous::SHARED_ALIGNMENT;
use corosensei::stack::{DefaultStack, Stack};
use corosensei::{Coroutine, Yielder};

use crate::Error;
use crate::cpu::kernel::Dispatch;

/// How far below `suspend`'s locals the switch of stacks may save registers.
const SWITCH_BYTES: usize = 256;

/// Has the compiler lay out the path that calls it away from the usual one. A jump costs the loop over lanes as much as
/// several instructions do.
#[cold]
#[inline(always)]
pub fn seldom() {}

/// Zeroed bytes, aligned for frames and for shared memory.
pub struct Buffer {
    start: *mut u8,
    layout: Layout,
}

impl Buffer {
    pub fn new(bytes: usize) -> Self {
        let layout = Layout::from_size_align(bytes.max(1), ALIGNMENT.max(SHARED_ALIGNMENT))
            .expect("launches have bounded sizes");
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        if start.is_null() {
            alloc::handle_alloc_error(layout);
        }
        Self { start, layout }
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start, self.layout) };
    }
}

/// A fast hash of whole words. A change to any one word always changes it.
#[derive(Default)]
pub struct Digest(u64);

impl Hasher for Digest {
    fn write(&mut self, bytes: &[u8]) {
        bytes.as_chunks().0.iter().for_each(|word| self.write_u64(u64::from_ne_bytes(*word)));
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub struct Frames {
    entry: ItemEntry,
    resume: ItemEntry,
    arena: Buffer,
    bytes: usize,
    stride: usize,
    /// The offset of the first frame that no work-item has taken.
    next: usize,
    stacks: Option<Box<Stacks>>,
    /// Whether the next work-item to start has already run to its first wait.
    is_ahead: bool,
}

impl Frames {
    pub fn new(dispatch: &Arc<Dispatch>) -> Self {
        let bytes = dispatch.frame_bytes().next_multiple_of(8);
        let stride = bytes.next_multiple_of(ALIGNMENT);
        let stacks = (dispatch.execution == Execution::Stack).then(|| {
            Box::new(Stacks {
                dispatch: dispatch.clone(),
                running: (0..dispatch.group_items).map(|_| None).collect(),
                spare: Vec::new(),
            })
        });
        // SAFETY: neither address is null, and they are called only if the code gave them this type.
        let [entry, resume] =
            unsafe { std::mem::transmute::<[usize; 2], [ItemEntry; 2]>([dispatch.entry, dispatch.resume]) };
        let arena = Buffer::new(stride * dispatch.group_items as usize);
        Self { entry, resume, arena, bytes, stride, next: 0, stacks, is_ahead: false }
    }

    pub fn rewind(&mut self) {
        self.next = 0;
    }

    /// # Safety
    /// The item belongs to the group, and has not been started since [`Self::rewind`].
    #[inline]
    pub unsafe fn start(&mut self, item: *mut Item) {
        // SAFETY: the arena has a frame for each item, and the submitter vouched for the kernel.
        unsafe {
            if let Some(stacks) = &mut self.stacks {
                seldom();
                return stacks.start(self.entry, item);
            }
            (*item).frame = self.arena.start.add(self.next);
            self.next += self.stride;
            if self.is_ahead {
                seldom();
                self.is_ahead = false;
            } else {
                (self.entry)(item);
            }
        }
    }

    /// Returns how many finished. The one that waits or has overflowed, if any, must be the next to be started.
    ///
    /// # Safety
    /// The items belong to the group, and none has been started since [`Self::rewind`].
    pub unsafe fn start_until_one_waits(&mut self, items: &mut [Item]) -> usize {
        if self.stacks.is_some() {
            return 0;
        }
        let (entry, frame, first) = (self.entry, self.arena.start, items.as_mut_ptr());
        // SAFETY: each item is in the slice, one frame serves those that finish, and the submitter
        // vouched for the kernel.
        let finishes = |index: &usize| unsafe {
            let item = first.add(*index);
            (*item).frame = frame;
            entry(item);
            (*item).wait == Wait::Done && (*item).stack_floor != OVERFLOWED
        };
        let done = (0..items.len()).take_while(finishes).count();
        self.is_ahead = done < items.len();
        done
    }

    /// # Safety
    /// The item has been started, and is not done.
    #[inline]
    pub unsafe fn resume(&mut self, item: *mut Item) {
        // SAFETY: its frame or stack holds a suspended work-item.
        unsafe {
            match &mut self.stacks {
                None => (self.resume)(item),
                Some(stacks) => {
                    seldom();
                    stacks.resume(item);
                }
            }
        }
    }

    /// Lets the next work-item use a finished one's frame while it is still in the cache.
    #[inline]
    pub fn retire(&mut self, item: &Item) {
        match &mut self.stacks {
            None if item.frame as usize + self.stride == self.arena.start as usize + self.next => {
                self.next -= self.stride;
            }
            None => {}
            Some(stacks) => {
                seldom();
                stacks.retire(item.index as usize);
            }
        }
    }

    /// Grows with the calls that a suspended work-item is in.
    #[inline]
    pub fn depth(&self, item: &Item) -> usize {
        // SAFETY: with stacks, a suspended item's `frame` points to the link on its stack.
        self.stacks.as_ref().map_or(0, |_| unsafe { (*item.frame.cast::<Link>()).used.len() })
    }

    /// Of a suspended work-item's whole state.
    pub fn digest(&self, item: &Item) -> u64 {
        let (start, bytes) = match self.stacks {
            None => (item.frame.cast_const(), self.bytes),
            Some(_) => {
                // SAFETY: a suspended item's `frame` points to the link on its stack.
                let link = unsafe { &*item.frame.cast::<Link>() };
                (link.used.start as *const u8, link.used.len())
            }
        };
        let mut digest = Digest(u64::from(item.site) + 1);
        digest.write_u64(item.clock);
        // SAFETY: these bytes are the work-item's, which is not running, and began as zeros.
        digest.write(unsafe { std::slice::from_raw_parts(start, bytes) });
        digest.finish()
    }
}

/// What `Item::frame` points to for a work-item with its own stack.
struct Link {
    yielder: *const Yielder<(), ()>,
    used: Range<usize>,
}

struct Stacks {
    dispatch: Arc<Dispatch>,
    running: Vec<Option<Coroutine<(), (), (), DefaultStack>>>,
    spare: Vec<DefaultStack>,
}

impl Stacks {
    /// # Safety
    /// As for [`Frames::start`].
    #[inline(never)]
    unsafe fn start(&mut self, entry: ItemEntry, item: *mut Item) {
        let new = || DefaultStack::new(self.dispatch.stack_bytes()).ok();
        let Some(stack) = self.spare.pop().or_else(new) else {
            let message =
                format!("the system has no room for another {}'s stack", self.dispatch.words().item);
            self.dispatch.refuse(Error::OutOfResources(message));
            // SAFETY: the caller vouches for the item.
            return unsafe { (*item).wait = Wait::Done };
        };
        let top = stack.base().get();
        let body = move |yielder: &Yielder<(), ()>, ()| {
            let mut link = Link { yielder, used: top..top };
            // SAFETY: the item outlives its coroutine, and the link outlives the kernel's call.
            unsafe {
                (*item).frame = (&raw mut link).cast();
                entry(item);
                (*item).wait = Wait::Done;
            }
        };
        // SAFETY: the caller vouches for the item.
        unsafe {
            self.running[(*item).index as usize] = Some(Coroutine::with_stack(stack, body));
            self.resume(item);
        }
    }

    /// # Safety
    /// As for [`Frames::resume`].
    #[inline(never)]
    unsafe fn resume(&mut self, item: *mut Item) {
        // SAFETY: the caller vouches for the item.
        if let Some(coroutine) = &mut self.running[unsafe { (*item).index } as usize] {
            coroutine.resume(());
        }
    }

    #[inline(never)]
    fn retire(&mut self, index: usize) {
        if let Some(mut coroutine) = self.running[index].take() {
            // SAFETY: only a kernel's frames can be left on the stack, and they own nothing.
            unsafe { coroutine.force_reset() };
            self.spare.push(coroutine.into_stack());
        }
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        (0..self.running.len()).for_each(|index| self.retire(index));
    }
}

/// # Safety
/// The work-item is running, on a stack of its own.
pub unsafe fn stack_top(item: &Item) -> usize {
    // SAFETY: `Stacks::start` gave it a link.
    unsafe { (*item.frame.cast::<Link>()).used.end }
}

/// [`atomscope_image::abi::Hooks::suspend`].
pub unsafe extern "C" fn suspend(item: *mut Item) {
    let local = 0u8;
    // SAFETY: only work-items with stacks call this, and `Stacks::start` gave each a link.
    unsafe {
        let link = (*item).frame.cast::<Link>();
        (*link).used.start = (&raw const local as usize - SWITCH_BYTES) & !7;
        (*(*link).yielder).suspend(());
    }
}
