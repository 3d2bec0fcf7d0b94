//! A worker's tables of deferred atomics. Derived code adds to the lines that a table holds; this does the rest.

use std::alloc::{Layout, alloc_zeroed, dealloc, handle_alloc_error};
use std::cell::UnsafeCell;
use std::ptr::null_mut;

use atomscope_atomics::{Arithmetic, Op, Space, Type, host};
use atomscope_image::abi::{MAX_TABLES, Table, Tables};

use crate::cpu::kernel::Dispatch;

const LINE: u64 = Table::LINE_BYTES as u64;
/// A table starts about as large as the first cache, so that it soon shows if its cells are too many.
const FIRST_BYTES: u64 = 64 << 10;
/// A table is judged each time that it has had to make this many atomics.
const TELLING_WRITES: u64 = 1 << 12;

thread_local! {
    static WORKER: Worker = const {
        Worker(UnsafeCell::new(Tables { tables: [null_mut(); MAX_TABLES], miss, settle, flush: flush_one }))
    };
}

/// Each table is null, or the start of a [`State`] that this owns.
struct Worker(UnsafeCell<Tables>);

/// The code has a pointer to the first field. All zeros is an empty table.
#[repr(C)]
struct State {
    table: Table,
    /// Where the [`Table::lines`] that it holds start in its values.
    held: [u32; Table::BYTES / Table::LINE_BYTES],
    /// `None` while no launch uses it.
    cells: Option<Cells>,
}

struct Cells {
    arithmetic: Arithmetic,
    identity: u64,
    /// Since the table was last judged: the uses before that, the misses, and the atomics that those caused.
    earlier_uses: u64,
    misses: u64,
    writes: u64,
    /// It has done more harm than good, so it takes no more lines.
    is_bypassed: bool,
}

/// For [`atomscope_image::abi::Group::tables`] of a group that stays on this thread.
pub fn of_this_thread() -> *const Tables {
    WORKER.with(|worker| worker.0.get().cast_const())
}

fn with_states<T>(visit: impl FnOnce(&mut dyn Iterator<Item = &mut State>) -> T) -> T {
    // SAFETY: the tables are this thread's, and no kernel runs on it meanwhile.
    let tables = unsafe { (*of_this_thread()).tables };
    // SAFETY: as above, and each points to a state of its own.
    let states = tables.into_iter().filter_map(|table| unsafe { table.cast::<State>().as_mut() });
    visit(&mut states.filter(|state| state.cells.is_some()))
}

/// Lends the tables to a launch while `work` runs its groups. They are empty before and after.
pub fn lend<T>(dispatch: &Dispatch, work: impl FnOnce() -> T) -> T {
    for (index, described) in dispatch.tables.iter().enumerate() {
        // SAFETY: the tables are this thread's, and no kernel runs on it meanwhile. Zeros are a valid `Table` and `held`,
        // and `cells` is written before it is read.
        let state = unsafe {
            let place = &raw mut (*of_this_thread().cast_mut()).tables[index];
            if (*place).is_null() {
                let state = alloc_zeroed(Layout::new::<State>()).cast::<State>();
                if state.is_null() {
                    handle_alloc_error(Layout::new::<State>());
                }
                (&raw mut (*state).cells).write(None);
                *place = state.cast();
            }
            &mut *(*place).cast::<State>()
        };
        (state.table.mask, state.table.uses) = (FIRST_BYTES - 1, 0);
        let arithmetic = dispatch.target().arithmetic(described.operation, Space::Global);
        let [earlier_uses, misses, writes] = [0; 3];
        let identity = described.identity;
        state.cells = Some(Cells { arithmetic, identity, earlier_uses, misses, writes, is_bypassed: false });
    }
    let result = work();
    flush();
    with_states(|states| states.for_each(|state| state.cells = None));
    result
}

/// Between turns, applies all that this thread has deferred.
pub fn flush() {
    with_states(|states| states.for_each(State::flush));
}

/// Whether the launch has tables, and has given them all up.
pub fn are_all_bypassed() -> bool {
    let bypassed = |state: &mut State| state.cells.as_ref().is_some_and(|cells| cells.is_bypassed);
    with_states(|states| states.map(bypassed).reduce(|all, each| all && each).unwrap_or(false))
}

impl Drop for Worker {
    fn drop(&mut self) {
        for table in self.0.get_mut().tables.into_iter().filter(|table| !table.is_null()) {
            // SAFETY: `lend` made it with this layout, and the thread has run its last kernel.
            unsafe { dealloc(table.cast(), Layout::new::<State>()) };
        }
    }
}

impl Cells {
    fn bytes(&self) -> usize {
        self.arithmetic.ty.bytes() as usize
    }

