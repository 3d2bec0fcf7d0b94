// What asynchronous copies leave in memory: cp.async, bulk copies and reductions, and boxes of tensors. With
// MAPS_ON_DEVICE there are only the boxes, and a kernel makes their maps.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <cudaTypedefs.h>
#include <vector>

constexpr int TILE = 4096, TENSOR = 1 << 15;
using Bytes = std::vector<unsigned char>;
unsigned char *tensor, *staged;

__device__ unsigned at(const void *pointer) { return __cvta_generic_to_shared(pointer); }

// Words that look random, after some that are special to one type of float or another.
Bytes pattern(size_t count, uint64_t state) {
    const uint32_t special[] = {0, 0x80000000, 0x00000001, 0x807fffff, 0x7f800000, 0x7fc00000, 0xff800001, 0x7f7fffff,
                                0x3f801000, 0x3f803000, 0x3f801001, 0x00018001, 0x7c007e00, 0x00400000, 0x00001000, 0x3c003f80};
    Bytes bytes(count);
    const size_t step = state % 2 ? 1 : 16;
    for (size_t index = 0; index < count / 4; ++index) {
        state = state * 6364136223846793005 + 1442695040888963407;
        uint32_t word = index < 256 ? special[index / step % 16] : state >> 32;
        for (int byte = 0; byte < 4; ++byte) bytes[index * 4 + byte] = word >> 8 * byte;
    }
    return bytes;
}

void reset() {
    cudaMemcpy(tensor, pattern(TENSOR, 1).data(), TENSOR, cudaMemcpyHostToDevice);
    cudaMemcpy(staged, pattern(TILE, 2).data(), TILE, cudaMemcpyHostToDevice);
}

// With `ignores_payloads`, all NaNs of 8-byte floats count as one.
void print(const char *name, bool ignores_payloads = false) {
    Bytes bytes(TENSOR + TILE);
    int status = cudaMemcpy(bytes.data(), tensor, TENSOR, cudaMemcpyDeviceToHost);
    cudaMemcpy(bytes.data() + TENSOR, staged, TILE, cudaMemcpyDeviceToHost);
    for (double *each = (double *)bytes.data(); ignores_payloads && each < (double *)(bytes.data() + TENSOR); ++each)
        if (*each != *each) *each = 0;
    uint64_t digest = 0xcbf29ce484222325;
    for (unsigned char byte : bytes) digest = (digest ^ byte) * 0x100000001b3;
    printf("%s: status %d, %016llx\n", name, status, (unsigned long long)digest);
    for (size_t index = 0; getenv("EVERY_VALUE") && index < bytes.size(); index += 4)
        if (index < 2 * TILE || index >= TENSOR) printf("%s [%zu] %08x\n", name, index, *(uint32_t *)&bytes[index]);
    reset();
}

// A tile of shared memory that starts as `staged` and is left there, and an mbarrier.
struct Stage {
    unsigned tile, barrier;
    unsigned char *bytes, *staged;
    __device__ Stage(unsigned char *staged) : staged(staged) {
        __shared__ __align__(1024) unsigned char memory[TILE];
        __shared__ uint64_t word;
        tile = at(memory), barrier = at(&word), bytes = memory;
        for (int index = 0; index < TILE; index += 16) *(uint4 *)(bytes + index) = *(uint4 *)(staged + index);
        asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier) : "memory");
    }
    __device__ void await_load(unsigned expected) {
        asm volatile("{ .reg .pred over; mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                     "again: mbarrier.try_wait.parity.shared.b64 over, [%0], 0; @!over bra again; }" ::"r"(barrier), "r"(expected) : "memory");
    }
    __device__ ~Stage() {
        asm volatile("cp.async.wait_all; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
        for (int index = 0; index < TILE; index += 16) *(uint4 *)(staged + index) = *(uint4 *)(bytes + index);
    }
};

__global__ void small_copies(unsigned char *tensor, unsigned char *staged) {
    Stage stage(staged);
    for (unsigned given = 0; given <= 16; ++given) {
        unsigned to = stage.tile + 64 * given;
        const unsigned char *from = tensor + 1024 + 16 * given;
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(given) : "memory");
        asm volatile("cp.async.ca.shared.global [%0+16], [%1+8], 8, %2;" ::"r"(to), "l"(from), "r"(given / 2) : "memory");
        asm volatile("{ .reg .pred ignores; setp.eq.u32 ignores, %2, 0; cp.async.ca.shared.global [%0+32], [%1], 4, ignores; }"
                     ::"r"(to), "l"(from), "r"(given % 2) : "memory");
    }
}

