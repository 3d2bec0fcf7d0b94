// A core: its state, and the markers that the rest of the library is made of.
//
// One thread runs a core's scalar code. Where the back end gives the core more threads, they join in
// for what lies between a `begin` marker and its `end`.
#pragma once

// These mirror `atomscope_image::ascend`; a test compares them.
enum {
    __AS_BACKEND_CPU = 0, __AS_BACKEND_CHECKED = 1, __AS_BACKEND_GPU = 2,

    __AS_EVENT_SETMODE = 0, __AS_EVENT_COPY = 1, __AS_EVENT_READ = 2, __AS_EVENT_WRITE = 3, __AS_EVENT_SIGNAL = 4,
    __AS_EVENT_AWAIT = 5, __AS_EVENT_BARRIER = 6, __AS_EVENT_GUARD = 7, __AS_EVENT_SHORTCOPY = 8, __AS_EVENT_FAULT = 9,
    __AS_EVENT_SIMT = 10, __AS_EVENT_END = 11, __AS_EVENT_ATOMIC = 12, __AS_EVENT_SETTER = 13,

    __AS_FAULT_MISALIGNED = 0, __AS_FAULT_OUTOFBOUNDS = 1, __AS_FAULT_STALLS = 2, __AS_FAULT_NOTHELD = 3,
    __AS_FAULT_MODE = 4,

    __AS_SWITCH_TYPE = 0, __AS_SWITCH_OFF = 1,

    __AS_EXTRA_TILINGKEY = 0, __AS_EXTRA_LOCALSTART = 1, __AS_EXTRA_NEARBYTES = 2, __AS_EXTRA_SPILL = 3,
    __AS_EXTRA_SPILLSLOTS = 4, __AS_EXTRA_THREADSX = 5, __AS_EXTRA_THREADSY = 6, __AS_EXTRA_THREADSZ = 7,
};

// The first four are numbered as the checker numbers them.
typedef enum { PIPE_S, PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_M, PIPE_MTE1, PIPE_FIX } pipe_t;

// The host pass compiles a kernel's helpers too, though nothing calls them there.
#ifdef __ATOMSCOPE_DEVICE__
#define __AS_CORE_MARKER(Result, name, ...) extern "C" __AS_MARKER Result name(__VA_ARGS__);
#define __AS_PER_CORE __attribute__((shared))
extern "C" __AS_PER_CORE __attribute__((aligned(128))) uint8_t __atomscope_local_memory[];
#else
#define __AS_CORE_MARKER(Result, name, ...) \
    extern "C" __AS_MARKER __attribute__((weak)) Result name(__VA_ARGS__) { __builtin_trap(); }
#define __AS_PER_CORE
static uint8_t *const __atomscope_local_memory = nullptr;
__AS_CORE_MARKER(unsigned long, __atomscope_query, int, int)
__AS_CORE_MARKER(unsigned long, __atomscope_atomic, int, int, int, unsigned long, unsigned long, unsigned long, int,
                 int, int, unsigned long)
__AS_CORE_MARKER(void, __atomscope_fence, int, int, int)
__AS_CORE_MARKER(unsigned, __atomscope_barrier, int, int, int)
__AS_CORE_MARKER(unsigned long, __atomscope_wave, int, int, unsigned long, unsigned long, unsigned)
__AS_CORE_MARKER(void, __atomscope_trap, const char *)
__AS_CORE_MARKER(void, __atomscope_unsupported, const char *)
#endif

// The __AS_BACKEND that the code is for, and a word of what the runtime gives the launch.
__AS_CORE_MARKER(int, __atomscope_core_backend)
__AS_CORE_MARKER(unsigned long, __atomscope_core_extra, int)
// Tells the CPU's runtime of an __AS_EVENT. Unchecked code keeps only copies. Returns whether to skip a write.
__AS_CORE_MARKER(unsigned long, __atomscope_core_event, int, unsigned long, unsigned long, unsigned long, unsigned long,
                 unsigned long, unsigned long)
// These give a setter of the DMA mode its site. Their arguments are constant.
__AS_CORE_MARKER(void, __atomscope_core_set_mode, int op, int type)
__AS_CORE_MARKER(void, __atomscope_core_switch, int which)
// Cores wait for each other here, so the launch must have them all resident.
__AS_CORE_MARKER(void, __atomscope_core_syncs)
// On a GPU: one element of an atomic copy. `width` is the mode's if that is constant, and otherwise 0.
__AS_CORE_MARKER(void, __atomscope_core_update, unsigned mode, unsigned width, void *cell, unsigned operand)
// Both return their pointer: one into local memory, and one whose accesses an event has already described.
__AS_CORE_MARKER(void *, __atomscope_core_local, void *)
__AS_CORE_MARKER(void *, __atomscope_core_unwatched, const void *)
// Work for however many threads the core has, and work for so many SIMT threads.
__AS_CORE_MARKER(void, __atomscope_core_begin_spread)
__AS_CORE_MARKER(void, __atomscope_core_begin_simt, unsigned x, unsigned y, unsigned z)
__AS_CORE_MARKER(void, __atomscope_core_end)

