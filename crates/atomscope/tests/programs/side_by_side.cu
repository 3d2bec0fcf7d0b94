// Usage: side_by_side STEP... A step NAME is taken under every seed, and NAME@N only under seed N.
// Each run first prints its seed, and with the step `threads` how many threads it was given.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <vector>

__global__ void count(int *cell) { atomicAdd(cell, 1); }

__global__ void race(int *cell) { *cell = threadIdx.x; }

__global__ void draw(int *cell) { cell[1 + blockIdx.x] = atomicAdd(cell, 1); }

static void take(const std::string &step, int *cell) {
    if (step == "threads") printf(" threads %s", getenv("ATOMSCOPE_THREADS"));
    if (step == "race") race<<<1, 2>>>(cell), cudaDeviceSynchronize();
    if (step == "draw") draw<<<3, 1>>>(cell), cudaDeviceSynchronize(), printf(" %d %d %d", cell[1], cell[2], cell[3]);
    if (step == "complain") fflush(stdout), fprintf(stderr, " complaint");
    if (step == "terminal") printf(" terminal %d", isatty(1));
    if (step == "input") printf(" input %c", getchar());
    if (step == "socket") close(socket(AF_UNIX, SOCK_STREAM, 0));
    if (step == "append") {
        FILE *log = fopen("log", "a");
        fputc('x', log), fclose(log);
    }
    if (step == "measure") {
        FILE *log = fopen("log", "r");
        printf(" log %ld", log && !fseek(log, 0, SEEK_END) ? ftell(log) : 0);
    }
    if (step == "large") {
        static std::vector<char> bytes(150 << 20, 1);
        printf(" large %d", bytes[getpid()]);
    }
    if (step == "fail") printf("\n"), exit(3);
    if (step == "stop") printf("\n"), fflush(stdout), prctl(PR_SET_NAME, "stopped"), pause();
}

int main(int argc, char **argv) {
    const char *variable = getenv("ATOMSCOPE_SEED");
    const std::string seed = variable ? variable : "lost";
    int *cell;
    cudaMallocManaged(&cell, 4 * sizeof *cell);
    *cell = 0;
    count<<<1, 1>>>(cell);
    cudaDeviceSynchronize();
    printf("seed %s", seed.c_str());
    for (int i = 1; i < argc; i++) {
        const std::string step = argv[i];
        size_t at = step.find('@');
        if (at == step.npos || step.substr(at + 1) == seed) take(step.substr(0, at), cell);
    }
    printf("\n");
    cudaFree(cell);
}
