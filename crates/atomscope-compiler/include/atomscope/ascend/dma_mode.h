// The core's DMA mode, which turns later copies into global memory into atomics.
#pragma once

namespace __atomscope {
template <class Element> inline void write_mode(uint32_t op) {
    core().mode = op << 8 | (type_number<Element> + 1), core().mode_bytes = sizeof(Element);
    __atomscope_event_set_mode(core().mode);
}

template <int Op, class Element> inline void set_mode() {
    __atomscope_core_set_mode(Op, type_number<Element>);
    write_mode<Element>(Op);
}
} // namespace __atomscope

namespace AscendC {
template <class T> inline void SetAtomicAdd() { __atomscope::set_mode<__AS_OP_ADD, T>(); }
template <class T> inline void SetAtomicMax() { __atomscope::set_mode<__AS_OP_MAX, T>(); }
template <class T> inline void SetAtomicMin() { __atomscope::set_mode<__AS_OP_MIN, T>(); }

// Keeps the operation, which is an add if the mode was off.
template <class T> inline void SetAtomicType() {
    using namespace __atomscope;
    __atomscope_core_switch(__AS_SWITCH_TYPE);
    __atomscope_core_set_mode(__AS_OP_ADD, type_number<T>);
    write_mode<T>(core().mode ? core().mode >> 8 : __AS_OP_ADD);
}

inline void DisableDmaAtomic() {
    __atomscope_core_switch(__AS_SWITCH_OFF);
    __atomscope::switch_mode_off();
}
inline void SetAtomicNone() { DisableDmaAtomic(); }
} // namespace AscendC

#define __AS_C_SETTERS(suffix, Element)                                             \
    inline void asc_set_atomic_add_##suffix() { AscendC::SetAtomicAdd<Element>(); } \
    inline void asc_set_atomic_max_##suffix() { AscendC::SetAtomicMax<Element>(); } \
    inline void asc_set_atomic_min_##suffix() { AscendC::SetAtomicMin<Element>(); }
__AS_C_SETTERS(int8, int8_t)
__AS_C_SETTERS(int16, int16_t)
__AS_C_SETTERS(int32, int32_t)
__AS_C_SETTERS(int, int32_t)
__AS_C_SETTERS(float16, half)
__AS_C_SETTERS(bfloat, bfloat16_t)
__AS_C_SETTERS(float, float)
inline void asc_disable_dma_atomic() { AscendC::DisableDmaAtomic(); }
inline void asc_set_atomic_none() { AscendC::DisableDmaAtomic(); }