__global__ void there_and_back(unsigned char *tensor, unsigned char *staged) {
    Stage stage(staged);
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], 1040, [%2];"
                 ::"r"(stage.tile + 48), "l"(tensor + 2064), "r"(stage.barrier) : "memory");
    stage.await_load(1040);
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 2000;" ::"l"(tensor + 16), "r"(stage.tile) : "memory");
}

__global__ void counts(unsigned char *, unsigned char *staged) {
    __shared__ uint64_t word;
    unsigned barrier = at(&word), *out = (unsigned *)staged;
    uint64_t state;
#define TEST(form, operand) \
    asm volatile("{ .reg .pred over; mbarrier." form ".shared.b64 over, [%1], %2; selp.u32 %0, 1, 0, over; }" : "=r"(*out++) : "r"(barrier), operand : "memory");
#define STEP(instruction)                                                                 \
    asm volatile(instruction ";" : "+l"(state) : "r"(barrier) : "memory");                \
    TEST("test_wait", "l"(state)) TEST("test_wait.parity", "r"(0)) TEST("test_wait.parity", "r"(1))
#define PENDING asm volatile("mbarrier.pending_count.b64 %0, %1;" : "=r"(*out++) : "l"(state));
    state = 0;
    asm volatile("mbarrier.init.shared.b64 [%0], 5;" ::"r"(barrier) : "memory");
    STEP("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 2") PENDING
    STEP("mbarrier.arrive_drop.noComplete.shared.b64 %0, [%1], 1") PENDING
    STEP("mbarrier.arrive.expect_tx.shared.b64 %0, [%1], 48")
    STEP("mbarrier.arrive.shared.b64 %0, [%1]")
    STEP("mbarrier.complete_tx.shared.b64 [%1], 32")
    STEP("mbarrier.complete_tx.shared.b64 [%1], 16")
    STEP("mbarrier.arrive.noComplete.shared.b64 %0, [%1], 1") PENDING
    STEP("mbarrier.complete_tx.shared.b64 [%1], 8")
    STEP("mbarrier.arrive.shared.b64 %0, [%1], 3")
    STEP("mbarrier.expect_tx.shared.b64 [%1], 8")
}

#define REDUCTIONS(ROW)                                                                                                  \
    ROW(0, "add.u32") ROW(1, "add.s32") ROW(2, "add.u64") ROW(3, "min.s32") ROW(4, "max.u32") ROW(5, "min.u64")          \
    ROW(6, "max.s64") ROW(7, "inc.u32") ROW(8, "dec.u32") ROW(9, "and.b32") ROW(10, "or.b64") ROW(11, "xor.b32")         \
    ROW(12, "add.f32") ROW(13, "add.f64") ROW(14, "add.noftz.f16") ROW(15, "add.noftz.bf16") ROW(16, "min.f16")          \
    ROW(17, "max.f16") ROW(18, "min.bf16") ROW(19, "max.bf16")
__global__ void reduce(unsigned char *tensor, unsigned char *staged, int which) {
    Stage stage(staged);
#define REDUCE(number, form) \
    if (which == number)     \
        asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group." form " [%0], [%1], 4096;" ::"l"(tensor), "r"(stage.tile) : "memory");
    REDUCTIONS(REDUCE)
}

enum Action { LOAD, STORE, ADD, MAX };
struct Box {
    const char *name;
    Action action;
    CUtensorMapDataType type;
    unsigned element_bytes, rank, sizes[5], box[5];
    int corner[5];
    int swizzle = 0, fills_with_nan = 0;
    unsigned steps[5] = {1, 1, 1, 1, 1};
};

#ifdef MAPS_ON_DEVICE
#define REPLACE(field, operands, value) \
    asm volatile("tensormap.replace.tile." field " [%0], " operands ";" ::"r"(at(words)), value : "memory")
