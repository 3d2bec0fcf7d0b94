// Faults around matrix instructions, and their correct neighbours. A correct kernel traps on a wrong result.
#include <mma.h>

#include "choose.h"

using namespace nvcuda::wmma;
using Left = fragment<matrix_a, 16, 16, 16, half, row_major>;
using Right = fragment<matrix_b, 16, 16, 16, half, col_major>;
using Sum = fragment<accumulator, 16, 16, 16, float>;

__shared__ __align__(32) half factor[16][24];
__shared__ __align__(32) float product[16][16];
__device__ unsigned lane() { return threadIdx.x % 32; }
__device__ void expect(bool holds) {
    if (!holds) __trap();
}

// The lanes write the first rows, and each element is its row's number.
__device__ void fill(int rows = 16) {
    for (int index = lane(); index < rows * 16; index += 32) factor[index / 16][index % 16] = index / 16;
}
__device__ void square(int stride = 24, int offset = 0, bool clears = true) {
    Left left;
    Right right;
    Sum sum;
    if (clears) fill_fragment(sum, 0);
    __syncwarp();
    load_matrix_sync(left, factor[0] + offset, stride);
    load_matrix_sync(right, factor[0], 24);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(product[0], sum, 16, mem_row_major);
    __syncwarp();
}
__device__ void expect_square(int row, int column) { expect(product[row][column] == 16 * row * column); }

__global__ void within_a_warp(int *, int *) {
    fill(), square(), expect_square(lane() / 2, 15 - lane() % 16);
    factor[lane() / 2][lane() % 2] = 0;
}
// The lanes meet at a matrix load or store, but that orders none of their accesses.
__global__ void loaded_with_no_barrier(int *out, int *) {
    Left left;
    fill(), load_matrix_sync(left, factor[0], 24);
    out[lane()] = left.x[0];
}
__global__ void read_with_no_barrier(int *out, int *) {
    Sum sum;
    fill_fragment(sum, 1), store_matrix_sync(product[0], sum, 16, mem_row_major);
    for (int index = lane(); index < 256; index += 32) out[index] = product[index / 16][index % 16];
}
__global__ void updated_in_place(int *out, int *) {
    Sum sum;
    for (int round = 0; round < 2; round++) {
        load_matrix_sync(sum, (float *)out, 16, mem_row_major);
        for (float &each : sum.x) each += 1;
        store_matrix_sync((float *)out, sum, 16, mem_row_major);
    }
    expect(sum.x[0] == 2);
}
template <bool Waits> __global__ void filled_by_another_warp(int *, int *) {
    if (threadIdx.x < 32) fill();
    if (Waits) __syncthreads();
    if (threadIdx.x >= 32) square();
}
template <bool Waits> __global__ void refilled_by_another_warp(int *, int *) {
    if (threadIdx.x < 32) fill(), square();
    if (Waits) __syncthreads();
    if (threadIdx.x == 32) factor[5][5] = 1;
}
template <bool Waits> __global__ void read_by_another_warp(int *, int *) {
    if (threadIdx.x < 32) fill(), square();
    if (Waits) __syncthreads();
    if (threadIdx.x == 32) expect_square(3, 7);
}
__global__ void product_orders_nothing(int *out, int *) {
    Left left;
    Right right;
    Sum sum;
    fill_fragment(left, 1), fill_fragment(right, 1), fill_fragment(sum, 0);
    out[lane()] = 1;
    mma_sync(sum, left, right, sum);
    out[32 + lane()] = out[lane() ^ 1] + sum.x[0];
}

__global__ void past_the_array(int *, int *) { fill(), square(24, 16); }
__global__ void past_the_allocation(int *out, int *) {
    Sum sum;
    fill_fragment(sum, 0);
    store_matrix_sync((float *)out + 1024, sum, 72, mem_col_major);
}
__global__ void odd_stride(int *, int *) { fill(), square(20); }
__global__ void odd_address(int *, int *) { fill(), square(24, 2); }
__global__ void address_by_lane(int *, int *) { fill(), square(16, lane() / 16 * 8); }

template <int Row> __global__ void with_unwritten_rows(int *, int *) { fill(8), square(), expect_square(Row, lane() % 8); }
__global__ void sum_not_cleared(int *, int *) { fill(), square(24, 0, false), expect_square(1, 1); }

