// Order among a core's pipes. Every operation here completes as it is issued, so only the checker
// needs to hear of flags and barriers.
#pragma once

typedef enum { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 } event_t;

namespace __atomscope {
constexpr int event_between(pipe_t from, pipe_t to) { return from * 8 + to; }

inline int flag_row(int event) {
    if (event / 8 >= PIPE_ALL || event % 8 >= PIPE_ALL) __atomscope_unsupported("a flag of the matrix unit's pipes");
    return event / 8 % PIPE_ALL * PIPE_ALL + event % PIPE_ALL;
}

inline uint32_t flag_counter(uint32_t id) {
    require<__AS_FAULT_OUTOFBOUNDS>(id < flags_per_event, "an event id is below 8");
    return 1u << 4 * id;
}

inline void set_flag(int event, uint32_t id) {
    uint32_t &counters = core().set_flags[flag_row(event)], one = flag_counter(id);
    if (counters / one % 16 < 15) counters += one;
    __atomscope_event_signal(pipe_t(event / 8), event * flags_per_event + id);
}

inline void wait_flag(int event, uint32_t id) {
    uint32_t &counters = core().set_flags[flag_row(event)], one = flag_counter(id);
    require<__AS_FAULT_STALLS>(counters & 15 * one, "a SetFlag of the same event and id precedes each WaitFlag");
    counters -= one;
    __atomscope_event_await(pipe_t(event % 8), event * flags_per_event + id);
}
} // namespace __atomscope

inline void set_flag(pipe_t from, pipe_t to, int id) {
    __atomscope::set_flag(__atomscope::event_between(from, to), id);
}
inline void wait_flag(pipe_t from, pipe_t to, int id) {
    __atomscope::wait_flag(__atomscope::event_between(from, to), id);
}
inline void pipe_barrier(pipe_t pipe) {
    if (pipe <= PIPE_ALL) __atomscope_event_barrier(pipe);
}

namespace AscendC {
using TEventID = int8_t;

#define __AS_EVENT_PAIR(one, other)                                       \
    one##_##other = __atomscope::event_between(PIPE_##one, PIPE_##other), \
    other##_##one = __atomscope::event_between(PIPE_##other, PIPE_##one)
enum class HardEvent : uint8_t {
    __AS_EVENT_PAIR(S, V),
    __AS_EVENT_PAIR(S, MTE2),
    __AS_EVENT_PAIR(S, MTE3),
    __AS_EVENT_PAIR(V, MTE2),
    __AS_EVENT_PAIR(V, MTE3),
    __AS_EVENT_PAIR(MTE2, MTE3),
    __AS_EVENT_PAIR(MTE1, MTE2),
    __AS_EVENT_PAIR(MTE1, MTE3),
    __AS_EVENT_PAIR(MTE1, M),
    __AS_EVENT_PAIR(M, V),
    __AS_EVENT_PAIR(M, FIX),
    __AS_EVENT_PAIR(FIX, MTE2),
    V_V = __atomscope::event_between(PIPE_V, PIPE_V),
};

template <HardEvent Event> inline void SetFlag(int32_t id) { __atomscope::set_flag(int(Event), id); }
template <HardEvent Event> inline void WaitFlag(int32_t id) { __atomscope::wait_flag(int(Event), id); }
template <pipe_t Pipe> inline void PipeBarrier() { pipe_barrier(Pipe); }
} // namespace AscendC
