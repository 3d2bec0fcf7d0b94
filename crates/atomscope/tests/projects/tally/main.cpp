#include "gpu.h"
#include <string.h>

int main(int, char **argv) {
    int *cell, total = 0;
    bool atomic = !strstr(argv[1], "plain"), past = !strcmp(argv[1], "past-the-end");
    if (API(Malloc)(&cell, sizeof total) || API(Memset)(cell, 0, sizeof total)) return 2;
    tally(cell + past, atomic, make_int2(3, 5), __float2half(2));
    if (API(Memcpy)(&total, cell, sizeof total, API(MemcpyDeviceToHost))) return 3;
    return atomic && !past && total != 30;
}
