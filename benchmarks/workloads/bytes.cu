// Kernels whose accesses are single bytes, for which the checker must tell each byte of a word from the others.
// Each work-item takes four, a grid apart. Usage and output are those of workloads.h.
#include "device.h"

using Byte = unsigned char;

#define EACH(i, size) for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < (size); i += gridDim.x * blockDim.x)

__host__ __device__ Byte change(Byte value) { return value * 5 + 1; }

// A permutation of the numbers below `size`, which is a power of two. It needs no table, so all buffers hold bytes.
__host__ __device__ unsigned shuffle(unsigned i, unsigned key, unsigned size) {
    for (int round = 0; round < 3; round++) i = (i * 2654435761u + key) & (size - 1), i ^= i >> 9;
    return i;
}

__global__ void stream(const Byte *in, Byte *out, unsigned size) { EACH(i, size) out[i] = change(in[i]); }

__global__ void in_place(Byte *data, unsigned size) { EACH(i, size) data[i] = change(data[i]); }

__global__ void gather(const Byte *in, Byte *out, unsigned key, unsigned size) { EACH(i, size) out[i] = in[shuffle(i, key, size)]; }

__global__ void scatter(const Byte *in, Byte *out, unsigned key, unsigned size) { EACH(i, size) out[shuffle(i, key, size)] = in[i]; }

// The block that finishes last sums one byte of each block. The fence and the ticket make this a protocol between groups.
__global__ void stream_then_last(const Byte *in, Byte *out, unsigned *ticket, unsigned *sum, unsigned size) {
    EACH(i, size) out[i] = change(in[i]);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && atomicAdd(ticket, 1u) == gridDim.x - 1) {
        __threadfence();
        for (unsigned block = 0; block < gridDim.x; block++) *sum += out[block * blockDim.x];
    }
}

// The random words as bytes, on the host and on the device.
struct Input {
    const Byte *host;
    Byte *device;
    unsigned size, blocks, key;

    explicit Input(Run &run)
        : host((const Byte *)run.random.data()), device((Byte *)run.input(run.random)), size(4 * run.n),
          blocks(run.n / GROUP), key(run.random[0]) {}
};

template <class Test> static bool each_byte(const Output<Byte> &output, Test is_right) {
    std::vector<Byte> got = output.read();
    for (unsigned i = 0; i < got.size(); i++)
        if (!is_right(i, got[i])) return false;
    return true;
}

static bool run_stream(Run &run) {
    Input in(run);
    auto out = run.output<Byte>(in.size);
    run.time([&] { stream<<<in.blocks, GROUP>>>(in.device, out.data, in.size); });
    return each_byte(out, [&](unsigned i, Byte got) { return got == change(in.host[i]); });
}

static bool run_in_place(Run &run) {
    Input in(run);
    int launches = 0;
    run.time([&] { in_place<<<in.blocks, GROUP>>>(in.device, in.size), launches++; });
    return each_byte({in.device, in.size}, [&](unsigned i, Byte got) {
        Byte want = in.host[i];
        for (int launch = 0; launch < launches; launch++) want = change(want);
        return got == want;
    });
}

static bool run_gather(Run &run) {
    Input in(run);
    auto out = run.output<Byte>(in.size);
    run.time([&] { gather<<<in.blocks, GROUP>>>(in.device, out.data, in.key, in.size); });
    return each_byte(out, [&](unsigned i, Byte got) { return got == in.host[shuffle(i, in.key, in.size)]; });
}

static bool run_scatter(Run &run) {
    Input in(run);
    auto out = run.output<Byte>(in.size);
    run.time([&] { scatter<<<in.blocks, GROUP>>>(in.device, out.data, in.key, in.size); });
    std::vector<Byte> want(in.size);
    for (unsigned i = 0; i < in.size; i++) want[shuffle(i, in.key, in.size)] = in.host[i];
    return out.read() == want;
}

static bool run_stream_then_last(Run &run) {
    Input in(run);
    auto out = run.output<Byte>(in.size);
    auto ticket = run.output<unsigned>(1), sum = run.output<unsigned>(1);
    run.time([&] { stream_then_last<<<in.blocks, GROUP>>>(in.device, out.data, ticket.data, sum.data, in.size); });
    unsigned want = 0;
    for (unsigned block = 0; block < in.blocks; block++) want += change(in.host[block * GROUP]);
    return sum.read()[0] == want && each_byte(out, [&](unsigned i, Byte got) { return got == change(in.host[i]); });
}

int main(int argc, char **argv) {
    return run_rows(argc, argv, {
        {"byte-stream", run_stream},
        {"byte-in-place", run_in_place},
        {"byte-gather", run_gather},
        {"byte-scatter", run_scatter},
        {"byte-then-last", run_stream_then_last},
    });
}
