// The API's headers are valid C.
#include "expect.h"
#include PICK(<cuda_fp16.h>, <hip/hip_fp16.h>)

int round_trip_in_c(int value) {
    int2 pair = make_int2(value, 0);
    void *cell;
    OK(API(Malloc)(&cell, sizeof(int)));
    OK(API(Memcpy)(cell, &pair.x, sizeof(int), API(MemcpyHostToDevice)));
    OK(API(Memcpy)(&pair.y, cell, sizeof(int), API(MemcpyDeviceToHost)));
    OK(API(Free)(cell));
    return pair.y;
}