    fn apply(&self, address: u64, operand: u64) {
        use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst};
        // SAFETY: the kernel made an atomic of this type on the cell, and the submitter vouched for the kernel.
        unsafe {
            match (self.arithmetic.op, self.arithmetic.ty) {
                // One locked add is much faster than a loop where workers flush the same cells at once.
                (Op::Add, Type::U32) => {
                    _ = AtomicU32::from_ptr(address as _).fetch_add(operand as u32, SeqCst)
                }
                (Op::Add, Type::U64) => _ = AtomicU64::from_ptr(address as _).fetch_add(operand, SeqCst),
                // Most of these change nothing, and a load costs far less.
                (Op::Min | Op::Max, _) => {
                    let held =
                        host::perform(Arithmetic { op: Op::Load, ..self.arithmetic }, address as _, 0, 0);
                    if self.arithmetic.apply(held, operand.into(), 0) != held {
                        host::perform(self.arithmetic, address as _, operand.into(), 0);
                    }
                }
                _ => _ = host::perform(self.arithmetic, address as _, operand.into(), 0),
            }
        }
    }

    /// Applies values that belong at an address onwards, and leaves the identity in their places.
    fn drain(&mut self, address: u64, values: &mut [u8]) {
        match self.bytes() {
            4 => self.drain_cells::<4>(address, values),
            _ => self.drain_cells::<8>(address, values),
        }
    }

    fn drain_cells<const BYTES: usize>(&mut self, address: u64, values: &mut [u8]) {
        for (cell, value) in (address..).step_by(BYTES).zip(values.as_chunks_mut::<BYTES>().0) {
            let mut bits = [0; 8];
            bits[..BYTES].copy_from_slice(value);
            if u64::from_le_bytes(bits) != self.identity {
                self.apply(cell, u64::from_le_bytes(bits));
                self.writes += 1;
                value.copy_from_slice(&self.identity.to_le_bytes()[..BYTES]);
            }
        }
    }
}

impl State {
    fn flush(&mut self) {
        let Some(cells) = &mut self.cells else { return };
        let table = &mut self.table;
        for &start in &self.held[..std::mem::take(&mut table.lines) as usize] {
            let tag = std::mem::take(&mut table.tags[start as usize / Table::LINE_BYTES]);
            cells.drain(!tag, &mut table.values[start as usize..][..Table::LINE_BYTES]);
        }
    }

    fn miss(&mut self, address: u64, operand: u64, uses: u64) {
        if self.cells.as_ref().is_some_and(|cells| cells.writes >= TELLING_WRITES) {
            self.judge(uses);
        }
        let Some(cells) = &mut self.cells else { return };
        if cells.is_bypassed || !address.is_multiple_of(cells.bytes() as u64) {
            return cells.apply(address, operand);
        }
        cells.misses += 1;
        let (table, start) = (&mut self.table, (address & !(LINE - 1)));
        let place = (start & table.mask) as usize;
        let values = &mut table.values[place..][..Table::LINE_BYTES];
        match std::mem::replace(&mut table.tags[place / Table::LINE_BYTES], !start) {
            0 => {
                self.held[table.lines as usize] = place as u32;
                table.lines += 1;
                let word =
                    if cells.bytes() == 4 { cells.identity << 32 | cells.identity } else { cells.identity };
                values.as_chunks_mut().0.fill(word.to_le_bytes());
            }
            evicted => cells.drain(!evicted, values),
        }
        values[(address - start) as usize..][..cells.bytes()]
            .copy_from_slice(&operand.to_le_bytes()[..cells.bytes()]);
    }

    /// A table that saves few atomics grows, if its share of hits says that all the cells would then fit. Otherwise it
    /// is given up.
    fn judge(&mut self, uses: u64) {
        let Some(cells) = &mut self.cells else { return };
        let uses = uses.saturating_sub(std::mem::replace(&mut cells.earlier_uses, uses));
        let (misses, writes) = (std::mem::take(&mut cells.misses), std::mem::take(&mut cells.writes));
        let (bytes, most) = (self.table.mask + 1, Table::BYTES as u64);
        let would_fit = 2 * bytes * uses <= most * uses.saturating_sub(misses);
        if 8 * misses > uses && bytes < most && would_fit {
            self.flush();
            self.table.mask = most - 1;
            self.cells.iter_mut().for_each(|cells| cells.writes = 0);
        } else if 2 * writes > uses {
            cells.is_bypassed = true;
            self.flush();
        }
    }

    fn settle(&mut self, line: u64, address: u64, bytes: u64) {
        let Some(cells) = &mut self.cells else { return };
        let cell_bytes = cells.bytes() as u64;
        let start = (address - address % cell_bytes).max(line);
        let end = address.saturating_add(bytes).min(line + LINE).next_multiple_of(cell_bytes).max(start);
        cells.drain(
            start,
            &mut self.table.values[(start & self.table.mask) as usize..][..(end - start) as usize],
        );
    }
}

/// [`Tables::miss`].
unsafe extern "C" fn miss(table: *mut Table, address: u64, operand: u64, uses: u64) {
    // SAFETY: the code passes one of this thread's tables, and waits for us.
    unsafe { &mut *table.cast::<State>() }.miss(address, operand, uses);
}

/// [`Tables::settle`].
unsafe extern "C" fn settle(table: *mut Table, line: u64, address: u64, bytes: u64) {
    // SAFETY: as in `miss`.
    unsafe { &mut *table.cast::<State>() }.settle(line, address, bytes);
}

/// [`Tables::flush`].
unsafe extern "C" fn flush_one(table: *mut Table) {
    // SAFETY: as in `miss`.
    unsafe { &mut *table.cast::<State>() }.flush();
}
