// A core's place in the launch, and how cores wait for each other.
#pragma once

#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define KERNEL_TASK_TYPE(key, type)

namespace AscendC {
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
} // namespace AscendC
constexpr int32_t g_coreType = AscendC::AIV;

namespace __atomscope {
// Waiters acquire from `phase` alone: the counter also holds the releases of cores at the next meeting.
inline void meet(uint32_t cores) {
    pipe_barrier(PIPE_ALL);
    require<__AS_FAULT_STALLS>(core_index() < cores && cores <= core_count(),
                               "SyncAll's usedCores are the launch's first cores");
    Meeting *cell = meeting();
    uint32_t phase = own_atomic<__AS_OP_LOAD>(&cell->phase, 0, __ATOMIC_RELAXED) / Meeting::next_phase;
    if (own_atomic<__AS_OP_INC>(&cell->arrived, cores - 1, __ATOMIC_ACQ_REL) == cores - 1) {
        own_atomic<__AS_OP_ADD>(&cell->phase, Meeting::next_phase, __ATOMIC_RELEASE);
        return;
    }
    for (uint32_t now;
         (now = own_atomic<__AS_OP_LOAD>(&cell->phase, 0, __ATOMIC_ACQUIRE)) / Meeting::next_phase == phase;)
        require<__AS_FAULT_STALLS>(now % Meeting::next_phase <= core_count() - cores,
                                   "no core finishes without reaching the SyncAll that others wait at");
}

// Waits until a flag between two cores holds `from`, and changes it.
inline void pass_flag(const AscendC::GlobalTensor<int32_t> &flags, int32_t core, int32_t event, uint32_t from) {
    __atomscope_core_syncs();
    pipe_barrier(PIPE_ALL);
    uint32_t *flag = (uint32_t *)flags.__data + (core_count() * event + core) * (block_bytes / sizeof(int32_t));
    for (bool is_alone = false; own_atomic<__AS_OP_LOAD>(flag, 0, __ATOMIC_ACQUIRE) != from;) {
        require<__AS_FAULT_STALLS>(!is_alone, "another core is left to answer this IBSet or IBWait");
        is_alone =
            own_atomic<__AS_OP_LOAD>(&meeting()->phase, 0, __ATOMIC_RELAXED) % Meeting::next_phase == core_count() - 1;
        // The last core to finish may have set the flag first, so the flag is read once more, and after the count.
        __atomscope_core_internal_fence();
    }
    own_atomic<__AS_OP_STORE>(flag, !from, __ATOMIC_RELEASE);
}
} // namespace __atomscope

namespace AscendC {
inline int64_t GetBlockIdx() { return __atomscope::core_index(); }
inline int64_t GetBlockNum() { return __atomscope::core_count(); }
constexpr int64_t GetSubBlockIdx() { return 0; }
constexpr int64_t GetSubBlockNum() { return 1; }
constexpr int64_t GetTaskRatio() { return 1; }
constexpr int64_t GetTaskRation() { return 1; }

// The workspaces of the software form go unused.
template <bool VectorCoresOnly = true>
inline void SyncAll(const GlobalTensor<int32_t> & = {}, const LocalTensor<int32_t> & = {}, int32_t used_cores = 0) {
    __atomscope_core_syncs();
    __atomscope::meet(used_cores ? used_cores : GetBlockNum());
}

template <bool VectorCoresOnly = true>
inline void IBSet(const GlobalTensor<int32_t> &flags, const LocalTensor<int32_t> &, int32_t core, int32_t event) {
    __atomscope::pass_flag(flags, core, event, 0);
}
template <bool VectorCoresOnly = true>
inline void IBWait(const GlobalTensor<int32_t> &flags, const LocalTensor<int32_t> &, int32_t core, int32_t event) {
    __atomscope::pass_flag(flags, core, event, 1);
}

// There is no system part, so the user's workspace is the whole.
inline void SetSysWorkspace(GM_ADDR workspace) { __atomscope::core().workspace = workspace; }
inline GM_ADDR GetSysWorkSpacePtr() { return __atomscope::core().workspace; }
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace) { return workspace; }

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

template <class T, CacheLine, DcciDst = DcciDst::CACHELINE_ALL>
inline void DataCacheCleanAndInvalid(const GlobalTensor<T> &) {
    __atomscope_fence(__ATOMIC_ACQ_REL, __AS_SCOPE_DEVICE, __AS_ORDERS_ALL);
}
template <class T> inline T ReadGmByPassDCache(T *address) { return *(volatile T *)address; }
template <class T> inline void WriteGmByPassDCache(T *address, __atomscope::Plain<T> value) {
    *(volatile T *)address = value;
}
} // namespace AscendC
