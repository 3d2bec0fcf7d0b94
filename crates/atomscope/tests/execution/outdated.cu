// Each kernel uses one access site, changes something that the checker may have cached about that site,
// and uses it again. The argument names the kernel. Loops are bounded by `turns`, which is always 4, so
// that the compiler cannot copy the site by unrolling.
#include <cstring>
#include <string>

__global__ void barrier(int *out, int turns) {
    __shared__ int cells[64];
    for (int turn = 0; turn < turns; turn++) {
        cells[(threadIdx.x + turn) % 64] = turn;
        __syncthreads();
    }
}

__global__ void barrier_then_race(int *out, int turns) {
    __shared__ int cells[64];
    for (int turn = 0; turn < turns; turn++) {
        cells[turn == 3 ? threadIdx.x / 2 : threadIdx.x] = threadIdx.x + 64 * turn;
        __syncthreads();
    }
}

__global__ void wave_sync(int *out, int turns) {
    for (int turn = 0; turn < turns; turn++) {
        out[(threadIdx.x + turn) % 32] = turn;
        __syncwarp();
    }
}

// The flag's atomic is relaxed until the fence makes it a release.
__global__ void fence(int *out, int turns) {
    if (blockIdx.x == 0) {
        for (int turn = 0; turn < turns; turn++) {
            if (turn == 3) out[1] = 7, __threadfence();
            atomicAdd(out, 1);
        }
    } else {
        while (atomicAdd(out, 0) < turns) {}
        __threadfence();
        out[2] = out[1];
    }
}

// Both groups are live, and take turns at the one store.
__global__ void other_group(int *out, int turns) {
    for (int turn = 0; turn < turns; turn++) {
        while (atomicAdd(out, 0) != blockIdx.x) {}
        out[turn == 3 ? 1 : 2 + blockIdx.x] = turn + 8 * blockIdx.x;
        atomicXor(out, 1);
    }
}

// A group's shared memory lies where the last group's did.
__global__ void other_groups_shared(int *out, int turns) {
    __shared__ int cells[4];
    for (int turn = 0; turn < turns; turn++) {
        if (blockIdx.x != 1) cells[turn] = 1;
        if (cells[turn]) out[blockIdx.x] = 1;
    }
}

// A one-byte store splits the page's shadow cells.
__global__ void narrower_access(int *out, int turns) {
    for (int turn = 0; turn < turns; turn++) {
        if (threadIdx.x == 0 && turn == 2) ((char *)out)[1000] = 1;
        out[turn == 3 ? 64 : 4 * threadIdx.x + turn] = threadIdx.x + 1;
    }
}

// A fill of a whole page is recorded for the page, and frees its shadow cells.
__global__ void whole_page(int *out, int turns) {
    for (int turn = 0; turn < turns; turn++) {
        if (threadIdx.x == 0 && turn == 2) memset(out, 1, 4096);
        out[turn + 4 * threadIdx.x] = 2 + turn;
    }
}

__global__ void freed(int *out, int turns) {
    int *block = (int *)malloc(4 * sizeof(int));
    for (int turn = 0; turn < turns; turn++) {
        if (turn == 3) free(block);
        block[turn] = turn;
    }
}

// Copying an unwritten value makes a region that was all written keep a bit for each byte again.
__global__ void unwritten_again(int *out, const int *unwritten, int turns) {
    for (int turn = 0; turn < turns; turn++) {
        if (turn == 3) out[3] = *unwritten;
        if (out[turn] == 5) out[8] = 1;
    }
}

__global__ void later_launch(int *out, int turns, int value) {
    for (int turn = 0; turn < turns; turn++) out[turn] = value;
}

int main(int, char **argv) {
    std::string name = argv[1];
    int *out, *unwritten, turns = 4;
    cudaMalloc(&out, 8192), cudaMalloc(&unwritten, 4);
    cudaMemset(out, 0, 8192);
    cudaDeviceSynchronize();
    if (name == "barrier") barrier<<<2, 64>>>(out, turns);
    if (name == "barrier_then_race") barrier_then_race<<<2, 64>>>(out, turns);
    if (name == "wave_sync") wave_sync<<<1, 32>>>(out, turns);
    if (name == "fence") fence<<<2, 1>>>(out, turns);
    if (name == "other_group") other_group<<<2, 1>>>(out, turns);
    if (name == "other_groups_shared") other_groups_shared<<<3, 1>>>(out, turns);
    if (name == "narrower_access") narrower_access<<<1, 2>>>(out, turns);
    if (name == "whole_page") whole_page<<<1, 2>>>(out, turns);
    if (name == "freed") freed<<<1, 1>>>(out, turns);
    if (name == "unwritten_again") unwritten_again<<<1, 1>>>(out, unwritten, turns);
    for (int value = 1; name == "later_launch" && value <= 2; value++) {
        cudaStream_t stream;
        cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        later_launch<<<1, 1, 0, stream>>>(out, turns, value);
    }
    return cudaDeviceSynchronize();
}
