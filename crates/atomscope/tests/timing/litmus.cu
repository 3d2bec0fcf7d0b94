// The classic litmus tests, with each order and scope. It also builds with nvcc.
// Usage: litmus TEST [INSTANCES ROUNDS]. Prints "SYNC SCOPE PLACEMENT OUTCOME" for each outcome that it sees.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda/atomic>
#include <set>
#include <vector>

enum Test { MP, SB, CORR, IRIW, WRC };
const char *const TESTS[] = {"mp", "sb", "corr", "iriw", "wrc"};
const int READS[] = {2, 2, 2, 4, 3};

// How a thread's two accesses are ordered. The classic forms use atomicExch and atomicAdd(cell, 0).
enum Sync { RELAXED, RELEASE, ACQUIRE, RELEASE_ACQUIRE, SEQ_CST, SEQ_CST_STORES, SEQ_CST_LOADS, FENCE_ACQ_REL,
            FENCE_SEQ_CST, CLASSIC, CLASSIC_FENCED };
const char *const SYNCS[] = {"relaxed", "release", "acquire", "release-acquire", "seq_cst", "seq_cst-stores",
                             "seq_cst-loads", "fence-acq_rel", "fence-seq_cst", "classic", "classic-fenced"};

// With fences it is they that have the scope, and the atomics reach every thread.
template <Sync S, cuda::thread_scope Scope> struct Accesses {
    static constexpr bool has_fences = S == FENCE_ACQ_REL || S == FENCE_SEQ_CST || S == CLASSIC_FENCED;
    static constexpr bool is_classic = S == CLASSIC || S == CLASSIC_FENCED;
    using Cell = cuda::atomic_ref<int, has_fences ? cuda::thread_scope_device : Scope>;

    __device__ static void store(int *cell) {
        constexpr auto order = S == SEQ_CST || S == SEQ_CST_STORES                           ? cuda::memory_order_seq_cst
                               : S == RELEASE || S == RELEASE_ACQUIRE || S == SEQ_CST_LOADS ? cuda::memory_order_release
                                                                                            : cuda::memory_order_relaxed;
        if constexpr (is_classic) atomicExch(cell, 1);
        else Cell(*cell).store(1, order);
    }

    __device__ static int load(int *cell) {
        constexpr auto order = S == SEQ_CST || S == SEQ_CST_LOADS                             ? cuda::memory_order_seq_cst
                               : S == ACQUIRE || S == RELEASE_ACQUIRE || S == SEQ_CST_STORES ? cuda::memory_order_acquire
                                                                                             : cuda::memory_order_relaxed;
        if constexpr (is_classic) return atomicAdd(cell, 0);
        else return Cell(*cell).load(order);
    }

    __device__ static void between() {
        if constexpr (has_fences)
            cuda::atomic_thread_fence(S == FENCE_ACQ_REL ? cuda::memory_order_acq_rel : cuda::memory_order_seq_cst, Scope);
    }
};

// Each cell has a cache line of its own.
const int STRIDE = 32;

// A warp plays one role, in 32 instances. The four roles are in one block, or in four.
template <class A> __global__ void litmus(Test test, int *cells, int *results, int instances, int round) {
    int warp = (blockIdx.x * blockDim.x + threadIdx.x) / 32, role = warp % 4;
    int instance = warp / 4 * 32 + threadIdx.x % 32;
    if (instance >= instances) return;
    int *x = cells + instance * STRIDE, *y = cells + (instances + (instance * 37 + round) % instances) * STRIDE;
    int *r = results + instance * 4;
    // A GPU shows more outcomes if the roles start at varying times.
    if (round > 0) __nanosleep((warp * 2654435761u + round * 40503u) >> 20 & (round % 4 * 341));

    auto read_two = [](int *first, int *second, int *out) {
        int seen = A::load(first);
        A::between();
        out[1] = A::load(second), out[0] = seen;
    };
    if (test == MP && role == 0) A::store(x), A::between(), A::store(y);
    if (test == MP && role == 1) read_two(y, x, r);
    if (test == SB && role < 2) A::store(role ? y : x), A::between(), r[role] = A::load(role ? x : y);
    if (test >= CORR && role == 0) A::store(x);
    if (test == CORR && role == 1) read_two(x, x, r);
    if (test == IRIW && role == 1) A::store(y);
    if (test == IRIW && role >= 2) read_two(role == 2 ? x : y, role == 2 ? y : x, r + 2 * (role - 2));
    if (test == WRC && role == 1) r[0] = A::load(x), A::between(), A::store(y);
    if (test == WRC && role == 2) read_two(y, x, r + 1);
}

Test test;
int instances = 1, rounds = 1, *cells, *results;

template <Sync S, cuda::thread_scope Scope> void run(const char *scope) {
    for (bool is_apart : {false, true}) {
        // Atomics that do not reach each other race, and then have no outcome.
        if (is_apart && Scope == cuda::thread_scope_block && !Accesses<S, Scope>::has_fences) continue;
        std::set<int> outcomes;
        std::vector<int> seen(instances * 4);
        for (int round = 0, warps = (instances + 31) / 32 * 4; round < rounds; round++) {
            cudaMemset(cells, 0, 2 * instances * STRIDE * sizeof(int));
            cudaMemset(results, 0, seen.size() * sizeof(int));
            litmus<Accesses<S, Scope>><<<is_apart ? warps : warps / 4, is_apart ? 32 : 128>>>(test, cells, results, instances, round);
            if (cudaMemcpy(seen.data(), results, seen.size() * sizeof(int), cudaMemcpyDeviceToHost)) std::exit(2);
            for (int i = 0; i < instances * 4; i += 4) outcomes.insert(seen[i] | seen[i + 1] << 1 | seen[i + 2] << 2 | seen[i + 3] << 3);
        }
        for (int outcome : outcomes) {
            std::printf("%s %s %s ", SYNCS[S], scope, is_apart ? "apart" : "together");
            for (int read = 0; read < READS[test]; read++) std::printf("%d", outcome >> read & 1);
            std::printf("\n");
        }
    }
}

template <Sync... S> void run_each() {
    (run<S, cuda::thread_scope_block>("block"), ...);
    (run<S, cuda::thread_scope_device>("device"), ...);
    (run<S, cuda::thread_scope_system>("system"), ...);
}

int main(int argc, char **argv) {
    while (std::strcmp(argv[1], TESTS[test])) test = Test(test + 1);
    if (argc > 3) instances = std::atoi(argv[2]), rounds = std::atoi(argv[3]);
    cudaMalloc(&cells, 2 * instances * STRIDE * sizeof(int));
    cudaMalloc(&results, instances * 4 * sizeof(int));
    run_each<RELAXED, RELEASE, ACQUIRE, RELEASE_ACQUIRE, SEQ_CST, SEQ_CST_STORES, SEQ_CST_LOADS, FENCE_ACQ_REL,
             FENCE_SEQ_CST, CLASSIC_FENCED>();
    run<CLASSIC, cuda::thread_scope_device>("device");
}
