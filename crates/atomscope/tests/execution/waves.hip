// Calls with no mask, at either wave width. All cases are free of races.
#include "expect.h"
#include <hip/hip_runtime.h>

// Lanes leave the loop after different numbers of polls, and must still meet after it.
__global__ void meet_after_polling(int *counters, int *wrong) {
    unsigned lane = threadIdx.x % warpSize;
    while (atomicAdd(&counters[threadIdx.x], 1) < 50 * lane) {}
    if (__popcll(__ballot(1)) != warpSize || __shfl_xor(lane, warpSize - 1) != warpSize - 1 - lane) atomicAdd(wrong, 1);
}

void lanes_meet_after_polling() {
    int *wrong = zeros(1);
    meet_after_polling<<<1, 128>>>(zeros(128), wrong);
    EXPECT(fetch(wrong) == 0);
}

// One lane waits for a later group, and the others for that lane.
__global__ void broadcast(int *flags, int *wrong) {
    int seen = 0;
    if (threadIdx.x == 0) {
        if (blockIdx.x + 1 < gridDim.x) while (!(seen = atomicAdd(&flags[blockIdx.x + 1], 0))) {}
        atomicExch(&flags[blockIdx.x], seen + 1);
    }
    if (__shfl(seen, 0) != gridDim.x - 1 - blockIdx.x) atomicAdd(wrong, 1);
}

void lanes_wait_for_their_leader() {
    int *wrong = zeros(1);
    broadcast<<<20, 32>>>(zeros(20), wrong);
    EXPECT(fetch(wrong) == 0);
}

__global__ void branches(int *wrong) {
    unsigned lane = threadIdx.x % warpSize;
    int inside = lane % 4 == 0 ? __popcll(__ballot(1)) : 3 * warpSize / 4;
    int after = __popcll(__ballot(1));
    if (inside != (lane % 4 == 0 ? 1 : 3) * warpSize / 4 || after != warpSize) atomicAdd(wrong, 1);
}

void a_branch_gathers_its_own_lanes() {
    int *wrong = zeros(1);
    branches<<<2, 128>>>(wrong);
    EXPECT(fetch(wrong) == 0);
}

int main(int argc, char **argv) {
    return run_cases(argc, argv, {CASE(lanes_meet_after_polling), CASE(lanes_wait_for_their_leader),
                                  CASE(a_branch_gathers_its_own_lanes)});
}