#define CHOOSE(field, number, chosen) if (chosen == number) REPLACE(field ".shared::cta.b1024.b32", #number, "n"(0));
#define AXIS(number)                                                                          \
    if (number < box.rank) {                                                                  \
        REPLACE("global_dim.shared::cta.b1024.b32", #number ", %1", "r"(box.sizes[number]));  \
        REPLACE("box_dim.shared::cta.b1024.b32", #number ", %1", "r"(box.box[number]));       \
        REPLACE("element_stride.shared::cta.b1024.b32", #number ", %1", "r"(box.steps[number])); \
        stride = (stride * box.sizes[number] + 15) / 16 * 16;                                 \
        if (number + 1 < box.rank) REPLACE("global_stride.shared::cta.b1024.b64", #number ", %1", "l"(stride)); \
    }
__device__ CUtensorMap map;
// A field that stays zero is left out.
__global__ void make_map(unsigned char *tensor, Box box) {
    __shared__ __align__(128) unsigned words[32];
    words[threadIdx.x] = 0;
    __syncwarp();
    if (threadIdx.x == 0) {
        uint64_t stride = box.element_bytes;
        REPLACE("global_address.shared::cta.b1024.b64", "%1", "l"(tensor));
        REPLACE("rank.shared::cta.b1024.b32", "%1", "r"(box.rank - 1));
        AXIS(0) AXIS(1) AXIS(2) AXIS(3) AXIS(4)
        // PTX numbers three of the types otherwise than the driver does.
        const int type = box.type == 10 ? 8 : box.type == 8 || box.type == 9 ? box.type + 1 : box.type;
#define TYPE(number) CHOOSE("elemtype", number, type)
        TYPE(1) TYPE(2) TYPE(3) TYPE(4) TYPE(5) TYPE(6) TYPE(7) TYPE(8) TYPE(9) TYPE(10) TYPE(11) TYPE(12)
        CHOOSE("swizzle_mode", 1, box.swizzle) CHOOSE("swizzle_mode", 2, box.swizzle) CHOOSE("swizzle_mode", 3, box.swizzle)
        CHOOSE("fill_mode", 1, box.fills_with_nan)
    }
    __syncwarp();
    asm volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;"
                 ::"l"(&map), "r"(at(words)) : "memory");
}
#define MAP_PARAMETER CUtensorMap
#else
#define MAP_PARAMETER const __grid_constant__ CUtensorMap map
#endif

__global__ void move_box(MAP_PARAMETER, unsigned char *staged, Box box, unsigned bytes, unsigned offset) {
    Stage stage(staged);
#ifdef MAPS_ON_DEVICE
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(&map) : "memory");
#endif
    const int *x = box.corner;
#define ISSUE(text)                                                                                                       \
    asm volatile(text ::"r"(stage.tile + offset), "l"(&map), "r"(stage.barrier), "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), \
                 "r"(x[4]) : "memory");
#define RANK(number, at)                                                                                                  \
    if (box.rank == number) {                                                                                             \
        if (box.action == LOAD)                                                                                           \
            ISSUE("cp.async.bulk.tensor." #number "d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {" at "}], [%2];") \
        if (box.action == STORE) ISSUE("cp.async.bulk.tensor." #number "d.global.shared::cta.tile.bulk_group [%1, {" at "}], [%0];") \
        if (box.action == ADD) ISSUE("cp.reduce.async.bulk.tensor." #number "d.global.shared::cta.add.tile.bulk_group [%1, {" at "}], [%0];") \
        if (box.action == MAX) ISSUE("cp.reduce.async.bulk.tensor." #number "d.global.shared::cta.max.bulk_group [%1, {" at "}], [%0];") \
    }
    RANK(1, "%3") RANK(2, "%3, %4") RANK(3, "%3, %4, %5") RANK(4, "%3, %4, %5, %6") RANK(5, "%3, %4, %5, %6, %7")
    if (box.action == LOAD) stage.await_load(bytes);
}

#define OF(type, bytes) CU_TENSOR_MAP_DATA_TYPE_##type, bytes
const Box boxes[] = {
    {"row", LOAD, OF(UINT8, 1), 1, {1500}, {64}, {1456}},
    {"inside", LOAD, OF(INT32, 4), 2, {64, 40}, {16, 8}, {8, 5}},
    {"past the far corner", LOAD, OF(UINT16, 2), 2, {61, 30}, {32, 8}, {40, 26}},
    {"before the near corner", LOAD, OF(INT64, 8), 2, {32, 30}, {8, 8}, {-2, -3}},
    {"wholly outside", LOAD, OF(INT32, 4), 2, {32, 30}, {8, 8}, {64, 2}},
    {"three dimensions", LOAD, OF(FLOAT32, 4), 3, {20, 6, 9}, {8, 4, 3}, {16, 3, 7}},
    {"four dimensions", LOAD, OF(BFLOAT16, 2), 4, {24, 5, 4, 6}, {16, 2, 3, 2}, {8, 1, 2, 1}},
    {"five dimensions", LOAD, OF(UINT32, 4), 5, {8, 3, 4, 3, 4}, {4, 2, 2, 3, 2}, {4, 1, -1, 1, 2}},
    {"every third row", LOAD, OF(INT32, 4), 2, {64, 40}, {16, 8}, {8, 20}, 0, 0, {1, 3}},
    {"NaN as float", LOAD, OF(FLOAT32, 4), 2, {30, 30}, {8, 8}, {24, 26}, 0, 1},
    {"NaN as half", LOAD, OF(FLOAT16, 2), 2, {30, 30}, {16, 8}, {24, 26}, 0, 1},
    {"NaN as bfloat16", LOAD, OF(BFLOAT16, 2), 2, {30, 30}, {16, 8}, {24, 26}, 0, 1},
    {"NaN as double", LOAD, OF(FLOAT64, 8), 2, {30, 30}, {8, 8}, {24, 26}, 0, 1},
    {"NaN as tf32", LOAD, OF(TFLOAT32, 4), 2, {30, 30}, {8, 8}, {24, 26}, 0, 1},
    {"float with ftz", LOAD, OF(FLOAT32_FTZ, 4), 2, {64, 40}, {64, 8}, {0, 0}},
    {"tf32", LOAD, OF(TFLOAT32, 4), 2, {64, 40}, {64, 8}, {0, 0}},
    {"tf32 with ftz", LOAD, OF(TFLOAT32_FTZ, 4), 2, {64, 40}, {64, 8}, {0, 0}},
    {"swizzle of 32", LOAD, OF(INT32, 4), 2, {64, 40}, {8, 24}, {8, 5}, 1},
    {"swizzle of 64", LOAD, OF(FLOAT16, 2), 2, {64, 40}, {32, 24}, {40, 20}, 2},
    {"swizzle of 128", LOAD, OF(INT32, 4), 2, {64, 40}, {32, 19}, {8, 5}, 3},
    {"swizzle of 128 over short rows", LOAD, OF(INT32, 4), 2, {64, 40}, {8, 16}, {8, 5}, 3},
    {"swizzle of 64 over short rows", LOAD, OF(INT32, 4), 2, {64, 40}, {12, 16}, {8, 5}, 2},
    {"store", STORE, OF(INT32, 4), 2, {64, 40}, {16, 8}, {8, 5}},
    {"store past the far corner", STORE, OF(UINT16, 2), 2, {64, 30}, {32, 8}, {40, 26}},
    {"store past a ragged edge", STORE, OF(UINT16, 2), 2, {61, 30}, {32, 8}, {40, 6}},
    {"store of every other row", STORE, OF(INT32, 4), 3, {32, 10, 4}, {8, 6, 2}, {4, 1, 1}, 0, 0, {1, 2, 1}},
    {"store with a swizzle", STORE, OF(FLOAT16, 2), 2, {128, 40}, {64, 16}, {32, 3}, 3},
    {"store of tf32", STORE, OF(TFLOAT32, 4), 2, {64, 40}, {64, 8}, {0, 0}},
    {"sum of integers", ADD, OF(INT32, 4), 2, {64, 12}, {32, 8}, {40, 6}, 3},
    {"sum of floats", ADD, OF(FLOAT32, 4), 2, {64, 40}, {64, 8}, {0, 0}},
    {"sum of floats with ftz", ADD, OF(FLOAT32_FTZ, 4), 2, {64, 40}, {64, 8}, {0, 0}},
    {"sum of halves", ADD, OF(FLOAT16, 2), 2, {128, 40}, {128, 8}, {0, 0}},
    {"maximum of integers", MAX, OF(INT64, 8), 1, {400}, {200}, {100}},
};

int main() {
    cudaMalloc(&tensor, TENSOR), cudaMalloc(&staged, TILE), reset();
#ifndef MAPS_ON_DEVICE
    small_copies<<<1, 1>>>(tensor, staged), print("cp.async");
    there_and_back<<<1, 1>>>(tensor, staged), print("cp.async.bulk");
    counts<<<1, 1>>>(tensor, staged), print("mbarrier");
#define PRINT(number, form) reduce<<<1, 1>>>(tensor, staged, number), print(form, number == 13);
    REDUCTIONS(PRINT)
#endif

    PFN_cuTensorMapEncodeTiled_v12000 encode;
    cudaDriverEntryPointQueryResult found;
    cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void **)&encode, 12000, cudaEnableDefault, &found);
    for (const Box &box : boxes) {
        cuuint64_t sizes[5], strides[5];
        unsigned bytes = box.element_bytes;
        for (unsigned axis = 0; axis < box.rank; ++axis) {
            sizes[axis] = box.sizes[axis];
            strides[axis] = ((axis ? strides[axis - 1] : box.element_bytes) * sizes[axis] + 15) / 16 * 16;
            bytes *= (box.box[axis] + box.steps[axis] - 1) / box.steps[axis];
        }
        CUtensorMap map;
        if (encode(&map, box.type, box.rank, tensor, sizes, strides, box.box, box.steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                   CUtensorMapSwizzle(box.swizzle), CU_TENSOR_MAP_L2_PROMOTION_NONE, CUtensorMapFloatOOBfill(box.fills_with_nan)))
            return 1;
#ifdef MAPS_ON_DEVICE
        make_map<<<1, 32>>>(tensor, box);
#endif
        // A swizzle goes by the address, so it shows where in a kilobyte the box starts.
        move_box<<<1, 1>>>(map, staged, box, bytes, box.swizzle ? 384 : 0), print(box.name);
    }
}