__global__ void half_has_exited(int *, int *) {
    fill(), __syncwarp();
    if (lane() < 16) square();
}
__global__ void half_waits_elsewhere(int *, int *) {
    fill(), __syncwarp();
    if (lane() < 16) square();
    __syncthreads();
}
__global__ void halves_at_two_places(int *out, int *) {
    unsigned held = lane();
    if (lane() < 16) asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(held));
    else asm volatile("movmatrix.sync.aligned.trans.m8n8.b16 %0, %0;" : "+r"(held));
    out[lane()] = held;
}

// Only the first eight lanes' addresses count. Each lane gets a part of a row that another has named.
template <int Row, int Column> __global__ void rows(int *, int *) {
    fill(), __syncwarp();
    unsigned pair, address = lane() < 8 ? __cvta_generic_to_shared(&factor[Row + lane()][Column]) : ~0u;
    asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(pair) : "r"(address) : "memory");
    expect(int(__ushort_as_half(pair)) == Row + lane() / 4);
}
template <int Rows> __global__ void stored_rows(int *, int *) {
    unsigned address = __cvta_generic_to_shared(product[lane() % Rows]);
    asm volatile("stmatrix.sync.aligned.m8n8.x1.shared.b16 [%0], {%1};" ::"r"(address), "r"(__float_as_uint(lane())) : "memory");
    __syncwarp();
    expect(Rows < 8 || product[lane() % 8][lane() / 8] == lane() % 8 * 4 + lane() / 8);
}
__global__ void in_assembly(int *out, int *) {
    asm volatile("wmma.store.d.sync.aligned.col.m16n16k16.global.s32 [%0], {%1,%1,%1,%1,%1,%1,%1,%1};" ::"l"(out), "r"(lane()) : "memory");
    __syncwarp();
    expect(out[16 * 2 + 1] == 5);
}
template <int Written> __global__ void reduced(int *, int *) {
    __shared__ unsigned values[32];
    if (lane() < Written) values[lane()] = lane();
    expect(__reduce_add_sync(~0u, values[lane()]) == 496);
}

__global__ void doubles(int *out, int *) {
    fragment<accumulator, 8, 8, 4, double> sum;
    load_matrix_sync(sum, (double *)out, 8, mem_row_major);
}
__global__ void small_integers(int *out, int *) {
#if __CUDA_ARCH__ >= 800
    asm volatile("mma.sync.aligned.m16n8k64.row.col.s32.s4.s4.s32 {%0,%0,%0,%0}, {%0,%0,%0,%0}, {%0,%0}, {%0,%0,%0,%0};" : "+r"(*out));
#endif
}

int main(int, char **arguments) {
    const Choice choices[] = {
        CHOICE(within_a_warp, 1, 32), CHOICE(product_orders_nothing, 1, 32),
        CHOICE(loaded_with_no_barrier, 1, 32), CHOICE(read_with_no_barrier, 1, 32), CHOICE(updated_in_place, 1, 32),
        CHOICE(filled_by_another_warp<false>, 1, 64), CHOICE(filled_by_another_warp<true>, 1, 64),
        CHOICE(refilled_by_another_warp<false>, 1, 64), CHOICE(refilled_by_another_warp<true>, 1, 64),
        CHOICE(read_by_another_warp<false>, 1, 64), CHOICE(read_by_another_warp<true>, 1, 64),
        CHOICE(past_the_array, 1, 32), CHOICE(past_the_allocation, 1, 32), CHOICE(odd_stride, 1, 32), CHOICE(odd_address, 1, 32),
        CHOICE(address_by_lane, 1, 32), CHOICE(with_unwritten_rows<7>, 1, 32), CHOICE(with_unwritten_rows<8>, 1, 32),
        CHOICE(sum_not_cleared, 1, 32), CHOICE(half_has_exited, 1, 32), CHOICE(half_waits_elsewhere, 1, 32),
        CHOICE(halves_at_two_places, 1, 32), {"rows", rows<8, 8>, 1, 32}, {"odd_rows", rows<0, 4>, 1, 32},
        {"rows_past_the_end", rows<9, 0>, 1, 32}, CHOICE(stored_rows<8>, 1, 32), CHOICE(stored_rows<4>, 1, 32),
        CHOICE(in_assembly, 1, 32), CHOICE(reduced<32>, 1, 32), CHOICE(reduced<31>, 1, 32),
        CHOICE(doubles, 1, 32), CHOICE(small_integers, 1, 32),
    };
    return choose(choices, arguments[1]);
}