namespace __atomscope {
constexpr uint32_t block_bytes = 32, local_bytes = __ATOMSCOPE_LOCAL_BYTES__, flags_per_event = 8;

struct Core {
    // The operation's number above the type's plus one, or 0.
    uint32_t mode, mode_bytes;
    uint32_t allocated, spill_slot;
    uint8_t *workspace;
    // A bit for each flag that AllocEventID has given out, and four for how often it is set.
    uint8_t taken_flags[PIPE_ALL * PIPE_ALL];
    uint32_t set_flags[PIPE_ALL * PIPE_ALL];
};
static __AS_PER_CORE Core __atomscope_unchecked_core;

__AS_BOTH Core &core() { return __atomscope_unchecked_core; }
__AS_BOTH uint8_t *near_memory() { return __atomscope_local_memory + __atomscope_core_extra(__AS_EXTRA_LOCALSTART); }

inline bool is_on(int backend) { return __atomscope_core_backend() == backend; }
inline uint32_t core_index() { return __atomscope_query(__AS_QUERY_GROUPID, 0); }
inline uint32_t core_count() { return __atomscope_query(__AS_QUERY_GROUPCOUNT, 0); }
constexpr uint64_t whole_blocks(uint64_t bytes) { return (bytes + block_bytes - 1) / block_bytes * block_bytes; }

template <int Event, class... Words> inline bool tell(Words... words) {
    const unsigned long all[6] = {(unsigned long)words...};
    return __atomscope_core_event(Event, all[0], all[1], all[2], all[3], all[4], all[5]);
}

// Ends the launch unless `rule` holds, which is worded as an assertion.
template <int Fault> inline void require(bool holds, const char *rule) {
    if (holds) return;
    tell<__AS_EVENT_FAULT>(Fault, rule);
    __atomscope_trap(rule);
}

template <class Value> inline Value *unwatched(Value *pointer) { return (Value *)__atomscope_core_unwatched(pointer); }

// Calls `body` with each index below `count`, on any of the core's threads.
template <class Body> inline void spread(uint32_t count, Body body) {
    __atomscope_core_begin_spread();
    uint32_t step = __atomscope_query(__AS_QUERY_GROUPSIZE, 0);
    for (uint32_t index = __atomscope_query(__AS_QUERY_LOCALID, 0); index < count; index += step) body(index);
    __atomscope_core_end();
}

template <int Op, int Flavor, class Value>
inline Value atomic(Value *cell, Plain<Value> operand, Plain<Value> expected = {}, int order = __ATOMIC_RELAXED) {
    return from_bits<Plain<Value>>(__atomscope_atomic(Op, type_number<Value>, Flavor, (unsigned long)cell,
                                                      bits_of(operand), bits_of(expected), order, __ATOMIC_RELAXED,
                                                      __AS_SCOPE_DEVICE, 0));
}
// One of the library's own, which every target has.
template <int Op> inline uint32_t own_atomic(uint32_t *cell, uint32_t operand, int order) {
    return atomic<Op, __AS_FLAVOR_INTERNAL>(cell, operand, 0, order);
}

// On a GPU, local memory that shared memory cannot hold lies in a slot of a pool. The pool's locks precede it.
inline uint32_t spill_slots() { return __atomscope_core_extra(__AS_EXTRA_SPILLSLOTS); }
inline uint32_t *spill_lock(uint32_t slot) { return (uint32_t *)__atomscope_core_extra(__AS_EXTRA_SPILL) - 1 - slot; }
inline bool shares_spill_slots() { return is_on(__AS_BACKEND_GPU) && spill_slots() && spill_slots() < core_count(); }

// Where a buffer lies that ends at or before `end`. No buffer straddles the two memories.
inline uint8_t *local_memory(uint32_t offset, uint32_t end) {
    uint8_t *start = near_memory();
    if (is_on(__AS_BACKEND_GPU) && end > __atomscope_core_extra(__AS_EXTRA_NEARBYTES))
        start = (uint8_t *)__atomscope_core_extra(__AS_EXTRA_SPILL) + size_t(core().spill_slot) * local_bytes;
    return (uint8_t *)__atomscope_core_local(start + offset);
}

// What SyncAll waits on, in a launch that has it. `phase` also counts the cores that have finished.
struct Meeting {
    uint32_t arrived, phase;
    static constexpr uint32_t next_phase = 1 << 16;
};
inline Meeting *meeting() { return (Meeting *)__atomscope_query(__AS_QUERY_GRIDCELL, 0); }

inline void switch_mode_off() {
    core().mode = 0;
    tell<__AS_EVENT_SETMODE>(0);
}

#ifdef __ATOMSCOPE_DEVICE__
// The compiler puts these around a core's kernel.
extern "C" inline __attribute__((used)) void __atomscope_core_start() {
    // By words: a GPU would clear it a byte at a time.
    for (size_t word = 0; word < sizeof(Core) / sizeof(uint64_t); word++) ((volatile uint64_t *)&core())[word] = 0;
    core().spill_slot = core_index();
    if (!shares_spill_slots()) return;
    uint32_t slot = core_index() % spill_slots();
    while (own_atomic<__AS_OP_EXCHANGE>(spill_lock(slot), 1, __ATOMIC_ACQUIRE)) slot = (slot + 1) % spill_slots();
    core().spill_slot = slot;
}

extern "C" inline __attribute__((used)) void __atomscope_core_finish() {
    tell<__AS_EVENT_END>();
    if (meeting()) own_atomic<__AS_OP_ADD>(&meeting()->phase, 1, __ATOMIC_RELAXED);
    if (shares_spill_slots()) own_atomic<__AS_OP_STORE>(spill_lock(core().spill_slot), 0, __ATOMIC_RELEASE);
}
#endif
} // namespace __atomscope
