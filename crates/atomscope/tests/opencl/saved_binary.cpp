// Runs a racy kernel from a binary in a file, building and saving it first if there is none.
#include "support.h"

int main(int, char **argv) {
    start();
    size_t size;
    if (FILE *file = fopen(argv[1], "wbx")) {
        unsigned char *bytes =
            binary_of(built(from_source("kernel void count(global int *total) {\n    *total += 1;\n}")), &size);
        EXPECT(fwrite(bytes, 1, size, file) == size && !fclose(file));
    }
    char *bytes = read_file(argv[1], &size);
    launch(queue, with(kernel_of(built(CREATED(from_binary(bytes, size))), "count"), zeroed_ints(1)), 64);
    OK(clFinish(queue));
}
